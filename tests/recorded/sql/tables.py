"""Databases, tables and views, through SQL statements, the writer and `spark.catalog`."""

import contextlib


@contextlib.contextmanager
def database(spark, tmp):
    """Work in a database of our own, since Spark's sessions share one catalog."""
    spark.sql(f"CREATE DATABASE db COMMENT 'ours' LOCATION '{tmp}/db'")
    spark.sql("USE db")
    yield
    spark.sql("USE default")
    spark.sql("DROP DATABASE db CASCADE")


def script(spark, tmp, text):
    with database(spark, tmp):
        for line in text.strip().splitlines():
            yield lambda line=line: spark.sql(line.replace("$tmp", str(tmp)))


def case_create_insert_drop(spark, tmp):
    yield from script(
        spark,
        tmp,
        """
        CREATE TABLE T (id INT NOT NULL COMMENT 'key', Name STRING, tags ARRAY<STRING>) USING parquet
        SELECT * FROM t
        CREATE TABLE t (x INT)
        CREATE TABLE IF NOT EXISTS t (x INT)
        INSERT INTO t VALUES (1, 'a', array('x')), (2, NULL, NULL)
        INSERT INTO TABLE db.t (name, id) SELECT 'c', 3
        INSERT INTO t BY NAME SELECT 'd' AS NAME, 4 AS id
        INSERT INTO t SELECT id + 10, name, tags FROM t WHERE id = 1
        WITH w AS (SELECT 20 AS n) INSERT INTO t (id) (SELECT n FROM w)
        INSERT INTO t VALUES (NULL, 'null key', NULL)
        SELECT db.t.id, spark_catalog.db.t.name, t.tags FROM t
        DESCRIBE t
        DESC TABLE t id
        DESCRIBE QUERY SELECT 1 AS one, name FROM t
        SHOW COLUMNS IN t
        INSERT OVERWRITE t SELECT * FROM t WHERE id < 2
        SELECT * FROM t
        INSERT OVERWRITE TABLE t VALUES (9, 'z', array())
        TABLE t
        TRUNCATE TABLE t
        SELECT count(*) FROM t
        DROP VIEW t
        DROP TABLE t
        DROP TABLE t
        DROP TABLE IF EXISTS t
        DROP TABLE IF EXISTS nowhere.t
        SELECT * FROM t
        INSERT INTO t VALUES (1)
        CREATE TABLE `a/t` (x INT)
        CREATE TABLE nowhere.t (x INT)
        CREATE TABLE t (x INT, X INT)
        CREATE TABLE t USING parquet
        CREATE OR REPLACE TABLE t (x INT) USING parquet
        CREATE TABLE t (x INT) AS SELECT 1
        CREATE TABLE t AS SELECT id, id * 2 AS twice FROM range(2)
        CREATE TABLE IF NOT EXISTS t AS SELECT 1 AS other
        CREATE TABLE u LIKE t
        ALTER TABLE t RENAME TO v
        ALTER TABLE v ADD COLUMNS (note STRING)
        SELECT * FROM v
        SELECT * FROM u
        SHOW TABLES
        """,
    )


