"""Loading and saving flowgraphs, and the Python blocks that a file may name."""

import json
import shutil
import sys

import numpy as np
import pytest
import stim

import headrace as hr

BB72 = hr.FLOWGRAPHS / "data" / "bb72.dem"

MODULE = """
import headrace as hr

class Add(hr.Block):
    items = hr.Input("i32")
    sums = hr.Output("i32")
    amount = hr.Param(1)

    def work(self, items, sums):
        sums[:] = items + 12 // self.amount

    def report(self):
        return {"amount": self.amount}

class AddTwice(hr.Subgraph):
    items = hr.Input("i32")
    sums = hr.Output("i32")
    amount = hr.Param(1)

    def build(self, graph):
        graph.connect(self.items, Add(amount=self.amount), Add(amount=self.amount), self.sums)
"""

FLOWGRAPH = """
headrace: 1
params: {amount: 3}
blocks:
  source: {type: vector_source, values: [1, 2]}
  add: {python: "%s", amount: $amount}
  keep: {type: vector_sink}
connect: [source -> add -> keep]
"""


@pytest.fixture
def naming(tmp_path):
    """Writes a flowgraph that names a class, beside its module."""

    def write(reference):
        (tmp_path / "adders.py").write_text(MODULE)
        (tmp_path / "graph.yaml").write_text(FLOWGRAPH % reference)
        return tmp_path / "graph.yaml"

    yield write
    sys.modules.pop("adders", None)


@pytest.mark.filterwarnings("ignore:.*did not converge")
def test_a_model_in_memory_gives_what_its_file_gives(device):
    def errors(model):
        graph, counter = hr.Flowgraph(), hr.blocks.error_counter()
        sampler = hr.blocks.dem_sampler(model=model, shots=300)
        graph.connect(sampler, hr.blocks.relay_bp_decoder(model=model, num_sets=0, pre_iter=3), counter)
        graph.connect(sampler.observables, counter.observables)
        graph.run(device)
        return graph.results(counter)["mistakes"]

    assert errors(stim.DetectorErrorModel.from_file(BB72)) == errors(BB72) > 0


@pytest.mark.filterwarnings("ignore:.*did not converge")
def test_a_graph_with_a_circuit_and_an_array_survives_saving_and_moving(tmp_path, headrace):
    circuit = stim.Circuit.generated("repetition_code:memory", distance=5, rounds=3, after_clifford_depolarization=0.07)
    graph, sink = hr.Flowgraph(batch=7), hr.blocks.vector_sink()
    shots = circuit.compile_detector_sampler(seed=1).sample(50)
    decoder = hr.blocks.relay_bp_decoder(model=circuit, gamma0=None, num_sets=0, alpha=1 / 3)
    graph.connect(hr.blocks.vector_source(values=shots), decoder.iterations, graph.add(sink, "keep"))
    graph.run("cpu")
    (tmp_path / "here").mkdir()
    graph.save(tmp_path / "here" / "graph.yaml")
    shutil.move(tmp_path / "here", tmp_path / "there")

    loaded = hr.Flowgraph.load(tmp_path / "there" / "graph.yaml")
    loaded.run("cpu")
    np.testing.assert_array_equal(loaded["keep"].array(), sink.array())
    params = loaded["relay_bp_decoder"].params
    assert stim.DetectorErrorModel.from_file(params["model"]) == circuit.detector_error_model()
    assert (params["gamma0"], params["alpha"], loaded.settings) == (None, 1 / 3, {"batch": 7})
    assert "keep: 50 items" in headrace("run", tmp_path / "there" / "graph.yaml").stdout


def test_saving_one_new_model_leaves_the_other_blocks_theirs(tmp_path):
    quiet, noisy = (stim.DetectorErrorModel(f"error({p}) D0 L0") for p in (0.01, 0.3))
    graph, path = hr.Flowgraph(), tmp_path / "graph.yaml"
    graph.connect(hr.blocks.dem_sampler(model=quiet), hr.blocks.relay_bp_decoder(model=quiet), hr.blocks.null_sink())
    graph.save(path)
    graph = hr.Flowgraph.load(path)
    graph.set("relay_bp_decoder", model=noisy)
    graph.save(path)
    graph = hr.Flowgraph.load(path)
    assert stim.DetectorErrorModel.from_file(graph["dem_sampler"].params["model"]) == quiet
    assert stim.DetectorErrorModel.from_file(graph["relay_bp_decoder"].params["model"]) == noisy


