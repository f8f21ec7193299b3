"""Decides which classes and callables the executor may follow. It accepts only those that it models in full.

Z3 cannot notice a mistake about Python's object model, as both sides of a proof would share it. So each rule here is an
allow-list, and `Path.each_case` puts every value that a function uses through `check`.
"""

from __future__ import annotations

import abc
import builtins
import calendar
import collections
import dataclasses
import datetime as dt
import enum
import functools
import inspect
import re
import time
import typing
import urllib.parse
from collections.abc import Mapping, Sequence
from types import FunctionType, MemberDescriptorType, NoneType, UnionType
from typing import Any

from acorn_db.datatypes.row import Row
from acorn_db.translators.capture.origin import is_user_code
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.values import Items, Known, Opaque, Symbolic, Value, cases_of

ABSENT: Any = object()
ARITHMETIC = "add sub mul truediv floordiv mod pow lshift rshift matmul and_ or_ xor".split()
BINARY = frozenset([*ARITHMETIC, *"eq ne lt le gt ge".split()])


def special_name(operator: str) -> str:
    """The method behind an operator, such as `__or__` for `or_`."""
    return "__bool__" if operator == "truth" else f"__{operator.rstrip('_')}__"


def _special_names(operators: str) -> frozenset[str]:
    return frozenset(map(special_name, operators.split()))


_IN_PLACE = _special_names(" ".join(f"i{name}" for name in ARITHMETIC))
_PRINTING_AND_CALLING = _special_names("str repr format call")
OPERANDS: Mapping[str, int] = {
    **dict.fromkeys(_special_names("truth len str repr neg pos invert abs"), 1),
    **dict.fromkeys(_special_names("contains getitem format") | set(map(special_name, BINARY)) | _IN_PLACE, 2),
}
"""The special methods that operators follow, with the number of operands that each takes."""
_NEVER_FOLLOWED = _special_names(
    "hash iter next reversed int float index round floor ceil trunc divmod setitem delitem enter exit "
    + " ".join(f"r{name}" for name in ARITHMETIC)
)
"""Special methods that a class may have, because every operation that would call one is refused."""
_MAKING = _special_names(
    "init new new_member post_init setattr delattr init_subclass class_getitem "
    "getnewargs getstate setstate reduce reduce_ex copy deepcopy replace"
)
"""Special methods that do not affect an existing instance. `constructor_of` checks them."""
_BOOKKEEPING = _special_names(
    "module qualname doc dict weakref slots slotnames annotations annotate annotate_func annotations_cache match_args "
    "classdictcell "
    "firstlineno static_attributes dataclass_fields dataclass_params orig_bases parameters type_params abstractmethods"
)

_METACLASSES = (type, abc.ABCMeta, enum.EnumMeta)
_BASES = (object, tuple, abc.ABC, typing.Generic)
_ENUM_BASES = (enum.Enum, enum.ReprEnum, enum.IntEnum, enum.StrEnum, enum.Flag, enum.IntFlag, int, float, str)
_KNOWN_TO_INTRINSICS = (
    *(tuple, Row, time.struct_time, type(dt.date.min.isocalendar()), re.RegexFlag, type(calendar.MONDAY)),
    *(urllib.parse.ParseResult, urllib.parse.SplitResult),
)
_NamedTuple = collections.namedtuple("_NamedTuple", "field")
_FIELD = type(vars(_NamedTuple)["field"])
_MEMOISED = type(functools.cache(len))
_EQUAL_ONLY_TO_THEIR_LIKE = (NoneType, str, bytes, dt.date)


# Classes


def check(value: Value) -> None:
    """Refuse a value whose class does anything that the executor does not model."""
    if isinstance(value, Known | Items | Opaque) and is_custom(value.cls):
        check_class(value.cls)
        if isinstance(value, Known) and isinstance(value.obj, tuple) and getattr(value.obj, "__dict__", None):
            raise Untranslatable(f"this {value.cls.__name__} has attributes beside its fields")


def is_modelled(cls: type) -> bool:
    """Whether `check_class` would accept the class, or it is not a custom one."""
    return not is_custom(cls) or _why_not_modelled(cls) is None


def check_class(cls: type) -> None:
    """Raise `Untranslatable` if a custom class does anything that the executor does not model."""
    if reason := _why_not_modelled(cls):
        raise Untranslatable(f"the class {cls.__name__} {reason}, which is not modelled")


@functools.lru_cache(maxsize=256)
def is_custom(cls: type) -> bool:
    """Whether this is a user's class, a named tuple or an enum, to which the rules here apply.

    Any other class has intrinsics of its own, or cannot be used at all.
    """
    if cls in _KNOWN_TO_INTRINSICS:
        return False
    return issubclass(cls, tuple | enum.Enum) or any(map(is_user_code, cls.__mro__))


