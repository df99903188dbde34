"""`headrace-qec plot`: error rates with their intervals, and the tails of iterations and latency."""

import argparse
import io
import itertools
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from headrace.errors import InputError
from headrace.qec.cli import console, flags, sinter_csv
from headrace.qec.cli.sinter_csv import Ledger, Row
from headrace.qec.cli.whole_file import written_whole

Histogram = Mapping[float, int]
"""How many values there are up to each limit, and above the one before."""

_TAIL_LABELS = {"iterations": "Iterations", "latency": "Latency (µs)"}
_TAIL_SOURCES = {
    "iterations": "collect --count_iterations",
    "latency": "memory --csv, or headrace serve --stats FILE.json",
}
_MARKERS = "osD^v<>ph"
_MOST_LABELLED_TICKS = 8


def add_flags(parser: argparse.ArgumentParser) -> None:
    files: dict[str, Any] = {"type": Path, "required": True, "metavar": "FILE"}
    parser.add_argument(
        "--in", dest="inputs", nargs="+", action="extend", **files, help="sinter's CSV, or a service's --stats"
    )
    parser.add_argument("--out", **files, help="the picture: .png, .svg or .pdf")
    parser.add_argument(
        "--type", choices=("error_rate", *_TAIL_LABELS), default="error_rate", help="default: error_rate"
    )
    parser.add_argument(
        "--x", default="p", metavar="KEY", help="the metadata that error rates are set against (default: p)"
    )
    parser.add_argument(
        "--group", nargs="+", metavar="KEY", help="the metadata that names a curve (default: all that varies)"
    )
    parser.add_argument("--title", default="")


def labels_of(rows: Sequence[Row], keys: Sequence[str] | None, leave_out: str | None = None) -> list[str]:
    """Each row's decoder, and the metadata that tells it from that decoder's other rows."""
    if unknown := [key for key in keys or () if not any(key in _metadata(row) for row in rows)]:
        raise InputError(f"--group names {unknown[0]!r}, which no row's metadata has")

    def label(row: Row) -> str:
        own, kin = _metadata(row), [_metadata(other) for other in rows if other.decoder == row.decoder]
        shown = keys or [key for key in own if key != leave_out and any(each.get(key) != own[key] for each in kin)]
        return ", ".join([row.decoder, *(f"{key} = {own[key]}" for key in shown if key in own)])

    return [label(row) for row in rows]


def draw_error_rates(axes: Any, rows: Sequence[Row], key: str, group: Sequence[str] | None) -> None:
    curves: dict[str, list[tuple[float, int, int]]] = defaultdict(list)
    for label, row in zip(labels_of(rows, group, key), rows, strict=True):
        x = _metadata(row).get(key)
        if not isinstance(x, int | float):
            raise InputError(
                f"a row's metadata, {json.dumps(row.metadata)}, has no number {key!r}; choose another with --x, "
                f"or name the circuit as in {key}=0.001.stim"
            )
        if any(x == other for other, _, _ in curves[label]):
            console.note(
                f"warning: {label!r} has several experiments at {key} = {x}, which differ in their models, in "
                "Headrace's version or in metadata that --group leaves out; each is drawn, and they are not added up"
            )
        curves[label].append((x, row.errors, row.shots - row.discards))
    for (label, points), marker in zip(curves.items(), itertools.cycle(_MARKERS)):
        xs, errors, shots = np.array(sorted(points)).T
        rates, seen = errors / shots, errors > 0
        low, high = np.array([console.interval(*counts) for counts in zip(errors, shots, strict=True)]).T
        bars = [(rates - low)[seen], (high - rates)[seen]]
        drawn = axes.errorbar(
            xs[seen], rates[seen], bars, label=_listed(label), marker=marker, fillstyle="none", capsize=4, linewidth=1
        )
        if not seen.all():  # No errors give only an upper limit.
            limit = high[~seen]
            axes.errorbar(
                xs[~seen], limit, limit / 2, uplims=True, linestyle="", marker="_", color=drawn[0].get_color()
            )

    ticks = sorted({x for points in curves.values() for x, _, _ in points})
    axes.set(xlabel="Physical error rate p" if key == "p" else key, ylabel="Logical errors per shot (95% interval)")
    axes.set(yscale="log", xscale="log" if 0 < ticks[0] <= ticks[-1] < 1 else "linear")
    if len(ticks) <= _MOST_LABELLED_TICKS:
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.set_xticks([], minor=True)


