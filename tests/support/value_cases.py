"""Inputs for types and values, and what real Spark made of them.

The answers are in `value_cases.json`. To record the missing ones, run this file with a Python that has PySpark.
The process and the session are in different time zones, so that confusing the two shows.
"""

import contextlib
import functools
import io
import json
import os
import sys
import time
import warnings
from pathlib import Path

PROCESS_ZONE = "America/New_York"
SESSION_ZONE = "Asia/Kolkata"
ANSWERS = Path(__file__).with_suffix(".json")

PRELUDE = """
from array import array
from collections import OrderedDict, namedtuple
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal as D
from types import SimpleNamespace as Object
import numpy as np, pandas as pd, pyarrow as pa
nan, inf = float("nan"), float("inf")
Point = namedtuple("Point", "y x")
noon = datetime(2024, 7, 1, 12, 0, 0, 120000)
"""

DDL = [
    *("int", "INTEGER", "long", "byte", "short", "real", "void", "dec", "numeric(5)", "decimal( 5 , 2 )", "char(3)"),
    *("varchar(3)", "character(2)", "timestamp_ltz", "timestamp_ntz", "timestamp without time zone", "interval"),
    *("timestamp with local time zone", "interval day", "interval hour to second", "interval year to month"),
    *("array<array<int>>", "map<string,array<int>>", "struct<>", "struct<a:int,b string not null>", "date date"),
    *("a int, b string", "a: int, b: array<struct<`x y`: double not null comment 'c'>>", "`a``b` int", "1a int"),
    *("a int not null comment 'it\\'s'", "a int comment 'x' not null", "interval int", "select int, from string"),
    *("a int /* note */, -- more\n b int", "a string collate utf8_binary", "é int", "a char(2), b interval month"),
    *("", "a", "a int,", "a int b int", "array", "array<int", "map<int>", "varchar", "decimal(39,0)", "decimal(2,3)"),
    *("int(3)", "a.b int", "a text", "interval second to day", "interval day to month", "1 int", "a bool", "`a int"),
    *("a int not null", "int not null", "a: int not null", "a int;", "struct<a int> x", "a decimal(0,0)"),
]

