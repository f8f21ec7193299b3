"""Reuse that must be found, and reuse that must be refused. The answers in `recorded/` are real Spark's."""

import json
import math
from pathlib import Path

import pytest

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
def test_trap(session, shop, tmp_path, policy, case, expected):
    check(case, expected, session(admission=policy, translate=policy), shop, tmp_path)
