"""The methods of `DataFrame` that inspect its plan without running it."""

from __future__ import annotations

import zlib
from typing import TYPE_CHECKING

from acorn_db.errors import PySparkTypeError
from acorn_db.ir.plan import Plan, Values
from acorn_db.optimizer.canonicalize import canonical
from acorn_db.sources.files import listing
from acorn_db.sources.files.file_index import with_latest_files
from acorn_db.sources.files.source import files_of

if TYPE_CHECKING:
    from acorn_db.sql.dataframe import DataFrame


def same_semantics(df: DataFrame, other: DataFrame) -> bool:
    """Whether the plans have the same canonical form, which ignores names and spelling.

    False does not prove that the rows differ.
    """
    if not isinstance(other, type(df)):
        raise PySparkTypeError(f"`other` must be a DataFrame, not {type(other).__name__}.", "NOT_EXPECTED_TYPE")
    return _canonical_plan(df) is _canonical_plan(other)


def semantic_hash(df: DataFrame) -> int:
    """A 32-bit number that is equal for frames with the same semantics."""
    return zlib.crc32(_canonical_plan(df).digest.encode()) - 2**31


def _canonical_plan(df: DataFrame) -> Plan:
    return canonical(with_latest_files(df._relation.plan))


def is_local(df: DataFrame) -> bool:
    """Whether the plan is just local data, so that `collect()` runs no query."""
    return isinstance(df._relation.plan, Values)


def input_files(df: DataFrame) -> list[str]:
    """The URIs of the files that were listed for this frame, whatever its filters."""
    scans = with_latest_files(df._relation.plan).scans
    return sorted({listing.uri(file) for file in files_of(scans)})
