"""Blocks that are written in Python."""

from collections.abc import Mapping
from typing import Any, ClassVar

from headrace._driver import Driver
from headrace._python_node import PythonNode
from headrace.call import Call, Ending


class Block(PythonNode):
    """The base of a block type that is written in Python. Declare its ports and parameters, and write `work`.

    >>> class Gain(hr.Block):
    ...     samples = hr.Input("f32")
    ...     scaled = hr.Output("f32")
    ...     gain = hr.Param(1.0, live=True)
    ...
    ...     def work(self, samples, scaled):
    ...         scaled[:] = self.gain * samples

    The methods are called in the order they stand here, and never two at once. An exception stops the flowgraph, and
    is raised again by `run` or `wait`.
    """

    devices: ClassVar[tuple[str, ...]] = ("cpu",)
    """Where the block can run: ("cpu",), ("gpu",) or both."""

    fixed_rate: bool = True
    """Whether each unit of work takes and gives every port's rate. If not, `work` tells `self.call` what it used."""

    unit_limit: int | None = None
    """The block ends after this many units."""

    endless: bool = False
    """Whether it is a source that never ends by itself, so that stopping it is no loss."""

    preferred_units: int = 1
    """How many units the block wants to see at once. Its rings are sized to hold them."""

    device: str
    """Where it was placed: cpu or gpu:N. Known from `configure` on."""

    call: Call
    """During `work`, all about this call beside its arrays."""

    _hierarchical = False
    _driver_at_work: object = None
    _configured_pace: Mapping[str, tuple[object, object]] = {}

    def configure(self) -> None:
        """Checks the parameters, and from them may narrow a port: `self.samples.rate = self.decimation`."""

    def start(self) -> None:
        """Sets the state for a run. Each port's `item` is now known."""

    def work(self, *arrays: Any, **_: Any) -> int | None:
        """Takes an array for each input and then for each output, with an item in each row, and fills the outputs.

        They are views of the rings, valid until it returns: NumPy's on the CPU, and `hr.DeviceArray` on a GPU. An
        optional port that is not connected is None. A block that does only the first units returns how many.
        """
        raise NotImplementedError(f"{type(self).__name__} has no work method")

    def changed(self, name: str) -> None:
        """Called between two calls of `work`, once the live parameter `name` has its new value."""

    def stop(self, ending: Ending) -> None:
        """Called once after a start, however the run ends."""

    def report(self) -> Mapping[str, Any]:
        """Figures for the statistics' `results`: flags, numbers, text, or lists of those."""
        return {}

    def _make(self, values: Mapping[str, Any], *placement: int) -> Driver:
        return Driver(self, values, *placement)
