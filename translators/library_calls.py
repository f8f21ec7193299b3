"""Finds the library calls that have no SQL form in a function and its helpers, by reading their bytecode.

Symbolic execution stops at the first such call on a path, as it knows nothing of the result. This finds the others.
"""

from __future__ import annotations

import builtins
import functools
import inspect
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from acorn_db.ir.udf import Location
from acorn_db.translators.bytecode.decoder import decode
from acorn_db.translators.bytecode.instructions import Instruction, Op
from acorn_db.translators.capture.origin import is_shared, is_user_code
from acorn_db.translators.intrinsics.registry import METHODS, MUTATORS
from acorn_db.translators.refusal import Blocker
from acorn_db.translators.symbolic.calls import blocker_for
from acorn_db.translators.symbolic.folding import is_plain
from acorn_db.translators.symbolic.members import intrinsic_for, qualified_name

_UNKNOWN: Any = object()


def calls_without_sql(root: object) -> Iterator[Blocker]:
    """Yield a blocker for each such call in `root`, and in the user's functions that it refers to."""
    functions = _users_functions(root)
    for function in functions:
        names = vars(builtins) | function.__globals__ | _closed_over(function)
        for code in _with_inner(function.__code__):
            for obj, written, line, is_called in _references(decode(code), names):
                functions += [helper for helper in _users_functions(obj) if helper not in functions]
                if is_called and _lacks_sql(obj):
                    yield blocker_for(written or qualified_name(obj), Location(code.co_filename, line))


def _users_functions(obj: object) -> list[FunctionType]:
    """The user's functions that calling `obj` runs, looking through partials, methods and wrappers."""
    if isinstance(obj, functools.partial):
        return _users_functions(obj.func)
    if isinstance(obj, MethodType):
        return _users_functions(obj.__func__)
    members = [obj, inspect.getattr_static(obj, "__wrapped__", None), inspect.getattr_static(obj, "__call__", None)]
    return [member for member in members if isinstance(member, FunctionType) and is_user_code(member)]


def _closed_over(function: FunctionType) -> dict[str, Any]:
    """The values of a function's closure variables, by name. Empty cells are left out."""
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            found[name] = cell.cell_contents
    return found


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    """Yield `code` and every code object nested in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


def _references(code: Sequence[Instruction], names: Mapping[str, Any]) -> Iterator[tuple[Any, str | None, int, bool]]:
    """Yield each object that a chain such as `a.b.c` names, with that name, its line and whether it is called."""
    imported: dict[str, Any] = {}
    module = None
    for at, instruction in enumerate(code):
        obj = _UNKNOWN
        match instruction.op:
            case Op.IMPORT:
                module = sys.modules.get(instruction.arg)
                if module and code[at + 1].op is Op.STORE:
                    top = instruction.arg.partition(".")[0]
                    imported[code[at + 1].arg] = sys.modules[top] if code[at + 1].arg == top else module
            case Op.IMPORT_FROM if code[at + 1].op is Op.STORE:
                imported[code[at + 1].arg] = getattr(module, instruction.arg, _UNKNOWN)
            case Op.GLOBAL | Op.LOAD_CELL:
                obj = imported.get(instruction.arg, names.get(instruction.arg, _UNKNOWN))
            case Op.LOAD:
                obj = imported.get(instruction.arg, _UNKNOWN)
            case Op.ATTR if _is_text_method_without_sql(instruction.arg) and code[at - 1].op is not Op.GLOBAL:
                yield _UNKNOWN, f"str.{instruction.arg}", instruction.line, True
        end, written = at + 1, None
        while obj is not _UNKNOWN and code[end].op is Op.ATTR:
            obj, written = _member(obj, written, code[end].arg)
            end += 1
        if obj is not _UNKNOWN:
            slot_before = at > 0 and code[at - 1].op is Op.NULL and sys.version_info < (3, 13)
            yield obj, written, instruction.line, slot_before or code[end].op is Op.NULL


def _member(owner: Any, written: str | None, name: str) -> tuple[Any, str | None]:
    """The attribute `name` of `owner`, or `_UNKNOWN`, with its dotted name if `owner` is a module or a class."""
    if isinstance(owner, ModuleType | type):
        prefix = written or (owner.__name__ if isinstance(owner, ModuleType) else qualified_name(owner))
        return getattr(owner, name, _UNKNOWN), f"{prefix}.{name}"
    is_method = inspect.isroutine(inspect.getattr_static(type(owner), name, None))
    has_sql = is_plain(owner, 1) or is_shared(owner) or type(owner).__module__ in ("builtins", "numpy")
    return getattr(owner, name) if is_method and not has_sql else _UNKNOWN, None


def _is_text_method_without_sql(name: str) -> bool:
    return name[0] != "_" and hasattr(str, name) and all(known != name for _, known in (*METHODS, *MUTATORS))


def _lacks_sql(obj: Any) -> bool:
    """Whether calling `obj` would send a path to Python."""
    if obj is _UNKNOWN:
        return True
    if not callable(obj) or _users_functions(obj) or inspect.ismethoddescriptor(obj):
        return False
    if isinstance(obj, type) and (is_user_code(obj) or issubclass(obj, BaseException)):
        return False
    if (type(obj), "__call__") in METHODS:
        return False
    return intrinsic_for(obj) is None
