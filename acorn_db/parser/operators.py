"""The grammar of operators, with Spark's precedence. A chain of them is read in a loop, so it may be of any length."""

from __future__ import annotations

from abc import ABC, abstractmethod

from acorn_db.errors import ParseException
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import SubqueryKind
from acorn_db.parser.lexer import TokenReader
from acorn_db.parser.names import ROW

_LOOSEST_FIRST = ("= == != <> < <= > >= <=>", "|", "^", "&", "<< >> >>>", "+ - ||", "* / % DIV")
_PRECEDENCE = {operator: level for level, row in enumerate(_LOOSEST_FIRST) for operator in row.split()}
_RENAMED = {"==": "=", "||": "concat", "DIV": "div"}
_NOT = ("NOT", "!")
_TESTS = ("BETWEEN", "IN", "LIKE", "ILIKE", "RLIKE", "REGEXP")


def call(name: str, *args: s.Syntax) -> s.Syntax:
    return s.Apply(name, args)


def cells(row: s.Syntax) -> tuple[s.Syntax, ...]:
    """The values of `(a, b)` or of `struct(a, b)`. Any other expression is a row of one value."""
    return row.args if isinstance(row, s.Apply) and row.name in (ROW, "struct") else (row,)


class Operators(TokenReader, ABC):
    @abstractmethod
    def operand(self) -> s.Syntax:
        """An expression without infix operators."""

    @abstractmethod
    def subquery(self) -> object:
        """A query in brackets."""

    def syntax(self) -> s.Syntax:
        """A whole expression."""
        return _chain("or", self.separated(self._conjunction, by="OR"))

    def _argument(self) -> s.Syntax:
        if self.peek(1) == "=>":
            name = self.name()
            self.expect("=>")
            return s.Keyword(name, self.syntax())
        return self.syntax()

    def value(self, loosest: int = 0) -> s.Syntax:
        """An expression without logic. Comparisons belong to it: `a = b IS NULL` tests the comparison."""
        result = self.operand()
        while _PRECEDENCE.get(operator := self._infix(), -1) >= loosest:
            self._advance(len(operator) if operator in ("<<", ">>", ">>>") else 1)
            right = self.value(_PRECEDENCE[operator] + 1)
            if operator in ("!=", "<>"):
                result = call("not", call("=", result, right))
            else:
                result = call(_RENAMED.get(operator, operator), result, right)
        return result

    def _infix(self) -> str:
        """The operator here. A shift comes as several tokens, since `>>` may also end a type."""
        word, length = self.peek(), 1
        while word in ("<", ">") and length < 3 and self.peek(length) == word and self.touches_next(length - 1):
            length += 1
        return word * length

    def _conjunction(self) -> s.Syntax:
        return _chain("and", self.separated(self._predicate, by="AND"))

    def _predicate(self) -> s.Syntax:
        negations = 0
        while self.peek() in _NOT:
            self.take()
            negations += 1
        result = self.value()
        if self.accept("IS"):
            result = self._is(result)
        elif self.peek() in _TESTS:
            result = self._test(result, negated=False)
        elif self.peek() in _NOT and self.peek(1) in _TESTS:
            self.take()
            result = self._test(result, negated=True)
        for _ in range(negations):
            result = call("not", result)
        return result

    def _is(self, subject: s.Syntax) -> s.Syntax:
        negated = self.accept("NOT")
        if self.accept("NULL"):
            return call("isnotnull" if negated else "isnull", subject)
        if self.accept("UNKNOWN"):
            return call("is not unknown" if negated else "is unknown", subject)
        if self.accept("DISTINCT", "FROM"):
            return _negated_if(not negated, call("<=>", subject, self.value()))
        if self.peek() not in ("TRUE", "FALSE"):
            self.fail("NULL, TRUE, FALSE, UNKNOWN or DISTINCT FROM")
        return _negated_if(negated, call("<=>", subject, s.Value(self.take() == "TRUE")))

    def _test(self, subject: s.Syntax, negated: bool) -> s.Syntax:
        match word := self.take():
            case "BETWEEN":
                lower = self.value()
                self.expect("AND")
                test = call("between", subject, lower, self.value())
            case "IN":
                test = self._in(subject)
            case "RLIKE" | "REGEXP":
                test = call("RLIKE", subject, self.value())
            case _ if self.peek() in ("ANY", "SOME", "ALL") and self.peek(1) == "(":
                return self._like_several(word.lower(), subject, negated)
            case _:
                test = call(word.lower(), subject, self.value(), *self._escape())
        return _negated_if(negated, test)

    def _in(self, subject: s.Syntax) -> s.Syntax:
        if self.accept("(", ")"):
            raise ParseException("The list after IN cannot be empty.", "INVALID_SQL_SYNTAX")
        # A second pair of brackets makes a query the only value of a list.
        if self.peek() == "(" and self.at_query(1) and (self.peek(1), self.after_brackets(1)) != ("(", ")"):
            return s.Query(SubqueryKind.IN, self.subquery(), cells(subject))
        return call("in", subject, *self.bracketed(self.syntax))

    def _escape(self) -> tuple[s.Syntax, ...]:
        if not self.accept("ESCAPE"):
            return ()
        escape = self.string()
        if len(escape) != 1:
            raise ParseException(f"The escape '{escape}' must be a single character.", "INVALID_ESC")
        return (s.Value(escape),)

    def _like_several(self, like: str, subject: s.Syntax, negated: bool) -> s.Syntax:
        every = self.take() == "ALL"
        patterns = self.bracketed(self.syntax)
        if not all(isinstance(pattern, s.Value) and isinstance(pattern.value, str) for pattern in patterns):
            tests = [_negated_if(negated, call(like, subject, pattern)) for pattern in patterns]
            return _chain("and" if every else "or", tests)
        args = [call("lower", arg) if like == "ilike" else arg for arg in (subject, *patterns)]
        return call(f"{'not ' * negated}like {'all' if every else 'any'}", *args)


def _chain(connective: str, terms: list[s.Syntax]) -> s.Syntax:
    if len(terms) == 1:
        return terms[0]
    return call(connective if len(terms) == 2 else f"{connective} chain", *terms)


def _negated_if(negated: bool, test: s.Syntax) -> s.Syntax:
    return call("not", test) if negated else test
