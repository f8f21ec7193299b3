"""Short runs of related queries. A story leads up to one kind of match, and its variations stray from it."""

import functools

from tests.cache.query_shapes import SET_OPERATIONS, Query, reads

# For each kind of filter, ladders of predicates. Mostly each implies those before it; the rest only seem to.
LADDERS = {
    "ranges": [
        ["a > -1", "a BETWEEN 0 AND 5", "a > 1 AND a < 5", "a = 3"],
        ["x > -1", "x >= 0", "x BETWEEN 0 AND double('inf')", "x = 0", "CAST(x AS STRING) = '-0.0'"],
        ["m > 1", "m >= 1.01", "m >= 2", "m > 2.995"],
        ["s >= 'a'", "s > 'a'", "s BETWEEN 'ab' AND 'b'"],
        ["v < 7", "v <= 3", "v = 1"],
        ["b2 >= 0", "b2 > 2"],
    ],
    "sets": [
        ["a IN (0, 1, 2, 3)", "a IN (3, 1)", "a IN (1, NULL)"],
        ["g IN ('p', 'q')", "g = 'p'"],
        ["h != 'r'", "h = 'q'"],
    ],
    "OR and NOT": [
        ["a < 2 OR a > 4 OR g = 'p'", "a > 5 OR (g = 'p' AND a IS NULL)", "NOT (a <= 5)"],
        ["NOT (a <=> 1)", "a != 1", "a NOT IN (1, 2)", "NOT (a < 3 OR b = 0)"],
        ["NOT (x < 0)", "x > 0 OR isnan(x)", "isnan(x)"],
    ],
    "LIKE prefixes": [
        ["s LIKE 'a%'", "s LIKE 'a_%'", "startswith(s, 'ab')", "s LIKE 'ab%c'", "s = 'abc'"],
        ["s LIKE '%b%'", "s LIKE '%bc'", "substring(s, 1, 2) = 'ab'"],
    ],
    "NULL rejection": [
        ["a IS NULL OR a > 0", "coalesce(a, 1) > 0", "a IS NULL"],
        ["b IS NOT NULL", "abs(b) > 1", "a < b"],
        ["s IS NOT NULL", "length(s) > 1"],
        ["k IS NOT NULL", "k + v > 2"],
        ["v IS NULL OR v > 2", "v IS NULL"],
    ],
    "integer bounds": [["a >= 2", "a > 1", "a > 1.5", "a > 2L"], ["b < 4", "b <= 3", "b < 3.5"]],
    "linear arithmetic": [
        ["a + 1 > 1", "a * 2 >= 4", "a > b + 2 AND b >= 0"],
        ["m + 1 > 2", "m * 2 >= 3", "m - 0.5 > 2", "3 - m < 0.5"],
        ["x + 1 >= 1", "x + 1 > 1", "x * 2 > 1", "x / 2 >= 2", "x - 1e300 > 0"],
        ["a / 2 > 0", "a > 1.5D", "a / 2 >= 1.5", "a * 0.5 > 2"],
        ["m >= 1D", "m > 1.01D", "m * 1.1 > 2.2", "m = 2.99D"],
    ],
    "date parts": [
        ["year(d) = 2024", "d >= '2024-02-01' AND d < '2024-04-01'", "year(d) = 2024 AND month(d) = 2"],
        ["d >= '2023-12-01'", "trunc(d, 'year') = '2024-01-01'", "trunc(d, 'month') > '2024-01-15'"],
        ["month(d) < 4", "quarter(d) = 1", "month(d) = 2", "trunc(d, 'month') = '2024-02-01'"],
        ["date_add(d, 1) >= '2024-01-01'", "datediff(d, '2024-01-01') > 58", "dayofmonth(d) = 29 AND year(d) = 2024"],
        ["ts >= '2023-12-31'", "date_trunc('day', ts) > '2023-12-31'", "year(ts) = 2024"],
        ["hour(ts) > 2", "hour(ts) > 10"],
        ["year(ts) = 2023", "to_date(ts) = '2023-12-31'"],
    ],
    "total UDF": [["a > 0", "big(a)", "a > 2", "big(a) AND sign_of(b) = 1"]],
    "raising UDF": [["over_one(a)", "a > 2", "over_three(a)", "g = 'p' OR over_three(a)"], ["a > 0", "over_one(a)"]],
    "pure UDF": [["bucket(s) < 2", "bucket(s) = 1"], ["ranked(a) > 0", "ranked(a) > 2"]],
    "subqueries": [
        ["a IN (SELECT j FROM w)", "a IN (SELECT j FROM w) AND b > 0", "a IN (SELECT j FROM w WHERE h = 'p')"],
        ["a NOT IN (SELECT j FROM w)", "a > 0 AND NOT EXISTS (SELECT 1 FROM w AS i WHERE i.j = a)"],
        ["a >= (SELECT min(j) FROM w)", "a > (SELECT min(j) FROM w)"],
    ],
}
PREDICATES = [predicate for ladders in LADDERS.values() for ladder in ladders for predicate in ladder]
VALUES = [
    *"a b x m d s g k v y j h a2 b2 g2".split(),
    *["a + b", "(a + b) * 2", "m * 2", "-x", "CAST(x AS STRING)", "CAST(y AS STRING)", "upper(s)", "year(d)"],
    *["hour(ts)", "coalesce(v, 0)", "k IS NULL", "IF(a > 2, g, s)", "sign_of(a)", "bucket(s)", "over_one(b)"],
    *["CAST(s AS INT)", "b div a", "a * 1000000000"],
]
KEYS = [
    *"a b g g d x s k h g2".split(),
    *["a % 2", "year(d)", "month(d)", "trunc(d, 'month')", "upper(g)", "CAST(x AS STRING)", "hour(ts)", "bucket(s)"],
    *["quarter(d)", "trunc(d, 'year')", "date_trunc('day', ts)", "year(ts)", "to_date(ts)"],
]
MEASURES = [
    *["count(1)", "count(a)", "count(b)", "count(g)", "sum(a)", "sum(b)", "sum(m)", "sum(x)", "sum(v)", "count(m)"],
    *["avg(a)", "avg(b)", "avg(m)", "avg(x)", "min(a)", "max(x)", "max(s)", "min(d)", "count_if(a > 1)", "max(g)"],
    *["count(DISTINCT a)", "count(DISTINCT g)", "sum(DISTINCT a)", "bool_or(a > 2)", "sum(IF(g = 'p', b, 0))"],
    *["sum(CASE WHEN g = 'p' THEN b END)", "count_if(g = 'q')", "min(IF(a > 1, a, NULL))"],
]
WINDOWS = [
    "rank() OVER (PARTITION BY g ORDER BY a DESC)",
    "dense_rank() OVER (PARTITION BY g, a ORDER BY m)",
    "sum(b) OVER (PARTITION BY g ORDER BY a)",
    "count(1) OVER (PARTITION BY x)",
    "rank() OVER (ORDER BY b)",
]
CONDITIONS = {
    "u": ["a = k", "a = k", "a = k", "a = k AND v > 1", "a = k AND b > 1", "b = k", "x = y", "a <=> k", "a < k"],
    "w": ["a = j", "b = j", "g = h"],
    "twin": ["a = a2", "a = b2", "b = a2"],
}
JOIN_KINDS = ["inner", "inner", "inner", "left", "left", "right", "full", "semi", "anti"]
T_U, T_W = ("inner", "u", "a = k"), ("inner", "w", "b = j")


