"""Translates Java's date and time patterns, such as `yyyy-MM-dd HH:mm`, to DuckDB SQL that prints and parses.

`printed` and `parsed` take SQL and return SQL. With a zone the timestamp is a TIMESTAMPTZ; with None, a TIMESTAMP.
"""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NoReturn

from acorn_db.errors import SparkRuntimeException, SparkUpgradeException, unsupported
from acorn_db.sqlgen.duckdb import let, quote
from acorn_db.sqlgen.time_zones import fixed_offset, from_local, to_local

DEFAULT_PATTERN = "yyyy-MM-dd HH:mm:ss"

_TOKEN = re.compile(r"'(?:[^']|'')*'|([a-zA-Z])\1*|.", re.DOTALL)
_FIELD = re.compile(r"y{1,6}|[MLEQqGz]{1,4}|[dHhKkms]{1,2}|D{1,3}|S{1,9}|[aFO]|OOOO|VV|[XxZ]{1,5}")
_SPARK_2_LETTERS = frozenset("GyYMLwWDdFEuaHkKhmsSzZX")
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)

# The fields that strftime and strptime share with Java, and the text on which strptime agrees with it.
_SHARED = {
    "yyyy": ("%Y", "[0-9]{4}"),
    "MMM": ("%b", f"(?:{'|'.join(month[:3] for month in _MONTHS)})"),
    "MMMM": ("%B", f"(?:{'|'.join(_MONTHS)})"),
    "a": ("%p", "[AP]M"),
    **{letter * 2: (f"%{code}", "[0-9]{2}") for letter, code in zip("MdHhms", "mdHIMS", strict=True)},
    **{letter: (f"%-{code}", "[0-9]{1,2}") for letter, code in zip("MdHhms", "mdHIMS", strict=True)},
}


@dataclass(frozen=True)
class _Token:
    """A field such as `MM`, a bracket of an optional section, or else literal `text`."""

    field: str = ""
    text: str = ""

    @property
    def is_number(self) -> bool:
        return bool(re.fullmatch("[ydDHhKkmsS]+|MM?", self.field))

    @property
    def varies_in_width(self) -> bool:
        return self.is_number and not re.fullmatch("[yMdHhKkms]{2}|DDD|S", self.field)


@lru_cache(maxsize=256)
def _tokens(pattern: str, parsing: bool) -> tuple[_Token, ...]:
    """Split a pattern into tokens, closing any optional section that is left open. Raises if Spark refuses it."""
    tokens, depth = [], 0
    for found in _TOKEN.finditer(pattern):
        written = found[0]
        if found[1]:
            if not _FIELD.fullmatch(written) or (parsing and written[0] in "EFQq"):
                _refuse(pattern, written)
            tokens.append(_Token(written.replace("L", "M").replace("q", "Q")))
        elif written in ("'", "{", "}", "#") or (written == "]" and not depth):
            _refuse(pattern, written)
        elif written in ("[", "]"):
            depth += 1 if written == "[" else -1
            tokens.append(_Token(written))
        else:
            tokens.append(_Token(text=(written[1:-1].replace("''", "'") or "'") if written[0] == "'" else written))
    return (*tokens, *[_Token("]")] * depth)


def _refuse(pattern: str, part: str) -> NoReturn:
    """Raise Spark's error for a bad part of a pattern. The error differs if Spark 2 would have accepted it."""
    message = f"{part} is not allowed here in the date and time pattern {pattern!r}."
    unquoted = re.sub("'[^']*'", "", pattern)
    if set(re.findall("[a-zA-Z']", unquoted)) <= _SPARK_2_LETTERS:
        raise SparkUpgradeException(
            f"{message} Spark 2 accepted it.", "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_PATTERN_RECOGNITION"
        )
    raise SparkRuntimeException(
        f"{message} Put literal text in single quotes.", "INVALID_DATETIME_PATTERN.WITH_SUGGESTION"
    )


def _once(sql: str, body: Callable[[str], str], name: str) -> str:
    """As `let`, but without a lambda if `sql` is a bare name or a placeholder that the back end binds."""
    return body(sql) if re.fullmatch(r"[$\w]+", sql) else let(sql, body, name)


