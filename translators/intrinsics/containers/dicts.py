"""Intrinsics for dicts and counters.

A dict with constant keys is `Items`. Any other is a SQL map, which keeps the order of insertion.
"""

from __future__ import annotations

from collections import Counter, OrderedDict
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from types import NoneType
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.ir.program import Operation, Term
from acorn_db.sqlgen.duckdb import type_name
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.containers import lookup_tables, sql_lists
from acorn_db.translators.intrinsics.containers.sets import check_hashable
from acorn_db.translators.intrinsics.containers.sql_lists import (
    first_that,
    for_all,
    member_shape,
    members,
    same,
    with_elements,
)
from acorn_db.translators.intrinsics.registry import by_reference, expect, function, method, mutator, operator
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.folding import is_plain
from acorn_db.translators.symbolic.loops import as_column, concatenated, filtered, mapped
from acorn_db.translators.symbolic.packing import WIDENING, paired, when_present
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.structure import unpacked
from acorn_db.translators.symbolic.terms import both, either, negation
from acorn_db.translators.symbolic.values import (
    NONE,
    Items,
    Known,
    Lazy,
    Place,
    Shape,
    Symbolic,
    Value,
    boolean,
    is_none,
)

MAPPINGS = (dict, Counter, OrderedDict)
_VIEWS: tuple[type, ...] = type({}.keys()), type({}.values()), type({}.items())
_KEYS, _VALUES, _ITEMS = _VIEWS
_EMPTY = Items(dict, (), ())
_UNSET = Known(object())
_HOLDING = "holding keys and values as a dict"
# DuckDB raises on a key that is NULL or repeated, even on the rows of another branch.
_MAP = (
    "CASE WHEN len(list_filter($1, lambda _k, _i: _k IS NOT NULL AND list_position($1, _k) = _i)) = len($1) "
    "AND len($1) = len($2) THEN map($1, $2) END"
)


def _entries(mapping: Value) -> Items:
    """A dict with constant keys, as `Items`."""
    if isinstance(mapping, Known):
        return Items(dict, tuple(map(Known, mapping.obj.values())), tuple(mapping.obj))
    return members(mapping)


def _keys(mapping: Value) -> Value:
    if isinstance(mapping, Symbolic):
        return _side(mapping, 0)
    return Items(list, tuple(map(Known, _entries(mapping).names or ())))


def _values(mapping: Value) -> Value:
    if isinstance(mapping, Symbolic):
        return _side(mapping, 1)
    return Items(list, _entries(mapping).values)


def _pairs(mapping: Value) -> Value:
    """The dict's items, as a list of (key, value) tuples."""
    keys, values = _keys(mapping), _values(mapping)
    if isinstance(keys, Symbolic) and isinstance(values, Symbolic):
        return sql_lists.zipped([keys, values])
    pairs = zip(members(keys).values, members(values).values, strict=True)
    return Items(list, tuple(Items(tuple, pair) for pair in pairs))


def _side(mapping: Symbolic, side: int) -> Symbolic:
    """A map's keys (`side` 0) or values (1), as a list.

    DuckDB is slow to build or cast a map, so the list is taken from that operation's input where possible.
    """
    shape, name = Shape(list, (mapping.shape.parts[side],)), ("keys", "values")[side]
    source, sql = mapping.term, f"map_{name}($1)"
    spark = sql
    if isinstance(source, Operation) and source.name == _HOLDING:
        return Symbolic(source.args[side], shape)
    if isinstance(source, Operation) and source.name == WIDENING:
        source, sql = source.args[0], f"CAST({sql} AS {type_name(shape.type)})"
        assert isinstance(source.type, t.MapType)
        spark = spark_sql.retyped(spark, t.ArrayType((source.type.keyType, source.type.valueType)[side]), shape.type)
    return Symbolic(paired(f"the {name} of a dict", sql, [source], shape.type, spark=spark), shape)


