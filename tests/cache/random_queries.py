"""Runs related queries with the cache and without, and compares: `python -m tests.cache.random_queries SEED QUERIES`.

Each seed is an episode of about 200 queries in a session of its own, among which files and settings change.
"""

import itertools
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from unittest import mock

from acorn_db.cache import query as visit
from acorn_db.cache.matching import lookup
from acorn_db.cache.policy import admission
from acorn_db.datatypes.classes import BOOLEAN, INT, LONG
from acorn_db.errors import PySparkException
from acorn_db.ir.node import Payload
from acorn_db.ir.udf import with_udf_calls
from acorn_db.sql import SparkSession
from acorn_db.sql import functions as F
from tests.cache import random_tables as tables
from tests.cache.query_shapes import UDFS, Query
from tests.cache.random_stories import story, variation

EPISODE = 200
SETTINGS = {"spark.sql.ansi.enabled": ["true", "false"], "spark.sql.session.timeZone": ["UTC", "Asia/Tokyo"]}
ANYTHING_PAYS = {
    admission: {"MIN_CACHED_SECONDS": 0, "ROWS_PER_GROUP": 0.001, "SECONDS_PER_TABLE": 1e-9},
    lookup: {"MIN_SECONDS_FOR_PROOF": 0},
    visit: {"MIN_RESULT_SECONDS": 0},
}
"""Tables this small would never be worth what `admission=auto` does for large ones."""


class Difference(Exception):
    pass


@dataclass
class Tally:
    queries: int = 0
    hits: int = 0
    errors: int = 0
    spared: int = 0
    """Exceptions on rows that a join or another filter had removed."""
    kinds: Counter = field(default_factory=Counter)
    """Hits, as the cache names them."""
    stories: Counter = field(default_factory=Counter)
    """Stories whose last query read no file, by the match that they lead up to."""

    def __str__(self):
        lines = [
            f"{self.queries} queries, {self.hits / self.queries:.0%} hit, {self.errors} raised, {self.spared} spared"
        ]
        for title, counts in ("kinds", self.kinds), ("stories", self.stories):
            lines.append(f"{title}: {', '.join(f'{name} {count}' for name, count in counts.most_common())}")
        return "\n".join(lines)


def episode(seed):
    """The cache's settings, and events: each the name of a method of `Trial`, and its arguments."""
    rng = random.Random(seed)
    settings = {"admission": "auto" if seed % 4 == 3 else "always", "maxBytes": "600k" if seed % 7 == 5 else "1g"}
    events, asked = [], 0
    while asked < EPISODE:
        label, queries = story(rng)
        labels = [None] * (len(queries) - 1) + [label]
        for _ in range(rng.choice([0, 1, 2, 4])):
            queries.append(variation(rng, rng.choice(queries)))
        for query, name in itertools.zip_longest(queries, labels):
            events += _upset(rng, seed, queries)
            events.append(("ask", query, rng.random() < 0.25, rng.random() < 0.08, name))
        asked += len(queries)
        events += [("clear",)] * (rng.random() < 0.4)
    return settings, events


def _upset(rng, seed, queries):
    chance, key = rng.random(), rng.choice(list(SETTINGS))
    if chance < 0.012:
        return [("write", rng.choice(tables.FILES + tables.SPARE_FILES), rng.randrange(1 << 20))]
    if chance < 0.016:
        return [("remove", rng.choice(tables.SPARE_FILES))]
    if chance < 0.03:
        return [("set", key, rng.choice(SETTINGS[key]))]
    if chance < 0.09 and seed % 3 == 2:
        loop = ("loop", Query(where=queries[0].where * (not queries[0].joins), outputs=("a", "b")), rng.randint(3, 5))
        return [rng.choices([("hint", rng.choice(queries)), ("unhint",), loop], [6, 2, 1])[0]]
    return []


