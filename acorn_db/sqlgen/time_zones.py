"""DuckDB SQL that converts between instants and wall-clock times.

The connection is in UTC, so the SQL names any zone.
"""

from __future__ import annotations

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.time_zones import time_zone
from acorn_db.sqlgen.duckdb import let, quote

MICROS_PER_DAY = 86_400_000_000


def fixed_offset(zone: str) -> int | None:
    """The zone's offset in seconds east of Greenwich, or None if the offset is not constant."""
    offset = time_zone(zone).utcoffset(None)
    return None if offset is None else int(offset.total_seconds())


def from_micros(sql: str, data_type: t.DataType) -> str:
    """SQL for the timestamp of either type that is `sql` microseconds after the start of 1970."""
    return f"make_timestamptz({sql})" if data_type == t.TIMESTAMP else f"make_timestamp({sql})"


def _region(zone: str) -> str:
    return quote(str(time_zone(zone)))


def to_local(sql: str, zone: str) -> str:
    """The TIMESTAMP that a clock in `zone` shows at the TIMESTAMPTZ `sql`."""
    offset = fixed_offset(zone)
    if offset is None:
        return f"timezone({_region(zone)}, {sql})"
    return f"make_timestamp(epoch_us({sql}){f' + {offset * 1_000_000}' if offset else ''})"


def from_local(sql: str, zone: str) -> str:
    """The TIMESTAMPTZ at which a clock in `zone` shows the TIMESTAMP `sql`."""
    offset = fixed_offset(zone)
    if offset is None:
        return let(sql, lambda wall: from_local_in(wall, _region(zone)), "wall")
    return f"make_timestamptz(epoch_us({sql}){f' - {offset * 1_000_000}' if offset else ''})"


def from_local_in(wall: str, region: str) -> str:
    """As `from_local`, where the SQL `region` names the zone. Both arguments are repeated, so they should be names.

    A time that occurs twice is the earlier instant, as in Java, where ICU takes the later. So the offset of the day
    before is tried first. Both move a time in a gap forward.
    """
    day_before = f"(epoch_us({wall}) - {MICROS_PER_DAY})"
    old_offset = f"(epoch_us(timezone({region}, make_timestamptz({day_before}))) - {day_before})"
    return let(
        f"make_timestamptz(epoch_us({wall}) - {old_offset})",
        lambda early: (
            f"CASE WHEN timezone({region}, {early}) = {wall} THEN {early} ELSE timezone({region}, {wall}) END"
        ),
        "early",
    )
