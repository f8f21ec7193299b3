"""Expressions as DuckDB SQL."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Protocol

from acorn_db.backends.expressions import Nesting, standard_sql, texts_of, window_sql
from acorn_db.errors import unsupported
from acorn_db.functions.casts import cast_form
from acorn_db.functions.duckdb_text import fill, holes, literal
from acorn_db.functions.labels import order_label
from acorn_db.functions.nested import order_key
from acorn_db.functions.python_forms import PartlyInPython
from acorn_db.functions.registry import DEFINITIONS, InPython
from acorn_db.ir import expr as e
from acorn_db.ir.expr import Expr, Trait
from acorn_db.ir.udf import Sealed, UdfCall

_MARK_OR_STRING = re.compile(r"'(?:[^']|'')*'|(\)@|\$D)")
_POSITION = e.RowPosition()
_CHEAP_TO_REPEAT = 60
"""Characters of SQL. DuckDB can push a repeated argument into a scan, but not one bound by a lambda."""


class Surroundings(Nesting, Protocol):
    def python_udf(self, call: UdfCall | Sealed) -> str: ...

    def python_form(self, form: InPython, call: Expr) -> str: ...


def expressions_sql(
    exprs: Sequence[Expr], columns: Sequence[str], computed: Mapping[Expr, str], around: Surroundings
) -> list[str]:
    return texts_of(exprs, columns, computed, lambda expr, texts: _sql(expr, texts, around, computed.get(_POSITION)))


def _sql(expr: Expr, texts: Mapping[Expr, str], around: Surroundings, position: str | None) -> str:
    if isinstance(expr, e.Over):
        return _measure(expr.measure, texts, over=window_sql(expr, texts))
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
            return _lazily("AND", "NOT {} THEN false", terms, parts)
        case e.Or(terms):
            return _lazily("OR", "{} THEN true", terms, parts)
        case e.GetField(_, index):
            return f"struct_extract({parts[0]}, 'f{index}')"
        case e.Variable(number):
            return f"v{number}"
        case e.Lambda():
            return f"lambda {', '.join(parts[:-1])}: {parts[-1]}"
        case e.Measure():
            return _measure(expr, texts, position=position)
        case e.SortKey(child, ascending, nulls_first):
            return order_label(order_key(parts[0], child.type), ascending, nulls_first)
        case UdfCall() | Sealed():
            return f"{around.python_udf(expr)}({', '.join(parts) or 0})"
    return standard_sql(expr, texts, around)


def _scalar_form(call: e.Call) -> str | InPython:
    form = DEFINITIONS[call.name].scalar_form
    assert form is not None
    return form(call) if callable(form) else form


def _filled_once(template: str, args: Sequence[Expr], texts: list[str]) -> str:
    uses = Counter(holes(template))
    values = [at for at, arg in enumerate(args) if not isinstance(arg, e.Lambda | e.Literal | e.Ref | e.Variable)]
    if not any(uses[at] > 1 and (len(texts[at]) > _CHEAP_TO_REPEAT or args[at].traits & Trait.PYTHON) for at in values):
        return f"({fill(template, texts)})"
    # Bind every computed argument, so that lambdas nest in arguments and never in bodies.
    body = fill(template, [f"a{at}" if at in values else text for at, text in enumerate(texts)])
    return f"invoke(lambda {', '.join(f'a{at}' for at in values)}: {body}, {', '.join(texts[at] for at in values)})"


def _lazily(operator: str, decided: str, terms: Sequence[Expr], texts: list[str]) -> str:
    """DuckDB computes every term of AND and OR, so a term that can fail goes behind a CASE on those before it."""
    plain = f"({f' {operator} '.join(texts)})"
    last = max((at for at, term in enumerate(terms) if term.traits & Trait.FALLIBLE), default=0)
    if not last:
        return plain
    return f"(CASE {' '.join('WHEN ' + decided.format(text) for text in texts[:last])} ELSE {plain} END)"


def _measure(measure: e.Measure, texts: Mapping[Expr, str], *, over: str = "", position: str | None = None) -> str:
    """`position` numbers the rows, if they are sorted: DuckDB's threads would feed them to `first()` in any order."""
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
    in_order = (
        f" ORDER BY {position}" if position and measure.own_traits & Trait.POSITIONAL and not measure.distinct else ""
    )
    marks = {")@": f"{in_order})${len(args) + 1}", "$D": "DISTINCT" if measure.distinct else ""}
    template = _MARK_OR_STRING.sub(lambda found: marks[found[1]] if found[1] else found[0], template)
    every = ", ".join(f"${number}" for number in range(1, len(args) + 1))
    return f"({fill(template.replace('$*', every), [*args, clauses])})"
