"""A set's order is CPython's own, so only uses that cannot show it translate."""

import functools
import json
import operator
import re
import statistics
from collections import Counter

import pytest

from acorn_db.translators.refusal import Reason
from tests.support.differential import assert_translates, translated

INTS, FLOATS, TEXTS = "array<int>", "array<double>", "array<string>"
WORDS = {"a", "ab", "1"}


def last(xs):
    for x in set(xs):
        found = x
    return found


def unpacked(xs):
    first, *_ = set(xs)
    return first


def first_of_each_parity(xs):
    seen, kept = set(), []
    for x in set(xs):
        if x % 2 not in seen:
            seen.add(x % 2)
            kept.append(x)
    return sum(kept)


def replaced(text):
    for word in WORDS:
        text = text.replace(word, "")
    return text


@pytest.mark.parametrize(
    ("function", "takes", "returns"),
    [
        (lambda xs: list(set(xs)), INTS, INTS),
        (lambda xs: max(set(xs), key=xs.count), INTS, "int"),
        (lambda xs: sorted(set(xs), key=len), TEXTS, TEXTS),
        (lambda xs: next(iter(set(xs))), INTS, "int"),
        (lambda xs: sum(set(xs)), FLOATS, "double"),
        (lambda xs: max(x * 0.0 for x in set(xs)), INTS, "double"),
        (lambda xs: sorted({x * 0.0 for x in set(xs)}), INTS, FLOATS),
        (lambda xs: {x % 2: x for x in set(xs)}, INTS, "map<int,int>"),
        (lambda xs: list(dict.fromkeys(set(xs))), INTS, INTS),
        (lambda xs: Counter(set(xs)).most_common(1)[0][0], INTS, "int"),
        (lambda xs: functools.reduce(operator.sub, set(xs), 0), INTS, "int"),
        (lambda xs: [at for at, x in enumerate(set(xs)) if x], INTS, INTS),
        (lambda xs: [word for x in xs for word in WORDS if word in x], TEXTS, TEXTS),
        (lambda xs: json.dumps(set(xs), default=list), INTS, "string"),
        (lambda m: list(m.keys() - {"a"}), "map<string,int>", TEXTS),
        (lambda s: s + ",".join(WORDS), "string", "string"),
        (lambda s: s + str(list({"x", "y", "z"})), "string", "string"),
        (lambda s: re.sub("|".join(frozenset(WORDS)), "", s), "string", "string"),
        (last, INTS, "int"),
        (unpacked, INTS, "int"),
        (first_of_each_parity, INTS, "int"),
        (replaced, "string", "string"),
    ],
)
def test_a_use_that_can_show_the_order_is_refused(function, takes, returns):
    result = translated(function, [takes], returns)
    assert result.reason is not None
    assert Reason.SET_ORDER in [blocker.reason for blocker in result.blockers]


def test_a_constant_that_holds_a_set_is_not_printed():
    nested = {"words": WORDS}
    assert "`repr` on set" in translated(lambda s: s + str(nested), ["string"], "string").reason


def sorted_in_place(xs):
    distinct = list(set(xs))
    distinct.sort()
    return distinct


def gathered(xs):
    found = []
    for x in set(xs):
        if x:
            found.append(x.strip())
    return sorted(found)


def has_a_word(text):
    for word in WORDS:
        if word in text:
            return "some"
    return "none"


@pytest.mark.parametrize(
    ("function", "takes", "returns"),
    [
        (lambda xs: len(list(set(xs))) + sum(set(xs)) + max(set(xs)), INTS, "bigint"),
        (lambda xs: sorted(set(xs), reverse=True), FLOATS, FLOATS),
        (lambda xs: sorted({x % 3 for x in set(xs)}), INTS, INTS),
        (lambda xs: statistics.median(set(xs)), "array<smallint>", "double"),
        (lambda xs: sum(word in x for x in xs for word in WORDS), TEXTS, "int"),
        (lambda xs: any(any(word in x for x in xs) for word in WORDS), TEXTS, "boolean"),
        (lambda s: all(map(str.isdigit, set(s))), "string", "boolean"),
        (lambda s: sum(len(re.findall(word, s)) for word in WORDS) > 0, "string", "boolean"),
        (lambda s: s.startswith(tuple(WORDS)), "string", "boolean"),
        (lambda s: s + "".join(sorted(WORDS)) + max(WORDS), "string", "string"),
        (sorted_in_place, TEXTS, TEXTS),
        (gathered, TEXTS, TEXTS),
        (has_a_word, "string", "string"),
    ],
)
def test_a_use_that_is_blind_to_the_order_translates(function, takes, returns):
    assert_translates(function, [takes], returns, share=0.8)


def first_negative(xs):
    for x in set(xs):
        if x < 0:
            return x
    return 0


def first_to_raise(xs):
    try:
        return sum(1 // (x - 8) + [0][x] for x in set(xs))
    except ZeroDivisionError:
        return -1
    except IndexError:
        return -2


def first_of_two_ways_out(xs):
    for x in set(xs):
        if x == 1:
            return 1
        if x == 8:
            return 8
    return 0


def count_before_one(xs):
    passed = []
    for x in set(xs):
        if x == 1:
            break
        passed.append(x)
    return len(passed)


@pytest.mark.parametrize("function", [first_negative, first_to_raise, first_of_two_ways_out, count_before_one])
def test_rows_that_leave_a_loop_over_a_set_go_to_python(function):
    rows = [([1, 8],), ([8, 1],), ([-1, -8],), ([-8, -1],), ([0],), ([0, 0],)]
    assert_translates(function, [INTS], "int", rows, edges=False, share=0.3)
