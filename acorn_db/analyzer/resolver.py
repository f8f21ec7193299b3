"""Resolves unresolved syntax into typed expressions, over the columns of one scope."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Generator, Sequence
from dataclasses import replace

import acorn_db.functions.load  # noqa: F401  (fills the registry)
from acorn_db.analyzer.python_udfs import by_keyword, udf_call
from acorn_db.analyzer.relation import Attribute, Relation
from acorn_db.analyzer.scope import AwaitsOuterQuery, Context, Enclosing, Scope, Typed
from acorn_db.analyzer.stars import without
from acorn_db.analyzer.windows import frame_of, over
from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException, PySparkException, unsupported
from acorn_db.functions.collection.structs import field_position
from acorn_db.functions.column_names import case_label, literal_label, order_label, window_label
from acorn_db.functions.common import draws
from acorn_db.functions.common.coercion import cast, comparable, has_order, unify
from acorn_db.functions.common.literals import literal_of
from acorn_db.functions.common.nested_types import holds_map, holds_variant
from acorn_db.functions.core.session import OF_DATABASE
from acorn_db.functions.datetime.windows import TimeWindow
from acorn_db.functions.registry import DEFINITIONS, Definition, apply
from acorn_db.functions.semistructured.variant_casts import cast_with_variants
from acorn_db.functions.signature import Invocation
from acorn_db.functions.unsupported import LACKING_IN_SQL, LACKING_WITHOUT_BRACKETS
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import (
    AggregateCall,
    Case,
    Explode,
    Expr,
    GetField,
    Lambda,
    Literal,
    Ref,
    SortKey,
    SubqueryKind,
    Trait,
    Variable,
    rewrite,
    subexpressions,
    traits_of,
)
from acorn_db.ir.plan import Subquery, project
from acorn_db.ir.udf import Udf
from acorn_db.ir.walk import Step, each, run
from acorn_db.jvm.regex import for_python
from acorn_db.sqlgen.duckdb import fill

MAX_EXPRESSION_DEPTH = 2_000

_NOT_FOUND = ("UNRESOLVED_COLUMN", "MISSING_ATTRIBUTES")


class Resolver:
    """Resolves the expressions of one step, such as a filter or a select list.

    The private methods that return a `Step` are generators run by `ir.walk.run`, so deep expressions need no recursion.
    """

    def __init__(self, context: Context, scope: Scope, *, adds_rows: bool = False) -> None:
        self.context = context
        self.scope = scope
        self.aliases: list[Typed] = []
        """The select list so far. A name that matches no column may refer to one of these."""
        self.aliases_first: Collection[Expr] | None = None
        """If set, an alias takes precedence over any column but these, as in HAVING and ORDER BY."""
        self.time_window: Typed | None = None
        """The one `window()` or `session_window()` that a step may have if it `adds_rows`."""
        self._adds_rows = adds_rows
        self._variables: list[tuple[str, Variable]] = []
        self._in_condition = False
        self._read_by_alias: set[Expr] = set()
        """The expressions that have been referred to by their alias."""
        self._resolved: dict[s.Syntax, Typed] = {}

    def one(self, syntax: s.Syntax) -> Typed:
        """Resolve one expression."""
        return run(self._resolve(syntax))

    def expanded(self, syntax: s.Syntax) -> list[Typed]:
        """Resolve one expression, or a star into its columns."""
        return run(self._expand([syntax]))

    def condition(self, syntax: s.Syntax, clause: str) -> Expr:
        """Resolve the condition of a `clause`, which is "filter" or "join". Raises unless it is boolean."""
        was_in_condition, self._in_condition = self._in_condition, True
        typed = self.one(syntax)
        self._in_condition = was_in_condition
        if typed.expr.type != t.BOOLEAN:
            raise AnalysisException(
                f'The condition "{typed.label}" is of the type "{t.sql_name(typed.expr.type)}", not "BOOLEAN".',
                "JOIN_CONDITION_IS_NOT_BOOLEAN_TYPE" if clause == "join" else "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN",
            )
        return typed.expr

    def sort_key(self, syntax: s.Syntax) -> SortKey:
        """Resolve a sort key. A bare expression sorts in ascending order."""
        key: SortKey = run(self._sort_key(syntax))[0]
        return key

    def parsed(self, syntax: s.Syntax) -> s.Syntax:
        """`syntax`, with a parameter marker replaced by its value and SQL text parsed."""
        if isinstance(syntax, s.Marker):
            syntax = self.context.markers.get(syntax.key, syntax)
        return self.context.parse(syntax.sql) if isinstance(syntax, s.Text) else syntax

    def _resolve(self, syntax: s.Syntax) -> Step[Typed]:
        # Each use of an alias is a new column, and a name's meaning depends on lambda variables and on `aliases_first`.
        is_cacheable = not self._variables and self.aliases_first is None and not isinstance(syntax, s.Alias)
        if is_cacheable and syntax in self._resolved:
            return self._resolved[syntax]
        typed: Typed = yield self._dispatch(self.parsed(syntax))
        if typed.expr.depth > MAX_EXPRESSION_DEPTH:
            raise unsupported(f"expressions nested over {MAX_EXPRESSION_DEPTH:,} deep", "Split it with withColumn().")
        if is_cacheable:
            self._resolved[syntax] = typed
        return typed

    def _dispatch(self, syntax: s.Syntax) -> Generator[Step[Typed], Typed, Typed]:
        """Resolve `syntax` by its kind."""
        eval_mode = self.context.eval_mode
        match syntax:
            case s.Name() | s.Bound():
                if found := self._find(syntax):
                    return found
                return (yield self._bare_function(syntax))
            case s.Value(value, declared):
                literal = literal_of(value, declared)
                return Typed(literal, literal_label(literal, eval_mode.zone))
            case s.Apply():
                return (yield self._apply(syntax))
            case s.ApplyUdf(udf, args, keywords):
                return (yield self._apply_udf(udf, args, keywords))
            case s.Alias(child, (name,), metadata):
                inner: Typed = yield self._resolve(child)
                if metadata is None:
                    metadata = inner.metadata
                return Typed(inner.expr, f"{inner.label} AS {name}", name, Attribute(name, metadata=metadata))
            case s.CastTo(child, target, safe):
                inner = yield self._resolve(child)
                keyword = "TRY_CAST" if safe else "CAST"
                label = f"{keyword}({inner.label} AS {t.sql_name(target)})"
                label = inner.label if isinstance(target, t.ArrayType | t.MapType | t.StructType) else label
                # A cast keeps the name of a column, but not that of a field.
                keeps_name = inner.attribute is not None or isinstance(child, s.CastTo)
                converted = cast_with_variants(inner.expr, target, eval_mode, safe=safe)
                return Typed(converted, label, inner.name if keeps_name else None)
            case s.When():
                return (yield self._case(syntax))
            case s.Extract(child, key):
                return self._extract((yield self._resolve(child)), (yield self._resolve(key)))
            case s.Outer(child):
                return self._outer(child)
            case s.Windowed():
                return (yield self._windowed(syntax))
            case s.Query():
                return (yield self._subquery(syntax))
            case s.Ordinal(position) if 1 <= position <= len(self.aliases):
                return self.aliases[position - 1]
        raise _misplaced(syntax)

    def _outer(self, syntax: s.Syntax) -> Typed:
        """Resolve a column marked with `outer()`.

        Raises `AwaitsOuterQuery` if only an enclosing query could have it.
        """
        try:
            return self.one(syntax)
        except AnalysisException as error:
            if self.context.outer is None and str(error.getCondition()).startswith(_NOT_FOUND):
                raise AwaitsOuterQuery(error.args[0], error.getCondition()) from None
            raise

    def _expand(self, items: Sequence[s.Syntax]) -> Step[list[Typed]]:
        expanded: list[Typed] = []
        for item in map(self.parsed, items):
            expanded += self._star(item) if isinstance(item, s.Star) else [(yield self._resolve(item))]
        return expanded

    def _star(self, star: s.Star) -> list[Typed]:
        if isinstance(star.origin, Relation):
            columns = [self.one(s.Bound(a.identity, a.name, None)) for a in star.origin.attributes]
        elif not star.target:
            columns = [self.scope.visible(position) for position in range(len(self.scope.relation.attributes))]
        elif not (columns := self.scope.qualified(star.target)):
            struct = self._find(s.Name(star.target))
            if struct is None or not isinstance(struct.expr.type, t.StructType):
                raise AnalysisException(
                    f"`{'.'.join(star.target)}` is neither a table nor a struct, so `.*` cannot follow it.",
                    "CANNOT_RESOLVE_STAR_EXPAND" if struct is None else "_LEGACY_ERROR_TEMP_1050",
                )
            fields = enumerate(struct.expr.type.fields)
            columns = [
                Typed(GetField(struct.expr, n), f"{struct.label}.{f.name} AS {f.name}", f.name) for n, f in fields
            ]
        if star.pattern is not None:
            wanted = for_python(f"(?i){star.pattern}").compiled
            columns = [column for column in columns if wanted.fullmatch(column.name or "")]
        return without(columns, star.excluded, self.context.eval_mode) if star.excluded else columns

    def _find(self, column: s.Name | s.Bound) -> Typed | None:
        """Look a column up in this scope, and then in the enclosing query."""
        found = self.scope.by_identity(column) if isinstance(column, s.Bound) else self._find_name(column.parts)
        if found is None and self.context.outer is not None:
            return self.context.outer.parameter(column)
        return found

    def _find_name(self, parts: tuple[str, ...]) -> Typed | None:
        """Look a name up among lambda variables, columns, aliases and the time window, normally in that order."""
        first = parts[0].lower()
        for name, variable in reversed(self._variables):
            if name == first:
                return self._fields(Typed(variable, "namedlambdavariable()", parts[0]), parts[1:])
        aliases = {a.expr: a for a in self.aliases if a.name is not None and a.name.lower() == first}
        if len(parts) > 1:
            aliases = {expr: alias for expr, alias in aliases.items() if alias.has_fields}
        alias_wins = len(aliases) == 1 and self.aliases_first is not None and not self._names_a_key(parts)
        if not alias_wins:
            if found := self.scope.by_name(parts):
                return self._fields(*found)
            if len(aliases) > 1:
                raise AnalysisException(f"The alias `{parts[0]}` is ambiguous.", "AMBIGUOUS_LATERAL_COLUMN_ALIAS")
        self._read_by_alias.update(aliases)
        if aliases:
            (expr,) = aliases
            return self._fields(Typed(expr, f"lateralAliasReference({parts[0]})", parts[0]), parts[1:])
        if self.time_window and self.time_window.name == first:
            return self._fields(self.time_window, parts[1:])
        return None

    def _names_a_key(self, parts: tuple[str, ...]) -> bool:
        """Whether `parts` name one of the columns that take precedence over aliases."""
        columns = self.scope.relation.plan.columns
        return any(columns[at] in (self.aliases_first or ()) for at in self.scope.relation.positions_of(parts[0]))

    def _bare_function(self, column: s.Name | s.Bound) -> Step[Typed]:
        """Resolve a name that is no column as a call without brackets, such as `current_date`, or raise."""
        if isinstance(column, s.Name) and _needs_no_brackets(column.parts[0].lower()):
            return (yield from self._apply(s.Apply(column.parts[0], ())))
        self.scope.missing(column)

    def _fields(self, typed: Typed, fields: Sequence[str]) -> Typed:
        """Follow a path of field names from `typed`."""
        for field in fields:
            typed = replace(self._extract(typed, Typed(Literal(field, t.STRING), field)), name=field)
        return typed

    def _extract(self, container: Typed, key: Typed) -> Typed:
        """Resolve `container[key]`: a struct's field, that field of each struct in an array, an element or a map's
        value.
        """
        field = key.expr.value if isinstance(key.expr, Literal) and key.expr.type == t.STRING else None
        eval_mode, whole = self.context.eval_mode, container.expr
        match whole.type:
            case t.StructType() as struct if field is not None:
                return Typed(GetField(whole, field_position(struct, field)), f"{container.label}.{field}")
            case t.ArrayType(t.StructType() as struct) if field is not None:
                position = Literal(field_position(struct, field), t.INT)
                return Typed(apply("array_fields", eval_mode, whole, position), f"{container.label}.{field}")
            case t.ArrayType() | t.MapType():
                return Typed(apply("get_item", eval_mode, whole, key.expr), f"{container.label}[{key.label}]")
        raise AnalysisException(
            f'Cannot take {key.label} from "{container.label}", which is of the type "{t.sql_name(whole.type)}".',
            "INVALID_EXTRACT_FIELD_TYPE" if isinstance(whole.type, t.StructType) else "INVALID_EXTRACT_BASE_FIELD_TYPE",
        )

    def _case(self, when: s.When) -> Step[Typed]:
        eval_mode = self.context.eval_mode
        parts: list[Typed] = yield each(self._resolve(part) for pair in when.branches for part in pair)
        otherwise: Typed | None = (yield self._resolve(when.otherwise)) if when.otherwise else None
        label = case_label([part.label for part in parts], otherwise.label if otherwise else None)
        conditions = []
        for condition in parts[::2]:
            if condition.expr.type not in (t.BOOLEAN, t.NULL):
                raise AnalysisException(
                    f'The condition "{condition.label}" of a when() is "{t.sql_name(condition.expr.type)}", '
                    'not "BOOLEAN".',
                    "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE",
                )
            conditions.append(cast(condition.expr, t.BOOLEAN, eval_mode))
        results = [*(part.expr for part in parts[1::2]), otherwise.expr if otherwise else Literal(None, t.NULL)]
        *values, default = unify(results, eval_mode, label)
        return Typed(draws.in_branches(Case(tuple(conditions), tuple(values), default), self._read_by_alias), label)

    def _apply(self, call: s.Apply) -> Step[Typed]:
        """Resolve a call outside a window, of a registered UDF or a built-in function."""
        name = call.name.lower()
        if name in self.context.udfs:
            return (yield from self._apply_udf(self.context.udfs[name], *by_keyword(call.args)))
        if name in ("grouping", "grouping_id"):
            keys: list[Typed] = yield self._expand(call.args)
            marker = AggregateCall(
                name, tuple(key.expr for key in keys), t.BYTE if name == "grouping" else t.LONG, False
            )
            return Typed(marker, f"{name}({', '.join(key.label for key in keys)})")
        if name in OF_DATABASE:
            call = replace(call, args=(s.Value(self.context.database), *call.args))
        definition = _definition(name)
        if definition.needs_window:
            raise AnalysisException(f"`{name}` needs a window: add over().", "WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE")
        return (yield from self._invoke(definition, call))

    def _invoke(self, definition: Definition, call: s.Apply) -> Step[Typed]:
        """Resolve a call's arguments, bind them to `definition`, and apply its FILTER clause."""
        name, written = call.name.lower(), call.args
        if call.ignore_nulls and not definition.accepts_ignore_nulls:
            raise AnalysisException(f"`{name}` takes no IGNORE NULLS.", "INVALID_SQL_SYNTAX")
        if name == "count" and self._counts_rows(call):
            written = (s.Value(1),)
        earlier_args = len(self.context.outer.args) if self.context.outer else 0
        # An aggregate's arguments read the input, even where aliases otherwise come first.
        aliases_first = self.aliases_first
        self.aliases_first = None if definition.of_group else aliases_first
        lambdas = {at: arg for at, arg in enumerate(written) if isinstance(arg, s.Function) and definition.lambdas}
        args: list[Typed] = yield self._expand([s.Value(None) if at in lambdas else a for at, a in enumerate(written)])
        if any(isinstance(arg.expr, Explode) for arg in args):
            raise AnalysisException(
                f"A generator such as explode() cannot be an argument of `{name}`. Give it a column of its own first.",
                "UNSUPPORTED_GENERATOR." + ("OUTSIDE_SELECT" if self._in_condition else "NESTED_IN_EXPRESSIONS"),
            )
        for position, function in lambdas.items():
            assert definition.lambdas is not None
            args[position] = yield self._lambda(function, definition.lambdas(self._invocation(call, args), position))
        invocation = self._invocation(call, args)
        expr = definition.bind(invocation)
        if traits_of(invocation.args) & Trait.POSITIONAL:
            expr = self._with_draws_counted(definition, invocation, expr)
        label = _label(definition, invocation)
        if call.where is not None and expr.traits & Trait.AGGREGATE:
            condition: Typed = yield self._resolve(call.where)
            where = self.condition(call.where, "filter")
            (expr,) = rewrite(
                [expr], lambda part: part.replace(where=where) if isinstance(part, AggregateCall) else None
            )
            label += f" FILTER (WHERE {condition.label})"
        elif (call.distinct or call.where) and not expr.traits & Trait.AGGREGATE:
            raise AnalysisException(f"`{name}` is no aggregate, so takes no DISTINCT or FILTER.", "INVALID_SQL_SYNTAX")
        self.aliases_first = aliases_first
        if definition.of_group and expr.traits & Trait.CORRELATED:
            expr = self._in_outer_query(expr, label, earlier_args)
        return self._time_window(expr, label) if isinstance(expr, TimeWindow) else Typed(expr, label)

    def _with_draws_counted(self, definition: Definition, call: Invocation, bound: Expr) -> Expr:
        """Bind the call again, so that random values in its arguments are drawn for the same rows as in Spark."""
        if definition.of_group:
            return bound
        args = draws.in_arguments(
            definition.evaluation, call.args, bound, self._read_by_alias, is_filter=self._in_condition
        )
        return draws.in_lambda(definition.bind(replace(call, args=tuple(args))), self._read_by_alias)

    def _counts_rows(self, count: s.Apply) -> bool:
        """Whether it is `count(*)`. Any other star stands for its columns, so that rows with a NULL do not count."""
        star = self.parsed(count.args[0]) if len(count.args) == 1 else None
        if not isinstance(star, s.Star) or star.excluded or star.pattern is not None:
            return False
        if star.target and self.scope.qualified(star.target):
            raise AnalysisException(
                f"count({'.'.join(star.target)}.*) is not allowed. Use count(*), or list the columns.",
                "INVALID_USAGE_OF_STAR_WITH_TABLE_IDENTIFIER_IN_COUNT",
            )
        return not star.target and not count.distinct

    def _in_outer_query(self, aggregate: Expr, label: str, earlier_args: int) -> Expr:
        """Move an aggregate of outer columns to the outer query, which passes its value to the subquery's filter."""
        measures = _measures([Typed(aggregate, label)])
        if not any(measure.traits & Trait.CORRELATED for measure in measures):
            return aggregate
        if aggregate.columns or not self._in_condition:
            kind = "AGGREGATE_FUNCTION_MIXED_OUTER_LOCAL_REFERENCES" if aggregate.columns else "CORRELATED_REFERENCE"
            raise AnalysisException(
                f'The aggregate "{label}" reads a column of the outer query. That is allowed only in a filter, and '
                "without the subquery's own columns. Join the two queries instead.",
                f"UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.{kind}",
            )
        assert self.context.outer is not None
        self._resolved.clear()  # it may hold parameters that `computed` removes
        return self.context.outer.computed(aggregate, earlier_args)

    def _time_window(self, window: TimeWindow, name: str) -> Typed:
        """Record the step's `window()` or `session_window()`, and return it as a column."""
        if not self._adds_rows:
            raise unsupported(f"{name}() outside a select list or a grouping", "Give it a column of its own first.")
        if self.time_window and self.time_window.expr is not window:
            raise AnalysisException(
                "One step cannot have two different time windows. Add them one after the other.",
                "_LEGACY_ERROR_TEMP_1039",
            )
        marker = "spark.sessionWindow" if window.is_session else "spark.timeWindow"
        self.time_window = self.time_window or Typed(window, name, name, Attribute(name, metadata={marker: True}))
        return self.time_window

    def _invocation(self, call: s.Apply, args: Sequence[Typed]) -> Invocation:
        return Invocation(
            call.name.lower(),
            tuple(arg.expr for arg in args),
            self.context.eval_mode,
            tuple(arg.label for arg in args),
            tuple(arg.field_name for arg in args),
            call.distinct,
            call.ignore_nulls,
            tuple(arg.metadata for arg in args),
        )

    def _lambda(self, function: s.Function, parameter_types: Sequence[tuple[t.DataType, bool]]) -> Step[Typed]:
        """Resolve a lambda, given the type and nullability of each argument that its function can pass."""
        if len(function.parameters) > len(parameter_types):
            raise AnalysisException(
                f"The lambda takes {len(function.parameters)} arguments, but gets only {len(parameter_types)}.",
                "INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH",
            )
        first = len(self._variables)
        variables = tuple(Variable(first + n, *parameter_types[n]) for n in range(len(function.parameters)))
        self._variables += zip(map(str.lower, function.parameters), variables, strict=True)
        body: Typed = yield self._resolve(function.body)
        del self._variables[first:]
        label = f"lambdafunction({body.label}{', namedlambdavariable()' * len(variables)})"
        return Typed(Lambda(variables, body.expr), label)

    def _apply_udf(self, udf: Udf, written: Sequence[s.Syntax], keywords: tuple[str, ...]) -> Step[Typed]:
        if self._variables:
            raise AnalysisException(
                f"The Python UDF {udf.name} cannot run inside a higher-order function. Pass it the whole array.",
                "UNSUPPORTED_FEATURE.LAMBDA_FUNCTION_WITH_PYTHON_UDF",
            )
        args: list[Typed] = yield self._expand(written)
        prefixes = [""] * (len(args) - len(keywords)) + [f"{keyword} => " for keyword in keywords]
        label = ", ".join(prefix + arg.label for prefix, arg in zip(prefixes, args, strict=True))
        call = udf_call(udf, [arg.expr for arg in args], keywords, self.context.eval_mode)
        return Typed(call, f"{udf.name}({label})")

    def _sort_key(self, syntax: s.Syntax) -> Step[tuple[SortKey, str]]:
        """Resolve a sort key. Returns it with its text for a generated name."""
        syntax = self.parsed(syntax)
        order = syntax if isinstance(syntax, s.Order) else s.Order(syntax)
        key: Typed = yield self._resolve(order.child)
        if holds_map(key.expr.type) or holds_variant(key.expr.type):
            raise AnalysisException(
                f'Maps and variants have no order: "{key.label}".', "DATATYPE_MISMATCH.INVALID_ORDERING_TYPE"
            )
        label = order_label(key.label, order.ascending, order.nulls_first)
        return SortKey(key.expr, order.ascending, order.nulls_first), label

    def _windowed(self, window: s.Windowed) -> Step[Typed]:
        """Resolve a function with its OVER clause."""
        call = self.parsed(window.child)
        if window.named:
            window = self.context.windows.get(window.named, window)
        if window.named:
            raise AnalysisException(f"No WINDOW clause defines `{window.named}`.", "MISSING_WINDOW_SPECIFICATION")
        definition = DEFINITIONS.get(call.name.lower()) if isinstance(call, s.Apply) else None
        function: Typed = yield (
            self._invoke(definition, call) if definition and isinstance(call, s.Apply) else self._resolve(call)
        )
        if not (definition and definition.of_group):
            operands = (yield self._expand(call.args)) if isinstance(call, s.Apply | s.ApplyUdf) else [function]
            if (measures := _measures([function])) and measures <= _measures(operands):
                raise AnalysisException(
                    f'over() must follow the aggregate itself, not "{function.label}".', "MISSING_GROUP_BY"
                )
        partition: list[Typed] = yield self._expand(window.partition)
        for key in partition:
            if not has_order(key.expr.type):
                raise AnalysisException(
                    f'A window cannot be partitioned by "{key.label}", as "{t.sql_name(key.expr.type)}" has no order.',
                    "EXPRESSION_TYPE_IS_NOT_ORDERABLE",
                )
        order: list[tuple[SortKey, str]] = yield each(map(self._sort_key, window.order))
        keys, frame, written = [key for key, _ in order], window.frame, None
        if isinstance(frame, s.Bounds):
            keys, frame, written = frame_of(frame, self.one, keys, self.context.eval_mode)
        expr, shown = over(function, [key.expr for key in partition], keys, frame)
        labels = [key.label for key in partition], [text for _, text in order]
        return Typed(expr, window_label(function.label, *labels, written or shown))

    def _subquery(self, query: s.Query) -> Step[Typed]:
        """Resolve a scalar, EXISTS or IN subquery. The outer columns that it reads become its arguments."""
        if self._variables:
            raise AnalysisException(
                "A subquery cannot stand inside a lambda. Give it a column of its own first.",
                "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.HIGHER_ORDER_FUNCTION",
            )
        probes: list[Typed] = yield self._expand(query.probes)
        enclosing = Enclosing(self._find)
        plan = self.context.analyse(replace(self.context, outer=enclosing), query.query).plan
        args = tuple(enclosing.args)
        outer_labels = ", ".join(
            self.scope.relation.names[a.index]
            for a in args
            if isinstance(a, Ref) and a in self.scope.relation.plan.columns
        )
        if query.kind is SubqueryKind.EXISTS:
            return Typed(Subquery(query.kind, project(plan, ()), args), f"exists({outer_labels})")
        scalar = query.kind is SubqueryKind.SCALAR
        if len(plan.columns) != (1 if scalar else len(probes)):
            raise AnalysisException(
                f"The subquery must give {1 if scalar else len(probes)} columns, but gives {len(plan.columns)}.",
                "INVALID_SUBQUERY_EXPRESSION.SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN"
                if scalar
                else "DATATYPE_MISMATCH.IN_SUBQUERY_LENGTH_MISMATCH",
            )
        if scalar:
            return Typed(Subquery(query.kind, plan, args), f"scalarsubquery({outer_labels})")
        pairs = [comparable(p.expr, c, self.context.eval_mode) for p, c in zip(probes, plan.columns, strict=True)]
        found = Subquery(query.kind, project(plan, [c for _, c in pairs]), args, tuple(p for p, _ in pairs))
        return Typed(found, f"({', '.join(probe.label for probe in probes)} IN (listquery({outer_labels})))")