def _as_constant(key: Value) -> Any:
    """The key's Python object if it is the same on every row, and otherwise `_UNSET`."""
    if isinstance(key, Items) and key.cls is tuple and _UNSET not in (parts := tuple(map(_as_constant, key.values))):
        return parts
    return key.obj if isinstance(key, Known) and is_plain(key.obj) else _UNSET


# Reading


@operator("iter", MAPPINGS)
def keys_as_list(path: Path, mapping: Value) -> Value:
    return _keys(mapping)


@operator("len", MAPPINGS)
def size(path: Path, mapping: Value) -> Value:
    return path.operate("len", _keys(mapping))


def _look_up(path: Path, mapping: Value, key: Value, missing: Callable[[], Value]) -> Value:
    """The value at `key`, or the result of `missing` on rows that lack the key."""
    check_hashable(path, key)
    keys, values = _keys(mapping), _values(mapping)
    if isinstance(keys, Symbolic) and isinstance(values, Symbolic):
        position = sql_lists.position(path, keys, key)
        found = partial(sql_lists.member, values, position)
    elif (constant := _as_constant(key)) is not _UNSET:
        held = dict(zip(_entries(mapping).names or (), members(values).values, strict=True))
        return held[constant] if constant in held else missing()
    elif (matches := lookup_tables.matches(path, members(keys).values, key)) is not None:
        cases = list(zip(matches, members(values).values, strict=True))
        return path.branch(either(*matches), lambda: first_that(cases[:-1], cases[-1][1]), missing)
    else:
        position = lookup_tables.position_among(path, members(keys).values, key)
        found = partial(lookup_tables.picked, path, members(values).values, position)
    return path.branch(path.holds("ge", position, Known(0)), found, missing)


@operator("getitem", MAPPINGS, object)
def value_at(path: Path, mapping: Value, key: Value) -> Value:
    """`mapping[key]`. A missing key raises KeyError, or gives 0 in a `Counter`."""
    return _look_up(path, mapping, key, lambda: Known(0) if mapping.cls is Counter else path.throw(KeyError))


@method(MAPPINGS, "get")
@by_reference
def get(path: Path, mapping: Value, key: Value, default: Value = NONE, /) -> Value:
    return path.each_case([mapping, key], lambda content, key: _look_up(path, content, key, lambda: default))


@operator("contains", MAPPINGS, object)
def has_key(path: Path, mapping: Value, key: Value) -> Value:
    check_hashable(path, key)
    if not isinstance(mapping, Symbolic) and (constant := _as_constant(key)) is not _UNSET:
        return Known(constant in set(_entries(mapping).names or ()))
    return path.operate("contains", _keys(mapping), key)


@operator("eq", dict, dict)
def equal(path: Path, one: Value, other: Value) -> Value:
    """`one == other`: the sizes are equal, and each item of one is in the other."""
    one, other = (other, one) if isinstance(one, Symbolic) else (one, other)

    def is_shared(pair: Value) -> Term:
        key, value = members(pair).values
        found = path.holds("contains", other, key)
        agrees = path.branch(
            found, lambda: boolean(same(path, value, path.operate("getitem", other, key))), lambda: Known(False)
        )
        return path.truth(agrees)

    return boolean(both(path.holds("eq", size(path, one), size(path, other)), for_all(path, _pairs(one), is_shared)))


# A view holds its dict's place, so that it follows the dict's changes.


def _view(cls: type, path: Path, mapping: Value, /) -> Value:
    return Items(cls, (mapping,))


for _cls, _name in zip(_VIEWS, ("keys", "values", "items"), strict=True):
    method(MAPPINGS, _name)(by_reference(partial(_view, _cls)))


def _viewed(view: Value) -> Value:
    """The dict that a keys, values or items view belongs to."""
    return Known(dict(view.obj.mapping)) if isinstance(view, Known) else members(view).values[0]


@operator("iter", _VIEWS)
def view_as_list(path: Path, view: Value) -> Value:
    return path.each_case([_viewed(view)], {_KEYS: _keys, _VALUES: _values, _ITEMS: _pairs}[view.cls])


