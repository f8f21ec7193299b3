"""`pandas_udf` and `arrow_udf`: vectorised Python functions as column functions and aggregates."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from acorn_db.datatypes.classes import DataType, StructType
from acorn_db.datatypes.convert.pandas import require_pandas
from acorn_db.errors import PySparkNotImplementedError, PySparkTypeError, PySparkValueError, unsupported
from acorn_db.functions.column import as_type
from acorn_db.ir.udf import Convention
from acorn_db.sql.udf import ARROW_EVAL_TYPES, EVAL_TYPES, UserDefinedFunction
from acorn_db.sql.udf_hints import hinted_convention, takes_arrow


class PandasUDFType:
    """The forms of `pandas_udf`, for functions without type hints."""

    SCALAR = EVAL_TYPES[Convention.SERIES]
    SCALAR_ITER = EVAL_TYPES[Convention.SERIES_ITERATOR]
    GROUPED_MAP = EVAL_TYPES[Convention.FRAMES]
    GROUPED_AGG = EVAL_TYPES[Convention.GROUP]
    GROUPED_AGG_ITER = EVAL_TYPES[Convention.GROUP_ITERATOR]


class ArrowUDFType:
    """The forms of `arrow_udf`, for functions without type hints."""

    SCALAR = ARROW_EVAL_TYPES[Convention.SERIES]
    SCALAR_ITER = ARROW_EVAL_TYPES[Convention.SERIES_ITERATOR]
    GROUPED_AGG = ARROW_EVAL_TYPES[Convention.GROUP]
    GROUPED_AGG_ITER = ARROW_EVAL_TYPES[Convention.GROUP_ITERATOR]


def pandas_udf(
    f: Callable[..., Any] | DataType | str | None = None,
    returnType: DataType | str | int | None = None,
    functionType: int | None = None,
) -> Any:
    """Turn a function of Series into a column function or an aggregate. Given only the types, it is a decorator.

    The form is `functionType`, or else what the type hints say, or else Series to Series.
    """
    require_pandas()
    return _vectorised(f, returnType, functionType, in_arrow=False)


def arrow_udf(
    f: Callable[..., Any] | DataType | str | None = None,
    returnType: DataType | str | int | None = None,
    functionType: int | None = None,
) -> Any:
    """Like `pandas_udf`, for a function of Arrow arrays."""
    return _vectorised(f, returnType, functionType, in_arrow=True)


def _vectorised(
    f: Callable[..., Any] | DataType | str | None,
    returnType: DataType | str | int | None,
    functionType: int | None,
    *,
    in_arrow: bool,
) -> Any:
    """Implement `pandas_udf` and `arrow_udf`: return a UDF or, if there is no function yet, a decorator."""
    forms = {number: form for form, number in (ARROW_EVAL_TYPES if in_arrow else EVAL_TYPES).items() if not form.by_row}
    if isinstance(returnType, int):
        returnType, functionType = None, returnType if functionType is None else functionType
    if isinstance(f, DataType | str):
        f, returnType = None, f
    if returnType is None:
        raise PySparkTypeError("The UDF needs a `returnType`.", "CANNOT_BE_NONE")
    if functionType is not None and functionType not in forms:
        raise PySparkTypeError(
            f"{functionType} is no {'Arrow' if in_arrow else 'Pandas'}UDFType.", "INVALID_PANDAS_UDF_TYPE"
        )
    if f is None:
        return functools.partial(_vectorised, returnType=returnType, functionType=functionType, in_arrow=in_arrow)
    if not functionType and hinted_convention(f) and takes_arrow(f) != in_arrow:
        raise PySparkNotImplementedError(
            "Use arrow_udf() for a function of Arrow arrays, and pandas_udf() for one of Series.",
            "UNSUPPORTED_SIGNATURE",
        )
    if functionType:
        convention = forms[functionType]
    elif hinted := hinted_convention(f):
        convention = hinted
    else:
        convention = Convention.SERIES
    returns = as_type(returnType)
    _check_signature(f, returns, convention)
    return UserDefinedFunction(f, returns, _convention=convention, _in_arrow=in_arrow)


def _check_signature(function: Callable[..., Any], returns: DataType, convention: Convention) -> None:
    """Raise an error unless the function's parameters and return type suit `convention`."""
    parameters = inspect.getfullargspec(function)
    if convention is Convention.FRAMES:
        if len(parameters.args) not in (1, 2):
            raise PySparkValueError("A function of groups takes (frame) or (key, frame).", "INVALID_PANDAS_UDF")
        if not isinstance(returns, StructType):
            raise PySparkTypeError("A function of groups must return a struct.", "INVALID_RETURN_TYPE_FOR_PANDAS_UDF")
    elif convention.aggregates:
        if isinstance(returns, StructType):
            raise unsupported("a struct as the result of a pandas aggregate", "Use applyInPandas().")
    elif not parameters.args and parameters.varargs is None:
        raise PySparkValueError(
            "A pandas UDF needs an argument, to know how many rows there are.", "INVALID_PANDAS_UDF"
        )
