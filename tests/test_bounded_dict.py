"""A bounded dictionary drops the key that was assigned longest ago."""

from acorn_db.bounded_dict import BoundedDict


def test_assigning_renews_a_key_and_reading_does_not():
    recent = BoundedDict(2)
    recent["a"], recent["b"] = 1, 2
    recent["a"] = 3
    assert (recent["b"], recent.evicted) == (2, 0)
    recent["c"] = 4
    assert (list(recent.items()), recent.evicted) == ([("a", 3), ("c", 4)], 1)


def test_an_update_stays_within_the_limit():
    recent = BoundedDict(2)
    recent.update({number: number for number in range(5)})
    assert (list(recent), recent.evicted) == ([3, 4], 3)
