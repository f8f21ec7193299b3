"""Runs a translation on its engine and its function on CPython, over rows of edge values, and compares them."""

import datetime as dt
import functools
import itertools
import math
import random
from decimal import Decimal

import pyarrow as pa
import pytest

from acorn_db.backends.duckdb.connection import Connection
from acorn_db.backends.spark import arrow_conversion
from acorn_db.datatypes import classes as t
from acorn_db.datatypes.convert.python import from_python, to_python
from acorn_db.datatypes.ddl import parse_type
from acorn_db.engine.udfs.sql_text import as_query
from acorn_db.engine.udfs.translation import attempt
from acorn_db.ir.program import Argument
from acorn_db.ir.udf import Convention
from acorn_db.sql.udf import captured
from acorn_db.sqlgen import spark as spark_text
from acorn_db.translators.refusal import Reason
from acorn_db.udf_runtime.results import converter
from tests.support import real_spark

ENGINE = "duckdb"
LISTED_REFUSAL = None
"""On Spark, the words of the refusal that `spark_refusals.py` lists for the running test."""

INTS = [0, 1, -1, 2, -2, 3, 7, -7, 10, 18, 19, 100, -100, 255, 1000003]
FLOATS = [0.0, -0.0, 1.0, -1.0, 0.1, 0.5, 1.5, 2.5, -2.5, 2.675, 7.5, 18.0, 100.25, 1e-7, 1e15, 1e16, 2.0**53, -1e19]
FLOATS += [1.7976931348623157e308, 5e-324, math.inf, -math.inf, math.nan]
TEXTS = [
    "",
    " ",
    "a",
    "A",
    "ab",
    "abc",
    "Hello World",
    "  padded\t\n",
    "a,b,,c",
    "a@b.example",
    "12",
    "-7",
    "+5",
    "007",
]
TEXTS += ["1.5", "1e3", "1_000", " 42 ", "nan", "2024-02-29", "it's", "50%_\\", "$1 {0}", "x\n", "\x1c\x00", "\xa0é"]
TEXTS += ["Straße", "İzmir", "ΟΔΟΣ", "٤٢", "²", "é", "😀"]
DAYS = [
    dt.date(*day) for day in [(1970, 1, 1), (1969, 12, 31), (2020, 2, 29), (2021, 1, 3), (2024, 12, 30), (1900, 3, 1)]
]
DAYS += [dt.date(999, 5, 6), dt.date(9999, 12, 30)]
TIMES = [dt.time(), dt.time(12, 0, 0, 500000), dt.time(23, 59, 59, 999999), dt.time(5, 6, 7)]


def edge_values(data_type, chance=None):
    """Values of a type that programs get wrong, None among them."""
    chance = chance or random.Random(0)

    def some(kind, count):
        return chance.choices(edge_values(kind, chance), k=count)

    match data_type:
        case t.BooleanType():
            values = [True, False]
        case t.IntegralType():
            low, high = t.int_range(data_type)
            wide = [low, low + 1, high, high - 1, 2**31, -(2**31) - 1, 2**53 + 1, 2**62, 3037000500]
            values = [value for value in INTS + wide if low <= value <= high]
        case t.DoubleType():
            values = FLOATS
        case t.FloatType():
            values = [value for value in FLOATS if not 1e38 < abs(value) < math.inf]
        case t.StringType():
            values = TEXTS
        case t.BinaryType():
            values = [text.encode() for text in TEXTS] + [b"\xff\xfe"]
        case t.DateType():
            values = DAYS
        case t.TimestampType() | t.TimestampNTZType():
            values = [dt.datetime.combine(day, time) for day in DAYS[:-2] for time in TIMES]
        case t.DayTimeIntervalType():
            values = [dt.timedelta(seconds=seconds) for seconds in (0, 1, -1, 0.5, 86399, 86400, -90000.25, 1e9)]
        case t.DecimalType(precision, scale):
            digits = [0, 1, -1, 5, 15, 25, -25, 100, 2665, 12345, 10**precision - 1]
            values = [Decimal(f"{number}e-{scale}") for number in digits if abs(number) < 10**precision]
        case t.ArrayType(element):
            present = [value for value in edge_values(element, chance) if value is not None]
            values = [[], [None], *(some(element, 3) for _ in range(4))]
            values += [chance.choices(present[: chance.choice([6, 99])], k=1 + n % 5) for n in range(20)]
        case t.MapType(key, value):
            keys = [each for each in edge_values(key, chance) if each is not None][:8]
            values = [dict(zip(chance.sample(keys, n % 3), some(value, n % 3), strict=True)) for n in range(15)]
        case t.StructType(fields):
            values = [tuple(some(field.dataType, 1)[0] for field in fields) for _ in range(30)]
    return [*values, None]


def edge_rows(types, limit=1500):
    """Every combination of edge values, or a seeded sample of them."""
    columns = [edge_values(kind) for kind in types]
    if math.prod(map(len, columns)) <= limit:
        return list(itertools.product(*columns))
    chance = random.Random(1)
    return [tuple(map(chance.choice, columns)) for _ in range(limit)]


