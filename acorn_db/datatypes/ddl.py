"""Parses Spark's DDL for types: `map<string, int>`, or a list of fields such as `id bigint not null, name string`."""

from __future__ import annotations

import re
from typing import NoReturn

from acorn_db import errors
from acorn_db.datatypes import classes as T
from acorn_db.datatypes.classes import DataType, StructField, StructType

MAX_PRECISION = 38

_TOKEN = re.compile(
    r"""(?:\s+|--[^\n]*|/\*.*?\*/)*+
        (\w+ | `(?:[^`]|``)*` | '(?:[^'\\]|\\.|'')*' | "(?:[^"\\]|\\.|"")*" | . | \Z)""",
    re.VERBOSE | re.DOTALL,
)
_NAME = re.compile(r"\d*[A-Za-z_]\w*", re.ASCII)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "0": "\0", "Z": "\x1a", "%": r"\%", "_": r"\_"}
_PLAIN_TYPES: dict[str, DataType] = {
    "void": T.NULL,
    "boolean": T.BOOLEAN,
    "tinyint": T.BYTE,
    "byte": T.BYTE,
    "smallint": T.SHORT,
    "short": T.SHORT,
    "int": T.INT,
    "integer": T.INT,
    "bigint": T.LONG,
    "long": T.LONG,
    "float": T.FLOAT,
    "real": T.FLOAT,
    "double": T.DOUBLE,
    "binary": T.BINARY,
    "date": T.DATE,
    "timestamp_ltz": T.TIMESTAMP,
    "timestamp_ntz": T.TIMESTAMP_NTZ,
}


def parse_type(text: str) -> DataType:
    """Return the type that `text` names. A list of fields, with or without colons, gives a struct."""
    if not text.strip():
        return StructType()
    parser = _Parser(text)
    result = parser.fields(depth=1) if parser.starts_with_field() else parser.type(depth=0)
    parser.expect("")
    return result


