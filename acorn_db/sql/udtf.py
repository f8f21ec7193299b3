"""Python table functions (UDTFs). A call becomes a UDF that returns an array of rows, which is then exploded."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from acorn_db.analyzer.projection import Projection
from acorn_db.analyzer.python_udfs import by_keyword
from acorn_db.analyzer.relation import Relation
from acorn_db.analyzer.resolver import Resolver
from acorn_db.analyzer.scope import Context, Scope
from acorn_db.analyzer.sql.table_functions import ONE
from acorn_db.datatypes import classes as t
from acorn_db.errors import PySparkAttributeError, PySparkRuntimeError, PySparkTypeError, unsupported
from acorn_db.functions.column import Column, ColumnOrName, as_column, as_type, call, spread
from acorn_db.functions.common.coercion import folded
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import Expr, Literal, Trait
from acorn_db.ir.udf import Convention
from acorn_db.sql.udf import captured

if TYPE_CHECKING:
    from acorn_db.sql.dataframe import DataFrame


@dataclass(frozen=True)
class AnalyzeArgument:
    """One argument, as it is described to `analyze`. `value` is None unless the argument is a literal."""

    dataType: t.DataType
    value: Any
    isTable: bool
    isConstantExpression: bool


@dataclass
class AnalyzeResult:
    """The result of `analyze`. A subclass may add fields, which the table function's constructor can read."""

    schema: t.StructType


class SkipRestOfInputTableException(Exception):
    """Raised by `eval` to skip the remaining rows of a partition."""


@dataclass(frozen=True)
class TableArg:
    """A frame as a table function's argument. Each partition is held in memory, and gets its own instance."""

    _frame: DataFrame
    _keys: tuple[ColumnOrName, ...] = ()
    _order: tuple[ColumnOrName, ...] = ()

    def partitionBy(self, *cols: ColumnOrName) -> TableArg:
        return replace(self, _keys=spread(cols))

    def orderBy(self, *cols: ColumnOrName) -> TableArg:
        return replace(self, _order=spread(cols))

    def withSinglePartition(self) -> TableArg:
        return replace(self, _keys=())

    def _partitions(self) -> Relation:
        """One row for each partition, with an array of its rows."""
        rows = self._frame.sort(*self._order) if self._order else self._frame
        keys = [Column(as_column(key)).alias(f"key {at}") for at, key in enumerate(self._keys)]
        placed = rows.select(
            call("struct", "*").alias("row"), call("monotonically_increasing_id").alias("place"), *keys
        )
        # On a cluster, the pieces of a group arrive in any order.
        in_order = call("sorted values", "row", "place", s.Value(True), s.Value(True))
        gathered = placed.groupBy(*placed.columns[2:]).agg(in_order.alias(_ROWS))
        ordered = gathered.sort(*range(1, len(self._keys) + 1)) if self._keys else gathered
        return ordered.select(_ROWS).filter(call("size", _ROWS) > 0)._relation


_ROWS = "rows of the partition"


def _runner(
    make: Callable[[], Any], width: int, no_text: Sequence[int], table: int | None, keywords: Sequence[str]
) -> Callable[..., Any]:
    """Return the UDF body that runs one instance of a table function and collects its rows.

    `no_text` lists the columns in which a string is an error, although a plain UDF could return one there.
    `table` is the position of the table argument, if there is one.
    """

    def checked(results: Iterable[Any] | None) -> Iterable[Any]:
        for row in results or ():
            if row is not None and not isinstance(row, tuple | list):
                raise PySparkRuntimeError(f"A row is a tuple or a list, not {row!r}.", "UDTF_INVALID_OUTPUT_ROW_TYPE")
            if row is not None and len(row) != width:
                raise PySparkRuntimeError(f"{row!r} does not have {width} columns.", "UDTF_RETURN_SCHEMA_MISMATCH")
            if row is not None and any(isinstance(row[at], str) for at in no_text):
                raise PySparkRuntimeError(f"{row!r} has text in place of a number.", "UDTF_ARROW_TYPE_CONVERSION_ERROR")
            yield (None,) * width if row is None else tuple(row)

    def run(*args: Any) -> list[Any]:
        handler, split = make(), len(args) - len(keywords)
        calls = [args] if table is None else ((*args[:table], row, *args[table + 1 :]) for row in args[table])
        rows: list[Any] = []
        try:
            try:
                for values in calls:
                    rows += checked(handler.eval(*values[:split], **dict(zip(keywords, values[split:], strict=True))))
            except SkipRestOfInputTableException:
                pass
            rows += checked(handler.terminate() if hasattr(handler, "terminate") else None)
        finally:
            if hasattr(handler, "cleanup"):
                handler.cleanup()
        return rows

    return run


def _analyze_argument(arg: Expr, is_table: bool) -> AnalyzeArgument:
    """Describe one argument for the table function's `analyze` method."""
    if is_table and isinstance(arg.type, t.ArrayType):
        return AnalyzeArgument(arg.type.elementType, None, True, False)
    is_constant = not arg.columns and not arg.traits & (Trait.CORRELATED | Trait.NONDETERMINISTIC)
    literal = folded(arg)
    if is_constant and not isinstance(literal, Literal):
        raise unsupported("a computed constant as an argument of a table function with `analyze`", "Pass a literal.")
    value = arg.type.fromInternal(literal.value) if isinstance(literal, Literal) else None
    return AnalyzeArgument(arg.type, value, False, is_constant)


