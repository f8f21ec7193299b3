"""Each `spark.sql` setting of Spark's is followed, refused where it would change a result, or known to change none."""

from fnmatch import fnmatchcase

import pytest

from acorn_db.engine import settings
from acorn_db.engine.fixed_settings import FIXED, is_honoured
from acorn_db.sources.files.option_tables import SESSION_SETTINGS
from acorn_db.sql import SparkSession
from tests.recorded import harness

DEFAULTS = dict(line.split("=") for line in harness.SETTING_DEFAULTS.read_text().splitlines())

READ_WHERE_USED = """catalogImplementation execution.arrow.maxRecordsPerBatch pivotMaxValues
    pyspark.toJSON.returnDataFrame redaction.* repl.eagerEval.* sources.default transposeMaxValues warehouse.dir"""
HOW_WORK_IS_DONE = """adaptive.* addPartitionInBatch.size alwaysInlineCommonExpr analyzer.canonicalization.*
    analyzer.dontDeduplicate* analyzer.maxIterations analyzer.singlePassResolver.* analyzer.unionIsResolved* artifact.*
    autoBroadcastJoinThreshold broadcast* bucketing.* cache.serializer cartesianProductExec.* cbo.* *huffle* codegen.*
    columnVector.* constraintPropagation.* *.filterPushdown* csv.parser.inputBufferSize dataSource.*
    datetime.java8API.enabled defaultCacheStorageLevel defaultSizeInBytes defaultUrlStreamHandlerFactory.*
    dropDuplicates.deterministicKeyOrder.* exchange.reuse execution.* files.max*Partition* files.minPartitionNum
    files.openCostInBytes filesourceTableRelationCacheSize inMemory* join.* json.useUnsafeRow lazySetOperatorOutput.*
    leafNodeDefaultParallelism limit.* maxBroadcastTableSize maxConcurrentOutputFileWriters maxSinglePartitionBytes
    metadataCacheTTLSeconds objectHashAggregate.* optimizeNullAwareAntiJoin* optimizer.* *.aggregatePushdown
    *.columnar*BatchSize *VectorizedReader orc.impl parquet.fieldId.* parquet.output.committer.class parquet.pushdown.*
    parquet.recordLevelFilter.* parquet.respectSummaryFiles parquet.writeLegacyFormat parser.*Cache* parser.eagerEval*
    planner.* requireAllClusterKeys* *.maxThreadThreshold session.localRelation* *.buffer.* sort.* sources.*
    statistics.* subexpressionElimination.* truncateTable.* unionOutputPartitioning useCommonExprIdForAlias
    view.maxNestedViewDepth window.segmentTree.*"""
LOGS_AND_MESSAGES = """cli.* dataFrameQueryContext.* dataframeCache.logLevel debug* error.messageFormat event.* *Log.*
    extendedExplainProviders *lanChangeValidation* max*StringLength pyspark.*rofiler pyspark.jvmStacktrace.*
    pyspark.worker.logging.* queryExecutionListeners stackTracesInDataFrameContext ui.*"""
OF_WHAT_RAISES_WHEN_USED = """analyzer.*MetadataColumns analyzer.sqlFunctionResolution.*
    analyzer.strictDataFrameColumnResolution assumeAnsiFalseIfNotPersisted.* avro.* binByRelationOperator.*
    catalog.spark_catalog connect.* experimental.* collation.* cteRe*
    defaultColumn.allowedProviders extensions* *rotobuf* generatedColumn.*
    geospatial.* hive.* insertIntoReplace* *NestedTypeCoercion.* kafka.* maven.* operatorPipeSyntaxEnabled
    parquet.variant.* parser.singleCharacterPipeOperator.* pipelines.* pyspark.plotting.* reflect.* restrictedMode.*
    runCollationTypeCasts* script* streaming.* thrift* timeTravel* tvf.* udt.* variant.*hred* variant.push*
    xml.variant.*"""


def is_listed(key):
    patterns = f"{READ_WHERE_USED} {HOW_WORK_IS_DONE} {LOGS_AND_MESSAGES} {OF_WHAT_RAISES_WHEN_USED}".split()
    return any(fnmatchcase(key, f"spark.sql.{pattern}") for pattern in patterns)


def test_each_setting_has_been_judged():
    assert len(DEFAULTS) > 800
    unchecked = [key for key in DEFAULTS if key not in (*settings._KNOWN, *SESSION_SETTINGS) and is_honoured(key, "?")]
    assert [key for key in unchecked if not is_listed(key) and ".legacy." not in key] == []


def test_sparks_defaults_are_accepted(tmp_path):
    assert set(FIXED) <= set(DEFAULTS)
    with SparkSession.builder.config(map={key: value for key, value in DEFAULTS.items() if value}).create() as spark:
        spark.range(3).write.parquet(str(tmp_path / "rows"))
        assert spark.read.parquet(str(tmp_path / "rows")).count() == 3


@pytest.mark.parametrize("key", FIXED)
def test_a_fixed_setting_takes_no_other_value(key):
    with pytest.raises(NotImplementedError, match=key):
        settings.Settings().set(key, {"true": "false", "false": "true"}.get(FIXED[key], "other"))


def test_the_zone_of_the_drivers_jvm_is_the_default():
    given = settings.Settings()
    given.set("spark.driver.extraJavaOptions", "-Xss4m -Duser.timezone=Asia/Tokyo -Dother=1")
    assert (given.get(settings.ZONE), given.eval_mode.zone) == ("Asia/Tokyo", "Asia/Tokyo")
    given.set(settings.ZONE, "Europe/Oslo")
    assert given.eval_mode.zone == "Europe/Oslo"


def test_the_cache_never_serves_rows_that_were_parsed_in_another_zone(eager, tmp_path):
    (tmp_path / "a.csv").write_text("1970-01-02 00:00:00\n")
    eager.conf.set("spark.acorn.cache.dir", str(tmp_path / "cache"))
    seconds = eager.read.csv(str(tmp_path / "a.csv"), "t timestamp").selectExpr("max(unix_seconds(t))")
    for zone, hours in [("UTC", 24), ("UTC", 24), ("Asia/Tokyo", 15), ("UTC", 24), ("Asia/Tokyo", 15)]:
        eager.conf.set(settings.ZONE, zone)
        assert seconds.first()[0] == hours * 3600
    assert not eager.acorn.last_query.files_read
