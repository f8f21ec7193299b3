"""Prints a profile as tables in a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from acorn_db.reports.html import count, duration
from acorn_db.reports.profile import Json

_MOST_ROWS = 10


def print_profile(profile: Json) -> None:
    """Print the totals of a profile and the first rows of each of its lists."""
    console = Console(highlight=False, markup=False, emoji=False)
    console.width = console.width if console.is_terminal else 160

    def table(headings: str, rows: Iterable[Sequence[object]]) -> None:
        """Print a table, unless it has no rows. `headings` are separated by `|`."""
        if shown := list(rows)[:_MOST_ROWS]:
            drawn = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
            for heading, value in zip(headings.split("|"), shown[0], strict=True):
                drawn.add_column(heading, justify="left" if isinstance(value, str) else "right", overflow="fold")
            for row in shown:
                drawn.add_row(*map(_cell, row))
            console.print(drawn, "")

    def figures(row: Json, *names: str) -> list[float]:
        return [float(row[f"{name}_seconds"]) for name in names]

    savings, cache = ("optimisable", "potentially_optimisable"), profile["cache"]
    console.print(f"{count(profile['records'], 'action')}, {count(profile['skipped'], 'line')} skipped\n")
    totals = figures(profile, "native", "python", "planning", *savings)
    table("Native|Python|Planning|Optimisable|Potentially optimisable", [totals])
    table("Python time in|Time", ((name.replace("_", " "), time) for name, time in profile["sources"].items()))
    table("Blocking call|Time held|UDFs", ((b["name"], b["seconds"], b["functions"]) for b in profile["blockers"]))
    if profile["blockers"]:
        console.print(f"SQL forms for the top ten calls would free {duration(profile['top_ten_seconds'])}.\n")
    table("Family|Time held", ((family["name"], family["seconds"]) for family in profile["families"]))
    table(
        "Function|Where|Verdict|Rows in Python|Python|Optimisable|Potentially",
        (
            (f["name"], _location(f), f["verdict"], f["python_rows"], *figures(f, "python", *savings))
            for f in profile["functions"]
        ),
    )
    table(
        "Job|Most Python at|Runs|Native|Python|Optimisable|Potentially",
        (
            (job["name"], _location(job), job["run_count"], *figures(job, "native", "python", *savings))
            for job in profile["jobs"]
        ),
    )
    for job in [job for job in profile["jobs"] if job["run_count"] > 1][:3]:
        runs = [(run["started"], run["seconds"], round(run["rows_per_second"] or 0)) for run in job["runs"][::-1]]
        console.print(f"Runs of {_cell(job['name'])}")
        table("Started|Time|Rows a second", runs)
    table("Day|Native|Python", ((day["day"], *figures(day, "native", "python")) for day in profile["days"]))
    console.print(f"The cache had {count(cache['hits'], 'hit')}, on work of {duration(cache['seconds_saved'])}.\n")
    table("An entry missed because|Times", ((miss["reason"], miss["count"]) for miss in cache["misses"]))


def _location(row: Json) -> str:
    return f"{row['file']}:{row['line']}" if row["file"] else ""


def _cell(value: object) -> Text:
    """Format a value for a table. A float is a time in seconds, and unprintable characters become `?`."""
    if isinstance(value, int | float):
        return Text(duration(value) if isinstance(value, float) else count(value))
    return Text("".join(character if character.isprintable() else "?" for character in str(value)))
