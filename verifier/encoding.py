"""How values are represented to Z3, in every model.

A double is an integer key in IEEE order, with NaN above infinity and -0.0 just below 0.0. Comparisons are then
exact, and arithmetic is uninterpreted: a proof says "the same IEEE operations in the same order". Dates, times and
decimals are integers too. Any other value is an integer that only stands for it.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.verifier import smt
from acorn_db.verifier.smt import BOOL, FALSE, INT, STRING, TRUE, Prover, all_, any_, ite, not_

_INFINITY = 0x7FF0_0000_0000_0000
NAN = str(_INFINITY + 1)
MAX_LENGTH = 2**32
"""No engine holds a longer string."""
EXACT_IN_A_DOUBLE = (-(2**53), 2**53)


def float_key(number: float) -> int:
    if math.isnan(number):
        return _INFINITY + 1
    (bits,) = struct.unpack("<q", struct.pack("<d", abs(number)))
    return int(bits if math.copysign(1, number) > 0 else -bits - 1)


def key_float(key: int) -> float:
    if key > _INFINITY:
        return math.nan
    (magnitude,) = struct.unpack("<d", struct.pack("<q", key if key >= 0 else -key - 1))
    return float(magnitude if key >= 0 else -magnitude)


def is_float(data_type: t.DataType) -> bool:
    return isinstance(data_type, t.FloatType | t.DoubleType)


def sort_of(data_type: t.DataType) -> str:
    return BOOL if data_type == t.BOOLEAN else STRING if data_type == t.STRING else INT


def encoded(prover: Prover, value: Any, data_type: t.DataType) -> str:
    """A constant, given as a `Literal` holds it. For NULL, any value of the sort."""
    match value:
        case None:
            return {BOOL: FALSE, STRING: '""', INT: "0"}[sort_of(data_type)]
        case bool():
            return TRUE if value else FALSE
        case str():
            return smt.string(value)
        case float():
            return smt.number(float_key(value))
        case int():
            return smt.number(value)
        case Decimal() if isinstance(data_type, t.DecimalType):
            numerator, denominator = value.as_integer_ratio()
            return smt.number(numerator * 10**data_type.scale // denominator)
    return prover.unknown(f"constant {value!r}", INT)


def decoded(value: Any, data_type: t.DataType) -> Any:
    """What Z3 chose for a term, as a `Literal` holds it."""
    if isinstance(data_type, t.DecimalType):
        return Decimal(f"{value}e-{data_type.scale}")
    return key_float(value) if is_float(data_type) else value


def any_value(prover: Prover, meaning: str, data_type: t.DataType, args: Sequence[tuple[str, str]] = ()) -> str:
    """An unknown value of a type, or an unknown function's result."""
    term = prover.unknown(meaning, sort_of(data_type), args)
    if is_float(data_type):
        prover.assume(smt.between(term, -_INFINITY - 1, _INFINITY + 1))
    return term


def any_stored_value(prover: Prover, meaning: str, data_type: t.DataType, args: Sequence[tuple[str, str]] = ()) -> str:
    """As `any_value`, but an integer is one that its type can hold."""
    term = any_value(prover, meaning, data_type, args)
    if isinstance(data_type, t.IntegralType):
        prover.assume(smt.between(term, *t.int_range(data_type)))
    return term


def ieee(prover: Prover, operation: str, *operands: str) -> str:
    return any_value(prover, f"ieee {operation}", t.DOUBLE, [(operand, INT) for operand in operands])


def from_int(prover: Prover, number: str) -> str:
    return ieee(prover, "from int", number)


def to_int(prover: Prover, rounding: str, key: str) -> str:
    """The unbounded integer that a finite double rounds to."""
    return prover.unknown(f"ieee {rounding}", INT, [(key, INT)])


def is_finite(key: str) -> str:
    return smt.between(key, -_INFINITY, _INFINITY - 1)


def float_rank(key: str) -> str:
    """The key under which -0.0 equals 0.0."""
    return key if key.isdigit() else f"(ite (= {key} (- 1)) 0 {key})"


def float_negated(key: str) -> str:
    return f"(ite (= {key} {NAN}) {key} (- (- {key}) 1))"


def float_abs(key: str) -> str:
    return f"(ite (< {key} 0) (- (- {key}) 1) {key})"


