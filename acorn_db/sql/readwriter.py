"""`spark.read` and `df.write`."""

from __future__ import annotations

import os
import tempfile
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn, Self, TypeAlias

from acorn_db.analyzer.relation import Relation
from acorn_db.datatypes.classes import StructType
from acorn_db.engine import file_options
from acorn_db.engine.commands.refresh import refreshing_after
from acorn_db.errors import AnalysisException, IllegalArgumentException, ParseException, PySparkTypeError, unsupported
from acorn_db.functions.column import as_type
from acorn_db.ir.plan import Scan
from acorn_db.parser.commands import Buckets, Insert, Layout, Save
from acorn_db.parser.names import parse_name
from acorn_db.sources.files.options import Options
from acorn_db.sources.files.partitions import visible
from acorn_db.sources.files.write.target import Mode, Target
from acorn_db.sql.local.text_sources import csv_lines, texts_of

if TYPE_CHECKING:
    from acorn_db.sql.core.rdd import RDD
    from acorn_db.sql.dataframe import DataFrame
    from acorn_db.sql.session import SparkSession

OptionValue: TypeAlias = bool | float | int | str | None
Flag: TypeAlias = bool | str | None
Names: TypeAlias = str | Sequence[str]
Texts: TypeAlias = "RDD[Any] | DataFrame"

_MODES = {mode.value: mode for mode in Mode} | {"errorifexists": Mode.ERROR, "default": Mode.ERROR}


class _Configured:
    """The base of the reader and the writer, which holds the format and the options."""

    def __init__(self, session: SparkSession) -> None:
        self._session = session
        self._format: str | None = None
        self._options: dict[str, str] = {}

    def format(self, source: str) -> Self:
        self._format = source
        return self

    def option(self, key: str, value: OptionValue) -> Self:
        """Set an option, whose name may be in any case. None unsets it."""
        if value is None:
            self._options.pop(key.lower(), None)
        else:
            self._options[key.lower()] = str(value).lower() if isinstance(value, bool) else str(value)
        return self

    def options(self, **options: OptionValue) -> Self:
        for key, value in options.items():
            self.option(key, value)
        return self

    def _take(self, arguments: Mapping[str, Any], *others: str) -> Self:
        """Set an option for each of a method's `arguments` that is not None, except those named in `others`."""
        return self.options(**{k: v for k, v in arguments.items() if v is not None and k not in ("self", *others)})

    def _chosen_format(self) -> str:
        return file_options.chosen_format(self._session._engine.settings, self._format)

    def _all_options(self) -> dict[str, str]:
        return file_options.with_settings(self._session._engine.settings, self._options)

    def _refuse(self, format: str) -> NoReturn:
        raise unsupported(f"the format {format}", "Use Parquet, CSV, JSON, text or ORC.")

    def xml(self, *args: Any, **options: Any) -> NoReturn:
        self._refuse("xml")

    def jdbc(self, *args: Any, **options: Any) -> NoReturn:
        self._refuse("jdbc")


