"""Paths into variants, such as `$.a[0]['b c']`, and edits along them."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import Any, TypeAlias

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.variant import VariantVal
from acorn_db.errors import SparkRuntimeException
from acorn_db.functions.column import Column, ColumnOrName, as_value, call
from acorn_db.functions.common.arguments import showing_default
from acorn_db.functions.common.python_fallback import strict
from acorn_db.functions.registry import Definition, InPython, scalar
from acorn_db.functions.semistructured.variant import require_convertible, tree_of
from acorn_db.functions.signature import ANY, Invocation, Many, Optional, fitted
from acorn_db.ir.expr import TRUE, Call, Expr, Nulls

Path: TypeAlias = tuple[str | int, ...]

ABSENT: Any = object()
_STEP = re.compile(r"""\.([^.\[]+)|\[([0-9]+)\]|\['([^']*)'\]|\["([^"]*)"\]""")
_MISMATCH, _DUPLICATE = "VARIANT_PATH_TYPE_MISMATCH", "VARIANT_DUPLICATE_KEY"
_LONGEST_ARRAY = 2**24


@lru_cache(maxsize=1024)
def parsed(path: str, *, to_edit: bool = False) -> Path:
    """Split a path into its keys and indexes. With `to_edit`, it must have at least one step."""
    if not re.fullmatch(rf"\$(?:{_STEP.pattern}){'+' if to_edit else '*'}", path):
        expected = "path to a part" if to_edit else "path"
        raise SparkRuntimeException(
            f"`{path}` is no {expected} of a variant. One looks like $.a[0]['b c'].",
            "INVALID_VARIANT_PATH" if to_edit else "INVALID_VARIANT_GET_PATH",
        )
    return tuple(int(step[2]) if step[2] else step[step.lastindex or 0] for step in _STEP.finditer(path, 1))


def _fits(tree: Any, step: str | int) -> bool:
    return isinstance(tree, dict if isinstance(step, str) else list)


def found_at(tree: Any, path: Path) -> Any:
    """Return the part of a decoded variant at `path`, or `ABSENT` if there is none."""
    for step in path:
        if not _fits(tree, step) or step not in (tree if isinstance(tree, dict) else range(len(tree))):
            return ABSENT
        tree = tree[step]
    return tree


def _part(tree: Any, step: str | int) -> Any:
    if not _fits(tree, step):
        wanted = "object" if isinstance(step, str) else "array"
        raise SparkRuntimeException(f"The path asks for {step!r} in a value that is no {wanted}.", _MISMATCH)
    return found_at(tree, (step,))


def _put(tree: Any, step: str | int, value: Any) -> None:
    if isinstance(step, int):
        if step > _LONGEST_ARRAY:
            raise SparkRuntimeException(f"A variant has no room for the index {step}.", "VARIANT_SIZE_LIMIT")
        tree += [None] * (step + 1 - len(tree))
    tree[step] = value


def _parent(tree: Any, path: Path, creates: bool) -> Any:
    for step, following in pairwise(path):
        if _part(tree, step) is ABSENT:
            if not creates:
                return ABSENT
            _put(tree, step, {} if isinstance(following, str) else [])
        tree = tree[step]
    return tree


def _insert(tree: Any, path: str, value: Any) -> None:
    steps = parsed(path, to_edit=True)
    parent, last = _parent(tree, steps, creates=True), steps[-1]
    if _part(parent, last) is ABSENT:
        _put(parent, last, value)
    elif isinstance(last, int):
        parent.insert(last, value)
    else:
        raise SparkRuntimeException(f"The key `{last}` is there already. Use variant_set().", _DUPLICATE)


def _set(tree: Any, path: str, value: Any, creates: bool) -> None:
    steps = parsed(path, to_edit=True)
    parent = _parent(tree, steps, creates)
    if parent is not ABSENT and (_part(parent, steps[-1]) is not ABSENT or creates):
        _put(parent, steps[-1], value)


def _append(tree: Any, path: str, value: Any) -> None:
    array = _parent(tree, (*parsed(path), 0), creates=False)
    if array is not ABSENT:
        _part(array, 0)
        array.append(value)


