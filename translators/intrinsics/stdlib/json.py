"""The intrinsic for `json.dumps`. `json.loads` stays in Python, as its result's class differs from row to row."""

from __future__ import annotations

import datetime as dt
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, partial, reduce
from types import NoneType

from acorn_db.datatypes import classes as t
from acorn_db.sqlgen import spark as spark_text
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.numeric.numbers import is_infinite, is_nan
from acorn_db.translators.intrinsics.registry import Primitive, constant, function
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.folding import constant_of
from acorn_db.translators.symbolic.loops import mapped
from acorn_db.translators.symbolic.merging import merged
from acorn_db.translators.symbolic.packing import as_items
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.values import NONE, Items, Known, Method, Value, is_none, term_of

_TRUE, _FALSE = Known(True), Known(False)
_NOT_JSON = (bytes, set, frozenset, Decimal, dt.date, dt.datetime, dt.timedelta)
_MAX_DEPTH = 16


@cache
def _string(ensure_ascii: bool) -> Primitive:
    """The primitive that writes a JSON string.

    Text that needs a numeric escape is left to Python, which is faster at it.
    """
    numbered = r"\x00-\x07\x0b\x0e-\x1f" + (r"\x7f-\x{10ffff}" if ensure_ascii else "")
    sql = (
        rf"""CASE WHEN NOT regexp_matches($1, '[{numbered}\x08-\r"\\]') THEN '"' || $1 || '"' """
        f"WHEN NOT regexp_matches($1, '[{numbered}]') THEN CAST(to_json($1) AS VARCHAR) END"
    )
    name = f"json.dumps of a str with ensure_ascii={ensure_ascii}"
    escaped = "$1"
    for character in '\\"\b\t\n\f\r':
        escaped = f"replace({escaped}, {spark_text.quote(character)}, {spark_text.quote(json.dumps(character)[1:-1])})"
    spark = f"""CASE WHEN NOT {spark_sql.finds("$1", f"[{numbered}]")} THEN '"' || {escaped} || '"' END"""
    return Primitive(name, (t.STRING,), str, sql, partial(json.dumps, ensure_ascii=ensure_ascii), spark=spark)


@dataclass(frozen=True)
class _Encoder:
    """Writes symbolic values as JSON, with the options of one call of `json.dumps`."""

    path: Path
    ensure_ascii: bool
    sort_keys: bool
    default: Value
    comma: str
    colon: str

    def text(self, value: Value, depth: int = 0) -> Value:
        """The JSON text of `value`."""
        if depth > _MAX_DEPTH:
            raise Untranslatable("the value is nested too deeply")
        return self.path.each_case([value], lambda one: self._of_class(one, depth + 1))

    def _of_class(self, value: Value, depth: int) -> Value:
        path, cls = self.path, value.cls
        if isinstance(value, Known) and cls in (NoneType, bool, int, float, str):
            return Known(json.dumps(value.obj, ensure_ascii=self.ensure_ascii))
        if cls is str:
            return _string(self.ensure_ascii)(path, value)
        if cls is bool:
            return merged(term_of(value), Known("true"), Known("false"))
        if cls is int:
            return path.operate("str", value)
        if cls is float:
            return self._float(value)
        if cls is dict:
            return self._enclosed("{}", self._pairs(value), lambda pair: self._member(pair, depth))
        if cls is list or issubclass(cls, tuple):
            return self._enclosed("[]", path.operate("iter", value), lambda member: self.text(member, depth))
        if cls not in _NOT_JSON:
            raise Untranslatable(f"a {cls.__name__} has no JSON form in SQL")
        if is_none(self.default):
            path.throw(TypeError)
        return self.text(path.call(self.default, value), depth)

    def _float(self, number: Value) -> Value:
        path, term = self.path, term_of(number)
        infinity = merged(path.holds("lt", number, Known(0.0)), Known("-Infinity"), Known("Infinity"))
        return merged(is_nan(term), Known("NaN"), merged(is_infinite(term), infinity, path.operate("str", number)))

    def _pairs(self, mapping: Value) -> Value:
        items = as_items(mapping)
        if not isinstance(items, Items):
            if self.sort_keys:
                raise Untranslatable("only constant keys can be sorted")
            return self.path.operate("iter", self.path.call(Method(mapping, "items")))
        pairs = list(zip(items.names or (), items.values, strict=True))
        if self.sort_keys:
            if {type(key) for key, _ in pairs} not in (set(), {str}, {int}):
                raise Untranslatable("only keys that are all text or all ints can be sorted")
            pairs.sort(key=lambda pair: pair[0])
        return Items(list, tuple(Items(tuple, (Known(key), value)) for key, value in pairs))

    def _member(self, pair: Value, depth: int) -> Value:
        key, value = (self.path.operate("getitem", pair, Known(at)) for at in (0, 1))
        return self._joined([self.path.each_case([key], self._key), Known(self.colon), self.text(value, depth)])

    def _key(self, key: Value) -> Value:
        if key.cls not in (str, NoneType, bool, int, float):
            raise Untranslatable(f"a {key.cls.__name__} is no key in JSON")
        return self.text(key) if key.cls is str else self._joined([Known('"'), self.text(key), Known('"')])

    def _enclosed(self, brackets: str, members: Value, write: Callable[[Value], Value]) -> Value:
        """The text that `write` gives for each member, with commas between and `brackets` around."""

        def inside(members: Value) -> Value:
            if isinstance(members, Items):
                return self._joined([part for one in members.values for part in (Known(self.comma), write(one))][1:])
            return self.path.call(Method(Known(self.comma), "join"), mapped(self.path, members, write))

        return self._joined([Known(brackets[0]), self.path.each_case([members], inside), Known(brackets[1])])

    def _joined(self, parts: Sequence[Value]) -> Value:
        return reduce(partial(self.path.operate, "add"), parts or [Known("")])


@function(json.dumps)
def dumps(
    path: Path,
    obj: Value,
    *,
    ensure_ascii: Value = _TRUE,
    sort_keys: Value = _FALSE,
    separators: Value = NONE,
    default: Value = NONE,
) -> Value:
    """`json.dumps` of text, numbers, None, lists, tuples and dicts, on one line."""
    match (", ", ": ") if is_none(separators) else constant_of(separators):
        case str(comma), str(colon):
            escaping, sorting = bool(constant(ensure_ascii, "ensure_ascii")), bool(constant(sort_keys, "sort_keys"))
            return _Encoder(path, escaping, sorting, default, comma, colon).text(obj)
    raise Untranslatable("the separators must be two constant strings")
