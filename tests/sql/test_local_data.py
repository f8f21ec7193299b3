import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from acorn_db.datatypes import classes as T
from acorn_db.datatypes.convert.pandas import to_pandas
from acorn_db.datatypes.convert.python import storage_type, to_public, to_rows
from acorn_db.sql.local.data import local_table
from tests.support import value_cases as cases
from tests.support.value_cases import SESSION_ZONE, outcome, raised


@pytest.fixture(autouse=True)
def _process_zone():
    with cases.process_zone():
        yield


def create(source):
    data, schema, verify = cases.create_arguments(source, "acorn_db.sql.types")
    return local_table(data, schema, verify=verify, zone=SESSION_ZONE)


@pytest.mark.parametrize("source", cases.frames(accepted=True))
def test_frames_are_what_spark_makes(source):
    expected = cases.answers()["frames"][source]
    table, schema = create(source)
    assert schema.json() == expected["schema"]
    assert table.schema == pa.schema((f"c{i}", storage_type(field.dataType)) for i, field in enumerate(schema))
    assert repr(to_rows(table, schema)) == expected["rows"]
    if not raised(expected["arrow"]):
        assert cases.describe_arrow(to_public(table, schema, SESSION_ZONE)) == expected["arrow"]
    if not raised(expected["pandas"]):
        assert cases.describe_pandas(to_pandas(table, schema, SESSION_ZONE)) == expected["pandas"]


@pytest.mark.parametrize("source", cases.frames(accepted=False))
def test_what_spark_refuses_is_refused(source):
    expected, actual = cases.answers()["frames"][source], outcome(lambda: create(source))
    assert raised(actual)
    # Without a condition, Spark's error is an accident of its implementation.
    if expected["condition"]:
        assert actual == expected


@pytest.mark.parametrize("wrap", [lambda a: a, lambda a: pd.DataFrame({"value": a}, copy=False)])
def test_later_changes_to_the_arguments_do_not_show(wrap):
    numbers, declared = np.array([1, 2]), T.StructType().add("value", T.LONG)
    table, schema = local_table(wrap(numbers), declared, verify=True, zone="UTC")
    numbers[0] = 9
    declared.add("more", T.INT)
    assert to_rows(table, schema) == [(1,), (2,)]


def test_a_required_column_never_holds_null():
    with pytest.raises(ValueError, match="FIELD_NOT_NULLABLE"):
        create("pd.DataFrame({'a': [1.0, nan]}), 'a double not null'")


def test_plain_rows_do_not_import_pandas():
    program = """
import datetime, decimal, sys
from acorn_db.datatypes.convert.python import to_public, to_rows
from acorn_db.sql.frame.display import show_text
from acorn_db.sql.local.data import local_table
row = (1, "a", [1.5], {"k": (True,)}, datetime.datetime.now(), datetime.date.today(), decimal.Decimal(1))
table, schema = local_table([row, (None,) * 7], None, verify=True, zone="UTC")
to_rows(table, schema), to_public(table, schema, "UTC")
show_text(table, schema, n=2, truncate=20, vertical=False, zone="UTC")
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
