"""The labels of expressions: their text in generated column names, and in a `Column`'s repr."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.value_printing import java_double, java_float, to_text
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import Literal, WindowFrame
from acorn_db.ir.walk import Step, each, run


def literal_label(literal: Literal, zone: str) -> str:
    """The label of a literal. A timestamp is shown in `zone`."""
    value = literal.value
    if value is None:
        return "NULL"
    match literal.type:
        case t.BooleanType():
            return str(value).lower()
        case t.DoubleType():
            return java_double(value)
        case t.FloatType():
            return java_float(value)
        case t.BinaryType():
            return f"X'{value.hex().upper()}'"
        case t.DateType():
            return f"DATE '{dt.date(1970, 1, 1) + dt.timedelta(days=value)}'"
        case t.TimestampType() | t.TimestampNTZType():
            moment = dt.datetime(1970, 1, 1, tzinfo=dt.UTC) + dt.timedelta(microseconds=value)
            moment = moment if literal.type == t.TIMESTAMP else moment.replace(tzinfo=None)
            return f"{t.sql_name(literal.type)} '{to_text(moment, literal.type, zone)}'"
        case t.DayTimeIntervalType():
            return to_text(dt.timedelta(microseconds=value), literal.type, zone)
        case t.YearMonthIntervalType():
            return to_text(value, literal.type, zone)
    return str(value)


def order_label(child: str, ascending: bool, nulls_first: bool) -> str:
    """The label of a sort key, such as `x ASC NULLS FIRST`. It is valid SQL too."""
    return f"{child} {'ASC' if ascending else 'DESC'} NULLS {'FIRST' if nulls_first else 'LAST'}"


def case_label(branches: Sequence[str], otherwise: str | None) -> str:
    """The label of a CASE. `branches` holds the labels of conditions and values in turn."""
    whens = " ".join(f"WHEN {when} THEN {then}" for when, then in zip(branches[::2], branches[1::2], strict=True))
    return f"CASE {whens} END" if otherwise is None else f"CASE {whens} ELSE {otherwise} END"


def distinct_label(distinct: bool) -> str:
    """What comes before the arguments in the label of an aggregate."""
    return "DISTINCT " if distinct else ""


def window_label(function: str, partition: Sequence[str], order: Sequence[str], frame: WindowFrame | str | None) -> str:
    """The label of `function OVER (...)`. A frame that is given as text is shown as it is."""

    def bound(offset: int | None, unbounded: str) -> str:
        if offset is None:
            return f"UNBOUNDED {unbounded}"
        return f"{offset} FOLLOWING" if offset else "CURRENT ROW"

    clauses = [f"PARTITION BY {', '.join(partition)}"] if partition else []
    if order:
        clauses.append(f"ORDER BY {', '.join(order)}")
    if isinstance(frame, str):
        clauses.append(frame)
    elif frame:
        unit = "ROWS" if frame.by_rows else "RANGE"
        clauses.append(f"{unit} BETWEEN {bound(frame.start, 'PRECEDING')} AND {bound(frame.end, 'FOLLOWING')}")
    return f"{function} OVER ({' '.join(clauses)})"


def syntax_label(syntax: s.Syntax) -> str:
    """The label of unresolved syntax."""
    return run(_syntax_label(syntax))


def _syntax_label(syntax: s.Syntax) -> Step[str]:
    match syntax:
        case s.Name(parts):
            return ".".join(parts)
        case s.Bound(name=name):
            return name
        case s.Star(target):
            return ".".join((*target, "*"))
        case s.Value(None):
            return "NULL"
        case s.Value(value):
            return f"'{value}'" if isinstance(value, str) else str(value)
        case s.Apply() | s.ApplyUdf():
            name = syntax.name if isinstance(syntax, s.Apply) else syntax.udf.name
            return f"{'!' if name == 'not' else name}({', '.join((yield each(map(_syntax_label, syntax.args))))})"
        case s.Alias(child, names):
            return f"{(yield _syntax_label(child))} AS {', '.join(names)}"
        case s.CastTo(child, data_type, safe):
            return f"{'TRY_CAST' if safe else 'CAST'}({(yield _syntax_label(child))} AS {t.sql_name(data_type)})"
        case s.When(branches, otherwise):
            parts = yield each(_syntax_label(part) for pair in branches for part in pair)
            return case_label(parts, (yield _syntax_label(otherwise)) if otherwise else None)
        case s.Extract(child, key):
            return f"{(yield _syntax_label(child))}[{(yield _syntax_label(key))}]"
        case s.Function(parameters, body):
            return f"{', '.join(parameters)} -> {(yield _syntax_label(body))}"
        case s.Order(child, ascending, nulls_first):
            return order_label((yield _syntax_label(child)), ascending, nulls_first)
        case s.Windowed(child, partition, order, frame):
            function = yield _syntax_label(child)
            frame = frame if isinstance(frame, WindowFrame) else None
            return window_label(
                function, (yield each(map(_syntax_label, partition))), (yield each(map(_syntax_label, order))), frame
            )
        case s.Outer(child):
            return f"lazy({(yield _syntax_label(child))})"
        case s.Text(sql):
            return sql
    return "subquery"
