"""Prints plans and expressions as text. Columns in a plan have no names, so each is named after its origin."""

from __future__ import annotations

import datetime as dt
from collections.abc import Mapping, Sequence

from acorn_db.datatypes import classes as t
from acorn_db.ir import expr as e
from acorn_db.ir import plan as p
from acorn_db.ir.udf import TranslatedCall, UdfCall
from acorn_db.ir.walk import memoised

_LONGEST_NAME = 48
_LONGEST_EXPRESSION = 200
_MOST_LINES = 200


def _truncate(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 3] + "..."


def expression_text(root: e.Expr, names: Sequence[str]) -> str:
    """Return an expression as text, truncated if it is long. `names` are those of its input columns."""
    texts: dict[e.Expr, str] = {}
    for expr in e.subexpressions([root]):
        parts = [texts[child] for child in expr.children]
        texts[expr] = _truncate(
            names[expr.index] if isinstance(expr, e.Ref) else _text(expr, parts), _LONGEST_EXPRESSION
        )
    return texts[root][1:-1] if isinstance(root, e.Compare) and texts[root].endswith(")") else texts[root]


def _text(expr: e.Expr, parts: Sequence[str]) -> str:
    """Return the text of one node, given the texts of its children."""
    listed = ", ".join(parts)
    match expr:
        case e.Literal(int() as days, t.DateType()) if -719162 <= days <= 2932896:
            return str(dt.date(1970, 1, 1) + dt.timedelta(days=days))
        case e.Literal(value):
            return "NULL" if value is None else repr(value) if isinstance(value, str) else str(value)
        case e.Compare(op) | e.Call(op, [_, _]) if not op[0].isalpha():
            return f"({parts[0]} {op} {parts[1]})"
        case e.And() | e.Or():
            return f"({f' {type(expr).__name__.upper()} '.join(parts)})"
        case e.Not():
            return f"NOT {listed}"
        case e.IsNull():
            return f"{listed} IS NULL"
        case e.In():
            return f"{parts[0]} IN ({', '.join(parts[1:])})"
        case e.Cast(_, target):
            return f"CAST({listed} AS {target.simpleString()})"
        case e.Case(conditions):
            whens = (
                f"WHEN {c} THEN {v}" for c, v in zip(parts[: len(conditions)], parts[len(conditions) :], strict=False)
            )
            return f"CASE {' '.join(whens)} ELSE {parts[-1]} END"
        case e.GetField(e.Expr(type=t.StructType(fields)), index):
            return f"{listed}.{fields[index].name}"
        case e.SortKey(_, ascending):
            return listed if ascending else f"{listed} DESC"
        case e.Over():
            return f"{parts[0]} OVER ({', '.join(parts[1:])})"
        case e.Call(name) | e.AggregateCall(name):
            if getattr(expr, "distinct", False):
                return f"{name}(DISTINCT {listed})"
            return f"{name}({listed})"
        case UdfCall(udf) | TranslatedCall(udf):
            return f"{'python' if isinstance(expr, UdfCall) else 'translated'} {udf.name or 'udf'}({listed})"
    return f"{type(expr).__name__.lower()}({listed})"


def column_names(plan: p.Plan) -> Sequence[str]:
    """Return a name for each output column of `plan`."""
    return memoised(plan, _inputs, _names)


def _inputs(plan: p.Plan) -> Sequence[p.Plan]:
    return plan.inputs


def _names(plan: p.Plan, inputs: Sequence[Sequence[str]]) -> Sequence[str]:
    """Return the names of one operator's output columns, given the column names of each of its inputs."""
    given = [name for names in inputs for name in names]

    def named(exprs: Sequence[e.Expr]) -> list[str]:
        return [_truncate(expression_text(expr, given), _LONGEST_NAME) for expr in exprs]

    match plan:
        case p.Scan(schema=schema, partitions=partitions):
            return [*schema.fieldNames(), *partitions.fieldNames()]
        case p.Values(schema=schema) | p.MapBatches(schema=schema):
            return schema.fieldNames()
        case p.Range():
            return ["id"]
        case p.Stored():
            return [f"c{column.index}" for column in plan.columns]
        case p.Numbered():
            return [*given, "row_id"]
        case p.Select():
            return named(plan.outputs)
        case p.Aggregate():
            return [*named(plan.expressions), "grouping_id"][: len(plan.columns)]
    return (given + named(plan.expressions))[: len(plan.columns)]


def plan_line(plan: p.Plan, inputs: Sequence[Sequence[str]] | None = None) -> str:
    """Describe one operator, without its inputs. `inputs` overrides the column names of each input."""
    given = [name for names in inputs or map(column_names, plan.inputs) for name in names]

    def listed(exprs: Sequence[e.Expr], between: str = ", ") -> str:
        return _truncate(between.join(expression_text(expr, given) for expr in exprs), 4 * _LONGEST_EXPRESSION)

    match plan:
        case p.Scan(source):
            return f"Scan {source.summary()}"
        case p.Values(table):
            return f"Local data, {table.value.num_rows} rows"
        case p.Range(start, stop, step):
            line = f"Range {start} to {stop}"
            if step != 1:
                line += f" by {step}"
            return line
        case p.Stored(name, _, rows):
            return f"Table {name}, {rows} rows"
        case p.Select(sources, predicates, outputs):
            where = f" where {listed(predicates, ' AND ')}" if predicates else ""
            return f"{'Join' if len(sources) > 1 else 'Select'} [{listed(outputs)}]{where}"
        case p.Join(kind, _, _, conditions):
            return f"{kind.value.capitalize()} join on {listed(conditions, ' AND ') or 'true'}"
        case p.Aggregate(_, keys, measures, sets):
            line = f"Aggregate [{listed(measures)}] by [{listed(keys)}]"
            if sets:
                line += f" in {len(sets)} sets"
            return line
        case p.Limit(_, count, offset):
            return f"Limit {count} from {offset}" if offset else f"Limit {count}"
        case p.SetOperation(intersect, keep_duplicates):
            line = "Intersect" if intersect else "Except"
            if keep_duplicates:
                line += " all"
            return line
        case p.MapBatches(name=name):
            return f"Python operator {name}"
    line = type(plan).__name__
    if plan.expressions:
        line += f" [{listed(plan.expressions)}]"
    return line


def plan_text(root: p.Plan) -> str:
    """Return a plan as an indented tree. A subplan that several operators read is written out once."""
    lines: list[str] = []
    seen: set[p.Plan] = set()
    pending = [(root, 0)]
    while pending and len(lines) < _MOST_LINES:
        plan, depth = pending.pop()
        line = "  " * depth + plan_line(plan)
        if plan in seen and plan.children:
            line += " (as above)"
        else:
            pending += [(child, depth + 1) for child in reversed(plan.children)]
        lines.append(line)
        seen.add(plan)
    return "\n".join([*lines, "..."] if pending else lines)


def applied_text(plan: p.Plan, tables: Mapping[p.Plan, Sequence[str]]) -> str:
    """Describe the operators of `plan` above `tables`, in the order that they run.

    `tables` maps each of those subplans to its column names.
    """
    names: dict[p.Plan, Sequence[str]] = {}
    steps = []
    for operator in p.operators(plan):
        inputs = [names[source] for source in operator.inputs]
        names[operator] = tables.get(operator) or _names(operator, inputs)
        is_identity = isinstance(operator, p.Select) and operator.expressions == operator.inputs[0].columns
        if operator.inputs and not is_identity:
            steps.append(plan_line(operator, inputs))
    return ", then ".join(steps) or "nothing"
