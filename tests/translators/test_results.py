"""A translation refuses the results that Spark refuses."""

import pytest

from acorn_db.datatypes import classes as t
from acorn_db.errors import PythonException
from acorn_db.sql import functions as F
from tests.support.differential import translated

NOT_NULL = {
    "field": (lambda s: (s,), t.StructType([t.StructField("a", t.STRING, False)])),
    "absent field": (lambda s: {"a": s} if s else {}, t.StructType([t.StructField("a", t.STRING, False)])),
    "element": (lambda s: [s], t.ArrayType(t.STRING, False)),
    "element of a column": (lambda s: [s for _ in (s or "x")], t.ArrayType(t.STRING, False)),
    "value": (lambda s: {"a": s}, t.MapType(t.STRING, t.STRING, False)),
    "value of a column": (lambda s: {s or "x": s}, t.MapType(t.STRING, t.STRING, False)),
    "nested": (lambda s: [[s]], t.ArrayType(t.ArrayType(t.STRING, False))),
}


@pytest.mark.parametrize("name", NOT_NULL)
def test_none_where_the_type_forbids_it_raises(session, name):
    spark = session(translate="always")
    udf = F.udf(*NOT_NULL[name])
    assert len(spark.createDataFrame([("a",)], "s string").select(udf("s")).collect()) == 1
    assert spark.acorn.last_query.python_rows == 0
    with pytest.raises(PythonException, match="not nullable"):
        spark.createDataFrame([("a",), (None,)], "s string").select(udf("s")).collect()


@pytest.mark.parametrize(
    ("function", "returns"),
    [
        (lambda n: n if n else "0", "int"),
        (lambda n: [n if n else "0"], "array<int>"),
        (lambda n: (n if n else "0",), "struct<a:double>"),
        (lambda n: n and n > 3, "boolean"),
    ],
)
def test_classes_that_arrow_does_not_mix_are_not_split_by_a_guard(function, returns):
    assert "return values of the type" in translated(function, ["int"], returns).reason
