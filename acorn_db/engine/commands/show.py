"""Computes the results of SHOW and DESCRIBE."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from acorn_db.analyzer.scope import Context
from acorn_db.catalog.entries import Definition, Table, View
from acorn_db.catalog.namespace import ResolvedName, matching
from acorn_db.datatypes import classes as t
from acorn_db.engine.commands import dml
from acorn_db.engine.commands.session_catalog import SessionCatalog
from acorn_db.errors import AnalysisException, unsupported
from acorn_db.functions.core.session import CATALOG
from acorn_db.parser import commands as c

Answer: TypeAlias = tuple[str, Iterable[Sequence[object]]]
"""The result of a command: its schema in DDL, and its rows."""

_DESCRIPTION = "col_name string not null, data_type string not null, comment string"


def texts(*names: str) -> str:
    """The DDL of non-nullable string columns called `names`."""
    return ", ".join(f"{name} string not null" for name in names)


def show(catalog: SessionCatalog, context: Context, command: c.Show) -> Answer:
    """The result of any SHOW statement."""
    name, pattern = command.name, command.pattern
    match command.subject:
        case "CATALOGS":
            return texts("catalog"), zip(matching([CATALOG], pattern))
        case "CURRENT":
            return texts("catalog", "namespace"), [(CATALOG, catalog.current)]
        case "DATABASES":
            catalog.database_name((*name, ""))  # raises for any catalog but ours
            return texts("namespace"), zip(matching(catalog.metastore.databases(), pattern))
        case "TABLES" | "VIEWS" as subject:
            members = catalog.members(name, pattern)
            if subject == "VIEWS":
                members = [member for member in members if isinstance(member.entry, View)]
            schema = f"{texts('namespace', f'{subject[:-1].lower()}Name')}, isTemporary boolean not null"
            return schema, [(member.database or "", member.name, member.temporary) for member in members]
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


def _properties(catalog: SessionCatalog, resolved: ResolvedName) -> dict[str, str]:
    """The properties of a table or a view, including a table's options, with secrets hidden."""
    entry = resolved.existing()
    options = entry.layout.options if isinstance(entry, Table) else {}
    return catalog.redacted({**entry.properties, **{f"option.{key}": value for key, value in options.items()}})


def columns(schema: Iterable[t.StructField]) -> tuple[str, list[tuple[str, str, str | None]]]:
    """The result of DESCRIBE for these columns: the name, type and comment of each."""
    return _DESCRIPTION, [(f.name, f.dataType.simpleString(), f.metadata.get("comment")) for f in schema]


def describe_table(catalog: SessionCatalog, command: c.DescribeTable) -> Answer:
    """DESCRIBE TABLE, for a whole table or view, or for one column."""
    resolved = catalog.find(command.name)
    entry = resolved.existing()
    _, lines = columns(entry.schema)
    if command.column is not None:
        if command.extended:
            raise unsupported("the statistics of a column", "Leave out EXTENDED.")
        for name, kind, comment in lines:
            if name.lower() == command.column.lower():
                values = {"col_name": name, "data_type": kind, "comment": "NULL" if comment is None else comment}
                return texts("info_name", "info_value"), values.items()
        raise AnalysisException(f"{resolved} has no column `{command.column}`.", "UNRESOLVED_COLUMN.WITH_SUGGESTION")
    if isinstance(entry, Table):
        for title, chosen in (("Partition", entry.layout.partition_by), ("Clustering", entry.layout.cluster_by)):
            if chosen:
                lines += [(f"# {title} Information", "", ""), ("# col_name", "data_type", "comment")]
                lines += columns(entry.schema[name] for name in chosen)[1]
    if command.extended and not resolved.temporary:
        lines += [("", "", ""), ("# Detailed Table Information", "", "")]
        lines += [(label, value, "") for label, value in _details(catalog, resolved, entry) if value]
    return _DESCRIPTION, lines


