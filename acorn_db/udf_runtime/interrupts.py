"""Lets Ctrl-C stop a running query, and tracks which threads are inside users' functions."""

from __future__ import annotations

import ctypes
import os
import sys
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from acorn_db.errors import unsupported

T = TypeVar("T")
_Jobs = SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]

in_user_code: dict[int, frozenset[threading.Thread]] = {}
"""Each thread that runs a user's function, with the threads that were there when the call began."""


class Sidecar:
    """A helper thread that makes an engine's blocking calls, so that the main thread stays free to handle Ctrl-C.

    It is not a `ThreadPoolExecutor`: those refuse work once the interpreter exits, and users run queries in `atexit`.
    """

    def __init__(self) -> None:
        self._process = os.getpid()
        self._start()

    def _start(self) -> None:
        self._jobs = _Jobs()
        self._thread = threading.Thread(target=_serve, args=(self._jobs,), name="acorn-db", daemon=True)
        self._thread.start()
        self.close = weakref.finalize(self, self._jobs.put, None)
        self.close.atexit = False

    def run(self, work: Callable[[], T], cancel: Callable[[], object] | None) -> T:
        """Return the result of `work`. On Ctrl-C, call `cancel` until the work has ended, and then raise.

        The work runs on the caller's own thread if `cancel` is None, or if that is not the main thread.
        """
        if os.getpid() != self._process:
            # A fork copies no threads, neither this one nor the engine's, and would share the spill files.
            raise unsupported(
                "a session that was made before its process forked",
                "Make one with SparkSession.builder.create(), or start processes with the method spawn.",
            )
        if cancel is None or threading.current_thread() is not threading.main_thread():
            return work()
        outcome: Future[T] = Future()
        try:
            self._jobs.put((work, outcome))
            outcome.exception()
        except BaseException:
            # The thread is replaced, as `cancel` may have raised in it anywhere.
            self.close()
            while self._thread.is_alive():
                cancel()
                self._thread.join(0.05)
            self._start()
            raise
        return outcome.result()


def _serve(jobs: _Jobs) -> None:
    """Run jobs until None arrives."""
    while job := jobs.get():
        work, outcome = job
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)
        # Otherwise the result would stay in memory until the next job.
        del job, work, outcome


def interrupt_thread(ident: int) -> None:
    """Raise `KeyboardInterrupt` in another thread, as soon as it runs Python code."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(ident), ctypes.py_object(KeyboardInterrupt))


def is_awaited_by_user_code() -> bool:
    """Whether a user's function may be waiting for this thread.

    That is so if this thread began during a call of the function, and the call now waits for some thread.
    """
    frames, this = sys._current_frames(), threading.current_thread()
    return any(
        this not in older and ident in frames and frames[ident].f_globals is vars(threading)
        for ident, older in list(in_user_code.items())
    )
