"""A quick share of `random_queries`, and proof that it can fail."""

from dataclasses import replace

import pytest

from acorn_db.cache.predicates.intervals import Domain
from acorn_db.functions.registry import DEFINITIONS
from tests.cache.random_queries import Difference, Tally, differences, episode, failure


def test_the_cache_changes_no_answer():
    tally = Tally()
    assert list(differences(0, 800, tally)) == []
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
