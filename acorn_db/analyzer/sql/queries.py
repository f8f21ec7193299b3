"""Turns a parsed query into a relation."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from sqlglot import exp

from acorn_db.analyzer import operators as steps
from acorn_db.analyzer import set_operations
from acorn_db.analyzer.joins import join_on, join_using
from acorn_db.analyzer.lateral import lateral_join
from acorn_db.analyzer.projection import Projection
from acorn_db.analyzer.relation import Attribute, Relation
from acorn_db.analyzer.scope import Context
from acorn_db.analyzer.sql import pivot, table_functions
from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException, ParseException, unsupported
from acorn_db.functions.column import as_value
from acorn_db.functions.math.random import rand
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import Trait
from acorn_db.parser.clauses import Grouping, How
from acorn_db.parser.expressions import Parser
from acorn_db.parser.lexer import Parsed
from acorn_db.parser.queries import (
    Joined,
    LateralView,
    PivotClause,
    Rows,
    Sample,
    Sources,
    TableRef,
    UnpivotClause,
    Whole,
    ordinal,
)

_RESULT_ARGS = frozenset({"order", "sort", "cluster", "distribute", "limit", "offset"})
_SET_ARGS = _RESULT_ARGS | {"this", "expression", "distinct"}
_SELECT_ARGS = _RESULT_ARGS | {"expressions", "distinct", "from_", "where", "group", "having", "qualify", "windows"}
_SUPPORTED_PARTS: dict[type[exp.Expr], frozenset[str]] = {
    exp.Select: _SELECT_ARGS,
    exp.Subquery: _RESULT_ARGS | {"this"},
    exp.Union: _SET_ARGS,
    exp.Intersect: _SET_ARGS,
    exp.Except: _SET_ARGS,
    exp.With: frozenset({"expressions"}),
    exp.CTE: frozenset({"this", "alias"}),
    exp.Distinct: frozenset(),
    Whole: frozenset({"this", "with_"}),
}
"""For each of sqlglot's node types, the parts that this module interprets."""


@lru_cache(maxsize=512)
def parse_query(text: str) -> exp.Expr:
    """Parse the text of a query. The result is cached, so it must not be modified."""
    parser = Parser(text)
    return parser.read(parser.query)


def analyse_query(context: Context, query: object) -> Relation:
    """The relation of a parsed query, such as the one that an `unresolved.Query` holds."""
    if isinstance(query, TableRef):
        return _source(context, query)
    assert isinstance(query, exp.Expr)
    args = _parts(query)
    match query:
        case Whole():
            return analyse_query(_with_tables(context, args["with_"]) if "with_" in args else context, query.this)
        case exp.Select():
            return _limited(context, _select(context, args), args)
        case exp.SetOperation():
            result = _set_operations(context, query)
        case _:
            result = analyse_query(context, query.this)
    return _limited(context, _sorted(context, result, _order(args, result.names)), args)


def _parts(node: exp.Expr) -> dict[str, Any]:
    """The parts that `node` has. One that this module does not interpret raises an error, so none is ignored."""
    parts = {name: part for name, part in node.args.items() if part}
    if type(node) not in _SUPPORTED_PARTS:
        raise unsupported(f"{node.key.upper()} in a query")
    if unknown := sorted(parts.keys() - _SUPPORTED_PARTS[type(node)]):
        raise unsupported(f"{unknown[0].strip('_').replace('_', ' ').upper()} with {node.key.upper()}")
    return parts


def _unwrapped(clause: exp.Expr | None) -> Any:
    """The value that our parser wrapped in one of sqlglot's clauses. Its type depends on the clause."""
    if clause is None:
        return None
    assert isinstance(clause.this, Parsed)
    return clause.this.this


