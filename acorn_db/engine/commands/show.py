"""The answers to SHOW and DESCRIBE."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from acorn_db.analyzer.scope import Context
from acorn_db.catalog.entries import Definition, Table, View
from acorn_db.catalog.namespace import Place, matching
from acorn_db.datatypes import classes as t
from acorn_db.engine.commands import dml
from acorn_db.engine.commands.session_catalog import SessionCatalog
from acorn_db.errors import AnalysisException, unsupported
from acorn_db.functions.core.session import CATALOG
from acorn_db.parser import commands as c

Answer: TypeAlias = tuple[str, Iterable[Sequence[object]]]
"""A schema in DDL, and rows."""

_DESCRIPTION = "col_name string not null, data_type string not null, comment string"


def texts(*names: str) -> str:
    return ", ".join(f"{name} string not null" for name in names)


def show(catalog: SessionCatalog, context: Context, command: c.Show) -> Answer:
    name, pattern = command.name, command.pattern
    match command.subject:
        case "CATALOGS":
            return texts("catalog"), zip(matching([CATALOG], pattern))
        case "CURRENT":
            return texts("catalog", "namespace"), [(CATALOG, catalog.current)]
        case "DATABASES":
            catalog.database_name((*name, ""))
            return texts("namespace"), zip(matching(catalog.metastore.databases(), pattern))
        case "TABLES" | "VIEWS" as subject:
            places = [at for at in catalog.places(name, pattern) if subject == "TABLES" or isinstance(at.entry, View)]
            schema = f"{texts('namespace', f'{subject[:-1].lower()}Name')}, isTemporary boolean not null"
            return schema, [(at.database or "", at.name, at.temporary) for at in places]
        case "COLUMNS":
            return texts("col_name"), zip(catalog.find(name).existing().schema.names)
        case "PARTITIONS":
            found = dml.partitions(catalog, context, catalog.find(name).table(), command.partition)
            return texts("partition"), [(path.as_posix(),) for path in found]
        case "TBLPROPERTIES":
            properties = _properties(catalog, catalog.find(name))
            if pattern is not None:
                absent = f"Table {'.'.join(catalog.find(name).parts)} does not have property: {pattern}"
                properties = {pattern: properties.get(pattern, absent)}
            return texts("key", "value"), sorted(properties.items())
        case "CREATE TABLE":
            return texts("createtab_stmt"), [(_create_statement(catalog, catalog.find(name)),)]
    origin = command.subject.split()[0]
    return texts("function"), zip(
        matching(catalog.functions(user=origin != "SYSTEM", system=origin != "USER"), pattern)
    )


def _properties(catalog: SessionCatalog, place: Place) -> dict[str, str]:
    """The properties of a table or a view, and a table's options among them, without their secrets."""
    entry = place.existing()
    options = entry.layout.options if isinstance(entry, Table) else {}
    return catalog.redacted({**entry.properties, **{f"option.{key}": value for key, value in options.items()}})


def columns(schema: Iterable[t.StructField]) -> tuple[str, list[tuple[str, str, str | None]]]:
    return _DESCRIPTION, [(f.name, f.dataType.simpleString(), f.metadata.get("comment")) for f in schema]


def describe_table(catalog: SessionCatalog, command: c.DescribeTable) -> Answer:
    place = catalog.find(command.name)
    entry = place.existing()
    _, lines = columns(entry.schema)
    if command.column is not None:
        if command.extended:
            raise unsupported("the statistics of a column", "Leave out EXTENDED.")
        for name, kind, comment in lines:
            if name.lower() == command.column.lower():
                facts = {"col_name": name, "data_type": kind, "comment": "NULL" if comment is None else comment}
                return texts("info_name", "info_value"), facts.items()
        raise AnalysisException(f"{place} has no column `{command.column}`.", "UNRESOLVED_COLUMN.WITH_SUGGESTION")
    if isinstance(entry, Table):
        for title, chosen in (("Partition", entry.layout.partition_by), ("Clustering", entry.layout.cluster_by)):
            if chosen:
                lines += [(f"# {title} Information", "", ""), ("# col_name", "data_type", "comment")]
                lines += columns(entry.schema[name] for name in chosen)[1]
    if command.extended and not place.temporary:
        lines += [("", "", ""), ("# Detailed Table Information", "", "")]
        lines += [(label, value, "") for label, value in _details(catalog, place, entry) if value]
    return _DESCRIPTION, lines


