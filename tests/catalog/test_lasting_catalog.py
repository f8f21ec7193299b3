"""The catalog of sessions with Hive support. Each session here opens the warehouse anew, as a later run would."""

import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from acorn_db.catalog import intents, storage
from acorn_db.catalog.metastore import Metastore
from acorn_db.errors import AnalysisException, SparkRuntimeException
from acorn_db.sql import HiveContext, SparkSession


@pytest.fixture(autouse=True)
def warehouse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "spark-warehouse"


@pytest.fixture
def run(engine_settings):
    made = []

    def start(**settings):
        made.append(SparkSession.builder.config(map=engine_settings | settings).enableHiveSupport().create())
        return made[-1]

    yield start
    for spark in made:
        spark.stop()


def ids(spark, name="t"):
    return sorted(row.id for row in spark.table(name).collect())


def day(spark, number):
    return spark.range(number, number + 1).selectExpr("id", "CAST(id AS INT) AS day")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("by", [[], ["day"]])
def test_each_run_appends_to_the_last(run, by):
    for number in range(3):
        spark = run()
        mode = "append" if spark.catalog.tableExists("t") else "overwrite"
        day(spark, number).write.saveAsTable("t", mode=mode, partitionBy=by)
    assert ids(run()) == [0, 1, 2]


def test_each_statement_sees_what_others_have_done(run):
    one, other = run(**{"spark.acorn.cache.admission": "always"}), run()
    assert not one.catalog.tableExists("t")
    for statement, expected in [
        ("CREATE TABLE t (id BIGINT, p INT) PARTITIONED BY (p)", []),
        ("INSERT INTO t VALUES (1, 1), (2, 2)", [1, 2]),
        ("ALTER TABLE t DROP PARTITION (p = 1)", [2]),
        ("INSERT OVERWRITE t VALUES (3, 3)", [3]),
    ]:
        other.sql(statement)
        assert ids(one) == expected
    other.sql("ALTER TABLE t RENAME TO u")
    assert [table.name for table in one.catalog.listTables()] == ["u"]


def test_temporary_views_do_not_last_or_touch_the_disk(run, tmp_path):
    spark = run()
    spark.range(1).createTempView("v")
    spark.sql("CREATE GLOBAL TEMP VIEW w AS SELECT * FROM v")
    assert [table.name for table in spark.catalog.listTables("global_temp")] == ["w", "v"]
    assert run().catalog.listTables() == run().catalog.listTables("global_temp") == []
    assert list(tmp_path.iterdir()) == []


def test_a_job_without_tables_does_not_load_sqlite():
    job = (
        "import sys; from acorn_db.sql import SparkSession; spark = SparkSession.builder.enableHiveSupport().create();"
        "spark.range(1).createTempView('v'); spark.table('v').collect(); sys.exit('sqlite3' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", job]).returncode == 0


def test_without_hive_support_nothing_lasts(session, warehouse):
    session().range(1).write.saveAsTable("t")
    assert not session().catalog.tableExists("t")
    assert [path.name for path in warehouse.iterdir()] == ["t"]


def test_a_hive_context_has_hive_support(spark, run):
    HiveContext(spark.sparkContext).range(1).write.saveAsTable("t")
    assert ids(run()) == [0]


def test_the_warehouse_can_be_moved(run, warehouse, tmp_path):
    spark = run()
    spark.sql("CREATE DATABASE db")
    day(spark, 1).write.saveAsTable("db.t", partitionBy="day")
    day(spark, 2).write.saveAsTable("outside", path=str(tmp_path / "outside"))
    later = run(**{"spark.sql.warehouse.dir": str(warehouse.rename(tmp_path / "moved"))})
    later.sql("INSERT INTO db.t SELECT * FROM outside")
    assert ids(later, "db.t") == [1, 2]
    assert not warehouse.exists()


