"""What the block types that are written in Python share: a declaration that is read from the class."""

import inspect
import warnings
import weakref
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, TypeVar

from headrace import _failures, _runtime
from headrace.declaration import PLACEMENT, Declaration, Input, Output, Param
from headrace.errors import InputError
from headrace.node import Node

_Self = TypeVar("_Self", bound="PythonNode")


class PythonNode(Node):
    devices: ClassVar[tuple[str, ...]]
    _hierarchical: ClassVar[bool]

    # The arguments of a subclass's own constructor, of which a file could say nothing.
    _undeclared: list[str]

    def __init_subclass__(cls) -> None:
        members: dict[str, object] = {}
        for base in reversed(cls.__mro__):
            members |= vars(base)
        declared = {name: each for name, each in members.items() if isinstance(each, Input | Output | Param)}
        taken = {"type", "python", "subgraph", "call", *(param.name for param in PLACEMENT)}
        taken |= {name for base in cls.__mro__ if base.__module__.startswith("headrace.") for name in vars(base)}
        if clashes := sorted(declared.keys() & taken):
            raise TypeError(f"{cls.__name__} cannot name a port or a parameter {clashes[0]!r}, which Headrace uses")
        if not cls.devices or not set(cls.devices) <= {"cpu", "gpu"}:
            raise TypeError(f"{cls.__name__}.devices is {cls.devices!r}; expected ('cpu',), ('gpu',) or ('cpu', 'gpu')")
        summary, _, details = inspect.cleandoc(cls.__doc__ or "").partition("\n\n")
        cls.declaration = Declaration(
            name=cls.__name__,
            summary=summary,
            details=details,
            inputs=tuple(each for each in declared.values() if isinstance(each, Input)),
            outputs=tuple(each for each in declared.values() if isinstance(each, Output)),
            params=tuple(each for each in declared.values() if isinstance(each, Param)),
            on_gpu="gpu" in cls.devices,
        )
        # It only checks parameters. What runs is made for each block, by _make_spec.
        cls._spec = _runtime.Spec(cls.declaration, "", False, None)

    def __new__(cls: type[_Self], *args: Any, **kwargs: Any) -> _Self:
        block = super().__new__(cls)
        block._reset_ports()
        names = {param.name for param in (*cls.declaration.params, *PLACEMENT)}
        block._undeclared = ["a positional argument"] * len(args) + [name for name in kwargs if name not in names]
        return block

    @classmethod
    def _make_spec(cls: type[_Self], reference: str, find: Callable[[Mapping[str, Any]], _Self]) -> _runtime.Spec:
        """`find` gives the block to run, from its parameters' values."""

        def make(values: Mapping[str, Any], *placement: int) -> object:
            return find(values)._make(values, *placement)

        return _runtime.Spec(cls.declaration, reference, cls._hierarchical, _failures.guarded(make))

    def _check(self, changes: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        given, values = super()._check(changes)
        for name in (param.name for param in self.declaration.params if param.type == "list"):
            if strays := [entry for entry in values[name] or () if not isinstance(entry, str)]:
                raise InputError(f"{self.declaration.name}: parameter {name!r} holds {strays[0]!r}; expected only text")
        return given, values

    def _see(self, values: Mapping[str, Any]) -> None:
        """Takes the values that the runtime has checked, but keeps a model as it was given."""
        self._seen = self._values | {name: value for name, value in values.items() if not isinstance(value, bytes)}

    def _make(self, values: Mapping[str, Any], *placement: int) -> object:
        """The block's driver, or its subgraph."""
        raise NotImplementedError

    def _spec_to_run(self, weakly: bool) -> _runtime.Spec:
        if not hasattr(self, "_values"):
            raise TypeError(f"{type(self).__name__}.__init__ must call super().__init__(**params)")
        # The garbage collector cannot see through the runtime, and a block may well refer to its flowgraph.
        held: Any = weakref.ref(self) if weakly else lambda: self
        return self._make_spec(f"{type(self).__module__}:{type(self).__qualname__}", lambda _: held())

    def _check_savable(self, name: str) -> None:
        kind = type(self).__name__
        if "<locals>" in type(self).__qualname__:
            raise InputError(f"block {name!r} cannot be saved: a file cannot name {kind}, which is inside a function")
        if self._undeclared:
            raise InputError(
                f"block {name!r} cannot be saved: {kind} was given {self._undeclared[0]}, which is no Param"
            )
        if type(self).__module__ == "__main__":
            warnings.warn(
                f"block {name!r} is saved as __main__:{kind}, which only this script or notebook can load; "
                "move the class into a module",
                RuntimeWarning,
                stacklevel=3,
            )
