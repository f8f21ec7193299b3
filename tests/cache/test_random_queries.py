"""A quick share of `random_queries`, and proof that it can fail."""

from dataclasses import replace

import pytest

from acorn_db.cache.predicates.intervals import Domain
from acorn_db.functions.registry import DEFINITIONS
from tests.cache.random_queries import Difference, Tally, differences, episode, failure


@pytest.mark.parametrize(("first_seed", "queries", "admission"), [(0, 600, "always"), (3, 200, "auto")])
def test_the_cache_changes_no_answer(first_seed, queries, admission):
    """Each policy has its own count of hits, so that one cannot hide that the other stores nothing."""
    assert episode(first_seed)[0]["admission"] == admission
    tally = Tally()
    assert list(differences(first_seed, queries, tally)) == []
    assert tally.hits > 0.3 * tally.queries


@pytest.mark.parametrize(
    "plant",
    [
        lambda patch: patch.setattr(Domain, "__le__", lambda self, other: bool(self & other)),
        lambda patch: patch.setitem(DEFINITIONS, "count", replace(DEFINITIONS["count"], merged_by="max")),
    ],
    ids=["overlap as containment", "counts combined by max"],
)
def test_an_unsound_match_is_caught(monkeypatch, plant):
    plant(monkeypatch)
    failures = (failure(seed, *episode(seed), Tally()) for seed in range(1000, 1010))
    assert any(found and isinstance(found[1], Difference) for found in failures)
