import random
from datetime import datetime

import pyarrow as pa
import pytest

from acorn_db.datatypes import classes as T
from acorn_db.datatypes.convert.arrow import pack
from acorn_db.datatypes.convert.pandas import from_series, to_series
from acorn_db.datatypes.convert.python import (
    from_arrow_type,
    from_public,
    from_python,
    public_type,
    storage_type,
    to_public,
    to_python,
)
from acorn_db.sql.local.data import local_table
from tests.datatypes.random_values import ATOMS, random_type, random_value
from tests.support import value_cases as cases
from tests.support.plain_duckdb import connect


def samples(count):
    rng = random.Random(2)
    for _ in range(count):
        t = random_type(rng)
        yield t, [random_value(rng, t) for _ in range(rng.randrange(12))]


@pytest.mark.parametrize("zone", ["UTC", cases.PROCESS_ZONE])
def test_values_survive_storage_slicing_and_chunking(zone):
    with cases.process_zone(zone):
        for t, values in samples(300):
            array = from_python(values, t)
            array.validate(full=True)
            assert array.type == storage_type(t)
            assert repr(to_python(pa.chunked_array([array[:3], array[3:]]), t)) == repr(values)


def test_packed_arrays_are_arrows_own():
    rng = random.Random(4)
    for t in list(ATOMS) * 20:
        values = [random_value(rng, t) for _ in range(rng.randrange(20))]
        packed = pack(values, public_type(t))
        packed.validate(full=True)
        assert packed == pa.array(values, public_type(t))
    assert pack([1e39, None], pa.float32()) == pa.array([1e39, None], pa.float32())
    assert pack([128], pa.int8()) is pack([1], pa.float64()) is None


def test_values_survive_public_form():
    for t, values in samples(300):
        array = from_python(values, t)[1:]
        public = to_public(pa.table([array], ["c0"]), T.StructType().add("x", t), "UTC")
        public.validate(full=True)
        assert from_arrow_type(public["x"].type, naive_is_ntz=True) == t
        assert from_public(public["x"], t) == array


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"arrow_large_buffer_size": True, "arrow_lossless_conversion": True},
        {"arrow_output_version": "1.5", "produce_arrow_string_view": True, "arrow_output_list_view": True},
    ],
)
def test_every_layout_of_the_engine_is_read(settings):
    with connect(**settings) as connection:
        for t, values in samples(100):
            column = connection.from_arrow(pa.table([from_python(values, t)], ["c0"])).to_arrow_table()["c0"]
            assert to_python(column, t) == values
            assert to_python(from_public(column, t), t) == values


def test_unsigned_integers_widen():
    assert from_arrow_type(pa.uint8(), naive_is_ntz=True) == T.SHORT
    t = from_arrow_type(pa.uint64(), naive_is_ntz=True)
    assert to_python(from_public(pa.array([2**64 - 1], pa.uint64()), t), t) == [2**64 - 1]


@pytest.mark.parametrize("arrow", [pa.float16(), pa.decimal256(50, 0), pa.list_(pa.date64())])
def test_arrow_types_without_a_counterpart(arrow):
    with pytest.raises(TypeError, match="UNSUPPORTED_DATA_TYPE_FOR_ARROW_CONVERSION"):
        from_arrow_type(arrow, naive_is_ntz=True)


@pytest.mark.parametrize("zone", ["+05:30", "GMT+5:30", "Asia/Kolkata"])
def test_naive_timestamps_are_read_in_the_zone(zone):
    array = from_public(pa.array([datetime(1970, 1, 1, 5, 30)]), T.TIMESTAMP, zone)
    assert array.cast(pa.int64()).to_pylist() == [0]


def test_a_date_beyond_python_raises():
    with pytest.raises(ValueError, match="range"):
        to_python(pa.array([3_000_000], pa.date32()), T.DATE)


@pytest.mark.parametrize("source", cases.SERIES_ARGUMENTS)
def test_arguments_of_pandas_udfs(source):
    data, schema, _ = cases.create_arguments(source, "acorn_db.sql.types")
    with cases.process_zone():
        table, schema = local_table(data, schema, verify=True, zone=cases.SESSION_ZONE)
    series = [to_series(table[i], field.dataType, cases.SESSION_ZONE) for i, field in enumerate(schema)]
    assert list(map(cases.describe_pandas, series)) == cases.answers()["series arguments"][source]


@pytest.mark.parametrize(("declared", "source"), cases.SERIES_RESULTS)
def test_results_of_pandas_udfs(declared, source):
    t, result = T.DataType.fromDDL(declared), cases.evaluate(source, "acorn_db.sql.types")
    with cases.process_zone():
        actual = cases.outcome(lambda: repr(to_python(from_series(result, t, cases.SESSION_ZONE), t)))
    expected = cases.answers()["series results"][f"{declared} {source}"]
    assert cases.raised(actual) if cases.raised(expected) else actual == expected
