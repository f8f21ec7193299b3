"""The ORC format, through Arrow, as DuckDB neither reads nor writes it. Columns are matched anew in each file."""

from __future__ import annotations

import dataclasses
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial, reduce
from itertools import islice
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq

from acorn_db.backends.duckdb.io import nested, parquet
from acorn_db.backends.duckdb.io.protocol import Copy, Read, Settings
from acorn_db.backends.duckdb.io.streams import Stream, file_index
from acorn_db.datatypes import classes as t
from acorn_db.datatypes.convert.python import from_arrow_type, from_public, reshape, storage_type
from acorn_db.datatypes.ddl import parse_type
from acorn_db.datatypes.time_zones import process_is_in_utc
from acorn_db.errors import IllegalArgumentException, SparkRuntimeException, unsupported
from acorn_db.formats.options import Options
from acorn_db.formats.orc import layout as orc_layout
from acorn_db.formats.orc import values as orc_values
from acorn_db.functions.common.coercion import unbounded
from acorn_db.sources.files import schemas
from acorn_db.sources.files.listing import LocalFile
from acorn_db.sources.files.option_tables import spellings
from acorn_db.sqlgen.duckdb import fail, literal, type_name

if TYPE_CHECKING:
    from acorn_db.backends.duckdb.connection import Connection

_SPARK_TYPE = b"spark.sql.catalyst.type"
"""The metadata key by which Spark marks an integer column that stands for a type which ORC lacks."""
_DECLARED_TYPE = "__CHAR_VARCHAR_TYPE_STRING"
"""The metadata key by which Spark marks a string field that is CHAR or VARCHAR. Without it, CHAR loses its padding."""
_TEXT_TYPES: dict[int, Callable[[int], t.DataType]] = {
    orc_layout.STRING: lambda _: t.STRING,
    orc_layout.VARCHAR: t.VarcharType,
    orc_layout.CHAR: t.CharType,
}
_PLACEHOLDER = re.compile("_col[0-9]+")
_STORED_AS_INTEGERS = (t.TimestampNTZType, t.AnsiIntervalType)
"""The types that are stored as integers, and marked with `_SPARK_TYPE`."""
_CODECS = {"none": "", "uncompressed": "", "snappy": ".snappy", "zlib": ".zlib", "zstd": ".zstd", "lz4": ".lz4"}


def read_settings(options: Options, zone: str) -> Settings:
    """Return whether columns are matched by position."""
    return {"by_position": True} if options.flag(*spellings("orc.force.positional.evolution")) else {}


def describe(
    connection: Connection, files: Sequence[LocalFile], given: t.StructType | None, options: Options, settings: Settings
) -> t.StructType | None:
    """Return the given schema, or else that of the first file, or with `mergeSchema` that of all the files."""
    if given is not None:
        schemas.check_types(given, "ORC", _is_supported)
        return given
    merges = options.flag("mergeSchema", "spark.sql.orc.mergeSchema")
    found = islice(_schemas(sorted(files), settings), None if merges else 1)
    declared = [t.StructType(map(_with_declared_type, schema)) for _, schema in found]
    return reduce(schemas.merged, declared) if declared else None


def _with_declared_type(field: t.StructField) -> t.StructField:
    """Return a field with STRING in place of CHAR and VARCHAR, and its declared type in its metadata."""
    plain = unbounded(field.dataType)
    metadata = {} if plain == field.dataType else {_DECLARED_TYPE: field.dataType.simpleString()}
    return t.StructField(field.name, plain, True, metadata)


def _is_supported(data_type: t.DataType) -> bool:
    if data_type == t.TIMESTAMP and not process_is_in_utc():
        # Spark keeps them as the clock of the machine's zone shows them.
        raise unsupported("timestamps in ORC files where the machine's time zone is not UTC", "Set TZ=UTC.")
    return data_type not in (t.CALENDAR_INTERVAL, t.NULL)


def _schemas(files: Sequence[LocalFile], settings: Settings) -> Iterator[tuple[LocalFile, t.StructType]]:
    """Yield each file that has columns, with its schema. A corrupt file raises, unless those are ignored."""
    for file in files:
        try:
            if file.size and (schema := _schema(file)):
                yield file, schema
        except (OSError, pa.ArrowInvalid) as error:
            if "ignoreCorruptFiles" not in settings:
                raise SparkRuntimeException(
                    f"{file.path} is not an ORC file, or is cut short. The options pathGlobFilter and"
                    " ignoreCorruptFiles can leave it out.",
                    "FAILED_READ_FILE.CANNOT_READ_FILE_FOOTER",
                ) from error


