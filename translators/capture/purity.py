"""Decides whether a function gives the same result for the same arguments. Anything unknown counts as impure."""

from __future__ import annotations

import collections
import enum
import inspect
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from types import BuiltinFunctionType, FunctionType, MethodType, MethodWrapperType, ModuleType
from typing import Any

from acorn_db.translators.bytecode.uses import MUTATORS, Uses
from acorn_db.translators.capture.fingerprint import (
    CONSTRUCTORS,
    UNBOUND_METHODS,
    Reach,
    home_of,
    is_published,
    library_base,
)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PURE_MODULES = _words("""
    abc array base64 binascii bisect builtins calendar cmath collections collections.abc colorsys copy dataclasses
    datetime decimal difflib enum fnmatch fractions functools hashlib heapq hmac html html.entities ipaddress
    itertools json json.decoder json.encoder keyword math numbers operator re statistics string struct textwrap
    typing unicodedata urllib.parse zlib zoneinfo
    _bisect _blake2 _collections _decimal _functools _hashlib _heapq _md5 _operator _sha1 _sha2 _sha3 _struct
    numpy numpy.char numpy.dtypes numpy.fft numpy.linalg numpy.strings
""")
_PATH_ARITHMETIC = _words("basename commonprefix dirname isabs join normpath sep split splitext")

# Modules of which only these members are pure.
_PURE_MEMBERS = {
    "os": _words("sep linesep"),
    "posixpath": _PATH_ARITHMETIC,
    "ntpath": _PATH_ARITHMETIC,
    "genericpath": _PATH_ARITHMETIC,
    "sys": _words("maxsize float_info"),
    "urllib": frozenset(),
    "uuid": _words("UUID uuid3 uuid5 NAMESPACE_DNS NAMESPACE_OID NAMESPACE_URL NAMESPACE_X500"),
}

# The exceptions in modules that are otherwise pure.
_IMPURE_MEMBERS = {
    "builtins": _words("""
        __build_class__ __import__ breakpoint compile delattr dir eval exec exit getattr globals hasattr hash help id
        input locals memoryview open print quit setattr vars
    """),
    "base64": _words("decode encode main test"),
    "calendar": _words("""
        LocaleHTMLCalendar LocaleTextCalendar c calendar different_locale firstweekday format main month monthcalendar
        prcal prmonth prweek setfirstweekday week weekheader
    """),
    "decimal": _words("BasicContext DefaultContext ExtendedContext getcontext setcontext"),
    "functools": _words("singledispatch update_wrapper wraps"),
    "hashlib": _words("file_digest"),
    "operator": _words("attrgetter methodcaller"),
    "statistics": _words("kde_random"),
    "typing": _words("get_type_hints reveal_type"),
    "zoneinfo": _words("available_timezones reset_tzpath"),
    "numpy": _words("""
        array2string array_repr array_str empty empty_like fromfile fromregex genfromtxt get_include get_printoptions
        getbufsize geterr geterrcall info load loadtxt memmap nditer nested_iters printoptions save savetxt savez
        savez_compressed set_printoptions setbufsize seterr seterrcall show_config show_runtime test
    """),
}

# Functions that change an argument.
_MUTATING_MEMBERS = {
    "bisect": _words("insort insort_left insort_right"),
    "heapq": _words("""
        heapify heappop heappush heappushpop heapreplace
        heapify_max heappop_max heappush_max heappushpop_max heapreplace_max
    """),
    "operator": _words("""
        delitem iadd iand iconcat ifloordiv ilshift imatmul imod imul ior ipow irshift isub itruediv ixor setitem
    """),
    "struct": _words("pack_into"),
    "numpy": _words("copyto fill_diagonal frombuffer place put put_along_axis putmask"),
}

# Libraries' instances that may be captured, because reading them changes nothing.
_VALUE_TYPES = _words("""
    builtins.dict builtins.float builtins.frozenset builtins.int builtins.list builtins.set builtins.str
    array.array builtins.bytearray builtins.NotImplementedType builtins.object builtins.range builtins.slice
    collections.ChainMap collections.Counter collections.OrderedDict collections.deque datetime.date datetime.datetime
    datetime.time datetime.timedelta datetime.timezone decimal.Decimal fractions.Fraction operator.itemgetter
    re.Pattern string.Template urllib.parse.ParseResult urllib.parse.SplitResult uuid.UUID zoneinfo.ZoneInfo
    ipaddress.IPv4Address ipaddress.IPv4Network ipaddress.IPv6Address ipaddress.IPv6Network
""")

