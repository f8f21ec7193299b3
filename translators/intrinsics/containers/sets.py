"""Intrinsics for sets. A set is held as a list of its distinct members, in an order that is not CPython's."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

from acorn_db.ir.program import Term
from acorn_db.translators.intrinsics.containers import sql_lists
from acorn_db.translators.intrinsics.containers.sql_lists import EXACT_SCALARS, for_all, listed, members
from acorn_db.translators.intrinsics.registry import expect, function, method, mutator, operator
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.folding import is_plain
from acorn_db.translators.symbolic.loops import as_column, concatenated, filtered
from acorn_db.translators.symbolic.merging import merged
from acorn_db.translators.symbolic.packing import NOTHING, common_shape, shape_of
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.terms import both, negation
from acorn_db.translators.symbolic.values import NONE, Items, Known, Symbolic, Unordered, Value, boolean

SETS = (set, frozenset)


def check_hashable(path: Path, key: Value) -> None:
    """Raise TypeError where `key` is unhashable, and refuse a key that SQL cannot compare as Python does."""

    def check(key: Value) -> Value:
        if key.cls.__hash__ is None:
            path.throw(TypeError)
        sql_lists.check_searchable(key)
        if isinstance(key, Symbolic) and not sql_lists.is_hashable(key.shape):
            raise Untranslatable(f"a {key.cls.__name__} like this does not translate as a key")
        if issubclass(key.cls, tuple) and not isinstance(key, Symbolic):
            for part in members(key).values:
                check_hashable(path, part)
        return NONE

    path.each_case([key], check)


def elements(path: Path, held: Value) -> Value:
    """A set's members as a list, in the order in which they are held."""
    return listed(held) if isinstance(held, Symbolic) else Items(list, members(held).values)


@operator("iter", SETS)
def in_some_order(path: Path, held: Value) -> Value:
    """A set's members, marked as `Unordered` unless there are fewer than two."""
    found = elements(path, held)
    return found if isinstance(found, Items) and len(found.values) < 2 else Unordered(found, distinct=True)


@operator("len", SETS)
def size(path: Path, held: Value) -> Value:
    return path.operate("len", elements(path, held))


@operator("contains", SETS, object)
def is_member(path: Path, held: Value, wanted: Value) -> Value:
    if wanted.cls is set:
        raise Untranslatable("looking for a set in a set has no SQL form")
    check_hashable(path, wanted)
    return path.operate("contains", elements(path, held), wanted)


def _distinct(path: Path, iterable: Value) -> Value:
    """The members of `set(iterable)`, as a list."""

    def of_elements(found: Value) -> Value:
        if isinstance(found, Unordered):
            if found.distinct:
                return found.elements
            sql_lists.require_exact(path, found.elements)
            found = found.elements
        if isinstance(found, Items):
            for each in found.values:
                check_hashable(path, each)
            constants = [each.obj for each in found.values if isinstance(each, Known) and is_plain(each.obj)]
            if len(constants) == len(found.values):
                return Items(list, tuple(map(Known, set(constants))))
            if len(found.values) == 1:
                return found
        return sql_lists.distinct(path, as_column(path, found))

    return path.each_case([path.operate("members", iterable)], of_elements)


def _content(path: Path, cls: type, found: Value) -> Value:
    """A list of distinct members as the content of a set or a frozenset."""

    def convert(each: Value) -> Value:
        return listed(each, cls) if isinstance(each, Symbolic) else Items(cls, members(each).values)

    return path.each_case([found], convert)


def _made(path: Path, cls: type, found: Value) -> Value:
    """A new set or frozenset with these distinct members."""
    content = _content(path, cls, found)
    return path.fresh(content) if cls is set else content


@function(set)
def to_set(path: Path, iterable: Value, /) -> Value:
    return _made(path, set, _distinct(path, iterable))


@function(frozenset)
def to_frozenset(path: Path, iterable: Value, /) -> Value:
    return _made(path, frozenset, _distinct(path, iterable))


@method(SETS, "copy")
def copy(path: Path, held: Value) -> Value:
    return _made(path, held.cls, elements(path, held))


# Each of these takes two lists of distinct members, and gives one.


def _those(path: Path, one: Value, other: Value, *, inside: bool) -> Value:
    """The members of `one` that are in `other`, or with `inside=False` those that are not."""
    if isinstance(one, Symbolic) and isinstance(other, Symbolic) and one.term.type == other.term.type:
        if sql_lists.member_shape(one).cls is sql_lists.member_shape(other).cls in EXACT_SCALARS:
            found = "list_position($2, _m) IS NOT NULL" if inside else "list_position($2, _m) IS NULL"
            sql = f"CASE WHEN $2 IS NOT NULL THEN list_filter($1, lambda _m: {found}) END"
            exists = "exists" if inside else "NOT exists"
            kept = f"filter($1, _m -> {exists}($2, _o -> _o <=> _m))"
            spark = f"CASE WHEN $2 IS NOT NULL THEN {kept} END"
            return sql_lists.rearranged(
                f"the members that another list {'has' if inside else 'lacks'}", sql, one, other.term, spark=spark
            )

    def keep(each: Value) -> Term:
        found = path.holds("contains", other, each)
        return found if inside else negation(found)

    return filtered(path, one, keep)


