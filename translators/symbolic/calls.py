"""Symbolic execution of calls, for each kind of callee."""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

from acorn_db.ir.udf import Location
from acorn_db.translators.capture.origin import is_user_code
from acorn_db.translators.intrinsics.registry import (
    BY_REFERENCE,
    METHODS,
    MUTATORS,
    Intrinsic,
)
from acorn_db.translators.refusal import Blocker, Reason, Refused, Untranslatable
from acorn_db.translators.symbolic import executor, object_model
from acorn_db.translators.symbolic.folding import fold, is_plain, only_reads
from acorn_db.translators.symbolic.members import GROWTH, ON_UNORDERED, intrinsic_for, qualified_name, registered_member
from acorn_db.translators.symbolic.object_model import ABSENT, is_custom, written_member
from acorn_db.translators.symbolic.objects import construct
from acorn_db.translators.symbolic.path import Appended, Path
from acorn_db.translators.symbolic.values import (
    NONE,
    UNBOUND,
    Choice,
    Closure,
    Items,
    Known,
    Lazy,
    Marker,
    Method,
    Opaque,
    Place,
    Unordered,
    Value,
    cases_of,
    in_any_order,
    is_none,
)

_NONDETERMINISTIC = (
    "random.",
    "secrets.",
    "uuid.uuid1",
    "uuid.uuid4",
    "time.time",
    "time.monotonic",
    "time.perf_",
    "numpy.random.",
    "os.urandom",
)
_EFFECTS = ("print", "logging.", "warnings.", "open", "sys.std")
_STEPWISE = ("update", "difference_update", "__ior__")
"""Methods that leave their object partly changed if they raise."""