# The arguments of createDataFrame.
FRAMES = [
    "[(1, 'a', 1.5, True), (None, None, None, None)]",
    "[[1, 2]], ['a']",
    "[(1, 2)], ['a', 'b', 'c']",
    "[(1, 2)], ('a', 'a')",
    "[(1, 2), (3,)]",
    "[(1,), (2, 3)]",
    "[Row(b=1, a='x'), Row(b=2, a=None)]",
    "[Row(b=1, a=2), Row(a=3, b=4)]",
    "[Row(b=1, a=2)], ['x', 'y']",
    "[Row(1, 2)]",
    "[Row(b=1, a=2)], 'a int, b int'",
    "[{'b': 1, 'a': 'x'}, {'c': 2.0, 'b': 3}]",
    "[{'b': 1, 'a': 'x'}], ['p', 'q']",
    "[{'b': 1, 'z': 0}], 'a string, b int'",
    "[Point(1, 2)]",
    "[Object(b=1, a=Object(z=1, y=[2]))]",
    "((i, str(i)) for i in range(2)), 'n int, s string'",
    "[1, None], 'int'",
    "['a', 1, True], StringType()",
    "[[1, 2], None], 'array<int>'",
    "[1, 2]",
    "['a'], ['s']",
    "[1], 'a int'",
    "[None, (1,)], 'a int'",
    "[]",
    "[], ['a']",
    "[], 'a int, b array<string>, c timestamp, d date, e boolean, f double, g string'",
    "[(), ()]",
    "[], StructType()",
    "[(1,)], 5",
    "[(None,)]",
    "[([],)]",
    "[(1,), (1.5,)]",
    "[(1,), (True,)]",
    "[(1,), ('a',), (2.5,), (True,), (date(2024, 1, 2),)]",
    "[(date(2024, 1, 2),), (noon,)]",
    "[(2**63,), (1,)]",
    "[({1, 2},)]",
    "[(np.int64(1),)]",
    "[(np.float64(1),)], 'a double'",
    "[(D('1.5'), b'ab', bytearray(b'\\x00\\xff'), date(2024, 1, 2), noon, timedelta(1, 3723, 400000))]",
    "[(D('NaN'),), (D('0.625'),), (D('-0.625'),), (D('0'),)], 'a decimal(5,2)'",
    "[(D('12345.6'),)], 'a decimal(5,2)'",
    "[(D('0'),), (D('1E-10'),), (D('1E+5'),)]",
    "[(noon.replace(tzinfo=UTC), noon), (datetime(2024, 3, 10, 2, 30), datetime(1, 1, 1)), (None, None)],"
    " 'a timestamp, b timestamp_ntz'",
    "[(datetime(2024, 11, 3, 1, 30),), (datetime(1969, 12, 31, 1, 2, 3, 4),), (datetime(1800, 1, 1),)]",
    "[(noon,), (date(1, 1, 1),)], 'a date'",
    "[(date(2024, 1, 2),)], 'a timestamp'",
    "[(timedelta(-2, 3723, 400000),) * 5, (timedelta(0),) * 5], 'a interval day, b interval hour to minute,"
    " c interval second, d interval minute to second, e interval day to hour'",
    "[([1, None], {'k': 1.0, 'l': None}, (1, 'a')), ([], {}, (None, None)), (None, None, None)]",
    "[([Row(a=1, t=noon), None], {1: [noon]}, Row(m={'a': b'x'}, d=date(2024, 1, 2)))]",
    "[([1, 'a'], {'a': 1, 'b': 'x'})]",
    "[([1, 1.5],)]",
    "[(OrderedDict(a=1), array('i', [1]), array('d', [1]))]",
    "[((1, 2), {'x': 1}, [3])], 'a array<int>, b struct<x:int,y:int>, c struct<z:int>'",
    "[((1, 2),)], 's struct<a:int,a:int>'",
    "[((), 1)], 's struct<>, n int'",
    "[({(1, 2): 3},)]",
    "[({'hair': 1, 'eye': 2}, {i * 37: i for i in range(-6, 6)}, {f'key {i}': i for i in range(24)})]",
    "[({1.5: 1, -2.0: 2, 0.1: 3}, {True: 1, False: 0}, {2**40: 1, -(2**33): 2, 16: 3, 0: 4, 32: 5, 64: 6})]",
    "[({date(2024, 1, i): i for i in (9, 1, 17, 2)}, {'😀': 1, 'é': 2, 'Aa': 3, 'BB': 4, '': 5})]",
    "[(None, [None])], 'a void, b array<void>'",
    "[(1,)], 'a void'",
    "[(1,)], 'a double'",
    "[(1.0,)], 'a int'",
    "[(True,)], 'a int'",
    "[('1',)], 'a int'",
    "[(128,)], 'a tinyint'",
    "[(1, 2)], 'a int'",
    "[((1, 2),)], 's struct<a:int>'",
    "[(None,)], 'a int not null'",
    "[(1, [1], (2,))], StructType().add('a', 'integer', False, {'k': 1}).add('b', ArrayType(LongType(), False))"
    ".add('c', StructType().add('x', 'long', False))",
    "[([None],)], StructType().add('a', ArrayType(LongType(), False))",
    "[({None: 1},)], 'a map<string,int>'",
    "[({None: 1, 'a': 2},)]",
    "[(['a'],)], 'a array<int>'",
    "[('ab',)], 'a varchar(5)'",
    "[([1, 'a'], 1e7, b'x', noon)], 'a string, b string, c string, d string'",
    "[(1, 1.5, 'x', 2**31, True, 300)], 'a double, b int, c int, d int, e long, f byte', None, False",
    "[(1, 2)], 'a int', None, False",
    "[(0.1, 1e7), (1e-4, 0.001), (nan, -inf), (-0.0, 2e23), (1e39, 5e-324)], 'f float, d double'",
    "[('日本語のテキストはとても長いですね、そうですね', 'a\\tb\\nc\\\\'),"
    " ('😀' * 12, '<b>&\"é\\'')], ['名前', 'x\\ny']",
    "[('x' * 20, 'y' * 21, '')], ['a_very_long_column_name_indeed', 'b', '']",
    "[(i,) for i in range(5)]",
    "pd.DataFrame({'i': [1, 2], 'f': [1.5, nan], 's': ['a', None], 'b': [True, False], 0: [None, True]})",
    "pd.DataFrame({'t': [noon, None], 'z': pd.to_datetime([noon, None], utc=True), 'd': [timedelta(1), None]})",
    "pd.DataFrame({'t': pd.to_datetime(['2024-01-01 00:00:00.123456789'])})",
    "pd.DataFrame({'t': [noon], 'u': [noon]}), 't timestamp_ntz, u date'",
    "pd.DataFrame({'c': pd.Categorical(['a', None]), 'n': pd.array([1, None], 'Int32'), 'd': [D('1.50'), None]})",
    "pd.DataFrame({'l': [[1], None], 's': [{'a': 1}, {'a': 2, 'b': 'x'}], 'd': [date(2024, 1, 2), None]})",
    "pd.DataFrame({'m': [{'a': 1}, None], 's': [(1, noon), None]}), 'm map<string,int>, s struct<a:int,t:timestamp>'",
    "pd.DataFrame({'a': [1, 2], 'b': [1.0, nan]}), 'x double, y int'",
    "pd.DataFrame({'a': [1.5]}), 'x int'",
    "pd.DataFrame({'a': [1]}), 'x string'",
    "pd.DataFrame({'a': [1, 'x']})",
    "pd.DataFrame({'a': [None, None]})",
    "pd.DataFrame({'a': np.array([1], 'uint8')})",
    "pd.DataFrame({'a': [1], 'b': [2]}, index=[7]), ['x', 'y']",
    "pd.DataFrame({'a': [1], 'b': [2]}), ['x']",
    "pd.DataFrame({'a': [1], 'b': [2]}), 'x int'",
    "pd.DataFrame({'a': [1]}), 'x int, y int'",
    "pd.DataFrame({'a': []})",
    "pd.DataFrame({'a': []}), 'a int'",
    "pd.DataFrame(index=[1, 2])",
    "np.array([1, 2], 'int32')",
    "np.array([[1.0, nan], [3, 4]])",
    "np.array([['a', 'b']]), ['x', 'y']",
    "np.array([[1], [2]]), 'x double'",
    "np.zeros((1, 1, 1))",
    "pa.table({'f': [nan], 't': [noon], 'z': pa.array([noon], pa.timestamp('ms', 'Asia/Tokyo')), 'n': [None]})",
    "pa.table({'s': pa.array(['a']).dictionary_encode(), 'l': pa.array([[1]], pa.large_list(pa.int8()))}), ['x', 'y']",
    "pa.table({'s': [{'t': noon}], 'm': pa.array([[('a', 1)]], pa.map_(pa.string(), pa.int8()))})",
    "pa.table({'a': [1], 'b': ['2']}), 'a string, b int'",
    "pa.table({'a': [1]}), 'b int'",
    "pa.table({'a': [1.5]}), 'a int'",
    "pa.table([[1]], schema=pa.schema([pa.field('a', pa.int32(), False)]))",
]

