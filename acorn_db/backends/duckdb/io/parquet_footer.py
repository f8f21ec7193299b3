"""Reads the footer of a Parquet file, and works out the types that Spark gives its columns."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pyarrow as pa

from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException, PySparkException, unsupported
from acorn_db.sources.files.listing import LocalFile
from acorn_db.sources.files.options import Options

SPARK_SCHEMA_KEY = "org.apache.spark.sql.parquet.row.metadata"

_BARE: dict[str, t.DataType] = {
    "BOOLEAN": t.BOOLEAN,
    "INT32": t.INT,
    "INT64": t.LONG,
    "INT96": t.TIMESTAMP,
    "FLOAT": t.FLOAT,
    "DOUBLE": t.DOUBLE,
    "BYTE_ARRAY": t.BINARY,
    "FIXED_LEN_BYTE_ARRAY": t.BINARY,
}
_ANNOTATED: dict[str, t.DataType] = {"String": t.STRING, "Enum": t.STRING, "JSON": t.STRING, "Date": t.DATE}
_SIGNED: dict[int, t.DataType] = {8: t.BYTE, 16: t.SHORT, 32: t.INT, 64: t.LONG}
_UNSIGNED: dict[int, t.DataType] = {8: t.SHORT, 16: t.INT, 32: t.LONG, 64: t.DecimalType(20, 0)}


@dataclass(frozen=True)
class Leaf(t.DataType):
    """A column of plain values, as Parquet declares it."""

    physical: str
    annotation: str
    natural: t.DataType | None
    """Spark's type for it by default, if there is one."""
    unit: str = ""

    def simpleString(self) -> str:
        details = " of ".join(filter(None, (self.annotation.upper(), self.unit)))
        return f"{self.physical} ({details})" if details else self.physical


@dataclass(frozen=True)
class Footer:
    """What a file's footer says of its columns. Files with equal footers can be read together."""

    layout: t.StructType
    """The columns, as arrays, maps and structs of `Leaf`."""
    spark_schema: str | None
    """The schema that Spark left in the file, as JSON."""
    julian: bool
    """Whether old dates are in the Julian calendar, as Spark 2 wrote them."""


@lru_cache(maxsize=1 << 16)
def footer(file: LocalFile) -> Footer | None:
    """Read a file's footer, or return None if it is not Parquet. Files with equal footers share one object."""
    import pyarrow.parquet as pq

    with pa.OSFile(file.path) as source:
        try:
            metadata = pq.read_metadata(source)
        except (pa.ArrowException, OSError):
            return None
    key_values = metadata.metadata or {}
    # Arrow's schema has the nesting, but its types follow hints in the file that Spark does not read.
    leaves = (_leaf(column.physical_type, column.logical_type.to_json()) for column in metadata.schema)
    layout = _layout(pa.struct(metadata.schema.to_arrow_schema()), leaves)
    julian = (
        b"org.apache.spark.legacyDateTime" in key_values or key_values.get(b"org.apache.spark.version", b"3") < b"3"
    )
    return _interned_footer(layout, key_values.get(SPARK_SCHEMA_KEY.encode(), b"").decode() or None, julian)


_interned_footer = lru_cache(maxsize=256)(Footer)


def _layout(arrow: pa.DataType, leaves: Iterator[Leaf]) -> t.DataType:
    """Return the nesting of an Arrow type, with the next of `leaves` in place of each plain type."""
    match arrow:
        case pa.BaseExtensionType():
            return _layout(arrow.storage_type, leaves)
        case pa.StructType():
            return t.StructType(t.StructField(field.name, _layout(field.type, leaves)) for field in arrow)
        case pa.MapType():
            return t.MapType(_layout(arrow.key_type, leaves), _layout(arrow.item_type, leaves))
    return t.ArrayType(_layout(arrow.value_type, leaves)) if arrow.num_fields else next(leaves)


@lru_cache(maxsize=256)
def _leaf(physical: str, logical_json: str) -> Leaf:
    logical: dict[str, Any] = json.loads(logical_json)
    annotation, unit = logical["Type"], logical.get("timeUnit", "")
    match annotation:
        case "None" | "Null" | "BSON":
            return Leaf(physical, "" if annotation == "None" else annotation, _BARE[physical])
        case "Int":
            signed = logical["isSigned"]
            return Leaf(physical, "" if signed else "Unsigned", (_SIGNED if signed else _UNSIGNED)[logical["bitWidth"]])
        case "Decimal" if logical["precision"] <= 38:
            return Leaf(physical, annotation, t.DecimalType(logical["precision"], logical["scale"]))
        case "Timestamp" if unit != "nanoseconds":
            return Leaf(physical, annotation, t.TIMESTAMP if logical["isAdjustedToUTC"] else t.TIMESTAMP_NTZ, unit)
    return Leaf(physical, annotation, _ANNOTATED.get(annotation), unit)


def spark_schema(found: Footer, options: Options) -> t.StructType:
    """Return the schema that Spark infers: the one that it left in the file, or else one from Parquet's types."""
    if found.spark_schema:
        with suppress(ValueError, KeyError, PySparkException):
            return t.StructType.fromJson(json.loads(found.spark_schema)).toNullable()
    return t.StructType(t.StructField(f.name, _spark_type(f.dataType, f.name, options)) for f in found.layout)


def _spark_type(stored: t.DataType, column: str, options: Options) -> t.DataType:
    match stored:
        case t.StructType(fields):
            return t.StructType(t.StructField(f.name, _spark_type(f.dataType, column, options)) for f in fields)
        case t.ArrayType(element):
            return t.ArrayType(_spark_type(element, column, options))
        case t.MapType(key, value):
            return t.MapType(_spark_type(key, column, options), _spark_type(value, column, options))
        case Leaf("BYTE_ARRAY", "") if options.flag("spark.sql.parquet.binaryAsString"):
            return t.STRING
        case Leaf(natural=t.TimestampNTZType()):
            return (
                t.TIMESTAMP_NTZ
                if options.flag("spark.sql.parquet.inferTimestampNTZ.enabled", default=True)
                else t.TIMESTAMP
            )
        case Leaf(natural=t.DataType() as natural):
            return natural
        case Leaf(annotation="Timestamp") if options.flag("spark.sql.legacy.parquet.nanosAsLong"):
            return t.LONG
        case Leaf(annotation="Time"):
            raise unsupported(f"the type TIME of the column `{column}`", "Give a schema that leaves it out.")
    way_out = "Give a schema that leaves it out."
    if isinstance(stored, Leaf) and stored.annotation == "Timestamp":
        way_out = "Write it in microseconds, or set spark.sql.legacy.parquet.nanosAsLong to read it as a number."
    raise AnalysisException(
        f"Spark has no type for the column `{column}`, a Parquet {stored.simpleString()}. {way_out}",
        "PARQUET_TYPE_ILLEGAL",
    )
