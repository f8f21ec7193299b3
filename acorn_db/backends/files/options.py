"""The options of a reader or a writer."""

from __future__ import annotations

from acorn_db.backends.files.option_tables import spellings
from acorn_db.functions.options import Options as Options

SUCCESS_MARK = spellings("mapreduce.fileoutputcommitter.marksuccessfuljobs")
