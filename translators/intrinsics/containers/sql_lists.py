"""Operations on a SQL list whose length differs from row to row, which the intrinsics of all containers share.

Such a list is called a column here. Positions count from 0, as in Python.
"""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from types import NoneType

from acorn_db.datatypes import classes as t
from acorn_db.ir.program import Term
from acorn_db.sqlgen.duckdb import type_name
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.numeric.numbers import as_int, is_nan
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.loops import as_column, mapped
from acorn_db.translators.symbolic.merging import merged
from acorn_db.translators.symbolic.object_model import has_own_equality, is_modelled
from acorn_db.translators.symbolic.packing import as_items, common_shape, pack, paired, shape_of, unpack, when_present
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.terms import NO, both, either, negation
from acorn_db.translators.symbolic.values import (
    Items,
    Known,
    Shape,
    Symbolic,
    Value,
    in_any_order,
    is_none,
    scalar,
    set_order_refusal,
    term_of,
)

LONGEST = 2**32
"""An upper bound on the length of any list."""
MAX_MADE = 10_000
"""The longest list that SQL makes out of a number. It makes one for each of thousands of rows at once."""
MAX_SEARCHED = 500
"""The longest list that is searched once for each member. Beyond it, Python's hash tables are faster."""

EXACT_SCALARS = (bool, int, str, bytes, dt.date, dt.datetime, dt.timedelta)
"""The classes whose equal values are indistinguishable. Floats are not: 0.0 equals -0.0."""
SCALARS = (*EXACT_SCALARS, float, Decimal)


def with_elements(path: Path, iterable: Value, compute: Callable[..., Value]) -> Value:
    """Call `compute` with the elements, as a list that is `Items` or `Symbolic`."""
    return path.each_case([path.operate("iter", iterable)], compute)


def listed(column: Symbolic, cls: type = list) -> Symbolic:
    """The same SQL list, seen as a Python `cls`."""
    return Symbolic(column.term, Shape(cls, column.shape.parts))


def member_shape(column: Symbolic) -> Shape:
    """The shape of the column's members."""
    return column.shape.parts[0]


def rearranged(name: str, sql: str, column: Symbolic, *args: Term, spark: str, total: bool = True) -> Symbolic:
    """A paired operation whose result is a list of the same type as `column`."""
    return Symbolic(paired(name, sql, [column.term, *args], column.term.type, total=total, spark=spark), column.shape)


def length(column: Symbolic) -> Value:
    """`len(column)`."""
    spark = "CAST(array_size($1) AS BIGINT)"
    return scalar(
        paired("the length of a list", "len($1)", [column.term], t.LONG, bounds=(0, LONGEST), spark=spark), int
    )


def member(column: Symbolic, index: Value) -> Value:
    """`column[index]`, on rows where the index is in range."""
    shape, args = member_shape(column), [column.term]
    if isinstance(index, Known) and abs(index.obj) < LONGEST:
        sql = f"list_extract($1, {index.obj + (index.obj >= 0):d})"
        at = f"{index.obj:d}L" if index.obj >= 0 else f"array_size($1) - {-index.obj:d}L"
    else:
        sql = f"list_extract($1, CASE WHEN $2 >= 0 THEN least($2, {LONGEST}) + 1 ELSE $2 END)"
        at = "CASE WHEN $2 >= 0 THEN $2 ELSE array_size($1) + $2 END"
        args.append(as_int(index))
    spark = f"get($1, TRY_CAST({at} AS INT))"
    is_null, is_null_on_spark = (when_present(len(args), f"{text} IS NULL") for text in (sql, spark))
    none = paired("a list's member is None", is_null, args, t.BOOLEAN, spark=is_null_on_spark)
    value = paired("indexing a list", sql, args, shape.type, total=False, spark=spark)
    return unpack(value, shape, none if shape.optional else NO)


def backwards(column: Symbolic) -> Symbolic:
    """`column[::-1]`."""
    return rearranged("reversing a list", "list_reverse($1)", column, spark="reverse($1)")


def has_none(column: Symbolic) -> Term:
    """The condition that the column holds a None."""
    if not member_shape(column).optional:
        return NO
    return paired(
        "a list holds None", "list_count($1) < len($1)", [column.term], t.BOOLEAN, spark=spark_sql.has_null("$1")
    )


def without_none(column: Symbolic) -> Symbolic:
    """The same column with a shape that excludes None, for rows on which it is known to hold none."""
    return Symbolic(column.term, Shape(column.cls, (member_shape(column).or_none(False),)))