@pytest.mark.parametrize("by", [[], ["day"]])
def test_a_table_of_an_earlier_release_is_safe_and_can_be_attached(session, run, warehouse, by):
    earlier = session()
    earlier.sql("CREATE DATABASE db")
    day(earlier, 1).write.saveAsTable("db.t", partitionBy=by)
    before, spark = contents(warehouse / "db.db"), run()
    spark.sql("CREATE DATABASE db")
    spark.sql("CREATE TABLE db.other AS SELECT 1 AS a")
    spark.sql("DROP TABLE IF EXISTS db.t")
    for attempt in (
        lambda: spark.sql("ALTER TABLE db.other RENAME TO db.t"),
        lambda: spark.sql("CREATE TABLE IF NOT EXISTS db.t (a INT)"),
        lambda: day(spark, 2).write.saveAsTable("db.t", mode="append"),
        lambda: day(spark, 2).write.saveAsTable("db.t", mode="overwrite"),
    ):
        with pytest.raises(AnalysisException, match="LOCATION_ALREADY_EXISTS") as raised:
            attempt()
    spark.sql("DROP DATABASE db CASCADE")
    assert contents(warehouse / "db.db") == before

    spark.sql("CREATE DATABASE db")
    advice = str(raised.value).partition("Attach them with ")[2].partition(", or delete")[0]
    eval(advice, {"spark": spark})
    day(run(), 2).write.saveAsTable("db.t", mode="append", partitionBy=by)
    assert ids(spark, "db.t") == [1, 2]
    day(run(), 3).write.saveAsTable("db.t", mode="overwrite", partitionBy=by)
    assert ids(spark, "db.t") == [3]


@pytest.mark.parametrize(
    ("pragma", "problem"), [("user_version = 2", "format version 2"), ("application_id = 7", "is no catalog")]
)
def test_another_format_is_refused_and_left_alone(run, warehouse, pragma, problem):
    run().range(1).write.saveAsTable("t")
    with closing(sqlite3.connect(warehouse / "_catalog.sqlite")) as connection:
        connection.execute(f"PRAGMA {pragma}")
    before, spark = contents(warehouse), run()
    for statement in ("SHOW TABLES", "CREATE DATABASE db", "DROP TABLE t", "CREATE TABLE u AS SELECT 1 AS a"):
        with pytest.raises(SparkRuntimeException, match=problem):
            spark.sql(statement)
    assert contents(warehouse) == before


def test_a_damaged_catalog_is_named_and_an_empty_file_is_new(run, warehouse):
    warehouse.mkdir()
    (warehouse / "_catalog.sqlite").write_text("not a database " * 20)
    with pytest.raises(SparkRuntimeException, match=r"_catalog\.sqlite cannot be used"):
        run().catalog.tableExists("t")
    (warehouse / "_catalog.sqlite").write_text("")
    run().range(1).write.saveAsTable("t")
    assert ids(run()) == [0]


def during_the_query_of(monkeypatch, spark, action):
    """Make `action` run in another thread, in the middle of the session's next write."""
    write = spark._engine.write

    def interrupted(*args):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(action).result(timeout=60)
        write(*args)

    monkeypatch.setattr(spark._engine, "write", interrupted)


def test_a_long_write_holds_up_no_reader_and_no_other_table(run, monkeypatch):
    slow, other = run(), run()
    slow.range(1).write.saveAsTable("t")
    during_the_query_of(monkeypatch, slow, lambda: other.sql("CREATE TABLE copy AS SELECT * FROM t"))
    slow.sql("INSERT INTO t VALUES (1)")
    assert (ids(other), ids(other, "copy")) == ([0, 1], [0])


def test_a_new_table_does_not_replace_files_that_appear_meanwhile(run, spark, monkeypatch):
    slow = run()
    during_the_query_of(monkeypatch, slow, lambda: spark.range(1).write.saveAsTable("t"))
    with pytest.raises(AnalysisException, match="ALREADY_EXISTS"):
        slow.range(5, 6).write.saveAsTable("t")
    assert (ids(spark), slow.catalog.tableExists("t")) == ([0], False)


def test_a_table_cannot_outlive_its_database(run, monkeypatch):
    slow, other = run(), run()
    slow.sql("CREATE DATABASE db")
    during_the_query_of(monkeypatch, slow, lambda: other.sql("DROP DATABASE db"))
    with pytest.raises(AnalysisException, match="SCHEMA_NOT_FOUND"):
        slow.range(1).write.saveAsTable("db.t")
    other.sql("CREATE DATABASE db")
    other.range(2).write.saveAsTable("db.t")
    assert ids(slow, "db.t") == [0, 1]


