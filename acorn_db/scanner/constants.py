"""Static evaluation: works out the values of a codebase's names from the source text alone.

The codebase's functions are compiled but never called. The only calls made are those of `_CONSTRUCTORS` and of Spark's
types.
"""

from __future__ import annotations

import ast
import builtins
import collections
import dataclasses
import datetime as dt
import decimal
import enum
import functools
import inspect
import operator
import re
import sys
import typing
from collections.abc import Callable, Iterator
from types import FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from acorn_db.scanner.compiling import compiled, names_in
from acorn_db.scanner.placeholders import UNKNOWN, Foreign, library, name_in_pyspark
from acorn_db.scanner.scopes import Binding, Codebase, Function, Imported, Scope
from acorn_db.sql import types as spark_types
from acorn_db.translators.symbolic.folding import is_plain

_CONSTRUCTORS: tuple[Callable[..., Any], ...] = (
    *(int, float, str, len, range, tuple, list, set, frozenset, dict, str.maketrans, re.compile, np.array),
    *(decimal.Decimal, dt.date, dt.datetime, dt.timedelta, dt.timezone, collections.namedtuple),
    *(collections.OrderedDict, operator.itemgetter),
)
_TEXT_METHODS = ("split", "lower", "upper", "strip", "encode")
_ARITHMETIC = {ast.Add: operator.add, ast.Sub: operator.sub, ast.BitOr: operator.or_}
_ON_NUMBERS = {ast.Mult: operator.mul, ast.Div: operator.truediv, ast.FloorDiv: operator.floordiv}
_WRAPPERS = (functools.wraps, functools.lru_cache, functools.cache)
_MOST_ITEMS = 1 << 20
_DEEPEST_CALL = 8


