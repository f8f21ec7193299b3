"""Capturing a function: its copy, its key and its purity."""

import collections
import dataclasses
import datetime
import decimal
import functools
import importlib
import json
import math
import os
import re
import subprocess
import sys
import textwrap
import threading
import types

import numpy as np
import pytest

from acorn_db.datatypes.row import Row
from acorn_db.errors import PySparkPicklingError, PySparkTypeError
from acorn_db.translators.capture.capture import capture, is_user_code, pure

PRELUDE = """
import bisect, calendar, collections, dataclasses, datetime, decimal, enum, fractions, functools, hashlib, heapq
import itertools, json, logging, math, operator, os, random, re, statistics, string, time, typing, urllib.parse
import uuid, zlib, zoneinfo
import numpy as np
from acorn_db.datatypes.row import Row
from acorn_db.translators.capture.capture import pure
"""


def script(source, file="script.py"):
    """The globals of a user's script."""
    namespace = {"__name__": "__main__"}
    exec(compile(PRELUDE + textwrap.dedent(source), file, "exec"), namespace)
    return namespace


def captured(source):
    return capture(script(source)["f"])


@pytest.fixture
def user_module(tmp_path, monkeypatch):
    def load(source):
        (tmp_path / "pricing.py").write_text(textwrap.dedent(source))
        importlib.invalidate_caches()
        return importlib.import_module("pricing")

    monkeypatch.syspath_prepend(tmp_path)
    yield load
    sys.modules.pop("pricing", None)


class Broadcast:
    _shared_with_udfs = True

    def __init__(self, value):
        self.value = value


def test_the_copy_sees_no_later_change_and_hides_its_own():
    user = script("rate = 2\nseen = []\ndef f(x):\n    seen.append(x)\n    return x * rate, len(seen)")
    copy = capture(user["f"]).function
    user["rate"] = 3
    assert [copy(5), copy(5)] == [(10, 1), (10, 2)]
    assert user["seen"] == []


def test_a_class_is_copied_and_the_original_is_left_alone():
    user = script("""
        rate = 2
        class Scale:
            offset = 1
            def __call__(self, x): return x * rate + self.offset
        f = Scale()
    """)
    copy = capture(user["f"]).function
    user["rate"], user["Scale"].offset = 10, 0
    assert (copy(1), user["f"](1)) == (3, 10)


PRICING = """
    import functools
    RATE = 2
    def price(x): return x * RATE
    @functools.lru_cache
    def power(n): return RATE * power(n - 1) if n else 1
    class Till:
        def total(self, x): return price(x)
"""


@pytest.mark.parametrize(
    "pick",
    [
        lambda module: module.price,
        lambda module: lambda x: module.price(x),
        lambda module: lambda x: x * module.RATE,
        lambda module: lambda x: (lambda m: m.RATE)(module) * x,
        lambda module: module.power,
        lambda module: module.Till().total,
    ],
)
def test_the_users_own_modules_are_copied_by_value(user_module, pick):
    module = user_module(PRICING)
    before = capture(pick(module))
    assert before.pure
    assert before.key == capture(pick(module)).key
    module.RATE = 3
    after = capture(pick(module))
    assert (before.function(1), after.function(1)) == (2, 3)
    assert before.key != after.key


def test_copied_classes_keep_working(user_module):
    module = user_module("""
        import abc, dataclasses, enum, typing
        class TooBig(ValueError): pass
        class Size(enum.Enum):
            S = 1
            L = 9
            def doubled(self): return 2 * self.value
        class Span(typing.NamedTuple):
            low: int
            high: int = 9
        class Shape(abc.ABC):
            @abc.abstractmethod
            def area(self): ...
        @dataclasses.dataclass(frozen=True, slots=True)
        class Square(Shape):
            side: int
            def area(self): return self.side**2
        NAMES, UNIT = {Size.S: "small"}, Square(1)
        def describe(n):
            try:
                if n > Span(0).high: raise TooBig(n)
            except TooBig:
                return None
            square = dataclasses.replace(UNIT, side=Size(n).doubled())
            return NAMES.get(Size(n)), square.area(), isinstance(square, Shape), dataclasses.asdict(square)
    """)
    result = capture(module.describe)
    assert result.impurity is None
    assert result.function.__globals__["Shape"] is not module.Shape
    assert [result.function(n) for n in (1, 9, 10)] == [module.describe(n) for n in (1, 9, 10)]