# Printing


def printed(sql: str, pattern: str, zone: str | None) -> str:
    """SQL for the text of the timestamp `sql`."""
    tokens = _tokens(pattern, parsing=False)
    fields = {token.field for token in tokens}
    has_era = any(field.startswith("G") for field in fields)

    def text(wall: str, offset: str) -> str:
        def joined(usual_year: bool) -> str:
            pieces: list[str] = []
            coded = [(_strftime_code(token, usual_year), token.field) for token in tokens]
            for by_strftime, run in itertools.groupby(coded, lambda pair: pair[0] is not None):
                if not by_strftime:
                    pieces += [_field_text(field, wall, offset, zone, has_era) for _, field in run]
                elif codes := "".join(code or "" for code, _ in run):
                    pieces.append(f"strftime({wall}, {quote(codes)})")
            return " || ".join(pieces) or f"CASE WHEN {wall} IS NOT NULL THEN '' END"

        if "yyyy" not in fields:
            return f"({joined(usual_year=False)})"
        usual = f"{wall} >= TIMESTAMP '0001-01-01' AND {wall} < TIMESTAMP '10000-01-01'"
        return f"CASE WHEN {usual} THEN {joined(usual_year=True)} ELSE {joined(usual_year=False)} END"

    if zone is None:
        return _once(sql, lambda wall: text(wall, "NULL"), "clock")
    if (seconds := fixed_offset(zone)) is not None or not any(field.startswith(tuple("XxZO")) for field in fields):
        return let(to_local(sql, zone), lambda wall: text(wall, f"({seconds})"), "clock")
    return _once(
        sql,
        lambda at: let(
            to_local(at, zone), lambda wall: text(wall, f"((epoch_us({wall}) - epoch_us({at})) // 1000000)"), "clock"
        ),
        "instant",
    )


def _strftime_code(token: _Token, usual_year: bool) -> str | None:
    """The code with which strftime prints the token as Java does, or None if it has none."""
    if token.field in ("", "[", "]"):
        return token.text.replace("%", "%%")
    if token.field in _SHARED and (usual_year or token.field != "yyyy"):
        return _SHARED[token.field][0]
    if token.field[0] == "E":
        return "%A" if token.field == "EEEE" else "%a"
    return {"SSS": "%g", "SSSSSS": "%f", "D": "%-j", "DDD": "%j"}.get(token.field)


def _field_text(field: str, wall: str, offset: str, zone: str | None, has_era: bool) -> str:
    """SQL that prints one field for which strftime has no code."""
    letter, count = field[0], len(field)
    year = f"CASE WHEN year({wall}) < 1 THEN 1 - year({wall}) ELSE year({wall}) END" if has_era else f"year({wall})"
    numbers = {
        "D": f"dayofyear({wall})",
        "F": f"(day({wall}) - 1) % 7 + 1",
        "K": f"hour({wall}) % 12",
        "k": f"(hour({wall}) + 23) % 24 + 1",
        "Q": f"quarter({wall})",
    }
    match field:
        case "yy":
            return f"printf('%02d', abs({year}) % 100)"
        case "QQQ":
            return f"'Q' || quarter({wall})"
        case "QQQQ":
            return f"['1st', '2nd', '3rd', '4th'][quarter({wall})] || ' quarter'"
        case _ if letter == "y":
            too_long = f" WHEN {year} >= {10**count} THEN '+'" if count >= 4 else ""
            return f"CASE WHEN {year} < 0 THEN '-'{too_long} ELSE '' END || printf('%0{count}d', abs({year}))"
        case _ if letter in numbers:
            return f"printf('%0{count}d', {numbers[letter]})"
        case _ if letter == "S":
            return f"left(strftime({wall}, '%f000'), {count})"
        case _ if letter == "G":
            before, after = ("Before Christ", "Anno Domini") if count == 4 else ("BC", "AD")
            return f"CASE year({wall}) < 1 WHEN true THEN '{before}' WHEN false THEN '{after}' END"
        case _ if zone is not None and letter in "XxZO":
            return f"CASE WHEN {wall} IS NOT NULL THEN {_offset_text(field, offset)} END"
        case _ if zone is not None and (field == "VV" or (field in "zzz" and zone in ("UTC", "GMT"))):
            return f"CASE WHEN {wall} IS NOT NULL THEN {quote(zone)} END"
    raise unsupported(f"the pattern {field} for a time in {zone or 'no zone'}", "Print the offset, with XXX.")