@functools.lru_cache(maxsize=256)
def is_data(cls: type) -> bool:
    """Whether this is a tuple or enum class, and no operation on its instances runs the user's code."""
    if not is_custom(cls):
        return issubclass(cls, tuple | enum.Enum)
    if not issubclass(cls, tuple | enum.Enum) or _why_not_modelled(cls):
        return False
    for name, member in _written(cls).items():
        if name in _MAKING | _BOOKKEEPING:
            continue
        if _is_special(name) or (is_descriptor(member) and not is_method(member)):
            return False
    return True


def forget_classes() -> None:
    """Clear the cached facts about classes, as a class may be changed between two translations."""
    for cached in (is_custom, is_data, _why_not_modelled, _written):
        cached.cache_clear()


@functools.lru_cache(maxsize=256)
def _why_not_modelled(cls: type) -> str | None:
    """Why the class cannot be followed, in words that follow its name, or None if it can."""
    if type(cls) not in _METACLASSES:
        return f"has the metaclass {type(cls).__name__}"
    for base in cls.__mro__:
        if not (_is_standard_base(cls, base) or is_user_code(base) or _is_bare_named_tuple(base)):
            return "comes from a library" if base is cls else f"inherits from {base.__name__}"
    # Intrinsics take any tuple apart by position, and so would ignore its own operators.
    is_tuple = issubclass(cls, tuple)
    followed = _PRINTING_AND_CALLING if is_tuple else _PRINTING_AND_CALLING | OPERANDS.keys()
    harmless = _BOOKKEEPING | _MAKING if is_tuple else _BOOKKEEPING | _MAKING | _NEVER_FOLLOWED
    for name, member in sorted(_written(cls).items()):
        if name in followed and type(member) is FunctionType:
            continue
        if (_is_special(name) and name not in harmless) or (is_tuple and name in ("_make", "_fields")):
            return f"has its own `{name}`"
    return None


def _is_standard_base(cls: type, base: type) -> bool:
    """Whether `base` is a standard class that `cls` is allowed to inherit from."""
    if issubclass(cls, BaseException):
        return vars(builtins).get(base.__name__) is base
    return base in _BASES or (issubclass(cls, enum.Enum) and base in _ENUM_BASES)


def _is_bare_named_tuple(cls: type) -> bool:
    """Whether this is a named tuple's class with only generated members."""
    members = vars(cls).items()
    return "_fields" in vars(cls) and all(name in _BOOKKEEPING or _is_generated(cls, name, m) for name, m in members)


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


# Members


def class_member(cls: type, name: str) -> Any:
    """What instances find in their class under `name`, or `ABSENT`. Unlike `getattr`, it ignores the metaclass."""
    return next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), ABSENT)


def written_member(cls: type, name: str) -> Any:
    """The member that the author of a custom class gave it, or `ABSENT` if it has none or one of Python's own."""
    return _written(cls).get(name, ABSENT) if is_custom(cls) else ABSENT


@functools.lru_cache(maxsize=256)
def _written(cls: type) -> Mapping[str, Any]:
    """The members that the authors of a class and its bases wrote, by name."""
    found = {name: (base, member) for base in reversed(cls.__mro__) for name, member in vars(base).items()}
    return {
        name: member
        for name, (base, member) in found.items()
        if not _is_standard_base(cls, base) and not _is_generated(base, name, member)
    }


def _is_generated(owner: type, name: str, member: Any) -> bool:
    """Whether `namedtuple`, `dataclass`, `Enum` or `__slots__` generated this member of `owner`."""
    code = _code_of(member)
    if issubclass(owner, enum.Enum):
        inherited = (vars(base).get(name, ABSENT) for base in (*_ENUM_BASES, object))
        copied = any(member is other or (code is not None and code is _code_of(other)) for other in inherited)
        return copied or name in owner.__members__ or name in ("_new_member_", "_value_repr_", "__new__")
    if issubclass(owner, tuple) and "_fields" in vars(owner) and owner.__base__ is tuple:
        if name == "__new__":
            return code is not None and code.co_names == _NamedTuple.__new__.__code__.co_names
        is_shared_code = code is not None and code == _code_of(vars(_NamedTuple).get(name))
        return is_shared_code or type(member) is _FIELD or name in ("_fields", "_field_defaults")
    if code is not None:
        return code.co_qualname == f"__create_fn__.<locals>.{name}" or (
            name == "__repr__" and _is_generated(owner, name, vars(member).get("__wrapped__"))
        )
    return type(member) is MemberDescriptorType


def _code_of(member: Any) -> Any:
    function = member.__func__ if type(member) in (staticmethod, classmethod) else member
    return function.__code__ if type(function) is FunctionType else None


def is_method(member: Any) -> bool:
    """Whether a class's member is a Python function, a static method or a class method."""
    return _code_of(member) is not None


def is_descriptor(member: Any) -> bool:
    """Whether the member's class defines `__get__`."""
    return class_member(type(member), "__get__") is not ABSENT


def is_field(member: Any) -> bool:
    """Whether it is the descriptor of a slot, or of a named tuple's field."""
    return type(member) in (MemberDescriptorType, _FIELD)


