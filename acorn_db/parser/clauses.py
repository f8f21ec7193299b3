"""The parts of a query that SQL text and DataFrame calls have in common. Importing them does not load sqlglot."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from dataclasses import dataclass

from acorn_db.errors import AnalysisException
from acorn_db.ir import unresolved as s


class How(enum.Enum):
    """The type of a join. Each value lists the spellings that the `how` of `DataFrame.join` accepts."""

    INNER = "inner", "cross"
    LEFT = "left", "leftouter"
    RIGHT = "right", "rightouter"
    FULL = "full", "outer", "fullouter"
    SEMI = "semi", "leftsemi"
    ANTI = "anti", "leftanti"

    @staticmethod
    def named(name: str) -> How:
        """The join type spelt `name`, ignoring case and underscores."""
        for how in How:
            if name.lower().replace("_", "") in how.value:
                return how
        known = ", ".join(spelling for how in How for spelling in how.value)
        raise AnalysisException(f"Unsupported join type '{name}'. Use one of {known}.", "UNSUPPORTED_JOIN_TYPE")


@dataclass(frozen=True)
class Grouping:
    """A GROUP BY clause, or the keys of `groupBy`, `rollup` or `cube`."""

    keys: Sequence[s.Syntax] | None
    """None for GROUP BY ALL."""
    sets: Sequence[Sequence[int]] = ()
    """For rollup, cube and grouping sets: each set, as positions in `keys`."""
