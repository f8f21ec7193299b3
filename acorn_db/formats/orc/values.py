"""Reads ORC values as Spark does, correcting those that Arrow reads differently.

Arrow reads no timestamp outside the years 1677 to 2262, and shifts some up to 1970 that were not written in UTC. It
does not support the Julian calendar, in which ORC keeps the days before 1582-10-15.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.orc

from acorn_db.datatypes.convert.arrow import arrow_array
from acorn_db.datatypes.time_zones import time_zone
from acorn_db.formats.orc.layout import INSTANT, LONG, TIMESTAMP, Layout

_FIRST_GREGORIAN_DAY = -141_427
_SECONDS_A_DAY = 86_400
_MICROS_A_SECOND = 1_000_000
_FOUR_CENTURIES = 146_097 * _SECONDS_A_DAY
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEAR_1900, _YEAR_2015 = -2_208_988_800, 1_420_070_400
_UTC = ("UTC", "Etc/UTC", "GMT")


class Stripes:
    """Iterates over the stripes of an ORC file, with dates and timestamps as Spark reads them."""

    def __init__(self, path: str) -> None:
        self._path = path

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self._path)

    def __iter__(self) -> Iterator[list[pa.Array]]:
        """The columns of each stripe."""
        reader = pyarrow.orc.ORCFile(self._path)
        for stripe in range(reader.nstripes):
            columns = self._read_by_arrow(reader, stripe)
            if not columns:
                columns = self._with_times_in_parts(stripe)
            yield [_map_leaves(self._in_sparks_calendar, column) for column in columns]

    def _read_by_arrow(self, reader: pyarrow.orc.ORCFile, stripe: int) -> list[pa.Array] | None:
        """Return a stripe's columns, or None if Arrow cannot read its timestamps or may misread them."""
        try:
            columns: list[pa.Array] = reader.read_stripe(stripe).columns
        except pa.ArrowInvalid as error:
            if "out of range for nanosecond" in str(error):
                return None
            raise
        if _has_early_times(columns) and self._layout.writer_zone(stripe) not in _UTC:
            return None
        return columns

    def _read_as(self, stripe: int, kinds: dict[int, int], *, without_seconds: bool = False) -> list[pa.Array]:
        copy = self._layout.copy_of(stripe, kinds, without_seconds=without_seconds)
        return list(pyarrow.orc.ORCFile(copy).read_stripe(0).columns)

    def _with_times_in_parts(self, stripe: int) -> list[pa.Array]:
        """Read a stripe twice: for the seconds of its timestamps, as numbers, and for their fractions."""
        fractions = self._read_as(stripe, {}, without_seconds=True)
        seconds = self._read_as(stripe, {TIMESTAMP: LONG, INSTANT: LONG})
        join = partial(_timestamps, zone=self._layout.writer_zone(stripe))
        return [_map_leaves(join, *pair) for pair in zip(fractions, seconds, strict=True)]

    def _in_sparks_calendar(self, values: pa.Array) -> pa.Array:
        """Rebase dates and timestamps from the Julian calendar, unless the file is proleptic already."""
        rebased = _rebased(values, _from_julian)
        return values if rebased is values or self._layout.is_proleptic else rebased


def _has_early_times(columns: Sequence[pa.Array]) -> bool:
    """Whether any timestamp is before 1970-01-02."""
    waiting = list(columns)
    while waiting:
        array = waiting.pop()
        if isinstance(array.type, pa.StructType):
            waiting += array.flatten()
        elif pa.types.is_nested(array.type):
            waiting.append(array.values)
        elif pa.types.is_timestamp(array.type) and pc.less(array.view(pa.int64()), _SECONDS_A_DAY * 10**9).true_count:
            return True
    return False


def in_orcs_calendar(column: pa.Array) -> pa.Array:
    """Rebase a column's dates and timestamps before 1582-10-15 to the Julian calendar, for writing."""
    return _map_leaves(partial(_rebased, change=_to_julian), column)


