"""The normal form in which plans are compared: the block.

A block is a `Select`: filters, projections and inner joins over inputs that are compared only by identity. In a
canonical plan, filters are pushed down as far as they go. In a block, filters and projections are pulled up as far as
they go, so that an outer join or a window is the same input however it was filtered. Blocks are never run.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar, cast

from acorn_db.ir.expr import TRUE, Expr, Ref, Trait, rewrite, substitute, traits_of
from acorn_db.ir.node import by_digest
from acorn_db.ir.plan import (
    Aggregate,
    Generate,
    Join,
    JoinKind,
    Limit,
    Numbered,
    Plan,
    Select,
    SetOperation,
    Sort,
    Union,
    Window,
    joined_columns,
    spans,
)
from acorn_db.ir.udf import TranslatedCall, Udf, UdfCall
from acorn_db.ir.walk import memoised, postorder
from acorn_db.optimizer.rules.merge_operators import MAX_INPUTS, inlined
from acorn_db.optimizer.rules.push_down_filters import is_exact
from acorn_db.optimizer.rules.simplify_expressions import in_order, is_null_without, simplified

E = TypeVar("E", bound=Expr)

_MAX_SIZE = 2_000
"""The largest expression, in nodes, that merging blocks may produce."""
_MAX_PREDICATES = 200
_MAX_WIDTH = 500
"""The most columns that the derived inputs of a merged join may have."""


def block_of(plan: Plan) -> Select:
    """The block that gives the rows of `plan`. A translated UDF that cannot raise is replaced by its match form."""
    return memoised(plan, _inputs, _block_before_running)


def block_of_finished(plan: Plan) -> Select:
    """The block of a plan that has run without an error.

    A translated UDF that could have raised, but did not, is replaced by its match form too.
    """
    if plan.traits & Trait.PYTHON:
        return memoised(plan, _inputs, _block_after_running)
    return block_of(plan)


def grouping_of(aggregate: Aggregate) -> Select:
    """The block of the rows that `aggregate` groups, with its keys and measures as outputs.

    `aggregate` must be an input of a block.
    """
    source = aggregate.child
    if isinstance(source, Select) and source.outputs == joined_columns(source.inputs):
        return source.replace(outputs=aggregate.expressions)
    return Select((source,), (), aggregate.expressions)


def _inputs(plan: Plan) -> Sequence[Plan]:
    return plan.inputs


def _block_before_running(plan: Plan, inputs: list[Select]) -> Select:
    return _block(_with_match_forms(plan, lambda guard: guard is TRUE), inputs)


def _block_after_running(plan: Plan, inputs: list[Select]) -> Select:
    return _block(_with_match_forms(plan, lambda guard: True), inputs)


def anonymous(udf: Udf) -> Udf:
    """`udf` without its name and location, so that equal functions match wherever they were written."""
    return udf.replace(name="", location=None)


def match_forms_in(exprs: Sequence[Expr], accept: Callable[[Expr], bool]) -> tuple[Expr, ...]:
    """`exprs` with each translated UDF replaced by its match form, if `accept` takes that form's guard.

    The UDF calls that remain are made anonymous.
    """

    def replace(expr: Expr) -> Expr | None:
        if not isinstance(expr, UdfCall | TranslatedCall):
            return None if expr.traits & Trait.UDF else expr
        args = rewrite(expr.args, replace)
        if isinstance(expr, TranslatedCall) and expr.match_form and accept(expr.match_form.guard):
            return substitute([expr.match_form.value], args)[0]
        return expr.replace(udf=anonymous(expr.udf), args=args)

    return rewrite(exprs, replace)


def _with_match_forms(plan: Plan, accept: Callable[[Expr], bool]) -> Plan:
    if traits_of(plan.expressions) & Trait.UDF:
        return plan.with_expressions(match_forms_in(plan.expressions, accept))
    return plan


def _block(plan: Plan, inputs: list[Select]) -> Select:
    """The block of one operator, given the blocks of its inputs."""
    opaque: Plan
    if not traits_of(plan.expressions) & Trait.NONDETERMINISTIC:
        match plan:
            case Select() if not traits_of(plan.expressions) & Trait.POSITIONAL:
                return _flattened(plan, inputs)
            case Join():
                return _lift_join(plan, *inputs)
            case Window():
                return _lift_window(plan, *inputs)
            case Aggregate():
                return _lift_aggregate(plan, *inputs)
            case Sort(_, keys):
                (rows,) = inputs
                return rows.replace(inputs=(Sort(_filtered_inputs(rows, ()), _over_inputs(keys, rows)),))
            case Numbered():
                (rows,) = inputs
                opaque = Numbered(_filtered_inputs(rows, ()))
                return Select((opaque,), rows.predicates, (*rows.outputs, opaque.columns[-1]))
            case Generate(_, arrays, outer):
                (rows,) = inputs
                opaque = Generate(_filtered_inputs(rows, ()), _over_inputs(arrays, rows), outer)
                return Select((opaque,), rows.predicates, (*rows.outputs, *opaque.columns[-len(arrays) :]))
            case Union() | SetOperation():
                return _lift_shared_filters(plan, inputs)
            case Limit():
                (rows,) = inputs
                return Select((plan.replace(child=_filtered_inputs(rows, rows.predicates)),), (), rows.outputs)
    opaque = _with_inputs(plan, inputs)
    return Select((opaque,), (), opaque.columns)


def _with_inputs(plan: Plan, inputs: Iterable[Plan]) -> Plan:
    remaining = iter(inputs)
    return plan.mapped(Plan, lambda _: next(remaining))


def _filtered_inputs(block: Select, predicates: Sequence[Expr]) -> Plan:
    """The rows of the block's inputs that pass `predicates`, with all their columns."""
    if len(block.inputs) == 1 and not predicates:
        return block.inputs[0]
    return Select(block.inputs, tuple(sorted(predicates, key=by_digest)), joined_columns(block.inputs))


