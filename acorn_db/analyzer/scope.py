"""Finds the column that a name, or a Column taken from a frame, refers to."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any, NoReturn

from acorn_db.analyzer.hidden_columns import Level, exposing, levels
from acorn_db.analyzer.relation import Attribute, EarlierColumn, Input, Relation
from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import EvalMode, Expr, GetField, Parameter, with_arguments
from acorn_db.ir.plan import Plan
from acorn_db.ir.udf import Udf


@dataclass(frozen=True, slots=True)
class Typed:
    """A resolved expression, with what is needed to name it as an output column."""

    expr: Expr
    label: str
    """Its text inside a generated column name, such as `a` in `(a + 1)`."""
    name: str | None = None
    """Its own name, if it is a column, a field or has an alias."""
    attribute: Attribute | None = None
    """Set if it is a column passed on unchanged, or has an alias."""

    @property
    def field_name(self) -> str | None:
        """The name that `struct()` gives it. A map's value has a name only in a select list."""
        return None if self.attribute is None and self.label.endswith(f"[{self.name}]") else self.name

    @property
    def has_fields(self) -> bool:
        """Whether `.name` can follow it."""
        return isinstance(self.expr.type, t.StructType | t.ArrayType | t.MapType)

    @property
    def metadata(self) -> Mapping[str, Any] | None:
        """The metadata of the column, the alias or the struct's field."""
        if self.attribute:
            return self.attribute.metadata
        if isinstance(self.expr, GetField) and isinstance(struct := self.expr.child.type, t.StructType):
            return struct.fields[self.expr.index].metadata
        return None

    def as_attribute(self) -> Attribute:
        """The attribute of the output column that holds it."""
        return self.attribute or Attribute(self.label if self.name is None else self.name, metadata=self.metadata)


@dataclass(frozen=True)
class Context:
    """What analysis needs from the session, and from the queries around this one."""

    eval_mode: EvalMode
    table: Callable[[tuple[str, ...]], Relation]
    """Looks up a table or a view by the parts of its name."""
    udfs: Mapping[str, Udf]
    parse: Callable[[str], s.Syntax]
    """Parses the SQL text of an expression."""
    analyse: Callable[[Context, object], Relation]
    """Analyses a parsed subquery."""
    outer: Enclosing | None = None
    markers: Mapping[str | int, s.Syntax] = field(default_factory=dict)
    """The values of a query's parameters."""
    windows: Mapping[str, s.Windowed] = field(default_factory=dict)
    """What a query's WINDOW clause defines."""
    database: str = "default"
    """What `current_database()` gives."""
    table_functions: Mapping[str, Callable[[Context, Sequence[s.Syntax]], Relation]] = field(default_factory=dict)


@dataclass(frozen=True)
class Enclosing:
    """The query around a subquery. Each of its columns that the subquery reads becomes an argument."""

    find: Callable[[s.Name | s.Bound], Typed | None]
    args: list[Expr] = field(default_factory=list)

    def parameter(self, column: s.Name | s.Bound) -> Typed | None:
        """Look `column` up in the enclosing query. If it is found, return a parameter that is bound to it."""
        found = self.find(column)
        if found is None:
            return None
        return Typed(self._passed(found.expr), found.label, found.name)

    def computed(self, expr: Expr, earlier_args: int) -> Parameter:
        """Have the enclosing query compute `expr`, and return a parameter that is bound to the result.

        It replaces the arguments that were added for `expr`, which are those after the first `earlier_args`.
        """
        (outside,) = with_arguments([expr], self.args)
        del self.args[earlier_args:]
        return self._passed(outside)

    def _passed(self, expr: Expr) -> Parameter:
        """The parameter for `expr`, which is added to the arguments if it is new."""
        if expr not in self.args:
            self.args.append(expr)
        return Parameter(self.args.index(expr), expr.type, expr.nullable)


@dataclass(frozen=True)
class Deferred:
    """A frame that reads columns of an enclosing query, and so can be analysed only as a part of that query."""

    analyse: Callable[[Context], Relation]


class AwaitsOuterQuery(AnalysisException):
    """A column that is marked as outer was not found, and there is no enclosing query yet."""


