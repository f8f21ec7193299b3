import gc
import subprocess
import sys
import weakref

import pytest

from acorn_db.datatypes import classes as t
from acorn_db.ir.expr import Literal, Not, ref, rewrite, subexpressions, substitute
from acorn_db.ir.plan import Limit, Range, Union, operators, replace_operators


def test_equal_structure_is_the_same_object():
    assert Limit(Range(0, 5, 1), 2) is Limit(child=Range(0, 5, 1), count=2, offset=0)


@pytest.mark.parametrize("name", ["cuont", "height"])
def test_a_change_to_what_is_no_field_is_an_error(name):
    limit = Limit(Range(0, 5, 1), 2)
    assert limit.replace(count=3) is Limit(Range(0, 5, 1), 3)
    with pytest.raises(TypeError, match=f"Limit has no field {name}"):
        limit.replace(offset=1, **{name: 3})


def test_values_that_python_equates_are_different_literals():
    assert len({Literal(value, t.DOUBLE) for value in (1, 1.0, True, 0.0, -0.0)}) == 5


def test_digests_are_the_same_in_another_process():
    code = "from acorn_db.ir.plan import Limit, Range; print(Limit(Range(0, 5, 1), 2).digest)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.strip() == Limit(Range(0, 5, 1), 2).digest


def test_unused_nodes_are_freed():
    alive = weakref.ref(Limit(Range(0, 987654321, 1), 3))
    gc.collect()
    assert alive() is None


def test_walks_take_deep_chains_and_dags():
    expr, plan = ref(0, t.BOOLEAN, True), Range(0, 1, 1)
    for _ in range(5000):
        expr, plan = Not(expr), Union((plan, plan))
    assert len(list(subexpressions([expr]))) == len(list(operators(plan))) == 5001
    assert substitute([expr], [ref(3, t.BOOLEAN, False)])[0].columns == 1 << 3
    assert rewrite([expr], lambda part: None) == (expr,)
    other = replace_operators(plan, {Range(0, 1, 1): Range(0, 2, 1)}.get)
    assert next(operators(other)) is Range(0, 2, 1)
