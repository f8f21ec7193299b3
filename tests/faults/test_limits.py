"""Each limit of docs/settings.md, from both sides, in a process with caps on its memory and its processor time."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from acorn_db.engine import settings
from acorn_db.engine.fixed_settings import FIXED

CAPPED = """
import functools, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
import acorn_db
from acorn_db.errors import PySparkException
from acorn_db.sql import SparkSession, functions as F, types as T
spark = SparkSession.builder.master("local[1]").getOrCreate()
one = spark.range(1)

def repeated(step, start, n):
    return functools.reduce(lambda value, _: step(value), range(n), start)

def unrolled(n):
    prefixes = [str(k) for k in range(n)]
    def function(s):
        for prefix in prefixes:
            if s.startswith(prefix):
                return prefix
    translation = acorn_db.translate(function, inputs=["string"], returns="string")
    if not translation.proved:
        print(translation.reason, end=" ")
    return one.select(F.udf(function)(F.lit("7a"))).first()[0]

for n in map(int, sys.argv[2:]):
    try:
        print(eval(sys.argv[1]))
    except PySparkException as error:
        print(str(error)[:300])
"""

# The code; a size that works, with its result; sizes that do not, with words of the refusal.
LIMITS = {
    "plan depth": (
        "repeated(lambda frame: frame.filter('id >= 0'), one, n).count()",
        (1_000, "1"),
        ([20_001], "plans over 20,000 steps deep. Call checkpoint()"),
    ),
    "expression nesting": (
        "one.select(repeated(lambda column: column + 1, F.col('id'), n)).first()[0]",
        (1_900, "1900"),
        ([2_001, 10_000], "expressions nested over 2,000 deep. Split it"),
    ),
    "SQL length": (
        "spark.sql('SELECT length(\"' + 'x' * n + '\") AS n').first().n",
        (4_000_000, "4000000"),
        ([20_000_000], "SQL text of over 20,000,000 characters. Put its values in a frame"),
    ),
    "an IN list": (
        "one.filter('id IN (' + ''.join(map('{},'.format, range(min(n, 5000)))) + '7,' * n + '7)').count()",
        (5_000, "1"),
        ([10_000_000], "SQL text of over 20,000,000 characters"),
    ),
    "brackets in SQL": (
        "one.selectExpr('abs(' * n + '-1' + ')' * n).first()[0]",
        (40, "1"),
        ([1_000, 20_000], "SQL nested this deeply. Name its parts"),
    ),
    "subqueries in SQL": (
        "spark.sql('SELECT * FROM (' * n + 'SELECT 1' + ')' * n).first()[0]",
        (40, "1"),
        ([1_000, 10_000], "SQL nested this deeply. Name its parts"),
    ),
    "types in DDL": (
        "spark.createDataFrame([(None,)], 'a ' + 'array<' * n + 'int' + '>' * n).first().a",
        (59, "None"),
        ([60, 100_000], "types nested more than 60 deep"),
    ),
    "types of expressions": (
        "str(one.select(repeated(F.array, F.col('id'), n)).first()[0]).count('[')",
        (59, "59"),
        ([60, 75, 1_500], "types nested more than 60 deep"),
    ),
    "types as objects": (
        "spark.createDataFrame([None], repeated(T.ArrayType, T.IntegerType(), n)).first().value",
        (59, "None"),
        ([60, 3_000], "types nested more than 60 deep"),
    ),
    "inferred types": (
        "str(spark.createDataFrame([(repeated(lambda v: [v], 1, n),)]).first()[0]).count('[')",
        (59, "59"),
        ([60, 3_000], "types nested more than 60 deep"),
    ),
    "groups in a regular expression": (
        "one.select(F.lit('a').rlike('(' * n + 'a' + ')' * n).alias('found')).first().found",
        (100, "True"),
        ([1_000, 20_000], "a regular expression nested this deeply"),
    ),
    "pivot values": (
        "len(spark.range(n).groupBy().pivot('id').count().first())",
        (500, "500"),
        ([10_001, 1_000_000], "over 10,000 columns. List the values, or raise spark.sql.pivotMaxValues"),
    ),
    "unrolled loops": ("unrolled(n)", (20, "7"), ([2_001, 100_000], "more than 2,000 constants")),
}


@pytest.mark.skipif(os.name != "posix", reason="the caps are POSIX's")
@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_refuses_clearly_and_the_session_goes_on(name):
    code, (small, result), (large, refusal) = LIMITS[name]
    command = [sys.executable, "-c", CAPPED, code, *map(str, [*large, small])]
    run = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stderr[-2000:]
    *refusals, answer = run.stdout.splitlines()
    assert [refusal in line for line in refusals] == [True] * len(large), refusals
    assert answer == result


def test_the_docs_name_every_setting():
    page = (Path(__file__).parents[2] / "docs" / "settings.md").read_text("utf-8")
    names = {key.removeprefix("spark.sql.").removeprefix("spark.acorn.") for key in (*settings._KNOWN, *FIXED)}
    assert [name for name in names if f"{name}`" not in page] == []
