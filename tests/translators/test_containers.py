"""Lists, tuples, rows, dicts and sets, and the builtins over them."""

# ruff: noqa: B905, C4, RUF007, RUF017, SIM118
import datetime
import functools
import itertools
import math
import operator
import random
import statistics
from collections import Counter, namedtuple

import pytest

from acorn_db.datatypes.ddl import parse_type
from acorn_db.sql import Row, SparkSession
from tests.support.differential import assert_translates, edge_rows, translated

INTS, FLOATS, TEXTS, LONGS = "array<int>", "array<double>", "array<string>", "array<bigint>"
COUNTS, PERSON = "map<string,int>", "struct<name:string,age:int>"
PEOPLE = f"array<{PERSON}>"
Point = namedtuple("Point", "x y")
Pair = Row("left", "right")


def cases(*each):
    return pytest.mark.parametrize(
        ("function", "inputs", "returns"), each, ids=[f"line{case[0].__code__.co_firstlineno}" for case in each]
    )


def check(function, inputs, returns, share=0.5):
    rows = edge_rows([parse_type(kind) for kind in inputs], limit=400)
    assert_translates(function, inputs, returns, rows, edges=False, share=share)


def catching(function):
    def caught(*args):
        try:
            return function(*args)
        except (IndexError, KeyError):
            return -1
        except ValueError:
            return -2
        except TypeError:
            return -3

    return caught


def edited(xs, i):
    xs.insert(i, 5)
    xs += [1, 2]
    xs[-2] = xs.pop()
    xs.reverse()
    del xs[0]
    return xs


def edited_display(a, i):
    xs = [a, 1, 2]
    xs[i] = 9
    ys = xs.copy()
    ys.remove(9)
    xs.clear()
    return xs + ys


def sorted_in_place(xs):
    xs.sort(key=abs, reverse=True)
    return xs


def copied_by_a_slice(x):
    original = [1, 2]
    copy = original[:]
    copy.append(x)
    return original + copy


def starred(xs):
    first, *rest, last = xs
    return [last, *rest, first]


@cases(
    (lambda xs: xs[-1], [FLOATS], "double"),
    (catching(lambda xs, i: xs[i]), [INTS, "bigint"], "int"),
    (catching(lambda i: [10, None, 30][i]), ["bigint"], "int"),
    (lambda b: ("no", "yes")[b], ["boolean"], "string"),
    (lambda xs, i, j: xs[i:j], [INTS, "bigint", "bigint"], INTS),
    (lambda xs, i, j: xs[i:j:-2], [INTS, "tinyint", "tinyint"], INTS),
    (lambda xs: xs[::-1] + xs[1::2], [TEXTS], TEXTS),
    (lambda xs, x: x in xs, [TEXTS, "string"], "boolean"),
    (lambda xs, x: x in xs, [FLOATS, "double"], "boolean"),
    (lambda xs, x: x in xs, [FLOATS, "int"], "boolean"),
    (lambda x: x in (1, 2.5, "a", None), ["double"], "boolean"),
    (catching(lambda xs, x: xs.index(x) * 10 + xs.count(x)), [INTS, "tinyint"], "int"),
    (lambda xs, n: xs * (n % 5 - 1) + 2 * [n], [INTS, "int"], INTS),
    (lambda a, b: [a == b, a != [], a[:1] == [1], a == tuple(a)], [INTS, INTS], "array<boolean>"),
    (lambda a, b: a == b, [FLOATS, FLOATS], "boolean"),
    (lambda a, b: tuple(a) < tuple(b), [INTS, INTS], "boolean"),
    (lambda a, b: (a, b) >= (1, 2.5), ["int", "double"], "boolean"),
    (edited, [INTS, "int"], INTS),
    (edited_display, ["int", "tinyint"], INTS),
    (sorted_in_place, [INTS], INTS),
    (copied_by_a_slice, ["int"], INTS),
    (starred, [TEXTS], TEXTS),
)
def test_sequences(function, inputs, returns):
    check(function, inputs, returns)


