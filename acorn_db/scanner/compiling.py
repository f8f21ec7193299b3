"""Compiles one function to bytecode, without its enclosing module or function."""

from __future__ import annotations

import ast
import copy
import dis
import warnings
from types import CodeType

from acorn_db.scanner.scopes import Function


class _Detacher(ast.NodeTransformer):
    """Removes a function's imports, and turns the variables of enclosing functions into globals.

    The imports must go because the translator executes any import that it meets.
    """

    def __init__(self) -> None:
        self._depth = 0

    def visit_Import(self, node: ast.stmt) -> ast.stmt:
        return ast.copy_location(ast.Pass(), node)

    visit_ImportFrom = visit_Import

    def visit_Nonlocal(self, node: ast.Nonlocal) -> ast.stmt:
        return ast.copy_location(ast.Global(node.names), node) if self._depth == 1 else node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self._depth += 1
        self.generic_visit(node)
        self._depth -= 1
        return node


def compiled(node: Function, file: str) -> CodeType:
    """Return the code object of a function, compiled without its defaults, decorators and imports."""
    bare = copy.copy(node)
    bare.args = copy.copy(node.args)
    bare.args.defaults, bare.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    if isinstance(bare, ast.FunctionDef):
        bare.decorator_list = []
        if any(isinstance(part, ast.Import | ast.ImportFrom | ast.Nonlocal) for part in ast.walk(bare)):
            bare = _Detacher().visit(copy.deepcopy(bare))
    statement = bare if isinstance(bare, ast.FunctionDef) else ast.copy_location(ast.Expr(bare), bare)
    with warnings.catch_warnings(action="ignore"):
        module = compile(ast.Module([statement], []), file, "exec", dont_inherit=True)
    name = getattr(node, "name", "<lambda>")
    return next(code for code in module.co_consts if isinstance(code, CodeType) and code.co_name == name)


def names_in(code: CodeType) -> set[str]:
    """Return the names of the globals that `code` and its nested functions read."""
    own = {instruction.argval for instruction in dis.get_instructions(code) if instruction.opname == "LOAD_GLOBAL"}
    return own.union(*(names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType)))
