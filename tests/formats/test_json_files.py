"""JSON and text files beyond what Spark's recorded answers show: which reader runs, what warns, and what is pruned."""

import json
import random
import warnings
from pathlib import Path

import pytest

from acorn_db import errors
from acorn_db.backends.duckdb.io.json import scan as json_format
from acorn_db.backends.files.misreads import MisreadWarning
from acorn_db.formats import lines
from acorn_db.sql import functions as F

ATOMS = ["1", "-2", "2.50", "1e2", '""', '"x"', '"a,]"', '"\\""', "true", "null", "{}", "[]", "NaN", "nan", "9" * 19]


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(path)


def random_value(rng, atoms, depth):
    kind = rng.random() if depth else 0
    if depth > 2 or kind > 0.35:
        return rng.choice(atoms)
    parts = [random_value(rng, atoms, depth + 1) for _ in range(rng.randint(1, 2))]
    if kind > 0.2:
        return f"[{','.join(parts)}]"
    return "{" + ", ".join(f'"{rng.choice("abcdef")}": {part}' for part in parts) + "}"


@pytest.mark.filterwarnings("ignore::acorn_db.backends.files.misreads.MisreadWarning")
def test_both_readers_agree(spark, tmp_path):
    rng, fast = random.Random(5), 0
    for number in range(80):
        atoms = rng.sample(ATOMS, 2)
        # The last is sound, as a frame with no column but the corrupt one cannot be collected.
        records = [*(random_value(rng, atoms, 0) for _ in range(3)), '{"z": 0}']
        # A line that ends in a lone CR is beyond DuckDB's reader.
        either, ours = (spark.read.json(put(tmp_path / f"{number}{ord(end)}", end.join(records))) for end in "\n\r")
        assert either.schema == ours.schema, records
        rows = repr(either.collect())
        fast += "read_json" in spark.acorn.last_query.sql
        assert rows == repr(ours.collect()), records
        assert "read_json" not in spark.acorn.last_query.sql
    assert fast > 15


@pytest.mark.parametrize("multi_line", [False, True])
def test_ordinary_files_take_duckdbs_reader_and_do_not_warn(spark, tmp_path, multi_line):
    rows = [{"id": 2**62 + n, "note": "banana, }", "tags": [], "at": {"x": n / 2, "more": {}}} for n in range(3)]
    text = json.dumps(rows, indent=2) if multi_line else "\r\n".join(map(json.dumps, rows))
    with warnings.catch_warnings(action="error", category=MisreadWarning):
        frame = spark.read.json(put(tmp_path / "a.json", text), multiLine=multi_line)
        assert sorted(frame.select("id", "at.x").collect()) == [(2**62 + n, n / 2) for n in range(3)]
    assert "read_json" in spark.acorn.last_query.sql


@pytest.mark.parametrize(
    ("content", "options", "cure"),
    [
        ('[\n {"a": 1}\n]', {}, "multiLine=True"),
        ('{"a": 1,\n "b": 2}', {"schema": "a int"}, "multiLine=True"),
        ('{"a": 1}\n{"a": 2}', {"multiLine": True}, "leave out multiLine"),
        ('{"a": 1}{"a": 2}', {}, "lineSep"),
        ('{"a": "été"}\n{"a": ""}'.encode("latin-1"), {}, "ISO-8859-1"),
        ('{"a": 1}\n{"a": 2}\n'.encode("utf-16"), {}, "UTF-16LE"),
        ('{a: 1}\n{"a": 2}', {}, "allowUnquotedFieldNames"),
        ('{"a": 1}\n{"a": ', {}, "DROPMALFORMED"),
        ('{"a": "1"}', {"schema": "a int"}, '"1" is not INT'),
        ('{"Age": 1}', {"schema": "age int"}, "spells it `Age`"),
        ('{"age": 1}\n{"Age": 2}', {}, "spelt both `Age` and `age`"),
        ('{"a": "02/01/2024"}', {"schema": "a date"}, "dateFormat"),
        ('{"a": 1}\n' * json_format._SAMPLE + '{"a": 1.5}', {"schema": "a int"}, "1.5 is not INT"),
        ("été".encode("latin-1"), {"format": "text"}, "not UTF-8"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_misread_file_names_its_cure(spark, tmp_path, content, options, cure):
    with pytest.warns(MisreadWarning, match=cure):
        spark.read.load(put(tmp_path / "file", content), **{"format": "json", **options}).collect()


@pytest.mark.parametrize("ending", [b"", b"\n", b"--"])
def test_lines_do_not_depend_on_where_blocks_end(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(lines, "_BLOCK", 4)
    rng = random.Random(1)
    for _ in range(200):
        data = bytes(rng.choices(b"a-\r\n", k=rng.randint(1, 20)))
        expected = data.split(ending) if ending else [*data.splitlines(), b""]
        assert list(lines.lines(put(tmp_path / "f", data), ending, False)) == expected[: None if expected[-1] else -1]


@pytest.mark.parametrize("format", ["parquet", "csv", "json", "orc"])
def test_filters_on_partition_columns_leave_files_unread(spark, tmp_path, format):
    spark.range(6).selectExpr("id", "nullif(id % 3, 0) AS k").write.save(str(tmp_path / "t"), format, partitionBy="k")
    spark.conf.set("spark.acorn.cache.admission", "never")
    spark.conf.set("spark.acorn.udf.translate", "always")
    table = spark.read.load(str(tmp_path / "t"), format, "id long, k int")

    def read(frame):
        ids = sorted(row.id for row in frame.collect())
        return ids, sorted(Path(path).parent.name[:4] for path in spark.acorn.last_query.files_read)

    assert read(table.where("k * 2 = 2 AND id > 1")) == ([4], ["k=1"])
    assert read(table.where("k IS NULL")) == ([0, 3], ["k=__"])
    assert read(table.where("k = 7")) == ([], [])
    assert read(table.where("k = 1 OR id = 2")) == ([1, 2, 4], ["k=1", "k=2", "k=__"])
    assert read(spark.range(3).join(table, "id").where("k = 2")) == ([2], ["k=2"])
    assert read(table.filter(lambda row: row.k == 2 and row.id != 2)) == ([5], ["k=2"])
    assert read(table.where("id = 2").where("1 / (k - 1) > 0"))[0] == [2]


def test_a_file_name_after_a_join_is_refused(spark, tmp_path):
    frame = spark.read.json(put(tmp_path / "a.json", '{"id": 0}'))
    with pytest.raises(errors.PySparkNotImplementedError, match="straight after the read"):
        frame.join(spark.range(1), "id").select(F.input_file_name()).collect()
