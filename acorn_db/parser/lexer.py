"""Tokenizes Spark SQL with sqlglot, and provides the primitives of a recursive-descent parser over the tokens."""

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
    """The set of the space-separated words in `text`. An underscore joins the words of one token, as in ORDER_BY."""
    return frozenset(word.replace("_", " ") for word in text.split())


# sqlglot takes any other word for a name. This rejects the syntax of other dialects, which it would otherwise accept.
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
"""What `peek` returns for tokens that are not bare words. Words are in upper case, so these cannot clash."""
_LOOKAHEAD = 4


class SparkAsWritten(Spark):
    """sqlglot's Spark dialect, with only Spark's own keywords, and with numbers left as they were written."""

    class Tokenizer(Spark.Tokenizer):
        KEYWORDS: ClassVar = {word: Spark.Tokenizer.KEYWORDS[word] for word in _KEYWORDS}
        # By default, sqlglot turns `1L` into a cast, and takes `0x1F` for bytes.
        NUMERIC_LITERALS: ClassVar = {}
        HEX_STRINGS: ClassVar = []


_DIALECT = SparkAsWritten()


class Parsed(exp.Expression):
    """A leaf of sqlglot's tree that wraps one of this package's values, such as the syntax of a whole expression."""

    arg_types: ClassVar = {"this": True}


