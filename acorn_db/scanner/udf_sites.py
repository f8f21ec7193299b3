"""The places where a program makes a UDF, in each spelling."""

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

_MAKERS = {
    "udf": Convention.ARROW,
    "UserDefinedFunction": Convention.PICKLE,
    "pandas_udf": Convention.SERIES,
    "arrow_udf": Convention.SERIES,
}
_NO_FRAMES = ("rdd", "parallelize", "textFile", "groupby", "objects")
"""After these, `filter` and `map` are an RDD's, pandas' or an ORM's."""


@dataclass(frozen=True)
class Site:
    name: str
    file: str
    line: int
    function: Any
    convention: Convention
    returns: Any = UNKNOWN
    takes_row: bool = False
    deterministic: bool = True


def sites_in(scope: Scope, values: Values) -> Iterator[Site]:
    finder = _Finder(scope, values)
    for node in scope.nodes:
        if isinstance(node, ast.FunctionDef):
            yield from finder.decorated(node)
        elif isinstance(node, ast.Call) and (site := finder.called(node)):
            yield site


class _Finder:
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
        for position, decorator in enumerate(node.decorator_list):
            call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
            if convention := self._maker(call):
                function = self._values.decorated(node, self._scope, node.decorator_list[position + 1 :])
                returns = self._argument(call, 0, "returnType")
                yield Site(node.name, str(self._scope.file), node.lineno, function, convention, returns)

    def called(self, call: ast.Call) -> Site | None:
        match call:
            case ast.Call(ast.Attribute(ast.Attribute(_, "udf"), "register") | ast.Attribute(_, "registerFunction")):
                # A UDF that is registered is found where it is made.
                site = self._site(call, _written(call, 1, "f"), Convention.ARROW, self._argument(call, 2, "returnType"))
                return site if site and site.function is not UNKNOWN else None
            case ast.Call(ast.Attribute(frame, "filter" | "where"), [test], []) if _may_be_frame(frame):
                return self._row_lambda(call, test, Convention.TRUTH, "boolean")
            case ast.Call(ast.Attribute(frame, "map"), [function, *_]) if _may_be_frame(frame):
                if _written(call, 1, "schema"):
                    return self._row_lambda(call, function, Convention.ARROW, self._argument(call, 1, "schema"))
            case ast.Call(ast.Call() as maker, [function]) if convention := self._maker(maker):
                if not self._makes_udf(maker):
                    return self._site(call, function, convention, self._argument(maker, 0, "returnType"))
            case _ if call not in self._decorators and (convention := self._maker(call)) and self._makes_udf(call):
                return self._site(
                    call, _written(call, 0, "f", "func"), convention, self._argument(call, 1, "returnType")
                )
        return None

    def _maker(self, call: ast.Call) -> Convention | None:
        callee = self._callee(call)
        maker = callee.func if isinstance(callee, functools.partial) else callee
        convention = _MAKERS.get(name_in_pyspark(maker).rpartition(".")[2])
        return Convention.PICKLE if convention and self._argument(call, 9, "useArrow") is False else convention

    def _callee(self, call: ast.Call) -> Any:
        """Only if it may make a UDF, as most calls are not worth evaluating."""
        match call.func:
            case ast.Attribute(_, name) if name not in _MAKERS and "udf" not in name.lower():
                return UNKNOWN
            case ast.Name() | ast.Attribute():
                return self._values.of(call.func, self._scope)
        return UNKNOWN

    def _makes_udf(self, call: ast.Call) -> bool:
        """As opposed to a decorator, which `udf("int")` makes."""
        first = self._argument(call, 0, "f", "func")
        return _written(call, 0, "f", "func") is not None and (first is UNKNOWN or callable(first))

    def _argument(self, call: ast.Call, position: int, *keywords: str) -> Any:
        written = _written(call, position, *keywords)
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
        if not isinstance(written, ast.Lambda | ast.Name):
            return None
        if not (definition := self._definition(function := self._function(written))):
            return None
        node, scope = definition
        return Site(function.__name__, str(scope.file), node.lineno, function, convention, returns, takes_row=True)

    def _definition(self, function: Any) -> tuple[ast.stmt | ast.expr, Scope] | None:
        return self._values.definitions.get(getattr(function, "__func__", function)) if callable(function) else None


def _written(call: ast.Call, position: int, *keywords: str) -> ast.expr | None:
    positional: Sequence[ast.expr] = call.args[position : position + 1]
    return next(iter([*positional, *(keyword.value for keyword in call.keywords if keyword.arg in keywords)]), None)


def _last_name(written: ast.expr) -> str:
    match written:
        case ast.Name(name) | ast.Attribute(_, name):
            return name
        case ast.Call(ast.Name("partial") | ast.Attribute(_, "partial"), [inner, *_]) | ast.Call(inner):
            return _last_name(inner)
    return "<function>"


def _may_be_frame(receiver: ast.expr) -> bool:
    names = (getattr(part, "attr", None) or getattr(part, "id", "") for part in ast.walk(receiver))
    return not any(name in _NO_FRAMES or name.endswith("_rdd") for name in names)