# The options of show().
SHOWS = {
    "show": {"n": 20, "truncate": 20, "vertical": False},
    "show whole": {"n": 3, "truncate": 0, "vertical": False},
    "show narrow": {"n": 1, "truncate": 3, "vertical": False},
    "show none": {"n": 0, "truncate": 20, "vertical": False},
    "show vertical": {"n": 2, "truncate": 20, "vertical": True},
}

# A declared type, and batches of what a UDF returns.
UDF_RESULTS = {
    "string": [
        "['a', None, True, 7, 2**70, 1e7, nan, D('1.50'), D('1E+3')]",
        "[[1, 'a', None, 1e7, True], {'a': 1}, {'hair': 1, 'eye': [2], 'k': None}]",
    ],
    "int": ["[1, None]", "[1.9, -1.9]", "[D('2.5')]", "['12']", "[1, '2']", "[True]", "[nan]", "[2**31]", "[1, 2.5]"],
    "bigint": ["[2**63]", "[np.int64(1)]", "[date(2024, 1, 2)]"],
    "tinyint": ["[300]"],
    "double": ["[nan, inf, None]", "[1, 2.5]", "[True]", "[D('1.5')]", "['12']", "[2**53 + 1]", "[np.float64(1)]"],
    "float": ["[0.1, 1e39]", "[1]"],
    "boolean": ["[True, None]", "[2, 0]", "[0.5]", "['true', '0']", "['12']"],
    "decimal(5,2)": ["[D('0.625'), D('NaN')]", "[D('12345.6')]", "[1]", "[1.5]"],
    "date": ["[date(2024, 1, 2), noon]", "[3]", "['2024-01-02']"],
    "timestamp": ["[noon, noon.replace(tzinfo=UTC)]", "[date(2024, 1, 2)]", "[1]"],
    "timestamp_ntz": ["[noon]", "[noon.replace(tzinfo=UTC)]"],
    "interval day to second": ["[timedelta(1, 2, 3), None]", "[5]"],
    "binary": ["[b'a', bytearray(b'b')]", "['a']", "[1]"],
    "void": ["[None]", "[1]"],
    "array<int>": ["[[1, None], None, []]", "[(1, 2)]", "[1]", "[[1.5]]", "[['1']]", "[{1}]", "[np.array([1])]"],
    "array<string>": ["[[1, True, None]]", "[('a',)]", "['ab']"],
    "map<string,int>": ["[{'a': 1, 2: None}, None]", "[{None: 1}]", "[[('a', 1)]]"],
    "struct<a:int,b:string>": [
        "[(1, 2), Row(b=3, a='x'), {'b': 'y'}, Object(a=4), None]",
        *("[[1, 'x']]", "[(1,)]", "[1]", "[('1', 'x')]"),
    ],
}

