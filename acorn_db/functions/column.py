"""`Column`, and the helpers with which functions build one. A column holds unresolved syntax, and knows no schema."""

from __future__ import annotations

import copy
import inspect
import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from acorn_db.datatypes.classes import DataType
from acorn_db.datatypes.ddl import parse_type
from acorn_db.errors import IllegalArgumentException, PySparkTypeError, PySparkValueError
from acorn_db.functions.column_names import syntax_label
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import SubqueryKind

if TYPE_CHECKING:
    from acorn_db.functions.window_spec import WindowSpec

ColumnOrName: TypeAlias = "Column | str"

_lambda_numbers = itertools.count()


def as_column(value: object, parameter: str = "col") -> s.Syntax:
    """Convert an argument to syntax. A string names a column."""
    if isinstance(value, Column):
        return value._syntax
    if isinstance(value, str):
        return s.column_named(value)
    raise PySparkTypeError(
        f"`{parameter}` must be a Column or a column's name, not {type(value).__name__}. Wrap a value in lit().",
        "NOT_EXPECTED_TYPE",
    )


def as_value(value: object) -> s.Syntax:
    """Convert an argument to syntax. A string is a value."""
    if isinstance(value, Column):
        return value._syntax
    if isinstance(value, list | tuple):
        return s.Apply("array", tuple(map(as_value, value)))
    return s.Value(value)


def spread(args: tuple[Any, ...]) -> tuple[Any, ...]:
    """Unpack arguments that PySpark takes either one by one or as a single list."""
    return tuple(args[0]) if len(args) == 1 and isinstance(args[0], list | set | tuple) else args


def call(name: str, *args: ColumnOrName | s.Syntax, distinct: bool = False) -> Column:
    """Build an unresolved call of the function `name`. A string names a column; pass a value as `as_value(x)`."""
    return Column(s.Apply(name, tuple(a if isinstance(a, s.Syntax) else as_column(a) for a in args), distinct))


def as_lambda(function: Callable[..., Column]) -> s.Syntax:
    """Convert a Python function of columns to the syntax of a lambda, by calling it on placeholder columns."""
    count = len(inspect.signature(function).parameters)
    if not 1 <= count <= 3:
        raise PySparkValueError(
            f"The function must take 1 to 3 arguments, not {count}.", "WRONG_NUM_ARGS_FOR_HIGHER_ORDER_FUNCTION"
        )
    names = tuple(f"{letter}_{next(_lambda_numbers)}" for letter in "xyz"[:count])
    body = function(*(Column(s.Name((name,))) for name in names))
    if not isinstance(body, Column):
        raise PySparkValueError(
            f"The function must return a Column, not {type(body).__name__}.",
            "HIGHER_ORDER_FUNCTION_SHOULD_RETURN_COLUMN",
        )
    return s.Function(names, body._syntax)


def _operator(name: str) -> Callable[[Column, Any], Column]:
    """Make the method for `column <operator> other`."""

    def apply(self: Column, other: Any) -> Column:
        return call(name, self, as_value(other))

    return apply


def _reflected(name: str) -> Callable[[Column, Any], Column]:
    """Make the method for `other <operator> column`."""

    def apply(self: Column, other: Any) -> Column:
        return call(name, as_value(other), self)

    return apply


def _ordering(ascending: bool, nulls_first: bool) -> Callable[[Column], Column]:
    """Make a method such as `asc` or `desc_nulls_first`."""

    def order(self: Column) -> Column:
        return Column(s.Order(self._syntax, ascending, nulls_first))

    return order


