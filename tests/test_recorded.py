"""Every program in `recorded/` gives what it gave on real Spark: names, types, nullability, rows and errors."""

import json

import pytest

from acorn_db.errors import PySparkNotImplementedError
from tests.recorded import harness
from tests.support.recorded_steps import differences

ONE_PARTITION = "spark.sql.leafNodeDefaultParallelism", "spark.sql.shuffle.partitions"
"""The answers were recorded so, and those of seeds and of sketches depend on it."""

OTHERWISE_ON_SPARK = {
    # Rows that come as Arrow are a local relation, which Spark's optimiser evaluates itself. For the recording they
    # were an RDD. Some errors differ, and an empty result has no partition.
    "pandas_udfs-map_batches": {5},
    "arrays-sequences": {2},
    "time_building-make_timestamp": {12, 13},
    # `SparkFiles` does not reach the executors.
    "script_habits-shipped_files": {3},
    # Records from memory are parsed as a file, and Spark refuses one of which every record is corrupt.
    "file_habits-text_in_memory": {9},
}


@pytest.mark.parametrize(
    ("family", "name", "case"),
    [
        pytest.param(family, name, case, id=f"{family}-{name.removeprefix('case_')}")
        for family in harness.families()
        for name, case in harness.cases(family).items()
    ],
)
def test_same_as_spark(spark, tmp_path, request, family, name, case):
    expected = json.loads(harness.answers_file(family).read_text())[name]
    errors, on_spark = {}, request.config.getoption("--on-spark")
    if on_spark:
        for key in ONE_PARTITION:
            spark.conf.set(key, "1")
    steps = harness.observe(case, spark, tmp_path, errors)
    assert len(steps) == len(expected), "the case has changed since it was recorded"

    test_id, report, refusals = request.node.callspec.id, [], []
    for number, (got, wanted) in enumerate(zip(steps, expected, strict=True), 1):
        if json.dumps(got) == json.dumps(wanted):
            continue
        if on_spark and number in OTHERWISE_ON_SPARK.get(test_id, ()):
            continue
        error = errors.get(number)
        if on_spark and is_refusal(error):
            refusals.append(str(error))
            continue
        report += [f"Step {number} differs from Spark's answer:", *(f"  {line}" for line in differences(got, wanted))]
        if error is not None:
            report.append(f"  It raised {type(error).__name__}: {error}")
    if report:
        pytest.fail("\n".join(report), pytrace=False)
    if refusals:
        pytest.skip(refusals[0])


def is_refusal(error):
    return isinstance(error, PySparkNotImplementedError) and "on the Spark engine" in str(error)
