"""A function's control flow: the order in which to execute its instructions, its loops, and its live variables."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache
from types import CodeType

from acorn_db.ir.walk import postorder
from acorn_db.translators.bytecode.decoder import decode
from acorn_db.translators.bytecode.instructions import Op

_READING = (Op.LOAD, Op.LOAD_AND_CLEAR, Op.MAKE_CELL, Op.CELL, Op.LOAD_CELL, Op.STORE_CELL)


class Flow:
    """The control-flow graph of one code object.

    `rank` orders its instructions in reverse postorder, so that paths that meet are merged before either continues.
    """

    def __init__(self, code: CodeType) -> None:
        self.instructions = decode(code)
        # A loop's exit is explored first, and so ranks after its body.
        self._order = list(postorder([0], self._successors))[::-1]
        self.rank = {index: rank for rank, index in enumerate(self._order)}
        self.loop_end: dict[int, int] = {}
        """For the head of each loop, the rank of the last instruction that jumps back to it."""
        for index in self._order:
            for target in self._successors(index):
                if self.goes_back(index, target):
                    self.loop_end[target] = self.rank[index]

    def goes_back(self, source: int, target: int) -> bool:
        """Whether the jump from `source` to `target` is a loop's back edge."""
        return self.rank[target] <= self.rank[source]

    def body(self, head: int) -> set[int]:
        """The body of the loop at `head`: the instructions from which another iteration can be reached."""
        sources: dict[int, list[int]] = {index: [] for index in self._order}
        for index in self._order:
            for target in self._successors(index):
                sources[target].append(index)
        ends = [source for source in sources[head] if self.goes_back(source, head)]
        return set(postorder(ends, lambda index: () if index == head else sources[index])) - {head}

    @cached_property
    def live(self) -> dict[int, frozenset[str]]:
        """At each instruction, the locals whose values may still be read."""
        live: dict[int, frozenset[str]] = dict.fromkeys(self._order, frozenset())
        converged = False
        while not converged:
            converged = True
            for index in reversed(self._order):
                instruction = self.instructions[index]
                names = frozenset().union(*(live[target] for target in self._successors(index)))
                if instruction.op is Op.STORE:
                    names -= {instruction.arg}
                elif instruction.op in _READING:
                    names |= {instruction.arg}
                converged &= names == live[index]
                live[index] = names
        return live

    def _successors(self, index: int) -> Sequence[int]:
        """The instructions that may run after this one, including its exception handler."""
        instruction = self.instructions[index]
        match instruction.op:
            case Op.JUMP:
                following = [instruction.arg]
            case Op.NEXT:
                following = [instruction.arg, index + 1]
            case Op.BRANCH:
                following = sorted([instruction.arg[0], index + 1], reverse=True)
            case Op.RETURN | Op.RAISE | Op.RERAISE | Op.UNSUPPORTED:
                following = []
            case _:
                following = [index + 1]
        return [*following, instruction.handler.target] if instruction.handler else following


flow_of = lru_cache(maxsize=1024)(Flow)
