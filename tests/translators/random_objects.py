"""Random classes and uses of sets, for the random functions to draw on.

Each gives definitions, and forms of expression by the class of their value. A form's holes are filled with expressions.
"""

PREAMBLE = """
import collections, dataclasses, enum, functools, typing

class Tripled:
    def __get__(self, instance, owner):
        return 3

class Stored:
    def __get__(self, instance, owner):
        return 4
    def __set__(self, instance, value):
        pass

class Meta(type):
    def __call__(cls, *args):
        return super().__call__(*reversed(args))
    def __instancecheck__(cls, instance):
        return True

def logged(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args) + 1
    return wrapper
"""
HEADS = {
    "plain": ["class C{bases}:", "    def __init__(self, x, y=2):", "        self.x, self.y = x, y"],
    "slots": [
        *("class C{bases}:", "    __slots__ = ('x', 'y')"),
        *("    def __init__(self, x, y=2):", "        self.x, self.y = x, y"),
    ],
    "dataclass": ["@dataclasses.dataclass({options})", "class C{bases}:", "    x: int", "    y: int = 2"],
    "namedtuple": ["class C(collections.namedtuple('C', 'x y', defaults=[2])):"],
    "typed": ["class C(typing.NamedTuple):", "    x: int", "    y: int = 2"],
    "enum": [
        *("class C({mixin}enum.Enum):", "    A = 1", "    B = 2", "    D = 7"),
        *("    x = property(lambda self: self.value)", "    y = property(lambda self: 2)"),
    ],
    "builtin": ["class C({builtin}):", "    x, y = 1, 2", "    def __missing__(self, key): return 5"],
}
MEMBERS = [
    *(f"def __{name}__(self, other): return {{anything}}" for name in "eq ne lt gt le contains getitem".split()),
    *(f"def __{name}__(self, other): return {{number}}" for name in "add radd iadd sub rsub mul call".split()),
    *(f"def __{name}__(self): return {{anything}}" for name in "bool len int index neg abs hash str repr".split()),
    *("def __bool__(self): return self.x > 1", "def __len__(self): return self.x", "def __str__(self): return 'c'"),
    *("def __repr__(self): return f'<{{self.x}}>'", "def __format__(self, spec): return {anything}"),
    *("def __iter__(self): yield self.y", "def __iter__(self): return [self.y]", "__hash__ = None"),
    *("def __getattr__(self, name): return 9 if name in ('z', 'w') else object.__getattribute__(self, name)",),
    *("def __getattribute__(self, name): return 8 if name == 'y' else object.__getattribute__(self, name)",),
    *("def __setattr__(self, name, value): object.__setattr__(self, name, value * 2 if name == 'x' else value)",),
    *("def __post_init__(self): object.__setattr__(self, 'y', 6)", "def count(self, other): return 11"),
    *("@classmethod\ndef _missing_(cls, value): return cls.A",),
]
Z = [
    *("@property\ndef z(self): return self.x + self.y",) * 3,
    *("z = 5", "z = Tripled()", "z = Stored()", "@functools.cached_property\ndef z(self): return self.x"),
    "@property\ndef z(self): raise AttributeError",
]
SCALE = [
    *("def scale(self, other): return self.x * other",) * 3,
    *("@staticmethod\ndef scale(other): return other + 1", "@classmethod\ndef scale(cls, other): return -other"),
    *("@logged\ndef scale(self, other): return other", "scale = functools.partial(max, 3)", "scale = abs"),
    "@functools.singledispatchmethod\ndef scale(self, other): return other",
    "scale = functools.partialmethod(lambda self, a, b: a - b, 1)",
]
SHADOWS = ["'scale', lambda other: other - 100", "'z', 50", "'__len__', lambda: 3", "'__call__', abs", "'w', 1"]
WRAPPERS = [
    *("", "@logged", "@functools.lru_cache", "@functools.cache", "@functools.lru_cache(typed=True)"),
    *("@functools.singledispatch", "@functools.wraps(abs)"),
]
ON_OBJECTS = {
    "int": [
        *("{object}.x", "{object}.y", "{object}.z", "{object}.scale({int})", "getattr({object}, 'z', 0)") * 2,
        *("getattr({object}, 'w', 0)", "helper({int})", "helper({any})", "C.z", "sum([{object}.x, {int}])"),
    ],
    "bool": [
        *("bool({object})", "isinstance({object}, C)", "isinstance({any}, C)", "hasattr({object}, 'z')"),
        *("({object} == {object})", "({object} != {object})", "({object} in [{object}])", "({object} != {int})"),
        *("({object} in {{{object}}})", "(type({object}) == C)", "callable({object})", "({object} is {object})"),
    ],
    "str": ["type({object}).__name__", "str(helper({any}))"],
}
THROUGH = {
    "lt": ("bool", ["({object} < {object})", "({int} > {object})", "(min({object}, {object}).x > 1)"]),
    "gt": ("bool", ["({object} > {object})", "({object} < {object})", "(max({object}, {object}).x > 1)"]),
    "le": ("bool", ["({object} <= {int})"]),
    "eq": ("bool", ["({object} == {int})", "({object} != {object})", "({int} in [{object}])"]),
    "ne": ("bool", ["({object} != {object})", "({int} != {object})"]),
    "contains": ("int", ["(({int} in {object}) + 1)", "(({int} not in {object}) + 1)"]),
    "getitem": ("int", ["{object}[{int}]"]),
    "missing": ("int", ["{object}[{int}]", "len({object})"]),
    "add": ("int", ["({object} + {int})", "({object} + {object})", "grown({object}, {int})"]),
    "radd": ("int", ["({int} + {object})", "({object} + {object})", "sum([{object}])"]),
    "iadd": ("int", ["grown({object}, {int})"]),
    "sub": ("int", ["({object} - {int})", "({object} - {object})"]),
    "rsub": ("int", ["({int} - {object})", "({object} - {object})"]),
    "mul": ("int", ["({object} * {int})"]),
    "call": ("int", ["{object}({int})"]),
    "bool": ("int", ["({int} if {object} else {int})", "any([{object}, {object}])"]),
    "len": ("int", ["len({object})", "({int} if {object} else {int})"]),
    "int": ("int", ["int({object})"]),
    "index": ("int", ["[1, 2, 3][{object}]"]),
    "neg": ("int", ["(-{object})"]),
    "abs": ("int", ["abs({object})"]),
    "iter": ("int", ["sum({object})", "len([*{object}])", "max(v for v in {object})"]),
    "str": ("str", ["str({object})", "'%s' % ({object},)", "format({object})"]),
    "repr": ("str", ["repr({object})", "str([{object}])", "str({object})"]),
    "format": ("str", ["format({object})", "'{{}}'.format({object})"]),
}
"""The forms that reach each special method."""
ON_SETS = {
    "set": [
        *("{{{int}, {int}, {int}}}", "{{8, 1, {int}}}", "set([{int}, 16, -1, 3])", "NUMBERS", "({set} | {set})"),
        *("({set} - {set})", "({set} & {set})", "{{v % 5 for v in {set}}}", "frozenset(map(len, {words}))"),
    ],
    "words": ["set({str})", "set({str}.split(','))", "WORDS", "{{{str}, 'b', 'ab'}}", "({words} ^ {words})"],
    "int": [
        *("len({set})", "len({words})", "sum({set})", "max({set})", "min({set}, default=0)", "sorted({set})[0]"),
        *("len(list({words}))", "sum(w in {str} for w in {words})", "max(map(len, {words}))", "sorted([*{set}])[-1]"),
        *("len([v for v in {set} if v > {int}])", "max(v % 3 for v in {set})", "list({set})[0]", "next(iter({set}))"),
        *(
            "max({set}, key=lambda v: v % 2)",
            "sorted({set}, key=bool)[0]",
            "set({set}).pop()",
            "first_over({set}, {int})",
        ),
        *("list(dict.fromkeys({set}))[-1]", "digits({set})", "[v + 1 for v in {set}][0]", "tuple({set})[-1]"),
        *("sign_of_any({set}, {int})", "count_until({set}, {int})", "(has_over({set}, {int}) + 1)"),
    ],
    "float": ["sum(v / 10 for v in {set})", "max(v * 0.0 for v in {set})", "max({{{float}, {float}}})"],
    "str": [
        *("''.join(sorted({words}))", "max({words})", "'-'.join(sorted(w.upper() for w in {words}))") * 2,
        *("''.join({words})", "str({set})", "max({words}, key=len)", "str(list({set}))", "'%s' % {words}"),
    ],
    "bool": [
        *("({int} in {set})", "({set} <= {set})", "({words} == {words})", "any(w in {str} for w in {words})"),
        *("all(v > {int} for v in {set})", "{str}.startswith(tuple({words}))", "(list({set}) == sorted({set}))"),
        *("any(1 // v for v in {set})", "any(any(c in w for c in {str}) for w in {words})"),
    ],
}
FOR_SETS = """
NUMBERS, WORDS = {8, 1, -3, 32}, frozenset({'a', 'ab', '12', 'Hello'})

def first_over(values, least):
    for value in values:
        if value > least:
            return value
    return 0

def sign_of_any(values, least):
    for value in values:
        if value > least:
            return 1
        if value < -2:
            return -1
    return 0

def count_until(values, least):
    passed = []
    for value in values:
        if value > least:
            break
        passed.append(value)
    return len(passed)

def has_over(values, least):
    found = False
    for value in values:
        if value > least:
            found = True
            break
    return found

def digits(values):
    number = 0
    for value in values:
        number = number * 10 + value % 10
    return number
"""


