"""What a block type declares: its ports and parameters. The same classes describe the built-in types."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from headrace import _runtime

if TYPE_CHECKING:
    from headrace.node import Node, Port

_REQUIRED: Any = type("Required", (), {"__repr__": lambda _: "required"})()

_TYPE_NAMES = {
    bool: "flag", int: "count", float: "number", complex: "complex number", str: "text", Path: "input file",
    list[float]: "list of numbers", list[complex]: "list of numbers", list[str]: "list",
}  # fmt: skip


@dataclass
class _PortDeclaration:
    item: str = "any"
    help: str = ""
    _: KW_ONLY
    rate: int = 1
    history: int = 0
    optional: bool = False
    emits_tags: bool = False
    name: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.item, str):
            raise TypeError(f"a port's item is {self.item!r}; expected an item type's name, such as 'f32' or 'bits:24'")

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, block: "Node", owner: type) -> "Port":
        return self if block is None else block[self.name]


class Input(_PortDeclaration):
    """Declares an input: `samples = hr.Input("f32", "What it takes.")`.

    A unit of work takes `rate` items, and is shown `history` earlier ones before them. The ports of a block whose item
    type is `any` all carry one type. An `optional` input may stay unconnected.
    """


class Output(_PortDeclaration):
    """Declares an output: `scaled = hr.Output("f32", "What it gives.")`.

    A unit of work gives `rate` items. An `optional` output is only computed if it is connected. With `emits_tags` the
    block adds this output's tags itself, and none are passed on to it.
    """


class Param:
    """Declares a parameter: `gain = hr.Param(1.0, "What it means.")`. Without a default it is required.

    `type` is that of the default unless it is given: bool, int (0 or more), float, complex, str, Path (an input file),
    list[float], list[str], "output file" or "item type". A `live` one can be changed while the graph runs.
    """

    def __init__(
        self,
        default: Any = _REQUIRED,
        help: str = "",
        *,
        type: Any = None,
        unit: str = "",
        choices: Sequence[str] = (),
        live: bool = False,
        accepts_none: bool = False,
        name: str = "",
    ) -> None:
        default = default.tolist() if hasattr(default, "tolist") else default
        self.default, self.help, self.unit, self.choices = default, help, unit, tuple(choices)
        self.live, self.accepts_none, self.name = live, accepts_none, name
        self.required = default is _REQUIRED
        self.type: str = "choice" if choices else _type_name(_type_of(default) if type is None else type)

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, block: "Node", owner: type) -> Any:
        return self if block is None else block._seen[self.name]

    def __set__(self, block: "Node", value: object) -> None:
        raise AttributeError(f"{self.name!r} is a parameter; change it with graph.set(block, {self.name}=...)")

    def __repr__(self) -> str:
        return f"Param({self.default!r}, type={self.type!r}, name={self.name!r})"


def _type_of(default: object) -> object:
    if isinstance(default, list | tuple):
        if default and all(isinstance(entry, str) for entry in default):
            return list[str]
        return list[float] if default and all(isinstance(entry, int | float | complex) for entry in default) else list
    return Path if isinstance(default, PurePath) else type(default)


def _type_name(kind: Any) -> str:
    if isinstance(kind, str):
        return kind
    if kind not in _TYPE_NAMES:
        # A list must say what it holds, since a YAML file does not.
        kinds = "bool, int, float, complex, str, Path, list[float] or list[str]"
        raise TypeError(f"a Param needs a default or a type that is {kinds}")
    return _TYPE_NAMES[kind]


PLACEMENT = tuple(Param(**fields) for fields in _runtime.placement_params())
"""What every block accepts beside its own parameters."""


@dataclass(frozen=True)
class Declaration:
    """A block type, as `headrace blocks TYPE` shows it."""

    name: str
    summary: str = ""
    details: str = ""
    inputs: tuple[Input, ...] = ()
    outputs: tuple[Output, ...] = ()
    params: tuple[Param, ...] = ()
    on_gpu: bool = False

    @classmethod
    def of(cls, spec: _runtime.Spec) -> "Declaration":
        fields = spec.describe()
        for key, kind in (("inputs", Input), ("outputs", Output), ("params", Param)):
            fields[key] = tuple(kind(**entry) for entry in fields[key])
        return cls(**fields)

    def docstring(self) -> str:
        def ports(declared: Iterable[_PortDeclaration]) -> list[str]:
            return [f"{p.name} ({p.item}{', optional' * p.optional}): {p.help}" for p in declared if p.help]

        def param(p: Param) -> str:
            facts = ", ".join(filter(None, [p.type, p.unit, "live" * p.live]))
            return f"{p.name} ({facts}): {p.help}" + f" One of: {', '.join(p.choices)}." * bool(p.choices)

        parts = [textwrap.fill(text, 100) for text in (self.summary, self.details) if text]
        parts.append("Runs on the CPU or a GPU." if self.on_gpu else "Runs on the CPU.")
        args = [param(each) for each in (*self.params, *PLACEMENT)]
        for heading, lines in (("Inputs", ports(self.inputs)), ("Outputs", ports(self.outputs)), ("Args", args)):
            wrapped = [textwrap.fill(line, 100, initial_indent=" " * 4, subsequent_indent=" " * 8) for line in lines]
            parts += ["\n".join([f"{heading}:", *wrapped])] if lines else []
        return "\n\n".join(parts)
