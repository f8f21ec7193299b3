"""Symbolic execution of the syntax that builds and takes apart values: displays, unpacking, arguments and patterns."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.object_model import check_exception, is_instance
from acorn_db.translators.symbolic.packing import as_items
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.terms import both, negation
from acorn_db.translators.symbolic.values import NONE, UNBOUND, Closure, Items, Known, Method, Opaque, Value

_MATCH_THEMSELVES = (bool, bytes, dict, float, frozenset, int, list, set, str, tuple)


def known(value: Value) -> Any:
    """The Python object of a value that must be a constant. Raises `Untranslatable` if it is not one."""
    if isinstance(value, Items) and value.kind is tuple:
        return tuple(map(known, value.values))
    if not isinstance(value, Known):
        raise Untranslatable("a value that must be a constant here differs from row to row")
    return value.obj


def build(path: Path, kind: str, values: Sequence[Value]) -> Value:
    """Build a value of the `kind` that `Op.BUILD` names, from its parts."""
    constants = [value.obj for value in values if isinstance(value, Known)]
    match kind:
        case "str":
            return reduce(lambda text, more: path.operate("add", text, more), values or [Known("")])
        case "slice" if len(constants) == len(values):
            return Known(slice(*constants))
        case "slice":
            return Items(slice, (*values, NONE)[:3], ("start", "stop", "step"))
        case "tuple":
            return Known(tuple(constants)) if len(constants) == len(values) else Items(tuple, tuple(values))
        case "list":
            return path.fresh(Items(list, tuple(values)))
        case "set":
            made = path.fresh(Items(set, ()))
            for value in values:
                path.call(Method(made, "add"), value)
            return made
    made = path.fresh(Items(dict, (), ()))
    for key, value in zip(values[::2], values[1::2], strict=True):
        path.call(Method(made, "__setitem__"), key, value)
    return made


def grow(path: Path, container: Value, method: str, values: Sequence[Value]) -> None:
    """Add `values` to a container that a display or a comprehension is building, as `Op.GROW` does."""
    if method == "merge":
        if _keywords(path, container).keys() & _keywords(path, values[0]).keys():
            path.throw(TypeError)
        method = "update"
    path.call(Method(container, method), *values)


def unpacked(path: Path, sequence: Value, before: int, after: int | None) -> Sequence[Value]:
    """The values for `a, b = sequence`, or for `a, *rest, z = sequence`."""

    def take(elements: Value) -> Value:
        length = path.operate("len", elements)
        fits = (
            path.holds("eq", length, Known(before))
            if after is None
            else path.holds("ge", length, Known(before + after))
        )
        path.raise_if(negation(fits), ValueError)
        keys: list[Any] = list(range(before))
        if after is not None:
            keys += [slice(before, -after or None), *range(-after, 0)]
        return Items(tuple, tuple(path.operate("getitem", elements, Known(key)) for key in keys))

    taken = path.each_case([path.operate("iter", sequence)], take)
    assert isinstance(taken, Items)
    return taken.values


def call_unpacked(path: Path, callee: Value, args: Sequence[Value], positional: Value, keywords: Value) -> Value:
    """The result of `callee(*args, *positional, **keywords)`."""

    def call(elements: Value) -> Value:
        if not isinstance(elements, Items):
            raise Untranslatable("the number of arguments in this call differs from row to row")
        return path.call(callee, *args, *elements.values, **({} if keywords is UNBOUND else _keywords(path, keywords)))

    return path.each_case([path.operate("iter", positional)], call)


def _keywords(path: Path, mapping: Value) -> dict[str, Value]:
    """The items of a dict whose keys are constant strings."""
    items = path.each_case([mapping], as_items)
    if not (isinstance(items, Items) and items.kind is dict and all(isinstance(key, str) for key in items.names or ())):
        raise Untranslatable("the keywords of this call differ from row to row")
    return dict(zip(items.names or (), items.values, strict=True))


def with_part(path: Path, function: Closure, part: str, value: Value) -> Closure:
    """`function` with its defaults, keyword defaults or closure set to `value`. Annotations are ignored."""
    if part == "kwdefaults":
        return replace(function, keyword_defaults=_keywords(path, value))
    if part in ("defaults", "closure"):
        members = as_items(value)
        assert isinstance(members, Items)
        return (
            replace(function, cells=members.values) if part == "closure" else replace(function, defaults=members.values)
        )
    return function


def bind_arguments(
    path: Path, function: Closure, args: Sequence[Value], keywords: Mapping[str, Value]
) -> dict[str, Value]:
    """Map the function's parameters to the arguments of a call. A mismatch raises Python's TypeError."""
    code = function.code
    names = iter(code.co_varnames)
    positional = [next(names) for _ in range(code.co_argcount)]
    keyword_only = [next(names) for _ in range(code.co_kwonlyargcount)]
    bound = dict(zip(positional, args, strict=False))
    surplus = {
        name: v for name, v in keywords.items() if name not in positional[code.co_posonlyargcount :] + keyword_only
    }
    named = {name: value for name, value in keywords.items() if name not in surplus}
    defaults = dict(zip(reversed(positional), reversed(function.defaults), strict=False)) | dict(
        function.keyword_defaults
    )
    variables = defaults | bound | named
    takes_args, takes_keywords = code.co_flags & inspect.CO_VARARGS, code.co_flags & inspect.CO_VARKEYWORDS
    too_many = (len(args) > len(positional) and not takes_args) or (surplus and not takes_keywords)
    if too_many or bound.keys() & named.keys() or len(variables) < len(positional) + len(keyword_only):
        path.throw(TypeError)
    if takes_args:
        variables[next(names)] = Items(tuple, tuple(args[len(positional) :]))
    if takes_keywords:
        variables[next(names)] = path.fresh(Items(dict, tuple(surplus.values()), tuple(surplus)))
    return variables


def as_exception(thrown: Value) -> Value:
    """The exception instance that `raise thrown` raises."""
    cls = thrown.obj if isinstance(thrown, Known) and isinstance(thrown.obj, type) else thrown.cls
    if not issubclass(cls, BaseException):
        raise Untranslatable("it raises something that is no exception")
    if isinstance(thrown, Known) and thrown.obj is cls:
        check_exception(cls, 0, {})
    return Opaque(cls)


def exception_classes(caught: Value) -> tuple[type, ...]:
    """The classes that an `except` clause names."""
    given = known(caught)
    classes = given if type(given) is tuple else (given,)
    if not all(type(cls) is type and issubclass(cls, BaseException) for cls in classes):
        raise Untranslatable("it catches something that is no plain exception class")
    return classes


def is_sequence(subject: Value) -> Value:
    """Whether `subject` can match a sequence pattern."""
    return Known(issubclass(subject.cls, Sequence) and not issubclass(subject.cls, str | bytes | bytearray))


def is_mapping(subject: Value) -> Value:
    """Whether `subject` can match a mapping pattern."""
    return Known(issubclass(subject.cls, Mapping))


def match_keys(path: Path, mapping: Value, keys: Value) -> Value:
    """For a mapping pattern: a tuple of the values at `keys`, or None on rows that lack one."""
    wanted = [Known(key) for key in known(keys)]
    present = both(*(path.holds("contains", mapping, key) for key in wanted))
    return path.branch(
        present, lambda: Items(tuple, tuple(path.operate("getitem", mapping, key) for key in wanted)), lambda: NONE
    )


def match_class(path: Path, subject: Value, cls: type, positional: int, keywords: tuple[str, ...]) -> Value:
    """For a class pattern: a tuple of the attributes that it names, or None if `subject` is no instance of `cls`."""

    def attributes(value: Value) -> Value:
        if not is_instance(value, cls):
            return NONE
        itself = (subject,) if positional == 1 and cls in _MATCH_THEMSELVES else ()
        names = () if itself else getattr(cls, "__match_args__", ())[:positional]
        if len(itself + names) < positional:
            path.throw(TypeError)
        with path.raising_goes_to_python():
            return Items(tuple, (*itself, *(path.attribute(value, name) for name in (*names, *keywords))))

    return path.each_case([subject], attributes)
