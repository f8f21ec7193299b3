"""Time zones, named as Spark's `spark.sql.session.timeZone` names them."""

from __future__ import annotations

import re
import time
from datetime import UTC, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from acorn_db import errors

_OFFSET = re.compile(r"(?:UTC|GMT|UT)?([+-])(0?\d|1[0-8])(?::?([0-5]\d))?")

_SHORT_NAMES = {
    "ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires",
    "ART": "Africa/Cairo", "AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka",
    "CAT": "Africa/Harare", "CNT": "America/St_Johns", "CST": "America/Chicago", "CTT": "Asia/Shanghai",
    "EAT": "Africa/Addis_Ababa", "ECT": "Europe/Paris", "EST": "-05:00", "HST": "-10:00",
    "IET": "America/Indiana/Indianapolis", "IST": "Asia/Kolkata", "JST": "Asia/Tokyo", "MIT": "Pacific/Apia",
    "MST": "-07:00", "NET": "Asia/Yerevan", "NST": "Pacific/Auckland", "PLT": "Asia/Karachi",
    "PNT": "America/Phoenix", "PRT": "America/Puerto_Rico", "PST": "America/Los_Angeles",
    "SST": "Pacific/Guadalcanal", "VST": "Asia/Ho_Chi_Minh",
}  # fmt: skip
"""Abbreviations that Java still accepts, and that the time zone database lacks."""


@lru_cache(maxsize=64)
def time_zone(name: str) -> tzinfo:
    """Return the zone for a region such as `Europe/Paris`, or for an offset such as `+05:30` or `GMT-8`."""
    name = _SHORT_NAMES.get(name, name)
    if name in ("UTC", "GMT", "UT", "Z"):
        return UTC
    if offset := _OFFSET.fullmatch(name):
        sign, hours, minutes = offset.groups("0")
        return timezone(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise errors.DateTimeException(
            f"`{name}` is not a time zone. Give a region such as Europe/Paris, or an offset such as +01:00.",
            "INVALID_TIMEZONE",
        ) from None


def process_is_in_utc() -> bool:
    """Whether Python's naive local datetimes are UTC, so that they need no conversion."""
    return time.tzname == ("UTC", "UTC") and time.timezone == 0
