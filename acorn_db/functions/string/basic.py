"""Functions that join, cut, pad and search text. Positions count code points, from 1."""

from __future__ import annotations

from collections.abc import Callable
from typing import AnyStr

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.classes import BINARY, BOOLEAN, INT, LONG, STRING
from acorn_db.errors import SparkRuntimeException
from acorn_db.functions.column import Column, ColumnOrName, as_value, call, spread
from acorn_db.functions.common.arguments import as_number, given, given_values, known, showing_default
from acorn_db.functions.common.coercion import unify
from acorn_db.functions.common.python_fallback import NOT_ASCII, PartlyInPython, strict
from acorn_db.functions.registry import Definition, InPython, apply, composite, scalar
from acorn_db.functions.signature import TEXT_OR_BYTES, Invocation, Kind, Many, Optional, fitted
from acorn_db.ir.expr import Call, Expr, Literal, Nulls
from acorn_db.sqlgen.duckdb import fail, let

_ONE, _TO_THE_END = Literal(1, INT), Literal(2**31 - 1, INT)
_TEXTS = t.ArrayType(STRING)


def _first_type(call: Invocation) -> t.DataType:
    return call.args[0].type if call.args else STRING


def _text_or_bytes(*args: Expr) -> t.DataType:
    """Return BINARY if all arguments are binary.

    Otherwise return STRING: bytes beside another type are read as text.
    """
    return BINARY if args and all(arg.type == BINARY for arg in args) else STRING


# Joining


def _concat_takes(call: Invocation) -> tuple[Expr, ...]:
    arrays = [isinstance(arg.type, t.ArrayType) for arg in call.args]
    if not any(arrays):
        return fitted(call, (Many(_text_or_bytes(*call.args)),))
    if not all(arrays):
        call.mismatch("arrays can be joined only to arrays", "DATA_DIFF_TYPES")
    return unify(call.args, call.eval_mode, "concat")


def _concat_sql(call: Call) -> str:
    # DuckDB's concat() skips NULL.
    return f"({' || '.join(f'${n + 1}' for n in range(len(call.args)))})" if call.args else "''"


@scalar(takes=_concat_takes, returns=_first_type, duckdb=_concat_sql, label="concat($*)", aliases=("||",))
def concat(*cols: ColumnOrName) -> Column:
    """Join text, bytes or arrays end to end. One NULL makes the result NULL."""
    return call("concat", *spread(cols))


def _concat_ws_takes(call: Invocation) -> tuple[Expr, ...]:
    return fitted(call, (STRING, *(_TEXTS if isinstance(arg.type, t.ArrayType) else STRING for arg in call.args[1:])))


@scalar(
    takes=_concat_ws_takes,
    returns=STRING,
    duckdb=lambda call: "concat_ws($*)" if call.args[1:] else "concat_ws($1, '')",
    nulls=Nulls.IF_FIRST,
)
def concat_ws(sep: str, *cols: ColumnOrName) -> Column:
    """Join text, and the elements of arrays, with `sep` between them. NULLs are skipped."""
    return call("concat_ws", as_value(sep), *spread(cols))


@scalar(takes=(STRING, INT), returns=STRING, duckdb="repeat($1, $2)")
def repeat(col: ColumnOrName, n: ColumnOrName | int) -> Column:
    """The text, `n` times over."""
    return call("repeat", col, as_number(n))


scalar(takes=(INT,), returns=STRING, duckdb="repeat(' ', $1)").register("space")


# Letter case. DuckDB maps one character to one, whatever its neighbours: it lacks ß to SS, and the final sigma.

_LOWER = PartlyInPython(
    strict(str.lower), f"{NOT_ASCII} AND (contains($1, 'İ') OR contains($1, 'Σ'))", otherwise="lower($1)"
)
_UPPER = PartlyInPython(
    strict(str.upper), f"{NOT_ASCII} AND regexp_matches($1, '[ßŉǰΐΰևẖ-ẚὐ-ῼﬀ-ﬗ]')", otherwise="upper($1)"
)
_INITCAP = PartlyInPython(
    strict(lambda text: " ".join(word.capitalize() for word in text.split(" "))),
    NOT_ASCII,
    otherwise="nullif(concat_ws(' ', list_transform(string_split(lower($1), ' '), "
    "lambda word: upper(left(word, 1)) || substring(word, 2))), CASE WHEN $1 IS NULL THEN '' END)",
)


