"""Finds the places where a program creates a UDF, in any of the ways that it can be written."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from acorn_db.ir.udf import Convention
from acorn_db.scanner.constants import Values
from acorn_db.scanner.placeholders import UNKNOWN, name_in_pyspark
from acorn_db.scanner.scopes import Scope

_FACTORIES = {
    "udf": Convention.ARROW,
    "UserDefinedFunction": Convention.PICKLE,
    "pandas_udf": Convention.SERIES,
    "arrow_udf": Convention.SERIES,
}
_NON_DATAFRAME_NAMES = ("rdd", "parallelize", "textFile", "groupby", "objects")
"""After these names, `filter` and `map` belong to an RDD, pandas or an ORM, and not to a DataFrame."""


@dataclass(frozen=True)
class Site:
    """One UDF in the source: its location, its function and how it is called."""

    name: str
    file: str
    line: int
    function: Any
    convention: Convention
    returns: Any = UNKNOWN
    takes_row: bool = False
    deterministic: bool = True


def sites_in(scope: Scope, values: Values) -> Iterator[Site]:
    """Yield the UDFs that are created directly in `scope`."""
    finder = _Finder(scope, values)
    for node in scope.nodes:
        if isinstance(node, ast.FunctionDef):
            yield from finder.decorated(node)
        elif isinstance(node, ast.Call) and (site := finder.called(node)):
            yield site


class _Finder:
    """Recognises the decorators and calls in one scope that create UDFs."""

    def __init__(self, scope: Scope, values: Values) -> None:
        self._scope = scope
        self._values = values
        self._assigned_to: dict[ast.AST, str] = {}
        self._nondeterministic: set[ast.AST] = set()
        self._decorators: set[ast.AST] = set()
        for node in scope.nodes:
            match node:
                case ast.Assign([ast.Name(name)], value):
                    self._assigned_to[value] = name
                case ast.Attribute(value, "asNondeterministic"):
                    self._nondeterministic.add(value)
                case ast.FunctionDef(decorator_list=decorators):
                    self._decorators.update(decorators)

    def decorated(self, node: ast.FunctionDef) -> Iterator[Site]:
        """Yield a site for each UDF decorator on a function."""
        for position, decorator in enumerate(node.decorator_list):
            call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
            if convention := self._factory_convention(call):
                function = self._values.decorated(node, self._scope, node.decorator_list[position + 1 :])
                returns = self._argument(call, 0, "returnType")
                yield Site(node.name, str(self._scope.file), node.lineno, function, convention, returns)

    def called(self, call: ast.Call) -> Site | None:
        """Return the site of the UDF that `call` creates, if it creates one."""
        match call:
            case ast.Call(ast.Attribute(ast.Attribute(_, "udf"), "register") | ast.Attribute(_, "registerFunction")):
                # A UDF that is registered is found where it is made.
                site = self._site(
                    call, _argument_node(call, 1, "f"), Convention.ARROW, self._argument(call, 2, "returnType")
                )
                return site if site and site.function is not UNKNOWN else None
            case ast.Call(ast.Attribute(frame, "filter" | "where"), [test], []) if _may_be_frame(frame):
                return self._row_lambda(call, test, Convention.TRUTH, "boolean")
            case ast.Call(ast.Attribute(frame, "map"), [function, *_]) if _may_be_frame(frame):
                if _argument_node(call, 1, "schema"):
                    return self._row_lambda(call, function, Convention.ARROW, self._argument(call, 1, "schema"))
            case ast.Call(ast.Call() as factory, [function]) if convention := self._factory_convention(factory):
                if not self._makes_udf(factory):
                    return self._site(call, function, convention, self._argument(factory, 0, "returnType"))
            case _ if (
                call not in self._decorators
                and (convention := self._factory_convention(call))
                and self._makes_udf(call)
            ):
                return self._site(
                    call, _argument_node(call, 0, "f", "func"), convention, self._argument(call, 1, "returnType")
                )
        return None

    def _factory_convention(self, call: ast.Call) -> Convention | None:
        """Return the calling convention if `call` calls a UDF factory such as `udf`, or else None."""
        callee = self._callee(call)
        factory = callee.func if isinstance(callee, functools.partial) else callee
        convention = _FACTORIES.get(name_in_pyspark(factory).rpartition(".")[2])
        return Convention.PICKLE if convention and self._argument(call, 9, "useArrow") is False else convention

    def _callee(self, call: ast.Call) -> Any:
        """Evaluate the callee, but only if it may be a UDF factory: most calls are not worth evaluating."""
        match call.func:
            case ast.Attribute(_, name) if name not in _FACTORIES and "udf" not in name.lower():
                return UNKNOWN
            case ast.Name() | ast.Attribute():
                return self._values.of(call.func, self._scope)
        return UNKNOWN

    def _makes_udf(self, call: ast.Call) -> bool:
        """Whether a factory call returns a UDF, and not a decorator as `udf("int")` does."""
        first = self._argument(call, 0, "f", "func")
        return _argument_node(call, 0, "f", "func") is not None and (first is UNKNOWN or callable(first))

    def _argument(self, call: ast.Call, position: int, *keywords: str) -> Any:
        """Return the value of an argument, given in the call or preset by `functools.partial`."""
        written = _argument_node(call, position, *keywords)
        if written:
            return self._values.of(written, self._scope)
        preset = callee.keywords if isinstance(callee := self._callee(call), functools.partial) else {}
        return next((preset[keyword] for keyword in keywords if keyword in preset), UNKNOWN)

    def _function(self, written: ast.expr) -> Any:
        match written:
            case ast.Attribute(ast.Name("self" | "cls"), name):
                return self._values.method(name, self._scope)
        return self._values.of(written, self._scope)

    def _site(self, call: ast.Call, written: ast.expr | None, convention: Convention, returns: Any) -> Site | None:
        if written is None:
            return None
        function = self._function(written)
        node, scope = self._definition(function) or (call, self._scope)
        name = self._assigned_to.get(call, "<lambda>") if isinstance(written, ast.Lambda) else _last_name(written)
        deterministic = call not in self._nondeterministic
        return Site(name, str(scope.file), node.lineno, function, convention, returns, deterministic=deterministic)

    def _row_lambda(self, call: ast.Call, written: ast.expr, convention: Convention, returns: Any) -> Site | None:
        """Return the site of a function of whole rows, as passed to `filter` or `map`."""
        if not isinstance(written, ast.Lambda | ast.Name):
            return None
        if not (definition := self._definition(function := self._function(written))):
            return None
        node, scope = definition
        return Site(function.__name__, str(scope.file), node.lineno, function, convention, returns, takes_row=True)

    def _definition(self, function: Any) -> tuple[ast.stmt | ast.expr, Scope] | None:
        return self._values.definitions.get(getattr(function, "__func__", function)) if callable(function) else None


def _argument_node(call: ast.Call, position: int, *keywords: str) -> ast.expr | None:
    """Return the expression that a call passes at `position` or under one of `keywords`, if any."""
    positional: Sequence[ast.expr] = call.args[position : position + 1]
    return next(iter([*positional, *(keyword.value for keyword in call.keywords if keyword.arg in keywords)]), None)


def _last_name(written: ast.expr) -> str:
    """Return a name for the function that an expression gives: `clean` for `partial(text.clean, 1)`."""
    match written:
        case ast.Name(name) | ast.Attribute(_, name):
            return name
        case ast.Call(ast.Name("partial") | ast.Attribute(_, "partial"), [inner, *_]) | ast.Call(inner):
            return _last_name(inner)
    return "<function>"


def _may_be_frame(receiver: ast.expr) -> bool:
    """Whether the receiver of a method call may be a DataFrame."""
    names = (getattr(part, "attr", None) or getattr(part, "id", "") for part in ast.walk(receiver))
    return not any(name in _NON_DATAFRAME_NAMES or name.endswith("_rdd") for name in names)