@operator("len", _VIEWS)
def view_size(path: Path, view: Value) -> Value:
    return path.operate("len", _viewed(view))


@operator("contains", (_KEYS, _VALUES), object)
def is_in_view(path: Path, view: Value, wanted: Value) -> Value:
    return path.operate("contains", _viewed(view) if view.cls is _KEYS else view_as_list(path, view), wanted)


def _as_sets(name: str, path: Path, *operands: Value) -> Value:
    """Apply a set operator to a keys view, by making a set of each operand."""
    return path.operate(name, *(path.call(Known(set), operand) for operand in operands))


for _name in ("and_", "or_", "sub"):
    operator(_name, _KEYS, (_KEYS, set, frozenset, list))(partial(_as_sets, _name))
    operator(_name, set, _KEYS)(partial(_as_sets, _name))


# Making and changing


def _map(path: Path, cls: type, keys: Symbolic, value: str, on_spark: str, shape: Shape, *more: Term) -> Symbolic:
    """Build a map from each distinct key `_k` to the SQL `value`, which reads the terms `more` as `$2` and on."""
    path.require(negation(sql_lists.has_none(keys)))
    firsts = sql_lists.distinct(path, keys).term
    operands = [firsts, *more]
    sql = when_present(len(operands), f"list_transform($1, lambda _k: {value})")
    spark = when_present(len(operands), f"transform($1, _k -> {on_spark})")
    values = paired(f"the values of a new {cls.__name__}", sql, operands, Shape(list, (shape,)).type, spark=spark)
    held = Shape(cls, (member_shape(keys).or_none(False), shape))
    spark_map = spark_sql.new_map(firsts.type)
    return Symbolic(paired(_HOLDING, _MAP, [firsts, values], held.type, total=False, spark=spark_map), held)


def _with_entries(path: Path, mapping: Value, keys: Value, values: Value) -> Value:
    """`mapping` with these keys set to these values. A repeated key keeps its first position and its last value."""
    if isinstance(keys, Items) and not isinstance(mapping, Symbolic):
        constants = list(map(_as_constant, keys.values))
        if not any(constant is _UNSET for constant in constants):
            held = dict(zip(_entries(mapping).names or (), _entries(mapping).values, strict=True))
            held.update(zip(constants, members(values).values, strict=True))
            return Items(dict, tuple(held.values()), tuple(held))
    all_keys = as_column(path, concatenated(path, _keys(mapping), keys))
    all_values = as_column(path, concatenated(path, _values(mapping), values))
    last, latest_first = "list_extract($3, -list_position($2, _k))", sql_lists.backwards(all_keys)
    on_spark = "get($3, CAST(array_size($3) - array_position($2, _k) AS INT))"
    return _map(path, dict, all_keys, last, on_spark, member_shape(all_values), latest_first.term, all_values.term)


def _updated(path: Path, mapping: Value, source: Value) -> Value:
    """`mapping` after `update(source)`, where `source` is a dict or an iterable of pairs."""

    def from_pairs(pairs: Value) -> Value:
        if isinstance(pairs, Items):
            split = [unpacked(path, pair, 2, None) for pair in pairs.values]
            for key, _ in split:
                check_hashable(path, key)
            keys, values = (Items(list, tuple(pair[side] for pair in split)) for side in (0, 1))
            return _with_entries(path, mapping, keys, values)
        assert isinstance(pairs, Symbolic)
        shape = member_shape(pairs)
        if shape.optional or not (shape.record and issubclass(shape.cls, tuple) and len(shape.parts) == 2):
            pairs = as_column(
                path, mapped(path, pairs, lambda pair: Items(tuple, tuple(unpacked(path, pair, 2, None))))
            )
        if member_shape(pairs).cls is NoneType:
            return mapping
        return _with_entries(path, mapping, sql_lists.field(pairs, 0), sql_lists.field(pairs, 1))

    def from_content(content: Value) -> Value:
        if content.cls not in MAPPINGS:
            if hasattr(content.cls, "keys"):
                raise Untranslatable(f"reading a {content.cls.__name__} as a dict has no SQL form")
            return with_elements(path, source if isinstance(content, Lazy) else content, from_pairs)
        if isinstance(content, Symbolic) and mapping == _EMPTY:
            return Symbolic(content.term, Shape(dict, content.shape.parts))
        return _with_entries(path, mapping, _keys(content), _values(content))

    return path.each_case([source], from_content)


