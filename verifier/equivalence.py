"""Proves that a translation's SQL gives the same results as its Python function.

The claim is for all arguments of the declared types, NULL included. The SQL never raises, its guard can hold, and where
the guard holds Python returns the same value.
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
    """Z3 proved the claim, given `assumptions`. `script` is the proof as SMT-LIB text."""

    assumptions: tuple[str, ...]
    total: bool
    """Whether the guard was shown to hold on every row."""
    script: str


@dataclass(frozen=True)
class Refuted:
    """Z3 found arguments on which the models differ.

    Where a model is approximate, the real engines may still agree.
    """

    inputs: tuple[Any, ...]
    """The arguments, in the form in which a `Literal` holds a value."""


@dataclass(frozen=True)
class Unknown:
    """Neither a proof nor a counterexample was found."""

    reason: str


Verdict: TypeAlias = Proved | Refuted | Unknown
GAVE_UP = Unknown("Z3 reached its resource limit")


def check(program: Program, lowered: Lowered) -> Verdict:
    """Try to prove that the SQL in `lowered` is equivalent to `program`."""
    try:
        with smt.conversation(SECONDS) as prover:
            return _check(prover, program, lowered)
    except NoModel as missing:
        return Unknown(f"the verifier has no model of {missing}")
    except RecursionError:
        return Unknown("its SQL nests too deeply")


def _check(prover: Prover, program: Program, lowered: Lowered) -> Verdict:
    """Model both sides and ask Z3 for a difference.

    Each binding, an intermediate value of the SQL, is checked first.
    """
    python = PythonModel(prover)
    terms = dict.fromkeys(subterms([program.returns, program.is_none, program.value]))
    paired = [term for term in terms if isinstance(term, Operation) and term.pairing]
    engine = _MODELS[lowered.sql.language](prover, python, paired, lowered.loops)
    scope = {str(a.index + 1): Typed(Nullable(python[a], python.is_none(a)), a.type) for a in program.arguments}
    sql = lowered.sql
    *bindings, guard_sql, value_sql = engine.parse(
        [*(text for layer in sql.bindings for text in layer), sql.guard or "true", sql.value]
    )

    failures = []
    unproved: set[str] = set()
    for binding, claim in zip(bindings, lowered.claims, strict=True):
        bound, name = engine.evaluate(binding, scope), str(len(scope) + 1)
        value = bound.value
        # Once a binding is shown to equal its Python term, later steps use that term. This keeps each question small.
        if claim in terms and alike(bound.type, claim.type):
            differs = any_(value.error, all_(not_(value.null), not_(equal(value.term, python[claim]))))
            # A binding may differ outside the guard, as `x > 0` does for NULL. Those that read it then usually do too.
            worth_asking = _is_nonlinear(claim) or not _reads(binding, unproved)
            if differs == FALSE or (
                worth_asking and prover.satisfiable(differs, f"Can ${name} be wrong?") is SolverResult.UNSAT
            ):
                value = Nullable(python[claim], value.null)
            else:
                unproved.add(name)
        failures.append(value.error)
        scope[name] = Typed(Nullable(value.term, value.null), bound.type)

    guard, result = engine.evaluate(guard_sql, scope), engine.evaluate(value_sql, scope)
    if guard.type != t.BOOLEAN or not (result.type == t.NULL or alike(result.type, program.value.type)):
        return Unknown("its SQL is of the wrong type")
    holds = prover.define(smt.BOOL, guard.value.is_true)
    agrees = all_(python[program.returns], same_result(python, program, result.value))
    failures += [*engine.loop_faults, guard.value.error, all_(holds, any_(result.value.error, not_(agrees)))]
    if verdict := counterexample(prover, python, program.arguments, any_(*failures)):
        return verdict
    # Contradictory assumptions would prove anything. This question is the only one that would reveal them.
    possible = prover.satisfiable(holds, "Can the guard hold?")
    if possible is not SolverResult.SAT:
        return Unknown("no row could run natively") if possible is SolverResult.UNSAT else GAVE_UP
    # Dropping the guard is only an optimisation, and Z3 can search at length for a huge string that fails it.
    prover.limit_time(0.1)
    total = holds == smt.TRUE or prover.satisfiable(not_(holds), "Can the guard fail?") is SolverResult.UNSAT
    return Proved(tuple(python.assumed), total, prover.script)


def _is_nonlinear(claim: Term) -> bool:
    """Whether the term is an integer product, quotient or remainder. Z3 finds these hard in a larger formula."""
    return isinstance(claim, Operation) and claim.name in ("int.mul", "int.floordiv", "int.mod")


def _reads(sql: Sql, parameters: set[str]) -> bool:
    """Whether `sql` refers to any of the numbered `parameters`."""
    return sql.detail in parameters if sql.kind == "PARAMETER" else any(_reads(p, parameters) for p in sql.children)


def same_result(python: PythonModel, program: Program, result: Nullable) -> str:
    """The formula for "`result` is what the program returns", with NULL for None."""
    none = python[program.is_none]
    if smt.TRUE in (none, result.null):
        return all_(none, result.null)
    return all_(equal(result.null, none), any_(none, equal(result.term, python[program.value])))


def counterexample(
    prover: Prover, python: PythonModel, arguments: Sequence[Argument], failure: str
) -> Refuted | Unknown | None:
    """Search for arguments on which `failure` holds, preferring small numbers.

    Returns None if Z3 proves there are none.
    """
    failure = prover.define(smt.BOOL, failure)
    wanted = [term for argument in arguments for term in (python.is_none(argument), python[argument])]
    result, values = prover.example(failure, "Can the SQL raise, or differ from Python under its guard?", wanted)
    if result is not SolverResult.SAT:
        return None if result is SolverResult.UNSAT else GAVE_UP
    small = [smt.between(python[a], -100, 100) for a in arguments if isinstance(a.type, t.IntegralType)]
    _, small_values = prover.example(all_(failure, *small), "With small numbers?", wanted)
    if small_values:
        values = small_values
    found = zip(arguments, values[::2], values[1::2], strict=True)
    return Refuted(tuple(None if none else enc.decoded(value, argument.type) for argument, none, value in found))
