"""The Parquet format. Each wanted column is found by name in each file, and converted where Spark would convert it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING

from acorn_db.backends.duckdb.io import nested
from acorn_db.backends.duckdb.io.parquet_footer import SPARK_SCHEMA_KEY, Footer, Leaf, footer, spark_schema
from acorn_db.backends.duckdb.io.protocol import Copy, Read, Settings, file_list
from acorn_db.datatypes import classes as t
from acorn_db.errors import IllegalArgumentException, SparkRuntimeException
from acorn_db.functions.common.nested_types import parts as types_in
from acorn_db.sources.files import schemas
from acorn_db.sources.files.listing import LocalFile
from acorn_db.sources.files.options import Options
from acorn_db.sqlgen.duckdb import fail, literal, quote, type_name
from acorn_db.sqlgen.time_zones import from_local

if TYPE_CHECKING:
    from acorn_db.backends.duckdb.connection import Connection

_EPOCH_COUNT = {"milliseconds": "epoch_ms", "microseconds": "epoch_us", "nanoseconds": "epoch_ns"}
_CODECS = {
    "none": ("uncompressed", ""),
    "uncompressed": ("uncompressed", ""),
    "snappy": ("snappy", ".snappy"),
    "gzip": ("gzip", ".gz"),
    "zstd": ("zstd", ".zstd"),
    "brotli": ("brotli", ".br"),
    "lz4": ("lz4_raw", ".lz4raw"),
    "lz4_raw": ("lz4_raw", ".lz4raw"),
}
"""For each of Spark's codecs, DuckDB's name for it and its part of a file's extension."""


def read_settings(options: Options, zone: str) -> Settings:
    """Refuse the options that ask for another calendar. No other option changes the rows."""
    for mode in ("datetimeRebaseMode", "int96RebaseMode"):
        options.allow_only(mode, f"spark.sql.parquet.{mode}InRead", values=["CORRECTED"])
    return {}


def _is_supported(data_type: t.DataType) -> bool:
    return data_type != t.CALENDAR_INTERVAL


def describe(
    connection: Connection, files: Sequence[LocalFile], given: t.StructType | None, options: Options, settings: Settings
) -> t.StructType | None:
    """Return the given schema, or else that of the first file, or with `mergeSchema` that of all the files."""
    if given is not None:
        schemas.check_types(given, "Parquet", _is_supported)
        return given
    footers = (found for _, found in _footers(sorted(files), settings, "CANNOT_READ_FILE_FOOTER"))
    first = next(footers, None)
    if first is None:
        return None
    others = dict.fromkeys(footers) if options.flag("mergeSchema", "spark.sql.parquet.mergeSchema") else {}
    return reduce(schemas.merged, (spark_schema(other, options) for other in others), spark_schema(first, options))


def read(
    connection: Connection, files: Sequence[LocalFile], schema: t.StructType, settings: Settings
) -> Iterator[Read]:
    """Read each group of files that have the same footer with one `read_parquet`."""
    by_footer: dict[Footer, list[LocalFile]] = defaultdict(list)
    for file, found in _footers(files, settings, "NO_HINT"):
        by_footer[found].append(file)
    for found, group in by_footer.items():
        # Columns go by position, as DuckDB renames those that are blank or differ only in case.
        names = [f"p{position}" for position in range(len(found.layout))]
        source = f"read_parquet({file_list(group)}, utf8_validation = 'replace') AS file({', '.join(names)})"
        columns = _Conversion(group[0].path, found.julian).fields(names, found.layout, schema)
        yield Read(group, columns, source, "file_row_number")


def _footers(files: Sequence[LocalFile], settings: Settings, condition: str) -> Iterator[tuple[LocalFile, Footer]]:
    """Yield each file with its footer. A corrupt file raises the error `condition`, unless those are ignored."""
    for file in files:
        if (found := footer(file)) is not None:
            yield file, found
        elif not settings.get("ignoreCorruptFiles"):
            raise SparkRuntimeException(
                f"{file.path} is not a Parquet file, or is cut short. The options pathGlobFilter and"
                " ignoreCorruptFiles can leave it out.",
                f"FAILED_READ_FILE.{condition}",
            )


