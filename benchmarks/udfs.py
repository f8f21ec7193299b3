"""UDFs over TPC-H scale 1: translated, against the same SQL written by hand, and in Python, against DuckDB's own.

Each query scans lineitem and aggregates the UDF's results. Every run of a translated UDF pays for its own proof.
"""

import argparse
import datetime
import inspect
import os
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass

import cloudpickle
from datasets import DATA, tpc
from measure import assert_same, best_of, finish, report, session, timed
from plain import plain_duckdb

from acorn_db.engine.udfs.translation import attempt

PROOF = 0.05
SAMPLED = 10
SAMPLE = DATA / "lineitem_sample.parquet"
WORD_AFTER_THE = re.compile(r"the ([a-z]+)")
CUTOFF = datetime.date(1995, 6, 17)

# What the UDFs' parameters are named after, in SQL that Spark and DuckDB both read.
COLUMNS = {
    "key": "l_partkey",
    "line": "l_linenumber",
    "amount": "CAST(l_extendedprice AS DOUBLE)",
    "rate": "CAST(l_discount AS DOUBLE)",
    "price": "l_extendedprice",
    "discount": "l_discount",
    "tax": "l_tax",
    "shipped": "l_shipdate",
    "received": "l_receiptdate",
    "comment": "l_comment",
    "mode": "l_shipmode",
    "digits": "CAST(l_partkey AS STRING)",
}


@dataclass
class Case:
    name: str
    function: Callable
    returns: str
    by_hand: str | None = None
    """None for a UDF that is kept in Python."""

    @property
    def parameters(self):
        return list(inspect.signature(self.function).parameters)

    def query(self, value, table):
        columns = ", ".join(f"{COLUMNS[name]} AS {name}" for name in self.parameters)
        measures = {"string": "max(v), sum(length(v))", "boolean": "count_if(v)", "date": "max(v)"}
        values = f"SELECT {value} AS v FROM (SELECT {columns} FROM {table})"
        return f"SELECT count(v), {measures.get(self.returns, 'sum(v)')} FROM ({values})"

    def call(self, table):
        return self.query(f"f({', '.join(self.parameters)})", table)


def charge(line, amount, rate):
    if line is None or line > 5:
        return amount * (1 - rate)
    return amount * (1 - rate) + 2.5 if rate < 0.05 else amount + line % 3


def word_after_the(comment):
    match = WORD_AFTER_THE.search(comment)
    return match.group(1) if match else None


def first_long_word(comment):
    match = re.search(r" ([a-z]{4,})", comment)
    return match.group(1) if match else None


