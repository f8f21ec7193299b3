"""Python operators hold only a piece of their rows in Python's memory."""

import pyarrow as pa
import pytest

ROWS, WIDTH = 500_000, 200


@pytest.fixture
def wide(spark):
    return spark.range(ROWS).selectExpr("id % 20 AS k", f"repeat('x', {WIDTH}) AS s")


def test_a_short_result_does_not_keep_its_whole_input(wide):
    start = pa.total_allocated_bytes()

    def first_row(batches):
        for batch in batches:
            fresh = pa.concat_batches([batch])
            assert pa.total_allocated_bytes() - start < ROWS * WIDTH // 2
            yield fresh.slice(0, 1)

    assert wide.mapInArrow(first_row, wide.schema).count() > 1


def test_a_group_is_let_go_once_its_result_is_in(wide):
    start = pa.total_allocated_bytes()

    def first_row(group):
        assert pa.total_allocated_bytes() - start < ROWS * WIDTH // 2
        return group.take(list(range(group.num_rows))).slice(0, 1)

    assert wide.groupBy("k").applyInArrow(first_row, wide.schema).count() == 20
