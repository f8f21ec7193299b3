"""Each engine keeps the approximate aggregates in a form of its own, so neither reads the other's from disk."""

from acorn_db.sql import SparkSession
from acorn_db.sql import functions as F


def test_an_entry_with_a_sketch_serves_only_the_engine_that_wrote_it(engine_settings, tmp_path):
    def run(settings, folder, *measures):
        """The one row, and whether the folder served it."""
        cache = {"spark.acorn.cache.dir": str(tmp_path / folder), "spark.acorn.cache.admission": "always"}
        spark = SparkSession.builder.config(map=settings | cache).create()
        try:
            (row,) = spark.range(1, 12, 1, 1).agg(*measures).collect()
            return tuple(row), bool(spark.acorn.last_query.cache_hits)
        finally:
            spark.stop()

    on_duckdb, on_spark = {"spark.acorn.engine": "duckdb"}, engine_settings
    sketches = F.approx_count_distinct("id"), F.percentile_approx("id", 0.5)
    for folder, writer, other in (("a", on_duckdb, on_spark), ("b", on_spark, on_duckdb)):
        assert run(writer, folder, *sketches) == ((11, 6), False)
        assert run(writer, folder, *sketches) == ((11, 6), True)
        assert run(other, folder, *sketches) == ((11, 6), False)
    # Other entries do serve both engines.
    assert run(on_duckdb, "c", F.sum("id")) == ((66,), False)
    assert run(on_spark, "c", F.sum("id")) == ((66,), True)


def test_an_empty_cell_of_a_pivot_is_as_on_spark(spark):
    query = """
        SELECT * FROM (SELECT id, id % 2 AS k FROM range(9))
        PIVOT (approx_count_distinct(id) AS n, percentile_approx(id, 0.5) AS p FOR k IN (0, 7))
    """
    (plain,) = spark._engine._backend._driver.call("collect", query).to_pylist()
    assert spark.sql(query).first().asDict() == plain
