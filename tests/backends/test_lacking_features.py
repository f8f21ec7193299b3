"""What DuckDB cannot do is refused by name, and not in DuckDB's words."""

import pytest

from acorn_db.errors import PySparkNotImplementedError


@pytest.mark.parametrize(
    ("query", "feature"),
    [
        ("SELECT timestamp_micros(9223372036854775807)", "290,000 years"),
        ("SELECT str_to_map('a:1', ',', (SELECT ':'))", "a subquery as this argument"),
        (
            "SELECT count(*) OVER (PARTITION BY id IN (SELECT rank() OVER (ORDER BY 1))) FROM range(2)",
            "key of a window",
        ),
    ],
)
def test_refused_by_name(spark, query, feature):
    with pytest.raises(PySparkNotImplementedError, match=feature):
        spark.sql(query).collect()