def case_assignment(spark, tmp):
    yield from script(
        spark,
        tmp,
        """
        CREATE TABLE t (i INT, s STRING, d DATE)
        INSERT INTO t VALUES (1.9, 2, TIMESTAMP '2020-01-02 03:04:05')
        INSERT INTO t VALUES ('1', 'a', NULL)
        INSERT INTO t SELECT '1', 'a', NULL
        INSERT INTO t VALUES (1, 'a', '2020-01-02')
        INSERT INTO t VALUES (true, 'a', NULL)
        INSERT INTO t VALUES (1, array(1), NULL)
        INSERT INTO t VALUES (3000000000, 'a', NULL)
        INSERT INTO t VALUES (5, 'a', NULL), (6, 7, NULL)
        INSERT INTO t VALUES (1, 'a')
        INSERT INTO t SELECT 1, 'a'
        INSERT INTO t VALUES (1, 'a', NULL, 4)
        INSERT INTO t (i, i) VALUES (1, 2)
        INSERT INTO t (i, nope) VALUES (1, 2)
        INSERT INTO t (i, s) VALUES (1)
        INSERT INTO t BY NAME SELECT 1 AS nope
        INSERT INTO t VALUES (8, DEFAULT, NULL)
        SET spark.sql.ansi.enabled=false
        INSERT INTO t VALUES (3000000000, 'a', NULL)
        SELECT * FROM t
        CREATE TABLE n (p STRUCT<a: BIGINT, b: STRING>, m MAP<STRING, DOUBLE>)
        INSERT INTO n SELECT named_struct('b', 1, 'a', 2), map('k', 1)
        INSERT INTO n BY NAME SELECT named_struct('b', 3, 'a', 4) AS p
        SELECT * FROM n
        CREATE TABLE c (v VARCHAR(3))
        INSERT INTO c VALUES ('ab'), ('abc  '), (NULL)
        INSERT INTO c VALUES ('abcd')
        SELECT * FROM c
        DESCRIBE c
        CREATE TABLE f (m DECIMAL(4, 1), f FLOAT, t TIMESTAMP, b BINARY)
        INSERT INTO f VALUES (1.26, 1e300, DATE '2020-01-02', X'41')
        INSERT INTO f (m) VALUES (1000)
        INSERT INTO f (b) VALUES ('text')
        SELECT * FROM f
        """,
    )


def case_partitions(spark, tmp):
    yield from script(
        spark,
        tmp,
        """
        CREATE TABLE t (y INT, v STRING, c STRING) USING parquet PARTITIONED BY (y, c)
        SELECT * FROM t
        INSERT INTO t VALUES ('a', 1, '01'), ('b', 1, 'x/y'), ('c', 2, NULL)
        INSERT INTO t PARTITION (y = 3, c = 'z') VALUES ('d')
        INSERT INTO t PARTITION (y = '3', c) VALUES ('e', 'w')
        SELECT * FROM t
        SHOW PARTITIONS t
        SHOW PARTITIONS t PARTITION (y = 3)
        DESCRIBE t
        SHOW CREATE TABLE t
        INSERT OVERWRITE t PARTITION (y = 1, c) VALUES ('f', 'new')
        SELECT * FROM t
        INSERT OVERWRITE t PARTITION (y = 3, c = 'z') SELECT 'g' WHERE false
        SELECT * FROM t
        SET spark.sql.sources.partitionOverwriteMode=dynamic
        INSERT OVERWRITE t VALUES ('h', 3, 'w'), ('i', 4, 'w')
        SELECT * FROM t
        RESET spark.sql.sources.partitionOverwriteMode
        TRUNCATE TABLE t PARTITION (y = 4)
        ALTER TABLE t DROP PARTITION (y = 3, c = 'w')
        ALTER TABLE t DROP PARTITION (y = 3, c = 'w')
        SELECT * FROM t
        SHOW PARTITIONS t
        INSERT INTO t PARTITION (v = 'a') VALUES (1, 'b')
        INSERT OVERWRITE t VALUES ('j', 5, 'k')
        SELECT * FROM t
        CREATE TABLE u (v INT) USING csv PARTITIONED BY (day DATE) OPTIONS (header true, sep ';')
        INSERT INTO u PARTITION (day = '2020-01-02') VALUES (1)
        INSERT INTO u PARTITION (day = DATE '2020-01-03') VALUES (2)
        SELECT * FROM u
        CREATE TABLE e (v INT, day DATE) USING csv PARTITIONED BY (day) OPTIONS (header true) LOCATION '$tmp/db/u'
        SELECT * FROM e
        MSCK REPAIR TABLE e
        SELECT * FROM e
        CREATE TABLE w USING parquet PARTITIONED BY (p) AS SELECT 1 AS p, 2 AS v
        SELECT * FROM w
        CREATE TABLE x (v INT) PARTITIONED BY (nope)
        CREATE TABLE x (v INT) PARTITIONED BY (v)
        INSERT INTO t PARTITION (y, c = 'late') VALUES ('k', 6)
        INSERT INTO t PARTITION (y = 'no', c = 'a') VALUES ('l')
        INSERT INTO t PARTITION (y = NULL, c = '') VALUES ('m')
        TRUNCATE TABLE t PARTITION (y = 99, c = 'a')
        SELECT * FROM t
        CREATE TABLE x (v INT)
        MSCK REPAIR TABLE x
        SHOW PARTITIONS x
        """,
    )


