"""`spark.catalog`: databases, tables, views and functions."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from acorn_db.analyzer.relation import Relation
from acorn_db.catalog import entries
from acorn_db.catalog.namespace import ResolvedName, matching
from acorn_db.datatypes.classes import DataType, StructType, VarcharType
from acorn_db.errors import AnalysisException, ParseException, PySparkTypeError, unsupported
from acorn_db.functions.core.session import CATALOG
from acorn_db.parser import commands as c
from acorn_db.parser.names import parse_name
from acorn_db.sql.frame.storage_level import StorageLevel

if TYPE_CHECKING:
    from acorn_db.sql.dataframe import DataFrame
    from acorn_db.sql.session import SparkSession
    from acorn_db.sql.types import Row


class CatalogMetadata(NamedTuple):
    """A catalog, as `listCatalogs` describes it."""

    name: str
    description: str | None


class Database(NamedTuple):
    """A database, as `listDatabases` describes it."""

    name: str
    catalog: str | None
    description: str | None
    locationUri: str


class Table(NamedTuple):
    """A table or a view, as `listTables` describes it."""

    name: str
    catalog: str | None
    namespace: list[str] | None
    description: str | None
    tableType: str
    isTemporary: bool

    @property
    def database(self) -> str | None:
        return self.namespace[0] if self.namespace else None


class Column(NamedTuple):
    """A column, as `listColumns` describes it."""

    name: str
    description: str | None
    dataType: str
    nullable: bool
    isPartition: bool
    isBucket: bool
    isCluster: bool


class Function(NamedTuple):
    """A function, as `listFunctions` describes it."""

    name: str
    catalog: str | None
    namespace: list[str] | None
    description: str | None
    className: str
    isTemporary: bool


class TablePartition(NamedTuple):
    """A partition, as `listPartitions` describes it."""

    partition: str


class Catalog:
    """`spark.catalog`: lists and changes the session's databases, tables, views and functions.

    With Hive support the catalog persists in the warehouse folder. Without it, the catalog ends with the session,
    and only the tables' files remain.
    """

    def __init__(self, session: SparkSession) -> None:
        self._session = session
        self._catalog = session._catalog

    def _show(self, subject: str, tableName: str) -> list[Row]:
        """Run a SHOW command, such as SHOW PARTITIONS, on a table and return its rows."""
        return self._session._frame(self._session._run_command(c.Show(subject, parse_name(tableName)))).collect()

    def _find(self, name: str, database: str | None = None) -> ResolvedName:
        return self._catalog.find(parse_name(name) if database is None else (database, name))

    # Catalogs and databases

    def currentCatalog(self) -> str:
        return CATALOG

    def setCurrentCatalog(self, catalogName: str) -> None:
        if catalogName.lower() != CATALOG:
            raise unsupported(f"any catalog but {CATALOG}")

    def listCatalogs(self, pattern: str | None = None) -> list[CatalogMetadata]:
        return [CatalogMetadata(name, None) for name in matching([CATALOG], pattern)]

    def currentDatabase(self) -> str:
        return self._catalog.current

    def setCurrentDatabase(self, dbName: str) -> None:
        self._session._run_command(c.Use(parse_name(dbName)))

    def listDatabases(self, pattern: str | None = None) -> list[Database]:
        return list(map(self.getDatabase, matching(self._catalog.metastore.databases(), pattern)))

    def getDatabase(self, dbName: str) -> Database:
        name = self._catalog.database_name(parse_name(dbName))
        found = self._catalog.metastore.database(name)
        return Database(name, CATALOG, found.comment, f"file:{found.folder}")

    def databaseExists(self, dbName: str) -> bool:
        return dbName.lower().replace("`", "").removeprefix(f"{CATALOG}.") in self._catalog.metastore.databases()

    def createDatabase(
        self, dbName: str, ifNotExists: bool = False, properties: Mapping[str, str] | None = None
    ) -> None:
        self._session._run_command(c.CreateDatabase(parse_name(dbName), ifNotExists, properties=dict(properties or {})))

    def dropDatabase(self, dbName: str, ifExists: bool = False, cascade: bool = False) -> None:
        self._session._run_command(c.DropDatabase(parse_name(dbName), ifExists, cascade))

    # Tables and views

    def listTables(self, dbName: str | None = None, pattern: str | None = None) -> list[Table]:
        """The tables and views of a database, then the temporary views."""
        return list(map(_table_description, self._catalog.members(parse_name(dbName) if dbName else (), pattern)))

    def listViews(self, dbName: str | None = None, pattern: str | None = None) -> list[Table]:
        return [found for found in self.listTables(dbName, pattern) if found.tableType in ("VIEW", "TEMPORARY")]

    def getTable(self, tableName: str) -> Table:
        return _table_description(self._find(tableName))._replace(name=parse_name(tableName)[-1])

    def tableExists(self, tableName: str, dbName: str | None = None) -> bool:
        return self._find(tableName, dbName).entry is not None

    def listColumns(self, tableName: str, dbName: str | None = None) -> list[Column]:
        entry = self._find(tableName, dbName).existing()
        layout = entry.layout if isinstance(entry, entries.Table) else c.Layout()
        roles = (layout.partition_by, layout.buckets.columns if layout.buckets else (), layout.cluster_by)
        return [
            Column(f.name, f.metadata.get("comment"), _type_text(f.dataType), f.nullable, *(f.name in r for r in roles))
            for f in entry.schema
        ]

    def listPartitions(self, tableName: str) -> list[TablePartition]:
        return [TablePartition(*row) for row in self._show("PARTITIONS", tableName)]

    def getTableProperties(self, tableName: str) -> dict[str, str]:
        """Return the properties as SHOW TBLPROPERTIES lists them, with secrets redacted."""
        return dict(self._show("TBLPROPERTIES", tableName))

    def getCreateTableString(self, tableName: str, asSerde: bool = False) -> str:
        if asSerde:
            raise unsupported("Hive's SerDe tables")
        return str(self._show("CREATE TABLE", tableName)[0][0])

    def createTable(
        self,
        tableName: str,
        path: str | None = None,
        source: str | None = None,
        schema: StructType | None = None,
        description: str | None = None,
        **options: str,
    ) -> DataFrame:
        """Create a table. With a `path` it is external, and takes its schema from the files unless one is given."""
        if not isinstance(schema, StructType | None):
            raise PySparkTypeError(f"`schema` must be a StructType, not {type(schema).__name__}.", "NOT_EXPECTED_TYPE")
        layout = c.Layout(source, self._session.read._take(options)._options, path, comment=description or None)
        self._session._run_command(c.CreateTable(parse_name(tableName), layout, tuple(schema or ())))
        return self._session.table(tableName)

    def createExternalTable(
        self,
        tableName: str,
        path: str | None = None,
        source: str | None = None,
        schema: StructType | None = None,
        **options: str,
    ) -> DataFrame:
        return self.createTable(tableName, path, source, schema, **options)

    def dropTable(self, tableName: str, ifExists: bool = False, purge: bool = False) -> None:
        """Drop a table. A managed table's files are deleted, and an external table's are kept."""
        self._session._run_command(c.Drop(parse_name(tableName), is_view=False, if_exists=ifExists))

    def dropView(self, viewName: str, ifExists: bool = False) -> None:
        self._session._run_command(c.Drop(parse_name(viewName), is_view=True, if_exists=ifExists))

    def dropTempView(self, viewName: str) -> bool:
        """Drop a temporary view, and return whether it existed. Frames that were built on it keep working."""
        return self._drop_temporary(self._catalog.temporary((viewName,)))

    def dropGlobalTempView(self, viewName: str) -> bool:
        return self._drop_temporary(self._catalog.temporary((viewName,), is_global=True))

    def _drop_temporary(self, resolved: ResolvedName) -> bool:
        """Remove a temporary view from the catalog, and return whether it existed."""
        self._catalog.put(resolved, None)
        return resolved.entry is not None

    def truncateTable(self, tableName: str) -> None:
        self._session._run_command(c.Truncate(parse_name(tableName)))

    def recoverPartitions(self, tableName: str) -> None:
        """Register the partition folders that were not written through the table."""
        self._session._run_command(c.RecoverPartitions(parse_name(tableName)))

    def analyzeTable(self, tableName: str, noScan: bool = False) -> None:
        """Accept the request but store no statistics, as DuckDB reads those in the files."""
        self._session._run_command(c.Analyze(parse_name(tableName)))

    def refreshTable(self, tableName: str) -> None:
        """List the files of a table or a view again, and refresh the cached frames that are built on it."""
        self._session._run_command(c.Refresh(parse_name(tableName)))

    def refreshByPath(self, path: str) -> None:
        """Refresh the cached frames and tables that read files at or below `path`."""
        self._session._run_command(c.RefreshPath(path))

    # Functions

    def listFunctions(self, dbName: str | None = None, pattern: str | None = None) -> list[Function]:
        self._catalog.metastore.database(self._catalog.database_name(parse_name(dbName) if dbName else ()))
        return [Function(name, None, None, None, "", True) for name in matching(self._catalog.functions(), pattern)]

    def functionExists(self, functionName: str, dbName: str | None = None) -> bool:
        return functionName.lower() in self._catalog.functions()

    def getFunction(self, functionName: str) -> Function:
        if not self.functionExists(functionName):
            raise AnalysisException(f"There is no function `{functionName}`.", "UNRESOLVED_ROUTINE")
        return Function(functionName, None, None, None, "", True)

    def registerFunction(self, name: str, f: Callable[..., Any], returnType: DataType | str | None = None) -> Any:
        return self._session.udf.register(name, f, returnType)

    # Caching

    def cacheTable(self, tableName: str, storageLevel: StorageLevel | None = None) -> None:
        self._session.table(tableName).persist(storageLevel or StorageLevel.MEMORY_AND_DISK_DESER)

    def uncacheTable(self, tableName: str) -> None:
        self._session.table(tableName).unpersist()

    def isCached(self, tableName: str) -> bool:
        return self._session.table(tableName).is_cached

    def clearCache(self) -> None:
        """Undo every `cache()` and `persist()`."""
        self._session._run_command(c.Uncache())

    def _create_view(self, name: str, relation: Relation, *, replace: bool, is_global: bool = False) -> None:
        try:
            parts = parse_name(name)
        except ParseException:
            raise AnalysisException(
                f"The view name {name!r} needs backticks around it.", "_LEGACY_ERROR_TEMP_1321"
            ) from None
        resolved = self._catalog.temporary(parts, is_global=is_global)
        self._catalog.put_view(resolved, entries.View(relation, relation.schema), replace=replace)


def _table_description(resolved: ResolvedName) -> Table:
    catalog, namespace = None if resolved.temporary else CATALOG, [resolved.database] if resolved.database else []
    return Table(resolved.name, catalog, namespace, resolved.existing().comment, resolved.kind, resolved.temporary)


def _type_text(kind: DataType) -> str:
    return "string" if isinstance(kind, VarcharType) else kind.simpleString()
