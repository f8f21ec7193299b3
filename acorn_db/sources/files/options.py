"""The options of a reader or a writer."""

from __future__ import annotations

from acorn_db.formats.options import Options as Options
from acorn_db.sources.files.option_tables import spellings

SUCCESS_MARK = spellings("mapreduce.fileoutputcommitter.marksuccessfuljobs")
"""The names of the option that says whether a write leaves a `_SUCCESS` file."""
