"""`SparkConf`: settings gathered before a session starts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Self

from acorn_db.engine.redaction import SECRETS, redacted


class SparkConf:
    """Settings as strings, to pass to a session builder or a `SparkContext`."""

    def __init__(self, loadDefaults: bool = True) -> None:
        self._values: dict[str, str] = {}

    def set(self, key: str, value: object) -> Self:
        self._values[key] = str(value)
        return self

    def setIfMissing(self, key: str, value: object) -> Self:
        return self if self.contains(key) else self.set(key, value)

    def setAll(self, pairs: Iterable[tuple[str, object]]) -> Self:
        for key, value in pairs:
            self.set(key, value)
        return self

    def setMaster(self, value: str) -> Self:
        return self.set("spark.master", value)

    def setAppName(self, value: str) -> Self:
        return self.set("spark.app.name", value)

    def setExecutorEnv(
        self, key: str | None = None, value: str | None = None, pairs: Iterable[tuple[str, str]] | None = None
    ) -> Self:
        given = pairs or [(str(key), str(value))]
        return self.setAll((f"spark.executorEnv.{name}", text) for name, text in given)

    def get(self, key: str, defaultValue: str | None = None) -> str | None:
        return self._values.get(key, defaultValue)

    def getAll(self) -> list[tuple[str, str]]:
        return list(self._values.items())

    def contains(self, key: str) -> bool:
        return key in self._values

    def toDebugString(self) -> str:
        shown = redacted(self._values, self._values, by=(SECRETS,))
        return "\n".join(f"{key}={value}" for key, value in sorted(shown.items()))