class Scope:
    """The columns that one step can read. Reading a dropped or hidden one widens the step's input."""

    def __init__(self, relation: Relation, *, reach_dropped: bool = False, for_sort: bool = False) -> None:
        self.relation = relation
        self._reach_dropped = reach_dropped
        self._for_sort = for_sort
        self.input = Input(relation.plan)

    @property
    def plan(self) -> Plan:
        """The plan that the step must read, including any columns exposed so far."""
        return self.input.plan

    def visible(self, position: int, spelling: str | None = None) -> Typed:
        """The relation's own column at `position`."""
        return self._column(Level(self.relation, ()), position, spelling)

    def by_name(self, parts: tuple[str, ...]) -> tuple[Typed, tuple[str, ...]] | None:
        """The column that `parts` start with, and the names of the fields that follow.

        None if there is no such column.
        """
        for level in self._levels() if self._reach_dropped or len(parts) > 1 else islice(self._levels(), 1):
            if found := match_name(level.relation.attributes, parts, level.positions, qualified=not level.by_bare_name):
                position, length = found
                column, fields = self._column(level, position, parts[length - 1]), parts[length:]
                # In a sort by `boss.id`, a plain column called `boss` does not hide an earlier table of that name.
                if column.has_fields or not fields or not self._for_sort:
                    return column, fields
        return None

    def by_identity(self, column: s.Bound) -> Typed | None:
        """The column that was taken from a frame, or None. Raises if that frame is on both sides of a join."""
        for side in self._sides_that_renewed.get(column.identity, ()) if column.origin else ():
            if any(earlier is column.origin for earlier in side.lineage()):
                raise AnalysisException(
                    f"Column {column.name} is ambiguous: the frame that it was taken from is on both sides of a join. "
                    "Give the sides names with alias(), and refer to the column as col('side.name').",
                    "_LEGACY_ERROR_TEMP_1182",
                )
        for level in self._levels():
            for position in level.positions:
                if level.relation.attributes[position].identity == column.identity:
                    return self._column(level, position, column.name)
        return None

    def qualified(self, qualifier: tuple[str, ...]) -> list[Typed]:
        """The columns of `qualifier.*`. As in Spark, a side's own key of a USING join comes first."""
        lowered = [part.lower() for part in qualifier]
        found: dict[int, list[Typed]] = {}
        for level in levels(self.relation, with_dropped=False):
            here: dict[int, list[Typed]] = {}
            for position in level.positions:
                attribute = level.relation.attributes[position]
                if attribute.is_called([*lowered, attribute.name.lower()]) and attribute.identity not in found:
                    here.setdefault(attribute.identity, []).append(self._column(level, position))
            found = here | found
        return [column for same in found.values() for column in same]

    def missing(self, column: s.Name | s.Bound) -> NoReturn:
        """Raise Spark's error for a column that cannot be resolved."""
        names = self.relation.names
        if isinstance(column, s.Bound):
            appears = bool(self.relation.positions_of(column.name))
            raise AnalysisException(
                f'The column "{column.name}" was taken from a frame whose column this step cannot reach. '
                + (f'To use the column of that name here, write col("{column.name}").' if appears else "")
                + f" The columns here are {', '.join(names)}.",
                "MISSING_ATTRIBUTES.RESOLVED_ATTRIBUTE_" + ("APPEAR_IN_OPERATION" if appears else "MISSING_FROM_INPUT"),
            )
        if column.parts[0].lower() == "_metadata":
            raise AnalysisException(
                "Acorn DB does not support the hidden column `_metadata`. For a row's file, use input_file_name().",
                "UNRESOLVED_COLUMN.WITHOUT_SUGGESTION",
            )
        asked = ".".join(f"`{part}`" for part in column.parts)
        nearest = difflib.get_close_matches(column.parts[-1], names, n=5, cutoff=0)
        raise AnalysisException(
            f"A column, variable, or function parameter with name {asked} cannot be resolved."
            + (f" Did you mean one of these? [{', '.join(f'`{name}`' for name in nearest)}]" if names else ""),
            "UNRESOLVED_COLUMN." + ("WITH_SUGGESTION" if names else "WITHOUT_SUGGESTION"),
        )

    @cached_property
    def _sides_that_renewed(self) -> dict[int, list[Relation]]:
        """For each identity that a self-join renewed, the right sides of those joins."""
        sides: dict[int, list[Relation]] = {}
        for attribute in self.relation.attributes:
            for identity, side in attribute.formerly:
                sides.setdefault(identity, []).append(side)
        return sides

    def _levels(self) -> Iterator[Level]:
        return levels(self.relation, with_dropped=self._reach_dropped)

    def _column(self, level: Level, position: int, spelling: str | None = None) -> Typed:
        """The column at `position` in `level`. The step's input is widened if the column is an earlier relation's."""
        attribute = level.relation.attributes[position]
        if spelling is not None and spelling != attribute.name:
            attribute = replace(attribute, name=spelling)
        if level.relation is not self.relation:
            earlier = EarlierColumn(level.sides, level.relation, position)
            if earlier not in self.input.exposed:
                self.input = exposing(self.relation, (*self.input.exposed, earlier))
            position = len(self.relation.attributes) + self.input.exposed.index(earlier)
        column = self.plan.columns[position]
        return Typed(column, attribute.name, attribute.name, attribute)


def match_name(
    attributes: Sequence[Attribute], parts: tuple[str, ...], among: Sequence[int], *, qualified: bool = False
) -> tuple[int, int] | None:
    """The position of the column that `parts` start with, and the number of parts that name it.

    The longest match wins. It returns None if there is no match, and raises if the match is ambiguous.
    """
    lowered = [part.lower() for part in parts]
    for length in range(len(parts), 1 if qualified else 0, -1):
        name = lowered[length - 1]
        found = [
            at for at in among if attributes[at].name.lower() == name and attributes[at].is_called(lowered[:length])
        ]
        if len({attributes[at].identity for at in found}) > 1:
            choices = ", ".join(
                ".".join(f"`{p}`" for p in (*attributes[at].qualifier, attributes[at].name)) for at in found
            )
            raise AnalysisException(
                f"Reference `{'.'.join(parts[:length])}` is ambiguous, could be: [{choices}]. "
                "Take the column from its frame, or name the frames with alias().",
                "AMBIGUOUS_REFERENCE",
            )
        if found:
            return found[0], length
    return None
