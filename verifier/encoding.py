"""How SQL and Python values are represented as Z3 terms. Every model uses this encoding.

A double is an integer key in IEEE order, with NaN above infinity and -0.0 just below 0.0. Comparisons are then exact,
and arithmetic is uninterpreted: a proof says "the same IEEE operations in the same order". Dates, times and decimals
are integers too. Any other value, apart from a boolean or a string, is an opaque integer.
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
"""The most characters that proofs allow a string. No engine holds a longer one."""
EXACT_IN_A_DOUBLE = (-(2**53), 2**53)


def float_key(number: float) -> int:
    """The integer that encodes a double. Keys are ordered as the doubles are."""
    if math.isnan(number):
        return _INFINITY + 1
    (bits,) = struct.unpack("<q", struct.pack("<d", abs(number)))
    return int(bits if math.copysign(1, number) > 0 else -bits - 1)


def key_float(key: int) -> float:
    """The double that a key encodes. It is the inverse of `float_key`."""
    if key > _INFINITY:
        return math.nan
    (magnitude,) = struct.unpack("<d", struct.pack("<q", key if key >= 0 else -key - 1))
    return float(magnitude if key >= 0 else -magnitude)


def is_float(data_type: t.DataType) -> bool:
    """Whether the type is FLOAT or DOUBLE."""
    return isinstance(data_type, t.FloatType | t.DoubleType)


def sort_of(data_type: t.DataType) -> str:
    """The SMT-LIB sort that holds values of a type."""
    if data_type == t.BOOLEAN:
        return BOOL
    return STRING if data_type == t.STRING else INT


def encoded(prover: Prover, value: Any, data_type: t.DataType) -> str:
    """The term for a constant, which is given as a `Literal` holds it. NULL gets an arbitrary value of the sort."""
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
    """Convert a value from Z3's model to the form in which a `Literal` holds it."""
    if isinstance(data_type, t.DecimalType):
        return Decimal(f"{value}e-{data_type.scale}")
    return key_float(value) if is_float(data_type) else value


def any_value(prover: Prover, meaning: str, data_type: t.DataType, args: Sequence[tuple[str, str]] = ()) -> str:
    """An unconstrained value of a type, or with `args` the result of an uninterpreted function."""
    term = prover.unknown(meaning, sort_of(data_type), args)
    if is_float(data_type):
        prover.assume(smt.between(term, -_INFINITY - 1, _INFINITY + 1))
    return term


def any_stored_value(prover: Prover, meaning: str, data_type: t.DataType, args: Sequence[tuple[str, str]] = ()) -> str:
    """Like `any_value`, but an integer is assumed to be within the range of its type."""
    term = any_value(prover, meaning, data_type, args)
    if isinstance(data_type, t.IntegralType):
        prover.assume(smt.between(term, *t.int_range(data_type)))
    return term


def ieee(prover: Prover, operation: str, *operands: str) -> str:
    """The result of a floating-point operation, as an uninterpreted function of its operands."""
    return any_value(prover, f"ieee {operation}", t.DOUBLE, [(operand, INT) for operand in operands])


def from_int(prover: Prover, number: str) -> str:
    """The double that an integer rounds to."""
    return ieee(prover, "from int", number)


def to_int(prover: Prover, rounding: str, key: str) -> str:
    """The unbounded integer that a finite double rounds to."""
    return prover.unknown(f"ieee {rounding}", INT, [(key, INT)])


def is_finite(key: str) -> str:
    """The formula for "this double is neither infinite nor NaN"."""
    return smt.between(key, -_INFINITY, _INFINITY - 1)


def float_rank(key: str) -> str:
    """The key by which a double is compared: its own, except that -0.0 gets the key of 0.0."""
    return key if key.isdigit() else f"(ite (= {key} (- 1)) 0 {key})"


def float_negated(key: str) -> str:
    """The key of the negated double. NaN stays NaN."""
    return f"(ite (= {key} {NAN}) {key} (- (- {key}) 1))"


def float_abs(key: str) -> str:
    """The key of the double's absolute value."""
    return f"(ite (< {key} 0) (- (- {key}) 1) {key})"


def length(prover: Prover, text: str) -> str:
    """The length of a string. It also assumes `MAX_LENGTH` of each argument and unknown string so far."""
    # Concatenations get no bound: bounding one in a branch that is never taken would exclude valid rows.
    for stored in [term for term, application in prover.applied.items() if application.sort == STRING]:
        prover.assume(f"(<= (str.len {stored}) {MAX_LENGTH})")
    return prover.define(INT, f"(str.len {text})")


