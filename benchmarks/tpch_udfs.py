"""TPC-H with its filters and arithmetic rewritten as Python UDFs: translated, beside native SQL and plain Python.

Each largest scalar expression that holds a constant or arithmetic, over the columns of one table, becomes a lambda.
"""

import datetime
import itertools
import re
from decimal import Decimal
from functools import partial

import results
import sqlglot
from datasets import spark_views, tpc, tpc_query
from measure import assert_same, best_of, finish, session, timed
from sqlglot import exp

from acorn_db.engine.udfs.translation import attempt

OPERATORS = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.And: "and", exp.Or: "or", exp.EQ: "==", exp.NEQ: "!="}
OPERATORS |= {exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}


class NotScalar(Exception):
    pass


def python(node):
    """Python source for an expression. No column of TPC-H holds a NULL."""
    args = node.args
    match node:
        case exp.Column():
            return node.name
        case exp.Literal():
            return repr(node.this) if node.is_string else f"Decimal('{node.this}')" if "." in node.this else node.this
        case exp.Cast() if node.this.is_string:
            return repr(datetime.date.fromisoformat(node.this.this))
        case exp.Paren():
            return python(node.this)
        case exp.Not():
            return f"(not {python(node.this)})"
        case exp.Between():
            return f"({python(args['low'])} <= {python(node.this)} <= {python(args['high'])})"
        case exp.In() if node.expressions:
            return f"({python(node.this)} in ({', '.join(map(python, node.expressions))},))"
        case exp.Like():
            return f"({'not ' * bool(args.get('negate'))}{like(python(node.this), node.expression.this)})"
        case exp.Extract():
            return f"{python(node.expression)}.year"
        case exp.Substring():
            return f"{python(node.this)}[:{python(args['length'])}]"
        case exp.Case():
            (branch,) = args["ifs"]
            return f"({python(branch.args['true'])} if {python(branch.this)} else {python(args['default'])})"
    if type(node) not in OPERATORS:
        raise NotScalar
    return f"({python(node.left)} {OPERATORS[type(node)]} {python(node.right)})"


def like(text, pattern):
    match pattern.split("%"):
        case [start, ""]:
            return f"{text}.startswith({start!r})"
        case ["", end]:
            return f"{text}.endswith({end!r})"
        case ["", part, ""]:
            return f"{part!r} in {text}"
    return f"re.search({pattern.strip('%').replace('%', '.*')!r}, {text}) is not None"


def with_udfs(spark, number):
    """The query's text over functions that are registered on the way."""
    everything = f"FROM {', '.join(tpc())}"
    known = set(spark.sql(f"SELECT * {everything}").columns)

    def rewrite(node):
        if isinstance(node, exp.GT) and isinstance(node.left, exp.Sum) and isinstance(node.right, exp.Literal):
            return call(f"lambda total: total > {python(node.right)}", "boolean", [node.left])
        columns = list(dict.fromkeys(node.find_all(exp.Column)))
        tables = {(column.table, column.name.partition("_")[0]) for column in columns}
        if len(tables) != 1 or {c.name for c in columns} - known or isinstance(node, exp.Column | exp.Paren):
            return node
        try:
            source = f"lambda {', '.join(column.name for column in columns)}: {python(node)}"
        except NotScalar:
            return node
        bare = node.transform(lambda part: exp.column(part.name) if isinstance(part, exp.Column) else part)
        returns = spark.sql(f"SELECT {bare.sql('spark')} {everything}").schema[0].dataType
        return call(source, returns, columns)

    def call(source, returns, args):
        name = f"q{number}_{next(numbers)}"
        spark.udf.register(name, eval(source, {"datetime": datetime, "Decimal": Decimal, "re": re}), returns)
        return exp.Anonymous(this=name, expressions=[arg.copy() for arg in args])

    numbers = itertools.count()
    return sqlglot.parse_one(tpc_query(number), read="spark").transform(rewrite).sql("spark")


def answer(spark, text):
    attempt.cache_clear()
    return spark.sql(text).collect()


def main():
    translating, in_python = (session(translate=how, admission="never") for how in ("always", "never"))
    rows, all_proved = {}, True
    for spark in (translating, in_python):
        spark_views(spark, tpc())
    for number in range(1, 23):
        texts = tpc_query(number), with_udfs(translating, number)
        (native, expected), (translated, got) = best_of(2, *(partial(answer, translating, text) for text in texts))
        query = translating.acorn.last_query
        plain, slow_rows = timed(partial(answer, in_python, with_udfs(in_python, number)))
        assert_same(got, expected)
        assert_same(slow_rows, expected)
        all_proved &= bool(query.udfs) and all(udf.proved for udf in query.udfs)
        proved = f"{sum(udf.proved for udf in query.udfs)} of {len(query.udfs)}"
        rows[f"Q{number}"] = {"native": native, "translated": translated, "Python": plain, "UDFs proved": proved}
        rows[f"Q{number}"]["of which planning and proofs"] = query.planning_seconds
    columns = [name for name, value in rows["Q1"].items() if isinstance(value, float)]
    rows["all 22"] = {name: sum(row[name] for row in rows.values()) for name in columns}
    results.table("tpch_udfs", "Query", rows)
    return all_proved


if __name__ == "__main__":
    finish(main())