def zipped(columns: Sequence[Symbolic]) -> Symbolic:
    """`list(zip(*columns))`."""
    shape = Shape(list, (Shape(tuple, tuple(map(member_shape, columns)), record=True),))
    holes = ", ".join(f"${number}" for number in range(1, len(columns) + 1))
    sql = when_present(len(columns), f"CAST(list_zip({holes}, true) AS {type_name(shape.type)})")
    numbers = range(1, len(columns) + 1)
    shortest = "least(array_size($1), " + ", ".join(f"array_size(${number})" for number in numbers) + ")"
    row = spark_sql.record(f"get(${number}, _i)" for number in numbers)
    spark = when_present(len(columns), f"transform(slice($1, 1, {shortest}), (_m, _i) -> {row})")
    return Symbolic(paired("zip", sql, [column.term for column in columns], shape.type, spark=spark), shape)


def field(records: Symbolic, position: int) -> Symbolic:
    """`[record[position] for record in records]`, where each is a tuple that is long enough."""
    shape = Shape(list, (member_shape(records).parts[position],))
    sql = f"list_transform($1, lambda _r: struct_extract(_r, 'f{position}'))"
    spark = f"transform($1, _r -> _r.f{position})"
    return Symbolic(paired(f"field {position} of each record", sql, [records.term], shape.type, spark=spark), shape)


# Equality and order


def leaves(shape: Shape) -> Iterator[Shape]:
    """Yield the scalar shapes inside `shape`."""
    if not shape.parts:
        yield shape
    for part in shape.parts:
        yield from leaves(part)


def is_plain_tuple(cls: type) -> bool:
    """Whether the class compares as a tuple does, like a `Row` or a named tuple."""
    return issubclass(cls, tuple) and is_modelled(cls)


def compares_as_in_sql(shape: Shape) -> bool:
    """Whether DuckDB's equality on this shape is Python's, apart from NaN.

    It is not for sets and dicts, whose equality in Python ignores the order.
    """
    if not shape.parts:
        return shape.cls in (*SCALARS, NoneType)
    return (shape.cls is list or is_plain_tuple(shape.cls)) and all(map(compares_as_in_sql, shape.parts))


def is_hashable(shape: Shape) -> bool:
    """Whether values of this shape can be keys, in Python and in SQL alike."""
    return shape.cls is not list and compares_as_in_sql(shape) and all(map(is_hashable, shape.parts))


def _has_nan_sql(sql: str, shape: Shape, none: bool, on_spark: bool, depth: int = 0) -> str:
    """SQL for whether there is a NaN in `sql` or, with `none`, a None. It is empty if there can be neither."""
    tests = [f"{sql} IS NULL"] if none and shape.optional else []
    if shape.cls is float:
        tests.append(f"isnan({sql})")
    elif shape.record:
        for at, part in enumerate(shape.parts):
            held = f"{sql}.f{at}" if on_spark else f"struct_extract({sql}, 'f{at}')"
            tests.append(_has_nan_sql(held, part, none, on_spark, depth))
    elif shape.parts and (inner := _has_nan_sql(f"_m{depth}", shape.parts[0], none, on_spark, depth + 1)):
        duckdb = f"list_contains(list_transform({sql}, lambda _m{depth}: {inner}), true)"
        tests.append(f"exists({sql}, _m{depth} -> {inner})" if on_spark else duckdb)
    return " OR ".join(filter(None, tests))


def require_no_nan(path: Path, value: Symbolic, *, nor_none: bool = False) -> None:
    """Send the rows where `value` holds a NaN to Python, and with `nor_none` those where it holds a None.

    A container finds a NaN by its identity, and sorts it unpredictably. None has no order at all.
    """
    tests = [_has_nan_sql("$1", value.shape, nor_none, on_spark) for on_spark in (False, True)]
    if all(tests):
        name = "a container holds None or NaN" if nor_none else "a container holds NaN"
        sql, spark = (when_present(1, f"coalesce({sql_test}, false)") for sql_test in tests)
        path.require(negation(paired(name, sql, [value.term], t.BOOLEAN, spark=spark)))


def require_order(path: Path, value: Symbolic) -> None:
    """Send the rows where SQL would order `value` differently from Python to Python."""
    if not compares_as_in_sql(value.shape):
        raise Untranslatable("SQL cannot put these values in order")
    require_no_nan(path, value, nor_none=True)


def check_searchable(member: Value) -> None:
    """Refuse an object that a container would find by its identity, its hash and then its own `__eq__`."""
    if has_own_equality(member.cls):
        raise Untranslatable(f"a {member.cls.__name__} compares in a way of its own")


def same(path: Path, one: Value, other: Value) -> Term:
    """`one is other or one == other`, which is how containers compare their members."""

    def compare(a: Value, b: Value) -> Value:
        check_searchable(a)
        check_searchable(b)
        if a.cls is b.cls is float:
            path.require(negation(both(is_nan(term_of(a)), is_nan(term_of(b)))))
        return path.operate("eq", a, b)

    return path.truth(path.each_case([one, other], compare))