@cases(
    (lambda p: (p["age"], p[0], "age" in p, len(p.__fields__)), [PERSON], "struct<a:int,b:string,c:boolean,d:int>"),
    (lambda p: {**p.asDict(), "age": 1}, [PERSON], PERSON),
    (lambda p: p.asDict(True)["all"][0]["age"], [f"struct<all:{PEOPLE}>"], "int"),
    (catching(lambda p, name: p[name]), ["struct<a:int,ab:int>", "string"], "int"),
    (lambda a, b: Row(name=a, age=b), ["string", "int"], PERSON),
    (lambda a, b: Pair(a, b).right, ["string", "int"], "int"),
    (lambda a: Point(a, 1)._replace(y=a)._asdict()["y"], ["int"], "int"),
    (lambda p: getattr(p, "age", 0) if hasattr(p, "name") else getattr(p, "size", 7), [PERSON], "int"),
    (lambda x: [isinstance(x, int | float), type(x) is int, callable(x)], ["int"], "array<boolean>"),
)
def test_records(function, inputs, returns):
    check(function, inputs, returns)


def changed_map(m, key):
    copy = m.copy()
    keys = copy.keys()
    copy[key] = 1
    copy.setdefault("a", 2)
    copy.update(z=len(keys))
    copy.pop("", None)
    return copy


def tally(words):
    counts = {}
    for word in words:
        counts[word] = counts.get(word, 0) + 1
    return counts


def default_is_the_list_itself(key):
    spare = []
    found = {"a": [1]}.get(key, spare)
    spare.append(2)
    return found


@cases(
    (lambda m, k: m.get(k, -1), [COUNTS, "string"], "int"),
    (catching(lambda m, k: m[k]), [COUNTS, "string"], "int"),
    (lambda m, k: [k in m, 1 in m.values(), k in m.keys(), m == {}, bool(m)], [COUNTS, "string"], "array<boolean>"),
    (lambda a, b: a == b, [COUNTS, COUNTS], "boolean"),
    (lambda m: [(v, k) for k, v in m.items()], [COUNTS], "array<struct<v:int,k:string>>"),
    (lambda m: {k + "!": v for k, v in m.items() if v}, [COUNTS], COUNTS),
    (lambda a, b: {**a, **b} | {"a": 0}, [COUNTS, COUNTS], COUNTS),
    (lambda ks, vs: dict(zip(ks, vs)), [TEXTS, INTS], COUNTS),
    (lambda k, v: {k: v, "a": 1}, ["string", "int"], COUNTS),
    (lambda xs: list(dict.fromkeys(xs)), [INTS], INTS),
    (lambda x: {1: "one", 2.5: "more", None: "none"}.get(x), ["double"], "string"),
    (lambda a, b: {(1, "a"): 1, (0, ""): 2}.get((a, b), 0), ["tinyint", "string"], "int"),
    (lambda m: max(m, key=m.get, default=None), [COUNTS], "string"),
    (lambda xs: Counter(xs).most_common(2), [TEXTS], "array<struct<k:string,n:int>>"),
    (lambda xs: Counter(xs)["a"], [TEXTS], "int"),
    (changed_map, [COUNTS, "string"], COUNTS),
    (default_is_the_list_itself, ["string"], INTS),
)
def test_dicts(function, inputs, returns):
    check(function, inputs, returns)


def first_seen(xs):
    seen, kept = set(), []
    for x in xs:
        if x not in seen:
            seen.add(x)
            kept.append(x)
    return kept


def changed_set(xs, x):
    held = {1, x}
    held |= set(xs)
    held.discard(2)
    held -= {0}
    return sorted(held)


