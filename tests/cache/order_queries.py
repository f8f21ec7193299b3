"""Checks that frames which depend on an order are repeatable: `python -m tests.cache.order_queries SEED QUERIES`.

A frame is collected once on one thread without the cache. Each query then asks something of that frame, in the same
session, on several threads, or with the cache, and must agree with those rows. Each seed is an episode of about 150
queries. It ends at its first difference, which is printed as a short program over `order_frames.write_tables`.
"""

import itertools
import random
import re
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from unittest import mock

from acorn_db.errors import PySparkNotImplementedError
from acorn_db.sql import SparkSession
from acorn_db.sql import functions as F
from tests.cache import order_frames as frames
from tests.cache.order_frames import Frame, step
from tests.cache.query_shapes import UDFS
from tests.cache.random_queries import ANYTHING_PAYS

EPISODE = 150
THREADS = 4
MAX_STEPS = 8
MAX_SHRINKING_RUNS = 25

IN_ORDER = {
    "A.collect()": lambda rows: rows,
    "list(A.toLocalIterator())": lambda rows: rows,
    "A.select('n').collect()": lambda rows: [row[3:] for row in rows],
    "A.select('k', 'g').collect()": lambda rows: [row[:2] for row in rows],
    "A.filter('v >= 2').collect()": lambda rows: [row for row in rows if row[2] is not None and row[2] >= 2],
    "A.filter('k = 1').select('n').collect()": lambda rows: [row[3:] for row in rows if row[0] == 1],
    "A.filter('n % 2 = 0').collect()": lambda rows: [row for row in rows if row[3] % 2 == 0],
    "A.limit(5).collect() + A.offset(5).limit(9).collect() + A.offset(14).collect()": lambda rows: rows,
}
"""Actions, each with what it must give for a frame's rows. These keep the order of a sorted frame."""
IN_ANY_ORDER = {
    "[(A.count(),)]": lambda rows: [(len(rows),)],
    "A.agg(F.sum('n')).collect()": lambda rows: [(sum(row[3] for row in rows) if rows else None,)],
    "A.groupBy('k').count().collect()": lambda rows: list(Counter(row[0] for row in rows).items()),
    "A.select('n').union(A.select('v')).collect()": lambda rows: [(row[at],) for row in rows for at in (3, 2)],
    "A.filter(F.rand(1) < 0.5).collect() + A.filter(F.rand(1) >= 0.5).collect()": lambda rows: rows,
    "[row for part in A.randomSplit([1.0, 1.0], 3) for row in part.collect()]": lambda rows: rows,
}
EXPECTED = IN_ORDER | IN_ANY_ORDER
SLICES = ["A.take(4)", "A.tail(4)"]
"""Without a sort these may give any rows, but the same ones each time."""
COLLECT = "A.collect()"


@dataclass(frozen=True)
class Event:
    session: str
    """`plain` has one thread and no cache, `threaded` has several and no cache, and `cached` has the cache."""
    action: str
    frame: Frame
    anew: bool = False
    """Whether the frame is written again, where else the session's earlier objects serve."""

    @property
    def is_query(self):
        return self.action in EXPECTED or self.action in SLICES


@dataclass(frozen=True)
class Settings:
    """Those of the session with the cache."""

    admission: str
    anything_pays: bool
    threads: int
    translate: str


@dataclass
class Tally:
    queries: int = 0
    frames: int = 0
    with_cache: int = 0
    hits: int = 0
    refusals: Counter = field(default_factory=Counter)

    def __str__(self):
        summary = f"{self.queries} queries of {self.frames} frames, {self.with_cache} with the cache, {self.hits} hit"
        return "\n".join([summary, *(f"refused {count} times: {text}" for text, count in self.refusals.most_common())])


def episode(seed):
    rng = random.Random(seed)
    admission = "always" if seed % 4 == 1 else "auto"
    settings = Settings(admission, seed % 8 == 3, rng.choice([1, THREADS]), rng.choice(["auto", "always"]))
    events, known = [], [step(rng, frames.SOURCES) for _ in range(3)]
    while len(events) < EPISODE:
        events += _story(rng, known)
    return settings, events


