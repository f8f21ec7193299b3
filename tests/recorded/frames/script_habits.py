"""What older scripts, utility modules and test suites do beside building frames."""

import importlib
import zipfile
from pathlib import Path

from pyspark import SparkContext, SparkFiles
from pyspark.sql import Column, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from tests.support.failures import fails


def case_names_that_pyspark_never_promised(spark, tmp):
    yield F.Column is Column, F.StringType is T.StringType, F.ArrayType is T.ArrayType
    yield isinstance(SparkSession._instantiatedSession, SparkSession)
    yield isinstance(SparkContext._active_spark_context, SparkContext)
    yield spark.range(1).sql_ctx.sql("SELECT 1")
    yield T._parse_datatype_string("a int, b array<string>").json()
    yield T._parse_datatype_json_string(T.MapType(T.StringType(), T.DecimalType(5, 2)).json()).simpleString()


def case_shipped_files(spark, tmp):
    (tmp / "rates.txt").write_text("7")
    (tmp / "shipped_module.py").write_text("def twice(n): return 2 * n")
    with zipfile.ZipFile(tmp / "shipped.zip", "w") as archive:
        archive.writestr("shipped_package/__init__.py", "def thrice(n): return 3 * n")
    spark.sparkContext.addFile(str(tmp / "rates.txt"))
    spark.sparkContext.addPyFile(str(tmp / "shipped_module.py"))
    spark.sparkContext.addPyFile((tmp / "shipped.zip").as_uri())
    yield Path(SparkFiles.get("rates.txt")).read_text()
    yield importlib.import_module("shipped_module").twice(2), importlib.import_module("shipped_package").thrice(2)
    yield spark.range(2).select(F.udf(lambda n: Path(SparkFiles.get("rates.txt")).read_text() * n)("id"))
    yield (
        fails(lambda: spark.sparkContext.addFile(str(tmp / "absent")), "FileNotFoundException", "No such file"),
        fails(lambda: spark.sparkContext.addFile(str(tmp)), "is a directory", "is a folder"),
    )


def case_two_rdds(spark, tmp):
    numbers, letters = spark.sparkContext.parallelize([1, 2, 7], 2), spark.sparkContext.parallelize("abc", 2)
    yield numbers.zip(numbers.map(str)).collect(), numbers.zipWithUniqueId().collect()
    yield sorted(numbers.cartesian(letters).collect()), numbers.cartesian(letters).getNumPartitions()
    yield (
        fails(lambda: numbers.zip(letters.coalesce(1)), "same number of partitions"),
        fails(numbers.zip(letters.filter("a".__ne__)).collect, "same number of elements", "is shorter than"),
    )
    for rdd in (numbers, numbers.filter(lambda n: n == 2)):
        yield [float(x) for x in (rdd.variance(), rdd.sampleVariance(), rdd.stdev(), rdd.sampleStdev())]


def case_decode_as_a_case(spark, tmp):
    rows = spark.createDataFrame([(1, "a"), (2, None), (None, "c")], "n int, s string")
    for arguments in ("n, 1, 'x'", "n, 1, 'x', NULL, 'none', s", "s, 'a', 1, 2.5", "n, 1, 10", "n, '2', n, 1.0, 0, -1"):
        yield lambda arguments=arguments: rows.selectExpr(f"decode({arguments})")


def case_table_samples(spark, tmp):
    spark.range(20).createOrReplaceTempView("twenty")
    for sample in (
        "(3 ROWS)",
        "(1 + 1 ROWS) t WHERE t.id > 0",
        "(30 PERCENT) REPEATABLE (7)",
        "(42.5 PERCENT) REPEATABLE (1) AS t WHERE t.id > 5",
        "(BUCKET 1 OUT OF 4) REPEATABLE (3)",
        "(100 PERCENT) WHERE twenty.id < 2",
        "(0 PERCENT)",
    ):
        yield lambda sample=sample: spark.sql(f"SELECT * FROM twenty TABLESAMPLE {sample}")
    yield fails(lambda: spark.sql("SELECT * FROM twenty TABLESAMPLE (101 PERCENT)"), "INVALID_TABLESAMPLE_FRACTION")


