"""About how many rows some files hold, from a few of them."""

from __future__ import annotations

from functools import lru_cache

import pyarrow as pa

from acorn_db.errors import PySparkException
from acorn_db.ir.plan import Scan
from acorn_db.sources.files import listing
from acorn_db.sources.files.listing import LocalFile

_FILES_LOOKED_AT = 8
_BYTES_PER_FIELD = 4
"""Of text. It is few, as the file may be compressed."""


def expected_rows(scan: Scan) -> int:
    files = scan.files.value
    chosen = files[:: len(files) // _FILES_LOOKED_AT + 1]
    try:
        stamps = list(filter(None, listing.local_stamps(chosen)))
        if scan.format == "parquet":
            rows = sum(map(_rows_in_parquet, stamps))
        else:
            rows = sum(stamp.size for stamp in stamps) // (_BYTES_PER_FIELD * max(len(scan.schema), 1))
    except (OSError, PySparkException, pa.ArrowException):
        # The query itself will say what is wrong with the file.
        return 0
    return rows * len(files) // max(len(chosen), 1)


@lru_cache(maxsize=4096)
def _rows_in_parquet(file: LocalFile) -> int:
    import pyarrow.parquet as pq

    with pa.OSFile(file.path) as source:
        return int(pq.read_metadata(source).num_rows)