def _over_inputs(exprs: Sequence[E], block: Select) -> tuple[E, ...]:
    """`exprs`, which read the outputs of `block`, rewritten to read the columns of its inputs.

    Sort keys, aggregate calls and window functions keep their class.
    """
    return cast(tuple[E, ...], tuple(map(simplified, substitute(exprs, block.outputs))))


def _flattened(plan: Select, inputs: Sequence[Select]) -> Select:
    """The block of a `Select`: the blocks of its inputs are merged into it, as far as the limits on size allow."""
    flat = plan.replace(inputs=tuple(inputs))
    for position in reversed(range(len(inputs))):
        wider = inlined(flat, position, inputs[position])
        largest = max([expr.size for expr in wider.expressions], default=0)
        # A window or an outer join outputs all the columns below it, so a chain of their self-joins doubles in width.
        if len(wider.inputs) > 1 and sum(len(source.columns) for source in wider.inputs if source.inputs) > _MAX_WIDTH:
            continue
        if len(wider.inputs) <= MAX_INPUTS and largest <= _MAX_SIZE and len(wider.predicates) <= _MAX_PREDICATES:
            flat = wider
    return with_sorted_inputs(flat)


def with_sorted_inputs(block: Select) -> Select:
    """`block` with its inputs sorted by digest, so that the order of its joins makes no difference."""
    return in_sequence(block, sorted(range(len(block.inputs)), key=lambda position: block.inputs[position].digest))


def in_sequence(block: Select, order: Sequence[int]) -> Select:
    """`block` with its inputs in another order, and its expressions simplified."""
    predicates, outputs = block.predicates, block.outputs
    inputs = tuple(block.inputs[position] for position in order)
    if list(order) != sorted(order):
        columns = joined_columns(inputs)
        starts = dict(zip(order, (start for start, _ in spans(inputs)), strict=True))
        moved: list[Expr] = []
        for position, source in enumerate(block.inputs):
            moved += columns[starts[position] : starts[position] + len(source.columns)]
        predicates, outputs = substitute(predicates, moved), substitute(outputs, moved)
    return Select(inputs, in_order(predicates), tuple(map(simplified, outputs)))


