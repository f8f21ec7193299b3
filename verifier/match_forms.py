"""Proves that a translation's match form, which is made of ordinary plan expressions, is equivalent to its function."""

from __future__ import annotations

from acorn_db.ir.expr import TRUE, Expr
from acorn_db.ir.program import Program
from acorn_db.ir.udf import MatchForm
from acorn_db.verifier import smt
from acorn_db.verifier.encoding import Nullable
from acorn_db.verifier.equivalence import same_result
from acorn_db.verifier.models.plan import PlanModel
from acorn_db.verifier.models.python import PythonModel
from acorn_db.verifier.smt import NoModel, SolverResult, all_, any_, not_

SECONDS = 0.25


def proved_match_form(program: Program, guard: Expr, value: Expr) -> MatchForm | None:
    """The match form with this `guard` and `value`, or None if Z3 cannot prove it.

    It must never raise, it must agree with Python where `guard` holds, and Python must raise on every other row.
    """
    try:
        with smt.conversation(SECONDS) as prover:
            python = PythonModel(prover)
            plan = PlanModel(prover, lambda c: Nullable(python[a := program.arguments[c.index]], python.is_none(a)))
            holds, result = plan[guard].is_true, plan[value]
            agrees = all_(python[program.returns], same_result(python, program, result))
            failure = any_(plan[guard].error, result.error, not_(smt.ite(holds, agrees, python[program.raises])))
            if prover.satisfiable(failure, "Can the match form differ?") is not SolverResult.UNSAT:
                return None
            total = guard is TRUE or prover.satisfiable(not_(holds), "Can Python raise?") is SolverResult.UNSAT
            return MatchForm(TRUE if total else guard, value)
    except NoModel:
        return None