# A declared type, and what a pandas UDF returns for two rows.
SERIES_RESULTS = [
    ("int", "pd.Series([1.0, nan])"),
    ("int", "pd.Series([0.5, 1])"),
    ("int", "pd.Series(['1', '2'])"),
    ("double", "pd.Series([1, 2])"),
    ("double", "pd.Series([nan, inf])"),
    ("string", "pd.Series([1, 2])"),
    ("string", "pd.Series(['a', None], dtype='category')"),
    ("boolean", "pd.Series([2, 0])"),
    ("timestamp", "pd.Series([noon, None])"),
    ("decimal(5,2)", "pd.Series([D('1.5'), None])"),
    ("interval day to second", "pd.Series([timedelta(1), None])"),
    ("array<double>", "pd.Series([np.array([1.0, nan]), None])"),
    ("map<string,int>", "pd.Series([{'a': 1}, None])"),
    ("struct<a:int,b:string>", "pd.DataFrame({'b': ['x', 'y'], 'a': [1, 2]})"),
    ("struct<a:int,b:string>", "pd.DataFrame([(1, 'x'), (2, 'y')])"),
]

# Frames whose columns are handed to a pandas UDF.
SERIES_ARGUMENTS = [
    "[(1, 1, True, 'a', 1.5, D(1), b'x'), (2, *[None] * 6)]",
    "[(date(2024, 1, 2), noon, noon, timedelta(1)), (None,) * 4], 'a date,b timestamp,c timestamp_ntz,d interval day'",
    "[([1, None], {'a': 1}, Row(x=1, y=Row(z='a')), [Row(t=noon)]), (None,) * 4]",
]

# Spark SQL for values that are cast to string, with their type and internal value.
TEXTS = [
    ("interval '-1-2' year to month", "interval year to month", -14),
    ("interval 2 year", "interval year", 24),
    ("interval 14 month", "interval month", 14),
    ("interval '-100:00:01.5' hour to second", "interval hour to second", -360_001_500_000),
    ("make_interval(1, 2, 0, -3, 4, 5, 6.5)", "interval", (14, -3, 14_706_500_000_000)),
    ("make_interval(0, -14, 0, 0, 0, 0, -0.5)", "interval", (-14, 0, -500_000_000)),
    ("make_interval(0)", "interval", (0, 0, 0)),
    *((f"date_from_unix_date({days})", "date", days) for days in (3_000_000, -719_200, -800_000)),
    *((f"timestamp_micros({micros})", "timestamp", micros) for micros in (-1, 10**18, -(10**17), 10**7)),
    ("array(1, null)", "array<int>", [1, None]),
    ("map('a', struct(null, true))", "map<string,struct<a:int,b:boolean>>", {"a": (None, True)}),
    ("x'c3a9'", "binary", "é".encode()),
    *((f"double('{x}')", "double", x) for x in (1e7, 2e23, 1e23, 2.0**62, 2.0**-44, 5e-324, 1e-3, 9.99e-4, 0.1 + 0.2)),
    *((f"float('{x}')", "float", x) for x in (0.1, 1.1e10, 2.0**30, 1e-45, 3.4e38, 1234567.9)),
]


def evaluate(source, types_module):
    return eval(source, _namespace(types_module))


@functools.cache
def _namespace(types_module):
    names = {}
    exec(f"{PRELUDE}\nfrom {types_module} import *", names)
    return names


def create_arguments(source, types_module):
    """The data, the schema and whether to verify."""
    given = evaluate(f"({source},)", types_module)
    data, schema, _, verify = given + (None, None, None, True)[len(given) :]
    return data, schema, verify