def case_external_tables_and_paths(spark, tmp):
    spark.range(3).selectExpr("id", "id % 2 AS p").write.partitionBy("p").parquet(f"{tmp}/parts")
    spark.range(2).write.parquet(f"{tmp}/Flat")
    yield from script(
        spark,
        tmp,
        """
        SELECT * FROM parquet.`$tmp/Flat`
        SELECT x.id FROM PARQUET.`$tmp/parts` x WHERE p = 0
        SELECT * FROM parquet.`$tmp/absent`
        CREATE TABLE t USING parquet LOCATION '$tmp/Flat'
        INSERT INTO t VALUES (7)
        TRUNCATE TABLE t
        DROP TABLE t
        SELECT * FROM parquet.`$tmp/Flat`
        CREATE TABLE t USING parquet OPTIONS (path '$tmp/parts')
        SELECT * FROM t
        ALTER TABLE t RECOVER PARTITIONS
        SELECT * FROM t
        CREATE TABLE u USING parquet LOCATION '$tmp/Flat' AS SELECT 1 AS id
        CREATE TABLE u (id INT) USING parquet LOCATION '$tmp/fresh'
        SELECT * FROM u
        CREATE TEMPORARY VIEW v USING parquet OPTIONS (path '$tmp/Flat')
        SELECT * FROM v
        """,
    )


def case_views(spark, tmp):
    yield from script(
        spark,
        tmp,
        """
        CREATE TABLE t AS SELECT 1 AS id
        CREATE VIEW v (n COMMENT 'a number') COMMENT 'all' AS SELECT id FROM t
        CREATE TEMP VIEW Tv AS SELECT * FROM t
        CREATE TEMP VIEW over_tv AS SELECT id + 1 FROM tv
        CREATE GLOBAL TEMPORARY VIEW g AS SELECT id FROM t
        INSERT INTO t VALUES (2)
        SELECT * FROM v
        SELECT * FROM tv
        SELECT global_temp.g.id FROM global_temp.g
        DESCRIBE v
        SHOW VIEWS
        SHOW TABLES
        SHOW TABLES IN global_temp
        SHOW TABLES FROM db LIKE 't*|V'
        SHOW TABLES IN nowhere
        CREATE OR REPLACE TEMP VIEW tv AS SELECT 5 AS id, 6 AS more
        SELECT * FROM over_tv
        CREATE OR REPLACE TEMP VIEW tv AS SELECT * FROM over_tv
        CREATE TEMP VIEW tv AS SELECT 1
        CREATE TEMP VIEW db.x AS SELECT 1
        CREATE VIEW v AS SELECT 1 AS a
        CREATE VIEW IF NOT EXISTS v AS SELECT 1 AS a
        CREATE OR REPLACE VIEW t AS SELECT 1 AS a
        CREATE OR REPLACE VIEW v AS SELECT * FROM v
        CREATE VIEW w AS SELECT * FROM tv
        CREATE VIEW w (a, b) AS SELECT 1
        CREATE VIEW w (a) AS SELECT 1, 2
        CREATE VIEW w AS SELECT 1 AS a, 2 AS a
        INSERT INTO v VALUES (1)
        CREATE TEMP VIEW t AS SELECT 100 AS id
        SELECT * FROM t
        CREATE TEMP VIEW typed AS SELECT id FROM t
        CREATE OR REPLACE TEMP VIEW t AS SELECT 'text' AS id
        SELECT * FROM typed
        CREATE OR REPLACE TEMP VIEW t AS SELECT 1 AS other
        SELECT * FROM typed
        USE default
        SELECT * FROM db.v
        DROP TABLE t
        DROP TABLE db.t
        SELECT * FROM db.v
        DROP VIEW db.v
        DROP VIEW db.v
        DROP VIEW global_temp.g
        DROP VIEW tv
        SELECT * FROM over_tv
        """,
    )


def case_databases(spark, tmp):
    yield from script(
        spark,
        tmp,
        """
        SELECT current_database(), current_schema(), current_catalog()
        SELECT current_user() = user(), session_user() = current_user
        SHOW DATABASES
        SHOW SCHEMAS LIKE 'db*'
        SHOW CATALOGS
        SHOW CURRENT SCHEMA
        CREATE DATABASE DB
        CREATE SCHEMA IF NOT EXISTS db
        CREATE DATABASE `a/b`
        CREATE DATABASE global_temp
        USE nowhere
        CREATE TABLE t (x INT)
        USE spark_catalog.default
        SELECT current_database()
        DROP DATABASE db
        DROP DATABASE default
        DROP DATABASE nowhere
        DROP DATABASE IF EXISTS nowhere
        SELECT * FROM a.b.c
        """,
    )


