"""Every program in `recorded/` gives what it gave on real Spark: names, types, nullability, rows and errors."""

import json

import pytest

from acorn_db.errors import PySparkNotImplementedError
from tests.recorded import harness
from tests.support import spark_refusals
from tests.support.recorded_steps import differences

ONE_PARTITION = "spark.sql.leafNodeDefaultParallelism", "spark.sql.shuffle.partitions"
"""The answers were recorded so, and those of seeds and of sketches depend on it."""

OTHERWISE_ON_SPARK = {
    # Rows that come as Arrow are a local relation, which Spark's optimiser evaluates itself. For the recording they
    # were an RDD. Some errors differ, and an empty result has no partition.
    "pandas_udfs-map_batches": {5},
    "arrays-sequences": {2},
    "time_building-make_timestamp": {12, 13},
    # `coalesce(1)` has no effect, so the ids are those of two partitions.
    "row_order-ids_after_a_union": {1},
    # The optimiser reorders operands, so Spark skips other draws. docs/spark.md says that seeded values may differ.
    "row_order-draw_before_and": {1},
    "row_order-draw_after_a_null_operand": {1},
    "row_order-draw_after_a_conjunct_that_is_null": {1},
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
    test_id, errors = request.node.callspec.id, {}
    refused, excused = {}, set()
    if request.config.getoption("--on-spark"):
        for key in ONE_PARTITION:
            spark.conf.set(key, "1")
        if words := spark_refusals.RECORDED_CASES.get(test_id):
            with pytest.raises(PySparkNotImplementedError, match=f"{words} on the Spark engine"):
                harness.observe(case, spark, tmp_path)
            return
        refused, excused = spark_refusals.listed_for_steps(test_id), OTHERWISE_ON_SPARK.get(test_id, set())
    steps = harness.observe(case, spark, tmp_path, errors)
    assert len(steps) == len(expected), "the case has changed since it was recorded"

    report = []
    for number, (got, wanted) in enumerate(zip(steps, expected, strict=True), 1):
        error = errors.get(number)
        if number in refused:
            if not is_refusal(error, refused[number]):
                report.append(f"Step {number} is listed as refused for `{refused[number]}`, but gave {error or got}")
        elif number not in excused and json.dumps(got) != json.dumps(wanted):
            report.append(f"Step {number} differs from Spark's answer:")
            report += [f"  {line}" for line in differences(got, wanted)]
            if error is not None:
                report.append(f"  It raised {type(error).__name__}: {error}")
    if report:
        pytest.fail("\n".join(report), pytrace=False)


def is_refusal(error, words):
    message = str(error)
    return isinstance(error, PySparkNotImplementedError) and words in message and "on the Spark engine" in message
