"""The interface to Z3, and helpers that build SMT-LIB text.

Z3 is given only text, so the `z3` program can re-check a proof from the same script.
"""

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
"""The limit on Z3's own count of work, for one question. Unlike time, it is the same on every machine."""
_MAX_REPEATS = 100_000

# A Z3 context is not thread-safe, and making one takes longer than most proofs.
_lock = threading.Lock()


class NoModel(Exception):
    """Raised for an operation or a piece of syntax whose meaning the verifier does not know."""


class SolverResult(enum.Enum):
    """Z3's answer to whether a formula can hold."""

    SAT = "sat"
    UNSAT = "unsat"
    UNKNOWN = "unknown"


class Application(NamedTuple):
    """One use of an uninterpreted function: its description, its result's sort and its arguments."""

    meaning: str
    sort: str
    args: tuple[str, ...]


class _Interrupted(Exception):
    """Z3 met its limit outside `check-sat`, and may have been left in any state."""


@cache
def _context() -> Any:
    """The Z3 context that all proofs share. Z3 is imported here, at first use, because it is slow to load."""
    import z3

    # Left to itself, Z3 takes Ctrl-C for a request to give up one question, and the query goes on.
    z3.set_param("ctrl_c", False)
    return z3.Context()


def _ask(text: str) -> str:
    """Run SMT-LIB commands and return what Z3 prints."""
    import z3

    try:
        return str(z3.Z3_eval_smtlib2_string(_context().ref(), text)).strip()
    except z3.Z3Exception as error:
        if "canceled" in str(error) or "resource limit" in str(error):
            raise _Interrupted from None
        raise NoModel(f"a formula that Z3 refuses: {error}") from None


@contextmanager
def conversation(seconds: float) -> Iterator[Prover]:
    """Open a solver scope whose questions may take `seconds` in all. Only one scope is open at a time."""
    with _lock:
        _ask("(push)")
        prover = Prover(time.monotonic() + seconds)
        try:
            yield prover
        finally:
            # The limits are global to the process, where others may use Z3 too.
            _ask("(set-option :rlimit 0) (set-option :timeout 4294967295)")
            if prover.is_usable:
                _ask("(pop)")
            else:
                _context.cache_clear()


class Prover:
    """Collects the definitions and assumptions of one proof, and puts questions to Z3. Terms are SMT-LIB text."""

    def __init__(self, deadline: float) -> None:
        self._deadline = deadline
        self.is_usable = True
        """False once a question was interrupted, which leaves Z3's state unknown."""
        self._lines: list[str] = []
        self._sent = 0
        self._names: dict[object, str] = {}
        self.applied: dict[str, Application] = {}
        """Each use of an unknown function or value, by its term."""

    @property
    def script(self) -> str:
        """The proof so far as SMT-LIB text, with each question and its answer in comments."""
        return "\n".join(self._lines) + "\n"

    def define(self, sort: str, text: str) -> str:
        """Give a term a name, and return the name. The script then grows with the DAG and not with the tree."""
        if " " not in text:
            return text
        if text not in self._names:
            self._names[text] = f"t{len(self._names)}"
            self._lines.append(f"(define-fun {self._names[text]} () {sort} {text})")
        return self._names[text]

    def unknown(self, meaning: str, sort: str, args: Sequence[tuple[str, str]] = ()) -> str:
        """Apply an uninterpreted function to `args`, which are (term, sort) pairs. Without `args` it is a constant.

        Calls with the same `meaning` and sorts use the same function.
        """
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
        """Assert `formula` for all later questions."""
        if formula != TRUE and ("assumed", formula) not in self._names:
            self._names["assumed", formula] = formula
            self._lines.append(f"(assert {formula})")

    def limit_time(self, seconds: float) -> None:
        """Allow the remaining questions at most `seconds` in all."""
        self._deadline = min(self._deadline, time.monotonic() + seconds)

    def satisfiable(self, formula: str, question: str) -> SolverResult:
        """Ask whether `formula` can hold. `question` becomes a comment in the script."""
        return self.example(formula, question, ())[0]

    def example(self, formula: str, question: str, wanted: Sequence[str]) -> tuple[SolverResult, list[Any]]:
        """Ask whether `formula` can hold. If it can, also return values of the `wanted` terms that make it hold."""
        milliseconds = int((self._deadline - time.monotonic()) * 1000)
        if milliseconds <= 0 or not self.is_usable:
            return SolverResult.UNKNOWN, []
        self._lines += [f"; {question}", f"(push) (assert {formula}) (check-sat)"]
        pending, self._sent = "\n".join(self._lines[self._sent :]), len(self._lines)
        self.is_usable = False
        try:
            result = SolverResult(
                _ask(f"(set-option :rlimit {RESOURCE_LIMIT}) (set-option :timeout {milliseconds})\n{pending}")
            )
            values = [_value(term) for term in wanted] if result is SolverResult.SAT else []
            _ask("(pop)")
        except _Interrupted:
            return SolverResult.UNKNOWN, []
        self.is_usable = True
        self._lines[-1] += f" (pop) ; {result.value}"
        if result is SolverResult.UNKNOWN:
            # Drop the question from the script. No proof depends on it, and a Z3 without our limits might hang on it.
            del self._lines[-2:]
            self._sent -= 2
        return result, values


