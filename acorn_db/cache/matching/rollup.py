"""Answers an aggregate from stored groups that are at least as fine."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TypeGuard

from acorn_db.cache.matching.subsumption import Miss, MissingColumn, Request, View, over_stored_columns
from acorn_db.cache.predicates.intervals import constraint_of
from acorn_db.cache.predicates.ordinals import extremes, ordinal, rising_with
from acorn_db.datatypes import classes as t
from acorn_db.functions.aggregate.basic import average_of
from acorn_db.functions.common.coercion import cast
from acorn_db.functions.datetime.monotonic import PERIODS
from acorn_db.functions.registry import DEFINITIONS, apply
from acorn_db.ir.expr import (
    AggregateCall,
    Call,
    Case,
    Cast,
    Compare,
    EvalMode,
    Expr,
    IsNull,
    Literal,
    Not,
    Ref,
    all_of,
    ref,
)
from acorn_db.ir.plan import Aggregate, Plan, Select, project
from acorn_db.optimizer.rules.push_down_filters import is_exact

_UNITS = ("second", "minute", "hour", "day", *PERIODS)


def _like(model: AggregateCall, name: str, *args: Expr) -> AggregateCall:
    measure = apply(name, model.eval_mode, *args)
    assert isinstance(measure, AggregateCall)
    return measure.replace(where=model.where)


def _totals(average: AggregateCall) -> list[AggregateCall]:
    """The sums that an average may come from, the safest first: a sum of bigints can overflow."""
    (operand,) = average.args
    if isinstance(operand.type, t.DecimalType):
        return [_like(average, "sum", operand)]
    as_double = _like(average, "sum", cast(operand, t.DOUBLE, average.eval_mode))
    own = _like(average, "sum", operand)
    return [own, as_double] if operand.type != t.LONG else [as_double, own] if average.eval_mode.ansi else [as_double]


def _is_plain_average(measure: AggregateCall) -> bool:
    return measure.name == "avg" and not measure.distinct and isinstance(measure.args[0].type, t.NumericType)


def _can_be_merged(measure: AggregateCall) -> bool:
    """Whether the measure of a group can be computed from the same measure of its parts."""
    return DEFINITIONS[measure.name].merged_by is not None and not measure.distinct


def partial_measures(measure: AggregateCall) -> list[AggregateCall] | None:
    """What finer groups must hold for `measure` to roll up from them, if it can."""
    if _is_plain_average(measure):
        return [_totals(measure)[0], _like(measure, "count", *measure.args)]
    return [measure] if _can_be_merged(measure) else None


def rolling_up(aggregate: Aggregate) -> Aggregate:
    """`aggregate` with the sum and the count behind each average."""
    partial = [part for measure in aggregate.measures for part in partial_measures(measure) or ()]
    return aggregate.replace(measures=tuple(dict.fromkeys([*aggregate.measures, *partial])))


def regroup(
    asked: Select, key_count: int, sets: tuple[tuple[int, ...], ...], request: Request, view: View
) -> Plan | Miss:
    """`asked` is the block of the rows to be grouped, with the keys and then the measures as its outputs."""
    if (culprit := request.uncovered(view)) is not None:
        return Miss("it holds only the groups of the rows where {}", culprit)
    keys, measures = asked.outputs[:key_count], [m for m in asked.outputs[key_count:] if isinstance(m, AggregateCall)]
    if not view.grouped_by and (keys or sets):
        return Miss("it holds one total, which does not say whether there were any rows")
    try:
        return _Regrouping(view).plan(request, keys, measures, sets)
    except MissingColumn as missing:
        return Miss("{} cannot be had from its groups", missing.column)


def _only_compared(key: Expr, predicates: Sequence[Expr]) -> bool:
    reading = [constraint_of(predicate) for predicate in predicates if predicate.columns & key.columns]
    return all(constraint and constraint.subject is key for constraint in reading)


def _pins(predicate: Expr) -> TypeGuard[Compare]:
    return isinstance(predicate, Compare) and predicate.op == "=" and isinstance(predicate.right, Literal)


def _coarser_keys(key: Expr, column: Expr) -> Iterator[tuple[Expr, Expr]]:
    """What a period's start, or a month's number, tells of the date."""
    match key:
        case Call("trunc", (day, Literal(unit))) if unit in PERIODS:
            for period in PERIODS[PERIODS.index(unit) :]:
                yield apply(period, key.eval_mode, day), apply(period, key.eval_mode, column)
                named = Literal(period, t.STRING)
                yield key.replace(args=(day, named)), key.replace(args=(column, named))
        case Call("month", (day,)):
            ends = tuple(Compare("<=", column, Literal(3 * quarter, t.INT)) for quarter in range(1, 5))
            quarters = tuple(Literal(quarter, t.INT) for quarter in range(1, 5))
            otherwise = Literal(None, t.INT) if key.nullable else quarters[-1]
            yield apply("quarter", key.eval_mode, day), Case(ends, quarters, otherwise)
        case Call("date_trunc", (Literal(unit), time)) if unit in _UNITS and key.eval_mode.zone == "UTC":
            day, start = (cast(moment, t.DATE, key.eval_mode) for moment in (time, column))
            for period in _UNITS[_UNITS.index(unit) :]:
                named = Literal(period, t.STRING)
                yield key.replace(args=(named, time)), key.replace(args=(named, column))
                if period == "day":
                    yield day, start
                elif period in PERIODS:
                    yield apply(period, key.eval_mode, day), apply(period, key.eval_mode, start)
        case Cast(time, t.DateType(), zone="UTC") if time.type == t.TIMESTAMP:
            for period in _UNITS[_UNITS.index("day") :]:
                named = Literal(period, t.STRING)
                midnight = cast(column, t.TIMESTAMP, EvalMode())
                yield apply("date_trunc", EvalMode(), named, time), apply("date_trunc", EvalMode(), named, midnight)


def _as_bound_on(key: Expr, predicate: Expr) -> Expr | None:
    """`day >= '2024-01-01'` as `year(day) >= 2024`: a bound between two values of the key splits no group."""
    if not isinstance(key.type, t.IntegralType | t.DateType | t.TimestampType):
        return None
    match predicate:
        case Compare("<" | "<=" | ">" | ">=" as op, subject, Literal(value)) if value is not None:
            if isinstance(subject.type, t.DateType | t.TimestampType) and (rising := rising_with(key, subject)):
                above = ordinal(value, subject.type) + (op in ("<=", ">"))
                least, greatest = extremes(key.type)
                if least <= rising(above - 1) < rising(above) <= greatest:
                    return Compare("<" if "<" in op else ">=", key, Literal(rising(above), key.type))
    return None


def _with_condition_outside(measure: AggregateCall) -> AggregateCall:
    """`sum(CASE WHEN c THEN x END)` as `sum(x) FILTER (WHERE c)`, and `count_if(c)` as a count."""
    match measure:
        case AggregateCall("count_if", (condition,), where=None):
            return _like(measure, "count", Literal(1, t.INT)).replace(where=condition)
        case AggregateCall(_, (Case((condition,), (value,), Literal(None)),), where=None):
            return _like(measure, measure.name, value).replace(where=condition)
    return measure


class _Regrouping:
    def __init__(self, view: View) -> None:
        self._view = view
        self._all_keys = {
            expr: column for expr, column in view.available.items() if not isinstance(expr, AggregateCall)
        }
        # A group may hold both 0.0 and -0.0. Only grouping and comparing treat them alike.
        exact = {key: column for key, column in self._all_keys.items() if is_exact(key.type)}
        self._keys = dict(pair for key, column in exact.items() for pair in _coarser_keys(key, column)) | exact
        self._key_count = 0
        self._is_one_group = False
        """Whether each group that is asked for is at most one of those stored."""
        self._combined: dict[AggregateCall, None] = {}

    def plan(
        self,
        request: Request,
        keys: Sequence[Expr],
        measures: Sequence[AggregateCall],
        sets: tuple[tuple[int, ...], ...],
    ) -> Plan:
        view = self._view
        safe = {key: column for key, column in self._all_keys.items() if _only_compared(key, request.predicates)}
        bounds = {
            predicate: self._over_keys(bound)
            for predicate in request.predicates
            for key in self._all_keys
            if (bound := _as_bound_on(key, predicate))
        }
        residual = request.residual(view.known, {**bounds, **safe, **self._keys})
        rows = Select((view.rows,), residual, view.rows.columns) if residual else view.rows
        stored_keys = [self._all_keys.get(key) or self._over_keys(key) for key in keys]
        self._key_count = len(keys)
        decided = {*keys, *(p.left for p in request.predicates if _pins(p))}
        self._is_one_group = not sets and view.one_row_each and view.grouped_by <= decided
        if self._is_one_group and (keys or not (view.grouped_by or residual)):
            if all(measure in view.available for measure in measures):
                return project(rows, [*stored_keys, *(view.available[measure] for measure in measures)])
        values = [self._measure(measure) for measure in measures]
        groups = Aggregate(rows, tuple(stored_keys), tuple(self._combined), sets)
        return project(groups, [*groups.columns[: len(keys)], *values, *(groups.columns[-1:] if sets else ())])

    def _over_keys(self, expr: Expr) -> Expr:
        return over_stored_columns([expr], self._keys, self._view.known)[0]

    def _combine(self, measure: AggregateCall) -> Ref:
        self._combined.setdefault(measure)
        return ref(self._key_count + list(self._combined).index(measure), measure.type, measure.nullable)

    def _measure(self, measure: AggregateCall) -> Expr:
        if self._is_one_group and measure.name == "count" and measure in self._view.available:
            return self._measure_from(measure.replace(args=(self._view.available[measure],), where=None), measure)
        if _is_plain_average(measure):
            return self._average(measure)
        if (parts := self._parts(measure)) is not None:
            return self._measure_from(parts, measure)
        if (measure.distinct or DEFINITIONS[measure.name].duplicate_insensitive) and self._view.grouped_by:
            return self._combine(measure.mapped(Expr, self._over_keys))
        raise MissingColumn(measure)

    def _measure_from(self, parts: AggregateCall, measure: AggregateCall) -> Expr:
        merged_by = DEFINITIONS[measure.name].merged_by
        assert merged_by is not None
        combined = self._combine(_like(parts, merged_by, *parts.args))
        value = cast(combined, measure.type, measure.eval_mode)
        return value if measure.nullable else apply("coalesce", measure.eval_mode, value, Literal(0, measure.type))

    def _parts(self, measure: AggregateCall) -> AggregateCall | None:
        """The stored column that holds `measure` for each group, as the argument of a measure, with its condition."""
        if not _can_be_merged(measure):
            return None
        available = self._view.available
        if measure in available:
            return measure.replace(args=(available[measure],), where=None)
        # A condition on the keys picks whole groups.
        measure = _with_condition_outside(measure)
        conditions = [] if measure.where is None else [measure.where]
        unconditional = measure.replace(where=None)
        if unconditional not in available and measure.name == "count":
            conditions += [Not(IsNull(arg)) for arg in measure.args]
            unconditional = unconditional.replace(args=(Literal(1, t.INT),))
        stored = available.get(unconditional) or self._group_sum(unconditional)
        if stored is None:
            return None
        return measure.replace(args=(stored,), where=self._over_keys(all_of(conditions)) if conditions else None)

    def _group_sum(self, total: AggregateCall) -> Expr | None:
        """Each group's sum of a value that its keys decide, or of the branch of a CASE that they choose."""
        available = self._view.available
        if total in available or total.name != "sum" or not self._view.grouped_by:
            return available.get(total)
        rows = available.get(_like(total, "count", Literal(1, t.INT)))
        with suppress(MissingColumn):
            match total.args[0]:
                case Literal(None | 0) as nothing:
                    return cast(nothing, total.type, total.eval_mode)
                case Case(conditions, values, default):
                    sums = [self._group_sum(total.replace(args=(value,))) for value in (*values, default)]
                    if len(known := [part for part in sums if part]) == len(sums):
                        return Case(tuple(map(self._over_keys, conditions)), tuple(known[:-1]), known[-1])
                case value if rows and value.type in (t.BYTE, t.SHORT, t.INT):
                    return apply("*", total.eval_mode, cast(self._over_keys(value), t.LONG, total.eval_mode), rows)
        return None

    def _average(self, average: AggregateCall) -> Expr:
        rows = self._measure(_like(average, "count", *average.args))
        for candidate in _totals(average):
            if (parts := self._parts(candidate)) is not None:
                exact = isinstance(average.type, t.DecimalType)
                total = parts.args[0] if exact else cast(parts.args[0], t.DOUBLE, average.eval_mode)
                return average_of(self._combine(_like(parts, "sum", total)), rows, average)
        raise MissingColumn(average)
