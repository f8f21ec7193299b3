"""Four times the depth should take at most eight times as long, from the first step to the last row."""

from measure import best_of, finish, report, session
from pyspark.sql import functions as F


def one_column(frame, rounds):
    for step in range(rounds):
        frame = frame.withColumn("x", (F.col("x") * 3 + step) % 1009).filter(F.col("x") != 2000 + step)
    return frame


def new_columns(frame, rounds):
    for step in range(rounds):
        previous = F.col(f"c{step - 1}" if step else "x")
        frame = frame.withColumn(f"c{step}", previous + 1).filter(F.col(f"c{step}") > -step - 1)
    return frame


def self_joins(frame, rounds):
    for _ in range(rounds):
        other = frame.select("id", (F.col("x") + 1).alias("y"))
        frame = frame.join(other, "id").select("id", ((F.col("x") + F.col("y")) % 1009).alias("x"))
    return frame


def main():
    starts = iter(range(1000))

    def run(build, rounds):
        # Another start each time, so that no plan has been seen before.
        with session() as spark:
            start = next(starts)
            rows = build(spark.range(start, start + 100).withColumn("x", F.col("id")), rounds).collect()
        assert len(rows) == 100

    print(f"{'':<44} {'deep':>10} {'a quarter':>10}")
    met = []
    for build, rounds in [(one_column, 600), (new_columns, 600), (self_joins, 60)]:
        (deep, _), (quarter, _) = best_of(
            3, lambda b=build, n=rounds: run(b, n), lambda b=build, n=rounds: run(b, n // 4)
        )
        met.append(report(f"{build.__name__}, {rounds} rounds", deep, quarter, 8))
    return all(met)


if __name__ == "__main__":
    finish(main())