def _as_x(field: str) -> str:
    """The field of X or O that a field of Z stands for. Any other field is returned as it is."""
    return {"Z": "xx", "ZZ": "xx", "ZZZ": "xx", "ZZZZ": "OOOO", "ZZZZZ": "XXXXX"}.get(field, field)


def _offset_text(field: str, seconds: str) -> str:
    """SQL that prints a zone's offset, given in `seconds`."""
    field = _as_x(field)
    count, named = len(field), field[0] == "O"
    colon = ":" if named or count in (3, 5) else ""
    prefix = "GMT" if named else ""

    def part(value: str, unless_zero: str = "") -> str:
        text = f"printf('{colon}%02d', {value})"
        return f"CASE WHEN {unless_zero} = 0 THEN '' ELSE {text} END" if unless_zero else text

    minute, second = f"abs({seconds}) // 60 % 60", f"abs({seconds}) % 60"
    pieces = [
        f"CASE WHEN {seconds} < 0 THEN '{prefix}-' ELSE '{prefix}+' END",
        f"printf('{'%d' if field == 'O' else '%02d'}', abs({seconds}) // 3600)",
        part(minute, unless_zero=minute if count == 1 else ""),
    ]
    if named or count > 3:
        pieces.append(part(second, unless_zero=second))
    text = " || ".join(pieces)
    return text if field[0] == "x" else f"CASE WHEN {seconds} = 0 THEN '{'GMT' if named else 'Z'}' ELSE {text} END"


# Parsing


def parsed(sql: str, pattern: str, zone: str | None) -> str:
    """SQL for the timestamp that the text `sql` spells, or for NULL if it does not fit the pattern."""
    tokens = _without_unmatchable_sections(_tokens(pattern, parsing=True))
    pairs = itertools.pairwise((*tokens, _Token()))
    fields = [(token.field, following) for token, following in pairs if token.field not in ("", "[", "]")]
    readings = [_reading(field, f"parts.f{n}", following) for n, (field, following) in enumerate(fields)]
    if zone is not None and any(reading.unit == "offset" for reading in readings):
        return _once(sql, lambda text: _by_parts(text, tokens, readings, zone), "written")

    def wall_clock(text: str) -> str:
        general = _by_parts(text, tokens, readings, None)
        usual = _by_strptime(text, tokens, sorted(reading.unit for reading in readings))
        return f"coalesce({usual}, {general})" if usual else general

    wall = _once(sql, wall_clock, "written")
    return wall if zone is None else from_local(wall, zone)


def _without_unmatchable_sections(tokens: tuple[_Token, ...]) -> tuple[_Token, ...]:
    """Leave out each optional section that starts with a number for which the numbers before it leave no digits."""
    kept: list[_Token] = []
    depth = 0
    for token, following in itertools.pairwise((*tokens, _Token())):
        if depth:
            depth += {"[": 1, "]": -1}.get(token.field, 0)
        elif token.field == "[" and following.is_number and _takes_all_digits(kept):
            depth = 1
        else:
            kept.append(token)
    return tuple(kept)


def _takes_all_digits(tokens: list[_Token]) -> bool:
    """Whether the tokens end in a run of numbers of which one has no greatest width."""
    run = itertools.takewhile(lambda token: token.is_number and not token.field.startswith("SS"), reversed(tokens))
    return any(token.varies_in_width and token.field != "DD" for token in run)