def call(path: Path, callee: Value, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    """The result of calling `callee`. The user's code is inlined, and a library's goes to its intrinsic."""
    return path.each_case([callee], lambda one: _call(path, one, args, keywords))


def _call(path: Path, callee: Value, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    match callee:
        case Closure():
            return executor.call(path, callee, args, keywords)
        case Method(receiver, name):
            return path.each_case([receiver], lambda one: _call_method(path, one, name, args, keywords), read=False)
        case Known(obj, written) if callable(obj) and not is_custom(callee.cls):
            return _call_object(path, obj, written, args, keywords)
    if written_member(callee.cls, "__call__") is not ABSENT:
        return path.call(Method(callee, "__call__"), *args, **keywords)
    if is_none(callee):
        path.throw(TypeError)
    raise Untranslatable(f"it calls a {callee.cls.__name__}")


def _call_object(
    path: Path, obj: Any, written: str | None, args: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    """Call a constant callable. `written` is the dotted name that the user's code gave it, if any."""
    if isinstance(obj, types.FunctionType) and is_user_code(obj):
        return executor.call(path, _closure(obj), args, keywords)
    if (type(obj), "__call__") in METHODS:
        return METHODS[type(obj), "__call__"](path, Known(obj), *args, **keywords)
    name = qualified_name(obj)
    if intrinsic := intrinsic_for(obj):
        return _intrinsic(path, written or name, intrinsic, obj, args, keywords)
    owner = getattr(obj, "__self__", None)
    if type(obj) is partial:
        given = {key: Known(value) for key, value in obj.keywords.items()}
        return path.call(Known(obj.func), *map(Known, obj.args), *args, **given | dict(keywords))
    if isinstance(obj, types.MethodType) and is_user_code(obj.__func__):
        return path.call(Known(obj.__func__), Known(owner), *args, **keywords)
    if isinstance(obj, types.MethodDescriptorType | types.WrapperDescriptorType) and args:
        return path.each_case(args[:1], lambda first: _call_unbound(path, obj, first, args, keywords))
    if (
        isinstance(obj, types.BuiltinMethodType)
        and owner is not None
        and not isinstance(owner, type)
        and is_plain(owner)
    ):
        return path.call(Method(Known(owner), obj.__name__), *args, **keywords)
    if isinstance(obj, type) and issubclass(obj, BaseException):
        object_model.check_exception(obj, len(args), keywords)
        return Opaque(obj)
    if isinstance(obj, type) and is_custom(obj):
        return construct(path, obj, args, keywords)
    if object_model.is_memoised(obj):
        return _call_memoised(path, obj, args, keywords)
    raise _unknown(path, written or name)


def _call_memoised(path: Path, function: Any, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    """Call the function inside an `lru_cache`, if the cache cannot affect the result."""

    def on_cases(*values: Value) -> Value:
        positional, named = values[: len(args)], dict(zip(keywords, values[len(args) :], strict=True))
        object_model.check_memoised_arguments(function, positional, named)
        result = path.call(Known(function.__wrapped__), *positional, **named)
        object_model.check_memoised_result(result)
        return result

    return path.each_case([*args, *keywords.values()], on_cases)


def _call_unbound(path: Path, method: Any, first: Value, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    """Call a built-in method through its class, as in `str.upper(text)`."""
    if first.cls is not method.__objclass__:
        raise Untranslatable(f"it calls {method.__qualname__} on a {first.cls.__name__}")
    return path.call(Method(args[0], method.__name__), *args[1:], **keywords)


def _closure(function: types.FunctionType) -> Closure:
    """A real function as a symbolic `Closure`, with its captured values as constants."""

    def content(cell: types.CellType) -> Value:
        try:
            return Known(cell.cell_contents)
        except ValueError:
            return UNBOUND

    return Closure(
        function.__code__,
        function.__globals__,
        tuple(map(content, function.__closure__ or ())),
        tuple(map(Known, function.__defaults__ or ())),
        {name: Known(value) for name, value in (function.__kwdefaults__ or {}).items()},
    )


def _call_written(
    path: Path, instance: Value, member: Any, args: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    """Call a method that the user wrote in the class of `instance`."""
    if not object_model.is_method(member):
        raise Untranslatable(f"a method of {instance.cls.__name__} is a {type(member).__name__}, which is not modelled")
    if type(member) is staticmethod:
        return path.call(Known(member.__func__), *args, **keywords)
    if type(member) is classmethod:
        return path.call(Known(member.__func__), Known(instance.cls), *args, **keywords)
    return path.call(Known(member), instance, *args, **keywords)


def _call_method(path: Path, receiver: Value, name: str, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    """Call the method `name` of `receiver`. Inside a loop, an addition to a `Tail` is only recorded."""

    def mutate(mutator: Intrinsic, written: str, content: Value) -> Value:
        _check_signature(written, mutator, (receiver, content, *args), keywords)
        takes_iterator = any(_is_iterator(path, case) for arg in args for _, case in cases_of(arg))
        with path.recording_reads() as reads, path.raising_goes_to_python() if name in _STEPWISE else nullcontext():
            result = mutator(path, receiver, content, *args, **keywords)
        if takes_iterator and isinstance(receiver, Place) and receiver.address in reads:
            raise Untranslatable(f"{written} is given an iterator that reads what it changes")
        return result

    def on_content(content: Value) -> Value:
        if isinstance(content, Unordered) and name in ON_UNORDERED:
            return mutate(MUTATORS[list, name], f"list.{name}", content)
        if (member := written_member(content.cls, name)) is not ABSENT:
            return _call_written(path, content, member, args, keywords)
        written = f"{content.cls.__name__}.{name}"
        if mutator := registered_member(MUTATORS, content, name):
            return mutate(mutator, written, content)
        if isinstance(content, Known):
            sample = content.obj
        else:
            sample = content.cls() if content.cls in (list, dict, set) else ()
        real = None
        if only_reads(sample, name) and getattr(content.cls, name, None):
            real = partial(_call_real_method, name)
        module = content.cls.__module__.lstrip("_")
        written = written if module == "builtins" else f"{module}.{written}"
        return _intrinsic(path, written, registered_member(METHODS, content, name), real, (receiver, *args), keywords)

    if (tail := path.tail_at(receiver)) and name in GROWTH[tail.kind] and not keywords:
        if name == "__setitem__":
            args = [Items(tuple, tuple(args))]
        if len(args) != 1:
            raise Untranslatable(f"{name} does not translate with these arguments")
        one = name in ("append", "add", "__setitem__")
        values = Items(list, tuple(args)) if one else path.operate("members", *args)
        ordered = not isinstance(values, Unordered)
        tail.appended.append(Appended(path.condition, path.snapshot(in_any_order(values)), ordered))
        return receiver if name == "__iadd__" else NONE
    return path.each_case([receiver], on_content)


def _call_real_method(name: str, receiver: object, /, *args: object, **keywords: object) -> object:
    return getattr(receiver, name)(*args, **keywords)


def _is_iterator(path: Path, value: Value) -> bool:
    return isinstance(value, Place) and isinstance(path.heap[value.address], Lazy)


def _intrinsic(
    path: Path,
    name: str,
    intrinsic: Intrinsic | None,
    real: Callable[..., Any] | None,
    args: Sequence[Value],
    keywords: Mapping[str, Value],
) -> Value:
    """Call a library function: `real` itself if all the arguments are constants, and otherwise `intrinsic`."""

    def on_cases(*cases: Value) -> Value:
        if intrinsic in BY_REFERENCE:
            return on_contents(*cases)
        contents = [path.read(case) if isinstance(case, Place) else case for case in cases]
        if any(isinstance(content, Choice | Marker) for content in contents):
            return path.each_case(cases, on_contents)
        # An iterator is passed as its `Place`, so that consuming it is recorded.
        return on_contents(
            *(case if isinstance(content, Lazy) else content for case, content in zip(cases, contents, strict=True))
        )

    def on_contents(*values: Value) -> Value:
        positional, named = values[: len(args)], dict(zip(keywords, values[len(args) :], strict=True))
        if real and (folded := fold(path, name.rpartition(".")[2], real, positional, named)):
            return folded
        if intrinsic is None:
            raise _unknown(path, name)
        _check_signature(name, intrinsic, positional, named)
        try:
            return intrinsic(path, *positional, **named)
        except Untranslatable as refusal:
            raise Untranslatable(
                f"{name}: {refusal}", refusal.blocker.reason, call=refusal.blocker.call or name
            ) from None

    return path.each_case([*args, *keywords.values()], on_cases, read=False)


_signature = functools.cache(inspect.signature)


def _check_signature(name: str, intrinsic: Intrinsic, args: Sequence[Value], keywords: Mapping[str, Value]) -> None:
    """Raise `Untranslatable` unless the intrinsic accepts these arguments."""
    try:
        _signature(intrinsic).bind(None, *args, **keywords)
    except TypeError:
        raise Untranslatable(
            f"{name} does not translate with these arguments", Reason.UNKNOWN_CALL, call=name
        ) from None


def _unknown(path: Path, name: str) -> Untranslatable:
    """The exception for a call that has no intrinsic. A nondeterministic call refuses the whole function instead."""
    blocker = blocker_for(name, path.location)
    if blocker.reason is Reason.NONDETERMINISTIC:
        raise Refused(blocker)
    return Untranslatable(blocker.detail, blocker.reason, call=name)


def blocker_for(name: str, at: Location | None) -> Blocker:
    """The blocker for a call that has no intrinsic. Its reason depends on the callee's name."""
    if name.startswith(_NONDETERMINISTIC) or name.endswith((".now", ".today", ".utcnow")):
        return Blocker(Reason.NONDETERMINISTIC, f"it calls {name}, whose result is not fixed", name, at)
    if name.startswith(_EFFECTS):
        return Blocker(Reason.SIDE_EFFECT, f"it calls {name}, which has an effect", name, at)
    return Blocker(Reason.UNKNOWN_CALL, f"it calls {name}, which has no SQL form", name, at)