def test_a_module_that_cannot_be_copied_is_referred_to_as_in_spark(user_module):
    module = user_module("import threading\nLOCK = threading.Lock()\ndef busy(x): return LOCK.locked()")
    result = capture(module.busy)
    assert result.function is module.busy
    assert not result.pure
    assert result.key != capture(module.busy).key


def test_copies_do_not_draw_the_same_random_numbers(user_module):
    module = user_module("from random import random\ndef draw(): return random()")
    assert capture(module.draw).function() != capture(module.draw).function()


def test_globals_that_are_found_by_computed_names_stay_within_reach(user_module):
    module = user_module("RATE = 2\ndef setting(name): return globals()[name]")
    assert capture(module.setting).function("RATE") == 2
    assert capture(lambda name: getattr(module, name)).function("RATE") == 2


def test_an_import_in_the_body_is_pure_unless_it_shows_live_data(user_module):
    user_module("RATE = 2\ndef double(x): return 2 * x\ndef price(x): return RATE * x")
    assert captured("def f(x):\n    from pricing import double\n    return double(x)").pure
    assert "RATE" in captured("def f(x):\n    from pricing import price\n    return price(x)").impurity


def test_what_spark_cannot_pickle_is_an_error_that_names_the_cause():
    lock = threading.Lock()
    with pytest.raises(PySparkPicklingError, match=r"Could not serialize object: TypeError: .*lock"):
        capture(lambda x: lock.locked())


def test_a_broadcast_is_shared_and_keyed_by_its_value():
    def reader(broadcast):
        return capture(lambda x: (broadcast, broadcast.value.get(x)))

    rates = Broadcast({"a": 1})
    assert reader(rates).function("a") == (rates, 1)
    assert reader(rates).pure
    assert reader(rates).key == reader(Broadcast({"a": 1})).key != reader(Broadcast({"a": 2})).key
    assert not capture(lambda x: rates.value.pop(x)).pure


def test_instances_in_a_broadcast_still_belong_to_their_class():
    @dataclasses.dataclass
    class Rate:
        percent: int

    rate = Broadcast(Rate(5))
    assert capture(lambda: isinstance(rate.value, Rate) and rate.value == Rate(5)).function()


def test_the_key_describes_the_state_that_the_copy_really_has(tmp_path):
    source = f"""
        class Model:
            def __getstate__(self): return {{"path": {str(tmp_path / "weight")!r}}}
            def __setstate__(self, state):
                with open(state["path"]) as file: self.weight = file.read()
            def __call__(self): return self.weight
        f = pure(Model)()
    """
    keys = set()
    for weight in "12":
        (tmp_path / "weight").write_text(weight)
        keys.add(captured(source).key)
    assert len(keys) == 2


def test_names_and_locations():
    user = script("""
        def logged(function):
            @functools.wraps(function)
            def wrapper(x): return function(x)
            return wrapper
        def plain(x, y=0): return x
        class Scale:
            def __call__(self, x): return x
            def apply(self, x): return x
        functions = [lambda x: x, plain, logged(plain), functools.partial(plain, y=1), Scale(), Scale().apply]
        functions += [functools.cache(plain), math.sqrt]
    """)
    first = user["logged"].__code__.co_firstlineno
    found = [(each.name, each.location and each.location.line - first) for each in map(capture, user["functions"])]
    assert found == [
        *[("<lambda>", 8), ("plain", 4), ("plain", 4), ("partial", 4)],
        *[("Scale", 6), ("apply", 7), ("plain", 4), ("sqrt", None)],
    ]
    assert capture(user["plain"]).location.file == "script.py"


def test_user_code_is_told_from_libraries():
    theirs = [math, os.path, json.loads, len, dict, decimal.Decimal, np, np.isscalar, pytest.fixture, Row, capture]
    theirs += [collections.Counter, datetime.date, os.path.join, functools.singledispatch(script), 1]
    assert [obj for obj in theirs if is_user_code(obj)] == []
    assert all(map(is_user_code, [script, Broadcast, lambda: 0, types.ModuleType("scratch")]))


