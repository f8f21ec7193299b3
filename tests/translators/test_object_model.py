"""The executor follows a class or a callable only where it models all that Python would do."""

import sys
from textwrap import dedent

import pytest

import acorn_db
from acorn_db.translators.capture.capture import capture
from tests.support.differential import assert_translates, translated

IMPORTS = """
import abc, collections, dataclasses, enum, functools, itertools, statistics, sys, typing
from collections import namedtuple
from dataclasses import dataclass
"""


def defined(source):
    """The `f` of a program that was typed at a prompt."""
    namespace = {"__name__": "__main__"}
    exec(compile(IMPORTS + dedent(source), "<stdin>", "exec"), namespace)
    return namespace["f"]


FOLLOWED = {
    "an attribute hides a method": """
        class C:
            def __init__(self): self.of = self.negated
            def of(self, n): return n
            def negated(self, n): return -n
        c = C()
        f = lambda n: c.of(n) + 2 * C.of(c, n)
    """,
    "an attribute hides neither a property nor a special method": """
        class C:
            size = property(lambda self: 1)
            def __call__(self, n): return n
        c = C()
        vars(c).update(size=50, __call__=abs)
        f = lambda n: c(n) + c.size
    """,
    "in gives a bool": """
        class C:
            def __contains__(self, n): return n % 5
        c = C()
        f = lambda n: (n in c) + 1
    """,
    "truth comes from the length": """
        @dataclass
        class C:
            size: int
            def __len__(self): return abs(self.size) % 3
        f = lambda n: 1 if C(n) else 2
    """,
    "a subclass hides a field of a named tuple": """
        class C(namedtuple("C", "x y")):
            x = 7
        f = lambda n: C(n, n).x + C(n, 1)[0]
    """,
    "methods of a named tuple": """
        class C(typing.NamedTuple):
            x: int
            def twice(self): return self.x * 2
            @classmethod
            def after(cls, n): return cls(n + 1)
        f = lambda n: C.after(n).twice()
    """,
    "an abstract base and slots": """
        class A(abc.ABC):
            __slots__ = ()
            STEP = 3
            @abc.abstractmethod
            def of(self, n): ...
            def after(self, n): return self.of(n) + self.STEP
        class B(A):
            __slots__ = ("rate",)
            def of(self, n): return n * self.rate
        b = B()
        b.rate = 2
        f = lambda n: b.after(n) + isinstance(b, A)
    """,
    "an enum with methods and attributes": """
        class Size(enum.Enum):
            SMALL, LARGE = (1, 5), (2, 9)
            def __init__(self, rank, price): self.price = price
            def cost(self, n): return self.price * n
        f = lambda n: (Size.SMALL if n < 3 else Size.LARGE).cost(n) + sum(size.price for size in Size)
    """,
    "a wrapper of the user's": """
        @functools.wraps(statistics.mean)
        def wrapper(n): return n + 1
        f = lambda n: wrapper(n)
    """,
    "a library's wrapper that has copied a name": """
        largest = functools.wraps(statistics.median)(functools.partial(max))
        f = lambda n: largest([n, 1, 2])
    """,
    "lru_cache on an int": """
        @functools.cache
        def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
        f = lambda n: fib(5) + n
    """,
    "the class as an attribute": "f = lambda n: n + (n.__class__ is int)",
    "pow without a modulus": """
        def f(n):
            try: return pow(n, 2, None) if n == 3 else n
            except TypeError: return -1
    """,
    "a dict that is half updated": """
        def f(n):
            made = {}
            try: made.update([("a", 1), (n,) if n == 3 else ("b", n)])
            except ValueError: pass
            return len(made)
    """,
    "an index into an empty list": """
        def f(n):
            try: return [][n]
            except IndexError: return -1
    """,
}


@pytest.mark.parametrize("name", FOLLOWED)
def test_what_is_modelled_agrees_with_cpython(name):
    assert_translates(defined(FOLLOWED[name]), ["int"], "bigint")


