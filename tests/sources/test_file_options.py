"""No option of Spark's is dropped without a word: the tables in `option_tables` are whole, and mean what they say."""

import re

import pytest

from acorn_db.formats.options import Options
from acorn_db.sources.files.option_tables import READING, TEXT_FILE, WRITING, spellings
from tests.recorded import harness

FORMATS = list(READING)


@pytest.fixture(autouse=True)
def only_on_duckdb(request):
    if request.config.getoption("--on-spark"):
        pytest.skip("Spark is given the options as they are")


def names_in(table):
    return [name.lower() for name in (*table.followed.split(), *table.allowed_values(), *table.no_effect.split())]


def rows_for(spark, format):
    times = "DATE '2024-01-01' d, TIMESTAMP '2024-01-01' t, TIMESTAMP_NTZ '2024-01-01' n, X'00' b"
    return spark.sql("SELECT 'a' s" if format == "text" else f"SELECT 'a' s, {times}")


@pytest.mark.parametrize("format", FORMATS)
def test_each_option_that_spark_knows_is_in_a_table(format):
    pairs = map(str.split, harness.OPTION_NAMES.read_text().lower().splitlines())
    known = {name for owner, name in pairs if owner == format}
    assert len(known) > 10
    assert known - {*names_in(READING[format]), *names_in(WRITING[format])} == set()
    for table in (READING[format], WRITING[format]):
        assert len(names_in(table)) == len(set(names_in(table)))


@pytest.mark.parametrize("format", FORMATS)
def test_each_followed_option_is_read(spark, tmp_path, monkeypatch, format):
    asked, get = set(), Options.get

    def noting(options, *names):
        asked.update(map(str.lower, names))
        return get(options, *names)

    monkeypatch.setattr(Options, "get", noting)
    path = str(tmp_path / "rows")
    rows = rows_for(spark, format)
    for mode in ("error", "overwrite"):
        rows.selectExpr("*", "1 AS k").write.save(path, format, mode, "k")
    written = set(asked)
    asked.clear()
    spark.read.load(path, format, inferSchema=True, header=True, lineSep="\n").collect()
    # These are looked up only for a rare encoding, or for a column that Spark would not have written.
    rare = {"javaCharsets", "nanosAsLong", "binaryAsString", "inferTimestampNTZ.enabled"}
    for table, seen in ((READING[format], asked), (WRITING[format], written)):
        unread = [name for name in table.followed.split() if name.lower() not in seen]
        assert [name for name in unread if not name.endswith(tuple(rare))] == []


@pytest.mark.parametrize("format", FORMATS)
def test_each_refused_option_is_refused_by_name(spark, tmp_path, format):
    path, other = str(tmp_path / "rows"), tmp_path / "other"
    rows = rows_for(spark, format)
    rows.write.save(path, format)
    uses = [
        (READING[format], lambda options: spark.read.options(**options).load(path, format)),
        (WRITING[format], lambda options: rows.write.options(**options).save(str(other), format)),
    ]
    for table, use in uses:
        for name in table.allowed_values():
            with pytest.raises(NotImplementedError, match=re.escape(f"{name}=odd")):
                use({name: "odd"})
            for key in spellings(name) if "." in name else ():
                spark.conf.set(key, "odd")
                with pytest.raises(NotImplementedError, match=re.escape(f"{key}=odd")):
                    use({})
                spark.conf.unset(key)
        assert not other.exists()
        use({name: values[0] for name, values in table.allowed_values().items() if values})


@pytest.mark.parametrize("format", FORMATS)
def test_tuning_options_are_accepted(spark, tmp_path, format):
    rows_for(spark, format).write.options(**dict.fromkeys(WRITING[format].no_effect.split(), 1)).save(
        str(tmp_path / "rows"), format
    )
    reader = spark.read.options(**dict.fromkeys(READING[format].no_effect.split(), 1), unknownToSpark=1)
    assert reader.load(str(tmp_path / "rows"), format).count() == 1


def test_a_setting_is_refused_only_for_the_format_that_it_bears_on(spark, tmp_path):
    spark.conf.set("spark.hadoop.orc.encrypt", "key:id")
    spark.range(2).write.parquet(str(tmp_path / "plain"))
    with pytest.raises(NotImplementedError, match=r"orc\.encrypt"):
        spark.range(2).write.orc(str(tmp_path / "secret"))


def test_a_bare_path_is_not_taken_for_a_local_one_under_another_default_file_system(spark, tmp_path):
    spark.conf.set("spark.hadoop.fs.defaultFS", "hdfs://127.0.0.1:1")
    spark.range(2).write.parquet(f"file:{tmp_path}/rows")
    assert spark.read.parquet(f"file:{tmp_path}/rows").count() == 2
    for use in (spark.read.parquet, spark.range(1).write.mode("overwrite").parquet):
        with pytest.raises(NotImplementedError, match=r"fs\.defaultFS"):
            use(str(tmp_path / "rows"))


@pytest.mark.parametrize("name", ["sortKeys", "writeNonAsciiCharacterAsCodePoint"])
def test_to_json_refuses_what_a_write_refuses(spark, name):
    with pytest.raises(NotImplementedError, match=name):
        spark.range(1).selectExpr(f"to_json(struct(id), map('{name}', 'true'))").collect()


@pytest.mark.parametrize("name", TEXT_FILE.allowed_values())
def test_text_file_refuses_the_settings_that_would_change_its_lines(spark, tmp_path, name):
    (tmp_path / "lines").write_text("a|b")
    spark.conf.set(f"spark.hadoop.{name}", "1")
    with pytest.raises(NotImplementedError, match=re.escape(name)):
        spark.sparkContext.textFile(str(tmp_path)).collect()