def test_floats_are_saved_exactly(tmp_path):
    values = np.random.default_rng(3).normal(size=(20, 2)).astype(np.float32).view(np.complex64)[:, 0]
    graph = hr.Flowgraph()
    graph.connect(hr.blocks.vector_source(values=values), hr.blocks.vector_sink())
    graph.save(tmp_path / "graph.yaml")
    loaded = hr.Flowgraph.load(tmp_path / "graph.yaml")
    loaded.run("cpu")
    np.testing.assert_array_equal(loaded["vector_sink"].array(), values)


def test_a_loaded_graph_keeps_its_params_when_it_is_saved(tmp_path):
    model = stim.DetectorErrorModel("error(0.25) D0 L0\nerror(0.125) D0")
    hr.Flowgraph.load(hr.FLOWGRAPHS / "sample_and_count.yaml", model=model).save(tmp_path / "graph.yaml")
    graph = hr.Flowgraph.load(tmp_path / "graph.yaml", shots=123)
    assert graph.run("cpu")["blocks"]["counter"]["units"] == 123
    assert stim.DetectorErrorModel.from_file(graph["decoder"].params["model"]) == model


def test_a_yaml_subgraph_is_a_block_type(tmp_path):
    (tmp_path / "first.yaml").write_text(
        "{headrace: 1, params: {n: 1}, inputs: {items: {item: u8}}, outputs: {kept: {item: u8}},"
        " blocks: {head: {type: head, items: $n}}, connect: [self.items -> head -> self.kept]}"
    )
    graph, first = hr.Flowgraph(), hr.load_subgraph(tmp_path / "first.yaml")(n=2)
    graph.connect(hr.blocks.vector_source(values=[4, 5, 6]), first.kept, hr.blocks.vector_sink())
    graph.save(tmp_path / "graph.yaml")
    loaded = hr.Flowgraph.load(tmp_path / "graph.yaml")
    loaded.run("cpu")
    assert loaded["vector_sink"].array().tolist() == [4, 5]


def test_a_missing_plug_in_is_named():
    with pytest.raises(hr.InputError, match="absent_plugin"):
        hr.load_plugin("absent_plugin")


def test_a_bad_setting_is_reported_with_its_line(tmp_path):
    (tmp_path / "graph.yaml").write_text("headrace: 1\nblocks:\n  first: {type: head, items: many}\n")
    with pytest.raises(hr.InputError, match=r"graph\.yaml:3: block 'first': parameter 'items'"):
        hr.Flowgraph.load(tmp_path / "graph.yaml")


@pytest.mark.parametrize(("kind", "expected"), [("Add", [7, 8]), ("AddTwice", [13, 14])])
def test_a_python_block_loads_saves_and_loads_again(naming, kind, expected):
    path = naming(f"adders:{kind}")
    hr.Flowgraph.load(path, allow_python=True, amount=2).save(path.with_name("again.yaml"))
    graph = hr.Flowgraph.load(path.with_name("again.yaml"), allow_python=True)
    graph.run("cpu")
    assert graph["keep"].array().tolist() == expected
    assert (type(graph["add"]).__name__, graph["add"].amount) == (kind, 2)


def test_nothing_is_imported_unless_python_is_allowed(naming, headrace):
    path = naming("adders:Add")
    with pytest.raises(hr.InputError, match=r"allow.python"):
        hr.Flowgraph.load(path)
    assert "--allow-python" in headrace("run", path, status=2).stderr
    assert "adders" not in sys.modules
    assert not (path.parent / "__pycache__").exists()


