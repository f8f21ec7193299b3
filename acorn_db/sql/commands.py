"""Runs the statements that are not queries.

EXPLAIN, CACHE TABLE, SET and RESET are handled here, as they work on the session. The rest go to `engine/commands/`.
"""

from __future__ import annotations

import datetime as dt
from collections.abc import Mapping

from acorn_db.analyzer.projection import count_rows
from acorn_db.analyzer.relation import Relation
from acorn_db.analyzer.scope import Context
from acorn_db.engine.commands import dispatch, views
from acorn_db.engine.commands.session_catalog import SessionCatalog
from acorn_db.engine.commands.show import Answer, texts
from acorn_db.engine.redaction import redacted_text
from acorn_db.engine.settings import ZONE, process_zone
from acorn_db.errors import IllegalArgumentException, ParseException
from acorn_db.ir.plan import ONE_ROW, Aggregate, Limit, values_of
from acorn_db.ir.unresolved import Syntax
from acorn_db.parser import commands as c
from acorn_db.reports.explain import explanation
from acorn_db.sql.conf import STATIC, RuntimeConfig
from acorn_db.sql.frame.storage_level import StorageLevel
from acorn_db.sql.local.data import local_table

_NO_RESULT = Relation(Limit(ONE_ROW, 0), ())
_SETTINGS_SCHEMA = texts("key", "value")


class CommandRunner:
    """Runs the commands of one session. `first_options` are its builder's settings, to which RESET returns."""

    def __init__(self, catalog: SessionCatalog, conf: RuntimeConfig, first_options: Mapping[str, object]) -> None:
        self._catalog = catalog
        self._engine = catalog.engine
        self._conf = conf
        self._first_options = first_options

    def run(self, context: Context, command: c.Command) -> Relation:
        """Run `command` now, and return its result, which has no columns and no rows if the command has no output."""
        answer = self._answer(context, command)
        if answer is None:
            return _NO_RESULT
        ddl, rows = answer
        table, schema = local_table(list(rows), ddl, verify=True, zone=self._engine.eval_mode.zone)
        return Relation.of(values_of(table, schema), schema)

    def _answer(self, context: Context, command: c.Command) -> Answer | None:
        """Run `command`, and return the schema and rows of its output, or None if it has none."""
        match command:
            case c.Explain(query):
                sql, record = self._engine.explain(context.analyse(context, query).plan)
                return texts("plan"), [(redacted_text(explanation(record, sql), self._engine.settings.given()),)]
            case c.SetTimeZone(zone):
                return self._set(ZONE, self._zone_name(context, zone))
            case c.Set(key, value):
                return self._set(key, value)
            case c.Reset(key):
                self._reset(key)
                return None
            case c.Cache():
                self._cache_table(context, command)
                return None
        return dispatch.run(self._catalog, context, command)

    def _set(self, key: str | None, value: str | None) -> Answer:
        """Change a setting. Without a value, show it instead; without a key, show all that have been set."""
        if key is None:
            return _SETTINGS_SCHEMA, sorted(self._catalog.redacted(self._engine.settings.given()).items())
        if value is None:
            found = self._conf._value(key)
            return _SETTINGS_SCHEMA, self._catalog.redacted({key: "<undefined>" if found is None else found}).items()
        self._conf.set(key, value)
        return _SETTINGS_SCHEMA, [(key, value)]

    def _reset(self, key: str | None) -> None:
        """Return one setting, or all that can change, to the value with which the session started."""
        settings = self._engine.settings
        keys = settings.given().keys() - STATIC if key is None else {key}
        for each in keys:
            self._conf.unset(each)
            if each in self._first_options:
                settings.set(each, self._first_options[each])

    def _zone_name(self, context: Context, written: Syntax | None) -> str:
        """The zone that SET TIME ZONE names. None stands for LOCAL."""
        if written is None:
            return process_zone()
        (zone,) = self._catalog.evaluate(context, [written])
        if isinstance(zone, dt.timedelta) and abs(zone) <= dt.timedelta(hours=18):
            return str(dt.timezone(zone)).removeprefix("UTC") or "Z"
        if not isinstance(zone, str):
            raise ParseException("A time zone is a name, or an interval of up to 18 hours.", "INVALID_INTERVAL_FORMAT")
        return zone

    def _cache_table(self, context: Context, command: c.Cache) -> None:
        level = _storage_level(command.level or "MEMORY_AND_DISK_DESER")
        if command.view:
            views.create_view(self._catalog, context, command.view)
        plan = self._catalog.relation(command.name).plan
        self._engine.hint(plan, level)
        if not command.lazy:
            self._engine.collect(Aggregate(plan, (), (count_rows(),)))  # any action fills the cache


def _storage_level(name: str) -> StorageLevel:
    level = getattr(StorageLevel, name.upper(), None)
    if not isinstance(level, StorageLevel):
        raise IllegalArgumentException(f"There is no storage level {name}. Try MEMORY_AND_DISK or DISK_ONLY.")
    return level
