"""Writes a program as an engine's SQL, computing each shared value once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from acorn_db.datatypes import classes as t
from acorn_db.ir.program import Argument, Constant, LoopBody, Lowered, Operation, Program, Term, subterms
from acorn_db.ir.udf import Language, NativeSql
from acorn_db.ir.walk import postorder
from acorn_db.sqlgen.duckdb import fill, holes
from acorn_db.translators.codegen.dialects import DIALECTS
from acorn_db.translators.codegen.operations import INT64, Form
from acorn_db.translators.refusal import Blocker, Reason, Refused
from acorn_db.translators.symbolic.terms import NO, YES, negation, op, operands, test

MAX_TERMS = 5_000
_MAX_INLINE_DEPTH = 20
_MAX_NESTED_LAMBDAS = 8
"""DuckDB's planning time doubles with each lambda inside another's body."""
_REPEATABLE = frozenset(["is_none", "is_exact", "not", "widen", "eq", "lt", "le", "gt", "ge"])


class _Binding(NamedTuple):
    """A term that is computed once under a name, with its SQL."""

    term: Term
    name: str
    sql: str


def lower(program: Program, language: Language = "duckdb") -> Lowered:
    """Generate the guard and the value of `program` as SQL for `language`. Raises `Refused` if that cannot be done."""
    lowering = _Lowering(len(program.arguments), language)
    returns, none, value = program.returns, program.is_none, program.value
    lowering.analyse([returns, none, value])
    if none is NO:
        result = value
    elif none is YES:
        result = Constant(None, value.type)
    else:
        result = op("only_if", negation(none), value, type=value.type)
    guard = _guard(returns, none, value, lowering)
    layers, (guard_sql, value_sql) = lowering.block([guard, result], 0)
    sql = NativeSql(
        len(program.arguments), tuple(tuple(b.sql for b in layer) for layer in layers), guard_sql, value_sql, language
    )
    return Lowered(sql, tuple(b.term for layer in layers for b in layer), lowering.loops)


def _guard(returns: Term, none: Term, value: Term, lowering: _Lowering) -> Term:
    """The condition that Python returns and that SQL knows the result.

    It is built without simplifying, because here NULL differs from false.
    """
    parts = list(operands("and", _with_null_checks(returns)))
    if none is NO:
        if not lowering.is_total(value):
            parts.append(test("is_exact", value))
    elif none is not YES and not (lowering.is_total(none) and lowering.is_total(value)):
        parts.append(test("or", none, test("and", negation(none), test("is_exact", value))))
    parts = list(dict.fromkeys(parts))
    if not parts:
        return YES
    return parts[0] if len(parts) == 1 else test("and", *parts)


def _with_null_checks(condition: Term, depth: int = 3) -> Term:
    """Replace "the operation completes" with "its SQL is not NULL". This is valid where only TRUE counts."""
    match condition:
        case Operation("completes", (operation,)):
            return test("is_exact", operation)
        case Operation("and" | "or" as name, parts) if depth:
            return test(name, *(_with_null_checks(part, depth - 1) for part in parts))
    return condition


class _Lowering:
    """Chooses the SQL of each term of one program, and which terms to bind to names."""

    def __init__(self, arity: int, language: Language) -> None:
        self._language = language
        self._dialect = DIALECTS[language]
        self.loops: dict[str, LoopBody] = {}
        self._arity = arity
        self._forms: dict[Term, Form] = {}
        self._names: dict[Term, str] = {}
        self._lambdas = 0

    def is_total(self, term: Term) -> bool:
        """Whether the term's SQL gives Python's value on every row, and never gives NULL for "unknown"."""
        return self._forms[term].total

    def analyse(self, roots: Sequence[Term]) -> None:
        """Choose a `Form` for each term under `roots`."""
        for term in subterms(roots):
            if term not in self._forms:
                form = self._form(term)
                total = form.total and all(self._forms[child].total for child in term.children)
                self._forms[term] = Form(form.sql, total, form.bounds)
        if len(self._forms) > MAX_TERMS:
            raise Refused(Blocker(Reason.TOO_LARGE, f"it needs over {MAX_TERMS:,} operations"))

    def _form(self, term: Term) -> Form:
        """The SQL template of one term, whose operands already have theirs."""
        if not self._dialect.can_hold(term.type):
            raise Refused(Blocker(Reason.NOT_ON_SPARK, f"it handles a value of the type {term.type.simpleString()}"))
        own_range = t.int_range(term.type) if isinstance(term.type, t.IntegralType) else INT64
        match term:
            case Constant(int() as number, t.LongType()) if not INT64[0] <= number <= INT64[1]:
                return Form(self._dialect.constant(None, t.LONG), total=False, bounds=(0, 0))
            case Constant(float() as zero) if repr(zero) == "-0.0" and self._dialect.confuses_zeros:
                raise Refused(Blocker(Reason.NOT_ON_SPARK, "Spark may take its constant -0.0 for 0.0"))
            case Constant(value):
                return Form(
                    self._dialect.constant(value, term.type), bounds=(value, value) if type(value) is int else (0, 0)
                )
            case LoopBody():
                return Form("", total=term.returns is YES)
            case Operation(pairing=None, name="if", args=(condition, then, otherwise)):
                bounds = self._forms[then].bounds + self._forms[otherwise].bounds
                # Arithmetic that is folded into constant branches can leave zeros of both signs.
                foldable = all(
                    isinstance(arg, Constant) and arg.type in (t.LONG, t.DOUBLE) for arg in (then, otherwise)
                )
                may_merge = foldable and self._dialect.confuses_zeros
                other = "ELSE" if self.is_total(condition) and not may_merge else "WHEN NOT $1 THEN"
                return Form(f"CASE WHEN $1 THEN $2 {other} $3 END", bounds=(min(bounds), max(bounds)))
            case Operation(pairing=None, name="only_if"):
                return Form("CASE WHEN $1 THEN $2 END")
            case Operation(name, args, pairing=pairing):
                if pairing is None:
                    return self._dialect.forms[name](term, *(self._forms[arg].bounds for arg in args))
                if (sql := pairing.sql(self._language)) is None:
                    raise Refused(Blocker(Reason.NOT_ON_SPARK, f"{name} has no form in Spark SQL"))
                return Form(sql, pairing.is_total(self._language), pairing.bounds or own_range)
        return Form("", bounds=own_range)

    def block(self, roots: Sequence[Term], variables: int) -> tuple[list[list[_Binding]], list[str]]:
        """Generate `roots` at the top level, or in the loop whose variables are the bits of `variables`.

        Returns the layers of bindings, each of which reads only earlier layers, and the SQL of each root.
        """
        self.analyse(roots)
        terms = self._unnamed(roots)
        bound = self._worth_binding(terms, roots, variables)
        level: dict[Term, int] = {}
        for term in terms:
            level[term] = max((level.get(child, 0) for child in term.children), default=0) + (term in bound)
        ranked = sorted((term for term in terms if term in bound), key=level.__getitem__)
        layers: list[list[_Binding]] = [[] for _ in range(max((level[term] for term in ranked), default=0))]
        prefix = f"b{len(self.loops)}_"
        skip_when = {} if variables else self._skip_conditions(terms, roots, bound)
        for number, term in enumerate(ranked, 1):
            name = f"{prefix}{number}" if variables else f"${self._arity + number}"
            sql = self._sql(term)
            if conditions := skip_when.get(term):
                self.analyse(list(conditions))
                skipped = " OR ".join(sorted(map(self._sql, conditions)))
                sql = f"(CASE WHEN {skipped} THEN {self._dialect.constant(None, term.type)} ELSE {sql} END)"
            layers[level[term] - 1].append(_Binding(term, name, sql))
            self._names[term] = name
        return layers, [self._sql(root) for root in roots]

    def _unnamed(self, roots: Sequence[Term]) -> list[Term]:
        """The terms under `roots` that are not yet bound to a name, with operands first."""
        found = postorder(roots, lambda term: () if term in self._names else term.children)
        return [term for term in found if term not in self._names]

    def _worth_binding(self, terms: Sequence[Term], roots: Sequence[Term], variables: int) -> set[Term]:
        """The terms to bind to names: those that are used twice, nest deeply, or need a proof of their own."""
        # A term that reads a variable of an inner loop is computed in that loop, and is left out here.
        order = [
            term for term in terms if isinstance(term, Operation) and term.free.bit_length() <= variables.bit_length()
        ]
        here: set[Term] = set(order)
        uses = Counter(roots)
        for term in terms:
            repeats = holes(self._forms[term].sql) if isinstance(term, Operation) else range(len(term.children))
            for position in repeats:
                # A use inside an inner loop counts twice: unless it is bound, it is computed at each iteration.
                uses[term.children[position]] += 1 if term in here else 2
        nonlinear = [term for term in order if _is_nonlinear(term) and not variables]
        feeding = set(subterms(operand for term in nonlinear for operand in term.args))
        bound: set[Term] = set()
        depth: dict[Term, int] = {}
        cheap: set[Term] = set()
        for term in order:
            inlined = [child for child in term.args if child in here and child not in bound]
            depth[term] = 1 + max((depth[child] for child in inlined if not self._continues(term, child)), default=0)
            if term.name in _REPEATABLE and cheap.issuperset(inlined) and depth[term] <= 3:
                cheap.add(term)
            elif uses[term] > 1 or depth[term] > _MAX_INLINE_DEPTH or (term in feeding and _is_nonlinear(term)):
                bound.add(term)
        return bound

    def _skip_conditions(
        self, terms: Sequence[Term], roots: Sequence[Term], bound: set[Term]
    ) -> dict[Term, frozenset[Term]]:
        """For each expensive binding, cheap tests that let it be skipped: if any is true, nothing reads it."""
        quick: set[Term] = set()
        expensive: set[Term] = set()
        for term in terms:
            inlined = [child for child in term.children if child not in bound]
            if _is_expensive(term) or not expensive.isdisjoint(inlined):
                expensive.add(term)
            elif term not in bound and not term.free and quick.issuperset(term.children):
                quick.add(term)
        if expensive.isdisjoint(bound):
            return {}
        skip_when: dict[Term, frozenset[Term]] = dict.fromkeys(roots, frozenset())
        for term in reversed(terms):
            for child, tests in zip(term.children, _unread_when(term, quick), strict=True):
                tests |= skip_when[term]
                skip_when[child] = skip_when.get(child, tests) & tests
        # The negation of a quick test may itself be a binding, which one of the same layer could not read.
        return {term: skip_when[term] - bound for term in expensive & bound}

    def _continues(self, term: Term, child: Term) -> bool:
        """Whether `child` is the next `elif` of `term`."""
        chained = all(
            isinstance(part, Operation) and part.name == "if" and part.pairing is None for part in (term, child)
        )
        return chained and child is term.children[2] and self.is_total(term.children[0])

    def _sql(self, root: Term) -> str:
        """The SQL of a term, with bound terms written as their names."""
        texts: dict[Term, str] = {}
        for term in postorder(
            [root], lambda term: () if term in self._names or isinstance(term, LoopBody) else term.children
        ):
            if term in self._names:
                texts[term] = self._names[term]
            elif isinstance(term, Argument):
                texts[term] = f"${term.index + 1}"
            elif isinstance(term, LoopBody):
                texts[term] = self._lambda(term)
            else:
                texts[term] = self._operation(term, [texts[child] for child in term.children])
        return texts[root]

    def _operation(self, term: Term, parts: list[str]) -> str:
        """The SQL of one term, given the SQL of its operands."""
        form = self._forms[term].sql
        if not isinstance(term, Operation):
            return form
        if term.name == "if" and self._continues(term, term.args[2]) and term.args[2] not in self._names:
            return f"(CASE WHEN {parts[0]} THEN {parts[1]} {parts[2].removeprefix('(CASE ')}"
        if term.name == "not" and isinstance(term.args[0], Operation) and term.args[0].name == "is_none":
            return parts[0].replace(" IS NULL", " IS NOT NULL")
        return f"({fill(form, parts)})"

    def _lambda(self, body: LoopBody) -> str:
        """The SQL lambda for a loop's body."""
        outer = self._names, self._lambdas
        names = [f"x{len(self.loops)}_{position}" for position in range(len(body.variables))]
        self.loops[names[0]] = body
        variables = sum(variable.free for variable in body.variables)
        self._names = {term: name for term, name in self._names.items() if not term.free & variables}
        self._names.update(zip(body.variables, names, strict=True))
        self._lambdas += 1
        result = body.value if body.returns is YES else op("only_if", body.returns, body.value, type=body.value.type)
        layers, (text,) = self.block([result], variables)
        if self._lambdas + len(layers) > _MAX_NESTED_LAMBDAS:
            raise Refused(Blocker(Reason.TOO_LARGE, "the body of a loop over a column is too long to plan"))
        for layer in reversed(layers):
            text = self._dialect.let([b.name for b in layer], [b.sql for b in layer], text)
        self._names, self._lambdas = outer
        return self._dialect.function(names, text)


