"""Hides the values of settings, options and properties that Spark takes for secrets."""

from __future__ import annotations

import re
from collections.abc import Mapping

from acorn_db.errors import IllegalArgumentException

REDACTED = "*********(redacted)"
SECRETS = "spark.redaction.regex"
SECRET_OPTIONS = "spark.sql.redaction.options.regex"
SECRET_TEXT = "spark.sql.redaction.string.regex"
DEFAULTS = {SECRETS: "(?i)secret|password|token|access[.]?key", SECRET_OPTIONS: "(?i)url"}


def redacted(
    pairs: Mapping[str, str], settings: Mapping[str, str], by: tuple[str, ...] = (SECRETS, SECRET_OPTIONS)
) -> dict[str, str]:
    """`pairs` without each value in which, or in whose key, the pattern of one of the settings `by` is found."""
    patterns = [_pattern(name, settings.get(name, DEFAULTS[name])) for name in by]
    return {
        key: REDACTED if any(pattern.search(key) or pattern.search(value) for pattern in patterns) else value
        for key, value in pairs.items()
    }


def redacted_text(text: str, settings: Mapping[str, str]) -> str:
    """The text of a plan, without the parts that the user has called secret."""
    if SECRET_TEXT not in settings:
        return text
    return _pattern(SECRET_TEXT, settings[SECRET_TEXT]).sub(REDACTED, text)


def _pattern(setting: str, text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise IllegalArgumentException(
            f"{setting} cannot be read as a regular expression: {error}. Keep to what Python and Java share.",
            "INVALID_CONF_VALUE",
        ) from None