class _Parser:
    """Recursive descent over tokens. The empty token marks the end."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens: list[str] = _TOKEN.findall(text)
        self._position = 0

    def starts_with_field(self) -> bool:
        """Whether the text is a list of fields, and not one type. A field may be named like a type: `date date`."""
        first, second = self._peek(), self._peek(1)
        if first == "interval" and second in T.DAY_TIME.units + T.YEAR_MONTH.units:
            return False
        return second not in ("", "<", "(", "collate", "with", "without")

    def fields(self, depth: int) -> StructType:
        fields = [self._field(depth)]
        while self._accept(","):
            fields.append(self._field(depth))
        return StructType(fields)

    def type(self, depth: int) -> DataType:
        if depth > T.MAX_NESTING:
            raise T.too_deep()
        word = self._peek()
        if not _NAME.fullmatch(word):
            self._fail("a type")
        self._position += 1
        match word:
            case "array" | "map" | "struct":
                return self._nested(word, depth + 1)
            case "decimal" | "dec" | "numeric":
                return self._decimal()
            case "string":
                return T.StringType(self._name()) if self._accept("collate") else T.STRING
            case "char" | "character" | "varchar":
                return self._bounded_text(word)
            case "timestamp":
                return self._timestamp()
            case "interval":
                return self._interval()
            case "variant":
                return T.VARIANT
            case "time" | "geometry" | "geography":
                raise errors.unsupported(f"the type {word.upper()}")
        if word not in _PLAIN_TYPES or self._peek() == "(":
            raise errors.ParseException(f'Unsupported data type "{word.upper()}".', "UNSUPPORTED_DATATYPE")
        return _PLAIN_TYPES[word]

    def expect(self, *tokens: str) -> None:
        for token in tokens:
            if not self._accept(token):
                self._fail(f"'{token.upper()}'" if token else "the end")

    def _field(self, depth: int) -> StructField:
        name = self._name()
        self._accept(":")
        data_type = self.type(depth)
        required = self._accept("not")
        if required:
            self.expect("null")
        metadata = {"comment": self._string()} if self._accept("comment") else None
        return StructField(name, data_type, not required, metadata)

    def _nested(self, kind: str, depth: int) -> DataType:
        if not self._accept("<"):
            raise errors.ParseException(
                f"{kind.upper()} needs the types of its parts, between < and >.",
                f"INCOMPLETE_TYPE_DEFINITION.{kind.upper()}",
            )
        result: DataType
        if kind == "array":
            result = T.ArrayType(self.type(depth))
        elif kind == "map":
            key = self.type(depth)
            self.expect(",")
            result = T.MapType(key, self.type(depth))
        else:
            result = StructType() if self._peek() == ">" else self.fields(depth)
        self.expect(">")
        return result

    def _decimal(self) -> DataType:
        if not self._accept("("):
            return T.DecimalType()
        precision = self._integer()
        scale = self._integer() if self._accept(",") else 0
        self.expect(")")
        if precision > MAX_PRECISION:
            raise errors.ParseException(
                f"Decimal precision {precision} exceeds max precision {MAX_PRECISION}.",
                "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION",
            )
        if scale > precision:
            raise errors.ParseException(f"Decimal scale ({scale}) cannot be greater than precision ({precision}).")
        return T.DecimalType(precision, scale)

    def _bounded_text(self, word: str) -> DataType:
        if not self._accept("("):
            raise errors.ParseException(
                f"{word.upper()} needs a length, as in {word.upper()}(10).", "DATATYPE_MISSING_SIZE"
            )
        length = self._integer()
        self.expect(")")
        return T.VarcharType(length) if word == "varchar" else T.CharType(length)

    def _timestamp(self) -> DataType:
        if self._accept("without"):
            self.expect("time", "zone")
            return T.TIMESTAMP_NTZ
        if self._accept("with"):
            self.expect("local", "time", "zone")
        return T.TIMESTAMP

    def _interval(self) -> DataType:
        for kind in (T.DayTimeIntervalType, T.YearMonthIntervalType):
            if self._peek() in kind.units:
                start = end = self._unit(kind.units)
                if self._accept("to"):
                    end = self._unit(kind.units)
                    if end <= start:
                        raise errors.ParseException(
                            f"Intervals from {kind.units[start]} to {kind.units[end]} are not supported."
                        )
                return kind(start, end)
        return T.CALENDAR_INTERVAL

    def _unit(self, units: tuple[str, ...]) -> int:
        if self._peek() not in units:
            self._fail(" or ".join(units).upper())
        return units.index(self._take().lower())

    def _name(self) -> str:
        if self._at_quoted("`"):
            return self._take()[1:-1].replace("``", "`")
        if not _NAME.fullmatch(self._peek()):
            self._fail("a name")
        return self._take()

    def _string(self) -> str:
        if not self._at_quoted("'\""):
            self._fail("quoted text")
        token = self._take()
        quote = token[0]
        return re.sub(rf"(?s)\\(.)|{quote}({quote})", lambda m: m[2] or _ESCAPES.get(m[1], m[1]), token[1:-1])

    def _integer(self) -> int:
        if not re.fullmatch("[0-9]{1,10}", self._peek()):
            self._fail("a whole number")
        return int(self._take())

    def _at_quoted(self, quotes: str) -> bool:
        token = self._peek()
        return len(token) > 1 and token[0] in quotes

    def _peek(self, ahead: int = 0) -> str:
        position = self._position + ahead
        return self._tokens[position].lower() if position < len(self._tokens) else ""

    def _take(self) -> str:
        self._position += 1
        return self._tokens[self._position - 1]

    def _accept(self, token: str) -> bool:
        found = self._peek() == token
        self._position += found
        return found

    def _fail(self, expected: str) -> NoReturn:
        found = f"'{self._take()}'" if self._peek() else "end of input"
        raise errors.ParseException(
            f"Syntax error at or near {found}: expected {expected}, in the type {self._text!r}.", "PARSE_SYNTAX_ERROR"
        )