def alike(path: Path, *values: Value) -> list[Symbolic]:
    """Pack containers in one common shape, in which SQL compares them as Python does."""
    values = tuple(map(path.snapshot, values))
    shape = common_shape(map(shape_of, values))
    if not compares_as_in_sql(shape):
        raise Untranslatable("SQL cannot compare these values")
    return [Symbolic(pack(value, shape)[1], shape) for value in values]


# Searching


def position(path: Path, column: Symbolic, wanted: Value) -> Value:
    """The index of the first member of `column` that equals `wanted`, or -1."""

    def find(wanted: Value) -> Value:
        shape = member_shape(column)
        if shape.cls is NoneType and not shape.optional:
            return Known(-1)
        if is_none(wanted):
            return _position("NULL", [column.term]) if shape.optional else Known(-1)
        if wanted.cls is not shape.cls or wanted.cls not in SCALARS or shape.type != shape_of(wanted).type:
            matches = mapped(path, column, lambda each: scalar(same(path, each, wanted), bool))
            return position(path, as_column(path, matches), Known(True))
        found = _position("$2", [column.term, term_of(wanted)])
        if wanted.cls is float:
            path.require(negation(both(is_nan(term_of(wanted)), path.holds("ge", found, Known(0)))))
        return found

    return path.each_case([wanted], find)


def _position(wanted: str, args: Sequence[Term]) -> Value:
    sql = when_present(len(args), f"CAST(coalesce(list_position($1, {wanted}), 0) AS BIGINT) - 1")
    spark = f"array_position({'$1, $2' if args[1:] else 'transform($1, _m -> _m IS NULL), true'}) - 1"
    return scalar(paired("searching a list", sql, args, t.LONG, bounds=(-1, LONGEST), spark=spark), int)


def for_some(path: Path, iterable: Value, holds: Callable[[Value], Term]) -> Term:
    """`any(holds(x) for x in iterable)`."""

    def search(found: Value) -> Value:
        elements = in_any_order(found)
        if isinstance(elements, Symbolic):
            truths = as_column(path, mapped(path, elements, lambda each: scalar(holds(each), bool)))
            return scalar(path.holds("ge", position(path, truths, Known(True)), Known(0)), bool)
        assert isinstance(elements, Items)
        # Python stops at the first that holds.
        with path.raising_goes_to_python():
            return scalar(either(*map(holds, elements.values)), bool)

    return path.truth(path.each_case([path.operate("members", iterable)], search))


def for_all(path: Path, iterable: Value, holds: Callable[[Value], Term]) -> Term:
    """`all(holds(x) for x in iterable)`."""
    return negation(for_some(path, iterable, lambda each: negation(holds(each))))


def require_exact(path: Path, elements: Value) -> None:
    """Refuse a list whose members can be equal yet differ, as 0.0 and -0.0 do.

    A set's order would choose between them.
    """
    if any(leaf.cls not in (*EXACT_SCALARS, NoneType) for leaf in leaves(shape_of(path.snapshot(elements)))):
        raise set_order_refusal()


def distinct(path: Path, column: Symbolic) -> Symbolic:
    """The column without duplicates. The first of equal members is kept, as in a set or a dict's keys."""
    if not is_hashable(member_shape(column)):
        raise Untranslatable(f"a {member_shape(column).cls.__name__} like this does not translate as a key")
    require_no_nan(path, column)
    firsts = "list_filter($1, lambda _m, _i: list_position($1, _m) = _i)"
    sql = f"CASE WHEN len($1) <= {MAX_SEARCHED} THEN {firsts} END"
    if member_shape(column).cls in EXACT_SCALARS:
        spark = "array_distinct($1)"
    else:
        # `array_distinct` may tell 0.0 from -0.0, or turn one into the other.
        firsts = "filter($1, (_m, _i) -> NOT exists(slice($1, 1, _i), _o -> _o <=> _m))"
        spark = f"CASE WHEN array_size($1) <= {MAX_SEARCHED} THEN {firsts} END"
    return rearranged("dropping a list's duplicates", sql, column, total=False, spark=spark)


def members(container: Value) -> Items:
    """A container as `Items`. Raises `Untranslatable` if its length differs from row to row."""
    items = as_items(container)
    if not isinstance(items, Items):
        raise Untranslatable(f"the length of this {container.cls.__name__} differs from row to row")
    return items


def first_that(cases: Sequence[tuple[Term, Value]], otherwise: Value) -> Value:
    """The value of the first case whose condition holds."""
    for condition, value in reversed(cases):
        otherwise = merged(condition, value, otherwise)
    return otherwise