def case_phrases_that_tests_match(spark, tmp):
    for query, phrase in (
        ("SELECT x FROM range(1)", "A column, variable, or function parameter with name `x` cannot be resolved"),
        ("SELECT * FROM nope", "The table or view `nope` cannot be found"),
        ("SELECT * FROM default.nope", "The table or view `default`.`nope` cannot be found"),
        ("SELECT CAST('a' AS INT)", "cannot be cast to"),
    ):
        try:
            spark.sql(query).collect()
        except Exception as error:
            yield phrase in str(error)


def case_settings_that_scripts_save_and_restore(spark, tmp):
    keys = """
        adaptive.coalescePartitions.enabled adaptive.enabled adaptive.localShuffleReader.enabled
        adaptive.skewJoin.enabled autoBroadcastJoinThreshold broadcastTimeout cbo.enabled
        csv.parser.columnPruning.enabled debug.maxToStringFields execution.arrow.maxRecordsPerBatch
        execution.arrow.pyspark.fallback.enabled files.ignoreCorruptFiles files.ignoreMissingFiles
        files.maxPartitionBytes files.maxRecordsPerFile inMemoryColumnarStorage.batchSize
        inMemoryColumnarStorage.compressed join.preferSortMergeJoin optimizer.dynamicPartitionPruning.enabled
        orc.compression.codec orc.mergeSchema parquet.binaryAsString parquet.compression.codec
        parquet.enableVectorizedReader parquet.filterPushdown parquet.inferTimestampNTZ.enabled parquet.mergeSchema
        pivotMaxValues repl.eagerEval.enabled repl.eagerEval.maxNumRows repl.eagerEval.truncate
        sources.bucketing.enabled sources.default sources.partitionColumnTypeInference.enabled
        sources.partitionOverwriteMode transposeMaxValues
    """
    before = {key: spark.conf.get(f"spark.sql.{key}") for key in keys.split()}
    yield before, spark.conf.get("spark.sql.catalogImplementation")
    yield spark.sql("SET spark.sql.adaptive.enabled")
    for key, value in before.items():
        spark.conf.set(f"spark.sql.{key}", value)
    spark.range(2).selectExpr("id", "id AS part").write.partitionBy("part").save(str(tmp / "out"), mode="overwrite")
    yield spark.read.load(str(tmp / "out"))


def case_names_under_ignore_nulls(spark, tmp):
    for over in ("", "OVER (ORDER BY id)"):
        for treatment in ("IGNORE NULLS", "RESPECT NULLS"):
            calls = (f"{name}(id) {treatment} {over}" for name in ("first_value", "last_value", "any_value"))
            yield spark.range(1).selectExpr(*calls)


def case_columns_of_bounded_text(spark, tmp):
    spark.sql("CREATE TABLE bounded (s VARCHAR(5)) USING parquet")
    yield [column.dataType for column in spark.catalog.listColumns("bounded")]
    spark.sql("DROP TABLE bounded")


def case_partitions_added_by_hand(spark, tmp):
    spark.sql(f"CREATE TABLE daily (id BIGINT, d DATE, h INT) USING parquet PARTITIONED BY (d, h) LOCATION '{tmp}'")
    for hour in (1, 2):
        spark.range(hour).write.parquet(str(tmp / f"d=2024-01-01/h={hour}"))
    for clause in (
        "PARTITION (h = 1, d = '2024-01-01')",
        "PARTITION (d = '2024-01-03', h = 0) PARTITION (d = '2024-01-01', h = 1)",
        "IF NOT EXISTS PARTITION (d = DATE '2024-01-01', h = 1) PARTITION (D = '2024-01-02', h = 0)",
    ):
        yield lambda clause=clause: spark.sql(f"ALTER TABLE daily ADD {clause}")
        yield spark.sql("SHOW PARTITIONS daily")
        yield spark.table("daily")
    yield (tmp / "d=2024-01-02/h=0").is_dir()
    yield fails(
        lambda: spark.sql("ALTER TABLE daily ADD PARTITION (d = '2024-02-02')"),
        "Partition spec is invalid",
        "INVALID_PARTITION_SPEC",
    )
    spark.sql("DROP TABLE daily")
