"""Rules that fuse stacked operators into one."""

from __future__ import annotations

from collections.abc import Sequence

from acorn_db.ir.expr import Expr, Ref, Trait, positions, subexpressions, substitute, traits_of
from acorn_db.ir.plan import Limit, Plan, Select, Sort, Union, joined_columns, project

MAX_INPUTS = 16
MAX_PREDICATES = 64
MAX_DEPTH = 20
MAX_SIZE = 400
"""A `Select` stops growing at these bounds, so that each step of a long chain costs the same."""


def merge_selects(plan: Plan) -> Plan | None:
    """Fuse filters, projections and inner joins with those below them."""
    if not isinstance(plan, Select) or traits_of(plan.expressions) & Trait.IMMOVABLE:
        return None
    for position, inner in enumerate(plan.inputs):
        if isinstance(inner, Select) and _may_merge(plan, position, inner) and _stays_modest(plan, position, inner):
            return inlined(plan, position, inner)
    return None


def _may_merge(outer: Select, position: int, inner: Select) -> bool:
    """Whether fusing `inner` into `outer` keeps what runs on which rows."""
    own = traits_of(inner.expressions)
    if own & Trait.IMMOVABLE:
        return False
    if len(outer.inputs) == 1:
        return True
    # Above a join, a UDF would be called once for each pair of rows.
    if own & Trait.UDF or len(outer.inputs) + len(inner.inputs) - 1 > MAX_INPUTS:
        return False
    # A join that is joined to itself is computed once. Flattened, a loop of such steps would double each time.
    return len(inner.inputs) == 1 or not _same_joins(outer, position)


def _same_joins(outer: Select, position: int) -> list[int]:
    """The positions of the other inputs that are the same join, but perhaps for their columns or further filters."""
    inner = outer.inputs[position]
    return [at for at, other in enumerate(outer.inputs) if at != position and other.inputs == inner.inputs]


def inlined(outer: Select, position: int, inner: Select) -> Select:
    """`outer` over the inputs of `inner`, which is its input at `position`."""
    inputs = (*outer.inputs[:position], *inner.inputs, *outer.inputs[position + 1 :])
    if len(outer.inputs) == 1:
        predicates, values = inner.predicates, inner.outputs
    else:
        columns = joined_columns(inputs)
        start = sum(len(source.columns) for source in outer.inputs[:position])
        end = start + sum(len(source.columns) for source in inner.inputs)
        predicates = substitute(inner.predicates, columns[start:end])
        values = (*columns[:start], *substitute(inner.outputs, columns[start:end]), *columns[end:])
    return Select(inputs, predicates + substitute(outer.predicates, values), substitute(outer.outputs, values))


def _stays_modest(outer: Select, position: int, inner: Select) -> bool:
    """Whether fusing keeps the expressions within the bounds. What the user wrote may itself be past them."""
    counts = len(outer.predicates), len(inner.predicates)
    if all(counts) and sum(counts) > MAX_PREDICATES:
        return False
    start = sum(len(source.columns) for source in outer.inputs[:position])
    for expr in outer.expressions:
        if type(expr) is not Ref:
            read = [inner.outputs[at] for at in positions(expr.columns >> start) if at < len(inner.outputs)]
            depth, size = max([e.depth for e in read], default=1), max([e.size for e in read], default=1)
            if depth > 1 and (
                expr.depth + depth > MAX_DEPTH or _fused_size(expr, inner, start) > max(MAX_SIZE, expr.size + size)
            ):
                return False
    return True


def _fused_size(expr: Expr, inner: Select, start: int) -> int:
    """The size that `expr` would have with the outputs of `inner` written out in it."""
    sizes: dict[Expr, int] = {}
    for part in subexpressions([expr]):
        if isinstance(part, Ref) and 0 <= part.index - start < len(inner.outputs):
            sizes[part] = inner.outputs[part.index - start].size
        else:
            sizes[part] = 1 + sum(sizes[child] for child in part.children)
    return sizes[expr]


def share_repeated_join(plan: Plan) -> Plan | None:
    """Give both sides of a self-join one input with the columns of both, so that it is computed once."""
    if not isinstance(plan, Select):
        return None
    for position, one in enumerate(plan.inputs):
        for at in _same_joins(plan, position) if len(one.inputs) > 1 else ():
            other = plan.inputs[at]
            if isinstance(one, Select) and isinstance(other, Select) and one is not other and _can_share(one, other):
                return _sharing(plan, {position: one, at: other})
    return None


def _can_share(one: Select, other: Select) -> bool:
    """Whether one input may compute the outputs of both sides."""
    # Each side's outputs will be computed on the other's rows too.
    risks = Trait.IMMOVABLE | Trait.UDF | (0 if one.predicates == other.predicates else Trait.FALLIBLE)
    # Filters sink back into a join of the greatest width.
    return len(one.inputs) < MAX_INPUTS and not traits_of(one.expressions + other.expressions) & risks


def _sharing(plan: Select, sides: dict[int, Select]) -> Plan:
    """`plan` with the two `sides` reading one shared input."""
    one, other = sides.values()
    common = tuple(predicate for predicate in one.predicates if predicate in other.predicates)
    needed = dict.fromkeys(e for side in (one, other) for e in side.expressions if e in side.outputs or e not in common)
    shared = Select(one.inputs, common, tuple(needed))
    column: dict[Expr, Expr] = dict(zip(needed, shared.columns, strict=True))
    for position, side in sides.items():
        rest = tuple(column[predicate] for predicate in side.predicates if predicate not in common)
        plan = inlined(plan, position, Select((shared,), rest, tuple(column[output] for output in side.outputs)))
    return plan


def drop_identity(plan: Plan) -> Plan | None:
    """Remove a projection that changes nothing."""
    match plan:
        case Select((child,), (), outputs) if outputs == child.columns:
            return child
    return None


def merge_limits(plan: Plan) -> Plan | None:
    """Fuse a limit with the limit below it."""
    match plan:
        case Limit(Limit(child, available, skipped), count, offset):
            left = None if available is None else max(available - offset, 0)
            return Limit(child, min((n for n in (left, count) if n is not None), default=None), skipped + offset)
    return None


def limit_before_projecting(plan: Plan) -> Plan | None:
    """Move a limit below a projection, to bring it next to its sort or to spare a UDF the other rows."""
    match plan:
        case Limit(Select((child,), (), outputs)) if not traits_of(outputs) & Trait.IMMOVABLE:
            if isinstance(child, Sort | Limit) or traits_of(outputs) & Trait.PYTHON:
                return project(plan.replace(child=child), outputs)
    return None


def flatten_unions(plan: Plan) -> Plan | None:
    """Fuse a union with the unions among its inputs."""
    if not isinstance(plan, Union) or not any(isinstance(source, Union) for source in plan.inputs):
        return None
    inputs: Sequence[Plan] = [part for s in plan.inputs for part in (s.inputs if isinstance(s, Union) else [s])]
    return Union(tuple(inputs)) if len(inputs) <= MAX_INPUTS else None
