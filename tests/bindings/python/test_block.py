"""Blocks and hierarchical blocks that are written in Python, on the CPU."""

import sys
import threading
import traceback

import numpy as np
import pytest

import headrace as hr

RAMP = np.arange(1000, dtype=np.float32)

# Rings this small wrap within most calls.
SIZES = [{}, {"ring_items": 13, "batch": 5}, {"ring_items": 1}]


def through(*blocks, values=RAMP, tags=None, **sizes):
    graph, sink = hr.Flowgraph(**sizes), hr.blocks.vector_sink()
    graph.connect(hr.blocks.vector_source(values=values, tags=tags), *blocks, sink)
    graph.run("cpu")
    return sink


class Gain(hr.Block):
    samples = hr.Input("f32")
    scaled = hr.Output("f32")
    gain = hr.Param(1.0, live=True)

    def work(self, samples, scaled):
        scaled[:] = self.gain * samples


class Filter(hr.Block):
    samples = hr.Input("f32")
    filtered = hr.Output("f32")
    taps = hr.Param(type=list[float])
    decimation = hr.Param(1)

    def configure(self):
        self.samples.rate, self.samples.history = self.decimation, len(self.taps) - 1

    def work(self, samples, filtered):
        done = (self.call.units + 1) // 2
        filtered[:done] = np.convolve(samples, self.taps, "valid")[:: self.decimation][:done]
        return done