def case_settings_and_caching(spark, tmp):
    yield from script(
        spark,
        tmp,
        """
        SET my.key = some 'value', unclosed "
        SET my.key
        SET my.other
        SET `my key`=`a;b`;
        RESET my.key
        SET my.key
        SET spark.sql.shuffle.partitions=3
        SET TIME ZONE 'Asia/Tokyo'
        SELECT CAST(timestamp_seconds(0) AS STRING) AS t
        SET TIME ZONE INTERVAL '-02:30' HOUR TO MINUTE
        SET TIME ZONE LOCAL
        SET TIME ZONE 'Nowhere'
        CACHE TABLE c AS SELECT 1 AS one
        CACHE LAZY TABLE c OPTIONS ('storageLevel' 'DISK_ONLY')
        SELECT * FROM c
        REFRESH TABLE c
        UNCACHE TABLE c
        UNCACHE TABLE absent
        UNCACHE TABLE IF EXISTS absent
        CLEAR CACHE
        REFRESH TABLE absent
        """,
    )
    yield spark.sql("EXPLAIN SELECT 1").schema.simpleString()


def case_writer(spark, tmp):
    frame = spark.createDataFrame([(1, "a"), (2, "b")], "id int not null, p string")
    with database(spark, tmp):
        for step in (
            lambda: frame.write.saveAsTable("t"),
            lambda: frame.write.saveAsTable("t"),
            lambda: frame.limit(1).write.saveAsTable("t", mode="ignore"),
            lambda: frame.select("p", "id").write.mode("append").saveAsTable("T"),
            lambda: frame.select("id").write.mode("append").saveAsTable("t"),
            lambda: frame.toDF("id", "q").write.mode("append").saveAsTable("t"),
            lambda: frame.write.saveAsTable("t", "csv", "append"),
            lambda: frame.write.saveAsTable("t", mode="append", partitionBy="p"),
            lambda: spark.table("t").write.mode("overwrite").saveAsTable("t"),
            lambda: frame.toDF("x", "y").write.insertInto("t", overwrite=True),
            lambda: frame.write.partitionBy("p").insertInto("t"),
            lambda: frame.select("p", "id").write.saveAsTable("db.t", "csv", "overwrite", "p", header=True),
            lambda: frame.write.mode("append").format("csv").saveAsTable("t"),
            lambda: frame.limit(1).write.mode("overwrite").insertInto("t"),
            lambda: frame.write.bucketBy(2, "id").sortBy("p").mode("overwrite").saveAsTable("t"),
            lambda: frame.write.bucketBy(2, "nope").saveAsTable("u"),
            lambda: frame.write.sortBy("id").saveAsTable("u"),
            lambda: frame.write.bucketBy(2, "id").parquet(f"{tmp}/buckets"),
            lambda: frame.write.option("path", f"{tmp}/outside").mode("overwrite").saveAsTable("t"),
        ):
            yield step
            yield lambda: spark.read.table("t")
        spark.catalog.dropTable("t")
        yield spark.read.parquet(f"{tmp}/outside")


def case_dynamic_overwrite(spark, tmp):
    both, one = spark.sql("VALUES (1, 'a'), (2, 'b') AS t(id, p)"), spark.sql("SELECT 3 AS id, 'a' AS p")
    with database(spark, tmp):
        for path in (None, f"{tmp}/outside"):
            both.write.saveAsTable("t", mode="overwrite", partitionBy="p", path=path)
            one.write.option("partitionOverwriteMode", "dynamic").insertInto("t", overwrite=True)
            yield spark.table("t")
            spark.conf.set("spark.sql.sources.partitionOverwriteMode", "dynamic")
            both.write.insertInto("t", overwrite=True)
            yield lambda: spark.sql("INSERT OVERWRITE t SELECT id + 10, p FROM t WHERE p = 'b'")
            yield spark.table("t")
            one.write.saveAsTable("t", mode="overwrite", partitionBy="p", path=path)
            yield spark.table("t")
            spark.conf.unset("spark.sql.sources.partitionOverwriteMode")


