"""A session's settings. Acorn DB's own are checked, and Spark's are refused only if they would change a result."""

from __future__ import annotations

import difflib
import os
import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from acorn_db.datatypes.time_zones import time_zone
from acorn_db.engine.fixed_settings import FIXED, is_honoured
from acorn_db.errors import AnalysisException, DateTimeException, IllegalArgumentException, unsupported
from acorn_db.ir.expr import EvalMode
from acorn_db.sources.files.listing import local_path

TRANSLATE = "spark.acorn.udf.translate"
ADMISSION = "spark.acorn.cache.admission"
MAX_BYTES = "spark.acorn.cache.maxBytes"
CHECK = "spark.acorn.cache.check"
CACHE_DIR = "spark.acorn.cache.dir"
MAX_DISK_BYTES = "spark.acorn.cache.maxDiskBytes"
ENGINE = "spark.acorn.engine"
REMOTE = "spark.remote"
MEMORY = "spark.driver.memory"
JAVA_OPTIONS = "spark.driver.extraJavaOptions"
MASTER = "spark.master"
PROGRESS = "spark.ui.showConsoleProgress"
EVENT_LOG = "spark.acorn.eventLog.dir"
APP_NAME = "spark.app.name"
ANSI = "spark.sql.ansi.enabled"
ZONE = "spark.sql.session.timeZone"
REPEATED_KEYS = "spark.sql.mapKeyDedupPolicy"
CORRUPT_COLUMN = "spark.sql.columnNameOfCorruptRecord"
JSON_OMITS_NULLS = "spark.sql.jsonGenerator.ignoreNullFields"
ARROW_UDFS = "spark.sql.execution.pythonUDF.arrow.enabled"
_LEAST_MEMORY = 64 << 20


def size_in_bytes(text: str) -> int:
    """Parse a size as Spark spells it, such as `512m` or `2gb`."""
    found = re.fullmatch(r"(\d+)\s*([kmgtp]?)b?", text.strip().lower())
    if not found:
        raise ValueError("Give a size such as 512m or 2g.")
    return int(found[1]) << 10 * " kmgtp".index(found[2] or " ")


def _memory(text: str) -> int:
    """Parse a memory setting, in which a bare number counts mebibytes."""
    size = size_in_bytes(f"{text}m" if text.strip().isdigit() else text)
    if size < _LEAST_MEMORY:
        raise ValueError("Give at least 64m.")
    return size


def _nearest(given: str, choices: Iterable[str]) -> str:
    return difflib.get_close_matches(given, list(choices), n=1, cutoff=0)[0]


def _one_of(*choices: str) -> Callable[[str], None]:
    """A check that a value is one of `choices`, in any letter case."""

    def check(value: str) -> None:
        if value.strip().lower() not in choices:
            raise ValueError(f"Did you mean {_nearest(value.lower(), choices)}? It can be {', '.join(choices)}.")

    return check


def _only(value: str, feature: str) -> Callable[[str], None]:
    """A check that refuses any other value than `value`, as the unsupported `feature`."""

    def check(given: str) -> None:
        if given.strip().lower() != value.lower():
            raise unsupported(feature)

    return check


def _folder(text: str) -> Path | None:
    folder = Path(local_path(os.path.expanduser(text))) if text.strip() else None
    if folder and folder.exists() and not folder.is_dir():
        raise ValueError("It is a file. Name a folder, which is made if it is not there.")
    return folder


@dataclass(frozen=True)
class _Setting:
    default: str | None
    check: Callable[[str], object] = str


_BOOLEAN = _one_of("true", "false")
_KNOWN = {
    TRANSLATE: _Setting("auto", _one_of("auto", "always", "never")),
    ADMISSION: _Setting("auto", _one_of("auto", "always", "never")),
    MAX_BYTES: _Setting(None, size_in_bytes),
    CHECK: _Setting("false", _BOOLEAN),
    CACHE_DIR: _Setting(None, _folder),
    MAX_DISK_BYTES: _Setting("10g", size_in_bytes),
    MEMORY: _Setting(None, _memory),
    EVENT_LOG: _Setting(None, _folder),
    ENGINE: _Setting("duckdb", _one_of("duckdb", "spark")),
    PROGRESS: _Setting("true", _BOOLEAN),
    ANSI: _Setting("true", _BOOLEAN),
    ZONE: _Setting(None, time_zone),
    REPEATED_KEYS: _Setting("EXCEPTION", _one_of("exception", "last_win")),
    CORRUPT_COLUMN: _Setting(EvalMode.corrupt_column),
    JSON_OMITS_NULLS: _Setting("true", _BOOLEAN),
    ARROW_UDFS: _Setting("true", _BOOLEAN),
    "spark.sql.caseSensitive": _Setting("false", _only("false", "case-sensitive names")),
    "spark.sql.shuffle.partitions": _Setting("200"),
}


