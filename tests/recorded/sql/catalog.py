"""Secrets in the catalog's answers, views of files, and the current database."""

import contextlib

from pyspark.sql import functions as F

PAIRS = "{0}password 'a', {0}url 'b', {0}c 'my secret', {0}d 'e', {0}f 'curl'"


@contextlib.contextmanager
def database(spark, tmp, properties="k 'v'"):
    """Work in a database of our own, since Spark's sessions share one catalog."""
    spark.sql(f"CREATE DATABASE db LOCATION '{tmp}/db' WITH DBPROPERTIES ({properties})")
    spark.sql("USE db")
    yield
    spark.sql("USE default")
    spark.sql("DROP DATABASE db CASCADE")


def case_secret_settings(spark, tmp):
    for key, value in [
        ("my.password", "a"), ("my.URL", "b"), ("my.plain", "a Token"), ("my.access.key", "c"), ("my.accessKey", "d"),
        ("my.access_key", "e"), ("my.other", "f"),
    ]:  # fmt: skip
        yield spark.sql(f"SET {key}={value}")
        yield spark.sql(f"SET {key}")
        yield spark.conf.get(key)
    yield spark.sql("SET my.secret.that.is.unset")
    yield spark.sql("SET").where("key LIKE 'my.%'")
    spark.conf.set("spark.sql.redaction.options.regex", "other$")
    yield spark.sql("SET").where("key LIKE 'my.%'")


def case_secret_in_a_spark_conf(spark, tmp):
    conf = spark.sparkContext.getConf().set("my.password", "a").set("my.url", "b")
    yield [line for line in conf.toDebugString().splitlines() if line.startswith("my.")]


def case_secret_text_in_a_plan(spark, tmp):
    for _ in range(2):
        plan = spark.sql("EXPLAIN SELECT id FROM range(9) WHERE concat(id, 'x') = 'key-123'").first()[0]
        yield "key-123" in plan, "(redacted)" in plan
        spark.conf.set("spark.sql.redaction.string.regex", "key-[0-9]+")


def case_the_catalog_cannot_be_changed(spark, tmp):
    yield lambda: spark.conf.set("spark.sql.catalogImplementation", "hive")
    yield lambda: spark.conf.unset("spark.sql.catalogImplementation")
    yield lambda: spark.sql(f"SET spark.sql.warehouse.dir={tmp}")
    yield lambda: spark.sql("RESET spark.sql.warehouse.dir")


def case_secret_options_and_properties(spark, tmp):
    with database(spark, tmp, PAIRS.format("")):
        yield spark.sql("DESCRIBE DATABASE EXTENDED db").where("info_name = 'Properties'")
        spark.sql(f"CREATE TABLE t (a INT) USING csv OPTIONS ({PAIRS.format('o')}) TBLPROPERTIES ({PAIRS.format('p')})")
        spark.sql(f"CREATE VIEW v TBLPROPERTIES ({PAIRS.format('')}) AS SELECT 1 AS a")
        for name in ("t", "v"):
            described = spark.sql(f"DESCRIBE EXTENDED {name}").where("col_name LIKE '% Properties'").collect()
            yield [(label, sorted(text.strip("[]").split(", "))) for label, text, _ in described]
            yield spark.sql(f"SHOW TBLPROPERTIES {name}")
            yield sorted(spark.catalog.getTableProperties(name).items())
        for key in ("ppassword", "pd", "token"):
            yield spark.sql(f"SHOW TBLPROPERTIES t ('{key}')")
        yield spark.sql("SHOW CREATE TABLE t")
        yield spark.catalog.getCreateTableString("t")


def case_comments_of_set_operations(spark, tmp):
    with database(spark, tmp):
        spark.sql("CREATE TABLE t (a INT COMMENT 'widened', b INT COMMENT 'kept') USING parquet")
        for operation in ("UNION ALL", "UNION", "EXCEPT", "INTERSECT"):
            yield spark.sql(f"DESCRIBE QUERY SELECT a, b FROM t {operation} SELECT 1.5D, 1")


def case_insert_into_a_view_of_files(spark, tmp):
    spark.range(2).selectExpr("id", "id AS p").write.partitionBy("p").parquet(f"{tmp}/t")
    spark.sql(f"CREATE TEMP VIEW v USING parquet OPTIONS (path '{tmp}/t')")
    for statement in (
        "INSERT INTO v VALUES (8, 3)",
        "INSERT INTO v PARTITION (p = 4) VALUES (9)",
        "INSERT OVERWRITE v PARTITION (p = 4) VALUES (10)",
        "INSERT OVERWRITE v SELECT * FROM v",
        "INSERT OVERWRITE v VALUES (1, 1)",
    ):
        yield lambda statement=statement: spark.sql(statement)
        yield sorted(spark.table("v").collect()), sorted(spark.read.parquet(f"{tmp}/t").collect())


def case_partitions_that_a_write_keeps(spark, tmp):
    with database(spark, tmp):
        spark.sql("CREATE TABLE t (a INT, p INT, q INT) USING parquet PARTITIONED BY (p, q)")
        for statement in (
            "INSERT INTO t VALUES (1, 1, 1), (2, 1, 2), (3, 2, 1)",
            "ALTER TABLE t ADD PARTITION (p = 3, q = 3)",
            "INSERT OVERWRITE t PARTITION (p = 1, q) VALUES (4, 4)",
            "INSERT OVERWRITE t PARTITION (p = 2, q = 1) SELECT 1 WHERE false",
            "TRUNCATE TABLE t PARTITION (p = 1)",
            "INSERT INTO t VALUES (5, 5, 5)",
            "SET spark.sql.sources.partitionOverwriteMode=dynamic",
            "INSERT OVERWRITE t VALUES (6, 5, 6)",
            "SET spark.sql.sources.partitionOverwriteMode=static",
            "INSERT OVERWRITE t SELECT 1, 1, 1 WHERE false",
        ):
            spark.sql(statement)
            yield sorted(spark.sql("SHOW PARTITIONS t").collect()), sorted(spark.table("t").collect())


def case_current_database_is_that_of_the_action(spark, tmp):
    with database(spark, tmp):
        spark.sql("CREATE VIEW v AS SELECT current_database() AS name")
        frames = [
            spark.sql("SELECT current_database(), current_schema()"),
            spark.range(2).select(F.current_database()).distinct(),
            spark.sql(
                "SELECT id, current_database() AS d FROM range(2) WHERE current_database() = 'default' GROUP BY id"
            ),
            spark.sql("SELECT (SELECT max(concat(id, current_database())) FROM range(2)) AS x"),
            spark.table("v"),
        ]
        spark.sql("USE default")
        yield from frames
        yield spark.table("db.v")
