import functools

import pytest

import acorn_db
from tests.support.differential import assert_translates, translated

LIMIT = 18


def band(kg):
    if kg is None:
        return None
    if kg > 20:
        return "freight"
    return "parcel" if 2 <= kg <= 20 else "letter"


def clamp(value, low=0, *, high=100):
    return low if value < low else high if value > high else value


def with_locals(a, b):
    total = a
    if b:
        total += b
        doubled = total * 2
    if a > 7:
        return doubled  # unbound unless b is true
    return total


def many_branches(x):
    score = 0
    for step in range(20):
        if x > step * 3:
            score += step
    return score


def adder(amount):
    def add(value):
        return clamp(value + amount, high=LIMIT)

    return add


@pytest.mark.parametrize(
    ("function", "inputs", "returns"),
    [
        (band, ["double"], "string"),
        (band, ["int"], "string"),
        (clamp, ["bigint"], "bigint"),
        (with_locals, ["int", "int"], "bigint"),
        (many_branches, ["int"], "int"),
        (adder(5), ["int"], "int"),
        (functools.partial(clamp, high=7), ["double"], "double"),
        (lambda a, b: a or b, ["int", "int"], "int"),
        (lambda a, b: a and not b, ["boolean", "double"], "boolean"),
        (lambda a, b: a is None or (b is not None and a > LIMIT), ["int", "string"], "boolean"),
        (lambda a, b: a == b, ["string", "int"], "boolean"),
        (lambda a: a if a else 0.5, ["int"], "double"),
        (lambda a: (a, a + 1.5), ["int"], "struct<a:int,b:double>"),
    ],
)
def test_agrees_with_cpython(function, inputs, returns):
    assert_translates(function, inputs, returns)


def test_an_unused_result_still_raises():
    def ignoring(a, b):
        _ = a // b
        return 1

    assert assert_translates(ignoring, ["int", "int"], "int").native.guard is not None


def test_branches_cost_their_number_and_not_their_combinations():
    assert len(str(translated(many_branches, ["int"], "int").native)) < 4000


def test_a_guard_that_always_holds_is_dropped():
    assert acorn_db.translate(band, ["double"], "string").guard is None
    assert "IS NOT NULL" in acorn_db.translate(lambda age: age > 18, ["int"], "boolean").guard


def test_a_refusal_names_the_call_and_its_line():
    import difflib

    def similarity(a, b):
        if not a:
            return None
        return difflib.SequenceMatcher(None, a, b).ratio()

    result = acorn_db.translate(similarity, ["string", "string"], "double")
    assert (result.proved, result.sql, result.blockers) == (False, None, ["difflib.SequenceMatcher"])
    assert f"{__file__}:{similarity.__code__.co_firstlineno + 3}" in result.reason


def test_a_binding_is_not_skipped_by_a_test_of_its_own_layer():
    def label(text, x):
        for step in (2, 1):
            if x == x:
                _ = len(text.split(",")[0])
                if x > 10:
                    continue
            if step < 3:
                return None
        return text + str(x + x)

    assert_translates(label, ["string", "double"], "string")