def outcome(action):
    """What `action` returns, or the class and condition of what it raises."""
    try:
        return action()
    except Exception as error:
        condition = error.getCondition() if hasattr(error, "getCondition") else None
        return {"raises": type(error).__name__, "condition": condition}


def raised(answer):
    return isinstance(answer, dict) and "raises" in answer


def describe_type(t):
    described = {"repr": repr(t), "json": t.json(), "simple": t.simpleString()}
    return described | ({"ddl": t.toDDL(), "tree": t.treeString()} if hasattr(t, "fields") else {})


def describe_pandas(data):
    if data.ndim == 2:
        return repr([(name, describe_pandas(column)) for name, column in data.items()])
    return f"{data.dtype} {data.tolist()}"


def describe_arrow(table):
    return f"{table.schema.to_string(show_schema_metadata=False)} {[c.to_pylist() for c in table.columns]}"


@contextlib.contextmanager
def process_zone(zone=PROCESS_ZONE):
    before = os.environ.get("TZ")
    os.environ["TZ"] = zone
    time.tzset()
    try:
        yield
    finally:
        os.environ.pop("TZ") if before is None else os.environ.update(TZ=before)
        time.tzset()


@functools.cache
def answers():
    return json.loads(ANSWERS.read_text(encoding="utf-8"))


def frames(*, accepted):
    return [source for source in FRAMES if raised(answers()["frames"][source]) != accepted]


def _questions(spark):
    from pyspark.sql import functions as F
    from pyspark.sql.types import DataType

    types = "pyspark.sql.types"

    def create(source):
        data, schema, verify = create_arguments(source, types)
        return spark.createDataFrame(data, schema, verifySchema=verify)

    def shown(frame, options):
        with contextlib.redirect_stdout(io.StringIO()) as out:
            frame.show(**options)
        return out.getvalue()

    def frame_views(source):
        frame = create(source)
        views = {"schema": frame.schema.json(), "rows": repr(frame.collect())}
        views |= {name: outcome(lambda o=options: shown(frame, o)) for name, options in SHOWS.items()}
        views["html"] = frame._jdf.htmlString(2, 20)
        views["pandas"] = outcome(lambda: describe_pandas(frame.toPandas()))
        views["arrow"] = outcome(lambda: describe_arrow(frame.toArrow()))
        return views

    def udf_result(declared, source, arrow):
        values = evaluate(source, types)
        function = F.udf(lambda i: values[i], declared, useArrow=arrow)
        return repr([row[0] for row in spark.range(len(values)).select(function("id")).collect()])

    def series_result(declared, source):
        result = evaluate(source, types)
        function = F.pandas_udf(lambda _: result, declared)
        return repr([row[0] for row in spark.range(2).select(function("id")).collect()])

    def series_arguments(source):
        frame = create(source)
        function = F.pandas_udf(lambda s: s.index.to_series().map(lambda _: describe_pandas(s)), "string")
        return list(frame.select(*map(function, frame.columns)).collect()[0])

    for text in DDL:
        yield "ddl", text, lambda text=text: describe_type(DataType.fromDDL(text))
    for sql, _, _ in TEXTS:
        yield "texts", sql, lambda sql=sql: spark.sql(f"select cast({sql} as string)").first()[0]
    for source in FRAMES:
        yield "frames", source, functools.partial(frame_views, source)
    for declared, sources in UDF_RESULTS.items():
        for source in sources:
            for rules in ("arrow", "pickle"):
                yield rules, f"{declared} {source}", functools.partial(udf_result, declared, source, rules == "arrow")
    for declared, source in SERIES_RESULTS:
        yield "series results", f"{declared} {source}", functools.partial(series_result, declared, source)
    for source in SERIES_ARGUMENTS:
        yield "series arguments", source, functools.partial(series_arguments, source)


def _record():
    from pyspark.sql import SparkSession

    os.environ["PYSPARK_PYTHON"] = sys.executable
    warnings.simplefilter("ignore")
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.session.timeZone": SESSION_ZONE,
    }
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    known, recorded = answers() if ANSWERS.exists() else {}, {}
    for topic, key, ask in _questions(spark):
        recorded.setdefault(topic, {})[key] = known.get(topic, {}).get(key) or outcome(ask)
    ANSWERS.write_text(json.dumps(recorded, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    with process_zone():
        _record()
