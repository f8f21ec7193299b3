"""Reads DuckDB's profile of a statement, and counts from it the rows that each translation ran on.

The profile gives the rows that left each operator, and the names of a projection's columns. So a translation ran on the
rows of the lowest projection that names its column, unless DuckDB copied it into a filter further down. A count is
either exact or None.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from acorn_db.backends.protocol import OperatorUsage
from acorn_db.ir.expr import Compare, Expr, Trait, traits_of
from acorn_db.ir.plan import Join, Plan, Select, operators
from acorn_db.ir.udf import TranslatedCall, Udf, calls_in, udf_calls
from acorn_db.ir.walk import postorder
from acorn_db.sources.source import source_of


@dataclass
class Calls:
    """Where one statement calls users' functions."""

    columns: dict[str, TranslatedCall] = field(default_factory=dict)
    """Each translation, by the name of the column that holds its result."""
    in_python: Counter[Udf] = field(default_factory=Counter)
    """How many places can hand a row to each function, guards included."""


def native_rows(
    plan: Plan, calls: Calls, root: Operator | None, python_rows: Counter[Udf | str]
) -> dict[Udf, int | None]:
    """Return, for each function with a translation in the statement, the rows that its SQL answered, or None.

    `root` is the statement's profile, if there is one. `python_rows` are the rows that went to Python during it.
    """
    counts: dict[Udf, int | None] = {call.udf: None for call in calls.columns.values()}
    if root is None:
        return counts
    for udf in counts:
        sites = {column: call for column, call in calls.columns.items() if call.udf is udf}
        reached = [_rows_reaching(column, call, plan, root) for column, call in sites.items()]
        # Python's rows can be subtracted only if they all came through a guard.
        only_guards = calls.in_python[udf] == sum(call.sql.guard is not None for call in sites.values())
        if only_guards and None not in reached:
            counts[udf] = sum(filter(None, reached)) - python_rows[udf]
    return counts


def _rows_reaching(column: str, call: TranslatedCall, plan: Plan, root: Operator) -> int | None:
    """Return the number of rows that reached one translated call, or None if the profile does not show it."""
    naming = [operator for operator in root.subtree if operator.names(column)]
    lowest = [above for above in naming if not any(below.names(column) for below in above.subtree[:-1])]
    projection = lowest[0] if len(lowest) == 1 else None
    if projection is not None:
        # DuckDB never copies a call to Python, so a translation with a guard stays where it was put.
        may_be_copied = (
            call.sql.guard is None
            and any(operator.filters for operator in projection.subtree)
            and _may_be_tested(call.udf, plan)
        )
        if not may_be_copied:
            return projection.rows
    return _rows_into_only_filter(call, plan, root)


def _rows_into_only_filter(call: TranslatedCall, plan: Plan, root: Operator) -> int | None:
    """Return the rows that entered the statement's only filter, if that is where `call` ran on each of them.

    That is so if the one condition is on `call` alone, and ran as one operator. Otherwise return None.
    """
    conditions = [condition for operator in operators(plan) for condition in _conditions(operator)]
    filters = [operator for operator in root.subtree if operator.filters]
    is_chain = all(len(operator.children) < 2 for operator in root.subtree)
    # The SQL that reads a text file may have conditions of its own.
    if not all(source_of(scan).is_read_directly for scan in plan.scans):
        return None
    if not (is_chain and len(conditions) == len(filters) == 1 and filters[0].kind == "FILTER"):
        return None
    # Under AND, OR or CASE it would run on only some of the filter's rows.
    always_runs = call is conditions[0] or (
        isinstance(conditions[0], Compare) and any(operand is call for operand in conditions[0].children)
    )
    is_only_call = [other for other in udf_calls(plan) if other.udf is call.udf] == [call]
    return filters[0].children[0].rows if always_runs and is_only_call else None


def _may_be_tested(udf: Udf, plan: Plan) -> bool:
    """Whether a condition may read a result of `udf`, directly or through other columns."""
    derived: dict[Plan, int] = {}  # for each operator, a bit mask of the columns that depend on `udf`

    def reads(exprs: Iterable[Expr], columns: int) -> bool:
        return any(e.columns & columns or any(call.udf is udf for call in calls_in([e])) for e in exprs)

    for operator in operators(plan):
        columns = offset = 0
        for source in operator.inputs:
            columns |= derived[source] << offset
            offset += len(source.columns)
        if traits_of(operator.expressions) & Trait.SUBQUERY or reads(_conditions(operator), columns):
            return True
        if isinstance(operator, Select):
            derived[operator] = sum(reads([output], columns) << at for at, output in enumerate(operator.outputs))
        else:
            everything = (1 << len(operator.columns)) - 1
            mixes = not isinstance(operator, Join) and (columns or reads(operator.expressions, 0))
            derived[operator] = everything if mixes else everything & columns
    return False


def _conditions(operator: Plan) -> tuple[Expr, ...]:
    if isinstance(operator, Select):
        return operator.predicates
    return operator.conditions if isinstance(operator, Join) else ()


MAX_PROFILED_CTES = 200
"""A profile is indented JSON, whose size grows with the square of the plan's depth."""


@dataclass(eq=False)
class Operator:
    """One of DuckDB's operators in a profile. `rows` is the number that left it."""

    kind: str
    rows: int
    seconds: float
    details: Mapping[str, Any]
    children: list[Operator]

    @property
    def subtree(self) -> list[Operator]:
        """The operators below this one, and last this one itself."""
        return list(postorder([self], lambda operator: operator.children))

    @property
    def filters(self) -> bool:
        """Whether it tests a condition, as a filter does, or a scan that one was pushed into."""
        return self.kind == "FILTER" or "Filters" in self.details

    def names(self, column: str) -> bool:
        """Whether it is a projection that has `column` among its outputs."""
        projected = self.details.get("Projections", ())
        return self.kind == "PROJECTION" and column in ([projected] if isinstance(projected, str) else projected)


def parsed(profile: str) -> Operator | None:
    """Return the root operator of a profile in JSON, or None if there is none or it cannot be parsed."""

    def operator(fields: dict[str, Any]) -> Operator | dict[str, Any]:
        if "intermediate_rows" not in fields:
            return fields
        rows, details = fields["intermediate_rows"], fields["extra_info"]
        return Operator(fields["type"], rows, fields["timing"], details, fields.get("children", []))

    try:
        return next(iter(json.loads(profile, object_hook=operator).get("operator", ())), None)
    except (RecursionError, ValueError):
        return None


def usage_of(root: Operator, statement: int) -> Iterator[OperatorUsage]:
    """Yield the usage of each operator, before that of its inputs.

    The details are left out, as they hold the query's constants.
    """
    pending = [(root, 0)]
    while pending:
        operator, depth = pending.pop()
        yield OperatorUsage(statement, depth, operator.kind.lower(), operator.rows, operator.seconds)
        pending += [(child, depth + 1) for child in reversed(operator.children)]