def sets(chance):
    return FOR_SETS, ON_SETS


def classes(chance):
    kind = chance.choice([*HEADS, "plain", "dataclass", "dataclass", "namedtuple"])
    lines = [PREAMBLE, "class Base:", "    __slots__ = ()", *_members(chance, chance.choice([0, 0, 1]))]
    holes = {
        "bases": chance.choice(["", "", "", "(Base)", "(Base)", "(metaclass=Meta)"]),
        "options": chance.choice(["", "frozen=True", "order=True", "eq=False", "slots=True"]),
        "mixin": chance.choice(["", "", "int, "]),
        "builtin": chance.choice(["dict", "list", "int", "str"]),
    }
    lines += [line.format_map(holes) for line in HEADS[kind]]
    lines += [*_members(chance, chance.choice([0, 1, 1, 2, 3])), _body(chance.choice(Z)), _body(chance.choice(SCALE))]
    if kind == "enum":
        lines += ["one, two = C.A, C.D"]
    elif kind == "builtin":
        lines += ["one, two = C(), C()"]
    else:
        lines += ["class D(C):", "    pass", *_members(chance, 1), f"one, two = C(1), {chance.choice('CD')}(3, 0)"]
    if chance.random() < 0.3:
        lines += ["if hasattr(one, '__dict__'):", f"    vars(one).__setitem__({chance.choice(SHADOWS)})"]
    lines += [chance.choice(WRAPPERS), "def helper(value):", "    return len(str(value))"]
    lines += ["def grown(total, more):", "    total += more", "    return total"]
    source = "\n".join(lines)
    forms = {held: list(known) for held, known in ON_OBJECTS.items()}
    for name, (held, reaching) in THROUGH.items():
        if f"def __{name}__(self" in source:
            forms[held] += reaching * 3
    forms["object"] = ["one", "one", "two", "(one if {bool} else two)"]
    if kind not in ("plain", "slots", "builtin"):
        forms["object"] += ["C({int})"] * 2
    return source, forms


def _members(chance, count):
    results = {
        "number": ["self.x + 1", "7", "NotImplemented", "self.y"],
        "anything": ["self.x", "self.x > 1", "True", "False", "-1", "2", "'s'", "None", "NotImplemented"],
    }
    members = chance.choices(MEMBERS, k=count)
    return [_body(member.format_map({hole: chance.choice(results[hole]) for hole in results})) for member in members]


def _body(member):
    return "\n".join(f"    {line}" for line in member.splitlines())
