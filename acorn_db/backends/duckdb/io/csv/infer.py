"""Infers the types of CSV columns. Each value has a narrowest type, and a column's type widens to hold its values.

A sample settles most columns. One pass over the files then looks only for values that do not fit.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from acorn_db.datatypes import classes as t
from acorn_db.formats.csv.options import Reading
from acorn_db.formats.csv.parse_sql import NUMBER, matches, parsed, strict_date, strict_timestamp

if TYPE_CHECKING:
    from acorn_db.backends.duckdb.connection import Connection

_DIGITS: dict[t.DataType, int] = {t.INT: 10, t.LONG: 20}
_ISO_DATE_FORMAT = re.compile("(yyyy(-MM?(-dd?)?)?)?")
_DECIMAL = t.DecimalType(38, 0)
_CANDIDATES: tuple[t.DataType, ...] = (t.INT, t.LONG, _DECIMAL, t.DOUBLE, t.DATE, t.TIMESTAMP, t.BOOLEAN, t.STRING)
"""The types that a value is tried as, in order."""


class Inference:
    """The types of the columns, given the rows that have been seen so far."""

    def __init__(self, connection: Connection, width: int, reading: Reading, prefers_dates: bool) -> None:
        self._connection, self._reading, self._prefers_dates = connection, reading, prefers_dates
        self._types: list[t.DataType] = [t.NULL] * width

    def types(self) -> list[t.DataType]:
        """Return the inferred types. A column with no value is a string."""
        return [t.STRING if found == t.NULL else found for found in self._types]

    def can_widen(self) -> bool:
        """Whether more rows could change anything."""
        return any(found != t.STRING for found in self._types)

    def add_rows(self, table: str, *, in_order: bool) -> None:
        """Widen the types to hold a table of fields s0..sn.

        The order of the rows matters for unusual mixes of types, but `in_order` confines the query to one core.
        """
        columns = [at for at, found in enumerate(self._types) if found != t.STRING]
        fit = " AND ".join(f"(s{at} IS NULL OR {self._fits(f's{at}', self._types[at])})" for at in columns)
        values = (
            f"SELECT unnest({columns}) AS at_column, unnest([{', '.join(f's{at}' for at in columns)}]) AS field,"
            f" {'row_number() OVER ()' if in_order else '0'} AS at_row FROM {table} WHERE NOT ({fit})"
        )
        cases = " ".join(
            f"WHEN {self._parses_as('field', each)} THEN {number}" for number, each in enumerate(_CANDIDATES)
        )
        # A year alone is a timestamp in a column that has held one.
        year = "false" if self._reading.timestamp_format else matches("field", "[+-]?[0-9]{4,6}")
        kinds = self._connection.rows(
            f"SELECT at_column, CASE {cases} END AS rung, least({_digits('field')}, 38), {year}"
            f" FROM ({values}) WHERE field <> '' GROUP BY ALL ORDER BY min(at_row), rung"
        )
        for column, candidate, digits, is_year in kinds:
            self._types[column] = self._widened(self._types[column], _CANDIDATES[candidate], digits, is_year)

    def _fits(self, field: str, so_far: t.DataType) -> str:
        """Return SQL that is true only if the value cannot widen the type `so_far`."""
        return "false" if so_far == t.NULL or isinstance(so_far, t.DecimalType) else self._parses_as(field, so_far)

    def _parses_as(self, field: str, candidate: t.DataType) -> str:
        """Return SQL for whether the value parses as `candidate`."""
        match candidate:
            case t.DecimalType():
                fraction = rf"length(regexp_extract({field}, '\.(\d*)', 1))"
                exponent = f"coalesce(TRY_CAST(regexp_extract({field}, '[eE](.*)', 1) AS HUGEINT), 0)"
                return f"({matches(field, NUMBER)} AND {fraction} = {exponent} AND {_digits(field)} <= 38)"
            case t.DateType():
                return f"{strict_date(field, self._reading)} IS NOT NULL" if self._prefers_dates else "false"
            case t.TimestampType():
                return f"{strict_timestamp(field, self._reading)} IS NOT NULL"
        return f"{parsed(field, candidate, self._reading)} IS NOT NULL"

    def _widened(self, so_far: t.DataType, found: t.DataType, digits: int, is_year: bool) -> t.DataType:
        """Return a column's type after a value of the type `found`."""
        if found == _DECIMAL or (isinstance(so_far, t.DecimalType) and found in _DIGITS):
            found = t.DecimalType(max(digits, 1), 0)
        elif is_year and isinstance(so_far, t.DatetimeType):
            found = t.TIMESTAMP
        pair = {so_far, found}
        if so_far in (t.NULL, found):
            return found
        if pair == {t.DATE, t.TIMESTAMP}:
            reading = self._reading
            reads_dates = not reading.timestamp_format and _ISO_DATE_FORMAT.fullmatch(reading.date_format)
            return t.TIMESTAMP if reads_dates else t.STRING
        if not all(isinstance(each, t.NumericType) for each in pair):
            return t.STRING
        if t.DOUBLE in pair or pair == {t.INT, t.LONG}:
            return t.DOUBLE if t.DOUBLE in pair else t.LONG
        return t.DecimalType(max(each.precision if isinstance(each, t.DecimalType) else _DIGITS[each] for each in pair))


def _digits(field: str) -> str:
    """Return SQL for the number of significant digits in a number."""
    return f"length(ltrim(replace(split_part(lower({field}), 'e', 1), '.', ''), '+-0'))"
