"""Building and running flowgraphs of built-in blocks."""

import array
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest

import headrace as hr


def through(values, *blocks, device="cpu", **source):
    graph, sink = hr.Flowgraph(), hr.blocks.vector_sink()
    graph.connect(hr.blocks.vector_source(values=values, **source), *blocks, sink)
    graph.run(device)
    return sink


def endless():
    graph = hr.Flowgraph()
    graph.connect(hr.blocks.null_source(item="u8"), hr.blocks.throttle(rate=1e6), hr.blocks.null_sink())
    return graph


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8", "c8", ">f4", "?"])
@pytest.mark.parametrize("shape", [(37, 11), (0, 3)])
def test_arrays_come_out_as_they_went_in(dtype, shape, device):
    values = np.random.default_rng(1).integers(0, 2 if dtype == "?" else 100, shape[::-1]).T.astype(dtype)
    kept = through(values, device=device).array()
    assert kept.dtype.name == values.dtype.name
    np.testing.assert_array_equal(kept, values)


def test_bits_go_in_and_come_out_packed_or_not():
    bits = np.random.default_rng(2).integers(0, 2, (5, 19), dtype=np.uint8)
    packed = np.packbits(bits, axis=1, bitorder="little")
    np.testing.assert_array_equal(through(packed, item="bits:19").array(), bits)
    np.testing.assert_array_equal(through(bits, item="bits:19").array(bit_packed=True), packed)


@pytest.mark.parametrize(
    ("values", "item", "message"),
    [
        (np.array([1, 300]), "u8", "holds 300"),
        (np.array([0.5]), "i32", "holds 0.5"),
        (np.array([1e300]), "f32", r"holds 1e\+300"),
        (np.array([1j]), "f32", "complex128 cannot give f32"),
        (np.array([[0, 2]]), "bits:2", "other than 0 and 1"),
        (np.zeros((4, 3)), "f32:2", r"shape \(4, 3\)"),
        (np.zeros((4, 3), np.uint8), "bits", "packed or not"),
        (np.array([1j]), None, "no item type holds complex128"),
        (np.array(3), None, "no dimension"),
    ],
)
def test_an_array_that_would_lose_something_is_refused(values, item, message):
    with pytest.raises(ValueError, match=message):
        hr.blocks.vector_source(values=values, item=item)


def test_tags_reach_the_sink():
    assert through([1, 2, 3], item="u8", tags=[hr.Tag(1, "here", -4, 0.5)]).tags() == [hr.Tag(1, "here", -4, 0.5)]


def test_designed_taps_are_the_filters_own():
    taps = hr.dsp.low_pass(48e3, 5e3, 2e3)
    impulse = np.eye(1, len(taps), dtype=np.float32)[0]
    for fir in (
        hr.blocks.fir_filter(sample_rate=48e3, cutoff=5e3, transition_width=2e3),
        hr.blocks.fir_filter(taps=taps),
    ):
        np.testing.assert_array_equal(through(impulse, fir).array(), taps)
    with pytest.raises(hr.InputError, match="cutoff"):
        hr.dsp.low_pass(48e3, 30e3, 2e3)


def test_statistics_name_the_blocks_and_print_as_a_table():
    graph = hr.Flowgraph()
    first = graph.add(hr.blocks.head(items=5), "first")
    graph.connect(hr.blocks.null_source(item="u8"), hr.blocks.head(items=7), hr.blocks.head(items=6), first)
    statistics = graph.run("cpu")
    assert list(statistics["blocks"]) == ["null_source", "head", "head_2", "first"]
    assert statistics["blocks"]["first"]["units"] == graph.progress().done == 5
    assert "items in" in str(statistics)
    assert "No block is on a GPU" in graph.check("cpu")


def test_a_graph_starts_stops_and_runs_again():
    graph = endless()
    for end in (graph.stop, graph.abort):
        graph.start("cpu")
        assert not graph.wait(timeout=0.01)
        with pytest.raises(hr.RunError, match="running already"):
            graph.start()
        end()
        assert graph.wait()
        assert not graph.running
    with graph.start("cpu"):
        assert graph.running
    assert not graph.running


def test_a_live_source_has_its_endpoint_once_start_returns():
    with hr.Flowgraph.load(hr.FLOWGRAPHS / "live_udp.yaml").start("cpu") as graph:
        assert graph.results("link")["endpoint"].startswith("UDP 127.0.0.1:")


def test_a_failed_run_raises_each_time_and_keeps_its_statistics():
    graph, same = hr.Flowgraph(), hr.blocks.check_compare()
    graph.connect(hr.blocks.vector_source(values=[1, 2], item="u8"), same.a)
    graph.connect(hr.blocks.vector_source(values=[1, 3]), same.b)
    graph.start("cpu")
    for _ in range(2):
        with pytest.raises(hr.RunError, match="block 'check_compare'"):
            graph.wait()
    assert graph.stats()["blocks"]["check_compare"]["units"] == 2


def test_set_changes_later_runs_and_a_refusal_changes_nothing():
    graph, head, sink = hr.Flowgraph(), hr.blocks.head(items=1), hr.blocks.vector_sink()
    graph.connect(hr.blocks.vector_source(values=np.arange(5)), head, sink)
    graph.set(head, items=3)
    with pytest.raises(ValueError, match="'items' is '-1'"):
        graph.set("head", items=-1)
    graph.run("cpu")
    assert (head.params["items"], sink.array().tolist()) == (3, [0, 1, 2])


