"""The model of the SQL that both engines share.

It sees only the parsed text, and not how that was generated. It raises `NoModel` for anything that it has no rule for.
"""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import ClassVar

from acorn_db.datatypes import classes as t
from acorn_db.ir.program import LoopBody, Operation
from acorn_db.ir.udf import Language
from acorn_db.verifier import encoding as enc
from acorn_db.verifier import smt
from acorn_db.verifier.encoding import NAN, Nullable, sort_of, strict
from acorn_db.verifier.models.python import PythonModel, is_total
from acorn_db.verifier.smt import FALSE, TRUE, NoModel, Prover, all_, any_, between, equal, not_
from acorn_db.verifier.syntax.tree import Sql
from acorn_db.verifier.syntax.types import RANGES, alike, becomes_double, shared_type

_RELATIONS = {
    "COMPARE_EQUAL": "=",
    "COMPARE_NOTEQUAL": "distinct",
    "COMPARE_LESSTHAN": "<",
    "COMPARE_LESSTHANOREQUALTO": "<=",
    "COMPARE_GREATERTHAN": ">",
    "COMPARE_GREATERTHANOREQUALTO": ">=",
}
DOUBLE_TEXT = re.compile(r"-?(inf|nan|[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?)")
_COUNTED = (t.DateType, t.TimestampNTZType, t.DecimalType)
"""Types that are held, and ordered, as a count of days, microseconds or units of the last place."""
_TEXT_TESTS = {
    "contains": "(str.contains {0} {1})",
    "starts_with": "(str.prefixof {1} {0})",
    "ends_with": "(str.suffixof {1} {0})",
}


@dataclass(frozen=True)
class Typed:
    """A SQL value with its type."""

    value: Nullable
    type: t.DataType


Scope = Mapping[str, Typed]


