"""Logical plans: a closed set of operators over unnamed, typed columns."""

from __future__ import annotations

import enum
import hashlib
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol

import pyarrow as pa

from acorn_db.datatypes.classes import BOOLEAN, LONG, ArrayType, StructField, StructType
from acorn_db.ir.expr import (
    AggregateCall,
    Expr,
    Over,
    Ref,
    SortKey,
    SubqueryKind,
    Trait,
    conjuncts,
    ref,
    rewrite,
    subexpressions,
    substitute,
    traits_of,
)
from acorn_db.ir.node import Node, Payload, node
from acorn_db.ir.walk import postorder


class Plan(Node):
    """An operator with all that is below it. Its attributes are computed once, when it is made."""

    columns: tuple[Ref, ...]
    inputs: tuple[Plan, ...]
    expressions: tuple[Expr, ...]
    children: tuple[Plan, ...]
    """The inputs, then the plans of subqueries."""
    traits: int
    scans: frozenset[Scan]
    height: int
    ordered: bool
    """Whether users may rely on the order of the rows."""

    def derive(self) -> dict[str, Any]:
        inputs, expressions = self.parts(Plan), self.parts(Expr)
        traits = traits_of(expressions) & ~(Trait.AGGREGATE | Trait.WINDOW)
        children = inputs
        if traits & Trait.SUBQUERY:
            children += tuple(subquery.plan for subquery in subqueries_in(expressions))
        for source in inputs:
            traits |= source.traits
        self.__dict__.update(
            inputs=inputs,
            expressions=expressions,
            children=children,
            traits=traits,
            scans=children[0].scans if len(children) == 1 else frozenset().union(*(c.scans for c in children)),
            height=1 + max((child.height for child in children), default=0),
            ordered=False,
        )
        return self.infer()

    def infer(self) -> dict[str, Any]:
        """The columns, unless they are a field, and whatever else the inputs do not settle."""
        return {}

    def with_children(self, change: Callable[[Plan], Plan]) -> Plan:
        """This operator over other inputs and subqueries, whose columns are like those that they replace."""
        return self.mapped(Plan, change).with_subqueries(change)

    def with_subqueries(self, change: Callable[[Plan], Plan]) -> Plan:
        """This operator with `change` applied to the plan of each of its subqueries."""
        if len(self.children) == len(self.inputs):
            return self

        def replace(expr: Expr) -> Expr | None:
            if isinstance(expr, Subquery):
                return Subquery(
                    expr.kind, change(expr.plan), rewrite(expr.args, replace), rewrite(expr.probes, replace)
                )
            return None if expr.traits & Trait.SUBQUERY else expr

        return self.with_expressions(rewrite(self.expressions, replace))

    def with_input(self, position: int, source: Plan) -> Plan:
        """This operator with its input at `position` replaced by `source`."""
        return self.with_inputs([*self.inputs[:position], source, *self.inputs[position + 1 :]])

    def with_inputs(self, inputs: Iterable[Plan]) -> Plan:
        """This operator over other inputs, given in the order of `self.inputs`."""
        remaining = iter(inputs)
        return self.mapped(Plan, lambda _: next(remaining))

    def with_expressions(self, expressions: Iterable[Expr]) -> Plan:
        """This operator with other expressions, given in the order of `self.expressions`."""
        remaining = iter(expressions)
        return self.mapped(Expr, lambda _: next(remaining))


def columns_for(exprs: Iterable[Expr], start: int = 0) -> tuple[Ref, ...]:
    """References to the values of `exprs`, laid out from position `start`."""
    return tuple(
        [
            expr if type(expr) is Ref and expr.index == index else ref(index, expr.type, expr.nullable)
            for index, expr in enumerate(exprs, start)
        ]
    )


def columns_of(schema: StructType) -> tuple[Ref, ...]:
    """References to the fields of a schema."""
    return tuple(ref(index, field.dataType, field.nullable) for index, field in enumerate(schema.fields))


def joined_columns(inputs: Sequence[Plan]) -> tuple[Ref, ...]:
    """The columns that an operator over `inputs` can read."""
    if len(inputs) == 1:
        return inputs[0].columns
    return columns_for(column for source in inputs for column in source.columns)


def _nullable(columns: Iterable[Ref]) -> tuple[Ref, ...]:
    return tuple(ref(column.index, column.type, True) for column in columns)


class ScanSource(Protocol):
    """What a plan needs to know of the source that it scans. `sources/source.py` has the rest of the protocol."""

    @property
    def schema(self) -> StructType:
        """The data columns."""

    @property
    def partitions(self) -> StructType:
        """The partition columns, by which the source can be pruned. There may be none."""

    def identity(self) -> tuple[object, ...]:
        """Return values that are equal, in any process, for sources that give the same rows at the same version.

        They are scalars, data types, payloads and tuples of those. The first names the kind of source.
        """

    def summary(self) -> str:
        """Return a few words for `explain()`, without credentials."""


