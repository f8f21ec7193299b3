"""Sessions over TPC-H: a drill-down, queries with nothing to share, and the rows of a hundred tiny queries."""

import random

JOIN = "lineitem JOIN orders ON l_orderkey = o_orderkey JOIN customer ON o_custkey = c_custkey"
DIMENSIONS = {
    "c_mktsegment": ["'BUILDING'", "'MACHINERY'", "'AUTOMOBILE'"],
    "c_nationkey": ["3", "7", "20"],
    "year(o_orderdate)": ["1993", "1995", "1997"],
    "o_orderpriority": ["'1-URGENT'", "'5-LOW'"],
    "l_shipmode": ["'AIR'", "'RAIL'", "'SHIP'"],
    "l_returnflag": ["'R'", "'N'"],
}
MEASURES = "sum(l_extendedprice * (1 - l_discount)), sum(l_quantity), count(*)"
COLUMNS = "c_mktsegment, c_nationkey, o_orderdate, o_orderpriority, l_shipmode, l_returnflag"
COLUMNS += ", l_extendedprice, l_discount, l_quantity"
UNRELATED = [
    "SELECT l_returnflag, l_linestatus, sum(l_quantity), count(*) FROM lineitem WHERE l_shipdate <= DATE "
    "'1998-09-02' GROUP BY 1, 2",
    "SELECT sum(l_extendedprice * l_discount) FROM lineitem WHERE l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24",
    "SELECT l_suppkey, max(l_tax) AS top FROM lineitem GROUP BY 1 ORDER BY top DESC, 1 LIMIT 10",
    "SELECT l_orderkey, sum(l_linenumber) AS n FROM lineitem GROUP BY 1 HAVING n > 27 ORDER BY 1 LIMIT 20",
    "SELECT l_shipinstruct, min(l_receiptdate) FROM lineitem WHERE l_comment LIKE '%special%' GROUP BY 1",
    "SELECT o_orderpriority, count(*) FROM orders WHERE o_orderkey IN (SELECT l_orderkey FROM lineitem WHERE "
    "l_commitdate < l_receiptdate) GROUP BY 1",
    "SELECT o_clerk, sum(o_totalprice) AS total FROM orders GROUP BY 1 ORDER BY total DESC LIMIT 5",
    "SELECT c_mktsegment, max(o_totalprice) FROM customer JOIN orders ON c_custkey = o_custkey GROUP BY 1",
    "SELECT n, count(*) FROM (SELECT c_custkey, count(o_orderkey) AS n FROM customer LEFT JOIN orders ON "
    "c_custkey = o_custkey GROUP BY 1) GROUP BY 1",
    "SELECT p_brand, avg(p_size), count(DISTINCT p_type) FROM part GROUP BY 1",
    "SELECT p_container, sum(l_extendedprice) FROM lineitem JOIN part ON l_partkey = p_partkey WHERE p_size < 6 "
    "GROUP BY 1",
    "SELECT n_name, sum(ps_supplycost * ps_availqty) FROM partsupp JOIN supplier ON ps_suppkey = s_suppkey JOIN "
    "nation ON s_nationkey = n_nationkey GROUP BY 1",
    "SELECT l_shipmode, count(*) FROM lineitem JOIN orders ON l_orderkey = o_orderkey WHERE o_orderstatus = 'P' "
    "GROUP BY 1",
    "SELECT count(*) FROM (SELECT rank() OVER (PARTITION BY o_custkey ORDER BY o_orderdate) AS r FROM orders) "
    "WHERE r = 2",
    "SELECT s_nationkey, min(l_shipdate) FROM lineitem JOIN supplier ON l_suppkey = s_suppkey WHERE s_acctbal < 0 "
    "GROUP BY 1",
    "SELECT c_name, c_acctbal FROM customer ORDER BY c_acctbal DESC, c_name LIMIT 10",
]


def drill_down(seed=1, length=60):
    """An analyst's walk. Each query has filters and one key; `{}` is where the join goes."""
    chance, filters, visited = random.Random(seed), [], []
    key = chance.choice(list(DIMENSIONS))
    while len(visited) < length:
        visited.append((list(filters), key))
        move = chance.choices(["narrow", "back up", "regroup", "revisit"], [4, 2, 3, 1])[0]
        if move == "revisit":
            earlier, key = chance.choice(visited)
            filters = list(earlier)
        elif (move == "back up" and filters) or len(filters) == 3:
            key, _ = filters.pop()
        else:
            filters += [(key, chance.choice(DIMENSIONS[key]))] if move == "narrow" else []
            key = chance.choice([name for name in DIMENSIONS if name != key and name not in dict(filters)])
    wheres = [" AND ".join(f"{name} = {value}" for name, value in chosen) or "true" for chosen, _ in visited]
    return [
        f"SELECT {key}, {MEASURES} FROM {{}} WHERE {where} GROUP BY 1"
        for (_, key), where in zip(visited, wheres, strict=True)
    ]


def people(seed):
    return [(n, 20 + (n * 7 + seed) % 40) for n in range(6)]


def pets(seed):
    return [((n + seed) % 6, "cat" if (n + seed) % 3 else "dog") for n in range(8)]