def fitting(choices, columns):
    return _fitting(tuple(choices), frozenset(columns))


@functools.lru_cache(maxsize=1024)
def _fitting(choices, columns):
    return [choice for choice in choices if reads(choice) <= columns]


def some(rng, choices, query, least, most):
    return tuple(dict.fromkeys(rng.choices(fitting(choices, query.columns), k=rng.randint(least, most))))


def any_join(rng):
    table = rng.choice(["u", "u", "w", "twin"])
    return rng.choice(JOIN_KINDS), table, rng.choice(CONDITIONS[table])


def any_rows(rng, joins=None):
    query = Query(joins=joins if joins is not None else (any_join(rng),) * (rng.random() < 0.25))
    return query.replace(
        where=some(rng, PREDICATES, query, 0, rng.randint(0, 1)), outputs=some(rng, VALUES, query, 1, 3)
    )


def with_outputs(query, *outputs):
    return query.replace(outputs=tuple(dict.fromkeys([*outputs, *query.outputs])))


def grouped(query, keys, *measures, grouping="groupBy"):
    return query.replace(outputs=tuple(keys), grouping=grouping, measures=measures)


def narrower_filter(rng):
    kind, query = rng.choice(list(LADDERS)), any_rows(rng)
    ladder = rng.choice([found for ladder in LADDERS[kind] if len(found := fitting(ladder, query.columns)) > 1])
    query = with_outputs(query, *sorted(set().union(*map(reads, ladder))))
    wide, narrow = (query.replace(where=(*query.where, ladder[at])) for at in sorted(rng.sample(range(len(ladder)), 2)))
    return kind, [wide, narrow]


