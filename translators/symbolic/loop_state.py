"""Packs the variables that a loop changes into one SQL value, the accumulator of a fold."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from typing import TypeAlias

from acorn_db.datatypes import classes as t
from acorn_db.ir.program import Term
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.packing import common_shape, field_of, pack, shape_of, struct_of, unpack
from acorn_db.translators.symbolic.terms import NO, choose, either, integer, negation, test
from acorn_db.translators.symbolic.values import Choice, Items, Known, Shape, Symbolic, Value, cases_of, is_scalar

Layout: TypeAlias = tuple[Shape | Value, ...]
"""What a variable may hold: values of some shapes, and some particular values such as None."""


def layout_for(values: Iterable[Value], known: Layout) -> Layout:
    """The layout `known`, widened so that it can hold each of `values`."""
    layout = list(known)
    for _, case in (case for value in values for case in cases_of(value)):
        position = _position(case, layout)
        if position is None:
            layout.append(shape_of(case) if _is_data(case) else case)
        elif isinstance(held := layout[position], Shape):
            layout[position] = common_shape([held, shape_of(case)])
    return tuple(layout)


def _is_data(value: Value) -> bool:
    return (isinstance(value, Items | Symbolic)) or (isinstance(value, Known) and is_scalar(value))


def _position(value: Value, layout: Iterable[Shape | Value]) -> int | None:
    """The index of the option in `layout` that can hold `value`, or None."""
    for position, option in enumerate(layout):
        if isinstance(option, Shape) and _is_data(value):
            with suppress(Untranslatable):
                common_shape([option, shape_of(value)])
                return position
        elif option == value or (isinstance(option, Known) and isinstance(value, Known) and option.obj is value.obj):
            return position
    return None


def pack_state(variables: Mapping[Hashable, Value], layouts: Mapping[Hashable, Layout]) -> Term:
    """Pack `variables` into one term.

    Each variable takes a tag field if its layout has several options, and then one field for each shape.
    """
    fields: list[tuple[Term, Term]] = []
    for key, layout in layouts.items():
        cases = [(when, case, _position(case, layout) or 0) for when, case in cases_of(variables[key])]
        if len(layout) > 1:
            tag: Term = integer(cases[-1][2])
            for when, _, position in reversed(cases[:-1]):
                tag = choose(when, integer(position), tag)
            fields.append((NO, tag))
        for position, shape in enumerate(layout):
            if isinstance(shape, Shape):
                own = tuple((when, case) for when, case, at in cases if at == position)
                absent = NO if len(own) == len(cases) else negation(either(*(when for when, _ in own)))
                fields.append((absent, pack(Choice(own) if own else Known(None), shape)[1]))
    if len(fields) == 1:
        return fields[0][1]
    return struct_of(fields, t.StructType([t.StructField(f"f{at}", term.type) for at, (_, term) in enumerate(fields)]))


def unpack_state(state: Term, layouts: Mapping[Hashable, Layout]) -> dict[Hashable, Value]:
    """The variables in a term that `pack_state` made with the same layouts."""
    count = sum((len(layout) > 1) + sum(isinstance(option, Shape) for option in layout) for layout in layouts.values())
    numbers = iter(range(count))

    def field(held_as: t.DataType, always_there: bool) -> Term:
        at = next(numbers)
        return state if count == 1 else field_of(state, at, held_as, always_there)

    variables: dict[Hashable, Value] = {}
    for key, layout in layouts.items():
        tag = field(t.LONG, True) if len(layout) > 1 else None
        options = [unpack(field(o.type, tag is None), o) if isinstance(o, Shape) else o for o in layout]
        if tag is None:
            variables[key] = options[0]
        else:
            conditions = [test("eq", tag, integer(position)) for position in range(len(layout) - 1)]
            variables[key] = Choice(tuple(zip([*conditions, negation(either(*conditions))], options, strict=True)))
    return variables
