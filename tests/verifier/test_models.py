"""Each model admits what its real engine does, on edge values, errors and NULLs included."""

import math
import operator

import pyarrow as pa
import pytest

from acorn_db.backends.duckdb.backend import DuckDB
from acorn_db.datatypes import classes as t
from acorn_db.datatypes.convert.python import from_python, storage_table, to_python
from acorn_db.datatypes.ddl import parse_type
from acorn_db.engine.verify.replay import sql_results
from acorn_db.engine.verify.rewrite import resolved
from acorn_db.ir.expr import EvalMode
from acorn_db.ir.program import Constant, Operation
from acorn_db.sqlgen.duckdb import fill, type_name
from acorn_db.verifier import encoding as enc
from acorn_db.verifier import smt
from acorn_db.verifier.models.duckdb import DuckDBModel
from acorn_db.verifier.models.plan_functions import DetailedPlanModel
from acorn_db.verifier.models.python import PythonModel
from acorn_db.verifier.models.sql import Typed
from acorn_db.verifier.syntax.duckdb import parse_one
from acorn_db.verifier.syntax.types import HUGEINT
from tests.support.differential import database
from tests.support.engine_models import RELATIONS, assert_admits, cases, constant, outcome_is, rows_of


@pytest.mark.parametrize(
    ("sql", "kinds"),
    cases(
        {
            "tinyint tinyint; int bigint; bigint bigint": [f"$1 {op} $2" for op in ("+", "-", "*", "//", "%")],
            "double double; bigint double": [f"$1 {op} $2" for op in "+-*/"],
            "int bigint; double double; bigint double": [f"$1 {op} $2" for op in RELATIONS],
            "tinyint; bigint; double": ["-$1", "abs($1)", "$1 IS NULL", "$1 IS NOT NULL", "$1 = NULL", "$1 > 1"],
            "int; bigint": ["$1 + 1", "$1 - 2147483648", "CAST($1 AS TINYINT)", "TRY_CAST($1 AS SMALLINT)"],
            "bigint; float": ["CAST($1 AS DOUBLE)"],
            "bigint bigint": ["TRY_CAST(CAST($1 AS HUGEINT) * CAST($2 AS HUGEINT) AS BIGINT)"],
            "double": ["isnan($1)", "$1 = CAST('nan' AS DOUBLE)", "$1 < CAST('-inf' AS DOUBLE)", "$1 < 7e0", "-0e0"],
            "bigint bigint double": ["$1 BETWEEN $2 AND $3"],
            "boolean boolean": ["$1 AND $2", "$1 OR $2", "NOT $1 OR NULL", "$1 = $2", "$1 <> $2", "$1 AND true"],
            "boolean bigint": [
                "CASE WHEN $1 THEN $2 + 1 END",
                "CASE WHEN $1 THEN 1 WHEN abs($2) > 0 THEN $2 ELSE CAST(NULL AS BIGINT) END",
                "CASE WHEN $1 THEN $2 ELSE 1e0 END",
                "invoke(lambda a, b: CASE WHEN a THEN b ELSE invoke(lambda A: a, 3) END, $1, $2 * 2)",
            ],
            "string string": [
                *("$1 || $2", "unhex('ff') IS NULL", "$1 = $2", "$1 <> $2", "length($1 || 'it''s')"),
                *(f"{name}($1, $2)" for name in ("contains", "starts_with", "ends_with")),
            ],
        }
    ),
)
def test_the_duckdb_model_admits_duckdb(sql, kinds):
    types, rows = [parse_type(kind) for kind in kinds], rows_of(kinds)
    names = [f"a{at}" for at in range(len(kinds))]
    columns = [from_python(column, kind) for column, kind in zip(zip(*rows, strict=True), types, strict=True)]
    table = database().register_table(pa.table(columns, names=names))
    # In a list, a NULL result differs from the NULL that TRY makes of an error.
    real = database().rows(f"SELECT TRY([{fill(sql, names)}]), typeof({fill(sql, names)}) FROM {table}")
    database().unregister_tables()
    with smt.conversation(60) as prover:
        model, facts = DuckDBModel(prover, PythonModel(prover), [], {}), {}
        for row, (result, found_type) in zip(rows, real, strict=True):
            operands = [Typed(constant(prover, *pair), pair[1]) for pair in zip(row, types, strict=True)]
            typed = model.evaluate(parse_one(sql), {str(at): operand for at, operand in enumerate(operands, 1)})
            assert found_type == ("HUGEINT" if typed.type == HUGEINT else type_name(typed.type))
            facts[repr((row, result))] = outcome_is(prover, typed.value, (result or [Exception()])[0], typed.type)
        assert_admits(prover, facts)


PYTHON = {
    **{f"int.{name}": getattr(operator, name) for name in "add sub mul floordiv mod truediv neg abs".split()},
    **{f"float.{name}": getattr(operator, name) for name in "add sub mul neg abs eq lt le gt ge".split()},
    **{name: getattr(operator, name) for name in "eq lt le gt ge".split()},
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.not_,
    "if": lambda condition, a, b: a if condition else b,
    "int.to_float": float,
    "float.div": operator.truediv,
    "float.is_nan": math.isnan,
    "str.concat": operator.add,
    "str.len": len,
    "str.contains": operator.contains,
    "str.startswith": str.startswith,
    "str.endswith": str.endswith,
    "str.slice": lambda text, start, stop: text[start:stop],
    "str.slice_from": lambda text, start: text[start:],
    "str.slice_to": lambda text, stop: text[:stop],
    "str.index": lambda text, at: text[at] if -len(text) <= at < len(text) else "",
}
CLASSES = {bool: t.BOOLEAN, int: t.LONG, float: t.DOUBLE, str: t.STRING}


