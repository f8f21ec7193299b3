"""Intrinsics that turn values into text: `str`, `repr`, and `format` with a spec."""

from __future__ import annotations

import math
import re
from functools import partial

from acorn_db.datatypes import classes as t
from acorn_db.sqlgen import spark as spark_text
from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.numeric.numbers import INTS, NUMBERS, as_int
from acorn_db.translators.intrinsics.numeric.rounding import nearest_on_spark
from acorn_db.translators.intrinsics.registry import Primitive, expect, function, operator
from acorn_db.translators.intrinsics.text.basic import EMPTY_TEXT, concatenation, constant_text, on_text, padded, sliced
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.loops import mapped
from acorn_db.translators.symbolic.merging import merged
from acorn_db.translators.symbolic.packing import as_items
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.values import Items, Known, Method, Value, term_of

_SPEC = re.compile(
    r"(?:(?P<fill>.)?(?P<align>[<>=^]))?(?P<sign>[-+ ]?)(?P<alternate>#?)(?P<zero>0?)(?P<width>[0-9]{0,4})"
    r"(?P<grouping>[,_]?)(?:\.(?P<precision>[0-9]{1,4}))?(?P<type>[bdeEfFgGosxX%]?)",
    re.DOTALL,
)
_BASES = {"b": 2, "o": 8, "x": 16}
_MAX_DECIMALS = 12
_PRINTABLE = (
    r" -~\xa1-\xac\xae-\x{377}\x{391}-\x{3a1}\x{3a3}-\x{52f}\x{3041}-\x{3096}\x{30a0}-\x{30ff}\x{4e00}-\x{9fff}"
)
_ESCAPED = r"replace(replace(replace(replace($1, '\', '\\'), chr(9), '\t'), chr(10), '\n'), chr(13), '\r')"


def _float_on_spark() -> str:
    """Spark SQL for `str` of a float. It is NULL if that needs an exponent or over 15 digits.

    Before Java 19, a double is printed with digits that parse back to it, but perhaps with too many. Only one numeral
    of up to 15 digits can parse back to it, so such a numeral is Python's too.
    """
    digits = spark_sql.replaced("CAST(CAST($1 AS DECIMAL(38, 22)) AS STRING)", r"(\.[0-9]+?)0*\z", "$1")
    is_short = spark_sql.is_all("_t", r"-?[0.]*(?:[0-9]\.?){1,15}(?:\.0)?")
    return (
        "CASE WHEN abs($1) >= 1e-4D AND abs($1) < 1e15D "
        f"THEN {spark_text.let(digits, '_t', f'CASE WHEN {is_short} THEN _t END')} "
        f"WHEN $1 = 0 OR NOT {spark_sql.is_finite('$1')} THEN replace(lower(CAST($1 AS STRING)), 'inity', '') END"
    )


def _quoted_on_spark() -> str:
    escaped = "$1"
    for character in "\\\t\n\r":
        escaped = f"replace({escaped}, {spark_text.quote(character)}, {spark_text.quote(repr(character)[1:-1])})"
    single, double, kept = map(spark_text.quote, ("'", '"', r"\'"))
    is_printable = spark_sql.is_all("$1", rf"[\t\n\r{_PRINTABLE}]*")
    return (
        f"CASE WHEN {is_printable} THEN CASE WHEN contains($1, {single}) AND NOT contains($1, {double}) "
        f"THEN {double} || {escaped} || {double} "
        f"ELSE {single} || replace({escaped}, {single}, {kept}) || {single} END END"
    )


INT_TEXT = Primitive(
    "str() of an int", (t.LONG,), str, "CAST($1 AS VARCHAR)", str, total=True, spark="CAST($1 AS STRING)"
)
FLOAT_TEXT = Primitive(
    "str() of a float",
    (t.DOUBLE,),
    str,
    "CASE WHEN isnan($1) THEN 'nan' ELSE CAST($1 AS VARCHAR) END",
    str,
    total=True,
    spark=_float_on_spark(),
    partial_on_spark=True,
)
QUOTED = on_text(
    "repr() of a str in the common alphabets",
    str,
    rf"CASE WHEN regexp_full_match($1, '[ -&(-\[\]-~]*') THEN '''' || $1 || '''' "
    rf"WHEN regexp_full_match($1, '[\t\n\r{_PRINTABLE}]*') THEN invoke(lambda _s: "
    r"""CASE WHEN contains(_s, '''') AND NOT contains(_s, '"') THEN '"' || _s || '"' """
    rf"ELSE '''' || replace(_s, '''', '\''') || '''' END, {_ESCAPED}) END",
    repr,
    total=False,
    spark=_quoted_on_spark(),
)


@operator("str", str)
def itself(path: Path, text: Value) -> Value:
    return text


