"""Cuts a plan into stages wherever one statement cannot hold it, or would be slow."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection

from acorn_db.ir.expr import Trait
from acorn_db.ir.plan import Limit, MapBatches, Numbered, Plan, Stored, operators, replace_operators, stored_like
from acorn_db.ir.stages import Cut, Stage, Stages, StatementLimits, StatementSettings
from acorn_db.optimizer.physical.numbering import is_numbered_by_one_thread, number_at_leaves, over_first_rows

_numbers = itertools.count(1)
"""Across sessions, so that a table's name in a plan means one table."""


def split_into_stages(
    plan: Plan, limits: StatementLimits, allowed: Collection[Cut], is_large: Callable[[Plan], bool]
) -> Stages:
    """The stages of `plan`. Of the optional cuts, only those in `allowed` are made."""
    fits = plan.height <= limits.height and limits.operators is None and limits.settings_of is None
    if fits and not plan.traits & (Trait.PYTHON | Trait.NUMBERED):
        return Stages.of(plan)
    splitter = _Splitter(limits, allowed, is_large)
    last = splitter.split(plan)
    return Stages(plan, number_at_leaves(last), tuple(splitter.stages), splitter.settings[last])


class _Splitter:
    def __init__(self, limits: StatementLimits, allowed: Collection[Cut], is_large: Callable[[Plan], bool]) -> None:
        self._limits = limits
        self._allowed = allowed
        self._is_large = is_large
        self.stages: list[Stage] = []
        self.settings: dict[Plan, StatementSettings] = {}
        """What each operator and all below it need, as far as they are in one statement."""
        self._paths: dict[Plan, int] = {}

    def split(self, root: Plan) -> Plan:
        """Add the stages that `root` needs, and return what is left of it."""
        if root.traits & Trait.NUMBERED:
            root = replace_operators(root, self._first_rows)
            root = replace_operators(root, self._numbered_in_a_table)
        rest: dict[Plan, Plan] = {}
        for operator in operators(root):
            plan = self._over_children(operator, rest)
            if isinstance(plan, MapBatches):
                plan = self._stage(plan.child, Cut.PYTHON, operator=plan)
            elif operator is not root and self._is_too_deep(plan):
                plan = self._stage(plan, Cut.DEPTH)
            rest[operator] = plan
        return rest[root]

    def _over_children(self, operator: Plan, rest: dict[Plan, Plan]) -> Plan:
        """`operator` over what is left of its children. A child that needs other settings becomes a stage."""
        settings = dict(self._limits.settings_of(operator)) if self._limits.settings_of else {}
        for child in operator.children:
            if any(settings.get(key, value) != value for key, value in self.settings[rest[child]].items()):
                rest[child] = self._stage(rest[child], Cut.SETTINGS)
            settings |= self.settings[rest[child]]
        plan = operator.with_children(rest.__getitem__)
        self.settings[plan] = settings
        self._paths[plan] = 1 + sum(self._paths[child] for child in plan.children)
        return plan

    def _is_too_deep(self, plan: Plan) -> bool:
        if Cut.DEPTH not in self._allowed or plan.traits & Trait.CORRELATED:
            return False
        most = self._limits.operators
        return plan.height >= self._limits.height or (most is not None and self._paths[plan] >= most)

    def _first_rows(self, plan: Plan) -> Plan | None:
        if Cut.FIRST_ROWS not in self._allowed or not isinstance(plan, Limit) or plan.height > self._limits.height:
            return None
        attempt = over_first_rows(plan, self._is_large)
        return None if attempt is None else self._stage(attempt, Cut.FIRST_ROWS, rows=attempt.count or 0)

    def _numbered_in_a_table(self, plan: Plan) -> Plan | None:
        if Cut.NUMBERING in self._allowed and isinstance(plan, Numbered):
            if is_numbered_by_one_thread(plan) and self._is_large(plan):
                return Numbered(self._stage(plan.child, Cut.NUMBERING))
        return None

    def _stage(self, plan: Plan, cut: Cut, *, rows: int = 0, operator: MapBatches | None = None) -> Stored:
        table = stored_like(operator or plan, f"stage_{next(_numbers)}", rows)
        self.stages.append(Stage(number_at_leaves(plan), table, cut, self.settings.get(plan, {}), operator))
        self.settings[table], self._paths[table] = {}, 1
        return table