@scalar(takes=(STRING,), returns=STRING, duckdb=lambda call: _LOWER, aliases=("lcase",))
def lower(col: ColumnOrName) -> Column:
    """The text in lower case."""
    return call("lower", col)


def lcase(str: ColumnOrName) -> Column:
    """Another name for `lower`."""
    return call("lcase", str)


@scalar(takes=(STRING,), returns=STRING, duckdb=lambda call: _UPPER, aliases=("ucase",))
def upper(col: ColumnOrName) -> Column:
    """The text in upper case."""
    return call("upper", col)


def ucase(str: ColumnOrName) -> Column:
    """Another name for `upper`."""
    return call("ucase", str)


@scalar(takes=(STRING,), returns=STRING, duckdb=lambda call: _INITCAP)
def initcap(col: ColumnOrName) -> Column:
    """Lower case, but for a capital at the start and after each space."""
    return call("initcap", col)


# Trimming and padding


def _trimming(name: str, side: str, has_space: str) -> Definition:
    """Define a trim function. In SQL, the characters to remove come before the text."""

    def sql(call: Call) -> str:
        # DuckDB's one-argument form also removes Unicode's other spaces. Testing first is faster than either form.
        return f"{name}($2, $1)" if call.args[1:] else f"CASE WHEN {has_space} THEN {name}($1, ' ') ELSE $1 END"

    def label(call: Invocation) -> str:
        return f"TRIM({side} {' FROM '.join(call.labels)})" if call.labels[1:] else f"{name}({call.labels[0]})"

    return scalar(takes=(STRING, Optional(STRING)), returns=STRING, duckdb=sql, label=label)


@_trimming("trim", "BOTH", "starts_with($1, ' ') OR ends_with($1, ' ')")
def trim(col: ColumnOrName, trim: ColumnOrName | None = None) -> Column:
    """Remove spaces, or the characters of `trim`, from both ends."""
    return call("trim", *given(trim, col))


@_trimming("ltrim", "LEADING", "starts_with($1, ' ')")
def ltrim(col: ColumnOrName, trim: ColumnOrName | None = None) -> Column:
    """Remove spaces, or the characters of `trim`, from the start."""
    return call("ltrim", *given(trim, col))


@_trimming("rtrim", "TRAILING", "ends_with($1, ' ')")
def rtrim(col: ColumnOrName, trim: ColumnOrName | None = None) -> Column:
    """Remove spaces, or the characters of `trim`, from the end."""
    return call("rtrim", *given(trim, col))


@composite(lambda call: apply("trim", call.eval_mode, *reversed(call.args)), takes=(STRING, Optional(STRING)))
def btrim(str: ColumnOrName, trim: ColumnOrName | None = None) -> Column:
    """As `trim`."""
    return call("btrim", *given(str, trim))


def _padding(name: str) -> Definition:
    def takes(call: Invocation) -> tuple[Expr, ...]:
        kind = _text_or_bytes(*call.args[::2])
        return fitted(call, (kind, INT, Optional(kind, Literal(" " if kind == STRING else b"\0", kind))))

    @strict
    def pad_bytes(value: bytes, size: int, pad: bytes) -> bytes:
        kept, room = value[: max(size, 0)], max(size - len(value), 0)
        return (pad * room)[:room] + kept if name == "lpad" else kept + (pad * room)[:room]

    def sql(call: Call) -> str | InPython:
        if call.type == BINARY:
            return InPython(pad_bytes)
        if known(call.args[2]):
            return f"{name}($*)"
        return f"{name}($1, CASE WHEN $3 = '' AND $2 > length($1) THEN CAST(length($1) AS INTEGER) ELSE $2 END, $3)"

    return scalar(takes=takes, returns=_first_type, duckdb=sql, label=showing_default(3, " "))


@_padding("lpad")
def lpad(col: ColumnOrName, len: Column | int, pad: Column | str) -> Column:
    """Make the text `len` long, by padding its start or cutting its end."""
    return call("lpad", col, as_value(len), as_value(pad))


@_padding("rpad")
def rpad(col: ColumnOrName, len: Column | int, pad: Column | str) -> Column:
    """Make the text `len` long, by padding or cutting its end."""
    return call("rpad", col, as_value(len), as_value(pad))


# Measuring


def _byte_count(call: Call) -> str:
    return f"CAST({'strlen' if call.args[0].type == STRING else 'octet_length'}($1) AS INTEGER)"


