"""Compares a function with a user's SQL for it. Z3 may prove them equal; only the real engines may refute it."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from types import CodeType
from typing import Any, NoReturn

from acorn_db.analyzer import parse
from acorn_db.analyzer.relation import Relation
from acorn_db.analyzer.resolver import Resolver
from acorn_db.analyzer.scope import Context, Scope
from acorn_db.datatypes import classes as t
from acorn_db.datatypes.convert.python import from_python, storage_table
from acorn_db.engine.udfs.translation import parameter_names
from acorn_db.engine.verify.replay import Difference, first_difference
from acorn_db.engine.verify.samples import rows_to_try
from acorn_db.errors import AnalysisException
from acorn_db.functions.common.coercion import cast
from acorn_db.ir.expr import Call, EvalMode, Expr, Trait, subexpressions
from acorn_db.ir.plan import values_of
from acorn_db.ir.program import Argument, Constant, Operation, Program, subterms
from acorn_db.ir.udf import Udf
from acorn_db.translators.program import execute
from acorn_db.translators.refusal import Blocker, Refused
from acorn_db.verifier.equivalence import Proved, Refuted, Unknown, Verdict
from acorn_db.verifier.rewrites import PARTLY_MODELLED, check_rewrite, constants_of

_MODEST_INT = 10_000
_NOT_OF_ONE_ROW = (
    Trait.AGGREGATE | Trait.WINDOW | Trait.GENERATOR | Trait.SUBQUERY | Trait.IMMOVABLE | Trait.UNREPEATABLE
)


@dataclass(frozen=True)
class Verification:
    """What came of comparing a function with some Spark SQL."""

    status: typing.Literal["proved", "refuted", "unknown"]
    """It is proved if they are equal wherever the function returns a value that fits its type."""
    counterexample: tuple[Any, ...] | None = None
    """Arguments on which the real function returned, and the real SQL raised or gave something else."""
    assumptions: list[str] = field(default_factory=list)
    """What a proof takes on trust, beside the models of Python and Spark."""
    reason: str | None = None
    """Why it is not proved."""


def verification(udf: Udf, arguments: Sequence[Argument], sql: str, eval_mode: EvalMode) -> Verification:
    """Try to prove that `sql` gives what `udf` does. Failing that, search for arguments on which they differ."""
    names = parameter_names(udf, len(arguments))
    schema = t.StructType([t.StructField(name, a.type) for name, a in zip(names, arguments, strict=True)])
    rewrite = cast(resolved(sql, schema, eval_mode), udf.returns, eval_mode)
    program: Program | None = None
    blockers: Sequence[Blocker]
    try:
        execution = execute(udf, arguments)
    except Refused as refusal:
        blockers = refusal.blockers
    else:
        program, blockers = execution.program, execution.blockers
    verdict: Verdict = check_rewrite(program, rewrite) if program else PARTLY_MODELLED
    if isinstance(verdict, Proved):
        return Verification("proved", assumptions=list(verdict.assumptions))

    doubt = _doubt(verdict, blockers)
    if udf.impurity is not None or not udf.deterministic:
        impurity = udf.impurity or "it is marked nondeterministic"
        return Verification("unknown", reason=f"{doubt}. The function was not called to compare them: {impurity}")
    constants = [*(constant.value for constant in constants_of(program, rewrite)), *_written_constants(udf)]
    rows = rows_to_try(
        [argument.type for argument in arguments],
        constants,
        verdict.inputs if isinstance(verdict, Refuted) else None,
        2**63 if program and not blockers and not _may_grow(program, rewrite) else _MODEST_INT,
    )
    if difference := first_difference(udf, rewrite, schema, rows):
        return Verification("refuted", difference.arguments, reason=_described(difference, names))
    return Verification("unknown", reason=f"{doubt}. They agreed on the rows that were tried")


def resolved(sql: str, schema: t.StructType, eval_mode: EvalMode) -> Expr:
    """Resolve SQL text as a scalar expression over one row of `schema`."""
    row = storage_table([from_python([None], column.dataType) for column in schema.fields], 1)
    context = Context(eval_mode, _no_table, {}, parse.parse_expression, parse.analyse_query)
    expr = Resolver(context, Scope(Relation.of(values_of(row, schema), schema))).one(parse.parse_expression(sql)).expr
    if expr.traits & _NOT_OF_ONE_ROW:
        raise AnalysisException(
            f"{sql} must depend on the function's parameters alone: no aggregate, window, generator, subquery, "
            "clock or random number.",
            "UNSUPPORTED_EXPR_FOR_OPERATOR",
        )
    return expr


def _no_table(name: tuple[str, ...]) -> NoReturn:
    raise AnalysisException(f"A function's rewrite cannot read the table {'.'.join(name)}.", "TABLE_OR_VIEW_NOT_FOUND")


def _doubt(verdict: Refuted | Unknown, blockers: Sequence[Blocker]) -> str:
    """Why there is no proof, in words."""
    if isinstance(verdict, Refuted):
        return "Z3 could not show them equal with what it knows of their operations"
    cause = f" ({blockers[0]})" if verdict is PARTLY_MODELLED and blockers else ""
    return f"It could not be proved, as {verdict.reason}{cause}"


def _described(difference: Difference, names: Sequence[str]) -> str:
    """A counterexample, in words."""
    given = ", ".join(f"{name}={value!r}" for name, value in zip(names, difference.arguments, strict=True))
    sql = difference.sql
    outcome = f"raises {sql}" if isinstance(sql, Exception) else f"gives {'NULL' if sql is None else repr(sql)}"
    return f"Given ({given}), the function returns {difference.python!r} and the SQL {outcome}"


def _written_constants(udf: Udf) -> Iterator[Any]:
    """The constants in the function's own code, including those on paths that are not modelled."""
    pending = [getattr(inspect.unwrap(udf.function.value), "__code__", None)]
    for constant in pending:
        if isinstance(constant, CodeType | tuple | frozenset):
            pending += constant.co_consts if isinstance(constant, CodeType) else constant
        else:
            yield constant


def _may_grow(program: Program, rewrite: Expr) -> bool:
    """Whether a huge argument might take all memory, as in `2 ** n` or `repeat(s, n)`."""
    counts = [
        arg.type
        for term in subterms([program.returns, program.is_none, program.value])
        if isinstance(term, Operation) and term.pairing and not (term.pairing.total and term.type != t.STRING)
        for arg in term.args
        if not isinstance(arg, Constant)
    ]
    sizes = [
        arg.type
        for call in subexpressions([rewrite])
        if isinstance(call, Call) and isinstance(call.type, t.StringType | t.BinaryType | t.ArrayType)
        for arg in call.args
        if arg.columns
    ]
    return any(isinstance(kind, t.IntegralType) for kind in (*counts, *sizes))
