"""The tables that `show()` prints and that notebooks render."""

from __future__ import annotations

import re
from html.entities import codepoint2name

import pyarrow as pa

from acorn_db.datatypes.classes import StructType
from acorn_db.datatypes.convert.python import to_internal
from acorn_db.datatypes.printing import escape_controls
from acorn_db.datatypes.value_printing import to_text

_MIN_WIDTH = 3
# The characters that Spark takes to fill two cells of a terminal.
_WIDE = re.compile(
    "[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe10-\ufe19\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6"
    "\U00010000-\U0010ffff]"
)
_HTML_ESCAPES = {code: f"&{name};" for code, name in codepoint2name.items()}


def show_text(table: pa.Table, schema: StructType, *, n: int, truncate: int, vertical: bool = False, zone: str) -> str:
    """Return the text that `show()` prints. If `table` has more than `n` rows, a footer says that some are hidden."""
    n = max(n, 0)
    header, rows = _cells(table, n, schema, truncate, zone)
    if vertical and not rows:
        return "(0 rows)"
    lines = _records(header, rows) if vertical else _grid(header, rows, align_right=truncate > 0)
    return "\n".join([*lines, _footer(table, n)])


def html_text(table: pa.Table, schema: StructType, *, n: int, truncate: int, zone: str) -> str:
    """Return the first `n` rows as an HTML table, for a notebook."""

    def line(cells: list[str], tag: str) -> str:
        joined = f"</{tag}><{tag}>".join(cell.translate(_HTML_ESCAPES) for cell in cells)
        return f"<tr><{tag}>{joined}</{tag}></tr>"

    n = max(n, 0)
    header, rows = _cells(table, n, schema, truncate, zone)
    lines = ["<table border='1'>", line(header, "th"), *(line(row, "td") for row in rows), "</table>"]
    return "".join(f"{text}\n" for text in [*lines, _footer(table, n)] if text)


def _cells(table: pa.Table, n: int, schema: StructType, truncate: int, zone: str) -> tuple[list[str], list[list[str]]]:
    """Return the header and the first `n` rows as escaped, truncated text."""
    rows: list[list[str]] = [[] for _ in range(min(n, table.num_rows))]
    for position, field in enumerate(schema):
        for row, value in zip(rows, to_internal(table.column(position)[:n], field.dataType), strict=True):
            text = to_text(value, field.dataType, zone, null="NULL", hex_binary=True)
            row.append(_truncated(escape_controls(text), truncate))
    return [escape_controls(name) for name in schema.names], rows


def _truncated(text: str, limit: int) -> str:
    # Java counts UTF-16 code units, and prints half of a surrogate pair as a question mark.
    units = text.encode("utf-16-le")
    if not 0 < limit < len(units) // 2:
        return text
    kept, ellipsis = (limit, "") if limit < 4 else (limit - 3, "...")
    return units[: 2 * kept].decode("utf-16-le", "surrogatepass").encode(errors="replace").decode() + ellipsis


def _grid(header: list[str], rows: list[list[str]], *, align_right: bool) -> list[str]:
    """Return the lines of the default layout, a table with borders."""
    widths = [_widest(list(column)) for column in zip(header, *rows, strict=True)]

    def line(cells: list[str]) -> str:
        padded = (_padded(cell, width, align_right) for cell, width in zip(cells, widths, strict=True))
        return f"|{'|'.join(padded)}|"

    rule = f"+{'+'.join('-' * width for width in widths)}+"
    return [rule, line(header), rule, *map(line, rows), rule]


def _records(header: list[str], rows: list[list[str]]) -> list[str]:
    """Return the lines of the vertical layout, which has one block for each row."""
    name_width = _widest(header)
    value_width = _widest([cell for row in rows for cell in row])
    lines = []
    for number, row in enumerate(rows):
        pairs = zip(header, row, strict=True)
        lines.append(f"-RECORD {number}".ljust(name_width + value_width + 5, "-"))
        lines.append("\n".join(f" {_padded(name, name_width)} | {_padded(cell, value_width)} " for name, cell in pairs))
    return lines


def _footer(table: pa.Table, n: int) -> str:
    return f"only showing top {n} {'row' if n == 1 else 'rows'}" if table.num_rows > n else ""


def _width(text: str) -> int:
    """Return the number of terminal cells that `text` fills."""
    return len(text) + len(_WIDE.findall(text))


def _widest(cells: list[str]) -> int:
    return max([_MIN_WIDTH, *map(_width, cells)])


def _padded(text: str, width: int, align_right: bool = False) -> str:
    padding = " " * (width - _width(text))
    return padding + text if align_right else text + padding
