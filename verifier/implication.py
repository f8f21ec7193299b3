"""Asks Z3 whether some predicates imply another, under SQL's rules for NULL and NaN."""

from __future__ import annotations

from functools import lru_cache

from acorn_db.ir.expr import Expr
from acorn_db.verifier import smt
from acorn_db.verifier.encoding import define_substrings
from acorn_db.verifier.models.plan_functions import DetailedPlanModel
from acorn_db.verifier.smt import NoModel, SolverResult, all_, not_

SECONDS = 0.1


@lru_cache(maxsize=4096)
def z3_implies(premises: tuple[Expr, ...], conclusion: Expr) -> bool:
    """Whether Z3 proves that `conclusion` is TRUE on each row where all `premises` are. Errors are ignored."""
    try:
        with smt.conversation(SECONDS) as prover:
            model = DetailedPlanModel(prover)
            counterexample = all_(*(model[premise].is_true for premise in premises), not_(model[conclusion].is_true))
            define_substrings(prover)
            return prover.satisfiable(counterexample, "Can the premises hold alone?") is SolverResult.UNSAT
    except NoModel:
        return False
