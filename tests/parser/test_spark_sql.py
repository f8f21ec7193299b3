"""What the SQL front end assumes of sqlglot, what it refuses, and how far it scales."""

import contextlib
import subprocess
import sys

import pytest
from sqlglot import exp
from sqlglot.parsers.spark import SparkParser

from acorn_db.analyzer.sql.queries import analyse_query, parse_query
from acorn_db.errors import ParseException, UnsupportedOperationException
from acorn_db.functions.column_names import syntax_label
from acorn_db.parser.expressions import parse_expression
from acorn_db.parser.queries import Clauses


def test_every_replaced_rule_is_one_of_sqlglots():
    replaced = [name for name in vars(Clauses) if name.startswith("_parse_")]
    assert replaced and [name for name in replaced if not hasattr(SparkParser, name)] == []


def test_sqlglot_binds_intersect_first_and_sorts_the_whole():
    query = parse_query("SELECT 1 UNION ALL SELECT 2 INTERSECT SELECT 3 ORDER BY 1 LIMIT 1")
    assert isinstance(query, exp.Union) and not query.args["distinct"]
    assert query.args["order"] and query.args["limit"]
    assert isinstance(query.expression.unnest(), exp.Intersect)


def test_a_part_of_sqlglots_tree_that_nothing_reads_is_refused(spark):
    query = parse_query("SELECT 1").copy()
    query.set("locks", [exp.Lock()])
    with pytest.raises(UnsupportedOperationException, match="LOCKS with SELECT"):
        analyse_query(spark._context, query)


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("log2(x)", "log2(x)"),
        ("element_at(xs, 1)", "element_at(xs, 1)"),
        ("DATE_FORMAT(d, 'yyyy-MM')", "date_format(d, 'yyyy-MM')"),
        ("date_sub(d, 1)", "date_sub(d, 1)"),
        ("ltrim('a', s)", "ltrim('a', s)"),
        ("datediff(DAY, a, b)", "timestampdiff('DAY', a, b)"),
        ("datediff(day, b)", "datediff(day, b)"),
    ],
)
def test_calls_stay_as_written(text, written):
    assert syntax_label(parse_expression(text)) == written


def test_text_is_parsed_once():
    assert parse_expression("a + 1") is parse_expression("a + 1")
    assert parse_query("SELECT a FROM t") is parse_query("SELECT a FROM t")


def test_sqlglot_loads_only_for_sql_text():
    program = (
        "import sys; from acorn_db.sql import SparkSession; SparkSession.builder.getOrCreate().range(1).select('id');"
        "assert 'acorn_db.parser.lexer' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_syntax_error_shows_its_place():
    with pytest.raises(ParseException) as caught:
        parse_query("SELECT a\nFROM t WHERE a + , b")
    assert caught.value.getCondition() == "PARSE_SYNTAX_ERROR"
    assert str(caught.value).endswith("(line 2, pos 17)\n\nFROM t WHERE a + , b\n-----------------^^^")


def test_any_beginning_of_a_query_parses_or_is_a_syntax_error():
    query = """WITH t(a) AS (VALUES (1), (-.5)) SELECT DISTINCT CASE a WHEN 1 THEN 'x' END AS b, a::array<int>[0].c,
        CAST(a AS interval day to hour), INTERVAL '1' DAY, trim(BOTH 'x' FROM a), sum(a) FILTER (WHERE a >> 1 > 0)
        OVER (ORDER BY a ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) FROM t LEFT JOIN (u CROSS JOIN v) w USING (a)
        LATERAL VIEW explode(a) x AS y WHERE a NOT IN (TABLE t) GROUP BY ROLLUP (a)
        UNION (SELECT 1) ORDER BY 1 LIMIT 1"""
    parse_query(query)
    for length in range(len(query)):
        with contextlib.suppress(ParseException):
            parse_query(query[:length])


@pytest.mark.parametrize(
    ("text", "feature"),
    [
        ("UPDATE t SET a = 1", "UPDATE statements"),
        ("WITH RECURSIVE t AS (SELECT 1) SELECT * FROM t", "WITH RECURSIVE"),
        ("SELECT * FROM range(3) TABLESAMPLE SYSTEM (1 PERCENT)", "TABLESAMPLE SYSTEM"),
        ("FROM range(3) |> WHERE id > 1", "pipe syntax"),
        ("SELECT 'a' COLLATE UTF8_LCASE", "COLLATE"),
        ("SELECT upper(str => 'b')", "named arguments"),
        ("SELECT DATE 'today'", "depends on the clock"),
        ("SELECT collect_list(1) RESPECT NULLS", "RESPECT NULLS"),
        ("SELECT 1 LIMIT length('ab')", "an expression in LIMIT"),
        ("SELECT sum(id) OVER (ORDER BY id RANGE 0.5 PRECEDING) FROM range(3)", "bound of a frame"),
        ("SELECT (WITH t AS (SELECT id) SELECT * FROM t) FROM range(3)", "enclosing query"),
        pytest.param(f"SELECT {'(' * 1000}1{')' * 1000}", "nested this deeply", id="brackets"),
        pytest.param(f"{'SELECT * FROM (' * 1000}SELECT 1{')' * 1000}", "nested this deeply", id="tables"),
    ],
)
def test_what_is_lacking_is_named(spark, text, feature):
    with pytest.raises(UnsupportedOperationException, match=feature):
        spark.sql(text)


@pytest.mark.parametrize(
    "condition",
    [
        pytest.param(" OR ".join(f"id = {n}" for n in range(2, 3000)), id="or"),
        pytest.param(" AND ".join(f"id != {1 - n}" for n in range(3000)), id="and"),
        pytest.param(f"id IN ({', '.join(map(str, range(2, 5000)))})", id="in"),
        pytest.param(" + ".join(["id"] * 1500) + " > 1500", id="plus"),
        pytest.param(f"{'(' * 80}id > 1{')' * 80}", id="brackets"),
    ],
)
def test_long_conditions(spark, condition):
    assert spark.range(5).filter(condition).count() == 3


@pytest.mark.parametrize(
    "query",
    [
        pytest.param(" UNION ALL ".join(f"SELECT {n}" for n in range(1000)), id="union"),
        pytest.param("VALUES " + ", ".join(f"({n}, 'a')" for n in range(1000)), id="values"),
        pytest.param(f"{'SELECT * FROM (' * 50}SELECT * FROM range(10 * 100){')' * 50}", id="nested"),
        pytest.param(
            "WITH t0 AS (SELECT * FROM range(1000))"
            + "".join(f", t{n + 1} AS (SELECT id + 1 AS id FROM t{n})" for n in range(300))
            + " TABLE t300",
            id="with",
        ),
    ],
)
def test_long_queries(spark, query):
    assert spark.sql(query).count() == 1000


@pytest.mark.parametrize(
    "query",
    [
        "SELECT JAVA_METHOD('java.util.UUID', 'randomUUID')",
        "SELECT * FROM python_worker_logs()",
    ],
)
def test_a_function_that_only_spark_has_is_unsupported_and_not_misspelt(spark, query):
    with pytest.raises(UnsupportedOperationException, match="does not support the function"):
        spark.sql(query)
