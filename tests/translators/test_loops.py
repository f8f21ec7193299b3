"""Loops over arguments, whose lengths differ from row to row."""

import pytest

from tests.support.differential import assert_translates, disagreements, translated


def total(xs):
    result = 0
    for x in xs:
        result += x
    return result


def positives(xs):
    kept = []
    for x in xs:
        if x is None or x <= 0:
            continue
        kept.append(x * 2)
    return kept


def first_above(xs, floor):
    for x in xs:
        if x is not None and x > floor:
            return x
    return -1


def until_gap(xs):
    count = 0
    for x in xs:
        if x is None:
            break
        count += 1
    else:
        count = -count
    return count


def running_sums(xs):
    sums, so_far = [], 0
    for x in xs:
        so_far += x or 0
        sums.append(so_far)
    return sums


def largest(xs):
    best = None
    for x in xs:
        if x is not None and (best is None or x > best):
            best = x
    return best


def careful(xs):
    try:
        result = 0
        for x in xs:
            result += 100 // x
    except ZeroDivisionError:
        return None
    return result


def two_lists(xs):
    low, high = [], [0]
    for x in xs:
        (low if x < 3 else high).append(x)
    return len(low) * 10 + len(high)


def checks_only(xs):
    for x in xs:
        if x < 0:
            raise ValueError(x)
    return True


def generated(xs):
    def doubled():
        for x in xs:
            yield x
            yield x

    return [*doubled()]


def grows_as_it_goes(xs):
    for x in xs:
        if x == 1 and len(xs) < 9:
            xs.append(2)
    return len(xs)


@pytest.mark.parametrize(
    ("function", "inputs", "returns"),
    [
        (total, ["array<int>"], "bigint"),
        (total, ["array<double>"], "double"),
        (positives, ["array<bigint>"], "array<bigint>"),
        (positives, ["array<double>"], "array<double>"),
        (first_above, ["array<int>", "int"], "int"),
        (until_gap, ["array<string>"], "int"),
        (running_sums, ["array<int>"], "array<bigint>"),
        (largest, ["array<double>"], "double"),
        (careful, ["array<int>"], "int"),
        (two_lists, ["array<int>"], "int"),
        (checks_only, ["array<int>"], "boolean"),
        (generated, ["array<string>"], "array<string>"),
        (lambda xs: [x for x in xs], ["array<int>"], "array<int>"),  # noqa: C416
        (lambda xs, k: [x + k for x in xs if x], ["array<int>", "int"], "array<bigint>"),
        (lambda rows: [x for row in rows if row for x in row if x != 1], ["array<array<int>>"], "array<int>"),
        (lambda xs, k: None if k is None else [x for x in xs if x == k], ["array<int>", "int"], "array<int>"),
        (lambda rows: [total(row) for row in rows], ["array<array<smallint>>"], "array<int>"),
        (lambda xs: [(r.b, r.a) for r in xs if r], ["array<struct<a:int,b:string>>"], "array<struct<b:string,a:int>>"),
    ],
)
def test_agrees_with_cpython(function, inputs, returns):
    assert_translates(function, inputs, returns)


@pytest.mark.parametrize(
    "use",
    [sum, max, sorted, set, list, lambda v: 0 in v, lambda v: v.count(0), lambda v: v == [0.0], lambda v: v[::-1]],
)
def test_a_list_of_ints_and_floats_is_right_or_stays_in_python(use):
    def function(xs):
        return str(use([x or 0 for x in xs]))

    result = translated(function, ["array<double>"], "string")
    assert result.reason is None or use is not sum
    if result.reason is None:
        assert_translates(function, ["array<double>"], "string", [([0.0, 1.5, None],), ([0.0],)], share=0)


def test_a_loop_that_changes_its_own_list_stays_in_python():
    import acorn_db

    assert "changes what it loops over" in acorn_db.translate(grows_as_it_goes, ["array<int>"], "int").reason


def test_only_short_loops_carry_a_list():
    def running_totals(xs):
        total, totals = 0, []
        for x in xs:
            total += x
            totals.append(total)
        return totals

    signature = ["array<bigint>"], "array<bigint>"
    native = assert_translates(running_totals, *signature).native
    for length, share in [(32, 1), (33, 0)]:
        assert disagreements(running_totals, native, *signature, [(list(range(length)),)]) == ([], share)