@operator("str", NUMBERS)
@operator("repr", NUMBERS)
def number_as_text(path: Path, number: Value) -> Value:
    if number.cls is bool:
        return merged(term_of(number), Known("True"), Known("False"))
    return (FLOAT_TEXT if number.cls is float else INT_TEXT)(path, number)


@operator("str", object)
def as_its_repr(path: Path, value: Value) -> Value:
    """`str(value)` for a class that has no `__str__`, which is its `repr`."""
    if _inherits(value, "__str__"):
        return path.operate("repr", value)
    raise Untranslatable(f"`str` of a {value.cls.__name__} has no SQL form")


def _inherits(value: Value, name: str) -> bool:
    """Whether the value's class takes the method `name` from `object`."""
    return not any(name in vars(base) for base in value.cls.__mro__[:-1])


@operator("repr", str)
def quoted(path: Path, text: Value) -> Value:
    return QUOTED(path, text)


@operator("repr", (list, tuple, dict))
def display(path: Path, container: Value) -> Value:
    """`repr` of a list, a tuple or a dict."""
    items = as_items(container)
    shown: Value
    if container.cls is dict and isinstance(items, Items):
        entries = zip(map(Known, items.names or ()), items.values, strict=True)
        texts = [concatenation([path.operate("repr", k), Known(": "), path.operate("repr", v)]) for k, v in entries]
        opening, shown, closing = "{", Items(list, tuple(texts)), "}"
    elif container.cls is list:
        opening, shown, closing = "[", mapped(path, container, partial(path.operate, "repr")), "]"
    elif container.cls is tuple and isinstance(items, Items):
        opening, shown = "(", mapped(path, container, partial(path.operate, "repr"))
        closing = ",)" if len(items.values) == 1 else ")"
    else:
        raise Untranslatable(f"`repr` of this {container.cls.__name__} has no SQL form")
    return concatenation([Known(opening), path.call(Method(Known(", "), "join"), shown), Known(closing)])


@operator("ascii", object)
@function(ascii)
def repr_in_ascii(path: Path, value: Value, /) -> Value:
    """`ascii(value)`. Rows on which it would have to escape a character go to Python."""
    text = path.operate("repr", value)
    path.require(path.truth(path.call(Method(text, "isascii"))))
    return text


def in_base(spec: str, path: Path, number: Value, /) -> Value:
    """`bin`, `oct` or `hex`, as the format `spec`."""
    return path.operate("format", expect(path, number, *INTS), Known(spec))


for _builtin, _spec in [(bin, "#b"), (oct, "#o"), (hex, "#x")]:
    function(_builtin)(partial(in_base, _spec))


# Format specs


@function(format)
def format_value(path: Path, value: Value, spec: Value = EMPTY_TEXT, /) -> Value:
    return path.operate("format", value, spec)


@operator("format", object, str)
def format_without_spec(path: Path, value: Value, spec: Value) -> Value:
    """`format` for a class that has no `__format__`: `str(value)`, or TypeError if there is a spec."""
    if not _inherits(value, "__format__"):
        raise Untranslatable(f"`format` of a {value.cls.__name__} has no SQL form")
    path.raise_if(path.truth(spec), TypeError)
    return path.operate("str", value)


@operator("format", (str, *NUMBERS), str)
def format_with_spec(path: Path, value: Value, spec: Value) -> Value:
    return path.each_constant(spec, lambda one: _formatted(path, value, constant_text(path, one, "a format spec")))


def _formatted(path: Path, value: Value, spec: str) -> Value:
    """`format(value, spec)` for a string or a number, and a constant spec."""
    if not spec:
        return path.operate("str", value)
    if not (parts := _SPEC.fullmatch(spec)):
        raise Untranslatable(f"the format spec {spec!r} has no SQL form")
    try:
        format(value.cls(), spec)
    except ValueError:
        path.throw(ValueError)
    fill = parts["fill"] or ("0" if parts["zero"] else " ")
    align = parts["align"] or ("<" if value.cls is str else "=" if parts["zero"] else ">")
    if align == "=" and parts["width"] and (parts["grouping"] or parts["alternate"] or parts["sign"] == " "):
        raise Untranslatable(f"the format spec {spec!r} has no SQL form")
    if value.cls is str:
        text = sliced(path, value, stop=Known(int(parts["precision"]))) if parts["precision"] else value
    elif value.cls is not float and parts["type"] in "bdoxX":
        text = _integer_format(parts)(path, as_int(value))
    else:
        text = _float_format(parts)(path, path.operate("float", value))
    return padded(path, text, Known(int(parts["width"])), Known(fill), align) if parts["width"] else text


def _unpadded(parts: re.Match[str]) -> str:
    """The spec without its fill, alignment and width."""
    precision = f".{parts['precision']}" if parts["precision"] else ""
    return f"{parts['sign']}{parts['alternate']}{parts['grouping']}{precision}{parts['type']}"


