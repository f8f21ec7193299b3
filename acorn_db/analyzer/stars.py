"""Analyses `* EXCEPT (...)`, which removes columns or struct fields from the expansion of a star."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import permutations

from acorn_db.analyzer.scope import Typed, match_name
from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException
from acorn_db.functions.collection.structs import field_position
from acorn_db.functions.registry import apply
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import EvalMode, Expr, GetField, Literal

_Path = tuple[int, ...]
"""The position of a column, then that of a field in it, and so on."""


def without(columns: Sequence[Typed], excluded: Sequence[s.Name], eval_mode: EvalMode) -> list[Typed]:
    """`columns` without the `excluded` columns and fields. The names are resolved among `columns` only."""
    paths = [path for name in excluded for path in _paths_of(name, columns)]
    if any(path == other[: len(path)] for path, other in permutations(paths, 2)):
        written = ", ".join(".".join(name.parts) for name in excluded)
        raise AnalysisException(f"EXCEPT names a column or a field twice: {written}.", "EXCEPT_OVERLAPPING_COLUMNS")
    kept = []
    for position, column in enumerate(columns):
        rest = _remainder(column.expr, _below(paths, position), eval_mode)
        if rest is not None:
            kept.append(column if rest is column.expr else Typed(rest, column.label, column.name))
    return kept


def _paths_of(name: s.Name, columns: Sequence[Typed]) -> list[_Path]:
    """The paths that `name` refers to. There are several if its column was selected twice."""
    attributes = [column.as_attribute() for column in columns]
    found = match_name(attributes, name.parts, range(len(attributes)))
    if found is None:
        raise AnalysisException(
            f"EXCEPT names `{'.'.join(name.parts)}`, which is not among the columns of the star: "
            f"{', '.join(attribute.name for attribute in attributes)}.",
            "UNRESOLVED_COLUMN.WITH_SUGGESTION",
        )
    position, length = found
    data_type, fields = columns[position].expr.type, []
    for field in name.parts[length:]:
        if not isinstance(data_type, t.StructType):
            is_nested = isinstance(data_type, t.ArrayType | t.MapType)
            raise AnalysisException(
                f'EXCEPT drops fields only from structs, but `{field}` is sought in "{t.sql_name(data_type)}".',
                "EXCEPT_NESTED_COLUMN_INVALID_TYPE" if is_nested else "INVALID_EXTRACT_BASE_FIELD_TYPE",
            )
        fields.append(field_position(data_type, field))
        data_type = data_type.fields[fields[-1]].dataType
    return [(at, *fields) for at, other in enumerate(attributes) if other.identity == attributes[position].identity]


def _below(paths: Sequence[_Path], position: int) -> list[_Path]:
    """The rest of each path that starts at `position`."""
    return [path[1:] for path in paths if path[0] == position]


def _remainder(value: Expr, paths: Sequence[_Path], eval_mode: EvalMode) -> Expr | None:
    """`value` without the fields at `paths`, or None if it is excluded as a whole.

    As in Spark, a NULL struct that loses a field becomes a struct of NULLs.
    """
    if not paths:
        return value
    if () in paths:
        return None
    assert isinstance(value.type, t.StructType)
    parts: list[Expr] = []
    for position, field in enumerate(value.type.fields):
        rest = _remainder(GetField(value, position), _below(paths, position), eval_mode)
        if rest is not None:
            parts += [Literal(field.name, t.STRING), rest]
    return apply("named_struct", eval_mode, *parts)
