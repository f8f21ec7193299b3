"""The decoder, checked by running its output on a plain interpreter and comparing with CPython."""

import builtins
import contextlib
import copy
import dataclasses
import difflib
import fractions
import inspect
import math
import operator
import statistics
import textwrap
from collections.abc import Mapping, Sequence
from types import CellType, CodeType, FunctionType

import pytest

from acorn_db.translators.bytecode import decoder
from acorn_db.translators.bytecode.decoder import decode
from acorn_db.translators.bytecode.instructions import Op
from acorn_db.translators.bytecode.uses import uses_of

NULL = object()
PARTS = {"defaults": "__defaults__", "kwdefaults": "__kwdefaults__"}
BUILDERS = {
    "tuple": tuple,
    "list": list,
    "set": set,
    "slice": lambda values: slice(*values),
    "str": "".join,
    "dict": lambda values: dict(zip(values[::2], values[1::2], strict=True)),
}


class Refused(BaseException):
    pass


class Function:
    """A function that runs on `Frame`, as do all those that it makes."""

    def __init__(self, code, namespace, executed, **parts):
        self.code, self.namespace, self.executed, self.parts = code, namespace, executed, parts

    def __call__(self, *args, **kwargs):
        cells = self.parts.get("closure") or ()
        shape = FunctionType(self.code, {}, closure=cells)
        for part, attribute in PARTS.items():
            setattr(shape, attribute, self.parts.get(part))
        bound = inspect.signature(shape).bind(*args, **kwargs)
        bound.apply_defaults()
        variables = {name.replace("implicit", "."): value for name, value in bound.arguments.items()}
        run = Frame(self, variables | dict(zip(self.code.co_freevars, cells, strict=True))).run()
        if self.code.co_flags & inspect.CO_GENERATOR:
            return (value for value in run)
        try:
            next(run)
        except StopIteration as stop:
            return stop.value
        raise Refused("only a generator may yield")


