"""Functions of LIKE patterns and regular expressions. DuckDB runs a constant pattern where RE2 agrees with Java."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.classes import BOOLEAN, INT, STRING
from acorn_db.errors import AnalysisException, IllegalArgumentException, SparkRuntimeException
from acorn_db.functions.column import Column, ColumnOrName, as_value, call
from acorn_db.functions.common.arguments import as_number, given, given_values, known, showing_default
from acorn_db.functions.common.python_fallback import PartlyInPython, strict
from acorn_db.functions.registry import Definition, InPython, Label, apply, composite, scalar
from acorn_db.functions.signature import Invocation, Optional, Takes, fitted
from acorn_db.ir.expr import Call, Expr, Literal, Nulls
from acorn_db.jvm.regex import Pattern, Re2, for_python, for_re2, replacement_parts
from acorn_db.sqlgen.duckdb import quote

_ONE = Literal(1, INT)
_LAST_RE2_GROUP = 9

# LIKE


def _like_takes(call: Invocation) -> tuple[Expr, ...]:
    """Check and return the arguments of LIKE.

    The default escape character is left out, so that equivalent predicates compare equal.
    """
    args = fitted(call, (STRING, STRING, Optional(STRING)))
    if args[2:] and len(known(args[2]) or "") != 1:
        raise AnalysisException("The escape of LIKE must be a literal of one character.", "INVALID_ESCAPE_CHAR")
    return args[:2] if _escape(args) == "\\" else args


def _escape(args: tuple[Expr, ...]) -> str:
    return str(known(args[2])) if args[2:] else "\\"


@lru_cache(maxsize=1024)
def _like_regex(pattern: str, escape: str) -> re.Pattern[str] | None:
    pieces = []
    for token in re.findall(f"{re.escape(escape)}?.", pattern, re.DOTALL):
        if token[0] == escape and token[1:] not in ("%", "_", escape):
            return None
        pieces.append({"%": ".*", "_": "."}.get(token) or re.escape(token[-1]))
    return re.compile("".join(pieces), re.DOTALL)


@strict
def _is_like(text: str, pattern: str, escape: str = "\\") -> bool:
    regex = _like_regex(pattern, escape)
    if regex is None:
        raise AnalysisException(
            f"In the pattern {pattern!r}, {escape} must come before %, _ or itself.", "INVALID_FORMAT.ESC_IN_THE_MIDDLE"
        )
    return regex.fullmatch(text) is not None


def _like_fails(call: Call | Invocation) -> bool:
    pattern = known(call.args[1])
    return pattern is None or _like_regex(pattern, _escape(call.args)) is None


def _like_sql(call: Call) -> str | InPython:
    escape = _escape(call.args)
    if _like_fails(call):
        return PartlyInPython(_is_like, f"contains($2, {quote(escape)})", otherwise="($1 LIKE $2)")
    return f"($1 LIKE $2 ESCAPE {quote(escape)})" if escape in known(call.args[1]) else "($1 LIKE $2)"


def _like_label(call: Invocation) -> str:
    escape = _escape(call.args)
    label = f"{call.labels[0]} LIKE {call.labels[1]}"
    if escape != "\\":
        label += f" ESCAPE '{escape}'"
    return label


@scalar(takes=_like_takes, returns=BOOLEAN, duckdb=_like_sql, fails=_like_fails, label=_like_label)
def like(str: ColumnOrName, pattern: ColumnOrName, escapeChar: Column | None = None) -> Column:
    """Whether the text fits a pattern in which `%` is any run of characters and `_` any one."""
    return call("like", str, pattern, *given(escapeChar))


def _like_in_lower_case(call: Invocation) -> Expr:
    def lowered(arg: Expr) -> Expr:
        return (
            Literal(arg.value.lower(), STRING)
            if isinstance(arg, Literal) and arg.value
            else apply("lower", call.eval_mode, arg)
        )

    return apply("like", call.eval_mode, *map(lowered, call.args[:2]), *call.args[2:])


@composite(_like_in_lower_case, takes=_like_takes, label="ilike($1, $2)")
def ilike(str: ColumnOrName, pattern: ColumnOrName, escapeChar: Column | None = None) -> Column:
    """As `like`, whatever the case of the letters."""
    return call("ilike", str, pattern, *given(escapeChar))


# Regular expressions


def _regex_function(
    *,
    takes: Takes,
    returns: t.DataType,
    sql: Callable[..., str | None],
    python: Callable[..., Any],
    accepts: Callable[..., bool] = lambda pattern, *further: True,
    nulls: Nulls = Nulls.STRICT,
    label: Label | None = None,
    aliases: tuple[str, ...] = (),
) -> Definition:
    """Define a function of text, a regular expression and further arguments.

    `python` takes the text, the `Pattern` and the further arguments. `accepts` and `sql` take the pattern and the
    further arguments, when these are constants. `accepts` returns whether no row can fail. `sql` returns a template if
    RE2 gives exactly Java's result.
    """
    in_python = strict(lambda text, source, *further: python(text, for_python(source), *further))

    def form(call: Call) -> str | InPython:
        source, *further = map(known, call.args[1:])
        regex = None if None in (source, *further) else for_re2(source)
        if not regex or not accepts(regex, *further):
            return InPython(in_python)
        template = sql(regex, *further)
        if not template:
            return InPython(in_python)
        if regex.unless:
            return PartlyInPython(in_python, f"regexp_matches($1, {quote(regex.unless)})", template)
        return template

    def fails(call: Invocation) -> bool:
        source, *further = map(known, call.args[1:])
        try:
            return source is None or not accepts(for_re2(source) or for_python(source), *further)
        except IllegalArgumentException:
            return True

    return scalar(takes=takes, returns=returns, duckdb=form, fails=fails, nulls=nulls, label=label, aliases=aliases)


def _repeats_as_java(regex: Re2) -> bool:
    """Whether DuckDB finds the same matches as Java after the first one.

    DuckDB treats empty matches differently, and does not see the text before the point where it resumes.
    """
    return not (regex.may_be_empty or regex.looks_behind)


def _matches_sql(regex: Re2) -> str:
    # DuckDB turns a simple pattern into LIKE, and then mistakes an empty part for an anchor. Empty parts come from
    # `(?:)` or from equal alternatives. DuckDB does not rewrite a capturing group.
    may_have_empty_part = "(?:" in regex.pattern or "|" in regex.pattern
    return f"regexp_matches($1, {quote(f'({regex.pattern})' if may_have_empty_part else regex.pattern)})"


@_regex_function(
    takes=(STRING, STRING),
    returns=BOOLEAN,
    sql=_matches_sql,
    python=lambda text, pattern: pattern.compiled.search(text) is not None,
    label=lambda call: f"{call.name.upper()}({', '.join(call.labels)})",
    aliases=("regexp", "regexp_like"),
)
def rlike(str: ColumnOrName, regexp: ColumnOrName) -> Column:
    """Whether a regular expression matches any part of the text."""
    return call("rlike", str, regexp)


def regexp(str: ColumnOrName, regexp: ColumnOrName) -> Column:
    """Another name for `rlike`."""
    return call("regexp", str, regexp)


def regexp_like(str: ColumnOrName, regexp: ColumnOrName) -> Column:
    """Another name for `rlike`."""
    return call("regexp_like", str, regexp)


def _split(text: str, pattern: Pattern, limit: int) -> list[str]:
    cuts = [found.span() for found in pattern.matches(text) if found.end()]
    if not pattern.compiled.pattern:
        cuts = cuts[:-1]
    edges = [(0, 0), *(cuts[: limit - 1] if limit > 0 else cuts), (len(text), len(text))]
    return [text[start:end] for (_, start), (end, _) in itertools.pairwise(edges)]


def _split_sql(regex: Re2, limit: int) -> str | None:
    if limit > 0:
        return None
    if not regex.pattern:
        return "CASE WHEN $1 = '' THEN [''] ELSE string_split($1, '') END"
    if regex.literal:
        return f"string_split($1, {quote(regex.literal)})"
    return f"string_split_regex($1, {quote(regex.pattern)})" if _repeats_as_java(regex) else None


@_regex_function(
    takes=(STRING, STRING, Optional(INT, Literal(-1, INT))),
    returns=t.ArrayType(STRING, containsNull=False),
    sql=_split_sql,
    python=_split,
    label=showing_default(3, -1),
)
def split(str: ColumnOrName, pattern: Column | str, limit: ColumnOrName | int = -1) -> Column:
    """The parts between the matches of a regular expression; at most `limit` of them, if that is positive."""
    return call("split", str, as_value(pattern), as_number(limit))


def _replace_takes(call: Invocation) -> tuple[Expr, ...]:
    args = fitted(call, (STRING, STRING, STRING, Optional(INT, _ONE)))
    if args[3].columns:
        call.mismatch("the position must be a constant", "NON_FOLDABLE_INPUT")
    if (position := known(args[3])) is not None and position < 1:
        call.mismatch("the position must be at least 1", "VALUE_OUT_OF_RANGE")
    return args


def _replace(text: str, pattern: Pattern, replacement: str, position: int) -> str:
    kept, text = text[: position - 1], text[position - 1 :]
    if position > 1 and not text:
        return kept
    parts = replacement_parts(replacement, pattern.groups, pattern.names)
    pieces, done = [kept], 0
    for found in pattern.matches(text):
        if parts is None:
            raise SparkRuntimeException(
                f"The replacement {replacement!r} names a group that the pattern lacks, or has a lone $ or \\.",
                "INVALID_REGEXP_REPLACE",
            )
        pieces += [text[done : found.start()], *(p if isinstance(p, str) else found[p] or "" for p in parts)]
        done = found.end()
    return "".join(pieces) + text[done:]


def _is_replacement(pattern: Re2 | Pattern, replacement: str | None, position: int | None) -> bool:
    return replacement is not None and replacement_parts(replacement, pattern.groups, pattern.names) is not None


def _replace_sql(regex: Re2, replacement: str, position: int) -> str | None:
    parts = replacement_parts(replacement, regex.groups, regex.names) or []
    groups = [part for part in parts if isinstance(part, int)]
    # RE2 skips an empty match that follows another match.
    if position != 1 or (regex.may_be_empty and not regex.anchored) or max(groups, default=0) > _LAST_RE2_GROUP:
        return None
    if regex.literal and not groups:
        return f"replace($1, {quote(regex.literal)}, {quote(''.join(map(str, parts)))})"
    rewrite = "".join(part.replace("\\", "\\\\") if isinstance(part, str) else f"\\{part}" for part in parts)
    return f"regexp_replace($1, {quote(regex.pattern)}, {quote(rewrite)}, 'g')"


@_regex_function(
    takes=_replace_takes,
    returns=STRING,
    sql=_replace_sql,
    python=_replace,
    accepts=_is_replacement,
    label=showing_default(4, 1),
)
def regexp_replace(
    string: ColumnOrName, pattern: Column | str, replacement: Column | str, position: Column | int | None = None
) -> Column:
    """Replace each match from `position` on. In the replacement, `$1` is the first group."""
    return call("regexp_replace", string, as_value(pattern), as_value(replacement), *given_values(position))


def _has_group(pattern: Re2 | Pattern, index: int | None) -> bool:
    return index is not None and 0 <= index <= pattern.groups


def _group(found: re.Match[str] | None, index: int) -> str:
    if found and not 0 <= index <= found.re.groups:
        raise SparkRuntimeException(
            f"There is no group {index} in a pattern that has {found.re.groups}.",
            "INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX",
        )
    return (found and found[index]) or ""


def _extract_sql(regex: Re2, index: int) -> str | None:
    return f"regexp_extract($1, {quote(regex.pattern)}, {index})" if index <= _LAST_RE2_GROUP else None


@_regex_function(
    takes=(STRING, STRING, Optional(INT, _ONE)),
    returns=STRING,
    sql=_extract_sql,
    python=lambda text, pattern, index: _group(pattern.compiled.search(text), index),
    accepts=_has_group,
    label=showing_default(3, 1),
)
def regexp_extract(str: ColumnOrName, pattern: str, idx: int) -> Column:
    """Group `idx` of the first match, or empty text if there is none."""
    return call("regexp_extract", str, as_value(pattern), as_value(idx))


def _extract_all_sql(regex: Re2, index: int) -> str | None:
    found = f"regexp_extract_all($1, {quote(regex.pattern)}, {index})"
    return f"list_transform({found}, lambda found: coalesce(found, ''))" if _repeats_as_java(regex) else None


@_regex_function(
    takes=(STRING, STRING, Optional(INT, _ONE)),
    returns=t.ArrayType(STRING),
    sql=_extract_all_sql,
    python=lambda text, pattern, index: [_group(found, index) for found in pattern.matches(text)],
    accepts=_has_group,
    label=showing_default(3, 1),
)
def regexp_extract_all(str: ColumnOrName, regexp: ColumnOrName, idx: Column | int | None = None) -> Column:
    """Group `idx` of every match; by default the first group."""
    return call("regexp_extract_all", str, regexp, *given_values(idx))


def _count_sql(regex: Re2) -> str | None:
    return f"CAST(len(regexp_extract_all($1, {quote(regex.pattern)})) AS INTEGER)" if _repeats_as_java(regex) else None


@_regex_function(
    takes=(STRING, STRING), returns=INT, sql=_count_sql, python=lambda text, pattern: len(list(pattern.matches(text)))
)
def regexp_count(str: ColumnOrName, regexp: ColumnOrName) -> Column:
    """Count the matches of a regular expression."""
    return call("regexp_count", str, regexp)


@_regex_function(
    takes=(STRING, STRING),
    returns=STRING,
    sql=lambda regex: f"nullif({_extract_sql(regex, 0)}, '')",
    python=lambda text, pattern: _group(pattern.compiled.search(text), 0) or None,
    nulls=Nulls.STRICT_OR_MORE,
)
def regexp_substr(str: ColumnOrName, regexp: ColumnOrName) -> Column:
    """The first match, or NULL if there is none."""
    return call("regexp_substr", str, regexp)


def _position_sql(regex: Re2, index: int) -> str:
    before = f"regexp_extract($1, {quote(f'^((?s:.*?))(?:{regex.pattern})')}, 1)"
    return f"CAST({_matches_sql(regex)} AS INTEGER) * CAST(length({before}) + 1 AS INTEGER)"


@_regex_function(
    takes=(STRING, STRING, Optional(INT, Literal(0, INT))),
    returns=INT,
    sql=_position_sql,
    python=lambda text, pattern, index: found.start() + 1 if (found := pattern.compiled.search(text)) else 0,
    label=showing_default(3, 0),
)
def regexp_instr(str: ColumnOrName, regexp: ColumnOrName, idx: int | Column | None = None) -> Column:
    """Where the first match starts, counted from 1, or 0 if there is none. As in Spark, `idx` changes nothing."""
    return call("regexp_instr", str, regexp, *given_values(idx))
