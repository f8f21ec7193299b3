"""Finds the Python files and notebooks under a path, and parses them into syntax trees."""

from __future__ import annotations

import ast
import json
import os
import re
import textwrap
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

MAX_BYTES = 64 << 20
"""The largest file that is parsed. The limit is high because notebooks embed their images."""
_IGNORED_FOLDERS = ("site-packages", "node_modules", "__pycache__")
_MAGIC = re.compile(r"([ \t]*)(?:(?:\w+\s*=\s*)?(?:%\w|!|\?)|[\w.]+\?\??\s*$)")


@dataclass(frozen=True)
class Skipped:
    """A file, or a part of one, that the scan left out, and why."""

    file: str
    reason: str


def files_under(root: Path) -> Iterator[Path]:
    """Yield the Python files and notebooks under `root`, without hidden folders and installed packages."""
    if root.is_file():
        yield root
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = sorted(name for name in subfolders if _holds_user_code(Path(folder, name)))
        files = (Path(folder, name) for name in sorted(names))
        yield from (file for file in files if file.suffix.lower() in (".py", ".ipynb") and file.is_file())


def _holds_user_code(folder: Path) -> bool:
    return not (folder.name.startswith(".") or folder.name in _IGNORED_FOLDERS or (folder / "pyvenv.cfg").exists())


def parsed(file: Path, skipped: list[Skipped]) -> ast.Module:
    """Return the syntax tree of a file. Whatever does not parse is left out, and added to `skipped`."""
    try:
        if file.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES >> 20} MB")
        return _notebook(file, skipped) if file.suffix.lower() == ".ipynb" else _parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError) as error:
        skipped.append(Skipped(str(file), _error_text(error)))
        return ast.Module([], [])


def _parse(text: str | bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def _notebook(file: Path, skipped: list[Skipped]) -> ast.Module:
    """Parse a notebook's code cells as one module. Line numbers run on from cell to cell."""
    try:
        cells = ["".join(c["source"]) for c in json.loads(file.read_bytes())["cells"] if c["cell_type"] == "code"]
    except (KeyError, TypeError):
        raise ValueError("it is not a notebook of format 4") from None
    body, lines = [], 0
    for number, cell in enumerate(cells, 1):
        try:
            body += ast.increment_lineno(_parse_cell(cell), lines).body
        except (SyntaxError, ValueError) as error:
            skipped.append(Skipped(str(file), f"code cell {number}: {_error_text(error)}"))
        lines += len(cell.splitlines())
    return ast.Module(body, [])


def _parse_cell(cell: str) -> ast.Module:
    """Parse one cell, with IPython's magics replaced by `pass`. A cell in another language is empty."""
    if re.match(r"\s*(%%(?!time|capture|pyspark|spark)|%(sql|md|sh|scala|r)\b)", cell):
        return ast.Module([], [])
    lines = textwrap.dedent(re.sub(r"\A(\s*)%%.*", r"\1", cell)).split("\n")
    # A line that starts with `%` may also continue an expression, so only one that does not parse is a magic.
    while True:
        try:
            return _parse("\n".join(lines))
        except SyntaxError as error:
            before = range(min(error.lineno or 0, len(lines)))
            # The tokeniser may fail on a later line first, as on the quote of `!echo it's`.
            magics = [(at, magic) for at in before if (magic := _MAGIC.match(lines[at]))]
            if not magics:
                raise
        at, magic = magics[-1]
        end = next((n for n in range(at, len(lines)) if not lines[n].endswith("\\")), at)
        lines[at : end + 1] = [f"{magic[1]}pass", *[""] * (end - at)]


def _error_text(error: BaseException) -> str:
    if isinstance(error, SyntaxError):
        return f"line {error.lineno}: {error.msg}"
    return "it nests too deeply" if isinstance(error, RecursionError | MemoryError) else str(error)