class Trial:
    """Two sessions over one folder. A frame is built once, and its plan is run by both."""

    def __init__(self, folder, seed, settings, tally):
        self._folder, self._tally = folder, tally
        self._cached, self._plain = _session(settings), _session({"admission": "never"})
        self._waits = settings["admission"] == "auto"
        self._expected = {}
        for name, (function, returns) in UDFS.items():
            self._cached.udf.register(name, function, returns)
        for file in tables.FILES:
            tables.write(folder, file, f"{seed} {file}")
        self._list_files()

    def close(self):
        self._cached.stop()
        self._plain.stop()

    def write(self, file, seed):
        is_new = not tables.path_of(self._folder, file).exists()
        tables.write(self._folder, file, seed)
        self._expected.clear()
        self._cached.catalog.refreshByPath(str(self._folder))  # or else the hinted frames would keep their rows
        if is_new:
            self._list_files()

    def remove(self, file):
        tables.path_of(self._folder, file).unlink(missing_ok=True)
        self._cached.catalog.refreshByPath(str(self._folder))
        self._list_files()

    def set(self, key, value):
        self._cached.conf.set(key, value)

    def clear(self):
        self._cached.acorn.cache.clear()

    def hint(self, query):
        query.frame(self._cached).cache()

    def unhint(self):
        self._cached.catalog.clearCache()

    def loop(self, query, rounds):
        start = state = query.frame(self._cached)
        for number in range(rounds):
            moved = state.toDF("p", "q").join(start, F.col("p") == F.col("c1"), "left")
            state = moved.groupBy("p").agg((F.min(F.least("q", "c0")) + number).alias("q"))
            self._compare(state, ordered=False, as_written=False)

    def ask(self, query, as_sql, as_written, label):
        frame = self._cached.sql(query.sql()) if as_sql else query.frame(self._cached)
        if self._compare(frame, ordered=bool(query.order or query.reorder), as_written=as_written) and label:
            self._tally.stories[label] += 1

    def _compare(self, frame, *, ordered, as_written):
        """Whether the cache alone gave the rows."""
        plan, tally = frame._relation.plan, self._tally
        if plan not in self._expected:
            self._expected[plan] = _outcome(self._plain._engine.collect, plan, ordered)
        expected, got = self._expected[plan], _outcome(self._cached._engine.collect, plan, ordered)
        record = self._cached.acorn.last_query
        if _raised(expected) and not _raised(got) and self._raises_only_on_removed_rows(plan, got, ordered):
            tally.spared += 1
        elif got != expected and not (_raised(got) and _raised(expected)):
            raise Difference(f"without the cache: {expected}\nwith it: {got}\n{record.sql}")
        tally.queries += 1
        if _raised(got):
            tally.errors += 1
            return False
        if as_written:
            with self._plain._engine._backend.action():
                written = _outcome(self._plain._engine._executor.collect, plan, ordered)
            # As written, a UDF meets the rows that a later filter removes.
            if written != got and not _raised(written):
                raise Difference(f"as written: {written}\noptimised: {expected}")
        kinds = [answer.kind for answer in record._query.cache_matches]
        tally.kinds.update(kinds)
        tally.hits += bool(kinds)
        return bool(kinds) and not record.files_read

    def _raises_only_on_removed_rows(self, plan, got, ordered):
        """A UDF need not raise on a row that a join or another filter removes. Its result there changes nothing."""
        with self._plain._engine._backend.action():
            # Overflow inside a predicate may be skipped too, as it is where the filter stays above a join.
            if _outcome(self._plain._engine._executor.collect, plan, ordered) == got:
                return True
        lenient = [with_udf_calls(plan, partial(_giving, verdict)) for verdict in (True, False)]
        return all(_outcome(self._plain._engine.collect, each, ordered) == got for each in lenient)

    def _list_files(self):
        read = self._cached.read.parquet
        first, *rest = sorted(map(str, (self._folder / "t").iterdir()))
        frames = {name: read(str(self._folder / name)) for name in tables.COLUMNS}
        twin = frames["t"].toDF(*(f"{name}2" for name in frames["t"].columns))
        for name, frame in (frames | {"t_first": read(first), "t_rest": read(*rest), "twin": twin}).items():
            frame.createOrReplaceTempView(name)
        if self._waits:
            # `auto` keeps nothing of a file that was written within the clock's last tick.
            time.sleep(0.012)


def _giving(verdict, call):
    """`call` with a function that gives `verdict`, or a number beyond all others, where its own raises."""

    def lenient(*args):
        try:
            return call.udf.function.value(*args)
        except TypeError:
            return verdict if call.type == BOOLEAN else 10**6 if verdict else -(10**6)

    function = Payload(lenient, f"{call.udf.function.key} or {verdict}")
    return call.replace(udf=call.udf.replace(function=function)) if call.type in (BOOLEAN, INT, LONG) else call


def _session(settings):
    conf = {f"spark.acorn.cache.{key}": value for key, value in settings.items()}
    spark = SparkSession.builder.config(map=conf | {"spark.acorn.udf.translate": "always"}).create()
    spark._engine._backend._connection.execute("SET threads = 1")
    return spark


def _outcome(collect, plan, ordered):
    try:
        table = collect(plan)
    except PySparkException as error:
        return f"{type(error).__name__}: {error!s:.200}"
    rows = [", ".join(map(_shown, row)) for row in zip(*(c.to_pylist() for c in table.columns), strict=True)]
    return list(map(str, table.schema.types)), rows if ordered else sorted(rows)


def _shown(value):
    # Either zero may stand for a group or be its maximum. Queries show the sign by casting to text.
    return f"{value + 0.0:.12g}" if isinstance(value, float) else repr(value)


def _raised(outcome):
    return isinstance(outcome, str)


def failure(seed, settings, events, tally):
    """How many events it took to fail, and the exception. None if all went well."""
    with ExitStack() as stack:
        for module, constants in ANYTHING_PAYS.items():
            stack.enter_context(mock.patch.multiple(module, **constants))
        trial = Trial(Path(stack.enter_context(tempfile.TemporaryDirectory())), seed, settings, tally)
        stack.callback(trial.close)
        for count, (method, *arguments) in enumerate(events, 1):
            try:
                getattr(trial, method)(*arguments)
            except Exception as error:
                return count, error
    return None


def reproduction(seed, settings, events, error):
    """The fewest of `events` that are found to fail in the same way, in words."""
    size = len(events)
    while size > 1:
        size, end = (size + 1) // 2, len(events) - 1
        while end > 0:
            fewer = events[: max(end - size, 0)] + events[end:]
            found = failure(seed, settings, fewer, Tally())
            if found and found[0] == len(fewer) and type(found[1]) is type(error):
                events, error = fewer, found[1]
            end -= size
    lines = [" ".join(part.sql() if isinstance(part, Query) else str(part) for part in event) for event in events]
    return "\n".join([f"seed {seed}, {settings}", *lines, f"{type(error).__name__}: {error}"])


def differences(first_seed, queries, tally):
    """A reproduction for each episode that fails, until `tally` has counted that many queries."""
    for seed in itertools.count(first_seed):
        if tally.queries >= queries:
            return
        settings, events = episode(seed)
        if found := failure(seed, settings, events, tally):
            yield reproduction(seed, settings, events[: found[0]], found[1])


def main(first_seed, queries):
    tally, started, failures = Tally(), time.perf_counter(), 0
    for text in differences(first_seed, queries, tally):
        print(text, end="\n\n", flush=True)
        failures += 1
    print(f"{tally}\n{failures} differences, {(time.perf_counter() - started) / tally.queries * 1000:.1f} ms a query")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
