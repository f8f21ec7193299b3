"""Edge values, and asking Z3 whether a model admits what an engine did with them."""

import itertools
import math
import operator
from decimal import Decimal
from unittest import mock

import pytest

from acorn_db.datatypes import classes as t
from acorn_db.verifier import encoding as enc
from acorn_db.verifier import smt

VALUES = {
    "boolean": [True, False],
    "tinyint": [0, -1, 7, -128, 127],
    "int": [0, 2, -1, 7, -3, -(2**31), 2**31 - 1],
    "bigint": [0, 1, -1, 7, -3, 2**53 + 1, -(2**63), 2**63 - 1],
    "float": [-0.0, 1.5, math.inf, math.nan],
    "double": [0.0, -0.0, 7.0, -2.5, 2.0**53, 1e308, math.inf, -math.inf, math.nan],
    "string": ["", "a", "ab", "b\\u{61}", "é😀ab"],
    "decimal(6,2)": [Decimal(text) for text in ("0.00", "1.50", "-2.50", "-0.01", "9999.99")],
    "date": [-719162, -25509, -25508, -1, 0, 11016, 11017, 19782, 20088, 20089],
}
RELATIONS = ["=", "<>", "<", "<=", ">", ">="]


def cases(table):
    """From {"type type; type type": [operation, ...]} to pairs of an operation and its operands' types."""
    return [
        pytest.param(operation, kinds.split(), id=f"{operation} on {kinds.strip()}")
        for signatures, operations in table.items()
        for kinds in signatures.split(";")
        for operation in operations
    ]


def rows_of(kinds, *, nulls=True):
    return list(itertools.product(*([*VALUES[kind], *[None] * nulls] for kind in kinds)))


def constant(prover, value, data_type):
    return enc.Nullable(enc.encoded(prover, value, data_type), smt.TRUE if value is None else smt.FALSE)


def outcome_is(prover, model, real, data_type):
    if isinstance(real, Exception):
        return model.error
    same = smt.all_(smt.not_(model.null), smt.equal(model.term, enc.encoded(prover, real, data_type)))
    return smt.all_(smt.not_(model.error), model.null if real is None else same)


def pin_arithmetic(prover):
    """Give the uninterpreted IEEE operations their real results, so that a model must name the right one."""
    used = {application.meaning for application in prover.applied.values()}
    integers = {*VALUES["tinyint"], *VALUES["int"], *VALUES["bigint"]}
    doubles = {repr(x): x for x in [*VALUES["double"], *map(float, integers)]}.values()

    def key(number):
        return enc.encoded(prover, number, t.DOUBLE)

    def pin(name, result, *operands):
        prover.assume(smt.equal(enc.ieee(prover, name, *operands), key(result)))

    for number in integers if "ieee from int" in used else ():
        pin("from int", float(number), smt.number(number))
    for name, real in [("+", operator.add), ("-", operator.sub), ("*", operator.mul), ("/", operator.truediv)]:
        for a, b in itertools.product(doubles, VALUES["double"]) if f"ieee {name}" in used else ():
            if name != "/" or b:
                pin(name, real(a, b), key(a), key(b))


def assert_admits(prover, facts):
    """Z3 finds one reading of the model in which all `facts` hold. They are keyed by the rows that they are about."""
    pin_arithmetic(prover)
    enc.define_substrings(prover)
    # All rows at once can take more work than the verifier allows one question. The prover's deadline still holds.
    with mock.patch.object(smt, "RESOURCE_LIMIT", 100 * smt.RESOURCE_LIMIT):
        together = prover.satisfiable(smt.all_(*facts.values()), "Is the engine a model?")
    if together is not smt.SolverResult.SAT:
        wrong = [row for row, fact in facts.items() if prover.satisfiable(fact, "") is smt.SolverResult.UNSAT]
        assert not wrong, f"the model rules out {wrong[:5]}"
    assert together is not smt.SolverResult.UNKNOWN, "Z3 could not tell whether the model admits these results"
    assert together is smt.SolverResult.SAT, "the model rules out these results together"