def case_frames_follow_their_table(spark, tmp):
    with database(spark, tmp):
        spark.range(1).write.saveAsTable("t")
        before = spark.table("t").where("id >= 0")
        before.createTempView("v")
        spark.catalog.cacheTable("t")
        yield spark.table("v")
        spark.sql("INSERT INTO t VALUES (5)")
        yield from (spark.table("v"), before.select("id"), spark.catalog.isCached("t"))
        spark.sql("INSERT OVERWRITE t VALUES (6)")
        yield from (spark.table("v"), before.select("id"), spark.table("t"))
        spark.sql("INSERT INTO t VALUES (:n)", {"n": 7})
        spark.sql("INSERT INTO t SELECT * FROM {more}", more=spark.range(1))
        yield spark.sql("SELECT * FROM IDENTIFIER(:name)", {"name": "db.t"})


def case_catalog(spark, tmp):
    catalog = spark.catalog
    with database(spark, tmp):
        spark.sql(
            "CREATE TABLE t (id INT COMMENT 'key', b INT, p STRING) USING parquet PARTITIONED BY (p) "
            "CLUSTERED BY (b) INTO 2 BUCKETS COMMENT 'mine' TBLPROPERTIES ('k' = 'v')"
        )
        spark.sql("INSERT INTO t VALUES (1, 2, 'x')")
        spark.sql("CREATE VIEW v AS SELECT 1 AS one")
        spark.range(1).createTempView("Temp")
        spark.range(1).createOrReplaceGlobalTempView("everywhere")
        spark.udf.register("mine", lambda: 1)
        yield from (
            lambda: catalog.createTable(
                "e", f"{tmp}/e", "csv", spark.range(1).schema, "outside", header="true"
            ).schema.simpleString(),
            catalog.currentDatabase,
            catalog.listTables,
            catalog.listViews,
            lambda: catalog.listTables("global_temp"),
            lambda: catalog.listTables("nowhere"),
            lambda: [found[:3] for found in catalog.listDatabases()],
            lambda: catalog.getDatabase("db").locationUri.replace(str(tmp), ""),
            lambda: catalog.getDatabase("nowhere"),
            lambda: catalog.setCurrentDatabase("nowhere"),
            lambda: [catalog.getTable(name) for name in ("T", "temp", "global_temp.everywhere")],
            lambda: [catalog.listColumns(name) for name in ("t", "v", "temp")],
            lambda: catalog.listPartitions("t"),
            lambda: catalog.getTableProperties("t"),
            lambda: catalog.getCreateTableString("t"),
            lambda: catalog.getCreateTableString("v").split("TBLPROPERTIES")[0].split("WITH")[0].split("AS")[0].strip(),
            lambda: spark.sql("SHOW TBLPROPERTIES t"),
            lambda: spark.sql("SHOW TBLPROPERTIES t ('k')"),
            lambda: spark.sql("DESCRIBE DATABASE db").where("info_name NOT IN ('Location', 'Owner')"),
            lambda: spark.sql("DESCRIBE EXTENDED t").where(
                "col_name IN ('Catalog', 'Database', 'Table', 'Type', 'Provider', 'Comment', "
                "'Table Properties', 'Num Buckets', 'Bucket Columns', '# Detailed Table Information')"
            ),
            lambda: spark.sql("SHOW USER FUNCTIONS"),
            lambda: [catalog.tableExists(*name) for name in [("temp",), ("temp", "db"), ("t", "db"), ("no.t",)]],
            lambda: [catalog.functionExists(name) for name in ("mine", "ABS", "db.abs", "nope")],
            lambda: [
                (f.name, f.catalog, f.namespace, f.isTemporary) for f in map(catalog.getFunction, ("mine", "abs"))
            ],
            lambda: catalog.getFunction("nope"),
            lambda: spark.newSession().table("global_temp.everywhere"),
            lambda: spark.newSession().table("db.t"),
            lambda: spark.range(1).createGlobalTempView("everywhere"),
            lambda: [catalog.dropGlobalTempView("everywhere"), catalog.dropGlobalTempView("everywhere")],
        )
