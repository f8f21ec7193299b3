"""`Window` and `WindowSpec`."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from acorn_db.errors import AnalysisException
from acorn_db.functions.column import ColumnOrName, as_columns, spread
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import WindowFrame

_LARGEST = 2**63 - 1


@dataclass(frozen=True, eq=False)
class WindowSpec:
    """Which rows a window function sees for each row."""

    _partition: tuple[s.Syntax, ...] = ()
    _order: tuple[s.Syntax, ...] = ()
    _frame: WindowFrame | None = None

    def partitionBy(self, *cols: ColumnOrName | Sequence[ColumnOrName]) -> WindowSpec:
        """Split the rows into partitions by these columns."""
        return dataclasses.replace(self, _partition=as_columns(spread(cols)))

    def orderBy(self, *cols: ColumnOrName | Sequence[ColumnOrName]) -> WindowSpec:
        """Order the rows of each partition by these columns."""
        return dataclasses.replace(self, _order=as_columns(spread(cols)))

    def rowsBetween(self, start: int, end: int) -> WindowSpec:
        """Set the frame by offsets in rows from the current row, both ends included."""
        return self._between(True, start, end)

    def rangeBetween(self, start: int, end: int) -> WindowSpec:
        """Set the frame by offsets from the current row's sort key, both ends included."""
        return self._between(False, start, end)

    def _between(self, by_rows: bool, start: int, end: int) -> WindowSpec:
        frame = WindowFrame(by_rows, None if start <= -_LARGEST else start, None if end >= _LARGEST else end)
        if by_rows and any(not -(2**31) <= (offset or 0) < 2**31 for offset in (frame.start, frame.end)):
            raise AnalysisException(
                "A bound of rowsBetween() must fit an int, or be unboundedPreceding or unboundedFollowing.",
                "INVALID_BOUNDARY",
            )
        return dataclasses.replace(self, _frame=frame)

    def _applied_to(self, function: s.Syntax) -> s.Syntax:
        return s.Windowed(function, self._partition, self._order, self._frame)


class Window:
    """The entry point for building a `WindowSpec`."""

    unboundedPreceding = -_LARGEST - 1
    unboundedFollowing = _LARGEST
    currentRow = 0

    partitionBy = WindowSpec().partitionBy
    orderBy = WindowSpec().orderBy
    rowsBetween = WindowSpec().rowsBetween
    rangeBetween = WindowSpec().rangeBetween
