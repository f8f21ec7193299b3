"""The catalog of one session, joined to that session's engine. Every command runs against it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from acorn_db.analyzer.projection import Projection
from acorn_db.analyzer.relation import Relation
from acorn_db.analyzer.scope import Context
from acorn_db.catalog.entries import Entry
from acorn_db.catalog.namespace import Namespace, ResolvedName
from acorn_db.catalog.shared_state import SharedState
from acorn_db.datatypes.classes import StructType
from acorn_db.datatypes.convert.python import to_rows
from acorn_db.engine import file_options
from acorn_db.engine.engine import Engine
from acorn_db.engine.redaction import redacted
from acorn_db.errors import AnalysisException
from acorn_db.functions.registry import DEFINITIONS
from acorn_db.ir.plan import ONE_ROW, Plan, Scan
from acorn_db.ir.unresolved import Syntax
from acorn_db.parser.commands import Name
from acorn_db.sources.files.file_index import by_relation, is_built_on
from acorn_db.sources.files.listing import without_glob
from acorn_db.sources.files.partitions import visible


class SessionCatalog(Namespace):
    """A namespace that lists files with `engine`, and keeps the engine's cached frames in step with its views."""

    def __init__(self, engine: Engine, session_context: Callable[[], Context]) -> None:
        super().__init__(
            SharedState(engine.settings.get),
            describe=self._describe_folders,
            read_path=lambda format, path: self.read_files(format, [path], None, {}),
            current_database=lambda: engine.database,
            session_context=session_context,
        )
        self.engine = engine

    def _describe_folders(
        self, format: str, folders: Sequence[Path], schema: StructType | None, options: Mapping[str, str]
    ) -> Scan:
        paths = [without_glob(str(folder)) for folder in folders]
        return self.engine.describe(format, paths, schema, file_options.with_settings(self.engine.settings, options))

    def read_files(
        self, format: str, paths: Sequence[str], schema: StructType | None, options: Mapping[str, str]
    ) -> Relation:
        """The rows of some files, as `spark.read` would give them."""
        settings = self.engine.settings
        schema = None if schema is None else file_options.read_schema(schema)
        options = file_options.with_settings(settings, options)
        paths = file_options.chosen_paths(paths, options)
        scan = self.engine.read(file_options.chosen_format(settings, format), paths, schema, options)
        return Relation.of(*visible(scan))

    def evaluate(self, context: Context, expressions: Sequence[Syntax]) -> tuple[object, ...]:
        """Compute expressions that read no column, such as the values of a PARTITION clause."""
        relation = Projection(Relation(ONE_ROW, ()), expressions).resolve(context)
        (row,) = to_rows(self.engine.collect(relation.plan), relation.schema)
        return tuple(row)

    def put(self, resolved: ResolvedName, entry: Entry | None) -> None:
        """Bind a name to `entry`, or unbind it.

        As in Spark, a temporary view's cached rows go with it, unless it is only renamed or redefined in the same way.
        """
        cached = self._plan_if_cached(resolved) if resolved.temporary else None
        if cached is None:
            super().put(resolved, entry)
            return
        views = self._views(resolved.database)
        old = views.get(resolved.name)
        super().put(resolved, entry)
        if any(view is old for view in views.values()):
            return
        successor = self._plan_if_cached(resolved)
        if successor is None or by_relation(successor) is not by_relation(cached):
            self.engine.drop_hints([cached])

    def _plan_if_cached(self, view: ResolvedName) -> Plan | None:
        """The plan of a temporary view, if the view exists and is cached."""
        if not self.engine.hints or view.name not in self._views(view.database):
            return None
        try:
            plan = self.relation(view.parts).plan
        except AnalysisException:
            return None  # what it reads has gone
        return None if self.engine.hint_on(plan) is None else plan

    def uncache(self, name: Name) -> None:
        """Uncache a table or a view. As in Spark, the frames built on it go too, unless it is a temporary view."""
        plan = self.relation(name).plan
        if self.find(name).temporary:
            self.engine.drop_hints([plan])
        else:
            self.engine.drop_hints(frame for frame in self.engine.hints if is_built_on(frame, plan))

    def redacted(self, pairs: Mapping[str, str]) -> dict[str, str]:
        """`pairs`, with the values hidden that the session's settings mark as secret."""
        return redacted(pairs, self.engine.settings.given())

    def functions(self, *, user: bool = True, system: bool = True) -> set[str]:
        """The names of the registered UDFs, of the built-in functions, or of both."""
        names: set[str] = set()
        if system:
            names.update(name for name in DEFINITIONS if " " not in name)  # those with a space are internal
        if user:
            names.update(self.session_context().udfs)
        return names