def _measures(values: Sequence[Typed]) -> set[AggregateCall]:
    """The aggregate calls within `values`."""
    return {
        e for e in subexpressions([value.expr for value in values], Trait.AGGREGATE) if isinstance(e, AggregateCall)
    }


def _needs_no_brackets(name: str) -> bool:
    """Whether the name alone calls a function, as `current_date` does."""
    if definition := DEFINITIONS.get(name):
        return definition.brackets_optional and name == definition.name
    return name in LACKING_WITHOUT_BRACKETS


def _definition(name: str) -> Definition:
    """The definition of the built-in function `name`. Raises if it is unknown or unsupported."""
    if name in DEFINITIONS:
        return DEFINITIONS[name]
    if name in LACKING_IN_SQL:
        raise unsupported(f"the function {name}")
    nearest = "".join(f" Did you mean `{near}`?" for near in difflib.get_close_matches(name, DEFINITIONS, n=1))
    raise AnalysisException(
        f"`{name}` is neither a function of Acorn DB nor a registered UDF.{nearest}", "UNRESOLVED_ROUTINE"
    )


def _label(definition: Definition, call: Invocation) -> str:
    """The call's text in a generated column name."""
    if callable(definition.label):
        return definition.label(call)
    default = f"{call.name}(DISTINCT $*)" if call.distinct else f"{call.name}($*)"
    return fill(definition.label or default, call.labels)


def _misplaced(syntax: s.Syntax) -> PySparkException:
    """The error for syntax that is not valid as an ordinary expression."""
    match syntax:
        case s.Keyword():
            return unsupported("named arguments of built-in functions", "Pass them by position.")
        case s.Star():
            return AnalysisException("A star cannot stand here.", "INVALID_USAGE_OF_STAR_OR_REGEX")
        case s.Ordinal(position):
            return AnalysisException(f"The select list has no item {position}.", "ORDER_BY_POS_OUT_OF_RANGE")
        case s.Marker(key):
            shown = f":{key}" if isinstance(key, str) else f"? number {key + 1}"
            return AnalysisException(f"The parameter {shown} has no value in `args`.", "UNBOUND_SQL_PARAMETER")
        case s.Alias():
            return AnalysisException("Only a generator takes several names.", "MULTI_ALIAS_WITHOUT_GENERATOR")
        case s.Function():
            return AnalysisException("Only a higher-order function takes a lambda.", "INVALID_LAMBDA_FUNCTION_CALL")
    return AnalysisException("asc() and desc() belong in a sort or a window's order.", "UNSUPPORTED_EXPR_FOR_OPERATOR")
