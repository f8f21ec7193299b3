"""Substitutes settings for `${name}` references in SQL text. As in Spark, this applies even inside quotes."""

from __future__ import annotations

import os
import re

from acorn_db.engine.settings import Settings
from acorn_db.errors import IllegalArgumentException, unsupported

_REFERENCE = re.compile(r"\$\{(?:(\w+?):)?(\S+?)\}")
_SETTING_PREFIXES = (None, "spark", "sparkconf", "hivevar", "hiveconf")


def substituted(text: str, settings: Settings, within: tuple[str, ...] = ()) -> str:
    """Return `text` with its references expanded. `within` holds those being expanded, to detect a cycle."""

    def value(found: re.Match[str]) -> str:
        source, name = found.groups()
        if found[0] in within:
            raise IllegalArgumentException(f"The value of {found[0]} refers to itself.")
        if source == "system":
            raise unsupported(f"the Java property {found[0]}", "Use a setting, or a parameter of sql().")
        if source in _SETTING_PREFIXES:
            given: str | None = _setting(name, settings)
        else:
            given = os.environ.get(name) if source == "env" else None
        return found[0] if given is None else substituted(given, settings, (*within, found[0]))

    return _REFERENCE.sub(value, text)


def _setting(name: str, settings: Settings) -> str:
    """Return the value of a setting, or an empty string for an unknown name.

    A known setting that has not been set is an error, as Spark does not fall back on its default.
    """
    value = settings.get(name)
    if value is not None and name not in settings.given():
        raise IllegalArgumentException(f"${{{name}}} names a setting that has not been set.", "INVALID_CONF_VALUE")
    return value or ""