def _value(term: str) -> Any:
    """The value of `term` in Z3's current model, as a str, a bool or an int."""
    text = _ask(f"(eval {term} :completion true)")
    if '"' in text:
        return _string_value(text)
    return text == TRUE if text in (TRUE, FALSE) else int(re.sub("[() ]", "", text))


def _string_value(text: str) -> str:
    """Parse a string from Z3's model. Z3 writes a long one as literals that are joined and repeated.

    A huge string is cut short, as it is only an example.
    """
    pieces = []
    for literal, times in re.findall(r'"((?:[^"]|"")*)"\s*([0-9]*)', text):
        piece = re.sub(r"\\u\{(\w+)\}", lambda escape: chr(int(escape[1], 16)), literal.replace('""', '"'))
        pieces.append(piece * min(int(times or 1), _MAX_REPEATS))
    return "".join(pieces)


def number(value: int) -> str:
    """An integer literal."""
    return str(value) if value >= 0 else f"(- {-value})"


def string(text: str) -> str:
    """A string literal. Raises `NoModel` for a character that Z3 cannot represent."""
    if any(ord(character) > 0x2FFFF for character in text):
        raise NoModel("a character beyond Z3's alphabet")
    return '"' + "".join(c if c.isascii() and c.isalnum() else f"\\u{{{ord(c):x}}}" for c in text) + '"'


def all_(*formulas: str) -> str:
    """The conjunction of `formulas`, with constants and repeats simplified away."""
    return _junction("and", TRUE, FALSE, formulas)


def any_(*formulas: str) -> str:
    """The disjunction of `formulas`, with constants and repeats simplified away."""
    return _junction("or", FALSE, TRUE, formulas)


def _junction(word: str, neutral: str, decisive: str, formulas: Sequence[str]) -> str:
    """Join formulas with `word`. A `neutral` formula is dropped, and a `decisive` one is the result."""
    rest = [formula for formula in dict.fromkeys(formulas) if formula != neutral]
    if decisive in rest:
        return decisive
    if not rest:
        return neutral
    return rest[0] if len(rest) == 1 else f"({word} {' '.join(rest)})"


def not_(formula: str) -> str:
    """The negation of `formula`, with a constant folded."""
    if formula == TRUE:
        return FALSE
    return TRUE if formula == FALSE else f"(not {formula})"


def ite(condition: str, then: str, otherwise: str) -> str:
    """An if-then-else term, simplified where an operand is constant."""
    if condition == TRUE or then == otherwise:
        return then
    if otherwise == FALSE:
        return all_(condition, then)
    return otherwise if condition == FALSE else f"(ite {condition} {then} {otherwise})"


def equal(one: str, other: str) -> str:
    """The formula `one = other`, folded where the text alone decides it."""
    if one == other:
        return TRUE
    return FALSE if one.isdigit() and other.isdigit() else f"(= {one} {other})"


def between(term: str, low: int, high: int) -> str:
    """The formula `low <= term <= high`, folded for a literal that is not negative."""
    if term.isdigit():
        return TRUE if low <= int(term) <= high else FALSE
    return f"(<= {number(low)} {term} {number(high)})"
