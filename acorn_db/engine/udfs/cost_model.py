"""The policy of `translate=auto`: it translates a function when that is expected to save time."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

from acorn_db.backends.protocol import Usage
from acorn_db.bounded_dict import BoundedDict
from acorn_db.cache.manager import CacheManager
from acorn_db.cache.matching.normal_form import anonymous
from acorn_db.cache.store.freshness import parts_of
from acorn_db.datatypes.classes import BOOLEAN
from acorn_db.engine.udfs.estimates import expected_rows, size_of
from acorn_db.engine.udfs.inlining import CallSite
from acorn_db.ir.expr import Trait, traits_of
from acorn_db.ir.plan import Limit, Plan, Scan, operators, project
from acorn_db.ir.udf import TranslatedCall, Udf, UdfCall, calls_in, udf_calls
from acorn_db.optimizer.canonicalize import canonical
from acorn_db.optimizer.rules.prune_columns import pruned

SECONDS_TO_LOAD = 0.25
"""The translator and Z3, once in a process."""
SECONDS_PER_PROOF, SECONDS_PER_INSTRUCTION = 0.008, 0.0001
SECONDS_PER_BATCH = 0.0005
"""What a call to Python costs however few its rows are."""
MOST_IN_PYTHON = 0.8
"""If a larger share of the rows fails a guard, testing it costs more than the others save."""
SAMPLE_ROWS = 2_048
WORTH_A_SAMPLE = 0.05
MAX_FUNCTIONS = 1_000


@dataclass
class _Measured:
    """The rows that a function has had in Python, and the time that they took."""

    rows: int = 0
    seconds: float = 0.0


class UdfCostHistory:
    """What a session has measured of its functions."""

    def __init__(self) -> None:
        self.in_python: BoundedDict[Hashable, _Measured] = BoundedDict(MAX_FUNCTIONS)
        """By the code, whatever it captured."""
        self.spent: BoundedDict[str, float] = BoundedDict(MAX_FUNCTIONS)
        """Seconds, by the code and what it captured, which is what one proof covers."""
        self.translated: weakref.WeakKeyDictionary[Udf, str] = weakref.WeakKeyDictionary()
        self.share_outside_guard: weakref.WeakKeyDictionary[Udf, float] = weakref.WeakKeyDictionary()

    def learn(self, usage: Usage) -> None:
        """Add the measurements of one action."""
        for udf, rows in usage.python_rows.items():
            if not isinstance(udf, Udf):
                continue
            measured = self.in_python.setdefault(udf.identity, _Measured())
            measured.rows += rows
            measured.seconds += (seconds := max(usage.python_seconds[udf] - SECONDS_PER_BATCH, 0))
            self.spent[udf.function.key] = self.spent.get(udf.function.key, 0) + seconds
            if (native := usage.native_rows.get(udf)) is not None and rows + native >= SAMPLE_ROWS:
                self.share_outside_guard[udf] = rows / (rows + native)


class CostBasedPolicy:
    """Weighs the cost of a proof against the time in Python, for the functions of one plan."""

    def __init__(self, plan: Plan, udf_costs: UdfCostHistory, cache: CacheManager, *, dry: bool) -> None:
        self._plan = plan
        self._udf_costs = udf_costs
        self._executor = cache.executor
        self._memory = cache.memory
        self._disk = cache.disk
        self._dry = dry

    def before_proof(self, call_site: CallSite) -> tuple[bool, str]:
        udf, udf_costs = call_site.udf, self._udf_costs
        if udf in udf_costs.translated:
            return True, udf_costs.translated[udf]
        rows, seconds = self._in_python(call_site)
        seconds += self._executor.capabilities.seconds_to_reach_python * (udf in self._sites)
        size = size_of(udf, [argument.type for argument in call_site.arguments])
        proof = SECONDS_PER_PROOF + SECONDS_PER_INSTRUCTION * size.instructions
        proof += 0 if "z3" in sys.modules else SECONDS_TO_LOAD
        # Many small runs add up to a proof too.
        spent = udf_costs.spent.get(udf.function.key, 0)
        costs = f"about {rows:,.0f} rows take {_ms(seconds)} in Python, and a proof {_ms(proof)}"
        if seconds > proof and self._already_paid(udf) > seconds / 2:
            return False, "the cache holds its results"
        if seconds > proof:
            reason = costs
        elif rows and spent + seconds > proof:
            reason = f"it has taken {_ms(spent)} in Python so far, and a proof takes {_ms(proof)}"
        elif (reuse := self._within_reach(udf)) > proof:
            reason = f"as SQL it may match an entry that took {_ms(reuse)}, and a proof takes {_ms(proof)}"
        else:
            return False, costs
        udf_costs.translated[udf] = reason
        return True, reason

    def objection(self, call_site: CallSite, call: TranslatedCall, has_blockers: bool) -> str | None:
        """Why a proved translation should not run after all."""
        shares = self._udf_costs.share_outside_guard
        # Outside the guard of a function with a match form, a row can only raise.
        if call.sql.guard is None or call.match_form:
            return None
        # Where reaching Python is costly in itself, a guard costs little beside it, and a sample would be one more job.
        if self._executor.capabilities.seconds_to_reach_python:
            return None
        # Other guards fail on odd values only, and the first run shows if those are the rule.
        if (
            has_blockers
            and call_site.udf not in shares
            and not self._dry
            and self._in_python(call_site)[1] > WORTH_A_SAMPLE
        ):
            shares[call_site.udf] = self._sampled_share(call)
        if shares.get(call_site.udf, 0) <= MOST_IN_PYTHON:
            return None
        return f"{shares[call_site.udf]:.0%} of its rows fail the guard, and would run in Python anyway"

    def _in_python(self, call_site: CallSite) -> tuple[float, float]:
        """The rows that a call site is expected to meet, and the seconds that Python would take for them."""
        rows = sum(self._rows[operator] for operator, _ in self._sites.get(call_site.udf, ()))
        measured = self._udf_costs.in_python.get(call_site.udf.identity, _Measured())
        if measured.rows and measured.seconds > SECONDS_PER_BATCH:
            return rows, rows * measured.seconds / measured.rows
        return rows, rows * size_of(call_site.udf, [argument.type for argument in call_site.arguments]).seconds

    def _already_paid(self, udf: Udf) -> float:
        """The seconds of the costliest entry that ran the function in Python over some of the same rows."""
        leaves = {leaf for operator, _ in self._sites[udf] for leaf in operators(operator) if not leaf.inputs}
        parts = set(parts_of(leaf for leaf in leaves if isinstance(leaf, Scan)))

        def has_paid(plan: Plan) -> bool:
            calls = any(isinstance(c, UdfCall) and anonymous(c.udf) is anonymous(udf) for c in udf_calls(plan))
            return calls and (not leaves.isdisjoint(operators(plan)) or not parts.isdisjoint(parts_of(plan.scans)))

        on_disk = self._disk.seconds_spent_on(udf, {part.name for part in parts}) if self._disk else 0
        return max([on_disk, *(entry.seconds for entry in self._memory.entries if has_paid(entry.plan))])

    def _within_reach(self, udf: Udf) -> float:
        """The most seconds that an entry over the same sources, made without Python, could save."""
        scans = {scan for operator, _ in self._sites.get(udf, ()) for scan in operator.scans}
        if scans.isdisjoint(self._memory.scans):
            return 0
        near = (e for e in self._memory.entries if not e.plan.traits & Trait.PYTHON and e.plan.scans & scans)
        return max((entry.seconds for entry in near), default=0)

    def _sampled_share(self, call: TranslatedCall) -> float:
        """The share of the first rows that fail the guard, or 0 if those rows are costly to get. It calls no UDF."""
        for operator, site in self._sites.get(call.udf, ()):
            source = operator.inputs[0]
            is_cheap = len(operator.inputs) == 1 and source.height <= 2 and not source.traits
            if is_cheap and not traits_of(site.args) and [a.type for a in site.args] == [a.type for a in call.args]:
                sql = replace(call.sql, guard=None, value=call.sql.guard or "true")
                guard = TranslatedCall(call.udf.replace(returns=BOOLEAN), site.args, site.keywords, sql, None)
                passed = self._executor.collect(project(Limit(source, SAMPLE_ROWS), [guard])).column(0).to_pylist()
                return 1 - passed.count(True) / len(passed) if passed else 0
        return 0

    @cached_property
    def _as_it_runs(self) -> Plan:
        """The optimised plan, in which unused calls are gone and a call under a limit comes after it."""
        return pruned(canonical(self._plan))

    @cached_property
    def _rows(self) -> dict[Plan, float]:
        return expected_rows(self._as_it_runs)

    @cached_property
    def _sites(self) -> dict[Udf, list[tuple[Plan, UdfCall | TranslatedCall]]]:
        """Each function's calls, with the operators that make them."""
        sites: dict[Udf, list[tuple[Plan, UdfCall | TranslatedCall]]] = {}
        for operator in operators(self._as_it_runs, Trait.UDF):
            for call in calls_in(operator.expressions):
                sites.setdefault(call.udf, []).append((operator, call))
        return sites


def _ms(seconds: float) -> str:
    return f"{seconds * 1000:,.0f} ms" if seconds >= 0.001 else "under 1 ms"
