"""Intrinsics for ranges, and for the functions that make or advance an iterator."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, MappingView, Sequence
from functools import partial
from types import NoneType

from acorn_db.ir.program import Term
from acorn_db.translators.intrinsics.containers import sql_lists
from acorn_db.translators.intrinsics.containers.sql_lists import MAX_MADE, members, with_elements
from acorn_db.translators.intrinsics.numeric.numbers import INTS, as_int
from acorn_db.translators.intrinsics.registry import by_reference, constant, expect, function, operator
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.loops import EMPTY, as_column, concatenated, filtered, folded, mapped
from acorn_db.translators.symbolic.object_model import ABSENT, class_member, written_member
from acorn_db.translators.symbolic.packing import paired
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.terms import both, choose
from acorn_db.translators.symbolic.values import (
    NONE,
    Items,
    Known,
    Lazy,
    Method,
    Place,
    Shape,
    Symbolic,
    Unordered,
    Value,
    boolean,
    cases_of,
    is_none,
)

_ZERO, _ONE, _NO = Known(0), Known(1), Known(False)
_INTS = Shape(list, (Shape(int),))
_SMALL = " AND ".join(f"${number} BETWEEN -{2**60} AND {2**60}" for number in (1, 2, 3))
_RANGE = f"CASE WHEN {_SMALL} AND $3 <> 0 THEN CASE WHEN ($2 - $1) // $3 <= {MAX_MADE} THEN range($1, $2, $3) END END"
_SPARK_RANGE = (
    f"CASE WHEN {_SMALL} AND $3 <> 0 THEN CASE WHEN ($2 - $1) div $3 <= {MAX_MADE} THEN CASE "
    "WHEN $3 > 0 AND $1 < $2 THEN sequence($1, $2 - 1, $3) WHEN $3 < 0 AND $1 > $2 THEN sequence($1, $2 + 1, $3) "
    "ELSE CAST(array() AS ARRAY<BIGINT>) END END END"
)
_BACKWARDS, _REST = Known(slice(None, None, -1)), Known(slice(1, None))


@function(range)
def make_range(path: Path, first: Value, stop: Value | None = None, step: Value = _ONE, /) -> Value:
    given = (_ZERO, first, step) if stop is None else (first, stop, step)
    if any(bound.cls in (float, str) for bound in given):
        path.throw(TypeError)
    bounds = tuple(path.operate("pos", expect(path, bound, *INTS)) for bound in given)
    path.raise_if(path.holds("eq", step, _ZERO), ValueError)
    return Items(range, bounds, ("start", "stop", "step"))


def _bounds(span: Value) -> tuple[Value, ...]:
    """A range's start, stop and step."""
    if isinstance(span, Known):
        return Known(span.obj.start), Known(span.obj.stop), Known(span.obj.step)
    return members(span).values


@operator("iter", range)
def range_as_list(path: Path, span: Value) -> Value:
    """A range's elements. Rows on which there are over `MAX_MADE` go to Python."""
    terms = [as_int(bound) for bound in _bounds(span)]
    return Symbolic(
        paired(f"a range of up to {MAX_MADE:,} ints", _RANGE, terms, _INTS.type, total=False, spark=_SPARK_RANGE), _INTS
    )


@operator("len", range)
def range_length(path: Path, span: Value) -> Value:
    length = path.operate("len", range_as_list(path, span))
    path.require(path.holds("ge", length, _ZERO))
    return length


@operator("contains", range, (*INTS, str, NoneType))
def is_in_range(path: Path, span: Value, number: Value) -> Value:
    """`number in span`, by arithmetic and without making the list."""
    if number.cls not in INTS:
        return _NO
    start, stop, step = _bounds(span)
    upwards = both(path.holds("le", start, number), path.holds("lt", number, stop))
    downwards = both(path.holds("lt", stop, number), path.holds("le", number, start))
    inside = choose(path.holds("gt", step, _ZERO), upwards, downwards)
    if isinstance(step, Known) and abs(step.obj) == 1:
        return boolean(inside)
    remainder = path.operate("mod", path.operate("sub", number, start), step)
    return boolean(both(inside, path.holds("eq", remainder, _ZERO)))


def _iterator(path: Path, produce: Callable[[], Value], *iterables: Value) -> Value:
    """Make a lazy iterator whose elements come from `produce`.

    As in Python, it checks at once that `iterables` are iterable, and reads them only later.
    """

    def check(content: Value) -> Value:
        if isinstance(content, Unordered):
            return NONE
        if content.cls in (NoneType, bool, int, float):
            path.throw(TypeError)
        if class_member(content.cls, "__iter__") is ABSENT or written_member(content.cls, "__iter__") is not ABSENT:
            raise Untranslatable(f"looping over a {content.cls.__name__} has no SQL form")
        return NONE

    for iterable in iterables:
        path.each_case([iterable], check)
    watched = {address: path.heap[address] for address in _hashed_containers(path, iterables)}

    def produce_if_unchanged(path: Path) -> Value:
        if any(path.heap[address] is not content for address, content in watched.items()):
            raise Untranslatable("a dict or a set changes under its iterator")
        return produce()

    return path.fresh(Lazy(produce_if_unchanged))


def _hashed_containers(path: Path, iterables: Sequence[Value]) -> Iterator[int]:
    """Yield the addresses of the dicts and sets that `iterables` are, or are views of.

    Lists are left out, because a list's iterator follows its changes.
    """
    pending = [case for iterable in iterables for _, case in cases_of(iterable)]
    for value in pending:
        if isinstance(value, Items) and issubclass(value.cls, MappingView):
            pending += [case for _, case in cases_of(value.values[0])]
        elif isinstance(value, Place):
            contents = [case for _, case in cases_of(path.read(value))]
            if any(isinstance(each, Items | Symbolic) and each.cls is not list for each in contents):
                yield value.address