def _select(context: Context, args: Mapping[str, Any]) -> Relation:
    """Analyse a SELECT, apart from its LIMIT and OFFSET."""
    source = _sources(context, _unwrapped(args["from_"])) if "from_" in args else table_functions.ONE
    if "where" in args:
        source = steps.where(context, source, _unwrapped(args["where"]))
    if "windows" in args or context.windows:
        context = replace(context, windows=_windows(definition.this for definition in args.get("windows", ())))
    items = [item.this if isinstance(item, Parsed) else s.Star() for item in args["expressions"]]
    projection = Projection(
        source, items, _grouping(args, source), _unwrapped(args.get("having")), qualify=_unwrapped(args.get("qualify"))
    )
    if "distinct" in args:
        _parts(args["distinct"])
        result = steps.distinct(context, projection.resolve(context))
        return _sorted(context, result, _order(args, result.names))
    by_all = "order" in args and _is_all(_unwrapped(args["order"].expressions[0]).child, source.names)
    order = _order(args, projection.resolve(context).names if by_all else source.names)
    return replace(projection, order=order).resolve(context)


def _grouping(args: Mapping[str, Any], source: Relation) -> Grouping | None:
    grouping: Grouping | None = _unwrapped(args.get("group"))
    if grouping and grouping.keys and len(grouping.keys) == 1 and _is_all(grouping.keys[0], source.names):
        return Grouping(None)
    return grouping


def _is_all(key: s.Syntax, columns: Sequence[str]) -> bool:
    """Whether `key` is the keyword ALL of GROUP BY or ORDER BY. A column called `all` takes precedence."""
    is_the_word = isinstance(key, s.Name) and [part.lower() for part in key.parts] == ["all"]
    return is_the_word and "all" not in map(str.lower, columns)


def _windows(definitions: Iterable[tuple[str, s.Windowed]]) -> dict[str, s.Windowed]:
    """The windows of a WINDOW clause by name. One that is defined as another's name is replaced by that one."""
    windows: dict[str, s.Windowed] = {}
    for name, window in definitions:
        if name in windows:
            raise ParseException(f"The window `{name}` is defined twice.", "INVALID_SQL_SYNTAX")
        windows[name] = window
    return {name: windows.get(window.named, window) if window.named else window for name, window in windows.items()}


def _order(args: Mapping[str, Any], columns: Sequence[str]) -> list[s.Order]:
    """The sort keys of ORDER BY, SORT BY or CLUSTER BY.

    All rows are in one partition, so the last two sort all of them, and DISTRIBUTE BY does nothing.
    """
    keys: list[s.Order] = [
        _unwrapped(key) for clause in ("order", "sort", "cluster") if clause in args for key in args[clause].expressions
    ]
    if "order" in args and len(keys) == 1 and _is_all(keys[0].child, columns):
        return [replace(keys[0], child=s.Ordinal(position + 1)) for position in range(len(columns))]
    return [replace(key, child=ordinal(key.child)) for key in keys]


def _sorted(context: Context, source: Relation, order: Sequence[s.Order]) -> Relation:
    """Sort a finished result. An ordinal in `order` is a position among its columns."""
    return steps.sort(context, source, [_by_column(key, source) for key in order]) if order else source


def _by_column(key: s.Order, source: Relation) -> s.Order:
    """`key`, with an ordinal replaced by the column of `source` at that position."""
    if not isinstance(key.child, s.Ordinal) or not 1 <= key.child.position <= len(source.attributes):
        return key
    attribute = source.attributes[key.child.position - 1]
    return replace(key, child=s.Bound(attribute.identity, attribute.name, None))


def _limited(context: Context, source: Relation, args: Mapping[str, Any]) -> Relation:
    count, offset = (
        _row_count(context, _unwrapped(args.get(clause)), clause.upper()) for clause in ("limit", "offset")
    )
    return source if count is None and offset is None else steps.limit(source, count, offset or 0)


def _row_count(context: Context, syntax: s.Syntax | None, clause: str) -> int | None:
    if syntax is None:
        return None
    count = table_functions.constant(context, syntax, clause)
    if count.type != t.INT or count.value is None:
        kind = "IS_NULL" if count.type == t.INT else "DATA_TYPE"
        raise AnalysisException(f"{clause} takes an int that is not NULL.", f"INVALID_LIMIT_LIKE_EXPRESSION.{kind}")
    return int(count.value)