class UserDefinedTableFunction:
    """A Python table function, as `udtf()` returns it."""

    def __init__(
        self, func: type, returnType: t.StructType | str | None, name: str | None = None, *, _arrow: bool = True
    ) -> None:
        if not isinstance(func, type):
            raise PySparkTypeError("A table function is a class.", "INVALID_UDTF_HANDLER_TYPE")
        if not hasattr(func, "eval"):
            raise PySparkAttributeError(f"{func.__name__} has no method `eval`.", "INVALID_UDTF_NO_EVAL")
        if hasattr(func, "analyze") == (returnType is not None):
            condition = "RETURN_TYPE" if returnType is None else "BOTH_RETURN_TYPE_AND_ANALYZE"
            raise PySparkAttributeError(
                "Give either a `returnType` or a method `analyze`.", f"INVALID_UDTF_{condition}"
            )
        self.func: Any = func
        self.returnType = None if returnType is None else as_type(returnType)
        self.deterministic = False
        self._convention = Convention.ARROW if _arrow else Convention.PICKLE
        self._name = name or func.__name__

    def asDeterministic(self) -> Self:
        """Declare that the same arguments always give the same rows."""
        self.deterministic = True
        return self

    def __call__(self, *args: ColumnOrName | TableArg, **kwargs: ColumnOrName | TableArg) -> DataFrame:
        from acorn_db.sql.session import SparkSession

        given = [*args, *kwargs.values()]
        tables = {at: arg for at, arg in enumerate(given) if isinstance(arg, TableArg)}
        if len(tables) > 1:
            raise unsupported("several tables as the arguments of one table function", "Join them first.")
        written = [as_column(_ROWS if at in tables else arg) for at, arg in enumerate(given)]
        source = next((table._partitions() for table in tables.values()), ONE)
        return (
            SparkSession.active()
            ._frame(ONE)
            ._analysed(
                lambda context: self._rows(context, source, written, tuple(kwargs), min(tables, default=None)),
            )
        )

    def _in_sql(self, context: Context, args: Sequence[s.Syntax]) -> Relation:
        """Analyse a call in the FROM clause of SQL text."""
        return self._rows(context, ONE, *by_keyword(args), None)

    def _rows(
        self, context: Context, source: Relation, args: Sequence[s.Syntax], keywords: tuple[str, ...], table: int | None
    ) -> Relation:
        """Analyse a call on each row of `source`. `table` is the position of the table argument, if any."""
        typed = [Resolver(context, Scope(source)).one(arg).expr for arg in args]
        has_state = hasattr(self.func, "terminate") or self.func.__init__ is not object.__init__
        if has_state and any(arg.traits & Trait.CORRELATED for arg in typed):
            raise unsupported(
                "a lateral join with a table function that has `__init__` or `terminate`", "Pass it df.asTable()."
            )
        schema, make = self.returnType, self.func
        if schema is None:
            described, split = (
                [_analyze_argument(arg, at == table) for at, arg in enumerate(typed)],
                len(args) - len(keywords),
            )
            result = self.func.analyze(*described[:split], **dict(zip(keywords, described[split:], strict=True)))
            takes_result = getattr(getattr(make.__init__, "__code__", None), "co_argcount", 1) > 1
            schema, make = as_type(result.schema), functools.partial(make, result) if takes_result else make
        if not isinstance(schema, t.StructType):
            raise PySparkTypeError(f"{self._name} must return columns, not {schema}.", "UDTF_RETURN_TYPE_MISMATCH")
        numbers = [at for at, field in enumerate(schema) if isinstance(field.dataType, t.NumericType)]
        no_text = numbers if self._convention is Convention.ARROW else []
        runner, returns = _runner(make, len(schema), no_text, table, keywords), t.ArrayType(schema, containsNull=False)
        udf = captured(runner, returns, self._convention, deterministic=self.deterministic, name=self._name)
        rows = Projection(source, (s.Apply("inline", (s.ApplyUdf(udf, tuple(args), ()),)),)).resolve(context)
        return replace(rows, of_table_function=table is None)


def udtf(cls: type | None = None, *, returnType: t.StructType | str | None = None, useArrow: bool | None = None) -> Any:
    """Turn a class whose method `eval` yields rows into a table function. It also works as a decorator."""
    if cls is None:
        return functools.partial(udtf, returnType=returnType, useArrow=useArrow)
    return UserDefinedTableFunction(cls, returnType, _arrow=useArrow is not False)


class UDTFRegistration:
    """`spark.udtf`: registers table functions for use in SQL text."""

    def __init__(self) -> None:
        self._functions: dict[str, Callable[[Context, Sequence[s.Syntax]], Relation]] = {}

    def register(self, name: str, f: UserDefinedTableFunction) -> UserDefinedTableFunction:
        """Make `f` callable in the FROM clause of SQL text."""
        if not isinstance(f, UserDefinedTableFunction):
            raise PySparkTypeError("Pass the class through udtf() first.", "CANNOT_REGISTER_UDTF")
        self._functions[name.lower()] = f._in_sql
        return f
