"""Writes expressions as Spark SQL."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

from acorn_db.backends.spark.casts import cast_sql
from acorn_db.backends.spark.errors import with_marked_errors
from acorn_db.backends.sql_expressions import Nesting, Texts, standard_sql, texts_of, window_sql
from acorn_db.datatypes import classes as t
from acorn_db.errors import unsupported
from acorn_db.functions.column_names import order_label
from acorn_db.functions.common.nested_types import parts as parts_of
from acorn_db.functions.registry import InPython, Reassembled, spark_text_of
from acorn_db.ir import expr as e
from acorn_db.ir.expr import Expr
from acorn_db.ir.node import Payload
from acorn_db.ir.udf import Convention, TranslatedCall, Udf, UdfCall
from acorn_db.sqlgen.duckdb import fill, holes
from acorn_db.sqlgen.spark import by_position, converted, literal, quote_name, type_name


class Surroundings(Nesting, Protocol):
    """What an expression needs from the Spark query that it is part of."""

    def python_udf(self, call: UdfCall | TranslatedCall, wanted: str, args: Sequence[str]) -> str:
        """Return the SQL of a call to Python. `wanted` is the condition for the rows on which it is to run."""


def expressions_sql(exprs: Sequence[Expr], columns: Sequence[str], computed: Texts, around: Surroundings) -> list[str]:
    """Return the SQL of `exprs`, given that of the input's columns and of the parts that are computed already."""
    return texts_of(exprs, columns, computed, lambda expr, texts: _sql(expr, texts, around), _parts_read)


def _parts_read(expr: Expr) -> Sequence[Expr]:
    """Return the parts that an expression's Spark SQL reads. Those that only DuckDB reads need no Spark form."""
    form = spark_text_of(expr) if isinstance(expr, e.Call) else None
    if isinstance(form, Reassembled):
        return form.args
    if isinstance(expr, e.Call) and isinstance(form, str) and "$*" not in form:
        return [expr.args[at] for at in holes(form)]
    return expr.children


def _sql(expr: Expr, texts: Texts, around: Surroundings) -> str:
    """Write one expression, given the texts of its parts."""
    if isinstance(expr, e.Over):
        return _call(expr.measure, texts, around, window_sql(expr, texts))
    if isinstance(expr, e.Call | e.AggregateCall):
        return _call(expr, texts, around)
    parts = [texts[child] for child in expr.children]
    match expr:
        case e.Literal(value, data_type):
            return literal(value, data_type)
        case e.Cast():
            return cast_sql(expr, parts[0])
        case e.And() | e.Or():
            return f"({f' {type(expr).__name__.upper()} '.join(parts)})"
        case e.GetField(child, index):
            return _field(parts[0], child.type, index)
        case e.Variable(number):
            return f"x{number}"
        case e.Lambda(parameters):
            return f"{parts[0]} -> {parts[1]}" if len(parameters) == 1 else f"({', '.join(parts[:-1])}) -> {parts[-1]}"
        case e.SortKey(_, ascending, nulls_first):
            return order_label(parts[0], ascending, nulls_first)
        case e.RowPosition():
            return "monotonically_increasing_id()"
        case UdfCall() | TranslatedCall():
            return around.python_udf(expr, "true", parts)
    return standard_sql(expr, texts, around)


def _field(struct: str, data_type: t.DataType, index: int) -> str:
    """Write the access to a struct's field: by name, or by position if two fields have that name."""
    assert isinstance(data_type, t.StructType)
    field = data_type.fields[index]
    if [name.lower() for name in data_type.names].count(field.name.lower()) == 1:
        return f"{struct}.{quote_name(field.name)}"
    held = by_position(field.dataType)
    return converted(f"{converted(struct, data_type, by_position(data_type))}.f{index}", held, field.dataType)


def _call(call: e.Call | e.AggregateCall, texts: Texts, around: Surroundings, over: str = "") -> str:
    """Write a scalar or aggregate call, or a window function if `over` holds its OVER clause."""
    form = spark_text_of(call)
    if form is None:
        raise unsupported(f"{call.name!r} on the Spark engine", "It runs on DuckDB, without spark.acorn.engine.")
    if isinstance(form, InPython):
        marked: Callable[..., object] = partial(with_marked_errors, form.function)
        function = Payload(marked, f"{call.name} as {call.type.json()}")
        udf = Udf(function, call.type, Convention.ARROW, None, False, True, call.eval_mode.zone, call.name, None)
        return around.python_udf(UdfCall(udf, call.args), "true", [texts[arg] for arg in call.args])
    template, operands = (form.template, form.args) if isinstance(form, Reassembled) else (form, call.args)
    args = [texts.get(operand, "") for operand in operands]
    if isinstance(call, e.AggregateCall):
        every = ", ".join(f"${number}" for number in range(1, len(args) + 1))
        template = template.replace("$*", every).replace("$D ", "DISTINCT " if call.distinct else "")
        if call.distinct and "DISTINCT" not in template:
            raise unsupported(f"DISTINCT in {call.name}() on the Spark engine")
        template = template.replace("@", f"${len(args) + 1}")
        filter_clause = f" FILTER (WHERE {texts[call.where]})" if call.where else ""
        args.append(filter_clause + over)
    sql = fill(template, args)
    # Spark would name a result's fields after the columns of this statement, and has a type for bare NULLs.
    needs_cast = any(isinstance(part, t.StructType | t.NullType) for part in parts_of(call.type))
    return f"CAST({sql} AS {type_name(call.type)})" if needs_cast else f"({sql})"
