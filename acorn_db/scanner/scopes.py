"""The modules and scopes of a codebase, and where each name is bound."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from acorn_db.scanner.sources import Skipped, files_under, parsed

Function = ast.FunctionDef | ast.Lambda
_OWN_SCOPE = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)


@dataclass(frozen=True)
class Imported:
    """The target of an import: a module, or one member of it. `level` counts the dots of a relative import."""

    module: str
    level: int = 0
    member: str | None = None


@dataclass(frozen=True)
class Binding:
    """One assignment, definition or import that gives a name a value."""

    line: int
    """The line from which the binding is in effect."""
    source: ast.AST | Imported | None
    """What gives the value. None if that is unknown, as for a parameter or a loop variable."""


@dataclass(eq=False)
class Scope:
    """The body of a module, class or function, with the values worked out for its bindings so far."""

    file: Path
    node: ast.Module | ast.ClassDef | ast.AsyncFunctionDef | Function
    outer: Scope | None = None
    given: dict[str, Any] = field(default_factory=dict)
    """The arguments, if this is the scope of one call."""
    values: dict[Binding, Any] = field(default_factory=dict)

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """All syntax nodes in this scope, without the bodies of its nested functions and classes."""
        body = self.node.body
        found: list[ast.AST] = list(body) if isinstance(body, list) else [body]
        for node in found:
            found += getattr(node, "decorator_list", ()) if isinstance(node, _OWN_SCOPE) else ast.iter_child_nodes(node)
        return found

    @cached_property
    def bindings(self) -> dict[str, list[Binding]]:
        """The bindings of each name, in line order. Those of `import *` are under the name `*`."""
        signature = () if isinstance(self.node, ast.Module | ast.ClassDef) else ast.walk(self.node.args)
        parameters = [arg.arg for arg in signature if isinstance(arg, ast.arg)]
        found = {name: [Binding(0, None)] for name in parameters}
        for node in self.nodes:
            for name, source in _bound_by(node):
                line = getattr(node, "lineno" if isinstance(node, ast.For) else "end_lineno", 0)
                found.setdefault(name, []).append(Binding(line, source))
        return {name: sorted(bindings, key=lambda binding: binding.line) for name, bindings in found.items()}

    def binding(self, name: str, before: int | None = None) -> Binding | None:
        """Return the last binding of `name` before the line `before`, or else its last binding.

        The line matters because `clean = udf(clean)` reads the earlier `clean`.
        """
        bindings = self.bindings.get(name, [])
        earlier = [binding for binding in bindings if before is None or binding.line < before]
        return (earlier or bindings)[-1] if bindings else None

    def with_inner(self) -> Iterator[Scope]:
        """Yield this scope and every scope nested in it."""
        scopes = [self]
        for scope in scopes:
            yield scope
            scopes += [Scope(self.file, node, scope) for node in scope.nodes if isinstance(node, _OWN_SCOPE)]


def _bound_by(node: ast.AST) -> Iterable[tuple[str, ast.AST | Imported | None]]:
    """Return the names that a statement binds, each with the source of its value."""
    match node:
        case ast.FunctionDef(name) | ast.ClassDef(name):
            return [(name, node)]
        case ast.Import(aliases):
            tops = [alias.name.partition(".")[0] for alias in aliases]
            return [
                (a.asname or top, Imported(a.name if a.asname else top)) for a, top in zip(aliases, tops, strict=True)
            ]
        case ast.ImportFrom(module, aliases, level):
            return [(alias.asname or alias.name, Imported(module or "", level, alias.name)) for alias in aliases]
        case ast.Assign(targets, value):
            return [pair for target in targets for pair in _assigned(target, value)]
        case ast.AnnAssign(target, _, ast.expr() as value):
            return _assigned(target, value)
        case ast.For(target) | ast.withitem(_, ast.expr() as target):
            return _assigned(target, None)
    return ()


def _assigned(target: ast.expr, value: ast.expr | None) -> list[tuple[str, ast.AST | None]]:
    """Pair each name in an assignment's target with its expression, or with None if it has none of its own."""
    match target, value:
        case ast.Name(name), _:
            return [(name, value)]
        case ast.Tuple(parts), ast.Tuple(values) if len(parts) == len(values):
            return [pair for part, one in zip(parts, values, strict=True) for pair in _assigned(part, one)]
        case ast.Tuple(parts), _:
            return [pair for part in parts for pair in _assigned(part, None)]
    return []


class Codebase:
    """The Python files and notebooks under a path, each parsed on first use."""

    def __init__(self, root: Path) -> None:
        self.skipped: list[Skipped] = []
        self.files = list(files_under(root))
        self._top = (root if root.is_dir() else root.parent).absolute()
        self._modules: dict[Path, Scope] = {}
        self._as_listed = {file.absolute(): file for file in self.files}

    def module(self, file: Path) -> Scope:
        """Return the top-level scope of `file`. It is empty if the file is missing or does not parse."""
        if (key := file.absolute()) not in self._modules:
            file = self._as_listed.get(key, file)
            self._modules[key] = Scope(file, parsed(file, self.skipped) if file.is_file() else ast.Module([], []))
        return self._modules[key]

    def find(self, name: str, level: int, importer: Path) -> Scope | None:
        """Return the module of the codebase that an import names, if any.

        The import root is not known, so each folder above the importer is tried.
        """
        above = list(importer.absolute().parents)
        roots = above[level - 1 : level] if level else [f for f in above if f.is_relative_to(self._top.parent)]
        for root in (*roots, *([] if level else [self._top / "src"])):
            if found := self.at(root.joinpath(*name.split("."))):
                return found
        return None

    def at(self, path: Path) -> Scope | None:
        """Return the module or package at `path`, which has no suffix, or None if there is none."""
        file = path.parent / f"{path.name}.py"
        if file.is_file():
            return self.module(file)
        return self.module(path / "__init__.py") if path.is_dir() and any(path.glob("*.py")) else None