def has_own_equality(cls: type) -> bool:
    """Whether searching a container for an instance would run the class's own `__eq__` or `__hash__`."""
    if not is_custom(cls):
        return False
    if _written(cls).keys() & {"__eq__", "__hash__"}:
        return True
    return dataclasses.is_dataclass(cls) and class_member(cls, "__eq__") is not object.__eq__


def is_instance(value: Value, classes: Any) -> bool:
    """Evaluate `isinstance` from the classes alone. Raises `Untranslatable` if they do not decide it."""
    if isinstance(classes, UnionType):
        classes = classes.__args__
    if isinstance(classes, tuple):
        return any(is_instance(value, each) for each in classes)
    if type(classes) not in _METACLASSES or written_member(classes, "__subclasshook__") is not ABSENT:
        raise Untranslatable("this test cannot be made from the class alone")
    if isinstance(value, Known) and value.obj.__class__ is not value.cls:
        raise Untranslatable(f"a {value.cls.__name__} stands in for another class")
    return issubclass(value.cls, classes)


# Callables


def constructor_of(cls: type) -> inspect.Signature:
    """The constructor's signature, for a named tuple or a dataclass that only stores its arguments as fields.

    Any other class raises `Untranslatable`.
    """
    check_class(cls)
    written = _written(cls).keys() & {"__new__", "__init__", "__post_init__", "__setattr__"}
    if written:
        raise Untranslatable(f"making a {cls.__name__} runs its own `{min(written)}`")
    maker: Any
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        maker, names = cls.__new__, list(cls._fields)
    elif dataclasses.is_dataclass(cls) and type(class_member(cls, "__init__")) is FunctionType:
        fields = dataclasses.fields(cls)
        maker, names = class_member(cls, "__init__"), [field.name for field in fields]
        if any(field.default_factory is not dataclasses.MISSING for field in fields):
            raise Untranslatable(f"making a {cls.__name__} calls a `default_factory`")
    else:
        raise Untranslatable(f"of the user's classes only named tuples and dataclasses are made, not a {cls.__name__}")
    parameters = list(inspect.signature(maker).parameters.values())[1:]
    if sorted(parameter.name for parameter in parameters) != sorted(names) or inspect.isabstract(cls):
        raise Untranslatable(f"making a {cls.__name__} does not just store its arguments")
    for name in names:
        member = written_member(cls, name)
        if not issubclass(cls, tuple) and inspect.isdatadescriptor(member):
            raise Untranslatable(f"the field `{name}` of a {cls.__name__} is set through a {type(member).__name__}")
    return inspect.Signature(parameters)


def check_enum_lookup(cls: type[enum.Enum]) -> None:
    """Refuse an enum that finds a member by other means than comparing values."""
    check_class(cls)
    if issubclass(cls, enum.Flag) or "_missing_" in _written(cls) or not cls.__members__:
        raise Untranslatable(f"{cls.__name__} makes members as it goes")
    if has_own_equality(cls):
        raise Untranslatable(f"the members of {cls.__name__} compare in a way of their own")


def check_exception(cls: type[BaseException], count: int, keywords: Mapping[str, Value]) -> None:
    """Refuse to make an exception unless that is sure to give an instance of `cls`."""
    is_built_in = all(_code_of(class_member(cls, name)) is None for name in ("__new__", "__init__"))
    reads_arguments = issubclass(cls, OSError | SyntaxError) and count > 1
    needs_arguments = issubclass(
        cls, UnicodeDecodeError | UnicodeEncodeError | UnicodeTranslateError | BaseExceptionGroup
    )
    if type(cls) is not type or not is_built_in or keywords or reads_arguments or needs_arguments:
        raise Untranslatable(f"making this {cls.__name__} runs code of its own")


def is_memoised(obj: object) -> bool:
    """Whether `obj` is a function wrapped by `lru_cache`."""
    return type(obj) is _MEMOISED


def check_memoised_arguments(function: Any, args: Sequence[Value], keywords: Mapping[str, Value]) -> None:
    """Refuse arguments that `lru_cache` cannot hash, or may take for earlier ones: 1 == 1.0 and 0.0 == -0.0."""
    given = [*args, *keywords.values()]
    keeps_ints_apart = function.cache_parameters()["typed"] or (len(args) == 1 and not keywords)
    for value in given:
        if value.cls not in _EQUAL_ONLY_TO_THEIR_LIKE and not (value.cls is int and keeps_ints_apart):
            raise Untranslatable(f"what `lru_cache` gives for a {value.cls.__name__} depends on earlier calls")


def check_memoised_result(result: Value) -> None:
    """Refuse a result that could be changed, as `lru_cache` shares it between calls."""
    pending = [result]
    for value in pending:
        for _, case in cases_of(value):
            if isinstance(case, Items) and case.cls is tuple:
                pending += case.values
            elif not (isinstance(case, Known) or (isinstance(case, Symbolic) and not case.shape.parts)):
                raise Untranslatable("`lru_cache` shares a result that may be changed between calls")