@dataclass(frozen=True)
class _Conversion:
    """Builds SQL that converts a file's stored types to the wanted ones.

    As in Spark, a column that cannot be converted fails only if it is used.
    """

    path: str
    julian: bool

    def fields(self, values: Sequence[str], stored: t.StructType, wanted: t.StructType) -> list[str]:
        """Return SQL for each wanted field, matched by name in any case. A field that the file lacks is NULL."""
        positions = defaultdict(list)
        for position, name in enumerate(stored.names):
            positions[name.lower()].append(position)
        converted = []
        for field in wanted:
            match positions[field.name.lower()]:
                case []:
                    converted.append(literal(None, field.dataType))
                case [at]:
                    converted.append(self._value(values[at], stored.fields[at].dataType, field.dataType, field.name))
                case _:
                    converted.append(self._failure("NO_HINT", f"several columns match `{field.name}`", field.dataType))
        return converted

    def _value(self, value: str, stored: t.DataType, wanted: t.DataType, name: str) -> str:
        match stored, wanted:
            case t.StructType(), t.StructType():
                parts = self.fields([nested.field(value, at) for at in range(len(stored))], stored, wanted)
                return nested.struct(value, {f"f{at}": part for at, part in enumerate(parts)})
            case t.ArrayType(Leaf(natural=natural)), t.ArrayType(element) if natural == element and not self.julian:
                return f"CAST({value} AS {type_name(wanted)})"
            case t.ArrayType(stored_element), t.ArrayType(element):
                return nested.elements(value, lambda item: self._value(item, stored_element, element, name))
            case t.MapType(stored_key, stored_item), t.MapType(key, item):
                return nested.entries(
                    value,
                    lambda each: self._value(each, stored_key, key, name),
                    lambda each: self._value(each, stored_item, item, name),
                )
            case Leaf(), _ if (converted := _plain_value(value, stored, wanted)) is not None:
                return self._in_calendar(f"CAST({converted} AS {type_name(wanted)})", wanted, name)
        problem = f"`{name}` is stored as {stored.simpleString()}, which cannot be read as {wanted.simpleString()}"
        return self._failure("PARQUET_COLUMN_DATA_TYPE_MISMATCH", problem, wanted)

    def _in_calendar(self, value: str, wanted: t.DataType, name: str) -> str:
        """Return `value` with a check that fails on old dates, if the file uses the Julian calendar."""
        if not self.julian or wanted not in (t.DATE, t.TIMESTAMP):
            return value
        since = "1582-10-15" if wanted == t.DATE else "1900-01-01"
        message = f"Acorn DB does not support the Julian calendar, which `{name}` in {self.path} uses before {since}."
        return f"CASE WHEN {value} < '{since}' THEN {fail('NOT_IMPLEMENTED', message)} ELSE {value} END"

    def _failure(self, condition: str, problem: str, wanted: t.DataType) -> str:
        return f"CAST({fail(f'FAILED_READ_FILE.{condition}', f'In {self.path}, {problem}.')} AS {type_name(wanted)})"


def _plain_value(value: str, stored: Leaf, wanted: t.DataType) -> str | None:
    """Return the SQL to cast to `wanted`, or None if Spark does not read such a column as that type."""
    if stored.physical == "INT96" and wanted == t.TIMESTAMP:
        return from_local(value, "UTC")  # forty times quicker than a cast, and there are no statistics to lose
    if stored.natural == wanted:
        return value
    if stored.annotation == "Null":
        return "NULL"
    match stored, wanted:
        case Leaf(natural=t.DecimalType(precision, scale)), t.DecimalType():
            return value if wanted.scale >= scale and wanted.precision - wanted.scale >= precision - scale else None
        case Leaf("INT32" | "INT64", ""), t.DecimalType(precision, scale):
            return value if precision - scale >= (10 if stored.physical == "INT32" else 20) else None
        case Leaf("INT32", "" | "Unsigned"), t.ByteType() | t.ShortType() | t.IntegerType():
            half = 1 << wanted.bits - 1
            return f"((CAST({value} AS BIGINT) + {half}) & {2 * half - 1}) - {half}"
        case Leaf("INT32", "" | "Unsigned"), t.LongType() | t.DoubleType() | t.YearMonthIntervalType():
            return value
        case Leaf("INT32", ""), t.DateType():
            return f"DATE '1970-01-01' + {value}"
        case Leaf(annotation="Date"), t.IntegerType() | t.LongType():
            return f"{value} - DATE '1970-01-01'"
        case Leaf(annotation="Timestamp"), t.LongType():
            return f"{_EPOCH_COUNT[stored.unit]}({value})"
        case (
            (Leaf("INT64", ""), t.DayTimeIntervalType())
            | (Leaf("FLOAT"), t.DoubleType())
            | (Leaf(natural=t.DatetimeType()), t.TimestampNTZType())
            | (Leaf(natural=t.TimestampNTZType()), t.TimestampType())
        ):
            return value
        case Leaf(natural=t.StringType()), t.BinaryType():
            return f"encode(CAST({value} AS VARCHAR))"
        case Leaf("BYTE_ARRAY", natural=t.BinaryType()), t.StringType():
            return f"decode({value}, 'replace')"
    return None


def copy(connection: Connection, values: Sequence[str], schema: t.StructType, options: Options, zone: str) -> Copy:
    """Write Parquet with the chosen codec, and with Spark's schema in the footer."""
    schemas.check_types(schema, "Parquet", _is_supported)
    name = options.text("compression", "parquet.compression", "spark.sql.parquet.compression.codec", default="snappy")
    if name.lower() not in _CODECS:
        raise IllegalArgumentException(
            f"There is no codec {name}. Choose from {', '.join(_CODECS)}.", "CODEC_NOT_AVAILABLE"
        )
    codec, suffix = _CODECS[name.lower()]
    # Spark trusts this metadata over Parquet's own types, which have no intervals.
    metadata = f"{{{quote(SPARK_SCHEMA_KEY)}: {quote(schema.json())}}}"
    columns = {field.name: _named(value, field.dataType) for value, field in zip(values, schema, strict=True)}
    return Copy(columns, f"FORMAT parquet, COMPRESSION {codec}, KV_METADATA {metadata}", f"{suffix}.parquet")


def _named(value: str, data_type: t.DataType) -> str:
    """Return SQL for a value in storage form, with its fields' real names, and an untyped NULL for the void type."""
    if not any(isinstance(inner, t.StructType | t.NullType) for inner in types_in(data_type)):
        return value
    match data_type:
        case t.NullType():
            return "NULL"
        case t.ArrayType(element):
            return nested.elements(value, lambda item: _named(item, element))
        case t.MapType(key, item):
            return nested.entries(value, lambda each: _named(each, key), lambda each: _named(each, item))
    assert isinstance(data_type, t.StructType)
    return nested.struct(value, {f.name: _named(nested.field(value, at), f.dataType) for at, f in enumerate(data_type)})
