"""Picking parts out of JSON text, with no schema."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal, TypeAlias

from acorn_db.datatypes import classes as t
from acorn_db.errors import PySparkValueError
from acorn_db.formats.json.tokenizer import BadJson, Leniency, Object, parse
from acorn_db.formats.json.values import compact
from acorn_db.functions.column import Column, ColumnOrName, as_value, call
from acorn_db.functions.common.arguments import known
from acorn_db.functions.common.python_fallback import PartlyInPython, strict
from acorn_db.functions.registry import InPython, apply, composite, scalar
from acorn_db.functions.signature import ANY, Invocation, Many
from acorn_db.ir import expr as e
from acorn_db.ir.expr import Call, Explode, Expr, Nulls
from acorn_db.sqlgen.duckdb import quote

Step: TypeAlias = str | int | None
"""A member's name, an index, or None for every element."""
Style: TypeAlias = Literal["raw", "quoted", "flat"]
"""How the end of a path is written: a string bare, a string in quotes, or an array as its elements."""

_LENIENCY = Leniency(non_numbers=False, control_characters=True)
_STEP = re.compile(r"\[\*\]|\[([0-9]+)\]|(?!\.\*|\['\*'\])(?:\.([^.\[]+)|\['([^'?]+)'\])")
# DuckDB's parser takes trailing commas and NaN, and spells other numbers and escapes in its own way.
_ONLY_DUCKDB_READS = r"(?i),\s*[\]}]|[:,\[]\s*-?(nan|inf)"
_SPELT_ALIKE = r'"[^\\]*"|true|false|0|-?[1-9]\d{0,17}|-?[1-9]\d{0,6}\.\d{1,6}'


def _document(text: str) -> Any:
    """Parse the first JSON value in `text` and ignore what follows. Raise `BadJson` if it is malformed."""
    return parse(text, _LENIENCY)[0]


def _object(text: str) -> Object | None:
    try:
        value = _document(text)
    except BadJson:
        return None
    return value if isinstance(value, Object) else None


def _is_array(value: Any) -> bool:
    return isinstance(value, list) and not isinstance(value, Object)


@lru_cache(maxsize=1024)
def _steps(path: str) -> tuple[Step, ...] | None:
    """Split a JSON path into its steps. Return None for a path that can match nothing."""
    found = list(_STEP.finditer(path, 1))
    if "$" + "".join(step[0] for step in found) != path:
        return None
    return tuple(int(step[1]) if step[1] else step[2] or step[3] for step in found)


def _select(value: Any, steps: Sequence[Step], style: Style) -> tuple[list[str], bool]:
    """Return the texts that a path selects, and whether it matched. A wildcard may give `[]` without a match."""

    def of_each(rest: Sequence[Step], inner: Style) -> tuple[list[str], int]:
        found = [_select(element, rest, inner) for element in value]
        return [text for texts, _ in found for text in texts], sum(matched for _, matched in found)

    match steps:
        case [] if style == "flat" and _is_array(value):
            texts, matches = of_each((), style)
            return texts, matches > 0
        case []:
            return [value if style == "raw" and type(value) is str else compact(value)], True
        case [str(name), *rest] if isinstance(value, Object):
            members = (_select(part, rest, style) for key, part in value if key == name and part is not None)
            return next((found for found in members if found[1]), ([], False))
        case [int(index), *rest] if _is_array(value) and index < len(value):
            return _select(value[index], rest, "quoted" if rest[:1] == [None] else style)
        case [None, None, *rest] if _is_array(value):
            texts, matches = of_each(rest, "flat")
            return [f"[{','.join(texts)}]"], matches > 0
        case [None, *rest] if _is_array(value):
            texts, matches = of_each(rest, "flat" if style == "flat" else "quoted")
            if style == "quoted" or matches > 1:
                return [f"[{','.join(texts)}]"], matches > 0
            if matches == 1:
                return [",".join(texts)], True
            return [], False
    return [], False


@strict
def _at_path(text: str, path: str) -> str | None:
    if (steps := _steps(path)) is None:
        return None
    try:
        texts, matched = _select(_document(text), steps, "raw")
    except BadJson:
        return None
    return texts[0] if matched else None


