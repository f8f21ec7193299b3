import copy
import json
import pickle
import random

import pytest

from acorn_db import errors
from acorn_db.datatypes import classes as T
from acorn_db.datatypes.classes import MAX_NESTING
from acorn_db.datatypes.ddl import parse_type
from acorn_db.datatypes.printing import from_json
from tests.datatypes.random_values import random_type
from tests.support.value_cases import DDL, answers, describe_type, outcome, raised


@pytest.mark.parametrize("text", DDL)
def test_ddl_is_read_as_spark_reads_it(text):
    expected, actual = answers()["ddl"][text], outcome(lambda: describe_type(parse_type(text)))
    if raised(expected):
        assert raised(actual) and actual["raises"] == expected["raises"]
    else:
        assert actual == expected


def test_types_survive_ddl_json_and_pickle():
    rng = random.Random(1)
    for _ in range(300):
        schema = T.StructType().add("a b", random_type(rng))
        twins = [
            parse_type(schema.toDDL()),
            parse_type(T.sql_name(schema)),
            from_json(json.loads(schema.json())),
            pickle.loads(pickle.dumps(schema)),
            copy.deepcopy(schema),
        ]
        assert all(twin == schema and hash(twin) == hash(schema) for twin in twins)


def test_nesting_is_limited():
    def nested(depth):
        return "array<" * depth + "int" + ">" * depth

    assert parse_type(nested(MAX_NESTING)).simpleString() == nested(MAX_NESTING)
    with pytest.raises(NotImplementedError, match="nested"):
        parse_type(nested(5000))


@pytest.mark.parametrize("text", ["a time(6)", "string collate utf8_lcase"])
def test_unsupported_types_are_named(text):
    with pytest.raises(NotImplementedError):
        parse_type(text)


def test_shape_ignores_names_and_nullability():
    strict = parse_type("a array<struct<x: int not null>> not null comment 'c'")
    assert T.same_shape(strict, parse_type("b array<struct<y: int>>"))
    assert not T.same_shape(strict, parse_type("a array<struct<x: long>>"))
    assert not T.same_shape(strict, parse_type("a array<struct<x: int>>, b int"))
    assert T.as_nullable(strict) == parse_type("a array<struct<x: int>> comment 'c'")


def test_fields_by_name_position_and_slice():
    schema = parse_type("a int, b string")
    assert schema["b"] is schema[1] is schema[-1]
    assert schema[:1] == parse_type("a int")
    for key, error in [("A", KeyError), (2, IndexError), (1.0, TypeError)]:
        with pytest.raises(error):
            schema[key]
    with pytest.raises(errors.PySparkValueError):
        schema.add("c")


def test_tree_stops_at_a_depth():
    assert parse_type("a array<int>").treeString(1) == "root\n |-- a: array (nullable = true)\n"


def test_integer_ranges():
    assert T.int_range(T.BYTE) == (-128, 127)
    assert T.int_range(T.LONG) == (-(2**63), 2**63 - 1)