@node
class Scan(Plan):
    """The rows of a source. Partition columns follow the data columns."""

    source: ScanSource
    validated_columns: int | None = None
    """A mask of the data columns that can make a record malformed, if that depends on which are used."""

    @property
    def schema(self) -> StructType:
        return self.source.schema

    @property
    def partitions(self) -> StructType:
        return self.source.partitions

    def digested_values(self) -> Iterable[object]:
        """Sources with equal identities are interchangeable, so their scans are one node."""
        return *self.source.identity(), self.validated_columns

    def infer(self) -> dict[str, Any]:
        columns = columns_of(StructType([*self.schema.fields, *self.partitions.fields]))
        return {"columns": columns, "scans": frozenset([self])}


class _Declared(Plan):
    """An operator whose columns are given by a schema."""

    schema: StructType

    def infer(self) -> dict[str, Any]:
        return {"columns": columns_of(self.schema)}


@node
class Values(_Declared):
    """Rows that came from Python, in storage form."""

    table: Payload[pa.Table]
    schema: StructType
    in_order: bool = False

    def infer(self) -> dict[str, Any]:
        return super().infer() | {"ordered": self.in_order}


@node
class Range(Plan):
    """One column of the integers from `start` up to `stop`."""

    start: int
    stop: int
    step: int

    def infer(self) -> dict[str, Any]:
        return {"columns": (ref(0, LONG, False),)}


@node
class Stored(Plan):
    """A table that the back end holds. It never changes, and its name is never used again."""

    name: str
    layout: Payload[tuple[Ref, ...]]
    rows: int
    in_order: bool

    def infer(self) -> dict[str, Any]:
        return {"columns": self.layout.value, "ordered": self.in_order}


@node
class Select(Plan):
    """Filter, projection and inner join in one: `outputs` for each combination of input rows that passes.

    A predicate that can fail meets only the rows that those before it kept.
    """

    inputs: tuple[Plan, ...]
    predicates: tuple[Expr, ...]
    outputs: tuple[Expr, ...]

    def infer(self) -> dict[str, Any]:
        return {"columns": columns_for(self.outputs), "ordered": len(self.inputs) == 1 and self.inputs[0].ordered}


class JoinKind(enum.Enum):
    LEFT = "left"
    FULL = "full"
    SEMI = "semi"
    ANTI = "anti"


@node
class Join(Plan):
    """Any join but the inner, which is a `Select`, and the right, which is a left join the other way round."""

    kind: JoinKind
    left: Plan
    right: Plan
    conditions: tuple[Expr, ...]

    def infer(self) -> dict[str, Any]:
        if self.kind in (JoinKind.SEMI, JoinKind.ANTI):
            return {"columns": self.left.columns}
        left = _nullable(self.left.columns) if self.kind is JoinKind.FULL else self.left.columns
        return {"columns": columns_for(left + _nullable(self.right.columns))}


@node
class Aggregate(Plan):
    """The keys, then the measures, of each group. With no keys there is one group, even of no rows.

    With `sets`, rows are grouped by each listed choice of keys in turn. A last column then has a bit set for
    each key left out, the first key's bit being the highest. As in Spark, no rows then give no grand total.
    """

    child: Plan
    keys: tuple[Expr, ...]
    measures: tuple[AggregateCall, ...]
    sets: tuple[tuple[int, ...], ...] = ()

    def infer(self) -> dict[str, Any]:
        if not self.sets:
            return {"columns": columns_for(self.keys + self.measures)}
        return {"columns": columns_for((*_nullable(columns_for(self.keys)), *self.measures, ref(0, LONG, False)))}


@node
class Window(Plan):
    """The child's columns, then one for each window function."""

    child: Plan
    functions: tuple[Over, ...]

    def infer(self) -> dict[str, Any]:
        columns = self.child.columns + columns_for(self.functions, len(self.child.columns))
        return {"columns": columns, "traits": self.traits | Trait.ORDER_DEPENDENT}


@node
class Numbered(Plan):
    """The child's columns, then a number that rises from row to row.

    The numbers may have gaps, so only their order means anything, and only among the rows of one run.
    """

    child: Plan

    def infer(self) -> dict[str, Any]:
        columns = (*self.child.columns, ref(len(self.child.columns), LONG, False))
        return {"columns": columns, "traits": self.traits | Trait.NUMBERED}


@node
class Identified(Plan):
    """The first `width` columns of a table that stands in for a frame. `keys` give the order that the frame had.

    Without keys, the table is in that order. The optimiser removes this operator.
    """

    table: Plan
    width: int
    keys: tuple[SortKey, ...]
    is_local: bool
    """Whether the frame was made of a few local rows."""

    def infer(self) -> dict[str, Any]:
        traits = self.traits | Trait.ORDER_DEPENDENT
        return {"columns": self.table.columns[: self.width], "ordered": self.table.ordered, "traits": traits}


