"""What depends on today's date is not served from the cache."""

import pytest
from pyspark.sql import functions as F


@pytest.mark.parametrize(
    ("text", "reused"), [("'12:30:00'", False), ("' T12'", False), ("'12' || ':30'", False), ("'2024-1-2 12:30'", True)]
)
def test_a_bare_time_of_day_is_read_again(eager, tmp_path, text, reused):
    eager.range(3).write.parquet(str(tmp_path / "ids"))
    query = eager.read.parquet(str(tmp_path / "ids")).agg(F.expr(f"max(CAST({text} AS TIMESTAMP))"))
    query.collect()
    query.collect()
    assert ("max(" not in eager.acorn.last_query.sql) is reused