def substring(prover: Prover, text: str, start: str, stop: str) -> str:
    """The characters from `start` up to `stop`, either of which may be outside the text.

    Z3's own reasoning about substrings is erratic. So the result is an uninterpreted function until `define_substrings`
    is called. The range is normalised first, so that equal ranges give equal operands and most proofs need only
    arithmetic.
    """
    size = f"(str.len {text})"
    start, stop = (prover.define(INT, f"(ite (< {at} 0) 0 (ite (> {at} {size}) {size} {at}))") for at in (start, stop))
    count = prover.define(INT, f"(- {stop} {start})")
    part = prover.unknown("substring", STRING, [(text, STRING), (start, INT), (count, INT)])
    return f'(ite (<= {count} 0) "" (ite (= {count} {size}) {text} {part}))'


def affix(prover: Prover, end: str, text: str, part: str) -> str:
    """The formula for "`part` is at this `end` of `text`", where `end` is "prefix" or "suffix".

    It is stated with `substring`, so that Z3 can compare it with a slice.
    """
    start = "0" if end == "prefix" else f"(- (str.len {text}) (str.len {part}))"
    return smt.equal(part, substring(prover, text, start, f"(+ {start} (str.len {part}))"))


def define_substrings(prover: Prover) -> bool:
    """Give each `substring` so far its real meaning. Returns whether there were any."""
    parts = {term: args for term, (meaning, _, args) in prover.applied.items() if meaning == "substring"}
    for term, args in parts.items():
        prover.assume(f"(= {term} (str.substr {' '.join(args)}))")
    return bool(parts)


@dataclass(frozen=True)
class Nullable:
    """A SQL value: its `term`, a formula for when it is NULL, and a formula for when computing it raises."""

    term: str
    null: str = FALSE
    error: str = FALSE

    @property
    def is_true(self) -> str:
        """The formula for "this boolean is TRUE", and so not NULL."""
        return all_(not_(self.null), self.term)

    @property
    def is_false(self) -> str:
        """The formula for "this boolean is FALSE", and so not NULL."""
        return all_(not_(self.null), not_(self.term))

    def named(self, prover: Prover, sort: str) -> Nullable:
        """The same value with each formula replaced by a defined name, which keeps the script short."""
        return Nullable(prover.define(sort, self.term), prover.define(BOOL, self.null), prover.define(BOOL, self.error))


def strict(term: str, operands: Sequence[Nullable], fails: str = FALSE) -> Nullable:
    """The result of an operation that is NULL if an operand is, and otherwise raises where `fails` holds."""
    null = any_(*(operand.null for operand in operands))
    return Nullable(term, null, any_(*(operand.error for operand in operands), all_(not_(null), fails)))


def conjunction(terms: Sequence[Nullable]) -> Nullable:
    """SQL's three-valued AND. It does not short-circuit: it raises if any term does."""
    any_false = any_(*(term.is_false for term in terms))
    return Nullable(
        not_(any_false), all_(not_(any_false), any_(*(t.null for t in terms))), any_(*(t.error for t in terms))
    )


def negation(value: Nullable) -> Nullable:
    """SQL's three-valued NOT."""
    return Nullable(not_(value.term), value.null, value.error)


def disjunction(terms: Sequence[Nullable]) -> Nullable:
    """SQL's three-valued OR. It does not short-circuit: it raises if any term does."""
    return negation(conjunction([negation(term) for term in terms]))


def conditional(condition: Nullable, then: Nullable, otherwise: Nullable) -> Nullable:
    """SQL's CASE with one condition. Only the branch that is taken can raise."""
    taken = condition.is_true
    error = any_(condition.error, ite(taken, then.error, otherwise.error))
    return Nullable(ite(taken, then.term, otherwise.term), ite(taken, then.null, otherwise.null), error)


def floored_quotient(a: str, b: str) -> str:
    """Integer division that rounds down, as Python's `//` does."""
    return f"(ite (or (> {b} 0) (= (mod {a} {b}) 0)) (div {a} {b}) (- (div {a} {b}) 1))"


def truncated_quotient(a: str, b: str) -> str:
    """Integer division that rounds towards zero. SMT-LIB's `div` instead keeps the remainder from being negative."""
    return f"(ite (or (>= {a} 0) (= (mod {a} {b}) 0)) (div {a} {b}) (+ (div {a} {b}) (ite (> {b} 0) 1 (- 1))))"


def truncated_remainder(a: str, b: str) -> str:
    """The remainder of `truncated_quotient`, which has the dividend's sign."""
    return f"(ite (or (>= {a} 0) (= (mod {a} {b}) 0)) (mod {a} {b}) (- (mod {a} {b}) (abs {b})))"