@pytest.mark.parametrize(
    ("name", "kinds"),
    cases(
        {
            "bigint bigint": "int.add int.sub int.mul int.floordiv int.mod int.truediv eq lt le gt ge".split(),
            "bigint": ["int.neg", "int.abs", "int.to_float"],
            "double double": ["float.add", "float.sub", "float.mul", "float.div"],
            "double double; bigint double; double bigint": [f"float.{name}" for name in "eq lt le gt ge".split()],
            "double": ["float.neg", "float.abs", "float.is_nan"],
            "boolean boolean": ["and", "or"],
            "boolean": ["not"],
            "boolean boolean boolean; boolean tinyint tinyint": ["if"],
            "string string": ["eq", "str.concat", "str.contains", "str.startswith", "str.endswith"],
            "string": ["str.len"],
            "string bigint": ["str.slice_from", "str.slice_to", "str.index"],
            "string int int": ["str.slice"],
        }
    ),
)
def test_the_python_model_admits_cpython(name, kinds):
    def operand(value):
        term = Constant(value, CLASSES[type(value)])
        is_converted = name.startswith("float.") and type(value) is int
        return Operation("int.exact_float", (term,), t.DOUBLE) if is_converted else term

    with smt.conversation(60) as prover:
        model, facts = PythonModel(prover), {}
        for row in rows_of(kinds, nulls=False):
            if row[-1] or not name.endswith(("div", "mod")):
                real = PYTHON[name](*row)
                term = Operation(name, tuple(map(operand, row)), CLASSES[type(real)])
                facts[repr((row, real))] = smt.equal(model[term], enc.encoded(prover, real, term.type))
        assert_admits(prover, facts)


@pytest.fixture(scope="module")
def backend():
    made = DuckDB()
    yield made
    made.close()


@pytest.mark.parametrize(
    ("sql", "kinds"),
    cases(
        {
            "tinyint tinyint": ["a + b", "a - b", "a * b", "a % b", "pmod(a, b)", "a > 0 AND b + b > 0"],
            "bigint tinyint": ["a div b", "floor(a / b)", "a IN (b, 7)", "a = 0 OR b div a > 0", "nullif(a, b)"],
            "double double": ["a + b", "a - b", "a * b", "a / b"],
            "int bigint; double double": [
                *(f"a {op} b" for op in [*RELATIONS, "<=>"]),
                "greatest(a, b)",
                "least(a, b)",
            ],
            "string string; boolean boolean": ["a = b", "a < b", "a <=> b"],
            "tinyint; double": ["-a", "abs(a)", "a IS NULL", "coalesce(a, 0)", "a BETWEEN 0 AND 7.5", "floor(a)"],
            "double; float": ["isnan(a)", "CAST(a AS DOUBLE) > 1.5F", "nanvl(a, 0)"],
            "double; decimal(6,2)": ["ceil(a)", "CAST(a AS TINYINT)"],
            "int": [
                *("CAST(a AS TINYINT)", "TRY_CAST(a AS TINYINT)", "CAST(a AS BOOLEAN)", "CAST(a AS DOUBLE)"),
                *("ceil(a / 2)", "CAST(a / -2 AS INT)", "floor(a / 3.0)", "a * 0.5", "a > 1.5", "a NOT IN (2, NULL)"),
            ],
            "decimal(6,2)": ["a + 0.125", "1 - a", "a / 3", "2 / a", "a * a", "floor(a)"],
            "boolean boolean": ["a AND b", "a OR b", "NOT a", "CAST(a AS INT)"],
            "boolean tinyint": [
                "IF(a, b + b, 0)",
                "CASE WHEN a THEN 1 WHEN abs(b) > 0 THEN b END",
                "coalesce(NULL, b, -b)",
            ],
            "string string": ["concat(a, b, 'c')", "contains(a, b)", "startswith(a, b)", "endswith(a, b)"],
            "string": [
                "length(a)",
                "substring(a, 2)",
                "substring(a, -3)",
                "substring(a, 0)",
                *(f"a LIKE '{pattern}'" for pattern in ("a", "a%", "%b", "%a%", "%", "")),
            ],
            "date": [
                *(f"{part}(a)" for part in ("year", "quarter", "month", "day", "dayofyear", "dayofweek", "weekday")),
                *(f"trunc(a, '{unit}')" for unit in ("year", "quarter", "month")),
                "datediff(a, DATE '2024-02-29')",
            ],
            "string int": ["substring(a, b)", "left(a, b)", "right(a, b)"],
            "string tinyint int": ["substring(a, b, c)", "substring(a, c, b)"],
        }
    ),
)
def test_the_plan_model_admits_the_back_end(backend, sql, kinds):
    types, rows = [parse_type(kind) for kind in kinds], rows_of(kinds)
    schema = t.StructType([t.StructField(name, kind) for name, kind in zip("abc", types, strict=False)])
    expr = resolved(sql, schema, EvalMode())
    columns = [from_python(column, kind) for column, kind in zip(zip(*rows, strict=True), types, strict=True)]
    real = sql_results(backend, expr, schema, storage_table(columns, len(rows)), list(range(len(rows))))
    with smt.conversation(60) as prover:
        facts = {}
        for row, result in zip(zip(*map(to_python, columns, types), strict=True), real, strict=True):
            model = DetailedPlanModel(prover, lambda column, row=row: constant(prover, row[column.index], column.type))
            facts[repr((row, result))] = outcome_is(prover, model[expr], result, expr.type)
            assert not model.guessed
        assert_admits(prover, facts)
