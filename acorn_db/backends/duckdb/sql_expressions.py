"""Writes expressions as DuckDB SQL."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Protocol

from acorn_db.backends.sql_expressions import Nesting, standard_sql, texts_of, window_sql
from acorn_db.errors import unsupported
from acorn_db.functions.column_names import order_label
from acorn_db.functions.common.aggregate_order import order_terms
from acorn_db.functions.common.casts import cast_form
from acorn_db.functions.common.nested_types import order_key
from acorn_db.functions.common.python_fallback import PartlyInPython
from acorn_db.functions.registry import DEFINITIONS, InPython
from acorn_db.ir import expr as e
from acorn_db.ir.expr import Expr, Trait
from acorn_db.ir.plan import Subquery
from acorn_db.ir.udf import TranslatedCall, UdfCall
from acorn_db.sqlgen.duckdb import fill, holes, literal

_MARK_OR_STRING = re.compile(r"'(?:[^']|'')*'|((?: IGNORE NULLS)?\)@|\$D)")
_CHEAP_TO_REPEAT = 60
"""Characters of SQL. DuckDB can push a repeated argument into a scan, but not one bound by a lambda."""


class Surroundings(Nesting, Protocol):
    """What an expression needs from the DuckDB query that it is part of."""

    def python_udf(self, call: UdfCall | TranslatedCall) -> str:
        """Return the name of the SQL function that calls a user's function in Python."""

    def python_form(self, form: InPython, call: Expr) -> str:
        """Return the name of the SQL function that computes one of Spark's own functions in Python."""


def expressions_sql(
    exprs: Sequence[Expr], columns: Sequence[str], computed: Mapping[Expr, str], around: Surroundings
) -> list[str]:
    """Return the SQL of `exprs`, given that of the input's columns and of the parts that are computed already."""
    return texts_of(exprs, columns, computed, lambda expr, texts: _sql(expr, texts, around))


def _sql(expr: Expr, texts: Mapping[Expr, str], around: Surroundings) -> str:
    """Write one expression, given the texts of its parts."""
    if isinstance(expr, e.Over):
        return _aggregate_call(expr.measure, texts, over=window_sql(expr, texts))
    parts = [texts[child] for child in expr.children]
    match expr:
        case e.Literal(value, data_type):
            return literal(value, data_type)
        case e.Call() | e.Cast():
            form = cast_form(expr) if isinstance(expr, e.Cast) else _scalar_form(expr)
            if isinstance(form, PartlyInPython):
                python = f"{around.python_form(form, expr)}({', '.join(f'${n + 1}' for n in range(len(parts)))})"
                form = f"CASE WHEN {form.when} THEN {python} ELSE {form.otherwise} END"
            if isinstance(form, InPython):
                return f"{around.python_form(form, expr)}({', '.join(parts) or 0})"
            return _filled_once(form, expr.children, parts)
        case e.And(terms):
            return _short_circuit("AND", "NOT {} THEN false", terms, parts)
        case e.Or(terms):
            return _short_circuit("OR", "{} THEN true", terms, parts)
        case e.GetField(_, index):
            return f"struct_extract({parts[0]}, 'f{index}')"
        case e.Variable(number):
            return f"v{number}"
        case e.Lambda():
            return f"lambda {', '.join(parts[:-1])}: {parts[-1]}"
        case e.AggregateCall():
            return _aggregate_call(expr, texts)
        case e.SortKey(child, ascending, nulls_first):
            return order_label(order_key(parts[0], child.type), ascending, nulls_first)
        case Subquery(e.SubqueryKind.IN, _, args, probes) if args and len(probes) > 1:
            return _row_in_subquery(parts[len(args) :], around.subquery(expr, parts[: len(args)]), expr.nullable)
        case UdfCall() | TranslatedCall():
            return f"{around.python_udf(expr)}({', '.join(parts) or 0})"
    return standard_sql(expr, texts, around)