class Values:
    """Evaluates the expressions of one codebase statically. A value that depends on run time is `UNKNOWN`."""

    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._depth = 0
        self._searching: set[tuple[Scope, Binding, str]] = set()
        self._generated: list[object] = []
        """The initialisers that `dataclass` wrote, which alone are safe to call."""
        self.definitions: dict[FunctionType, tuple[Function, Scope]] = {}

    def of(self, node: ast.AST, scope: Scope) -> Any:
        """Return the value of `node` in `scope`, or `UNKNOWN` if it cannot be worked out or is too large."""
        try:
            value = self._of(node, scope)
            return UNKNOWN if isinstance(value, range | str | list | tuple) and len(value) > _MOST_ITEMS else value
        except Exception:
            # The program would have raised here, or a placeholder did not behave as the real value does.
            return UNKNOWN

    def _of(self, node: ast.AST, scope: Scope) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self.named(name, scope, node.lineno)
            case ast.Attribute(owner, name):
                return self._attribute(self.of(owner, scope), name)
            case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                kind = tuple if isinstance(node, ast.Tuple) else list if isinstance(node, ast.List) else set
                return kind(self._known(item, scope) for item in items)
            case ast.Dict(keys, values):
                return {self._known(k, scope): self._known(v, scope) for k, v in zip(keys, values, strict=True)}
            case ast.UnaryOp(ast.USub(), operand):
                return -self._plain(operand, scope)
            case ast.BinOp(left, op, right):
                return _apply_operator(type(op), self._plain(left, scope), self._plain(right, scope))
            case ast.Subscript(container, key):
                return self._plain(container, scope)[self._plain(key, scope)]
            case ast.Lambda():
                return self.function(node, scope)
            case ast.FunctionDef():
                return self.decorated(node, scope, node.decorator_list)
            case ast.ClassDef():
                return self._class(node, scope)
            case ast.Call(ast.Attribute(_, "broadcast"), [content]):
                return SimpleNamespace(value=self.of(content, scope))
            case ast.Call(callee, args, keywords):
                named = {keyword.arg or "": self.of(keyword.value, scope) for keyword in keywords}
                return self._called(self.of(callee, scope), [self.of(arg, scope) for arg in args], named)
        return UNKNOWN

    def _known(self, node: ast.AST | None, scope: Scope) -> Any:
        """Return the value of `node`. Raises ValueError if it is unknown."""
        if node is None or (value := self.of(node, scope)) is UNKNOWN:
            raise ValueError
        return value

    def _plain(self, node: ast.AST, scope: Scope) -> Any:
        """Return the value of `node`. Raises ValueError unless it is plain data."""
        if not is_plain(value := self.of(node, scope)):
            raise ValueError
        return value

    # Names

    def named(self, name: str, innermost: Scope, line: int | None = None) -> Any:
        """Return the value of `name`, looked up from the scope `innermost` outwards, as it is read at `line`."""
        scope: Scope | None = innermost
        while scope is not None:
            if name in scope.given:
                return scope.given[name]
            is_visible = scope is innermost or not isinstance(scope.node, ast.ClassDef)
            if is_visible and (binding := scope.binding(name, line if scope is innermost else None)):
                return self._bound(binding, scope)
            for star in reversed(scope.bindings.get("*", ())):
                if (value := self._from_star_import(star, name, scope)) is not UNKNOWN:
                    return value
            scope = scope.outer
        return getattr(builtins, name, UNKNOWN)

    def _bound(self, binding: Binding, scope: Scope) -> Any:
        """Return the value of a binding, which is evaluated once and kept in its scope."""
        if binding not in scope.values:
            scope.values[binding] = UNKNOWN
            if isinstance(source := binding.source, Imported):
                module = self._module(source, scope)
                scope.values[binding] = self._attribute(module, source.member) if source.member else module
            elif isinstance(source, ast.FunctionDef):
                # The function may refer to itself, so its name is bound before its globals are evaluated.
                self.function(source, scope, made=lambda function: scope.values.update({binding: function}))
                scope.values[binding] = self.of(source, scope)
            elif source is not None:
                scope.values[binding] = self.of(source, scope)
        return scope.values[binding]

    def _from_star_import(self, star: Binding, name: str, scope: Scope) -> Any:
        """Return the value that an `import *` gives to `name`, or `UNKNOWN`."""
        assert isinstance(star.source, Imported)
        module = self._module(star.source, scope)
        if isinstance(module, Foreign):
            return getattr(module, name) if _exports(name_in_pyspark(module), name) else UNKNOWN
        if (scope, star, name) in self._searching:
            return UNKNOWN  # Modules may import `*` from one another.
        self._searching.add((scope, star, name))
        try:
            return self._attribute(module, name)
        finally:
            self._searching.remove((scope, star, name))

    def _module(self, imported: Imported, scope: Scope) -> Any:
        """Return the imported module: one of the codebase if there is one, or else a library."""
        own = None
        if imported.level or imported.module.partition(".")[0] not in ("pyspark", *sys.stdlib_module_names):
            own = self._codebase.find(imported.module, imported.level, scope.file)
        return _OwnModule(own, self._member) if own else library(imported.module)

    def _member(self, module: Scope, name: str) -> Any:
        """Return a submodule or a top-level name of one of the codebase's modules."""
        if name not in module.bindings and module.file.stem == "__init__":
            if submodule := self._codebase.at(module.file.parent / name):
                return _OwnModule(submodule, self._member)
        return self.named(name, module) if module.bindings.keys() & {name, "*"} else UNKNOWN

    def _attribute(self, owner: Any, name: str) -> Any:
        """Return an attribute without running a property. PySpark's types resolve to Acorn DB's own."""
        if owner is UNKNOWN or name.startswith("__"):
            return UNKNOWN
        # A `classmethod` may wrap a property, and then calls it.
        is_computed = isinstance(_unwrapped(inspect.getattr_static(owner, name, None)), property)
        value = UNKNOWN if is_computed else getattr(owner, name, UNKNOWN)
        if isinstance(value, Foreign) and value.__module__ in ("pyspark", "pyspark.sql", "pyspark.sql.types"):
            return getattr(spark_types, name, value) if name[0].isupper() else value
        return value

    # Functions and classes

    def function(self, node: Function, scope: Scope, made: Callable[[Any], None] = lambda _: None) -> FunctionType:
        """Return the function object for a `def` or lambda, with its defaults and globals evaluated.

        `made` is called with the function before they are evaluated, since they may refer to it.
        """
        key = Binding(-1, node)
        if key not in scope.values:
            namespace: dict[str, Any] = {"__name__": "__main__", "__builtins__": builtins}
            function = scope.values[key] = FunctionType(compiled(node, str(scope.file)), namespace)
            self.definitions[function] = node, scope
            made(function)
            function.__defaults__ = tuple(self.of(default, scope) for default in node.args.defaults)
            defaults = zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
            function.__kwdefaults__ = {arg.arg: self.of(default, scope) for arg, default in defaults if default}
            # Its imports were taken out of its code, and are found in its own scope.
            inside = Scope(scope.file, node, scope)
            namespace |= {name: self.named(name, inside) for name in names_in(function.__code__)}
        return typing.cast(FunctionType, scope.values[key])

    def decorated(self, node: ast.FunctionDef, scope: Scope, decorators: list[ast.expr]) -> Any:
        """Return the function of `node` with `decorators` applied."""
        value: Any = self.function(node, scope)
        for written in reversed(decorators):
            maker = self.of(written.func if isinstance(written, ast.Call) else written, scope)
            if maker in (staticmethod, classmethod, property):
                value = maker(value)
            elif maker not in _WRAPPERS and name_in_pyspark(maker) != "pure":
                value = self._called(self.of(written, scope), [value], {})
        return value

    def _called(self, callee: Any, args: list[Any], keywords: dict[str, Any]) -> Any:
        """Return the result of a call. Only callees that are known to be harmless are really called."""
        given = [*args, *keywords.values()]
        if name_in_pyspark(callee) == "pure":
            return args[0]
        if isinstance(callee, Foreign):
            return UNKNOWN if _returns_plain_data(callee) else callee()
        if callee is functools.partial:
            return functools.partial(args[0], *args[1:], **keywords)
        if isinstance(callee, FunctionType) and callee in self.definitions:
            return self._returned(callee, args, keywords)
        if isinstance(callee, type) and callee.__module__ == "__main__" and not issubclass(callee, enum.Enum):
            return self._instance(callee, args, keywords)
        owner = getattr(callee, "__self__", callee)
        if inspect.isclass(callee) and callee.__module__ == spark_types.DataType.__module__:
            return callee(*args, **keywords)
        if isinstance(owner, spark_types.StructType) and callee.__name__ == "add":
            return callee(*args, **keywords)
        is_harmless = callee in _CONSTRUCTORS or (type(owner) is str and callee.__name__ in _TEXT_METHODS)
        return callee(*args, **keywords) if is_harmless and all(map(is_plain, given)) else UNKNOWN

    def _scope_of_call(self, function: FunctionType, args: list[Any], keywords: dict[str, Any]) -> Scope:
        """Return the scope of a function's body with its parameters bound to these arguments."""
        node, outer = self.definitions[function]
        bound = inspect.signature(function).bind(*args, **keywords)
        bound.apply_defaults()
        return Scope(outer.file, node, outer, dict(bound.arguments))

    def _returned(self, function: FunctionType, args: list[Any], keywords: dict[str, Any]) -> Any:
        """Return the result of a factory or a decorator, by evaluating its only `return` with these arguments."""
        scope = self._scope_of_call(function, args, keywords)
        body = scope.node.body
        results = (
            [node.value for node in scope.nodes if isinstance(node, ast.Return)] if isinstance(body, list) else [body]
        )
        if len(results) != 1 or results[0] is None or self._depth >= _DEEPEST_CALL:
            return UNKNOWN
        self._depth += 1
        try:
            return self.of(results[0], scope)
        finally:
            self._depth -= 1

    def _class(self, node: ast.ClassDef, outer: Scope) -> Any:
        """Build the class that `node` defines.

        Of its special methods only `__init__` and `__call__` are kept, since Python itself might call the others.
        """
        scope, bases = Scope(outer.file, node, outer), [self.of(base, outer) for base in node.bases]
        names = [name for name in scope.bindings if not name.startswith("__") or name in ("__init__", "__call__")]
        members = {name: self.named(name, scope) for name in names}
        fields = [n.target.id for n in node.body if isinstance(n, ast.AnnAssign) and isinstance(n.target, ast.Name)]
        if enum.Enum in bases or enum.IntEnum in bases:
            constants = {name: value for name, value in members.items() if is_plain(value)}
            return bases[-1](node.name, constants, module="__main__")
        if typing.NamedTuple in bases:
            defaults = [members[name] for name in fields if name in members]
            return collections.namedtuple(node.name, fields, defaults=defaults, module="__main__")
        own_bases = tuple(base for base in bases if isinstance(base, type) and base.__module__ == "__main__")
        made = type(node.name, own_bases, members | {"__module__": "__main__"})
        if any("dataclass" in ast.unparse(decorator) for decorator in node.decorator_list):
            made.__annotations__ = dict.fromkeys(fields, object)
            dataclasses.dataclass(eq=False)(made)
            if "__init__" not in members:
                self._generated.append(vars(made)["__init__"])
        return made

    def _instance(self, cls: type, args: list[Any], keywords: dict[str, Any]) -> Any:
        """Build an instance of one of the codebase's classes, without running a user's `__init__`."""
        initialiser = inspect.getattr_static(cls, "__init__")
        if initialiser not in self.definitions:
            is_generated = initialiser is object.__init__ or initialiser in self._generated
            return cls(*args, **keywords) if is_generated else UNKNOWN
        instance: Any = object.__new__(cls)
        scope = self._scope_of_call(initialiser, [UNKNOWN, *args], keywords)
        vars(instance).update({name: self.of(value, scope) for name, value in _set_on_self(scope)})
        return instance

    def method(self, name: str, scope: Scope) -> Any:
        """Return the method `self.name` as seen from `scope`, in a class whose constructor arguments are unknown."""
        inner = scope
        while inner.outer is not None and not isinstance(inner.node, ast.ClassDef):
            inner = inner.outer
        if inner.outer is None or not isinstance(cls := self.of(inner.node, inner.outer), type):
            return UNKNOWN
        instance: Any = object.__new__(cls)
        if (initialiser := inspect.getattr_static(cls, "__init__")) in self.definitions:
            node, outer = self.definitions[initialiser]
            body = Scope(outer.file, node, outer)
            vars(instance).update({field: self.of(value, body) for field, value in _set_on_self(body)})
        found = self._attribute(instance, name)
        return found if isinstance(found, MethodType | FunctionType) else UNKNOWN