def _by_strptime(text: str, tokens: tuple[_Token, ...], units: list[str]) -> str | None:
    """Fast SQL that parses text of the usual shape with strptime, or None if the pattern does not allow it.

    A regular expression guards it, because strptime is more lenient than Java and has other defaults.
    """
    if len(set(units)) < len(units) or not {"year", "month", "day"} <= set(units):
        return None
    if ("clock_hour" in units) != ("afternoon" in units) or {"clock_hour", "hour"} <= set(units):
        return None
    codes, shape = "", ""
    for token, following in itertools.pairwise((*tokens, _Token())):
        if token.field in _SHARED and not (len(token.field) == 1 and token.is_number and following.is_number):
            code, regex = _SHARED[token.field]
        elif token.field and token.field in "SSSSSS" and not following.is_number:
            code, regex = "%f", f"[0-9]{{1,{len(token.field)}}}"
        elif token.text and not token.text[0].isdigit():
            code, regex = token.text.replace("%", "%%"), _escaped(token.text)
        else:
            return None
        codes, shape = codes + code, shape + regex
    if _is_ambiguous(tokens):
        return None
    return f"CASE WHEN regexp_full_match({text}, {quote(shape)}) THEN try_strptime({text}, {quote(codes)}) END"


def _escaped(text: str) -> str:
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", text)


def _is_ambiguous(tokens: tuple[_Token, ...]) -> bool:
    """Whether Java can parse no text with the pattern, because a run of numbers has two of varying width.

    Java gives all spare digits to the first, so the second never gets any. A fraction of varying width takes no more
    digits than it has letters, and so ends the run.
    """
    takes_spare_digits = False
    for token in tokens:
        if token.varies_in_width and takes_spare_digits:
            return True
        if not token.is_number:
            takes_spare_digits = False
        elif token.varies_in_width:
            takes_spare_digits = not token.field.startswith("S")
    return False


@dataclass(frozen=True)
class _Reading:
    """How one field is parsed. `value` and `valid` are SQL, and NULL where an optional section was left out."""

    unit: str
    regex: str
    value: str
    valid: str = "true"


_NUMBERS = {
    "M": ("month", 1, 12),
    "d": ("day", 1, 31),
    "D": ("day_of_year", 1, 366),
    "H": ("hour", 0, 23),
    "k": ("hour", 1, 24),
    "K": ("clock_hour", 0, 11),
    "h": ("clock_hour", 1, 12),
    "m": ("minute", 0, 59),
    "s": ("second", 0, 59),
}


def _reading(field: str, text: str, following: _Token) -> _Reading:
    """How to parse `field`, whose matched text is the SQL `text`."""
    field = _as_x(field)
    letter, count, number = field[0], len(field), f"TRY_CAST({text} AS INTEGER)"
    match field:
        case "yy":
            return _Reading("year", "[0-9]{2}", f"2000 + {number}")
        case "y" | "yyy":
            return _Reading("year", f"-?[0-9]{{{count},9}}", number)
        case _ if letter == "y":
            return _Reading("year", f"[0-9]{{{count}}}|-[0-9]{{{count},9}}|\\+[0-9]{{{count + 1},9}}", number)
        case "MMM" | "MMMM":
            names = " ".join(month[:3].lower() for month in _MONTHS)
            return _Reading(
                "month", _SHARED[field][1], f"strpos('{names}', lower(left(nullif({text}, ''), 3))) // 4 + 1"
            )
        case "a":
            return _Reading("afternoon", "[AP]M", f"CAST(upper(nullif({text}, '')) = 'PM' AS INTEGER)")
        case _ if letter == "S":
            # Java takes all the digits that it may, and gives none back to a number that follows.
            least = count if following.is_number or following.text[:1].isdigit() else 1
            return _Reading("micros", f"[0-9]{{{least},{count}}}", f"CAST(rpad(nullif({text}, ''), 6, '0') AS INTEGER)")
        case _ if letter in _NUMBERS:
            unit, least, most = _NUMBERS[letter]
            regex = "0*[0-9]{1,3}" if count == 1 else "[0-9]{2,3}" if field == "DD" else f"[0-9]{{{count}}}"
            value = f"{number} % {most}" if letter in "kh" else number
            return _Reading(unit, regex, value, f"{number} BETWEEN {least} AND {most}")
        case _ if letter in "Xx":
            return _offset_reading(field, text)
    raise unsupported(f"the pattern {field} in parsing", "Remove that part of the text first, with regexp_replace().")