@node
class Generate(Plan):
    """The child's columns, then an element of each array, for each position. `outer` keeps rows that have none."""

    child: Plan
    arrays: tuple[Expr, ...]
    outer: bool

    def infer(self) -> dict[str, Any]:
        elements = []
        for index, array in enumerate(self.arrays, len(self.child.columns)):
            assert isinstance(array.type, ArrayType)
            elements.append(ref(index, array.type.elementType, self.outer or array.type.containsNull))
        return {"columns": (*self.child.columns, *elements), "ordered": self.child.ordered}


@node
class Sort(Plan):
    """The child's rows in the order of `keys`."""

    child: Plan
    keys: tuple[SortKey, ...]

    def infer(self) -> dict[str, Any]:
        return {"columns": self.child.columns, "ordered": True}


@node
class Limit(Plan):
    """At most `count` of the child's rows, after skipping `offset`. With no count, all the rest."""

    child: Plan
    count: int | None
    offset: int = 0

    def infer(self) -> dict[str, Any]:
        traits = self.traits | Trait.ORDER_DEPENDENT
        return {"columns": self.child.columns, "ordered": self.child.ordered, "traits": traits}


@node
class Union(Plan):
    """All the rows of each input in turn. The inputs' columns have the same types."""

    inputs: tuple[Plan, ...]

    def infer(self) -> dict[str, Any]:
        stacked = zip(*(source.columns for source in self.inputs), strict=True)
        return {
            "columns": tuple(ref(same[0].index, same[0].type, any(c.nullable for c in same)) for same in stacked),
            "ordered": any(source.ordered for source in self.inputs),
        }


@node
class SetOperation(Plan):
    """INTERSECT, or else EXCEPT. NULLs are equal here."""

    intersect: bool
    keep_duplicates: bool
    left: Plan
    right: Plan

    def infer(self) -> dict[str, Any]:
        pairs = zip(self.left.columns, self.right.columns, strict=True)
        return {
            "columns": tuple(ref(a.index, a.type, a.nullable and (b.nullable or not self.intersect)) for a, b in pairs)
        }


@node
class MapBatches(_Declared):
    """A user-defined operator, from tables in storage form to tables in storage form.

    With `group_by`, the function gets one table for each group of rows that agree in those columns.
    On a cluster it runs for each partition, unless it needs the `whole` input.
    """

    child: Plan
    function: Payload[Callable[[Iterator[pa.Table]], Iterator[pa.Table]]]
    name: str
    schema: StructType
    group_by: tuple[int, ...] | None = None
    whole: bool = False

    def infer(self) -> dict[str, Any]:
        own = Trait.PYTHON | Trait.FALLIBLE | Trait.UNREPEATABLE | Trait.ORDER_DEPENDENT
        return super().infer() | {"traits": self.traits | own}


@node
class Checkpoint(Plan):
    """The rows that `child` has when an action first needs them, from then on. The cache puts them in its place."""

    child: Plan
    token: str

    def infer(self) -> dict[str, Any]:
        return {"columns": self.child.columns, "ordered": self.child.ordered, "scans": frozenset(), "traits": 0}


ONE_ROW = Select((Range(0, 1, 1),), (), ())


def project(child: Plan, outputs: Iterable[Expr]) -> Plan:
    """The plan that computes `outputs` from each row of `child`."""
    outputs = tuple(outputs)
    return child if outputs == child.columns else Select((child,), (), outputs)


def in_own_order(plan: Plan) -> Plan:
    """The same rows, in the order that `limit` and `offset` count them in."""
    return Limit(plan, None)


def keep_rows(child: Plan, predicate: Expr) -> Plan:
    """The rows of `child` for which `predicate` is TRUE."""
    return Select((child,), conjuncts(predicate), child.columns)


def before_subqueries(plan: Select) -> tuple[Select, tuple[Expr, ...]]:
    """Split a `Select` into the rows that Spark joins to its subqueries, and the predicates that it applies after.

    A subquery that is one value for all rows needs no join.
    """

    def is_later(predicate: Expr) -> bool:
        needs_join = any(not subquery.is_one_value for subquery in subqueries_in([predicate]))
        return needs_join or bool(predicate.traits & Trait.UDF)

    later = tuple(filter(is_later, plan.predicates))
    return Select(plan.inputs, tuple(p for p in plan.predicates if p not in later), joined_columns(plan.inputs)), later


def spans(inputs: Sequence[Plan]) -> list[tuple[int, int]]:
    """For each input, the position of its first column among all, and a mask of its columns."""
    result, start = [], 0
    for source in inputs:
        result.append((start, ((1 << len(source.columns)) - 1) << start))
        start += len(source.columns)
    return result


