"""Recognises plain JSON files: those that DuckDB's reader turns into the same values as Spark's does.

DuckDB groups a file's records by shape, and keeps one example of each. Only those are checked by Spark's rules.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from acorn_db.backends.duckdb.io import nested
from acorn_db.backends.duckdb.io.protocol import file_list
from acorn_db.bounded_dict import BoundedDict
from acorn_db.datatypes import classes as t
from acorn_db.errors import PySparkException
from acorn_db.formats import compression
from acorn_db.formats.json.reader import Reading, Record, record_of
from acorn_db.formats.json.tokenizer import Leniency, Object, Real, Whole
from acorn_db.formats.json.values import STAGED, Rules
from acorn_db.functions.common.nested_types import parts as types_in
from acorn_db.sources.files.listing import LocalFile
from acorn_db.sqlgen.duckdb import quote, quote_name, type_name

if TYPE_CHECKING:
    from acorn_db.backends.duckdb.connection import Connection

T = TypeVar("T")

_CODECS = {"": "uncompressed", ".gz": "gzip"}
_MOST_SHAPES = 20_000
_MOST_REMEMBERED = 1 << 14
_STANDARD = Rules(**{**vars(Leniency()), "single_quotes": False})
_OUTSIDE_STRINGS = r'^(?:[^"]|"(?:[^"\\]|\\.)*")*'
_ODD = r",\s*[\]}]|(?i:nan|inf)|[^.\d](?:9\d{18}|\d{20})"
"""Matches what DuckDB accepts but Spark may not, and whole numbers that may be too large for a long."""
_EXPONENT = r"[:,\[]\s*-?[0-9.]+[eE]"


@dataclass(frozen=True)
class FileShapes:
    """The shapes of the records in one file."""

    layout: str
    """The arguments with which DuckDB's readers find the records."""
    examples: tuple[str, ...]
    """One record of each shape. Each is an object."""
    has_exponents: bool


_known_shapes: BoundedDict[Hashable, FileShapes | None] = BoundedDict(_MOST_REMEMBERED)
_known_readable: BoundedDict[Hashable, bool | None] = BoundedDict(_MOST_REMEMBERED)


def shapes_of(
    connection: Connection, files: Sequence[LocalFile], reading: Reading
) -> dict[LocalFile, FileShapes | None]:
    """Return the shapes in each file.

    A file has None if it is not standard JSON in UTF-8, or has a record that is not an object.
    """
    found: dict[LocalFile, FileShapes | None] = dict.fromkeys(files)
    if reading.encoding in ("", "utf-8") and (reading.multi_line or reading.line_end in ("", "\n")):
        for layout, group in _grouped(files, lambda file: _layout(file, reading)).items():
            found |= _cached_per_file(_known_shapes, layout, group, partial(_query_shapes, connection, layout=layout))
    return found


def plain_tables(
    connection: Connection, files: Sequence[LocalFile], schema: t.StructType, reading: Reading
) -> list[tuple[list[LocalFile], str]]:
    """Return groups of the files that are plain for `schema`.

    Each comes with the SQL for a table of staged values s0..sn and `file_index`.
    """
    if not _can_name(schema):
        return []
    found = shapes_of(connection, files, reading)
    has_decimals = any(isinstance(inner, t.DecimalType) for inner in types_in(schema))
    example_fits: dict[str, bool] = {}

    def layout_if_fit(file: LocalFile) -> str | None:
        # DuckDB misreads some exponents of decimals.
        if (file_shapes := found[file]) is None or (has_decimals and file_shapes.has_exponents):
            return None
        for example in set(file_shapes.examples) - example_fits.keys():
            example_fits[example] = _fits(record_of(example, reading).value, schema)
        return file_shapes.layout if all(example_fits[example] for example in file_shapes.examples) else None

    tables = []
    for layout, group in _grouped(files, layout_if_fit).items():
        if plain := _readable_files(connection, group, layout, schema):
            tables.append((plain, _table(plain, layout, schema)))
    return tables


