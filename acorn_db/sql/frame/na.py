"""`df.na`: filling, dropping and replacing values. NaN counts as missing, as NULL does."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from acorn_db.analyzer.relation import Attribute
from acorn_db.analyzer.resolver import Resolver
from acorn_db.analyzer.scope import Scope
from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException, PySparkTypeError, PySparkValueError
from acorn_db.functions.column import as_column
from acorn_db.functions.common.coercion import cast
from acorn_db.functions.common.literals import literal_of
from acorn_db.functions.registry import apply
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import Case, Compare, Expr, IsNull, Literal, Not, Ref, all_of, any_of
from acorn_db.ir.plan import keep_rows, project

if TYPE_CHECKING:
    from acorn_db.sql.dataframe import DataFrame

Scalar: TypeAlias = bool | int | float | str
Subset: TypeAlias = str | Sequence[str] | None

NOT_GIVEN: Any = object()


class DataFrameNaFunctions:
    """`df.na`. `DataFrame` has these methods too, as `dropna`, `fillna` and `replace`."""

    __module__ = "acorn_db.sql.dataframe"  # where users import it from

    def __init__(self, df: DataFrame) -> None:
        self.df = df
        self._eval_mode = df._context.eval_mode

    def drop(self, how: str = "any", thresh: int | None = None, subset: Subset = None) -> DataFrame:
        """Drop the rows that lack any or all of their values, or that have fewer than `thresh`."""
        if how not in ("any", "all"):
            raise PySparkValueError(f"`how` must be 'any' or 'all', not {how!r}.", "VALUE_NOT_ALLOWED")
        present = [self._is_present(c) for c in (self._all_by_name() if subset is None else self._columns(subset))]
        if thresh is not None:
            needed = thresh
        elif how == "any":
            needed = len(present)
        else:
            needed = 1
        if needed in (len(present), 1):
            enough = all_of(present) if needed == len(present) else any_of(present)
        else:
            enough = Compare(">=", self._count_true(present), Literal(needed, t.INT))
        relation = self.df._relation
        return self.df._next(relation.then(keep_rows(relation.plan, enough)))

    def fill(self, value: Scalar | Mapping[str, Scalar], subset: Subset = None) -> DataFrame:
        """Fill missing values.

        A single value fills only the columns of its own kind: numeric, string or boolean. A dict fills the columns
        that it names, whatever their types.
        """
        if isinstance(value, Mapping):
            fills = {self._top_level(column): _scalar(value[name]) for name in value for column in self._columns(name)}
        else:
            fills = dict.fromkeys(_of_kind(self._columns(subset), _scalar(value)), _widened(value))
        return self._changed(fills, lambda column: self._filled(column, fills[column]))

    def replace(self, to_replace: Any, value: Any = NOT_GIVEN, subset: Subset = None) -> DataFrame:
        """Replace values, given singly, as two lists or as a dict, in the columns of their own kind."""
        pairs = _replacements(to_replace, value)
        columns = [self._top_level(column) for column in self._columns(subset, exact_case=True)]
        chosen = _of_kind(columns, next(iter(pairs))) if pairs else []
        return self._changed(chosen, lambda column: self._replaced(column, pairs))

    def _columns(self, subset: Subset, *, exact_case: bool = False) -> Sequence[Expr]:
        """Resolve the names in `subset`, or return every column if it is None."""
        if subset is None:
            return self.df._relation.plan.columns
        if not isinstance(subset, str | list | tuple):
            raise PySparkTypeError(f"`subset` must list names, not be a {type(subset).__name__}.", "NOT_EXPECTED_TYPE")
        resolver = Resolver(self.df._context, Scope(self.df._relation))
        names = [subset] if isinstance(subset, str) else subset
        found = [resolver.one(as_column(self.df[name])) for name in names]
        # Spark's replace() accepts a name in another letter case, and then leaves that column alone.
        spelled = self.df._relation.names
        return [c.expr for c in found if not (exact_case and isinstance(c.expr, Ref) and c.name not in spelled)]

    def _all_by_name(self) -> list[Expr]:
        """Resolve every column by its name, which raises an error if two have the same name."""
        resolver = Resolver(self.df._context, Scope(self.df._relation))
        return [resolver.one(s.Name((name,))).expr for name in self.df._relation.names]

    def _top_level(self, column: Expr) -> Ref:
        """Return `column`, or raise an error if it is a nested field."""
        if not isinstance(column, Ref):
            raise AnalysisException(
                "The values of a nested field cannot be replaced. Use withField().",
                "UNSUPPORTED_FEATURE.REPLACE_NESTED_COLUMN",
            )
        return column

    def _changed(self, columns: Iterable[Ref], change: Callable[[Ref], Expr]) -> DataFrame:
        """Return the frame with each of `columns` replaced by `change` of it."""
        relation = self.df._relation
        attributes = list(relation.attributes)
        outputs: list[Expr] = list(relation.plan.columns)
        for column in columns:
            attributes[column.index], outputs[column.index] = Attribute(attributes[column.index].name), change(column)
        return self.df._next(relation.then(project(relation.plan, outputs), attributes))

    def _is_present(self, column: Expr) -> Expr:
        return Not(IsNull(self._nan_as_null(column)))

    def _count_true(self, conditions: Sequence[Expr]) -> Expr:
        """Count the true conditions. The sum is a balanced tree, so it stays shallow however wide the frame is."""
        if len(conditions) < 2:
            return cast(any_of(conditions), t.INT, self._eval_mode)
        half = len(conditions) // 2
        return apply("+", self._eval_mode, self._count_true(conditions[:half]), self._count_true(conditions[half:]))

    def _nan_as_null(self, column: Expr) -> Expr:
        if column.type not in (t.FLOAT, t.DOUBLE):
            return column
        return apply("nanvl", self._eval_mode, column, Literal(None, column.type))

    def _filled(self, column: Ref, value: Scalar) -> Expr:
        filler = cast(literal_of(value), column.type, self._eval_mode)
        return apply("coalesce", self._eval_mode, self._nan_as_null(column), filler)

    def _replaced(self, column: Ref, pairs: Mapping[Scalar, Scalar | None]) -> Expr:
        found = tuple(apply("=", self._eval_mode, column, literal_of(_widened(old))) for old in pairs)
        values = tuple(cast(literal_of(_widened(new)), column.type, self._eval_mode) for new in pairs.values())
        return Case(found, values, column)


def _scalar(value: object) -> Scalar:
    if not isinstance(value, Scalar):
        raise PySparkTypeError(f"Expected a bool, a number or a str, not {type(value).__name__}.", "NOT_EXPECTED_TYPE")
    return value


def _widened(value: Any) -> Any:
    """Convert an int to a float. Spark treats these numbers as doubles, which affects a column's nullability."""
    return float(value) if type(value) is int else value


