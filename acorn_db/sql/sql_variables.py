"""`${name}` in SQL text, which stands for a setting. Spark replaces it even inside quotes."""

from __future__ import annotations

import os
import re

from acorn_db.engine.settings import Settings
from acorn_db.errors import IllegalArgumentException, unsupported

_REFERENCE = re.compile(r"\$\{(?:(\w+?):)?(\S+?)\}")
_OF_SETTINGS = (None, "spark", "sparkconf", "hivevar", "hiveconf")


def substituted(text: str, settings: Settings, within: tuple[str, ...] = ()) -> str:
    """`within` holds the references whose values are being expanded."""

    def value(found: re.Match[str]) -> str:
        source, name = found.groups()
        if found[0] in within:
            raise IllegalArgumentException(f"The value of {found[0]} refers to itself.")
        if source == "system":
            raise unsupported(f"the Java property {found[0]}", "Use a setting, or a parameter of sql().")
        if source in _OF_SETTINGS:
            given: str | None = _setting(name, settings)
        else:
            given = os.environ.get(name) if source == "env" else None
        return found[0] if given is None else substituted(given, settings, (*within, found[0]))

    return _REFERENCE.sub(value, text)


def _setting(name: str, settings: Settings) -> str:
    """An unknown name stands for nothing. Spark does not fall back on the default of one that it knows."""
    value = settings.get(name)
    if value is not None and name not in settings.given():
        raise IllegalArgumentException(f"${{{name}}} names a setting that has not been set.", "INVALID_CONF_VALUE")
    return value or ""
