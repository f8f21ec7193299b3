"""Renders a report or a profile as one HTML page, which needs neither scripts nor a network."""

from __future__ import annotations

import base64

import jinja2

from acorn_db.reports.data import Json
from acorn_db.reports.highlighting import python_lines, sql_lines


def page(template: str, contents: Json, **more: object) -> str:
    """Render `template` with `contents` and `more` as its variables."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("acorn_db.reports", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = python_lines, sql_lines, count, duration, size, sentence, headline, download, marked_lines, pairs
    environment.filters |= {function.__name__: function for function in filters}
    return environment.get_template(template).render(contents, **more)


def pairs(ranked: list[Json]) -> list[tuple[str, float]]:
    """Return the name and the seconds of each row of a ranking."""
    return [(row["name"], row["seconds"]) for row in ranked]


def count(number: int, one: str = "", many: str = "") -> str:
    """Format a number with its noun, if one is given. The plural `many` defaults to `one` with an s."""
    if one and not many:
        many = f"{one}s"
    return f"{number:,} {one if number == 1 else many}".rstrip()


def duration(seconds: float) -> str:
    """Format a time in seconds, or in milliseconds if it is under a second."""
    return f"{seconds:,.2f} s" if seconds >= 1 else f"{seconds * 1000:.{0 if seconds >= 0.01 else 1}f} ms"


def size(in_bytes: int) -> str:
    """Format a number of bytes in the largest binary unit that it reaches, up to GiB."""
    for unit, factor in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if in_bytes >= factor:
            return f"{in_bytes / factor:,.1f} {unit}"
    return f"{in_bytes} B"


def sentence(text: str) -> str:
    """Capitalise `text` and end it with a full stop."""
    return f"{text[:1].upper()}{text[1:]}."


def headline(plan: str) -> str:
    """Return a plan's last few operators on one line."""
    return " ← ".join(line.strip() for line in plan.splitlines()[:4])


def download(text: str) -> str:
    """Return a `data:` URL that holds `text`, for a download link."""
    return "data:text/plain;charset=utf-8;base64," + base64.b64encode(text.encode(errors="backslashreplace")).decode()


def marked_lines(udf: Json) -> set[int]:
    """Return the numbers of the lines in a UDF's own file that send rows to Python."""
    obstacles = [obstacle for translation in udf["translations"] for obstacle in translation["obstacles"]]
    return {obstacle["line"] for obstacle in obstacles if obstacle["file"] == udf["file"]}
