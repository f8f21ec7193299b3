"""The parts of the generated SQL that differ between DuckDB and Spark."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from acorn_db.datatypes import classes as t
from acorn_db.functions.common.nested_types import parts
from acorn_db.ir.udf import Language
from acorn_db.sqlgen import duckdb as duckdb_text
from acorn_db.sqlgen import spark as spark_text
from acorn_db.translators.codegen.operations import FORMS, SPARK_FORMS, Rule
from acorn_db.translators.refusal import Blocker, Reason, Refused

_MAX_NESTED_LETS = 8
"""Spark's planning time multiplies with each binding inside another."""
_BOUND_NAME = re.compile(r"\bb\d+_\d+ ->")


class SqlDialect(Protocol):
    """How one engine writes operations, constants, lambdas and bindings."""

    forms: Mapping[str, Rule]
    confuses_zeros: bool
    """Whether its optimiser treats the constants 0.0 and -0.0 as equal, and so merges CASE branches that hold them."""

    def can_hold(self, data_type: t.DataType) -> bool:
        """Whether translations for this engine may handle values of the type."""

    def constant(self, value: Any, data_type: t.DataType) -> str:
        """The SQL literal for a value."""

    def function(self, parameters: Sequence[str], body: str) -> str:
        """A SQL lambda."""

    def let(self, names: Sequence[str], values: Sequence[str], body: str) -> str:
        """`body`, with each of `names` bound to its value, which is computed once."""


class _DuckDB:
    forms: Mapping[str, Rule] = FORMS
    confuses_zeros = False

    def can_hold(self, data_type: t.DataType) -> bool:
        return True

    def constant(self, value: Any, data_type: t.DataType) -> str:
        if isinstance(value, str):
            return duckdb_text.quote(value)
        if isinstance(value, float) and data_type == t.DOUBLE and math.isfinite(value) and math.copysign(1, value) > 0:
            return repr(value) if "e" in repr(value) else f"{value!r}e0"
        if type(value) is int and data_type == t.LONG and value >= 0:
            return f"{value}::BIGINT"
        return duckdb_text.literal(value, data_type)

    def function(self, parameters: Sequence[str], body: str) -> str:
        return f"lambda {', '.join(parameters)}: {body}"

    def let(self, names: Sequence[str], values: Sequence[str], body: str) -> str:
        return f"invoke({self.function(names, body)}, {', '.join(values)})"


class _Spark:
    forms: Mapping[str, Rule] = SPARK_FORMS
    confuses_zeros = True

    def can_hold(self, data_type: t.DataType) -> bool:
        """Exclude variants and intervals. Terms treat an interval as the number that DuckDB stores for it."""
        return not any(isinstance(part, t.AnsiIntervalType | t.VariantType) for part in parts(data_type))

    def constant(self, value: Any, data_type: t.DataType) -> str:
        return spark_text.literal(value, spark_text.by_position(data_type))

    def function(self, parameters: Sequence[str], body: str) -> str:
        return f"{parameters[0]} -> {body}" if len(parameters) == 1 else f"({', '.join(parameters)}) -> {body}"

    def let(self, names: Sequence[str], values: Sequence[str], body: str) -> str:
        if len(names) + len(_BOUND_NAME.findall(body)) > _MAX_NESTED_LETS:
            raise Refused(
                Blocker(Reason.NOT_ON_SPARK, "the body of a loop over a column is too long for Spark to plan")
            )
        for name, value in zip(names, values, strict=True):
            body = spark_text.let(value, name, body)
        return body


DIALECTS: dict[Language, SqlDialect] = {"duckdb": _DuckDB(), "spark": _Spark()}
