"""Users' functions run outside the caller's `decimal` context, as they do in Spark's worker processes."""

import decimal

import pyarrow as pa
import pytest

from acorn_db.sql import functions as F


def third():
    return str(decimal.Decimal(1) / 3)


@F.udtf(returnType="v string")
class Third:
    def eval(self):
        yield (third(),)


USES = {
    "udf": lambda rows: rows.select(F.udf(lambda _: third()).asNondeterministic()("id")),
    "pandas_udf": lambda rows: rows.select(F.pandas_udf(lambda ids: ids.map(lambda _: third()), "string")("id")),
    "mapInPandas": lambda rows: rows.mapInPandas(lambda parts: (p.assign(id=third()) for p in parts), "id string"),
    "mapInArrow": lambda rows: rows.mapInArrow(
        lambda parts: (pa.record_batch({"v": [third()]}) for _ in parts), "v string"
    ),
    "applyInPandas": lambda rows: rows.groupBy("id").applyInPandas(lambda group: group.assign(id=third()), "id string"),
    "udtf": lambda rows: Third(),
}


@pytest.mark.parametrize("use", USES)
def test_the_precision_of_the_caller_plays_no_part(spark, use):
    expected = third()
    with decimal.localcontext(prec=3):
        assert USES[use](spark.range(1)).collect() == [(expected,)]