class Frame:
    def __init__(self, function, variables):
        self.function, self.variables, self.stack, self.handling = function, variables, [], None

    def pop(self, count):
        assert len(self.stack) >= count
        return [self.stack.pop() for _ in range(count)][::-1]

    def run(self):
        instructions, self.next = decode(self.function.code), 0
        while True:
            instruction = instructions[self.next]
            self.next += 1
            self.function.executed.add(instruction.op)
            if instruction.op is Op.RETURN:
                return self.stack.pop()
            if instruction.op is Op.YIELD:
                self.stack.append((yield self.stack.pop()))
                continue
            try:
                pushed = self.step(instruction.op, instruction.arg)
                self.stack += pushed or ()
            except Exception as error:
                if (handler := instruction.handler) is None:
                    raise
                if len(self.stack) < handler.depth:
                    raise Refused("the handler is deeper than the stack") from error
                self.stack[handler.depth :] = [*["place"] * handler.keeps_place, error]
                self.next = handler.target

    def step(self, op, arg):
        stack, variables, pop = self.stack, self.variables, self.pop
        match op:
            case Op.CONST:
                return [arg]
            case Op.NULL:
                return [NULL]
            case Op.LOAD:
                if variables.get(arg, NULL) is NULL:
                    raise UnboundLocalError(arg)
                if isinstance(variables[arg], CellType):
                    raise Refused("LOAD of a cell")
                return [variables[arg]]
            case Op.LOAD_AND_CLEAR:
                return [variables.pop(arg, NULL)]
            case Op.STORE:
                variables[arg] = stack.pop()
            case Op.MAKE_CELL:
                variables[arg] = CellType(variables.get(arg, NULL))
            case Op.CELL:
                return [variables[arg]]
            case Op.LOAD_CELL:
                if variables[arg].cell_contents is NULL:
                    raise UnboundLocalError(arg)
                return [variables[arg].cell_contents]
            case Op.STORE_CELL:
                variables[arg].cell_contents = stack.pop()
            case Op.GLOBAL:
                return [(vars(builtins) | self.function.namespace)[arg]]
            case Op.ATTR:
                return [getattr(stack.pop(), arg)]
            case Op.IMPORT:
                level, names = pop(2)
                return [__import__(arg, fromlist=names, level=level)]
            case Op.IMPORT_FROM:
                return [getattr(stack[-1], arg)]
            case Op.POP:
                stack.pop()
            case Op.COPY:
                return [stack[-arg]]
            case Op.SWAP:
                stack[-1], stack[-arg] = stack[-arg], stack[-1]
            case Op.OPERATOR:
                return [getattr(operator, arg[0])(*pop(arg[1]))]
            case Op.SET_ITEM:
                value, container, key = pop(3)
                container[key] = value
            case Op.DELETE_ITEM:
                operator.delitem(*pop(2))
            case Op.CALL:
                callee, *arguments = [value for value in pop(arg[0] + 2) if value is not NULL]
                split = len(arguments) - len(arg[1])
                return [callee(*arguments[:split], **dict(zip(arg[1], arguments[split:], strict=True)))]
            case Op.CALL_UNPACKED:
                *slots, positional, keywords = pop(4)
                (callee,) = (slot for slot in slots if slot is not NULL)
                return [callee(*positional, **({} if keywords is NULL else keywords))]
            case Op.BUILD:
                return [BUILDERS[arg[0]](pop(arg[1]))]
            case Op.GROW:
                values = pop(arg[1])
                if arg[0] == "merge":
                    stack[-arg[2]] = dict(**stack[-arg[2]], **values[0])
                else:
                    getattr(stack[-arg[2]], arg[0])(*values)
            case Op.TO_TUPLE:
                return [tuple(stack.pop())]
            case Op.UNPACK:
                return unpack(list(stack.pop()), *arg)[::-1]
            case Op.CONVERT:
                return [getattr(builtins, arg)(stack.pop())]
            case Op.FORMAT:
                return [format(*pop(2))]
            case Op.FUNCTION:
                *values, code = pop(len(arg) + 1)
                parts = dict(zip(arg, values, strict=True))
                return [Function(code, self.function.namespace, self.function.executed, **parts)]
            case Op.FUNCTION_PART:
                value, function = pop(2)
                function.parts[arg] = value
                return [function]
            case Op.JUMP:
                self.next = arg
            case Op.BRANCH:
                if bool(stack.pop()) is arg[1]:
                    self.next = arg[0]
            case Op.ITER:
                return [iter(stack.pop())]
            case Op.NEXT:
                if (item := next(stack[-1], NULL)) is not NULL:
                    return [item]
                stack.pop()
                self.next = arg
            case Op.RAISE:
                error, cause = [*pop(arg), None, None][:2]
                raise (error or self.handling) from cause
            case Op.RERAISE:
                raise stack.pop()
            case Op.ENTER_HANDLER:
                previous, self.handling = self.handling, stack.pop()
                return [previous, self.handling]
            case Op.LEAVE_HANDLER:
                self.handling = stack.pop()
            case Op.EXCEPTION_MATCHES:
                classes = stack.pop()
                return [isinstance(stack[-1], classes)]
            case Op.LENGTH:
                return [len(stack[-1])]
            case Op.IS_SEQUENCE:
                return [isinstance(stack[-1], Sequence) and not isinstance(stack[-1], str | bytes)]
            case Op.IS_MAPPING:
                return [isinstance(stack[-1], Mapping)]
            case Op.MATCH_KEYS:
                mapping, keys = stack[-2:]
                return [tuple(mapping[key] for key in keys) if all(key in mapping for key in keys) else None]
            case Op.MATCH_CLASS:
                return [match_class(*pop(3), arg)]
            case Op.UNSUPPORTED:
                raise Refused(arg)


def unpack(items, before, after):
    if len(items) < before + (after or 0) or (after is None and len(items) > before):
        raise ValueError("wrong number of values")
    if after is None:
        return items
    return [*items[:before], items[before : len(items) - after], *items[len(items) - after :]]


