"""Starts the driver's process and talks to it. As in PySpark, sessions share one JVM, which outlives them."""

from __future__ import annotations

import atexit
import itertools
import os
import shutil
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from acorn_db.backends.spark.errors import as_our_error
from acorn_db.errors import PySparkRuntimeError
from acorn_db.udf_runtime.interrupts import Sidecar

REMOTE, MASTER = "spark.remote", "spark.master"
_PORTS = {"sc": 15002, "spark": 7077}
_SECONDS_TO_CONNECT, _SECONDS_TO_STOP = 5, 10
_numbers = itertools.count()


class _Process:
    """The driver's process, and the pipe to it. A caller holds `lock` from its request to the reply."""

    def __init__(self, settings: Mapping[str, str]) -> None:
        self.lock = threading.Lock()
        self.connection, drivers_end = Pipe()
        # Workers on this machine can use this Python. Those of a cluster have their own.
        is_local = settings.get(MASTER, "local").startswith("local")
        with drivers_end:
            self.process = subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("driver.py"), str(drivers_end.fileno())],
                pass_fds=[drivers_end.fileno()],
                stdin=subprocess.DEVNULL,
                env=({"PYSPARK_PYTHON": sys.executable} if is_local else {}) | dict(os.environ),
                process_group=0,  # Ctrl-C is for us to pass on
            )
        atexit.register(self._stop)

    def _stop(self) -> None:
        self.connection.close()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_SECONDS_TO_STOP)


_processes: dict[bool, _Process] = {}
"""Keyed by whether the process speaks Spark Connect, which PySpark does not mix with a JVM of its own."""
_starting = threading.Lock()


class DriverClient:
    """A connection to one `driver.Session`. It starts the driver's process if none is running."""

    def __init__(self, settings: Mapping[str, str]) -> None:
        is_remote = REMOTE in settings
        _check_reachable(settings.get(REMOTE) or settings.get(MASTER, ""))
        if not is_remote:
            _check_java()
        with _starting:
            if is_remote not in _processes or _processes[is_remote].process.poll() is not None:
                _processes[is_remote] = _Process(settings)
            self._process = _processes[is_remote]
        self._number, self._sidecar = next(_numbers), Sidecar()
        self.call("open", dict(settings))

    def call(self, method: str, *args: object) -> Any:
        """Call a method of `driver.Session` by name, and return its result. Ctrl-C cancels Spark's jobs."""
        connection, sent = self._process.connection, threading.Event()

        def exchange() -> tuple[bool, Any]:
            connection.send((self._number, method, args))
            sent.set()
            reply: tuple[bool, Any] = connection.recv()
            return reply

        def cancel() -> None:
            if sent.is_set():
                connection.send((self._number, "cancel", ()))

        try:
            with self._process.lock:
                succeeded, result = self._sidecar.run(exchange, cancel)
        except (EOFError, OSError) as error:
            message = "The process of Spark's driver has ended; its log says why. Start a new session."
            raise PySparkRuntimeError(message, "SPARK_DRIVER_LOST") from error
        if not succeeded:
            raise as_our_error(*result)
        return result

    def close(self) -> None:
        """Close the session. The driver's process goes on."""
        with suppress(PySparkRuntimeError):
            self.call("close")
        self._sidecar.close()


def _check_java() -> None:
    """Raise an error that says what to do, if there is no Java to start Spark with."""
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=home and os.path.join(home, "bin")):
        raise PySparkRuntimeError(
            f"Spark needs Java, and there is none {f'in JAVA_HOME, {home}' if home else 'on the PATH'}. Install Java 17"
            " or later and set JAVA_HOME, or leave out spark.acorn.engine to run on DuckDB.",
            "JAVA_GATEWAY_EXITED",
        )


def _check_reachable(url: str) -> None:
    """Raise if nothing listens at a master's or a Connect server's URL.

    Spark itself would try for minutes, and then name no cause.
    """
    scheme, _, addresses = url.partition("://")
    if scheme not in _PORTS:
        return
    for address in addresses.partition("/")[0].split(","):
        try:
            parts = urlsplit(f"//{address}")
            socket.create_connection((parts.hostname, parts.port or _PORTS[scheme]), _SECONDS_TO_CONNECT).close()
            return
        except (OSError, ValueError) as error:
            problem = f"{address} ({error})"
    raise PySparkRuntimeError(
        f"Spark does not answer at {problem}. Start it or correct the address, or run here with master('local[*]').",
        "SPARK_UNREACHABLE",
    )