class SqlModel(ABC):
    """Evaluates parsed SQL to Z3 terms. A subclass adds what is particular to one engine.

    SQL that matches the template of a paired operation gets the meaning that the pairing assumes.
    """

    language: ClassVar[Language]

    def __init__(
        self, prover: Prover, python: PythonModel, paired: Iterable[Operation], loops: Mapping[str, LoopBody]
    ) -> None:
        self.prover = prover
        self._python = python
        self._loops = loops
        self._patterns: dict[tuple[str, str], dict[object, tuple[Sql, Operation]]] = {}
        self._bound_variables = 0
        """Bit n is set inside a lambda that binds loop variable n."""
        self.loop_faults: list[str] = []
        """For each lambda, the formula for "on some element it raises, or differs from the loop's body in Python"."""
        for operation in paired:
            assert operation.pairing is not None
            pattern = self.parse_one(operation.pairing.sql(self.language) or "")
            kinds = tuple(arg if isinstance(arg, LoopBody) else arg.type for arg in operation.args)
            self._patterns.setdefault((pattern.kind, pattern.detail), {})[operation.name, operation.pairing, kinds] = (
                pattern,
                operation,
            )

    @abstractmethod
    def parse(self, texts: Sequence[str]) -> list[Sql]:
        """Parse several expressions in the engine's syntax."""

    @abstractmethod
    def parse_one(self, text: str) -> Sql:
        """Parse one expression in the engine's syntax."""

    @abstractmethod
    def named_type(self, written: Sql) -> t.DataType:
        """The type that a cast names."""

    @abstractmethod
    def engine_constant(self, sql: Sql) -> Typed | None:
        """The value of `sql` if it is a literal in the engine's own syntax, and otherwise None."""

    @abstractmethod
    def bindings(self, sql: Sql) -> tuple[Sql, Sequence[Sql]] | None:
        """If `sql` only binds names to values, return the lambda that takes them and the values.

        Otherwise return None.
        """

    @abstractmethod
    def engine_operation(self, sql: Sql, operands: Sequence[Typed]) -> Typed | None:
        """The value of an operation that the engine defines in its own way, or None if the shared rules apply."""

    def evaluate(self, sql: Sql, scope: Scope) -> Typed:
        """The value of `sql`. `scope` holds `$1` under "1", and a lambda's parameter under its name."""
        return _Evaluation(self, scope).of(sql)

    def constant(self, value: object, data_type: t.DataType) -> Typed:
        """The value of a literal that is not NULL."""
        return Typed(Nullable(enc.encoded(self.prover, value, data_type)), data_type)

    def from_int(self, number: str) -> str:
        """The double that an integer is cast to."""
        return enc.from_int(self.prover, number)

    def coerced(self, operand: Typed, target: t.DataType) -> Nullable:
        """The value of `operand` after an implicit cast to `target`."""
        value = operand.value
        if operand.type == t.NULL:
            return Nullable(enc.encoded(self.prover, None, target), TRUE, value.error)
        if target == t.DOUBLE and operand.type in RANGES:
            return strict(self.from_int(value.term), [value])
        return value

    def all_of(self, wanted: t.DataType, operands: Sequence[Typed]) -> list[Nullable]:
        """The values of `operands`, implicitly cast to `wanted`. Raises `NoModel` if SQL would choose another type."""
        if shared_type([wanted, *(operand.type for operand in operands)]) != wanted:
            raise NoModel("an implicit cast")
        return [self.coerced(operand, wanted) for operand in operands]

    def function(self, name: str, operands: Sequence[Typed]) -> Typed:
        """The value of a call of a function that both engines have. `name` is DuckDB's name for it."""
        shared = shared_type(operand.type for operand in operands)
        values = self.all_of(shared, operands)
        terms = [value.term for value in values]
        if shared in RANGES and name != "/":
            term, undefined = _integer_operation(name, terms)
            term = self.prover.define(smt.INT, term)
            return Typed(strict(term, values, any_(undefined, not_(between(term, *RANGES[shared])))), shared)
        match name, terms, shared:
            case "+" | "-" | "*" | "/", [a, b], t.DoubleType():
                return Typed(strict(enc.ieee(self.prover, name, a, b), values), shared)
            case "-" | "abs", [a], t.DoubleType():
                return Typed(strict(enc.float_abs(a) if name == "abs" else enc.float_negated(a), values), shared)
            case "isnan", [a], t.DoubleType():
                return Typed(strict(equal(a, NAN), values), t.BOOLEAN)
            case "||", [a, b], t.StringType():
                return Typed(strict(f"(str.++ {a} {b})", values), shared)
            case "length", [a], t.StringType():
                return Typed(strict(enc.length(self.prover, a), values), t.LONG)
            case _, [a, b], t.StringType() if name in _TEXT_TESTS:
                return Typed(strict(_TEXT_TESTS[name].format(a, b), values), t.BOOLEAN)
        raise NoModel(f"SQL's {name} on {shared.simpleString()}")

    def paired(self, sql: Sql, evaluation: _Evaluation) -> Typed | None:
        """The value of `sql` if it matches the template of a paired operation, and otherwise None.

        If it matches several that have the same type, they are assumed to agree wherever none raises.
        """
        interpretations = []
        for pattern, operation in self._patterns.get((sql.kind, sql.detail), {}).values():
            holes: dict[str, Sql] = {}
            if matches(pattern, sql, holes) and (interpretation := self._read_as(operation, holes, evaluation)):
                interpretations.append(interpretation)
        for other in interpretations[1:]:
            if not alike(other.type, interpretations[0].type):
                continue
            a, b = interpretations[0].value, other.value
            same = all_(equal(a.null, b.null), any_(a.null, equal(a.term, b.term)))
            self.prover.assume(any_(a.error, b.error, same))
        return interpretations[0] if interpretations else None

    def _read_as(self, operation: Operation, holes: Mapping[str, Sql], evaluation: _Evaluation) -> Typed | None:
        """The value of `operation` with `holes` as its SQL operands, or None if they do not fit it."""
        assert operation.pairing is not None
        operands, lambdas = [], []
        for position, arg in enumerate(operation.args, 1):
            written = holes.get(str(position))
            if written is None or isinstance(arg, LoopBody) != (written.kind == "LAMBDA"):
                return None
            if isinstance(arg, LoopBody):
                if self._loops.get(_names(written)[0]) is not arg:
                    return None
                lambdas.append((written, arg))
                operands.append(Nullable(FALSE))
                continue
            try:
                operand = evaluation.of(written)
            except NoModel:
                return None
            if operand.type != t.NULL and not alike(operand.type, arg.type):
                return None
            operands.append(self.coerced(operand, arg.type) if operand.type == t.NULL else operand.value)
        null_iterations = [self._check_loop(written, body, evaluation.scope) for written, body in lambdas]
        args = [operand.term for operand in operands]
        result = strict(self._python.result_of(operation, args), operands)
        null = result.null
        if not (is_total(operation) and operation.pairing.is_total(self.language)):
            # Two lambdas for one body may be NULL on different elements.
            needed = ("completes", f"exact {null_iterations}")
            null = any_(null, not_(all_(*(self._python.property_of(operation, args, name) for name in needed))))
        # Where the SQL has no value, Python's may be any int: 2 ** n does not stop at 2^53.
        for bounds in filter(None, (operation.pairing.bounds, RANGES.get(operation.type))):
            self.prover.assume(any_(null, result.error, between(result.term, *bounds)))
        return Typed(Nullable(result.term, null, result.error), operation.type)

    def _check_loop(self, written: Sql, body: LoopBody, scope: Scope) -> str:
        """Add to `loop_faults` the formula for where a loop's lambda is wrong.

        Returns the formula for where it is NULL.
        """
        variables = sum(variable.free for variable in body.variables)
        if variables & self._bound_variables:
            # Z3 has one symbol for both elements, and could not tell which of them the SQL reads.
            raise NoModel("a loop inside another with the same variable")
        python = self._python
        pairs = zip(_parameters(written, len(body.variables)), body.variables, strict=True)
        elements = {
            name: Typed(Nullable(python[variable], python.is_none(variable)), variable.type) for name, variable in pairs
        }
        self._bound_variables ^= variables
        try:
            step = self.evaluate(written.children[1], {**scope, **elements})
        finally:
            self._bound_variables ^= variables
        result = self.coerced(step, body.type) if step.type == t.NULL else step.value
        if step.type != t.NULL and not alike(step.type, body.type):
            raise NoModel("a lambda of the wrong type")
        agrees = all_(python[body.returns], equal(result.term, python[body.value]))
        self.loop_faults.append(any_(result.error, all_(not_(result.null), not_(agrees))))
        return result.null


