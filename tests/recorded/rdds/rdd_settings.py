"""What the functions and the files of an RDD take from around them."""

import decimal
from contextlib import contextmanager


@contextmanager
def hadoop(sc, name, value):
    sc._jsc.hadoopConfiguration().set(name, value)
    try:
        yield
    finally:
        sc._jsc.hadoopConfiguration().unset(name)


def case_functions_have_a_decimal_context_of_their_own(spark, tmp):
    numbers = spark.sparkContext.parallelize([decimal.Decimal(1), decimal.Decimal(2)], 1)
    with decimal.localcontext(prec=4):
        thirds = numbers.map(lambda x: str(x / 3)).collect()
        merged = numbers.keyBy(lambda _: 0).reduceByKey(lambda a, b: a / 3 + b).mapValues(str).collect()
        numbers.foreach(lambda _: setattr(decimal.getcontext(), "prec", 28))
        after = decimal.getcontext().prec
    yield thirds, merged, after


def case_text_files_in_subfolders(spark, tmp):
    sc = spark.sparkContext
    for name in "top", "a/one", "a/b/two", "p=1/three", "_hidden/no":
        (tmp / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp / name).write_text(name)
    with hadoop(sc, "mapreduce.input.fileinputformat.input.dir.recursive", "true"):
        yield sorted(sc.textFile(str(tmp)).collect())
    with hadoop(sc, "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs", "true"):
        yield lambda: sc.textFile(str(tmp)).collect()
