import zlib

import pytest
from pyspark.errors import IllegalArgumentException, PySparkRuntimeError, PythonException
from pyspark.sql import functions as F


def test_python_rows_are_those_outside_the_guard(eager):
    frame = eager.createDataFrame([(1,), (2**62,), (3,)], "n bigint")
    rows = frame.select(F.udf(lambda n: n * 8 % 11, "int")("n")).collect()
    assert [row[0] for row in rows] == [n * 8 % 11 for n in (1, 2**62, 3)]
    query = eager.acorn.last_query
    assert (query.python_rows, query.udfs[0].python_rows, query.udfs[0].proved) == (1, 1, True)
    assert query.planning_seconds > 0 and query.execution_seconds > 0


def test_translate_never_hands_every_row_to_python(session):
    spark = session(translate="never")
    spark.range(10).select(F.udf(lambda n: n + 1, "long")("id")).collect()
    assert spark.acorn.last_query.python_rows == 10


def test_history_holds_each_action(spark):
    spark.range(3).count()
    spark.range(4).collect()
    assert ["range(0, 3" in spark.acorn.history[0].sql, "range(0, 4" in spark.acorn.history[1].sql] == [True, True]


def test_explain_runs_nothing_and_shows_each_part(eager, capsys):
    frame = eager.range(50)
    frame.filter("id > 5").collect()
    frame.filter("id > 20").collect()
    checksum = F.udf(lambda n: zlib.adler32(bytes(n)), "long")
    frame.filter("id > 10").select(F.udf(lambda n: n % 2, "int")("id"), checksum("id")).explain()
    printed = capsys.readouterr().out
    for part in ("Range 0 to 50", "is proved", "runs in Python", "hit, narrower", "SELECT"):
        assert part in printed
    frame.filter("id > 1").explain()
    assert "miss, " in capsys.readouterr().out
    assert len(eager.acorn.history) == len(eager.acorn.cache.entries()) == 2


def test_a_udfs_exception_arrives_with_its_traceback(spark):
    def checked(n):
        if n == 2:
            raise ValueError(f"no {n}")
        return n

    with pytest.raises(
        PythonException, match=r'(?s)test_records.py", line \d+, in checked.*ValueError: no 2'
    ) as caught:
        spark.range(4).select(F.udf(checked, "long")("id")).collect()
    assert isinstance(caught.value.__cause__, ValueError)
    assert spark.range(4).count() == 4


def test_a_stopped_session_says_so(spark):
    frame = spark.range(1)
    spark.stop()
    with pytest.raises(PySparkRuntimeError, match="stopped"):
        frame.collect()


@pytest.mark.parametrize(
    ("key", "value", "suggestion"),
    [
        ("spark.acorn.cache.admision", "auto", "spark.acorn.cache.admission"),
        ("spark.acorn.udf.translate", "allways", "always"),
        ("spark.acorn.cache.maxBytes", "lots", "2g"),
    ],
)
def test_a_bad_setting_suggests_the_nearest(spark, key, value, suggestion):
    with pytest.raises(IllegalArgumentException, match=suggestion):
        spark.conf.set(key, value)