REFUSED = {
    "has the metaclass M": "class M(type): pass\nclass C(metaclass=M): x = 1\nc = C()\nf = lambda n: c.x + n",
    "inherits from dict": "class C(dict):\n def __missing__(self, k): return 3\nc = C()\nf = lambda n: c[n]",
    "its own `__getattribute__`": """
        class C:
            x = 1
            def __getattribute__(self, name): return object.__getattribute__(self, name)
        c = C()
        f = lambda n: c.x + n
    """,
    "`C.x` is a Counting": """
        class Counting:
            def __get__(self, instance, owner): return 1
        class C: x = Counting()
        f = lambda n: C.x + n
    """,
    "its own `__setattr__`": """
        @dataclass
        class C:
            x: int
            def __setattr__(self, name, value): object.__setattr__(self, name, -value)
        f = lambda n: C(n).x
    """,
    "its own `__new__`": """
        class C(namedtuple("C", "x")):
            def __new__(cls, x): return super().__new__(cls, -x)
        f = lambda n: C(n).x
    """,
    "its own `__init__`": """
        @dataclass(init=False)
        class C:
            x: int
            def __init__(self, x): self.x = -x
        f = lambda n: list(map(C, [1]))[0].x + n
    """,
    "its own `__eq__`": """
        class C(namedtuple("C", "x")):
            def __eq__(self, other): return True
        f = lambda n: int(C(n) != C(1))
    """,
    "does not just store": "@dataclass\nclass C:\n x: dataclasses.InitVar[int] = 3\nf = lambda n: C(n).x",
    "may ask the subclass D": """
        class C:
            def __add__(self, other): return 1
        class D(C):
            def __radd__(self, other): return 2
        c, d = C(), D()
        f = lambda n: c + d + n
    """,
    "returns NotImplemented": """
        class C:
            def __eq__(self, other): return NotImplemented
        c = C()
        f = lambda n: 1 if c == n else 0
    """,
    "returns no bool": "class C:\n def __bool__(self): return 1\nc = C()\nf = lambda n: n if c else 0",
    "compares in a way of its own": """
        class C:
            def __eq__(self, other): return False
        c = C()
        f = lambda n: n + (c in [c])
    """,
    "makes members as it goes": """
        class Base(enum.Enum):
            @classmethod
            def _missing_(cls, value): return cls.A
        class C(Base): A = 1
        f = lambda n: C(n).value
    """,
    "from the class alone": """
        class M(type):
            def __instancecheck__(cls, instance): return True
        class C(metaclass=M): pass
        f = lambda n: int(isinstance(n, (C,)))
    """,
    "for a list depends on earlier calls": "g = functools.cache(lambda xs: xs[0])\nf = lambda n: g([n])",
    "for a float depends on earlier calls": "g = functools.cache(lambda x: x)\nf = lambda n: int(g(n * 0.0))",
    "shares a result": "g = functools.cache(lambda n: [n])\nf = lambda n: g(n).pop()",
    "making this OSError": """
        def f(n):
            try: raise OSError(2, "gone")
            except FileNotFoundError: return 1
            except OSError: return n
    """,
    "`is` on a container": "def f(n):\n xs = [n]\n return int([xs for _ in str(n)][0] is xs)",
    "sys.argv": "f = lambda n: len(sys.argv) + n",
    "changes under its iterator": """
        def f(n):
            made = {"a": n}
            keys = iter(made.keys())
            made["b"] = 1
            return len(list(keys))
    """,
    "changes what it loops over": """
        def f(n):
            made = {"a": n, "b": 1}
            return len(max(made, key=lambda key: made.pop(key)))
    """,
    "reads what it changes": "def f(n):\n made = {n, 1}\n made.update(x + 9 for x in made)\n return len(made)",
}


@pytest.mark.parametrize("reason", REFUSED)
def test_what_is_not_modelled_is_refused_by_name(reason):
    assert reason in translated(defined(REFUSED[reason]), ["int"], "bigint").reason


def test_wrappers_in_a_module_are_refused(tmp_path, monkeypatch):
    source = """
        class C:
            @functools.cached_property
            def rate(self): return 2
        c = C()
        @functools.singledispatch
        def size(value): return 0
        size.register(int, lambda value: 1)
    """
    (tmp_path / "wrapped.py").write_text(IMPORTS + dedent(source))
    monkeypatch.syspath_prepend(tmp_path)
    import wrapped

    try:
        assert "cached_property" in translated(lambda n: wrapped.c.rate * n, ["int"], "bigint").reason
        assert "wrapped.size" in translated(lambda n: wrapped.size(n), ["int"], "bigint").reason
    finally:
        del sys.modules["wrapped"]


def test_lru_cache_keeps_a_lone_int_apart_from_its_equals():
    """The executor relies on this."""
    kind = defined("f = functools.cache(type)")
    assert [kind(1.0), kind(1)] == [float, int]
    kind.cache_clear()
    assert [kind(True), kind(1)] == [bool, int]


def test_the_copy_of_an_enum_has_its_members_attributes():
    assert capture(defined(FOLLOWED["an enum with methods and attributes"])).function(1) == 19


def test_verify_reads_the_attribute_that_hides_a_method():
    function = defined(FOLLOWED["an attribute hides a method"])
    assert acorn_db.verify(function, "n", ["smallint"], "int").status == "proved"
    assert acorn_db.verify(function, "3 * n", ["smallint"], "int").status != "proved"
