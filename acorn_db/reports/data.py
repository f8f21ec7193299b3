"""Builds a report's contents as plain data. This is the JSON format, and the only input of the HTML page."""

from __future__ import annotations

import importlib.metadata
import inspect
import platform
import tokenize
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, TypeAlias

from acorn_db.cache.store.memory import Entry
from acorn_db.engine.engine import Engine
from acorn_db.engine.history.records import Obstacle, QueryContext, Translation
from acorn_db.engine.history.totals import FunctionTotals
from acorn_db.ir.printing import plan_text

Json: TypeAlias = dict[str, Any]

FORMAT_VERSION = 1
"""Incremented when a field is removed or changes its meaning, but not when one is added."""


def contents(engines: Sequence[Engine]) -> Json:
    """Return the report for `engines`, with one session for each."""
    versions = {name: importlib.metadata.version(name) for name in ("acorn-db", "duckdb", "z3-solver")}
    return {
        "format_version": FORMAT_VERSION,
        "versions": {"python": platform.python_version(), **versions},
        "sessions": [_session(engine) for engine in engines],
    }


def _session(engine: Engine) -> Json:
    """Return one session's totals, UDFs, queries and cache entries."""
    with engine.paused() as entries:
        totals = engine.totals
        first = totals.queries - len(engine.history) + 1
        return {
            "name": engine.settings.get("spark.app.name"),
            "query_count": totals.queries,
            "planning_seconds": totals.planning_seconds,
            "execution_seconds": totals.execution_seconds,
            "cache_hit_count": totals.cache_hits,
            "seconds_saved": totals.seconds_saved,
            "udfs": sorted(map(_udf, totals.functions.values()), key=lambda udf: (udf["file"] or "", udf["line"] or 0)),
            "dropped_udfs": totals.functions.evicted,
            "queries": [_query(number, query) for number, query in enumerate(engine.history, first)],
            "cache_entries": [_entry(entry) for entry in entries],
        }


def _udf(function: FunctionTotals) -> Json:
    """Return one UDF's source, row counts and translations."""
    translations = list(function.translations.values())
    latest = translations[-1]
    return {
        "name": latest.name,
        "file": latest.file,
        "line": latest.line,
        "source": _definition(_lines_from(function.sources, latest.file, latest.line)),
        "query_count": function.queries,
        "python_rows": function.python_rows,
        "native_rows": None if function.uncounted_queries else function.native_rows,
        "native_rows_counted": function.native_rows,
        "uncounted_queries": function.uncounted_queries,
        "translations": [_translation(translation, function.sources) for translation in translations],
        "dropped_translations": function.translations.evicted,
    }


def _translation(translation: Translation, sources: Mapping[str, list[str]]) -> Json:
    fields = ("inputs", "returns", "proved", "sql", "guard", "assumptions", "reason", "smtlib")
    obstacles = [_obstacle(obstacle, sources) for obstacle in translation.obstacles]
    return {name: getattr(translation, name) for name in fields} | {"obstacles": obstacles}


def _obstacle(obstacle: Obstacle, sources: Mapping[str, list[str]]) -> Json:
    lines = _lines_from(sources, obstacle.file, obstacle.line)
    return asdict(obstacle) | {"source": lines[0].strip() if lines else None}


def _lines_from(sources: Mapping[str, list[str]], file: str | None, line: int | None) -> list[str]:
    """Return the source lines of `file` from `line` on, or none if the location is unknown."""
    return sources[file][line - 1 :] if file and line else []


def _definition(lines: list[str]) -> str | None:
    """Return the text of the `def` or lambda with which `lines` start."""
    try:
        return "".join(inspect.getblock(lines)).rstrip() or None
    except (tokenize.TokenError, SyntaxError):
        # A lambda's line may start inside brackets or a string.
        return lines[0].rstrip()


def _query(number: int, query: QueryContext) -> Json:
    record = query.record
    return {
        "number": number,
        "plan": plan_text(query.plan),
        "sql": record.sql,
        "planning_seconds": record.planning_seconds,
        "execution_seconds": record.execution_seconds,
        "files_read": record.files_read,
        "python_rows": record.python_rows,
        "udfs": list(dict.fromkeys(outcome.udf.name for outcome in query.udf_outcomes)),
        "cache_hits": [asdict(hit) for hit in record.cache_hits],
        "cache_misses": [asdict(miss) for miss in record.cache_misses],
    }


def _entry(entry: Entry) -> Json:
    return {
        "name": entry.name,
        "plan": plan_text(entry.plan),
        "rows": entry.rows,
        "bytes": entry.bytes,
        "seconds": entry.seconds,
        "hits": entry.hits,
        "files": [part.name for part in entry.versions],
    }
