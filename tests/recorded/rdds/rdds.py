"""RDDs, the SparkContext, SQLContext and pyspark.testing."""

import operator

from pyspark.sql import Row, SQLContext
from pyspark.sql import types as T
from pyspark.testing import assertSchemaEqual

PAIRS = [("a", 1), ("b", 2), ("a", 3), (None, 4), ("c", 5), ("b", 2)]


def _bag(rdd):
    return sorted(rdd.collect(), key=repr)


def case_chains_of_a_frame(spark, tmp):
    rdd = spark.createDataFrame(PAIRS, "k string, v int").orderBy("v").rdd
    yield rdd.map(lambda row: row.v * 2).filter(lambda v: v > 2).collect()
    yield rdd.flatMap(lambda row: row).take(3)
    yield rdd.first().asDict(), rdd.count(), rdd.isEmpty(), rdd.take(0)
    yield rdd.map(lambda row: row["v"]).zipWithIndex().collectAsMap()
    yield rdd.map(lambda row: Row(key=row.k, twice=row.v * 2)).toDF()
    yield rdd.toDF(["name"])


def case_actions(spark, tmp):
    numbers = spark.sparkContext.parallelize([3, 1, 4, 1, 5, 9], 2)
    yield numbers.getNumPartitions(), numbers.glom().collect(), numbers.zipWithIndex().collect()
    yield numbers.sum(), numbers.reduce(operator.mul), numbers.max(), numbers.min(key=lambda n: -n), numbers.mean()
    yield numbers.fold(1, operator.add), numbers.aggregate([], lambda seen, n: [*seen, n], operator.add)
    yield numbers.top(2), numbers.takeOrdered(2), dict(numbers.countByValue()), list(numbers.toLocalIterator())
    yield numbers.mapPartitionsWithIndex(lambda at, part: [(at, sum(part))]).collect()
    yield numbers.sortBy(lambda n: n, ascending=False).collect(), _bag(numbers.distinct())
    yield (numbers + numbers).getNumPartitions(), numbers.repartition(3).getNumPartitions()
    yield numbers.coalesce(1).collect(), numbers.coalesce(5).getNumPartitions()
    yield spark.sparkContext.range(1, 8, 3).collect()


def case_nothing(spark, tmp):
    empty = spark.sparkContext.emptyRDD()
    yield empty.collect(), empty.isEmpty(), empty.count(), empty.sum(), empty.getNumPartitions()
    yield empty.first
    yield lambda: empty.reduce(operator.add)
    yield empty.toDF
    yield spark.createDataFrame(empty, "a int, b string")
    yield spark.emptyDataFrame("a int not null, b array<string>")


def case_pairs(spark, tmp):
    pairs = spark.sparkContext.parallelize(PAIRS, 2)
    others = spark.sparkContext.parallelize([("a", "x"), ("z", "y"), (None, "n")], 1)
    yield _bag(pairs.reduceByKey(operator.add)), _bag(pairs.groupByKey().mapValues(sorted))
    yield _bag(pairs.aggregateByKey([], lambda seen, v: seen.append(v) or seen, operator.add).mapValues(sorted))
    yield _bag(pairs.values().groupBy(lambda v: v % 2).mapValues(len)), dict(pairs.countByKey()), pairs.lookup("a")
    yield _bag(pairs.join(others, 1)), _bag(pairs.fullOuterJoin(others, 1))
    yield _bag(pairs.leftOuterJoin(others, 1)), _bag(pairs.rightOuterJoin(others, 1))
    yield _bag(pairs.keys().subtract(others.keys(), 1)), _bag(pairs.keys().intersection(others.keys()))
    yield pairs.values().keyBy(str).sortByKey(False).collect()


def case_when_functions_and_data_are_copied(spark, tmp):
    rows = [[1], [2]]
    lists = spark.sparkContext.parallelize(rows, 1)
    rows[0].append("later")
    grown = lists.map(lambda row: row.append(0) or row)
    yield grown.collect(), grown.collect(), lists.collect()
    seen = []
    lists.foreach(lambda row: seen.append(row))
    yield seen
    narrow = cached = shuffled = spark.sparkContext.parallelize([0], 1)
    for step in (1, 10, 100):
        narrow = narrow.map(lambda n: n + step)  # noqa: B023
        cached = cached.map(lambda n: n + step).cache()  # noqa: B023
        shuffled = shuffled.map(lambda n: n + step).distinct()  # noqa: B023
    yield narrow.collect(), cached.collect(), shuffled.collect()
    step = 0
    yield narrow.collect()
    shared = spark.sparkContext.broadcast({0: "zero"})
    yield spark.sparkContext.range(2).map(lambda n: shared.value.get(n)).collect()


def case_frames_of_rdds(spark, tmp):
    parallelize = spark.sparkContext.parallelize
    yield parallelize([(1, None), (2, "b")]).toDF()
    yield parallelize([(1, "a"), ("two", 2)]).toDF(["x", "y"])
    yield parallelize([{"b": 1, "a": "x"}, {"b": 2, "c": 0.5}]).toDF()
    yield parallelize([1, 2]).toDF("int")
    yield parallelize([1, 2]).toDF
    yield parallelize([(None,)]).toDF
    yield spark.createDataFrame(parallelize([(1, "a"), ("two", "b")]), samplingRatio=1.0)


def case_text_file(spark, tmp):
    (tmp / "a.txt").write_bytes(b"one\r\n\ntw\xc3\xa9\rlast")
    (tmp / "b.txt").write_text("other\n")
    yield spark.sparkContext.textFile(str(tmp / "a.txt")).zipWithIndex().collect()
    yield _bag(spark.sparkContext.textFile(f"{tmp}/b.txt,{tmp}/{{a,c}}.txt"))


def case_contexts(spark, tmp):
    context = SQLContext(spark.sparkContext, spark)
    context.registerDataFrameAsTable(context.createDataFrame(PAIRS, ["k", "v"]), "pairs")
    yield context.sql("SELECT max(v) FROM pairs")
    context.setConf("mine", "yes")
    yield context.getConf("mine"), context.getConf("other", "no")
    spark.sparkContext.setJobGroup("load", "Loading")
    yield [spark.sparkContext.getLocalProperty(key) for key in ("spark.jobGroup.id", "spark.job.description", "x")]


def case_equal_schemas(spark, tmp):
    def compare(left, right, **options):
        return lambda: assertSchemaEqual(T.StructType.fromDDL(left), T.StructType.fromDDL(right), **options)

    yield compare("a struct<b: int not null>", "a struct<b: int>")
    yield compare("a struct<b: int not null>", "a struct<b: int>", ignoreNullable=False)
    yield compare("a array<decimal(5,2)>", "a array<decimal(6,2)>")
    yield compare("a map<int,int>", "a map<int,long>")
    yield compare("a int, b long", "b long, a int", ignoreColumnOrder=True)
    yield compare("a struct<x: int>", "b struct<x: int>", ignoreColumnName=True)
    yield compare("a struct<x: int>", "b struct<y: int>", ignoreColumnName=True)
    yield lambda: assertSchemaEqual("a int", "a int")


def case_defaults_of_settings(spark, tmp):
    for key in ("timestampType", "storeAssignmentPolicy", "legacy.timeParserPolicy", "execution.arrow.pyspark.enabled"):
        yield spark.conf.get(f"spark.sql.{key}")
