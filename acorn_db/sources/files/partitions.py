"""Finds partition columns, whose values are in the names of folders, as in `year=2024/city=Oslo`."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cache, reduce

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.time_zones import time_zone
from acorn_db.errors import AnalysisException, IllegalArgumentException, SparkRuntimeException, unsupported
from acorn_db.ir.plan import Plan, Scan, project
from acorn_db.sources.files.data_file import DataFile
from acorn_db.sources.files.listing import Root, file_system, locate
from acorn_db.sources.files.options import Options
from acorn_db.sources.source import PartitionValues

NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__"

_ESCAPED = re.compile("%([0-9A-Fa-f]{2})")
_NEEDS_ESCAPE = re.compile(r"""[\x01-\x1f"#%'*/:=?\\\x7f{\[\]^]""")
_INTEGER = re.compile(r"[+-]?\d+")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_DOUBLE = re.compile(rf" *([+-]?(NaN|Infinity)|{_NUMBER.pattern}[dDfF]?) *")
_TIME = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d)?)?")
_LOOSE_DATE = re.compile(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?)([ T].*)?)?)?")
_DIGITS: dict[t.DataType, int] = {t.INT: 10, t.LONG: 20}

_Names = tuple[tuple[str, str], ...]
"""The column and the still escaped value that each level of a folder names."""


def folder_name(column: str, value: str) -> str:
    """Return the name of the folder for one value of a partition column, escaped as Spark does it."""
    return "=".join(_NEEDS_ESCAPE.sub(lambda found: f"%{ord(found[0]):02X}", part) for part in (column, value))


def discover(
    roots: Sequence[Root], given: t.StructType | None, options: Options, zone: str
) -> tuple[t.StructType, list[DataFile]]:
    """Return the partition columns, and the files to read with their partition values.

    A type in `given` overrides the inferred one.
    """
    files = {file: DataFile(file, store=root.store) for root in roots for file in root.files}
    if options.flag("recursiveFileLookup"):
        return t.StructType(), list(files.values())
    folders = _partition_folders(list(files), _bases(roots, options))
    if not folders:
        direct = (file for root in roots for file in root.files if root.path in (file, os.path.dirname(file)))
        return t.StructType(), [files[file] for file in direct]

    declared = {field.name.lower(): field for field in given or ()}
    infers = options.flag("spark.sql.sources.partitionColumnTypeInference.enabled", default=True)
    schema, columns = t.StructType(), []
    for level in zip(*folders.values(), strict=True):
        name, texts = level[0][0], [text for _, text in level]
        if field := declared.get(name.lower()):
            schema.add(field.name, field.dataType)
        else:
            schema.add(name, reduce(_wider, map(_type_of, set(texts))) if infers else t.STRING)
        columns.append([_value(text, schema.fields[-1], zone) for text in texts])
    values = dict(zip(folders, zip(*columns, strict=True), strict=True))
    return schema, [
        replace(file, partition=values[folder])
        for path, file in files.items()
        if (folder := os.path.dirname(path)) in values
    ]


def with_values(files: Sequence[DataFile], columns: t.StructType, zone: str) -> list[DataFile]:
    """Fill in the partition values of files that an engine has listed, given the columns that it found."""

    @cache
    def values(folder: str) -> PartitionValues:
        names = _parse(folder, set())[0][-len(columns) :]
        return tuple(_value(text, field, zone) for (_, text), field in zip(names, columns, strict=True))

    return [replace(file, partition=values(os.path.dirname(file.path))) for file in files] if columns else list(files)


def table_folder(file: str, columns: int) -> str:
    """Return the table's folder: the one above the levels that name the file's partition columns."""
    folder = os.path.dirname(file)
    while columns:
        if "=" in os.path.basename(folder):
            columns -= 1
        folder = os.path.dirname(folder)
    return folder


def visible(scan: Scan) -> tuple[Plan, t.StructType]:
    """Return a scan's plan and schema as users see them. A partition column replaces a data column of the same name."""
    fields = [*scan.schema, *scan.partitions]
    positions = {field.name.lower(): position for position, field in enumerate(fields)}.values()
    return project(scan, (scan.columns[at] for at in positions)), t.StructType(fields[at] for at in positions)


def _bases(roots: Sequence[Root], options: Options) -> set[str]:
    """Return the folders at which the search for partition columns stops, going upwards."""
    if (given := options.get("basePath")) is None:
        return {root.folder for root in roots}
    base, store = locate(given, options)
    if not file_system(store).is_folder(base):
        raise IllegalArgumentException(f"The basePath {given} is not a folder.")
    for root in roots:
        if not root.path.startswith(base):
            raise IllegalArgumentException(f"{root.path} is not inside the basePath {given}.")
    return {base}