VALUES = """
    1; 1.0; True; 0; 0.0; -0.0; False; None; "1"; b"1"; 1j; 10**5000; float("nan"); "\\ud800"; (); []; {}; set()
    (1,); [1]; {1}; frozenset({1}); [1.0]; [[1], 2]; [[1, 2]]; ("a", "b"); ("ab",); {1: 2}; {1: 2.0}; {2: 1}
    {1: 1, 2: 2}; {2: 2, 1: 1}; {(1, 2), (3,)}; {(1,), (2, 3)}; {"a", "b", "c", None}; range(3); range(4)
    bytearray(b"1"); decimal.Decimal("1.0"); decimal.Decimal("1.00"); fractions.Fraction(1, 3); uuid.UUID(int=1)
    datetime.date(2020, 1, 1); datetime.datetime(2020, 1, 1); datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)
    datetime.timedelta(1); zoneinfo.ZoneInfo("Asia/Tokyo"); zoneinfo.ZoneInfo("Asia/Seoul")
    re.compile("a"); re.compile("a", re.I); re.compile("b"); re.compile("a").match; re.compile("a").search; re.I; re.M
    np.array([1, 2]); np.array([1, 3]); np.array([1.0, 2.0]); np.array([[1, 2]]); np.int32(1); np.float64(1)
    np.arange(5000); np.arange(5000) % 4999; np.sqrt; np.mean; np.isscalar; math.sqrt; math.exp; str.lower; str.upper
    collections.Counter("a"); collections.OrderedDict(a=1); collections.deque([1]); {"a": 1}.get; {"a": 2}.get
    Row(a=1); Row(b=1); Row(a=2); Row; Pair(1, 2); Pair(1, 3); Pair; Box(1); Box(2); Box; Slim(1); Slim(2)
    Color.RED; Color.BLUE; {Color.RED, Color.BLUE}; Color; Level.LOW; Table(a=1); Table(a=2); Table(a=1).get
    operator.itemgetter(0); operator.itemgetter(1); functools.partial(max, 1); functools.partial(max, 2)
    functools.partial(max, key=abs); lambda: 1; lambda: 1.0; lambda x=1: x; lambda x=2: x; lambda *, x=1: x; cycle
"""
CLASSES = """
class Pair(typing.NamedTuple):
    a: int
    b: int = 0
@dataclasses.dataclass(frozen=True, order=True)
class Box:
    size: int
    tags: list = dataclasses.field(default_factory=list)
class Slim:
    __slots__ = ("size",)
    def __init__(self, size): self.size = size
class Color(enum.Enum):
    RED = 1
    BLUE = 2
class Level(enum.IntEnum):
    LOW = 1
class Table(dict): pass
cycle = [1]
cycle.append(cycle)
"""
EXPRESSIONS = [value.strip() for line in VALUES.strip().splitlines() for value in line.split(";")]
HOLDERS = CLASSES + f"functions = [(lambda v: lambda: v)(v) for v in [{', '.join(EXPRESSIONS)}]]"


def test_every_value_is_pure_and_has_a_key_of_its_own():
    results = dict(zip(EXPRESSIONS, map(capture, script(HOLDERS)["functions"]), strict=True))
    assert {value: result.impurity for value, result in results.items() if not result.pure} == {}
    keys = collections.Counter(result.key for result in results.values())
    assert [value for value, result in results.items() if keys[result.key] > 1] == []


def test_keys_are_the_same_in_another_process():
    program = f"{PRELUDE}{HOLDERS}\nfrom acorn_db.translators.capture.capture import capture\n"
    program += "for f in functions: print(capture(f).key)"
    here = [capture(function).key for function in script(HOLDERS)["functions"]]
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        there = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True).split()
        assert [value for value, a, b in zip(EXPRESSIONS, here, there, strict=True) if a != b] == []