def _story(rng, known):
    """Queries of one new frame, among others that fill the cache with its inputs. Adds its steps to `known`."""
    small = [frame for frame in known if len(frame.steps()) <= MAX_STEPS // 2]
    base = rng.choice(small) if rng.random() < 0.6 else step(rng, frames.SOURCES)
    for _ in range(rng.choice([0, 1, 1, 2])):
        base = _plain_step(rng, base, small)
    frame = step(rng, frames.ORDER_DEPENDENT, base)
    while len(frame.steps()) < MAX_STEPS and rng.random() < 0.4:
        frame = _plain_step(rng, frame, small) if rng.random() < 0.5 else step(rng, frames.ORDER_DEPENDENT, frame)

    events = [_query(rng, frame, session) for session in ("plain", "threaded", "cached")]
    events += [Event("threaded", COLLECT, frame), Event("cached", COLLECT, frame)]
    events += _distractions(rng, frame)
    events.append(_query(rng, rng.choice(known), "cached"))
    rng.shuffle(events)
    events.append(Event("cached", COLLECT, frame, anew=True))
    if len(frame.steps()) <= 3 and rng.random() < 0.2:
        events += _loop(rng, frame)
    known += frame.steps()
    return events


def _plain_step(rng, frame, others):
    chance = rng.random()
    if chance < 0.06:
        return step(rng, frames.CHECKPOINTS, frame)
    if chance < 0.6:
        return step(rng, frames.PLAIN, frame)
    other = rng.choice([frame, step(rng, frames.ROW_BY_ROW, frame), rng.choice(others)])
    return step(rng, frames.OF_TWO, *rng.sample([frame, other], 2))


def _distractions(rng, frame):
    """What must not change `frame`: its inputs in other orders, its unions the other way round, and `cache()`."""
    steps = frame.steps()
    others = [step(rng, frames.REORDERING, rng.choice(steps[:-1]))]
    others += [each.over(*reversed(each.inputs)) for each in steps if each.text == "A.union(B)"]
    events = [Event("cached", COLLECT, other) for other in others for _ in range(rng.choice([1, 2]))]
    if rng.random() < 0.2:
        events.insert(0, Event("cached", "A.cache().count()", rng.choice(steps + others)))
    if rng.random() < 0.15:
        events.append(Event("cached", rng.choice(["spark.catalog.clearCache()", "spark.acorn.cache.clear()"]), frame))
    return events


def _loop(rng, state):
    body = [step(rng, frames.PLAIN), step(rng, frames.ORDER_DEPENDENT)]
    for _ in range(3):
        for each in body:
            state = each.over(state)
        yield _query(rng, state, "cached")
    yield Event("cached", COLLECT, state)


def _query(rng, frame, session):
    return Event(session, rng.choice([*EXPECTED, *SLICES]), frame, anew=rng.random() < 0.3)


class Difference(Exception):
    pass


class Session:
    """A SparkSession that runs the text of frames and actions."""

    def __init__(self, names, admission, threads, translate):
        conf = {"spark.acorn.cache.admission": admission, "spark.acorn.udf.translate": translate}
        self.spark = SparkSession.builder.config(map=conf).create()
        self.spark._engine._backend._connection.execute(f"SET threads = {threads}")
        self.spark.udf.register("is_big", *UDFS["big"])
        self.spark.udf.register("bucket", *UDFS["bucket"])
        self._names = names | {"spark": self.spark, "F": F}
        self._built = {}

    def run(self, action, frame, anew=False):
        built = {} if anew else self._built
        for each in frame.steps():
            if each not in built:
                built[each] = eval(each.text, self._names | dict(zip("AB", map(built.get, each.inputs), strict=False)))
        return eval(action, self._names | {"A": built[frame]})


class Trial:
    """Three sessions over one folder."""

    def __init__(self, names, settings, tally):
        self._tally, self._answers = tally, {}
        self._sessions = {
            "plain": Session(names, "never", 1, "auto"),
            "threaded": Session(names, "never", THREADS, "auto"),
            "cached": Session(names, settings.admission, settings.threads, settings.translate),
        }

    def close(self):
        for session in self._sessions.values():
            session.spark.stop()

    def play(self, event):
        session = self._sessions[event.session]
        try:
            got = session.run(event.action, event.frame, event.anew)
        except PySparkNotImplementedError as refusal:
            if not self._is_refused(event):
                raise
            self._tally.refusals[f"{refusal!s:.150}"] += 1
            return
        if not event.is_query:
            return
        self._tally.queries += 1
        if event.session == "cached":
            self._tally.with_cache += 1
            self._tally.hits += bool(session.spark.acorn.last_query.cache_hits)
        in_order = event.frame.is_sorted and event.action not in IN_ANY_ORDER
        _compare(self._expected(event), list(map(tuple, got)), in_order)

    def _is_refused(self, event):
        try:
            self._sessions["plain"].run(event.action, event.frame)
        except PySparkNotImplementedError:
            return True
        return False

    def _expected(self, event):
        if event.action in SLICES:
            return self._first_answer(event.action, event.frame)
        return EXPECTED[event.action](self._first_answer(COLLECT, event.frame))

    def _first_answer(self, action, frame):
        if (action, frame) not in self._answers:
            self._answers[action, frame] = list(map(tuple, self._sessions["plain"].run(action, frame)))
            self._tally.frames += action == COLLECT
        return self._answers[action, frame]


def _compare(expected, got, in_order):
    missing, extra = list(Counter(expected) - Counter(got)), list(Counter(got) - Counter(expected))
    if missing or extra:
        raise Difference(f"{len(got)} rows for {len(expected)}, without {missing[:3]}, with {extra[:3]}")
    if in_order and expected != got:
        at = next(at for at, row in enumerate(got) if row != expected[at])
        raise Difference(f"the same rows, but from row {at} on {got[at : at + 3]} for {expected[at : at + 3]}")


def failure(names, settings, events, tally):
    """The events up to the one that failed, and its exception. None if all went well."""
    with ExitStack() as stack:
        if settings.anything_pays:
            for module, constants in ANYTHING_PAYS.items():
                stack.enter_context(mock.patch.multiple(module, **constants))
        trial = Trial(names, settings, tally)
        stack.callback(trial.close)
        for count, event in enumerate(events, 1):
            try:
                trial.play(event)
            except Exception as error:
                return events[:count], error
    return None


def shrunk(names, settings, events, error):
    """Fewer events and steps that fail in the same way, as far as a few more runs find them."""
    candidates = _smaller(events)
    for _ in range(MAX_SHRINKING_RUNS):
        if (fewer := next(candidates, None)) is None:
            break
        # The last query is repeated, as a race is not lost every time.
        found = failure(names, settings, fewer + fewer[-1:] * 2, Tally())
        if found and type(found[1]) is type(error):
            events, error = found[0][: len(fewer)], found[1]
            candidates = _smaller(events)
    return events, error


def _smaller(events):
    *before, last = events
    steps = last.frame.steps()
    if before:
        yield [last]
    sources = {each for each in steps if not each.inputs}
    related = [e for e in before if e.session == last.session and sources.intersection(e.frame.steps())]
    if 0 < len(related) < len(before):
        yield [*related, last]
    if len(before) > 1:
        size = len(before) // 2 if len(before) > 4 else 1
        for start in range(0, len(before), size):
            yield [*before[:start], *before[start + size :], last]
    for each in reversed(steps):
        for child in dict.fromkeys(each.inputs):
            yield [replace(event, frame=event.frame.without(each, child)) for event in events]


def program(events):
    """`events` as lines of Python, each action with the session that runs it."""
    names, lines = {}, []

    def spelt(text, inputs):
        return re.sub(r"\b[AB]\b", lambda found: names[inputs["AB".index(found[0])]], text)

    for event in events:
        for each in event.frame.steps():
            if each not in names:
                names[each] = f"f{len(names)}"
                lines.append(f"{names[each]} = {spelt(each.text, each.inputs)}")
        remark = f"{event.session}, written anew" if event.anew else event.session
        lines.append(f"{spelt(event.action, [event.frame])}  # {remark}")
    return "\n".join(lines)


def difference(seed, tally):
    """A reproduction of the first difference in an episode, or None."""
    settings, events = episode(seed)
    with tempfile.TemporaryDirectory() as folder:
        names = {"folder": folder, "local_rows": frames.write_tables(Path(folder), seed)}
        if not (found := failure(names, settings, events, tally)):
            return None
        events, error = shrunk(names, settings, *found)
    return f"seed {seed}, {settings}\n{program(events)}\n{type(error).__name__}: {error!s:.500}"


def differences(first_seed, queries, tally):
    """A reproduction for each episode that fails, until `tally` has counted that many queries."""
    for seed in itertools.count(first_seed):
        if tally.queries >= queries:
            return
        if text := difference(seed, tally):
            yield text


def main(first_seed, queries):
    tally, started, failures = Tally(), time.process_time(), 0
    for text in differences(first_seed, queries, tally):
        print(text, end="\n\n", flush=True)
        failures += 1
    milliseconds = (time.process_time() - started) / tally.queries * 1000
    print(f"{tally}\n{failures} differences, {milliseconds:.1f} ms of processor time a query")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
