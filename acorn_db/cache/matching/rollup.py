"""Roll-up: computes an aggregate from stored groups that are at least as fine."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TypeGuard

from acorn_db.cache.matching.subsumption import Miss, MissingColumn, Request, View, over_stored_columns
from acorn_db.cache.predicates.intervals import constraint_of
from acorn_db.cache.predicates.ordinals import extremes, monotonic_in, ordinal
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


def _similar_call(model: AggregateCall, name: str, *args: Expr) -> AggregateCall:
    """A call of the aggregate function `name`, with the filter and the evaluation mode of `model`."""
    measure = apply(name, model.eval_mode, *args)
    assert isinstance(measure, AggregateCall)
    return measure.replace(where=model.where)


def _sums_for(average: AggregateCall) -> list[AggregateCall]:
    """The sums from which `average` can be computed, safest first: a sum of bigints can overflow."""
    (operand,) = average.args
    if isinstance(operand.type, t.DecimalType):
        return [_similar_call(average, "sum", operand)]
    as_double = _similar_call(average, "sum", cast(operand, t.DOUBLE, average.eval_mode))
    own = _similar_call(average, "sum", operand)
    if operand.type != t.LONG:
        return [own, as_double]
    if average.eval_mode.ansi:
        return [as_double, own]
    return [as_double]


def _is_plain_average(measure: AggregateCall) -> bool:
    return measure.name == "avg" and not measure.distinct and isinstance(measure.args[0].type, t.NumericType)


def _can_be_merged(measure: AggregateCall) -> bool:
    """Whether the measure of a group can be computed from the same measure of its parts."""
    return DEFINITIONS[measure.name].merged_by is not None and not measure.distinct


def partial_measures(measure: AggregateCall) -> list[AggregateCall] | None:
    """The measures that finer groups must hold for `measure` to roll up from them. None if it cannot."""
    if _is_plain_average(measure):
        return [_sums_for(measure)[0], _similar_call(measure, "count", *measure.args)]
    return [measure] if _can_be_merged(measure) else None


def rolling_up(aggregate: Aggregate) -> Aggregate:
    """`aggregate`, extended with the sum and the count behind each average so that it can be rolled up."""
    partial = [part for measure in aggregate.measures for part in partial_measures(measure) or ()]
    return aggregate.replace(measures=tuple(dict.fromkeys([*aggregate.measures, *partial])))


def regroup(
    asked: Select, key_count: int, sets: tuple[tuple[int, ...], ...], request: Request, view: View
) -> Plan | Miss:
    """A plan that computes an aggregate from the groups of `view`, or why none does.

    `asked` is the block of the rows to be grouped. Its outputs are `key_count` keys, and then the measures.
    """
    if (culprit := request.uncovered(view)) is not None:
        return Miss("it holds only the groups of the rows where {}", culprit)
    keys = asked.outputs[:key_count]
    measures = [output for output in asked.outputs[key_count:] if isinstance(output, AggregateCall)]
    if not view.grouped_by and (keys or sets):
        return Miss("it holds one total, which does not say whether there were any rows")
    try:
        return _Regrouping(view).plan(request, keys, measures, sets)
    except MissingColumn as missing:
        return Miss("{} cannot be had from its groups", missing.column)


def _only_compared(key: Expr, predicates: Sequence[Expr]) -> bool:
    """Whether `predicates` use `key` only in comparisons with constants, which treat 0.0 and -0.0 alike."""
    reading = [constraint_of(predicate) for predicate in predicates if predicate.columns & key.columns]
    return all(constraint and constraint.subject is key for constraint in reading)


def _equals_literal(predicate: Expr) -> TypeGuard[Compare]:
    return isinstance(predicate, Compare) and predicate.op == "=" and isinstance(predicate.right, Literal)


def _coarser_keys(key: Expr, column: Expr) -> Iterator[tuple[Expr, Expr]]:
    """The coarser date parts that follow from a stored `key`, such as the year from the start of a month.

    Each pair has the part as a query writes it, and the same part computed from the stored `column`.
    """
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
    """`predicate` as a bound on `key`, or None if it would split one of the key's groups.

    For example, `day >= '2024-01-01'` becomes `year(day) >= 2024`.
    """
    if not isinstance(key.type, t.IntegralType | t.DateType | t.TimestampType):
        return None
    match predicate:
        case Compare("<" | "<=" | ">" | ">=" as op, subject, Literal(value)) if value is not None:
            if isinstance(subject.type, t.DateType | t.TimestampType) and (mapping := monotonic_in(key, subject)):
                above = ordinal(value, subject.type)  # the first value above the bound
                if op in ("<=", ">"):
                    above += 1
                least, greatest = extremes(key.type)
                if least <= mapping(above - 1) < mapping(above) <= greatest:
                    return Compare("<" if "<" in op else ">=", key, Literal(mapping(above), key.type))
    return None


def _with_condition_outside(measure: AggregateCall) -> AggregateCall:
    """Rewrite `sum(CASE WHEN c THEN x END)` as `sum(x) FILTER (WHERE c)`, and `count_if(c)` as a filtered count."""
    match measure:
        case AggregateCall("count_if", (condition,), where=None):
            return _similar_call(measure, "count", Literal(1, t.INT)).replace(where=condition)
        case AggregateCall(_, (Case((condition,), (value,), Literal(None)),), where=None):
            return _similar_call(measure, measure.name, value).replace(where=condition)
    return measure


class _Regrouping:
    """Builds one aggregate over the groups of one view. Its methods raise `MissingColumn` if that cannot be done."""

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
        """Whether each requested group comes from at most one stored group."""
        self._combined: dict[AggregateCall, None] = {}
        """The measures of the aggregate that runs over the stored groups, as an ordered set."""

    def plan(
        self,
        request: Request,
        keys: Sequence[Expr],
        measures: Sequence[AggregateCall],
        sets: tuple[tuple[int, ...], ...],
    ) -> Plan:
        """The plan that gives `keys` and `measures` for the requested rows."""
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
        stored_keys = [self._all_keys[key] if key in self._all_keys else self._over_keys(key) for key in keys]
        self._key_count = len(keys)
        single_valued = {*keys, *(p.left for p in request.predicates if _equals_literal(p))}
        self._is_one_group = not sets and view.one_row_each and view.grouped_by <= single_valued
        # A total must have one row even if no stored group passes the filters, and only aggregating ensures that.
        may_lack_total = not keys and bool(view.grouped_by or residual)
        if self._is_one_group and not may_lack_total and all(measure in view.available for measure in measures):
            return project(rows, [*stored_keys, *(view.available[measure] for measure in measures)])
        values = [self._measure(measure) for measure in measures]
        groups = Aggregate(rows, tuple(stored_keys), tuple(self._combined), sets)
        outputs = [*groups.columns[: len(keys)], *values]
        if sets:
            outputs.append(groups.columns[-1])  # the grouping id
        return project(groups, outputs)

    def _over_keys(self, expr: Expr) -> Expr:
        """`expr` rewritten to read the stored keys."""
        return over_stored_columns([expr], self._keys, self._view.known)[0]

    def _combine(self, measure: AggregateCall) -> Ref:
        """Add `measure` to the aggregate over the stored groups, and return its column."""
        self._combined.setdefault(measure)
        return ref(self._key_count + list(self._combined).index(measure), measure.type, measure.nullable)

    def _measure(self, measure: AggregateCall) -> Expr:
        """The value of a requested measure, as an expression over the new aggregate's columns."""
        if self._is_one_group and measure.name == "count" and measure in self._view.available:
            return self._merged(measure.replace(args=(self._view.available[measure],), where=None), measure)
        if _is_plain_average(measure):
            return self._average(measure)
        if (parts := self._over_stored_column(measure)) is not None:
            return self._merged(parts, measure)
        if (measure.distinct or DEFINITIONS[measure.name].duplicate_insensitive) and self._view.grouped_by:
            return self._combine(measure.mapped(Expr, self._over_keys))
        raise MissingColumn(measure)

    def _merged(self, parts: AggregateCall, measure: AggregateCall) -> Expr:
        """The value of `measure`, merged from the stored column that `parts` reads. A count of no groups is 0."""
        merged_by = DEFINITIONS[measure.name].merged_by
        assert merged_by is not None
        combined = self._combine(_similar_call(parts, merged_by, *parts.args))
        value = cast(combined, measure.type, measure.eval_mode)
        if measure.nullable:
            return value
        return apply("coalesce", measure.eval_mode, value, Literal(0, measure.type))

    def _over_stored_column(self, measure: AggregateCall) -> AggregateCall | None:
        """`measure` with the stored value of each group as its argument, and any filter moved onto the keys.

        None if the measure cannot be merged, or if that value is not stored.
        """
        if not _can_be_merged(measure):
            return None
        available = self._view.available
        if measure in available:
            return measure.replace(args=(available[measure],), where=None)
        # A condition on the keys selects whole groups, so it can be applied to the stored ones.
        measure = _with_condition_outside(measure)
        conditions = [] if measure.where is None else [measure.where]
        unconditional = measure.replace(where=None)
        if unconditional not in available and measure.name == "count":
            conditions += [Not(IsNull(arg)) for arg in measure.args]
            unconditional = unconditional.replace(args=(Literal(1, t.INT),))
        stored = self._per_group(unconditional)
        if stored is None:
            return None
        return measure.replace(args=(stored,), where=self._over_keys(all_of(conditions)) if conditions else None)

    def _per_group(self, total: AggregateCall) -> Expr | None:
        """The value of `total` for each stored group, or None.

        A sum that was not stored is derived if the keys determine its argument, or choose the branch of its CASE.
        """
        available = self._view.available
        if total in available or total.name != "sum" or not self._view.grouped_by:
            return available.get(total)
        rows = available.get(_similar_call(total, "count", Literal(1, t.INT)))
        with suppress(MissingColumn):
            match total.args[0]:
                case Literal(None | 0) as nothing:
                    return cast(nothing, total.type, total.eval_mode)
                case Case(conditions, values, default):
                    sums = [self._per_group(total.replace(args=(value,))) for value in (*values, default)]
                    if len(known := [part for part in sums if part]) == len(sums):
                        return Case(tuple(map(self._over_keys, conditions)), tuple(known[:-1]), known[-1])
                case value if rows and value.type in (t.BYTE, t.SHORT, t.INT):
                    return apply("*", total.eval_mode, cast(self._over_keys(value), t.LONG, total.eval_mode), rows)
        return None

    def _average(self, average: AggregateCall) -> Expr:
        """The value of `average`, from a stored sum and a stored count."""
        rows = self._measure(_similar_call(average, "count", *average.args))
        for candidate in _sums_for(average):
            if (parts := self._over_stored_column(candidate)) is not None:
                exact = isinstance(average.type, t.DecimalType)
                total = parts.args[0] if exact else cast(parts.args[0], t.DOUBLE, average.eval_mode)
                return average_of(self._combine(_similar_call(parts, "sum", total)), rows, average)
        raise MissingColumn(average)
