import pytest

from acorn_db.backends.spark.lineage import Recipe, to_make_again
from acorn_db.errors import SparkRuntimeException
from acorn_db.ir.stages import Stages
from acorn_db.sql import functions as F


@pytest.mark.parametrize("value", [F.rand(), F.monotonically_increasing_id()])
def test_a_lost_table_of_random_values_or_ids_is_not_made_again(spark, value):
    plain = Recipe("plain", Stages.of(spark.range(3)._relation.plan), {}, [])
    assert list(to_make_again([plain])) == [plain]
    drawn = Recipe("drawn", Stages.of(spark.range(3).select(value)._relation.plan), {}, [])
    with pytest.raises(SparkRuntimeException, match="random values or ids"):
        list(to_make_again([Recipe("above", plain.stages, {}, [drawn])]))
