"""What tables promise beyond Spark's recorded answers: fresh rows, and files that are not lost."""

import pytest

from acorn_db.errors import AnalysisException, ParseException, PySparkException, PySparkNotImplementedError


@pytest.fixture(autouse=True)
def warehouse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "spark-warehouse"


def ids(frame):
    return sorted(row.id for row in frame.collect())


@pytest.mark.parametrize("hinted", [False, True])
@pytest.mark.parametrize("layout", ["USING parquet", "USING csv PARTITIONED BY (p)"])
def test_no_change_is_hidden_by_the_cache(eager, layout, hinted):
    eager.sql(f"CREATE TABLE t (id BIGINT, p INT) {layout}")
    eager.sql("CREATE VIEW v AS SELECT * FROM t")
    early = eager.table("t").where("id > 0")
    nested = eager.sql("SELECT id FROM range(9) WHERE id IN (SELECT id FROM t)")
    if hinted:
        early.cache()
    other = eager.newSession()
    for change, expected in [
        (lambda: eager.sql("INSERT INTO t VALUES (1, 1)"), [1]),
        (lambda: eager.sql("INSERT INTO t VALUES (2, 1)"), [1, 2]),
        (lambda: eager.sql("INSERT OVERWRITE t VALUES (3, 1)"), [3]),
        (lambda: other.sql("SELECT 4, 2").write.insertInto("t"), [3, 4]),
        (lambda: eager.sql("TRUNCATE TABLE t"), []),
        (lambda: eager.sql("SELECT 5L AS id, 1 AS p").write.saveAsTable("t", mode="overwrite"), [5]),
    ][: None if "parquet" in layout else -1]:
        change()
        for frame in (early, nested, eager.table("v")):
            assert ids(frame) == expected
        for _ in range(2):
            assert eager.sql("SELECT sum(id) FROM t").first()[0] == (sum(expected) or None)
        assert eager.acorn.last_query.cache_hits or not expected
        assert early.is_cached == hinted
    other.stop()


def test_a_checkpoint_and_a_read_by_path_do_not_follow_the_table(eager, warehouse):
    eager.range(1).write.saveAsTable("t")
    frozen, by_path = eager.table("t").checkpoint(), eager.read.parquet(str(warehouse / "t"))
    eager.sql("INSERT INTO t VALUES (1)")
    assert (ids(frozen), ids(by_path), ids(eager.table("t"))) == ([0], [0], [0, 1])


def test_the_current_database_is_not_cached(eager):
    eager.sql("CREATE DATABASE other")
    for name in ("default", "other"):
        eager.sql(f"USE {name}")
        assert eager.sql("SELECT current_database()").first()[0] == name


def test_a_failed_write_changes_nothing(spark):
    spark.range(2).write.saveAsTable("t")
    failing = spark.range(3).selectExpr("1 / (id - 2) AS other")
    for write in (
        lambda: failing.write.insertInto("t", overwrite=True),
        lambda: failing.write.saveAsTable("t", mode="overwrite"),
        lambda: failing.write.saveAsTable("u"),
    ):
        with pytest.raises(PySparkException, match="DIVIDE_BY_ZERO"):
            write()
        assert ids(spark.table("t")) == [0, 1]
    spark.range(1).write.saveAsTable("u")


@pytest.mark.parametrize("name", ["`../out`", "`..`", "`/out`", "`a\n`", "`..`.t"])
def test_a_name_stays_in_the_warehouse(spark, tmp_path, name):
    spark.range(1).write.saveAsTable("t")
    for statement in ("CREATE TABLE {} AS SELECT 1 AS a", "CREATE DATABASE {}", "ALTER TABLE t RENAME TO {}"):
        with pytest.raises(AnalysisException):
            spark.sql(statement.format(name))
    assert [path.name for path in tmp_path.iterdir()] == ["spark-warehouse"]


def test_an_identifier_is_only_a_name(spark):
    with pytest.raises(ParseException):
        spark.sql("DROP TABLE IDENTIFIER(:name)", {"name": "t PURGE"})


def test_drop_deletes_managed_files_only(spark, warehouse):
    spark.sql("CREATE DATABASE db")
    spark.range(1).write.saveAsTable("db.managed")
    spark.sql("CREATE TABLE db.e PARTITIONED BY (p) LOCATION 'kept[1]' AS SELECT 7 AS id, 1 AS p")
    assert ids(spark.table("db.e")) == [7]
    spark.sql("ALTER TABLE db.e DROP PARTITION (p = 1)")
    spark.sql("DROP DATABASE db CASCADE")
    assert [path.parent for path in warehouse.rglob("*.parquet")] == [warehouse / "db.db/kept[1]/p=1"]


def test_the_files_of_an_earlier_run_are_not_overwritten(session, warehouse):
    session().range(1).write.saveAsTable("t")
    later = session()
    with pytest.raises(AnalysisException, match="LOCATION_ALREADY_EXISTS"):
        later.range(2).write.saveAsTable("t", mode="overwrite")
    with pytest.raises(AnalysisException, match="is not empty"):
        later.range(2).write.saveAsTable("t", mode="append", path=str(warehouse / "t"))
    assert ids(later.catalog.createTable("t", str(warehouse / "t"))) == [0]


def test_the_create_statement_makes_the_same_table(spark):
    spark.sql(r"CREATE TABLE t (`a b` ARRAY<INT> COMMENT 'it\'s', p DATE) PARTITIONED BY (p) TBLPROPERTIES (k 'v\\')")
    statement, columns = spark.catalog.getCreateTableString("t"), spark.catalog.listColumns("t")
    spark.catalog.dropTable("t")
    spark.sql(statement)
    assert (spark.catalog.listColumns("t"), spark.catalog.getTableProperties("t")) == (columns, {"k": "v\\"})


@pytest.mark.parametrize(
    ("statement", "feature"),
    [
        ("CREATE TABLE t (a CHAR(2))", "CHAR"),
        ("CREATE TABLE t (a INT DEFAULT 1)", "DEFAULT"),
        ("CREATE TABLE t (a INT) USING delta", "delta"),
        ("CREATE FUNCTION f AS 'a.B'", "CREATE FUNCTION"),
        ("MERGE INTO t USING u ON true", "MERGE"),
    ],
)
def test_what_is_missing_is_named(spark, statement, feature):
    with pytest.raises(PySparkNotImplementedError, match=feature):
        spark.sql(statement)
    assert spark.catalog.listTables() == []


@pytest.mark.parametrize(("statement", "at_once", "later"), [("CACHE TABLE", 3, 0), ("CACHE LAZY TABLE", 0, 3)])
@pytest.mark.parametrize("rest", ["v", "w AS SELECT * FROM v"])
def test_cache_table_computes_at_once_unless_it_is_lazy(session, statement, at_once, later, rest):
    spark = session(translate="never", admission="never")
    spark.udf.register("twice", lambda n: 2 * n, "long")
    spark.sql("CREATE TEMP VIEW v AS SELECT twice(id) AS id FROM range(3)")
    spark.sql(f"{statement} {rest}")
    assert sum(query.python_rows for query in spark.acorn.history) == at_once
    assert ids(spark.table(rest[0])) == [0, 2, 4]
    assert spark.acorn.last_query.python_rows == later
