"""PySpark's exception classes. Under `activate()` this module is `pyspark.errors`."""

from __future__ import annotations

from collections.abc import Mapping


class PySparkException(Exception):
    """An error with Spark's name for its condition, such as `DIVIDE_BY_ZERO`."""

    def __init__(
        self,
        message: str | None = None,
        errorClass: str | None = None,
        messageParameters: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message, errorClass, messageParameters)
        self._message = message or ""
        self._condition = errorClass
        self._parameters = messageParameters

    def getCondition(self) -> str | None:
        return self._condition

    getErrorClass = getCondition

    def getMessageParameters(self) -> dict[str, str] | None:
        return None if self._parameters is None else dict(self._parameters)

    def getSqlState(self) -> str | None:
        raise unsupported("getSqlState()", "getCondition() names the error.")

    def getMessage(self) -> str:
        return f"[{self._condition}] {self._message}" if self._condition else self._message

    def __str__(self) -> str:
        return self.getMessage()


class AnalysisException(PySparkException):
    """A step names something that does not exist, or combines types that do not fit."""


class ParseException(AnalysisException):
    """SQL or DDL text is malformed."""


class TempTableAlreadyExistsException(AnalysisException):
    """A temporary view of that name exists already."""


class IllegalArgumentException(PySparkException):
    """An argument or a setting has a value that is not allowed."""


class ArithmeticException(PySparkException):
    """A query overflowed or divided by zero."""


class ArrayIndexOutOfBoundsException(PySparkException):
    """A query read past the end of an array."""


class DateTimeException(PySparkException):
    """A query met text or numbers that make no date or time."""


class NumberFormatException(IllegalArgumentException):
    """A query cast text that is no number."""


class UnsupportedOperationException(PySparkException):
    """The operation is not available."""


class QueryExecutionException(PySparkException):
    """The engine could not run a query."""


class SparkRuntimeException(PySparkException):
    """A query failed on its data."""


class SparkUpgradeException(PySparkException):
    """The result would differ between versions of Spark."""


class SparkNoSuchElementException(PySparkException):
    """A setting that has no value was read."""


class PythonException(PySparkException):
    """A user's function raised. The message holds its traceback, and `__cause__` the exception itself."""


class UnknownException(PySparkException):
    """An error of no other class."""


class PySparkValueError(PySparkException, ValueError):
    pass


class PySparkTypeError(PySparkException, TypeError):
    pass


class PySparkIndexError(PySparkException, IndexError):
    pass


class PySparkKeyError(PySparkException, KeyError):
    pass


class PySparkAttributeError(PySparkException, AttributeError):
    pass


class PySparkRuntimeError(PySparkException, RuntimeError):
    pass


class PySparkAssertionError(PySparkException, AssertionError):
    data: object = None
    """The pairs of rows that differ, if `assertDataFrameEqual` was asked for them."""


class PySparkImportError(PySparkException, ImportError):
    pass


class PySparkPicklingError(PySparkException):
    pass


class PySparkNotImplementedError(PySparkException, NotImplementedError):
    pass


class UnsupportedFeature(PySparkNotImplementedError, UnsupportedOperationException):
    """Caught by handlers for either of the classes that PySpark uses for a missing feature."""


def unsupported(feature: str, way_out: str = "") -> PySparkNotImplementedError:
    """The error for something that Spark does and Acorn DB does not."""
    return UnsupportedFeature(f"Acorn DB does not support {feature}. {way_out}".rstrip(), "NOT_IMPLEMENTED")
