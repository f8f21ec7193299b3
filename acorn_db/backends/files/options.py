"""The options of a reader or a writer."""

from __future__ import annotations

from acorn_db.functions.options import Options as Options

SUCCESS_MARK = (
    "mapreduce.fileoutputcommitter.marksuccessfuljobs",
    "spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs",
)
SESSION_SETTINGS = (
    *SUCCESS_MARK,
    "spark.sql.columnNameOfCorruptRecord",
    "spark.sql.csv.parser.columnPruning.enabled",
    "spark.sql.files.ignoreCorruptFiles",
    "spark.sql.files.ignoreMissingFiles",
    "spark.sql.files.maxRecordsPerFile",
    "spark.sql.json.enableExactStringParsing",
    "spark.sql.json.enablePartialResults",
    "spark.sql.jsonGenerator.ignoreNullFields",
    "spark.sql.legacy.javaCharsets",
    "spark.sql.legacy.parquet.nanosAsLong",
    "spark.sql.orc.compression.codec",
    "spark.sql.orc.mergeSchema",
    "spark.sql.parquet.binaryAsString",
    "spark.sql.parquet.compression.codec",
    "spark.sql.parquet.datetimeRebaseModeInRead",
    "spark.sql.parquet.datetimeRebaseModeInWrite",
    "spark.sql.parquet.fieldId.read.enabled",
    "spark.sql.parquet.inferTimestampNTZ.enabled",
    "spark.sql.parquet.int96RebaseModeInRead",
    "spark.sql.parquet.int96RebaseModeInWrite",
    "spark.sql.parquet.mergeSchema",
    "spark.sql.parquet.outputTimestampType",
    "spark.sql.sources.partitionColumnTypeInference.enabled",
    "spark.sql.sources.partitionOverwriteMode",
)
"""The settings that bear on files. They travel among the options, under their full names."""
