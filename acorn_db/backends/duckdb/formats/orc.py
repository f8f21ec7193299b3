"""ORC, through Arrow: DuckDB neither reads nor writes it. Each wanted column is found by name in each file."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import islice
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq

from acorn_db.backends.duckdb.formats import nested, parquet
from acorn_db.backends.duckdb.formats.format import Copy, Read, Settings
from acorn_db.backends.duckdb.formats.streams import Stream, file_index
from acorn_db.backends.files import schemas
from acorn_db.backends.files.listing import Stamp
from acorn_db.errors import IllegalArgumentException, SparkRuntimeException, unsupported
from acorn_db.functions.duckdb_text import literal, type_name
from acorn_db.functions.options import Options
from acorn_db.ir import types as t
from acorn_db.ir.ddl import parse_type
from acorn_db.ir.values import from_arrow_type, from_public, reshape, storage_type
from acorn_db.ir.zones import process_is_in_utc

if TYPE_CHECKING:
    from acorn_db.backends.duckdb.database import Database

_SPARK_TYPE = b"spark.sql.catalyst.type"
"""Spark's note on a column of whole numbers that stand for a type which ORC lacks."""
_NOTED = (t.TimestampNTZType, t.AnsiIntervalType)
_CODECS = {"none": "", "uncompressed": "", "snappy": ".snappy", "zlib": ".zlib", "zstd": ".zstd", "lz4": ".lz4"}


def read_settings(options: Options, zone: str) -> Settings:
    return {}


def describe(
    database: Database, files: Sequence[Stamp], given: t.StructType | None, options: Options, settings: Settings
) -> t.StructType | None:
    if given is not None:
        schemas.check_types(given, "ORC", _holds)
        return given
    merges = options.flag("mergeSchema", "spark.sql.orc.mergeSchema")
    found = [schema for _, schema in islice(_schemas(sorted(files), settings), None if merges else 1)]
    return reduce(schemas.merged, found) if found else None


def _holds(data_type: t.DataType) -> bool:
    if data_type == t.TIMESTAMP and not process_is_in_utc():
        # Spark keeps them as the clock of the machine's zone shows them.
        raise unsupported("timestamps in ORC files where the machine's time zone is not UTC", "Set TZ=UTC.")
    return data_type not in (t.CALENDAR_INTERVAL, t.NULL)


def _schemas(files: Sequence[Stamp], settings: Settings) -> Iterator[tuple[Stamp, t.StructType]]:
    for file in files:
        try:
            if file.size and (fields := pyarrow.orc.ORCFile(file.path).schema):
                yield file, t.StructType(t.StructField(field.name, _spark_type(field)) for field in fields)
        except (OSError, pa.ArrowInvalid) as error:
            if "ignoreCorruptFiles" not in settings:
                raise SparkRuntimeException(
                    f"{file.path} is not an ORC file, or is cut short. The options pathGlobFilter and"
                    " ignoreCorruptFiles can leave it out.",
                    "FAILED_READ_FILE.CANNOT_READ_FILE_FOOTER",
                ) from error


def _spark_type(field: pa.Field) -> t.DataType:
    match field.type:
        case pa.StructType():
            return t.StructType(t.StructField(inner.name, _spark_type(inner)) for inner in field.type)
        case pa.MapType():
            return t.MapType(_spark_type(field.type.key_field), _spark_type(field.type.item_field))
        case pa.ListType():
            return t.ArrayType(_spark_type(field.type.value_field))
    if pa.types.is_integer(field.type) and (note := (field.metadata or {}).get(_SPARK_TYPE)):
        return parse_type(note.decode())
    return from_arrow_type(field.type, naive_is_ntz=False)


def read(database: Database, files: Sequence[Stamp], schema: t.StructType, settings: Settings) -> Iterator[Read]:
    schemas.check_types(schema, "ORC", _holds)
    alike: dict[t.StructType, list[Stamp]] = {}
    for file, stored in _schemas(files, settings):
        alike.setdefault(stored, []).append(file)
    for stored, group in alike.items():
        fields = [(f"s{at}", storage_type(field.dataType)) for at, field in enumerate(stored)]
        columns = pa.schema([*fields, ("file_index", pa.int32())])
        table = database.lend(Stream(columns, partial(_stripes, group, stored, columns)))
        yield Read(group, _by_name(columns.names, stored, schema), table)


