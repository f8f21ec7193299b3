"""Static analysis of what a function's code names and may change, including the functions nested in it."""

from __future__ import annotations

import functools
import hashlib
import inspect
import marshal
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from types import CodeType
from typing import Any

from acorn_db.translators.bytecode.decoder import SETS_ATTRIBUTE, SETS_GLOBAL, decode
from acorn_db.translators.bytecode.instructions import Instruction, Op

MUTATORS = frozenset(
    {"append", "extend", "insert", "remove", "pop", "clear", "sort", "reverse", "popitem", "setdefault", "update"}
    | {"add", "discard", "difference_update", "intersection_update", "symmetric_difference_update"}
    | {"appendleft", "extendleft", "popleft", "rotate", "move_to_end", "subtract"}
    | {"byteswap", "fill", "frombytes", "fromlist", "fromunicode", "partition", "put", "resize", "setfield", "setflags"}
)
# Calls of these names give a new object, unless the user has rebound the name.
_MAKERS = frozenset(
    {"list", "dict", "set", "sorted", "bytearray", "Counter", "OrderedDict", "defaultdict", "deque", "copy", "deepcopy"}
    | {"int", "float", "str", "len", "abs", "round", "Decimal", "zeros", "ones", "tolist", "loads", "asDict"}
    | {"split", "rsplit", "splitlines", "findall", "join", "lower", "upper", "strip", "md5", "sha1", "sha256"}
)
_LOOKUPS = ("getattr", "hasattr")


@dataclass(frozen=True)
class Mutation:
    """A call of a method that changes its object, and where that object may have come from."""

    method: str
    shared: bool
    """Whether it may come from outside the call: an argument, a captured variable, an item of another object."""
    makers: frozenset[str]
    """The names of the calls that may have made it, such as `list`."""
    of_self: bool
    """Whether it may be a method's first parameter, or `super()`."""
    of_global: str | None
    """The name of the global that it is, if it can be nothing else."""


@dataclass
class Uses:
    """The names that a function's code uses, and the changes that it may make."""

    globals: dict[str, set[str | None]] = field(default_factory=dict)
    """For each global, the attributes taken straight from it, and None if it is used in any other way."""
    attributes: set[str] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)
    """Modules, with a leading dot for each level of a relative import."""
    strings: set[str] = field(default_factory=set)
    spelt_out_lookups: set[str] = field(default_factory=set)
    """Those of `getattr` and `hasattr` that are only ever called with constant names, which are in `attributes`."""
    mutations: set[Mutation] = field(default_factory=set)
    shared_arguments: set[tuple[str | None, int | str | None]] = field(default_factory=set)
    """(method, position or keyword) where a call may be given captured state. Keywords count whatever they hold."""
    effects: list[str] = field(default_factory=list)
    """What it does that may outlast a call, in words that follow "it"."""


@functools.lru_cache(maxsize=4096)
def uses_of(code: CodeType) -> Uses:
    """Analyse a function's code. The result is cached and shared, so do not change it."""
    uses = Uses()
    loads: set[tuple[CodeType, int, str]] = set()
    rebound = _gather(code, uses, loads)
    uses.effects += [f"assigns to the nonlocal variable `{name}`" for name in sorted(rebound)]
    uses.spelt_out_lookups = set(_LOOKUPS) - {name for _, _, name in loads}
    return uses


@functools.lru_cache(maxsize=4096)
def code_digest(code: CodeType) -> bytes:
    """A digest of what `code` does. Its own name, its place and the names of its locals are left out."""
    count = code.co_argcount + code.co_kwonlyargcount
    signature = code.co_argcount, code.co_posonlyargcount, code.co_varnames[:count], code.co_flags & ~inspect.CO_NESTED
    layout = code.co_nlocals, len(code.co_cellvars), len(code.co_freevars)
    body = code.co_code, code.co_exceptiontable, code.co_names, _plain(code.co_consts)
    return hashlib.sha256(marshal.dumps((signature, layout, body), 2)).digest()