def examples(file_shapes: FileShapes, reading: Reading) -> list[Record]:
    """Parse the example of each shape."""
    return [record_of(example, reading) for example in file_shapes.examples]


def _grouped(files: Sequence[LocalFile], layout_of: Callable[[LocalFile], str | None]) -> dict[str, list[LocalFile]]:
    """Group files by their layout, and leave out those that have none."""
    groups = defaultdict(list)
    for file in files:
        if (layout := layout_of(file)) is not None:
            groups[layout].append(file)
    return groups


def _cached_per_file(
    known: BoundedDict[Hashable, T | None],
    question: Hashable,
    files: Sequence[LocalFile],
    ask: Callable[[Sequence[LocalFile]], Sequence[T | None]],
) -> dict[LocalFile, T | None]:
    """Return the result of `ask` for each file, or None for a file on which DuckDB fails.

    Files are asked about together, and a group that fails is halved. Results are cached in `known` until the file
    changes.
    """
    answers = {file: known[file, question] for file in files if (file, question) in known}
    pending = [[file for file in files if file not in answers]]
    while pending and (some := pending.pop()):
        try:
            answers.update(zip(some, ask(some), strict=True))
        except PySparkException:
            if len(some) == 1:
                answers[some[0]] = None
            else:
                pending += [some[: len(some) // 2], some[len(some) // 2 :]]
    known.update({(file, question): answer for file, answer in answers.items()})
    return answers


def _layout(file: LocalFile, reading: Reading) -> str | None:
    """Return the arguments with which DuckDB's readers find a file's records, or None if they cannot."""
    if (codec := _CODECS.get(compression.ending(file.path))) is None:
        return None
    form = "newline_delimited"
    if reading.multi_line:
        try:
            with compression.unpacked(file.path) as stream:
                form = "array" if stream.read(4096).lstrip().startswith(b"[") else "unstructured"
        except compression.UNPACKING_ERRORS:
            return None
    return f"format = '{form}', compression = '{codec}'"


def _query_shapes(connection: Connection, files: Sequence[LocalFile], layout: str) -> list[FileShapes | None]:
    """Find the shapes in each of `files` with one query."""
    # To DuckDB an empty string is text and an empty object is of mixed type. Spark treats both almost as nulls.
    no_empty_text = r"""regexp_replace(json, '([^\\])""', '\1null', 'g')"""
    nothing_empty = f"replace({no_empty_text}, '{{}}', 'null')"
    odd = _OUTSIDE_STRINGS + (rf"(?:{_ODD}|\r)" if "newline" in layout else f"(?:{_ODD})")
    rows = connection.rows(
        f"""SELECT file_index, any_value(json), count(*), bool_or(regexp_matches(json, {quote(_EXPONENT)})) FROM (
            SELECT file_index, CAST(json AS VARCHAR) AS json, json_structure(json) AS shape,
                CASE WHEN contains(json, '""') THEN json_structure({no_empty_text}) END AS without_text,
                CASE WHEN contains(json, '{{}}') THEN json_structure({nothing_empty}) END AS bare
            FROM read_json_objects({file_list(files)}, {layout})
        ) GROUP BY file_index, shape, without_text, bare, CASE
            WHEN contains(coalesce(bare, without_text, shape), '"JSON"') OR regexp_matches(json, {quote(odd)}) THEN json
        END LIMIT {_MOST_SHAPES + len(files)}"""
    )
    if len(rows) == _MOST_SHAPES + len(files):
        raise PySparkException("The records have too many shapes to check one by one.")
    shapes = defaultdict(list)
    for position, example, count, has_exponents in rows:
        shapes[position].append((example, count, has_exponents))
    return [_from_rows(shapes[position], layout) for position in range(len(files))]


def _from_rows(shapes: Sequence[tuple[str, int, bool]], layout: str) -> FileShapes | None:
    """Build a file's shapes from the query's rows, or return None if the file is not plain."""
    texts = tuple(sorted(text for text, _, _ in shapes))
    if "unstructured" in layout and sum(count for _, count, _ in shapes) != 1:
        return None
    if "newline" in layout and any("\r" in text for text in texts):
        return None
    if not all(isinstance(record_of(text, _STANDARD).value, Object) for text in texts):
        return None
    return FileShapes(layout, texts, any(exponents for _, _, exponents in shapes))


def _fits(value: object, to: t.DataType) -> bool:
    """Whether the value is of the kind that the type takes without conversion."""
    kind = type(value)
    match to:
        case _ if value is None:
            return True
        case t.StructType() if isinstance(value, Object):
            types = {field.name: field.dataType for field in to}
            return all(_fits(part, types[name]) for name, part in value if name in types)
        case t.MapType(_, element) if isinstance(value, Object):
            return all(_fits(part, element) for _, part in value)
        case t.ArrayType(element) if isinstance(value, list) and kind is not Object:
            return all(_fits(part, element) for part in value)
        case t.IntegralType():
            return kind is Whole
        case t.NumericType():
            return kind is Whole or (isinstance(value, Real) and value[-1].isdigit())
        case t.BooleanType():
            return kind is bool
    return kind is str and isinstance(to, (t.StringType, *STAGED))


def _readable_files(
    connection: Connection, files: Sequence[LocalFile], layout: str, schema: t.StructType
) -> list[LocalFile]:
    """Return the files that DuckDB reads without an error.

    Shapes do not show a repeated key or a number that overflows, but DuckDB's reader fails on those.
    """

    def try_reading(some: Sequence[LocalFile]) -> list[bool]:
        connection.execute(f"SELECT count(COLUMNS(*)) FROM {_table(some, layout, schema)}")
        return [True] * len(some)

    passed = _cached_per_file(_known_readable, (layout, schema.json()), files, try_reading)
    return [file for file in files if passed[file]]


def _can_name(schema: t.StructType) -> bool:
    """Whether DuckDB's reader can be given this schema: it has no empty struct, and no name that is unusable there."""
    structs = [inner for inner in types_in(schema) if isinstance(inner, t.StructType)]
    names = [name for struct in structs for name in struct.names]
    return all(structs) and all(re.fullmatch(r"(?i)(?!file_index$)[^\0]+", name) for name in names)


def _table(files: Sequence[LocalFile], layout: str, schema: t.StructType) -> str:
    """Return the SQL that reads plain files as s0..sn and `file_index`."""
    columns = ", ".join(f"{quote(field.name)}: {quote(_named_type(field.dataType))}" for field in schema)
    values = "".join(f"{_stored(quote_name(field.name), field.dataType)} AS s{at}, " for at, field in enumerate(schema))
    reader = f"read_json({file_list(files)}, {layout}, records = true, columns = {{{columns}}})"
    return f"(SELECT {values}file_index FROM {reader})"


def _named_type(data_type: t.DataType) -> str:
    """Return the type for DuckDB's reader: fields have their real names, and staged types are text."""
    match data_type:
        case t.StructType():
            return f"STRUCT({', '.join(f'{quote_name(f.name)} {_named_type(f.dataType)}' for f in data_type)})"
        case t.ArrayType(element):
            return f"{_named_type(element)}[]"
        case t.MapType(_, element):
            return f"MAP(VARCHAR, {_named_type(element)})"
    return "VARCHAR" if isinstance(data_type, STAGED) else type_name(data_type)


def _stored(value: str, data_type: t.DataType) -> str:
    """Return SQL for the value in storage form, where fields are named by position."""
    if not any(isinstance(inner, t.StructType) for inner in types_in(data_type)):
        return value
    match data_type:
        case t.ArrayType(element):
            return nested.elements(value, lambda item: _stored(item, element))
        case t.MapType(_, element):
            return nested.entries(value, lambda key: key, lambda item: _stored(item, element))
    assert isinstance(data_type, t.StructType)
    return nested.struct(
        value, {f"f{at}": _stored(nested.field(value, at), f.dataType) for at, f in enumerate(data_type)}
    )
