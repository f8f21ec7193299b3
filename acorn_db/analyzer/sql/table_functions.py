"""Analyses the tables that a query defines inline: VALUES, `range()`, generators and users' table functions."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from acorn_db.analyzer import operators as steps
from acorn_db.analyzer.relation import Attribute, Relation
from acorn_db.analyzer.resolver import Resolver
from acorn_db.analyzer.scope import Context, Scope
from acorn_db.datatypes import classes as t
from acorn_db.datatypes.convert.arrow import arrow_array
from acorn_db.datatypes.convert.python import storage_table, storage_type
from acorn_db.datatypes.value_printing import to_text
from acorn_db.errors import AnalysisException, IllegalArgumentException, unsupported
from acorn_db.functions.common.coercion import cast, common_type, folded
from acorn_db.functions.registry import DEFINITIONS
from acorn_db.functions.unsupported import LACKING_IN_SQL
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import Call, Cast, Explode, Expr, Literal, Trait, traits_of
from acorn_db.ir.plan import ONE_ROW, Plan, Range, Union, project, values_of
from acorn_db.ir.walk import memoised
from acorn_db.parser.names import parse_name

ONE = Relation(ONE_ROW, ())
"""The one row without columns that a SELECT without FROM reads."""

_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_NOT_CONSTANT = Trait.AGGREGATE | Trait.WINDOW | Trait.GENERATOR | Trait.NONDETERMINISTIC | Trait.UDF | Trait.CORRELATED


def constant(context: Context, syntax: s.Syntax, clause: str) -> Literal:
    """Evaluate `syntax` to a literal during analysis. `clause` says where it stands, for the error if it cannot be."""
    expr = Resolver(context, Scope(ONE)).one(syntax).expr
    expr = memoised(expr, lambda part: part.children, _folded)
    if not isinstance(expr, Literal):
        raise unsupported(f"an expression in {clause}", "Write a literal, or pass a parameter.")
    return expr


def constant_text(context: Context, syntax: s.Syntax, clause: str) -> str:
    """Evaluate `syntax` to a literal that is not NULL, and return its text."""
    literal = constant(context, syntax, clause)
    if literal.value is None:
        raise AnalysisException(f"A value in {clause} is NULL.", "NOT_A_CONSTANT_STRING.NULL")
    return to_text(literal.value, literal.type, context.eval_mode.zone)


def identifier(context: Context, syntax: s.Syntax) -> tuple[str, ...]:
    """The parts of the name in `IDENTIFIER(text)`. The text is only ever parsed as a name, so it cannot inject SQL."""
    return parse_name(constant_text(context, syntax, "IDENTIFIER()"))


def _folded(expr: Expr, operands: list[Expr]) -> Expr:
    """Fold a cast, a concatenation or integer arithmetic whose `operands` are literals, as in `range(10 * 1000)`."""
    match expr, operands:
        case Cast(), [Literal() as child]:
            return folded(expr.replace(child=child))
        case Call("concat", _, t.StringType()), _ if all(isinstance(o, Literal) and not o.nullable for o in operands):
            return Literal("".join(part.value for part in operands if isinstance(part, Literal)), t.STRING)
        case Call(name, _, t.IntegralType() as result), [Literal(int(a)), Literal(int(b))] if name in _ARITHMETIC:
            least, greatest = t.int_range(result)
            if least <= (value := _ARITHMETIC[name](a, b)) <= greatest:
                return Literal(value, result)
    return expr


def of_function(context: Context, function: s.Apply) -> Relation:
    """The relation of a function call in FROM."""
    if function.name.lower() == "identifier" and len(function.args) == 1:
        return context.table(identifier(context, function.args[0]))
    if function.name.lower() in context.table_functions:
        return context.table_functions[function.name.lower()](context, function.args)
    if function.name.lower() != "range":
        if function.name.lower() not in DEFINITIONS.keys() | LACKING_IN_SQL:
            raise AnalysisException(f"`{function.name}` is no table function.", "UNRESOLVABLE_TABLE_VALUED_FUNCTION")
        widened = generated(context, ONE, function, None, ())
        return Relation(widened.plan, widened.attributes)
    if not 1 <= len(function.args) <= 4:
        raise AnalysisException(f"`range` takes 1 to 4 arguments, but got {len(function.args)}.", "WRONG_NUM_ARGS")
    numbers = [constant(context, s.CastTo(arg, t.LONG), "range()").value for arg in function.args]
    if None in numbers:
        raise AnalysisException("An argument of `range` is NULL.", "UNEXPECTED_INPUT_TYPE")
    start, stop = (0, numbers[0]) if len(numbers) == 1 else numbers[:2]
    step = numbers[2] if len(numbers) > 2 else 1  # a fourth argument is a number of partitions
    if step == 0:
        raise IllegalArgumentException("The step of `range` cannot be 0.")
    return Relation(Range(start, stop, step), (Attribute("id"),))


def generated(
    context: Context,
    source: Relation,
    generator: s.Apply,
    alias: str | None,
    columns: tuple[str, ...],
    *,
    outer: bool = False,
) -> Relation:
    """`source` with the columns of a generator appended."""
    if not isinstance(Resolver(context, Scope(source)).one(generator).expr, Explode):
        raise AnalysisException(f"`{generator.name}` gives no rows.", "UNSUPPORTED_GENERATOR.NOT_GENERATOR")
    if outer and f"{generator.name}_outer" in DEFINITIONS:
        generator = replace(generator, name=f"{generator.name}_outer")
    named = s.Alias(generator, columns) if columns else generator
    return steps.lateral_view(context, source, named, (alias,) if alias else ())


def of_rows(context: Context, written: Sequence[Sequence[s.Syntax]], names: Sequence[str]) -> Relation:
    """The relation of a VALUES clause. If there are `names`, each row must have that many values."""
    resolver = Resolver(context, Scope(ONE))
    rows = [[resolver.one(cell).expr for cell in row] for row in written]
    width = len(names or rows[0])
    if any(len(row) != width for row in rows):
        raise _invalid(f"Each row of VALUES must have {width} values.", "NUM_COLUMNS_MISMATCH")
    if traits_of(cell for row in rows for cell in row) & _NOT_CONSTANT:
        raise _invalid("VALUES holds only constants.", "CANNOT_EVALUATE_EXPRESSION_IN_INLINE_TABLE")
    columns = [_of_one_type(context, cells, number) for number, cells in enumerate(zip(*rows, strict=True), 1)]
    return Relation(_table(columns), tuple(Attribute(f"col{number + 1}") for number in range(len(columns))))


def _of_one_type(context: Context, cells: Sequence[Expr], number: int) -> list[Expr]:
    """Cast the cells of column `number` to their common type."""
    shared = common_type(dict.fromkeys(cell.type for cell in cells), context.eval_mode, mix_text=False)
    if shared is None:
        raise _invalid(f"The values in column {number} have no common type.", "INCOMPATIBLE_TYPES_IN_INLINE_TABLE")
    return [folded(cast(cell, shared, context.eval_mode)) for cell in cells]


def _table(columns: Sequence[Sequence[Expr]]) -> Plan:
    """The plan of VALUES.

    If all the cells are literals they become an Arrow table, since there may be thousands of rows. Otherwise each row
    is a projection for the engine to compute.
    """
    literals = [[cell for cell in column if isinstance(cell, Literal)] for column in columns]
    if not columns or literals != columns:
        rows = tuple(project(ONE_ROW, row) for row in zip(*columns, strict=True)) or (ONE_ROW,)
        return Union(rows) if len(rows) > 1 else rows[0]
    fields = [t.StructField(f"c{at}", c[0].type, any(cell.nullable for cell in c)) for at, c in enumerate(literals)]
    return values_of(storage_table(list(map(_array, literals)), len(literals[0])), t.StructType(fields))


def _array(literals: Sequence[Literal]) -> pa.Array:
    return arrow_array([literal.value for literal in literals], storage_type(literals[0].type))


def _invalid(message: str, kind: str) -> AnalysisException:
    return AnalysisException(message, f"INVALID_INLINE_TABLE.{kind}")
