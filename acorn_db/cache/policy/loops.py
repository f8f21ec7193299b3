"""Notices that a program is looping: each plan extends the last with a step of the same shape."""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Container, Sequence

from acorn_db.datatypes.classes import NumericType
from acorn_db.ir.expr import AggregateCall, Call, Expr, Literal, Ref, Trait, subexpressions
from acorn_db.ir.plan import Aggregate, Identified, Limit, Plan, Select, Union, operators
from acorn_db.ir.walk import postorder

SHAPE_DEPTH = 3
"""Enough levels to tell a step from the other operators of its round, and few enough to end within the round."""
WIDEST_COPIED_SCAN = 8
MAX_IDLE_GUESSES = 2


class Loops:
    def __init__(self) -> None:
        self._seen: weakref.WeakSet[Plan] = weakref.WeakSet()
        self._step_shapes: set[int] = set()
        self._idle_guesses = 0

    def worth_keeping(self, plan: Plan, kept: Container[Plan]) -> set[Plan]:
        """The new steps in an action's plan, as the user built it, and the frames that each round reads anew."""
        carried: list[Plan] = []

        def new_children(operator: Plan) -> Sequence[Plan]:
            if operator in kept or operator in self._seen:
                carried.append(operator)
                return ()
            return operator.children

        new = [operator for operator in postorder([plan], new_children) if operator not in carried]
        self._seen.update(new)
        # A step is built on its like. Two queries that only resemble each other are no loop.
        shapes_below = {operator: {_shape(operator)} for operator in carried}
        for operator in new:
            shapes_below[operator] = set().union(*(shapes_below[child] for child in operator.children))
        candidates = [operator for operator in new if shapes_below[operator]]
        self._step_shapes |= {_shape(operator) for operator in candidates if _shape(operator) in shapes_below[operator]}
        steps = {operator for operator in candidates if _shape(operator) in self._step_shapes}
        if not steps:
            guess = _likely_first_round(plan, new) if self._idle_guesses < MAX_IDLE_GUESSES else set()
            self._idle_guesses += bool(guess)
            return guess
        self._idle_guesses = 0
        invariants = [
            o for o in carried if o not in kept and _shape(o) not in self._step_shapes and _is_worth_a_copy(o)
        ]
        # Of several rounds without an action between them, only the last is needed again.
        latest = {_shape(step): step for step in sorted(steps, key=lambda step: step.height)}
        return {*latest.values(), *invariants}


def _likely_first_round(plan: Plan, new: Sequence[Plan]) -> set[Plan]:
    """A round ends in one figure about its state: a few numbers, from joining a frame to an aggregate of that frame.

    Without this guess, a loop is noticed in its second round, which has to compute the first again.
    """
    while isinstance(plan, Select | Limit) and len(plan.inputs) == 1:
        plan = plan.inputs[0]
    if not isinstance(plan, Aggregate) or plan.keys:
        return set()
    state = plan.child
    while isinstance(state, Select) and len(state.inputs) == 1 and state.outputs == state.inputs[0].columns:
        state = state.inputs[0]
    if len(state.columns) > WIDEST_COPIED_SCAN or not all(isinstance(c.type, NumericType) for c in state.columns):
        return set()
    below = list(operators(state))
    joins = any(len(operator.inputs) > 1 and not isinstance(operator, Union) for operator in below)
    readers = Counter(source for operator in below for source in operator.inputs)
    shared = [source for source, count in readers.items() if count > 1]
    if state not in new or not (joins and shared and any(isinstance(operator, Aggregate) for operator in below)):
        return set()
    return {state, *(source for source in shared if source.inputs and _is_worth_a_copy(source))}


def _is_worth_a_copy(plan: Plan) -> bool:
    # The conditions of a product come above it, as in `FROM a, b WHERE`.
    is_product = isinstance(plan, Select) and len(plan.inputs) > 1 and not plan.predicates
    if is_product or plan.traits & Trait.UNCACHEABLE:
        return False
    leaves_only = all(
        isinstance(operator, Select | Identified) and len(operator.inputs) == 1
        for operator in operators(plan)
        if operator.inputs
    )
    if not leaves_only or plan.traits & Trait.UDF:
        return True
    return bool(plan.scans) and len(plan.columns) <= WIDEST_COPIED_SCAN


def _shape(plan: Plan, depth: int = SHAPE_DEPTH) -> int:
    """The top of a plan without its constants, which may change from round to round."""
    if (_shape, depth) not in plan.memo:
        own = [_outline(part) for part in subexpressions(e for e in plan.expressions if type(e) is not Ref)]
        below = [_shape(source, depth - 1) for source in plan.inputs] if depth > 1 else []
        plan.memo[_shape, depth] = hash(
            (type(plan), depth == SHAPE_DEPTH and len(plan.columns), *filter(None, own), *below)
        )
    shape: int = plan.memo[_shape, depth]
    return shape


def _outline(expr: Expr) -> object:
    if isinstance(expr, Literal):
        return None
    return (
        expr.name if isinstance(expr, Call | AggregateCall) else (expr.index,) if isinstance(expr, Ref) else type(expr)
    )