@scalar(
    takes=(TEXT_OR_BYTES,),
    returns=INT,
    duckdb=lambda call: "CAST(length($1) AS INTEGER)" if call.args[0].type == STRING else _byte_count(call),
    aliases=("len", "char_length", "character_length"),
)
def length(col: ColumnOrName) -> Column:
    """Count the characters of text, trailing spaces included, or the bytes of a binary value."""
    return call("length", col)


def char_length(str: ColumnOrName) -> Column:
    """Another name for `length`."""
    return call("char_length", str)


def character_length(str: ColumnOrName) -> Column:
    """Another name for `length`."""
    return call("character_length", str)


@scalar(takes=(TEXT_OR_BYTES,), returns=INT, duckdb=_byte_count)
def octet_length(col: ColumnOrName) -> Column:
    """Count the bytes, as UTF-8."""
    return call("octet_length", col)


@scalar(takes=(TEXT_OR_BYTES,), returns=INT, duckdb=lambda call: f"({_byte_count(call)} * 8)")
def bit_length(col: ColumnOrName) -> Column:
    """Count the bits, as UTF-8."""
    return call("bit_length", col)


def _levenshtein_sql(call: Call) -> str:
    distance = "CAST(levenshtein($1, $2) AS INTEGER)"
    return (
        let(distance, lambda d: f"CASE WHEN {d} <= $3 THEN {d} WHEN {d} > $3 THEN -1 END")
        if call.args[2:]
        else distance
    )


@scalar(takes=(STRING, STRING, Optional(INT)), returns=INT, duckdb=_levenshtein_sql)
def levenshtein(left: ColumnOrName, right: ColumnOrName, threshold: int | None = None) -> Column:
    """The fewest edits that turn one text into the other, or -1 if that is over `threshold`."""
    return call("levenshtein", left, right, *given_values(threshold))


# Cutting


@strict
def _slice(value: AnyStr, position: int, size: int) -> AnyStr:
    start = len(value) + position if position < 0 else max(position - 1, 0)
    return value[max(start, 0) : max(start + size, 0)]


def _at_least_zero(call: Call, position: int) -> str:
    hole, value = f"${position + 1}", known(call.args[position])
    return hole if value is not None and value >= 0 else f"CASE WHEN {hole} < 0 THEN 0 ELSE {hole} END"


def _substring_sql(call: Call) -> str | InPython:
    if call.type == BINARY:
        return InPython(_slice)
    start = "$2" if known(call.args[1]) else "CASE WHEN $2 = 0 THEN 1 ELSE $2 END"
    return f"substring($1, {start}, {_at_least_zero(call, 2)})"


@scalar(
    takes=(TEXT_OR_BYTES, INT, Optional(INT, _TO_THE_END)),
    returns=_first_type,
    duckdb=_substring_sql,
    label=showing_default(3, _TO_THE_END.value),
    aliases=("substr",),
)
def substring(str: ColumnOrName, pos: ColumnOrName | int, len: ColumnOrName | int) -> Column:
    """`len` characters from `pos` on. A negative `pos` counts from the end."""
    return call("substring", str, as_number(pos), as_number(len))


def substr(str: ColumnOrName, pos: ColumnOrName, len: ColumnOrName | None = None) -> Column:
    """As `substring`, to the end unless `len` is given."""
    return call("substr", *given(str, pos, len))


@composite(
    lambda call: apply("substring", call.eval_mode, call.args[0], _ONE, call.args[1]), takes=(TEXT_OR_BYTES, INT)
)
def left(str: ColumnOrName, len: ColumnOrName) -> Column:
    """The first `len` characters."""
    return call("left", str, len)


@scalar(
    takes=(STRING, INT),
    returns=STRING,
    duckdb=lambda call: f"right($1, {_at_least_zero(call, 1)})",
    nulls=Nulls.STRICT_OR_MORE,
)
def right(str: ColumnOrName, len: ColumnOrName) -> Column:
    """The last `len` characters."""
    return call("right", str, len)


@strict
def _outer_parts(text: str, delimiter: str, count: int) -> str:
    # Occurrences may overlap, which rules out splitting.
    if not delimiter or not count:
        return ""
    found = _occurrence(text, delimiter, 1 if count > 0 else -1, abs(count))
    return text if not found else text[: found - 1] if count > 0 else text[found - 1 + len(delimiter) :]