CASES = [
    Case("int: key * 3 + 1", lambda key: key * 3 + 1, "bigint", "key * 3 + 1"),
    Case("int: // and %", lambda key, line: key // 100 + key % line, "bigint", "key // 100 + key % line"),
    Case("double: product", lambda amount, rate: amount * (1 - rate), "double", "amount * (1 - rate)"),
    Case(
        "double: branches",
        charge,
        "double",
        "CASE WHEN line IS NULL OR line > 5 THEN amount * (1 - rate) "
        "WHEN rate < 0.05 THEN amount * (1 - rate) + 2.5 ELSE amount + line % 3 END",
    ),
    Case("double: round", lambda amount: round(amount * 1.0825, 2), "double", "round_even(amount * 1.0825, 2)"),
    Case("decimal: product", lambda price, discount: price * (1 - discount), "decimal(18,4)", "price * (1 - discount)"),
    Case(
        "decimal: two products",
        lambda price, discount, tax: price * (1 - discount) * (1 + tax),
        "decimal(18,6)",
        "price * (1 - discount) * (1 + tax)",
    ),
    Case(
        "decimal: float()",
        lambda price, discount: float(price) * (1 - float(discount)),
        "double",
        "price::DOUBLE * (1 - discount::DOUBLE)",
    ),
    Case("date: year", lambda shipped: shipped.year, "int", "year(shipped)"),
    Case("date: quarter", lambda shipped: (shipped.month - 1) // 3 + 1, "int", "(month(shipped) - 1) // 3 + 1"),
    Case("date: weekday", lambda shipped: shipped.weekday(), "int", "isodow(shipped) - 1"),
    Case("date: days between", lambda shipped, received: (received - shipped).days, "int", "received - shipped"),
    Case("date: before a constant", lambda shipped: shipped < CUTOFF, "boolean", "shipped < DATE '1995-06-17'"),
    Case("date: add days", lambda shipped: shipped + datetime.timedelta(days=30), "date", "shipped + 30"),
    Case(
        "date: first of the month", lambda shipped: shipped.replace(day=1), "date", "date_trunc('month', shipped)::DATE"
    ),
    Case("date: strftime", lambda shipped: shipped.strftime("%Y-%m"), "string", "strftime(shipped, '%Y-%m')"),
    Case("text: strip", lambda comment: comment.strip(), "string", "trim(comment)"),
    Case("text: lower", lambda mode: mode.lower(), "string", "lower(mode)"),
    Case("text: split(sep)[0]", lambda comment: comment.split(" ")[0], "string", "split_part(comment, ' ', 1)"),
    Case("text: split(sep)[-1]", lambda comment: comment.split(" ")[-1], "string", "split_part(comment, ' ', -1)"),
    Case("text: regex group", word_after_the, "string", "nullif(regexp_extract(comment, 'the ([a-z]+)', 1), '')"),
    Case(
        "text: regex group, most rows",
        first_long_word,
        "string",
        "nullif(regexp_extract(comment, ' ([a-z]{4,})', 1), '')",
    ),
    Case(
        "text: re.sub",
        lambda comment: re.sub(r"[^a-z ]+", "", comment),
        "string",
        "regexp_replace(comment, '[^a-z ]+', '', 'g')",
    ),
    Case(
        "text: regex in a rare branch",
        lambda mode, comment: re.sub(r"\w+ly", "", comment).upper() if mode == "AIR" else mode,
        "string",
        r"CASE WHEN mode = 'AIR' THEN upper(regexp_replace(comment, '\w+ly', '', 'g')) ELSE mode END",
    ),
    Case("text: f-string", lambda mode, line: f"{mode}-{line}", "string", "mode || '-' || line"),
    Case("text: int()", lambda digits: int(digits), "bigint", "digits::BIGINT"),
    Case("python: int", lambda key: key * 3 + 1, "bigint"),
    Case("python: double", lambda amount, rate: amount * (1 - rate), "double"),
    Case("python: string", lambda comment: comment.upper(), "string"),
]

# Run by an interpreter that has the real PySpark, which cannot share a process with its replacement.
IN_PYSPARK = """
import pickle, sys, time
from pyspark.cloudpickle import cloudpickle
from pyspark.sql import SparkSession
sys.modules["cloudpickle"] = sys.modules["cloudpickle.cloudpickle"] = cloudpickle
function, returns, query = pickle.load(sys.stdin.buffer)
local = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.ui.enabled": "false"}
spark = SparkSession.builder.master("local[*]").config(map=local).getOrCreate()
spark.udf.register("f", function, returns)
spark.read.parquet(sys.argv[1]).limit(1000).createOrReplaceTempView("lineitem")
spark.sql(query).collect()
spark.read.parquet(sys.argv[1]).createOrReplaceTempView("lineitem")
started = time.perf_counter()
spark.sql(query).collect()
print(time.perf_counter() - started)
spark.stop()
"""


def in_acorn(case, file):
    spark = session(translate="always" if case.by_hand else "never", admission="never")
    spark.read.parquet(str(file)).createOrReplaceTempView("lineitem")
    spark.udf.register("f", case.function, case.returns)

    def run():
        attempt.cache_clear()
        rows = spark.sql(case.call("lineitem")).collect()
        assert not case.by_hand or spark.acorn.last_query.python_rows == 0, f"{case.name} ran in Python"
        return rows

    return run


def in_duckdb(case, file, value=None):
    """The query with the SQL `value`, or else with DuckDB's own Python UDF."""
    duckdb, table = plain_duckdb(), f"'{file}'"
    if value is None:
        types = duckdb.sql(f"SELECT {', '.join(COLUMNS[name] for name in case.parameters)} FROM {table}").types
        duckdb.create_function("f", case.function, types, duckdb.sqltype(case.returns), null_handling="special")
    query = case.query(value, table) if value else case.call(table)
    return lambda: duckdb.execute(query).fetchall()


def pyspark_seconds(case, file, python):
    job = cloudpickle.dumps((case.function, case.returns, case.call("lineitem")))
    environment = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": python}
    done = subprocess.run([python, "-c", IN_PYSPARK, file], input=job, env=environment, capture_output=True)
    if done.returncode:
        sys.exit(f"PySpark failed:\n{done.stderr.decode()[-2000:]}")
    return float(done.stdout.split()[-1])


def measure(case, options):
    """Print the case's row, and return whether it meets its target."""
    file = tpc()["lineitem"]
    contenders = in_acorn(case, file), in_duckdb(case, file, case.by_hand)
    (our_time, our_rows), (their_time, their_rows) = best_of(3 if case.by_hand else 2, *contenders)
    assert_same(our_rows, their_rows)
    slow = ["", ""]
    if case.by_hand and not options.quick:
        # Python takes as long over each row, so a sample will do, and spares minutes.
        seconds, _ = timed(in_duckdb(case, SAMPLE))
        slow[0] = f"{seconds * SAMPLED:.2f} s"
    if options.pyspark:
        slow[1] = f"{pyspark_seconds(case, file, options.pyspark):.2f} s"
    return report(f"{case.name:<28} {slow[0]:>11} {slow[1]:>9}", our_time, their_time, 1.3, PROOF * bool(case.by_hand))


def make_sample():
    rows = f"FROM '{tpc()['lineitem']}' WHERE hash(l_orderkey) % {SAMPLED} = 0"
    plain_duckdb().execute(f"COPY ({rows}) TO '{SAMPLE}'")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", metavar="REGEX", default="", help="run the cases whose names match")
    parser.add_argument("--quick", action="store_true", help="leave out the column for DuckDB's own Python UDF")
    parser.add_argument("--pyspark", metavar="PYTHON", help="time PySpark too, in this interpreter of the same version")
    options = parser.parse_args()
    cases = [case for case in CASES if re.search(options.only, case.name)]
    if not cases:
        parser.error(f"no case matches {options.only!r}")
    if not SAMPLE.exists():
        make_sample()
    print(f"The baseline is SQL by hand, or for 'python:' DuckDB's own Python UDF. * {SAMPLED} times a sample's time.")
    print(f"{'':<28} {'DuckDB UDF*':>11} {'PySpark':>9} {'Acorn DB':>10} {'baseline':>10}")
    met = [measure(case, options) for case in cases]
    return all(met)


if __name__ == "__main__":
    finish(main())
