"""The intervals that the cache gives a predicate hold just the values on which the back end finds it true."""

import datetime as dt
import math
from decimal import Decimal

import pytest

from acorn_db.cache.predicates.intervals import constraint_of
from acorn_db.cache.predicates.ordinals import ordinal
from acorn_db.ir.expr import Ref
from acorn_db.optimizer.canonicalize import canonical
from acorn_db.sql import functions as F

NEAR = [math.nextafter(x, to) for x in (0.0, 0.1, 0.3, 1.0, 3.0) for to in (-math.inf, x, math.inf)]
DAYS = [dt.date(year, 1, 1) + dt.timedelta(n) for year in (1600, 1900, 2024) for n in (-1, 0, 6, 7, 58, 59, 60, 90, 91)]
TIMES = [dt.datetime.combine(day, time, dt.UTC) for day in DAYS[9:] for time in (dt.time.min, dt.time.max)]
CASES = {
    "double": (
        [*NEAR, -0.0, math.nan, math.inf, -math.inf, 1e308, 1e-17],
        ["v * 3 ? 0.3D", "v + 1 ? 1", "v / 3 ? 1", "v - 0.1D ? 0", "v * 2 ? 1e308"],
    ),
    "bigint": (
        [-(2**63), -1, 0, 1, 2, 3, 2**53, 2**53 + 1, 2**63 - 1],
        ["v ? 1.5D", "v / 2 ? 1", "v ? 2.5", "v ? 9007199254740992D"],
    ),
    "decimal(6,2)": (
        [Decimal(n) / 100 for n in (-1, 0, 9, 10, 11, 29, 30, 31)],
        ["v ? 0.1D", "v ? 0.295", "v * 3D ? 0.3D"],
    ),
    "date": (
        DAYS,
        [
            *("year(v) ? 1900", "year(v) ? 2024", "date_add(v, 1) ? '2024-03-01'", "datediff(v, '2024-01-01') ? 7"),
            *(f"trunc(v, '{unit}') ? '2024-01-01'" for unit in ("week", "MM", "quarter", "year")),
            *("trunc(v, 'month') ? '2024-02-15'", "v ? timestamp'2024-01-01 12:00'"),
        ],
    ),
    "timestamp": (TIMES, ["year(v) ? 1900", "to_date(v) ? '2024-02-29'", "date_trunc('month', v) ? '2024-03-01'"]),
}
AS_STORED = {"date": "unix_date(v)", "timestamp": "unix_micros(v)"}


@pytest.mark.parametrize("kind", CASES)
def test_a_domain_is_where_the_predicate_holds(spark, kind):
    spark.conf.set("spark.sql.session.timeZone", "UTC")
    values, patterns = CASES[kind]
    frame = spark.createDataFrame([(value,) for value in values], f"v {kind}")
    tests = [pattern.replace("?", op) for pattern in patterns for op in ("<", "<=", "=", "!=", ">")]
    rows = frame.selectExpr(AS_STORED.get(kind, "v"), *tests).collect()
    for position, test in enumerate(tests, 1):
        (predicate,) = canonical(frame.select(F.expr(test))._relation.plan).expressions
        constraint = constraint_of(predicate)
        assert isinstance(constraint.subject, Ref), test
        for row in rows:
            place = 0, ordinal(row[0], constraint.subject.type), 0
            assert sum(cut <= place for cut in constraint.domain.cuts) % 2 == row[position], (test, row[0])
