"""Draws a progress bar for long actions on the terminal's last line.

That line is taken out of the scrolling region, so nothing that a UDF prints, by whatever route, overwrites the bar.
"""

from __future__ import annotations

import io
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

DELAY = 2.0
_TICK = 0.2
_SAVE, _RESTORE, _CLEAR_LINE, _SCROLL_ALL = "\x1b7", "\x1b8", "\x1b[2K", "\x1b[r"
_MAKE_ROOM_BELOW = "\x1bD\x1b[A"


def terminal() -> int | None:
    """Return the descriptor of standard error, if it is a terminal and this is its foreground job's main thread."""
    if threading.current_thread() is threading.main_thread():
        with suppress(AttributeError, OSError, ValueError):
            if sys.stderr.isatty() and os.environ.get("TERM", "dumb") != "dumb":
                stream = sys.stderr.fileno()
                return stream if _in_foreground(stream) else None
    return None


def _in_foreground(stream: int) -> bool:
    return os.tcgetpgrp(stream) == os.getpgrp()


class Progress:
    """The progress bar of one connection.

    One thread watches a series of actions and ends when none is running, so a short action hardly pays for it.
    """

    def __init__(self, stream: int, percent: Callable[[], float]) -> None:
        """`percent` is that of the running statement, or negative if it is not known."""
        self._stream, self._percent = stream, percent
        self._lock = threading.Lock()
        self._started: float | None = None
        self._is_watched = False
        self._row = 0
        """The terminal's row that holds the bar, or 0 if it is not drawn."""

    @contextmanager
    def shown(self) -> Iterator[None]:
        """Show the bar while the block runs, once it has taken `DELAY` seconds."""
        with self._lock:
            is_outermost = self._started is None
            if is_outermost:
                self._started = time.monotonic()
            if not self._is_watched:
                with suppress(RuntimeError):  # no thread starts while the interpreter exits
                    threading.Thread(target=self._watch, name="acorn-db-progress", daemon=True).start()
                    self._is_watched = True
        try:
            yield
        finally:
            if is_outermost:
                self._started = None
                with self._lock, suppress(OSError):
                    self._erase()

    def _watch(self) -> None:
        """Redraw the bar at each tick, until no action is running."""
        while True:
            time.sleep(_TICK)
            with self._lock:
                if (started := self._started) is None:
                    self._is_watched = False
                    return
                if (seconds := time.monotonic() - started) >= DELAY:
                    with suppress(OSError):
                        self._draw(seconds)

    def _draw(self, seconds: float) -> None:
        columns, rows = os.get_terminal_size(self._stream)
        if rows != self._row:
            self._erase()
        if rows < 3 or columns < 30 or not _in_foreground(self._stream):
            return
        bar = _bar(self._percent(), seconds, columns)
        room = "" if self._row else f"{_MAKE_ROOM_BELOW}{_SAVE}\x1b[1;{rows - 1}r{_RESTORE}"
        self._row = rows
        # One write, so that no other output falls between the moves of the cursor.
        os.write(self._stream, f"{room}{_SAVE}\x1b[{rows};1H{_CLEAR_LINE}{bar}{_RESTORE}".encode())

    def _erase(self) -> None:
        row, self._row = self._row, 0
        if row:
            os.write(self._stream, f"{_SAVE}{_SCROLL_ALL}\x1b[{row};1H{_CLEAR_LINE}{_RESTORE}".encode())


def _bar(percent: float, seconds: float, columns: int) -> str:
    """Return the bar's line of text, for a terminal that is `columns` wide."""
    from rich.console import Console
    from rich.progress_bar import ProgressBar

    text = io.StringIO()
    console = Console(file=text, force_terminal=True, force_jupyter=False, width=columns)
    console.print(ProgressBar(completed=percent, width=min(columns - 25, 40), pulse=percent < 0), end="")
    share = "" if percent < 0 else f"{percent:3.0f}%"
    return f"Acorn DB {seconds:4.0f} s {share:4} {text.getvalue()}"