def _substring_index_sql(call: Call) -> str | InPython:
    delimiter, count = map(known, call.args[1:])
    if not (delimiter and count) or any(delimiter.endswith(delimiter[:n]) for n in range(1, len(delimiter))):
        return InPython(_outer_parts)
    parts = f"string_split($1, $2)[{f':{count}' if count > 0 else f'{count}:'}]"
    return f"CASE WHEN $1 IS NOT NULL THEN concat_ws($2, {parts}) END"


@scalar(takes=(STRING, STRING, INT), returns=STRING, duckdb=_substring_index_sql)
def substring_index(str: ColumnOrName, delim: str, count: int) -> Column:
    """What comes before occurrence `count` of `delim`, or after it if `count` is negative."""
    return call("substring_index", str, as_value(delim), as_value(count))


def _split_part_sql(call: Call) -> str:
    if known(call.args[1]) and known(call.args[2]):
        return "split_part($*)"
    return (
        "CASE WHEN $1 IS NULL OR $2 IS NULL OR $3 IS NULL THEN NULL "
        f"WHEN $3 = 0 THEN {fail('INVALID_INDEX_OF_ZERO', 'Parts are counted from 1, or back from -1.')} "
        "WHEN $2 <> '' THEN split_part($1, $2, $3) WHEN $3 IN (1, -1) THEN $1 ELSE '' END"
    )


@scalar(
    takes=(STRING, STRING, INT),
    returns=STRING,
    duckdb=_split_part_sql,
    nulls=Nulls.STRICT_OR_MORE,
    fails=lambda call: not known(call.args[2]),
)
def split_part(src: ColumnOrName, delimiter: ColumnOrName, partNum: ColumnOrName) -> Column:
    """One of the parts between delimiters, or empty text if there are too few."""
    return call("split_part", src, delimiter, partNum)


# Searching


def _search(sql: str, on_bytes: Callable[[bytes, bytes], bool], python_operation: str) -> Definition:
    in_python = InPython(strict(on_bytes))
    return scalar(
        takes=lambda call: fitted(call, (_text_or_bytes(*call.args),) * 2),
        returns=BOOLEAN,
        duckdb=lambda call: sql if call.args[0].type == STRING else in_python,
        nulls=lambda call: Nulls.STRICT if call.args[0].type == STRING else Nulls.STRICT_OR_MORE,
        python_operations=(python_operation,),
    )


@_search("contains($1, $2)", bytes.__contains__, "str.contains")
def contains(left: ColumnOrName, right: ColumnOrName) -> Column:
    """Whether `right` occurs in `left`."""
    return call("contains", left, right)


@_search("starts_with($1, $2)", bytes.startswith, "str.startswith")
def startswith(str: ColumnOrName, prefix: ColumnOrName) -> Column:
    """Whether the text starts with `prefix`."""
    return call("startswith", str, prefix)


@_search("ends_with($1, $2)", bytes.endswith, "str.endswith")
def endswith(str: ColumnOrName, suffix: ColumnOrName) -> Column:
    """Whether the text ends with `suffix`."""
    return call("endswith", str, suffix)


@strict
def _occurrence(text: str, sought: str, start: int = 1, occurrence: int = 1) -> int:
    if occurrence <= 0:
        raise SparkRuntimeException(
            f"Occurrences are counted from 1, so there is none numbered {occurrence}.",
            "INVALID_PARAMETER_VALUE.OCCURRENCE",
        )
    if not sought or not start:
        return int(not sought)
    candidates = range(start - 1, len(text)) if start > 0 else range(len(text) + start, -1, -1)
    found = [index + 1 for index in candidates if text.startswith(sought, index)]
    return found[occurrence - 1] if occurrence <= len(found) else 0


def _instr_takes(call: Invocation) -> tuple[Expr, ...]:
    return fitted(call, (STRING, STRING, INT, Optional(INT, _ONE)) if call.args[2:] else (STRING, STRING))


@scalar(
    takes=_instr_takes,
    returns=INT,
    duckdb=lambda call: InPython(_occurrence) if call.args[2:] else "CAST(strpos($1, $2) AS INTEGER)",
    fails=lambda call: any((known(arg) or 0) <= 0 for arg in call.args[3:]),
    label=showing_default(4, 1),
)
def instr(
    str: ColumnOrName, substr: Column | str, start: Column | int | None = None, occurrence: Column | int | None = None
) -> Column:
    """Where `substr` occurs, or 0. A negative `start` searches backwards."""
    start = 1 if start is None and occurrence is not None else start
    return call("instr", str, as_value(substr), *given_values(start, occurrence))


