"""Python's side of a running block: it turns the windows of python_block.cpp into arrays, and checks the answers."""

import gc
import math
import operator
import weakref
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from headrace import _failures, _runtime
from headrace._slips import IdleWatch, OutputWatch
from headrace.call import Call, Ending
from headrace.device_array import DeviceArray
from headrace.errors import InputError, RunError
from headrace.items import Layout, layout_of
from headrace.node import Port

if TYPE_CHECKING:
    from headrace.block import Block

_LARGEST_RATE = 2**32


class _Pace(NamedTuple):
    fixed_rate: bool
    endless: bool
    unit_limit: int | None
    preferred_units: int


class _Lease:
    """What all the views of one port refer to. It keeps the ring's memory, and shows whether a view was kept."""

    def __init__(self, layout: Layout, memory: object) -> None:
        self.layout, self.memory = layout, memory


class _HostView:
    def __init__(self, lease: _Lease, address: int, length: int, read_only: bool) -> None:
        self.lease = lease
        self.__array_interface__ = {
            "version": 3,
            "data": (address, read_only),
            "shape": (length, *lease.layout.shape),
            "typestr": lease.layout.dtype.str,
        }


def _shape_of(port: Port) -> tuple[str, int, int]:
    rate, history = operator.index(port.rate), operator.index(port.history)
    if not (1 <= rate <= _LARGEST_RATE and 0 <= history <= _LARGEST_RATE):
        raise InputError(
            f"port {port.name!r} has rate {rate} and history {history}; expected 1 and 0 to {_LARGEST_RATE}"
        )
    return str(port.item), rate, history


def _configure_afresh(block: "Block") -> None:
    """First undoes what the last call did to the pace, since the parameters behind that may have changed."""
    for name, (before, after) in block._configured_pace.items():
        if getattr(block, name) == after:
            setattr(block, name, before)
    pace = {name: getattr(block, name) for name in _Pace._fields}
    try:
        block.configure()
    finally:
        block._configured_pace = {name: (pace[name], value) for name, value in vars(block).items() if name in pace}


