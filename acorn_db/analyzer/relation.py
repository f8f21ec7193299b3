"""`Relation`, which is what a DataFrame holds: a plan, its columns' names and identities, and how it was made."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from acorn_db.datatypes.classes import StructField, StructType
from acorn_db.errors import AnalysisException, unsupported
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import Expr
from acorn_db.ir.plan import Plan, project
from acorn_db.parser.clauses import Grouping

MAX_PLAN_DEPTH = 20_000

_identities = itertools.count()


@dataclass(frozen=True, slots=True)
class Attribute:
    """A column's name, qualifier and identity. The identity survives every step that passes the column on unchanged."""

    name: str
    identity: int = field(default_factory=_identities.__next__)
    qualifier: tuple[str, ...] = ()
    metadata: Mapping[str, Any] | None = None
    formerly: tuple[tuple[int, Relation], ...] = ()
    """The identities that it had before self-joins renewed them, each with the right side of that join."""

    def renewed(self, side: Relation) -> Attribute:
        """This column with a new identity, for use on the right `side` of a self-join."""
        return replace(self, identity=next(_identities), formerly=(*self.formerly, (self.identity, side)))

    def is_called(self, parts: Sequence[str]) -> bool:
        """Whether the lower-case `parts` are this column's name, preceded by any suffix of its qualifier."""
        if self.name.lower() != parts[-1] or len(parts) > len(self.qualifier) + 1:
            return False
        return all(ours.lower() == asked for ours, asked in zip(self.qualifier[::-1], parts[-2::-1], strict=False))


@dataclass(frozen=True)
class EarlierColumn:
    """A column of a relation from which the current one was made."""

    sides: tuple[int, ...]
    """The path down to that relation: for each join on the way, 0 for the left side and 1 for the right."""
    relation: Relation
    position: int

    def within_side(self) -> EarlierColumn:
        """The same column, as seen from the side of the first join on its path."""
        return EarlierColumn(self.sides[1:], self.relation, self.position)


@dataclass(frozen=True)
class Input:
    """The plan that a step reads: a relation's columns, followed by the `exposed` columns of earlier relations."""

    plan: Plan
    exposed: tuple[EarlierColumn, ...] = ()


@dataclass(frozen=True)
class JoinRecipe:
    """What is needed to build a join again after columns have been added to its sides."""

    build: Callable[[Plan, Plan, tuple[Expr, ...]], Plan]
    conditions: tuple[Expr, ...] = ()
    """They read the columns of both sides, followed by the columns in `reads`."""
    reads: tuple[EarlierColumn, ...] = ()
    keeps_right: bool = True


@dataclass(frozen=True)
class SelectClauses:
    """The unresolved clauses of a SELECT over `source`, or of the equivalent DataFrame call."""

    source: Relation
    items: Sequence[s.Syntax]
    grouping: Grouping | None = None
    having: s.Syntax | None = None
    order: Sequence[s.Syntax] = ()
    qualify: s.Syntax | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Relation:
    """A plan with one attribute for each column, and with links to the relations from which it was made."""

    plan: Plan
    attributes: tuple[Attribute, ...]
    parents: tuple[Relation, ...] = ()
    see_through: bool = False
    """Whether each row comes from one row of the parent, so that a filter or a sort may read the parent's columns."""
    hidden: frozenset[int] = frozenset()
    """The identities of dropped columns that every step can still read: each side's own key of a USING join."""
    grouped_by: SelectClauses | None = None
    """The aggregation that made it, which a filter or a sort may extend with further aggregates."""
    joining: JoinRecipe | None = None
    """Set if it is a join of its two parents."""
    input: Input | None = None
    """The plan that its own plan reads, if that may have more columns than the parent's plan."""
    of_table_function: bool = False
    """Whether these are the rows that a user's table function yields."""

    def __post_init__(self) -> None:
        if self.plan.height > MAX_PLAN_DEPTH:
            raise unsupported(f"plans over {MAX_PLAN_DEPTH:,} steps deep", "Call checkpoint() now and then.")

    @staticmethod
    def of(plan: Plan, schema: StructType) -> Relation:
        """A relation over `plan` whose columns are new, with the names and metadata of `schema`."""
        return Relation(plan, tuple(Attribute(f.name, metadata=f.metadata) for f in schema.fields))

    @property
    def names(self) -> list[str]:
        """The columns' names."""
        return [attribute.name for attribute in self.attributes]

    @property
    def schema(self) -> StructType:
        """The columns' names, types, nullability and metadata."""
        pairs = zip(self.attributes, self.plan.columns, strict=True)
        return StructType([StructField(a.name, c.type, c.nullable, dict(a.metadata or {})) for a, c in pairs])

    def then(self, plan: Plan, attributes: Sequence[Attribute] | None = None, *, over: Input | None = None) -> Relation:
        """The result of a step that filters, sorts or projects this relation's rows."""
        kept = self.attributes if attributes is None else tuple(attributes)
        return Relation(plan, kept, (self,), see_through=True, hidden=self.hidden, input=over)

    def keeping(self, positions: Sequence[int]) -> Relation:
        """A projection to the columns at `positions`."""
        plan = project(self.plan, [self.plan.columns[position] for position in positions])
        return self.then(plan, [self.attributes[position] for position in positions])

    def aliased(self, *qualifier: str) -> Relation:
        """The same columns under a new qualifier, as `alias()` and AS give."""
        return Relation(self.plan, tuple(replace(a, qualifier=qualifier) for a in self.attributes), (self,))

    def renamed(self, names: Sequence[str]) -> Relation:
        """The same values as new columns called `names`."""
        if len(names) != len(self.attributes):
            raise AnalysisException(
                f"{len(names)} names were given for the {len(self.attributes)} columns {', '.join(self.names)}.",
                "ASSIGNMENT_ARITY_MISMATCH",
            )
        pairs = zip(names, self.attributes, strict=True)
        return self.then(self.plan, [Attribute(name, metadata=old.metadata) for name, old in pairs])

    def positions_of(self, name: str) -> list[int]:
        """The positions of the columns called `name`, ignoring case."""
        lowered = name.lower()
        return [position for position, a in enumerate(self.attributes) if a.name.lower() == lowered]

    def seen_through(self) -> Iterator[Relation]:
        """The earlier relations whose columns can still be reached, nearest first."""
        current = self
        while current.see_through:
            current = current.parents[0]
            yield current

    def lineage(self, stop_at: Collection[Relation] = ()) -> Iterator[Relation]:
        """This relation and all that it was made from, without going past those in `stop_at`."""
        pending, seen = [self], {self}
        for current in pending:
            yield current
            for parent in () if current in stop_at else current.parents:
                if parent not in seen:
                    seen.add(parent)
                    pending.append(parent)

    def identities_shared_with(self, other: Relation) -> set[int]:
        """The identities that are ambiguous in a join with `other`.

        They are this relation's own, and those of each common ancestor, even if this relation has since dropped them.
        """
        ours = set(self.lineage())
        common = [relation for relation in other.lineage(stop_at=ours) if relation in ours]
        return {attribute.identity for relation in (self, *common) for attribute in relation.attributes}