class _OwnModule(ModuleType):
    """A module of the scanned codebase. Its members are evaluated on demand."""

    def __init__(self, scope: Scope, member: Callable[[Scope, str], Any]) -> None:
        super().__init__(scope.file.stem)

        def look_up(name: str) -> Any:
            if name.startswith("__"):
                raise AttributeError(name)
            return member(scope, name)

        vars(self)["__getattr__"] = look_up


def _unwrapped(member: object) -> object:
    """Return `member` without any `classmethod` wrappers."""
    while isinstance(member, classmethod):
        member = member.__func__
    return member


def _set_on_self(initialiser: Scope) -> Iterator[tuple[str, ast.expr]]:
    """Yield the name and the expression of each `self.name = ...` in an initialiser."""
    for node in initialiser.nodes:
        match node:
            case ast.Assign([ast.Attribute(ast.Name("self"), name)], value):
                yield name, value


def _apply_operator(op: type[ast.operator], left: Any, right: Any) -> Any:
    """Apply a binary operator. Multiplication, division and powers are limited to numbers of moderate size."""
    if op in _ARITHMETIC:
        return _ARITHMETIC[op](left, right)
    if not all(isinstance(side, int | float | decimal.Decimal) and abs(float(side)) < 1e30 for side in (left, right)):
        return UNKNOWN
    return left**right if op is ast.Pow and abs(right) <= 64 else _ON_NUMBERS[op](left, right)


def _exports(module: str, name: str) -> bool:
    """Whether `import *` from a module of PySpark brings `name`, as far as finding UDFs needs to know."""
    if module == "sql.functions":
        return name in ("udf", "pandas_udf", "UserDefinedFunction")
    return module in ("sql", "sql.types") and hasattr(spark_types, name) and name[0].isupper()


def _returns_plain_data(callee: Foreign) -> bool:
    """Whether the result is likely to be plain data, such as a setting, and not an object such as a model."""
    return callee.__name__.startswith(("pyspark.", "sys.", "yaml.", "tomllib.", "configparser.", "argparse.", "csv."))
