"""Functions that treat arrays of floats as vectors. Sums use double precision, and results are single precision."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from acorn_db.datatypes import classes as t
from acorn_db.errors import IllegalArgumentException
from acorn_db.functions.column import Column, ColumnOrName, call
from acorn_db.functions.common.arguments import given, showing_default
from acorn_db.functions.common.python_fallback import strict
from acorn_db.functions.registry import Definition, InPython, scalar
from acorn_db.functions.signature import ANY, Invocation, Optional, fitted
from acorn_db.ir.expr import Expr, Literal, Nulls

Vector: TypeAlias = npt.NDArray[np.float64]


def _total(terms: Vector) -> Any:
    """Add the terms strictly from left to right. NumPy's `sum` uses another order."""
    return terms.cumsum()[-1] if len(terms) else 0.0


def _require_vectors(call: Invocation, *args: Expr) -> None:
    if not all(isinstance(arg.type, t.ArrayType) and arg.type.elementType == t.FLOAT for arg in args):
        call.mismatch('a vector must be of the type "ARRAY<FLOAT>"')


def _two_vectors(call: Invocation) -> tuple[Expr, ...]:
    args = fitted(call, (ANY, ANY))
    _require_vectors(call, *args)
    return args


def _pairwise(measure: Callable[[Vector, Vector], Any]) -> Definition:
    @strict
    def compute(left: list[float | None], right: list[float | None]) -> float | None:
        if len(left) != len(right):
            raise IllegalArgumentException(
                f"The vectors have {len(left)} and {len(right)} elements.", "VECTOR_DIMENSION_MISMATCH"
            )
        if None in left or None in right:
            return None
        with np.errstate(all="ignore"):
            result = measure(np.array(left, "f8"), np.array(right, "f8"))
        return None if result is None else float(result)

    return scalar(
        takes=_two_vectors, returns=t.FLOAT, duckdb=lambda _: InPython(compute), nulls=Nulls.STRICT_OR_MORE, fails=True
    )


def _cosine(a: Vector, b: Vector) -> Any:
    lengths = np.sqrt(_total(a * a) * _total(b * b))
    return _total(a * b) / lengths if lengths else None


@_pairwise(_cosine)
def vector_cosine_similarity(left: ColumnOrName, right: ColumnOrName) -> Column:
    """The cosine of the angle between two vectors, or NULL if one has no length."""
    return call("vector_cosine_similarity", left, right)


@_pairwise(lambda a, b: _total(a * b))
def vector_inner_product(left: ColumnOrName, right: ColumnOrName) -> Column:
    """The dot product."""
    return call("vector_inner_product", left, right)


@_pairwise(lambda a, b: np.sqrt(_total((a - b) * (a - b))))
def vector_l2_distance(left: ColumnOrName, right: ColumnOrName) -> Column:
    """The Euclidean distance."""
    return call("vector_l2_distance", left, right)


_NORMS: dict[float, Callable[[Vector], Any]] = {
    1.0: lambda a: _total(np.abs(a)),
    2.0: lambda a: np.sqrt(_total(a * a)),
    math.inf: lambda a: np.fmax.reduce(np.abs(a), initial=0),
}


def _vector_and_degree(call: Invocation) -> tuple[Expr, ...]:
    vector, degree = fitted(call, (ANY, Optional(ANY, Literal(2.0, t.FLOAT))))
    _require_vectors(call, vector)
    if degree.type != t.FLOAT:
        call.mismatch('the degree must be of the type "FLOAT"')
    return vector, degree


@strict
def _norm(vector: list[float | None], degree: float) -> float | None:
    if degree not in _NORMS:
        raise IllegalArgumentException(f"The degree is 1, 2 or infinity, not {degree}.", "INVALID_VECTOR_NORM_DEGREE")
    with np.errstate(all="ignore"):
        return None if None in vector else float(_NORMS[degree](np.array(vector, "f8")))


def _normalized(vector: list[float] | None, degree: float | None) -> Any:
    norm = _norm(vector, degree)
    if not norm:
        return [] if norm == 0 and not vector else None
    with np.errstate(all="ignore"):
        return (np.array(vector, "f8") / norm).tolist()


def _by_degree(function: Callable[..., Any], returns: t.DataType) -> Definition:
    return scalar(
        takes=_vector_and_degree,
        returns=returns,
        duckdb=lambda _: InPython(function),
        nulls=Nulls.STRICT_OR_MORE,
        fails=True,
        label=showing_default(2, 2.0),
    )


@_by_degree(_norm, t.FLOAT)
def vector_norm(vector: ColumnOrName, degree: ColumnOrName | None = None) -> Column:
    """The vector's length by the norm of degree 1, 2 or infinity."""
    return call("vector_norm", *given(vector, degree))


@_by_degree(_normalized, t.ArrayType(t.FLOAT))
def vector_normalize(vector: ColumnOrName, degree: ColumnOrName | None = None) -> Column:
    """The vector divided by its norm, or NULL if that is zero."""
    return call("vector_normalize", *given(vector, degree))
