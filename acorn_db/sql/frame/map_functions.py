"""Transformations that pass whole batches or groups of rows to a user's function."""

from __future__ import annotations

import functools
import inspect
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from acorn_db.analyzer import set_operations
from acorn_db.analyzer.projection import Projection
from acorn_db.analyzer.relation import Attribute, Relation
from acorn_db.datatypes.classes import StructType
from acorn_db.datatypes.convert.pandas import require_pandas
from acorn_db.errors import IllegalArgumentException, PySparkTypeError, PySparkValueError
from acorn_db.functions.column import as_type
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import FALSE, TRUE, Literal
from acorn_db.ir.node import Payload
from acorn_db.ir.plan import MapBatches, Plan, project
from acorn_db.ir.udf import Convention
from acorn_db.sql.pandas_udf import PandasUDFType, pandas_udf
from acorn_db.sql.udf import UserDefinedFunction, captured
from acorn_db.sql.udf_hints import takes_iterator
from acorn_db.udf_runtime.frames import FrameFunction

if TYPE_CHECKING:
    from acorn_db.sql.dataframe import DataFrame


def map_in_pandas(frame: DataFrame, func: Callable[..., Any], schema: StructType | str) -> DataFrame:
    """Implement `DataFrame.mapInPandas`."""
    require_pandas()
    function = _frame_function(frame, func, schema)
    return _map_batches(frame, frame._relation.plan, function, function.map_pandas)


def map_in_arrow(frame: DataFrame, func: Callable[..., Any], schema: StructType | str) -> DataFrame:
    """Implement `DataFrame.mapInArrow`."""
    function = _frame_function(frame, func, schema, in_arrow=True)
    return _map_batches(frame, frame._relation.plan, function, function.map_arrow)


def apply_in_pandas(
    frame: DataFrame, keys: Sequence[s.Syntax], func: Callable[..., Any], schema: StructType | str
) -> DataFrame:
    """Implement `GroupedData.applyInPandas`."""
    return apply_to_groups(frame, keys, pandas_udf(func, schema, PandasUDFType.GROUPED_MAP))


def apply_to_groups(frame: DataFrame, keys: Sequence[s.Syntax], udf: UserDefinedFunction) -> DataFrame:
    """Implement `GroupedData.apply`, which takes a GROUPED_MAP pandas UDF."""
    if getattr(udf, "evalType", None) != PandasUDFType.GROUPED_MAP:
        raise PySparkValueError("apply() takes a pandas UDF of the type GROUPED_MAP.", "INVALID_UDF_EVAL_TYPE")
    assert isinstance(udf.returnType, StructType)
    return _map_groups(Grouped(frame, keys), udf.func, _frame_function(frame, udf.func, udf.returnType))


def apply_in_arrow(
    frame: DataFrame, keys: Sequence[s.Syntax], func: Callable[..., Any], schema: StructType | str
) -> DataFrame:
    """Implement `GroupedData.applyInArrow`."""
    return _map_groups(Grouped(frame, keys), func, _frame_function(frame, func, schema, in_arrow=True))


class Grouped(NamedTuple):
    """A frame and its grouping keys."""

    frame: DataFrame
    keys: Sequence[s.Syntax]

    def keyed(self) -> Relation:
        """Return a relation with the frame's columns, followed by the keys."""
        return Projection(self.frame._relation, [s.Star(), *self.keys]).resolve(self.frame._context)


def _map_groups(grouped: Grouped, func: Callable[..., Any], function: FrameFunction) -> DataFrame:
    keyed, width = grouped.keyed(), len(function.takes)
    keys = StructType(keyed.schema.fields[width:]) if _takes_key(func, groups=1) else None
    run = functools.partial(function.map_groups, keys=keys, iterated=takes_iterator(func))
    return _map_batches(grouped.frame, keyed.plan, function, run, tuple(range(width, len(keyed.attributes))))


