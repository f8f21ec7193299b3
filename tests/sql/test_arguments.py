"""Arguments that PySpark leaves to the JVM to refuse."""

import pytest
from pyspark.errors import PySparkTypeError


@pytest.mark.parametrize("step", ["limit", "offset"])
@pytest.mark.parametrize("count", [1.5, "2", None, True])
def test_a_number_of_rows_is_an_int(spark, step, count):
    with pytest.raises(PySparkTypeError, match="must be an int"):
        getattr(spark.range(3), step)(count)
