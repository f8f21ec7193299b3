"""Runs CREATE VIEW."""

from __future__ import annotations

from acorn_db.analyzer.relation import Relation
from acorn_db.analyzer.scope import Context
from acorn_db.catalog.entries import Definition, Table, View, plain_name
from acorn_db.catalog.namespace import ResolvedName
from acorn_db.datatypes import classes as t
from acorn_db.engine.commands.session_catalog import SessionCatalog
from acorn_db.errors import AnalysisException, unsupported
from acorn_db.ir.expr import Trait
from acorn_db.parser import commands as c


def create_view(catalog: SessionCatalog, context: Context, command: c.CreateView) -> None:
    """CREATE VIEW ... AS. The query is analysed now to check it, and is stored as text."""
    resolved = _look_up(catalog, command.name, command.lifetime)
    if not _should_create(resolved, command):
        return
    temporaries: set[str] = set()

    def check(read: ResolvedName) -> None:
        if read.database is None:
            temporaries.add(read.name)
        if read.parts == resolved.parts:
            raise AnalysisException(f"The view {resolved} would read itself.", "RECURSIVE_VIEW")
        if read.temporary and not resolved.temporary:
            raise AnalysisException(
                f"{resolved} would outlast the temporary view {read}. Make it temporary too.",
                "INVALID_TEMP_OBJ_REFERENCE",
            )

    result = context.analyse(catalog.context(None, check), command.query)
    if result.plan.traits & Trait.UDF and not resolved.temporary:
        raise unsupported("a Python UDF in a permanent view", "Make the view temporary.")
    definition = Definition(
        command.text, tuple(result.names), catalog.current, context.eval_mode, frozenset(temporaries)
    )
    view = View(definition, _schema(result, command), command.comment, command.properties)
    with catalog.locked(resolved) as resolved:
        if _should_create(resolved, command):
            catalog.put(resolved, view)


def _should_create(resolved: ResolvedName, command: c.CreateView) -> bool:
    """Whether to create the view, given the name's current entry. Raises if that entry may not be replaced."""
    if resolved.entry and command.if_not_exists:
        return False
    if not command.replace:
        resolved.require_free()
    if isinstance(resolved.entry, Table):
        raise AnalysisException(f"{resolved} is a table. Drop it first.", "EXPECT_VIEW_NOT_TABLE.NO_ALTERNATIVE")
    return True


def _schema(result: Relation, command: c.CreateView) -> t.StructType:
    """The view's schema: that of its query, with the names and comments of the statement's column list."""
    schema = result.schema
    if command.columns:
        if len(command.columns) != len(schema):
            problem = "NOT_ENOUGH" if len(schema) < len(command.columns) else "TOO_MANY"
            raise AnalysisException(
                f"The view lists {len(command.columns)} columns, but its query gives {len(schema)}.",
                f"CREATE_VIEW_COLUMN_ARITY_MISMATCH.{problem}_DATA_COLUMNS",
            )
        schema = t.StructType(
            t.StructField(name, field.dataType, field.nullable, None if comment is None else {"comment": comment})
            for (name, comment), field in zip(command.columns, schema, strict=True)
        )
    if len({name.lower() for name in schema.names}) < len(schema):
        raise AnalysisException(f"A name comes twice among {', '.join(schema.names)}.", "COLUMN_ALREADY_EXISTS")
    return schema


def create_file_view(catalog: SessionCatalog, command: c.CreateFileView) -> None:
    """CREATE TEMPORARY VIEW ... USING."""
    view = file_view(catalog, command)
    catalog.put_view(_look_up(catalog, command.name, command.lifetime), view, replace=command.replace)


def file_view(catalog: SessionCatalog, command: c.CreateFileView) -> View:
    """A view of the files that the statement names, as they are now."""
    schema = t.StructType(command.columns) if command.columns else None
    rows = catalog.read_files(command.format, [], schema, command.options)
    has_path = any(key.lower() == "path" for key in command.options)
    return View(rows, rows.schema, origin=command if has_path else None)


def _look_up(catalog: SessionCatalog, name: c.Name, lifetime: c.Lifetime) -> ResolvedName:
    """Resolve the name of a new view. A permanent view's database must exist."""
    if lifetime is c.Lifetime.PERMANENT:
        resolved = catalog.permanent((*name[:-1], plain_name(name[-1])))
        catalog.metastore.database(resolved.database or "")
        return resolved
    if len(name) > 1:
        raise AnalysisException("A temporary view belongs to no database.", "INVALID_TEMP_OBJ_QUALIFIER")
    return catalog.temporary(name, is_global=lifetime is c.Lifetime.GLOBAL)
