"""Aggregates that read their values in an order, which SQL can give with WITHIN GROUP.

The parser turns `f(a) WITHIN GROUP (ORDER BY k)` into a call of `f within group`. Each key and its direction follow the
argument `a`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, NoReturn

from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException
from acorn_db.functions.aggregate.statistics import INTERPOLATED, asked_fractions, for_each_fraction, percentile_type
from acorn_db.functions.column import Column, ColumnOrName, as_value, call
from acorn_db.functions.column_names import distinct_label, order_label
from acorn_db.functions.common.aggregate_order import order_terms
from acorn_db.functions.common.arguments import given_values
from acorn_db.functions.common.coercion import cast
from acorn_db.functions.common.nested_types import element_type, first_type, holds_map, order_key, without_nulls
from acorn_db.functions.registry import SparkForm, aggregate, apply, apply_to_group, composite_aggregate, scalar
from acorn_db.functions.signature import ANY, ARRAY, TEXT_OR_BYTES, Invocation, Many, Optional, fitted
from acorn_db.ir.expr import FALSE, TRUE, AggregateCall, Call, Expr, Literal, Nulls, Trait
from acorn_db.sqlgen import spark as spark_text


class _Key(NamedTuple):
    """One sort key of WITHIN GROUP."""

    expr: Expr
    label: str
    ascending: bool
    nulls_first: bool


def _refuse(call: Invocation, problem: str, kind: str) -> NoReturn:
    raise AnalysisException(f"{call.name}() {problem}.", f"INVALID_WITHIN_GROUP_EXPRESSION.{kind}")


def _within_group(
    name: str, bind: Callable[[Invocation, list[_Key]], Expr], label: Callable[[Invocation, list[_Key]], str]
) -> None:
    """Register `name within group`. `bind` and `label` receive the call and its sort keys separately."""

    def split(call: Invocation) -> tuple[Invocation, list[_Key]]:
        """Separate the arguments from the keys. The last argument says how many come before the keys."""
        count = call.constant(-1)
        keys = [
            _Key(call.args[at], call.labels[at], call.constant(at + 1), call.constant(at + 2))
            for at in range(count, len(call.args) - 1, 3)
        ]
        return replace(call, name=name, args=call.args[:count], labels=call.labels[:count]), keys

    composite_aggregate(lambda call: bind(*split(call)), label=lambda call: label(*split(call))).register(
        f"{name} within group"
    )


def _only_key(call: Invocation, keys: Sequence[_Key]) -> _Key:
    if len(keys) != 1:
        _refuse(call, "takes one key in WITHIN GROUP", "WRONG_NUM_ORDERINGS")
    if call.distinct:
        _refuse(call, "takes no DISTINCT with WITHIN GROUP", "DISTINCT_UNSUPPORTED")
    return keys[0]


def _sorted_form(measure: AggregateCall) -> str:
    """The template of a sorted list.

    Its arguments are the value, then each key with two flags: ascending, NULL first.
    """
    args = measure.args
    keys = [
        order_label(order_key(f"${at + 1}", args[at].type), args[at + 1] is TRUE, args[at + 2] is TRUE)
        for at in range(1, len(args), 3)
    ]
    ties = [] if measure.distinct else order_terms(measure)
    return without_nulls(f"list($D $1 ORDER BY {', '.join([*keys, *ties])})@")


def _sorted_on_spark(measure: AggregateCall) -> str | None:
    args, keys = measure.args, range(1, len(measure.args), 3)
    if any(holds_map(args[at].type) for at in keys):
        return None
    if all(args[at] is args[0] for at in keys):
        return "sort_array(collect_list($D $1)@, $3)"
    tests = []
    for at in keys:
        a, b, less, null = f"a.f{at}", f"b.f{at}", *(-1 if flag is TRUE else 1 for flag in args[at + 1 : at + 3])
        tests += [f"WHEN {a} < {b} THEN {less} WHEN {a} > {b} THEN {-less}"]
        tests += [f"WHEN ({a} IS NULL) <> ({b} IS NULL) THEN if({a} IS NULL, {null}, {-null})"]
    row = spark_text.packed(**{f"f{at}": f"${at + 1}" for at in (0, *keys)})
    rows = f"collect_list($D CASE WHEN $1 IS NOT NULL THEN {row} END)@"
    return f"array_sort({rows}, (a, b) -> CASE {' '.join(tests)} ELSE 0 END).f0"


def _sorted_list(name: str, spark: SparkForm) -> None:
    """Register an aggregate that collects the values that are not NULL, in the order of its keys."""
    aggregate(
        takes=(ANY, Many(ANY)),
        returns=lambda call: t.ArrayType(first_type(call), containsNull=False),
        duckdb=_sorted_form,
        spark=spark,
    ).register(name)


_sorted_list("sorted values", _sorted_on_spark)


def _sorted(call: Invocation, value: Expr, keys: Sequence[_Key], name: str = "sorted values") -> Expr:
    """Build a call of an aggregate that `_sorted_list` registered."""
    flags = {True: TRUE, False: FALSE}
    order = (part for key in keys for part in (key.expr, flags[key.ascending], flags[key.nulls_first]))
    values = apply_to_group(name, call, value, *order)
    has_ties = all(key.expr is not value for key in keys)
    return values.replace(own_traits=Trait.ORDER_DEPENDENT) if has_ties else values


# Joining


def _joined_form(call: Call) -> str:
    if call.type == t.STRING:
        return "list_aggregate($1, 'string_agg', $2)"
    return "unhex(list_aggregate(list_transform($1, lambda e: hex(e)), 'string_agg', hex($2)))"


def _joined_on_spark(call: Call) -> str:
    joined = "array_join($1, $2)" if call.type == t.STRING else "unhex(array_join(transform($1, e -> hex(e)), hex($2)))"
    return f"CASE WHEN size($1) > 0 THEN {joined} END"


scalar(
    takes=(ARRAY, ANY), returns=element_type, duckdb=_joined_form, spark=_joined_on_spark, nulls=Nulls.STRICT_OR_MORE
).register("joined")


def _bind_listagg(call: Invocation, keys: Sequence[_Key] = ()) -> Expr:
    text, *delimiters = fitted(call, (TEXT_OR_BYTES, Optional(ANY)))
    value, delimiter = call.args[0], b"" if text.type == t.BINARY else ""
    if delimiters and delimiters[0].columns:
        call.mismatch("the delimiter must be a constant", "NON_FOLDABLE_INPUT")
    if delimiters and delimiters[0].type not in (text.type, t.NULL):
        call.mismatch("the delimiter must have the type of the values", "DATA_DIFF_TYPES")
    if call.distinct and any(key.expr is not value for key in keys):
        _refuse(call, "with DISTINCT can be ordered only by its own argument", "MISMATCH_WITH_DISTINCT_INPUT")
    if keys:
        values = _sorted(call, value, keys)
    else:
        values = apply("collect_set" if call.distinct else "collect_list", call.eval_mode, value)
    texts = cast(values, t.ArrayType(text.type), call.eval_mode)
    if delimiters and call.constant(1):
        delimiter = call.constant(1)
    return apply("joined", call.eval_mode, texts, Literal(delimiter, text.type))


def _listagg_label(call: Invocation, keys: Sequence[_Key] = ()) -> str:
    arguments = f"{distinct_label(call.distinct)}{', '.join((*call.labels, 'NULL')[:2])}"
    order = ", ".join(order_label(key.label, key.ascending, key.nulls_first) for key in keys)
    return f"listagg({arguments}) WITHIN GROUP (ORDER BY {order})" if keys else f"{call.name}({arguments})"


_within_group("listagg", _bind_listagg, _listagg_label)
_within_group("string_agg", _bind_listagg, _listagg_label)


@composite_aggregate(_bind_listagg, label=_listagg_label, aliases=("string_agg",))
def listagg(col: ColumnOrName, delimiter: Column | str | bytes | None = None) -> Column:
    """The values that are not NULL, joined into one, or NULL if there are none."""
    return call("listagg", col, *given_values(delimiter))


def listagg_distinct(col: ColumnOrName, delimiter: Column | str | bytes | None = None) -> Column:
    """As `listagg`, with each value once."""
    return call("listagg", col, *given_values(delimiter), distinct=True)


def string_agg(col: ColumnOrName, delimiter: Column | str | bytes | None = None) -> Column:
    """The same as `listagg`."""
    return call("string_agg", col, *given_values(delimiter))


def string_agg_distinct(col: ColumnOrName, delimiter: Column | str | bytes | None = None) -> Column:
    """The same as `listagg_distinct`."""
    return call("string_agg", col, *given_values(delimiter), distinct=True)


# The mode


def _commonest_on_spark(call: Call) -> str:
    """The template of the most frequent value. The list is sorted, so that is the value of its first longest run."""
    start = spark_text.packed(latest="get($1, 0)", run="0", best="get($1, 0)", most="0")
    run = "if(e = seen.latest, seen.run + 1, 1)"
    step = spark_text.packed(
        latest="e", run=run, best=f"if({run} > seen.most, e, seen.best)", most=f"greatest({run}, seen.most)"
    )
    return f"aggregate($1, {start}, (seen, e) -> {step}).best"


# Of values that tie, DuckDB gives the first in the list.
scalar(
    takes=(ARRAY,), returns=element_type, duckdb="list_mode($1)", spark=_commonest_on_spark, nulls=Nulls.STRICT_OR_MORE
).register("commonest")


def _candidates_on_spark(measure: AggregateCall) -> str | None:
    """The template of a list whose most frequent value is the mode.

    Where it can, it uses Spark's own `mode`, which keeps a count of each value and not every row. That gives the least
    of the values that tie.
    """
    value, _, ascending, _ = measure.args
    if ascending is TRUE and isinstance(value.type, t.NumericType | t.StringType | t.DatetimeType | t.BooleanType):
        return "array_compact(array(mode($D $1, true)@))"
    return _sorted_on_spark(measure)


_sorted_list("mode candidates", _candidates_on_spark)


def _commonest(call: Invocation, key: _Key) -> Expr:
    return apply("commonest", call.eval_mode, _sorted(call, key.expr, [key], "mode candidates"))


def _bind_mode(call: Invocation) -> Expr:
    """Bind `mode(x)`. Spark may break a tie either way; we take the least value, so that every run agrees."""
    value, *_ = fitted(call, (ANY, Optional(t.BOOLEAN)))
    return _commonest(call, _Key(value, call.labels[0], ascending=True, nulls_first=True))


def _bind_ordered_mode(call: Invocation, keys: Sequence[_Key]) -> Expr:
    if call.args:
        _refuse(call, "takes either an argument or WITHIN GROUP", "WRONG_NUM_ORDERINGS")
    return _commonest(call, _only_key(call, keys))


def _mode_label(call: Invocation) -> str:
    if len(call.args) == 2 and call.constant(1):
        return f"mode() WITHIN GROUP (ORDER BY {call.labels[0]} DESC)"
    return f"mode({distinct_label(call.distinct)}{call.labels[0]})"


# Spark's name shows the opposite direction.
_within_group(
    "mode",
    _bind_ordered_mode,
    lambda _, keys: f"mode() WITHIN GROUP (ORDER BY {keys[0].label}{' DESC' if keys[0].ascending else ''})",
)


@composite_aggregate(_bind_mode, label=_mode_label)
def mode(col: ColumnOrName, deterministic: bool = False) -> Column:
    """The most frequent value. Of several, the least."""
    return call("mode", col, as_value(deterministic))


# Percentiles


def _number_and_fractions(call: Invocation, key: _Key) -> tuple[Expr, Expr]:
    fitted(call, (ANY,))
    whole = replace(call, args=(key.expr, *call.args), labels=(key.label, *call.labels))
    return fitted(whole, (t.DOUBLE, ANY))[0], asked_fractions(whole, 1)


def _bind_continuous(call: Invocation, keys: Sequence[_Key]) -> Expr:
    key = _only_key(call, keys)
    number, shares = _number_and_fractions(call, key)
    if key.ascending:
        return apply("percentile", call.eval_mode, number, shares)
    return apply("interpolated", call.eval_mode, _sorted(call, number, [key._replace(expr=number)]), shares)


def _bind_discrete(call: Invocation, keys: Sequence[_Key]) -> Expr:
    key = _only_key(call, keys)
    number, shares = _number_and_fractions(call, key)
    return apply("reaching", call.eval_mode, _sorted(call, number, [key._replace(expr=number)]), shares)


def _percentile_label(call: Invocation, keys: Sequence[_Key]) -> str:
    direction = "" if keys[0].ascending else " DESC"
    return f"{call.name}({call.labels[0]}) WITHIN GROUP (ORDER BY {keys[0].label}{direction})"


def _without_order(call: Invocation) -> Expr:
    _refuse(call, "needs WITHIN GROUP (ORDER BY ...)", "WITHIN_GROUP_MISSING")


def _of_ranked(name: str, pick: str, spark_pick: str) -> None:
    """Register a function that picks percentiles from a sorted list, given each engine's SQL for one `share`."""

    def on_spark(call: Call) -> str:
        each = (
            spark_text.let("$2", "share", spark_pick)
            if call.type == t.DOUBLE
            else f"transform($2, share -> {spark_pick})"
        )
        return f"CASE WHEN size($1) > 0 THEN {each} END"

    scalar(
        takes=(ARRAY, ANY),
        returns=percentile_type,
        duckdb=lambda call: for_each_fraction("$1", pick, call.type),
        spark=on_spark,
        nulls=Nulls.STRICT_OR_MORE,
    ).register(name)


_RANK = "((size($1) - 1) * share)"
_BELOW, _ABOVE = (f"get($1, CAST({step}({_RANK}) AS INT))" for step in ("floor", "ceil"))
_BETWEEN = f"(ceil({_RANK}) - {_RANK}) * {_BELOW} + ({_RANK} - floor({_RANK})) * {_ABOVE}"
_of_ranked("interpolated", INTERPOLATED, f"if({_BELOW} = {_ABOVE}, {_BELOW}, {_BETWEEN})")
_of_ranked(
    "reaching",
    "ranked[greatest(CAST(ceil(len(ranked) * share) AS BIGINT), 1)]",
    "element_at($1, greatest(CAST(ceil(size($1) * share) AS INT), 1))",
)
for _name, _bind in (("percentile_cont", _bind_continuous), ("percentile_disc", _bind_discrete)):
    _within_group(_name, _bind, _percentile_label)
    composite_aggregate(_without_order).register(_name)
