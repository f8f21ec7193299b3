"""`translate=auto` against the better of `always` and `never`. Every run has a new function, so pays for its proof."""

import datetime as dt
import itertools
import tempfile
from functools import partial

from measure import assert_same, best_of, finish, report, session
from plain import plain_duckdb
from pyspark.sql import functions as F

SIZES = [10, 1_000, 10_000, 100_000, 1_000_000, 10_000_000]
_salts = itertools.count(-1, -1)


def cheap(salt):
    return F.udf(lambda n: n * 2 + 1 if n > salt else 0, "long")("n")


def dear(salt):
    def weekday(text):
        day = dt.datetime.strptime(text.strip(), "%Y-%m-%d")
        return day.weekday() if day.year > salt else 0

    return F.udf(weekday, "long")("day")


def mostly_outside_its_guard(salt):
    return F.udf(lambda n: n if n % 20 == 0 and n > salt else len(n.to_bytes(8, "big")), "long")("n")


def main(folder):
    sessions = {setting: session(translate=setting, admission="never") for setting in ("auto", "always", "never")}

    def run(setting, udf, file):
        return sessions[setting].read.parquet(file).agg(F.sum(udf(next(_salts)))).collect()

    print(f"{'':<44} {'auto':>10} {'the better':>10}")
    met = True
    for rows in SIZES:
        file = f"{folder}/{rows}.parquet"
        columns = "range AS n, CAST(DATE '2000-01-01' + CAST(range % 9000 AS INTEGER) AS VARCHAR) AS day"
        plain_duckdb().execute(f"COPY (SELECT {columns} FROM range({rows})) TO '{file}'")
        for udf in (cheap, dear, mostly_outside_its_guard):
            # Python would take a minute over these, and has long lost.
            settings = list(sessions)[: 2 if udf is dear and rows > 1_000_000 else 3]
            (auto, ours), *others = best_of(3, *(partial(run, setting, udf, file) for setting in settings))
            for _, theirs in others:
                assert_same(ours, theirs)
            name = f"{udf.__name__.replace('_', ' ')}, {rows:,} rows"
            met &= report(name, auto, min(seconds for seconds, _ in others), 1.15, 0.010)
    return met


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        finish(main(scratch))
