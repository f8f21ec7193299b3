"""Spark infers a date or a timestamp from each of these, so `schema_of_xml` must not answer with another type."""

import pytest

from acorn_db.errors import PySparkNotImplementedError
from acorn_db.sql import functions as F


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("T10", None),
        ("+2020-01-01", None),
        ("-2020-01-01", None),
        ("31/01/2020", {"dateFormat": "dd/MM/yyyy"}),
        ("31/01/2020", {"timestampFormat": "dd/MM/yyyy"}),
        ("2020-01-31", {"preferDate": "false"}),
    ],
)
def test_times_that_cannot_be_inferred_are_refused(spark, text, options):
    with pytest.raises(PySparkNotImplementedError):
        spark.range(1).select(F.schema_of_xml(f"<r><v>{text}</v></r>", options))
