"""What is written reads back the same. Each seed draws the contents and the sizes, and is in the test's name."""

import numpy as np
import pytest
import stim

import headrace as hr
from headrace.qec.cli import cudaq_files

SEEDS = range(8)


def round_trip(random, path, values, item, tags=(), **params):
    def run(*blocks):
        graph = hr.Flowgraph(batch=int(2 ** random.uniform(2, 9)), ring_items=int(2 ** random.uniform(0, 9)))
        graph.connect(*blocks)
        graph.run("cpu", threads=1)

    run(hr.blocks.vector_source(values=values, item=item, tags=tags), hr.blocks.file_sink(path=path, **params))
    sink = hr.blocks.vector_sink()
    run(hr.blocks.file_source(path=path, item=item, format=params.get("format")), sink)
    assert sink.array().shape == values.shape
    assert sink.array().tobytes() == values.tobytes()
    return sink


@pytest.mark.parametrize("seed", SEEDS)
def test_shots(seed, tmp_path):
    random = np.random.default_rng(seed)
    for name in ("01", "b8", "r8", "ptb64", "hits", "dets", "cudaq", "raw"):
        count, width = 64 * random.integers(1, 4) - (name != "ptb64") * random.integers(64), random.integers(1, 700)
        shots = random.random((count, width)) < random.choice([0, 0.002, 0.1, 0.5, 1], (count, 1))
        round_trip(random, tmp_path / name, shots, f"bits:{width}", format=name)


@pytest.mark.parametrize("seed", SEEDS)
def test_raw_and_sigmf_keep_every_bit_and_sigmf_its_tags(seed, tmp_path):
    random = np.random.default_rng(seed)
    for element, dtype in {"u8": "u1", "i16": "i2", "i32": "i4", "f32": "f4", "f64": "f8", "cf32": "c8"}.items():
        count, length = random.integers(1, 500), random.integers(2, 6)
        values = np.frombuffer(random.bytes(count * length * np.dtype(dtype).itemsize), dtype).reshape(count, length)
        round_trip(random, tmp_path / "a.bin", values, f"{element}:{length}")
        tags = [
            hr.Tag(int(item), f'"é\\,<{item}', int(random.integers(-(2**63), 2**63)), random.normal())
            for item in np.unique(random.integers(count, size=9))
        ]
        with pytest.warns(RuntimeWarning, match="states no rate"):
            assert round_trip(random, tmp_path / "a.sigmf-meta", values, f"{element}:{length}", tags).tags() == tags


@pytest.mark.parametrize("seed", SEEDS)
def test_wav_keeps_what_its_encoding_holds(seed, tmp_path):
    random = np.random.default_rng(seed)
    for encoding, bits in {"u8": 8, "i16": 16, "i24": 24, "i32": 24, "f32": 24, "f64": 24}.items():
        full_scale, channels = 2 ** (bits - 1), random.integers(2, 8)
        values = (random.integers(-full_scale, full_scale, (random.integers(1, 500), channels)) / full_scale).astype(
            "f4"
        )
        rate = int(random.integers(1, 10**6))
        round_trip(random, tmp_path / "a.wav", values, f"f32:{channels}", encoding=encoding, sample_rate=rate)


@pytest.mark.filterwarnings("ignore::headrace.qec.DecoderWarning")
@pytest.mark.parametrize("seed", SEEDS)
def test_decoder_yaml_gives_the_decoder_that_it_was_written_from(seed):
    random = np.random.default_rng(seed)
    code = random.choice(["repetition_code:memory", "surface_code:rotated_memory_x", "color_code:memory_xyz"])
    noise = {"after_clifford_depolarization": 10 ** random.uniform(-3, -1), "after_reset_flip_probability": 1e-5}
    circuit = stim.Circuit.generated(str(code), distance=3, rounds=random.integers(2, 4), **noise).flattened()
    options = {name: int(random.integers(1, 6)) for name in ("pre_iter", "num_sets", "set_max_iter", "stop_nconv")}
    options |= {"gamma0": 10 ** random.uniform(-6, -0.3), "seed": int(random.integers(2**31))}
    options |= {"gamma_dist_interval": sorted(random.uniform(-0.5, 0.9, 2).tolist()), "alpha": random.uniform(0.5, 1)}
    shots = circuit.compile_detector_sampler(seed=seed).sample(30)
    config = cudaq_files.config_text(circuit, cudaq_files.RELAY_TYPE, options)
    read = hr.qec.Decoder.from_cudaq_config(config, device="cpu").decode_batch(shots, details=["marginals"])
    direct = hr.qec.Decoder.from_circuit(circuit, device="cpu", **options).decode_batch(shots, details=["marginals"])
    for field in ("predictions", "iterations", "marginals"):
        np.testing.assert_array_equal(getattr(read, field), getattr(direct, field), field)
