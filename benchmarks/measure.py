"""What the benchmarks share: sessions, timing, and a table of ratios against their targets."""

import math
import sys
import time
from decimal import Decimal

import acorn_db

acorn_db.activate()


def session(**settings):
    """A new session. Settings go by their last word: `session(translate="never")`."""
    from pyspark.sql import SparkSession

    keys = {"translate": "udf.translate"}
    conf = {f"spark.acorn.{keys.get(name, f'cache.{name}')}": value for name, value in settings.items()}
    return SparkSession.builder.config(map=conf).create()


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def best_of(repeats, *contenders):
    """The least time of each contender, and its answer. They take turns, so that noise meets them alike."""
    rounds = [[timed(work) for work in contenders] for _ in range(repeats)]
    return [(min(seconds for seconds, _ in runs), runs[-1][1]) for runs in zip(*rounds, strict=True)]


def assert_same(ours, theirs):
    """Rows in any order. The last bits of a float sum are free."""
    ours, theirs = (sorted(map(tuple, rows), key=_rounded) for rows in (ours, theirs))
    assert len(ours) == len(theirs), f"{len(ours)} rows against {len(theirs)}"
    for one, other in zip(ours, theirs, strict=True):
        for a, b in zip(one, other, strict=True):
            assert a == b or _close(a, b), f"{one} against {other}"


def _close(ours, theirs):
    """A quotient or average of decimals is a rounded decimal in Spark, and a double in DuckDB."""
    if isinstance(ours, Decimal) and isinstance(theirs, float):
        return math.isclose(ours, theirs, abs_tol=10.0 ** ours.as_tuple().exponent)
    return isinstance(ours, float) and math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-12)


def _rounded(row):
    return [f"{value:.6g}" if isinstance(value, float) else str(value) for value in row]


def finish(met):
    """`make bench` tells a missed target from a failure by this status."""
    sys.exit(0 if met else 3)


def report(name, ours, baseline, at_most, allowance=0.0):
    """Print one row, and return whether it meets its target."""
    met = ours <= at_most * baseline + allowance
    target = f"{at_most}x" + (f" + {allowance * 1000:.0f} ms" if allowance else "")
    verdict = "" if met else "  MISSED"
    print(f"{name:<44} {ours:8.3f} s {baseline:8.3f} s {ours / baseline:6.2f}x   target {target}{verdict}")
    return met