@pytest.mark.parametrize(
    ("slip", "error", "message"),
    [
        (lambda: hr.blocks.nul_sink, AttributeError, "did you mean 'null_sink'"),
        (lambda: hr.blocks.head(itmes=1), ValueError, "head: unknown parameter 'itmes'; did you mean 'items'"),
        (lambda: hr.blocks.head(), ValueError, "'items' is missing"),
        (lambda: hr.blocks.head(items={}), TypeError, "'items' is a dict"),
        (lambda: hr.blocks.head(items=2**70), ValueError, "'items' is '1180591620717411303424'"),
        (lambda: hr.blocks.head(items=1).otu, AttributeError, "did you mean 'out'"),
        (lambda: hr.Flowgraph(executor="fast"), ValueError, "'executor'.*'fast'"),
        (lambda: hr.Flowgraph().connect(hr.blocks.null_source, 3), TypeError, "call it to make a block"),
        (lambda: hr.Flowgraph().connect(hr.blocks.null_sink(), hr.blocks.null_sink()), ValueError, "has no output"),
        (lambda: hr.Flowgraph().run(), ValueError, "has no blocks"),
        (lambda: hr.Flowgraph().wait(), RuntimeError, "has not been started"),
        (lambda: endless().run("tpu"), ValueError, "tpu"),
        (lambda: endless().run("gpu:99"), ValueError, "gpu:99"),
        (lambda: endless().run(threads=-1), ValueError, "threads is -1"),
        (lambda: endless().run(threads="2"), TypeError, "threads is '2'"),
        (lambda: endless().add(hr.blocks.null_sink(), 3), TypeError, "name is 3"),
        (lambda: endless()[0], ValueError, "unknown block '0'"),
        (lambda: list(endless()), TypeError, "not iterable"),
        (lambda: hr.blocks.head(items=1)[0], ValueError, "unknown port '0'"),
        (lambda: endless().set(hr.blocks.null_sink(), batch=1), ValueError, "not in this flowgraph"),
        (lambda: hr.blocks.vector_sink().array(), RuntimeError, "holds nothing until"),
    ],
)
def test_a_slip_is_named(slip, error, message):
    with pytest.raises(error, match=message):
        slip()


def test_a_graph_draws_every_block_and_connection_without_planning():
    graph = hr.Flowgraph.load(hr.FLOWGRAPHS / "cpu_against_gpu.yaml")
    graph.connect(graph["sampler"].observables, graph.add(hr.blocks.null_sink(), "a <b> & c"))
    drawing = ElementTree.fromstring(graph._repr_svg_())
    assert set(graph.blocks) <= {element.text for element in drawing}
    assert len(drawing.findall("{*}path")) == len(graph.connections) == 11


@pytest.mark.parametrize(
    ("slip", "error", "message"),
    [
        (lambda: setattr(hr.blocks.head(items=1), "items", 2), AttributeError, r"graph.set\(block, items="),
        (lambda: hr.blocks.vector_source(values=np.ma.masked_equal([1, 2], 2)), ValueError, "masked"),
        (lambda: hr.Flowgraph().run(0), TypeError, "device is 0"),
        (lambda: hr.Flowgraph().check(0), TypeError, "device is 0"),
        (lambda: hr.Flowgraph().wait("1"), TypeError, "timeout is '1'"),
    ],
)
def test_a_slip_that_needs_no_graph_is_named(slip, error, message):
    with pytest.raises(error, match=message):
        slip()


@pytest.mark.parametrize("values", [np.zeros(2, np.uint8), [0, 0]])
def test_a_block_keeps_the_values_that_it_was_given_though_the_caller_reuses_them(values):
    graph, source, sink = hr.Flowgraph(), hr.blocks.vector_source(values=values, item="u8"), hr.blocks.vector_sink()
    values[0] = 1
    graph.connect(source, sink)
    graph.run("cpu")
    assert sink.array().tolist() == [0, 0]


def test_a_block_in_two_graphs_runs_as_it_shows(tmp_path):
    scale, sink = hr.blocks.multiply_const(factor=2), hr.blocks.vector_sink()
    first, second = hr.Flowgraph(), hr.Flowgraph()
    for graph in (first, second):
        graph.connect(hr.blocks.vector_source(values=np.ones(1, np.float32)), scale, sink)
    first.set(scale, factor=10)
    second.run("cpu")
    assert sink.array().tolist() == [10]
    second.set(scale, factor=3)
    first.save(tmp_path / "first.yaml")
    assert hr.Flowgraph.load(tmp_path / "first.yaml")["multiply_const"].params["factor"] == 3


def test_arrays_of_any_kind_are_copied():
    row, taps = np.ones(1), array.array("d", [2])
    graph, sink = hr.Flowgraph(), hr.blocks.vector_sink()
    blocks = hr.blocks.vector_source(values=(row, row), item="f32"), hr.blocks.fir_filter(taps=taps)
    row[0] = taps[0] = 5
    graph.connect(*blocks, sink)
    graph.run("cpu")
    assert sink.array().tolist() == [2, 2]