# Any argument may be a date, an array or a pandas Series, so these are impure whatever they are taken from.
_IMPURE_ATTRIBUTES = {
    **dict.fromkeys(_words("now today utcnow"), "reads the clock"),
    **dict.fromkeys(_words("sample samples"), "draws random numbers"),
    **dict.fromkeys(
        _words("""
            dump hist info plot prmonth prweek pryear to_clipboard to_csv to_excel to_feather to_hdf to_parquet
            to_pickle to_sql tofile
        """),
        "does I/O",
    ),
    **dict.fromkeys(
        _words("cache_info ctypes eval f_globals get_field gi_frame tb_frame"), "looks inside the interpreter"
    ),
}
_PLAIN_DUNDERS = CONSTRUCTORS | _words("""
    __add__ __call__ __class__ __contains__ __doc__ __eq__ __fields__ __format__ __ge__ __getitem__ __gt__ __iter__
    __le__ __len__ __lt__ __members__ __mul__ __name__ __ne__ __qualname__ __repr__ __str__ __sub__
""")
_REPORTING = re.compile(r"it (uses|captured a) (print|logging|warnings|`\.(debug|info|warning|error|exception)`)\W")


@dataclass(frozen=True)
class Impurity:
    """Why a function is not known to be pure."""

    reason: str
    stateful: bool
    """Whether calls may change its state, so that two copies that start equal come to differ."""
    only_reports: bool = False
    """Whether its only side effect is to print or log, which changes nothing that it reads."""


def find_impurity(reach: Reach) -> Impurity | None:
    """The first reason why a function may be impure, or None if it is known to be pure."""
    if reason := next(_changes_to_state(reach), None):
        return Impurity(reason, stateful=True)
    if reasons := list(_unknowns(reach)):
        # Unknown code may do anything to what it is given.
        stateful = bool(reach.state) or reach.meets_originals or reach.reads_namespace
        return Impurity(reasons[0], stateful, only_reports=all(map(_REPORTING.match, reasons)))
    return None


def _changes_to_state(reach: Reach) -> Iterator[str]:
    """Yield a description of each way in which the function may change, or see a change in, what it captured."""
    containers = sorted(reach.state, key=lambda kind: kind.__name__)
    for function, uses in reach.functions:
        yield from (f"it {effect}" for effect in uses.effects)
        for method in sorted(_mutations(function, uses, reach)):
            if method == "__setattr__":
                yield "it sets an attribute of an object that it may have captured"
            for kind in containers:
                if hasattr(kind, method):
                    yield f"it may change a captured {kind.__name__} with `{method}`"
        if any(kind.__name__ == "ndarray" for kind in containers) and _has_output_argument(uses, reach):
            yield "it may write a result into a captured ndarray"
    for obj in reach.foreign:
        if isinstance(obj, Iterator):
            yield "it captured an iterator, which reading uses up"
        elif isinstance(obj, collections.defaultdict):
            yield "it captured a defaultdict, which a look-up changes"
        elif _is_mutating_method(obj):
            yield f"it captured the method `{obj.__name__}`, which changes its object"
        elif containers and _is_named(obj) and _listed(_MUTATING_MEMBERS, *home_of(obj)):
            yield f"it may change a captured {containers[0].__name__} with `{obj.__name__}`"
    if reach.meets_originals and reach.variables:
        yield f"it reads `{reach.variables[0]}` through code that is not copied with it, and would see it change"


def _mutations(function: FunctionType, uses: Uses, reach: Reach) -> Iterator[str]:
    """The mutating methods that `function` may apply to something that it did not make."""
    constructing = function.__code__.co_name in ("__init__", "__post_init__")
    for mutation in uses.mutations:
        # `numpy.sort` and `operator.add` only share their names with methods.
        if mutation.of_global and isinstance(function.__globals__.get(mutation.of_global), ModuleType):
            if mutation.method == "__setattr__":
                yield mutation.method
        elif mutation.shared or mutation.makers & reach.rebound or (mutation.of_self and not constructing):
            yield mutation.method


def _has_output_argument(uses: Uses, reach: Reach) -> bool:
    """Whether a call may name a captured array as the place for NumPy's result."""
    if any(slot in ("out", "copy", "overwrite_input", "**") for _, slot in uses.shared_arguments):
        return True
    for function in reach.foreign:
        if _is_named(function) and home_of(function)[0].startswith("numpy"):
            position = _position_of_output(function)
            if {(function.__name__, position), (None, position)} & uses.shared_arguments:
                return True
    return False


