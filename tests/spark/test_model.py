"""The model of Spark SQL admits what real Spark does, and a translation's text runs there as it is."""

import datetime as dt
import re

import pytest

import acorn_db
from acorn_db.datatypes import classes as t
from acorn_db.datatypes.convert.python import to_python
from acorn_db.datatypes.ddl import parse_type
from acorn_db.errors import ArithmeticException
from acorn_db.sqlgen.duckdb import fill
from acorn_db.sqlgen.spark import quote_name
from acorn_db.verifier import smt
from acorn_db.verifier.models.python import PythonModel
from acorn_db.verifier.models.spark import SparkModel
from acorn_db.verifier.models.sql import Typed
from acorn_db.verifier.syntax.spark import parse_one
from tests.support import real_spark
from tests.support.differential import edge_rows, exactly
from tests.support.engine_models import RELATIONS, assert_admits, constant, outcome_is, rows_of

COMPARISONS = [f"$1 {op} $2" for op in RELATIONS]
OF_ONE_NUMBER = ["-$1", "abs($1)", "$1 IS NULL", "$1 IS NOT NULL", "$1 > 1", "CAST($1 AS DOUBLE)"]
SQL = {
    "tinyint tinyint": [f"$1 {op} $2" for op in "+-*%"],
    "int bigint": ["$1 + $2", "$1 % $2", *COMPARISONS],
    "bigint bigint": ["$1 - $2", "$1 * $2", "$1 div $2", "$1 % $2", "try_multiply($1, $2)"],
    "double double": [*(f"$1 {op} $2" for op in "+-*/"), "try_divide($1, $2)", *COMPARISONS],
    "bigint double": ["$1 + $2", "$1 = $2", "$1 < $2", "$1 BETWEEN 0 AND $2"],
    "bigint": [*OF_ONE_NUMBER, "CAST($1 AS TINYINT)", "TRY_CAST($1 AS INT)", "$1 = -9223372036854775808L"],
    "int": ["$1 + 1", "$1 - 2147483648", "$1 + 1L", "$1 * 2Y", "7 - 2 - 1 + $1 % 5 * 2", "-$1 % 3"],
    "double": [
        *OF_ONE_NUMBER,
        "isnan($1)",
        "$1 = CAST('nan' AS DOUBLE)",
        "$1 < 7.0D",
        "-0.0D",
        "CAST('-0.0' AS DOUBLE)",
    ],
    "boolean boolean": [
        *("$1 AND $2", "$1 OR $2", "$1 = $2", "NOT $1 OR NULL", "NOT $1 AND $2", "$1 OR $2 AND false"),
        *("NOT $1 IS NULL", "$1 = $2 IS NULL"),
    ],
    "boolean bigint": [
        "CASE WHEN $1 THEN $2 + 1 END",
        "CASE WHEN $1 THEN 1 WHEN abs($2) > 0 THEN $2 ELSE CAST(NULL AS BIGINT) END",
        # With ELSE, Spark's optimiser would merge the two zeros. The lowering keeps clear of that.
        "CASE WHEN $1 THEN 0.0D WHEN NOT $1 THEN CAST('-0.0' AS DOUBLE) END",
        "get(transform(array($2), b -> CASE WHEN $1 THEN b ELSE get(transform(array(3L), b -> b), 0) END), 0)",
    ],
    "string string": [
        *("$1 || $2", "$1 = $2", "$1 <> $2", r"length($1 || 'it\u0027s \\' || r'\n')"),
        *(f"{name}($1, $2)" for name in ("contains", "startswith", "endswith")),
    ],
    "date date": [*COMPARISONS, "$1 < DATE '1970-01-01'"],
    "decimal(6,2) decimal(6,2)": ["$1 = $2", "$1 < $2", "$1 >= CAST('1.50' AS DECIMAL(6,2))"],
}


@pytest.mark.parametrize("signature", SQL)
def test_the_model_admits_spark(signature):
    """An error ends a query. So the rows that the model says raise are left out of it, and two are tried alone."""
    types, rows = [parse_type(kind) for kind in signature.split()], rows_of(signature.split())
    names = [f"a{at}" for at in range(len(types))]
    real_spark.define("edges", [*names, "n"], [*types, t.INT], [(*row, n) for n, row in enumerate(rows)])

    def modelled(prover, sql):
        model = SparkModel(prover, PythonModel(prover), [], {})
        for row in rows:
            operands = [Typed(constant(prover, *pair), pair[1]) for pair in zip(row, types, strict=True)]
            yield model.evaluate(parse_one(sql), {str(at): operand for at, operand in enumerate(operands, 1)})

    def on_rows(sql, numbers):
        return f"CASE WHEN n IN ({', '.join(map(str, numbers))}) THEN {fill(sql, names)} END"

    returning, outputs = {}, []
    for sql in SQL[signature]:
        with smt.conversation(60) as prover:
            errors = [typed.value.error for typed in modelled(prover, sql)]
            raising = [
                n for n, e in enumerate(errors) if e != smt.FALSE and prover.satisfiable(e, "") is smt.SolverResult.SAT
            ]
        for n in {*raising[:1], *raising[-1:]}:
            with pytest.raises(ArithmeticException):
                real_spark.ask(f"SELECT {on_rows(sql, [n])} FROM edges", real_spark.COMPILED_ANSI)
        returning[sql] = [n for n in range(len(rows)) if n not in raising]
        outputs += [on_rows(sql, returning[sql]), f"typeof({fill(sql, names)})"]
    query = f"SELECT {', '.join(f'{sql} AS c{at}' for at, sql in enumerate(outputs))} FROM edges"
    for settings in (real_spark.COMPILED_ANSI, real_spark.INTERPRETED_LEGACY):
        real = [column.to_pylist() for column in real_spark.ask(query, settings).columns]
        for sql, values, (found_type, *_) in zip(SQL[signature], real[::2], real[1::2], strict=True):
            with smt.conversation(60) as prover:
                typed = list(modelled(prover, sql))
                assert parse_type(found_type) == typed[0].type, sql
                facts = {
                    repr((sql, rows[n], values[n])): outcome_is(prover, typed[n].value, values[n], typed[n].type)
                    for n in returning[sql]
                }
                assert_admits(prover, facts)


