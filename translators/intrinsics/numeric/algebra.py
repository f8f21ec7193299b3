"""A wrapper that lets an intrinsic write arithmetic with Python's operators.

The result is made of modelled operations.
"""

from __future__ import annotations

from dataclasses import dataclass

from acorn_db.ir.program import Term
from acorn_db.translators.symbolic.merging import merged
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.terms import both
from acorn_db.translators.symbolic.values import Known, Value


@dataclass(frozen=True)
class Number:
    """An int or a float on a path.

    Its operators raise on that path as Python's do, and its comparisons give conditions.
    """

    path: Path
    value: Value

    def apply(self, name: str, *others: Number | float) -> Number:
        """Apply the operator `name`, with this number as the first operand."""
        operands = (other.value if isinstance(other, Number) else Known(other) for other in others)
        return Number(self.path, self.path.operate(name, self.value, *operands))

    def __add__(self, other: Number | float) -> Number:
        return self.apply("add", other)

    def __sub__(self, other: Number | float) -> Number:
        return self.apply("sub", other)

    def __mul__(self, other: Number | float) -> Number:
        return self.apply("mul", other)

    def __truediv__(self, other: Number | float) -> Number:
        return self.apply("truediv", other)

    def __floordiv__(self, other: Number | float) -> Number:
        return self.apply("floordiv", other)

    def __mod__(self, other: Number | float) -> Number:
        return self.apply("mod", other)

    def __abs__(self) -> Number:
        return self.apply("abs")

    def __lt__(self, other: Number | float) -> Term:
        return self.path.truth(self.apply("lt", other).value)

    def __le__(self, other: Number | float) -> Term:
        return self.path.truth(self.apply("le", other).value)

    def __gt__(self, other: Number | float) -> Term:
        return self.path.truth(self.apply("gt", other).value)

    def __ge__(self, other: Number | float) -> Term:
        return self.path.truth(self.apply("ge", other).value)

    def equals(self, other: Number | float) -> Term:
        """The condition `self == other`."""
        return self.path.truth(self.apply("eq", other).value)

    def between(self, low: Number | float, high: Number | float) -> Term:
        """The condition `low <= self <= high`."""
        return both(self >= low, self <= high)

    def nearest_quotient(self, divisor: int) -> Number:
        """This int divided by a positive `divisor`, rounded to the nearest int. A tie goes to the even one."""
        if divisor % 2:
            return (self + divisor // 2) // divisor
        raised = self + divisor // 2
        quotient = raised // divisor
        odd_tie = (raised % (2 * divisor)).equals(divisor)
        return Number(self.path, merged(odd_tie, (quotient - 1).value, quotient.value))
