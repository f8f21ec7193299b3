"""Row identity leaves the optimiser free to filter and join, and stays short. Its results are recorded cases."""

import pytest

from acorn_db.ir.plan import Select, Window, operators
from acorn_db.optimizer.canonicalize import canonical
from acorn_db.optimizer.row_order import MAX_KEYS, with_fixed_order
from tests.support.plain_duckdb import connect

# The view hides three of its grouping keys, which its row identity has to carry.
GROUPS = "SELECT id % 20011 AS k, id % 2 AS a FROM {} GROUP BY 1, 2, id % 3, id % 5, id % 7"


def comma_join(tables, rows):
    names = [f"t{at}" for at in range(tables)]
    conditions = " AND ".join(f"t0.k = {name}.k AND t0.a <= {name}.a" for name in names[1:])
    sources = ", ".join(f"g AS {name}" for name in names)
    return f"WITH g AS ({GROUPS.format(rows)}) SELECT t0.k FROM {sources} WHERE {conditions} ORDER BY 1 LIMIT 5"


def test_conditions_in_where_reach_their_joins(spark):
    frame = spark.sql(comma_join(6, "range(20000)"))
    assert not any(isinstance(o, Window) for o in operators(canonical(with_fixed_order(frame._relation.plan))))
    assert frame.collect() == connect().sql(comma_join(6, "range(20000) AS r(id)")).fetchall()


@pytest.mark.parametrize("tables", [3, 12, 30])
def test_no_cross_join_is_ranked(spark, tables):
    plan = canonical(with_fixed_order(spark.sql(comma_join(tables, "range(20000)"))._relation.plan))
    joins = [o for o in operators(plan) if isinstance(o, Select) and len(o.inputs) > 1]
    assert joins
    assert all(join.predicates for join in joins)


def test_a_chain_of_self_joins_has_few_keys(spark):
    frame = spark.range(10).selectExpr("id % 7 AS k", "id % 5 AS v")
    for _ in range(20):
        frame = frame.alias("a").join(frame.selectExpr("k AS v", "v AS next"), "v").selectExpr("k", "next AS v")
    plan = with_fixed_order(frame.limit(3)._relation.plan)
    assert max(len(operator.columns) for operator in operators(plan)) < 3 * MAX_KEYS
