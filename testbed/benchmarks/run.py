"""Measures the figures of docs/performance.md, and prints them as a table."""

import argparse
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import decode_suites
import emulator_suites
import experiment_suites
import kernel_suites
import large_suites
import live_suites
import osd_suites
import peer_suites
import preset_suites
import python_suites
import scaling_suites
import signal_suites
import start_suites
import window_suites
from harness import Bench, Rows

ROOT = Path(__file__).resolve().parents[2]
SUITES: dict[str, Callable[[Bench], Rows]] = {
    suite.__name__: suite
    for suite in (
        decode_suites.files,
        decode_suites.accuracy,
        decode_suites.memory,
        emulator_suites.open_loop,
        experiment_suites.curve,
        experiment_suites.surface,
        kernel_suites.kernels,
        large_suites.large,
        large_suites.both_bases,
        live_suites.live,
        live_suites.one_shot,
        osd_suites.osd,
        peer_suites.relay_bp,
        peer_suites.tridec,
        scaling_suites.scaling,
        preset_suites.presets,
        signal_suites.fm,
        start_suites.start,
        python_suites.python,
        window_suites.windows,
        window_suites.endless,
    )
}


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name:10} {suite.__doc__}" for name, suite in SUITES.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"suites:\n{listing}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="by default, all")
    parser.add_argument("--dem", type=Path, default=ROOT / "flowgraphs/data/gross.dem")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--shots", type=int, help="by default ten million on a GPU, and 50,000 on the CPU")
    parser.add_argument("--probe", type=Path, help="a baseline, run as PROBE MODEL SHOTS, that prints 'N decodes/s'")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"unknown suites {sorted(unknown)}; expected some of {list(SUITES)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    programs = Path(os.environ.get("HEADRACE_BIN", ROOT / "build/bin"))
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(programs, Path(scratch), arguments.dem.resolve(), arguments.device, 1, arguments.probe)
        hardware = bench.figures("sample", "--dem", bench.model, "--shots", 1)["hardware"]
        bench.device = "cpu" if hardware == "CPU" else bench.device
        bench.shots = arguments.shots or (50_000 if hardware == "CPU" else 10_000_000)
        print(f"| {bench.model.name} | {hardware} |\n|---|---|")
        for name in arguments.suites or SUITES:
            try:
                for label, figure in SUITES[name](bench):
                    print(f"| {label} | {figure} |", flush=True)
            except ModuleNotFoundError as error:
                print(f"| {name} | not run: {error.name} is not installed |")


if __name__ == "__main__":
    main()
