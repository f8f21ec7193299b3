"""The Python files and notebooks under a path, as syntax trees."""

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
"""Notebooks hold their pictures."""
_NOT_THE_USERS = ("site-packages", "node_modules", "__pycache__")
_MAGIC = re.compile(r"([ \t]*)(?:(?:\w+\s*=\s*)?(?:%\w|!|\?)|[\w.]+\?\??\s*$)")


@dataclass(frozen=True)
class Skipped:
    file: str
    reason: str


def files_under(root: Path) -> Iterator[Path]:
    if root.is_file():
        yield root
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = sorted(name for name in subfolders if _is_the_users(Path(folder, name)))
        files = (Path(folder, name) for name in sorted(names))
        yield from (file for file in files if file.suffix.lower() in (".py", ".ipynb") and file.is_file())


def _is_the_users(folder: Path) -> bool:
    return not (folder.name.startswith(".") or folder.name in _NOT_THE_USERS or (folder / "pyvenv.cfg").exists())


def parsed(file: Path, skipped: list[Skipped]) -> ast.Module:
    """What does not parse is left out, and added to `skipped`."""
    try:
        if file.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES >> 20} MB")
        return _notebook(file, skipped) if file.suffix.lower() == ".ipynb" else _tree(file.read_bytes())
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError) as error:
        skipped.append(Skipped(str(file), _in_words(error)))
        return ast.Module([], [])


def _tree(text: str | bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def _notebook(file: Path, skipped: list[Skipped]) -> ast.Module:
    """Lines are counted through the code cells, as if they were one file."""
    try:
        cells = ["".join(c["source"]) for c in json.loads(file.read_bytes())["cells"] if c["cell_type"] == "code"]
    except (KeyError, TypeError):
        raise ValueError("it is not a notebook of format 4") from None
    body, lines = [], 0
    for number, cell in enumerate(cells, 1):
        try:
            body += ast.increment_lineno(_python_in(cell), lines).body
        except (SyntaxError, ValueError) as error:
            skipped.append(Skipped(str(file), f"code cell {number}: {_in_words(error)}"))
        lines += len(cell.splitlines())
    return ast.Module(body, [])


def _python_in(cell: str) -> ast.Module:
    if re.match(r"\s*(%%(?!time|capture|pyspark|spark)|%(sql|md|sh|scala|r)\b)", cell):
        return ast.Module([], [])
    lines = textwrap.dedent(re.sub(r"\A(\s*)%%.*", r"\1", cell)).split("\n")
    # A line that starts with `%` may also continue an expression, so only one that does not parse is a magic.
    while True:
        try:
            return _tree("\n".join(lines))
        except SyntaxError as error:
            before = range(min(error.lineno or 0, len(lines)))
            # The tokeniser may stumble on a later line first, as on the quote of `!echo it's`.
            magics = [(at, magic) for at in before if (magic := _MAGIC.match(lines[at]))]
            if not magics:
                raise
        at, magic = magics[-1]
        end = next((n for n in range(at, len(lines)) if not lines[n].endswith("\\")), at)
        lines[at : end + 1] = [f"{magic[1]}pass", *[""] * (end - at)]


def _in_words(error: BaseException) -> str:
    if isinstance(error, SyntaxError):
        return f"line {error.lineno}: {error.msg}"
    return "it nests too deeply" if isinstance(error, RecursionError | MemoryError) else str(error)