def match_class(value, cls, names, positional):
    if not isinstance(value, cls):
        return None
    if not hasattr(cls, "__match_args__"):
        return (value,) * positional
    return tuple(getattr(value, name) for name in cls.__match_args__[:positional] + names)


def interpreted(function, executed):
    parts = {part: getattr(function, attribute) for part, attribute in PARTS.items()}
    return Function(function.__code__, function.__globals__, executed, closure=function.__closure__, **parts)


def outcome(function, arguments):
    try:
        return repr(function(*copy.deepcopy(arguments)))
    except Exception as error:
        return type(error), type(error.__cause__)


CASES = []


def case(*inputs):
    def register(function):
        CASES.append((function, [value if isinstance(value, tuple) else (value,) for value in inputs]))
        return function

    return register


@dataclasses.dataclass
class Point:
    x: int
    y: int


@case((7, 2), (-7, 3), (1, 0), (None, 1))
def arithmetic(a, b):
    return a + b, a - b, a * b, a / b, a // b, a % b, a**b, a << b, a >> b, a & b, a | b, a ^ b, -a, +a, ~a, not a


@case((70, 3), (-9, 2))
def in_place(a, b):
    a += b
    a *= b
    a -= 1
    a //= b
    a <<= b
    a >>= 1
    a |= 5
    a &= 254
    a ^= b
    a %= 97
    a **= 2
    a /= b
    return a


@case((1, 2), (2, 2), (3, 2), (None, 2), (0, 0))
def comparisons(a, b):
    if a is None or b is None:
        return a is b, a is not b
    if a is not None and a != b and not a > b:
        return a < b, a <= b, a == b, a >= b
    return 0 < a <= b < 5, a in (1, 3), a not in {2, 4}, bool(a), (a and b) or "neither", not (a or b)


@case((0, 0, 1), (1, 0, 2), (0, 3, 0), ("a", "b", ""))
def short_circuits(a, b, c):
    chosen = (a and b) or c
    if (a if c else b) and not (b if a else c):
        return "first", chosen
    return (found := a or b or c), found, (a == b) if c else not a


@case("abcdef", [[1, 2, 3, 4]], "")
def subscripts(s):
    n = 1
    return s[1:], s[:-1], s[n:3], s[::-1], s[n::2], s[:], s[0], s[-1]


@case([1, 2, 3, 4, 5], [])
def item_stores(xs):
    n = 1
    xs[0] = 9
    xs[n] += 4
    xs[n:3] = [7]
    xs[:1] += [8]
    del xs[-1], xs[:1]
    return xs


@case((1, [2, 3]), (1, 2))
def displays(a, rest):
    plain = {"a": a, "b": rest, "c": 3}, {a: 1, "z": 2}, {"k": a, "j": 0, "k": 5}, [1, 2, 3], {4, 5, 6}  # noqa: F601
    return plain, (a, *rest), [*rest, a], {a, *rest}, {**plain[0], "a": 0}


@case([1, 2, 3], [1, 2], [1], [1, 2, 3, 4])
def unpacking(xs):
    first, *middle, last = xs
    *init, _ = xs
    first, last = last, first
    a, b, c = xs
    return first, middle, last, init, a, b, c


@case(("é", 3.14159, 8), ("x", "y", 3))
def formatting(s, x, width):
    return f"{s}|{s!r}|{s!a}|{x!s}|{x:.2f}|{x:>{width}}|{s!r:^{width}}|{x=}", "%s-%5r" % (s, x), f"{x}"  # noqa: UP031


@case("b a c", None)
def calls(s):
    words = s.split(" ", maxsplit=1)
    return sorted(words, key=len, reverse=True), math.floor(2.5), s.upper().lower(), int("11", base=2), str.title(s)


@case(([3, 1], {"default": 0}), ([], {"key": abs}), ([1], None))
def starred_calls(xs, options):
    return max(*xs, 0), "{}".format(*xs), max(xs, **options), max(*[xs], key=abs, **options)


@case(0, 3, 12)
def loops(n):
    total = 0
    for i in range(n):
        if i % 2:
            continue
        for j in range(i):
            if j > 3:
                break
            total += j
        else:
            total += 100
        if total > 400:
            break
    while n is not None:
        n = n // 2 or None
        total += 1
    return total