def length(prover: Prover, text: str) -> str:
    # Only what is stored is short. To say so of a concatenation that some branch never computes would rule out rows.
    for stored in [term for term, application in prover.applied.items() if application.sort == STRING]:
        prover.assume(f"(<= (str.len {stored}) {MAX_LENGTH})")
    return prover.define(INT, f"(str.len {text})")


def substring(prover: Prover, text: str, start: str, stop: str) -> str:
    """The characters from `start` up to `stop`, either of which may be outside the text.

    Z3's own reasoning about substrings is erratic. So equal ranges get equal operands, of a function that is unknown
    until `define_substrings`, and most proofs are plain arithmetic.
    """
    size = f"(str.len {text})"
    start, stop = (prover.define(INT, f"(ite (< {at} 0) 0 (ite (> {at} {size}) {size} {at}))") for at in (start, stop))
    count = prover.define(INT, f"(- {stop} {start})")
    part = prover.unknown("substring", STRING, [(text, STRING), (start, INT), (count, INT)])
    return f'(ite (<= {count} 0) "" (ite (= {count} {size}) {text} {part}))'


def affix(prover: Prover, end: str, text: str, part: str) -> str:
    """Whether `part` is a "prefix" or a "suffix", said of a substring so that it can be compared with a slice."""
    start = "0" if end == "prefix" else f"(- (str.len {text}) (str.len {part}))"
    return smt.equal(part, substring(prover, text, start, f"(+ {start} (str.len {part}))"))


def define_substrings(prover: Prover) -> bool:
    """Say what each substring so far is, and return whether there is one."""
    parts = {term: args for term, (meaning, _, args) in prover.applied.items() if meaning == "substring"}
    for term, args in parts.items():
        prover.assume(f"(= {term} (str.substr {' '.join(args)}))")
    return bool(parts)


@dataclass(frozen=True)
class Nullable:
    """A value in SQL, where it may be NULL and computing it may raise."""

    term: str
    null: str = FALSE
    error: str = FALSE

    @property
    def is_true(self) -> str:
        return all_(not_(self.null), self.term)

    @property
    def is_false(self) -> str:
        return all_(not_(self.null), not_(self.term))

    def named(self, prover: Prover, sort: str) -> Nullable:
        return Nullable(prover.define(sort, self.term), prover.define(BOOL, self.null), prover.define(BOOL, self.error))


def strict(term: str, operands: Sequence[Nullable], fails: str = FALSE) -> Nullable:
    """An operation that is NULL if an operand is, and otherwise raises where `fails` holds."""
    null = any_(*(operand.null for operand in operands))
    return Nullable(term, null, any_(*(operand.error for operand in operands), all_(not_(null), fails)))


def conjunction(terms: Sequence[Nullable]) -> Nullable:
    """Three-valued, and not lazy."""
    refuted = any_(*(term.is_false for term in terms))
    return Nullable(not_(refuted), all_(not_(refuted), any_(*(t.null for t in terms))), any_(*(t.error for t in terms)))


def negation(value: Nullable) -> Nullable:
    return Nullable(not_(value.term), value.null, value.error)


def disjunction(terms: Sequence[Nullable]) -> Nullable:
    return negation(conjunction([negation(term) for term in terms]))


def conditional(condition: Nullable, then: Nullable, otherwise: Nullable) -> Nullable:
    """CASE, which is lazy."""
    taken = condition.is_true
    error = any_(condition.error, ite(taken, then.error, otherwise.error))
    return Nullable(ite(taken, then.term, otherwise.term), ite(taken, then.null, otherwise.null), error)


def floored_quotient(a: str, b: str) -> str:
    return f"(ite (or (> {b} 0) (= (mod {a} {b}) 0)) (div {a} {b}) (- (div {a} {b}) 1))"


def truncated_quotient(a: str, b: str) -> str:
    """It rounds towards zero. SMT-LIB's `div` leaves a remainder that is never negative."""
    return f"(ite (or (>= {a} 0) (= (mod {a} {b}) 0)) (div {a} {b}) (+ (div {a} {b}) (ite (> {b} 0) 1 (- 1))))"


def truncated_remainder(a: str, b: str) -> str:
    """It has the dividend's sign."""
    return f"(ite (or (>= {a} 0) (= (mod {a} {b}) 0)) (mod {a} {b}) (- (mod {a} {b}) (abs {b})))"
