"""Ways in which jobs use files, beyond one format's options."""

import re

from pyspark.sql import functions as F


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(path)


def names(folder):
    files = (str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file() and file.name[0] != ".")
    return sorted(re.sub(r"part-[^/]*c000", "part", name) for name in files)


def case_text_in_memory(spark, tmp):
    lines = spark.sparkContext.parallelize(["id;name", "1;a", '2;"b;c"', "", "id;name", "3"], 1)
    yield lambda: spark.read.csv(lines, sep=";", header=True, inferSchema=True)
    yield lambda: spark.read.csv(lines, "id int, name string", sep=";")
    texts = spark.createDataFrame([('{"a":1}',), ('{"a":2,"b":"x"}',)], "value string")
    yield lambda: spark.read.json(texts)
    yield lambda: spark.read.json(texts.rdd.map(lambda row: row.value))
    yield lambda: spark.read.csv(spark.createDataFrame([("1,a",), ("2,b",)], "value string"))
    yield lambda: spark.read.json(spark.range(2).select("id").toJSON())
    yield lambda: spark.read.json(spark.range(1))
    yield lambda: spark.read.json(texts.select("value", "value"))
    yield lambda: spark.read.json(spark.sparkContext.parallelize(["bad"], 1))
    yield lambda: spark.read.csv(lines, "id int, name string", sep=";", mode="DROPMALFORMED").count()
    yield lambda: spark.read.json(spark.sparkContext.parallelize([b'{"a":1}', {"a": 2}], 1))
    yield lambda: spark.sparkContext.textFile(put(tmp / "a.txt", "a\nb")).map(str.upper).collect()


def case_format_names(spark, tmp):
    csv = put(tmp / "a.csv", "a,b\n1,2\n")
    yield lambda: spark.read.format("com.databricks.spark.csv").option("header", "true").load(csv)
    yield lambda: spark.read.format("CSV").option("delimiter", ",").option("path", csv).load()
    yield lambda: spark.range(1).write.format("org.apache.spark.sql.parquet").save(str(tmp / "p"))
    yield lambda: spark.read.format("org.apache.spark.sql.parquet").load(str(tmp / "p"))
    yield lambda: spark.read.format("org.apache.spark.sql.json").load(put(tmp / "a.json", '{"a":1}'))
    yield lambda: spark.range(1).write.format("noop").mode("overwrite").save()
    yield lambda: spark.range(2).select(F.lit(1) / F.col("id")).write.format("noop").mode("append").save()
    yield lambda: spark.sql(f"SELECT * FROM csv.`{csv}`")
    yield lambda: spark.sql(f"CREATE TEMPORARY VIEW v USING csv OPTIONS (path '{csv}', header true)")
    yield lambda: spark.table("v")


def case_bad_rows(spark, tmp):
    csv = put(tmp / "a.csv", "1,a\nx,b\n3\n4,d,e\n")
    dropped = spark.read.csv(csv, "n int, s string", mode="DROPMALFORMED")
    yield dropped
    yield dropped.count
    yield dropped.select("s")
    yield spark.read.csv(csv, "n int, s string", mode="FAILFAST").count
    kept = spark.read.csv(csv, "n int, s string, _corrupt_record string")
    yield kept.where("_corrupt_record IS NOT NULL")
    yield lambda: kept.select("s", "_corrupt_record")
    json = put(tmp / "a.json", '{"n":1,"s":"a"}\n{"n":"x","s":"b"}\n{')
    dropped = spark.read.json(json, "n int, s string", mode="DROPMALFORMED")
    yield dropped.count
    yield dropped.select("s")
    yield dropped.where("n > 0 OR s = 'b'").select("s")
    yield spark.read.json(json, "n int, s string, _corrupt_record string").select("s", "_corrupt_record")
    times = put(tmp / "t.json", '{"d":"x","s":"a"}')
    yield spark.read.json(times, "d date, s string", mode="FAILFAST").select("s")


def case_bad_rows_and_unused_columns(spark, tmp):
    csv = put(tmp / "a.csv", "1,a\nx,b\n3\n4,d,e\n")

    def dropped(**options):
        return spark.read.options(**options).csv(csv, "n int, s string", mode="DROPMALFORMED")

    yield dropped().select("n")
    yield dropped().groupBy("s").count()
    yield dropped().orderBy("n").select("s")
    yield dropped().select("s").union(dropped().select(F.col("n").cast("string")))
    yield dropped().select("s").join(dropped(), "s")
    yield dropped().distinct().count
    yield dropped().localCheckpoint().count
    yield dropped().rdd.count
    yield spark.range(9).where(F.col("id").isin(dropped().select("n")))
    yield dropped(multiLine=True).count
    yield dropped(multiLine=True).select("n")
    yield dropped(columnPruning=False).select("s")
    spark.conf.set("spark.sql.csv.parser.columnPruning.enabled", "false")
    yield dropped().count
    spark.conf.unset("spark.sql.csv.parser.columnPruning.enabled")
    cached = dropped().cache()
    yield cached.count
    yield cached.select("s")
    yield cached.unpersist().count
    narrow = dropped().select("s").cache()
    yield narrow.count
    narrow.unpersist()
    kept = spark.read.csv(csv, "n int, s string, _corrupt_record string")
    yield kept.count
    yield kept.select("_corrupt_record")
    yield kept.where("_corrupt_record IS NULL").count
    yield kept.cache().where("_corrupt_record IS NULL").count
    kept.unpersist()
    json = spark.read.json(put(tmp / "a.json", '{"n":1}\n{'))
    yield json.select("_corrupt_record")
    yield json.cache().select("_corrupt_record")
    json.unpersist()
    yield spark.read.json(put(tmp / "b.json", "{"))


