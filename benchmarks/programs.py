"""Each workload as a PySpark program, for whichever library answers to that name.

With `hints`, frames are cached and checkpointed by hand. With `native`, the two UDF workloads use Spark SQL instead.
"""

import sys
from dataclasses import dataclass

import queries
from datasets import EDGES, POINTS, ROOT, spark_views, tpc, tpc_query
from pyspark.sql import functions as F

sys.path.insert(0, str(ROOT / "examples"))

from belief_propagation import belief_propagation
from connected_components import connected_components
from kmeans import kmeans
from pagerank import pagerank


@dataclass(frozen=True)
class Style:
    hints: bool = False
    native: bool = False

    def keep(self, frame):
        if not self.hints:
            return frame
        return frame.localCheckpoint() if hasattr(type(frame), "localCheckpoint") else frame.cache()


def warm_up(spark, size):
    """Starts the engine's threads, compilers and Python workers, on other data."""
    rows = spark.range(size).withColumn("k", F.col("id") % 9)
    rows.join(rows.groupBy("k").agg(F.sum("id").alias("total")), "k").agg(F.max("total")).collect()
    if hasattr(F, "udf"):
        rows.agg(F.sum(F.udf(lambda n: n // 2, "long")("id"))).collect()


def numeric_udf(spark, style):
    def charge(line, amount, rate):
        if line > 5:
            return amount * (1 - rate)
        return amount * (1 - rate) + 2.5 if rate < 0.05 else amount + line % 3

    line, amount, rate = F.col("l_linenumber"), *(F.col(c).cast("double") for c in ("l_extendedprice", "l_discount"))
    if style.native:
        net = amount * (1 - rate)
        value = F.when(line > 5, net).when(rate < 0.05, net + 2.5).otherwise(amount + line % 3)
    else:
        value = F.udf(charge, "double")(line, amount, rate)
    return spark.read.parquet(str(tpc()["lineitem"])).groupBy("l_returnflag").agg(F.sum(value)).collect()


def text_udf(spark, style):
    if style.native:
        text = F.trim("l_comment")
        has_index = hasattr(F, "substring_index")
        word = F.upper(F.substring_index(text, " ", 1) if has_index else F.split_part(text, F.lit(" "), F.lit(1)))
    else:
        word = F.udf(lambda comment: comment.strip().split(" ")[0].upper())("l_comment")
    return spark.read.parquet(str(tpc()["lineitem"])).groupBy(word.alias("word")).count().collect()


def _answers(spark, texts):
    return [(number, *row) for number, text in enumerate(texts) for row in spark.sql(text).collect()]


def tpch(spark, style):
    spark_views(spark, tpc())
    return _answers(spark, map(tpc_query, range(1, 23)))


def unrelated(spark, style):
    spark_views(spark, tpc())
    return _answers(spark, queries.UNRELATED)


def drill_down(spark, style):
    spark_views(spark, tpc())
    if style.hints:
        style.keep(spark.sql(f"SELECT {queries.COLUMNS} FROM {queries.JOIN}")).createOrReplaceTempView("joined")
    return _answers(spark, [text.format("joined" if style.hints else queries.JOIN) for text in queries.drill_down()])


def tiny(spark, style):
    def one(seed):
        owners = spark.createDataFrame(queries.people(seed), "id int, age int")
        animals = spark.createDataFrame(queries.pets(seed), "owner int, kind string")
        grown = owners.join(animals, owners["id"] == animals["owner"]).filter(F.col("age") + seed > 25 + seed)
        return grown.groupBy("kind").agg(F.sum("age"), F.count("*")).collect()

    return [(seed, *row) for seed in range(100) for row in one(seed)]


def components(spark, style):
    return connected_components(spark.read.parquet(str(EDGES)), keep=style.keep).groupBy("component").count().collect()


def _by_bucket(frame, column):
    return frame.groupBy(frame["id"] % 100).sum(column).collect()


def beliefs(spark, style):
    return _by_bucket(belief_propagation(spark.read.parquet(str(EDGES)), keep=style.keep)[0], "belief")


def ranks(spark, style):
    return _by_bucket(pagerank(spark.read.parquet(str(EDGES)), keep=style.keep)[0], "rank")


def centres(spark, style):
    return kmeans(spark.read.parquet(str(POINTS)), keep=style.keep)[0].collect()


TPCDS_VARIANTS = {
    14: """SELECT i_category_id, sum(ws_quantity * ws_list_price), count(*) FROM web_sales, item, date_dim
        WHERE ws_item_sk IN (SELECT ss_item_sk FROM cross_items) AND ws_item_sk = i_item_sk
            AND ws_sold_date_sk = d_date_sk AND d_year = 2000 AND d_moy = 12
        GROUP BY 1 HAVING sum(ws_quantity * ws_list_price) > (SELECT average_sales FROM avg_sales)""",
    23: """SELECT d_moy, sum(cs_quantity * cs_list_price) FROM catalog_sales, date_dim
        WHERE cs_sold_date_sk = d_date_sk AND d_year = 2001 AND cs_item_sk IN (SELECT item_sk FROM frequent_ss_items)
            AND cs_bill_customer_sk IN (SELECT c_customer_sk FROM best_ss_customer) GROUP BY 1""",
    24: """SELECT s_store_name, i_size, sum(netpaid) FROM ssales WHERE i_color IN ('saddle', 'chiffon') GROUP BY 1, 2
        HAVING sum(netpaid) > (SELECT 0.1 * avg(netpaid) FROM ssales)""",
    39: """SELECT a.w_warehouse_sk, count(*), max(b.cov) FROM inv a, inv b WHERE a.i_item_sk = b.i_item_sk
        AND a.w_warehouse_sk = b.w_warehouse_sk AND a.d_moy = 1 AND b.d_moy = 2 AND a.cov > 1.5 GROUP BY 1""",
}


def tpcds(spark, style):
    """Four queries, each followed by another over its CTEs. In their texts, only the last SELECT starts a line."""
    spark_views(spark, tpc("tpcds"))
    texts = {number: tpc_query(number, "tpcds") for number in TPCDS_VARIANTS}
    pairs = [(text, f"{text.rpartition(chr(10) + 'SELECT')[0]} {TPCDS_VARIANTS[n]}") for n, text in texts.items()]
    return _answers(spark, [text for pair in pairs for text in pair])
