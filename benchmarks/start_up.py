"""The time from starting Python to the first answer."""

import os
import subprocess
import sys
import tempfile
from functools import partial

from measure import finish, report, timed

FIRST_ANSWER = """
from acorn_db.sql import SparkSession
SparkSession.builder.getOrCreate().createDataFrame([(1, "a")], "n int, s string").groupBy("s").sum("n").collect()
"""


def first_answer():
    """With modules compiled, as pip leaves them: the first of these runs does that."""
    with tempfile.TemporaryDirectory() as compiled:
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": compiled}
        run = partial(subprocess.run, [sys.executable, "-c", FIRST_ANSWER], env=environment, check=True)
        return min(timed(run)[0] for _ in range(4))


if __name__ == "__main__":
    finish(report("import, session and first query, against 1 s", first_answer(), 1.0, 1))
