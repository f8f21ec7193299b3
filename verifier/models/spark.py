"""The model of Spark SQL, for the parts in which it differs from DuckDB's.

This is Spark with ANSI mode on. SQL that never raises there gives the same values with it off.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.ddl import parse_type
from acorn_db.errors import PySparkException
from acorn_db.verifier import encoding as enc
from acorn_db.verifier.encoding import Nullable, strict
from acorn_db.verifier.models.sql import SqlModel, Typed
from acorn_db.verifier.smt import FALSE, NoModel, all_, any_, between, equal, not_
from acorn_db.verifier.syntax import spark as spark_syntax
from acorn_db.verifier.syntax.tree import Sql
from acorn_db.verifier.syntax.types import RANGES

_EPOCH = datetime(1970, 1, 1)
_INTEGER = re.compile(r"(-?\d+)([YSL]?)")
_BY_SUFFIX: dict[str, list[t.DataType]] = {"Y": [t.BYTE], "S": [t.SHORT], "L": [t.LONG], "": [t.INT, t.LONG]}
_TIME = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d{6})?)?")


class SparkModel(SqlModel):
    """Spark's types, literals, division and function names, on top of the shared rules."""

    language = "spark"

    def parse(self, texts: Sequence[str]) -> list[Sql]:
        return spark_syntax.parse(texts)

    def parse_one(self, text: str) -> Sql:
        return spark_syntax.parse_one(text)

    def named_type(self, written: Sql) -> t.DataType:
        try:
            return parse_type(written.detail)
        except PySparkException:
            raise NoModel(f"Spark's type {written.detail}") from None

    def engine_constant(self, sql: Sql) -> Typed | None:
        text = sql.detail
        match sql.kind:
            case "NUMBER" if text.endswith("D") and not text.endswith("BD") and abs(float(text[:-1])) < 1e300:
                return self.constant(float(text[:-1]), t.DOUBLE)
            case "NUMBER" if found := _INTEGER.fullmatch(text):
                number = int(found[1])
                fitting = [kind for kind in _BY_SUFFIX[found[2]] if RANGES[kind][0] <= number <= RANGES[kind][1]]
                return self.constant(number, fitting[0]) if fitting else None
            case "BYTES":
                return self.constant(bytes.fromhex(text[2:-1]), t.BINARY)
            case "DATE" if _TIME.fullmatch(text):
                return self.constant((date.fromisoformat(text[:10]) - _EPOCH.date()).days, t.DATE)
            case "TIMESTAMP_NTZ" if _TIME.fullmatch(text):
                since = datetime.fromisoformat(text) - _EPOCH
                return self.constant(since // timedelta(microseconds=1), t.TIMESTAMP_NTZ)
        return None

    def bindings(self, sql: Sql) -> tuple[Sql, Sequence[Sql]] | None:
        match sql:
            case Sql(
                "FUNCTION",
                "get",
                (Sql("FUNCTION", "transform", (Sql("FUNCTION", "array", (value,)), body)), Sql("NUMBER", "0")),
            ) if body.kind == "LAMBDA":
                return body, [value]
        return None

    def engine_operation(self, sql: Sql, operands: Sequence[Typed]) -> Typed | None:
        if sql.kind != "FUNCTION":
            return None
        values, kinds = [operand.value for operand in operands], [operand.type for operand in operands]
        match sql.detail, values, kinds:
            case "div", _, [t.LongType(), t.LongType()]:
                return self.function("//", operands)
            case "try_multiply", [a, b], [t.LongType(), t.LongType()]:
                product = self.prover.define("Int", f"(* {a.term} {b.term})")
                return Typed(_null_where(not_(between(product, *RANGES[t.LONG])), strict(product, values)), t.LONG)
            case "/" | "try_divide", [a, b], [t.DoubleType(), t.DoubleType()]:
                quotient, by_zero = enc.ieee(self.prover, "/", a.term, b.term), equal(enc.float_rank(b.term), "0")
                if sql.detail == "/":
                    return Typed(strict(quotient, values, by_zero), t.DOUBLE)
                return Typed(_null_where(by_zero, strict(quotient, values)), t.DOUBLE)
            case "/" | "starts_with" | "ends_with", _, _:
                raise NoModel(f"Spark's {sql.detail} on these types")
            case "isnan", [a], [t.DoubleType()]:
                return Typed(Nullable(all_(not_(a.null), equal(a.term, enc.NAN)), FALSE, a.error), t.BOOLEAN)
            case "isnan", _, _:
                raise NoModel("Spark's isnan on this type")
            case "length", _, _:
                return Typed(self.function("length", operands).value, t.INT)
            case "startswith" | "endswith", _, _:
                return self.function(sql.detail.replace("with", "_with"), operands)
        return None

    def from_int(self, number: str) -> str:
        """The double that an integer is cast to. It is assumed to be zero exactly when the integer is."""
        double = super().from_int(number)
        self.prover.assume(equal(equal(number, "0"), equal(enc.float_rank(double), "0")))
        return double


def _null_where(condition: str, value: Nullable) -> Nullable:
    """`value`, but also NULL where `condition` holds."""
    return Nullable(value.term, any_(value.null, condition), value.error)