class DataFrameReader(_Configured):
    """Reads files as DataFrames. The files are listed immediately, and read by each action."""

    def __init__(self, session: SparkSession) -> None:
        super().__init__(session)
        self._schema: StructType | None = None

    def schema(self, schema: StructType | str) -> Self:
        """Use this schema, or DDL such as `id int, name string`, rather than infer one."""
        if not isinstance(schema, StructType | str):
            raise PySparkTypeError(
                f"A schema is a StructType or a str, not {type(schema).__name__}.", "NOT_EXPECTED_TYPE"
            )
        parsed = as_type(schema)
        if not isinstance(parsed, StructType):
            raise ParseException(f"{schema!r} is a type, not a list of columns.", "PARSE_SYNTAX_ERROR")
        self._schema = file_options.read_schema(parsed)
        return self

    def load(
        self,
        path: Names | None = None,
        format: str | None = None,
        schema: StructType | str | None = None,
        **options: OptionValue,
    ) -> DataFrame:
        """Read files, folders or globs in the chosen format, which is Parquet by default."""
        return self._frame_of(self._scan(path, format, schema, options))

    def _scan(
        self,
        path: Names | None,
        format: str | None,
        schema: StructType | str | None,
        options: Mapping[str, OptionValue],
    ) -> Scan:
        if format is not None:
            self.format(format)
        if schema is not None:
            self.schema(schema)
        self.options(**options)
        paths = file_options.chosen_paths([] if path is None else _as_list(path), self._options)
        return self._session._engine.read(self._chosen_format(), paths, self._schema, self._all_options())

    def _frame_of(self, scan: Scan) -> DataFrame:
        return self._session._frame(Relation.of(*visible(scan)))

    def table(self, tableName: str) -> DataFrame:
        return self._session.table(tableName)

    def parquet(self, *paths: str, **options: OptionValue) -> DataFrame:
        return self._take(options).load(paths, "parquet")

    def csv(
        self,
        path: Names | Texts,
        schema: StructType | str | None = None,
        sep: str | None = None,
        encoding: str | None = None,
        quote: str | None = None,
        escape: str | None = None,
        comment: str | None = None,
        header: Flag = None,
        inferSchema: Flag = None,
        ignoreLeadingWhiteSpace: Flag = None,
        ignoreTrailingWhiteSpace: Flag = None,
        nullValue: str | None = None,
        nanValue: str | None = None,
        positiveInf: str | None = None,
        negativeInf: str | None = None,
        dateFormat: str | None = None,
        timestampFormat: str | None = None,
        maxColumns: int | str | None = None,
        maxCharsPerColumn: int | str | None = None,
        maxMalformedLogPerPartition: int | str | None = None,
        mode: str | None = None,
        columnNameOfCorruptRecord: str | None = None,
        multiLine: Flag = None,
        charToEscapeQuoteEscaping: str | None = None,
        samplingRatio: float | str | None = None,
        enforceSchema: Flag = None,
        emptyValue: str | None = None,
        locale: str | None = None,
        lineSep: str | None = None,
        pathGlobFilter: Flag = None,
        recursiveFileLookup: Flag = None,
        modifiedBefore: Flag = None,
        modifiedAfter: Flag = None,
        unescapedQuoteHandling: str | None = None,
    ) -> DataFrame:
        """Read delimited text. Nothing is guessed: by default there is a comma, no header, and only strings."""
        self._take(locals(), "path", "schema")
        if not hasattr(path, "collect"):
            return self.load(path, "csv", schema)
        lines = csv_lines(texts_of(path), Options(self._options))
        return self._from_memory(lines, "\n", "csv", schema)

    def json(
        self,
        path: Names | Texts,
        schema: StructType | str | None = None,
        primitivesAsString: Flag = None,
        prefersDecimal: Flag = None,
        allowComments: Flag = None,
        allowUnquotedFieldNames: Flag = None,
        allowSingleQuotes: Flag = None,
        allowNumericLeadingZero: Flag = None,
        allowBackslashEscapingAnyCharacter: Flag = None,
        mode: str | None = None,
        columnNameOfCorruptRecord: str | None = None,
        dateFormat: str | None = None,
        timestampFormat: str | None = None,
        multiLine: Flag = None,
        allowUnquotedControlChars: Flag = None,
        lineSep: str | None = None,
        samplingRatio: float | str | None = None,
        dropFieldIfAllNull: Flag = None,
        encoding: str | None = None,
        locale: str | None = None,
        pathGlobFilter: Flag = None,
        recursiveFileLookup: Flag = None,
        modifiedBefore: Flag = None,
        modifiedAfter: Flag = None,
        allowNonNumericNumbers: Flag = None,
        useUnsafeRow: Flag = None,
    ) -> DataFrame:
        """Read a record from each line, or with `multiLine` an object or an array of them from each file."""
        self._take(locals(), "path", "schema")
        if not hasattr(path, "collect"):
            return self.load(path, "json", schema)
        # A record may span lines, so a random string separates the records.
        return self._from_memory(texts_of(path), uuid.uuid4().hex, "json", schema)

    def _from_memory(
        self, records: Iterable[str], separator: str, format: str, schema: StructType | str | None
    ) -> DataFrame:
        """Parse in-memory records by writing them to a temporary file, and checkpoint the rows before it is deleted."""
        with tempfile.TemporaryDirectory(prefix="acorn-db-") as folder:
            with open(path := os.path.join(folder, f"rows.{format}"), "w", encoding="utf-8", newline="") as file:
                file.writelines(record + separator for record in records)
            scan = self._scan(path, format, schema, {"lineSep": separator, "multiLine": False, "encoding": "UTF-8"})
            # Spark parses the whole of such a record, whichever columns are used.
            return self._frame_of(scan.replace(validated_columns=None)).localCheckpoint()

    def text(
        self,
        paths: Names,
        wholetext: bool = False,
        lineSep: str | None = None,
        pathGlobFilter: Flag = None,
        recursiveFileLookup: Flag = None,
        modifiedBefore: Flag = None,
        modifiedAfter: Flag = None,
    ) -> DataFrame:
        """Read each line of UTF-8 text, or with `wholetext` each file, as a row with the one column `value`."""
        return self._take(locals(), "paths").load(paths, "text")

    def orc(
        self,
        path: Names,
        mergeSchema: Flag = None,
        pathGlobFilter: Flag = None,
        recursiveFileLookup: Flag = None,
        modifiedBefore: Flag = None,
        modifiedAfter: Flag = None,
    ) -> DataFrame:
        return self._take(locals(), "path").load(path, "orc")


