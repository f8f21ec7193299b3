"""The options of the CSV reader, beyond those of its syntax."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from acorn_db.functions.csv_syntax import Syntax, syntax_of
from acorn_db.functions.options import Options


@dataclass(frozen=True)
class Reading(Syntax):
    header: bool = False
    checks_header: bool = False
    mode: str = "PERMISSIVE"
    corrupt_column: str = "_corrupt_record"
    null: str = ""
    empty: str = ""
    nan: str = "NaN"
    infinity: str = "Inf"
    negative_infinity: str = "-Inf"
    date_format: str = ""
    timestamp_format: str = ""
    ntz_format: str = ""
    lenient_dates: bool = True
    lenient_timestamps: bool = True
    """Whether text that does not fit the format is tried as a cast would try it."""
    zone: str = "UTC"
    skips_unreadable: bool = False

    def syntax(self) -> Syntax:
        return Syntax(**{field.name: getattr(self, field.name) for field in dataclasses.fields(Syntax)})

    def settings(self) -> dict[str, Any]:
        return {f.name: value for f in dataclasses.fields(self) if (value := getattr(self, f.name)) != f.default}

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Reading:
        own = {field.name: settings[field.name] for field in dataclasses.fields(cls) if field.name in settings}
        return cls(**own, skips_unreadable="ignoreCorruptFiles" in settings)


def reading_of(options: Options, zone: str) -> Reading:
    options.allow_only("locale", values=["en-US", "en"])
    for name in ("singleVariantColumn", "timeFormat"):
        options.allow_only(name, values=[])
    mode = options.text("mode", default="").upper()
    dates, timestamps = options.text("dateFormat", default=""), options.text("timestampFormat", default="")
    return Reading(
        **dataclasses.asdict(syntax_of(options)),
        header=options.flag("header"),
        checks_header=options.flag("header") and not options.flag("enforceSchema", default=True),
        mode=mode if mode in ("DROPMALFORMED", "FAILFAST") else Reading.mode,
        corrupt_column=options.text(
            "columnNameOfCorruptRecord", "spark.sql.columnNameOfCorruptRecord", default=Reading.corrupt_column
        ),
        null=options.text("nullValue", default=""),
        empty=options.text("emptyValue", default=""),
        nan=options.text("nanValue", default=Reading.nan),
        infinity=options.text("positiveInf", default=Reading.infinity),
        negative_infinity=options.text("negativeInf", default=Reading.negative_infinity),
        date_format=dates,
        timestamp_format=timestamps,
        ntz_format=options.text("timestampNTZFormat", default=""),
        lenient_dates=options.flag("enableDateTimeParsingFallback", default=not dates),
        lenient_timestamps=options.flag("enableDateTimeParsingFallback", default=not timestamps),
        zone=zone,
    )