def _details(catalog: SessionCatalog, place: Place, entry: Table | View) -> Iterator[tuple[str, str | None]]:
    def listed(items: Iterable[str]) -> str | None:
        return f"[{text}]" if (text := ", ".join(items)) else None

    yield from zip(("Catalog", "Database", "Table"), place.parts, strict=True)
    yield "Type", place.kind
    if isinstance(entry, Table):
        yield "Provider", entry.format
        if buckets := entry.layout.buckets:
            yield "Num Buckets", str(buckets.count)
            yield "Bucket Columns", listed(f"`{name}`" for name in buckets.columns)
            yield "Sort Columns", listed(f"`{name}`" for name in buckets.sorted_by) or "[]"
    yield "Comment", entry.comment
    if isinstance(entry, View) and isinstance(entry.source, Definition):
        yield "View Text", entry.source.text
    yield "Table Properties", listed(map("=".join, sorted(catalog.redacted(entry.properties).items())))
    if isinstance(entry, Table):
        yield "Location", f"file:{entry.folder}"
        yield "Storage Properties", listed(map("=".join, sorted(catalog.redacted(entry.layout.options).items())))


def describe_database(catalog: SessionCatalog, command: c.DescribeDatabase) -> Answer:
    name = catalog.database_name(command.name)
    database = catalog.metastore.database(name)
    facts = {"Catalog Name": CATALOG, "Namespace Name": name, "Comment": database.comment}
    facts["Location"] = f"file:{database.folder}"
    if command.extended:
        pairs = ", ".join(f"({key},{value})" for key, value in sorted(catalog.redacted(database.properties).items()))
        facts["Properties"] = pairs and f"({pairs})"
    return "info_name string not null, info_value string", facts.items()


def _create_statement(catalog: SessionCatalog, place: Place) -> str:
    """SQL that would make the table or the view again."""
    entry = place.existing()
    remarks = [f"COMMENT {_string(entry.comment)}"] if entry.comment is not None else []
    if isinstance(entry, View):
        if place.temporary or not isinstance(entry.source, Definition):
            raise AnalysisException(f"{place} is a temporary view.", "EXPECT_PERMANENT_VIEW_NOT_TEMP")
        head = _block(f"CREATE VIEW {'.'.join(place.parts[1:])}", (_column(f, typed=False) for f in entry.schema))
        properties = _pairs("TBLPROPERTIES", entry.properties)  # Spark hides none of a view's here
        return "\n".join([head, *remarks, *properties, f"AS {entry.source.text}", ""])
    layout = entry.layout
    lines = [_block(f"CREATE TABLE {'.'.join(place.parts)}", map(_column, entry.schema)), f"USING {entry.format}"]
    lines += _pairs("OPTIONS", catalog.redacted(layout.options))
    lines += _names("PARTITIONED BY", layout.partition_by) + _names("CLUSTER BY", layout.cluster_by)
    if buckets := layout.buckets:
        lines += _names("CLUSTERED BY", buckets.columns) + _names("SORTED BY", buckets.sorted_by)
        lines.append(f"INTO {buckets.count} BUCKETS")
    location = [] if entry.managed else [f"LOCATION {_string(f'file:{entry.folder}')}"]
    properties = _pairs("TBLPROPERTIES", catalog.redacted(entry.properties))
    return "\n".join([*lines, *remarks, *location, *properties, ""])


def _column(field: t.StructField, *, typed: bool = True) -> str:
    kind = "STRING COLLATE UTF8_BINARY" if field.dataType == t.STRING else t.sql_name(field.dataType)
    comment = f" COMMENT {_string(field.metadata['comment'])}" if "comment" in field.metadata else ""
    return f"{_name(field.name)}{f' {kind}' if typed else ''}{comment}"


def _block(head: str, items: Iterable[str]) -> str:
    return f"{head} (\n  " + ",\n  ".join(items) + ")"


def _pairs(head: str, pairs: Mapping[str, str]) -> list[str]:
    return [_block(head, (" = ".join(map(_string, pair)) for pair in sorted(pairs.items())))] if pairs else []


def _names(head: str, names: Sequence[str]) -> list[str]:
    return [f"{head} ({', '.join(map(_name, names))})"] if names else []


def _name(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else "`" + name.replace("`", "``") + "`"


def _string(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
