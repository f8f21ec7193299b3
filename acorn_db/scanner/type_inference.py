"""Guesses the types of a function's parameters from how its source uses them."""

from __future__ import annotations

import ast
import datetime as dt
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal

from acorn_db.scanner.scopes import Function

_NUMBERS = ("double", "bigint", "decimal(18,2)")
_LISTS = ("array<string>", "array<double>", "array<bigint>")
_MAPS = ("map<string,string>", "map<string,double>")
_TIMES = ("date", "timestamp")
_NESTED = ("array<array<string>>", "array<map<string,string>>")
TYPES = ("string", *_NUMBERS, *_LISTS, *_TIMES, *_MAPS, "boolean", "binary", *_NESTED)

_BY_CLASS: dict[type, Sequence[str]] = {
    str: ("string",),
    int: ("bigint",),
    float: ("double",),
    Decimal: ("decimal(18,2)",),
    bool: ("boolean",),
    bytes: ("binary",),
    dt.date: ("date",),
    dt.datetime: ("timestamp",),
    list: _LISTS,
    dict: _MAPS,
}
_BY_NAME = {cls.__name__.lower(): types for cls, types in _BY_CLASS.items()}
_TAKE_LISTS = {"sum", "sorted", "set", "list", "zip", "enumerate", "any", "all", "map", "filter", "reduce", "join"}
_TAKE_LISTS |= {"reversed", "len"}
_TAKE_VECTORS = {"sum", "array", "asarray", "dot", "mean", "norm"}
_TAKE_NUMBERS = {"round", "abs", "floor", "ceil", "sqrt", "log", "exp", "radians", "divmod", "range", "isnan", "pow"}

Helpers = Callable[[str], Function | None]


def likely_types(function: Function, uses: Callable[[ast.AST], bool], helpers: Helpers, depth: int = 0) -> list[str]:
    """Return all candidate types for a value, likeliest first. `uses` tells whether a node refers to that value."""
    votes = _votes(function, uses, helpers, depth)
    return sorted(TYPES, key=lambda kind: -votes[kind])


def _votes(function: Function, uses: Callable[[ast.AST], bool], helpers: Helpers, depth: int) -> Counter[str]:
    """Sum the weight of the evidence for each type, in `function` and in the helpers that it passes the value to."""
    votes: Counter[str] = Counter()
    for node in ast.walk(function):
        for kinds, weight in _evidence(node, uses):
            votes.update(dict.fromkeys(kinds, weight))
        match node:
            case ast.Call(ast.Name(name), args) if depth < 3 and (helper := helpers(name)):
                for arg, parameter in zip(args, helper.args.args, strict=False):
                    if uses(arg):
                        votes += _votes(helper, is_named(parameter.arg), helpers, depth + 1)
    return votes


def is_named(name: str) -> Callable[[ast.AST], bool]:
    """Return a test for whether a node is the variable or parameter `name`."""
    return lambda node: name in (getattr(node, "id", None), isinstance(node, ast.arg) and node.arg)


def _evidence(node: ast.AST, uses: Callable[[ast.AST], bool]) -> Iterator[tuple[Sequence[str], int]]:
    """Yield the types that one node suggests for the value, each group with a weight."""
    match node:
        case ast.arg(annotation=ast.expr() as annotation) if uses(node):
            names = [getattr(part, "attr", getattr(part, "id", "")).lower() for part in ast.walk(annotation)]
            yield next((_BY_NAME[name] for name in names if name in _BY_NAME), ()), 100
        case ast.Attribute(owner, name) if uses(owner):
            yield from ((kinds, 10) for cls, kinds in _BY_CLASS.items() if hasattr(cls, name))
        case ast.Call(ast.Name("isinstance"), [value, kinds]) if uses(value):
            names = [getattr(part, "attr", getattr(part, "id", "")).lower() for part in ast.walk(kinds)]
            yield from ((_BY_NAME[name], 2) for name in names if name in _BY_NAME)
        case ast.Call(ast.Name(name) | ast.Attribute(_, name), args) if any(map(uses, args)):
            yield ("array<double>",) if name in _TAKE_VECTORS else (), 4
            yield (_LISTS if name in _TAKE_LISTS else _NUMBERS if name in _TAKE_NUMBERS else ()), 3
            yield ("string",) if name == "len" else (), 3
        case ast.For(iter=value) | ast.comprehension(iter=value) if uses(value):
            yield _LISTS, 4
            yield ("string",), 3
        case ast.Subscript(value, key) if uses(value):
            is_text = isinstance(key, ast.Constant) and isinstance(key.value, str)
            yield (_MAPS if is_text else ("string", *_LISTS)), 4
        case ast.Subscript(_, key) if uses(key):
            yield ("string", "bigint"), 1
        case ast.BinOp(left, _, right) | ast.Compare(left, _, [right, *_]) if uses(left) or uses(right):
            other = right if uses(left) else left
            if isinstance(other, ast.Constant) and isinstance(other.value, str):
                yield ("string",), 3
            elif "timedelta" in ast.dump(other):
                yield _TIMES, 5
            elif isinstance(node, ast.BinOp) or isinstance(getattr(other, "value", None), int | float):
                yield _NUMBERS, 2


def fields_read(function: Function, parameter: str) -> dict[str, Callable[[ast.AST], bool]]:
    """Return the fields that `function` reads from `parameter`, taken as a row, each with a test for its uses."""

    def field(node: ast.AST) -> str | None:
        match node:
            case ast.Attribute(ast.Name(owner), name) if owner == parameter and name != "asDict":
                return name
            case ast.Subscript(ast.Name(owner), ast.Constant(str() as name)) if owner == parameter:
                return name
        return None

    def is_field(name: str) -> Callable[[ast.AST], bool]:
        return lambda node: field(node) == name

    return {name: is_field(name) for name in map(field, ast.walk(function)) if name}


def lists_of_rows(function: Function, helpers: Helpers) -> list[str]:
    """Return an array-of-struct type with the fields that the function's loops and lambdas read, if any."""
    readers: list[tuple[Function, str]] = []
    for node in ast.walk(function):
        if isinstance(node, ast.For | ast.comprehension) and isinstance(node.target, ast.Name):
            readers.append((function, node.target.id))
        elif inner := node if isinstance(node, ast.Lambda) else isinstance(node, ast.Name) and helpers(node.id):
            readers += [(inner, arg.arg) for arg in inner.args.args]
    fields = {
        field: likely_types(reader, uses, helpers)[0]
        for reader, name in readers
        for field, uses in fields_read(reader, name).items()
        if field.isidentifier() and not is_method_name(field)
    }
    typed = [f"`{name}`:{kind}" for name, kind in fields.items()]
    return [f"array<struct<{','.join(typed)}>>"] if typed else []


def tuples_returned(function: Function) -> list[str]:
    """Return a struct type for each width of tuple that `function` returns.

    The fields are strings, since most values can be returned as text.
    """
    results = [function.body, *(node.value for node in ast.walk(function) if isinstance(node, ast.Return))]
    widths = {len(result.elts) for result in results if isinstance(result, ast.Tuple) and result.elts}
    return [f"struct<{','.join(f'_{n + 1}:string' for n in range(width))}>" for width in sorted(widths)]


def is_method_name(name: str) -> bool:
    """Whether `name` is an attribute of a built-in value class, and so probably not a field of a row."""
    return any(hasattr(cls, name) for cls in _BY_CLASS)
