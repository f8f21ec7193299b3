"""The benchmarks' data. Each set is made when it is first asked for."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[1]
DATA = ROOT / "benchmarks/data"
EDGES, POINTS = DATA / "edges.parquet", DATA / "points.parquet"


def tpc(suite="tpch", scale=1):
    """The file of each table, by name."""
    folder = DATA / f"{suite}-{scale}"
    if not folder.exists():
        generator, unfinished = ROOT / ".venv-tpc/bin/tpcgen-cli", folder.with_suffix(".new")
        subprocess.run([generator, suite, "parquet", "-s", str(scale), "--output-dir", unfinished], check=True)
        unfinished.rename(folder)
    return {file.stem: file for file in folder.glob("*.parquet")}


def tpc_query(number, suite="tpch"):
    return (ROOT / f"build/tpc/{suite}/{number:02}.sql").read_text()


def spark_views(spark, tables):
    for name, file in tables.items():
        spark.read.parquet(str(file)).createOrReplaceTempView(name)


def duckdb_views(db, tables):
    for name, file in tables.items():
        db.execute(f"CREATE VIEW {name} AS FROM '{file}'")


def make_graph_and_points():
    """A graph of 1.2 million edges in which a few vertices have most of them, and a million points in eight heaps."""
    from plain import plain_duckdb

    if POINTS.exists():
        return
    DATA.mkdir(exist_ok=True)
    db = plain_duckdb()
    db.execute("CREATE MACRO uniform(n, salt) AS hash(n, salt) % 1000000007 / 1000000007")
    db.execute(f"""COPY (SELECT DISTINCT least(a, b) AS src, greatest(a, b) AS dst FROM (
        SELECT floor(400000 * pow(uniform(range, 1), 3))::BIGINT AS a, floor(400000 * uniform(range, 2))::BIGINT AS b
        FROM range(1200000)) WHERE a <> b) TO '{EDGES}'""")
    db.execute(f"""COPY (SELECT range AS id, hash(range) % 4 * 3 + uniform(range, 3) * 4 AS x,
        hash(range, 0) % 2 * 3 + uniform(range, 4) * 4 AS y FROM range(1000000)) TO '{POINTS}'""")
