"""The proof that a translation's twin, in ordinary expressions, is its function too."""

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
    """A twin, if it never raises and agrees with Python under `guard`, and Python raises on every other row."""
    try:
        with smt.conversation(SECONDS) as prover:
            python = PythonModel(prover)
            plan = PlanModel(prover, lambda c: Nullable(python[a := program.arguments[c.index]], python.is_none(a)))
            holds, result = plan[guard].is_true, plan[value]
            agrees = all_(python[program.returns], same_result(python, program, result))
            faults = any_(plan[guard].error, result.error, not_(smt.ite(holds, agrees, python[program.raises])))
            if prover.satisfiable(faults, "Can the twin differ?") is not SolverResult.UNSAT:
                return None
            total = guard is TRUE or prover.satisfiable(not_(holds), "Can Python raise?") is SolverResult.UNSAT
            return MatchForm(TRUE if total else guard, value)
    except NoModel:
        return None
