"""The signal blocks beside GNU Radio's, on the same samples. It skips without GNU Radio."""

import json
import runpy

import numpy as np
import pytest

TAPS = [0.1, -0.3, 0.5, 0.2, -0.1, 0.05, 0.3]
COMPLEX_TAPS = [0.1 + 0.2j, -0.3j, 0.5, 0.2 - 0.1j]
LOW_PASS = {"sample_rate": 48e3, "cutoff": 5e3, "transition_width": 700, "gain": 2}
SAMPLES = 60_007
DTYPES = {"f32": np.float32, "cf32": np.complex64}
HELPERS = """
def run(*chain):
    graph = gr.top_block()
    graph.connect(*chain)
    graph.run()

# Unlike GNU Radio's other filters, its resampler starts with no zeros behind it.
# In 3.10 about one run of it in 400 also differs from the others, so repeat a failure before you trust it.
def after_zeros(item_size, resampler):
    return blocks.delay(item_size, len(resampler.taps()) // resampler.interpolation() - 1), resampler
"""


def low_pass(window):
    return f"filter.firdes.low_pass(2, 48e3, 5e3, 700, fft.window.WIN_{window}, 6.76)"


def wfm(rate, decimation, kind):
    block = {"type": "wfm_receiver", "sample_rate": rate, "decimation": decimation, "filter": kind}
    return block, f"analog.wfm_rcv({rate}, {decimation})"


def transform(size, inverse):
    block = {"type": "fft", "size": size, "inverse": inverse, "shift": True, "window": "blackman_harris"}
    frames = f"fft.fft_vcc({size}, {not inverse}, fft.window.blackman_harris({size}), True)"
    return block, f"blocks.stream_to_vector(8, {size}), {frames}, blocks.vector_to_stream(8, {size})"


def wave(waveform, constant, item):
    """GNU Radio's oscillator drifts, so the frequency is one that it holds exactly, and no sample lies on an edge."""
    block = {"type": "signal_source", "waveform": waveform, "frequency": 1 / 64, "phase": 0.01, "item": item}
    source = f"analog.sig_source_{item[0]}(64, analog.GR_{constant}_WAVE, 1, 0.5, 0.25, 0.01)"
    return {
        **block,
        "amplitude": 0.5,
        "offset": 0.25,
        "items": 256,
    }, f"{source}, blocks.head({DTYPES[item](0).nbytes}, 256)"


# Each has its input, its output's type, a block of Headrace, and a chain of GNU Radio's.
CASES = {
    **{
        f"wfm_{signal}_{rate:.0f}_{kind}": (f"{signal}.cf32", "f32", *wfm(rate, decimation, kind))
        for signal, rate, decimation in [("station", 480e3, 10), ("noise", 480e3, 10), ("gaps", 384e3, 8)]
        for kind in ("fir_filter", "fft_filter")
    },
    **{
        f"low_pass_{window}": (
            "noise.f32",
            "f32",
            {"type": "fir_filter", "window": window, "decimation": 3, **LOW_PASS},
            f"filter.fir_filter_fff(3, {low_pass(window.upper())})",
        )
        for window in ("rectangular", "hann", "hamming", "blackman", "blackman_harris", "kaiser")
    },
    "fft_filter": (
        "noise.cf32",
        "cf32",
        {"type": "fft_filter", "taps": [str(tap).strip("()") for tap in COMPLEX_TAPS], "decimation": 2},
        f"filter.fft_filter_ccc(2, {COMPLEX_TAPS})",
    ),
    **{
        f"resampler_{up}_{down}": (
            "noise.cf32",
            "cf32",
            {"type": "rational_resampler", "interpolation": up, "decimation": down},
            f"*after_zeros(8, filter.rational_resampler_ccf({up}, {down}))",
        )
        for up, down in [(3, 2), (30, 256), (147, 160)]
    },
    "resampler_taps": (
        "noise.f32",
        "f32",
        {"type": "rational_resampler", "interpolation": 2, "decimation": 3, "taps": TAPS},
        f"*after_zeros(4, filter.rational_resampler_fff(2, 3, {TAPS}))",
    ),
    "iir": (
        "noise.f32",
        "f32",
        {"type": "iir_filter", "feedforward": TAPS, "feedback": [1, -1.2, 0.5]},
        f"filter.iir_filter_ffd({TAPS}, [1, -1.2, 0.5], False)",
    ),
    "fft": ("noise.cf32", "cf32", *transform(64, False)),
    "inverse_fft": ("noise.cf32", "cf32", *transform(15, True)),
    **{
        f"{waveform}_{item}": (None, item, *wave(waveform, constant, item))
        for waveform, constant in zip(
            ("cosine", "sine", "square", "triangle", "sawtooth"), ("COS", "SIN", "SQR", "TRI", "SAW"), strict=True
        )
        for item in DTYPES
    },
}


@pytest.fixture(scope="module")
def folder(root, tmp_path_factory):
    """The inputs, and NAME.theirs for each case."""
    folder = tmp_path_factory.mktemp("gnu_radio")
    noise = np.random.default_rng(1).uniform(-1, 1, 2 * SAMPLES).astype(np.float32)
    station = np.exp(75j * np.sin(2 * np.pi * np.arange(SAMPLES) / 480)).astype(np.complex64)
    gaps = station.copy()
    gaps[[5000, 9000]], gaps[20_000:20_100] = np.nan, 0
    for name, samples in {"noise.f32": noise, "noise.cf32": noise, "station.cf32": station, "gaps.cf32": gaps}.items():
        samples.tofile(folder / name)
    lines = [HELPERS]
    for name, (given, item, _, chain) in CASES.items():
        source = f"blocks.file_source({8 if given.endswith('.cf32') else 4}, '{folder / given}')," if given else ""
        lines.append(f"run({source} {chain}, blocks.file_sink({DTYPES[item](0).nbytes}, '{folder / name}.theirs'))")
    try:
        runpy.run_path(root / "testbed/benchmarks/gnu_radio.py")["gnu_radio"]("\n".join(lines))
    except ModuleNotFoundError as error:
        pytest.skip(str(error))
    return folder


def test_every_case_agrees(headrace, folder, device):
    blocks, chains = {}, []
    for name, (given, item, block, _) in CASES.items():
        blocks |= {name: block, f"{name}_out": {"type": "file_sink", "path": f"{name}.{device}.{item}"}}
        blocks |= {f"{name}_in": {"type": "file_source", "path": given}} if given else {}
        chains.append(f"{name}_in -> " * bool(given) + f"{name} -> {name}_out")
    (folder / "all.yaml").write_text(json.dumps({"headrace": 1, "blocks": blocks, "connect": chains, "batch": 10_000}))
    headrace("run", folder / "all.yaml", "--device", device)
    errors = {}
    for name, (_, item, _, _) in CASES.items():
        ours = np.fromfile(folder / f"{name}.{device}.{item}", DTYPES[item])
        theirs = np.fromfile(folder / f"{name}.theirs", DTYPES[item])
        # GNU Radio's FFT filter drops a tail, and its resampler ends at another sample.
        common = min(len(ours), len(theirs))
        assert common > 0.8 * max(len(ours), len(theirs)), name
        errors[name] = float(np.abs(ours[:common] - theirs[:common]).max())
    assert {name: error for name, error in errors.items() if not error <= 1e-5} == {}
