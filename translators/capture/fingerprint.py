"""Walks all that a function can reach, to make a digest of it and an inventory that `purity` checks.

Attributes are followed by name. If a module is passed around, each of its attributes that any reachable code names is
visited. So it does not matter through which alias, argument or container the module gets to that code.
"""

from __future__ import annotations

import abc
import builtins
import copyreg
import dataclasses
import enum
import functools
import hashlib
import importlib.util
import inspect
import marshal
import os
import sys
import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from types import (
    BuiltinFunctionType,
    ClassMethodDescriptorType,
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MappingProxyType,
    MemberDescriptorType,
    MethodDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    WrapperDescriptorType,
)
from typing import Any

from acorn_db.translators.bytecode.uses import Uses, code_digest, uses_of
from acorn_db.translators.capture.origin import as_shared, is_declared_pure, is_shared, is_user_code

MEMOISED = functools._lru_cache_wrapper
UNBOUND_METHODS = (MethodDescriptorType, WrapperDescriptorType, ClassMethodDescriptorType)
CONSTRUCTORS = frozenset({"__init__", "__new__", "__post_init__"})

_ATOMS = frozenset({type(None), type(...), bool, int, float, complex, str, bytes})
_NAMESPACE_READERS = (globals, vars, dir, eval, exec)
_COPYABLE_METACLASSES = (type, abc.ABCMeta, enum.EnumType)
_LABELS = ("__name__", "__qualname__", "__module__", "__doc__")
_LOCAL_TIME = frozenset({"timestamp", "fromtimestamp", "astimezone", "strftime"})
_CLASS_BOOKKEEPING = frozenset(
    {"__module__", "__doc__", "__firstlineno__", "__static_attributes__", "__slotnames__", "_abc_impl"}
    | {"__annotations__", "__annotate_func__", "__annotations_cache__", "__orig_bases__", "__parameters__"}
    | {"__annotate__", "__classdictcell__", "__dataclass_params__", "_value2member_map_", "_hashable_values_"}
)
_SAFE_TO_IMPORT = (sys.stdlib_module_names - {"antigravity", "idlelib", "this"}) | {"numpy"}
_CLASS_BUILDERS = frozenset({"collections", "dataclasses", "enum", "functools", "typing"})


@dataclass
class Reach:
    """An inventory of what a function can reach.

    `functions`, `foreign` and `members` leave out what it reaches only through `@pure` functions.
    """

    digest: str | None = None
    functions: list[tuple[FunctionType, Uses]] = field(default_factory=list)
    """The user's own functions, each with what its bytecode uses."""
    foreign: list[Any] = field(default_factory=list)
    """Libraries' functions, classes and instances."""
    members: list[tuple[str, str | None]] = field(default_factory=list)
    """Libraries' modules, as (module, None), and the attributes taken from them."""
    state: set[type] = field(default_factory=set)
    """The types of the captured containers and instances."""
    attributes: set[str] = field(default_factory=set)
    rebound: set[str] = field(default_factory=set)
    """Names that the user has given to something other than a library's object of that name."""
    variables: list[str] = field(default_factory=list)
    """Data that callees and methods may read from modules and classes."""
    has_instances: bool = False
    has_unknowns: bool = False
    """Whether some object could not be examined."""
    meets_originals: bool = False
    """Some of the user's code runs as it is and not as a copy: a broadcast's class, or an import in a body."""
    reads_namespace: bool = False
    """Some code looks up globals by computed names."""


def survey(function: object, *, detached: bool = True) -> Reach:
    """Walk all that `function` can reach.

    Pass `detached=False` if it refers to the user's importable functions by name.
    """
    walk = _Walk(copied=function if detached else None)
    walk.reach.meets_originals = not detached
    walk.run(function)
    return walk.reach


def home_of(obj: Any) -> tuple[str, str]:
    """The module and the name under which a library defines a function or class."""
    module = getattr(obj, "__module__", None) or type(obj).__module__
    if isinstance(obj, FunctionType):
        # A package may publish a function of its private modules, but a wrapper only borrows another's name.
        written_in = obj.__globals__.get("__name__", "")
        return module if written_in.startswith(f"{module}.") else written_in, obj.__code__.co_qualname
    return module, getattr(obj, "__qualname__", None) or obj.__name__


