"""A step that differs from Spark's in any way gets a line that says where."""

import pytest

from tests.support.recorded_steps import differences

ID, NAME = ["id", "int", False], ["name", "string", True]


def frame(*rows, columns=(ID, NAME)):
    return {"columns": list(columns), "rows": list(rows)}


SPARKS = frame([1, "a"], [2, "b"])


def test_equal_steps():
    assert differences(frame([1, "a"], [2, "b"]), SPARKS) == []


@pytest.mark.parametrize(
    ("got", "line"),
    [
        (frame([1, "a"], [2, "x"]), 'column 2 `name`: got "x", Spark gives "b"'),
        (frame([2, "b"], [3, "a"]), "column 1 `id`: got 3, Spark gives 1"),
        (frame([1.0, "a"], [2, "b"]), "column 1 `id`: got 1.0, Spark gives 1"),
        (frame([2, "b"], [1, "a"]), "the order of the rows"),
        (frame([1, "a"]), 'a row is missing: [2, "b"]'),
        (frame([1, "a"], [1, "a"], [2, "b"]), 'a row that Spark does not have: [1, "a"]'),
        (frame([1, "a"], [2, "b"], columns=(["id", "int", True], NAME)), "column 1 `id`, its name, type and null"),
        (frame([1], [2], columns=(ID,)), "column 2 `name`, its name, type and nullability: got null"),
        ({"raises": "DIVIDE_BY_ZERO"}, 'the result: got {"raises": "DIVIDE_BY_ZERO"}, Spark gives {"columns"'),
    ],
)
def test_each_kind_of_difference(got, line):
    (found,) = differences(got, SPARKS)
    assert found.startswith(line)
