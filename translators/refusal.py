"""The records and exceptions that say why a path, or a whole function, stays in Python."""

from __future__ import annotations

import enum
from dataclasses import dataclass

from acorn_db.ir.udf import Location


class Reason(enum.Enum):
    """The kinds of obstacle. Each value is the hint that the user is shown."""

    UNKNOWN_CALL = "use a Spark function for this part, or keep it in a UDF of its own so that the rest translates"
    UNSUPPORTED = "write this part another way, or leave it as a Python UDF"
    SIDE_EFFECT = "move it to a path that few rows take, or out of the UDF"
    UNBOUNDED_LOOP = "loop over a constant range or an argument, or leave this as a Python UDF"
    RECURSION = "use a loop over a constant range, or leave this as a Python UDF"
    NONDETERMINISTIC = "pass the random number or the time in as a column, as with rand() or current_timestamp()"
    SET_ORDER = "take the members in a fixed order, as with sorted(members) or dict.fromkeys(values)"
    TOO_LARGE = "split the function into smaller UDFs"
    RESULT_TYPE = "return values of the type that the UDF declares"
    NOT_ON_SPARK = "it translates on DuckDB; on Spark, write this part another way or leave it as a Python UDF"
    ALWAYS_RAISES = "check the function against the types of its columns"


@dataclass(frozen=True)
class Blocker:
    """One obstacle to translation: its kind, a description, and where it is in the user's code."""

    reason: Reason
    detail: str
    call: str | None = None
    """The qualified name of the call that the user wrote, such as `difflib.SequenceMatcher`."""
    at: Location | None = None

    def __str__(self) -> str:
        return f"{f'{self.at}: ' if self.at else ''}{self.detail}; {self.reason.value}"


class Untranslatable(Exception):
    """Raised to send the rows on the current path to Python. The executor adds the source location."""

    def __init__(self, detail: str, reason: Reason = Reason.UNSUPPORTED, *, call: str | None = None) -> None:
        super().__init__(detail)
        self.blocker = Blocker(reason, detail, call)


class Refused(Exception):
    """Raised to leave the whole function in Python."""

    def __init__(self, *blockers: Blocker) -> None:
        super().__init__(str(blockers[0]))
        self.blockers = blockers
