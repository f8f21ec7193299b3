"""Writes the formats that are lines of text. SQL builds each line as Spark would, and DuckDB's writer only ends it."""

from __future__ import annotations

import codecs
import dataclasses
from functools import partial

from acorn_db.backends.duckdb.io.protocol import Copy
from acorn_db.formats import compression
from acorn_db.formats.csv.options import Syntax
from acorn_db.formats.options import Options
from acorn_db.sqlgen.duckdb import quote

_BLOCK = 1 << 20


def lines_copy(
    line: str, extension: str, options: Options, line_end: str, encoding: str = "utf-8", header: str | None = None
) -> Copy:
    """Return the `COPY` that writes the SQL expression `line` for each row, after `header` if there is one."""
    ending = compression.ending_for(options.text("compression", "codec", default="none"))
    written = Copy(
        {"line" if header is None else header: line},
        f"FORMAT csv, HEADER {header is not None}, QUOTE '', ESCAPE '', NEW_LINE {quote(line_end or chr(10))},"
        " COMPRESSION none",
        f".{extension}{ending}",
    )
    if ending or encoding != "utf-8":
        return dataclasses.replace(written, finish=partial(_recode, encoding, ending))
    return written


def _recode(encoding: str, ending: str, source: str, destination: str) -> None:
    """Copy a UTF-8 file into another encoding, and compress it as the file extension `ending` says."""
    encode = codecs.getincrementalencoder(Syntax(encoding=encoding).codec())("replace").encode
    packer = compression.PACKERS[ending]() if ending else None
    with open(source, encoding="utf-8", newline="") as text, open(destination, "wb") as file:
        mark = "\ufeff" if encoding == "utf-16" else ""
        while block := text.read(_BLOCK):
            data, mark = encode(mark + block), ""
            file.write(packer.compress(data) if packer else data)
        file.write(packer.flush() if packer else b"")