class Driver:
    """Runs one block for one run."""

    def __init__(self, block: "Block", values: Mapping[str, Any], gpu_index: int) -> None:
        if gpu_index < 0 and "cpu" not in block.devices:
            raise InputError(f"it was placed on the CPU, but {type(block).__name__} runs only on a GPU")
        if block._driver_at_work is not None:
            raise RunError("it is part of a run that has not ended")
        self.block, self._gpu_index = block, gpu_index
        block._see(values)
        block._reset_ports()
        block.device = "cpu" if gpu_index < 0 else f"gpu:{gpu_index}"
        _configure_afresh(block)

        self.indices = {name: index for index, name in enumerate(block._ports)}
        self.inputs = [_shape_of(block[port.name]) for port in block.declaration.inputs]
        self.outputs = [_shape_of(block[port.name]) for port in block.declaration.outputs]
        if any(history for _, _, history in self.outputs):
            raise InputError("an output cannot have a history")
        limit = None if block.unit_limit is None else operator.index(block.unit_limit)
        if min(limit or 0, operator.index(block.preferred_units) - 1) < 0:
            raise InputError(
                f"unit_limit is {limit} and preferred_units {block.preferred_units}; expected 0 and 1 or more"
            )
        self.pace = _Pace(bool(block.fixed_rate), bool(block.endless), limit, int(block.preferred_units))
        self._failures = _failures.current()
        self._leases: list[_Lease | None] = []
        self._last_byte_masks: list[tuple[int, int]] = []
        self._other_streams: set[int] = set()
        self._unwritten: dict[int, OutputWatch] = {}
        self._idle = IdleWatch(type(block).__name__)

    def entry(self, name: str) -> Any:
        """One of the methods below, as the runtime calls it."""
        return _failures.guarded(getattr(self, name), self._failures)

    def start(self, items: Sequence[str], memory: object) -> None:
        for port, item in zip(self.block._ports.values(), items, strict=True):
            port.item = item
            self._leases.append(None if item in ("any", "bits") else _Lease(layout_of(item), memory))
        if self._gpu_index < 0:
            # Readers rely on the spare bits of a packed item being zero.
            used = [(index, (each.layout.bits or 0) % 8) for index, each in enumerate(self._leases) if each]
            self._last_byte_masks = [
                (index, (1 << bits) - 1) for index, bits in used if bits and index >= len(self.inputs)
            ]
            self._unwritten = {
                index: OutputWatch(name, math.prod(lease.layout.shape) * lease.layout.dtype.itemsize)
                for name, index in self.indices.items()
                if index >= len(self.inputs) and (lease := self._leases[index])
            }
        self.block.start()
        self.block._driver_at_work = self

    def work(self, units: int, first_unit: int, stream: int, windows: Sequence[Any]) -> tuple[Any, ...]:
        on_gpu = self._gpu_index >= 0
        call = self.block.call = Call(self, units, first_unit, stream if on_gpu else None, windows)
        arrays = [window and self._view(index, window[0], window[1], stream) for index, window in enumerate(windows)]
        watched = [(index, watch) for index, watch in self._unwritten.items() if windows[index]]
        for index, watch in watched:
            watch.mark(*windows[index][:2])
        try:
            done = self.block.work(*arrays)
        finally:
            del self.block.call
            # The runtime waits only for its own stream, and a library may have used another.
            while self._other_streams:
                _runtime.synchronize(self._other_streams.pop(), self._gpu_index)
        units = self._units_done(done, units, call)
        for index, watch in watched:
            if watch.was_written(windows[index][0], self._items_given(index, units, call)):
                del self._unwritten[index]
        if self.inputs and self.pace.fixed_rate:
            self._idle.note(units == 0 and not call._lacked_tag_room)
        for index, mask in self._last_byte_masks:
            if windows[index]:
                np.asarray(self._view(index, windows[index][0], windows[index][1], stream))[:, -1] &= mask
        return units, call._finished, call._added, call._counts

    def change(self, values: Mapping[str, Any]) -> None:
        before = self.block._seen
        self.block._see(values)
        for name in values:
            if self.block._seen[name] != before[name]:
                self.block.changed(name)

    def stop(self, units: int, unread: list[int], cut_short: bool, failed: bool) -> tuple[dict[str, Any], list[str]]:
        # An exception's traceback holds views too, which is no fault of the block.
        kept = [] if failed else self._ports_with_kept_views()
        self._leases = []
        self.block._driver_at_work = None
        self.block.stop(Ending(units=units, unread=unread, cut_short=cut_short, failed=failed))
        warnings = [f"it kept a view of {name!r} past work, whose items are overwritten; keep a copy" for name in kept]
        warnings += [doubt for watch in self._unwritten.values() if not failed for doubt in watch.doubts()]
        return dict(self.block.report()), warnings

    def _units_done(self, done: object, units: int, call: Call) -> int:
        """Checks what work returned, and the tags that it added."""
        if done is not None:
            if not self.pace.fixed_rate or not isinstance(done, int | np.integer) or isinstance(done, bool):
                wanted = (
                    "nothing, or how many units it did" if self.pace.fixed_rate else "nothing, since its rates vary"
                )
                raise TypeError(f"work returned a {type(done).__name__}; it must fill its outputs and return {wanted}")
            if not 0 <= done <= units:
                raise ValueError(f"work returned {done}, but was offered {units} units")
            units = int(done)
        for output, tag in call._added:
            index = len(self.inputs) + output
            if tag.item >= call._windows[index][2] + self._items_given(index, units, call):
                raise ValueError(f"{tag} is on an item that the call did not give")
        return units

    def _items_given(self, index: int, units: int, call: Call) -> int:
        return units * self.outputs[index - len(self.inputs)][1] if self.pace.fixed_rate else call._counts[index]

    def _view(self, index: int, address: int, length: int, stream: int) -> object:
        lease = self._leases[index]
        assert lease is not None
        if self._gpu_index < 0:
            return np.asarray(_HostView(lease, address, length, index < len(self.inputs)))
        layout = lease.layout
        return DeviceArray(
            address, (length, *layout.shape), layout.dtype, self._gpu_index, lease, stream, self._other_streams
        )

    def _ports_with_kept_views(self) -> list[str]:
        watched = {name: weakref.ref(each) for name, each in zip(self.indices, self._leases, strict=True) if each}
        self._leases = []
        if any(lease() for lease in watched.values()):
            gc.collect()
        return [name for name, lease in watched.items() if lease()]
