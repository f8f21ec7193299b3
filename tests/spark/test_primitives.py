"""Each fixed Spark form keeps a pairing's promises on any operands, even those that no guard would let through."""

import sys

import pytest

import acorn_db.translators.intrinsics.load  # noqa: F401
from acorn_db.sqlgen.duckdb import fill
from acorn_db.sqlgen.spark import by_position, literal
from acorn_db.translators.intrinsics.registry import Primitive
from tests.support import real_spark
from tests.support.differential import edge_rows

MODULES = [module for name, module in sys.modules.items() if name.startswith("acorn_db.translators.")]
FORMS = {each.name: each for m in MODULES for each in vars(m).values() if isinstance(each, Primitive) and each.spark}


@pytest.mark.parametrize("name", sorted(FORMS))
def test_it_never_raises_and_passes_null_on(name):
    primitive = FORMS[name]
    names = [f"a{at}" for at in range(len(primitive.takes))]
    real_spark.define("edges", names, primitive.takes, rows := edge_rows(primitive.takes, limit=600))
    sql, null = f"({fill(primitive.spark, names)})", literal(None, by_position(primitive.shape.type))
    result = real_spark.ask(
        f"SELECT {sql} IS NULL AS missing, typeof({sql}) = typeof({null}) AS typed, hash({sql}) FROM edges"
    )
    assert all(result["typed"].to_pylist())
    for row, is_missing in zip(rows, result["missing"].to_pylist(), strict=True):
        if None in row or (primitive.total and not primitive.partial_on_spark):
            assert is_missing == (None in row), row
