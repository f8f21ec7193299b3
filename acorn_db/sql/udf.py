"""`udf()` and `spark.udf`: users' Python functions as column functions."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from acorn_db.datatypes.classes import STRING, DataType
from acorn_db.engine.settings import ARROW_UDFS, process_zone
from acorn_db.errors import PySparkTypeError
from acorn_db.functions.column import Column, ColumnOrName, as_columns, as_type
from acorn_db.ir import unresolved as s
from acorn_db.ir.node import Payload
from acorn_db.ir.udf import Convention, Udf
from acorn_db.sql import active_session
from acorn_db.sql.udf_hints import takes_arrow, vectorised_convention
from acorn_db.translators.capture.capture import capture

if TYPE_CHECKING:
    from acorn_db.sql.session import SparkSession

EVAL_TYPES = {
    Convention.PICKLE: 100,
    Convention.ARROW: 101,
    Convention.SERIES: 200,
    Convention.FRAMES: 201,
    Convention.GROUP: 202,
    Convention.SERIES_ITERATOR: 204,
    Convention.GROUP_ITERATOR: 217,
}
"""PySpark's `evalType` for each calling convention."""
ARROW_EVAL_TYPES = {
    Convention.SERIES: 250,
    Convention.SERIES_ITERATOR: 251,
    Convention.GROUP: 252,
    Convention.GROUP_ITERATOR: 254,
}


def captured(
    function: Callable[..., Any],
    returns: DataType,
    convention: Convention,
    *,
    deterministic: bool = True,
    name: str | None = None,
    row_fields: tuple[str, ...] | None = None,
) -> Udf:
    """Return a `Udf` with a snapshot of `function` and of the current values of everything that it reads."""
    copy = capture(function)
    payload = Payload(copy.function, copy.key)
    return Udf(
        payload,
        returns,
        convention,
        copy.impurity,
        copy.stateful,
        deterministic,
        process_zone(),
        name or copy.name,
        copy.location,
        row_fields,
    )


class UserDefinedFunction:
    """A Python UDF, as `udf()` returns it. Its function is captured when it is first applied to columns."""

    def __init__(
        self,
        func: Callable[..., Any],
        returnType: DataType | str = STRING,
        name: str | None = None,
        *,
        deterministic: bool = True,
        _convention: Convention = Convention.PICKLE,
        _in_arrow: bool = False,
    ) -> None:
        if not callable(func):
            raise PySparkTypeError(f"`func` must be callable, not {type(func).__name__}.", "NOT_EXPECTED_TYPE")
        functools.update_wrapper(self, func, updated=())
        self.__name__ = name or getattr(func, "__name__", type(func).__name__)
        self.func = func
        self.returnType = as_type(returnType)
        self.deterministic = deterministic
        self._convention = _convention
        self._in_arrow = _in_arrow
        self._copy: Udf | None = None

    @property
    def evalType(self) -> int:
        return (ARROW_EVAL_TYPES if self._in_arrow else EVAL_TYPES)[self._convention]

    def __call__(self, *args: ColumnOrName, **kwargs: ColumnOrName) -> Column:
        return Column(s.ApplyUdf(self._captured(), as_columns([*args, *kwargs.values()]), tuple(kwargs)))

    def asNondeterministic(self) -> UserDefinedFunction:
        """Declare that the function may return different results for the same arguments."""
        self.deterministic, self._copy = False, None
        return self

    def _captured(self) -> Udf:
        if self._copy is None:
            self._copy = captured(
                self.func, self.returnType, self._convention, deterministic=self.deterministic, name=self.__name__
            ).replace(in_arrow=self._in_arrow)
        return self._copy

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_copy": None}


def udf(
    f: Callable[..., Any] | DataType | str | None = None,
    returnType: DataType | str = STRING,
    *,
    useArrow: bool | None = None,
) -> Any:
    """Turn a Python function into a column function. It also works as a decorator, with or without the type."""
    if f is None or isinstance(f, DataType | str):
        return functools.partial(udf, returnType=returnType if f is None else f, useArrow=useArrow)
    if useArrow is None:
        if callable(f) and (vectorised := vectorised_convention(f)):
            return UserDefinedFunction(f, returnType, _convention=vectorised, _in_arrow=takes_arrow(f))
        session = active_session.session()
        useArrow = session is not None and session._engine.settings.enabled(ARROW_UDFS)
    return UserDefinedFunction(f, returnType, _convention=Convention.ARROW if useArrow else Convention.PICKLE)


class UDFRegistration:
    """`spark.udf`: registers UDFs for use in SQL text."""

    def __init__(self, session: SparkSession) -> None:
        self._udfs = session._udfs

    def register(
        self, name: str, f: Callable[..., Any], returnType: DataType | str | None = None
    ) -> UserDefinedFunction:
        """Make `f` callable from SQL text. A plain function uses the pickle convention, and a UDF keeps its own."""
        if not isinstance(f, UserDefinedFunction):
            named = UserDefinedFunction(f, STRING if returnType is None else returnType, name)
        elif f._convention is Convention.FRAMES:
            raise PySparkTypeError("SQL cannot call a function of whole groups.", "INVALID_UDF_EVAL_TYPE")
        elif returnType is None:
            named = UserDefinedFunction(
                f.func,
                f.returnType,
                name,
                deterministic=f.deterministic,
                _convention=f._convention,
                _in_arrow=f._in_arrow,
            )
        else:
            raise PySparkTypeError(
                "A UDF has its return type already: leave it out.", "CANNOT_SPECIFY_RETURN_TYPE_FOR_UDF"
            )
        self._udfs[name.lower()] = named._captured()
        return named
