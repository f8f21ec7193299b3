"""Says how each of Spark's options for files is treated: it is followed, it is refused, or it cannot change a result.

The session's settings that affect files are here too. They are passed among the options, under their full names. A name
that is in no table is one that Spark ignores as well.
"""

from __future__ import annotations

from dataclasses import dataclass

from acorn_db.formats.options import Options

_HADOOP = "spark.hadoop."
_CODECS = ("orc.compress", "parquet.compression")
"""Names that Spark takes only as options. Any other name with a dot may also be a session's setting."""


@dataclass(frozen=True)
class Table:
    """A group of options, by how they are treated. Each field is a list of names, separated by spaces."""

    followed: str = ""
    """The format's code reads these, and itself refuses any value that it cannot follow."""
    refused: str = ""
    """`name=a|b` is refused at any other value than those, and a bare name at any value."""
    no_effect: str = ""
    """These are accepted and ignored, because they cannot change a result."""

    def __add__(self, other: Table) -> Table:
        return Table(
            f"{self.followed} {other.followed}",
            f"{self.refused} {other.refused}",
            f"{self.no_effect} {other.no_effect}",
        )

    def allowed_values(self) -> dict[str, list[str]]:
        """Return, for each refused name, the values at which it is still accepted."""
        entries = (entry.partition("=") for entry in self.refused.split())
        return {name: values.split("|") if values else [] for name, _, values in entries}

    def check(self, options: Options) -> None:
        """Raise if a refused option is set to a value that is not allowed."""
        for name, values in self.allowed_values().items():
            for spelling in spellings(name):
                options.allow_only(spelling, values=values)


def spellings(name: str) -> tuple[str, ...]:
    """Return the names under which an option can be given. Hadoop's keys may also have the prefix `spark.hadoop.`."""
    is_hadoop_key = "." in name and not name.startswith("spark.") and name not in _CODECS
    return (name, _HADOOP + name) if is_hadoop_key else (name,)


