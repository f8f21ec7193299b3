"""One pass down a canonical plan, which reads the entries that match and stores what the admission policy proposes."""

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
from acorn_db.ir.udf import has_untranslated, udf_calls, with_udf_calls
from acorn_db.ir.walk import Step, each, run
from acorn_db.optimizer.canonicalize import canonical
from acorn_db.optimizer.rules.prune_columns import pruned


def rewritten(root: Plan, usage: CacheUsage, *, keeping: bool, in_order: bool = False) -> Plan:
    """`root`, reading entries wherever they match.

    With `keeping`, new entries may be computed and stored on the way. With `in_order`, the rows must come in the
    plan's own order.
    """
    if usage.settings.admission == "never":
        return root
    usual = Order.USUAL if usage.settings.admission == "auto" else Order.ANY
    return canonical(run(_Rewriter(root, usage, keeping, Order.EXACT if in_order else usual).serve(root)))


class _Rewriter:
    """The state of one pass over a plan."""

    def __init__(self, root: Plan, usage: CacheUsage, keeping: bool, order: Order) -> None:
        self._root = root
        self._usage = usage
        self._admission = usage.settings.admission if keeping else "never"
        self._context = PlanContext(root, order)
        self._served: dict[Plan, Plan] = {}
        """What replaces each operator that has been dealt with."""
        if not usage.cache.executor.capabilities.has_row_identity:
            self._served = {plan: plan for plan in self._context.under_random_values}
        self._unmatched_scans: set[Plan] = set()
        """Scans under a `Select` that no entry matched. No entry can then hold the whole scan, so none is sought."""

    def serve(self, plan: Plan) -> Step[Plan]:
        """The plan to run in place of `plan`. An operator with several readers is rewritten once."""
        if plan not in self._served:
            match = None if plan in self._unmatched_scans else self._find(plan)
            served = yield self._best_source(plan, match)
            served = yield self._with_subqueries_served(served, plan)
            if self._always_stores(plan) and (entry := self._usage.store(plan, lambda: served)):
                served = entry.table
            self._served[plan] = served
        return self._served[plan]

    def _best_source(self, plan: Plan, match: CacheMatch | None) -> Step[Plan]:
        """The cheapest way to get the rows of `plan`, storing an entry first if the policy asks for one."""
        if match is not None:
            if _is_incomplete(match):
                extended: Plan | None = yield self._admit(plan, extend=True)
                if extended is not None:
                    return extended
            return self._read(match)
        stored: Plan | None = yield self._admit(plan)
        if stored is not None:
            return stored
        if (aggregated := self._from_operands(plan)) is not None:
            return aggregated
        rewritten_inputs: Plan = yield self._rewrite_inputs(plan)
        return rewritten_inputs

    def _always_stores(self, plan: Plan) -> bool:
        """Whether `admission=always` is to store `plan`: it is the result or an aggregate, and is not yet held."""
        if self._admission != "always" or plan.traits & Trait.UNCACHEABLE:
            return False
        return (plan is self._root or isinstance(plan, Aggregate)) and not self._usage.holds(plan)

    def _with_subqueries_served(self, served: Plan, asked: Plan) -> Step[Plan]:
        """Rewrite the subqueries of `asked` that `served` still holds, in what it applies on top of an entry."""
        if not served.traits & Trait.SUBQUERY:
            return served
        remaining = _subqueries(served) & _subqueries(asked)
        yield each(map(self.serve, sorted(remaining, key=by_digest)))
        return replace_operators(served, lambda operator: self._served[operator] if operator in remaining else None)

    def _read_if_matched(self, plan: Plan, *, must_not_fail: bool = False) -> Plan | None:
        """A plan that reads the rows of `plan` from entries, or None. With `must_not_fail`, one that cannot raise."""
        match = self._find(plan)
        if match is None or (must_not_fail and match.plan.traits & Trait.FALLIBLE):
            return None
        return self._read(match)

    def _find(self, plan: Plan) -> CacheMatch | None:
        return self._usage.lookup.find(plan, self._context.order_of(plan))

    def _read(self, match: CacheMatch) -> Plan:
        """Record `match` as a hit, and return its plan."""
        match = replace(match, plan=_with_named_udfs(match.plan, match.asked))
        self._usage.read(match)
        return match.plan

    def _from_operands(self, plan: Plan) -> Plan | None:
        """Run an aggregate over an entry that holds its keys and arguments, or return None.

        Such an entry may hold `upper(city)` and lack `city`, so it would not match the aggregate's input.
        """
        if not isinstance(plan, Aggregate) or traits_of(plan.expressions) & (Trait.IMMOVABLE | Trait.SUBQUERY):
            return None
        args = (arg for measure in plan.measures for arg in (*measure.args, *(key.child for key in measure.order)))
        operands = tuple(dict.fromkeys(operand for operand in (*plan.keys, *args) if operand.columns))
        if all(isinstance(operand, Ref) for operand in operands) or any(measure.where for measure in plan.measures):
            return None
        rows = self._read_if_matched(Select((plan.child,), (), operands))
        if rows is None:
            return None
        column = dict(zip(operands, rows.columns, strict=True))
        return plan.with_expressions(rewrite(plan.expressions, column.get)).replace(child=rows)

    def _with_udf_results(self, plan: Plan) -> Plan:
        """`plan`, reading its UDFs' results from an entry if one holds them. See `with_calls_below` for which plans."""
        if not traits_of(plan.expressions) & Trait.PYTHON or not (split := with_calls_below(plan)):
            return plan
        calls, rest = split
        if (rows := self._read_if_matched(calls, must_not_fail=True)) is None:
            return plan
        self._served[rows] = rows
        return replace_operators(rest, {calls: rows}.get)

    def _rewrite_inputs(self, plan: Plan) -> Step[Plan]:
        """`plan` with its inputs and subqueries rewritten. A join reads entries for as many of its inputs as it can."""
        plan = self._with_udf_results(plan)
        while isinstance(plan, Select) and len(plan.inputs) > 1 and not traits_of(plan.expressions) & Trait.IMMOVABLE:
            if (smaller := self._with_stored_sub_join(plan)) is None:
                break
            plan = smaller
        if isinstance(plan, Select) and not plan.traits & (Trait.IMMOVABLE | Trait.UNCACHEABLE):
            self._unmatched_scans.update(source for source in plan.inputs if isinstance(source, Scan))
        # Subqueries go first. No filter is pushed into them, so what is stored for one may serve the inputs too.
        yield each(map(self.serve, (*plan.children[len(plan.inputs) :], *plan.inputs)))
        return plan.with_children(self._served.__getitem__)

    def _with_stored_sub_join(self, join: Select) -> Plan | None:
        """`join` with an entry in place of some of its inputs, or None if no entry holds any."""
        for chosen in stored_subsets(join, self._usage.cache.memory):
            for sub_join in splits(join, chosen):
                if served := self._read_if_matched(sub_join.rows, must_not_fail=sub_join.only_as_stored):
                    self._served[served] = served
                    return sub_join.rest.with_input(0, served)
        return None

    def _admit(self, plan: Plan, *, extend: bool = False) -> Step[Plan | None]:
        """Store an entry that serves `plan` and is likely to serve later plans. Returns what reads it, or None.

        With `extend`, entries already match the plan except for new files or a Python UDF. The new entry is then
        computed from those entries.
        """
        usage = self._usage
        proposals = self._refreshes(plan) if extend else self._proposals(plan)
        for proposal in proposals:
            wider = plan if proposal.plan is plan else pruned(canonical(proposal.plan))
            match = self._find(wider) if extend or wider is not plan else None
            if match is not None:
                entry = usage.store(wider, partial(self._read, match))
                if entry and match.reads_new_files:
                    usage.retire(match.entries, entry)
            elif extend:
                continue
            else:
                ready: Plan = yield self._for_inputs_of(wider)._rewrite_inputs(wider)
                entry = usage.store(wider, partial(canonical, ready))
            usage.cache.admission.learn(proposal, entry, usage.settings.budget)
            if entry is None:
                continue
            if wider is plan:
                return entry.table
            if served := self._read_if_matched(plan):
                return served
        return None

    def _for_inputs_of(self, stored: Plan) -> _Rewriter:
        """The pass that serves the inputs of a plan to be stored.

        A plan that is wider than the query has operators of its own, and this pass does not know which of them are
        read in order. So it gets a new pass if it depends on order at all.
        """
        depends_on_order = stored.traits & (Trait.POSITIONAL | Trait.ORDER_DEPENDENT | Trait.NUMBERED)
        if depends_on_order and stored not in operators(self._root):
            return _Rewriter(stored, self._usage, keeping=False, order=Order.ANY)
        return self

    def _refreshes(self, plan: Plan) -> Iterable[Proposal]:
        """What to store for an operator that entries match only in part, if the settings allow storing it."""
        if self._admission == "never" or plan.traits & Trait.UNCACHEABLE or plan in self._context.cut_short:
            return ()
        return self._usage.cache.admission.refreshes(plan)

    def _proposals(self, plan: Plan) -> Iterable[Proposal]:
        """What to store for an operator that no entry matches, by the admission setting."""
        if plan.traits & Trait.UNCACHEABLE:
            return ()
        if self._admission == "auto" and plan not in self._context.cut_short:
            return self._usage.cache.admission.proposals(plan, self._context)
        if self._admission == "always":
            return for_always(plan, self._context)
        return ()


def _is_incomplete(match: CacheMatch) -> bool:
    """Whether `match` still has expensive work to do: reading new files, or calling Python."""
    return match.reads_new_files or has_untranslated(udf_calls(match.plan))


def _subqueries(plan: Plan) -> set[Plan]:
    """The plans of all the subqueries in `plan`."""
    return {child for o in operators(plan, Trait.SUBQUERY) for child in o.children[len(o.inputs) :]}


def _with_named_udfs(plan: Plan, asked: Plan) -> Plan:
    """`plan` with the UDFs of `asked`, names and locations included, in place of the anonymous ones of blocks."""
    if not plan.traits & Trait.UDF:
        return plan
    named = {anonymous(call.udf): call.udf for call in udf_calls(asked)}
    return with_udf_calls(plan, lambda call: call.replace(udf=named.get(call.udf, call.udf)))