def bracketed(sql):
    parts = list(map(bracketed, sql.children))
    words = {"CONJUNCTION_AND": "AND", "CONJUNCTION_OR": "OR", "COMPARE_EQUAL": "=", "COMPARE_LESSTHAN": "<"}
    match sql.kind, parts:
        case _, []:
            return f"'{sql.detail}'" if sql.kind == "STRING" else f"({sql.detail})"
        case "OPERATOR_IS_NULL", [operand]:
            return f"({operand} IS NULL)"
        case "COMPARE_BETWEEN", _:
            return "({} BETWEEN {} AND {})".format(*parts)
        case _, [operand]:
            return f"({sql.detail or 'NOT'} {operand})"
    return "(" + f" {words.get(sql.kind, sql.detail)} ".join(parts) + ")"


def test_precedence_is_sparks():
    signs = ["|", "^", "&", "+", "-", "*", "%", "div"]
    texts = [f"{a} {one} {b} {other} {c}" for one in signs for other in signs for a, b, c in [(93, 14, 5), (58, 23, 7)]]
    texts += [f"{sign}(6) {other} 5" for sign in "-~" for other in signs]
    texts += ["1 + 2 || '3'", "'1' || 2 * 3", "3 = 1 | 2", "1 < 2 = true", "NOT 1 = 2", "NOT false AND false"]
    texts += ["true OR true AND false", "2 BETWEEN 1 AND 3 AND false", "NOT null IS NULL", "1 = null IS NULL"]
    pairs = ", ".join(f"({text}) <=> {bracketed(parse_one(text))}" for text in texts)
    (agree,) = real_spark.ask(f"SELECT array({pairs})").column(0).to_pylist()
    assert [text for text, same in zip(texts, agree, strict=True) if not same] == []


def initials(person):
    words = [word for word in re.split(r"[\s,]+", person.name.strip()) if word]
    return {"letters": ".".join(word[0].upper() for word in words), "is adult": person.age >= 18}


def running(select):
    total = 0
    for n in select:
        total = total * 2 + (n or 0) % 7
    return total


@pytest.mark.parametrize(
    ("function", "inputs", "returns"),
    [
        (lambda a, b: a // b if b else None, {"a": "bigint", "b": "int"}, "bigint"),
        (lambda price: f"${{x}} it's {price:,.2f}", {"price": "double"}, "string"),
        (lambda day: (day + dt.timedelta(weeks=3)).strftime("%A %d %b"), {"day": "date"}, "string"),
        (initials, {"person": "struct<name:string,age:int>"}, "struct<letters:string,`is adult`:boolean>"),
        (lambda a, b: (a // b + a % b * a) // (b * b + 1), {"a": "bigint", "b": "int"}, "bigint"),
        (running, {"select": "array<int>"}, "bigint"),
    ],
)
def test_a_translation_can_be_pasted_into_spark(function, inputs, returns):
    translation = acorn_db.translate(function, list(inputs.values()), returns, engine="spark")
    assert translation.proved, translation.reason
    types, result_type = [parse_type(kind) for kind in inputs.values()], parse_type(returns)
    columns = real_spark.define("held", [f"a{at}" for at in range(len(types))], types, edge_rows(types))
    pairs = enumerate(inputs.items())
    named = ", ".join(f"CAST(a{at} AS {kind}) AS {quote_name(name)}" for at, (name, kind) in pairs)
    result = real_spark.ask(
        f"SELECT {translation.guard or 'true'} AS g, {translation.sql} AS v FROM (SELECT {named} FROM held)"
    )
    rows = list(zip(*map(to_python, columns, types), strict=True))
    values = to_python(real_spark.stored(result.column(1), result_type), result_type)
    native = [(row, value) for row, holds, value in zip(rows, result["g"].to_pylist(), values, strict=True) if holds]
    assert 2 * len(native) > len(rows)
    for row, value in native:
        wanted = function(*row)
        assert exactly(value) == exactly(list(wanted.values()) if isinstance(wanted, dict) else wanted), row


def test_dates_that_python_lacks_fail_the_guard():
    def fields(a, b):
        return f"{a.year + a.month + a.weekday() + (a - b).days} {a:%V %G} {a + dt.timedelta(1)}"

    translation = acorn_db.translate(fields, ["date", "date"], "string", engine="spark")
    days = f"(SELECT date_from_unix_date(col) FROM explode(array({-(2**31)}, -719163, 0, 2932897, {2**31 - 1})))"
    query = f"SELECT {translation.guard} AS g, {translation.sql} AS v FROM {days} x(a), {days} y(b)"
    assert real_spark.ask(query)["g"].to_pylist().count(True) == 1
