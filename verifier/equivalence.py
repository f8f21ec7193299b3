"""The proof that a translation's SQL is its function.

For all arguments of the declared types, NULL included: the SQL never raises, its guard can hold, and where the guard
holds Python returns the same value.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from acorn_db.datatypes import classes as t
from acorn_db.ir.program import Argument, Lowered, Operation, Program, Term, subterms
from acorn_db.verifier import encoding as enc
from acorn_db.verifier import smt
from acorn_db.verifier.encoding import Nullable
from acorn_db.verifier.models.duckdb import DuckDBModel
from acorn_db.verifier.models.python import PythonModel
from acorn_db.verifier.models.spark import SparkModel
from acorn_db.verifier.models.sql import Typed
from acorn_db.verifier.smt import FALSE, NoModel, Prover, SolverResult, all_, any_, equal, not_
from acorn_db.verifier.syntax.tree import Sql
from acorn_db.verifier.syntax.types import alike

SECONDS = 1.5
_MODELS: dict[str, type[DuckDBModel | SparkModel]] = {"duckdb": DuckDBModel, "spark": SparkModel}


@dataclass(frozen=True)
class Proved:
    assumptions: tuple[str, ...]
    total: bool
    """The guard always holds."""
    script: str


@dataclass(frozen=True)
class Refuted:
    """Z3 found arguments on which the models differ. Where a model is vague, the real engines may not."""

    inputs: tuple[Any, ...]
    """As `Literal`s hold them."""


@dataclass(frozen=True)
class Unknown:
    reason: str


Verdict: TypeAlias = Proved | Refuted | Unknown
GAVE_UP = Unknown("Z3 reached its resource limit")


def check(program: Program, lowered: Lowered) -> Verdict:
    try:
        with smt.conversation(SECONDS) as prover:
            return _check(prover, program, lowered)
    except NoModel as missing:
        return Unknown(f"the verifier has no model of {missing}")
    except RecursionError:
        return Unknown("its SQL nests too deeply")


def _check(prover: Prover, program: Program, lowered: Lowered) -> Verdict:
    python = PythonModel(prover)
    terms = dict.fromkeys(subterms([program.returns, program.is_none, program.value]))
    paired = [term for term in terms if isinstance(term, Operation) and term.pairing]
    engine = _MODELS[lowered.sql.language](prover, python, paired, lowered.loops)
    scope = {str(a.index + 1): Typed(Nullable(python[a], python.is_none(a)), a.type) for a in program.arguments}
    sql = lowered.sql
    *bindings, guard_sql, value_sql = engine.parse(
        [*(text for layer in sql.bindings for text in layer), sql.guard or "true", sql.value]
    )

    faults = []
    uncut: set[str] = set()
    for binding, claim in zip(bindings, lowered.claims, strict=True):
        bound, name = engine.evaluate(binding, scope), str(len(scope) + 1)
        value = bound.value
        # Once a binding is shown to be its term, later steps see that term, and Z3 never faces two at once.
        if claim in terms and alike(bound.type, claim.type):
            differs = any_(value.error, all_(not_(value.null), not_(equal(value.term, python[claim]))))
            # One that differs on rows outside the guard, as `x > 0` does for NULL, passes that on to its readers.
            worth_asking = _is_hard(claim) or not _reads(binding, uncut)
            if differs == FALSE or (
                worth_asking and prover.satisfiable(differs, f"Can ${name} be wrong?") is SolverResult.UNSAT
            ):
                value = Nullable(python[claim], value.null)
            else:
                uncut.add(name)
        faults.append(value.error)
        scope[name] = Typed(Nullable(value.term, value.null), bound.type)

    guard, result = engine.evaluate(guard_sql, scope), engine.evaluate(value_sql, scope)
    if guard.type != t.BOOLEAN or not (result.type == t.NULL or alike(result.type, program.value.type)):
        return Unknown("its SQL is of the wrong type")
    holds = prover.define(smt.BOOL, guard.value.is_true)
    agrees = all_(python[program.returns], same_result(python, program, result.value))
    faults += [*engine.loop_faults, guard.value.error, all_(holds, any_(result.value.error, not_(agrees)))]
    if verdict := counterexample(prover, python, program.arguments, any_(*faults)):
        return verdict
    # Assumptions that contradict each other would prove anything, and show only here.
    possible = prover.satisfiable(holds, "Can the guard hold?")
    if possible is not SolverResult.SAT:
        return Unknown("no row could run natively") if possible is SolverResult.UNSAT else GAVE_UP
    # Dropping the guard is only a saving, and Z3 can search at length for the huge string that fails one.
    prover.hurry(0.1)
    total = holds == smt.TRUE or prover.satisfiable(not_(holds), "Can the guard fail?") is SolverResult.UNSAT
    return Proved(tuple(python.assumed), total, prover.script)


def _is_hard(claim: Term) -> bool:
    return isinstance(claim, Operation) and claim.name in ("int.mul", "int.floordiv", "int.mod")


def _reads(sql: Sql, parameters: set[str]) -> bool:
    return sql.detail in parameters if sql.kind == "PARAMETER" else any(_reads(p, parameters) for p in sql.children)


def same_result(python: PythonModel, program: Program, result: Nullable) -> str:
    none = python[program.is_none]
    if smt.TRUE in (none, result.null):
        return all_(none, result.null)
    return all_(equal(result.null, none), any_(none, equal(result.term, python[program.value])))


def counterexample(
    prover: Prover, python: PythonModel, arguments: Sequence[Argument], fault: str
) -> Refuted | Unknown | None:
    """None if there is provably none. One with small numbers is preferred."""
    fault = prover.define(smt.BOOL, fault)
    wanted = [term for argument in arguments for term in (python.is_none(argument), python[argument])]
    answer, values = prover.example(fault, "Can the SQL raise, or differ from Python under its guard?", wanted)
    if answer is not SolverResult.SAT:
        return None if answer is SolverResult.UNSAT else GAVE_UP
    small = [smt.between(python[a], -100, 100) for a in arguments if isinstance(a.type, t.IntegralType)]
    values = prover.example(all_(fault, *small), "With small numbers?", wanted)[1] or values
    found = zip(arguments, values[::2], values[1::2], strict=True)
    return Refuted(tuple(None if none else enc.decoded(value, argument.type) for argument, none, value in found))
