"""Proves that Spark SQL which a user wrote is equivalent to their function, for `acorn_db.verify`.

The claim is for all arguments of the declared types, NULL included. Wherever the function returns a value that fits its
declared type, the SQL does not raise and has that value.
"""

from __future__ import annotations

import math

from acorn_db.datatypes import classes as t
from acorn_db.ir.expr import Expr, Literal, subexpressions
from acorn_db.ir.program import Constant, Operation, Program, Term, subterms
from acorn_db.ir.walk import postorder
from acorn_db.verifier import encoding as enc
from acorn_db.verifier import smt
from acorn_db.verifier.encoding import EXACT_IN_A_DOUBLE, Nullable
from acorn_db.verifier.equivalence import GAVE_UP, Proved, Refuted, Unknown, Verdict, counterexample, same_result
from acorn_db.verifier.models.plan_functions import DetailedPlanModel
from acorn_db.verifier.models.python import PythonModel
from acorn_db.verifier.smt import BOOL, TRUE, NoModel, Prover, SolverResult, all_, any_, between, equal, ite, not_

SECONDS = 5.0
LONGEST_TEXT = 2**24
"""The assumed limit on a string argument. Spark counts characters in an INT, so any sum of lengths could overflow."""
PARTLY_MODELLED = Unknown("some paths of the function are not modelled")


def check_rewrite(program: Program, rewrite: Expr) -> Verdict:
    """Try to prove that `rewrite` is equivalent to `program`. In `rewrite`, column n is argument n."""
    try:
        with smt.conversation(SECONDS) as prover:
            return _check(prover, program, rewrite)
    except NoModel as missing:
        return Unknown(f"the verifier has no model of {missing}")


def constants_of(program: Program | None, rewrite: Expr) -> list[Constant | Literal]:
    """All the constants in the function and in the rewrite."""
    terms = subterms([program.returns, program.is_none, program.value] if program else [])
    return [part for part in (*terms, *subexpressions([rewrite])) if isinstance(part, Constant | Literal)]


def _check(prover: Prover, program: Program, rewrite: Expr) -> Verdict:
    python = PythonModel(prover, detailed=True)
    plan = DetailedPlanModel(prover, lambda c: Nullable(python[a := program.arguments[c.index]], python.is_none(a)))
    result = plan[rewrite]
    returns_valid = all_(python[program.returns], any_(python[program.is_none], _fits(prover, python, program.value)))
    failure = all_(returns_valid, any_(result.error, not_(same_result(python, program, result))))
    modelled = any_(python[program.returns], python[program.raises])
    _assume_ieee(prover, constants_of(program, rewrite))
    texts = [python[argument] for argument in program.arguments if argument.type == t.STRING]
    for text in texts:
        prover.assume(f"(<= (str.len {text}) {LONGEST_TEXT})")

    verdict = counterexample(prover, python, program.arguments, failure)
    if verdict and enc.define_substrings(prover):
        # Left to itself, Z3 may spend all its time building a huge string.
        short = all_(failure, *(f"(<= (str.len {text}) 8)" for text in texts))
        if isinstance(found := counterexample(prover, python, program.arguments, short), Refuted):
            return found
        found = counterexample(prover, python, program.arguments, failure)
        verdict = verdict if isinstance(found, Unknown) else found
    if verdict:
        return verdict
    if (outcome := prover.satisfiable(not_(modelled), "Can Python do something else?")) is not SolverResult.UNSAT:
        return PARTLY_MODELLED if outcome is SolverResult.SAT else GAVE_UP
    if (outcome := prover.satisfiable(returns_valid, "Can Python return?")) is not SolverResult.SAT:
        return Unknown("the function never returns a value of that type") if outcome is SolverResult.UNSAT else GAVE_UP
    limits = [f"no string argument has over {LONGEST_TEXT:,} characters"] if texts else []
    return Proved((*python.assumed, *limits), True, prover.script)


def _fits(prover: Prover, python: PythonModel, value: Term) -> str:
    """The formula for "Spark accepts this result".

    A Python int may be too large for its type, or for a double to hold exactly.
    """
    if isinstance(value.type, t.IntegralType):
        return between(python[value], *t.int_range(value.type))
    fits: dict[Term, str] = {}
    for term in postorder([value], lambda t: t.args[1:] if isinstance(t, Operation) and t.name == "if" else ()):
        match term:
            case Operation("if", (condition, then, otherwise)):
                fits[term] = prover.define(BOOL, ite(python[condition], fits[then], fits[otherwise]))
            case Operation("int.exact_float", (number,)):
                fits[term] = between(python[number], *EXACT_IN_A_DOUBLE)
            case _:
                fits[term] = TRUE
    return fits[value]


def _assume_ieee(prover: Prover, constants: list[Constant | Literal]) -> None:
    """Tell Z3 that `+` and `*` on doubles commute, and that converting an int keeps its order against `constants`.

    A translation never needs these facts, as it does the same operations in the same order. A user's rewrite may.
    """
    numbers = {c.value for c in constants if isinstance(c.type, t.IntegralType) or c.type == t.DOUBLE} - {None}
    thresholds = sorted({0.0, *(float(number) + 0.0 for number in numbers if abs(number) < EXACT_IN_A_DOUBLE[1])})
    for term, (meaning, _, args) in list(prover.applied.items()):
        match meaning.removeprefix("ieee "), args:
            case "+" | "*" as operation, (a, b):
                prover.assume(equal(term, enc.ieee(prover, operation, b, a)))
            case "from int", (number,):
                prover.assume(f"(distinct {term} {enc.NAN} {smt.number(enc.float_key(-0.0))})")
                # Rounding keeps order, and the integers on either side of a threshold are doubles themselves.
                for threshold in thresholds:
                    key = smt.number(enc.float_key(threshold))
                    prover.assume(f"(= (> {term} {key}) (> {number} {smt.number(math.floor(threshold))}))")
                    prover.assume(f"(= (< {term} {key}) (< {number} {smt.number(math.ceil(threshold))}))")
