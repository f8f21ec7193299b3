"""Parses operands: literals, names, calls and windows. A call keeps the name with which it was written."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import lru_cache

from acorn_db.errors import AnalysisException, ParseException, unsupported
from acorn_db.functions.semistructured import variant_paths
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import SubqueryKind
from acorn_db.parser import intervals, literals
from acorn_db.parser.lexer import END, INFIX_WORDS, QUOTED_NAME, STRING, words
from acorn_db.parser.names import CAST_FUNCTIONS, ROW
from acorn_db.parser.operators import call
from acorn_db.parser.queries import Clauses

_MAY_BE_RANDOM = re.compile(r"\b(?:rand|uniform|uuid|shuffle)\w*\W*\(", re.IGNORECASE)
_PREFIXES = {"-": "unary -", "+": "positive", "~": "~"}
_CONSTANTS = {"NULL": None, "TRUE": True, "FALSE": False}
_AFTER_NAME = (INFIX_WORDS - {"NOT"}) | words(", ) ] = == != <> < <= > >= / || FROM") | {END}
"""Words that can follow a name. A keyword directly before one of these is being used as a name."""
_TRIMS = {"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}
_ORDERED_AGGREGATES = ("listagg", "string_agg", "mode", "percentile_cont", "percentile_disc")
_COLLECTORS = ("collect_list", "collect_set", "collect_union", "array_agg")
_TIME_UNITS = words("YEAR QUARTER MONTH WEEK DAY DAYOFYEAR HOUR MINUTE SECOND MILLISECOND MICROSECOND")
_BY_UNIT = dict.fromkeys(("timestampadd", "dateadd", "date_add"), "timestampadd")
_BY_UNIT |= dict.fromkeys(("timestampdiff", "datediff", "date_diff", "timediff"), "timestampdiff")


def parse_expression(text: str) -> s.Syntax:
    """Parse the text of `expr()`, `selectExpr()` or `filter()`: an expression with an optional alias, or a star."""
    # One syntax object gives one random value however often it is used, so each such text needs a new object.
    if _MAY_BE_RANDOM.search(text):
        return _parse(text)
    return _parse_cached(text)


def _parse(text: str) -> s.Syntax:
    parser = Parser(text)
    return parser.read(parser.item)


_parse_cached = lru_cache(maxsize=4096)(_parse)


class Parser(Clauses):
    """The complete parser of expressions and queries."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._markers: list[str | int] = []

    def operand(self) -> s.Syntax:
        """Parse a primary expression with its prefix operators, subscripts, fields and `::` casts."""
        word = self.peek()
        if word in _PREFIXES and not (word == "-" and self._at_number(1)):
            return call(_PREFIXES[self.take()], self.operand())
        result = self._primary()
        while True:
            match self.peek():
                case "[":
                    self.take()
                    result = s.Extract(result, self.value())
                    self.expect("]")
                case ".":
                    self.take()
                    field = self.name()
                    if isinstance(result, s.Name):
                        result = s.Name((*result.parts, field))
                    else:
                        result = s.Extract(result, s.Value(field))
                case "::":
                    self.take()
                    result = s.CastTo(result, self.data_type())
                case "COLLATE" if self.at_name(1):
                    raise unsupported("COLLATE")
                case ":" if self.at_name(1) or self.peek(1) == "[":
                    result = self._variant_part(result)
                case _:
                    return result

    def _variant_part(self, variant: s.Syntax) -> s.Syntax:
        """Parse the path after a variant, as in `v:a.b[0]`."""
        self.expect(":")
        # Backticks are dropped before the path is read, so a dot inside them still separates two steps.
        path = "$" if self.peek() == "[" else f"$.{self.name()}"
        while self.peek() in (".", "["):
            if self.accept("."):
                path += f".{self.name()}"
                continue
            self.take()
            path += f"[{_quoted_key(self.string()) if self.peek() == STRING else self._number()}]"
            self.expect("]")
        part = s.Apply("variant_get", (variant, s.Value(path)))
        keys = [step for step in variant_paths.parsed(path) if isinstance(step, str)]
        return s.Alias(part, (keys[-1],)) if keys else part

    def _primary(self) -> s.Syntax:
        """Parse a literal, a name, a star, a parameter, a lambda, a call, CASE, or something in brackets."""
        word, following = self.peek(), self.peek(1)
        if word == STRING:
            return s.Value(self.string())
        if word == "-" or self._at_number():
            negative = self.accept("-")
            return literals.number(self._number(), negative)
        if self._at_lambda():
            parameters = self.bracketed(self.name) if word == "(" else [self.name()]
            self.expect("->")
            return s.Function(tuple(parameters), self.syntax())
        match word:
            case "(" if self.at_query(1):
                return s.Query(SubqueryKind.SCALAR, self.subquery())
            case "(":
                first, *others = self.bracketed(self.item)
                return call(ROW, first, *others) if others else first
            case "*":
                return self._star(())
            case "?" | ":":
                return self._marker()
            case "NULL" | "TRUE" | "FALSE":
                return s.Value(_CONSTANTS[self.take()])
            case "CASE" if following not in _AFTER_NAME:
                return self._case()
            case "INTERVAL" if self._at_amount(1):
                return self._interval()
            case "EXISTS" if following == "(" and self.at_query(2):
                self.take()
                return s.Query(SubqueryKind.EXISTS, self.subquery())
            case _ if not self.at_name() and not word.isidentifier():
                self.fail("an expression")
            case _ if following == STRING and word != QUOTED_NAME:
                return literals.typed(self.take(), self.string())
        parts = self.dotted_name()
        if self.peek() == "(":
            return self._call(".".join(parts))
        if self.peek() == "." and self.peek(1) == "*":
            self.take()
            return self._star(parts)
        return s.Name(parts)

    def _at_number(self, ahead: int = 0) -> bool:
        word = self.peek(ahead)
        if word == "." and self.touches_next(ahead):
            word += self.peek(ahead + 1)
        return bool(literals.NUMBER.fullmatch(word))

    def _number(self) -> str:
        """Consume a number, and return its text."""
        point = "." if self.accept(".") else ""
        text = point + self.peek()
        if self.touches_next() and self.at_name(1):  # as in 0x1F
            self.fail("a number")
        self.take()
        return text

    def _marker(self) -> s.Syntax:
        """Parse a parameter marker: `?` or `:name`."""
        key = len(self._markers) if self.take() == "?" else self.name()
        if self._markers and type(key) is not type(self._markers[0]):
            raise ParseException("Use either `?` or `:name` parameters.", "INVALID_QUERY_MIXED_QUERY_PARAMETERS")
        self._markers.append(key)
        return s.Marker(key)

    def _at_lambda(self) -> bool:
        return (self.after_brackets() if self.peek() == "(" else self.peek(1)) == "->"

    def _star(self, target: tuple[str, ...]) -> s.Syntax:
        """Parse `*` and its EXCEPT list. `target` is the qualifier before it."""
        self.expect("*")
        if self.peek() != "EXCEPT" or self.peek(1) != "(" or self.at_query(2):
            return s.Star(target)
        self.take()
        return s.Star(target, excluded=tuple(map(s.Name, self.bracketed(self.dotted_name))))

    def _case(self) -> s.Syntax:
        self.expect("CASE")
        subject = None if self.peek() == "WHEN" else self.syntax()
        branches: list[tuple[s.Syntax, s.Syntax]] = []
        while not branches or self.peek() == "WHEN":
            self.expect("WHEN")
            condition = call("=", subject, self.syntax()) if subject else self.syntax()
            self.expect("THEN")
            branches.append((condition, self.syntax()))
        otherwise = self.syntax() if self.accept("ELSE") else None
        self.expect("END")
        return s.When(tuple(branches), otherwise)

    def _at_amount(self, ahead: int = 0) -> bool:
        """Whether an amount and its unit follow, or the one string of `INTERVAL '1 day'`."""
        at = ahead + (self.peek(ahead) in ("+", "-"))
        if self.peek(at) != STRING and not self._at_number(at):
            return False
        unit = self.peek(at + 1 + (self.peek(at) == "."))
        return bool(intervals.unit_named(unit)) or (at == ahead == 1 and self.peek(at) == STRING)

    def _interval(self) -> s.Syntax:
        self.expect("INTERVAL")
        terms: list[tuple[str, str]] = []
        while not terms or self._at_amount():
            negative = self.peek() in ("+", "-") and self.take() == "-"
            amount = self.string() if self.peek() == STRING else self._number()
            unit = intervals.unit_named(self.peek())
            if unit is None:
                return intervals.of_text(amount)
            self.take()
            if not terms and self.accept("TO"):
                return intervals.of_range(amount, unit, self.name().lower(), negative)
            if negative:
                amount = amount.removeprefix("-") if amount.startswith("-") else f"-{amount}"
            terms.append((amount, unit))
        return intervals.of_units(terms)

    def _call(self, name: str) -> s.Syntax:
        """Parse a call from its opening bracket, with any WITHIN GROUP, FILTER, IGNORE NULLS and OVER."""
        self.expect("(")
        result = self._inside_brackets(name.lower())
        self.expect(")")
        if not isinstance(result, s.Apply):
            return result
        if self.accept("WITHIN", "GROUP"):
            self.expect("(", "ORDER BY")
            result = _within_group(result, self.separated(self.sort_key))
            self.expect(")")
        if self.accept("FILTER", "("):
            self.expect("WHERE")
            result = replace(result, where=self.syntax())
            self.expect(")")
        result = self._null_treatment(result)
        if self.peek() == "OVER" and self.peek(1) not in _AFTER_NAME:
            self.take()
            return self.window(result)
        return result

    def _inside_brackets(self, name: str) -> s.Syntax:
        """Parse the arguments of `name`, including special forms such as `CAST(x AS t)` and `TRIM(x FROM y)`."""
        if name in ("cast", "try_cast"):
            child = self.syntax()
            self.expect("AS")
            return s.CastTo(child, self.data_type(), safe=name == "try_cast")
        if name == "identifier":
            raise unsupported("IDENTIFIER()", "Put the name into the text.")
        if name == "extract" and self.peek(1) == "FROM":
            field = self.string() if self.peek() == STRING else self.name()
            self.expect("FROM")
            return call(name, s.Value(field), self.value())
        if name == "trim" and (self.peek() == "FROM" or self.peek() in _TRIMS) and self.peek(1) not in (")", ","):
            return self._trim()
        if name == "position":
            needle = self.value()
            if self.accept("IN"):
                return call("locate", needle, self.value())
            self.expect(",")
            return call(name, needle, *self.separated(self.syntax))
        distinct = self.peek() in ("DISTINCT", "ALL") and self.peek(1) not in _AFTER_NAME and self.take() == "DISTINCT"
        args = [] if self.peek() == ")" else self.separated(self.item if name == "struct" else self._argument)
        match name, args:
            case "trim", [characters] if self.accept("FROM"):
                args = [characters, self.value()]
            case "substr" | "substring", [_] if self.accept("FROM"):
                args += [self.value(), *self._value_after("FOR")]
                name = "substring"
            case "overlay", [_] if self.accept("PLACING"):
                args.append(self.value())
                self.expect("FROM")
                args += [self.value(), *self._value_after("FOR")]
            case _, [s.Name((unit,)), _, _] if name in _BY_UNIT and unit.upper() in _TIME_UNITS:
                name, args[0] = _BY_UNIT[name], s.Value(unit)
            case "decode", [_, _, _, *_]:
                name = "decode cases"
            case _ if name in CAST_FUNCTIONS:
                name = f"as {name}"
        return self._null_treatment(s.Apply(name, tuple(args), distinct))

    def _value_after(self, word: str) -> list[s.Syntax]:
        return [self.value()] if self.accept(word) else []

    def _trim(self) -> s.Syntax:
        name = _TRIMS[self.take()] if self.peek() in _TRIMS else "trim"
        characters = [] if self.peek() == "FROM" else [self.value()]
        self.expect("FROM")
        return call(name, *characters, self.value())

    def _null_treatment(self, function: s.Apply) -> s.Apply:
        """Parse IGNORE NULLS or RESPECT NULLS, if either comes next."""
        if self.peek(1) == "NULLS" and self.peek() in ("IGNORE", "RESPECT"):
            # With this clause, Spark names the column by the short form of the function's name.
            short = {"first_value": "first", "last_value": "last"}.get(function.name, function.name)
            function = replace(function, name=short)
        if self.accept("IGNORE", "NULLS"):
            return replace(function, ignore_nulls=True)
        if self.accept("RESPECT", "NULLS") and function.name in _COLLECTORS:
            raise unsupported(f"{function.name}() RESPECT NULLS", "Wrap each value in a struct.")
        return function


def _quoted_key(key: str) -> str:
    """Quote a key for a variant's path, which has two kinds of quotes and no escapes."""
    return f'"{key}"' if "'" in key else f"'{key}'"


def _within_group(function: s.Apply, order: list[s.Order]) -> s.Apply:
    """The call for WITHIN GROUP: the arguments, three values for each sort key, and the number of arguments."""
    if function.name not in _ORDERED_AGGREGATES:
        raise AnalysisException(f"`{function.name}` takes no WITHIN GROUP.", "INVALID_SQL_SYNTAX")
    keys = (part for key in order for part in (key.child, s.Value(key.ascending), s.Value(key.nulls_first)))
    args = (*function.args, *keys, s.Value(len(function.args)))
    return replace(function, name=f"{function.name} within group", args=args)