@lru_cache(maxsize=1 << 12)
def _schema(file: LocalFile) -> t.StructType:
    def text_types() -> Iterator[t.DataType]:
        for kind, length in orc_layout.Layout(file.path).kinds():
            if kind in _TEXT_TYPES:
                yield _TEXT_TYPES[kind](length)

    fields, texts = pyarrow.orc.ORCFile(file.path).schema, text_types()
    return t.StructType(t.StructField(field.name, _spark_type(field, texts)) for field in fields)


def _spark_type(field: pa.Field, texts: Iterator[t.DataType]) -> t.DataType:
    """Return Spark's type for a field.

    `texts` yields the types of the file's remaining text columns, which Arrow does not tell apart.
    """
    match field.type:
        case pa.StructType():
            return t.StructType(t.StructField(inner.name, _spark_type(inner, texts)) for inner in field.type)
        case pa.MapType():
            return t.MapType(_spark_type(field.type.key_field, texts), _spark_type(field.type.item_field, texts))
        case pa.ListType():
            return t.ArrayType(_spark_type(field.type.value_field, texts))
    if pa.types.is_string(field.type):
        return next(texts)
    if pa.types.is_integer(field.type) and (type_text := (field.metadata or {}).get(_SPARK_TYPE)):
        return parse_type(type_text.decode())
    return from_arrow_type(field.type, naive_is_ntz=False)


def read(
    connection: Connection, files: Sequence[LocalFile], schema: t.StructType, settings: Settings
) -> Iterator[Read]:
    """Read each group of files that have the same schema as one stream."""
    schemas.check_types(schema, "ORC", _is_supported)
    by_schema: dict[t.StructType, list[LocalFile]] = {}
    for file, stored in _schemas(files, settings):
        by_schema.setdefault(stored, []).append(file)
    for stored, group in by_schema.items():
        types = [unbounded(field.dataType) for field in stored]
        fields = [(f"s{at}", storage_type(data_type)) for at, data_type in enumerate(types)]
        columns = pa.schema([*fields, ("file_index", pa.int32())])
        # Hive once left the names out of its files.
        if "by_position" in settings or all(map(_PLACEHOLDER.fullmatch, stored.names)):
            stored = _renamed(stored, schema, group[0].path)
        table = connection.register_table(Stream(columns, partial(_batches, group, types, columns)))
        yield Read(group, _Conversion(group[0].path).fields(columns.names, stored, schema), table)


def _renamed(stored: t.StructType, wanted: t.StructType, path: str) -> t.StructType:
    """Return the stored schema with the wanted names, matched by position."""
    if len(stored) > len(wanted):
        raise SparkRuntimeException(
            f"The {len(stored)} columns of {path} are matched by position, but the schema has only {len(wanted)}."
            " Give one that has them all.",
            "FAILED_READ_FILE.NO_HINT",
        )
    return t.StructType(t.StructField(name, field.dataType) for name, field in zip(wanted.names, stored, strict=False))


def _batches(files: Sequence[LocalFile], types: Sequence[t.DataType], columns: pa.Schema) -> Iterator[pa.RecordBatch]:
    for position, file in enumerate(files):
        for stripe in orc_values.Stripes(file.path):
            arrays = [*map(from_public, stripe, types), file_index(position, len(stripe[0]))]
            yield pa.RecordBatch.from_arrays(arrays, schema=columns)


