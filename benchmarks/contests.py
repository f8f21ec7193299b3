"""Runs contenders in turn, each in a fresh process, and checks that their answers agree."""

import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from datasets import ROOT
from measure import assert_same

CAP_SECONDS = int(os.environ.get("CAP_SECONDS", 120))
TURNS, QUICK_SECONDS = 2, 8
ON_SPARK, NO_CACHE = {"spark.acorn.engine": "spark"}, {"spark.acorn.cache.admission": "never"}


@dataclass(frozen=True)
class Contender:
    library: str
    settings: dict = field(default_factory=dict)
    style: dict = field(default_factory=dict)

    @property
    def jvm(self):
        return self.library == "pyspark" or ON_SPARK.items() <= self.settings.items()

    @property
    def python(self):
        if self.jvm:
            return ROOT / ".venv-spark/bin/python"
        return ROOT / ".venv-peers/bin/python" if self.library in ("sail", "sqlframe") else sys.executable


def run(contender, workload, cap):
    """Its seconds and rows. In place of seconds: "over the cap", or "fails"."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as log:
        result, script = Path(scratch, "result"), Path(__file__).with_name("contender.py")
        words = [contender.library, workload, json.dumps(contender.style), json.dumps(contender.settings), result]
        environment = os.environ | {
            "PYSPARK_PYTHON": str(contender.python),
            "PYTHONPATH": os.pathsep.join(map(str, [ROOT, ROOT / "examples", script.parent])),
            "SAIL_EXECUTION__CHECKPOINT__PATH": f"file://{scratch}",
            "SPARK_LOCAL_DIRS": scratch,
            "SPARK_LOCAL_IP": "127.0.0.1",
            "TZ": "UTC",
        }
        options = {"env": environment, "cwd": scratch, "stdout": subprocess.PIPE, "stderr": log, "process_group": 0}
        with subprocess.Popen([contender.python, script, *words], **options) as process:
            try:
                process.stdout.readline()
                process.wait(cap)
            except subprocess.TimeoutExpired:
                return pickle.loads(result.read_bytes()) if result.exists() else (f"> {cap} s", None)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        if process.returncode == 0:
            return pickle.loads(result.read_bytes())
        log.seek(0)
        print(f"{contender.library} failed on {workload}: {log.read()[-400:]}", file=sys.stderr)
        return "fails", None


def contest(workload, contenders, cap=CAP_SECONDS, close=()):
    """Each contender's best seconds, by name. The first one's answer counts as right, and ours must agree.

    Those that are quick without a JVM, and those named as `close`, take several turns, so that a machine's changing
    speed meets them alike.
    """
    times, expected = {}, None
    for turn in range(TURNS):
        for name, contender in contenders.items():
            best = times.get(name)
            if turn and not (
                isinstance(best, float) and (name in close or (best < QUICK_SECONDS and not contender.jvm))
            ):
                continue
            seconds, rows = run(contender, workload, cap)
            expected = expected or rows
            if rows is not None and (difference := difference_between(rows, expected)):
                print(f"{name} differs on {workload}: {difference}", file=sys.stderr)
                seconds = "differs"
            if contender.library in ("acorn", "duckdb") and seconds in ("differs", "fails"):
                sys.exit(f"{name} {seconds} on {workload}.")
            times[name] = min(seconds, best) if best and isinstance(seconds, float) else seconds
            print(f"{workload}, {name}: {seconds}", file=sys.stderr, flush=True)
    return times


def difference_between(rows, expected):
    try:
        assert_same(rows, expected)
    except AssertionError as difference:
        return difference
    return None