class Column:
    """An expression over a frame's columns. It is resolved by the step that uses it."""

    def __init__(self, syntax: s.Syntax) -> None:
        self._syntax = syntax

    __add__, __radd__ = _operator("+"), _reflected("+")
    __sub__, __rsub__ = _operator("-"), _reflected("-")
    __mul__, __rmul__ = _operator("*"), _reflected("*")
    __truediv__, __rtruediv__ = _operator("/"), _reflected("/")
    __mod__, __rmod__ = _operator("%"), _reflected("%")
    __pow__, __rpow__ = _operator("power"), _reflected("power")
    __and__ = __rand__ = _operator("and")
    __or__ = __ror__ = _operator("or")
    __lt__, __le__, __gt__, __ge__ = _operator("<"), _operator("<="), _operator(">"), _operator(">=")
    eqNullSafe = _operator("<=>")
    bitwiseAND, bitwiseOR, bitwiseXOR = _operator("&"), _operator("|"), _operator("^")
    contains, startswith, endswith = _operator("contains"), _operator("startswith"), _operator("endswith")
    like, ilike, rlike = _operator("like"), _operator("ilike"), _operator("rlike")
    asc = asc_nulls_first = _ordering(ascending=True, nulls_first=True)
    asc_nulls_last = _ordering(ascending=True, nulls_first=False)
    desc = desc_nulls_last = _ordering(ascending=False, nulls_first=False)
    desc_nulls_first = _ordering(ascending=False, nulls_first=True)

    def __eq__(self, other: Any) -> Column:  # type: ignore[override]
        return call("=", self, as_value(other))

    def __ne__(self, other: Any) -> Column:  # type: ignore[override]
        return call("not", call("=", self, as_value(other)))

    def __neg__(self) -> Column:
        return call("negative", self)

    def __invert__(self) -> Column:
        return call("not", self)

    def isNull(self) -> Column:
        """Whether the value is NULL."""
        return call("isnull", self)

    def isNotNull(self) -> Column:
        """Whether the value is not NULL."""
        return call("isnotnull", self)

    def isNaN(self) -> Column:
        """Whether the value is NaN."""
        return call("isnan", self)

    def isin(self, *cols: Any) -> Column:
        """Whether the value is one of those listed, or a row of the one frame given."""
        if len(cols) == 1 and (relation := getattr(cols[0], "__dict__", {}).get("_relation")):
            probe = self._syntax
            probes = probe.args if isinstance(probe, s.Apply) and probe.name == "struct" else (probe,)
            return Column(s.Query(SubqueryKind.IN, relation, probes))
        return call("in", self, *map(as_value, spread(cols)))

    def between(self, lowerBound: Any, upperBound: Any) -> Column:
        """Whether the value lies between the bounds, both included."""
        return call("and", call(">=", self, as_value(lowerBound)), call("<=", self, as_value(upperBound)))

    def substr(self, startPos: int | Column, length: int | Column) -> Column:
        """The `length` characters from position `startPos`, counted from 1."""
        if type(startPos) is not type(length):
            raise PySparkTypeError("`startPos` and `length` must both be ints, or both Columns.", "NOT_SAME_TYPE")
        return call("substr", self, as_value(startPos), as_value(length))

    def getItem(self, key: Any) -> Column:
        """An array's element, counted from 0, a map's value or a struct's field."""
        return Column(s.Extract(self._syntax, as_value(key)))

    def getField(self, name: Any) -> Column:
        """A struct's field."""
        return self.getItem(name)

    def withField(self, fieldName: str, col: Column) -> Column:
        """The struct with a field added or replaced."""
        return call("with_field", self, s.Value(fieldName), col)

    def dropFields(self, *fieldNames: str) -> Column:
        """The struct without the named fields."""
        return call("drop_fields", self, *map(s.Value, fieldNames))

    def __getitem__(self, key: Any) -> Column:
        if not isinstance(key, slice):
            return self.getItem(key)
        if key.step is not None:
            raise PySparkValueError("A Column cannot be sliced with a step.", "SLICE_WITH_STEP")
        return self.substr(key.start, key.stop)

    def __getattr__(self, name: str) -> Column:
        if name.startswith("__") or name == "_syntax":
            raise AttributeError(name)
        return self.getItem(name)

    def alias(self, *alias: str, metadata: Mapping[str, Any] | None = None) -> Column:
        """Name the column. A generator such as `explode` takes one name for each of its columns."""
        if metadata and len(alias) > 1:
            raise PySparkValueError("`metadata` goes with a single name.", "ONLY_ALLOWED_FOR_SINGLE_COLUMN")
        return Column(s.Alias(self._syntax, alias, copy.deepcopy(metadata)))

    name = alias

    def cast(self, dataType: DataType | str) -> Column:
        """Convert the value to a type, given as a `DataType` or as DDL."""
        return Column(s.CastTo(self._syntax, as_type(dataType)))

    astype = cast

    def try_cast(self, dataType: DataType | str) -> Column:
        """A cast that gives NULL where `cast` would raise."""
        return Column(s.CastTo(self._syntax, as_type(dataType), safe=True))

    def when(self, condition: Column, value: Any) -> Column:
        """Add a branch to a column that `when()` began."""
        return Column(s.When((*self._open_branches("when"), branch(condition, value))))

    def otherwise(self, value: Any) -> Column:
        """Give the value for the rows that meet no branch of `when()`."""
        return Column(s.When(self._open_branches("otherwise"), as_value(value)))

    def _open_branches(self, method: str) -> tuple[tuple[s.Syntax, s.Syntax], ...]:
        """The branches so far. Raises unless this column is a `when()` that has no `otherwise()` yet."""
        if not isinstance(self._syntax, s.When) or self._syntax.otherwise is not None:
            raise IllegalArgumentException(f"{method}() must follow when(), and cannot follow otherwise().")
        return self._syntax.branches

    def over(self, window: WindowSpec) -> Column:
        """Compute this function over a window."""
        if not hasattr(type(window), "_applied_to"):
            raise PySparkTypeError(f"`window` must be a WindowSpec, not {type(window).__name__}.", "NOT_EXPECTED_TYPE")
        return Column(window._applied_to(self._syntax))

    def transform(self, f: Callable[[Column], Column]) -> Column:
        """Return `f(self)`, so that a function of columns can be chained."""
        return f(self)

    def outer(self) -> Column:
        """Mark a column of the enclosing query. It is looked for there if the subquery has none of that name."""
        return Column(s.Outer(self._syntax))

    def __iter__(self) -> NoReturn:
        raise PySparkTypeError("Column is not iterable.", "NOT_ITERABLE")

    def __contains__(self, item: object) -> NoReturn:
        raise PySparkValueError(
            "`in` does not work on a Column. Use contains() for text, or array_contains() for an array.",
            "CANNOT_APPLY_IN_FOR_COLUMN",
        )

    def __bool__(self) -> NoReturn:
        raise PySparkValueError(
            "A Column has no truth value. Write & for and, | for or and ~ for not, with each comparison in brackets.",
            "CANNOT_CONVERT_COLUMN_INTO_BOOL",
        )

    def __repr__(self) -> str:
        return f"Column<'{syntax_label(self._syntax)}'>"


def branch(condition: Column, value: Any) -> tuple[s.Syntax, s.Syntax]:
    """Convert one condition and value of `when()` to syntax."""
    if not isinstance(condition, Column):
        raise PySparkTypeError(f"`condition` must be a Column, not {type(condition).__name__}.", "NOT_EXPECTED_TYPE")
    return condition._syntax, as_value(value)


def as_type(data_type: DataType | str) -> DataType:
    """Parse DDL, or copy a `DataType`. It is copied because users may go on changing their `StructType`."""
    if isinstance(data_type, str):
        return parse_type(data_type)
    if not isinstance(data_type, DataType):
        raise PySparkTypeError(f"Expected a DataType or its DDL, not {type(data_type).__name__}.", "NOT_EXPECTED_TYPE")
    return copy.deepcopy(data_type)


def as_columns(values: Iterable[object]) -> tuple[s.Syntax, ...]:
    """Apply `as_column` to each value."""
    return tuple(map(as_column, values))
