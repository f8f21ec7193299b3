"""sqlglot's Spark dialect, cut down to Spark's own words, with the means to read them one by one."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import ClassVar, NoReturn, TypeVar

from sqlglot import Token, TokenType, exp
from sqlglot.dialects.spark import Spark
from sqlglot.errors import ParseError, TokenError
from sqlglot.parsers.spark import SparkParser

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.ddl import parse_type
from acorn_db.errors import ParseException, unsupported

T = TypeVar("T")


def words(text: str) -> frozenset[str]:
    """Words with spaces between them. An underscore joins the words of one token, as in ORDER_BY."""
    return frozenset(word.replace("_", " ") for word in text.split())


# Any other word is a name to sqlglot. That shuts out the syntax of other dialects, which it would accept.
_KEYWORDS = words(
    """ALL AS CLUSTER_BY DISTINCT DISTRIBUTE_BY EXCEPT FROM GROUP_BY GROUPING_SETS HAVING INTERSECT LIMIT MINUS OFFSET
    ORDER_BY PARTITION_BY QUALIFY RECURSIVE SELECT SORT_BY TABLE UNION VALUES WHERE WINDOW WITH
    == != <> <= >= <=> || :: -> => |>"""
)
SET_OPERATORS = words("UNION EXCEPT MINUS INTERSECT")
RESULT_CLAUSES = words("ORDER_BY SORT_BY CLUSTER_BY DISTRIBUTE_BY WINDOW LIMIT OFFSET")
INFIX_WORDS = words("AND OR NOT IS IN BETWEEN LIKE ILIKE RLIKE REGEXP DIV AS")

_NAME = re.compile(r"\d*[A-Za-z_]\w*", re.ASCII)
_STRINGS = (TokenType.STRING, TokenType.RAW_STRING)
END, STRING, QUOTED_NAME = "", "a string", "a quoted name"
"""What stands for a token that is no bare word. None is in capitals, as all words are."""
_LOOKAHEAD = 4


class SparkAsWritten(Spark):
    class Tokenizer(Spark.Tokenizer):
        KEYWORDS: ClassVar = {word: Spark.Tokenizer.KEYWORDS[word] for word in _KEYWORDS}
        # Left alone, sqlglot turns `1L` into a cast, and takes `0x1F` for bytes.
        NUMERIC_LITERALS: ClassVar = {}
        HEX_STRINGS: ClassVar = []


_DIALECT = SparkAsWritten()


class Parsed(exp.Expression):
    """A leaf of sqlglot's tree that holds something of ours, such as the syntax of a whole expression."""

    arg_types: ClassVar = {"this": True}