@case(([[1], [2, 3]], 3), ([[1], []], 9))
def return_and_break_after_inner_loops(rows, wanted):
    for row in rows:
        for value in row:
            if value == wanted:
                return row
    for row in rows:
        for value in row:
            wanted += value
        break
    return wanted


@case([1, 2, 3], [], [0], ["a"])
def comprehensions(xs):
    x = "outer"
    nested = [[x * y for y in xs if y != x] for x in xs]
    return nested, {x % 2 for x in xs}, {x: 6 // x for x in xs}, [(x, y) for x in xs for y in range(x)], x


@case(["ab", "cd"], [])
def comprehension_variables_in_cells(words):
    w = "outer"
    found = [any(c in w for c in "ax") for w in words]
    return found, [f() for f in [lambda: w for w in words]], (lambda: w)()  # noqa: B023


@case([1, 2], [0, 1], [], [None])
def generator_expressions(xs):
    limit = 1
    return any(x > limit for x in xs), all(x for x in xs), sum(x * x for x in xs), tuple(x for x in xs if x)


@case(0, 3, 9)
def generator_functions(n):
    def count():
        try:
            for i in range(n):
                yield 6 // (5 - i)
        except ZeroDivisionError:
            yield "stopped"
        yield "end"

    return list(count())


@case(1, 5)
def closures(n):
    total = 0

    def add(step: int, times=2, *rest, scale=3, **named) -> int:
        nonlocal total
        total += step * times * scale + n + len(rest) + len(named)
        return total

    return add(1), add(2, 1, 0, scale=1, other=0), (lambda k=n: lambda: k + total)()()


def with_free_variables(low, high):
    return lambda x, step=2: [min(max(x + i, low), high) for i in range(step)]


case(0, 4, 9)(with_free_variables(1, 5))


@case("4", "0", "x", None, "-1")
def exceptions(text):
    trail = []
    try:
        try:
            value = 8 // int(text)
            if value < 0:
                raise KeyError(value)
        except ZeroDivisionError as error:
            trail.append(type(error).__name__)
            value = None
        except (ValueError, IndexError) as error:
            raise LookupError("bad") from error
        except KeyError:
            raise
        else:
            trail.append("else")
        finally:
            trail.append("finally")
    except KeyError:
        return trail
    return value, trail


@case(["1", "x", "0", "2"], ["x", None], [])
def exceptions_in_loops(texts):
    results = []
    for text in texts:
        try:
            results.append({"a": 1, "b": max(1, [6 // int(t) for t in text][0], key=abs)})  # noqa: RUF015
        except ValueError:
            continue
        except ZeroDivisionError as error:  # noqa: F841
            results.append((lambda: repr(error))())  # noqa: F821
            break
        finally:
            results.append("next")
    return results


@case(0, 1, 2)
def assertions_and_unbound_locals(n):
    assert n, "zero"
    if n > 1:
        value = n
    del value
    return n


@case(0, "a", None, [1], [1, 2, 3], {"k": 1, "z": 2}, {"z": 1}, Point(0, 4), Point(2, 3), 2.5, 7)
def matching(value):
    match value:
        case 0 | "a":
            return "literal"
        case None:
            return "none"
        case [only]:
            return only
        case [first, *_, last]:
            return first, last
        case {"k": found, **rest}:
            return found, rest
        case Point(0, y=y):
            return y
        case Point(x, y) if x < y:
            return x, y
        case float(number):
            return number
    return "other"


@case("a/b")
def imports(path):
    import os.path
    import urllib.parse as parse
    from math import floor, pi

    return os.path.basename(path), parse.quote(path, safe=""), floor(pi)


class Shouting(str):
    def upper(self):
        method = super(Shouting, self).lower  # noqa: UP008
        return super(Shouting, self).upper() + method()  # noqa: UP008


case(Shouting("Hi"))(Shouting.upper)
case(("one two three four five", 9))(textwrap.wrap)
case(("appel", ["ape", "apple", "peach"]))(difflib.get_close_matches)
case([3, 1, 2, 4], [])(statistics.median)
case((fractions.Fraction(355, 113), 10))(fractions.Fraction.limit_denominator)


@pytest.mark.parametrize(("function", "inputs"), CASES, ids=[function.__name__ for function, _ in CASES])
def test_decoded_function_behaves_as_in_cpython(function, inputs):
    expected = [outcome(function, arguments) for arguments in inputs]
    assert any(isinstance(result, str) for result in expected)
    assert [outcome(interpreted(function, set()), arguments) for arguments in inputs] == expected


def test_the_cases_run_every_op():
    executed = set()
    for function, inputs in CASES:
        for arguments in inputs:
            outcome(interpreted(function, executed), arguments)
    only_in_some_versions = {Op.LOAD_AND_CLEAR, Op.FUNCTION_PART}
    assert set(Op) - executed - only_in_some_versions == {Op.UNSUPPORTED}


def uses_with(x):
    with contextlib.suppress(ValueError):
        return x


def yields_from(x):
    yield from x


def sets_global(x):
    global LAST
    LAST = x


def sets_attribute(x):
    x.seen = True


def defines_class(x):
    class Local:
        pass


async def is_async(x):
    return x


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (uses_with, "a `with` statement"),
        (yields_from, "`yield from`"),
        (sets_global, "an assignment to a global variable"),
        (sets_attribute, "an assignment to an attribute"),
        (defines_class, "a class definition"),
        (is_async, "an `async` function"),
    ],
)
def test_refusals_name_what_the_user_wrote(function, words):
    assert {each.arg for each in decode(function.__code__) if each.op is Op.UNSUPPORTED} == {words}


def test_an_unknown_python_is_refused_whole(monkeypatch):
    monkeypatch.setattr(decoder, "_KNOWN_VERSION", False)
    (only,) = decode((lambda unseen: unseen).__code__)
    assert only.op is Op.UNSUPPORTED


def test_every_version_gives_the_same_instructions():
    def sample(s):
        if s is None:
            return None
        if "a" in s.strip():
            return s[1:]

    assert [(each.op.name, each.arg) for each in decode(sample.__code__)] == [
        *[("LOAD", "s"), ("CONST", None), ("OPERATOR", ("is_", 2)), ("BRANCH", (6, False))],
        *[("CONST", None), ("RETURN", None)],
        *[("CONST", "a"), ("LOAD", "s"), ("ATTR", "strip"), ("NULL", None), ("CALL", (0, ()))],
        *[("SWAP", 2), ("OPERATOR", ("contains", 2)), ("BRANCH", (20, False))],
        *[("LOAD", "s"), ("CONST", 1), ("CONST", None), ("BUILD", ("slice", 2)), ("OPERATOR", ("getitem", 2))],
        *[("RETURN", None), ("CONST", None), ("RETURN", None)],
    ]


def test_instructions_keep_their_lines_and_files():
    source = "def f(x):\n    y = x + 1\n\n    return lambda: y * 2\n"
    for file in ("one.py", "two.py"):
        (code,) = (const for const in compile(source, file, "exec").co_consts if isinstance(const, CodeType))
        instructions = decode(code)
        assert instructions is decode(code)
        assert [each.line for each in instructions if each.op in (Op.OPERATOR, Op.RETURN)] == [2, 4]
        assert [each.arg.co_filename for each in instructions if isinstance(each.arg, CodeType)] == [file]


def functions_in(code):
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from functions_in(constant)


@pytest.mark.parametrize("module", [dataclasses, difflib, inspect, statistics], ids=lambda module: module.__name__)
def test_real_code_has_no_unknown_opcode_and_one_stack_depth_at_each_instruction(module):
    for code in functions_in(compile(inspect.getsource(module), module.__file__, "exec")):
        assert not [each.arg for each in decode(code) if each.op is Op.UNSUPPORTED and "instruction" in each.arg]
        uses_of(code)  # It raises if two paths meet with stacks of different depths.
