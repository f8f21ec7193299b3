"""What `translate=auto` decides."""

import subprocess
import sys

import pytest

from acorn_db.engine.udfs import cost_model, estimates
from acorn_db.sql import functions as F

FEW_ROWS = """
import sys
from acorn_db.sql import SparkSession, functions as F
spark = SparkSession.builder.config("spark.acorn.eventLog.dir", sys.argv[1]).getOrCreate()
assert spark.range(10).select(F.udf(lambda n: n + 1, "long")("id")).collect()[-1][0] == 10
assert "z3" not in sys.modules
"""


def the_udf(spark):
    (udf,) = spark.acorn.last_query.udfs
    return udf


def test_a_few_rows_do_not_load_z3_even_for_the_log(tmp_path):
    subprocess.run([sys.executable, "-c", FEW_ROWS, tmp_path], check=True)


def test_a_few_rows_do_not_load_the_translator():
    program = """
import sys
from acorn_db.sql import SparkSession, functions as F
SparkSession.builder.getOrCreate().range(10).select(F.udf(lambda n: n + 1, "long")("id")).collect()
assert "acorn_db.translators.program" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_many_rows_are_translated_and_few_are_not(spark, capsys):
    halved = F.udf(lambda n: n // 2, "long")
    many = spark.range(10_000_000).select(halved("id").alias("half"))
    assert len(many.take(5)) == 5
    assert (the_udf(spark).proved, the_udf(spark).python_rows) == (False, 5)
    many.limit(5).explain()
    assert "about 5 rows take under 1 ms in Python" in capsys.readouterr().out
    assert many.agg(F.max("half")).first()[0] == 4_999_999
    assert (the_udf(spark).proved, the_udf(spark).python_rows) == (True, 0)
    assert "about 10,000,000 rows" in the_udf(spark).decision


def test_a_parquet_files_rows_are_known(spark, tmp_path):
    spark.range(4321).write.parquet(str(tmp_path / "ids"))
    spark.read.parquet(str(tmp_path / "ids")).select(F.udf(lambda n: n - 1, "long")("id")).collect()
    assert "about 4,321 rows" in the_udf(spark).decision


def test_a_function_that_proves_dear_is_translated_next_time(session, monkeypatch):
    monkeypatch.setattr(cost_model, "SECONDS_TO_LOAD", 0)
    spark, count = session(admission="never"), F.udf(lambda n: ("ab" * 500_000).count("a") + n, "long")
    for translated in (False, True):
        assert spark.range(200).agg(F.max(count("id"))).first()[0] == 500_199
        assert (the_udf(spark).decision != the_udf(spark).reason) == translated


@pytest.mark.parametrize(("native_below", "translated"), [(99, True), (1, False)])
def test_a_guard_that_most_rows_fail_is_not_worth_testing(spark, monkeypatch, native_below, translated):
    monkeypatch.setattr(cost_model, "SECONDS_TO_LOAD", 0)
    monkeypatch.setattr(cost_model, "WORTH_A_SAMPLE", 0)
    mixed = F.udf(lambda n: n if n % 100 < native_below else int.from_bytes(n.to_bytes(4, "big"), "big"), "long")
    assert spark.range(100_000).agg(F.sum(mixed("id"))).first()[0] == sum(range(100_000))
    assert (the_udf(spark).proved, the_udf(spark).python_rows) == (translated, 1_000 if translated else 100_000)


def test_an_entry_within_reach_makes_a_proof_pay(spark, tmp_path):
    spark.conf.set("spark.acorn.cache.admission", "always")
    spark.range(20).write.parquet(str(tmp_path / "ids"))
    ids = spark.read.parquet(str(tmp_path / "ids"))
    ids.filter("id > 3").collect()
    spark._engine.cache_entries()[-1].seconds = 60
    assert ids.filter(lambda row: row.id is not None and row.id > 17).count() == 2
    assert spark.acorn.last_query.files_read == []


def test_a_loop_is_estimated_by_its_range():
    def looping(bounds):
        source = f"def f(n):\n total = 0\n for i in range({bounds}):\n  total += abs(i)\n return total"
        return estimates._code_size(compile(source, "job.py", "exec").co_consts[0])[1]

    assert looping("2") < looping("n") < looping("1, n") < looping("100") < looping("n, 1000")