def _signed(parts: re.Match[str], text: str) -> str:
    """`text`, which has a sign only if it is negative, with the sign and the separator that the spec asks for."""
    if parts["grouping"] == "_":
        text = f"replace({text}, ',', '_')"
    if parts["sign"] in "-":
        return text
    return f"invoke(lambda _t: CASE WHEN starts_with(_t, '-') THEN _t ELSE '{parts['sign']}' || _t END, {text})"


def _signed_on_spark(parts: re.Match[str], is_negative: str, magnitude: str) -> str:
    if parts["grouping"] == "_":
        magnitude = f"replace({magnitude}, ',', '_')"
    return f"CASE WHEN {is_negative} THEN '-' ELSE '{parts['sign'].strip('-')}' END || {magnitude}"


def _integer_on_spark(parts: re.Match[str]) -> str:
    kind = parts["type"]
    text = "format_number($1, 0)" if parts["grouping"] else "CAST($1 AS STRING)"
    text = f"replace({text}, '-', '')"
    if kind not in "d":
        text = f"conv({text}, 10, {_BASES[kind.lower()]})"
        if kind != "X":
            text = f"lower({text})"
        if parts["alternate"]:
            text = f"'0{kind}' || {text}"
    return _signed_on_spark(parts, "$1 < 0", text)


def _fixed_on_spark(parts: re.Match[str], number: str, precision: int) -> str:
    """A `condition THEN value` branch of Spark SQL that prints `number` with `precision` decimals.

    It avoids Java's formats, which round a double's shortest digits where Python rounds its exact value.
    """
    whole = f"_n div {10**precision}L"
    text = f"format_number({whole}, 0)" if parts["grouping"] else f"CAST({whole} AS STRING)"
    if precision:
        text += f" || '.' || {spark_sql.padded(f'_n % {10**precision}L', precision)}"
    units = f"CAST({nearest_on_spark(f'abs({number})', f'1e{precision}D')} AS BIGINT)"
    signed = _signed_on_spark(parts, spark_sql.is_negative("$1"), spark_text.let(units, "_n", text))
    return f"abs({number}) * 1e{precision}D < 1e15D THEN {signed}"


def _integer_format(parts: re.Match[str]) -> Primitive:
    spec = _unpadded(parts)
    if parts["type"] in "d":
        text = "format('{:,}', $1)" if parts["grouping"] else INT_TEXT.duckdb
    elif parts["grouping"]:
        raise Untranslatable(f"the format spec {spec!r} has no SQL form")
    else:
        text = f"format('{{:{parts['type']}}}', $1)"
        if parts["alternate"]:
            text = rf"regexp_replace({text}, '^-?', '\00{parts['type']}')"
    sql, spark = _signed(parts, text), _integer_on_spark(parts)
    return Primitive(
        f"format(int, {spec!r})", (t.LONG,), str, sql, lambda number: format(number, spec), total=True, spark=spark
    )


def _float_format(parts: re.Match[str]) -> Primitive:
    spec, kind, precision = _unpadded(parts), parts["type"].lower(), int(parts["precision"] or 6)
    grouping = "," if parts["grouping"] else ""
    odd = parts["alternate"] or (grouping and kind not in ("f", "%")) or (parts["precision"] and not kind)
    if odd or precision > _MAX_DECIMALS:
        raise Untranslatable(f"the format spec {spec!r} has no SQL form")
    if kind == "%":
        exact, text = "abs($1) < 1e13", f"format('{{:{grouping}.{precision}f}}', $1 * 100) || '%'"
    elif kind == "f":
        exact, text = "abs($1) < 1e15", f"format('{{:{grouping}.{precision}f}}', $1)"
    elif kind:
        exact, text = "isfinite($1)", f"format('{{:.{max(precision, kind == 'g'):d}{parts['type']}}}', $1)"
    else:
        exact, text = "isfinite($1)", "CAST($1 AS VARCHAR)"
    nan, above, below = (format(special, spec) for special in (math.nan, math.inf, -math.inf))
    sql = (
        f"CASE WHEN {exact} THEN {_signed(parts, text)} WHEN isnan($1) THEN '{nan}' "
        f"WHEN isinf($1) THEN CASE WHEN $1 > 0 THEN '{above}' ELSE '{below}' END END"
    )
    total = kind not in ("f", "%")
    spark = None
    if not total:
        fixed = _fixed_on_spark(parts, "$1" if kind == "f" else "$1 * 100D", precision)
        if kind == "%":
            fixed += " || '%'"
        spark = (
            f"CASE WHEN {fixed} WHEN isnan($1) THEN '{nan}' "
            f"WHEN NOT {spark_sql.is_finite('$1')} THEN CASE WHEN $1 > 0 THEN '{above}' ELSE '{below}' END END"
        )
    return Primitive(
        f"format(float, {spec!r})", (t.DOUBLE,), str, sql, lambda number: format(number, spec), total, spark=spark
    )
