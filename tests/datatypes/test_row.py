import copy
import pickle

import pytest

from acorn_db.datatypes.row import Row, make_rows


def test_named_row():
    row = Row(name="Ann", age=3)
    assert repr(row) == "Row(name='Ann', age=3)"
    assert (row.age, row["age"], row[1], row[:1]) == (3, 3, 3, ("Ann",))
    assert row == ("Ann", 3)
    assert "age" in row and 3 not in row


def test_factory():
    person = Row("name", "age")
    assert repr(person) == "<Row('name', 'age')>"
    assert "age" in person
    assert person("Ann", 3).asDict() == {"name": "Ann", "age": 3}


def test_as_dict_recurses_on_request():
    row = Row(a=[Row(b={"k": Row(c=1)})])
    assert row.asDict() == {"a": row.a}
    assert row.asDict(True) == {"a": [{"b": {"k": {"c": 1}}}]}


@pytest.mark.parametrize("row", [Row(), Row("a", "b"), Row(a=Row(b=1)), *make_rows(["a", "a"], [(1, 2)])])
def test_rows_can_be_pickled_and_copied(row):
    assert repr(pickle.loads(pickle.dumps(row))) == repr(copy.deepcopy(row)) == repr(row)


@pytest.mark.parametrize(
    ("action", "error"),
    [
        (lambda: Row(1, a=2), ValueError),
        (lambda: Row("a")(1, 2), ValueError),
        (lambda: Row(1).asDict(), TypeError),
        (lambda: Row(a=1).b, AttributeError),
        (lambda: Row(a=1)["b"], ValueError),
        (lambda: Row(a=1)[1], IndexError),
        (lambda: Row("a", "b")(1)["b"], KeyError),
        (lambda: setattr(Row(a=1), "a", 2), RuntimeError),
    ],
)
def test_errors(action, error):
    with pytest.raises(error):
        action()


def test_renaming_a_row_leaves_its_neighbours():
    first, second = make_rows(["a"], [(1,), (2,)])
    first.__fields__ = ["b"]
    assert (first.b, second.a) == (1, 2)