def is_published(obj: Any) -> bool:
    """Whether a library's callable is found under its own name, so that the name alone identifies it."""
    try:
        module, name = home_of(obj)
        return functools.reduce(getattr, name.split("."), sys.modules[module]) is obj
    except (AttributeError, KeyError):
        return False


def library_base(cls: type) -> type:
    """The nearest ancestor of `cls` that the user did not write."""
    return next(ancestor for ancestor in cls.__mro__ if not is_user_code(ancestor))


class _Walk:
    """One traversal of the object graph. It feeds a hash and fills in `reach`.

    `_trusted` is true below a `@pure` function, and `_in_shared` below a shared object such as a broadcast.
    """

    def __init__(self, copied: object) -> None:
        self.reach = Reach()
        self._copied = copied
        self._hash = hashlib.sha256(sys.version.encode())
        self._complete = True
        self._trusted = False
        self._in_shared = False
        # Objects are held as well as numbered, so that no id is used twice.
        self._seen: dict[tuple[int, bool, bool], tuple[int, object]] = {}
        self._modules: dict[tuple[str, bool, int], ModuleType] = {}
        self._classes: dict[tuple[type, bool], None] = {}
        self._definitions: list[Any] = []
        self._untrusted_attributes: set[str] = set()
        self._constructs = False

    def run(self, root: object) -> None:
        """Visit `root`, then the members that the visited code names, until no new ones appear."""
        self._visit(root)
        followed: set[tuple[int, bool, str]] = set()
        while pending := [use for use in self._named_members() if (id(use[0]), *use[1:]) not in followed]:
            for owner, self._trusted, name in pending:
                followed.add((id(owner), self._trusted, name))
                self._visit_member(owner, name)
        for label in _LABELS:
            if label in self.reach.attributes:
                self._write(*sorted(str(getattr(definition, label, "")) for definition in self._definitions))
        self.reach.reads_namespace |= "__globals__" in self.reach.attributes
        if self.reach.attributes & _LOCAL_TIME:
            self._write(time.tzname, time.timezone, time.altzone)
        self.reach.digest = self._hash.hexdigest() if self._complete else None

    def _named_members(self) -> Iterable[tuple[Any, bool, str]]:
        """Yield the module members that the visited code names, and the constructors that it may run."""
        for (_, trusted, _), module in sorted(self._modules.items()):
            names = self.reach.attributes if trusted else self._untrusted_attributes
            for name in sorted(names):
                if name in vars(module) or name in vars(module).get("__all__", ()):
                    yield module, trusted, name
        if self._constructs or "__class__" in self.reach.attributes:
            for cls, trusted in sorted(self._classes, key=lambda entry: (entry[0].__qualname__, entry[1])):
                yield from ((cls, trusted, name) for name in sorted(CONSTRUCTORS.intersection(vars(cls))))

    def _visit_member(self, owner: type | ModuleType, name: str) -> None:
        self._write(owner.__name__, name)
        if isinstance(owner, type):
            self._visit_class_member(name, vars(owner)[name])
        elif is_user_code(owner):
            self._visit_variable(name, getattr(owner, name, None))
        else:
            self._write(_version_of(owner.__name__))
            value = getattr(owner, name, None)
            if not isinstance(value, ModuleType):
                self._note(self.reach.members, (owner.__name__, name))
            # A library's data is not followed, as it may be as large as `sys.modules`.
            if callable(value) or isinstance(value, ModuleType) or type(value) in _ATOMS:
                self._visit(value)
            elif isinstance(value, list | dict | set):
                self.reach.state.add(type(value))

    def _write(self, *atoms: Any) -> None:
        """Add plain values to the digest."""
        # This version of the format has no back references, so the bytes depend on types and values alone.
        self._hash.update(marshal.dumps(atoms, 2))

    def _note(self, inventory: list[Any], entry: object) -> None:
        """Add `entry` to an inventory, unless it was reached through a `@pure` function."""
        if not self._trusted:
            inventory.append(entry)

    def _visit(self, obj: Any) -> None:
        kind = type(obj)
        if kind in _ATOMS:
            self._write(obj)
        elif kind is tuple:
            self._visit_all("tuple", obj)
        elif kind is frozenset:
            self._visit_set(obj)
        else:
            self._constructs |= obj is type or kind is classmethod or (isinstance(obj, type) and is_user_code(obj))
            self._visit_once(obj)

    def _visit_once(self, obj: Any) -> None:
        """Visit an object that has an identity. On a later visit, only its number goes into the digest."""
        identity = id(obj), self._trusted, self._in_shared
        if identity in self._seen:
            self._write("seen", self._seen[identity][0])
            return
        self._seen[identity] = len(self._seen), obj
        context = self._trusted, self._in_shared
        try:
            self._trusted = self._trusted or is_declared_pure(obj)
            self._visit_object(obj)
        except Exception:  # It is nested too deeply, or cannot be taken apart.
            self._complete = False
            self.reach.has_unknowns |= not self._trusted
        finally:
            self._trusted, self._in_shared = context

    def _visit_all(self, tag: str, values: Collection[Any]) -> None:
        self._write(tag, len(values))
        if _ATOMS.issuperset(map(type, values)):
            self._write(*values)
        else:
            for value in values:
                self._visit(value)

    def _visit_set(self, values: Collection[Any]) -> None:
        if _ATOMS.issuperset(map(type, values)):
            self._write("set", *sorted([marshal.dumps(value, 2) for value in values]))
            return
        # Each element is digested as if it came first, so that their order leaves no trace.
        outer, seen, digests = self._hash, self._seen, []
        try:
            for value in values:
                self._hash, self._seen = hashlib.sha256(), dict(seen)
                self._visit(value)
                digests.append(self._hash.digest())
        finally:
            self._hash, self._seen = outer, seen
        self._write("set of objects", *sorted(digests))

    def _visit_object(self, obj: Any) -> None:
        kind = type(obj)
        if kind in (list, set, dict, MappingProxyType):
            self.reach.state.add(kind)
            self._write(kind.__name__)
            self._visit_contents(obj)
        elif isinstance(obj, FunctionType):
            self._visit_function(obj)
        elif isinstance(obj, type):
            self._visit_class(obj)
        elif isinstance(obj, ModuleType):
            self._visit_module(obj)
        elif isinstance(obj, CodeType):
            self._write(code_digest(obj))
        elif is_shared(obj):
            self._in_shared = True
            self._visit_all("shared", (as_shared(obj).value,))
        elif (parts := _parts_of_wrapper(obj)) is not None:
            self._visit_all(kind.__name__, parts)
        elif is_user_code(kind):
            self._visit_instance(obj)
        else:
            self._visit_foreign(obj)

    def _visit_contents(self, container: Collection[Any]) -> None:
        if isinstance(container, set | frozenset):
            self._visit_set(container)
            return
        self._visit_all("items", container)
        if isinstance(container, Mapping):
            self._visit_all("values", container.values())

    def _visit_function(self, function: FunctionType) -> None:
        if not is_user_code(function):
            self._visit_name(function)
            if is_published(function):
                return
        else:
            uses = uses_of(function.__code__)
            self._note(self.reach.functions, (function, uses))
            self._definitions.append(function)
            self.reach.meets_originals |= self._in_shared
            self.reach.attributes |= uses.attributes
            if not self._trusted:
                self._untrusted_attributes |= uses.attributes
            self._visit_globals(function, uses)
        self._write("function", code_digest(function.__code__))
        self._visit(function.__defaults__)
        self._visit_namespace(function.__kwdefaults__ or {})
        self._visit_namespace(vars(function))
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            try:
                contents = cell.cell_contents
            except ValueError:
                self._write("empty cell")
            else:
                self._visit_binding(name, contents)

    def _visit_globals(self, function: FunctionType, uses: Uses) -> None:
        for name, taken in sorted(uses.globals.items()):
            self._write(name)
            value = function.__globals__.get(name)
            if isinstance(value, ModuleType) and None not in taken and not is_user_code(value):
                # It is not passed around, so `day.month` does not count as `calendar.month`.
                for attribute in sorted(filter(None, taken)):
                    self._visit_member(value, attribute)
            elif name in function.__globals__:
                visit = self._visit_binding if function is self._copied else self._visit_variable
                visit(name, value)
            elif name in vars(builtins) and name not in uses.spelt_out_lookups:
                self._visit_binding(name, vars(builtins)[name])
        for name in sorted(uses.imports):
            self._visit_import(importlib.util.resolve_name(name, function.__globals__.get("__package__")))

    def _visit_import(self, name: str) -> None:
        """Follow `import a.b` into `a` and `a.b`.

        Only packages that are known to import without side effects are imported here, before the user's code does so.
        """
        if package := name.rpartition(".")[0]:
            self._visit_import(package)
        if name in sys.modules:
            self.reach.meets_originals |= is_user_code(sys.modules[name])
            self._visit(sys.modules[name])
        elif name.partition(".")[0] in _SAFE_TO_IMPORT:
            self._visit(importlib.import_module(name))
        else:
            self._complete = False
            self.reach.meets_originals = True
            self._note(self.reach.members, (name, None))

    def _visit_variable(self, name: str, value: object) -> None:
        if not (callable(value) or isinstance(value, ModuleType) or is_shared(value)):
            self._note(self.reach.variables, name)
        self._visit_binding(name, value)

    def _visit_binding(self, name: str, value: Any) -> None:
        """Visit a named value, and record the name if it holds a callable other than the library's of that name."""
        if callable(value) and not (is_published(value) and not is_user_code(value) and value.__name__ == name):
            self.reach.rebound.add(name)
        self._visit(value)

    def _visit_namespace(self, namespace: Mapping[str, Any]) -> None:
        self._write("namespace", *namespace)
        for name, value in namespace.items():
            self._visit_binding(name, value)

    def _visit_module(self, module: ModuleType) -> None:
        self._write("module", module.__name__)
        self._modules[module.__name__, self._trusted, id(module)] = module
        if not is_user_code(module):
            self._note(self.reach.members, (module.__name__, None))
        elif isinstance(fallback := vars(module).get("__getattr__"), FunctionType):
            self._visit(fallback)

    def _visit_class(self, cls: type) -> None:
        if not is_user_code(cls):
            self._visit_name(cls)
            return
        self._classes[cls, self._trusted] = None
        self._definitions.append(cls)
        self.reach.meets_originals |= self._in_shared or type(cls) not in _COPYABLE_METACLASSES
        self._write("class", cls.__name__, len(cls.__bases__), repr(vars(cls).get("__dataclass_params__")))
        for ancestor in (*cls.__bases__, type(cls)):
            if ancestor is not type:
                self._visit_once(ancestor)
        # Libraries call methods that no code of the user's names, so all but the constructors count.
        for name in sorted(vars(cls).keys() - CONSTRUCTORS - _CLASS_BOOKKEEPING):
            member = vars(cls)[name]
            self._visit_class_member(name, member)
            is_declaration = issubclass(cls, enum.Enum) or dataclasses.is_dataclass(cls) or name.startswith("_")
            if not (is_declaration or callable(member) or hasattr(member, "__get__")):
                self._note(self.reach.variables, name)

    def _visit_class_member(self, name: str, member: Any) -> None:
        self._write(name)
        if name == "__dataclass_fields__":
            for spec in member.values():
                self._write(spec.name, spec.init, spec.repr, spec.hash, spec.compare, spec.kw_only is True)
                defaults = (spec.default, spec.default_factory)
                self._visit(tuple(() if value is dataclasses.MISSING else (value,) for value in defaults))
        elif name == "_member_map_":
            self._visit_namespace(member)
        elif name == "_field_defaults":
            self._visit(tuple(member.items()))
        elif not _is_generated(name, member):
            self._visit_binding(name, member)

    def _visit_instance(self, obj: Any) -> None:
        self.reach.has_instances = True
        self.reach.state.add(type(obj))
        self._visit_once(type(obj))
        if isinstance(obj, enum.Enum):
            self._visit_namespace({name: value for name, value in vars(obj).items() if name != "__objclass__"})
            return
        state: Any = object.__getstate__(obj)
        for namespace in state if isinstance(state, tuple) else (state,):
            self._visit_namespace(namespace or {})
        # What it holds as a list, a tuple or the like is in none of its attributes.
        base = library_base(type(obj))
        if isinstance(obj, tuple):
            self._visit(tuple(tuple.__iter__(obj)))
        elif base.__module__ not in ("abc", "typing", "collections.abc") and base is not object:
            self._note(self.reach.foreign, obj)
            self._visit_pickled(obj)

    def _visit_foreign(self, obj: Any) -> None:
        """Visit a library's method, callable or instance."""
        if isinstance(obj, UNBOUND_METHODS):
            self._write("method", obj.__name__)
            self._note(self.reach.foreign, obj)
            self._visit(obj.__objclass__)
        elif isinstance(obj, BuiltinFunctionType | MethodWrapperType | MethodType) and not is_published(obj):
            self._write("bound method", obj.__name__)
            self._note(self.reach.foreign, obj)
            self._visit(obj.__self__)
        elif callable(obj) and is_published(obj):
            self._visit_name(obj)
        else:
            self._note(self.reach.foreign, obj)
            self.reach.state.add(type(obj))
            self._write("instance", *home_of(type(obj)), _version_of(type(obj).__module__))
            self._visit_pickled(obj)

    def _visit_name(self, obj: Any) -> None:
        """Record a library's function or class by its name and its library's version, without looking inside it."""
        module, name = home_of(obj)
        self._write("library", module, name, _version_of(module))
        self._note(self.reach.foreign, obj)
        self._constructs |= module in ("copy", "dataclasses")
        self.reach.reads_namespace |= any(obj is reader for reader in _NAMESPACE_READERS)

    def _visit_pickled(self, obj: Any) -> None:
        """Visit the parts that pickle would save of `obj`.

        The code that rebuilds it is skipped: the function never runs it.
        """
        reducer: Any = copyreg.dispatch_table.get(type(obj))
        recipe = reducer(obj) if reducer else obj.__reduce_ex__(4)
        if isinstance(recipe, str):
            self._write(recipe)
            return
        make, arguments, state, items, pairs = (*recipe, None, None, None)[:5]
        self._write(*home_of(make))
        self._visit((arguments, state, tuple(items or ()), tuple(pairs or ())))


