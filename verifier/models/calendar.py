"""A model of the Gregorian calendar in integer arithmetic. A date is its number of days since 1970."""

from __future__ import annotations

from itertools import accumulate

from acorn_db.verifier.smt import INT, Prover, between, ite

_DAYS_BEFORE_MONTH = [0, *accumulate([31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])]


class Date:
    """A symbolic date. Its year and month are unknowns, constrained so that the date falls in that month."""

    def __init__(self, prover: Prover, days: str) -> None:
        self._prover, self._days = prover, days
        self._year, self._month = (prover.unknown(part, INT, [(days, INT)]) for part in ("year of", "month of"))
        prover.assume(between(self._month, 1, 12))
        prover.assume(f"(<= {self._first_of(self._month)} {days} (- {self._first_of(f'(+ {self._month} 1)')} 1))")

    def part(self, name: str) -> str | None:
        """The term for Spark's date function `name`, such as "quarter", or None if it has no model."""
        match name:
            case "year":
                return self._year
            case "quarter":
                return f"(div (+ {self._month} 2) 3)"
            case "month":
                return self._month
            case "dayofmonth" | "day":
                return f"(+ (- {self._days} {self._first_of(self._month)}) 1)"
            case "dayofyear":
                return f"(+ (- {self._days} {self._first_of('1')}) 1)"
            case "dayofweek":
                return f"(+ (mod (+ {self._days} 4) 7) 1)"
            case "weekday":
                return f"(mod (+ {self._days} 3) 7)"
        return None

    def start_of(self, unit: object) -> str | None:
        """The first day of the date's month, quarter or year. Returns None for any other `unit`."""
        months = {"month": self._month, "quarter": f"(- {self._month} (mod (- {self._month} 1) 3))", "year": "1"}
        return self._first_of(months[unit]) if isinstance(unit, str) and unit in months else None

    def _first_of(self, month: str) -> str:
        """The first day of a month of this year. Month 13 is the next January."""
        before = str(_DAYS_BEFORE_MONTH[12])
        for number in range(12, 0, -1):
            before = ite(f"(= {month} {number})", str(_DAYS_BEFORE_MONTH[number - 1]), before)
        # The last year whose February is over.
        last = self._prover.define(INT, ite(f"(> {month} 2)", self._year, f"(- {self._year} 1)"))
        leap_days = f"(- (+ (div {last} 4) (div {last} 400)) (div {last} 100) 477)"
        return self._prover.define(INT, f"(+ (* 365 (- {self._year} 1970)) {leap_days} {before})")