def matches(pattern: Sql, sql: Sql, holes: dict[str, Sql], bound: frozenset[str] = frozenset()) -> bool:
    """Whether `sql` is an instance of `pattern`. It fills `holes` with what each `$n` of the pattern matched.

    `bound` holds the parameters of the pattern's enclosing lambdas, which an operand must not read.
    """
    if pattern.kind == "PARAMETER":
        # An operand is evaluated outside the pattern, where the parameters of its lambdas would mean something else.
        return holes.setdefault(pattern.detail, sql) == sql and not (bound and _reads_any(sql, bound))
    if (pattern.kind, pattern.detail, len(pattern.children)) != (sql.kind, sql.detail, len(sql.children)):
        return False
    if pattern.kind == "LAMBDA":
        bound = bound.union(_names(pattern))
    return all(matches(*pair, holes, bound) for pair in zip(pattern.children, sql.children, strict=True))


def _reads_any(sql: Sql, names: frozenset[str]) -> bool:
    """Whether any of `names` is a free variable of `sql`."""
    if sql.kind == "LAMBDA":
        return _reads_any(sql.children[1], names.difference(_names(sql)))
    return (sql.kind == "COLUMN_REF" and sql.detail in names) or any(_reads_any(part, names) for part in sql.children)


def _names(function: Sql) -> list[str]:
    """The names of a lambda's parameters."""
    names = function.children[0]
    return [name.detail for name in names.children or [names]]


def _parameters(function: Sql, count: int) -> list[str]:
    """The names of a lambda's parameters, of which there must be `count` distinct ones."""
    names = _names(function)
    if not len(names) == len(set(names)) == count:
        raise NoModel("a lambda with the wrong parameters")
    return names