class TripleOdd(hr.Block):
    items = hr.Input("f32")
    tripled = hr.Output("f32", rate=3)
    fixed_rate = False

    def work(self, items, tripled):
        items = items[: len(tripled) // 3]
        given = np.repeat(items[items % 2 == 1], 3)
        # A lone item first, so that the threes straddle the end of the ring.
        given = given[2:] if self.call.first(self.tripled) == 0 else given
        tripled[: len(given)] = given
        self.call.consume(self.items, len(items))
        self.call.produce(self.tripled, len(given))


class Count(hr.Block):
    numbers = hr.Output("u32", emits_tags=True)
    squares = hr.Output("u32", optional=True)

    def work(self, numbers, squares):
        assert squares is None
        first = self.call.first_unit
        done = min(len(numbers), 100 - first)
        for item in range(first, first + done):
            if not self.call.add_tag(self.numbers, hr.Tag(item, "n", item)):
                done = item - first
                break
        numbers[:done] = np.arange(first, first + done)
        if first + done == 100:
            self.call.finish()
        return done


class Tally(hr.Block):
    items = hr.Input()

    def start(self):
        self.total, self.seen_tags = 0, []

    def work(self, items):
        self.total += items.sum()
        self.seen_tags += self.call.tags(self.items)

    def stop(self, ending):
        self.ending = ending

    def report(self):
        return {"total": self.total, "item": self.items.item}


class TwoGains(hr.Subgraph):
    samples = hr.Input("f32")
    scaled = hr.Output("f32")
    gain = hr.Param(1.0, live=True)

    def build(self, graph):
        graph.connect(self.samples, Gain(gain=self.gain), Gain(gain=2 * self.gain), self.scaled)


def doing(action, **members):
    """A block whose work is `action`."""
    return type("Doing", (Gain,), {"work": action, **members})()


@pytest.mark.parametrize("sizes", SIZES)
def test_rates_and_history_hold_across_the_wrap(sizes):
    taps = [1, -2, 0.5, 4]
    kept = through(Gain(gain=2), Filter(taps=np.array(taps), decimation=3), **sizes).array()
    np.testing.assert_array_equal(kept, np.convolve(2 * RAMP, taps)[:999:3])


@pytest.mark.parametrize("sizes", SIZES)
def test_rates_may_vary(sizes):
    np.testing.assert_array_equal(through(TripleOdd(), **sizes).array(), np.repeat(RAMP[1::2], 3)[2:])


@pytest.mark.parametrize("sizes", SIZES)
def test_a_source_ends_itself_and_a_sink_reports(sizes):
    graph, tally = hr.Flowgraph(**sizes), Tally()
    graph.connect(Count(), tally)
    for _ in range(2):
        graph.run("cpu")
        assert graph.results(tally) == {"total": 4950, "item": "u32"}
        assert tally.seen_tags == [hr.Tag(item, "n", item) for item in range(100)]
        assert tally.ending == hr.Ending(units=100, unread=[0], cut_short=False, failed=False)


def test_the_spare_bits_of_an_output_are_cleared():
    class Invert(hr.Block):
        bits = hr.Input()
        inverted = hr.Output()

        def work(self, bits, inverted):
            np.invert(bits, out=inverted)

    assert through(Invert(), values=np.array([[True, False, False]])).array(bit_packed=True).tolist() == [[0b110]]


def test_tags_pass_through_a_block_that_ignores_them():
    assert through(Filter(taps=[1], decimation=4), tags=[(9, "x")], batch=2).tags() == [hr.Tag(2, "x")]


def test_a_subgraph_runs_its_inner_blocks_under_its_name():
    graph, sink = hr.Flowgraph(), hr.blocks.vector_sink()
    graph.connect(hr.blocks.vector_source(values=RAMP), graph.add(TwoGains(gain=3), "both"), sink)
    assert {"both/Gain", "both/Gain_2"} < graph.run("cpu")["blocks"].keys()
    np.testing.assert_array_equal(sink.array(), 18 * RAMP)


@pytest.mark.parametrize(("kind", "before", "after"), [(Gain, 1, 5), (TwoGains, 2, 50)])
def test_a_live_parameter_changes_during_a_run(kind, before, after):
    arrivals = {before: threading.Event(), after: threading.Event()}

    class Watch(hr.Block):
        samples = hr.Input("f32")

        def work(self, samples):
            arrivals.get(samples[-1], threading.Event()).set()

    graph, block = hr.Flowgraph(), kind()
    graph.connect(hr.blocks.vector_source(values=[1], repeat=0), block, Watch())
    with graph.start("cpu"):
        assert arrivals[before].wait(60)
        with pytest.raises(hr.InputError, match="'batch'"):
            graph.set(block, gain=7, batch=3)
        assert block.params["gain"] == 1
        graph.set(block, gain=5)
        assert arrivals[after].wait(60)
    assert block.params["gain"] == block.gain == 5


@pytest.mark.parametrize("method", ["configure", "start", "work", "stop", "report"])
@pytest.mark.parametrize("kind", [KeyError, hr.InputError, SystemExit])
def test_an_exception_reaches_the_caller_with_its_traceback(method, kind):
    error = kind("on purpose")

    def fail(*_):
        raise error

    with pytest.raises(kind) as caught:
        through(type("Failing", (Gain,), {method: fail})())
    assert caught.value is error
    assert "raise error" in "".join(traceback.format_tb(error.__traceback__))
    assert sys.version_info < (3, 11) or error.__notes__ == ["Raised in block 'Failing'."]


def test_an_exception_stops_an_endless_graph_and_the_block_runs_again():
    block = doing(lambda self, samples, scaled: 1 / 0)
    graph = hr.Flowgraph()
    graph.connect(hr.blocks.null_source(), block, hr.blocks.null_sink())
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            graph.run("cpu")


@pytest.mark.parametrize(
    ("work", "error", "message"),
    [
        (lambda self, samples, scaled: samples * 2, TypeError, "returned a ndarray; it must fill its outputs"),
        (lambda self, samples, scaled: len(samples) + 1, ValueError, "but was offered"),
        (lambda self, samples, scaled: None, ValueError, "gave items of 'scaled' without writing them"),
        (lambda self, samples, scaled: samples.fill(0), ValueError, "read-only"),
        (lambda self, samples, scaled: self.call.consume(self.samples, 1), TypeError, "rates are fixed"),
        (lambda self, samples, scaled: self.call.add_tag(self.scaled, hr.Tag(0, "x")), TypeError, "emits_tags"),
        (lambda self, samples, scaled: setattr(self, "gain", 2), AttributeError, "graph.set"),
    ],
)
def test_a_slip_in_work_is_named(work, error, message):
    with pytest.raises(error, match=message):
        through(doing(work))


def test_an_unwritten_output_is_noticed_a_byte_at_a_time_and_a_written_one_never():
    ports = {"samples": hr.Input("u8"), "scaled": hr.Output("u8")}
    every_byte = np.arange(256, dtype=np.uint8)
    with pytest.raises(ValueError, match="without writing them"):
        through(doing(lambda *_: 1, **ports), values=every_byte)
    copy = doing(lambda self, samples, scaled: np.copyto(scaled, samples), **ports)
    np.testing.assert_array_equal(through(copy, values=every_byte, ring_items=1).array(), every_byte)


@pytest.mark.filterwarnings("error")
def test_a_block_that_waits_for_more_than_it_will_get_is_told(monkeypatch):
    monkeypatch.setattr("headrace._slips._IDLE_PATIENCE_S", 0.01)
    with pytest.raises(RuntimeWarning, match="keeps returning 0"):
        through(doing(lambda *_: 0))


def test_declarations_and_numpy():
    assert hr.Param(np.float32(0.5)).type == "number"
    assert hr.Param(np.ones(2)).default == [1, 1]
    with pytest.raises(TypeError, match="such as 'f32'"):
        hr.Input(np.float32)


def test_a_block_cannot_use_more_than_it_was_offered():
    with pytest.raises(ValueError, match="cannot use 1001 items of 'samples'"):
        through(doing(lambda self, *_: self.call.consume(self.samples, 1001), fixed_rate=False))


@pytest.mark.parametrize(
    ("members", "error", "message"),
    [
        ({"device": hr.Param(1)}, TypeError, "'device', which Headrace uses"),
        ({"start": hr.Input()}, TypeError, "'start', which Headrace uses"),
        ({"call": hr.Param(1)}, TypeError, "'call', which Headrace uses"),
        ({"more": hr.Input("f33")}, ValueError, "f33"),
        ({"devices": "gpu"}, TypeError, "devices is 'gpu'"),
        ({"devices": ("gpu",)}, ValueError, "runs only on a GPU"),
        ({"samples": hr.Input("f32", rate=0)}, ValueError, "rate 0"),
        ({"samples": hr.Input("u8")}, ValueError, "item types do not match"),
        ({"__init__": lambda self: None}, TypeError, r"must call super\(\)"),
    ],
)
def test_a_bad_declaration_is_named(members, error, message):
    with pytest.raises(error, match=message):
        through(type("Bad", (Gain,), members)())


def test_an_unwritten_output_too_short_to_tell_gives_a_warning():
    with pytest.warns(RuntimeWarning, match="seems to have given items of 'scaled' without writing them"):
        through(doing(lambda *_: None), values=RAMP[:1])


def test_a_list_says_what_it_holds():
    for untyped in ({"default": []}, {"default": [1, "a"]}, {"type": list}):
        with pytest.raises(TypeError, match=r"list\[float\] or list\[str\]"):
            hr.Param(**untyped)

    class Labelled(Gain):
        labels = hr.Param(["a"])

    assert Labelled(labels=["1", "b"]).labels == ["1", "b"]
    with pytest.raises(hr.InputError, match="'labels' holds 1; expected only text"):
        Labelled(labels=["a", 1])


def test_a_limit_that_configure_set_lasts_one_run():
    class First(Gain):
        count = hr.Param(2)

        def configure(self):
            if self.count:
                self.unit_limit = self.count

    graph, first, sink = hr.Flowgraph(), First(), hr.blocks.vector_sink()
    graph.connect(hr.blocks.vector_source(values=RAMP), first, sink)
    for count, items in ((2, 2), (0, len(RAMP))):
        graph.set(first, count=count)
        graph.run("cpu")
        assert len(sink.array()) == items
