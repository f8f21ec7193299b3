"""Every kind of user's function is called through the session's `UdfRunner`, in a form that a process could be sent."""

import io
import os
import pickle
from unittest import mock

import pandas as pd
import pyarrow as pa
import pytest

from acorn_db.engine import engine
from acorn_db.sql import functions as F
from acorn_db.udf_runtime.pickling import WorkPickler
from acorn_db.udf_runtime.runner import InProcessRunner


def sent(value):
    """What another process would receive. This fails for whatever refers to a session or a connection."""
    stream = io.BytesIO()
    WorkPickler(stream).dump(value)
    return pickle.loads(stream.getvalue())


class RecordingRunner(InProcessRunner):
    """Names the running method in the environment, and works only on what has been through a pickle."""

    closed = False

    def _inside(self, method, function, *args):
        with mock.patch.dict(os.environ, RUNNER_METHOD=method):
            return sent(function(*args))

    def open_udf(self, work):
        function = super().open_udf(sent(work))
        return lambda columns, count: self._inside("open_udf", function, sent(columns), count)

    def run_operator(self, work, tables):
        results = super().run_operator(sent(work), iter(sent(list(tables))))
        return iter(self._inside("run_operator", list, results))

    def run_partition(self, work, inputs):
        # The inputs are read first, so a function that ran while they were read would be seen outside the runner.
        elements = sent([list(each) for each in inputs])
        return self._inside("run_partition", super().run_partition, sent(work), elements)

    def close(self):
        self.closed = True


@pytest.fixture
def spark(session, monkeypatch):
    monkeypatch.setattr(engine, "InProcessRunner", RecordingRunner)
    return session()


def where(*_):
    """The runner's method inside which this is called, if any."""
    return os.environ.get("RUNNER_METHOD")


def frame_calls():
    """For each API, a query whose one value is what `where` returned inside it."""

    class Where:
        def eval(self):
            yield (where(),)

    def of_batches(batches):
        return (batch.map(where) for batch in batches)

    def of_frames(*frames):
        return pd.DataFrame({"v": [where()]})

    types = F.PandasUDFType
    return {
        "udf": lambda rows: rows.select(F.udf(where)("id")),
        "pickled udf": lambda rows: rows.select(F.udf(where, useArrow=False)("id")),
        "pandas_udf": lambda rows: rows.select(F.pandas_udf(lambda ids: ids.map(where), "string")("id")),
        "iterator": lambda rows: rows.select(F.pandas_udf(of_batches, "string", types.SCALAR_ITER)("id")),
        "aggregate": lambda rows: rows.agg(F.pandas_udf(lambda ids: where(), "string", types.GROUPED_AGG)("id")),
        "udtf": lambda rows: F.udtf(Where, returnType="v string")(),
        "mapInPandas": lambda rows: rows.mapInPandas(lambda frames: map(of_frames, frames), "v string"),
        "mapInArrow": lambda rows: rows.mapInArrow(lambda _: [pa.record_batch({"v": [where()]})], "v string"),
        "applyInPandas": lambda rows: rows.groupBy("id").applyInPandas(lambda group: of_frames(), "v string"),
        "applyInArrow": lambda rows: rows.groupBy("id").applyInArrow(lambda _: pa.table({"v": [where()]}), "v string"),
        "cogroup": lambda rows: (
            rows.groupBy("id").cogroup(rows.groupBy("id")).applyInPandas(lambda left, right: of_frames(), "v string")
        ),
    }


@pytest.mark.parametrize("api", frame_calls())
def test_a_frames_function_runs_inside_the_runner(spark, engine_settings, api):
    if engine_settings:
        pytest.skip("Spark runs these on its executors")
    expected = "run_operator" if api.startswith(("mapIn", "applyIn", "cogroup")) else "open_udf"
    assert frame_calls()[api](spark.range(1)).collect() == [(expected,)]


RDD_CALLS = {
    "map": lambda pairs: pairs.map(where),
    "union": lambda pairs: pairs.map(where).union(pairs.map(where)),
    "zip": lambda pairs: pairs.map(where).zip(pairs.map(where)).flatMap(tuple),
    "cartesian": lambda pairs: pairs.map(where).cartesian(pairs.map(where)).flatMap(tuple),
    "coalesce": lambda pairs: pairs.map(where).coalesce(1),
    "cache": lambda pairs: pairs.map(where).cache(),
    "after a shuffle": lambda pairs: pairs.reduceByKey(where).values(),
    "rows of a frame": lambda pairs: pairs.toDF().rdd.map(where),
}


@pytest.mark.parametrize("api", RDD_CALLS)
def test_an_rdds_function_runs_inside_the_runner(spark, api):
    pairs = spark.sparkContext.parallelize([("k", 1), ("k", 2)], 2)
    assert set(RDD_CALLS[api](pairs).collect()) == {"run_partition"}


def test_a_text_files_lines_are_the_input(spark, tmp_path):
    (tmp_path / "lines").write_text("a\nb\n")
    assert spark.sparkContext.textFile(str(tmp_path / "lines")).map(where).collect() == ["run_partition"] * 2


@pytest.mark.parametrize("api", ["foreach", "foreachPartition"])
def test_foreach_runs_inside_the_runner(spark, tmp_path, api):
    file = tmp_path / "method"
    getattr(spark.range(1), api)(lambda _: file.write_text(where()))
    assert file.read_text() == "run_partition"


def test_the_runner_is_closed_with_its_session(spark):
    assert not spark._engine.udf_runner.closed
    spark.stop()
    assert spark._engine.udf_runner.closed