_ANY_READ = Table(
    followed="""basePath fs.default.name fs.defaultFS ignoreCorruptFiles ignoreInvalidPartitionPaths ignoreMissingFiles
        ignoredPathSegmentRegex modifiedAfter modifiedBefore pathGlobFilter recursiveFileLookup timeZone
        spark.sql.files.ignoreCorruptFiles spark.sql.files.ignoreMissingFiles
        spark.sql.sources.partitionColumnTypeInference.enabled""",
    refused="""mapred.input.pathFilter.class mapreduce.input.pathFilter.class
        spark.sql.files.archive.reader.enabled=false""",
    no_effect="archivePathFilter",
)
_DATABRICKS_READ = Table(
    refused="""badRecordsPath failOnUnknownFields=false failOnWidenedFields=false fileNamePattern readerCaseSensitive
        rescuedDataColumn useStrictGlobber=false"""
)
"""Databricks' own options. Apache Spark ignores them, but a program that sets one relies on its effect."""
_ANY_WRITE = Table(
    followed="""fs.default.name fs.defaultFS mapreduce.fileoutputcommitter.marksuccessfuljobs maxRecordsPerFile
        partitionOverwriteMode timeZone spark.sql.files.maxRecordsPerFile spark.sql.sources.partitionOverwriteMode""",
    refused="mapreduce.output.basename=part",
)
_LINES_READ = Table(refused="mapred.linerecordreader.maxlength mapreduce.input.linerecordreader.line.maxlength")
_LINES_WRITE = Table(
    followed="compression encoding lineSep",
    refused="mapred.output.compress=false mapreduce.output.fileoutputformat.compress=false",
)
_VALUES_AS_TEXT = Table(
    followed="charset dateFormat locale timestampFormat timestampNTZFormat spark.sql.legacy.javaCharsets",
    refused="spark.sql.files.supportSecondOffsetFormat=true",
)
_RECORDS_READ = Table(
    followed="""columnNameOfCorruptRecord enableDateTimeParsingFallback encoding lineSep mode multiLine samplingRatio
        singleVariantColumn timeFormat spark.sql.columnNameOfCorruptRecord"""
)
_CSV = Table(
    followed="""charToEscapeQuoteEscaping comment delimiter emptyValue escape header ignoreLeadingWhiteSpace
        ignoreTrailingWhiteSpace nullValue quote sep""",
    no_effect="inputBufferSize maxMalformedLogPerPartition",
)
_CSV_READ = Table(
    followed="""columnPruning enforceSchema inferSchema maxCharsPerColumn maxColumns nanValue negativeInf positiveInf
        preferDate unescapedQuoteHandling spark.sql.csv.parser.columnPruning.enabled""",
    refused="mergeSchema=false skipRows=0",  # both are Databricks' own
)
_CSV_WRITE = Table(followed="codec escapeQuotes extension quoteAll")
_JSON_READ = Table(
    followed="""allowBackslashEscapingAnyCharacter allowComments allowNonNumericNumbers allowNumericLeadingZeros
        allowSingleQuotes allowUnquotedControlChars allowUnquotedFieldNames dropFieldIfAllNull inferTimestamp
        prefersDecimal primitivesAsString""",
    refused="explodeEmbeddedArray",
    # PySpark's json() passes the first, but Spark knows it only with an s.
    no_effect="allowNumericLeadingZero useUnsafeRow",
)
_JSON_WRITE = Table(
    followed="ignoreNullFields spark.sql.jsonGenerator.ignoreNullFields",
    refused="pretty=false sortKeys=false writeNonAsciiCharacterAsCodePoint=false",
)
_TEXT_READ = Table(followed="encoding lineSep wholetext")
_PARQUET_READ = Table(
    followed="""datetimeRebaseMode int96RebaseMode mergeSchema spark.sql.legacy.parquet.nanosAsLong
        spark.sql.parquet.binaryAsString spark.sql.parquet.datetimeRebaseModeInRead
        spark.sql.parquet.inferTimestampNTZ.enabled spark.sql.parquet.int96RebaseModeInRead
        spark.sql.parquet.mergeSchema""",
    refused="""parquet.private.read.filter.predicate parquet.read.filter spark.sql.parquet.fieldId.read.enabled=false
        spark.sql.parquet.ignoreVariantAnnotation=false
        spark.sql.parquet.reader.respectUnknownTypeAnnotation.enabled=false""",
)
_PARQUET_WRITE = Table(
    followed="compression parquet.compression spark.sql.parquet.compression.codec",
    refused="""parquet.crypto.factory.class parquet.enable.summary-metadata=false parquet.encryption.column.keys
        parquet.encryption.footer.key parquet.encryption.uniform.key parquet.summary.metadata.level=NONE
        spark.sql.parquet.datetimeRebaseModeInWrite=CORRECTED spark.sql.parquet.int96RebaseModeInWrite=CORRECTED
        spark.sql.parquet.outputTimestampType=INT96|TIMESTAMP_MICROS""",
    no_effect="""parquet.block.size parquet.bloom.filter.enabled parquet.dictionary.page.size parquet.enable.dictionary
        parquet.page.size parquet.writer.version""",
)
_ORC_READ = Table(
    followed="mergeSchema orc.force.positional.evolution spark.sql.orc.mergeSchema",
    refused="""hive.exec.orc.skip.corrupt.data=false orc.force.positional.evolution.level=1 orc.kryo.sarg
        orc.max.file.length orc.proleptic.gregorian.default=false orc.skip.corrupt.data=false
        orc.tolerate.missing.schema=true orc.sarg.to.filter=false orc.filter.plugin=false""",
    # Spark sets the first three itself.
    no_effect="""orc.include.columns orc.mapred.input.schema orc.schema.evolution.case.sensitive
        orc.bloom.filter.ignore.non-utf8 orc.filter.plugin.allowlist orc.filter.use.selected orc.key.provider
        orc.kryo.sarg.buffer orc.max.disk.range.chunk.limit orc.min.disk.seek.size orc.min.disk.seek.size.tolerance
        orc.row.batch.size orc.row.child.limit orc.sarg.column.names orc.use.zerocopy""",
)
_ORC_WRITE = Table(
    followed="compression orc.compress spark.sql.orc.compression.codec",
    refused="orc.encrypt orc.mask orc.proleptic.gregorian=false",
    no_effect="""orc.base.delta.ratio orc.block.padding orc.block.padding.tolerance orc.block.size
        orc.bloom.filter.columns orc.bloom.filter.fpp orc.bloom.filter.write.version orc.buffer.size.enforce
        orc.column.encoding.direct orc.compress.size orc.compression.strategy orc.compression.zstd.level
        orc.compression.zstd.strategy orc.compression.zstd.windowlog orc.create.index orc.dictionary.early.check
        orc.dictionary.implementation orc.dictionary.key.threshold orc.dictionary.max.size.bytes orc.encoding.strategy
        orc.mapred.map.output.key.schema orc.mapred.map.output.value.schema orc.mapred.output.schema orc.memory.pool
        orc.overwrite.output.file orc.row.index.stride orc.rows.between.memory.checks orc.stripe.row.count
        orc.stripe.size orc.stripe.size.check.ratio orc.write.format orc.write.variable.length.blocks""",
)

_READ = _ANY_READ + _DATABRICKS_READ
READING = {
    "csv": _READ + _LINES_READ + _VALUES_AS_TEXT + _RECORDS_READ + _CSV + _CSV_READ,
    "json": _READ + _LINES_READ + _VALUES_AS_TEXT + _RECORDS_READ + _JSON_READ,
    "text": _READ + _LINES_READ + _TEXT_READ,
    "parquet": _READ + _PARQUET_READ,
    "orc": _READ + _ORC_READ,
}
WRITING = {
    "csv": _ANY_WRITE + _LINES_WRITE + _VALUES_AS_TEXT + _CSV + _CSV_WRITE,
    "json": _ANY_WRITE + _LINES_WRITE + _VALUES_AS_TEXT + _JSON_WRITE,
    "text": _ANY_WRITE + _LINES_WRITE,
    "parquet": _ANY_WRITE + _PARQUET_WRITE,
    "orc": _ANY_WRITE + _ORC_WRITE,
}
TEXT_FILE = _LINES_READ + Table(
    refused="mapred.input.pathFilter.class mapreduce.input.pathFilter.class textinputformat.record.delimiter"
)
"""Hadoop's settings that would change the lines of `textFile()`."""

SESSION_SETTINGS = frozenset(
    spelling
    for table in (*READING.values(), *WRITING.values())
    for name in (*table.followed.split(), *table.allowed_values())
    if "." in name and name not in _CODECS
    for spelling in spellings(name)
)
"""The session's settings that are passed to readers and writers among their options."""
