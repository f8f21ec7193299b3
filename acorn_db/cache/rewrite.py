"""One pass down a canonical plan: read entries where they serve, and store what the settings wants on the way."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from acorn_db.cache.matching.lookup import CacheMatch, Order
from acorn_db.cache.matching.normal_form import anonymous
from acorn_db.cache.matching.sub_joins import splits, stored_subsets, with_calls_below
from acorn_db.cache.policy.admission import Proposal, for_always
from acorn_db.cache.policy.plan_context import PlanContext
from acorn_db.cache.usage import CacheUsage
from acorn_db.ir.expr import Ref, Trait, rewrite, traits_of
from acorn_db.ir.node import by_digest
from acorn_db.ir.plan import Aggregate, Plan, Scan, Select, operators, replace_operators
from acorn_db.ir.udf import UdfCall, udf_calls, with_udf_calls
from acorn_db.ir.walk import Step, each, run
from acorn_db.optimizer.canonicalize import canonical
from acorn_db.optimizer.rules.prune_columns import pruned


def rewritten(root: Plan, usage: CacheUsage, *, keeping: bool, in_order: bool = False) -> Plan:
    if usage.settings.admission == "never":
        return root
    usual = Order.USUAL if usage.settings.admission == "auto" else Order.ANY
    return canonical(run(_Rewriting(root, usage, keeping, Order.EXACT if in_order else usual).serve(root)))


class _Rewriting:
    def __init__(self, root: Plan, usage: CacheUsage, keeping: bool, order: Order) -> None:
        self._root = root
        self._usage = usage
        self._admission = usage.settings.admission if keeping else "never"
        self._context = PlanContext(root, order)
        as_they_are = () if usage.cache.executor.capabilities.has_row_identity else self._context.under_random_values
        self._served: dict[Plan, Plan] = {plan: plan for plan in as_they_are}
        self._asked_for: set[Plan] = set()
        """Files of which some rows were looked for in vain. No entry can then hold all of them."""

    def serve(self, plan: Plan) -> Step[Plan]:
        if plan not in self._served:
            answer = None if plan in self._asked_for else self._find(plan)
            is_outgrown = answer is not None and (answer.reads_new_files or _calls_python(answer.plan))
            served = (
                (is_outgrown and (yield self._store_for(plan, outgrown=True)))
                or (answer and self._read(answer))
                or (yield self._store_for(plan))
                or self._from_operands(plan)
                or (yield self._from_parts(plan))
            )
            served = yield self._with_subqueries_served(served, plan)
            if self._admission == "always" and (plan is self._root or isinstance(plan, Aggregate)):
                if not plan.traits & Trait.UNCACHEABLE and not self._usage.holds(plan):
                    entry = self._usage.store(plan, lambda: served)
                    served = entry.table if entry else served
            self._served[plan] = served
        return self._served[plan]

    def _with_subqueries_served(self, served: Plan, asked: Plan) -> Step[Plan]:
        """What is applied on top of an entry may still hold subqueries of the plan that was asked for."""
        if not served.traits & Trait.SUBQUERY:
            return served
        left = _subqueries(served) & _subqueries(asked)
        yield each(map(self.serve, sorted(left, key=by_digest)))
        return replace_operators(served, lambda operator: self._served[operator] if operator in left else None)

    def _answer(self, plan: Plan, *, must_not_fail: bool = False) -> Plan | None:
        answer = self._find(plan)
        if answer is None or (must_not_fail and answer.plan.traits & Trait.FALLIBLE):
            return None
        return self._read(answer)

    def _find(self, plan: Plan) -> CacheMatch | None:
        return self._usage.lookup.answer(plan, self._context.order_of(plan))

    def _read(self, answer: CacheMatch) -> Plan:
        answer = replace(answer, plan=_with_named_udfs(answer.plan, answer.asked))
        self._usage.read(answer)
        return answer.plan

    def _from_operands(self, plan: Plan) -> Plan | None:
        """An entry may hold what an aggregate computes from each row, such as `upper(city)`, and lack `city`."""
        if not isinstance(plan, Aggregate) or traits_of(plan.expressions) & (Trait.IMMOVABLE | Trait.SUBQUERY):
            return None
        args = (arg for measure in plan.measures for arg in (*measure.args, *(key.child for key in measure.order)))
        operands = tuple(dict.fromkeys(operand for operand in (*plan.keys, *args) if operand.columns))
        if all(isinstance(operand, Ref) for operand in operands) or any(measure.where for measure in plan.measures):
            return None
        rows = self._answer(Select((plan.child,), (), operands))
        if rows is None:
            return None
        column = dict(zip(operands, rows.columns, strict=True))
        return plan.with_expressions(rewrite(plan.expressions, column.get)).replace(child=rows)

    def _with_udf_results(self, plan: Plan) -> Plan:
        """An entry may hold the results of the UDFs that a sort or a window calls, or a projection of a left join."""
        if not traits_of(plan.expressions) & Trait.PYTHON or not (split := with_calls_below(plan)):
            return plan
        calls, rest = split
        if (rows := self._answer(calls, must_not_fail=True)) is None:
            return plan
        self._served[rows] = rows
        return replace_operators(rest, {calls: rows}.get)

    def _from_parts(self, plan: Plan) -> Step[Plan]:
        """A join reads entries for as many of its inputs as it can."""
        plan = self._with_udf_results(plan)
        while isinstance(plan, Select) and len(plan.inputs) > 1 and not traits_of(plan.expressions) & Trait.IMMOVABLE:
            parts = (part for chosen in stored_subsets(plan, self._usage.cache.memory) for part in splits(plan, chosen))
            answered = ((part, self._answer(part.rows, must_not_fail=part.only_as_stored)) for part in parts)
            found = next(((part, served) for part, served in answered if served), None)
            if found is None:
                break
            part, served = found
            self._served[served] = served
            plan = part.rest.with_input(0, served)
        if isinstance(plan, Select) and not plan.traits & (Trait.IMMOVABLE | Trait.UNCACHEABLE):
            self._asked_for.update(source for source in plan.inputs if isinstance(source, Scan))
        # Filters do not sink into a subquery, so what is stored for one may serve the inputs too.
        yield each(map(self.serve, (*plan.children[len(plan.inputs) :], *plan.inputs)))
        return plan.with_children(self._served.__getitem__)

    def _store_for(self, plan: Plan, *, outgrown: bool = False) -> Step[Plan | None]:
        """Store something that serves `plan`, and is likely to serve later plans too.

        If `outgrown`, entries answer the plan but for new files or a Python function, and what they hold is read.
        """
        usage = self._usage
        for proposal in self._refreshes(plan) if outgrown else self._proposals(plan):
            wider = plan if proposal.plan is plan else pruned(canonical(proposal.plan))
            answer = self._find(wider) if outgrown or wider is not plan else None
            if outgrown and answer is None:
                continue
            ready: Plan = (yield self._for_inputs_of(wider)._from_parts(wider)) if answer is None else answer.plan
            entry = usage.store(wider, partial(self._read, answer) if answer else partial(canonical, ready))
            if entry and answer and answer.reads_new_files:
                usage.retire(answer.entries, entry)
            usage.cache.admission.learn(proposal, entry, usage.settings.budget)
            if entry and (served := entry.table if wider is plan else self._answer(plan)):
                return served
        return None

    def _for_inputs_of(self, stored: Plan) -> _Rewriting:
        """The pass that serves the inputs of a plan to be stored.

        A plan that is wider than the query has operators of its own, and this pass does not know which of them are
        read in order. So it gets a new pass if it depends on order at all.
        """
        depends_on_order = stored.traits & (Trait.POSITIONAL | Trait.ORDER_DEPENDENT | Trait.NUMBERED)
        if depends_on_order and stored not in operators(self._root):
            return _Rewriting(stored, self._usage, keeping=False, order=Order.ANY)
        return self

    def _refreshes(self, plan: Plan) -> Iterable[Proposal]:
        if self._admission == "never" or plan.traits & Trait.UNCACHEABLE or plan in self._context.cut_short:
            return ()
        return self._usage.cache.admission.refreshes(plan)

    def _proposals(self, plan: Plan) -> Iterable[Proposal]:
        if plan.traits & Trait.UNCACHEABLE:
            return ()
        if self._admission == "auto" and plan not in self._context.cut_short:
            return self._usage.cache.admission.proposals(plan, self._context)
        return for_always(plan, self._context) if self._admission == "always" else ()


def _calls_python(plan: Plan) -> bool:
    return any(isinstance(call, UdfCall) for call in udf_calls(plan))


def _subqueries(plan: Plan) -> set[Plan]:
    return {child for o in operators(plan, Trait.SUBQUERY) for child in o.children[len(o.inputs) :]}


def _with_named_udfs(plan: Plan, asked: Plan) -> Plan:
    """`plan`, which came from blocks, calling the very functions that `asked` calls, with their names and places."""
    if not plan.traits & Trait.UDF:
        return plan
    named = {anonymous(call.udf): call.udf for call in udf_calls(asked)}
    return with_udf_calls(plan, lambda call: call.replace(udf=named.get(call.udf, call.udf)))
