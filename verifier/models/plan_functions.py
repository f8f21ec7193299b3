"""Models of Spark's text functions, rounding, decimals and date parts."""

from __future__ import annotations

import re
from collections.abc import Sequence

from acorn_db.datatypes import classes as t
from acorn_db.ir import expr as e
from acorn_db.verifier import encoding as enc
from acorn_db.verifier import smt
from acorn_db.verifier.encoding import Nullable, strict
from acorn_db.verifier.models.calendar import Date
from acorn_db.verifier.models.plan import PlanModel
from acorn_db.verifier.smt import FALSE, INT, all_, any_, between, equal, ite, not_

_PLAIN_LIKE = re.compile(r"(%?)([^%_\\]*)(%?)")
_TIMES = (t.TimestampType, t.TimestampNTZType)
_MICROS_IN_A_DAY = 86_400_000_000
_AFFIXES = {"startswith": "prefix", "endswith": "suffix"}


class DetailedPlanModel(PlanModel):
    """A `PlanModel` with rules for more functions and casts. A method returns None where it has no rule."""

    def _call(self, call: e.Call, args: Sequence[Nullable]) -> Nullable | None:
        known = None
        match call.args:
            case (first, *_) if first.type == t.STRING:
                known = self._text(call, args)
            case (first, *_) if first.type == t.DATE:
                known = self._date(call, args)
            case (number,) if call.name in ("floor", "ceil"):
                known = self._to_integer(call.name, number, call) if call.eval_mode.ansi else None
            case (left, _) if isinstance(left.type, t.DecimalType) and call.eval_mode.ansi:
                known = self._decimal(call, args)
        return known or super()._call(call, args)

    def _cast(self, cast: e.Cast, value: Nullable) -> Nullable | None:
        known = None
        if isinstance(cast.type, t.IntegralType) and cast.child.type == t.BOOLEAN:
            known = strict(ite(value.term, "1", "0"), [value])
        elif cast.type == t.BOOLEAN and isinstance(cast.child.type, t.IntegralType):
            known = strict(not_(equal(value.term, "0")), [value])
        elif cast.type == t.DATE and isinstance(cast.child.type, _TIMES) and cast.zone in (None, "UTC"):
            known = strict(f"(div {value.term} {_MICROS_IN_A_DAY})", [value])
        elif isinstance(cast.type, t.IntegralType) and cast.mode in (e.CastMode.ANSI, e.CastMode.TOTAL):
            known = self._to_integer("trunc", cast.child, cast)
        return known or super()._cast(cast, value)

    def _text(self, call: e.Call, args: Sequence[Nullable]) -> Nullable | None:
        """The value of a call whose first argument is a string."""
        match call.name, [arg.term for arg in args], call.args:
            case "length", [text], _:
                length = enc.length(self._prover, text)
                return strict(length, args, not_(between(length, *t.int_range(t.INT))))
            case "concat", texts, _:
                return strict(f'(str.++ {" ".join(texts)} "")', args)
            case "substring", [text, position, count], _:
                # A start before the text uses up some of the count.
                not_positive = ite(f"(< {position} 0)", f"(+ (str.len {text}) {position})", "0")
                start = self._prover.define(INT, ite(f"(> {position} 0)", f"(- {position} 1)", not_positive))
                return strict(enc.substring(self._prover, text, start, f"(+ {start} {count})"), args)
            case "right", [text, count], _:
                end = f"(str.len {text})"
                return strict(enc.substring(self._prover, text, f"(- {end} {count})", end), args)
            case name, [text, part], _ if name in _AFFIXES:
                return strict(enc.affix(self._prover, _AFFIXES[name], text, part), args)
            case "like", [text, _], (_, e.Literal(str() as pattern)) if parts := _PLAIN_LIKE.fullmatch(pattern):
                before, part, after = parts[1], smt.string(parts[2]), parts[3]
                if before != after:
                    return strict(enc.affix(self._prover, "prefix" if after else "suffix", text, part), args)
                return strict(f"(str.contains {text} {part})" if before else equal(text, part), args)
        return None

    def _date(self, call: e.Call, args: Sequence[Nullable]) -> Nullable | None:
        """The value of a call whose first argument is a date."""
        match call.name, call.args:
            case "datediff", _:
                term: str | None = f"(- {args[0].term} {args[1].term})"
            case "trunc", (_, e.Literal(unit)):
                term = Date(self._prover, args[0].term).start_of(unit)
            case name, (_,):
                term = Date(self._prover, args[0].term).part(name)
            case _:
                return None
        return strict(term, args) if term else None

    def _to_integer(self, rounding: str, number: e.Expr, result: e.Expr) -> Nullable | None:
        """The value of `result`, which rounds `number` to an integer by "floor", "ceil" or "trunc"."""
        value = self[number]
        if isinstance(number.type, t.IntegralType | t.DecimalType):
            whole = self._prover.define(INT, _rounded(rounding, value.term, str(10 ** _scale(number.type))))
            return strict(whole, [value], _overflows(whole, result.type))
        if number.type != t.DOUBLE:
            return None
        whole, finite = enc.to_int(self._prover, rounding, value.term), enc.is_finite(value.term)
        match number:
            # With both sides exact, a quotient is rounded by less than 1 / b, so never onto or past an integer.
            case e.Call("/", (left, right)) if (a := self._source_integer(left)) and (b := self._source_integer(right)):
                exact = all_(not_(equal(b, "0")), *(between(side, *enc.EXACT_IN_A_DOUBLE) for side in (a, b)))
                self._prover.assume(any_(not_(exact), all_(finite, equal(whole, _rounded(rounding, a, b)))))
        # `floor` and `ceil` make 0 of NaN, where a cast raises.
        zero = FALSE if isinstance(result, e.Cast) else equal(value.term, enc.NAN)
        fails = all_(not_(zero), any_(not_(finite), _overflows(whole, result.type)))
        return strict(ite(zero, "0", whole), [value], fails)

    def _source_integer(self, double: e.Expr) -> str | None:
        """The integer that a double was cast from, or that a literal double equals."""
        match double:
            case e.Cast(child, t.DoubleType()) if isinstance(child.type, t.IntegralType):
                return self[child].term
            case e.Literal(float() as value, t.DoubleType()) if value.is_integer():
                return smt.number(int(value))
        return None

    def _decimal(self, call: e.Call, args: Sequence[Nullable]) -> Nullable | None:
        """The value of `+`, `-`, `*` or `/` on decimals."""
        if not isinstance(call.type, t.DecimalType):
            return None
        (a, b), (left, right), scale = (arg.term for arg in args), (_scale(a.type) for a in call.args), call.type.scale
        undefined = FALSE
        match call.name:
            case "+" | "-" if scale >= max(left, right):
                digits = f"({call.name} (* {a} {10 ** (scale - left)}) (* {b} {10 ** (scale - right)}))"
            case "*" if scale == left + right:
                digits = f"(* {a} {b})"
            # Halves go away from zero. Spark first rounds to 39 places, which matters only beside a long divisor.
            case "/" if scale + right >= left and scale + getattr(call.args[1].type, "precision", 38) < 38:
                top = f"(* {a} {2 * 10 ** (scale + right - left)})"
                nudged = self._prover.define(INT, f"(+ {top} (ite (< {a} 0) (- (abs {b})) (abs {b})))")
                digits, undefined = enc.truncated_quotient(nudged, f"(* 2 {b})"), equal(b, "0")
            case _:
                return None
        digits = self._prover.define(INT, digits)
        return strict(digits, args, any_(undefined, _overflows(digits, call.type)))


def _rounded(rounding: str, top: str, bottom: str) -> str:
    """The quotient `top / bottom`, rounded by "floor", "ceil" or "trunc"."""
    if rounding == "ceil":
        return f"(- {enc.floored_quotient(f'(- {top})', bottom)})"
    return enc.floored_quotient(top, bottom) if rounding == "floor" else enc.truncated_quotient(top, bottom)


def _scale(data_type: t.DataType) -> int:
    return data_type.scale if isinstance(data_type, t.DecimalType) else 0


def _overflows(digits: str, data_type: t.DataType) -> str:
    """The formula for "this integer, or this unscaled decimal, does not fit its type"."""
    if isinstance(data_type, t.DecimalType):
        return not_(between(digits, 1 - 10**data_type.precision, 10**data_type.precision - 1))
    return not_(between(digits, *t.int_range(data_type)))
