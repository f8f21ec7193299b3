"""Intrinsics for lists and tuples."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from acorn_db.datatypes import classes as t
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.containers import lookup_tables, sql_lists
from acorn_db.translators.intrinsics.containers.sql_lists import LONGEST, MAX_MADE, listed, members, rearranged, same
from acorn_db.translators.intrinsics.numeric.numbers import INTS, as_int
from acorn_db.translators.intrinsics.registry import constant, expect, function, method, mutator, operator
from acorn_db.translators.symbolic.loops import EMPTY, as_column, concatenated, filtered
from acorn_db.translators.symbolic.merging import merged
from acorn_db.translators.symbolic.packing import paired, when_present
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.terms import both, negation
from acorn_db.translators.symbolic.values import NONE, Items, Known, Symbolic, Unordered, Value, boolean, is_none

SEQUENCES = (tuple, list)
_CONTAINERS = (*SEQUENCES, set, frozenset, dict)
_FIRST, _LAST = Known(0), Known(-1)
_SLICE = when_present(
    3,
    f"list_slice($1, CASE WHEN $2 >= 0 THEN least($2, {LONGEST}) ELSE greatest(len($1) + $2, 0) END + 1, "
    f"CASE WHEN $3 >= 0 THEN least($3, {LONGEST}) ELSE greatest(len($1) + $3, 0) END)",
)
_SPARK_SLICE = when_present(3, f"slice($1, {spark_sql.span('array_size($1)', '$2', '$3')})")


@operator("iter", SEQUENCES)
def elements(path: Path, sequence: Value) -> Value:
    """A list's or a tuple's members, as a list."""
    return listed(sequence) if isinstance(sequence, Symbolic) else Items(list, members(sequence).values)


def _as_tuple(path: Path, content: Value) -> Value:
    def convert(each: Value) -> Value:
        if isinstance(each, Unordered):
            return replace(each, kind=tuple)
        return listed(each, tuple) if isinstance(each, Symbolic) else Items(tuple, members(each).values)

    return path.each_case([content], convert)


def _made_like(path: Path, original: Value, content: Value) -> Value:
    """The list `content` as a new list or tuple, whichever `original` is."""
    return path.fresh(content) if original.cls is list else _as_tuple(path, content)


@function(list)
def to_list(path: Path, iterable: Value) -> Value:
    return path.fresh(path.operate("members", iterable))


@function(tuple)
def to_tuple(path: Path, iterable: Value) -> Value:
    return _as_tuple(path, path.operate("members", iterable))


@method(list, "copy")
def copy(path: Path, sequence: Value) -> Value:
    return to_list(path, sequence)


@operator("len", SEQUENCES)
def length(path: Path, sequence: Value) -> Value:
    return sql_lists.length(sequence) if isinstance(sequence, Symbolic) else Known(len(members(sequence).values))


# Indexes and slices


def _check_index(path: Path, sequence: Value, index: Value) -> None:
    """Raise IndexError on the rows where `index` is out of range."""
    size = length(path, sequence)
    inside = both(path.holds("lt", index, size), path.holds("ge", index, path.operate("neg", size)))
    if isinstance(index, Known):
        inside = path.holds("gt", size, Known(index.obj if index.obj >= 0 else -index.obj - 1))
    if isinstance(size, Known) and not size.obj:
        path.throw(IndexError)
    path.raise_if(negation(inside), IndexError)


def _from_the_front(path: Path, sequence: Value, index: Value) -> Value:
    """Check an index, and convert a negative one to its offset from the start."""
    _check_index(path, sequence, index)
    return merged(
        path.holds("lt", index, _FIRST), path.operate("add", index, length(path, sequence)), path.operate("pos", index)
    )


@operator("getitem", SEQUENCES, INTS)
def member_at(path: Path, sequence: Value, index: Value) -> Value:
    if isinstance(sequence, Symbolic):
        _check_index(path, sequence, index)
        return sql_lists.member(sequence, index)
    return lookup_tables.picked(path, members(sequence).values, _from_the_front(path, sequence, index))


@operator("getitem", SEQUENCES, (float, str))
def member_at_no_index(path: Path, sequence: Value, index: Value) -> Value:
    """Raise TypeError for an index that is a float or a string."""
    path.throw(TypeError)


@operator("getitem", SEQUENCES, slice)
def sliced(path: Path, sequence: Value, part: Value) -> Value:
    def cut(start: Value, stop: Value, step: Value) -> Value:
        start, stop, step = (bound if is_none(bound) else expect(path, bound, *INTS) for bound in (start, stop, step))
        stride = 1 if is_none(step) else constant(step, "the step of a slice")
        if not stride:
            path.throw(ValueError)
        return _slice(path, elements(path, sequence), start, stop, int(stride))

    if isinstance(part, Known):
        part = Items(slice, (Known(part.obj.start), Known(part.obj.stop), Known(part.obj.step)))
    return _made_like(path, sequence, path.each_case(members(part).values, cut))


def _slice(path: Path, content: Value, start: Value, stop: Value, step: int = 1) -> Value:
    """`content[start:stop:step]`, for a constant step."""
    if isinstance(content, Items) and isinstance(start, Known) and isinstance(stop, Known):
        return Items(list, content.values[start.obj : stop.obj : step])
    column = as_column(path, content)
    if step < 0:
        column = sql_lists.backwards(column)
        start, stop = (bound if is_none(bound) else path.operate("sub", _LAST, bound) for bound in (start, stop))
    if not (is_none(start) and is_none(stop)):
        bounds = _FIRST if is_none(start) else start, Known(LONGEST) if is_none(stop) else stop
        column = rearranged("slicing a list", _SLICE, column, *map(as_int, bounds), spark=_SPARK_SLICE)
    if abs(step) > 1:
        sql = f"list_filter($1, lambda _m, _i: (_i - 1) % {min(abs(step), LONGEST)} = 0)"
        spark = f"filter($1, (_m, _i) -> _i % {min(abs(step), LONGEST)} = 0)"
        column = rearranged(f"taking one in {abs(step)} of a list", sql, column, spark=spark)
    return column


# Searching


def _position(path: Path, sequence: Value, wanted: Value) -> Value:
    """The index of the first member that equals `wanted`, or -1."""
    if isinstance(sequence, Symbolic):
        return sql_lists.position(path, listed(sequence), wanted)
    return lookup_tables.position_among(path, members(sequence).values, wanted)


@operator("contains", SEQUENCES, object)
def is_member(path: Path, sequence: Value, wanted: Value) -> Value:
    if isinstance(sequence, Symbolic):
        return path.operate("ge", _position(path, sequence, wanted), _FIRST)
    return boolean(lookup_tables.is_among(path, members(sequence).values, wanted))


@method(SEQUENCES, "index")
def index_of(path: Path, sequence: Value, wanted: Value) -> Value:
    found = _position(path, sequence, wanted)
    path.raise_if(path.holds("lt", found, _FIRST), ValueError)
    return found


@method(SEQUENCES, "count")
def count(path: Path, sequence: Value, wanted: Value) -> Value:
    return path.operate("len", filtered(path, sequence, partial(same, path, wanted)))


# Operators


@operator("add", list, list)
@operator("add", tuple, tuple)
def joined(path: Path, one: Value, other: Value) -> Value:
    return _made_like(path, one, concatenated(path, elements(path, one), elements(path, other)))


@operator("mul", SEQUENCES, INTS)
def repeated(path: Path, sequence: Value, times: Value) -> Value:
    content = elements(path, sequence)
    if (
        isinstance(content, Items)
        and isinstance(times, Known)
        and max(len(content.values), 1) * abs(times.obj) <= MAX_MADE
    ):
        return _made_like(path, sequence, Items(list, content.values * times.obj))
    size = "CAST(len($1) + 1 AS DOUBLE) * abs(CAST($2 AS DOUBLE))"
    sql = f"CASE WHEN {size} <= {MAX_MADE} THEN repeat($1, $2) END"
    copies = "flatten(array_repeat($1, TRY_CAST($2 AS INT)))"
    spark = f"CASE WHEN (array_size($1) + 1D) * abs(CAST($2 AS DOUBLE)) <= {MAX_MADE} THEN {copies} END"
    result = rearranged("repeating a list", sql, as_column(path, content), as_int(times), total=False, spark=spark)
    path.require_completion(result.term)
    return _made_like(path, sequence, result)


@operator("mul", INTS, SEQUENCES)
def repeated_from_the_left(path: Path, times: Value, sequence: Value) -> Value:
    return repeated(path, sequence, times)


@operator("eq", list, list)
@operator("eq", tuple, tuple)
def equal(path: Path, one: Value, other: Value) -> Value:
    """`==` on two lists or two tuples. Rows on which SQL lists that are compared hold a NaN go to Python."""
    one, other = elements(path, one), elements(path, other)
    if isinstance(one, Symbolic) and isinstance(other, Symbolic):
        ours, theirs = sql_lists.alike(path, one, other)
        sql_lists.require_no_nan(path, ours)
        return boolean(paired("comparing lists", "$1 = $2", [ours.term, theirs.term], t.BOOLEAN, spark="$1 = $2"))
    fixed, other = (one, other) if isinstance(one, Items) else (other, one)

    def memberwise() -> Value:
        pairs = [(each, member_at(path, other, Known(at))) for at, each in enumerate(members(fixed).values)]
        return boolean(both(*(same(path, *pair) for pair in pairs)))

    return path.branch(path.holds("eq", length(path, fixed), length(path, other)), memberwise, lambda: Known(False))


@operator("eq", _CONTAINERS, (bool, int, float, str, bytes))
@operator("eq", (bool, int, float, str, bytes), _CONTAINERS)
@operator("eq", list, (tuple, set, frozenset, dict))
@operator("eq", (tuple, set, frozenset, dict), list)
def never_equal(path: Path, one: Value, other: Value) -> Value:
    """`==` on classes whose values are never equal, such as a list and a tuple."""
    return Known(False)


def _ordered(name: str, symbol: str, path: Path, one: Value, other: Value) -> Value:
    """Compare sequences by `<` or the like. The first members that differ decide, or else the lengths do."""
    one, other = elements(path, one), elements(path, other)
    if isinstance(one, Symbolic) or isinstance(other, Symbolic):
        sides = sql_lists.alike(path, one, other)
        for side in sides:
            sql_lists.require_order(path, side)
        sql = f"$1 {symbol} $2"
        return boolean(paired(f"{symbol} on lists", sql, [side.term for side in sides], t.BOOLEAN, spark=sql))
    ours, theirs = members(one).values, members(other).values

    def starting(at: int) -> Value:
        if at in (len(ours), len(theirs)):
            return path.operate(name, Known(len(ours)), Known(len(theirs)))
        decide = partial(path.operate, name, ours[at], theirs[at])
        return path.branch(same(path, ours[at], theirs[at]), partial(starting, at + 1), decide)

    return starting(0)


for _name, _symbol in [("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">=")]:
    for _cls in SEQUENCES:
        operator(_name, _cls, _cls)(partial(_ordered, _name, _symbol))


# Changing a list


def _splice(path: Path, place: Value, content: Value, start: Value, stop: Value, *inserted: Value) -> Value:
    """`content[start:stop] = inserted`."""
    content = elements(path, content)
    front = concatenated(path, _slice(path, content, NONE, start), Items(list, inserted))
    path.write(place, concatenated(path, front, _slice(path, content, stop, NONE)))
    return NONE


def _at_index(path: Path, content: Value, index: Value, change: Callable[[Value, Value], Value]) -> Value:
    """Call `change` with the bounds of the slice that holds just the member at `index`."""

    def at(index: Value) -> Value:
        start = _from_the_front(path, content, expect(path, index, *INTS))
        return change(start, path.operate("add", start, Known(1)))

    return path.each_case([index], at)


@mutator(list, "append")
def append(path: Path, place: Value, content: Value, member: Value) -> Value:
    path.write(place, concatenated(path, content, Items(list, (member,))))
    return NONE


@mutator(list, "extend")
def extend(path: Path, place: Value, content: Value, more: Value) -> Value:
    def add(added: Value) -> Value:
        path.write(place, concatenated(path, content, added))
        return NONE

    return path.each_case([path.operate("members", more)], add)


@mutator(list, "__iadd__")
def extend_in_place(path: Path, place: Value, content: Value, more: Value) -> Value:
    extend(path, place, content, more)
    return place


@mutator(list, "insert")
def insert(path: Path, place: Value, content: Value, index: Value, member: Value) -> Value:
    return path.each_case([index], lambda at: _splice(path, place, content, expect(path, at, *INTS), at, member))


@mutator(list, "__setitem__")
def assign(path: Path, place: Value, content: Value, index: Value, member: Value) -> Value:
    def change(start: Value, stop: Value) -> Value:
        if isinstance(content, Symbolic):
            return _splice(path, place, content, start, stop, member)
        values = enumerate(members(content).values)
        path.write(
            place, Items(list, tuple(merged(path.holds("eq", start, Known(at)), member, old) for at, old in values))
        )
        return NONE

    return _at_index(path, content, index, change)


@mutator(list, "__delitem__")
def delete(path: Path, place: Value, content: Value, index: Value) -> Value:
    return _at_index(path, content, index, partial(_splice, path, place, content))


@mutator(list, "pop")
def pop(path: Path, place: Value, content: Value, index: Value = _LAST, /) -> Value:
    taken = path.operate("getitem", content, index)
    delete(path, place, content, index)
    return taken


@mutator(list, "remove")
def remove(path: Path, place: Value, content: Value, wanted: Value) -> Value:
    return delete(path, place, content, index_of(path, content, wanted))


@mutator(list, "reverse")
def reverse(path: Path, place: Value, content: Value) -> Value:
    path.write(place, _slice(path, elements(path, content), NONE, NONE, -1))
    return NONE


@mutator(list, "clear")
def clear(path: Path, place: Value, content: Value) -> Value:
    path.write(place, EMPTY)
    return NONE
