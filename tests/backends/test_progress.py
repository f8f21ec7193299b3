"""What a terminal shows during and after an action. pyte plays the terminal."""

import os
import subprocess
import sys
from contextlib import suppress

import pyte
import pytest

pty = pytest.importorskip("pty")
termios = pytest.importorskip("termios")

# The UDF waits for a line of input, so the test decides how long the action lasts.
JOB = """
import fcntl, os, signal, sys, termios, threading
from acorn_db.backends import progress
from acorn_db.sql import SparkSession, functions as F

signal.alarm(100)
if os.isatty(2):
    fcntl.ioctl(2, termios.TIOCSCTTY, 0)
progress.DELAY = float(sys.argv[1])
spark = SparkSession.builder.config("spark.ui.showConsoleProgress", sys.argv[2]).getOrCreate()

@F.udf("long")
def talk(n):
    print("row", n, end=" ", flush=True)
    if n == 3:
        sys.stdin.readline()
        for thread in threading.enumerate():
            if thread.name == "acorn-db-progress":
                thread.join(0.5)
    os.write(2, b"done\\n")
    return n

print(spark.range(12).agg(F.sum(talk("id"))).first()[0], "rich" in sys.modules)
"""
ROWS = [f"row {n} done" for n in range(12)]


def started(output, delay, setting="true"):
    command, environment = [sys.executable, "-c", JOB, str(delay), setting], os.environ | {"TERM": "xterm"}
    streams = {"stdin": subprocess.PIPE, "stdout": output, "stderr": subprocess.STDOUT}
    return subprocess.Popen(command, env=environment, start_new_session=True, **streams)


def on_a_terminal(*arguments, awaited=""):
    """The screen when the UDF is let go, which is once `awaited` is on its last line, and all its lines at the end."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (8, 80))
    screen = pyte.HistoryScreen(80, 8)
    stream, during = pyte.ByteStream(screen), None
    with started(theirs, *arguments) as job, open(ours, "rb", buffering=0) as terminal:
        os.close(theirs)
        with suppress(OSError):  # how Linux says that the other end is closed
            while written := terminal.read(4096):
                stream.feed(written)
                if during is None and awaited in screen.display[-1] and any("row 3" in x for x in screen.display):
                    during = [line.rstrip() for line in screen.display]
                    job.stdin.close()
    scrolled = ["".join(line[x].data for x in range(80)) for line in screen.history.top]
    assert screen.margins in (None, (0, 7))
    return during, [line.rstrip() for line in scrolled + screen.display if line.strip()]


def test_a_long_action_has_a_bar_that_leaves_no_trace_in_what_is_printed():
    during, after = on_a_terminal(0, awaited="Acorn DB")
    assert during[:-1] == [*ROWS[:3], "row 3", "", "", ""] and during[-1].startswith("Acorn DB")
    assert after == [*ROWS, "66 True"]


@pytest.mark.parametrize("arguments", [(1000, "true"), (0, "false")], ids=["short", "switched off"])
def test_otherwise_nothing_is_drawn_or_loaded(arguments):
    assert on_a_terminal(*arguments)[1] == [*ROWS, "66 False"]


def test_a_pipe_gets_no_bar():
    assert started(subprocess.PIPE, 0).communicate(b"\n")[0].decode().splitlines() == [*ROWS, "66 False"]
