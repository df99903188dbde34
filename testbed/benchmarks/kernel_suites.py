"""The tables of docs/gpu-kernels.md."""

from pathlib import Path

from harness import Bench, Rows, rate
from preset_suites import surface_circuit

ONE_LEG: dict[str, object] = {"num_sets": 0, "pre_iter": 30}

# A label, the optional output in use, the options, and what the suite's shots are divided by.
FEATURES: tuple[tuple[str, str | None, dict[str, object], int], ...] = (
    ("default", None, {}, 2),
    ("f32", None, {"arithmetic": "f32"}, 100),
    ("confidence", "confidence", {}, 3),
    ("marginals", "marginals", {}, 20),
    ("marginals, one leg, no memory", "marginals", {**ONE_LEG, "gamma0": "none"}, 10),
    ("confidence, one leg, a deadline", "confidence", {**ONE_LEG, "deadline_us": 1e6}, 100),
    ("sum-product, f32, one leg", None, {**ONE_LEG, "bp_method": "sum_product", "arithmetic": "f32"}, 100),
    ("sum-product, f64, one leg", None, {**ONE_LEG, "bp_method": "sum_product", "arithmetic": "f64"}, 200),
)


def speed(bench: Bench, model: Path, shots: int, output: str | None, options: dict[str, object]) -> str:
    blocks: dict[str, dict[str, object]] = {
        "sampler": {"type": "dem_sampler", "model": model, "shots": shots},
        "decoder": {"type": "relay_bp_decoder", "model": model, **options},
        "sink": {"type": "null_sink"},
    }
    graph = bench.flowgraph(blocks, f"sampler -> decoder.{output or 'predictions'} -> sink")
    statistics = bench.call_with_statistics("run", graph)[1]
    iterations, seconds = statistics["blocks"]["decoder"]["results"]["iterations"], statistics["seconds"]
    return f"{rate(shots / seconds)}, {iterations / seconds / 1e6:.3g} M iterations/s; {shots:,} shots"


def kernels(bench: Bench) -> Rows:
    """The throughput kernels on small surface codes, and on --dem with each optional feature."""
    for distance, shots in ((3, 10 * bench.shots), (5, bench.shots), (7, bench.shots // 2 + 1)):
        model = bench.scratch / f"surface_d{distance}.dem"
        surface_circuit(distance, 0.002).detector_error_model().to_file(model)
        yield f"surface code, d = {distance}", speed(bench, model, shots, None, {})
    for label, output, options, divisor in FEATURES:
        yield label, speed(bench, bench.model, bench.shots // divisor + 1, output, options)
