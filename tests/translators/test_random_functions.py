import pytest

from acorn_db.engine.udfs.translation import attempt
from acorn_db.translators.intrinsics.registry import OPERATORS
from tests.translators.random_functions import outcome


def test_random_functions_agree_with_cpython():
    outcomes = [outcome(seed) for seed in range(150)]
    assert [shown for verdict, shown in outcomes if verdict == "wrong"] == []
    assert sum(verdict == "native" for verdict, _ in outcomes) >= 0.7 * len(outcomes)


@pytest.mark.parametrize(("family", "share"), [("classes", 0.25), ("sets", 0.4)])
def test_random_uses_of_objects_agree_with_cpython(family, share):
    outcomes = [outcome(seed, family) for seed in range(120)]
    assert [shown for verdict, shown in outcomes if verdict == "wrong" or "translator failed" in shown] == []
    assert sum(verdict == "native" for verdict, _ in outcomes) >= share * len(outcomes)


def test_a_fault_that_z3_cannot_see_is_caught(monkeypatch):
    """Reading `<` as `<=` misleads both sides of the proof alike."""
    monkeypatch.setitem(OPERATORS, "lt", OPERATORS["le"])
    attempt.cache_clear()
    try:
        assert any(outcome(seed)[0] == "wrong" for seed in range(300))
    finally:
        attempt.cache_clear()