def _set_operations(context: Context, last: exp.SetOperation) -> Relation:
    """Analyse a chain of set operations. It is left-deep and may be long, so it is walked in a loop."""
    chain = [last]
    while isinstance(chain[-1].this, exp.SetOperation):
        chain.append(chain[-1].this)
    result = analyse_query(context, chain[-1].this)
    for operation in reversed(chain):
        distinct, right = "distinct" in _parts(operation), analyse_query(context, operation.expression)
        if isinstance(operation, exp.Union):
            result = set_operations.union(context, result, right)
            result = steps.distinct(context, result) if distinct else result
        else:
            intersect = isinstance(operation, exp.Intersect)
            result = set_operations.set_operation(
                context, result, right, intersect=intersect, keep_duplicates=not distinct
            )
    return result


def _with_tables(context: Context, clause: exp.With) -> Context:
    """`context` with the tables that a WITH clause defines. Each sees those before it."""
    defined: dict[str, Relation] = {}

    def table(parts: tuple[str, ...]) -> Relation:
        found = defined.get(parts[0].lower()) if len(parts) == 1 else None
        return context.table(parts) if found is None else _renewed(found)

    inner = replace(context, table=table)
    for definition in map(_parts, _parts(clause)["expressions"]):
        name, columns = definition["alias"].this
        if name.lower() in defined:
            raise ParseException(f"WITH defines `{name}` twice.", "DUPLICATED_CTE_NAMES")
        relation = analyse_query(inner, definition["this"])
        if relation.plan.traits & Trait.CORRELATED:
            raise unsupported("a WITH clause that reads a column of an enclosing query", "Use a subquery in FROM.")
        defined[name.lower()] = (relation.renamed(columns) if columns else relation).aliased(name)
    return inner


def _renewed(relation: Relation) -> Relation:
    """`relation` with new identities for its columns, so that two uses of a WITH table can be told apart."""
    identities = {old.identity: Attribute(old.name).identity for old in relation.attributes}
    return Relation(relation.plan, tuple(replace(a, identity=identities[a.identity]) for a in relation.attributes))


def _sources(context: Context, sources: Sources) -> Relation:
    """Analyse a FROM clause from left to right."""
    result = _source(context, sources.first)
    for step in sources.steps:
        match step:
            case LateralView(generator, outer, alias, columns):
                result = table_functions.generated(context, result, generator, alias, columns, outer=outer)
            case PivotClause():
                result = _aliased(pivot.pivoted(context, result, step), step.alias)
            case UnpivotClause():
                result = _aliased(pivot.unpivoted(context, result, step), step.alias)
            case Joined(TableRef(s.Apply() as generator, alias, columns), How.INNER, None, (), False, True) if (
                generator.name.lower() not in context.table_functions
            ):
                result = table_functions.generated(context, result, generator, alias, columns)
            case Joined(source, how, on, (), False, True):
                result = lateral_join(context, result, source, how, on)
            case Joined(lateral=True):
                raise ParseException("A lateral join takes ON, not USING or NATURAL.", "INCOMPATIBLE_JOIN_TYPES")
            case _:
                result = _joined(context, result, _source(context, step.source), step)
    return result


def _joined(context: Context, left: Relation, right: Relation, join: Joined) -> Relation:
    names = join.using
    if join.natural:
        names = tuple(name for name in dict.fromkeys(left.names) if right.positions_of(name))
    if names:
        return join_using(context, left, right, join.how, names)
    return join_on(context, left, right, join.how, join.on)


def _source(context: Context, source: TableRef) -> Relation:
    """Analyse one item of a FROM clause, with its column names, sample and alias."""
    alias = source.alias
    match source.content:
        case tuple() as parts:
            relation = context.table(parts)
        case s.Apply() as function:
            relation = table_functions.of_function(context, function)
        case Rows(rows):
            relation = table_functions.of_rows(context, rows, source.columns)
        case Sources() as nested:
            relation = _sources(context, nested)
        case query:
            relation, alias = analyse_query(context, query), alias or "__auto_generated_subquery_name"
    if source.columns:
        relation = relation.renamed(source.columns)
    return _aliased(_sampled(context, relation, source.sample) if source.sample else relation, alias)


def _sampled(context: Context, source: Relation, sample: Sample) -> Relation:
    if not isinstance(sample.size, float):
        return steps.limit(source, _row_count(context, sample.size, "TABLESAMPLE"), 0)
    is_sampled = rand(sample.seed) < sample.size
    return steps.where(context, source, as_value(is_sampled))


def _aliased(relation: Relation, alias: str | None) -> Relation:
    return relation.aliased(alias) if alias else relation
