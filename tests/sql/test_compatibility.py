import runpy
import sys
from pathlib import Path

import pytest

from acorn_db.errors import AnalysisException
from acorn_db.functions.registry import DEFINITIONS
from acorn_db.functions.unsupported import LACKING_IN_PYTHON, LACKING_IN_SQL
from acorn_db.sql import functions as F
from acorn_db.sql.unsupported import LACKING_MEMBERS

SCRIPT = Path(__file__).parents[2] / "docs" / "compatibility.py"


@pytest.fixture(scope="module")
def page():
    return runpy.run_path(str(SCRIPT))


def test_the_page_is_current(page):
    assert page["PAGE"].read_text(encoding="utf-8") == page["text"](), "run `make docs`"


def test_nothing_is_both_present_and_lacking(page):
    assert not LACKING_IN_PYTHON & set(F.__all__)
    assert not LACKING_IN_SQL & DEFINITIONS.keys()
    for cls in page["CLASSES"]:
        assert not page["members"](cls) & set(LACKING_MEMBERS.get(cls.__name__, "").split())


@pytest.mark.parametrize(
    ("module", "expression", "extra"),
    [
        ("lxml.etree", "xpath_int('<a>1</a>', 'a')", "xpath"),
        ("cryptography.hazmat.primitives.ciphers", "aes_encrypt('a', repeat('k', 16), 'ECB')", "aes"),
        ("datasketches", "theta_sketch_agg(id)", "sketches"),
    ],
)
def test_a_missing_extra_is_named(spark, monkeypatch, module, expression, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf"acorn-db\[{extra}\]"):
        spark.range(1).selectExpr(expression).collect()


def test_variants_stay_out_of_files(spark, tmp_path):
    with pytest.raises(NotImplementedError, match="writing variants"):
        spark.sql("SELECT parse_json('1') AS v").write.parquet(str(tmp_path / "out"))
    with pytest.raises(NotImplementedError, match="reading variants"):
        spark.read.schema("v variant")


@pytest.mark.parametrize("column", ["parse_json('1')", "array(named_struct('v', parse_json('1')))"])
@pytest.mark.parametrize("format", ["parquet", "json", "orc", "csv", "text"])
def test_no_format_writes_the_bytes_of_a_variant(spark, tmp_path, format, column):
    with pytest.raises((NotImplementedError, AnalysisException), match=r"(?i)variant"):
        spark.sql(f"SELECT {column} AS v").write.save(str(tmp_path / "out"), format)
    assert not (tmp_path / "out").exists()


def test_the_hidden_column_of_files_is_named_as_lacking(spark):
    with pytest.raises(AnalysisException, match="does not support the hidden column `_metadata`"):
        spark.range(1).select("_metadata.file_name")