class DataFrameWriter(_Configured):
    """Writes a frame as a folder of files. A write that fails leaves the folder as it was."""

    def __init__(self, frame: DataFrame) -> None:
        super().__init__(frame.sparkSession)
        self._frame = frame
        self._mode = Mode.ERROR
        self._partition_by: tuple[str, ...] = ()
        self._buckets: Buckets | None = None
        self._sort_by: tuple[str, ...] = ()
        self._cluster_by: tuple[str, ...] = ()

    def mode(self, saveMode: str | None) -> Self:
        """Set what happens if the path exists: `error`, `ignore`, `append` or `overwrite`."""
        if saveMode is not None:
            if saveMode.lower() not in _MODES:
                raise AnalysisException(
                    f"There is no save mode {saveMode!r}. Choose from {', '.join(_MODES)}.", "INVALID_SAVE_MODE"
                )
            self._mode = _MODES[saveMode.lower()]
        return self

    def partitionBy(self, *cols: Names) -> Self:
        """Put the values of these columns in the names of folders, rather than in the files."""
        self._partition_by = tuple(name for names in cols for name in _as_list(names))
        return self

    def save(
        self,
        path: str | None = None,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: Names | None = None,
        **options: OptionValue,
    ) -> None:
        """Write in the chosen format, which is Parquet by default."""
        self.mode(mode).options(**options)
        if format is not None:
            self.format(format)
        if partitionBy is not None:
            self.partitionBy(partitionBy)
        self._refuse_buckets("A write to a path")
        engine, plan = self._session._engine, self._frame._relation.plan
        if self._chosen_format() == "noop":
            engine.pages(plan)  # computes every row, and keeps none
            return
        paths = file_options.chosen_paths([] if path is None else [path], self._options)
        if not paths:
            raise IllegalArgumentException("A write needs a path.", "_LEGACY_ERROR_TEMP_2047")
        target = Target(
            self._chosen_format(),
            paths[0],
            self._mode,
            self._frame._relation.schema,
            self._partition_by,
            self._all_options(),
            engine.eval_mode,
            plan.ordered,
            self._frame._most_files,
        )
        with refreshing_after(self._session._catalog, target):
            engine.write(plan, target)

    def parquet(
        self, path: str, mode: str | None = None, partitionBy: Names | None = None, compression: str | None = None
    ) -> None:
        self._take({"compression": compression}).save(path, "parquet", mode, partitionBy)

    def csv(
        self,
        path: str,
        mode: str | None = None,
        compression: str | None = None,
        sep: str | None = None,
        quote: str | None = None,
        escape: str | None = None,
        header: Flag = None,
        nullValue: str | None = None,
        escapeQuotes: Flag = None,
        quoteAll: Flag = None,
        dateFormat: str | None = None,
        timestampFormat: str | None = None,
        ignoreLeadingWhiteSpace: Flag = None,
        ignoreTrailingWhiteSpace: Flag = None,
        charToEscapeQuoteEscaping: str | None = None,
        encoding: str | None = None,
        emptyValue: str | None = None,
        lineSep: str | None = None,
    ) -> None:
        self._take(locals(), "path", "mode").save(path, "csv", mode)

    def json(
        self,
        path: str,
        mode: str | None = None,
        compression: str | None = None,
        dateFormat: str | None = None,
        timestampFormat: str | None = None,
        lineSep: str | None = None,
        encoding: str | None = None,
        ignoreNullFields: Flag = None,
    ) -> None:
        self._take(locals(), "path", "mode").save(path, "json", mode)

    def text(self, path: str, compression: str | None = None, lineSep: str | None = None) -> None:
        self._take(locals(), "path").save(path, "text")

    def orc(
        self, path: str, mode: str | None = None, partitionBy: Names | None = None, compression: str | None = None
    ) -> None:
        self._take({"compression": compression}).save(path, "orc", mode, partitionBy)

    def bucketBy(self, numBuckets: int, col: Names, *cols: str) -> Self:
        """Record the buckets in the table's metadata. The files are not split, as no result depends on that."""
        if not isinstance(numBuckets, int):
            raise PySparkTypeError("`numBuckets` must be an int.", "NOT_EXPECTED_TYPE")
        self._buckets = Buckets(numBuckets, (*_as_list(col), *cols))
        return self

    def sortBy(self, col: Names, *cols: str) -> Self:
        """Record the buckets' sort columns in the table's metadata."""
        self._sort_by = (*_as_list(col), *cols)
        return self

    def clusterBy(self, *cols: Names) -> Self:
        """Record the clustering columns in the table's metadata."""
        self._cluster_by = tuple(name for names in cols for name in _as_list(names))
        return self

    def saveAsTable(
        self,
        name: str,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: Names | None = None,
        **options: OptionValue,
    ) -> None:
        """Write a table in the warehouse, or at the option `path`. An append matches columns by name."""
        self.mode(mode).options(**options)
        if format is not None:
            self.format(format)
        if partitionBy is not None:
            self.partitionBy(partitionBy)
        if self._sort_by and not self._buckets:
            raise AnalysisException("sortBy() sorts buckets, so needs bucketBy().", "SORT_BY_WITHOUT_BUCKETING")
        buckets = self._buckets and replace(self._buckets, sorted_by=self._sort_by)
        layout = Layout(self._chosen_format(), self._options, None, self._partition_by, buckets, self._cluster_by)
        self._session._run_command(Save(parse_name(name), self._frame._relation, layout, self._mode))

    def insertInto(self, tableName: str, overwrite: bool | None = None) -> None:
        """Add rows to a table, or replace its rows. Columns pair up by position. As in Spark, options are not read."""
        self._refuse_buckets("insertInto()")
        if self._partition_by:
            raise AnalysisException(
                "The table has its partition columns already. Leave out partitionBy().",
                "PARTITION_BY_NOT_ALLOWED_WITH_INSERT_INTO",
            )
        replaces = self._mode is Mode.OVERWRITE if overwrite is None else overwrite
        self._session._run_command(Insert(parse_name(tableName), self._frame._relation, replaces))

    def _refuse_buckets(self, method: str) -> None:
        if self._buckets or self._sort_by:
            raise AnalysisException(f"{method} takes no buckets. Use saveAsTable().", "_LEGACY_ERROR_TEMP_1312")


def _as_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str | os.PathLike) else list(names)
