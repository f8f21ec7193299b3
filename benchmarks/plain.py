"""Plain DuckDB, opened as the tests open it."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support.plain_duckdb import connect as plain_duckdb

__all__ = ["plain_duckdb"]
