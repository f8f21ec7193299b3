"""The proof can fail: wrong lowerings are refuted, with inputs on which the real engines do differ."""

import pytest

from acorn_db.engine.udfs.translation import attempt
from acorn_db.translators.codegen.operations import FORMS, SPARK_FORMS, Form
from acorn_db.verifier import equivalence, smt
from tests.support import differential
from tests.support.differential import disagreements, run_native, translated


@pytest.fixture
def plant(monkeypatch):
    attempt.cache_clear()
    yield lambda name, sql: monkeypatch.setitem(FORMS, name, lambda *_: Form(sql))
    attempt.cache_clear()


@pytest.mark.parametrize(
    ("operation", "wrong_sql", "function", "inputs", "returns"),
    [
        ("gt", "$1 >= $2", lambda age: age > 18, ["int"], "boolean"),
        ("int.floordiv", "$1 // $2", lambda n: n // 7, ["bigint"], "bigint"),
        ("int.mod", "$1 % $2", lambda n: n % 7, ["bigint"], "bigint"),
        ("float.gt", "$1 > $2", lambda x: x > 4.0, ["double"], "boolean"),
        ("is_none", "$1 <> $1", lambda n: 0 if n is None else 1, ["int"], "int"),
        ("str.contains", "starts_with($1, $2)", lambda s: "a" in s, ["string"], "boolean"),
    ],
)
def test_a_wrong_lowering_is_refuted(plant, operation, wrong_sql, function, inputs, returns):
    plant(operation, wrong_sql)
    result = translated(function, inputs, returns)
    assert result.reason is not None
    wrong, _ = disagreements(function, result.native, inputs, returns, [result.refuted_by.inputs])
    assert wrong


@pytest.mark.parametrize(
    ("operation", "wrong_sql", "function", "inputs", "is_counterexample"),
    [
        ("gt", "$1 >= $2", lambda n: int(n > 18), ["int"], lambda n: n == 18),
        ("int.floordiv", "$1 div $2", lambda n: n // 7, ["bigint"], lambda n: n < 0 and n % 7),
        ("int.add", "$1 + $2", lambda n: n + 1, ["bigint"], lambda n: n == 2**63 - 1),
        # It is right on DuckDB, where dividing by zero does not raise.
        ("float.div", "$1 / $2", lambda x, y: int(x / y > 1.0) + (x / y < 9.0), ["double"] * 2, lambda x, y: y == 0),
    ],
)
def test_a_wrong_lowering_for_spark_is_refuted(monkeypatch, operation, wrong_sql, function, inputs, is_counterexample):
    monkeypatch.setattr(differential, "ENGINE", "spark")
    assert translated(function, inputs, "bigint").reason is None
    attempt.cache_clear()
    monkeypatch.setitem(SPARK_FORMS, operation, lambda *_: Form(wrong_sql))
    result = translated(function, inputs, "bigint")
    attempt.cache_clear()
    assert is_counterexample(*result.refuted_by.inputs)


def test_a_form_that_is_partial_on_spark_keeps_its_guard_there(monkeypatch):
    def shown(x):
        return str(x)

    assert translated(shown, ["double"], "string").native.guard is None
    monkeypatch.setattr(differential, "ENGINE", "spark")
    assert translated(shown, ["double"], "string").native.guard is not None


def test_sql_that_can_overflow_is_refuted(plant):
    from acorn_db.datatypes.classes import LONG
    from acorn_db.errors import ArithmeticException

    plant("int.add", "$1 + $2")
    result = translated(lambda n: n + 1, ["bigint"], "bigint")
    with pytest.raises(ArithmeticException):
        run_native(result.native, [LONG], LONG, [result.refuted_by.inputs])


def test_sql_without_a_model_is_not_proved(plant):
    plant("int.abs", "greatest($1, -$1)")
    assert "no model of SQL's greatest" in translated(lambda n: abs(n), ["int"], "bigint").reason


def test_a_guard_that_never_holds_proves_nothing():
    assert "no row" in translated(lambda n: 1 // (n - n), ["int"], "int").reason


@pytest.mark.parametrize(("module", "limit"), [(smt, "RESOURCE_LIMIT"), (equivalence, "SECONDS")])
def test_past_its_limit_z3_gives_no_verdict(plant, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 1 if module is smt else 0)
    assert "resource limit" in translated(lambda a, b: a // b, ["bigint", "bigint"], "bigint").reason
