"""One line of JSON for each action, from which `acorn-db profile` works. docs/profiling.md states the format.

Rows and secrets reach a query as constants, as a pivot's values and a partition's do, so none is written.
"""

from __future__ import annotations

import datetime as dt
import json
import os
import re
import sys
import uuid
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from acorn_db.engine.history.records import QueryContext
from acorn_db.engine.udfs.inlining import CallSite, Outcome
from acorn_db.ir.expr import Expr, Literal, rewrite
from acorn_db.ir.plan import Plan, transform_up
from acorn_db.ir.printing import plan_text
from acorn_db.ir.udf import Udf
from acorn_db.sources.estimates import rows_of_leaves

FORMAT, VERSION = "acorn-db-event", 1

_LONGEST_SQL = 20_000
_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d*)?(?:[eE][-+]?\d+)?")
_NAME_TEXT_OR_NUMBER = re.compile(rf""""(?:[^"]|"")*"|('(?:[^']|'')*')|({_NUMBER.pattern})""")
_USER_IN_URL = re.compile(r"(?<=://)[^/\s]*@")
_VALUE_IN_PATH = re.compile(r"=[^/]*")


class EventLog:
    """Writes a session's events to a file of its own, so that sessions and processes can share a folder."""

    def __init__(self) -> None:
        self._run = uuid.uuid4().hex

    def append(self, folder: Path, job: str | None, query: QueryContext, error: BaseException | None) -> None:
        """Write the event of one action. A log that cannot be written gives a warning, and fails no query."""
        line = json.dumps(self._event(job, query, error), separators=(",", ":")) + "\n"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with open(folder / f"{self._run}.jsonl", "a", encoding="ascii", opener=_private) as file:
                file.write(line)
        except OSError as problem:
            warnings.warn(f"The event log in {folder} cannot be written: {problem.strerror}.", stacklevel=2)

    def _event(self, job: str | None, query: QueryContext, error: BaseException | None) -> dict[str, Any]:
        usage, (file, line) = query.usage, _caller()
        return {
            "format": FORMAT,
            "version": VERSION,
            "time": dt.datetime.now(dt.UTC).isoformat(timespec="milliseconds"),
            "job": job or os.path.basename(sys.argv[0]) or "interactive",
            "run": self._run,
            "file": file,
            "line": line,
            "error": error and type(error).__name__,
            "planning_seconds": query.record.planning_seconds,
            "execution_seconds": query.record.execution_seconds,
            "python_seconds": sum(usage.python_seconds.values()),
            "input_rows": sum(rows_of_leaves(query.plan)),
            "files_read": len(usage.files_read),
            "plan": "\n".join(map(_line_without_data, plan_text(_without_text(query.plan)).split("\n"))),
            "sql": list(map(_without_data, usage.statements)),
            "operators": [operator._asdict() for operator in usage.operators],
            "functions": list(_functions(query)),
            "cache": {
                "hits": [
                    {"kind": a.kind, "seconds_saved": sum(e.seconds for e in a.entries)} for a in query.cache_matches
                ],
                "misses": [near.miss.summary for near in query.unused_entries],
                "stored": query.entries_stored,
            },
        }


def _private(path: str, flags: int) -> int:
    """Open a file that other users cannot read."""
    return os.open(path, flags, 0o640)


def _caller() -> tuple[str | None, int | None]:
    """The line of the user's program that started the action."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("acorn_db.", "contextlib")):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def _functions(query: QueryContext) -> Iterator[dict[str, Any]]:
    """An event's entry for each UDF and each user-defined operator."""
    usage = query.usage

    def measured(key: Udf | str) -> dict[str, Any]:
        return {"python_rows": usage.python_rows[key], "python_seconds": usage.python_seconds.get(key, 0.0)}

    # Rows and time are counted by function, so one that is called with several types is written once.
    for udf, (site, outcome) in {site.udf: (site, outcome) for site, outcome in query.udf_outcomes.items()}.items():
        yield _verdict(site, outcome) | measured(udf) | {"native_rows": usage.native_rows.get(udf, 0)}
    for name in usage.python_rows:
        if isinstance(name, str):
            yield {"name": name, "kind": "operator", "verdict": "blocked", "blockers": []} | measured(name)


def _verdict(site: CallSite, outcome: Outcome) -> dict[str, Any]:
    """What came of translating a function. If that was not tried, what would have stood in its way."""
    from acorn_db.translators.diagnose import prospects

    udf, found = site.udf, prospects(site.udf, site.arguments, site.keywords)
    if outcome.attempt is None:
        verdict = "translatable" if found.translatable else "blocked"
    else:
        verdict = "proved" if outcome.attempt.reason is None else "unproved" if found.translatable else "blocked"
    return {
        "name": udf.name,
        "kind": "udf",
        "file": udf.location and udf.location.file,
        "line": udf.location and udf.location.line,
        "inputs": [argument.type.simpleString() for argument in site.arguments],
        "verdict": verdict,
        "decision": outcome.decision,
        "blockers": [
            {"reason": b.reason.name.lower(), "call": b.call, "file": b.at and b.at.file, "line": b.at and b.at.line}
            for b in found.blockers
        ],
    }


def _without_text(root: Plan) -> Plan:
    """`root` with `?` in place of each constant text."""

    def masked(expr: Expr) -> Expr | None:
        return expr.replace(value="?") if isinstance(expr, Literal) and isinstance(expr.value, str | bytes) else None

    return transform_up(root, lambda plan: plan.with_expressions(rewrite(plan.expressions, masked)))


def _line_without_data(line: str) -> str:
    """A line of a printed plan without its numbers, partition values and credentials."""
    match line.split(maxsplit=1):
        case ["Scan", _]:
            return _VALUE_IN_PATH.sub("=?", _USER_IN_URL.sub("", line))
        case ["Local" | "Table" | "Limit", _]:
            # Their numbers count rows.
            return line
    return _NUMBER.sub("?", line)


def _without_data(sql: str) -> str:
    """SQL with `?` in place of each constant, cut to `_LONGEST_SQL` characters."""
    masked = _NAME_TEXT_OR_NUMBER.sub(lambda found: "'?'" if found[1] else "?" if found[2] else found[0], sql)
    return masked[:_LONGEST_SQL]