def exactly(value):
    """A form that compares by class, and floats bit for bit."""
    if isinstance(value, list | tuple):
        return [exactly(item) for item in value]
    return [[exactly(k), exactly(v)] for k, v in value.items()] if isinstance(value, dict) else repr(value)


@functools.cache
def database():
    return Connection()


def translated(function, inputs, returns, convention=Convention.ARROW, *, skip=True):
    """The attempt to translate `function` for the engine under test.

    If only Spark refuses it, the test is skipped where that refusal is listed, and fails where it is not. Tests of
    random functions pass `skip=False`, and get the refusal.
    """
    arguments = tuple(Argument(index, parse_type(kind), True) for index, kind in enumerate(inputs))
    result = attempt(captured(function, parse_type(returns), convention), arguments, (), ENGINE)
    refusals = [blocker.detail for blocker in result.blockers if blocker.reason is Reason.NOT_ON_SPARK]
    if skip and result.reason and refusals:
        unlisted = [detail for detail in refusals if LISTED_REFUSAL is None or LISTED_REFUSAL not in detail]
        assert not unlisted, f"refused on Spark, and not listed in spark_refusals.py: {unlisted}"
        pytest.skip(refusals[0])
    return result


def only_on_duckdb():
    if ENGINE != "duckdb":
        pytest.skip("it is about DuckDB's forms")


def _run_on_spark(native, types, returns, rows):
    """Once compiled in ANSI mode, and once interpreted without it."""
    names, guard = [f"a{at}" for at in range(len(types))], native.guard or "true"
    columns = real_spark.define("edges", names, types, rows)
    value = arrow_conversion.outgoing(f"CASE WHEN {guard} THEN {native.value} END", spark_text.by_position(returns))
    typed = f"typeof({native.value}) = typeof({spark_text.literal(None, spark_text.by_position(returns))})"
    query = as_query(native, f"{guard} AS holds, {value} AS result, {typed} AS typed", names, "edges")
    outcomes = []
    for settings in (real_spark.COMPILED_ANSI, real_spark.INTERPRETED_LEGACY):
        result = real_spark.ask(query, settings)
        assert all(result.column(2).to_pylist()), "Spark gives the value another type"
        args = zip(*map(to_python, columns, types), strict=True)
        values = to_python(real_spark.stored(result.column(1), returns), returns)
        outcomes += zip(args, result.column(0).to_pylist(), values, strict=True)
    return outcomes


def run_native(native, types, returns, rows):
    """For each row: the arguments as a UDF gets them, whether the guard holds, and the SQL's value."""
    if native.language == "spark":
        return _run_on_spark(native, types, returns, rows)
    columns = [from_python([row[at] for row in rows], kind) for at, kind in enumerate(types)]
    names = [f"a{at}" for at in range(len(types))]
    table = database().register_table(pa.table(columns, names=names))
    guard = native.guard or "true"
    result = database().arrow(as_query(native, f"{guard}, CASE WHEN {guard} THEN {native.value} END", names, table))
    database().unregister_tables()
    args = zip(*(to_python(column, kind) for column, kind in zip(columns, types, strict=True)), strict=True)
    return zip(args, result.column(0).to_pylist(), to_python(result.column(1), returns), strict=True)


def disagreements(function, native, inputs, returns, rows, convention=Convention.ARROW):
    """The rows on which the SQL is wrong, and the share of rows that ran natively among those where Python returns."""
    result_type = parse_type(returns)
    convert = converter(result_type, arrow=convention is Convention.ARROW)
    wrong, returned, ran_natively = [], 0, 0
    for args, holds, value in run_native(native, [parse_type(kind) for kind in inputs], result_type, rows):
        shown = repr(args)
        try:
            (wanted,) = exactly(to_python(convert([function(*args)]), result_type))
        except Exception as error:
            wanted = f"raises {error!r}"
        else:
            returned += 1
        ran_natively += bool(holds)
        if holds and exactly(value) != wanted:
            wrong.append(f"{shown}: SQL gives {value!r}, Python {wanted}")
    return wrong, ran_natively / max(returned, 1)


def assert_translates(
    function, inputs, returns, rows=(), *, share=0.5, spark_share=None, edges=True, convention=Convention.ARROW
):
    """It is proved, agrees with CPython on `rows` and on edge rows, and runs `share` of the returning rows natively."""
    result = translated(function, inputs, returns, convention)
    assert result.reason is None, result.reason
    rows = [*rows, *(edge_rows([parse_type(kind) for kind in inputs]) if edges else ())]
    wrong, native_share = disagreements(function, result.native, inputs, returns, rows, convention)
    assert not wrong, "\n".join(wrong[:10])
    share = spark_share if ENGINE == "spark" and spark_share is not None else share
    assert native_share >= share, f"only {native_share:.0%} of the rows ran natively"
    return result
