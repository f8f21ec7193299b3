"""Which elements of an RDD share a partition, and what else a SparkContext promises of its tasks."""

import gzip
import itertools
from pathlib import Path

from pyspark import SparkFiles
from pyspark.sql import functions as F

from tests.support.failures import fails


def layout(rdd):
    return rdd.getNumPartitions(), rdd.glom().collect()


def sizes(rdd):
    return rdd.glom().map(len).collect()


def written(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return str(folder)


def case_text_files_stay_apart(spark, tmp):
    sc = spark.sparkContext
    folder = written(tmp / "in", a=b"head\na1\na2\n", b=b"head\nb1\n", c=b"head\nc1", empty=b"", _hidden=b"no\n")
    yield sorted(sc.textFile(folder, 1).mapPartitions(lambda rows: itertools.islice(rows, 1, None)).collect())
    yield sorted(sc.textFile(folder, 2).glom().collect())
    yield layout(sc.textFile(f"{folder}/c,{folder}/a,{folder}/c", 1))
    yield layout(sc.textFile(f"{folder}/[ab]", 1, use_unicode=False).map(lambda line: line.decode()))
    yield layout(sc.textFile(f"{folder}/{{a,b}}", 1).zipWithUniqueId())
    yield layout(sc.textFile(f"{folder}/empty"))
    yield layout(sc.textFile(f"{folder}/a", 1) + sc.textFile(f"{folder}/b", 1))
    yield layout(sc.textFile(f"{folder}/[abc]", 1).coalesce(2))


def case_text_files_are_split(spark, tmp):
    sc = spark.sparkContext
    lines = "".join(f"{'é' * (n % 7)}{n}\n" for n in range(40)).encode()
    folder = written(
        tmp,
        long=lines,
        short=b"x\ny\n",
        crlf=b"a\r\nbb\r\n\r\nc\rd\ne\r\n",
        marked=b"\xef\xbb\xbfa\nb\xff\n\xef\xbb\xbfc",
    )
    for least in 1, 2, 3, 7, 50:
        yield sizes(sc.textFile(f"{folder}/long,{folder}/short", least))
    for least in 1, 2, 3, 4, 5, 8, 16:
        yield layout(sc.textFile(f"{folder}/crlf", least))
    yield layout(sc.textFile(f"{folder}/marked", 1))
    yield layout(sc.textFile(f"{folder}/marked", 3))
    yield layout(sc.textFile(f"{folder}/marked", 1, use_unicode=False).map(list))
    (tmp / "packed.gz").write_bytes(gzip.compress(lines, mtime=0))
    yield sizes(sc.textFile(f"{folder}/packed.gz,{folder}/long", 4))


def case_text_files_are_listed_once_at_first_use(spark, tmp):
    lines = spark.sparkContext.textFile(str(tmp / "later"), 1).map(str.upper)
    written(tmp / "later", a=b"a\n")
    yield lines.collect()
    written(tmp / "later", b=b"b\n")
    yield lines.collect(), lines.union(lines).collect()


def case_parallelize(spark, tmp):
    sc = spark.sparkContext
    for length, count in (10, 4), (10, 3), (7, 2), (3, 5), (0, 2), (11, 4), (5000, 3), (2049, 2):
        yield sizes(sc.parallelize(list(range(length)), count)), sizes(sc.parallelize(range(length), count))
    yield layout(sc.parallelize(iter("abcdefghij"), 4))
    yield layout(sc.range(20, 0, -3, 3))
    yield layout(sc.emptyRDD())


def case_unions_and_coalesce(spark, tmp):
    sc = spark.sparkContext
    a, b = sc.parallelize([1, 2, 3], 2), sc.parallelize(list("vwxyz"), 3)
    yield layout(sc.union([a, sc.emptyRDD(), b, a.map(str)]))
    for count in 1, 2, 3, 4, 5, 9:
        yield layout((a + b).filter(lambda x: x != "w").coalesce(count))
    yield layout(sc.emptyRDD().coalesce(2))


def case_failed_tasks_add_nothing(spark, tmp):
    total = spark.sparkContext.accumulator(0)

    def counted(n):
        total.add(n)
        return 1 // (n - 5)

    def failed(action):
        return total.value if fails(action, "ZeroDivisionError") else None

    numbers = spark.sparkContext.parallelize(range(6), 2)
    yield failed(numbers.map(counted).collect)
    yield failed(lambda: numbers.coalesce(1).foreach(counted))
    yield failed(numbers.keyBy(counted).groupByKey().count)

    frame, as_udf = spark.range(0, 6, 1, 1), F.udf(counted, "long")
    spark.range(0, 3, 1, 1).select(as_udf("id")).collect()
    yield total.value
    yield failed(frame.select(as_udf("id")).collect)
    yield failed(lambda: frame.select(as_udf("id").alias("v")).write.parquet(str(tmp / "out")))
    yield failed(lambda: frame.foreach(lambda row: counted(row.id)))
    yield failed(lambda: list(frame.select(as_udf("id")).toLocalIterator()))


def case_the_first_file_of_a_name_stays(spark, tmp):
    for content in b"one", b"two":
        spark.sparkContext.addFile(written(tmp, added_twice=content) + "/added_twice")
        yield Path(SparkFiles.get("added_twice")).read_text()