def _lift_join(join: Join, left: Select, right: Select) -> Select:
    """The block of an outer, semi or anti join.

    Filters are pulled up from the side whose rows are all kept. Projections are pulled up if they give NULL for a
    row that is padded with NULLs.
    """
    full = join.kind is JoinKind.FULL
    if full:
        left = _safe_to_pad(left)
    if full or join.kind is JoinKind.LEFT:
        right = _safe_to_pad(right)
    sides = (
        _filtered_inputs(left, left.predicates if full else ()),
        _filtered_inputs(right, right.predicates if full else ()),
    )
    width = len(sides[0].columns)
    # A full join is symmetric, so its sides are put in a fixed order.
    if full and sides[0].digest > sides[1].digest:
        sides, width = (sides[1], sides[0]), len(sides[1].columns)
        columns = joined_columns(sides)
        values = (*substitute(left.outputs, columns[width:]), *right.outputs)
    else:
        columns = joined_columns(sides)
        values = (*left.outputs, *substitute(right.outputs, columns[width:]))
    conditions = substitute(join.conditions, values)
    if not full:
        conditions += substitute(right.predicates, columns[width:])
    opaque = Join(join.kind, *sides, tuple(sorted(in_order(conditions), key=by_digest)))
    outputs = substitute(values[: len(join.columns)], opaque.columns)
    return Select((opaque,), () if full else left.predicates, outputs)


def _safe_to_pad(block: Select) -> Select:
    """`block`, made an opaque input unless each of its outputs is NULL when all its input columns are."""
    if all(is_null_without(output, -1) for output in block.outputs):
        return block
    return Select((block,), (), block.columns)


def _lift_shared_filters(plan: Plan, inputs: Sequence[Select]) -> Select:
    """The block of a set operation. A filter that every input applies to the same output columns is pulled up."""
    usable = [c for c in plan.columns if isinstance(plan, Union) or is_exact(c.type)]
    as_outputs: list[dict[Expr, Expr]] = []
    for rows in inputs:
        column: dict[Expr, Expr] = {rows.outputs[c.index]: c for c in usable if rows.outputs[c.index].columns}
        liftable = [p for p in rows.predicates if not p.traits and depends_only_on(p, set(column))]
        as_outputs.append(dict(zip(liftable, rewrite(liftable, column.get), strict=True)))
    shared = set.intersection(*(set(lifted.values()) for lifted in as_outputs))
    unfiltered = [
        rows.replace(predicates=tuple(p for p in rows.predicates if lifted.get(p) not in shared))
        for rows, lifted in zip(inputs, as_outputs, strict=True)
    ]
    if isinstance(plan, SetOperation) and plan.intersect and len(usable) == len(plan.columns):
        unfiltered.sort(key=by_digest)
    opaque = _with_inputs(plan, unfiltered)
    return Select((opaque,), in_order(shared), opaque.columns)


def _lift_window(window: Window, rows: Select) -> Select:
    """The block of a window. A filter on the partition keys is pulled up, as it removes only whole partitions."""
    functions = [
        f.replace(partition=tuple(sorted(f.partition, key=by_digest))) for f in _over_inputs(window.functions, rows)
    ]
    keys = set.intersection(*({key for key in function.partition if is_exact(key.type)} for function in functions))
    lifted = tuple(predicate for predicate in rows.predicates if depends_only_on(predicate, keys))
    source = _filtered_inputs(rows, [predicate for predicate in rows.predicates if predicate not in lifted])
    ordered = sorted(set(functions), key=by_digest)
    opaque = Window(source, tuple(ordered))
    values = (opaque.columns[len(source.columns) + ordered.index(function)] for function in functions)
    return Select((opaque,), lifted, (*rows.outputs, *values))


def depends_only_on(expr: Expr, known: set[Expr]) -> bool:
    """Whether `expr` reads columns only through the expressions in `known`."""
    found = postorder([expr], lambda part: () if part in known else part.children)
    return not any(isinstance(part, Ref) and part not in known for part in found)


def _lift_aggregate(aggregate: Aggregate, rows: Select) -> Select:
    """The block of an aggregate. Without grouping sets, its keys and measures are sorted and made distinct."""
    keys, measures = _over_inputs(aggregate.keys, rows), _over_inputs(aggregate.measures, rows)
    source = _filtered_inputs(rows, rows.predicates)
    if aggregate.sets:
        opaque = Aggregate(source, keys, measures, aggregate.sets)
        return Select((opaque,), (), opaque.columns)
    opaque = Aggregate(source, tuple(sorted(set(keys), key=by_digest)), tuple(sorted(set(measures), key=by_digest)))
    column = dict(zip(opaque.expressions, opaque.columns, strict=True))
    return Select((opaque,), (), tuple(column[expr] for expr in keys + measures))