def _parts_of_wrapper(obj: Any) -> tuple[Any, ...] | None:
    """The parts of a wrapper that adds no behaviour of its own, such as a partial.

    Returns None for any other object.
    """
    kind = type(obj)
    if kind is functools.partial:
        return obj.func, obj.args, tuple(obj.keywords.items())
    if kind is MethodType and is_user_code(obj.__func__):
        return obj.__func__, obj.__self__
    if kind in (staticmethod, classmethod) or (kind is MEMOISED and not _is_library_function(obj)):
        return (obj.__wrapped__,)
    if kind is property:
        return obj.fget, obj.fset, obj.fdel
    if kind is functools.cached_property:
        return (obj.func,)
    return None


def _is_library_function(memoised: Any) -> bool:
    return not is_user_code(memoised.__wrapped__) and is_published(memoised)


def _is_generated(name: str, member: Any) -> bool:
    """Whether Python generated this member of a class, from fields that are fingerprinted anyway."""
    if isinstance(member, GetSetDescriptorType | MemberDescriptorType) or type(member).__name__ == "_tuplegetter":
        return True
    if not (name.startswith("_") and isinstance(member, FunctionType | staticmethod | classmethod)):
        return name in ("_member_names_", "_unhashable_values_", "_unhashable_values_map_", "_new_member_")
    function = inspect.unwrap(member)  # type: ignore[arg-type]
    if not isinstance(function, FunctionType):
        return False
    module, qualified = home_of(function)
    return module in _CLASS_BUILDERS or module.startswith("namedtuple_") or qualified.startswith("__create_fn__")


def _version_of(module: str) -> str:
    """A text that tells one installation of a library from another, whether or not the library states a version."""
    package = module.partition(".")[0]
    namespace = getattr(sys.modules.get(package), "__dict__", {})
    file = None if package in sys.stdlib_module_names else namespace.get("__file__")
    return f"{namespace.get('__version__', '')} {_installed_at(file) if isinstance(file, str) else ''}"


@functools.cache
def _installed_at(file: str) -> int:
    """When a library's file last changed. It is cached, because an imported module does not change with its file."""
    try:
        return os.stat(file).st_ctime_ns
    except OSError:
        return 0