class _Evaluation:
    """Evaluates expressions in one scope, and remembers each node's value."""

    def __init__(self, model: SqlModel, scope: Scope) -> None:
        self._model = model
        self._prover = model.prover
        self.scope = scope
        self._done: dict[int, Typed] = {}

    def of(self, sql: Sql) -> Typed:
        """The value of `sql`, as a paired operation if it matches one, and otherwise by the built-in rules."""
        if id(sql) not in self._done:
            typed = self._model.paired(sql, self)
            if typed is None:
                typed = self._built_in(sql)
            self._done[id(sql)] = Typed(typed.value.named(self._prover, sort_of(typed.type)), typed.type)
        return self._done[id(sql)]

    def _built_in(self, sql: Sql) -> Typed:
        kind, children = sql.kind, sql.children
        if constant := self._model.engine_constant(sql):
            return constant
        if not children:
            return self._leaf(sql)
        if kind in ("CAST", "TRY_CAST"):
            return self._cast(*children, raises=kind == "CAST")
        if found := self._model.bindings(sql):
            function, values = found
            bound = dict(zip(_parameters(function, len(values)), map(self.of, values), strict=True))
            body = self._model.evaluate(function.children[1], {**self.scope, **bound})
            errors = any_(body.value.error, *(arg.value.error for arg in bound.values()))
            return Typed(Nullable(body.value.term, body.value.null, errors), body.type)
        operands = [self.of(child) for child in children]
        if own := self._model.engine_operation(sql, operands):
            return own
        match kind, operands:
            case "CONJUNCTION_AND", _:
                return Typed(enc.conjunction(self._model.all_of(t.BOOLEAN, operands)), t.BOOLEAN)
            case "CONJUNCTION_OR", _:
                return Typed(enc.disjunction(self._model.all_of(t.BOOLEAN, operands)), t.BOOLEAN)
            case "OPERATOR_NOT", _:
                return Typed(enc.negation(*self._model.all_of(t.BOOLEAN, operands)), t.BOOLEAN)
            case "OPERATOR_IS_NULL" | "OPERATOR_IS_NOT_NULL", [Typed(value)]:
                null = value.null if kind == "OPERATOR_IS_NULL" else not_(value.null)
                return Typed(Nullable(null, FALSE, value.error), t.BOOLEAN)
            case "COMPARE_BETWEEN", [middle, low, high]:
                shared = shared_type(operand.type for operand in operands)
                ends = [self._compare("<=", shared, low, middle), self._compare("<=", shared, middle, high)]
                return Typed(enc.conjunction(ends), t.BOOLEAN)
            case _, [left, right] if kind in _RELATIONS:
                shared = shared_type([left.type, right.type])
                return Typed(self._compare(_RELATIONS[kind], shared, left, right), t.BOOLEAN)
            case "CASE_EXPR", _:
                return self._case(operands)
            case "FUNCTION", _:
                return self._model.function(sql.detail, operands)
        raise NoModel(f"SQL's {kind}")

    def _leaf(self, sql: Sql) -> Typed:
        text = sql.detail
        match sql.kind:
            case "PARAMETER" | "COLUMN_REF" if text in self.scope:
                return self.scope[text]
            case "STRING":
                return self._model.constant(text, t.STRING)
            case "BOOLEAN":
                return self._model.constant(text == "true", t.BOOLEAN)
            case "NULL_LITERAL":
                return Typed(Nullable("0", TRUE), t.NULL)
        raise NoModel(f"SQL's {sql.kind} {text}")

    def _cast(self, child: Sql, written: Sql, *, raises: bool) -> Typed:
        operand = self.of(child)
        target, value = self._model.named_type(written), operand.value
        if operand.type == t.NULL:
            return Typed(self._model.coerced(operand, target), target)
        if target == t.DOUBLE and child.kind == "STRING" and DOUBLE_TEXT.fullmatch(child.detail):
            return self._model.constant(float(child.detail), target)
        if isinstance(target, t.DecimalType) and child.kind == "STRING" and _is_exact_decimal(child.detail, target):
            return self._model.constant(Decimal(child.detail), target)
        if alike(target, operand.type) or (
            target == t.DOUBLE and (operand.type == t.FLOAT or becomes_double(operand.type))
        ):
            return Typed(self._model.coerced(operand, target), target)
        if target in RANGES and operand.type in RANGES:
            outside = not_(between(value.term, *RANGES[target]))
            lenient = Nullable(value.term, any_(value.null, outside), value.error)
            return Typed(strict(value.term, [value], outside) if raises else lenient, target)
        raise NoModel(f"SQL's cast to {written.detail}")

    def _case(self, operands: Sequence[Typed]) -> Typed:
        results = [*operands[1::2], operands[-1]]
        shared = shared_type(result.type for result in results)
        *values, result = (self._model.coerced(operand, shared) for operand in results)
        for condition, value in reversed(
            list(zip(self._model.all_of(t.BOOLEAN, operands[:-1:2]), values, strict=True))
        ):
            result = enc.conditional(condition, value, result).named(self._prover, sort_of(shared))
        return Typed(result, shared)

    def _compare(self, relation: str, shared: t.DataType, left: Typed, right: Typed) -> Nullable:
        a, b = self._model.all_of(shared, [left, right])
        if shared == t.DOUBLE:
            return strict(f"({relation} {enc.float_rank(a.term)} {enc.float_rank(b.term)})", [a, b])
        if isinstance(shared, _COUNTED):
            return strict(f"({relation} {a.term} {b.term})", [a, b])
        if shared in (t.NULL, *RANGES) or (shared in (t.BOOLEAN, t.STRING) and relation in ("=", "distinct")):
            return strict(f"({relation} {a.term} {b.term})", [a, b])
        raise NoModel(f"SQL's order of {shared.simpleString()}")


def _is_exact_decimal(text: str, kind: t.DecimalType) -> bool:
    """Whether `text` is a value of the decimal type `kind`, with no rounding."""
    found = re.fullmatch(r"-?([0-9]+)(?:\.([0-9]+))?", text)
    if not found:
        return False
    return len(found[1].lstrip("0")) <= kind.precision - kind.scale and len(found[2] or "") <= kind.scale


def _integer_operation(name: str, terms: Sequence[str]) -> tuple[str, str]:
    """The unbounded result of an integer operator, and the formula for when it is undefined."""
    match name, terms:
        case ("+" | "-" | "*", [_, _]) | ("-" | "abs", [_]):
            return f"({name} {' '.join(terms)})", FALSE
        case "//", [a, b]:
            return enc.truncated_quotient(a, b), equal(b, "0")
        case "%", [a, b]:
            return enc.truncated_remainder(a, b), equal(b, "0")
    raise NoModel(f"SQL's {name} on integers")
