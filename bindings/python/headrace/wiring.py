"""Adding and connecting blocks: what a flowgraph and the inside of a hierarchical block share."""

import itertools
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, TypeVar

from headrace import _runtime
from headrace.errors import InputError
from headrace.node import Node, Port

_Block = TypeVar("_Block", bound=Node)


class Wiring:
    """Named blocks and the connections between them."""

    __iter__ = None  # Or Python would try graph[0], graph[1] and so on.

    def __init__(self, outer: Node | None = None) -> None:
        self._graph = _runtime.Graph()
        self._blocks: dict[str, Node] = {}
        self._outer = outer
        # What each block had been given when `_graph` last heard of it.
        self._passed_on: dict[str, dict[str, Any]] = {}

    @property
    def blocks(self) -> Mapping[str, Node]:
        """The blocks by name, in the order they were added. `graph[name]` gives one."""
        return MappingProxyType(self._blocks)

    @property
    def connections(self) -> list[tuple[Port, Port]]:
        """Each connection's output and input."""

        def port(name: str, wanted: str, mid_chain: bool, gives: bool) -> Port:
            block = self._outer if self._outer and name == "self" else self[name]
            return self._side_of(block, wanted, mid_chain, gives)

        return [(port(*source, True), port(*target, False)) for source, target in self._graph.connections()]

    def __getitem__(self, name: str) -> Node:
        if name not in self._blocks:
            raise InputError(_runtime.unknown_name("block", str(name), list(self._blocks)))
        return self._blocks[name]

    def add(self, block: _Block, name: str | None = None) -> _Block:
        """Adds a block under the name that messages, statistics and files call it by, and returns it."""
        if not isinstance(block, Node):
            raise TypeError(f"expected a block, but got {block!r}")
        if not isinstance(name, str | None):
            raise TypeError(f"name is {name!r}; expected text")
        if block in self._blocks.values():
            raise InputError(f"the block was added already, as {self._name_of(block)!r}")
        if name is None:
            kind = block.declaration.name
            numbered = (f"{kind}_{number}" for number in itertools.count(2))
            name = next(each for each in itertools.chain([kind], numbered) if each not in self._blocks)
        self._graph.add(name, block._spec_to_run(weakly=self._outer is None), block._encode(block._given))
        self._blocks[name], self._passed_on[name] = block, block._given
        return block

    def connect(self, *chain: Node | Port) -> None:
        """Connects each link to the next, and adds the blocks that are new under their types' names.

        A block stands for its first input and output. In the middle of the chain, a port is taken for whichever side
        has it: `graph.connect(shots, decoder.iterations, sink)`.
        """
        for link in chain:
            if not isinstance(link, Node | Port):
                hint = "; call it to make a block" if isinstance(link, type) else ""
                raise TypeError(f"expected a block or a port, but got {link!r}{hint}")
        if len(chain) < 2:
            raise TypeError("connect takes at least two blocks or ports")
        links = [(link.block, link.name) if isinstance(link, Port) else (link, "") for link in chain]
        for index in range(1, len(links)):
            self._side_of(*links[index - 1], index > 1, gives=True)
            self._side_of(*links[index], index < len(links) - 1, gives=False)
        for block, _ in links:
            if block is not self._outer and block not in self._blocks.values():
                self.add(block)
        self._graph.connect(" -> ".join(self._name_of(block) + f".{port}" * bool(port) for block, port in links))

    def _side_of(self, block: Node, port: str, mid_chain: bool, gives: bool) -> Port:
        """The output or input that a link stands for. From within, a hierarchical block's inputs give."""
        declared = block.declaration
        side, ports = ("output", declared.outputs) if gives != (block is self._outer) else ("input", declared.inputs)
        names = [each.name for each in ports]
        if names and port in names:
            return block[port]
        if names and (not port or (mid_chain and block[port])):
            return block[names[0]]
        raise InputError(
            f"{declared.name}: {_runtime.unknown_name(side, port, names) if port else f'it has no {side}'}"
        )

    def _name_of(self, block: Node | str) -> str:
        if block is self._outer:
            return "self"
        node = self[block] if isinstance(block, str) else block
        for name, each in self._blocks.items():
            if each is node:
                return name
        raise InputError(f"{block!r} is not in this flowgraph")
