"""Detects that a program is looping: each plan extends the previous one with a step of the same shape."""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Container, Sequence

from acorn_db.datatypes.classes import NumericType
from acorn_db.ir.expr import AggregateCall, Call, Expr, Literal, Ref, Trait, subexpressions
from acorn_db.ir.plan import Aggregate, Identified, Limit, Plan, Select, Union, operators
from acorn_db.ir.walk import postorder

SHAPE_DEPTH = 3
"""How many levels a shape covers: enough to tell a step from its round's other operators, yet within one round."""
WIDEST_COPIED_SCAN = 8
"""The most columns that a plain scan, or a guessed first step, may have and still be stored."""
MAX_WRONG_GUESSES = 2
"""After this many wrong guesses in a row, first rounds are no longer guessed."""


class Loops:
    """Remembers a session's operators, to recognise the steps of its loops."""

    def __init__(self) -> None:
        self._seen: weakref.WeakSet[Plan] = weakref.WeakSet()
        self._step_shapes: set[int] = set()
        self._wrong_guesses = 0

    def worth_keeping(self, plan: Plan, kept: Container[Plan]) -> set[Plan]:
        """The frames of `plan` to store: the new steps of a loop, and the inputs that every round reads again.

        `plan` is as the user built it. `kept` holds the frames that are stored already.
        """
        earlier: list[Plan] = []

        def new_children(operator: Plan) -> Sequence[Plan]:
            if operator in kept or operator in self._seen:
                earlier.append(operator)
                return ()
            return operator.children

        new = [operator for operator in postorder([plan], new_children) if operator not in earlier]
        self._seen.update(new)
        # A step is built on an earlier operator of the same shape. Queries that only resemble each other are no loop.
        shapes_below = {operator: {_shape(operator)} for operator in earlier}
        for operator in new:
            shapes_below[operator] = set().union(*(shapes_below[child] for child in operator.children))
        candidates = [operator for operator in new if shapes_below[operator]]
        self._step_shapes |= {_shape(operator) for operator in candidates if _shape(operator) in shapes_below[operator]}
        steps = {operator for operator in candidates if _shape(operator) in self._step_shapes}
        if not steps:
            if self._wrong_guesses >= MAX_WRONG_GUESSES:
                return set()
            guess = _likely_first_round(plan, new)
            if guess:
                self._wrong_guesses += 1
            return guess
        self._wrong_guesses = 0
        invariants = [
            operator
            for operator in earlier
            if operator not in kept and _shape(operator) not in self._step_shapes and _is_worth_a_copy(operator)
        ]
        # Of several rounds without an action between them, only the last is needed again.
        latest = {_shape(step): step for step in sorted(steps, key=lambda step: step.height)}
        return {*latest.values(), *invariants}


def _likely_first_round(plan: Plan, new: Sequence[Plan]) -> set[Plan]:
    """The frames to store if `plan` looks like the first round of a loop, and otherwise none.

    Such a round asks for one total of its state. The state is a few numeric columns, made by joining a frame to an
    aggregate of that frame. Without this guess, a loop is detected in its second round, which computes the first again.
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
    """Whether a frame that every round reads is worth storing: it does real work, or is a narrow scan."""
    # A cross product is not stored, because its conditions come above it, as in `FROM a, b WHERE ...`.
    is_product = isinstance(plan, Select) and len(plan.inputs) > 1 and not plan.predicates
    if is_product or plan.traits & Trait.UNCACHEABLE:
        return False
    is_plain_scan = all(
        isinstance(operator, Select | Identified) and len(operator.inputs) == 1
        for operator in operators(plan)
        if operator.inputs
    )
    if not is_plain_scan or plan.traits & Trait.UDF:
        return True
    return bool(plan.scans) and len(plan.columns) <= WIDEST_COPIED_SCAN


def _shape(plan: Plan, depth: int = SHAPE_DEPTH) -> int:
    """A hash of the top levels of `plan`, without its constants, which may change from round to round."""
    if (_shape, depth) not in plan.memo:
        own = [_without_constants(part) for part in subexpressions(e for e in plan.expressions if type(e) is not Ref)]
        below = [_shape(source, depth - 1) for source in plan.inputs] if depth > 1 else []
        width = len(plan.columns) if depth == SHAPE_DEPTH else 0
        plan.memo[_shape, depth] = hash((type(plan), width, *filter(None, own), *below))
    shape: int = plan.memo[_shape, depth]
    return shape


def _without_constants(expr: Expr) -> object:
    """What one node of an expression adds to a shape. A literal adds nothing."""
    if isinstance(expr, Literal):
        return None
    if isinstance(expr, Call | AggregateCall):
        return expr.name
    if isinstance(expr, Ref):
        return (expr.index,)
    return type(expr)
