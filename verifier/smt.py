"""A conversation with Z3, in SMT-LIB text. The text is all that Z3 sees, so the `z3` program can re-check it."""

from __future__ import annotations

import enum
import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

BOOL, INT, STRING = "Bool", "Int", "String"
TRUE, FALSE = "true", "false"
RESOURCE_LIMIT = 2_000_000
"""Z3's own count of work for one question. Unlike time, it is the same on every machine."""
_MOST_REPEATS = 100_000

# A Z3 context is not thread-safe, and making one takes longer than most proofs.
_locked = threading.Lock()


class NoModel(Exception):
    """The verifier does not know what something means."""


class SolverResult(enum.Enum):
    SAT = "sat"
    UNSAT = "unsat"
    UNKNOWN = "unknown"


class Application(NamedTuple):
    meaning: str
    sort: str
    args: tuple[str, ...]


class _Interrupted(Exception):
    """Z3 met its limit outside `check-sat`, and may have been left in any state."""


@cache
def _context() -> Any:
    import z3

    # Left to itself, Z3 takes Ctrl-C for a request to give up one question, and the query goes on.
    z3.set_param("ctrl_c", False)
    return z3.Context()


def _ask(text: str) -> str:
    import z3

    try:
        return str(z3.Z3_eval_smtlib2_string(_context().ref(), text)).strip()
    except z3.Z3Exception as error:
        if "canceled" in str(error) or "resource limit" in str(error):
            raise _Interrupted from None
        raise NoModel(f"a formula that Z3 refuses: {error}") from None


@contextmanager
def conversation(seconds: float) -> Iterator[Prover]:
    with _locked:
        _ask("(push)")
        prover = Prover(time.monotonic() + seconds)
        try:
            yield prover
        finally:
            # The limits are global to the process, where others may use Z3 too.
            _ask("(set-option :rlimit 0) (set-option :timeout 4294967295)")
            if prover.in_order:
                _ask("(pop)")
            else:
                _context.cache_clear()


class Prover:
    def __init__(self, deadline: float) -> None:
        self._deadline = deadline
        self.in_order = True
        self._lines: list[str] = []
        self._sent = 0
        self._names: dict[object, str] = {}
        self.applied: dict[str, Application] = {}
        """Each use of an unknown function or value, by its term."""

    @property
    def script(self) -> str:
        return "\n".join(self._lines) + "\n"

    def define(self, sort: str, text: str) -> str:
        """A name for a term, so that text grows with the DAG and not with the tree."""
        if " " not in text:
            return text
        if text not in self._names:
            self._names[text] = f"t{len(self._names)}"
            self._lines.append(f"(define-fun {self._names[text]} () {sort} {text})")
        return self._names[text]

    def unknown(self, meaning: str, sort: str, args: Sequence[tuple[str, str]] = ()) -> str:
        """A function of which nothing is known but that it is one, applied to terms, each given with its sort."""
        sorts = " ".join(arg_sort for _, arg_sort in args)
        key = (meaning, sorts, sort)
        if key not in self._names:
            self._names[key] = f"{re.sub('[^A-Za-z0-9]+', '_', meaning)[:40].strip('_0123456789')}_{len(self._names)}"
            self._lines.append(f"(declare-fun {self._names[key]} ({sorts}) {sort})")
        name, terms = self._names[key], tuple(term for term, _ in args)
        applied = self.define(sort, f"({name} {' '.join(terms)})") if args else name
        self.applied[applied] = Application(meaning, sort, terms)
        return applied

    def assume(self, formula: str) -> None:
        if formula != TRUE and ("assumed", formula) not in self._names:
            self._names["assumed", formula] = formula
            self._lines.append(f"(assert {formula})")

    def hurry(self, seconds: float) -> None:
        """Allow the remaining questions no more than this."""
        self._deadline = min(self._deadline, time.monotonic() + seconds)

    def satisfiable(self, formula: str, question: str) -> SolverResult:
        return self.example(formula, question, ())[0]

    def example(self, formula: str, question: str, wanted: Sequence[str]) -> tuple[SolverResult, list[Any]]:
        """Whether `formula` can hold and, if so, values of the `wanted` terms that make it."""
        left = int((self._deadline - time.monotonic()) * 1000)
        if left <= 0 or not self.in_order:
            return SolverResult.UNKNOWN, []
        self._lines += [f"; {question}", f"(push) (assert {formula}) (check-sat)"]
        pending, self._sent = "\n".join(self._lines[self._sent :]), len(self._lines)
        self.in_order = False
        try:
            answer = SolverResult(
                _ask(f"(set-option :rlimit {RESOURCE_LIMIT}) (set-option :timeout {left})\n{pending}")
            )
            values = [_value(term) for term in wanted] if answer is SolverResult.SAT else []
            _ask("(pop)")
        except _Interrupted:
            return SolverResult.UNKNOWN, []
        self.in_order = True
        self._lines[-1] += f" (pop) ; {answer.value}"
        if answer is SolverResult.UNKNOWN:
            # Nothing rests on it, and a Z3 without our limits might never get past it.
            del self._lines[-2:]
            self._sent -= 2
        return answer, values


def _value(term: str) -> Any:
    text = _ask(f"(eval {term} :completion true)")
    if '"' in text:
        return _string_value(text)
    return text == TRUE if text in (TRUE, FALSE) else int(re.sub("[() ]", "", text))


def _string_value(text: str) -> str:
    """Z3 writes a long string as literals, joined and repeated. A huge one is cut short: it is only an example."""
    pieces = []
    for literal, times in re.findall(r'"((?:[^"]|"")*)"\s*([0-9]*)', text):
        piece = re.sub(r"\\u\{(\w+)\}", lambda escape: chr(int(escape[1], 16)), literal.replace('""', '"'))
        pieces.append(piece * min(int(times or 1), _MOST_REPEATS))
    return "".join(pieces)


def number(value: int) -> str:
    return str(value) if value >= 0 else f"(- {-value})"


def string(text: str) -> str:
    if any(ord(character) > 0x2FFFF for character in text):
        raise NoModel("a character beyond Z3's alphabet")
    return '"' + "".join(c if c.isascii() and c.isalnum() else f"\\u{{{ord(c):x}}}" for c in text) + '"'


def all_(*formulas: str) -> str:
    return _junction("and", TRUE, FALSE, formulas)


def any_(*formulas: str) -> str:
    return _junction("or", FALSE, TRUE, formulas)


def _junction(word: str, neutral: str, decisive: str, formulas: Sequence[str]) -> str:
    rest = [formula for formula in dict.fromkeys(formulas) if formula != neutral]
    if decisive in rest:
        return decisive
    return f"({word} {' '.join(rest)})" if len(rest) > 1 else rest[0] if rest else neutral


def not_(formula: str) -> str:
    return FALSE if formula == TRUE else TRUE if formula == FALSE else f"(not {formula})"


def ite(condition: str, then: str, otherwise: str) -> str:
    if condition == TRUE or then == otherwise:
        return then
    if otherwise == FALSE:
        return all_(condition, then)
    return otherwise if condition == FALSE else f"(ite {condition} {then} {otherwise})"


def equal(one: str, other: str) -> str:
    return TRUE if one == other else FALSE if one.isdigit() and other.isdigit() else f"(= {one} {other})"


def between(term: str, low: int, high: int) -> str:
    if term.isdigit():
        return TRUE if low <= int(term) <= high else FALSE
    return f"(<= {number(low)} {term} {number(high)})"