def test_the_command_runs_a_python_block_and_prints_its_traceback(naming, headrace, monkeypatch):
    monkeypatch.setenv("HEADRACE_PYTHON", sys.executable)
    path = naming("adders:Add")
    statistics = json.loads(headrace("run", path, "--allow-python", "--stats", "-").stdout)
    assert statistics["blocks"]["add"]["results"] == {"amount": 3}
    message = headrace("run", path, "--allow-python", "--set", "amount=0", status=1).stderr
    assert all(part in message for part in ("block 'add'", "adders.py", "12 // self.amount", "ZeroDivisionError"))


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("adders", "expected module:Class"),
        ("absent:Add", "no module 'absent'"),
        ("adders:hr", "has no hr that derives"),
    ],
)
def test_a_bad_reference_is_refused(naming, reference, message):
    with pytest.raises(hr.InputError, match=message):
        hr.Flowgraph.load(naming(reference), allow_python=True)


def test_a_module_of_the_same_name_from_elsewhere_is_not_taken_for_it(naming, tmp_path):
    hr.Flowgraph.load(naming("adders:Add"), allow_python=True)
    shutil.copytree(tmp_path, tmp_path / "other", ignore=shutil.ignore_patterns("other"))
    with pytest.raises(hr.InputError, match="the name 'adders' is taken"):
        hr.Flowgraph.load(tmp_path / "other" / "graph.yaml", allow_python=True)


class Holding(hr.Block):
    items = hr.Input()

    def __init__(self, table=None):
        super().__init__()


def test_a_block_that_a_file_cannot_describe_is_not_saved(tmp_path):
    class Local(hr.Block):
        items = hr.Input()

    for block, message in ((Local(), "inside a function"), (Holding(table={}), "was given table")):
        graph = hr.Flowgraph()
        graph.connect(hr.blocks.null_source(item="u8"), block)
        with pytest.raises(hr.InputError, match=message):
            graph.save(tmp_path / "graph.yaml")
    assert not list(tmp_path.iterdir())


def test_saving_a_class_of_the_main_script_warns(tmp_path):
    graph = hr.Flowgraph()
    graph.connect(hr.blocks.null_source(item="u8"), type("Mine", (Holding,), {"__module__": "__main__"})())
    with pytest.warns(RuntimeWarning, match="__main__:Mine, which only this script"):
        graph.save(tmp_path / "graph.yaml")


def test_a_circuit_whose_model_is_approximate_warns():
    circuit = stim.Circuit("HERALDED_ERASE(0.1) 0\nM 0\nDETECTOR rec[-1]\nDETECTOR rec[-2]")
    with pytest.warns(RuntimeWarning, match="approximate"):
        sampler = hr.blocks.dem_sampler(model=circuit)
    assert sampler.params["model"] == hr.qec.dem_of(circuit)


def test_a_loaded_flowgraph_keeps_its_files_when_the_process_changes_folder(tmp_path, monkeypatch):
    for folder, shots in (("first", "01\n"), ("second", "10\n")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "in.01").write_text(shots)
    monkeypatch.chdir(tmp_path / "first")
    (tmp_path / "first/keep.yaml").write_text(
        "{headrace: 1, inputs: {in: }, blocks: {out: {type: file_sink, path: out.01}}, connect: [self.in -> out]}"
    )
    (tmp_path / "first/copy.yaml").write_text(
        "{headrace: 1, blocks: {a: {type: file_source, path: in.01}, b: {subgraph: keep.yaml}}, connect: [a -> b]}"
    )
    graph = hr.Flowgraph.load("copy.yaml")
    monkeypatch.chdir(tmp_path / "second")
    graph.save("saved.yaml")
    for loaded in (graph, hr.Flowgraph.load("saved.yaml")):
        loaded.run("cpu")
        assert (tmp_path / "first/out.01").read_text() == "01\n"
        assert not (tmp_path / "second/out.01").exists()
        (tmp_path / "first/out.01").unlink()


def test_samples_that_are_not_finite_survive_saving(tmp_path):
    samples = np.array([np.nan, -np.nan, np.inf, -np.inf, 1], np.float32)
    graph = hr.Flowgraph()
    graph.connect(hr.blocks.vector_source(values=samples), hr.blocks.vector_sink())
    graph.save(tmp_path / "odd.yaml")
    loaded = hr.Flowgraph.load(tmp_path / "odd.yaml")
    loaded.run("cpu")
    assert loaded["vector_sink"].array().tobytes() == samples.tobytes()
