"""The model of a plan's expressions, as Spark defines them. An operation with no rule is an uninterpreted function."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from acorn_db.datatypes import classes as t
from acorn_db.ir import expr as e
from acorn_db.ir.expr import Expr, Nulls, Trait
from acorn_db.ir.walk import postorder
from acorn_db.verifier import encoding as enc
from acorn_db.verifier.encoding import Nullable, sort_of, strict
from acorn_db.verifier.smt import BOOL, FALSE, INT, TRUE, NoModel, Prover, all_, any_, between, equal, ite, not_

_ORDERED = (t.NumericType, t.DateType, t.TimestampType, t.TimestampNTZType, t.DayTimeIntervalType)
_TEXT_TESTS = {
    "contains": "(str.contains {0} {1})",
    "startswith": "(str.prefixof {1} {0})",
    "endswith": "(str.suffixof {1} {0})",
}


class PlanModel:
    """Gives each expression its Z3 value, as `model[expr]`. It covers logic, comparisons and basic arithmetic.

    `column` gives the value of a column reference. By default a column may hold any value of its type.
    """

    def __init__(self, prover: Prover, column: Callable[[e.Ref], Nullable] | None = None) -> None:
        self._prover = prover
        self._column = column or self._any_column
        self._values: dict[Expr, Nullable] = {}
        self._ranked: dict[str, str] = {}
        self.guessed: dict[str, None] = {}
        """The names of the functions that had no rule, and were left uninterpreted."""

    def __getitem__(self, root: Expr) -> Nullable:
        def operands(expr: Expr) -> Sequence[Expr]:
            return () if expr in self._values or _is_opaque(expr) else expr.children

        for expr in postorder([root], operands):
            if expr not in self._values:
                self._values[expr] = self._meaning(expr).named(self._prover, sort_of(expr.type))
        return self._values[root]

    def _any_column(self, column: e.Ref) -> Nullable:
        null = self._prover.unknown(f"column {column.index} is null", BOOL)
        return Nullable(enc.any_stored_value(self._prover, f"column {column.index}", column.type), null)

    def _meaning(self, expr: Expr) -> Nullable:
        """The value of `expr`, whose children already have theirs."""
        if expr.traits & (Trait.POSITIONAL | Trait.UNREPEATABLE):
            raise NoModel("a value that is no function of its row")
        if _is_opaque(expr):
            return self._uninterpreted(expr, expr.digest, [])
        args = [self._values[child] for child in expr.children]
        match expr:
            case e.Ref():
                return self._column(expr)
            case e.Literal(value, data_type):
                return Nullable(enc.encoded(self._prover, value, data_type), TRUE if value is None else FALSE)
            case e.And() | e.Or():
                return self._short_circuit(args, decisive=isinstance(expr, e.Or))
            case e.Not():
                return enc.negation(args[0])
            case e.IsNull():
                return Nullable(args[0].null, FALSE, args[0].error)
            case e.Compare(op, left, right):
                return self._compare(op, left, right)
            case e.In(child, options):
                return enc.disjunction([self._compare("=", child, option) for option in options])
            case e.Case(conditions, values, default):
                result = self._values[default]
                for condition, value in zip(conditions[::-1], values[::-1], strict=True):
                    result = enc.conditional(self._values[condition], self._values[value], result)
                    result = result.named(self._prover, sort_of(expr.type))
                return result
            case e.Cast():
                if modelled := self._cast(expr, args[0]):
                    return modelled
                return self._uninterpreted(expr, f"cast {expr.type} {expr.mode} {expr.zone}", args)
            case e.Call():
                if modelled := self._call(expr, args):
                    return modelled
                return self._uninterpreted(expr, f"{expr.name} {expr.type} {expr.eval_mode}", args)
        raise NoModel(type(expr).__name__)

    @staticmethod
    def _short_circuit(terms: Sequence[Nullable], *, decisive: bool) -> Nullable:
        """AND, or OR if `decisive` is true. A term cannot raise once an earlier one has decided the result."""
        result = enc.disjunction(terms) if decisive else enc.conjunction(terms)
        error = FALSE
        for term in reversed(terms):
            error = any_(term.error, all_(not_(term.is_true if decisive else term.is_false), error))
        return Nullable(result.term, result.null, error)

    def _compare(self, op: str, left: Expr, right: Expr) -> Nullable:
        a, b = self._values[left], self._values[right]
        if op == "<=>":
            same = self._compare("=", left, right)
            return Nullable(any_(all_(a.null, b.null), same.is_true), FALSE, same.error)
        relation, x, y = op.replace("!=", "distinct"), a.term, b.term
        if enc.is_float(left.type):
            x, y = enc.float_rank(x), enc.float_rank(y)
        elif left.type == t.BOOLEAN:
            x, y = ite(x, "1", "0"), ite(y, "1", "0")
        elif left.type == t.STRING and op not in ("=", "!="):
            x, y = self._rank(left), self._rank(right)
        elif not isinstance(left.type, (*_ORDERED, t.StringType)):
            return strict(self._prover.unknown(f"{op} {left.type}", BOOL, [(x, INT), (y, INT)]), [a, b])
        return strict(f"({relation} {x} {y})", [a, b])

    def _rank(self, text: Expr) -> str:
        """A real number for a string's position in the order of all strings. Z3's own order of strings is too slow."""
        rank = self._prover.unknown("rank", "Real", [(self._values[text].term, sort_of(t.STRING))])
        if isinstance(text, e.Literal) and text.value is not None and text.value not in self._ranked:
            for other, other_rank in self._ranked.items():
                self._prover.assume(f"({'<' if text.value < other else '>'} {rank} {other_rank})")
            self._ranked[text.value] = rank
        return rank

    def _cast(self, cast: e.Cast, value: Nullable) -> Nullable | None:
        """The value of a cast, or None if there is no rule for it."""
        source, target = cast.child.type, cast.type
        if (
            isinstance(source, t.IntegralType)
            and isinstance(target, t.IntegralType)
            and cast.mode is not e.CastMode.LEGACY
        ):
            outside = not_(between(value.term, *t.int_range(target)))
            tried = Nullable(value.term, any_(value.null, outside), value.error)
            return tried if cast.mode is e.CastMode.TRY else strict(value.term, [value], outside)
        if target == t.DOUBLE and isinstance(source, t.IntegralType | t.FloatType):
            return value if source == t.FLOAT else strict(enc.from_int(self._prover, value.term), [value])
        if isinstance(source, t.IntegralType | t.DecimalType) and isinstance(target, t.DecimalType):
            shift = target.scale - getattr(source, "scale", 0)
            if shift >= 0 and cast.mode is e.CastMode.TOTAL:
                return strict(f"(* {value.term} {10**shift})", [value])
        return None

    def _call(self, call: e.Call, args: Sequence[Nullable]) -> Nullable | None:
        """The value of a function call, or None if there is no rule for it."""
        terms = [arg.term for arg in args]
        uniform = all(arg.type == call.type for arg in call.args)
        if isinstance(call.type, t.IntegralType) and uniform and call.eval_mode.ansi:
            if (exact := _integer_operation(call.name, terms)) is not None:
                term = self._prover.define(INT, exact[0])
                return strict(term, args, any_(exact[1], not_(between(term, *t.int_range(call.type)))))
        match call.name, terms:
            case "+" | "-" | "*", [a, b] if call.type == t.DOUBLE and uniform:
                return strict(enc.ieee(self._prover, call.name, a, b), args)
            case "/", [a, b] if call.type == t.DOUBLE and uniform:
                quotient, by_zero = enc.ieee(self._prover, "/", a, b), equal(enc.float_rank(b), "0")
                if call.eval_mode.ansi:
                    return strict(quotient, args, by_zero)
                return strict(quotient, [*args, Nullable(FALSE, by_zero)])
            case "negative" | "abs", [a] if enc.is_float(call.type):
                return strict(enc.float_abs(a) if call.name == "abs" else enc.float_negated(a), args)
            case "isnan", [a]:
                return Nullable(all_(not_(args[0].null), equal(a, enc.NAN)), FALSE, args[0].error)
            case "greatest" | "least", _ if isinstance(call.type, _ORDERED):
                return self._extreme(">" if call.name == "greatest" else "<", args, call.type)
            case "coalesce", _:
                result = args[-1]
                for arg in reversed(args[:-1]):
                    result = enc.conditional(Nullable(not_(arg.null), FALSE, arg.error), arg, result)
                    result = result.named(self._prover, sort_of(call.type))
                return result
            case name, [a, b] if name in _TEXT_TESTS and call.args[0].type == t.STRING:
                return strict(_TEXT_TESTS[name].format(a, b), args)
        return None

    def _extreme(self, beats: str, candidates: Sequence[Nullable], data_type: t.DataType) -> Nullable:
        """The greatest or least of `candidates`, by the relation `beats`.

        NULLs are skipped, and the first of equals wins.
        """
        rank = enc.float_rank if enc.is_float(data_type) else str
        best = candidates[0]
        for candidate in candidates[1:]:
            wins = all_(not_(candidate.null), any_(best.null, f"({beats} {rank(candidate.term)} {rank(best.term)})"))
            best = Nullable(
                ite(wins, candidate.term, best.term), all_(best.null, candidate.null), any_(best.error, candidate.error)
            )
            best = best.named(self._prover, INT)
        return best

    def _uninterpreted(self, expr: Expr, meaning: str, args: Sequence[Nullable]) -> Nullable:
        """Model `expr` as an uninterpreted function of `args`. When it is NULL and when it raises are unknown too."""
        self.guessed[meaning.split()[0]] = None
        known = []
        for arg, child in zip(args, expr.children, strict=False):
            known += [
                (ite(arg.null, enc.encoded(self._prover, None, child.type), arg.term), sort_of(child.type)),
                (arg.null, BOOL),
            ]
        meaning += str([child.type for child in expr.children])
        is_strict = isinstance(expr, e.Cast) or (
            isinstance(expr, e.Call) and expr.nulls in (Nulls.STRICT, Nulls.STRICT_OR_MORE)
        )
        null = any_(self._prover.unknown(f"null {meaning}", BOOL, known), *(arg.null for arg in args if is_strict))
        error = self._prover.unknown(f"fails {meaning}", BOOL, known) if expr.traits & Trait.FALLIBLE else FALSE
        term = enc.any_stored_value(self._prover, meaning, expr.type, known)
        return Nullable(term, null, any_(error, *(arg.error for arg in args)))


def _is_opaque(expr: Expr) -> bool:
    """Whether the model does not look inside `expr`, and knows only that it equals itself."""
    if isinstance(expr, e.Call):
        return any(isinstance(arg, e.Lambda) for arg in expr.args)
    return not isinstance(expr, e.Ref | e.Literal | e.Predicate | e.Case | e.Cast)


def _integer_operation(name: str, terms: Sequence[str]) -> tuple[str, str] | None:
    """The unbounded result of an integer function and the formula for when it is undefined, or None without a rule."""
    match name, terms:
        case "+" | "-" | "*", [a, b]:
            return f"({name} {a} {b})", FALSE
        case "negative" | "abs", [a]:
            return f"({'abs' if name == 'abs' else '-'} {a})", FALSE
        case "%", [a, b]:
            return enc.truncated_remainder(a, b), equal(b, "0")
        case "div", [a, b]:
            return enc.truncated_quotient(a, b), equal(b, "0")
        case "pmod", [a, b]:
            remainder = enc.truncated_remainder(a, b)
            shifted = enc.truncated_remainder(f"(+ {remainder} {b})", b)
            return ite(f"(< {remainder} 0)", shifted, remainder), equal(b, "0")
    return None
