import random

import numpy as np
import pytest

from acorn_db.ir.udf import Convention
from tests.support.differential import assert_translates, only_on_duckdb, translated

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

chance = random.Random(5)
SIZES = [*range(1, 26), 3, 3, 3, 3, 63, 64, 127, 128, 129]
ROWS = {
    "double": [([chance.uniform(-9, 9) for _ in range(size)],) for size in SIZES * 2] + [([0.0, -0.0],), ([-0.0],)],
    "bigint": [([chance.randint(-9, 9) for _ in range(size)],) for size in SIZES * 2],
}
WEIGHTS = np.array([0.5, -1.0, 2.0])

TO_FLOATS = {
    "arithmetic": lambda xs: ((np.array(xs) * 2 - 1) / np.asarray(xs)).tolist(),
    "returned as it is": lambda xs: 0.5 + np.array(xs),
    "dtype": lambda xs: np.array(xs, dtype=float).tolist(),
    "roots": lambda xs: np.sqrt(np.abs(xs) - np.array(xs) ** 2 / 9).tolist(),
    "clip": lambda xs: np.clip(xs, 0.0, 2.5).tolist(),
    "where": lambda xs: np.where(np.isnan(xs) | (np.array(xs) < 0), 0.5, xs).tolist(),
    "concatenate": lambda xs: np.concatenate([np.array(xs), [1.5], WEIGHTS]).tolist(),
    "round": lambda xs: np.round(np.array(xs) / 8, 2).tolist(),
    "floor": lambda xs: np.floor(np.array(xs) * 0.5).tolist(),
    "mask": lambda xs: (np.array(xs)[np.array(xs) > 0] * 1.0).tolist(),
    "slice": lambda xs: [float(x) for x in np.array(xs)[1:]],
    "scaled": lambda xs: ((xs - np.min(xs)) / (np.max(xs) - np.min(xs))).tolist(),
}
TO_A_FLOAT = {
    "sum": lambda xs: float(np.sum(xs)),
    "mean": lambda xs: np.mean(xs),
    "std": lambda xs: float(np.array(xs).std()),
    "max": lambda xs: float(np.max(xs)),
    "min": lambda xs: np.array(xs).min().item(),
    "argmax": lambda xs: int(np.argmax(xs)) * 1000 + int(np.argmin(xs)),
    "index": lambda xs: float(np.array(xs)[-1] + xs[np.argmax(xs)]),
    "shape": lambda xs: np.array(xs).shape[0] + len(np.array(xs)) + np.array(xs).size,
    "count": lambda xs: int((np.array(xs) > 1).sum()) if np.any(np.array(xs) < 0) else -1,
    "round": lambda xs: round(np.mean(xs), 2),
}


@pytest.mark.parametrize("kind", ROWS)
@pytest.mark.parametrize("name", TO_FLOATS)
def test_element_by_element(name, kind):
    assert_translates(TO_FLOATS[name], [f"array<{kind}>"], "array<double>", ROWS[kind], share=0.7, spark_share=0.5)


@pytest.mark.parametrize("kind", ROWS)
@pytest.mark.parametrize("name", TO_A_FLOAT)
def test_to_one_number(name, kind):
    assert_translates(TO_A_FLOAT[name], [f"array<{kind}>"], "double", ROWS[kind], share=0.7)


def test_a_captured_array():
    rows = [row for row in ROWS["double"] if len(row[0]) == 3]
    assert_translates(lambda xs: (WEIGHTS * xs).tolist(), ["array<double>"], "array<double>", rows)
    assert_translates(lambda n: float(WEIGHTS[n]), ["int"], "double", share=1)


def test_scalars():
    assert_translates(lambda a: float(np.sqrt(a)), ["double"], "double", share=1)
    assert_translates(lambda a, n: float(np.mean([a, n, 2])), ["double", "int"], "double", share=0.9)
    assert_translates(lambda a: 0 if np.isnan(a) else 1, ["double"], "int", share=1)


def test_a_scalar_over_zero_is_infinite():
    only_on_duckdb()
    assert_translates(lambda a, b: float(np.sqrt(a) / np.maximum(a, b)), ["double", "int"], "double", share=0.9)


def test_ints_that_wrap_around_go_to_python():
    assert_translates(lambda xs: (np.array(xs) * 4 > 0).tolist(), ["array<bigint>"], "array<boolean>", [([2**62],)])
    assert_translates(lambda xs: np.dot(xs, xs), ["array<bigint>"], "bigint", ROWS["bigint"])


def test_blas_stays_in_python():
    assert "BLAS" in translated(lambda xs: float(np.dot(xs, xs)), ["array<double>"], "double").reason


def test_pickle_cannot_deliver_numpys_numbers():
    assert translated(lambda xs: np.mean(xs), ["array<double>"], "double", Convention.PICKLE).reason


@pytest.mark.parametrize(("kind", "returns"), [("double", "float"), ("bigint", "int"), ("boolean", "boolean")])
def test_arrow_delivers_numpys_numbers(kind, returns):
    assert_translates(lambda xs: np.array(xs), [f"array<{kind}>"], f"array<{returns}>")
    assert_translates(lambda xs: np.max(xs), [f"array<{kind}>"], returns)


def test_a_scalar_as_text():
    assert_translates(lambda x: f"{np.float64(x)} {np.sqrt(x):.2f} {np.isnan(x)!s}", ["double"], "string")
