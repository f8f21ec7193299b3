"""Acorn DB beside DuckDB tuned by hand, PySpark, Sail and SQLFrame."""

import argparse
import re
import sys

import results
from contests import CAP_SECONDS, ON_SPARK, Contender, contest
from datasets import make_graph_and_points, tpc

LIMIT, OURS, TUNED_SPARK = "DuckDB by hand", "Acorn DB", "PySpark by hand"
CONTENDERS = {
    LIMIT: Contender("duckdb"),
    OURS: Contender("acorn"),
    "Sail": Contender("sail", style={"hints": True}),
    "SQLFrame": Contender("sqlframe"),
    "PySpark": Contender("pyspark"),
    TUNED_SPARK: Contender("pyspark", style={"hints": True, "native": True}),
    "Acorn DB on Spark": Contender("acorn", ON_SPARK),
}
WORKLOADS = {
    "numeric UDF": ("numeric_udf", 1.3),
    "text UDF": ("text_udf", 1.3),
    "connected components": ("components", 1.25),
    "belief propagation": ("beliefs", 1.25),
    "PageRank": ("ranks", 1.25),
    "k-means": ("centres", 1.25),
    "60 drill-down queries": ("drill_down", 0.7),
    "16 unrelated queries": ("unrelated", 1.1),
    "TPC-H, 22 queries": ("tpch", 1.2),
    "100 tiny queries": ("tiny", 3),
}
"""Each with its program, and the most that we may take as a multiple of DuckDB by hand."""
NOTHING_TO_TUNE = ("unrelated", "tpch", "tiny")
RATIO = "ours / DuckDB (target)"


def draw(axes, rows):
    shown = {LIMIT: "#888888", OURS: "#1b7837", "Sail": "#2166ac", "PySpark": "#b2182b", TUNED_SPARK: "#ef8a62"}
    for (name, colour), marker in zip(shown.items(), "|oDs^", strict=True):
        cells = [(at, row.get(name), row[LIMIT]) for at, row in enumerate(rows.values())]
        done = [(seconds / limit, at) for at, seconds, limit in cells if isinstance(seconds, float)]
        capped = [(CAP_SECONDS / limit, at) for at, seconds, limit in cells if str(seconds).startswith(">")]
        if done:
            axes.scatter(*zip(*done, strict=True), s=200 if name == LIMIT else 50, c=colour, marker=marker, label=name)
        if capped:
            axes.scatter(*zip(*capped, strict=True), s=70, edgecolors=colour, facecolors="none", marker=">")
    axes.set(xscale="log", xlabel="time as a multiple of DuckDB by hand (hollow: stopped at the cap)")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_yticks(range(len(rows)), list(rows))
    axes.invert_yaxis()
    axes.grid(color="#eeeeee")
    axes.set_axisbelow(True)
    axes.figure.legend(loc="outside upper center", ncols=len(shown), frameon=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", metavar="REGEX", default="", help="repeat only the rows whose names match")
    parser.add_argument("--contenders", metavar="REGEX", default="", help="likewise for columns; DuckDB always runs")
    options = parser.parse_args()
    tpc()
    make_graph_and_points()
    rows, met = results.earlier("peers"), True
    for title, (workload, at_most) in WORKLOADS.items():
        if re.search(options.workloads, title):
            names = [name for name in CONTENDERS if name == LIMIT or re.search(options.contenders, name)]
            names = [name for name in names if name != TUNED_SPARK or workload not in NOTHING_TO_TUNE]
            times = contest(workload, {name: CONTENDERS[name] for name in names})
            row = rows.setdefault(title, dict.fromkeys([*CONTENDERS, RATIO]))
            row |= times
            if isinstance(times.get(OURS), float):
                row[RATIO] = f"{times[OURS] / times[LIMIT]:.2f}x ({at_most}x)"
            met &= all(isinstance(seconds, float) for name, seconds in times.items() if name.startswith(OURS))
    rows = {title: rows[title] for title in WORKLOADS if title in rows}
    results.table("peers", "Workload", rows)
    results.chart("peers", lambda axes: draw(axes, rows))
    return met


if __name__ == "__main__":
    sys.exit(not main())