def _at_path_form(call: Call) -> InPython:
    """Return the form that extracts the JSON at a path.

    DuckDB extracts plain values at a constant path of names and indexes. Python handles everything else.
    """
    steps = _steps(known(call.args[1]) or "")
    if not steps or not all(step is not None and re.fullmatch(r"[\w \-]+", str(step)) for step in steps):
        return InPython(_at_path)
    path = quote("$" + "".join(f"[{step}]" if isinstance(step, int) else f'."{step}"' for step in steps))
    spelt_alike = f"regexp_full_match(try(CAST(json_extract($1, {path}) AS VARCHAR)), {quote(_SPELT_ALIKE)})"
    plain = f"({spelt_alike} AND NOT regexp_matches($1, {quote(_ONLY_DUCKDB_READS)}))"
    named = " AND ".join(f"contains($1, {quote(step)})" for step in steps if isinstance(step, str)) or "true"
    return PartlyInPython(
        _at_path,
        when=rf"(({named}) OR contains($1, '\u')) AND {plain} IS NOT true",
        otherwise=f"try(json_extract_string($1, {path}))",
    )


@scalar(takes=(t.STRING, t.STRING), returns=t.STRING, duckdb=_at_path_form, nulls=Nulls.STRICT_OR_MORE)
def get_json_object(col: ColumnOrName, path: str) -> Column:
    """The part of JSON text at a path such as `$.a[0].b`, or NULL if there is none or the text is not JSON."""
    return call("get_json_object", col, as_value(path))


def _members(text: str | None, *names: str | None) -> list[str | None]:
    members = {name: part for name, part in _object(text or "") or () if part is not None}
    parts = [None if name is None else members.get(name) for name in names]
    return [part if part is None or type(part) is str else compact(part) for part in parts]


scalar(
    takes=(Many(t.STRING),),
    returns=t.ArrayType(t.STRING),
    duckdb=lambda call: InPython(_members),
    spark=None,
    nulls=Nulls.NEVER,
).register("json_members")
scalar(takes=(ANY, t.INT), returns=t.ArrayType(t.STRING), duckdb="[$1[$2 + 1]]", spark=None).register("json_member_row")


def _one_row_of_members(call: Invocation) -> Expr:
    if any(arg.type != t.STRING for arg in call.args):
        call.mismatch("all arguments must be strings", "NON_STRING_TYPE")
    members, positions = apply("json_members", call.eval_mode, *call.args), range(len(call.args) - 1)
    columns = tuple(apply("json_member_row", call.eval_mode, members, e.Literal(at, t.INT)) for at in positions)
    return Explode(columns, tuple(f"c{at}" for at in positions), False)


@composite(_one_row_of_members, takes=(ANY, ANY, Many(ANY)))
def json_tuple(col: ColumnOrName, *fields: str) -> Column:
    """The named members of a JSON object, as the text columns `c0`, `c1` and so on."""
    if not fields:
        raise PySparkValueError("Name at least one field.", "CANNOT_BE_EMPTY", {"item": "field"})
    return call("json_tuple", col, *map(as_value, fields))


@strict
def _length(text: str) -> int | None:
    try:
        value = _document(text)
    except BadJson:
        return None
    return len(value) if _is_array(value) else None


@scalar(takes=(t.STRING,), returns=t.INT, duckdb=lambda call: InPython(_length), nulls=Nulls.STRICT_OR_MORE)
def json_array_length(col: ColumnOrName) -> Column:
    """How many elements a JSON array has. Any other text gives NULL."""
    return call("json_array_length", col)


@strict
def _keys(text: str) -> list[str] | None:
    members = _object(text)
    return None if members is None else [name for name, _ in members]


@scalar(
    takes=(t.STRING,), returns=t.ArrayType(t.STRING), duckdb=lambda call: InPython(_keys), nulls=Nulls.STRICT_OR_MORE
)
def json_object_keys(col: ColumnOrName) -> Column:
    """The names in a JSON object, in order. Any other text gives NULL."""
    return call("json_object_keys", col)