@cases(
    (lambda xs: len(set(xs)), [FLOATS], "int"),
    (lambda xs: sorted({x % 3 for x in xs}), [INTS], INTS),
    (lambda a, b, x: x in {a, b, 1}, ["tinyint", "tinyint", "tinyint"], "boolean"),
    (lambda a, b: sorted(set(a).difference(b)), [TEXTS, TEXTS], TEXTS),
    (lambda a, b: [len(set(a) & set(b)), len(set(a) | set(b)), len(set(a) ^ set(b))], [INTS, INTS], INTS),
    (lambda xs: [len({"a", "A"}.intersection(xs)), len({"a", ""} - frozenset(xs))], [TEXTS], INTS),
    (
        lambda a, b: [set(a) <= set(b), set(a) == set(b), set(a) > {1}, {1}.isdisjoint(a)],
        [INTS, INTS],
        "array<boolean>",
    ),
    (lambda m, ks: sorted(m.keys() - ks), [COUNTS, TEXTS], TEXTS),
    (first_seen, [TEXTS], TEXTS),
    (changed_set, [INTS, "int"], INTS),
)
def test_sets(function, inputs, returns):
    check(function, inputs, returns)


def changed_before_it_is_read(xs):
    numbered = enumerate(xs)
    xs.append(7)
    return [i for i, _ in numbered]


@cases(
    (lambda xs: [b - a for a, b in zip(xs, xs[1:])], [INTS], LONGS),
    (lambda xs: [i * x for i, x in enumerate(xs, 1)], [INTS], LONGS),
    (lambda a, b: list(map(operator.add, a, b)), [FLOATS, FLOATS], FLOATS),
    (lambda xs: list(filter(None, reversed(xs))), [TEXTS], TEXTS),
    (lambda xs: [xs[i] for i in range(len(xs) - 1, -1, -2)], [INTS], INTS),
    (lambda a, b, c: len(range(a, b, c)), ["tinyint", "tinyint", "tinyint"], "int"),
    (lambda x, n: [x in range(1, 19), x in range(n, -9, -3)], ["tinyint", "tinyint"], "array<boolean>"),
    (lambda xs: next((x for x in xs if x and x > 2), -1), [INTS], "int"),
    (lambda xs: next(iter(xs), None), [TEXTS], "string"),
    (lambda xs: list(itertools.chain([0], itertools.chain.from_iterable(xs))), [f"array<{INTS}>"], INTS),
    (catching(lambda xs: len([zip(xs)])), [INTS], "int"),
    (changed_before_it_is_read, [INTS], INTS),
)
def test_iterators(function, inputs, returns):
    check(function, inputs, returns)


@cases(
    (catching(lambda xs: sum(xs)), [LONGS], "bigint"),
    (lambda xs: sum(xs), [FLOATS], "double"),
    (lambda xs: sum(xs, 1) / len(xs), [FLOATS], "double"),
    (lambda xs: sum(x is None for x in xs), [TEXTS], "int"),
    (lambda a, b, c: sum([a, b, 1, c]), ["double", "double", "double"], "double"),
    (lambda xs: sum(xs, []), [f"array<{INTS}>"], INTS),
    (lambda xs: [any(xs), all(xs), any(x == 1 for x in xs)], [FLOATS], "array<boolean>"),
    (catching(lambda xs: max(xs)), [INTS], "int"),
    (lambda xs: [min(xs), max(xs)], [FLOATS], FLOATS),
    (lambda xs: max(xs, key=len, default="none"), [TEXTS], "string"),
    (lambda a, b: min(a, b, 3, key=abs), ["int", "int"], "int"),
    (lambda ps: min(ps, key=operator.attrgetter("age", "name")), [PEOPLE], PERSON),
    (lambda xs: sorted(xs), [FLOATS], FLOATS),
    (lambda xs, down: sorted(xs, reverse=down), [TEXTS, "boolean"], TEXTS),
    (lambda ps: sorted(ps, key=operator.itemgetter(1), reverse=True), [PEOPLE], PEOPLE),
    (lambda a, b: sorted([a, b, 2])[1], ["int", "int"], "int"),
    (lambda xs: functools.reduce(lambda a, b: a + b, xs, []), [f"array<{INTS}>"], INTS),
    (lambda xs: functools.reduce(operator.mul, xs), [FLOATS], "double"),
    (lambda xs: statistics.mean(xs), [INTS], "string"),
    (lambda xs: statistics.median(xs), [FLOATS], "double"),
)
def test_reductions(function, inputs, returns):
    check(function, inputs, returns)