def _map_leaves(change: Callable[..., pa.Array], array: pa.Array, *others: pa.Array) -> pa.Array:
    """Apply `change` to each leaf array nested in `array`.

    `others` have the same shape, and their leaves are passed as further arguments.
    """
    arrays = (array, *others)

    def changed(parts: Sequence[pa.Array]) -> pa.Array:
        return _map_leaves(change, *parts)

    match array.type:
        case pa.StructType() if array.type.num_fields:
            fields = [changed([each.field(at) for each in arrays]) for at in range(array.type.num_fields)]
            return pa.StructArray.from_arrays(fields, [field.name for field in array.type], mask=array.is_null())
        case pa.MapType():
            keys, items = changed([each.keys for each in arrays]), changed([each.items for each in arrays])
            return pa.MapArray.from_arrays(array.offsets, keys, items, mask=array.is_null())
        case pa.ListType():
            elements = changed([each.values for each in arrays])
            return pa.ListArray.from_arrays(array.offsets, elements, mask=array.is_null())
    return change(*arrays)


def _timestamps(fractions: pa.Array, seconds: pa.Array, zone: str) -> pa.Array:
    """Combine seconds and fractions into timestamps.

    Seconds count from 2015 in the writer's zone, and Spark reads the wall-clock time there.
    """
    if not pa.types.is_timestamp(fractions.type):
        return fractions
    zone = "UTC" if fractions.type.tz else zone
    # Arrow writes negative fractions before 1970, so these are not simply the digits after the point.
    micros = pc.subtract(pc.divide(fractions.view(pa.int64()), 1000), _YEAR_2015 * _MICROS_A_SECOND)
    seconds = pc.add(seconds, int(datetime(2015, 1, 1, tzinfo=time_zone(zone)).timestamp()))
    # Before 1970, a writer rounds the milliseconds towards zero.
    seconds = pc.subtract(seconds, pc.and_(pc.less(seconds, 0), pc.greater(micros, 999)).cast(pa.int64()))
    if zone not in _UTC:
        seconds = _map_where(seconds.is_valid(), seconds, partial(_to_wall_clock, zone=zone))
    return pc.add_checked(pc.multiply_checked(seconds, _MICROS_A_SECOND), micros).view(pa.timestamp("us"))


def _to_wall_clock(second: int, zone: str) -> int:
    """Convert seconds since the epoch to the wall-clock time in `zone`, also in seconds."""

    def offset(at: int) -> int:
        local = (_EPOCH + timedelta(seconds=at)).astimezone(time_zone(zone))
        return int((local.replace(tzinfo=UTC) - local).total_seconds())

    if second < _YEAR_1900:
        # ORC uses Java's older rules, by which those years had the standard time of today.
        return second + min(offset(_FOUR_CENTURIES), offset(_FOUR_CENTURIES + 182 * _SECONDS_A_DAY))
    # Python's calendar ends with the year 9999, but it repeats.
    return second + offset(min(second, _FOUR_CENTURIES + second % _FOUR_CENTURIES))


def _rebased(values: pa.Array, change: Callable[[int], int]) -> pa.Array:
    """Apply `change` to the day numbers before 1582-10-15. Returns `values` itself if there are none."""
    if pa.types.is_date32(values.type):
        counts, a_day = values.view(pa.int32()), 1
    elif pa.types.is_timestamp(values.type) and values.type.unit == "us":
        counts, a_day = values.view(pa.int64()), _SECONDS_A_DAY * _MICROS_A_SECOND
    else:
        return values
    is_old = pc.less(counts, _FIRST_GREGORIAN_DAY * a_day).fill_null(False)
    if not is_old.true_count:
        return values
    return _map_where(is_old, counts, lambda count: change(count // a_day) * a_day + count % a_day).view(values.type)


def _map_where(mask: pa.Array, numbers: pa.Array, change: Callable[[int], int]) -> pa.Array:
    """Apply `change` to the numbers that `mask` selects, once for each distinct number."""
    chosen = numbers.filter(mask).dictionary_encode()
    changed = arrow_array(list(map(change, chosen.dictionary.to_pylist())), numbers.type)
    return pc.replace_with_mask(numbers, mask, changed.take(chosen.indices))


def _from_julian(day: int) -> int:
    """Return the Gregorian day number with the same year, month and day as the Julian `day`.

    Years here begin in March, after any leap day.
    """
    century = (4 * (day + 719_470) + 3) // 146_100
    return day + 2 - century + century // 4


def _to_julian(day: int) -> int:
    """Invert `_from_julian`. The ten days that October 1582 lacked all become the 15th."""
    century = (4 * (day + 719_468) + 3) // 146_097
    return min(day - 2 + century - century // 4, _FIRST_GREGORIAN_DAY)
