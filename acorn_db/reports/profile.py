"""Summarises a folder of event logs. DuckDB reads them, so that any number of logs fit in bounded memory."""

from __future__ import annotations

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

from acorn_db.backends.duckdb.connection import track_progress
from acorn_db.engine.history.event_log import FORMAT, VERSION
from acorn_db.errors import IllegalArgumentException

Json = dict[str, Any]

MOST_LISTED = 100
MOST_RUNS = 30
_MEMORY = "512MB"
_LONGEST_LINE = 16 << 20
_COLUMNS = {
    "format": "VARCHAR",
    "version": "INTEGER",
    "time": "TIMESTAMPTZ",
    "job": "VARCHAR",
    "run": "VARCHAR",
    "file": "VARCHAR",
    "line": "INTEGER",
    "planning_seconds": "DOUBLE",
    "execution_seconds": "DOUBLE",
    "python_seconds": "DOUBLE",
    "input_rows": "BIGINT",
    "functions": "STRUCT(name VARCHAR, kind VARCHAR, file VARCHAR, line INTEGER, verdict VARCHAR, python_rows BIGINT, "
    "python_seconds DOUBLE, blockers STRUCT(reason VARCHAR, call VARCHAR)[])[]",
    "cache": "STRUCT(hits STRUCT(seconds_saved DOUBLE)[], misses VARCHAR[])",
}

_TABLES = f"""
CREATE VIEW events AS
    SELECT *, greatest(execution_seconds - python_seconds, 0) AS native_seconds FROM lines
    WHERE format = '{FORMAT}' AND version = {VERSION} AND time IS NOT NULL AND job IS NOT NULL
        AND isfinite(planning_seconds + execution_seconds + python_seconds);

-- One row for each function in each job, and for each verdict on it there.
CREATE TABLE functions AS
    WITH uses AS (
        SELECT job, name, kind, file, line, verdict, blockers,
            coalesce(sum(python_rows), 0)::BIGINT AS python_rows, sum(python_seconds) AS seconds
        FROM (SELECT job, unnest(functions, max_depth := 2) FROM events) WHERE isfinite(python_seconds) GROUP BY ALL
    ), described AS (
        SELECT *, list_sort(list_distinct([b.call FOR b IN blockers])) AS calls,
            [b.reason FOR b IN blockers] AS reasons FROM uses
    )
    SELECT *,
        CASE WHEN kind = 'operator' THEN 'operators' WHEN len(calls) > 0 THEN 'library_calls'
            ELSE 'user_functions' END AS source,
        CASE WHEN verdict = 'translatable' AND 'unknown_call' NOT IN reasons THEN 'optimisable'
            WHEN list_distinct(reasons) = ['unknown_call'] THEN 'potentially_optimisable' END AS prospect
    FROM described;

CREATE TABLE blockers AS
    SELECT call AS name, split_part(call, '.', 1) AS family, sum(seconds) AS seconds,
        count(DISTINCT (function, file, line)) AS functions
    FROM (SELECT unnest(calls) AS call, seconds, name AS function, file, line FROM functions) GROUP BY ALL;

CREATE MACRO part(seconds, test) AS coalesce(sum(seconds) FILTER (test), 0);
"""
_TIMES = """count(*) AS records, coalesce(sum(native_seconds), 0) AS native_seconds,
    coalesce(sum(python_seconds), 0) AS python_seconds, coalesce(sum(planning_seconds), 0) AS planning_seconds"""
_SAVINGS = """part(seconds, prospect = 'optimisable') AS optimisable_seconds,
    part(seconds, prospect = 'potentially_optimisable') AS potentially_optimisable_seconds"""
_BY_SAVING = "optimisable_seconds + potentially_optimisable_seconds DESC, python_seconds DESC"

_TOTALS = f"""
SELECT (SELECT count(*) FROM lines) - records AS skipped, * FROM (SELECT {_TIMES} FROM events), (
    SELECT {_SAVINGS}, part(seconds, prospect = 'potentially_optimisable' AND list_has_all(top, calls))
        AS top_ten_seconds
    FROM functions, (SELECT list(name) AS top FROM (FROM blockers ORDER BY seconds DESC, name LIMIT 10)))"""
_SOURCES = "SELECT {} FROM functions".format(
    ", ".join(f"part(seconds, source = '{s}') AS {s}" for s in ("library_calls", "user_functions", "operators"))
)
_CACHE = """SELECT coalesce(sum(len(cache.hits)), 0)::BIGINT AS hits,
    coalesce(sum(list_sum([h.seconds_saved FOR h IN cache.hits IF isfinite(h.seconds_saved)])), 0) AS seconds_saved
    FROM events"""
_MISSES = """SELECT reason, count(*) AS count FROM (SELECT unnest(cache.misses) AS reason FROM events)
    GROUP BY ALL ORDER BY count DESC, reason"""