def draw_tails(axes: Any, histograms: Sequence[tuple[str, Histogram]], kind: str) -> None:
    """At each limit the share is exact. The last has nothing beyond it, and is marked at the foot."""
    if not histograms:
        raise InputError(f"the input has no histogram of {kind}; make one with {_TAIL_SOURCES[kind]}")
    for label, histogram in histograms:
        limits, counts = np.array(sorted(histogram.items())).T
        beyond = 1 - np.cumsum(counts) / counts.sum()
        (line,) = axes.plot(limits[:-1], beyond[:-1], label=_listed(label), marker=".", linewidth=1)
        axes.plot(limits[-1], 1 / counts.sum(), marker="v", color=line.get_color())
    axes.set(xscale="log", yscale="log", xlabel=_TAIL_LABELS[kind], ylabel="Share of shots that took more")


def service_latencies(path: Path) -> list[tuple[str, Histogram]]:
    try:
        blocks = json.loads(path.read_text(encoding="utf-8-sig"))["blocks"]
        found = {name: dict(block["results"].get("latency_histogram_us", ())) for name, block in blocks.items()}
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: not what --stats writes: {error!r}") from None
    return [(f"{path.stem}: {name}", histogram) for name, histogram in found.items() if histogram]


def read_rows(paths: Sequence[Path]) -> list[Row]:
    totals: dict[str, Row] = {}
    ledgers = [Ledger(path).read() for path in paths]
    sinter_csv.warn_of_copies(ledgers)
    for ledger in ledgers:
        for row in ledger.totals.values():
            sinter_csv.add_to(totals, row)
    return [row for row in totals.values() if row.shots > row.discards]


def make_figure(given: argparse.Namespace) -> Any:
    from matplotlib.figure import Figure

    paths = {path.resolve(): path for path in given.inputs}.values()
    services = [path for path in paths if path.suffix == ".json" and given.type == "latency"]
    rows = read_rows([path for path in paths if path not in services])
    if not rows and not services:
        raise InputError("the input has no shots")
    figure = Figure(figsize=(6, 4), dpi=120, layout="constrained")
    axes = figure.subplots()
    if given.type == "error_rate":
        draw_error_rates(axes, rows, given.x, given.group)
    else:
        name, unit = ("latency_ns", 1000) if given.type == "latency" else ("iterations", 1)
        tails = [tail for path in services for tail in service_latencies(path)]
        for label, row in zip(labels_of(rows, given.group), rows, strict=True):
            if histogram := sinter_csv.histogram_in(name, row.counts):
                tails.append((label, {limit / unit: times for limit, times in histogram.items()}))
            else:
                console.note(f"warning: {label} has no histogram of {given.type}")
        draw_tails(axes, tails, given.type)
    axes.set_title(given.title, fontsize="medium")
    axes.grid(alpha=0.3)
    # Matplotlib would take a name between dollar signs for a formula.
    for text in (axes.title, axes.xaxis.label, *axes.legend(fontsize="small").get_texts()):
        text.set(text=text.get_text().lstrip(), parse_math=False)
    return figure


def run(given: argparse.Namespace) -> None:
    flags.refuse_overwriting({"--out": given.out}, *given.inputs)
    figure = make_figure(given)
    if given.out.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
        raise InputError(f"--out is {given.out}; expected a name that ends in .png, .svg or .pdf")
    picture = io.BytesIO()
    figure.savefig(picture, format=given.out.suffix[1:])
    with written_whole(given.out) as file:
        file.buffer.write(picture.getvalue())


def _listed(label: str) -> str:
    """A legend leaves out a label that begins with an underscore."""
    return f" {label}" if label.startswith("_") else label


def _metadata(row: Row) -> dict[str, Any]:
    return row.metadata if isinstance(row.metadata, dict) else {}