@function(dict)
@by_reference
def to_dict(path: Path, source: Value = _EMPTY, /, **named: Value) -> Value:
    place = path.fresh(_EMPTY)
    update(path, place, _EMPTY, source, **named)
    return place


@method(dict, "copy")
def copy(path: Path, mapping: Value) -> Value:
    return to_dict(path, mapping)


@function(dict.fromkeys)
@by_reference
def from_keys(path: Path, keys: Value, value: Value = NONE, /) -> Value:
    return to_dict(path, mapped(path, keys, lambda key: Items(tuple, (key, value))))


@operator("or_", dict, dict)
def union(path: Path, one: Value, other: Value) -> Value:
    return path.fresh(_updated(path, one, other))


@mutator(dict, "update")
def update(path: Path, place: Value, content: Value, source: Value = _EMPTY, /, **named: Value) -> Value:
    for more in (source, Items(dict, tuple(named.values()), tuple(named))):
        if more != _EMPTY:
            content = path.each_case([content], partial(_updated, path, source=more))
    path.write(place, content)
    return NONE


@mutator(dict, "__ior__")
def update_in_place(path: Path, place: Value, content: Value, source: Value) -> Value:
    update(path, place, content, source)
    return place


@mutator(dict, "__setitem__")
def assign(path: Path, place: Value, content: Value, key: Value, value: Value) -> Value:
    return update(path, place, content, Items(list, (Items(tuple, (key, value)),)))


@mutator(dict, "setdefault")
def set_default(path: Path, place: Value, content: Value, key: Value, default: Value = NONE, /) -> Value:
    def missing() -> Value:
        assign(path, place, content, key, default)
        return default

    return path.each_case([key], lambda key: _look_up(path, content, key, missing))


@mutator(dict, "pop")
def pop(path: Path, place: Value, content: Value, key: Value, default: Value = _UNSET, /) -> Value:
    taken = path.operate("getitem", content, key) if default is _UNSET else get(path, content, key, default)
    others = filtered(path, _pairs(content), lambda pair: negation(same(path, members(pair).values[0], key)))
    path.write(place, _updated(path, _EMPTY, others))
    return taken


@mutator(dict, "__delitem__")
def delete(path: Path, place: Value, content: Value, key: Value) -> Value:
    pop(path, place, content, key)
    return NONE


@function(Counter)
def counted(path: Path, iterable: Value, /) -> Value:
    """`Counter(iterable)`, as a map from each distinct element to its count."""
    if not isinstance(iterable, Place) and hasattr(iterable.cls, "keys"):
        raise Untranslatable("only counting the elements of an iterable translates")
    keys = as_column(path, path.operate("iter", iterable))
    count = "CAST(len(list_filter($2, lambda _m: _m IS NOT DISTINCT FROM _k)) AS BIGINT)"
    on_spark = "CAST(array_size(filter($2, _m -> _m <=> _k)) AS BIGINT)"
    return _map(path, Counter, keys, count, on_spark, Shape(int), keys.term)


@method(Counter, "most_common")
def most_common(path: Path, counter: Value, n: Value = NONE) -> Value:
    ranked = path.call(Known(sorted), _pairs(counter), key=Known(itemgetter(1)), reverse=Known(True))
    stop = n if is_none(n) else path.call(Known(max), expect(path, n, int), Known(0))
    return path.operate("getitem", ranked, Items(slice, (NONE, stop, NONE), ("start", "stop", "step")))
