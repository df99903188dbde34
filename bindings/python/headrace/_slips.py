"""Watches a Python block for two slips that would otherwise give stale items, or a run that never ends."""

import ctypes
import os
import time
import warnings

# Work that gives this many bytes equal to random ones has not written them.
_TELLING_BYTES = 8
_IDLE_PATIENCE_S = 1.0


class OutputWatch:
    """Marks the start of an output in host memory before each call, until `work` is seen to write there."""

    def __init__(self, name: str, item_bytes: int) -> None:
        self._name, self._item_bytes = name, item_bytes
        self._mark = b""
        self._untouched_bytes = 0

    def mark(self, address: int, items: int) -> None:
        # Flags, small counts and -1 never look like it.
        self._mark = bytes(0x80 + byte % 0x7F for byte in os.urandom(min(_TELLING_BYTES, items * self._item_bytes)))
        ctypes.memmove(address, self._mark, len(self._mark))

    def was_written(self, address: int, items_given: int) -> bool:
        """False if it cannot tell yet."""
        if ctypes.string_at(address, len(self._mark)) != self._mark:
            return True
        self._untouched_bytes += min(len(self._mark), items_given * self._item_bytes)
        if self._untouched_bytes >= _TELLING_BYTES:
            raise ValueError(f"work gave items of {self._name!r} without writing them; fill it in place, with [:] =")
        return False

    def doubts(self) -> list[str]:
        """The warning for a run that ended too soon to tell."""
        doubt = f"work seems to have given items of {self._name!r} without writing them; fill it in place, with [:] ="
        return [doubt] if self._untouched_bytes else []


class IdleWatch:
    """Warns, once, of a block that keeps doing no units. It may be waiting for more items than it will be offered."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._idle_since: float | None = None
        self._has_warned = False

    def note(self, idle: bool) -> None:
        if not idle:
            self._idle_since = None
        elif self._idle_since is None:
            self._idle_since = time.monotonic()
        elif not self._has_warned and time.monotonic() - self._idle_since > _IDLE_PATIENCE_S:
            self._has_warned = True
            warnings.warn(
                f"{self._name}.work keeps returning 0, and may never be offered more than one unit. "
                "If it needs several items at once, state that as the port's rate",
                RuntimeWarning,
                stacklevel=1,
            )
