"""Finds the Spark settings under which an operator must run.

A plan binds ANSI mode and the time zone in each expression, whereas Spark binds them for a whole statement.
"""

from __future__ import annotations

from collections.abc import Iterator

from acorn_db.backends.spark.casts import reads_mode, reads_zone
from acorn_db.errors import unsupported
from acorn_db.functions.registry import DEFINITIONS, AnyMode, Reassembled, spark_text_of
from acorn_db.ir.expr import AggregateCall, Call, Cast, CastMode, Trait, subexpressions
from acorn_db.ir.plan import Plan
from acorn_db.ir.stages import StatementSettings

ANSI, ZONE, REPEATED_KEYS = "spark.sql.ansi.enabled", "spark.sql.session.timeZone", "spark.sql.mapKeyDedupPolicy"
_PREFERS_ANSI = "prefers ANSI mode"
"""Marks a call that was built under ANSI mode but cannot fail, like those that the optimiser and the cache add."""


def needs_of(operator: Plan) -> StatementSettings:
    """Return the settings that the operator's expressions need. Raise if two need different values of one."""
    needs: dict[str, str] = {}
    for key, value in _needs(operator):
        if needs.setdefault(key, value) != value:
            raise unsupported(
                f"one step over columns that were made under different values of {key}, on the Spark engine",
                "Call localCheckpoint() on the frame before the setting changes.",
            )
    return needs


def _needs(operator: Plan) -> Iterator[tuple[str, str]]:
    """Yield a key and a value for each setting that one of the operator's expressions depends on."""
    for expr in subexpressions(operator.expressions):
        if isinstance(expr, Cast):
            if reads_mode(expr):
                yield ANSI, str(expr.mode is CastMode.ANSI).lower()
            if expr.zone and reads_zone(expr):
                yield ZONE, expr.zone
        elif isinstance(expr, Call | AggregateCall):
            is_required = not expr.eval_mode.ansi or expr.own_traits & Trait.FALLIBLE
            if _reads_mode(expr):
                yield ANSI if is_required else _PREFERS_ANSI, str(expr.eval_mode.ansi).lower()
            if DEFINITIONS[expr.name].zoned or expr.eval_mode.zone != "UTC":
                yield ZONE, expr.eval_mode.zone
            if expr.eval_mode.last_key_wins:
                yield REPEATED_KEYS, "LAST_WIN"


def _reads_mode(call: Call | AggregateCall) -> bool:
    """Whether the call's SQL depends on the statement's ANSI mode."""
    form = spark_text_of(call)
    text = form.template if isinstance(form, Reassembled) else form
    return isinstance(text, str) and not isinstance(text, AnyMode)


def as_settings(needs: StatementSettings) -> dict[str, str]:
    """Return the Spark settings for `needs`, with a preference for ANSI mode applied unless that is ruled out."""
    settings = {REPEATED_KEYS: "EXCEPTION"} | dict(needs)
    if settings.pop(_PREFERS_ANSI, None):
        settings.setdefault(ANSI, "true")
    return settings