def columns(rng):
    query = any_rows(rng)
    if rng.random() < 0.5:
        return "column subsets", [with_outputs(query, "g", "x"), query]
    return "expressions", [with_outputs(query, "a + b", "s"), query.replace(outputs=("upper(s)", "(a + b) * 2"))]


def joins(rng):
    query = any_rows(rng, (T_U,))
    three = query.replace(joins=(T_U, T_W))
    left = with_outputs(query.replace(joins=(("left", "u", rng.choice(CONDITIONS["u"])),)), "k", "y")
    own = with_outputs(any_rows(rng, ()).replace(joins=left.joins), "g")
    pairs = Query(joins=(("inner", "twin", "a = a2"),), outputs=("b", "b2", "g", "g2"))
    by_key = [with_outputs(query.replace(where=(test,)), test[0]) for test in ("a < 5", "k < 3")]
    inside = [with_outputs(query, "b"), Query("w", outputs=("j", "h")), with_outputs(three, "h")]
    outer = Query(joins=((rng.choice(["left", "full"]), *left.joins[0][1:]),), outputs=("g", "v", rng.choice("abk")))
    outer = rng.choice([outer, grouped(outer, outer.outputs, "count(1)", "sum(m)")])
    return rng.choice([
        ("equalities through joins", by_key),
        ("filtered outer join", [outer, outer.replace(where=(rng.choice(["v > 1", "g = 'p'", "v > 1 AND g = 'p'"]),))]),
        ("join order", [three, three.replace(table="w", joins=(("inner", "t", "j = b"), ("inner", "u", "k = a")))]),
        ("join inside a larger one", inside),
        ("inner from outer", [left, left.replace(joins=(("inner", *left.joins[0][1:]),))]),
        ("anti from outer", [with_outputs(own, "k", "y"), own.replace(joins=(("anti", *own.joins[0][1:]),))]),
        ("self-join", [pairs.replace(where=("b > 0",)), pairs.replace(where=("b2 > 2",))]),
        ("aggregate over a join", [with_outputs(query, "g", "v"), grouped(query, ["g"], "sum(v)")]),
    ])  # fmt: skip


def aggregates(rng):
    query, value = any_rows(rng), rng.choice("abmx")
    measures = some(rng, MEASURES, query, 1, 3)
    key, finer = rng.choice([["a", "g"], ["d", "g"], ["x", "g"], ["s", "g"]]), ("count(1)", *measures)
    fine, days = grouped(query, key, *finer), grouped(query, [rng.choice(["d", "trunc(d, 'month')"])], *measures)
    on_key = rng.choice(fitting(PREDICATES, key))
    return rng.choice([
        ("roll-up", [fine, grouped(query, key[: rng.randint(0, 1)], *measures)]),
        ("average", [grouped(query, key, f"sum({value})", f"count({value})"), grouped(query, ["g"], f"avg({value})")]),
        ("coarser keys", [days, days.replace(outputs=(rng.choice(["year(d)", "month(d)", "trunc(d, 'month')"]),))]),
        ("filter on keys", [fine, fine.replace(where=(*query.where, on_key), outputs=tuple(key[rng.randint(0, 2) :]))]),
        ("HAVING", [fine.replace(having=("c2 > 1",)), fine.replace(having=("c2 > 2",))]),
        ("DISTINCT", [fine, grouped(query, key[:1], grouping="distinct")]),
        ("distinct count", [fine, grouped(query, ["g"], f"count(DISTINCT {key[0]})")]),
        ("rollup", [fine, fine.replace(grouping="rollup")]),
        ("cube", [fine, fine.replace(grouping="cube")]),
        ("pivot", [fine, grouped(query, key[:1], rng.choice(finer), grouping="pivot")]),
    ])  # fmt: skip


def ranks(rng):
    query = any_rows(rng)
    top = query.replace(order=rng.choice(["ASC", "DESC"]), limit=8, reorder=rng.choice([None, None, "ASC"]))
    ranked = with_outputs(query, "g", "place").replace(window=rng.choice(WINDOWS))
    return rng.choice([
        ("top-k", [top, top.replace(limit=rng.choice([0, 3, 8]), reorder=None)]),
        ("window rank", [ranked.replace(qualify=("place <= 3",)), ranked.replace(qualify=("place = 1",))]),
        ("rows under a window", [ranked, with_outputs(query, "g")]),
        ("window partition", [ranked, ranked.replace(where=(*ranked.where, "g = 'p'"))]),
    ])  # fmt: skip


