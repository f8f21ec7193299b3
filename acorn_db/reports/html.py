"""A report or a profile as one HTML page, which needs neither scripts nor a network."""

from __future__ import annotations

import base64

import jinja2

from acorn_db.reports.data import Json
from acorn_db.reports.highlighting import python_lines, sql_lines


def page(template: str, contents: Json, **more: object) -> str:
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
    return [(row["name"], row["seconds"]) for row in ranked]


def count(number: int, one: str = "", many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or (one and f'{one}s')}".rstrip()


def duration(seconds: float) -> str:
    return f"{seconds:,.2f} s" if seconds >= 1 else f"{seconds * 1000:.{0 if seconds >= 0.01 else 1}f} ms"


def size(in_bytes: int) -> str:
    for unit, factor in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if in_bytes >= factor:
            return f"{in_bytes / factor:,.1f} {unit}"
    return f"{in_bytes} B"


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def headline(plan: str) -> str:
    """A plan's last few operators on one line."""
    return " ← ".join(line.strip() for line in plan.splitlines()[:4])


def download(text: str) -> str:
    return "data:text/plain;charset=utf-8;base64," + base64.b64encode(text.encode(errors="backslashreplace")).decode()


def marked_lines(udf: Json) -> set[int]:
    """The lines of a function's own file that send rows to Python."""
    obstacles = [obstacle for translation in udf["translations"] for obstacle in translation["obstacles"]]
    return {obstacle["line"] for obstacle in obstacles if obstacle["file"] == udf["file"]}
