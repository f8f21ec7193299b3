"""Tells the user's code from libraries' code, and records which functions are declared pure."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import sysconfig
from collections.abc import Callable
from pathlib import PurePath
from types import FunctionType, ModuleType
from typing import Any, TypeVar, cast

from acorn_db import errors, translators

F = TypeVar("F", bound=Callable[..., Any])

_PURE_MARK = "_acorn_pure"
_TRANSLATORS = os.path.dirname(os.path.realpath(translators.__file__))
_LIBRARY_FOLDERS = (
    os.path.realpath(sysconfig.get_path("stdlib")),
    os.path.dirname(os.path.realpath(errors.__file__)),
    _TRANSLATORS,
    os.path.join(os.path.dirname(_TRANSLATORS), "verifier"),
)


def is_user_code(obj: object) -> bool:
    """Whether this is a function, class or module from outside the standard library, site-packages and Acorn DB."""
    if isinstance(obj, FunctionType):
        # `functools.wraps` rewrites `__module__`, so ask the code. Generated code has no file, only its globals.
        file = obj.__code__.co_filename
        return _is_user_module(obj.__globals__.get("__name__")) if file.startswith("<") else _is_user_file(file)
    if isinstance(obj, type):
        return _is_user_module(obj.__module__)
    if isinstance(obj, ModuleType):
        return _is_user_module(obj.__name__, obj)
    return False


def _is_user_module(name: str | None, module: ModuleType | None = None) -> bool:
    if name is None or name == "__main__":
        return True
    package = name.partition(".")[0]
    module = module or sys.modules.get(name) or sys.modules.get(package)
    namespace = getattr(module, "__dict__", {})
    if file := namespace.get("__file__") or next(iter(namespace.get("__path__", ())), None):
        return _is_user_file(file)
    if package != name and package in sys.modules:
        return _is_user_module(package)
    return package not in sys.stdlib_module_names


@functools.lru_cache(maxsize=4096)
def _is_user_file(file: str) -> bool:
    path = PurePath(os.path.realpath(file))
    installed = {"site-packages", "dist-packages"}.intersection(path.parts)
    return not installed and not any(map(path.is_relative_to, _LIBRARY_FOLDERS))


def is_shared(obj: object) -> bool:
    """Whether UDFs get this object itself and not a pickled copy, as they do a broadcast variable."""
    return bool(getattr(type(obj), "_shared_with_udfs", False))


def as_shared(obj: Any) -> Any:
    """The object that UDFs get for a shared one: its private copy, which the caller cannot change, if it has one."""
    return getattr(obj, "_copy_for_udfs", obj)


def pure(function: F) -> F:
    """Promise that `function` gives the same result for the same arguments, so that its results may be cached.

    A change to its code, or to a value that it captured, is still noticed. It may go above or below `@udf`.
    """
    if not callable(function):
        raise errors.PySparkTypeError(f"`pure` takes a function, not {type(function).__name__}.", "NOT_CALLABLE")
    target: Any = function
    if not isinstance(target, functools.partial | type) and callable(getattr(target, "func", None)):
        with contextlib.suppress(AttributeError):
            target.func = pure(target.func)
    try:
        setattr(target, _PURE_MARK, _mark_for(target))
    except (AttributeError, TypeError):  # Built-ins and bound methods take no attributes.
        return cast(F, pure(functools.update_wrapper(functools.partial(target), target)))
    return function


def is_declared_pure(obj: object) -> bool:
    """Whether `obj` itself was marked with `pure`."""
    namespace = getattr(obj, "__dict__", ())
    return _PURE_MARK in namespace and vars(obj)[_PURE_MARK] == _mark_for(obj)


def _mark_for(obj: object) -> object:
    """The value that marks `obj` as pure.

    It identifies `obj`, because `functools.wraps` copies attributes to a wrapper that was never declared pure.
    """
    return obj.__code__ if isinstance(obj, FunctionType) else type(obj).__name__
