"""Runs a statement that is no query."""

from __future__ import annotations

import datetime as dt

from acorn_db.analyzer.projection import Projection
from acorn_db.analyzer.relation import Relation
from acorn_db.analyzer.scope import Context
from acorn_db.catalog.entries import DEFAULT
from acorn_db.catalog.namespace import Namespace
from acorn_db.engine.commands import ddl, dml, refresh, show, views
from acorn_db.engine.commands.show import Answer, texts
from acorn_db.engine.redaction import redacted_text
from acorn_db.engine.settings import ZONE, process_zone
from acorn_db.errors import IllegalArgumentException, ParseException
from acorn_db.functions.core.session import CATALOG
from acorn_db.ir.plan import ONE_ROW, Limit
from acorn_db.ir.unresolved import Syntax
from acorn_db.parser import commands as c
from acorn_db.reports.explain import explanation
from acorn_db.sources.files.write.target import Mode
from acorn_db.sql.conf import STATIC
from acorn_db.sql.frame.persistence import StorageLevel

_NOTHING = Relation(Limit(ONE_ROW, 0), ())
_SETTINGS = texts("key", "value")


def run(names: Namespace, context: Context, command: c.Command) -> Relation:
    """Do it now. The result holds its answer, if it has one."""
    answer = _answer(names, context, command)
    if answer is None:
        return _NOTHING
    return names.session.createDataFrame(list(answer[1]), answer[0])._relation


def _answer(names: Namespace, context: Context, command: c.Command) -> Answer | None:
    engine = names.session._engine
    match command:
        case c.Show():
            return show.show(names, context, command)
        case c.DescribeTable():
            return show.describe_table(names, command)
        case c.DescribeDatabase():
            return show.describe_database(names, command)
        case c.DescribeQuery(query):
            return show.columns(context.analyse(context, query).schema)
        case c.Explain(query):
            sql, record = engine.explain(context.analyse(context, query).plan)
            return texts("plan"), [(redacted_text(explanation(record, sql), engine.settings.given()),)]
        case c.SetTimeZone(zone):
            return _answer(names, context, c.Set(ZONE, _zone(names, context, zone)))
        case c.Set(str(key), str(value)):
            names.session.conf.set(key, value)
            return _SETTINGS, [(key, value)]
        case c.Set(str(key)):
            found = names.session.conf._value(key)
            return _SETTINGS, names.redacted({key: "<undefined>" if found is None else found}).items()
        case c.Set():
            return _SETTINGS, sorted(names.redacted(engine.settings.given()).items())
    _change(names, context, command)
    return None


def _change(names: Namespace, context: Context, command: c.Command) -> None:
    engine = names.session._engine
    match command:
        case c.CreateDatabase():
            ddl.create_database(names, command)
        case c.DropDatabase():
            ddl.drop_database(names, command)
        case c.CreateTable(query=query):
            ddl.create_table(names, command, None if query is None else context.analyse(context, query))
        case c.CreateView():
            views.create_view(names, context, command)
        case c.CreateFileView():
            views.create_file_view(names, command)
        case c.Drop():
            ddl.drop(names, command)
        case c.Rename():
            ddl.rename(names, command)
        case c.AddColumns():
            ddl.add_columns(names, command)
        case c.SetProperties():
            ddl.set_properties(names, command)
        case c.Insert():
            dml.insert(names, context, command)
        case c.Save(name, query, layout, mode):
            dml.save(names, name, context.analyse(context, query), layout, Mode(mode))
        case c.Truncate():
            dml.truncate(names, context, command)
        case c.AddPartitions():
            dml.add_partitions(names, context, command)
        case c.DropPartitions():
            dml.drop_partitions(names, context, command)
        case c.RecoverPartitions():
            dml.recover_partitions(names, command)
        case c.Use(name):
            database = DEFAULT if [part.lower() for part in name] == [CATALOG] else names.database_name(name)
            names.metastore.database(database)
            engine.database = database
        case c.Refresh(name):
            refresh.refresh_name(names, name)
        case c.RefreshPath(path):
            refresh.refresh_path(names, path)
        case c.Analyze(name):
            names.relation(name)
        case c.Cache(name, level, view, lazy):
            chosen = _storage_level(level or "MEMORY_AND_DISK_DESER")
            if view:
                views.create_view(names, context, view)
            relation = names.relation(name)
            engine.hint(relation.plan, chosen)
            if not lazy:
                names.session._frame(relation).count()
        case c.Uncache(None):
            engine.drop_hints(engine.hints)
        case c.Uncache(tuple() as name, if_exists):
            if names.find(name).entry or not if_exists:
                names.uncache(name)
        case c.Reset(key):
            for each in engine.settings.given().keys() - STATIC if key is None else [key]:
                names.session.conf.unset(each)
                if each in names.session._first_options:
                    engine.settings.set(each, names.session._first_options[each])


def _storage_level(name: str) -> StorageLevel:
    level = getattr(StorageLevel, name.upper(), None)
    if not isinstance(level, StorageLevel):
        raise IllegalArgumentException(f"There is no storage level {name}. Try MEMORY_AND_DISK or DISK_ONLY.")
    return level


def _zone(names: Namespace, context: Context, written: Syntax | None) -> str:
    if written is None:
        return process_zone()
    ((zone,),) = names.session._frame(Projection(Relation(ONE_ROW, ()), [written]).resolve(context)).collect()
    if isinstance(zone, dt.timedelta) and abs(zone) <= dt.timedelta(hours=18):
        return str(dt.timezone(zone)).removeprefix("UTC") or "Z"
    if not isinstance(zone, str):
        raise ParseException("A time zone is a name, or an interval of up to 18 hours.", "INVALID_INTERVAL_FORMAT")
    return zone
