"""A plan with the names and identities of its columns: what a DataFrame holds."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from acorn_db.datatypes.classes import StructField, StructType
from acorn_db.errors import AnalysisException, unsupported
from acorn_db.ir.plan import Plan, project

if TYPE_CHECKING:
    from acorn_db.analyzer.hidden_columns import Input, Joining
    from acorn_db.analyzer.projection import Projection

MAX_PLAN_DEPTH = 20_000

_identities = itertools.count()


@dataclass(frozen=True, slots=True)
class Attribute:
    """A column's identity follows it through every step that passes it on unchanged."""

    name: str
    identity: int = field(default_factory=_identities.__next__)
    qualifier: tuple[str, ...] = ()
    metadata: Mapping[str, Any] | None = None
    formerly: tuple[tuple[int, Relation], ...] = ()
    """Each identity that it gave up in a self-join, with that join's right side."""

    def renewed(self, side: Relation) -> Attribute:
        return replace(self, identity=next(_identities), formerly=(*self.formerly, (self.identity, side)))

    def is_called(self, parts: Sequence[str]) -> bool:
        """Whether lower-case `parts` are this column's name, after the end of its qualifier."""
        if self.name.lower() != parts[-1] or len(parts) > len(self.qualifier) + 1:
            return False
        return all(ours.lower() == asked for ours, asked in zip(self.qualifier[::-1], parts[-2::-1], strict=False))


@dataclass(frozen=True, eq=False, repr=False)
class Relation:
    plan: Plan
    attributes: tuple[Attribute, ...]
    parents: tuple[Relation, ...] = ()
    see_through: bool = False
    """Each row comes from one row of the parent, so a filter or a sort may still read the parent's columns."""
    hidden: frozenset[int] = frozenset()
    """Identities that any step can still reach further down: each side's own key of a join on names."""
    grouped_by: Projection | None = None
    """The aggregation that made it, which a filter or a sort may extend with further aggregates."""
    joining: Joining | None = None
    """Set if it is a join of its two parents."""
    input: Input | None = None
    """What its plan stands on, if that may be wider than its parent's plan."""

    of_table_function: bool = False
    """Whether these are the rows that a user's table function yields."""

    def __post_init__(self) -> None:
        if self.plan.height > MAX_PLAN_DEPTH:
            raise unsupported(f"plans over {MAX_PLAN_DEPTH:,} steps deep", "Call checkpoint() now and then.")

    @staticmethod
    def of(plan: Plan, schema: StructType) -> Relation:
        """New columns with the names and metadata of `schema`."""
        return Relation(plan, tuple(Attribute(f.name, metadata=f.metadata) for f in schema.fields))

    @property
    def names(self) -> list[str]:
        return [attribute.name for attribute in self.attributes]

    @property
    def schema(self) -> StructType:
        pairs = zip(self.attributes, self.plan.columns, strict=True)
        return StructType([StructField(a.name, c.type, c.nullable, dict(a.metadata or {})) for a, c in pairs])

    def then(self, plan: Plan, attributes: Sequence[Attribute] | None = None, *, over: Input | None = None) -> Relation:
        """The result of a step that filters, sorts or projects this relation's rows."""
        kept = self.attributes if attributes is None else tuple(attributes)
        return Relation(plan, kept, (self,), see_through=True, hidden=self.hidden, input=over)

    def keeping(self, positions: Sequence[int]) -> Relation:
        plan = project(self.plan, [self.plan.columns[position] for position in positions])
        return self.then(plan, [self.attributes[position] for position in positions])

    def aliased(self, *qualifier: str) -> Relation:
        return Relation(self.plan, tuple(replace(a, qualifier=qualifier) for a in self.attributes), (self,))

    def renamed(self, names: Sequence[str]) -> Relation:
        if len(names) != len(self.attributes):
            raise AnalysisException(
                f"{len(names)} names were given for the {len(self.attributes)} columns {', '.join(self.names)}.",
                "ASSIGNMENT_ARITY_MISMATCH",
            )
        pairs = zip(names, self.attributes, strict=True)
        return self.then(self.plan, [Attribute(name, metadata=old.metadata) for name, old in pairs])

    def positions_of(self, name: str) -> list[int]:
        """The columns called exactly `name`, in any letter case."""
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
        """Its own, and those of every relation that both were made from, even if it has dropped them since."""
        ours = set(self.lineage())
        common = [relation for relation in other.lineage(stop_at=ours) if relation in ours]
        return {attribute.identity for relation in (self, *common) for attribute in relation.attributes}
