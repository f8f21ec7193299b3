"""Parses operators, with Spark's precedence. A chain of operators is read in a loop, so it may be of any length."""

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
_PREDICATE_WORDS = ("BETWEEN", "IN", "LIKE", "ILIKE", "RLIKE", "REGEXP")


def call(name: str, *args: s.Syntax) -> s.Syntax:
    """The syntax of a call of the function or operator `name`."""
    return s.Apply(name, args)


def cells(row: s.Syntax) -> tuple[s.Syntax, ...]:
    """The values of `(a, b)` or of `struct(a, b)`. Any other expression is a row of one value."""
    return row.args if isinstance(row, s.Apply) and row.name in (ROW, "struct") else (row,)


class Operators(TokenReader, ABC):
    """The grammar rules for infix operators and predicates. Subclasses supply operands and subqueries."""

    @abstractmethod
    def operand(self) -> s.Syntax:
        """Parse an expression that has no infix operators."""

    @abstractmethod
    def subquery(self) -> object:
        """Parse a query in brackets."""

    def syntax(self) -> s.Syntax:
        """Parse a whole expression."""
        return _chain("or", self.separated(self._conjunction, by="OR"))

    def _argument(self) -> s.Syntax:
        """Parse a function's argument, which may be named, as in `name => value`."""
        if self.peek(1) == "=>":
            name = self.name()
            self.expect("=>")
            return s.Keyword(name, self.syntax())
        return self.syntax()

    def value(self, loosest: int = 0) -> s.Syntax:
        """Parse an expression without AND, OR, NOT or predicates, using operators of precedence `loosest` or tighter.

        Comparisons are included, so `a = b IS NULL` tests the result of the comparison.
        """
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
        """The operator at the cursor. A shift is several tokens, since `>>` may also end a type."""
        word, length = self.peek(), 1
        while word in ("<", ">") and length < 3 and self.peek(length) == word and self.touches_next(length - 1):
            length += 1
        return word * length

    def _conjunction(self) -> s.Syntax:
        return _chain("and", self.separated(self._predicate, by="AND"))

    def _predicate(self) -> s.Syntax:
        """Parse a value with its leading NOTs, and the IS, BETWEEN, IN or LIKE that follows it."""
        negations = 0
        while self.peek() in _NOT:
            self.take()
            negations += 1
        result = self.value()
        if self.accept("IS"):
            result = self._is(result)
        elif self.peek() in _PREDICATE_WORDS:
            result = self._comparison_predicate(result, negated=False)
        elif self.peek() in _NOT and self.peek(1) in _PREDICATE_WORDS:
            self.take()
            result = self._comparison_predicate(result, negated=True)
        for _ in range(negations):
            result = call("not", result)
        return result

    def _is(self, subject: s.Syntax) -> s.Syntax:
        """Parse what follows IS."""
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

    def _comparison_predicate(self, subject: s.Syntax, negated: bool) -> s.Syntax:
        """Parse BETWEEN, IN, LIKE, ILIKE, RLIKE or REGEXP, and its operands."""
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
        """Parse the list or the subquery after IN."""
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
        """Parse the rest of LIKE ANY, LIKE SOME or LIKE ALL."""
        every = self.take() == "ALL"
        patterns = self.bracketed(self.syntax)
        if not all(isinstance(pattern, s.Value) and isinstance(pattern.value, str) for pattern in patterns):
            tests = [_negated_if(negated, call(like, subject, pattern)) for pattern in patterns]
            return _chain("and" if every else "or", tests)
        args = [call("lower", arg) if like == "ilike" else arg for arg in (subject, *patterns)]
        name = "like all" if every else "like any"
        return call(f"not {name}" if negated else name, *args)


def _chain(connective: str, terms: list[s.Syntax]) -> s.Syntax:
    """Join `terms` with AND or OR. Three or more become one call, which keeps long chains shallow."""
    if len(terms) == 1:
        return terms[0]
    return call(connective if len(terms) == 2 else f"{connective} chain", *terms)


def _negated_if(negated: bool, test: s.Syntax) -> s.Syntax:
    return call("not", test) if negated else test