class TokenReader(SparkParser):
    """Spark reserves next to no words, so rules look at a token's text rather than at its type."""

    FUNCTIONS: ClassVar = {}

    def __init__(self, text: str) -> None:
        super().__init__(dialect=_DIALECT)
        self._text = text
        self._all = _tokenize(text)
        self._words = [*map(_word, self._all), *[END] * _LOOKAHEAD]
        self._closers = _closers(self._words)

    def read(self, rule: Callable[[], T]) -> T:
        """What `rule` makes of the whole text."""

        def whole(_: object) -> Parsed:
            result = Parsed(this=rule())
            self.expect(END)
            return result

        if not self._all:
            raise ParseException("The text is empty.", "PARSE_EMPTY_STATEMENT")
        if ";" in self._words:
            self.fail("the end", self._words.index(";") + 1)
        try:
            (parsed,) = self._parse(whole, self._all, self._text)
        except ParseError:  # every other error takes the way of `raise_error`
            raise unsupported("SQL nested this deeply", "Name its parts with WITH or with withColumn().") from None
        assert parsed is not None
        result: T = parsed.this
        return result

    def peek(self, ahead: int = 0) -> str:
        return self._words[self._index + ahead]

    def take(self) -> str:
        self._advance()
        return self._words[self._index - 1]

    def accept(self, *sequence: str) -> bool:
        found = tuple(self._words[self._index : self._index + len(sequence)]) == sequence
        if found and sequence != (END,):
            self._advance(len(sequence))
        return found

    def expect(self, *sequence: str) -> None:
        for word in sequence:
            if not self.accept(word):
                self.fail(f"'{word}'" if word else "the end")

    def touches_next(self, ahead: int = 0) -> bool:
        """Whether no space follows the token."""
        at = self._index + ahead
        return at + 1 < len(self._all) and self._all[at].end + 1 == self._all[at + 1].start

    def after_brackets(self, ahead: int = 0) -> str:
        """The word after the bracket that closes the one here."""
        return self._words[self._closers.get(self._index + ahead, len(self._all)) + 1]

    def separated(self, rule: Callable[[], T], by: str = ",") -> list[T]:
        items = [rule()]
        while self.accept(by):
            items.append(rule())
        return items

    def bracketed(self, rule: Callable[[], T], *, may_be_empty: bool = False) -> list[T]:
        self.expect("(")
        items = [] if may_be_empty and self.peek() == ")" else self.separated(rule)
        self.expect(")")
        return items

    def at_name(self, ahead: int = 0) -> bool:
        word = self.peek(ahead)
        return word == QUOTED_NAME or bool(_NAME.fullmatch(word))

    def name(self) -> str:
        if not self.at_name():
            if self.peek().isidentifier():
                raise ParseException(f"The name {self._curr.text} needs backticks around it.", "INVALID_IDENTIFIER")
            self.fail("a name")
        token = self._curr
        return token.text if self.take() == QUOTED_NAME else self._text[token.start : token.end + 1]

    def dotted_name(self) -> tuple[str, ...]:
        parts = [self.name()]
        while self.peek() == "." and self.at_name(1):
            self.take()
            parts.append(self.name())
        return tuple(parts)

    def string(self) -> str:
        """Strings that follow each other are one. Where they touch, the doubled quote stands for itself."""
        if self.peek() != STRING:
            self.fail("a string")
        pieces = []
        while self.peek() == STRING:
            pieces.append(self._curr.text)
            quote = self._text[self._curr.end]
            if self._curr.token_type is TokenType.STRING and self._text.startswith(quote, self._curr.end + 1):
                pieces.append(quote)
            self.take()
        return "".join(pieces)

    def data_type(self) -> t.DataType:
        """Find where the type ends, and leave the rest to the DDL's parser."""
        first = self._curr
        if not self.at_name():
            self.fail("a type")
        word = self.take()
        if word in ("ARRAY", "MAP", "STRUCT") and not self.accept("<>"):
            depth = int(self.accept("<"))
            while depth and self.peek() != END:
                depth += {"<": 1, ">": -1}.get(self.take(), 0)
        elif self.peek() == "(":
            self.bracketed(self.take)
        elif word == "INTERVAL" and self.peek().lower() in t.DAY_TIME.units + t.YEAR_MONTH.units:
            self._advance(3 if self.peek(1) == "TO" and self.peek(2) != END else 1)
        elif word == "TIMESTAMP":
            _ = self.accept("WITHOUT", "TIME", "ZONE") or self.accept("WITH", "LOCAL", "TIME", "ZONE")
        elif word == "STRING" and self.accept("COLLATE"):
            self.name()
        return parse_type(self._text[first.start : self._prev.end + 1])

    def at_query(self, ahead: int = 0) -> bool:
        """Whether a query starts here, rather than an expression or a join that may start with one in brackets."""
        while self.peek(ahead) == "(":
            if self.after_brackets(ahead) not in {")", END, *SET_OPERATORS, *RESULT_CLAUSES}:
                return False
            ahead += 1
        first, second = self.peek(ahead), self.peek(ahead + 1)
        # These words may be columns too.
        if first == "SELECT":
            return second not in (")", ",", "=")
        if first not in ("WITH", "VALUES", "TABLE", "FROM") or second in INFIX_WORDS:
            return False
        return second[:1].isalnum() or second[:1] in ("(", "_") or (first, second) == ("VALUES", "-")

    def fail(self, expected: str, at: int | None = None) -> NoReturn:
        self._refuse(f"expected {expected}", self._index if at is None else at)

    def raise_error(self, message: str, token: Token | None = None) -> NoReturn:
        self._refuse("the clause is incomplete, or out of place", self._all.index(token) if token else self._index)

    def _refuse(self, problem: str, at: int) -> NoReturn:
        if at >= len(self._all):
            raise _syntax_error(self._text, len(self._text.rstrip()), "end of input", problem)
        token = self._all[at]
        raise _syntax_error(self._text, token.start, f"'{self._text[token.start : token.end + 1]}'", problem)


def _tokenize(text: str) -> list[Token]:
    tokenizer = _DIALECT.tokenizer()
    try:
        tokens = tokenizer.tokenize(text)
    except TokenError:
        rest = text[tokenizer.tokens[-1].end + 1 if tokenizer.tokens else 0 :].lstrip()
        raise _syntax_error(text, len(text) - len(rest), f"'{rest[:1]}'", "a quote or a comment is left open") from None
    while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
        tokens.pop()
    return tokens


def _word(token: Token) -> str:
    if token.token_type in _STRINGS:
        return STRING
    if token.token_type is TokenType.NATIONAL_STRING:
        return "N'"
    return QUOTED_NAME if token.token_type is TokenType.IDENTIFIER else token.text.upper()


def _closers(sequence: list[str]) -> dict[int, int]:
    closers, unclosed = {}, []
    for position, word in enumerate(sequence):
        if word == "(":
            unclosed.append(position)
        elif word == ")" and unclosed:
            closers[unclosed.pop()] = position
    return closers


def _syntax_error(text: str, offset: int, found: str, problem: str) -> ParseException:
    *earlier, before = text[:offset].split("\n")
    shown, after = before[-60:], text[offset:].partition("\n")[0][:60]
    return ParseException(
        f"Syntax error at or near {found}: {problem}. (line {len(earlier) + 1}, pos {len(before)})\n\n"
        f"{shown}{after}\n{'-' * len(shown)}^^^",
        "PARSE_SYNTAX_ERROR",
    )