def right_join(left: Plan, right: Plan, conditions: Sequence[Expr]) -> Plan:
    """A right outer join, as a left one the other way round with its columns put back in order."""
    width, swapped = len(right.columns), joined_columns((right, left))
    mirror = Join(JoinKind.LEFT, right, left, substitute(conditions, swapped[width:] + swapped[:width]))
    return project(mirror, mirror.columns[width:] + mirror.columns[:width])


def operators(root: Plan, having: int = 0) -> Iterator[Plan]:
    """Each distinct operator of a plan, children first; with `having`, only those with one of those traits."""
    if not having:
        return postorder([root], lambda plan: plan.children)
    return postorder([root] if root.traits & having else [], lambda p: [c for c in p.children if c.traits & having])


def transform_up(root: Plan, change: Callable[[Plan], Plan], having: int = 0) -> Plan:
    """`root` with `change` applied to each operator, children first. With `having`, only to those with such a trait."""
    done: dict[Plan, Plan] = {}
    for operator in operators(root, having):
        done[operator] = change(operator.with_children(lambda child: done.get(child, child)))
    return done.get(root, root)


def replace_operators(root: Plan, replace: Callable[[Plan], Plan | None]) -> Plan:
    """`root` with each outermost operator for which `replace` has an answer replaced by it."""
    done: dict[Plan, Plan] = {}

    def unreplaced_children(plan: Plan) -> Sequence[Plan]:
        replacement = replace(plan)
        if replacement is None:
            return plan.children
        done[plan] = replacement
        return ()

    for plan in postorder([root], unreplaced_children):
        if plan not in done:
            done[plan] = plan.with_children(done.__getitem__)
    return done[root]


def is_tiny(plan: Plan) -> bool:
    """Whether the plan is a few steps over a few local rows, so that fixed costs are all that it has."""
    if plan.scans or plan.traits & Trait.PYTHON or plan.height > 12:
        return False
    leaves = [operator for operator in operators(plan) if not operator.inputs]
    return all(isinstance(leaf, Values) and leaf.table.value.num_rows <= 100 for leaf in leaves)


def values_of(table: pa.Table, schema: StructType) -> Values:
    """Rows in storage form as a plan. Small tables of equal content are the same plan."""
    if table.nbytes > 1 << 20 or not table.num_columns:
        return Values(Payload(table, uuid.uuid4().hex), schema)
    stream = pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write_table(table)
    return Values(Payload(table, hashlib.blake2b(stream.getvalue(), digest_size=16).hexdigest()), schema)


def stored_like(plan: Plan, name: str, rows: int) -> Stored:
    """The table that holds the rows of `plan`."""
    return Stored(name, Payload(plan.columns, " ".join(column.digest for column in plan.columns)), rows, plan.ordered)


def values_like(plan: Plan, rows: pa.Table) -> Values:
    """The rows that `plan` gave, as a plan."""
    schema = StructType([StructField(f"c{column.index}", column.type, column.nullable) for column in plan.columns])
    return Values(Payload(rows, uuid.uuid4().hex), schema, plan.ordered)


@node
class Subquery(Expr):
    """A plan used as a value. `args` fill its parameters; `probes` are what IN looks for in its rows.

    It is the only expression that holds a plan, so it is defined here, which keeps `expr.py` below this module.
    """

    kind: SubqueryKind
    plan: Plan
    args: tuple[Expr, ...] = ()
    probes: tuple[Expr, ...] = ()

    @property
    def is_one_value(self) -> bool:
        """Whether it is a scalar that is the same for every row."""
        return self.kind is SubqueryKind.SCALAR and not self.args

    def infer(self) -> dict[str, Any]:
        scalar = self.kind is SubqueryKind.SCALAR
        inherited = self.plan.traits & (Trait.FALLIBLE | Trait.UNREPEATABLE | Trait.PYTHON | Trait.UDF)
        inherited |= self.plan.traits & Trait.BYTE_TEXT
        if self.plan.traits & (Trait.POSITIONAL | Trait.ORDER_DEPENDENT | Trait.NUMBERED):
            inherited |= Trait.ORDER_DEPENDENT
        may_meet_null = self.kind is SubqueryKind.IN and any(e.nullable for e in (*self.probes, *self.plan.columns))
        return {
            "type": self.plan.columns[0].type if scalar else BOOLEAN,
            "nullable": scalar or may_meet_null,
            "traits": self.traits | inherited | Trait.SUBQUERY | (Trait.FALLIBLE if scalar else 0),
        }


def subqueries_in(roots: Iterable[Expr]) -> list[Subquery]:
    """The distinct subqueries of `roots`, without those inside their plans."""
    return [part for part in subexpressions(roots, Trait.SUBQUERY) if isinstance(part, Subquery)]
