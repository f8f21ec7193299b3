"""`DataFrame`: each transformation is analysed immediately, and nothing runs until an action."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar, overload

from acorn_db.analyzer import joins, set_operations
from acorn_db.analyzer import operators as steps
from acorn_db.analyzer.projection import Projection
from acorn_db.analyzer.relation import Attribute, Relation
from acorn_db.analyzer.resolver import Resolver
from acorn_db.analyzer.scope import Context, Scope, match_name
from acorn_db.datatypes import classes as t
from acorn_db.errors import (
    AnalysisException,
    IllegalArgumentException,
    PySparkIndexError,
    PySparkTypeError,
    PySparkValueError,
)
from acorn_db.functions.column import Column, ColumnOrName, as_column, as_columns, as_type, call, spread
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import GetField
from acorn_db.ir.plan import Select, keep_rows, project
from acorn_db.ir.udf import Convention, UdfCall
from acorn_db.parser.clauses import How
from acorn_db.sql import observation
from acorn_db.sql.core.rdd import RDD, of_frame
from acorn_db.sql.frame import introspection, map_functions, reshaping, sampling, subqueries
from acorn_db.sql.frame import stat as statistics
from acorn_db.sql.frame.display import show_text
from acorn_db.sql.frame.na import NOT_GIVEN, DataFrameNaFunctions, Scalar, Subset
from acorn_db.sql.frame.persistence import Persistence
from acorn_db.sql.frame.stat import DataFrameStatFunctions
from acorn_db.sql.frame.subqueries import may_read_outer
from acorn_db.sql.group import GroupedData, ordinal
from acorn_db.sql.readwriter import DataFrameWriter
from acorn_db.sql.udf import captured
from acorn_db.sql.udtf import TableArg
from acorn_db.sql.unsupported import lacking

if TYPE_CHECKING:
    from acorn_db.datatypes.row import Row
    from acorn_db.sql.context import SQLContext

T = TypeVar("T")


class DataFrame(Persistence):
    """Rows with named, typed columns. A frame never changes: each step gives a new one."""

    isStreaming = False
    _enclosed_by: Context | None = None

    @property
    def dtypes(self) -> list[tuple[str, str]]:
        return [(field.name, field.dataType.simpleString()) for field in self.schema.fields]

    @property
    def columns(self) -> list[str]:
        """The column names. As in PySpark, they reflect the user's changes to `schema`."""
        return self.schema.names if "schema" in self.__dict__ else self._relation.names

    @property
    def write(self) -> DataFrameWriter:
        return DataFrameWriter(self)

    @property
    def sql_ctx(self) -> SQLContext:
        from acorn_db.sql.context import SQLContext

        return SQLContext(self.sparkSession.sparkContext, self.sparkSession)

    @functools.cached_property
    def rdd(self) -> RDD[Row]:
        return of_frame(self)

    def __repr__(self) -> str:
        # A notebook asks for both forms. Once it has shown the table, the text need not run the query again.
        if not self._shown_as_html and (preview := self._preview(show_text)):
            return preview
        return f"DataFrame{self._outline}"

    @property
    def _outline(self) -> str:
        """The column names and types, as `repr` shows them."""
        return f"[{', '.join(f'{name}: {kind}' for name, kind in self.dtypes)}]"

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *filter(str.isidentifier, self.columns)})

    def __getattr__(self, name: str) -> Column:
        if name == "_relation":
            raise AttributeError(name)
        if name not in self.columns:
            raise lacking(self, name, self.columns)
        return self[name]

    @overload
    def __getitem__(self, item: int | str) -> Column: ...
    @overload
    def __getitem__(self, item: Column | list[Any] | tuple[Any, ...]) -> DataFrame: ...
    def __getitem__(self, item: int | str | Column | list[Any] | tuple[Any, ...]) -> Column | DataFrame:
        match item:
            case str():
                return self._column(s.column_named(item))
            case int():
                return self[self._relation.attributes[item].name]
            case Column():
                return self.filter(item)
            case list() | tuple():
                return self.select(*item)
        raise PySparkTypeError(f"A frame cannot be indexed by a {type(item).__name__}.", "NOT_EXPECTED_TYPE")

    def _column(self, name: s.Name | s.Star) -> Column:
        """Resolve a name to a Column that is bound to this frame."""
        if isinstance(name, s.Star):
            return self._column(s.Name((*name.target, "*"))) if name.target else Column(s.Star(origin=self._relation))
        scope = Scope(self._relation)
        column, fields = scope.by_name(name.parts) or scope.missing(name)
        syntax: s.Syntax = s.Bound(column.as_attribute().identity, column.label, self._relation)
        for field in fields:
            syntax = s.Extract(syntax, s.Value(field))
        if fields:
            Resolver(self._context, scope).one(syntax)
        return Column(s.Alias(syntax, fields[-1:]) if fields else syntax)

    @property
    def _context(self) -> Context:
        return self._enclosed_by or self.sparkSession._context

    def _next(self, relation: Relation) -> DataFrame:
        """Return a frame of `relation` in the same session."""
        return DataFrame(relation, self.sparkSession)

    # Columns

    @may_read_outer
    def select(self, *cols: ColumnOrName | Sequence[ColumnOrName]) -> DataFrame:
        return self._next(Projection(self._relation, as_columns(spread(cols))).resolve(self._context))

    def selectExpr(self, *expr: str | Sequence[str]) -> DataFrame:
        return self.select([Column(s.Text(text)) for text in spread(expr)])

    def withColumn(self, colName: str, col: Column) -> DataFrame:
        """Replace the column of that name, in any letter case, or else add it."""
        return self.withColumns({colName: col})

    @may_read_outer
    def withColumns(self, colsMap: Mapping[str, Column]) -> DataFrame:
        for column in _mapping(colsMap).values():
            if not isinstance(column, Column):
                raise PySparkTypeError(
                    f"`col` must be a Column, not {type(column).__name__}. Wrap a value in lit().", "NOT_EXPECTED_TYPE"
                )
        columns = {name: column._syntax for name, column in colsMap.items()}
        return self._next(steps.with_columns(self._context, self._relation, columns))

    def withColumnRenamed(self, existing: str, new: str) -> DataFrame:
        """Rename a column. An unknown name changes nothing."""
        return self.withColumnsRenamed({existing: new})

    def withColumnsRenamed(self, colsMap: Mapping[str, str]) -> DataFrame:
        attributes = list(self._relation.attributes)
        names = [attribute.name.lower() for attribute in attributes]
        for old, new in _mapping(colsMap).items():
            for position in [at for at, name in enumerate(names) if name == old.lower()]:
                attributes[position], names[position] = (
                    Attribute(new, metadata=attributes[position].metadata),
                    new.lower(),
                )
        return self._next(self._relation.then(self._relation.plan, attributes))

    def toDF(self, *cols: str) -> DataFrame:
        for name in cols:
            if not isinstance(name, str):
                raise PySparkTypeError(f"A name must be a str, not {type(name).__name__}.", "NOT_EXPECTED_TYPE")
        return self._next(self._relation.renamed(cols))

    def drop(self, *cols: ColumnOrName) -> DataFrame:
        """Drop columns: every one of that name for a string, or just that one for a Column. Ignore unknown ones."""
        relation = self._relation
        dropped = {at for name in cols if isinstance(name, str) for at in relation.positions_of(name)}
        identities = {self._identity(as_column(column)) for column in cols if not isinstance(column, str)}
        kept = [at for at, a in enumerate(relation.attributes) if at not in dropped and a.identity not in identities]
        return self._next(relation.keeping(kept))

    def _identity(self, column: s.Syntax) -> int | None:
        """Return the identity of the top-level column that `column` refers to, or None if it is not one."""
        attributes = self._relation.attributes
        if isinstance(column, s.Name) and (found := match_name(attributes, column.parts, range(len(attributes)))):
            return attributes[found[0]].identity if found[1] == len(column.parts) else None
        return column.identity if isinstance(column, s.Bound) else None

    def alias(self, alias: str) -> DataFrame:
        """Name the frame, so that `col("alias.column")` distinguishes it from others in a join."""
        return self._next(self._relation.aliased(alias))

    def transform(self, func: Callable[..., DataFrame], *args: Any, **kwargs: Any) -> DataFrame:
        result: object = func(self, *args, **kwargs)
        if not isinstance(result, DataFrame):
            raise AssertionError(f"The function must return a DataFrame, not {type(result).__name__}.")
        return result

    colRegex = reshaping.col_regex
    to = reshaping.to
    transpose = reshaping.transpose
    unpivot = melt = reshaping.unpivot
    withMetadata = reshaping.with_metadata
    zipWithIndex = reshaping.zip_with_index

    # Rows

    @may_read_outer
    def filter(self, condition: Column | str | Callable[[Row], object]) -> DataFrame:
        """Keep the rows for which a Column or SQL text is true, or a function of the `Row` gives a true value."""
        if isinstance(condition, Column | str):
            syntax = s.Text(condition) if isinstance(condition, str) else condition._syntax
            return self._next(steps.where(self._context, self._relation, syntax))
        if not callable(condition):
            raise PySparkTypeError(
                f"`condition` must be a Column, SQL text or a function, not {type(condition).__name__}.",
                "NOT_EXPECTED_TYPE",
            )
        passes = self._on_rows(condition, t.BOOLEAN, Convention.TRUTH)
        return self._next(self._relation.then(keep_rows(self._relation.plan, passes)))

    where = filter

    def map(self, f: Callable[[Row], object], schema: t.DataType | str) -> DataFrame:
        """Turn each `Row` into a tuple, dict or `Row` of `schema`. A plain type gives one column, `value`."""
        returns = t.as_nullable(as_type(schema))
        result = self._on_rows(f, returns, Convention.ARROW)
        if isinstance(returns, t.StructType):
            plan = project(self._relation.plan, [GetField(result, at) for at in range(len(returns.fields))])
            return self._next(Relation.of(plan, returns))
        return self._next(Relation(project(self._relation.plan, [result]), (Attribute("value"),)))

    def mapInPandas(
        self, func: Callable[..., Any], schema: t.StructType | str, barrier: bool = False, profile: object = None
    ) -> DataFrame:
        """Pass an iterator of pandas frames through `func`, which yields frames of `schema`."""
        return map_functions.map_in_pandas(self, func, schema)

    def mapInArrow(
        self, func: Callable[..., Any], schema: t.StructType | str, barrier: bool = False, profile: object = None
    ) -> DataFrame:
        """Pass an iterator of Arrow record batches through `func`, which yields batches of `schema`."""
        return map_functions.map_in_arrow(self, func, schema)

    def foreach(self, f: Callable[[Row], object]) -> None:
        """Call a copy of `f` on each row, for its side effects outside the program."""
        self.rdd.foreach(f)

    def foreachPartition(self, f: Callable[[Iterator[Row]], object]) -> None:
        """Call a copy of `f` once, on an iterator of all the rows."""
        self.rdd.foreachPartition(f)

    def toJSON(self, use_unicode: bool = True) -> RDD[Any] | DataFrame:
        """Return each row as JSON text, in an RDD unless a setting asks for a frame."""
        texts = self.select(call("to_json", call("struct", "*")).alias("value"))
        if self.sparkSession._engine.settings.enabled("spark.sql.pyspark.toJSON.returnDataFrame"):
            return texts
        return texts.rdd.map(lambda row: row[0] if use_unicode else row[0].encode())

    def _on_rows(self, function: Callable[[Row], object], returns: t.DataType, convention: Convention) -> UdfCall:
        """Build a UDF call that passes each whole row to `function` as a `Row`."""
        udf = captured(function, returns, convention, row_fields=tuple(self._relation.names))
        return UdfCall(udf, self._relation.plan.columns)

    def distinct(self) -> DataFrame:
        return self.dropDuplicates()

    def dropDuplicates(self, subset: Sequence[str] | None = None) -> DataFrame:
        """Keep one whole row for each combination of values in `subset`, or in all columns."""
        unique = steps.distinct(self._context, self._relation, None if subset is None else self._positions(subset))
        # Unlike after SQL's DISTINCT, a filter or a sort can still read a dropped column of the row that was kept.
        return self._next(self._relation.then(unique.plan))

    drop_duplicates = dropDuplicates

    def _positions(self, subset: Sequence[str]) -> list[int]:
        if isinstance(subset, str) or not all(isinstance(name, str) for name in subset):
            raise PySparkTypeError("`subset` must be a list of names.", "NOT_EXPECTED_TYPE")
        positions = []
        for name in subset:
            if not (found := self._relation.positions_of(name)):
                raise AnalysisException(
                    f"`{name}` is not among {', '.join(self._relation.names)}.", "UNRESOLVED_COLUMN_AMONG_FIELD_NAMES"
                )
            positions += found
        return positions

    @may_read_outer
    def sort(self, *cols: Any, ascending: bool | list[bool] = True) -> DataFrame:
        """Sort the rows. An int key is a column's position from 1, and sorts descending if it is negative."""
        if not cols:
            raise PySparkValueError("Give at least one column to sort by.", "CANNOT_BE_EMPTY")
        if not isinstance(ascending, int | list):
            raise PySparkTypeError("`ascending` must be a bool, or a list of them.", "NOT_EXPECTED_TYPE")
        keys = [self._sort_key(key) for key in spread(cols)]
        directions = ascending if isinstance(ascending, list) else [ascending] * len(keys)
        order = [key if up else s.Order(key, False, False) for key, up in zip(keys, directions, strict=False)]
        return self._next(steps.sort(self._context, self._relation, order)) if order else self

    orderBy = sortWithinPartitions = sort

    def _sort_key(self, key: ColumnOrName | int) -> s.Syntax:
        if isinstance(key, int):
            if key == 0:
                raise PySparkIndexError("Columns count from 1 here.", "ZERO_INDEX")
            return as_column(self[key - 1] if key > 0 else self[-key - 1].desc())
        syntax = as_column(key)
        if not (number := ordinal(syntax.child if isinstance(syntax, s.Order) else syntax)):
            return syntax
        if not 1 <= number.position <= len(self._relation.names):
            raise AnalysisException(f"There is no column {number.position} to sort by.", "ORDER_BY_POS_OUT_OF_RANGE")
        attribute = self._relation.attributes[number.position - 1]
        column = s.Bound(attribute.identity, attribute.name, None)
        return replace(syntax, child=column) if isinstance(syntax, s.Order) else column

    def limit(self, num: int) -> DataFrame:
        return self._next(steps.limit(self._relation, _row_count(num)))

    def offset(self, num: int) -> DataFrame:
        return self._next(steps.limit(self._relation, None, _row_count(num)))

    sample = sampling.sample
    sampleBy = sampling.sample_by
    randomSplit = sampling.random_split

    # Statistics

    @property
    def stat(self) -> DataFrameStatFunctions:
        return DataFrameStatFunctions(self)

    approxQuantile = statistics.approx_quantile
    corr = statistics.corr
    cov = statistics.cov
    crosstab = statistics.crosstab
    describe = statistics.describe
    freqItems = statistics.freq_items
    summary = statistics.summary
    observe = observation.observe

    # The plan

    inputFiles = introspection.input_files
    isLocal = introspection.is_local
    sameSemantics = introspection.same_semantics
    semanticHash = introspection.semantic_hash

    # Missing values

    @property
    def na(self) -> DataFrameNaFunctions:
        return DataFrameNaFunctions(self)

    def dropna(self, how: str = "any", thresh: int | None = None, subset: Subset = None) -> DataFrame:
        return self.na.drop(how, thresh, subset)

    def fillna(self, value: Scalar | Mapping[str, Scalar], subset: Subset = None) -> DataFrame:
        return self.na.fill(value, subset)

    def replace(self, to_replace: Any, value: Any = NOT_GIVEN, subset: Subset = None) -> DataFrame:
        return self.na.replace(to_replace, value, subset)

    # Groups

    def groupBy(self, *cols: Any) -> GroupedData:
        return self._grouped(cols, "GroupBy")

    groupby = groupBy

    def rollup(self, *cols: Any) -> GroupedData:
        """Group by all the columns, then by each shorter prefix of the list."""
        return self._grouped(cols, "Rollup")

    def cube(self, *cols: Any) -> GroupedData:
        """Group by each subset of the columns."""
        return self._grouped(cols, "Cube")

    def groupingSets(self, groupingSets: Sequence[Sequence[Any]], *cols: Any) -> GroupedData:
        """Group by each of the listed sets of columns, and show `cols`."""
        if not groupingSets:
            raise PySparkValueError("Give at least one set. The grand total is `[()]`.", "CANNOT_BE_EMPTY")
        sets = [self._keys(tuple(chosen)) for chosen in groupingSets]
        return GroupedData(self, self._keys(cols), "GroupingSets", sets=sets)

    def _grouped(self, cols: tuple[Any, ...], kind: str) -> GroupedData:
        return GroupedData(self, self._keys(cols), kind)

    def _keys(self, cols: tuple[Any, ...]) -> tuple[s.Syntax, ...]:
        """Convert grouping arguments to expressions. An int is a column's position from 1."""
        keys = spread(cols)
        if any(isinstance(key, int) and key < 1 for key in keys):
            raise PySparkIndexError("Columns count from 1 here.", "INDEX_NOT_POSITIVE")
        return as_columns(self[key - 1] if isinstance(key, int) else key for key in keys)

    @may_read_outer
    def agg(self, *exprs: Column | Mapping[str, str]) -> DataFrame:
        return self.groupBy().agg(*exprs)

    # Two frames

    @may_read_outer
    def join(
        self,
        other: DataFrame,
        on: str | Column | list[str] | list[Column] | None = None,
        how: str | None = None,
    ) -> DataFrame:
        """Join on a condition, keeping both sides' columns, or on names, keeping each of those once."""
        sides, kind = (self._relation, _relation_of(other)), How.named(how or "inner")
        terms: list[Any] = []
        if isinstance(on, list):
            terms = on
        elif on is not None:
            terms = [on]
        if on is not None and not terms:
            raise IndexError("The list of columns to join on is empty. Use crossJoin() for every pair of rows.")
        if terms and isinstance(terms[0], str):
            return self._next(joins.join_using(self._context, *sides, kind, terms))
        if terms and not isinstance(terms[0], Column):
            raise AssertionError(f"`on` must be a name, a Column or a list of either, not {type(terms[0]).__name__}.")
        condition = functools.reduce(operator.and_, terms)._syntax if terms else None
        return self._next(joins.join_on(self._context, *sides, kind, condition))

    def crossJoin(self, other: DataFrame) -> DataFrame:
        return self.join(other)

    def asTable(self) -> TableArg:
        """This frame as an argument of a table function."""
        return TableArg(self)

    @may_read_outer
    def _analysed(self, analyse: Callable[[Context], Relation]) -> DataFrame:
        """Return a frame of the relation that `analyse` builds, deferred if that reads an outer column."""
        return self._next(analyse(self._context))

    lateralJoin = subqueries.lateral_join
    nearestByJoin = subqueries.nearest_by_join
    scalar = subqueries.scalar
    exists = subqueries.exists
    zip = reshaping.zip_columns

    def union(self, other: DataFrame) -> DataFrame:
        """The rows of both, duplicates included. Columns pair up by position."""
        return self._next(set_operations.union(self._context, self._relation, _relation_of(other)))

    unionAll = union

    def unionByName(self, other: DataFrame, allowMissingColumns: bool = False) -> DataFrame:
        return self._next(
            set_operations.union_by_name(self._context, self._relation, _relation_of(other), allowMissingColumns)
        )

    def intersect(self, other: DataFrame) -> DataFrame:
        return self._set_operation(other, intersect=True, keep_duplicates=False)

    def intersectAll(self, other: DataFrame) -> DataFrame:
        return self._set_operation(other, intersect=True, keep_duplicates=True)

    def subtract(self, other: DataFrame) -> DataFrame:
        return self._set_operation(other, intersect=False, keep_duplicates=False)

    def exceptAll(self, other: DataFrame) -> DataFrame:
        return self._set_operation(other, intersect=False, keep_duplicates=True)

    def _set_operation(self, other: DataFrame, **kind: bool) -> DataFrame:
        return self._next(set_operations.set_operation(self._context, self._relation, _relation_of(other), **kind))

    # Partitioning and hints

    _most_files: int | None = None
    """The most files to write, if the last step named a number of partitions. DuckDB always writes one to a folder."""

    def repartition(self, numPartitions: int | ColumnOrName, *cols: ColumnOrName) -> DataFrame:
        """Return the same rows, as DuckDB parallelises work across the cores by itself."""
        if isinstance(numPartitions, int) and numPartitions < 1:
            raise IllegalArgumentException(f"There must be at least one partition, not {numPartitions}.")
        keys = spread(cols) if isinstance(numPartitions, int) else (*spread((numPartitions,)), *cols)
        resolver = Resolver(self._context, Scope(self._relation, reach_dropped=True))
        for key in as_columns(keys):
            resolver.expanded(key.child if isinstance(key, s.Order) else key)
        # Add a separate operator, so that caching this frame does not cache the one that it was made from.
        plan = self._relation.plan
        same = self._next(self._relation.then(Select((plan,), (), plan.columns) if plan.scans else plan))
        same._most_files = numPartitions if isinstance(numPartitions, int) else None
        return same

    repartitionByRange = repartition

    def repartitionById(self, numPartitions: int, partitionIdCol: ColumnOrName) -> DataFrame:
        if not isinstance(numPartitions, int):
            raise PySparkTypeError("`numPartitions` must be an int.", "NOT_EXPECTED_TYPE")
        if numPartitions < 1:
            raise PySparkValueError(f"There must be at least one partition, not {numPartitions}.", "VALUE_NOT_POSITIVE")
        if self.select(partitionIdCol).schema[0].dataType not in (t.INT, t.NULL):
            raise AnalysisException(
                "A partition's id must be an int. Cast it.", "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE"
            )
        return self.repartition(numPartitions)

    def coalesce(self, numPartitions: int) -> DataFrame:
        return self.repartition(numPartitions)

    def hint(self, name: str, *parameters: Any) -> DataFrame:
        """Return the same rows and ignore the hint, as DuckDB chooses its own join strategy."""
        return self._next(self._relation.then(self._relation.plan))

    # Views

    def createTempView(self, name: str) -> None:
        self.sparkSession.catalog._create_view(name, self._relation, replace=False)

    def createOrReplaceTempView(self, name: str) -> None:
        self.sparkSession.catalog._create_view(name, self._relation, replace=True)

    registerTempTable = createOrReplaceTempView

    def createGlobalTempView(self, name: str) -> None:
        """Create the view `global_temp.name`, which sessions from `newSession()` see too."""
        self.sparkSession.catalog._create_view(name, self._relation, replace=False, is_global=True)

    def createOrReplaceGlobalTempView(self, name: str) -> None:
        self.sparkSession.catalog._create_view(name, self._relation, replace=True, is_global=True)


def _mapping(colsMap: Mapping[str, T]) -> Mapping[str, T]:
    if not isinstance(colsMap, Mapping):
        raise PySparkTypeError(f"`colsMap` must be a dict, not {type(colsMap).__name__}.", "NOT_EXPECTED_TYPE")
    return colsMap


def _relation_of(other: DataFrame) -> Relation:
    if not isinstance(other, DataFrame):
        raise PySparkTypeError(f"`other` must be a DataFrame, not {type(other).__name__}.", "NOT_EXPECTED_TYPE")
    return other._relation


def _row_count(num: object) -> int:
    if not isinstance(num, int) or isinstance(num, bool):
        raise PySparkTypeError(f"A number of rows must be an int, not {type(num).__name__}.", "NOT_EXPECTED_TYPE")
    return num
