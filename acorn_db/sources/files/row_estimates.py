"""Estimates how many rows some files hold, from a sample of the files."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import pyarrow as pa

from acorn_db.errors import PySparkException
from acorn_db.sources.files import listing
from acorn_db.sources.files.data_file import DataFile
from acorn_db.sources.files.listing import LocalFile

_MAX_SAMPLED_FILES = 8
_BYTES_PER_FIELD = 4
"""The assumed size of a field in a text file. It is low because the file may be compressed."""


def estimated_rows(files: Sequence[DataFile], format: str, columns: int) -> int:
    """Estimate the rows from Parquet's footers, or else from the files' sizes. Return 0 if a file is unreadable."""
    sample = files[:: len(files) // _MAX_SAMPLED_FILES + 1]
    try:
        present = list(filter(None, listing.local_files(sample)))
        if format == "parquet":
            rows = sum(map(_rows_in_parquet, present))
        else:
            rows = sum(file.size for file in present) // (_BYTES_PER_FIELD * max(columns, 1))
    except (OSError, PySparkException, pa.ArrowException):
        # The query itself will say what is wrong with the file.
        return 0
    return rows * len(files) // max(len(sample), 1)


@lru_cache(maxsize=4096)
def _rows_in_parquet(file: LocalFile) -> int:
    import pyarrow.parquet as pq

    with pa.OSFile(file.path) as source:
        return int(pq.read_metadata(source).num_rows)
