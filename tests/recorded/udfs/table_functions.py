"""`spark.tvf`, users' table functions, and accumulators."""

from pyspark.accumulators import AccumulatorParam
from pyspark.sql import functions as F
from pyspark.sql import types as T


def texts(spark):
    return spark.createDataFrame([(1, "a b"), (1, "c"), (2, ""), (3, None)], "k int, s string")


def active(spark):
    """A table function runs in the active session, whose own frames these must be."""
    return spark.getActiveSession() or spark


def case_generators(spark, tmp):
    yield spark.tvf.explode(F.array(F.lit(1), F.lit(None)))
    yield spark.tvf.posexplode_outer(F.lit(None).cast("map<int,int>"))
    yield spark.tvf.inline(F.array(F.struct(F.lit(1).alias("a"))))
    yield spark.tvf.stack(F.lit(2), F.lit(1), F.lit(2), F.lit(3))
    yield spark.tvf.json_tuple(F.lit('{"a": 1}'), F.lit("a"), F.lit("b"))
    yield texts(spark).lateralJoin(spark.tvf.explode(F.split(F.col("s").outer(), " ")))
    for text in ('{"b": 1, "a": [null]}', "[true, null]", "1", None):
        variant = F.parse_json(F.lit(text).cast("string"))
        yield spark.tvf.variant_explode(variant).select("pos", "key", F.to_json("value"))
        yield spark.tvf.variant_explode_outer(variant).select("pos", "key", F.to_json("value"))


def case_classes(spark, tmp):
    @F.udtf(returnType="word string, n int")
    class Words:
        def eval(self, text, factor=1):
            for word in (text or "").split():
                yield word, len(word) * factor

    spark = active(spark)
    yield Words(F.lit("a bc"), factor=F.lit(2))
    yield Words(F.lit(None))
    yield texts(spark).lateralJoin(Words(F.col("s").outer()))
    spark.udtf.register("words", Words)
    yield spark.sql("SELECT * FROM words('x yz', factor => 3)")
    yield spark.sql("SELECT k, word FROM {t}, LATERAL words(s)", t=texts(spark))


def case_results(spark, tmp):
    def giving(*rows, arrow=None):
        class Rows:
            def eval(self):
                yield from rows

        return lambda: F.udtf(Rows, returnType="a int, b string", useArrow=arrow)()

    for arrow in (None, False, True):
        yield giving((1, "x"), [None, None], None, arrow=arrow)
        yield giving((1, 2), arrow=arrow)
        yield giving((1.5, "x"), arrow=arrow)
        yield giving(("1", "x"), arrow=arrow)
        yield giving((1,), arrow=arrow)
    yield lambda: F.udtf(type("Empty", (), {}), returnType="a int")
    yield lambda: F.udtf(type("Untyped", (), {"eval": None}))


def case_tables(spark, tmp):
    @F.udtf(returnType="seen string")
    class Gather:
        def __init__(self):
            self.seen = []

        def eval(self, row, stop):
            if row.s == stop:
                raise F.SkipRestOfInputTableException("enough")
            self.seen.append(str(row.s))

        def terminate(self):
            yield ("/".join(self.seen),)

    frame = texts(active(spark))
    yield Gather(frame.asTable().partitionBy("k").orderBy(F.col("s").desc()), F.lit("-"))
    yield Gather(frame.asTable().withSinglePartition().orderBy("s"), F.lit("c"))
    yield Gather(frame.filter("k > 9").asTable().partitionBy("k"), F.lit("c"))


def case_analyze(spark, tmp):
    @F.udtf
    class Named:
        @staticmethod
        def analyze(name, value):
            return F.AnalyzeResult(T.StructType().add(name.value, value.dataType, False))

        def eval(self, name, value):
            yield (value,)

    yield Named(F.lit("price"), F.lit(1.5))


def case_accumulators(spark, tmp):
    class Sets(AccumulatorParam):
        def zero(self, value):
            return set()

        def addInPlace(self, value1, value2):
            return value1 | value2

    count, seen = spark.sparkContext.accumulator(10), spark.sparkContext.accumulator({"start"}, Sets())

    def note(row):
        nonlocal count
        count += row.k
        seen.add({str(row.s)})

    texts(spark).foreach(note)
    yield count.value, sorted(seen.value), str(count)

    @F.udf("long")
    def counted(n):
        count.add(1)
        return n + 1

    count.value = 0
    texts(spark).select("k").write.parquet(str(tmp / "t"))
    frame = spark.read.parquet(str(tmp / "t")).select(counted("k"))
    for _ in range(3):
        frame.collect()
        yield count.value
    yield spark.range(1).select(F.udf(lambda: count.value)())
    yield lambda: isinstance(spark.sparkContext.accumulator(1.5).value, float)