def pieces(rng):
    query = any_rows(rng)
    if rng.random() < 0.5:
        query = grouped(query, ["g"][: rng.randint(0, 1)], *some(rng, MEASURES, query, 1, 2))
        query = rng.choice([query, any_rows(rng)])
        return "file sets", [query.replace(table="t_first"), query.replace(table="t_rest"), query]
    name = rng.choice("amx")
    tests = [f"{name} < 2", f"{name} {rng.choice(['>=', '>=', '>', '+ 0 >='])} {rng.choice([1, 2])}"]
    tests.append(rng.choice([f"{name} BETWEEN 0 AND 4", f"{name} IS NOT NULL", "true"]))
    query = rng.choice([with_outputs(query, name), grouped(query, ["g"], *some(rng, MEASURES, query, 1, 2))])
    return "adjacent ranges", [query.replace(where=(*query.where, test)) for test in tests]


def set_operation(rng):
    one, other = (any_rows(rng).replace(outputs=("a", "g")) for _ in range(2))
    both = one.replace(combined=(rng.choice(list(SET_OPERATIONS)), other))
    test = (rng.choice(["a > 1", "g = 'p'", "a IS NULL"]),)
    filtered = both.replace(
        where=one.where + test, combined=(both.combined[0], other.replace(where=other.where + test))
    )
    return "set operations", rng.choice([[one, other, both], [both, filtered]])


def drill_down(rng):
    query = any_rows(rng, rng.choice([(), (T_U,), (T_U, T_W)]))
    if rng.random() < 0.7:
        query = grouped(query, ["g"], *some(rng, MEASURES, query, 1, 2))
    tests = rng.sample(["a > 0", "a > 2", "g = 'p'", "g != 'q'", "b < 4", "year(d) = 2024", "x <= 0"], 4)
    return "drill-down", [query.replace(where=(*query.where, test)) for test in tests]


def story(rng):
    """A kind of match, and queries of which the last is likely to make it."""
    tellers = {narrower_filter: 14, columns: 2, joins: 8, aggregates: 11, ranks: 4, pieces: 3, set_operation: 2}
    return rng.choices([*tellers, drill_down], [*tellers.values(), 2])[0](rng)


def variation(rng, query):
    """`query` with one thing changed, whether or not that leaves it a match."""
    extra, direction = some(rng, PREDICATES, query, 1, 1), rng.choice(["ASC", "DESC"])
    near = tuple(rng.sample(found, 1)) if (found := fitting(PREDICATES, query.outputs)) else extra
    choices = [
        {},
        {"where": query.where + extra},
        {"where": query.where + near},
        {"where": query.where[:-1] + near},
        {"where": query.where[1:]},
        {"order": direction, "limit": rng.choice([None, 2, 5, 50])},
        {"reorder": direction},
        {"order": None, "limit": None, "reorder": None},
        {"having": (rng.choice(["c0 IS NULL", "c0 IS NOT NULL", "CAST(c0 AS STRING) > '1'"]),)},
    ]
    if query.table != "w":
        choices.append({"table": rng.choice(["t", "t_first", "t_rest"])})
        choices.append({"below": some(rng, PREDICATES, Query(), 1, 1)})
        join = any_join(rng)
        if all(join[1] != table for _, table, _ in query.joins):
            choices.append({"joins": (*query.joins, join)})
    if query.joins:
        kind = rng.choice(JOIN_KINDS[:-2])
        choices += [{"joins": (*query.joins[:-1], (kind, *query.joins[-1][1:]))}] * 2
    if query.window:
        choices += [{"qualify": near}, {"qualify": ()}, {"window": rng.choice(WINDOWS)}]
    if not query.combined:
        keys, measures = some(rng, KEYS, query, 0, 2), some(rng, MEASURES, query, 1, 2)
        choices.append({"outputs": keys, "grouping": "groupBy", "measures": measures, "having": ()})
        if query.grouping == "groupBy":
            choices += [{"outputs": query.outputs[1:], "having": ()}, {"measures": measures, "having": ()}] * 2
        elif query.grouping is None:
            choices += [{"outputs": some(rng, VALUES, query, 1, 2)}, {"grouping": "distinct"}]
    return query.replace(**rng.choice(choices))