def _position_of_output(function: Any) -> int | None:
    """The position of a NumPy function's `out` parameter, or None."""
    try:
        return getattr(function, "nin", None) or list(inspect.signature(function).parameters).index("out")
    except (TypeError, ValueError):
        return None


def _unknowns(reach: Reach) -> Iterator[str]:
    """Yield a description of each thing that the function uses and that is not known to be pure."""
    uses_numpy = any(name.startswith("numpy") for name, _ in reach.members) or any(
        home_of(obj)[0].startswith("numpy") for obj in reach.foreign if _is_named(obj)
    )
    for _, uses in reach.functions:
        for name in sorted(uses.attributes):
            yield from _attribute_impurities(name)
        if uses_numpy and uses.strings & {"now", "today"}:
            yield "it may ask NumPy for the time"
    for module, member in sorted(reach.members, key=lambda entry: entry[1] is None):
        if not is_pure_member(module, member):
            yield f"it uses {module}{f'.{member}' if member else ''}, which is not known to be pure"
    for obj in reach.foreign:
        yield from _foreign_impurities(obj)
    if reach.has_unknowns:
        yield "it reaches something that cannot be examined"


def _attribute_impurities(name: str) -> Iterator[str]:
    """Yield the reason, if there is one, why using an attribute of this name is impure."""
    if name in _IMPURE_ATTRIBUTES:
        yield f"it uses `.{name}`, which {_IMPURE_ATTRIBUTES[name]}"
    elif name.startswith("__") and name.endswith("__") and name not in _PLAIN_DUNDERS:
        yield f"it uses `.{name}`, which looks inside the interpreter"


def _foreign_impurities(obj: Any) -> Iterator[str]:
    """Yield the reasons why a library's function, class or instance is not known to be pure."""
    if _is_named(obj):
        module, name = home_of(obj)
        if not is_pure_member(module, name) or not (isinstance(obj, type) or is_published(obj)):
            yield f"it uses {f'{module}.'.removeprefix('builtins.')}{name}, which is not known to be pure"
        if "." in name:
            yield from _attribute_impurities(obj.__name__)
    elif _is_method(obj):  # Its object or class is checked separately.
        yield from _attribute_impurities(obj.__name__)
    elif not _is_value(obj):
        yield f"it captured a {'.'.join(home_of(type(obj)))}, which is not known to be pure"


def _is_named(obj: Any) -> bool:
    """Whether `obj` is a class, a function, or another callable that its library publishes by name."""
    return isinstance(obj, type | FunctionType) or (callable(obj) and is_published(obj))


def _is_method(obj: Any) -> bool:
    methods = (BuiltinFunctionType, MethodWrapperType, MethodType, *UNBOUND_METHODS)
    return isinstance(obj, methods) and (isinstance(obj, UNBOUND_METHODS) or not is_published(obj))


def _is_mutating_method(obj: Any) -> bool:
    is_method = _is_method(obj) or (isinstance(obj, FunctionType) and "." in obj.__qualname__)
    return is_method and (obj.__name__ in MUTATORS or obj.__name__ == "at")


def _is_value(obj: Any) -> bool:
    """Whether `obj` is a library's instance that reading does not change."""
    module, name = home_of(library_base(type(obj)))
    if f"{module}.{name}" in _VALUE_TYPES or isinstance(obj, enum.Enum) or _is_row(module, name):
        return True
    numpy = sys.modules.get("numpy")
    return numpy is not None and (type(obj) is numpy.ndarray or isinstance(obj, numpy.generic | numpy.dtype))


def _is_row(module: str, name: str) -> bool:
    return module.startswith("acorn_db.") and name == "Row"


def is_pure_member(module: str, name: str | None) -> bool:
    """Whether `name` is pure in `module`. With no name, whether any member of the module is."""
    if name is None:
        return module in _PURE_MODULES or module in _PURE_MEMBERS or module.partition(".")[0] == "acorn_db"
    if module in _PURE_MEMBERS:
        return name in _PURE_MEMBERS[module]
    return _is_row(module, name) or (module in _PURE_MODULES and not _listed(_IMPURE_MEMBERS, module, name))


def _listed(table: dict[str, frozenset[str]], module: str, name: str) -> bool:
    """Whether `table` lists a member. It is looked up under its public package: `_heapq` counts as `heapq`."""
    return name in table.get(module.partition(".")[0].lstrip("_"), ())
