"""Spark's settings that change results, and that Acorn DB has in one state only: Spark's default."""

from __future__ import annotations

from acorn_db.sources.files.option_tables import SESSION_SETTINGS

_DEFAULTS = """
    allowNamedFunctionArguments=true analyzer.allowSubqueryExpressionsInLambdasOrHigherOrderFunctions=false
    analyzer.expandTagPassthroughDuplicates=true analyzer.failAmbiguousSelfJoin=true
    analyzer.lowerEmptyGroupingSetToGlobalAggregate.enabled=true analyzer.preferColumnOverLcaInArrayIndex=true
    analyzer.scalarSubqueryAllowGroupByColumnEqualToConstant=true ansi.doubleQuotedIdentifiers=false
    ansi.enforceReservedKeywords=false ansi.relationPrecedence=false catalog.spark_catalog.defaultDatabase=default
    charAsVarchar=false chunkBase64String.enabled=true crossJoin.enabled=true decimalOperations.allowPrecisionLoss=true
    defaultCatalog=spark_catalog defaultColumn.enabled=true defaultColumn.useNullsForMissingDefaultValues=true
    defaultPath= dropTableOnView.enabled=true enforceTypeCoercionBeforeUnionDeduplication.enabled=true
    execution.arrow.enabled=true execution.arrow.pyspark.enabled=true
    execution.arrow.pyspark.validateSchema.enabled=false execution.arrow.useLargeVarTypes=false
    execution.pandas.convertToArrowArraySafely=true execution.pandas.inferPandasDictAsMap=false
    execution.pandas.structHandlingMode=legacy execution.pyspark.binaryAsBytes=true
    execution.pythonUDF.mapInBatch.legacy.acceptAnyIterable.enabled=true
    execution.pythonUDF.pandas.intToDecimalCoercionEnabled=false
    execution.pythonUDF.pandas.preferIntExtensionDtype=false execution.pythonUDTF.arrow.enabled=true
    experimental.optimizer.transpilePyUDFs=false fileSource.insert.enforceNotNull=false
    files.ignoreInvalidPartitionPaths=false files.ignoredPathSegmentRegex=^[._] function.concatBinaryAsString=false
    function.eltOutputAsString=false functionResolution.sessionOrder=second globalTempDatabase=global_temp
    groupByAliases=true groupByOrdinal=true hive.manageFilesourcePartitions=true icu.caseMappings.enabled=true
    json.enableExactStringParsing=true json.enablePartialResults=true jsonGenerator.writeNullIfWithDefaultValue=true
    lateralColumnAlias.enableImplicitResolution=true legacy.ctePrecedencePolicy=CORRECTED
    legacy.execution.pandas.groupedMap.assignColumnsByName=true legacy.followThreeValuedLogicInArrayExists=true
    legacy.histogramNumericPropagateInputType=true legacy.literal.pickMinimumPrecision=true legacy.sizeOfNull=true
    legacy.timeParserPolicy=CORRECTED legacy.viewSchemaBindingMode=true legacy.viewSchemaCompensation=true
    listagg.allowDistinctCastWithOrder.enabled=true mapZipWithUsesJavaCollections=true
    optimizer.decorrelateExistsSubqueryLegacyIncorrectCountHandling.enabled=false
    optimizer.decorrelateLimitOffsetLegacyIncorrectOrderHandling.enabled=false
    optimizer.decorrelateSubqueryLegacyIncorrectCountHandling.enabled=false
    optimizer.decorrelateSubqueryPreventConstantHoldingForCountBug.enabled=true
    optimizer.insertMapSortInDistinctAggregates.enabled=true optimizer.metadataOnly=false orderByOrdinal=true
    orderingAwareLimitOffset=true parquet.int96AsTimestamp=true parquet.int96TimestampConversion=false
    parser.escapedStringLiterals=false parser.quotedRegexColumnNames=false path.enabled=false
    preserveCharVarcharTypeInfo=false prioritizeOrdinalResolutionInSort.enabled=true
    pyspark.inferNestedDictAsStruct.enabled=false pyspark.legacy.inferArrayTypeFromFirstElement.enabled=false
    pyspark.legacy.inferMapTypeFromFirstPair.enabled=false readSideCharPadding=true retainGroupColumns=true
    runSQLOnFiles=true selfJoinAutoResolveAmbiguity=true sources.validatePartitionColumns=true
    stableDerivedColumnAlias.enabled=false storeAssignmentPolicy=ANSI timeType.enabled=false
    timestampNanosTypes.enabled=false timestampType=TIMESTAMP_LTZ variable.substitute=true
    variant.allowDuplicateKeys=false variant.validateUnicodeInJsonParsing=true
    xml.schemaInference.incrementalTypeCasting.enabled=true
"""
FIXED = dict(f"spark.sql.{setting}".split("=") for setting in _DEFAULTS.split())

_LEGACY = "spark.sql.legacy."
_LEFT_UNSET = (
    "spark.sql.binaryOutputStyle",
    "spark.sql.legacy.csv.enableDateTimeParsingFallback",
    "spark.sql.legacy.json.enableDateTimeParsingFallback",
    "spark.sql.legacy.nullInEmptyListBehavior",
)
_HARMLESS = """allowUntypedScalaUDF avro.allowIncompatibleSchema emptyCurrentDBInCli replaceDatabricksSparkAvro.enabled
    setCommandRejectsSparkCoreConfs""".split()
"""Legacy flags for what no Python program here can meet."""


def is_honoured(key: str, value: str) -> bool:
    """False if Spark would give other results under this setting than we do. Any legacy flag not listed must be off."""
    value, flag = value.strip().lower(), key.removeprefix(_LEGACY)
    if key in FIXED:
        return value == FIXED[key].lower()
    if key in _LEFT_UNSET:
        return False
    return flag == key or key in SESSION_SETTINGS or flag in _HARMLESS or value in ("false", "corrected")