@pytest.mark.parametrize(
    "template",
    [
        "f = lambda x: x + @",
        "f = lambda x: x in {@, 'a'}",
        "f = lambda x: x[@:]",
        "f = lambda xs: [x + @ for x in xs]",
        "K = @\nf = lambda xs: [(lambda: K)() for x in xs]",
        "def g(): return @\ndef f(n): return f(n - 1) if n else g()",
        "def g(): return g.k\ng.k = @\nf = lambda: g()",
        "def g(): pass\ng.__name__ = 'g@'\nf = lambda: g.__name__",
        "class C:\n    k = @\nf = lambda: C.k",
        "K = @\nclass C:\n    def __init__(self): self.k = K\nf = lambda: C().k",
        "class C:\n    def __init__(self): self.k = @\nc = C()\nc.k = 0\nf = lambda: type(c)().k",
        "class B:\n    @property\n    def k(self): return @\nclass C(B): pass\nc = C()\nf = lambda: c.k",
        "class E(enum.Enum):\n    A = @\nf = lambda x: E(x).name",
        "@dataclasses.dataclass\nclass C:\n    k: list = dataclasses.field(default_factory=lambda: [@])\nf = C",
        "P = collections.namedtuple('P', 'a', defaults=[@])\nf = lambda: P()",
        "K = @\n@pure\ndef f():\n    class Local:\n        k = K\n    return Local.k",
        "K = @\ng = pure(lambda: time.time() * K)\nf = lambda: g()",
    ],
)
def test_the_key_covers_all_that_is_reachable(template):
    def variant(value):
        return captured(re.sub(r"@(?![a-z])", value, template))

    assert variant("1").pure
    assert variant("1").key == variant("1").key != variant("2").key


def test_the_key_ignores_place_and_what_is_not_reached():
    one = script("unused = 1\ndef f(x):\n    y = x + 1\n    return y", "one.py")["f"]
    two = script("\n\nunused = 2\ndef g(x):\n    z = x + 1\n    return z", "two.py")["g"]
    assert capture(one).key == capture(two).key


def test_parameter_names_are_in_the_key_because_calls_may_use_them():
    assert capture(lambda a, b: a - b).key != capture(lambda b, a: b - a).key


PURE = [
    "f = lambda p: p.id + len(p.open) + p.hash",
    "f = lambda s: re.sub('a', 'b', s).strip(string.digits) + json.dumps(s) + urllib.parse.quote(s)",
    "f = lambda b: (hashlib.sha256(b).hexdigest(), hashlib.md5(b), zlib.crc32(b), statistics.mean(b))",
    "f = lambda d: calendar.monthrange(d.year, d.month)",
    "from datetime import datetime as d\nf = lambda s: d.strptime(s, '%Y')",
    "from urllib.parse import urlsplit\nf = lambda s: urlsplit(s).netloc",
    "f = lambda s: os.path.basename(s)",
    "f = lambda x: Row(a=x)",
    "f = lambda p: getattr(p, 'age', None) if hasattr(p, 'age') else 0",
    "W = np.ones(3)\nf = lambda x: 1 / (1 + np.exp(-np.dot(W, x))) + np.linalg.norm(np.sort(x))",
    "def f(x):\n    import math\n    from decimal import Decimal\n    return Decimal(math.floor(x))",
    "def f(xs):\n    xs.sort()\n    heapq.heapify(xs)\n    return xs",
    "K = [1]\ndef f(xs):\n    out = []\n    for x in xs: out.append(x + K[0])\n    out += K\n    return out",
    "K = [1]\ndef f(x):\n    out = list(K)\n    out.append(x)\n    w = x.split()\n    w.sort()\n    return out, w",
    "K = {1: 2}\ndef f(xs):\n    n = collections.defaultdict(int)\n    for x in xs: n[K[x]] += 1\n    return n",
    "K = [1, 2]\ndef f(x):\n    total = 0\n    for k in K: total += k * x\n    return total",
    "K = [1, 5]\nf = lambda x: bisect.bisect(K, x)",
    "def f(x):\n    n = 0\n    def g():\n        nonlocal n\n        n += x\n    g()\n    return n",
    "class C:\n    def __init__(self): self.k = open(os.devnull).close()\n    def __call__(self): return 1\nf = C()",
    "class B:\n    def __init__(self): self.a = 1\nclass C(B):\n    def __init__(self): super().__init__()\nf = C",
    "f = str.upper",
    "f = pure(lambda x: print(x))",
    "f = pure(time.time)",
    "f = pure(functools.partial(os.getenv, 'HOME'))",
    "g = pure(lambda: os.environ)\nf = lambda: len(g())",
    "memo = collections.defaultdict(int)\n@pure\ndef g(x):\n    memo[x] += 0\nf = lambda x: g(x)",
    "class C:\n    def read(self): return input()\nf = pure(C().read)",
]


