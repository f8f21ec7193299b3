"""Decides whether a UDF would translate. Its argument types are not known, so the likeliest ones are tried first."""

from __future__ import annotations

import functools
import inspect
import itertools
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from types import FunctionType, SimpleNamespace
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.errors import PySparkException
from acorn_db.functions.column import as_type
from acorn_db.ir.node import Payload
from acorn_db.ir.program import Argument
from acorn_db.ir.udf import Location, Udf
from acorn_db.ir.walk import postorder
from acorn_db.scanner.constants import Values
from acorn_db.scanner.placeholders import UNKNOWN
from acorn_db.scanner.scopes import Function
from acorn_db.scanner.type_inference import (
    TYPES,
    Helpers,
    fields_read,
    is_method_name,
    is_named,
    likely_types,
    lists_of_rows,
    tuples_returned,
)
from acorn_db.scanner.udf_sites import Site
from acorn_db.translators.diagnose import Prospects, prospects
from acorn_db.translators.refusal import Blocker, Reason

MAX_TRIALS = 24
_SAMPLES: dict[str, Any] = {
    "string": "text",
    "double": 1.5,
    "bigint": 2,
    "array<string>": ["text"],
    "array<double>": [1.5],
    "map<string,string>": {"key": "text"},
    "map<string,double>": {"key": 1.5},
}
"""A sample value of each type, to substitute for a captured value that is unknown."""
_TYPE_INDEPENDENT_REASONS = (Reason.NONDETERMINISTIC, Reason.UNBOUNDED_LOOP, Reason.RECURSION, Reason.TOO_LARGE)


@dataclass(frozen=True)
class Assessment:
    """Whether a UDF would translate, what blocks it, and under which assumed types."""

    translatable: bool
    blockers: Sequence[Blocker]
    assumed: dict[str, str]
    """The type that was assumed for each argument and each unknown captured value."""


@dataclass(frozen=True)
class _Slot:
    """An argument or captured value of unknown type, with the types to try, likeliest first."""

    name: str
    choices: Sequence[str]
    assign: Callable[[Any], None] | None = None
    """Sets a captured value. None for an argument."""


def assess(site: Site, values: Values) -> Assessment:
    """Try to translate the UDF at `site` with several choices of types, and return the most informative outcome."""
    if not callable(site.function):
        unknown = Blocker(Reason.UNSUPPORTED, "which function it is shows only at run time", at=_location(site))
        return Assessment(False, [unknown], {})
    inner = _innermost(site.function, values)
    captured = list(_unknown_values(site.function, values))
    slots = [*_arguments(site, values), *captured]
    try:
        return _best_trial(site, slots, [*(tuples_returned(values.definitions[inner][0]) if inner else ()), *TYPES])
    finally:
        for slot in captured:
            assert slot.assign
            slot.assign(UNKNOWN)


def _best_trial(site: Site, slots: Sequence[_Slot], result_types: Sequence[str]) -> Assessment:
    """Try up to `MAX_TRIALS` combinations of types. `result_types` are tried if no return type is declared."""
    declared = _declared(site.returns)
    trials: list[tuple[Prospects, dict[str, str]]] = []
    for chosen in itertools.islice(_combinations([slot.choices for slot in slots]), MAX_TRIALS):
        assumed = {slot.name: kind for slot, kind in zip(slots, chosen, strict=True)}
        for returns in [declared] if declared else map(as_type, result_types):
            found = _trial(site, slots, chosen, returns)
            if all(blocker.reason is not Reason.RESULT_TYPE for blocker in found.blockers):
                break
        trials.append((found, assumed if declared else assumed | {"return": returns.simpleString()}))
        if _is_conclusive(found):
            break
    found, assumed = max(trials, key=lambda trial: _rank(trial[0]))
    return Assessment(found.translatable, found.blockers, assumed if site.convention.by_row else {})


def _count_type_dependent_blockers(found: Prospects) -> int:
    """Count the blockers that might go away with other types."""
    return sum(
        not (b.reason in _TYPE_INDEPENDENT_REASONS or b.detail.startswith(f"it calls {b.call},"))
        for b in found.first_blockers
    )


def _is_conclusive(found: Prospects) -> bool:
    """Whether a trial's outcome is due to the function itself, and not to wrongly guessed types.

    Wrong types can also make a function raise, or return early with a constant. Neither says anything about it.
    """
    return not _count_type_dependent_blockers(found) and (bool(found.blockers) or not found.is_idle)


def _rank(found: Prospects) -> tuple[bool, bool]:
    """Return a sort key that is greater for a more informative trial. Among equals, the likeliest types win."""
    always_raises = any(blocker.reason is Reason.ALWAYS_RAISES for blocker in found.blockers)
    return _is_conclusive(found), bool(found.blockers) and not always_raises


def _trial(site: Site, slots: Sequence[_Slot], chosen: Sequence[str], returns: t.DataType) -> Prospects:
    """Run the translator once, with the `chosen` type for each slot."""
    types = {}
    for slot, kind in zip(slots, chosen, strict=True):
        if slot.assign:
            slot.assign(_SAMPLES[kind])
        else:
            types[slot.name] = as_type(kind)
    if not site.takes_row:
        types = _as_structs(types)
    fields = tuple(name.partition(".")[2] for name in types) if site.takes_row else None
    function = Payload(site.function, uuid.uuid4().hex)
    udf = Udf(
        function, returns, site.convention, None, False, site.deterministic, "UTC", site.name, _location(site), fields
    )
    return prospects(udf, tuple(Argument(index, kind, True) for index, kind in enumerate(types.values())))