def _stripes(files: Sequence[Stamp], stored: t.StructType, columns: pa.Schema) -> Iterator[pa.RecordBatch]:
    for position, file in enumerate(files):
        reader = pyarrow.orc.ORCFile(file.path)
        for stripe in map(reader.read_stripe, range(reader.nstripes)):
            arrays = [from_public(array, field.dataType) for array, field in zip(stripe.columns, stored, strict=True)]
            yield pa.RecordBatch.from_arrays([*arrays, file_index(position, len(stripe))], schema=columns)


def _by_name(values: Sequence[str], stored: t.StructType, wanted: t.StructType) -> list[str]:
    found = {field.name.lower(): (value, field.dataType) for value, field in zip(values, stored, strict=False)}
    return [
        _converted(*found[f.name.lower()], f.dataType) if f.name.lower() in found else literal(None, f.dataType)
        for f in wanted
    ]


def _converted(value: str, stored: t.DataType, wanted: t.DataType) -> str:
    match stored, wanted:
        case _ if stored == wanted:
            return value
        case t.StructType(), t.StructType():
            parts = _by_name([nested.field(value, at) for at in range(len(stored))], stored, wanted)
            return nested.struct(value, {f"f{at}": part for at, part in enumerate(parts)})
        case t.ArrayType(have), t.ArrayType(want):
            return nested.elements(value, partial(_converted, stored=have, wanted=want))
        case t.MapType(have_key, have), t.MapType(want_key, want):
            keys, items = (
                partial(_converted, stored=have_key, wanted=want_key),
                partial(_converted, stored=have, wanted=want),
            )
            return nested.entries(value, keys, items)
        case t.IntegralType(), t.IntegralType() | t.DoubleType():
            return f"TRY_CAST({value} AS {type_name(wanted)})"
    raise unsupported(
        f"reading an ORC column of {stored.simpleString()} as {wanted.simpleString()}", "Read it as it is, then cast."
    )


def copy(database: Database, values: Sequence[str], schema: t.StructType, options: Options, zone: str) -> Copy:
    """DuckDB writes Parquet, which is then converted."""
    schemas.check_types(schema, "ORC", _holds)
    codec = options.text("compression", "orc.compress", "spark.sql.orc.compression.codec", default="zstd").lower()
    if codec in ("lzo", "brotli"):
        raise unsupported(f"writing ORC with the codec {codec}", "Use zstd, snappy or zlib.")
    if codec not in _CODECS:
        raise IllegalArgumentException(
            f"There is no codec {codec}. Choose from {', '.join(_CODECS)}.", "CODEC_NOT_AVAILABLE"
        )
    return dataclasses.replace(
        parquet.copy(database, values, schema, Options({"compression": "none"}), zone),
        extension=f"{_CODECS[codec]}.orc",
        finish=partial(_from_parquet, schema, codec if _CODECS[codec] else "uncompressed"),
    )


def _from_parquet(schema: t.StructType, codec: str, source: str, destination: str) -> None:
    fields = pa.schema(_orc_field(field.name, field.dataType) for field in schema)
    with pq.ParquetFile(source) as file, pyarrow.orc.ORCWriter(destination, compression=codec) as writer:
        writer.write(fields.empty_table())
        for batch in file.iter_batches():
            arrays = [reshape(array, field.type, "UTC") for array, field in zip(batch.columns, fields, strict=True)]
            writer.write(pa.Table.from_arrays(arrays, schema=fields))


def _orc_field(name: str, data_type: t.DataType) -> pa.Field:
    match data_type:
        case t.StructType():
            return pa.field(name, pa.struct(_orc_field(field.name, field.dataType) for field in data_type))
        case t.ArrayType(element):
            return pa.field(name, pa.list_(_orc_field("item", element)))
        case t.MapType(key, value):
            return pa.field(name, pa.map_(_orc_field("key", key).with_nullable(False), _orc_field("value", value)))
        case t.TimestampType():
            return pa.field(name, pa.timestamp("us"))
    if isinstance(data_type, _NOTED):
        whole = pa.int32() if isinstance(data_type, t.YearMonthIntervalType) else pa.int64()
        return pa.field(name, whole, metadata={_SPARK_TYPE: data_type.simpleString()})
    return pa.field(name, storage_type(data_type))