def _offset_reading(field: str, text: str) -> _Reading:
    part = ":[0-5][0-9]" if len(field) in (3, 5) else "[0-5][0-9]"
    regex = "[+-][0-9]{2}"
    if len(field) > 1:
        regex += part
    if len(field) == 1 or len(field) > 3:
        regex += f"(?:{part})?"
    if field[0] == "X":
        regex += "|Z"
    hhmmss = f"rpad(replace(substring(nullif({text}, ''), 2), ':', ''), 6, '0')"
    size = " + ".join(
        f"CAST(substring({hhmmss}, {at}, 2) AS INTEGER) * {unit}" for at, unit in ((1, 3600), (3, 60), (5, 1))
    )
    value = f"CASE WHEN starts_with({text}, '-') THEN -1 ELSE 1 END * ({size})"
    return _Reading("offset", regex, value, f"{hhmmss} <= '180000'")


def _by_parts(text: str, tokens: tuple[_Token, ...], readings: list[_Reading], zone: str | None) -> str:
    """General SQL that parses with one regular expression, which has a group for each field."""
    if _is_ambiguous(tokens):
        return f"CAST(NULL AS {'TIMESTAMPTZ' if zone else 'TIMESTAMP'})"
    groups = (f"({reading.regex})" for reading in readings)
    brackets = {"[": "(?:", "]": ")?"}
    shape = "".join(_escaped(token.text) or brackets.get(token.field) or next(groups) for token in tokens)
    # One group more than there are fields, as DuckDB wants at least one.
    regex, names = quote(f"(?i)^{shape}()$"), [f"f{n}" for n in range(len(readings) + 1)]
    moment = let(f"regexp_extract({text}, {regex}, {names})", lambda _: _assembled(readings, zone), "parts")
    return f"CASE WHEN regexp_matches({text}, {regex}) THEN {moment} END"


def _assembled(readings: list[_Reading], zone: str | None) -> str:
    """SQL that builds the timestamp from its parsed fields. It is NULL if they are out of range or disagree."""
    values: dict[str, list[str]] = defaultdict(list)
    for reading in readings:
        values[reading.unit].append(f"({reading.value})")
    for hour in values["hour"]:
        if values["afternoon"]:
            values["afternoon"].append(f"({hour} // 12)")
        if values["clock_hour"]:
            values["clock_hour"].append(f"({hour} % 12)")

    def unit(name: str, default: object = 0) -> str:
        return f"coalesce({', '.join(values[name])}, {default})" if values[name] else str(default)

    year = unit("year", 1970)
    date = f"make_date({year}, {unit('month', 1)}, {unit('day', 1)})"
    checks = [reading.valid for reading in readings]
    if values["day_of_year"]:
        counted = f"(make_date({year}, 1, 1) + {unit('day_of_year', 'NULL')} - 1)"
        checks += [f"{name}({counted}) = {unit(name, 'NULL')}" for name in ("month", "day")]
        checks.append(f"year({counted}) = {year}")
        date = f"coalesce({counted}, {date})"
    # A unit that the text gives twice must have the same value both times.
    checks += [f"{a} = {b}" for given in values.values() for a, b in itertools.combinations(given, 2)]

    hour = unit("hour", f"{unit('afternoon')} * 12 + {unit('clock_hour')}")
    seconds = f"CAST((({hour}) * 60 + {unit('minute')}) * 60 + {unit('second')} AS BIGINT)"
    moment = f"(CAST({date} AS TIMESTAMP) + to_microseconds({seconds} * 1000000 + {unit('micros')}))"
    if zone is not None:
        stated = f"make_timestamptz(epoch_us({moment}) - CAST({unit('offset', 'NULL')} AS BIGINT) * 1000000)"
        moment = f"coalesce({stated}, {from_local(moment, zone)})"
    valid = " AND ".join(check for check in checks if check != "true") or "true"
    return f"try(CASE WHEN ({valid}) IS NOT FALSE THEN {moment} END)"