@pytest.mark.parametrize("source", PURE)
def test_pure(source):
    result = captured(source)
    assert (result.pure, result.impurity) == (True, None)
    assert result.key == captured(source).key


UNKNOWN = [
    ("f = lambda: time.time()", "time.time"),
    ("now = time.time\nf = lambda: now()", "time.time"),
    ("from datetime import datetime as d\nf = lambda: d.now()", "clock"),
    ("tick = datetime.date.today\nf = lambda: tick()", "clock"),
    ("f = lambda day: day.today()", "clock"),
    ("f = lambda day: getattr(day, 'today')()", "clock"),
    ("f = lambda day, name: getattr(day, name)()", "getattr"),
    ("f = lambda day: getattr(day, 'year') + getattr(day, day.name)", "getattr"),
    ("f = lambda day: list(map(getattr, [day], ['today']))", "getattr"),
    ("f = lambda day: operator.methodcaller('today')(day)", "methodcaller"),
    ("f = lambda: np.datetime64('now')", "time"),
    ("f = lambda: random.random()", "random.random"),
    ("from random import choice\nf = lambda xs: choice(xs)", "random"),
    ("f = lambda: np.random.rand()", "numpy.random"),
    ("def g(m): return m.random.rand()\nf = lambda: g(np)", "numpy.random"),
    ("rng = np.random.default_rng(1)\nf = lambda: rng.normal()", "Generator"),
    ("from numpy import loadtxt\nf = lambda p: loadtxt(p)", "loadtxt"),
    ("f = lambda s: s.sample(1)", "random"),
    ("f = lambda: uuid.uuid4()", "uuid4"),
    ("f = lambda: os.environ['HOME']", "os.environ"),
    ("f = lambda p: os.path.exists(p)", "exists"),
    ("f = lambda p: open(p).read()", "open"),
    ("f = lambda x: print(x)", "print"),
    ("f = lambda x: id(x)", "id"),
    ("f = lambda x: hash(x)", "hash"),
    ("f = lambda x: eval(x)", "eval"),
    ("f = lambda: decimal.getcontext().prec", "getcontext"),
    ("log = logging.getLogger('a')\nf = lambda x: log.warning(x)", "Logger"),
    ("import sqlglot\nf = lambda x: sqlglot.transpile(x)", "sqlglot"),
    ("def f():\n    import time\n    return time.time()", "time.time"),
    ("def f():\n    from os import getpid\n    return getpid()", "getpid"),
    ("def f():\n    import not_installed", "not_installed"),
    ("f = lambda xs: [random.random() for x in xs]", "random"),
    ("steps = {'a': [time.time]}\nf = lambda: steps['a'][0]()", "time.time"),
    ("f = lambda clock=time.time: clock()", "time.time"),
    ("f = functools.partial(lambda clock: clock(), time.time)", "time.time"),
    ("class C:\n    def __add__(self, x): return time.time()\nc = C()\nf = lambda x: c + x", "time.time"),
    ("class C:\n    def __init__(self): self.t = time.time()\nf = lambda: C().t", "time.time"),
    ("import contextlib\nf = contextlib.contextmanager(lambda x: x)", "contextmanager"),
    ("g = pure(lambda: 1)\nf = functools.wraps(g)(lambda: g() + time.time())", "time.time"),
    ("def h(): return time.time()\ng = pure(lambda: h())\nf = lambda: g() + h()", "time.time"),
]