def test_a_listing_that_a_write_overtakes_is_made_again(run, monkeypatch):
    reader, writer, scan, numbers = run(), run(), storage.scan, [2, 3]
    day(writer, 1).write.saveAsTable("t", partitionBy="day")

    def overtaken(describe, table):
        if describe is reader._catalog.describe and numbers:
            day(writer, numbers.pop(0)).write.insertInto("t", overwrite=True)
        return scan(describe, table)

    monkeypatch.setattr(storage, "scan", overtaken)
    assert ids(reader) == [3]


def test_tables_that_feed_each_other_do_not_deadlock(run):
    start = threading.Barrier(2)

    def feed(spark, source, target):
        start.wait()
        for _ in range(5):
            spark.sql(f"INSERT INTO {target} SELECT max(id) + 1 FROM {source}")

    one, other = run(), run()
    for name in "ab":
        one.range(1).write.saveAsTable(name)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(feed, (one, other), "ab", "ba", timeout=120))
    assert len(ids(one, "a")) == len(ids(one, "b")) == 6


@pytest.mark.parametrize("first", ["t", "u"])
@pytest.mark.parametrize("moved", [False, True])
def test_a_rename_that_is_cut_short_leaves_one_name(run, monkeypatch, moved, first):
    """Each name is settled by itself, and may be used again before the other is."""
    changing = Metastore.changing

    @contextmanager
    def cut_short(metastore, changes):
        with monkeypatch.context() as patch:
            patch.setattr(Metastore, "_carry_out", lambda *args: None)
            with changing(metastore, changes):
                pass
        if not moved:
            raise SystemExit
        yield
        raise SystemExit

    spark = run()
    day(spark, 1).write.saveAsTable("t", partitionBy="day")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Metastore, "changing", cut_short)
        spark.sql("ALTER TABLE t RENAME TO u")
    later, kept = run(), "u" if moved else "t"
    for name in sorted("tu", key=lambda name: name != first):
        day(later, 2).write.saveAsTable(name, mode="append", partitionBy="day")
    assert {name: ids(later, name) for name in "tu"} == {"t": [2], "u": [2]} | {kept: [1, 2]}


def test_attached_files_can_be_given_their_types(session, run):
    session().sql("CREATE TABLE t USING csv PARTITIONED BY (p) AS SELECT '07' AS code, '01' AS p")
    run().sql("CREATE TABLE t (code STRING, p STRING) USING csv PARTITIONED BY (p) LOCATION 't'")
    assert run().table("t").collect() == [("07", "01")]


def test_a_drop_that_may_not_move_the_files_leaves_the_table(run, monkeypatch):
    def refuse(*args):
        raise PermissionError

    spark = run()
    spark.range(1).write.saveAsTable("t")
    with monkeypatch.context() as patch, pytest.raises(PermissionError):
        patch.setattr(intents.Moves, "make", refuse)
        spark.sql("DROP TABLE t")
    assert ids(spark) == [0]


def test_every_type_and_any_text_come_back(run):
    spark = run()
    spark.sql(
        r"""CREATE TABLE t (`é "'` MAP<STRING, ARRAY<STRUCT<a: DECIMAL(9, 2) COMMENT 'in'>>>, n TIMESTAMP_NTZ, b BINARY,
        i INTERVAL DAY TO SECOND, p STRING) PARTITIONED BY (p) TBLPROPERTIES ('k\'); --' '\u0000\n')"""
    )
    spark.sql("INSERT INTO t (p) VALUES ('a/b=%é'), (NULL)")
    later = run()
    assert later.table("t").schema == spark.table("t").schema
    assert {row.p for row in later.table("t").collect()} == {"a/b=%é", None}
    assert later.catalog.getTableProperties("t") == {"k'); --": "\0\n"}


def test_explain_hides_secret_text(spark, capsys):
    spark.conf.set("spark.sql.redaction.string.regex", "key-[0-9]+")
    spark.range(9).where("concat(id, 'x') = 'key-123'").explain()
    printed = capsys.readouterr().out
    assert "key-123" not in printed
    assert "*********(redacted)" in printed


def test_a_password_in_a_location_stays_out_of_the_error(spark):
    with pytest.raises(NotImplementedError, match="s3a://") as raised:
        spark.sql("CREATE TABLE t (a INT) LOCATION 's3a://me:hunter2@bucket/t'")
    assert "hunter2" not in str(raised.value)
