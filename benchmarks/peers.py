"""Acorn DB beside DuckDB tuned by hand, PySpark, Sail and SQLFrame."""

import argparse
import re
from typing import NamedTuple

import results
from contests import CAP_SECONDS, ON_SPARK, Contender, contest
from datasets import make_graph_and_points, tpc
from measure import finish, report

LIMIT, OURS, OURS_ON_SPARK = "DuckDB by hand", "Acorn DB", "Acorn DB on Spark"
SPARK, TUNED_SPARK, TUNED_SAIL = "PySpark", "PySpark by hand", "Sail, no UDF"
CONTENDERS = {
    LIMIT: Contender("duckdb"),
    OURS: Contender("acorn"),
    "Sail": Contender("sail", style={"hints": True}),
    TUNED_SAIL: Contender("sail", style={"native": True}),
    "SQLFrame": Contender("sqlframe", style={"hints": True, "native": True}),
    SPARK: Contender("pyspark"),
    TUNED_SPARK: Contender("pyspark", style={"hints": True, "native": True}),
    OURS_ON_SPARK: Contender("acorn", ON_SPARK),
}
RATIO = "ours / DuckDB (target, goal)"


class Workload(NamedTuple):
    program: str
    target: float
    """The most that we may take, as a multiple of DuckDB by hand."""
    goal: float
    on_spark: tuple = ()
    """Targets for the Spark engine: a contender, and the most that we may take as a multiple of it."""
    cap: int = CAP_SECONDS

    def has(self, contender):
        """Tuning that would change nothing in the program is left out, and SQLFrame has no UDFs for the loops."""
        if contender == "SQLFrame":
            return self.program not in ("components", "beliefs", "ranks", "centres")
        if contender == TUNED_SAIL:
            return self.program.endswith("_udf")
        return contender != TUNED_SPARK or self.program not in ("unrelated", "tpch", "tiny")


LOOP_ON_SPARK = ((TUNED_SPARK, 1.1), (SPARK, 1 / 3))
WORKLOADS = {
    "numeric UDF": Workload("numeric_udf", 1.3, 1.1, ((TUNED_SPARK, 1.3),)),
    "text UDF": Workload("text_udf", 1.3, 1.1),
    "connected components": Workload("components", 1.25, 1.0, LOOP_ON_SPARK),
    "belief propagation": Workload("beliefs", 1.25, 1.0, LOOP_ON_SPARK, cap=2 * CAP_SECONDS),
    "PageRank": Workload("ranks", 1.25, 1.0),
    "k-means": Workload("centres", 1.25, 1.0),
    "60 drill-down queries": Workload("drill_down", 0.7, 0.3),
    "16 unrelated queries": Workload("unrelated", 1.1, 1.03, ((SPARK, 1.1),)),
    "TPC-H, 22 queries": Workload("tpch", 1.2, 1.03),
    "100 tiny queries": Workload("tiny", 3, 1.5),
}


def at_least(cell):
    """The seconds of a run that ended or was stopped at its cap, or None."""
    return cell if isinstance(cell, float) else float(cell.split()[1]) if str(cell).startswith(">") else None


def draw(axes, rows):
    shown = {LIMIT: "#888888", OURS: "#1b7837", "Sail": "#2166ac", SPARK: "#b2182b", TUNED_SPARK: "#ef8a62"}
    for (name, colour), marker in zip(shown.items(), "|oDs^", strict=True):
        cells = [(at, row.get(name), row[LIMIT]) for at, row in enumerate(rows.values())]
        done = [(seconds / limit, at) for at, seconds, limit in cells if isinstance(seconds, float)]
        capped = [(at_least(seconds) / limit, at) for at, seconds, limit in cells if str(seconds).startswith(">")]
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
    rows = results.earlier("peers")
    for title, workload in WORKLOADS.items():
        if re.search(options.workloads, title):
            names = [name for name in CONTENDERS if name == LIMIT or re.search(options.contenders, name)]
            contenders = {name: CONTENDERS[name] for name in names if workload.has(name)}
            close = (workload.on_spark[0][0], OURS_ON_SPARK) if len(workload.on_spark) == 1 else ()
            times = contest(workload.program, contenders, workload.cap, close)
            rows[title] = rows.get(title, dict.fromkeys([*CONTENDERS, RATIO])) | times
            if isinstance(times.get(OURS), float):
                rows[title][RATIO] = f"{times[OURS] / times[LIMIT]:.2f}x ({workload.target}x, {workload.goal}x)"
    rows = {title: rows[title] for title in WORKLOADS if title in rows}
    results.table("peers", "Workload", rows)
    results.chart("peers", lambda axes: draw(axes, rows))
    met = [verdict for title, row in rows.items() for verdict in verdicts(title, row)]
    return all(met)


def verdicts(title, row):
    workload = WORKLOADS[title]
    races = [(OURS, LIMIT, workload.target), *((OURS_ON_SPARK, *target) for target in workload.on_spark)]
    for ours, theirs, at_most in races:
        if (our_time := at_least(row[ours])) and (their_time := at_least(row[theirs])):
            met = report(f"{title}: {ours} / {theirs}".ljust(60), our_time, their_time, round(at_most, 3))
            yield met and isinstance(row[ours], float)


if __name__ == "__main__":
    finish(main())
