"""Sends each statement that reads or changes the catalog to the function that runs it.

EXPLAIN, CACHE TABLE, SET and RESET belong to the session, and are in `sql/commands.py`.
"""

from __future__ import annotations

from acorn_db.analyzer.scope import Context
from acorn_db.catalog.entries import DEFAULT
from acorn_db.engine.commands import ddl, dml, refresh, show, views
from acorn_db.engine.commands.session_catalog import SessionCatalog
from acorn_db.engine.commands.show import Answer
from acorn_db.functions.core.session import CATALOG
from acorn_db.parser import commands as c
from acorn_db.sources.files.write.target import Mode


def run(catalog: SessionCatalog, context: Context, command: c.Command) -> Answer | None:
    """Run `command` now. Returns the schema and rows of its result, or None if it has no result."""
    match command:
        case c.Show():
            return show.show(catalog, context, command)
        case c.DescribeTable():
            return show.describe_table(catalog, command)
        case c.DescribeDatabase():
            return show.describe_database(catalog, command)
        case c.DescribeQuery(query):
            return show.columns(context.analyse(context, query).schema)
    _change(catalog, context, command)
    return None


def _change(catalog: SessionCatalog, context: Context, command: c.Command) -> None:
    """Run a command that has no result."""
    engine = catalog.engine
    match command:
        case c.CreateDatabase():
            ddl.create_database(catalog, command)
        case c.DropDatabase():
            ddl.drop_database(catalog, command)
        case c.CreateTable(query=query):
            ddl.create_table(catalog, command, None if query is None else context.analyse(context, query))
        case c.CreateView():
            views.create_view(catalog, context, command)
        case c.CreateFileView():
            views.create_file_view(catalog, command)
        case c.Drop():
            ddl.drop(catalog, command)
        case c.Rename():
            ddl.rename(catalog, command)
        case c.AddColumns():
            ddl.add_columns(catalog, command)
        case c.SetProperties():
            ddl.set_properties(catalog, command)
        case c.Insert():
            dml.insert(catalog, context, command)
        case c.Save(name, query, layout, mode):
            dml.save(catalog, name, context.analyse(context, query), layout, Mode(mode))
        case c.Truncate():
            dml.truncate(catalog, context, command)
        case c.AddPartitions():
            dml.add_partitions(catalog, context, command)
        case c.DropPartitions():
            dml.drop_partitions(catalog, context, command)
        case c.RecoverPartitions():
            dml.recover_partitions(catalog, command)
        case c.Use(name):
            database = DEFAULT if [part.lower() for part in name] == [CATALOG] else catalog.database_name(name)
            catalog.metastore.database(database)
            engine.database = database
        case c.Refresh(name):
            refresh.refresh_name(catalog, name)
        case c.RefreshPath(path):
            refresh.refresh_path(catalog, path)
        case c.Analyze(name):
            catalog.relation(name)
        case c.Uncache(None):
            engine.drop_hints(engine.hints)
        case c.Uncache(tuple() as name, if_exists):
            if catalog.find(name).entry or not if_exists:
                catalog.uncache(name)