def _intersection(path: Path, one: Value, other: Value) -> Value:
    # Of two equal members Python keeps that of the smaller set, and 1, 1.0 and True are equal.
    shape = common_shape(shape_of(path.snapshot(side)) for side in (one, other))
    if any(leaf.cls not in (*EXACT_SCALARS, NOTHING.cls) for leaf in sql_lists.leaves(shape)):
        raise Untranslatable("which of two equal members is kept depends on the sizes of the sets")
    one, other = (one, other) if isinstance(one, Symbolic) else (other, one)
    return _those(path, one, other, inside=True)


def _difference(path: Path, one: Value, other: Value) -> Value:
    if isinstance(one, Items) and isinstance(other, Symbolic):
        one = as_column(path, one)
    return _those(path, one, other, inside=False)


def _union(path: Path, one: Value, other: Value) -> Value:
    return _distinct(path, concatenated(path, one, other))


def _symmetric_difference(path: Path, one: Value, other: Value) -> Value:
    return path.each_case([_difference(path, one, other), _difference(path, other, one)], partial(_union, path))


Combination = Callable[[Path, Value, Value], Value]


def _combined(combine: Combination, path: Path, held: Value, *others: Value) -> Value:
    """The members of `held` after `combine` has been applied with each of `others`."""

    def step(so_far: Value, other: Value) -> Value:
        return path.each_case([so_far, _distinct(path, other)], partial(combine, path))

    return reduce(step, others, elements(path, held))


def _new_set(combine: Combination, path: Path, held: Value, /, *others: Value) -> Value:
    return _made(path, held.cls, _combined(combine, path, held, *others))


def _change(combine: Combination, path: Path, place: Value, held: Value, /, *others: Value) -> Value:
    path.write(place, _content(path, set, _combined(combine, path, held, *others)))
    return NONE


def _change_by_operator(combine: Combination, path: Path, place: Value, held: Value, other: Value) -> Value:
    path.each_case([other], lambda each: _change(combine, path, place, held, expect(path, each, *SETS)))
    return place


for _combine, _operator, _method, _mutator in [
    (_union, "or_", "union", "update"),
    (_intersection, "and_", "intersection", "intersection_update"),
    (_difference, "sub", "difference", "difference_update"),
]:
    operator(_operator, SETS, SETS)(partial(_new_set, _combine))
    method(SETS, _method)(partial(_new_set, _combine))
    mutator(set, _mutator)(partial(_change, _combine))
    mutator(set, f"__i{_operator.rstrip('_')}__")(partial(_change_by_operator, _combine))


@operator("xor", SETS, SETS)
@method(SETS, "symmetric_difference")
def symmetric_difference(path: Path, held: Value, other: Value, /) -> Value:
    return _new_set(_symmetric_difference, path, held, other)


@mutator(set, "add")
def add(path: Path, place: Value, held: Value, member: Value, /) -> Value:
    if not isinstance(held, Symbolic) or sql_lists.member_shape(held).cls not in EXACT_SCALARS:
        return _change(_union, path, place, held, Items(list, (member,)))
    longer = _content(path, set, concatenated(path, listed(held), Items(list, (member,))))
    path.write(place, merged(path.holds("contains", held, member), held, longer))
    return NONE


@mutator(set, "discard")
def discard(path: Path, place: Value, held: Value, member: Value, /) -> Value:
    path.operate("contains", held, member)
    return _change(_difference, path, place, held, Items(list, (member,)))


@mutator(set, "remove")
def remove(path: Path, place: Value, held: Value, member: Value, /) -> Value:
    path.raise_if(negation(path.holds("contains", held, member)), KeyError)
    return discard(path, place, held, member)


# Comparing


@operator("le", SETS, SETS)
@method(SETS, "issubset")
def is_subset(path: Path, held: Value, other: Value, /) -> Value:
    theirs = _distinct(path, other)
    return boolean(for_all(path, elements(path, held), partial(path.holds, "contains", theirs)))


@operator("ge", SETS, SETS)
@method(SETS, "issuperset")
def is_superset(path: Path, held: Value, other: Value, /) -> Value:
    theirs = _distinct(path, other)
    return boolean(for_all(path, theirs, partial(path.holds, "contains", elements(path, held))))


@method(SETS, "isdisjoint")
def is_disjoint(path: Path, held: Value, other: Value, /) -> Value:
    ours, theirs = elements(path, held), _distinct(path, other)
    ours, theirs = (ours, theirs) if isinstance(ours, Symbolic) else (theirs, ours)
    return boolean(negation(sql_lists.for_some(path, ours, partial(path.holds, "contains", theirs))))


def _by_size(name: str, path: Path, one: Value, other: Value) -> Value:
    """`==`, `<` or `>` on sets: compare their sizes, and test that one contains the other."""
    inside = is_superset if name == "gt" else is_subset
    return boolean(both(path.holds(name, size(path, one), size(path, other)), path.truth(inside(path, one, other))))


for _name in ("eq", "lt", "gt"):
    operator(_name, SETS, SETS)(partial(_by_size, _name))
