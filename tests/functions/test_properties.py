"""The properties on a function's definition are all that the layers above need to know of it."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from acorn_db.errors import AnalysisException, PySparkNotImplementedError
from acorn_db.functions.registry import DEFINITIONS
from tests.support.plain_duckdb import connect


@pytest.mark.parametrize("merged_by", [None, "bit_xor"])
def test_an_aggregate_rolls_up_if_its_definition_says_how(eager, tmp_path, monkeypatch, merged_by):
    monkeypatch.setitem(DEFINITIONS, "bit_xor", replace(DEFINITIONS["bit_xor"], merged_by=merged_by))
    file, numbers = str(tmp_path / "t.parquet"), range(200)
    pq.write_table(pa.table({"a": [n % 3 for n in numbers], "b": [n % 5 for n in numbers], "n": numbers}), file)
    eager.read.parquet(file).createOrReplaceTempView("t")
    eager.sql("SELECT a, b, bit_xor(n) FROM t GROUP BY a, b").collect()
    rows = eager.sql("SELECT a, bit_xor(n) FROM t GROUP BY a").collect()
    expected = connect().execute("SELECT a, bit_xor(n) FROM read_parquet(?) GROUP BY a ORDER BY a", [file]).fetchall()
    assert sorted(map(tuple, rows)) == expected
    assert bool(eager.acorn.last_query.files_read) == (merged_by is None)


def test_aggregates_are_merged_by_aggregates():
    merging = {definition.merged_by for definition in DEFINITIONS.values()} - {None}
    assert "sum" in merging
    assert [name for name in merging if not DEFINITIONS[name].of_group] == []


def test_only_a_functions_own_name_needs_no_brackets(spark):
    assert spark.sql("SELECT current_date = curdate(), current_timestamp = now()").first() == (True, True)
    for alias in ("curdate", "now"):
        with pytest.raises(AnalysisException, match="UNRESOLVED_COLUMN"):
            spark.sql(f"SELECT {alias}")
    with pytest.raises(PySparkNotImplementedError, match="current_time"):
        spark.sql("SELECT current_time")