def _details(catalog: SessionCatalog, resolved: ResolvedName, entry: Table | View) -> Iterator[tuple[str, str | None]]:
    """The labels and values that DESCRIBE EXTENDED adds. The caller leaves out those without a value."""

    def bracketed(items: Iterable[str]) -> str | None:
        return f"[{text}]" if (text := ", ".join(items)) else None

    yield from zip(("Catalog", "Database", "Table"), resolved.parts, strict=True)
    yield "Type", resolved.kind
    if isinstance(entry, Table):
        yield "Provider", entry.format
        if buckets := entry.layout.buckets:
            yield "Num Buckets", str(buckets.count)
            yield "Bucket Columns", bracketed(f"`{name}`" for name in buckets.columns)
            yield "Sort Columns", bracketed(f"`{name}`" for name in buckets.sorted_by) or "[]"
    yield "Comment", entry.comment
    if isinstance(entry, View) and isinstance(entry.source, Definition):
        yield "View Text", entry.source.text
    yield "Table Properties", bracketed(map("=".join, sorted(catalog.redacted(entry.properties).items())))
    if isinstance(entry, Table):
        yield "Location", f"file:{entry.folder}"
        yield "Storage Properties", bracketed(map("=".join, sorted(catalog.redacted(entry.layout.options).items())))


def describe_database(catalog: SessionCatalog, command: c.DescribeDatabase) -> Answer:
    """DESCRIBE DATABASE."""
    name = catalog.database_name(command.name)
    database = catalog.metastore.database(name)
    values = {"Catalog Name": CATALOG, "Namespace Name": name, "Comment": database.comment}
    values["Location"] = f"file:{database.folder}"
    if command.extended:
        pairs = ", ".join(f"({key},{value})" for key, value in sorted(catalog.redacted(database.properties).items()))
        values["Properties"] = f"({pairs})" if pairs else ""
    return "info_name string not null, info_value string", values.items()


def _create_statement(catalog: SessionCatalog, resolved: ResolvedName) -> str:
    """The result of SHOW CREATE TABLE: SQL that would create the table or the view again."""
    entry = resolved.existing()
    comment = [f"COMMENT {_quoted_string(entry.comment)}"] if entry.comment is not None else []
    if isinstance(entry, View):
        if resolved.temporary or not isinstance(entry.source, Definition):
            raise AnalysisException(f"{resolved} is a temporary view.", "EXPECT_PERMANENT_VIEW_NOT_TEMP")
        head = _bracketed_lines(
            f"CREATE VIEW {'.'.join(resolved.parts[1:])}", (_column_definition(f, typed=False) for f in entry.schema)
        )
        properties = _pairs_clause("TBLPROPERTIES", entry.properties)  # Spark hides none of a view's here
        return "\n".join([head, *comment, *properties, f"AS {entry.source.text}", ""])
    layout = entry.layout
    lines = [
        _bracketed_lines(f"CREATE TABLE {'.'.join(resolved.parts)}", map(_column_definition, entry.schema)),
        f"USING {entry.format}",
    ]
    lines += _pairs_clause("OPTIONS", catalog.redacted(layout.options))
    lines += _columns_clause("PARTITIONED BY", layout.partition_by) + _columns_clause("CLUSTER BY", layout.cluster_by)
    if buckets := layout.buckets:
        lines += _columns_clause("CLUSTERED BY", buckets.columns) + _columns_clause("SORTED BY", buckets.sorted_by)
        lines.append(f"INTO {buckets.count} BUCKETS")
    location = [] if entry.managed else [f"LOCATION {_quoted_string(f'file:{entry.folder}')}"]
    properties = _pairs_clause("TBLPROPERTIES", catalog.redacted(entry.properties))
    return "\n".join([*lines, *comment, *location, *properties, ""])


def _column_definition(field: t.StructField, *, typed: bool = True) -> str:
    kind = "STRING COLLATE UTF8_BINARY" if field.dataType == t.STRING else t.sql_name(field.dataType)
    comment = f" COMMENT {_quoted_string(field.metadata['comment'])}" if "comment" in field.metadata else ""
    if typed:
        return f"{_quoted_name(field.name)} {kind}{comment}"
    return f"{_quoted_name(field.name)}{comment}"


def _bracketed_lines(head: str, items: Iterable[str]) -> str:
    return f"{head} (\n  " + ",\n  ".join(items) + ")"


def _pairs_clause(head: str, pairs: Mapping[str, str]) -> list[str]:
    """A clause such as `OPTIONS (...)`, as a list that is empty if there are no pairs."""
    return (
        [_bracketed_lines(head, (" = ".join(map(_quoted_string, pair)) for pair in sorted(pairs.items())))]
        if pairs
        else []
    )


def _columns_clause(head: str, names: Sequence[str]) -> list[str]:
    """A clause such as `PARTITIONED BY (...)`, as a list that is empty if there are no names."""
    return [f"{head} ({', '.join(map(_quoted_name, names))})"] if names else []


def _quoted_name(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else "`" + name.replace("`", "``") + "`"


def _quoted_string(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