def _is_expensive(term: Term) -> bool:
    """Whether the term is a loop's body, or a paired operation on text."""
    if not isinstance(term, Operation) or term.pairing is None:
        return isinstance(term, LoopBody)
    return any(part.type == t.STRING for part in (term, *term.args))


def _unread_when(term: Term, quick: set[Term]) -> list[frozenset[Term]]:
    """For each child of `term`, the `quick` tests that decide `term` without it."""
    never: frozenset[Term] = frozenset()
    match term:
        case Operation(pairing=None, name="if", args=(condition, _, _)):
            return [never, _deciding(condition, False, quick), _deciding(condition, True, quick)]
        case Operation(pairing=None, name="only_if", args=(condition, _)):
            return [never, _deciding(condition, False, quick)]
        case Operation(pairing=None, name="and" | "or"):
            return [_deciding(term, term.name == "or", quick)] * len(term.args)
    return [never] * len(term.children)


def _deciding(condition: Term, outcome: bool, quick: set[Term]) -> frozenset[Term]:
    """The `quick` tests that are each enough to give `condition` this `outcome`."""
    match condition:
        case Operation("not", (opposite,)):
            return _deciding(opposite, not outcome, quick)
        case Operation("and" | "or" as name, parts) if outcome == (name == "or"):
            return frozenset(found for part in parts for found in _deciding(part, outcome, quick))
        case Operation("is_none") if outcome:
            # Little is saved: most columns have few NULLs, and DuckDB passes over them.
            return frozenset()
    return frozenset([condition if outcome else test("not", condition)] if condition in quick else ())


def _is_nonlinear(term: Operation) -> bool:
    """Whether this is a division, a remainder, or a product of two variables.

    Z3 manages only one such operation at a time. Each binding is proved by itself, so binding them keeps them apart.
    """
    if term.name == "int.mul":
        return not any(isinstance(arg, Constant) for arg in term.args)
    return term.name in ("int.floordiv", "int.mod")