def case_settings_and_options(spark, tmp):
    csv = put(tmp / "a.csv", "d,t,n\n2024-01-02,2024-01-02 03:04:05,1.50\n")
    yield lambda: spark.read.options(header=True, inferSchema=True, prefersDecimal=True).csv(csv)
    yield lambda: spark.read.options(header=True, inferSchema=True, preferDate=False).csv(csv)
    yield lambda: spark.read.options(header=True, multiline="True", parserLib="univocity", charset="latin1").csv(csv)
    yield lambda: spark.read.option("sep", "\\t").csv(put(tmp / "a.tsv", "a\tb"))
    yield lambda: spark.read.option("sep", "\\u0001").csv(put(tmp / "a.dat", "a\x01b"))
    yield lambda: spark.read.option("encoding", "cp1252").csv(put(tmp / "w.csv", b"\x80,\xe9"))
    frame = spark.range(2).selectExpr("id", "id AS k").coalesce(1)
    frame.write.option("compression", "GZIP").csv(str(tmp / "g"))
    yield names(tmp / "g")
    yield lambda: frame.write.option("codec", "org.apache.hadoop.io.compress.GzipCodec").csv(str(tmp / "h"))
    yield lambda: names(tmp / "h")
    frame.write.option("mapreduce.fileoutputcommitter.marksuccessfuljobs", "false").parquet(str(tmp / "m"))
    yield names(tmp / "m")
    spark.conf.set("mapreduce.fileoutputcommitter.marksuccessfuljobs", "false")
    frame.write.json(str(tmp / "n"))
    spark.conf.unset("mapreduce.fileoutputcommitter.marksuccessfuljobs")
    yield names(tmp / "n")
    yield lambda: frame.write.csv("file://" + str(tmp / "u"), header=True)
    yield lambda: spark.read.csv([str(tmp / "u"), str(tmp / "u")], header=True)


def case_settings_in_sql_text(spark, tmp):
    spark.sql("SET job.day=3")
    spark.conf.set("job.text", "day ${job.day}")
    yield lambda: spark.sql("SELECT ${job.day} AS n, '${job.text}' AS s, ${hiveconf:job.day} + ${spark:job.day} AS m")
    yield lambda: spark.sql("SELECT '${job.absent}' AS a, '${other:job.day}' AS b, '${env:NO_SUCH_NAME}' AS c, '${}' d")
    yield lambda: spark.sql("SELECT '${env:TZ}' AS a, '${spark.sql.ansi.enabled}' AS b, '${ job.day }' AS c")


def case_edges(spark, tmp):
    frame = spark.range(4).selectExpr("id", "id % 2 AS k")
    context = spark.sparkContext
    yield lambda: frame.rdd.map(lambda row: (row.k, row.id)).reduceByKey(lambda a, b: a + b).toDF(["k", "n"])
    yield lambda: frame.select("id").rdd.flatMap(lambda row: row).collect()
    yield lambda: frame.rdd.zipWithIndex().map(lambda pair: (*pair[0], pair[1])).toDF()
    yield lambda: frame.rdd.mapPartitions(lambda rows: [sum(1 for _ in rows)]).sum()
    yield lambda: spark.createDataFrame(context.emptyRDD(), frame.schema)
    yield lambda: frame.rdd.isEmpty()
    yield lambda: frame.rdd.collectAsMap()
    yield lambda: context.setJobDescription("x")
    yield lambda: context.setCheckpointDir(str(tmp / "checks"))
    yield lambda: frame.checkpoint()
    yield lambda: type(context.applicationId).__name__
    yield lambda: context.defaultParallelism > 0
    yield lambda: frame.mapInPandas(lambda parts: (p[p.id > 9] for p in parts), frame.schema)
    yield lambda: frame.mapInPandas(lambda parts: (p[["k", "id"]] for p in parts), frame.schema)
    yield lambda: frame.groupBy("k").applyInPandas(lambda key, p: p.assign(id=key[0]).head(1), frame.schema)
    yield lambda: frame.groupBy("k").applyInPandas(lambda p: p[["id"]], frame.schema)
