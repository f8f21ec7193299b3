"""Totals of what a session has done since it began. Unlike the history they forget no query, in bounded memory."""

from __future__ import annotations

import linecache
from collections.abc import Hashable
from dataclasses import dataclass, field

from acorn_db.bounded_dict import BoundedDict
from acorn_db.engine.history.records import QueryContext, Translation, translation_of
from acorn_db.engine.udfs.inlining import CallSite

MAX_FUNCTIONS = 500
MAX_TRANSLATIONS = 4
"""For each function. A loop that captures new values makes a new translation each round."""


@dataclass
class FunctionTotals:
    """The rows and the translations of one function, over all queries."""

    queries: int = 0
    native_rows: int = 0
    uncounted_queries: int = 0
    """Those in which its SQL ran on rows that `native_rows` lacks."""
    python_rows: int = 0
    translations: BoundedDict[Hashable, Translation] = field(default_factory=lambda: BoundedDict(MAX_TRANSLATIONS))
    """The latest, oldest first. They hold only text, so they keep nothing alive that the function captured."""
    sources: dict[str, list[str]] = field(default_factory=dict)
    """The lines of its files, read at its first use: they may be edited or removed before a report."""

    def note(self, site: CallSite, query: QueryContext) -> None:
        """Keep the translation of a call site, and the source files that it refers to."""
        outcome = query.udf_outcomes[site]
        key = (
            site.udf.digest,
            *(argument.digest for argument in site.arguments),
            site.keywords,
            outcome.attempt is None,
        )
        translation = self.translations.get(key) or translation_of(site, outcome)
        self.translations[key] = translation
        for file in (translation.file, *(obstacle.file for obstacle in translation.obstacles)):
            if file is not None and file not in self.sources:
                self.sources[file] = linecache.getlines(file)


@dataclass
class Totals:
    """The totals of a session."""

    queries: int = 0
    cache_hits: int = 0
    seconds_saved: float = 0.0
    planning_seconds: float = 0.0
    execution_seconds: float = 0.0
    functions: BoundedDict[Hashable, FunctionTotals] = field(default_factory=lambda: BoundedDict(MAX_FUNCTIONS))
    """The latest used, oldest first."""

    def add(self, query: QueryContext) -> None:
        self.queries += 1
        self.cache_hits += len(query.cache_matches)
        self.seconds_saved += sum(entry.seconds for match in query.cache_matches for entry in match.entries)
        self.planning_seconds += query.record.planning_seconds
        self.execution_seconds += query.record.execution_seconds

        by_function: dict[Hashable, list[CallSite]] = {}
        for site in query.udf_outcomes:
            by_function.setdefault(site.udf.identity, []).append(site)
        for identity, sites in by_function.items():
            function = self._function(identity)
            for site in sites:
                function.note(site, query)
            udfs = {site.udf for site in sites}
            native = [query.usage.native_rows.get(udf, 0) for udf in udfs]
            function.queries += 1
            function.native_rows += sum(filter(None, native))
            function.uncounted_queries += None in native
            function.python_rows += sum(query.usage.python_rows[udf] for udf in udfs)

    def _function(self, identity: Hashable) -> FunctionTotals:
        """The totals of a function, which becomes the most recently used."""
        function = self.functions[identity] = self.functions.get(identity, FunctionTotals())
        return function