class Settings:
    """The settings of one session, with their defaults."""

    def __init__(self) -> None:
        self._values: dict[str, str] = {}
        self.running_on: str | None = None
        self.changed: set[str] = set()
        """The keys that have been set or unset since the session started."""

    def set(self, key: str, value: object) -> None:
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if key.lower().startswith("spark.acorn.") and key not in _KNOWN:
            raise IllegalArgumentException(f"There is no setting {key}. Did you mean {_nearest(key, _KNOWN)}?")
        if key not in _KNOWN and not is_honoured(key, text):
            way_out = f"Leave it at {FIXED[key]}." if FIXED.get(key) else "Leave it out."
            raise unsupported(f"the setting {key}={text}", way_out)
        try:
            _KNOWN.get(key, _Setting(None)).check(text)
        except (ValueError, DateTimeException) as problem:
            raise IllegalArgumentException(
                f"{key} cannot be {text!r}. {problem.args[0]}", "INVALID_CONF_VALUE"
            ) from None
        if key == ENGINE and self.running_on not in (None, text.strip().lower()):
            raise AnalysisException(
                f"This session runs on {self.running_on}. Stop it, and give {ENGINE} to a new one's builder.",
                "CANNOT_MODIFY_STATIC_CONFIG",
            )
        self._values[key] = text
        self._note_change(key)

    def unset(self, key: str) -> None:
        self._values.pop(key, None)
        self._note_change(key)

    def _note_change(self, key: str) -> None:
        if self.running_on:
            self.changed.add(key)

    def given(self) -> dict[str, str]:
        """The settings that were set, without the defaults."""
        return dict(self._values)

    def get(self, key: str) -> str | None:
        if key in self._values:
            return self._values[key]
        if key == ZONE:
            return self._default_zone()
        return _KNOWN[key].default if key in _KNOWN else FIXED.get(key)

    def _default_zone(self) -> str:
        """The zone that `-Duser.timezone` names, or else the process's. In Spark it is that of the driver's JVM."""
        named = re.findall(r"-Duser\.timezone=[\"']?([^\s\"']+)", self._values.get(JAVA_OPTIONS, ""))
        return str(named[-1]) if named else process_zone()

    def choice(self, key: str) -> str:
        """A setting's value, trimmed and in lower case."""
        return (self.get(key) or "").strip().lower()

    def size(self, key: str, default: int) -> int:
        """A size setting of Spark's, in bytes. A negative value gives 0."""
        if (text := self._values.get(key)) is None:
            return default
        return 0 if text.strip().startswith("-") else size_in_bytes(text)

    def folder(self, key: str) -> Path | None:
        return _folder(self._values.get(key, ""))

    @property
    def memory(self) -> int | None:
        return _memory(self._values[MEMORY]) if MEMORY in self._values else None

    @property
    def threads(self) -> int | None:
        """The threads of `local` or `local[N]`, at most one for each core. None for any other master."""
        found = re.fullmatch(r"local(?:\[\s*(\d+)\s*(?:,.*)?\])?", self.choice(MASTER))
        return min(int(found[1] or 1), os.cpu_count() or 1) if found else None

    def enabled(self, key: str) -> bool:
        return self.choice(key) == "true"

    @property
    def eval_mode(self) -> EvalMode:
        """The settings that change what an expression means."""
        zone = self._values.get(ZONE) or self._default_zone()
        return EvalMode(
            ansi=self.enabled(ANSI),
            zone="UTC" if zone in ("Etc/UTC", "GMT", "Z") else zone,
            last_key_wins=self._values.get(REPEATED_KEYS, "").strip().upper() == "LAST_WIN",
            corrupt_column=self._values.get(CORRUPT_COLUMN, EvalMode.corrupt_column),
            json_omits_nulls=self.enabled(JSON_OMITS_NULLS),
        )


def process_zone() -> str:
    """The zone of naive datetimes in this process, which is also a session's unless it is set."""
    return _zone_called(time.tzname, os.environ.get("TZ"))


@cache
def _zone_called(abbreviations: tuple[str, str], variable: str | None) -> str:
    """The name of the process's zone. The arguments only key the memo."""
    if abbreviations == ("UTC", "UTC"):
        return "UTC"
    import tzlocal

    tzlocal.reload_localzone()
    return str(tzlocal.get_localzone_name())