class PandasCogroupedOps:
    """Two cogrouped frames. For each key in either, a function receives that key's rows from both."""

    def __init__(self, left: Grouped, right: Grouped) -> None:
        self._left, self._right = left, right

    def applyInPandas(self, func: Callable[..., Any], schema: StructType | str) -> DataFrame:
        """Call `func` on each pair of groups as pandas frames, with the key first if it takes three arguments."""
        require_pandas()
        return self._apply(func, _frame_function(self._left.frame, func, schema))

    def applyInArrow(self, func: Callable[..., Any], schema: StructType | str) -> DataFrame:
        """Call `func` on each pair of groups as Arrow tables, with the key first if it takes three arguments."""
        return self._apply(func, _frame_function(self._left.frame, func, schema, in_arrow=True))

    def _apply(self, func: Callable[..., Any], function: FrameFunction) -> DataFrame:
        frame, right = self._left.frame, self._right.frame._relation.schema
        both = set_operations.union(frame._context, *self._sides())
        start = len(function.takes) + len(right) + 1
        keys = StructType(both.schema.fields[start:]) if _takes_key(func, groups=2) else None
        run = functools.partial(function.map_pairs, keys=keys, right=right)
        return _map_batches(frame, both.plan, function, run, tuple(range(start, len(both.attributes))))

    def _sides(self) -> Iterator[Relation]:
        """Yield each side's rows in the layout that `map_pairs` reads, with NULL for the other side's columns."""
        sides = self._left, self._right
        keyed = [side.keyed().plan for side in sides]
        own = [plan.columns[: len(side.frame._relation.names)] for side, plan in zip(sides, keyed, strict=True)]
        keys = [plan.columns[len(columns) :] for plan, columns in zip(keyed, own, strict=True)]
        if len(keys[0]) != len(keys[1]):
            raise IllegalArgumentException(f"The sides need as many keys, not {len(keys[0])} and {len(keys[1])}.")
        nulls = [[Literal(None, column.type) for column in columns] for columns in own]
        for plan, outputs in (
            (keyed[0], [*own[0], *nulls[1], FALSE, *keys[0]]),
            (keyed[1], [*nulls[0], *own[1], TRUE, *keys[1]]),
        ):
            yield Relation(project(plan, outputs), tuple(Attribute(f"_{at}") for at in range(len(outputs))))


def _takes_key(func: Callable[..., Any], groups: int) -> bool:
    """Whether `func` takes the key before its `groups` frames. Any other number of parameters is an error."""
    count = len(inspect.getfullargspec(func).args)
    if count not in (groups, groups + 1):
        raise PySparkValueError(
            f"The function must take {groups} arguments, or {groups + 1} with the key first.", "INVALID_PANDAS_UDF"
        )
    return count > groups


def _frame_function(
    frame: DataFrame, func: Callable[..., Any], schema: StructType | str, *, in_arrow: bool = False
) -> FrameFunction:
    """Check `func` and `schema`, and capture the function with the settings that its calls need."""
    returns, engine = as_type(schema), frame.sparkSession._engine
    if not callable(func):
        raise PySparkTypeError(f"`func` must be callable, not {type(func).__name__}.", "NOT_EXPECTED_TYPE")
    if not isinstance(returns, StructType):
        raise PySparkTypeError("`schema` must be a struct.", "INVALID_RETURN_TYPE_FOR_PANDAS_UDF")
    udf = captured(func, returns, Convention.FRAMES).replace(zone=engine.eval_mode.zone)
    batch_rows = int(engine.settings.get("spark.sql.execution.arrow.maxRecordsPerBatch") or 10_000)
    return FrameFunction(udf, frame._relation.schema, returns, batch_rows, in_arrow)


def _map_batches(
    frame: DataFrame,
    rows: Plan,
    function: FrameFunction,
    run: Callable[[Iterator[pa.Table]], Iterator[pa.Table]],
    group_by: tuple[int, ...] | None = None,
) -> DataFrame:
    """Return a frame that passes `rows` through `run`, grouped by the column positions `group_by` if given."""
    plan = MapBatches(rows, Payload(run, uuid.uuid4().hex), function.udf.name, function.gives, group_by)
    return frame._next(Relation.of(plan, function.gives))