@function(iter)
@by_reference
def iterate(path: Path, iterable: Value, /) -> Value:
    return _iterator(path, partial(path.operate, "members", iterable), iterable)


@function(next)
@by_reference
def first(path: Path, iterator: Value, default: Value | None = None, /) -> Value:
    """`next(iterator, default)`. It consumes the whole iterator, so a second `next` stays in Python."""
    if not (isinstance(iterator, Place) and isinstance(path.read(iterator), Lazy)):
        raise Untranslatable("only the first element of a new iterator translates")
    elements = path.operate("iter", iterator)
    return path.branch(
        path.truth(elements),
        partial(path.operate, "getitem", elements, _ZERO),
        lambda: path.throw(StopIteration) if default is None else default,
    )


def _zipped(path: Path, *lists: Value) -> Value:
    """`list(zip(*lists))`."""
    if all(isinstance(each, Items) for each in lists):
        rows = zip(*(members(each).values for each in lists), strict=False)
        return Items(list, tuple(Items(tuple, row) for row in rows))
    return EMPTY if EMPTY in lists else sql_lists.zipped([as_column(path, each) for each in lists])


@function(zip)
@by_reference
def zipped(path: Path, /, *iterables: Value, strict: Value = _NO) -> Value:
    def produce() -> Value:
        lists = [path.operate("iter", iterable) for iterable in iterables]
        if constant(strict, "`strict`"):
            for pair in itertools.pairwise(lists):
                path.require(path.holds("eq", *(path.operate("len", each) for each in pair)))
        return path.each_case(lists, partial(_zipped, path))

    return _iterator(path, produce, *iterables)


@function(enumerate)
@by_reference
def enumerated(path: Path, iterable: Value, start: Value = _ZERO) -> Value:
    def number(elements: Value) -> Value:
        if isinstance(elements, Items):
            counts = (path.operate("add", start, Known(at)) for at in range(len(elements.values)))
            return _zipped(path, Items(list, tuple(counts)), elements)
        assert isinstance(elements, Symbolic)
        sql = f"CASE WHEN $2 BETWEEN -{2**60} AND {2**60} THEN range($2, $2 + len($1)) END"
        spark = f"CASE WHEN $2 BETWEEN -{2**60} AND {2**60} THEN transform($1, (_m, _i) -> $2 + _i) END"
        indexes = paired("numbering a list", sql, [elements.term, as_int(start)], _INTS.type, total=False, spark=spark)
        return sql_lists.zipped([Symbolic(indexes, _INTS), elements])

    expect(path, start, *INTS)
    return _iterator(path, partial(with_elements, path, iterable, number), iterable)


@function(reversed)
@by_reference
def backwards(path: Path, sequence: Value, /) -> Value:
    """`reversed(sequence)`. It is refused if the sequence changes before the iterator is read."""

    def content() -> Value:
        return path.read(sequence) if isinstance(sequence, Place) else sequence

    def check(each: Value) -> Value:
        if not (is_none(each) or hasattr(each.cls, "__reversed__") or issubclass(each.cls, tuple | str | bytes)):
            raise Untranslatable(f"a {each.cls.__name__} cannot be reversed")
        return NONE

    def produce() -> Value:
        if content() != original:
            raise Untranslatable("the list has changed since it was reversed")
        return path.each_case([path.operate("getitem", path.operate("iter", sequence), _BACKWARDS)], lambda x: x)

    original = content()
    path.each_case([sequence], check)
    return _iterator(path, produce, sequence)


@function(map)
@by_reference
def applied(path: Path, compute: Value, iterable: Value, /, *others: Value) -> Value:
    """`map(compute, iterable, *others)`, as a lazy iterator."""

    def produce() -> Value:
        if not others:
            return mapped(path, iterable, partial(path.call, compute))
        return mapped(path, zipped(path, iterable, *others), lambda row: path.call(compute, *members(row).values))

    return _iterator(path, produce, iterable, *others)


@function(filter)
@by_reference
def kept(path: Path, predicate: Value, iterable: Value, /) -> Value:
    """`filter(predicate, iterable)`, as a lazy iterator."""

    def keep(element: Value) -> Term:
        return path.truth(element if is_none(predicate) else path.call(predicate, element))

    return _iterator(path, partial(filtered, path, iterable, keep), iterable)


@function(itertools.chain)
@by_reference
def chained(path: Path, /, *iterables: Value) -> Value:
    def produce() -> Value:
        whole: Value = EMPTY
        for iterable in iterables:
            whole = path.each_case([whole, path.operate("members", iterable)], partial(concatenated, path))
        return whole

    return _iterator(path, produce)


@function(itertools.chain.from_iterable)
@by_reference
def flattened(path: Path, iterables: Value, /) -> Value:
    def produce() -> Value:
        whole = path.fresh(EMPTY)
        folded(path, iterables, lambda _, iterable: path.call(Method(whole, "extend"), iterable), NONE)
        return path.read(whole)

    return _iterator(path, produce, iterables)


@function(itertools.pairwise)
@by_reference
def neighbours(path: Path, iterable: Value, /) -> Value:
    def produce() -> Value:
        elements = path.operate("iter", iterable)
        return path.each_case([elements, path.operate("getitem", elements, _REST)], partial(_zipped, path))

    return _iterator(path, produce, iterable)