def _as_structs(types: dict[str, t.DataType]) -> dict[str, t.DataType]:
    """Merge fields into struct arguments: `row.a` and `row.b` become the one argument `row`."""
    merged: dict[str, t.DataType] = {}
    for owner, group in itertools.groupby(types, lambda name: name.partition(".")[0]):
        fields = [t.StructField(name.partition(".")[2], types[name]) for name in group]
        merged[owner] = types.get(owner) or t.StructType(fields)
    return merged


def _combinations(choices: Sequence[Sequence[str]]) -> Iterator[tuple[str, ...]]:
    """Yield combinations of one type for each slot, without repeats.

    The likeliest come first. Next are those with the same type throughout, as arguments often have, and then ones ever
    further from the likeliest.
    """

    def steps(total: int, count: int) -> Iterator[tuple[int, ...]]:
        for places in itertools.combinations_with_replacement(range(count), total):
            yield tuple(places.count(at) for at in range(count))

    def candidates() -> Iterator[tuple[str, ...]]:
        for total in range(len(TYPES)):
            for taken in steps(total, len(choices)):
                yield tuple(kinds[min(step, len(kinds) - 1)] for kinds, step in zip(choices, taken, strict=True))
            if total == 1:
                for kind in dict.fromkeys([*(kinds[0] for kinds in choices), "double", "bigint", "date", "timestamp"]):
                    yield tuple(kind if kind in kinds else kinds[0] for kinds in choices)

    seen = set()
    for candidate in candidates():
        if candidate not in seen:
            seen.add(candidate)
            yield candidate


def _arguments(site: Site, values: Values) -> Iterator[_Slot]:
    """Yield a slot for each required argument, or for each of its fields if it is used as a row."""
    function = _innermost(site.function, values)
    try:
        parameters = inspect.signature(site.function).parameters.values()
    except ValueError:
        parameters = inspect.signature(lambda value: None).parameters.values()
    if any(p.kind is p.VAR_POSITIONAL for p in parameters) and function and function is not site.function:
        parameters = inspect.signature(function).parameters.values()
    names = [p.name for p in parameters if p.default is p.empty and p.kind not in (p.KEYWORD_ONLY, p.VAR_KEYWORD)]
    if function is None:
        yield from (_Slot(name, TYPES) for name in names)
        return
    node, helpers = values.definitions[function][0], _helpers_of(function, values)
    for name in names:
        fields = fields_read(node, name)
        if site.takes_row or (fields and not any(map(is_method_name, fields))):
            yield from (_Slot(f"{name}.{field}", likely_types(node, uses, helpers)) for field, uses in fields.items())
        else:
            kinds = likely_types(node, is_named(name), helpers)
            yield _Slot(name, [*lists_of_rows(node, helpers), *kinds] if kinds[0].startswith("array") else kinds)


def _innermost(function: Any, values: Values) -> FunctionType | None:
    """Return the function whose source shows how the arguments are used, looking through partials and wrappers."""
    if isinstance(function, functools.partial):
        return _innermost(function.func, values)
    if not inspect.isroutine(function):
        function = inspect.getattr_static(function, "__call__", None)
    function = getattr(function, "__func__", function)
    if function not in values.definitions:
        return None
    wrapped = [given for given in values.definitions[function][1].given.values() if isinstance(given, FunctionType)]
    forwards_arguments = function.__code__.co_flags & inspect.CO_VARARGS and wrapped
    return _innermost(wrapped[0], values) if forwards_arguments else function


def _helpers_of(function: FunctionType, values: Values) -> Helpers:
    """Return a lookup from a global name in `function` to the definition of the function that it names."""

    def helper(name: str) -> Function | None:
        found = function.__globals__.get(name)
        return values.definitions[found][0] if isinstance(found, FunctionType) and found in values.definitions else None

    return helper


def _unknown_values(root: Any, values: Values) -> Iterator[_Slot]:
    """Yield a slot for each unknown captured value that `root`, or a function that it refers to, uses."""

    def reached(function: Any) -> list[FunctionType]:
        named = function.__globals__.values()
        return [other for other in named if isinstance(other, FunctionType) and other in values.definitions]

    start = _innermost(root, values)
    for function in postorder([start] if start else [], reached):
        node, helpers = values.definitions[function][0], _helpers_of(function, values)
        holders = {"": function.__globals__} | {
            f"{name}.": vars(value) for name, value in function.__globals__.items() if type(value) is SimpleNamespace
        }
        if start is function and (instance := getattr(root, "__self__", root)) is not function:
            holders["self."] = getattr(instance, "__dict__", {})
        for prefix, holder in holders.items():
            for name in sorted(name for name, value in holder.items() if value is UNKNOWN):
                uses = fields_read(node, prefix[:-1]).get(name) if prefix else is_named(name)
                if uses:
                    choices = [kind for kind in likely_types(node, uses, helpers) if kind in _SAMPLES]
                    yield _Slot(prefix + name, choices, functools.partial(holder.__setitem__, name))


def _declared(returns: Any) -> t.DataType | None:
    """Return the declared return type, or None if it is unknown or invalid."""
    with suppress(PySparkException):
        return as_type(returns) if isinstance(returns, str | t.DataType) else None
    return None


def _location(site: Site) -> Location:
    return Location(site.file, site.line)