def test_floats_are_summed_ranked_and_sorted_as_this_python_does():
    chance = random.Random(0)
    pool = [0.0, -0.0, 0.1, 1.0, -1.0, 1e100, -1e100, 1e16, 5908.0, 1.7e308, math.inf]
    rows = [(chance.choices(pool, k=chance.randrange(1, 60 if n % 9 == 0 else 7)),) for n in range(600)]
    assert_translates(
        lambda xs: [float(sum(xs)), sum(xs, 0.5), min(xs), max(xs), *sorted(xs), *sorted(xs, key=abs, reverse=True)],
        [FLOATS],
        FLOATS,
        rows,
        share=0.9,
    )


def reads_ahead(xs):
    for i, x in enumerate(xs):
        if i + 1 < len(xs):
            xs[i + 1] = x
    return xs


def feeds_itself(xs):
    xs.extend(filter(lambda x: x not in xs[1:], xs))
    return xs


def empty_sum_is_its_start(xs):
    result = sum([], xs)
    xs.append(1)
    return result


@pytest.mark.parametrize("function", [reads_ahead, feeds_itself, empty_sum_is_its_start])
def test_changing_a_list_that_something_else_follows_stays_in_python(function):
    assert translated(function, [INTS], INTS).reason


def test_a_loop_that_reads_the_dict_it_fills_stays_in_python():
    assert "faster in Python" in translated(tally, [TEXTS], COUNTS).reason


def test_a_few_constants_keep_their_native_twin():
    assert translated(lambda kind: kind in ("cat", "dog"), ["string"], "boolean").match_form
    assert translated(lambda kind: {"cat": 1, "dog": 2}.get(kind, 0), ["string"], "int").match_form


# Large tables

NAMES = {f"key{n}": n for n in range(5000)} | {"": None, "é": -1, "it's": 2.5, "\x1c\x00": 3, "$1 {0}": 4}
NUMBERS = {n * 0.5: f"v{n}" for n in range(-99, 99)} | {True: "true", 2**53 + 1: "odd", 2**70: "", math.inf: "inf"}
PLACES = {
    n: {"at": (n / 7, -0.0), "tags": ["a", None][: n % 3], "day": datetime.date(2000 + n, 1, 1)} for n in range(99)
}
ROUTES = {(a, b): a * len(b or "") for a in range(-20, 20) for b in ("a", "ab", None)}
WORDS, SQUARES = frozenset(NAMES), [n * n for n in range(300)]


@cases(
    (lambda k: NAMES.get(k, 0), ["string"], "double"),
    (catching(lambda k: NUMBERS[k]), ["bigint"], "string"),
    (lambda k: NUMBERS.get(k), ["double"], "string"),
    (lambda k: NUMBERS.get(k), ["boolean"], "string"),
    (lambda k: tuple(PLACES[k].values()), ["int"], "struct<at:struct<x:double,y:double>,tags:array<string>,day:date>"),
    (lambda a, b: ROUTES.get((a, b)), ["int", "string"], "int"),
    (lambda ws: [w for w in ws if w not in WORDS], [TEXTS], TEXTS),
    (lambda ws: len(WORDS & set(ws)), [TEXTS], "int"),
    (catching(lambda i: SQUARES[i] + SQUARES.index(i)), ["int"], "int"),
)
def test_large_tables(function, inputs, returns):
    check(function, inputs, returns, share=0.8)


def test_every_key_of_a_broadcast_table_is_found():
    table = SparkSession.builder.getOrCreate().sparkContext.broadcast(NAMES)
    rows = [(key + tail,) for key in NAMES for tail in ("", " ")]
    assert_translates(lambda k: table.value.get(k, -5), ["string"], "double", rows, share=1)