def _locate_sql(call: Call) -> str:
    if known(call.args[2]) == 1:
        return "CAST(strpos($2, $1) AS INTEGER)"
    return (
        "CASE WHEN $3 IS NULL THEN 0 WHEN $1 IS NULL OR $2 IS NULL THEN NULL WHEN $3 < 1 THEN 0 WHEN $1 = '' THEN 1 "
        "ELSE CAST(coalesce(nullif(strpos(substring($2, $3), $1), 0) + $3 - 1, 0) AS INTEGER) END"
    )


@scalar(
    takes=(STRING, STRING, Optional(INT, _ONE)),
    returns=INT,
    duckdb=_locate_sql,
    nulls=lambda call: Nulls.IF_ANY if call.args[0].nullable or call.args[1].nullable else Nulls.NEVER,
    label=showing_default(3, 1),
    aliases=("position",),
)
def locate(substr: str, str: ColumnOrName, pos: int = 1) -> Column:
    """Where `substr` first occurs from `pos` on, or 0."""
    return call("locate", as_value(substr), str, as_value(pos))


def position(substr: ColumnOrName, str: ColumnOrName, start: ColumnOrName | None = None) -> Column:
    """As `locate`, with a column for each argument."""
    return call("position", *given(substr, str, start))


# Rewriting


@scalar(
    takes=(STRING, STRING, Optional(STRING, Literal("", STRING))),
    returns=STRING,
    duckdb="replace($*)",
    label=showing_default(3, ""),
)
def replace(src: ColumnOrName, search: ColumnOrName, replace: ColumnOrName | None = None) -> Column:
    """Replace each occurrence of `search`, or remove it."""
    return call("replace", *given(src, search, replace))


@scalar(takes=(STRING, STRING, STRING), returns=STRING, duckdb="translate($*)")
def translate(srcCol: ColumnOrName, matching: str, replace: str) -> Column:
    """Swap each character of `matching` for the one at its place in `replace`, or remove it if there is none."""
    return call("translate", srcCol, as_value(matching), as_value(replace))


@strict
def _overlaid(value: AnyStr, patch: AnyStr, position: int, size: int) -> AnyStr:
    rest = _slice(value, position + (len(patch) if size < 0 else size), _TO_THE_END.value)
    return patch[:0].join((_slice(value, 1, position - 1), patch, rest))


def _overlay_takes(call: Invocation) -> tuple[Expr, ...]:
    kind = _text_or_bytes(*call.args[:2])
    return fitted(call, (kind, kind, INT, Optional(INT, Literal(-1, INT))))


@scalar(
    takes=_overlay_takes, returns=_first_type, duckdb=lambda call: InPython(_overlaid), label=showing_default(4, -1)
)
def overlay(src: ColumnOrName, replace: ColumnOrName, pos: ColumnOrName | int, len: ColumnOrName | int = -1) -> Column:
    """Write `replace` over `len` characters from `pos` on; by default over as many as it has."""
    return call("overlay", src, replace, as_number(pos), as_number(len))


_REVERSIBLE = Kind("STRING, BINARY or ARRAY", (t.StringType, t.BinaryType, t.ArrayType), STRING)
_backwards = strict(lambda value: value[::-1])


def _reverse_sql(call: Call) -> str | InPython:
    if isinstance(call.type, t.ArrayType):
        return "list_reverse($1)"
    # DuckDB keeps a letter and its accents together.
    return InPython(_backwards) if call.type == BINARY else PartlyInPython(_backwards, NOT_ASCII, "reverse($1)")


@scalar(takes=(_REVERSIBLE,), returns=_first_type, duckdb=_reverse_sql)
def reverse(col: ColumnOrName) -> Column:
    """Text, bytes or an array, back to front."""
    return call("reverse", col)


# Characters and their numbers


@scalar(takes=(STRING,), returns=INT, duckdb="ascii($1)")
def ascii(col: ColumnOrName) -> Column:
    """The code point of the first character, or 0 for empty text."""
    return call("ascii", col)


@scalar(
    takes=(LONG,),
    returns=STRING,
    duckdb="CASE WHEN $1 < 0 THEN '' ELSE chr(CAST($1 % 256 AS INTEGER)) END",
    aliases=("chr",),
)
def char(col: ColumnOrName) -> Column:
    """The character whose code point is the number's lowest byte."""
    return call("char", col)


def chr(n: ColumnOrName) -> Column:
    """Another name for `char`."""
    return call("chr", n)
