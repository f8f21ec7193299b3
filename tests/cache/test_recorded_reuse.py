"""Reuse that must be found, and reuse that must be refused. The answers in `recorded/` are real Spark's."""

import functools
import json
import math
from pathlib import Path

import pytest

from tests.cache.conftest import wait_for_the_file_clock
from tests.cache.random_queries import ANYTHING_PAYS
from tests.cache.recorded import cache_hits, cache_traps


def cases_in(module):
    answers = json.loads(Path(module.__file__).with_suffix(".json").read_text())
    cases = {name: case for name, case in vars(module).items() if name.startswith(("hit_", "trap_"))}
    return [pytest.param(case, answers[name], id=name) for name, case in cases.items()]


def plain(value):
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and math.isfinite(value):
        return float(f"{value:.12g}")
    return value if value is None or isinstance(value, int | str) else {"repr": repr(value)}


def check(case, expected, spark, data, tmp):
    ordered = case.__doc__.endswith("[ordered]")
    for frame, wanted in zip(case(spark, data, tmp), expected, strict=True):
        rows = plain(frame.collect())
        assert json.dumps([plain(frame.dtypes), rows if ordered else sorted(rows, key=repr)]) == json.dumps(wanted)


@pytest.mark.parametrize(("case", "expected"), cases_in(cache_hits))
def test_hit(eager, shop, tmp_path, case, expected):
    check(case, expected, eager, shop, tmp_path)
    assert eager.acorn.last_query.cache_hits
    assert eager.acorn.last_query.files_read == []


@pytest.mark.parametrize("policy", ["always", "auto"])
@pytest.mark.parametrize(("case", "expected"), cases_in(cache_traps))
def test_trap(session, shop, tmp_path, monkeypatch, policy, case, expected):
    """A trap tempts only a cache that holds something, so `auto` is made to treat these small tables as large ones."""
    for module, constants in ANYTHING_PAYS.items():
        for name, value in constants.items():
            monkeypatch.setattr(module, name, value)
    spark, entries_before = session(admission=policy, translate=policy), []

    @functools.wraps(case)
    def watched(*arguments):
        for frame in case(*arguments):
            if policy == "auto":
                wait_for_the_file_clock()
            entries_before.append(len(spark.acorn.cache.entries()))
            yield frame

    check(watched, expected, spark, shop, tmp_path)
    assert any(entries_before), "no query met an entry"