def _plain(constant: Any) -> Any:
    """A constant in a form that `marshal` writes the same way in every process."""
    match constant:
        case CodeType():
            return ["code", code_digest(constant)]
        case frozenset():
            return ["set", sorted(marshal.dumps(_plain(item), 2) for item in constant)]
        case slice():
            return ["slice", _plain((constant.start, constant.stop, constant.step))]
        case tuple():
            return tuple(map(_plain, constant))
    return constant


def _gather(code: CodeType, uses: Uses, lookups: set[tuple[CodeType, int, str]]) -> set[str]:
    """Add `code` to `uses`, and its uses of `getattr` with computed names to `lookups`.

    Returns the free variables that it assigns.
    """
    rebound_inside: set[str] = set()
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            rebound_inside |= _gather(constant, uses, lookups)
    instructions = decode(code)
    rebound = set(rebound_inside)
    for index, instruction in enumerate(instructions):
        match instruction.op, instruction.arg:
            case Op.CONST, str(text):
                uses.strings.add(text)
            case Op.GLOBAL, name:
                following = instructions[index + 1]
                uses.globals.setdefault(name, set()).add(following.arg if following.op is Op.ATTR else None)
                if name in _LOOKUPS:
                    lookups.add((code, index, name))
            case Op.ATTR | Op.IMPORT_FROM, name:
                uses.attributes.add(name)
            case Op.MATCH_CLASS, _:
                uses.attributes.update(instructions[index - 1].arg)
            case Op.IMPORT, name:
                uses.imports.add("." * instructions[index - 2].arg + name)
            case Op.STORE_CELL, name:
                rebound.add(name)
            case Op.UNSUPPORTED, what if what != SETS_ATTRIBUTE:
                uses.effects.append(f"has {what}" + ("" if what == SETS_GLOBAL else ", which is not analysed"))
                for name in code.co_names:
                    uses.globals.setdefault(name, set()).add(None)
                uses.attributes.update(code.co_names)
    flow = _Flow(code, instructions, rebound_inside, uses)
    flow.run()
    lookups -= {(code, index, name) for index in flow.spelt_out - flow.computed for name in _LOOKUPS}
    return rebound.intersection(code.co_freevars)


@dataclass(frozen=True)
class _Value:
    """Where a value may have come from. With all the defaults, it is a new object that this call made."""

    shared: bool = False
    makers: frozenset[str] = frozenset()
    is_self: bool = False
    source: tuple[Op, Any, int] | None = None
    """The instruction that loaded it, if only one can have."""

    def join(self, other: _Value) -> _Value:
        """The origins of a value that may be either of two."""
        return _Value(
            self.shared or other.shared,
            self.makers | other.makers,
            self.is_self or other.is_self,
            self.source if self.source == other.source else None,
        )

    def loaded_by(self, *ops: Op) -> Any:
        """The argument of the instruction that loaded this value, if it is one of `ops`, and otherwise None."""
        return self.source[1] if self.source and self.source[0] in ops else None


_FRESH = _Value()
_SHARED = _Value(shared=True)
_NULL = _Value(source=(Op.NULL, None, 0))

# How many values an instruction pops and pushes, where all that it pushes may be shared.
_SHAPES = {
    Op.MAKE_CELL: (0, 0),
    Op.CELL: (0, 1),
    Op.IMPORT: (2, 1),
    Op.IMPORT_FROM: (0, 1),
    Op.POP: (1, 0),
    Op.TO_TUPLE: (1, 1),
    Op.FUNCTION_PART: (2, 1),
    Op.JUMP: (0, 0),
    Op.BRANCH: (1, 0),
    Op.ITER: (1, 1),
    Op.NEXT: (0, 1),
    Op.YIELD: (1, 1),
    Op.ENTER_HANDLER: (1, 2),
    Op.LEAVE_HANDLER: (1, 0),
    Op.EXCEPTION_MATCHES: (1, 1),
    Op.LENGTH: (0, 1),
    Op.IS_SEQUENCE: (0, 1),
    Op.IS_MAPPING: (0, 1),
    Op.MATCH_KEYS: (0, 1),
    Op.MATCH_CLASS: (3, 1),
    Op.CONVERT: (1, 1),
}