def _kind(value: object) -> type[t.DataType]:
    """Return the class of column types that `value` applies to: boolean, string or numeric."""
    if isinstance(value, bool):
        return t.BooleanType
    return t.StringType if isinstance(value, str) else t.NumericType


def _of_kind(columns: Iterable[Expr], value: Scalar) -> list[Ref]:
    return [column for column in columns if isinstance(column, Ref) and isinstance(column.type, _kind(value))]


def _replacements(old: Any, new: Any) -> dict[Scalar, Scalar | None]:
    """Check the arguments of `replace`, and return them as a dict from old values to new ones."""
    if not isinstance(old, Mapping):
        if new is NOT_GIVEN:
            raise PySparkTypeError("Give `value`, unless `to_replace` is a dict.", "ARGUMENT_REQUIRED")
        olds = old if isinstance(old, list | tuple) else [old]
        news = new if isinstance(new, list | tuple) else [new] * len(olds)
        if len(olds) != len(news):
            raise PySparkValueError(f"{len(olds)} values cannot pair up with {len(news)}.", "LENGTH_SHOULD_BE_THE_SAME")
        old = dict(zip(olds, news, strict=True))
    given = [*old, *(value for value in old.values() if value is not None)]
    if len({_kind(_scalar(value)) for value in given}) > 1:
        raise PySparkValueError("The values must be all numbers, all text or all booleans.", "MIXED_TYPE_REPLACEMENT")
    return dict(old)