def _partition_folders(files: Sequence[str], bases: set[str]) -> dict[str, _Names]:
    """Return the partition names of each folder that has some. Raise if they are not those of one table."""
    parsed = {folder: _parse(folder, bases) for folder in dict.fromkeys(map(os.path.dirname, files))}
    folders = {folder: names for folder, (names, _) in parsed.items() if names}
    tops = sorted({top for _, top in parsed.values()})
    if folders and len(tops) > 1:
        raise SparkRuntimeException(
            f"The files belong to more than one table: {', '.join(tops[:5])}. If these are partitions of one, set the"
            " option basePath to its folder; if not, read each by itself.",
            "CONFLICTING_DIRECTORY_STRUCTURES",
        )
    layouts = {"/".join(column.lower() for column, _ in names): folder for folder, names in folders.items()}
    if len(layouts) > 1:
        examples = "; ".join(f"{layout} in {folder}" for layout, folder in layouts.items())
        raise SparkRuntimeException(
            f"The folders name different partition columns: {examples}.", "CONFLICTING_PARTITION_COLUMN_NAMES"
        )
    return folders


def _parse(folder: str, bases: set[str]) -> tuple[_Names, str]:
    """Return the lowest unbroken run of `column=value` levels in a folder's path, and the folder of their table."""
    names: _Names = ()
    top = folder
    while top not in bases and top != os.path.dirname(top):
        column, equals, text = os.path.basename(top).partition("=")
        if equals and not (column and text):
            raise AnalysisException(f"The partition folder {top} lacks a name or a value.", "EMPTY_PARTITION_COLUMN")
        if equals:
            names = ((_unescape(column), text), *names)
        elif names:
            break
        top = os.path.dirname(top)
    return names, top if names else folder


def _unescape(text: str) -> str:
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), text)


def _type_of(text: str) -> t.DataType:
    """Infer the narrowest type for a value in a folder's name."""
    if text == NULL_FOLDER:
        return t.NULL
    if _INTEGER.fullmatch(text):
        for integral in (t.INT, t.LONG):
            if _fits(int(text), integral):
                return integral
    if _NUMBER.fullmatch(text):
        _, digits, exponent = Decimal(text).as_tuple()
        if 0 <= int(exponent) <= 38 - len(digits):
            return t.DecimalType(len(digits) + int(exponent), 0)
    if _DOUBLE.fullmatch(text):
        return t.DOUBLE
    if time := _TIME.fullmatch(_unescape(text)):
        with suppress(ValueError):
            datetime.fromisoformat(time[0])
            return t.TIMESTAMP if time[1] else t.DATE
    return t.STRING


def _fits(number: int, integral: t.DataType) -> bool:
    least, greatest = t.int_range(integral)
    return least <= number <= greatest


def _wider(a: t.DataType, b: t.DataType) -> t.DataType:
    """Return a type that holds the values of both exactly. So a long and a double give a string."""
    if a == b or t.NULL in (a, b):
        return b if a == t.NULL else a
    for narrow, wide in ((t.INT, t.LONG), (t.INT, t.DOUBLE), (t.DATE, t.TIMESTAMP)):
        if {a, b} == {narrow, wide}:
            return wide
    digits = [each.precision if isinstance(each, t.DecimalType) else _DIGITS.get(each, 0) for each in (a, b)]
    return t.DecimalType(max(digits), 0) if all(digits) else t.STRING


def _value(text: str, field: t.StructField, zone: str) -> object:
    """Convert the escaped text in a folder's name to the column's type, or raise Spark's error."""
    try:
        return None if text == NULL_FOLDER else _convert(_unescape(text), field.dataType, zone)
    except (ValueError, ArithmeticError):
        raise SparkRuntimeException(
            f"The folder {field.name}={text} does not hold a value of the type {t.sql_name(field.dataType)}.",
            "INVALID_PARTITION_VALUE",
        ) from None


def _convert(text: str, to: t.DataType, zone: str) -> object:
    """Convert text to a value as a `Literal` holds it. Raise `ValueError` or `ArithmeticError` if it does not fit."""
    match to:
        case t.NullType():
            return None
        case t.StringType():
            return text
        case t.BinaryType():
            return text.encode()
        case t.BooleanType() if text.lower() in ("true", "false"):
            return text.lower() == "true"
        case t.IntegralType() if _INTEGER.fullmatch(text) and _fits(int(text), to):
            return int(text)
        case t.FloatType() | t.DoubleType() if _DOUBLE.fullmatch(text):
            return float(text.rstrip("dDfF "))
        case t.DecimalType(precision, scale) if _NUMBER.fullmatch(text):
            return Decimal(text).quantize(Decimal(1).scaleb(-scale), context=Context(precision, ROUND_HALF_UP))
        case t.DateType() if day := _LOOSE_DATE.fullmatch(text):
            return to.toInternal(date(int(day[1]), int(day[2] or 1), int(day[3] or 1)))
        case t.TimestampNTZType():
            return to.toInternal(datetime.fromisoformat(text))
        case t.TimestampType():
            moment = datetime.fromisoformat(text)
            return to.toInternal(moment.replace(tzinfo=moment.tzinfo or time_zone(zone)))
        case t.BooleanType() | t.NumericType() | t.DateType():
            raise ValueError(text)
    raise unsupported(f"partition columns of the type {to.simpleString()}")