class _Flow:
    """A data-flow analysis of the stack and the locals, run to a fixed point.

    It tells new objects from captured ones.
    """

    def __init__(self, code: CodeType, instructions: tuple[Instruction, ...], rebound: set[str], uses: Uses) -> None:
        self.spelt_out: set[int] = set()
        self.computed: set[int] = set()
        self._code = code
        self._instructions = instructions
        self._foreign_cells = rebound.union(code.co_freevars)
        self._uses = uses
        self._states: dict[int, tuple[list[_Value], dict[str, _Value]]] = {}
        self._pending: set[int] = set()
        self._stack: list[_Value] = []
        self._locals: dict[str, _Value] = {}

    def run(self) -> None:
        code = self._code
        starred = bool(code.co_flags & inspect.CO_VARARGS) + bool(code.co_flags & inspect.CO_VARKEYWORDS)
        self._locals = dict.fromkeys(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred], _SHARED)
        if code.co_argcount and code.co_qualname.rpartition(".")[0].rpartition(".")[2] not in ("", "<locals>"):
            self._locals[code.co_varnames[0]] = _Value(is_self=True)
        self._flow_to(0, [])
        while self._pending:
            self._pending.remove(index := min(self._pending))
            stack, variables = self._states[index]
            self._stack, self._locals = list(stack), dict(variables)
            self._step(index, self._instructions[index])

    def _flow_to(self, index: int, stack: list[_Value]) -> None:
        """Merge the current state into that at `index`, and queue the instruction if its state changed."""
        state = list(stack), dict(self._locals)
        if known := self._states.get(index):
            joined = {name: value.join(known[1].get(name, value)) for name, value in self._locals.items()}
            state = [old.join(new) for old, new in zip(known[0], stack, strict=True)], known[1] | joined
        if state != known:
            self._states[index] = state
            self._pending.add(index)

    def _step(self, index: int, instruction: Instruction) -> None:
        op, arg = instruction.op, instruction.arg
        if handler := instruction.handler:
            self._flow_to(handler.target, self._stack[: handler.depth] + [_SHARED] * (1 + handler.keeps_place))
        if op in (Op.RETURN, Op.RAISE, Op.RERAISE) or (op is Op.UNSUPPORTED and arg != SETS_ATTRIBUTE):
            return
        if op is Op.NEXT:
            self._flow_to(arg, self._stack[:-1])
        self._stack += self._apply(op, arg, index)
        if op in (Op.JUMP, Op.BRANCH):
            self._flow_to(arg if op is Op.JUMP else arg[0], self._stack)
        if op is not Op.JUMP:
            self._flow_to(index + 1, self._stack)

    def _pop(self, count: int) -> list[_Value]:
        return [self._stack.pop() for _ in range(count)][::-1]

    def _apply(self, op: Op, arg: Any, index: int) -> Iterable[_Value]:
        """Pop an instruction's operands, note what it changes, and return what it pushes."""
        match op:
            case Op.NULL:
                return [_NULL]
            case Op.CONST:
                return [_Value(source=(op, arg, index) if isinstance(arg, str) else None)]
            case Op.GLOBAL:
                return [_Value(shared=True, source=(op, arg, index))]
            case Op.LOAD_CELL if arg in self._foreign_cells:
                return [_Value(shared=True, source=(op, arg, index))]
            case Op.LOAD | Op.LOAD_CELL | Op.LOAD_AND_CLEAR:
                return [self._locals.get(arg, _FRESH)]
            case Op.STORE | Op.STORE_CELL:
                # A lookup that has been given another name may be called from where we do not see it.
                self._locals[arg] = value = self._stack.pop()
                if value.source and value.loaded_by(Op.GLOBAL) in _LOOKUPS:
                    self.computed.add(value.source[2])
            case Op.COPY:
                return [self._stack[-arg]]
            case Op.SWAP:
                self._stack[-1], self._stack[-arg] = self._stack[-arg], self._stack[-1]
            case Op.ATTR:
                self._take_attribute(self._stack.pop(), arg)
                return [_Value(shared=True, source=(op, arg, index))]
            case Op.OPERATOR:
                return [self._operate(arg[0], self._pop(arg[1])[0])]
            case Op.SET_ITEM:
                self._mutate(self._pop(3)[1], "__setitem__")
            case Op.DELETE_ITEM:
                self._mutate(self._pop(2)[0], "__delitem__")
            case Op.UNSUPPORTED:
                self._mutate(self._pop(2)[1], "__setattr__")
            case Op.CALL:
                return [self._call(self._pop(arg[0] + 2), arg[1])]
            case Op.CALL_UNPACKED:
                if self._pop(4)[3] != _NULL:
                    self._uses.shared_arguments.add((None, "**"))
                return [_SHARED]
            case Op.BUILD | Op.FORMAT:
                self._pop(arg[1] if op is Op.BUILD else 2)
                return [_FRESH]
            case Op.GROW:
                self._pop(arg[1])
            case Op.UNPACK:
                self._pop(1)
                return [_SHARED] * (arg[0] if arg[1] is None else arg[0] + 1 + arg[1])
            case Op.FUNCTION:
                self._pop(len(arg) + 1)
                return [_SHARED]
            case _:
                self._pop(_SHAPES[op][0])
                return [_SHARED] * _SHAPES[op][1]
        return []

    def _take_attribute(self, owner: _Value, name: str) -> None:
        """Record that reading this attribute may lead to a change of `owner`."""
        if name in MUTATORS:
            self._mutate(owner, name)
        elif name in ("__init__", "__post_init__"):
            self._mutate(owner, "__setattr__")
        elif name == "at":  # As in `numpy.add.at(array, ...)`.
            self._uses.shared_arguments.add((name, "out"))

    def _operate(self, name: str, first: _Value) -> _Value:
        if name.startswith("i") and name not in ("is_", "invert"):
            self._mutate(first, f"__{name}__")
            return replace(first, source=None)
        return _SHARED if name == "getitem" else _FRESH

    def _call(self, values: list[_Value], keywords: tuple[str, ...]) -> _Value:
        """Record what a call is given, and return the origin of its result."""
        callee, *arguments = [slot for slot in values[:2] if slot != _NULL] + values[2:]
        method, name = callee.loaded_by(Op.ATTR), callee.loaded_by(Op.ATTR, Op.GLOBAL, Op.LOAD_CELL)
        positional = arguments[: len(arguments) - len(keywords)]
        self._uses.shared_arguments.update((method, keyword) for keyword in keywords)
        self._uses.shared_arguments.update((method, place) for place, value in enumerate(positional) if value.shared)
        if callee.source and callee.loaded_by(Op.GLOBAL) in _LOOKUPS:
            attribute = arguments[1].loaded_by(Op.CONST) if len(arguments) > 1 else None
            (self.computed if attribute is None else self.spelt_out).add(callee.source[2])
            if attribute is not None:
                self._uses.attributes.add(attribute)
                self._take_attribute(arguments[0], attribute)
        if callee.loaded_by(Op.GLOBAL) == "super":
            return _Value(is_self=True)
        return _Value(makers=frozenset({name})) if name in _MAKERS else _SHARED

    def _mutate(self, target: _Value, method: str) -> None:
        owner = target.loaded_by(Op.GLOBAL)
        self._uses.mutations.add(Mutation(method, target.shared, target.makers, target.is_self, owner))