def _edit(change: Callable[..., None], *more: Optional, fails: bool) -> Definition:
    def takes(call: Invocation) -> tuple[Expr, ...]:
        args = fitted(call, (t.VARIANT, t.STRING, ANY, *more))
        require_convertible(call, args[2].type, objects=False)
        return args

    def form(call: Call) -> InPython:
        def edited(variant: VariantVal, path: str, value: Any, *rest: bool) -> VariantVal | None:
            tree = variant.decoded()
            try:
                change(tree, path, tree_of(value, call.args[2].type), *rest)
            except SparkRuntimeException as error:
                if fails or error.getCondition() not in (_MISMATCH, _DUPLICATE):
                    raise
                return None
            return VariantVal.of(tree)

        return InPython(strict(edited))

    label = showing_default(4, "true") if more else None
    nulls = Nulls.STRICT_OR_MORE
    return scalar(takes=takes, returns=t.VARIANT, duckdb=form, nulls=nulls, fails=True, label=label)


@_edit(_insert, fails=True)
def variant_insert(v: ColumnOrName, path: Column | str, value: ColumnOrName) -> Column:
    """Add a key that is not there yet, or an element before the one at the path."""
    return call("variant_insert", v, as_value(path), value)


@_edit(_insert, fails=False)
def try_variant_insert(v: ColumnOrName, path: Column | str, value: ColumnOrName) -> Column:
    """As `variant_insert`, but NULL if the key is there or the path does not fit."""
    return call("try_variant_insert", v, as_value(path), value)


@_edit(_set, Optional(t.BOOLEAN, TRUE), fails=True)
def variant_set(v: ColumnOrName, path: Column | str, value: ColumnOrName, create_if_missing: bool = True) -> Column:
    """Put the value at the path, in place of what is there."""
    return call("variant_set", v, as_value(path), value, as_value(create_if_missing))


@_edit(_set, Optional(t.BOOLEAN, TRUE), fails=False)
def try_variant_set(v: ColumnOrName, path: Column | str, value: ColumnOrName, create_if_missing: bool = True) -> Column:
    """As `variant_set`, but NULL if the path does not fit."""
    return call("try_variant_set", v, as_value(path), value, as_value(create_if_missing))


@_edit(_append, fails=True)
def variant_array_append(v: ColumnOrName, path: Column | str, value: ColumnOrName) -> Column:
    """Add the value at the end of the array at the path, if the path leads anywhere."""
    return call("variant_array_append", v, as_value(path), value)


@_edit(_append, fails=False)
def try_variant_array_append(v: ColumnOrName, path: Column | str, value: ColumnOrName) -> Column:
    """As `variant_array_append`, but NULL if the path does not fit."""
    return call("try_variant_array_append", v, as_value(path), value)


def _deleted(variant: VariantVal | None, *paths: str | None) -> VariantVal | None:
    if variant is None:
        return None
    tree = variant.decoded()
    for steps in (parsed(path, to_edit=True) for path in paths if path is not None):
        if found_at(tree, steps) is not ABSENT:
            del found_at(tree, steps[:-1])[steps[-1]]
    return VariantVal.of(tree)


@scalar(
    takes=(t.VARIANT, t.STRING, Many(t.STRING)),
    returns=t.VARIANT,
    duckdb=lambda _: InPython(_deleted),
    nulls=Nulls.IF_FIRST,
    fails=True,
)
def variant_delete(v: ColumnOrName, *paths: Column | str) -> Column:
    """Remove what is at each path, one after the other."""
    return call("variant_delete", v, *map(as_value, paths))


def _without_nulls(tree: Any, in_arrays: bool) -> Any:
    if isinstance(tree, dict):
        return {key: _without_nulls(value, in_arrays) for key, value in tree.items() if value is not None}
    if isinstance(tree, list):
        return [_without_nulls(element, in_arrays) for element in tree if element is not None or not in_arrays]
    return tree


@scalar(
    takes=(t.VARIANT, Optional(t.BOOLEAN, TRUE)),
    returns=t.VARIANT,
    duckdb=lambda _: InPython(strict(lambda v, in_arrays: VariantVal.of(_without_nulls(v.decoded(), in_arrays)))),
    nulls=Nulls.STRICT_OR_MORE,
    label=showing_default(2, "true"),
)
def variant_strip_nulls(v: ColumnOrName, include_arrays: bool = True) -> Column:
    """Remove the keys whose value is null, and unless told otherwise the nulls in arrays."""
    return call("variant_strip_nulls", v, as_value(include_arrays))
