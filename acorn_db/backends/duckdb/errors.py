"""Turns DuckDB's errors into the classes and conditions that Spark raises."""

from __future__ import annotations

import re

import duckdb

from acorn_db import errors

_RAISED_BY_US = re.compile(
    r"Invalid Input Error: (?:reading the stream [^\[]*)?\[([A-Z_][A-Z_0-9.]*)\] (.*?)(?:\. Detail: Python .*)?\Z",
    re.DOTALL,
)
_UNSUPPORTED_BY_TEXT = {
    r"(Conversion|Out of Range) Error: (Timestamp|Date)\b.* out of range": "times over 290,000 years from 1970",
    r"Binder Error: subqueries in lambda": "a subquery as this argument. Give it a column of its own first",
    r"Parser Error: window functions are not allowed in window": "a subquery with a window as the key of a window",
}
_CLASS_BY_CONDITION: dict[str, type[errors.PySparkException]] = {
    r"CAST_INVALID_INPUT.*(DATE|TIMESTAMP)": errors.DateTimeException,
    r"CAST_INVALID_INPUT.*BOOLEAN": errors.SparkRuntimeException,
    r"CAST_INVALID_INPUT": errors.NumberFormatException,
    r"CANNOT_PARSE_TIMESTAMP|DATETIME_FIELD|INVALID_FRACTION|INVALID_TIMEZONE": errors.DateTimeException,
    r"\w*(OVERFLOW|BY_ZERO)|NUMERIC_VALUE_OUT_OF_RANGE": errors.ArithmeticException,
    r"INVALID_ARRAY_INDEX": errors.ArrayIndexOutOfBoundsException,
    r"_LEGACY_ERROR_TEMP_3243": errors.IllegalArgumentException,
    r"INCONSISTENT_BEHAVIOR": errors.SparkUpgradeException,
    r"NOT_IMPLEMENTED": errors.PySparkNotImplementedError,
}
_CONDITION_BY_TEXT = {
    r"Overflow in multiplication of DECIMAL": "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION",
    r"Overflow in |Overflow on abs": "ARITHMETIC_OVERFLOW",
    r"Type INT128 with value .* out of range": "ARITHMETIC_OVERFLOW",
    r"More than one row returned by a subquery": "SCALAR_SUBQUERY_TOO_MANY_ROWS",
    r"No files found that match|Cannot open file": "FAILED_READ_FILE.FILE_NOT_EXIST",
    r"Map keys must be unique": "DUPLICATED_MAP_KEY",
    r"Map keys can not be NULL": "NULL_MAP_KEY",
}


def as_spark_error(error: duckdb.Error) -> errors.PySparkException:
    """Return the error that Spark raises for the same fault, or one that names an unsupported feature."""
    # What follows LINE quotes our SQL, which users did not write.
    text = re.split(r"\n+LINE \d+: ", str(error))[0]
    for pattern, feature in _UNSUPPORTED_BY_TEXT.items():
        if re.match(pattern, text):
            return errors.unsupported(feature)
    if isinstance(error, duckdb.NotImplementedException):
        return errors.unsupported("this query, as its engine lacks a feature", text.partition("Error: ")[2])
    if ours := _RAISED_BY_US.match(text):
        condition, message = ours.groups()
    elif known := [name for pattern, name in _CONDITION_BY_TEXT.items() if re.search(pattern, text)]:
        condition, message = known[0], text.partition("Error: ")[2]
    else:
        return errors.QueryExecutionException(text)
    for pattern, kind in _CLASS_BY_CONDITION.items():
        if re.match(pattern, f"{condition} {message}"):
            return kind(message, condition)
    return errors.SparkRuntimeException(message, condition)
