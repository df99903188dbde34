"""A limit on the size of files stands for a disk that fills up: a write succeeds in part, and the next one fails."""

import contextlib
import json
import os
import resource
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import stim

import headrace as hr
from headrace.qec.cli import main, sinter_csv

CIRCUIT = stim.Circuit.generated("repetition_code:memory", distance=5, rounds=5, after_clifford_depolarization=0.05)
TOO_LARGE = "File too large"


@contextlib.contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        with mock.patch("sys.dont_write_bytecode", True):  # An import would cache half a module.
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextlib.contextmanager
def files_unchanged():
    def contents():
        return {path.name: path.read_bytes() for path in Path().iterdir()}

    before = contents()
    yield
    assert contents() == before


def run(*blocks, **settings):
    graph = hr.Flowgraph(**settings)
    graph.connect(*blocks)
    graph.run("cpu")


def read(path, item):
    sink = hr.blocks.vector_sink()
    run(hr.blocks.file_source(path=path, item=item), sink)
    return sink.array()


@pytest.mark.filterwarnings("ignore:.*groups of 64")
@pytest.mark.parametrize("extension", ["01", "b8", "r8", "hits", "dets", "ptb64", "bin"])
def test_a_file_of_shots_ends_with_a_whole_shot(extension):
    shots, path = np.random.default_rng(1).random((6400, 100)) < 0.2, f"shots.{extension}"
    with room_for(20_001), pytest.raises(hr.RunError, match=f"^block 'file_sink': cannot write {path}: {TOO_LARGE}$"):
        run(hr.blocks.vector_source(values=shots), hr.blocks.file_sink(path=path), batch=10)
    kept = read(path, "bits:100")
    assert len(kept) > 100
    np.testing.assert_array_equal(kept, shots[: len(kept)])


@pytest.mark.parametrize(
    ("path", "params"),
    [("a.i16", {}), ("a.wav", {"sample_rate": 8000}), ("a.sigmf-meta", {"encoding": "i16", "sample_rate": 8000})],
)
def test_a_recording_ends_with_a_whole_frame(path, params):
    frames = (np.random.default_rng(1).integers(-100, 100, (90_000, 3)) / 128).astype("f4")
    with room_for(300_001), pytest.raises(hr.RunError, match=TOO_LARGE):
        run(hr.blocks.vector_source(values=frames), hr.blocks.file_sink(path=path, **params), batch=30_000)
    kept = read(path, "f32:3")
    assert len(kept) > 10_000
    np.testing.assert_array_equal(kept, frames[: len(kept)])


def test_a_recording_stays_readable_when_its_tags_do_not_fit():
    samples, tags = np.arange(100, dtype="f4"), [hr.Tag(item, "mark") for item in range(100)]
    with room_for(2000), pytest.raises(hr.RunError, match=f"a.sigmf-meta': {TOO_LARGE}"):
        run(
            hr.blocks.vector_source(values=samples, tags=tags),
            hr.blocks.file_sink(path="a.sigmf-meta", sample_rate=8000),
        )
    np.testing.assert_array_equal(read("a.sigmf-meta", "f32"), samples)


def test_a_spectrum_keeps_the_old_picture():
    Path("old.png").write_text("precious")
    with files_unchanged(), room_for(100), pytest.raises(hr.RunError, match=f"old.png': {TOO_LARGE}"):
        run(hr.blocks.noise_source(items=5000), hr.blocks.spectrum_sink(path="old.png", sample_rate=1))


def test_a_saved_flowgraph_keeps_the_model_that_belongs_to_it():
    def save(model, name):
        graph = hr.Flowgraph()
        graph.add(hr.blocks.dem_sampler(model=stim.DetectorErrorModel(model)), name)
        graph.save("graph.yaml")

    save("error(0.1) D0", "old")
    for model, name in [("error(0.2) D0", "new" * 100), ("error(0.2) D0\n" * 100, "new")]:
        with files_unchanged(), room_for(200), pytest.raises(hr.RunError, match=TOO_LARGE):
            save(model, name)


def test_statistics_keep_the_old_file(chain, failure):
    path = chain(zeros={"type": "null_source", "item": "u8", "items": 1}, sink={"type": "null_sink"})
    Path("old.json").write_text("precious")
    with files_unchanged(), room_for(100):
        message = failure("headrace", "run", path, "--device=cpu", "--quiet", "--stats=old.json")
    assert message.endswith(f"--stats: cannot write 'old.json': {TOO_LARGE}")


def test_a_replaced_file_keeps_its_links_its_mode_and_its_writers(chain, headrace, tmp_path):
    path = chain(zeros={"type": "null_source", "item": "u8", "items": 1}, sink={"type": "null_sink"})
    Path("private.json").touch(0o600)
    Path("link.json").symlink_to("private.json")
    headrace("run", path, "--device=cpu", "--stats", tmp_path / "link.json")
    assert "zeros" in json.loads(Path("private.json").read_text())["blocks"]
    assert Path("private.json").stat().st_mode & 0o777 == 0o600
    with open("printed.json", "w+") as printed:
        headrace("run", path, "--device=cpu", "--stats=/dev/stdout", stdout=printed)
        assert "zeros" in json.load(printed)["blocks"]


@pytest.mark.parametrize(
    ("words", "culprit"),
    [
        ("export --device cpu --circuit in.stim --config old.yml --syndromes old.txt --shots 1", "old.yml"),
        ("export --device cpu --circuit in.stim --config /dev/null --syndromes old.txt --expected old.01", "old.txt"),
        ("plot --in old.csv --out old.svg", "old.svg"),
        ("collect --device cpu --circuits in.stim --max_shots 9 --save_resume_filepath old.csv", "old.csv"),
    ],
)
def test_an_experiment_keeps_its_old_files(capsys, words, culprit):
    import matplotlib.font_manager  # noqa: F401  Its first import writes a cache.

    CIRCUIT.to_file("in.stim")
    for extension in ("yml", "txt", "01", "svg"):
        Path(f"old.{extension}").write_text("precious")
    rows = sinter_csv.HEADER + sinter_csv.Row("a" * 400, "1", {"p": 0.1}, 10, 1).line()
    Path("old.csv").write_text(rows)
    with files_unchanged(), room_for(len(rows) + 10):
        assert main(words.split()) == 1
    assert capsys.readouterr().err.splitlines()[-1].endswith(f": {culprit}: {TOO_LARGE}")


@pytest.fixture(params=["No space left on device", "Broken pipe"])
def dead_end(request):
    """A descriptor that takes no bytes, and the reason."""
    if request.param == "Broken pipe":
        reader, writer = os.pipe()
        os.close(reader)
    else:
        writer = os.open("/dev/full", os.O_WRONLY)
    yield writer, request.param
    os.close(writer)


def test_standard_output_that_takes_nothing(chain, failure, dead_end):
    descriptor, reason = dead_end
    path = chain(zeros={"type": "null_source", "item": "u8"}, sink={"type": "file_sink", "path": "-"})
    CIRCUIT.to_file("in.stim")
    for command in (
        ("headrace", "draw", path, "--device=cpu"),
        ("headrace-qec", "collect", "--circuits=in.stim", "--max_shots=9", "--device=cpu"),
    ):
        assert failure(*command, stdout=descriptor).endswith(f": cannot write to standard output: {reason}")
    message = failure("python", "hr.Flowgraph.load('chain.yaml').run('cpu')", stdout=descriptor)
    assert message.startswith("block 'sink': cannot write standard output: ")