_LISTS = {
    "blockers": "FROM blockers ORDER BY seconds DESC, name",
    "families": """SELECT family AS name, sum(seconds) AS seconds FROM (
        SELECT unnest(list_distinct([split_part(call, '.', 1) FOR call IN calls])) AS family, seconds FROM functions)
        GROUP BY ALL ORDER BY seconds DESC, name""",
    "functions": f"""SELECT name, kind, file, line, arg_max(verdict, seconds) AS verdict,
        sum(python_rows)::BIGINT AS python_rows, sum(seconds) AS python_seconds, {_SAVINGS},
        list_sort(list_distinct(flatten(list(calls)))) AS blockers
        FROM functions GROUP BY name, kind, file, line ORDER BY {_BY_SAVING}, name""",
    "days": f"SELECT strftime(time, '%Y-%m-%d') AS day, {_TIMES} FROM events GROUP BY day ORDER BY day DESC",
    "jobs": f"""WITH runs AS (
            SELECT job, min(time) AS started, sum(planning_seconds + execution_seconds) AS seconds,
                sum(input_rows)::BIGINT AS input_rows FROM events GROUP BY job, run
        ), history AS (
            SELECT job, count(*) AS run_count, list_reverse(arg_max({{
                started: strftime(started, '%Y-%m-%dT%H:%M:%SZ'), seconds: seconds, input_rows: input_rows,
                rows_per_second: input_rows / nullif(seconds, 0)}}, started, {MOST_RUNS})) AS runs
            FROM runs GROUP BY job
        )
        SELECT job AS name, * EXCLUDE (job) REPLACE (coalesce(optimisable_seconds, 0) AS optimisable_seconds,
            coalesce(potentially_optimisable_seconds, 0) AS potentially_optimisable_seconds)
        FROM (
            SELECT job, unnest(arg_max({{file: file, line: line}}, python_seconds)), {_TIMES} FROM events GROUP BY job
        ) JOIN history USING (job)
        LEFT JOIN (SELECT job, {_SAVINGS} FROM functions GROUP BY job) USING (job)
        ORDER BY {_BY_SAVING}, name""",
}


def profile(folder: Path) -> Json:
    """Return the summary of all event logs under `folder`, as JSON data."""
    if not folder.is_dir():
        raise IllegalArgumentException(f"There is no folder {folder}. Name the one that spark.acorn.eventLog.dir does.")
    files = [file for file in sorted(folder.rglob("*.jsonl")) if file.is_file()]
    if not files:
        raise IllegalArgumentException(
            f"{folder} holds no event log. Run a job with spark.acorn.eventLog.dir={folder}."
        )
    try:
        with tempfile.TemporaryDirectory(prefix="acorn-db-") as scratch:
            readable = [_without_long_lines(file, Path(scratch, f"{n}.jsonl")) for n, file in enumerate(files)]
            return _summarise([{"filename": str(file)} for file in readable], scratch)
    except (duckdb.InvalidInputException, duckdb.IOException, duckdb.ConversionException) as error:
        raise IllegalArgumentException(f"{folder} cannot be read: {str(error).splitlines()[0]}") from None


def _without_long_lines(file: Path, copy: Path) -> Path:
    """Return `file`, or if it has very long lines, a `copy` in which each is replaced by a short line that is not JSON.

    DuckDB would stop reading at such a line.
    """
    if file.stat().st_size < _LONGEST_LINE:
        return file
    with file.open("rb") as source:
        pieces = partial(source.readline, _LONGEST_LINE)
        if all(len(piece) < _LONGEST_LINE for piece in iter(pieces, b"")):
            return file
        source.seek(0)
        with copy.open("wb") as target:
            for piece in iter(pieces, b""):
                target.write(piece if len(piece) < _LONGEST_LINE else b"too long\n")
                while piece and not piece.endswith(b"\n"):
                    piece = pieces()
    return copy


def _summarise(files: list[dict[str, str]], spill: str) -> Json:
    """Load the logs into DuckDB and run the summary queries. DuckDB may spill to the folder `spill`."""
    settings: Json = {"memory_limit": _MEMORY, "temp_directory": spill, "preserve_insertion_order": False}
    with duckdb.connect(config=settings | {"threads": 2, "autoinstall_known_extensions": False}) as connection:
        connection.execute("SET TimeZone = 'UTC'")
        track_progress(connection, False)
        # A line that is not JSON becomes a row of NULLs.
        connection.execute(
            "CREATE TABLE lines AS FROM read_ndjson($1, columns = $2, ignore_errors = true, hive_partitioning = false)",
            [files, _COLUMNS],
        )
        connection.execute(_TABLES)

        def rows(query: str) -> list[Json]:
            return list(connection.sql(query).limit(MOST_LISTED).to_arrow_table().to_pylist())

        return {
            "version": VERSION,
            **rows(_TOTALS)[0],
            "sources": rows(_SOURCES)[0],
            **{name: rows(query) for name, query in _LISTS.items()},
            "cache": rows(_CACHE)[0] | {"misses": rows(_MISSES)},
        }