@dataclasses.dataclass(frozen=True)
class _Conversion:
    """Builds SQL that converts a file's stored types to the wanted ones.

    As in Spark, a column that cannot be converted fails only if it is used.
    """

    path: str
    keeps_padding: bool = False

    def fields(self, values: Sequence[str], stored: t.StructType, wanted: t.StructType) -> list[str]:
        """Return SQL for each wanted field, matched by name in any case. A field that the file lacks is NULL."""
        positions = defaultdict(list)
        for position, name in enumerate(stored.names):
            positions[name.lower()].append(position)
        converted = []
        for field in wanted:
            inner = _Conversion(self.path, self.keeps_padding or _DECLARED_TYPE in field.metadata)
            match positions[field.name.lower()]:
                case []:
                    converted.append(literal(None, field.dataType))
                case [at]:
                    converted.append(inner.value(values[at], stored.fields[at].dataType, field.dataType))
                case _:
                    problem = f"In {self.path}, several columns match `{field.name}`."
                    converted.append(_failure("FAILED_READ_FILE.NO_HINT", problem, field.dataType))
        return converted

    def value(self, value: str, stored: t.DataType, wanted: t.DataType) -> str:
        """Return SQL that converts one value."""
        match stored, wanted:
            case _ if stored == wanted:
                return value
            case t.CharType(), t.StringType() if not self.keeps_padding:
                return f"rtrim({value}, ' ')"
            case t.CharType() | t.VarcharType(), t.StringType():
                return value
            case t.StructType(), t.StructType():
                parts = self.fields([nested.field(value, at) for at in range(len(stored))], stored, wanted)
                return nested.struct(value, {f"f{at}": part for at, part in enumerate(parts)})
            case t.ArrayType(have), t.ArrayType(want):
                return nested.elements(value, partial(self.value, stored=have, wanted=want))
            case t.MapType(have_key, have), t.MapType(want_key, want):
                keys = partial(self.value, stored=have_key, wanted=want_key)
                return nested.entries(value, keys, partial(self.value, stored=have, wanted=want))
            case t.IntegralType(), t.IntegralType() | t.DoubleType() | t.StringType():
                return f"TRY_CAST({value} AS {type_name(wanted)})"
        problem = (
            f"Acorn DB does not support reading an ORC column of {stored.simpleString()} as {wanted.simpleString()},"
            f" in {self.path}. Read it as it is, then cast."
        )
        return _failure("NOT_IMPLEMENTED", problem, wanted)


def _failure(condition: str, message: str, wanted: t.DataType) -> str:
    return f"CAST({fail(condition, message)} AS {type_name(wanted)})"


def copy(connection: Connection, values: Sequence[str], schema: t.StructType, options: Options, zone: str) -> Copy:
    """Have DuckDB write Parquet, and then convert each file to ORC."""
    schemas.check_types(schema, "ORC", _is_supported)
    codec = options.text("compression", "orc.compress", "spark.sql.orc.compression.codec", default="zstd").lower()
    if codec in ("lzo", "brotli"):
        raise unsupported(f"writing ORC with the codec {codec}", "Use zstd, snappy or zlib.")
    if codec not in _CODECS:
        raise IllegalArgumentException(
            f"There is no codec {codec}. Choose from {', '.join(_CODECS)}.", "CODEC_NOT_AVAILABLE"
        )
    return dataclasses.replace(
        parquet.copy(connection, values, schema, Options({"compression": "none"}), zone),
        extension=f"{_CODECS[codec]}.orc",
        finish=partial(_from_parquet, schema, codec if _CODECS[codec] else "uncompressed"),
    )


def _from_parquet(schema: t.StructType, codec: str, source: str, destination: str) -> None:
    fields = pa.schema(_orc_field(field.name, field.dataType) for field in schema)
    with pq.ParquetFile(source) as file, pyarrow.orc.ORCWriter(destination, compression=codec) as writer:
        writer.write(fields.empty_table())
        for batch in file.iter_batches():
            columns = map(orc_values.in_orcs_calendar, batch.columns)
            arrays = [reshape(array, field.type, "UTC") for array, field in zip(columns, fields, strict=True)]
            writer.write(pa.Table.from_arrays(arrays, schema=fields))


def _orc_field(name: str, data_type: t.DataType) -> pa.Field:
    """Return the Arrow field that makes the ORC writer store a column as Spark does."""
    match data_type:
        case t.StructType():
            return pa.field(name, pa.struct(_orc_field(field.name, field.dataType) for field in data_type))
        case t.ArrayType(element):
            return pa.field(name, pa.list_(_orc_field("item", element)))
        case t.MapType(key, value):
            return pa.field(name, pa.map_(_orc_field("key", key).with_nullable(False), _orc_field("value", value)))
        case t.TimestampType():
            return pa.field(name, pa.timestamp("us"))
    if isinstance(data_type, _STORED_AS_INTEGERS):
        whole = pa.int32() if isinstance(data_type, t.YearMonthIntervalType) else pa.int64()
        return pa.field(name, whole, metadata={_SPARK_TYPE: data_type.simpleString()})
    return pa.field(name, storage_type(data_type))