STATEFUL = [
    ("n = 0\ndef f():\n    global n\n    n += 1", "global"),
    ("def make(n):\n    def f():\n        nonlocal n\n        n += 1\n    return f\nf = make(0)", "nonlocal"),
    ("seen = set()\nf = lambda x: seen.add(x)", "set with `add`"),
    ("seen = set()\nf = lambda xs: [seen.add(x) for x in xs]", "set with `add`"),
    ("add = set().add\nf = lambda x: add(x)", "`add`"),
    ("seen = []\nf = lambda x: list.append(seen, x)", "`append`"),
    ("seen = []\nf = lambda x: getattr(seen, 'append')(x)", "`append`"),
    ("def f(x, seen=[]): seen.append(x)", "`append`"),
    ("seen = []\ndef f(x):\n    out = [] if x else seen\n    out += [x]", "__iadd__"),
    ("seen = []\ndef f(xs):\n    out = []\n    for x in xs:\n        out.append(x)\n        out = seen", "`append`"),
    ("K = []\ndef f(x):\n    a = []\n    try:\n        a = K\n        1 / x\n    except Exception: a.pop()", "`pop`"),
    ("seen = []\ndef g(out): out.append(1)\nf = lambda: g(seen)", "`append`"),
    ("seen = []\ndef copy(): return seen\nf = lambda: copy().append(1)", "`append`"),
    ("seen = [[]]\nf = lambda: list(seen)[0].append(1)", "`append`"),
    ("K = []\ndef f():\n    a = []\n    def g():\n        nonlocal a\n        a = K\n    g()\n    a.pop()", "`pop`"),
    ("memo = {}\ndef f(x): memo[x] = len(memo)", "__setitem__"),
    ("memo = {1: 1}\ndef f(x): del memo[x]", "__delitem__"),
    ("heap = []\nf = lambda x: heapq.heappush(heap, x)", "heappush"),
    ("memo = {}\nf = lambda x: operator.setitem(memo, x, 1)", "setitem"),
    ("total = np.zeros(1)\nf = lambda x: np.add(total, x, out=total)", "ndarray"),
    ("total = np.zeros(1)\nf = lambda x: np.add(total, x, total)", "ndarray"),
    ("total = np.zeros(2)\ndef f(x):\n    view = total[:1]\n    view += x", "ndarray"),
    ("ids = iter([1, 2])\nf = lambda: next(ids)", "iterator"),
    ("ids = collections.defaultdict(int)\nf = lambda x: (ids[x], len(ids))", "defaultdict"),
    ("def f(): f.calls += 1\nf.calls = 0", "attribute"),
    ("class C:\n    n = 0\n    def __call__(self): self.n += 1\nf = C()", "attribute"),
    ("class C:\n    n = 0\n    def __init__(self): C.n += 1\nf = lambda: C()", "attribute"),
    ("class C:\n    def __init__(self, n): self.n = n\nc = C(0)\nf = lambda: c.__init__(c.n + 1)", "attribute"),
    ("class C:\n    all = []\n    def __init__(self): self.all.append(1)\nf = lambda: C()", "`append`"),
    ("class C:\n    def __call__(self): self.__dict__['n'] = 1\nf = C()", "__dict__"),
    ("rng = random.Random(1)\nf = lambda: rng.random()", "Random"),
]


@pytest.mark.parametrize(("source", "reason"), UNKNOWN + STATEFUL)
def test_impure(source, reason):
    result = captured(source)
    assert not result.pure
    assert reason in result.impurity


@pytest.mark.parametrize("source", [source for source, _ in STATEFUL])
def test_copies_that_may_drift_apart_never_share_a_key(source):
    function = script(source)["f"]
    assert capture(function).key != capture(function).key


def test_an_impure_function_without_state_keeps_its_key():
    assert captured("f = lambda: time.time()").key == captured("f = lambda: time.time()").key


def test_pure_goes_above_or_below_udf():
    class Udf:
        def __init__(self, func):
            self.func = func

        def __call__(self, *columns):
            return columns

    above, below = pure(Udf(lambda: input())), Udf(pure(lambda: input()))
    assert isinstance(above, Udf)
    assert capture(above.func).pure
    assert capture(below.func).pure
    with pytest.raises(PySparkTypeError, match="takes a function"):
        pure(3)
