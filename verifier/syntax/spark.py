"""Parses the subset of Spark SQL that translations are written in, with Spark's precedence.

The rest raises `NoModel`.

Spark's own parser needs a JVM, and sqlglot rewrites calls as it reads them.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NoReturn

from acorn_db.verifier.smt import NoModel
from acorn_db.verifier.syntax.tree import Sql

_TOKEN = re.compile(
    r"""\s*(?:(?P<comment>--|/\*)
    |(?P<RAW>r'[^']*')|(?P<BYTES>X'[0-9a-f]*')|(?P<STRING>'(?:[^'\\]|\\\\|\\u[0-9a-f]{4})*')|(?P<PARAMETER>\$\d+)
    |(?P<NUMBER>\d+(?:\.\d+)?(?:[eE][-+]?\d+)?(?:BD|[YSLDF])?(?!\w))|(?P<WORD>[A-Za-z_]\w*)
    |(?P<SIGN>->|<=>|<=|>=|<>|\|\||[-+*/%&^|~=<>(),.:]))""",
    re.VERBOSE | re.ASCII,
)
_ESCAPE = re.compile(r"\\(\\|u[0-9a-f]{4})")
_COMPARISONS = {
    "=": "COMPARE_EQUAL",
    "<>": "COMPARE_NOTEQUAL",
    "<": "COMPARE_LESSTHAN",
    "<=": "COMPARE_LESSTHANOREQUALTO",
    ">": "COMPARE_GREATERTHAN",
    ">=": "COMPARE_GREATERTHANOREQUALTO",
    "<=>": "COMPARE_NOT_DISTINCT_FROM",
}
# From the loosest binding to the tightest.
_PRECEDENCE_LEVELS = [tuple(_COMPARISONS), ("|",), ("^",), ("&",), ("+", "-", "||"), ("*", "/", "%", "div")]
_RESERVED = frozenset("and as between case div else end in is not or then when".split())


@lru_cache(maxsize=4096)
def parse_one(text: str) -> Sql:
    """Parse one expression. Results are cached."""
    parser = _Parser(text)
    expression = parser.expression()
    parser.expect("")
    return expression


def parse(texts: Sequence[str]) -> list[Sql]:
    """Parse each of several expressions."""
    return list(map(parse_one, texts))


class _Parser:
    """A recursive-descent parser for one expression. A token is a pair of its kind and its text."""

    def __init__(self, text: str) -> None:
        self._tokens: list[tuple[str, str]] = []
        self._at = position = 0
        while position < len(text):
            found = _TOKEN.match(text, position)
            if not found or found["comment"] or "${" in found[0]:
                raise NoModel(f"the Spark SQL {text[position : position + 20]!r}")
            kind, position = str(found.lastgroup), found.end()
            self._tokens.append((kind, found[kind].lower() if kind == "WORD" else found[kind]))

    def _peek(self, ahead: int = 0) -> tuple[str, str]:
        return self._tokens[self._at + ahead] if self._at + ahead < len(self._tokens) else ("END", "")

    def _next(self) -> tuple[str, str]:
        self._at += 1
        return self._peek(-1)

    def _take(self, *spellings: str) -> str | None:
        """Consume and return the next token's text if it is one of `spellings`. Otherwise return None."""
        return self._next()[1] if self._peek()[1] in spellings else None

    def expect(self, spelling: str) -> None:
        """Consume the next token, which must be `spelling`. The empty string stands for the end of the text."""
        if self._take(spelling) is None:
            self._refuse()

    def _refuse(self) -> NoReturn:
        raise NoModel(f"Spark SQL with {self._peek()[1] or 'its end'!r} there")

    def _several(self, one: Callable[[], Sql], separator: str) -> list[Sql]:
        """Parse one or more items with `separator` between them."""
        found = [one()]
        while self._take(separator):
            found.append(one())
        return found

    def expression(self) -> Sql:
        """Parse a whole expression: terms joined by AND and OR."""
        return _junction("OR", self._several(lambda: _junction("AND", self._several(self._negation, "and")), "or"))

    def _negation(self) -> Sql:
        return _not(self._negation()) if self._take("not") else self._predicate()

    def _predicate(self) -> Sql:
        """Parse a value, with any IS NULL, BETWEEN or IN after it."""
        value = self._value()
        if self._take("is"):
            kind = "OPERATOR_IS_NOT_NULL" if self._take("not") else "OPERATOR_IS_NULL"
            self.expect("null")
            return Sql(kind, "", (value,))
        is_negated = self._take("not")
        if self._take("between"):
            low = self._value()
            self.expect("and")
            value = Sql("COMPARE_BETWEEN", "", (value, low, self._value()))
        elif self._take("in"):
            self.expect("(")
            value = Sql("COMPARE_IN", "", (value, *self._arguments()))
        elif is_negated:
            self._refuse()
        return _not(value) if is_negated else value

    def _value(self, loosest: int = 0) -> Sql:
        """Parse binary operators of the precedence level `loosest` and tighter."""
        left = self._unary()
        while levels := [
            at for at, signs in enumerate(_PRECEDENCE_LEVELS) if at >= loosest and self._peek()[1] in signs
        ]:
            sign = self._next()[1]
            operands = left, self._value(levels[0] + 1)
            left = Sql(_COMPARISONS[sign], "", operands) if sign in _COMPARISONS else Sql("FUNCTION", sign, operands)
        return left

    def _unary(self) -> Sql:
        if sign := self._take("-", "~"):
            # The sign is part of a number, which is how the least BIGINT can be written.
            if sign == "-" and self._peek()[0] == "NUMBER":
                return Sql("NUMBER", f"-{self._next()[1]}", ())
            return Sql("FUNCTION", sign, (self._unary(),))
        value = self._primary()
        while self._take("."):
            value = Sql("FIELD", self._name(), (value,))
        return value

    def _primary(self) -> Sql:
        if self._take("("):
            inner = self.expression()
            self.expect(")")
            return inner
        if self._take("case"):
            return self._case()
        match self._peek():
            case "PARAMETER" | "NUMBER" | "BYTES" as kind, _:
                return Sql(kind, self._next()[1].removeprefix("$"), ())
            case "STRING", _:
                text = _ESCAPE.sub(lambda found: chr(int(found[1][1:] or "5c", 16)), self._next()[1][1:-1])
                return Sql("STRING", text, ())
            case "RAW", _:
                return Sql("STRING", self._next()[1][2:-1], ())
        return self._named(self._name())

    def _name(self) -> str:
        if self._peek()[0] != "WORD" or self._peek()[1] in _RESERVED:
            self._refuse()
        return self._next()[1]

    def _named(self, name: str) -> Sql:
        """Parse what begins with the word `name`: a literal, a column, a call or a cast."""
        if name in ("true", "false", "null"):
            return Sql("NULL_LITERAL" if name == "null" else "BOOLEAN", name, ())
        if name in ("date", "timestamp_ntz") and self._peek()[0] == "STRING":
            return Sql(name.upper(), self._primary().detail, ())
        if not self._take("("):
            return Sql("COLUMN_REF", name, ())
        if name not in ("cast", "try_cast"):
            return Sql("FUNCTION", name, self._arguments())
        operand = self.expression()
        self.expect("as")
        return Sql(name.upper(), "", (operand, self._type()))

    def _type(self) -> Sql:
        """Parse a cast's type, as the text up to the bracket that closes the cast."""
        words, depth = [], 0
        while depth or not self._take(")"):
            if self._peek()[0] not in ("WORD", "NUMBER", "SIGN"):
                self._refuse()
            words.append(self._next()[1])
            depth += {"(": 1, ")": -1}.get(words[-1], 0)
        return Sql("TYPE", " ".join(words), ())

    def _arguments(self) -> tuple[Sql, ...]:
        if self._take(")"):
            return ()
        arguments = self._several(self._argument, ",")
        self.expect(")")
        return tuple(arguments)

    def _argument(self) -> Sql:
        """Parse a function's argument, which may be a lambda."""
        start, is_bracketed, names = self._at, self._take("("), []
        while self._peek()[0] == "WORD":
            names.append(Sql("COLUMN_REF", self._next()[1], ()))
            if not (is_bracketed and self._take(",")):
                break
        if names and (not is_bracketed or self._take(")")) and self._take("->"):
            return Sql("LAMBDA", "", (Sql("FUNCTION", "row", tuple(names)), self.expression()))
        self._at = start
        return self.expression()

    def _case(self) -> Sql:
        parts: list[Sql] = []
        self.expect("when")
        while not parts or self._take("when"):
            parts.append(self.expression())
            self.expect("then")
            parts.append(self.expression())
        parts.append(self.expression() if self._take("else") else Sql("NULL_LITERAL", "null", ()))
        self.expect("end")
        return Sql("CASE_EXPR", "", tuple(parts))


def _junction(word: str, terms: Sequence[Sql]) -> Sql:
    return Sql(f"CONJUNCTION_{word}", "", tuple(terms)) if len(terms) > 1 else terms[0]


def _not(operand: Sql) -> Sql:
    return Sql("OPERATOR_NOT", "", (operand,))
