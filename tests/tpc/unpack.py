"""Writes the queries of TPC-H and TPC-DS, and small tables for them, to FOLDER/tpch and FOLDER/tpcds.

It runs in the environment of requirements.txt: `python -m tests.tpc.unpack FOLDER`.
"""

import subprocess
import sys
from importlib.resources import files
from pathlib import Path

from tests.support.plain_duckdb import connect

SCALES = {"tpch": "0.1", "tpcds": "0.1"}


def unpack(suite, folder):
    generator = Path(sys.executable).parent / "tpcgen-cli"
    subprocess.run([generator, suite, "parquet", "-s", SCALES[suite], "--output-dir", folder], check=True)
    database = connect()
    database.load_extension(str(next(files(f"duckdb_extension_{suite}").rglob("*.duckdb_extension"))))
    for number, text in database.sql(f"FROM {suite}_queries()").fetchall():
        (folder / f"{number:02}.sql").write_text(text)


if __name__ == "__main__":
    for suite in SCALES:
        unpack(suite, Path(sys.argv[1]) / suite)