class TokenReader(SparkParser):
    """A cursor over the tokens of one text. A "word" is a token's text in upper case.

    Spark reserves almost no words, so the grammar's rules look at words rather than at token types.
    """

    FUNCTIONS: ClassVar = {}

    def __init__(self, text: str) -> None:
        super().__init__(dialect=_DIALECT)
        self._text = text
        self._all_tokens = _tokenize(text)
        self._words = [*map(_word, self._all_tokens), *[END] * _LOOKAHEAD]
        self._closing_brackets = _closing_brackets(self._words)

    def read(self, rule: Callable[[], T]) -> T:
        """Parse the whole text with `rule`. Raises if any tokens are left over."""

        def whole(_: object) -> Parsed:
            result = Parsed(this=rule())
            self.expect(END)
            return result

        if not self._all_tokens:
            raise ParseException("The text is empty.", "PARSE_EMPTY_STATEMENT")
        if ";" in self._words:
            self.fail("the end", self._words.index(";") + 1)
        try:
            (parsed,) = self._parse(whole, self._all_tokens, self._text)
        except ParseError:  # every other error goes through `raise_error`
            raise unsupported("SQL nested this deeply", "Name its parts with WITH or with withColumn().") from None
        assert parsed is not None
        result: T = parsed.this
        return result

    def peek(self, ahead: int = 0) -> str:
        """The word that is `ahead` tokens from the cursor."""
        return self._words[self._index + ahead]

    def take(self) -> str:
        """Consume one token, and return its word."""
        self._advance()
        return self._words[self._index - 1]

    def accept(self, *sequence: str) -> bool:
        """Consume these words if they come next. Returns whether they did."""
        found = tuple(self._words[self._index : self._index + len(sequence)]) == sequence
        if found and sequence != (END,):
            self._advance(len(sequence))
        return found

    def expect(self, *sequence: str) -> None:
        """Consume these words, or raise a syntax error."""
        for word in sequence:
            if not self.accept(word):
                self.fail(f"'{word}'" if word else "the end")

    def touches_next(self, ahead: int = 0) -> bool:
        """Whether the next token follows this one with no space between."""
        at = self._index + ahead
        return at + 1 < len(self._all_tokens) and self._all_tokens[at].end + 1 == self._all_tokens[at + 1].start

    def after_brackets(self, ahead: int = 0) -> str:
        """The word after the bracket that closes the one at the cursor."""
        return self._words[self._closing_brackets.get(self._index + ahead, len(self._all_tokens)) + 1]

    def separated(self, rule: Callable[[], T], by: str = ",") -> list[T]:
        """Parse one or more items with `rule`, separated by the word `by`."""
        items = [rule()]
        while self.accept(by):
            items.append(rule())
        return items

    def bracketed(self, rule: Callable[[], T], *, may_be_empty: bool = False) -> list[T]:
        """Parse a comma-separated list in brackets."""
        self.expect("(")
        items = [] if may_be_empty and self.peek() == ")" else self.separated(rule)
        self.expect(")")
        return items

    def at_name(self, ahead: int = 0) -> bool:
        """Whether the token can be an identifier."""
        word = self.peek(ahead)
        return word == QUOTED_NAME or bool(_NAME.fullmatch(word))

    def name(self) -> str:
        """Parse an identifier, keeping its case."""
        if not self.at_name():
            if self.peek().isidentifier():
                raise ParseException(f"The name {self._curr.text} needs backticks around it.", "INVALID_IDENTIFIER")
            self.fail("a name")
        token = self._curr
        return token.text if self.take() == QUOTED_NAME else self._text[token.start : token.end + 1]

    def dotted_name(self) -> tuple[str, ...]:
        """Parse a name such as `a.b.c` into its parts."""
        parts = [self.name()]
        while self.peek() == "." and self.at_name(1):
            self.take()
            parts.append(self.name())
        return tuple(parts)

    def string(self) -> str:
        """Parse a string literal. Adjacent strings are joined, and a doubled quote stands for one quote."""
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
        """Parse a type. This only finds where it ends, and passes its text to the DDL parser."""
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
            if not self.accept("WITHOUT", "TIME", "ZONE"):
                self.accept("WITH", "LOCAL", "TIME", "ZONE")
        elif word == "STRING" and self.accept("COLLATE"):
            self.name()
        return parse_type(self._text[first.start : self._prev.end + 1])

    def at_query(self, ahead: int = 0) -> bool:
        """Whether a query starts here, as opposed to an expression or a join that begins with a query in brackets."""
        while self.peek(ahead) == "(":
            if self.after_brackets(ahead) not in {")", END, *SET_OPERATORS, *RESULT_CLAUSES}:
                return False
            ahead += 1
        first, second = self.peek(ahead), self.peek(ahead + 1)
        # These words may also be the names of columns, so the next word decides.
        if first == "SELECT":
            return second not in (")", ",", "=")
        if first not in ("WITH", "VALUES", "TABLE", "FROM") or second in INFIX_WORDS:
            return False
        return second[:1].isalnum() or second[:1] in ("(", "_") or (first, second) == ("VALUES", "-")

    def fail(self, expected: str, at: int | None = None) -> NoReturn:
        """Raise a syntax error that says what was `expected` at the cursor, or at the token `at`."""
        self._raise_at(f"expected {expected}", self._index if at is None else at)

    def raise_error(self, message: str, token: Token | None = None) -> NoReturn:
        """Raise our syntax error in place of sqlglot's. sqlglot's own rules call this."""
        self._raise_at(
            "the clause is incomplete, or out of place", self._all_tokens.index(token) if token else self._index
        )

    def _raise_at(self, problem: str, at: int) -> NoReturn:
        if at >= len(self._all_tokens):
            raise _syntax_error(self._text, len(self._text.rstrip()), "end of input", problem)
        token = self._all_tokens[at]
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
    """The text by which rules match `token`."""
    if token.token_type in _STRINGS:
        return STRING
    if token.token_type is TokenType.NATIONAL_STRING:
        return "N'"
    return QUOTED_NAME if token.token_type is TokenType.IDENTIFIER else token.text.upper()


def _closing_brackets(sequence: list[str]) -> dict[int, int]:
    """Map the position of each opening bracket to that of its closing bracket."""
    closers, unclosed = {}, []
    for position, word in enumerate(sequence):
        if word == "(":
            unclosed.append(position)
        elif word == ")" and unclosed:
            closers[unclosed.pop()] = position
    return closers


def _syntax_error(text: str, offset: int, found: str, problem: str) -> ParseException:
    """An error in Spark's style: the line and position, and the text with a marker under `offset`."""
    *earlier, before = text[:offset].split("\n")
    shown, after = before[-60:], text[offset:].partition("\n")[0][:60]
    return ParseException(
        f"Syntax error at or near {found}: {problem}. (line {len(earlier) + 1}, pos {len(before)})\n\n"
        f"{shown}{after}\n{'-' * len(shown)}^^^",
        "PARSE_SYNTAX_ERROR",
    )
