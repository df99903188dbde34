"""Building, running, loading and saving flowgraphs."""

import numbers
import os
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal

from headrace import _drawing, _loading, _runtime, _settings
from headrace._execution import Execution
from headrace._failures import Failures
from headrace._native_types import VectorSink
from headrace._python_node import PythonNode
from headrace.block import Block
from headrace.errors import InputError, RunError
from headrace.node import Node, Port
from headrace.statistics import Progress, Statistics
from headrace.wiring import Wiring

Executor = Literal["threads", "stream", "resident", "device_graph"]


class Flowgraph(Wiring):
    """Blocks and their connections. It can run many times, one run at a time, and dropping it aborts a run.

    Args:
        executor: What runs the GPU blocks. With threads there are none.
        **settings: `relaunch`, and `batch` and `ring_items` as defaults for every block.
    """

    def __init__(self, executor: Executor | None = None, **settings: int | bool) -> None:
        super().__init__()
        self._graph.configure({"executor": executor, **settings} if executor else dict(settings))
        self._execution: Execution | None = None

    @classmethod
    def load(cls, path: str | os.PathLike[str], /, *, allow_python: bool = False, **params: Any) -> "Flowgraph":
        """Reads a YAML flowgraph. The keywords replace its `params`, as `--set` does.

        A file that names a Python block runs that module's code, and so loads only with `allow_python`.
        """
        graph = cls()
        graph._graph, graph._blocks = _loading.load_flowgraph(path, params, allow_python)
        graph._passed_on = {name: block._given for name, block in graph._blocks.items()}
        return graph

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes YAML that `load` and `headrace run` read. A model in memory goes into a file beside it."""
        for name, block in self._blocks.items():
            if isinstance(block, PythonNode):
                block._check_savable(name)
        self._catch_up(*self._blocks)
        self._graph.save(path)

    @property
    def settings(self) -> Mapping[str, Any]:
        """The executor, and the other settings of the flowgraph as a whole."""
        return MappingProxyType(self._graph.settings())

    def set(self, block: Node | str, /, **params: Any) -> None:
        """Changes a block's parameters for later runs and, if they are live ones, for the run that is going on."""
        name = self._name_of(block)
        node = self._blocks[name]
        self._catch_up(name)
        given, values = node._check(params)
        settings = {key: value for key, value in node._encode(given).items() if key in params or key not in node._given}
        if running := self.running:
            self._started().change(name, {key: settings[key] for key in params})
        if not (running and isinstance(node, Block)):
            node._seen = dict(values)
        self._graph.set(name, settings)
        node._given, node._values, self._passed_on[name] = given, values, given

    def check(self, device: str = "auto", *, executor: Executor | None = None) -> str:
        """Plans the flowgraph without running it, and says where each block goes and how large each ring is."""
        return Failures().call(_runtime.check, self._with(executor), _settings.device_name(device))

    def run(self, device: str = "auto", *, executor: Executor | None = None, threads: int = 0) -> Statistics:
        """Starts the flowgraph, waits for its end, and returns `stats()`."""
        self.start(device, executor=executor, threads=threads)._started().wait(None)
        return self.stats()

    def start(self, device: str = "auto", *, executor: Executor | None = None, threads: int = 0) -> "Flowgraph":
        """Plans the flowgraph and starts it. A live source answers once this returns.

        In a `with` statement, the run is stopped and awaited at the end.

        Args:
            device: Where the blocks that name no device run: cpu, gpu, gpu:N or auto.
            executor: Replaces the flowgraph's own, for this run.
            threads: How many threads CPU blocks spread their work over. 0 is one for each core.
        """
        if not isinstance(threads, numbers.Integral):
            raise TypeError(f"threads is {threads!r}; expected a whole number")
        if self.running:
            raise RunError("the flowgraph is running already; stop() it and wait() first")
        sinks = {name: block for name, block in self._blocks.items() if isinstance(block, VectorSink)}
        for sink in sinks.values():
            sink._kept = None

        def deliver(streams: Mapping[str, Any]) -> None:
            for name, sink in sinks.items():
                sink._kept = streams[name]

        self._execution = None
        self._execution = Execution(self._with(executor), _settings.device_name(device), threads, deliver)
        self._execution.await_service()
        return self

    def wait(self, timeout: float | None = None) -> bool:
        """Returns True once every block has stopped and flushed, or False after `timeout` seconds.

        It raises the run's first error. Ctrl-C stops the run, and aborts it if it has not drained in two seconds.
        """
        if not isinstance(timeout, numbers.Real | None):
            raise TypeError(f"timeout is {timeout!r}; expected a number of seconds, or None")
        return self._started().wait(timeout)

    def stop(self) -> None:
        """Ends the sources, and returns at once. What they have given drains through the flowgraph."""
        self._started().stop()

    def abort(self) -> None:
        """Ends every block as soon as it returns from its work, and drops what lies in the rings."""
        self._started().abort()

    @property
    def running(self) -> bool:
        """Whether a run has started and not yet ended."""
        return self._execution is not None and self._execution.running

    def stats(self) -> Statistics:
        """Each block's counts, times and results: of the run so far, or of the last one."""
        return self._started().statistics()

    def results(self, block: Node | str) -> dict[str, Any]:
        """One block's figures, such as an error_counter's `mistakes`. Most give them only at the end of a run."""
        blocks = self.stats()["blocks"]
        name = block if isinstance(block, str) else self._name_of(block)
        if name not in blocks:
            raise InputError(_runtime.unknown_name("block", name, list(blocks)))
        return dict(blocks[name]["results"])

    def progress(self) -> Progress:
        """How far the run has come, as for a progress bar."""
        return self._started().progress()

    def __enter__(self) -> "Flowgraph":
        self._started()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.stop()
            self.wait()
        else:
            self._started().interrupt()

    def _repr_svg_(self) -> str:
        return _drawing.to_svg(self._blocks, self.connections)

    def __repr__(self) -> str:
        def spelled(port: Port) -> str:
            return f"{self._name_of(port.block)}.{port.name}"

        lines = [f"  {name} = {block!r}" for name, block in self._blocks.items()]
        lines += [f"  {spelled(source)} -> {spelled(target)}" for source, target in self.connections]
        return "\n".join(["<Flowgraph", *lines]) + ">"

    def _started(self) -> Execution:
        if self._execution is None:
            raise RunError("the flowgraph has not been started")
        return self._execution

    def _catch_up(self, *names: str) -> None:
        """Takes in what `set` of another flowgraph has done to a block that both hold."""
        for name in names:
            block = self._blocks[name]
            before, given = self._passed_on[name], block._given
            if changed := {key for key in given if key not in before or before[key] is not given[key]}:
                self._graph.set(name, {key: value for key, value in block._encode(given).items() if key in changed})
            self._passed_on[name] = given

    def _with(self, executor: Executor | None) -> _runtime.Graph:
        self._catch_up(*self._blocks)
        graph = self._graph.copy()
        if executor:
            graph.configure({"executor": executor})
        return graph