def _row_in_subquery(row: Sequence[str], query: str, nullable: bool) -> str:
    """Write IN for a row of several values, which DuckDB lacks if the subquery is correlated."""
    equal = " AND ".join(f"members.c{at} = {value}" for at, value in enumerate(row))
    members = f"SELECT 1 FROM ({query}) AS members"
    found = f"EXISTS ({members} WHERE {equal})"
    if not nullable:
        return f"({found})"
    return f"(CASE WHEN {found} THEN true WHEN EXISTS ({members} WHERE ({equal}) IS NULL) THEN NULL ELSE false END)"


def _scalar_form(call: e.Call) -> str | InPython:
    form = DEFINITIONS[call.name].scalar_form
    assert form is not None
    return form(call) if callable(form) else form


def _filled_once(template: str, args: Sequence[Expr], texts: list[str]) -> str:
    """Fill a function's template so that an argument that is long, or that calls Python, is computed only once."""
    uses = Counter(holes(template))
    values = [at for at, arg in enumerate(args) if not isinstance(arg, e.Lambda | e.Literal | e.Ref | e.Variable)]
    repeats = any(
        uses[at] > 1 and (len(texts[at]) > _CHEAP_TO_REPEAT or args[at].traits & Trait.PYTHON) for at in values
    )
    # DuckDB takes no subquery in the body of a lambda.
    hides_subquery = any(args[at].traits & Trait.SUBQUERY for at in values) and "lambda " in template
    if not repeats and not hides_subquery:
        return f"({fill(template, texts)})"
    # Bind every computed argument, so that lambdas nest in arguments and never in bodies.
    body = fill(template, [f"a{at}" if at in values else text for at, text in enumerate(texts)])
    return f"invoke(lambda {', '.join(f'a{at}' for at in values)}: {body}, {', '.join(texts[at] for at in values)})"


def _short_circuit(operator: str, decided: str, terms: Sequence[Expr], texts: list[str]) -> str:
    """Write AND or OR so that a term that can fail is computed only if those before it leave the result open.

    DuckDB computes every term, so such a term goes behind a CASE. `decided` is the WHEN clause for a term that settles
    the result.
    """
    plain = f"({f' {operator} '.join(texts)})"
    last = max((at for at, term in enumerate(terms) if term.traits & Trait.FALLIBLE), default=0)
    if not last:
        return plain
    return f"(CASE {' '.join('WHEN ' + decided.format(text) for text in texts[:last])} ELSE {plain} END)"


def _aggregate_call(measure: e.AggregateCall, texts: Mapping[Expr, str], *, over: str = "") -> str:
    """Write an aggregate call, or a window function if `over` holds its OVER clause."""
    definition = DEFINITIONS[measure.name]
    form = definition.window_form if over and definition.window_form else definition.measure_form
    template = form(measure) if callable(form) else form
    assert template is not None
    if measure.distinct and "$D" not in template:
        raise unsupported(f"DISTINCT in {measure.name}()")
    args = [texts[arg] for arg in measure.args]
    clauses = over
    if measure.where is not None:
        where = texts[measure.where]
        clauses = f" FILTER (WHERE {where}){over}"
        # DuckDB computes the arguments even for rows that FILTER removes.
        fallible = [arg.traits & Trait.FALLIBLE for arg in measure.args]
        args = [
            f"(CASE WHEN {where} THEN {arg} END)" if risky else arg for arg, risky in zip(args, fallible, strict=True)
        ]
    every = ", ".join(f"${number}" for number in range(1, len(args) + 1))
    in_order = ""
    if measure.order and max(holes(template), default=0) < len(args):
        in_order = " ORDER BY $1" if measure.distinct else f" ORDER BY {', '.join(order_terms(measure))}"
    args += [*(texts[key.child] for key in measure.order), clauses]

    def expanded(found: re.Match[str]) -> str:
        """Expand one of the template's marks: `$D` for DISTINCT, or `)@` for the end of a call. Strings stay."""
        mark = found[1]
        if not mark:
            return found[0]
        if mark == "$D":
            return "DISTINCT" if measure.distinct else ""
        return f"{in_order}{mark.removesuffix('@')}${len(args)}"

    return f"({fill(_MARK_OR_STRING.sub(expanded, template).replace('$*', every), args)})"
