"""A map that would have to keep a key twice is refused. `recorded/frames/corners.py` has the uses that are answered."""

import pytest

from acorn_db.errors import PySparkNotImplementedError
from acorn_db.sql import functions as F

TEXT = '{"m": {"a": 1, "a": 2}}'


@pytest.mark.parametrize("use", [F.to_json, lambda m: m.cast("string"), F.array])
def test_a_repeated_key_is_never_dropped(spark, use):
    parsed = F.from_json("s", "m map<string,int>").m
    with pytest.raises(PySparkNotImplementedError, match="repeats a key"):
        spark.createDataFrame([(TEXT,)], "s string").select(use(parsed)).collect()


def test_a_repeated_key_in_a_file_is_never_dropped(spark, tmp_path):
    (tmp_path / "a.json").write_text(TEXT)
    with pytest.raises(PySparkNotImplementedError, match="repeats a key"):
        spark.read.schema("m map<string,int>").json(str(tmp_path / "a.json")).select(F.size("m")).collect()
