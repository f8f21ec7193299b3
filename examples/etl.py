"""A nightly job in plain PySpark: clean a shop's CSV exports, publish them as Parquet, and report on the result."""

import datetime as dt
import random
import tempfile
from pathlib import Path

from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as F

workspace = tempfile.TemporaryDirectory()
folder, chance = Path(workspace.name), random.Random(7)

# The exports, with their usual faults: repeated and refunded orders, gaps, and unknown customers.
customers_csv = ["id,name,email,country"]
for n, name in enumerate(["ada lovelace", " Bo Chen", '"diaz, cruz"', "ÉMILE ROY", "fay wu ", "gus berg"], 1):
    email = "" if n == 4 else f"user{n}@{chance.choice(['Example.com', 'mail.test'])}"
    customers_csv.append(f"{n},{name},{email},{chance.choice(['no', 'PE', 'In'])}")
orders_csv = ["order_id;customer_id;placed;channel;qty;price"]
for n in range(400):
    placed = dt.datetime(2025, 1, 1) + dt.timedelta(minutes=chance.randrange(90 * 24 * 60))
    channel, qty = chance.choice(["web", "web", "shop", "phone", "n/a"]), chance.choice([-1, 1, 1, 2, 3, 8])
    line = f"{n};{chance.randint(1, 7)};{placed:%d/%m/%Y %H:%M};{channel};{qty};{chance.uniform(2, 90):.2f}"
    orders_csv += [line] * chance.choice([1, 1, 1, 2])
(folder / "customers.csv").write_text("\n".join(customers_csv), encoding="utf-8")
(folder / "orders.csv").write_text("\n".join(orders_csv), encoding="utf-8")

spark = SparkSession.builder.appName("etl").config("spark.sql.session.timeZone", "UTC").getOrCreate()
domain = F.udf(lambda email: email.split("@")[-1].lower() if email else "unknown")


@F.udf("string")
def size_of(qty):
    if qty >= 5:
        return "bulk"
    return "single" if qty == 1 else f"pack of {qty}"


customers = spark.read.csv(str(folder / "customers.csv"), header=True, inferSchema=True).select(
    F.col("id").alias("customer_id"),
    F.initcap(F.trim(F.regexp_replace("name", r"^(\w+), (\w+)$", "$2 $1"))).alias("name"),
    domain("email").alias("domain"),
    F.upper("country").alias("country"),
)
orders = (
    spark.read.options(header=True, sep=";", nullValue="n/a")
    .schema("order_id int, customer_id int, placed string, channel string, qty int, price decimal(8,2)")
    .csv(str(folder / "orders.csv"))
    .dropDuplicates()
    .where(F.col("qty") > 0)
    .fillna({"channel": "other"})
    .withColumn("placed", F.to_timestamp("placed", "dd/MM/yyyy HH:mm"))
    .withColumns({"month": F.month("placed"), "amount": F.col("qty") * F.col("price"), "size": size_of("qty")})
)
print("Orders from unknown customers:", orders.join(customers, "customer_id", "left_anti").count())

history = Window.partitionBy("customer_id").orderBy("placed", "order_id")
sales = (
    orders.join(F.broadcast(customers), "customer_id")
    .withColumn("spent_so_far", F.sum("amount").over(history))
    .withColumn("days_since_last", F.datediff("placed", F.lag("placed").over(history)))
)
sales.write.mode("overwrite").partitionBy("country", "month").parquet(str(folder / "sales"))
print(*sorted(path.relative_to(folder).as_posix() for path in folder.glob("sales/*/*")), sep="\n")

published = spark.read.parquet(str(folder / "sales"))
published.printSchema()
published.where("month = 2").orderBy(F.desc("amount"), "order_id").drop("domain", "price").show(5)
published.groupBy("country").pivot("channel").agg(F.sum("amount")).orderBy("country").show()

published.createOrReplaceTempView("sales")
spark.sql("""
    WITH monthly AS (SELECT month, name, domain, sum(amount) AS spent, avg(days_since_last) AS gap
                     FROM sales GROUP BY ALL)
    SELECT month, name, domain, spent, round(gap, 1), round(100 * spent / total, 2) AS share
    FROM (SELECT *, rank() OVER (PARTITION BY month ORDER BY spent DESC) AS place,
                 sum(spent) OVER (PARTITION BY month) AS total FROM monthly)
    WHERE place <= 2 ORDER BY month, place
""").show(truncate=False)

by_size = published.groupBy("size").agg(F.count("*").alias("orders"), F.avg("price"), F.max("placed")).toPandas()
print(by_size.sort_values("size").to_string(index=False), by_size.dtypes, sep="\n")
spark.stop()
workspace.cleanup()
