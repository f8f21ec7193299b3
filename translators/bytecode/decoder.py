"""Turn CPython's bytecode into the instruction set of `instructions`.

Between any two of CPython's instructions our stack is as deep as CPython's, so handlers keep their depths. The
exceptions are a few constants that are folded into the next instruction, and the end of a `for` loop.
"""

from __future__ import annotations

import builtins
import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from types import CodeType
from typing import Any

from bytecode import Bytecode
from bytecode.instr import Instr, Label, TryBegin, TryEnd

from acorn_db.translators.bytecode.instructions import Handler, Instruction, Op

Step = tuple[Op, Any]

SETS_ATTRIBUTE = "an assignment to an attribute"
SETS_GLOBAL = "an assignment to a global variable"

_VERSION = sys.version_info[:2]
_KNOWN_VERSION = sys.implementation.name == "cpython" and (3, 11) <= _VERSION <= (3, 14)


def decode(code: CodeType) -> tuple[Instruction, ...]:
    """The instructions of `code`. What cannot be expressed becomes UNSUPPORTED, so this never raises."""
    # Code objects from different files, and on some versions with different lines or handlers, compare equal.
    return _decode(code, code.co_filename, code.co_linetable, code.co_exceptiontable)


@functools.lru_cache(maxsize=4096)
def _decode(code: CodeType, *_identity: object) -> tuple[Instruction, ...]:
    if refusal := _refuse_whole(code):
        return (Instruction(Op.UNSUPPORTED, refusal, code.co_firstlineno, None),)
    return _Decoder(code).run()


def _refuse_whole(code: CodeType) -> str | None:
    """A description of why none of `code` can be decoded, or None."""
    if not _KNOWN_VERSION:
        return f"the bytecode of {sys.implementation.name} {_VERSION[0]}.{_VERSION[1]}"
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        return "an `async` function"
    if not code.co_flags & inspect.CO_OPTIMIZED:
        return "a class definition"
    if set(code.co_freevars).intersection(code.co_varnames + code.co_cellvars):
        return "a comprehension whose variable hides a captured one"
    return None


_NULL: Step = (Op.NULL, None)
_POP: Step = (Op.POP, None)
_SWAP: Step = (Op.SWAP, 2)
_NOT: Step = (Op.OPERATOR, ("not_", 1))
_TRUTH: Step = (Op.OPERATOR, ("truth", 1))
_IS: Step = (Op.OPERATOR, ("is_", 2))
_GET_ITEM: Step = (Op.OPERATOR, ("getitem", 2))
_SLICE: Step = (Op.BUILD, ("slice", 2))
_FORMAT: Step = (Op.FORMAT, None)
_NO_SPEC: Step = (Op.CONST, "")

_BINARY = ("add", "and_", "floordiv", "lshift", "matmul", "mul", "mod", "or_", "pow", "rshift", "sub", "truediv", "xor")
_BINARY_BY_NUMBER = (*_BINARY, *(f"i{name.rstrip('_')}" for name in _BINARY), "getitem")
_CONVERSIONS = (None, "str", "repr", "ascii")
_FUNCTION_PARTS = {1: "defaults", 2: "kwdefaults", 4: "annotations", 8: "closure", 16: "annotations"}
_COMMON_CONSTANTS = ("AssertionError", "NotImplementedError", "tuple", "all", "any")
_INTRINSICS: dict[str, Step] = {
    "INTRINSIC_UNARY_POSITIVE": (Op.OPERATOR, ("pos", 1)),
    "INTRINSIC_LIST_TO_TUPLE": (Op.TO_TUPLE, None),
}


def _each(opcodes: str, value: Any) -> dict[str, Any]:
    """Map each of the space-separated `opcodes` to `value`."""
    return dict.fromkeys(opcodes.split(), value)


# Opcodes whose argument, if they have one, does not matter.
_FIXED: dict[str, Sequence[Step]] = {
    **_each("NOP RESUME PRECALL NOT_TAKEN COPY_FREE_VARS RETURN_GENERATOR END_FOR", ()),
    **_each("POP_TOP POP_ITER", [_POP]),
    "PUSH_NULL": [_NULL],
    "UNARY_NOT": [_NOT],
    "UNARY_NEGATIVE": [(Op.OPERATOR, ("neg", 1))],
    "UNARY_POSITIVE": [(Op.OPERATOR, ("pos", 1))],
    "UNARY_INVERT": [(Op.OPERATOR, ("invert", 1))],
    "TO_BOOL": [_TRUTH],
    "BINARY_SUBSCR": [_GET_ITEM],
    "BINARY_SLICE": [_SLICE, _GET_ITEM],
    "STORE_SUBSCR": [(Op.SET_ITEM, None)],
    "STORE_SLICE": [_SLICE, (Op.SET_ITEM, None)],
    "DELETE_SUBSCR": [(Op.DELETE_ITEM, None)],
    "LIST_TO_TUPLE": [(Op.TO_TUPLE, None)],
    "FORMAT_SIMPLE": [_NO_SPEC, _FORMAT],
    "FORMAT_WITH_SPEC": [_FORMAT],
    "GET_ITER": [(Op.ITER, None)],
    "RETURN_VALUE": [(Op.RETURN, None)],
    "YIELD_VALUE": [(Op.YIELD, None)],
    "LOAD_ASSERTION_ERROR": [(Op.CONST, AssertionError)],
    "RERAISE": [(Op.RERAISE, None)],
    "PUSH_EXC_INFO": [(Op.ENTER_HANDLER, None)],
    "POP_EXCEPT": [(Op.LEAVE_HANDLER, None)],
    "CHECK_EXC_MATCH": [(Op.EXCEPTION_MATCHES, None)],
    "GET_LEN": [(Op.LENGTH, None)],
    "MATCH_SEQUENCE": [(Op.IS_SEQUENCE, None)],
    "MATCH_MAPPING": [(Op.IS_MAPPING, None)],
    "MATCH_KEYS": [(Op.MATCH_KEYS, None)],
}

# Opcodes that are one of ours under another name.
_RENAMED: dict[str, Op] = {
    **_each("LOAD_FAST LOAD_FAST_CHECK LOAD_FAST_BORROW LOAD_CLOSURE", Op.LOAD),
    **_each("JUMP_FORWARD JUMP_BACKWARD JUMP_BACKWARD_NO_INTERRUPT", Op.JUMP),
    "LOAD_SMALL_INT": Op.CONST,
    "LOAD_FAST_AND_CLEAR": Op.LOAD_AND_CLEAR,
    "STORE_FAST": Op.STORE,
    "MAKE_CELL": Op.MAKE_CELL,
    "LOAD_DEREF": Op.LOAD_CELL,
    "STORE_DEREF": Op.STORE_CELL,
    "IMPORT_NAME": Op.IMPORT,
    "IMPORT_FROM": Op.IMPORT_FROM,
    "COPY": Op.COPY,
    "SWAP": Op.SWAP,
    "FOR_ITER": Op.NEXT,
    "RAISE_VARARGS": Op.RAISE,
    "MATCH_CLASS": Op.MATCH_CLASS,
}


def _constant(value: Any) -> list[Step]:
    """The steps that load a constant. A constant slice is built from its bounds."""
    if isinstance(value, slice):
        bounds = (value.start, value.stop) if value.step is None else (value.start, value.stop, value.step)
        return [*((Op.CONST, bound) for bound in bounds), (Op.BUILD, ("slice", len(bounds)))]
    return [(Op.CONST, value)]


def _load(op: Op, arg: str | tuple[bool, str]) -> list[Step]:
    """The steps that load a global or an attribute. `arg` may carry a flag that it is about to be called."""
    called, name = arg if isinstance(arg, tuple) else (False, arg)
    return [(op, name), _NULL] if called else [(op, name)]


def _global(arg: tuple[bool, str]) -> list[Step]:
    """The steps that load a global.

    Before 3.13 the NULL goes underneath, and what is called may be an attribute of the global.
    """
    steps = _load(Op.GLOBAL, arg)
    if _VERSION < (3, 13):
        steps.reverse()
    return steps


def _compare(comparison: Any) -> list[Step]:
    name, _, cast = comparison.name.lower().partition("_")
    return [(Op.OPERATOR, (name, 2)), _TRUTH] if cast else [(Op.OPERATOR, (name, 2))]


def _format(flags: int) -> list[Step]:
    conversion, has_spec = _CONVERSIONS[flags & 3], flags & 4
    convert: list[Step] = [(Op.CONVERT, conversion)] if conversion else []
    if not has_spec:
        return [*convert, _NO_SPEC, _FORMAT]
    return [_SWAP, *convert, _SWAP, _FORMAT] if convert else [_FORMAT]


def _function(flags: object) -> list[Step]:
    parts = tuple(part for bit, part in _FUNCTION_PARTS.items() if isinstance(flags, int) and flags & bit)
    return [(Op.FUNCTION, parts)]


def _dict_with_keys(keys: tuple[Any, ...]) -> list[Step]:
    """Copy each value from the stack to go after its key, then drop the originals from under the dict."""
    count = len(keys)
    pairs = [step for index, key in enumerate(keys) for step in ((Op.CONST, key), (Op.COPY, count + index + 1))]
    return [*pairs, (Op.BUILD, ("dict", 2 * count)), (Op.SWAP, count + 1), *[_POP] * count]


def _jumps(condition: str, rule: Callable[[Label], list[Step]]) -> dict[str, Any]:
    """Map each version's name for the conditional jump on `condition` to `rule`."""
    return {f"POP_JUMP_{direction}IF_{condition}": rule for direction in ("", "FORWARD_", "BACKWARD_")}


def _build(kind: str, values_each: int = 1) -> Callable[[int], list[Step]]:
    return lambda count: [(Op.BUILD, (kind, count * values_each))]


def _grow(method: str, values: int = 1) -> Callable[[int], list[Step]]:
    return lambda depth: [(Op.GROW, (method, values, depth))]


def _contains(negated: int) -> list[Step]:
    """Return the steps of `in`, or of `not in` if `negated`."""
    steps: list[Step] = [_SWAP, (Op.OPERATOR, ("contains", 2))]
    if negated:
        steps.append(_NOT)
    return steps


def _call_unpacked(has_keywords: int | None) -> list[Step]:
    """Return the steps of `f(*args, **kwargs)`. If the opcode says that there are no keywords, NULL stands for them."""
    if has_keywords == 0:
        return [_NULL, (Op.CALL_UNPACKED, None)]
    return [(Op.CALL_UNPACKED, None)]


# Opcodes whose steps depend on their argument.
_COMPUTED: dict[str, Callable[[Any], Sequence[Step]]] = {
    "LOAD_CONST": _constant,
    "RETURN_CONST": lambda value: [(Op.CONST, value), (Op.RETURN, None)],
    "LOAD_COMMON_CONSTANT": lambda number: [(Op.CONST, getattr(builtins, _COMMON_CONSTANTS[number]))],
    **_each(
        "LOAD_FAST_LOAD_FAST LOAD_FAST_BORROW_LOAD_FAST_BORROW",
        lambda names: [(Op.LOAD, names[0]), (Op.LOAD, names[1])],
    ),
    "STORE_FAST_LOAD_FAST": lambda names: [(Op.STORE, names[0]), (Op.LOAD, names[1])],
    "STORE_FAST_STORE_FAST": lambda names: [(Op.STORE, names[0]), (Op.STORE, names[1])],
    # The load is there to raise if the variable is already unbound.
    "DELETE_FAST": lambda name: [(Op.LOAD, name), _POP, _NULL, (Op.STORE, name)],
    "DELETE_DEREF": lambda name: [(Op.LOAD_CELL, name), _POP, _NULL, (Op.STORE_CELL, name)],
    "LOAD_GLOBAL": _global,
    "LOAD_ATTR": lambda arg: _load(Op.ATTR, arg),
    "LOAD_METHOD": lambda name: [(Op.ATTR, name), _NULL],
    # `super` and the class fill the call's two slots, and the instance is its argument.
    "LOAD_SUPER_ATTR": lambda arg: [(Op.CALL, (1, ())), *_load(Op.ATTR, (arg[0], arg[2]))],
    "BINARY_OP": lambda number: [(Op.OPERATOR, (_BINARY_BY_NUMBER[number], 2))],
    "COMPARE_OP": _compare,
    "IS_OP": lambda negated: [_IS, _NOT] if negated else [_IS],
    "CONTAINS_OP": _contains,
    "CALL_INTRINSIC_1": lambda intrinsic: [_INTRINSICS.get(intrinsic.name, (Op.UNSUPPORTED, "a type parameter"))],
    "CALL_FUNCTION_EX": _call_unpacked,
    "BUILD_TUPLE": _build("tuple"),
    "BUILD_LIST": _build("list"),
    "BUILD_SET": _build("set"),
    "BUILD_SLICE": _build("slice"),
    "BUILD_STRING": _build("str"),
    "BUILD_MAP": _build("dict", values_each=2),
    "LIST_APPEND": _grow("append"),
    "LIST_EXTEND": _grow("extend"),
    "SET_ADD": _grow("add"),
    **_each("SET_UPDATE DICT_UPDATE", _grow("update")),
    "DICT_MERGE": _grow("merge"),
    "MAP_ADD": _grow("__setitem__", values=2),
    "UNPACK_SEQUENCE": lambda count: [(Op.UNPACK, (count, None))],
    "UNPACK_EX": lambda counts: [(Op.UNPACK, (counts & 0xFF, counts >> 8))],
    "FORMAT_VALUE": _format,
    "CONVERT_VALUE": lambda number: [(Op.CONVERT, _CONVERSIONS[number])],
    "MAKE_FUNCTION": _function,
    "SET_FUNCTION_ATTRIBUTE": lambda bit: [(Op.FUNCTION_PART, _FUNCTION_PARTS[bit])],
    **_jumps("TRUE", lambda target: [(Op.BRANCH, (target, True))]),
    **_jumps("FALSE", lambda target: [(Op.BRANCH, (target, False))]),
    **_jumps("NONE", lambda target: [(Op.CONST, None), _IS, (Op.BRANCH, (target, True))]),
    **_jumps("NOT_NONE", lambda target: [(Op.CONST, None), _IS, (Op.BRANCH, (target, False))]),
    "JUMP_IF_TRUE_OR_POP": lambda target: [(Op.COPY, 1), (Op.BRANCH, (target, True)), _POP],
    "JUMP_IF_FALSE_OR_POP": lambda target: [(Op.COPY, 1), (Op.BRANCH, (target, False)), _POP],
}

_REFUSED: dict[str, str] = {
    **_each("BEFORE_WITH WITH_EXCEPT_START LOAD_SPECIAL", "a `with` statement"),
    **_each("GET_YIELD_FROM_ITER SEND END_SEND CLEANUP_THROW", "`yield from`"),
    **_each("STORE_GLOBAL DELETE_GLOBAL", SETS_GLOBAL),
    **_each("CHECK_EG_MATCH PREP_RERAISE_STAR CALL_INTRINSIC_2", "`except*`"),
    **_each("BUILD_TEMPLATE BUILD_INTERPOLATION", "a template string"),
    "STORE_ATTR": SETS_ATTRIBUTE,
    "DELETE_ATTR": "`del` of an attribute",
    "LOAD_BUILD_CLASS": "a class definition",
    "GET_AITER": "an `async` comprehension",
}

# The pop that follows one of these is of a value that is not on our stack.
_SWALLOWS_POP = ("RETURN_GENERATOR", "END_FOR") if _VERSION >= (3, 13) else ("RETURN_GENERATOR",)


class _Decoder:
    """Decodes one code object."""

    def __init__(self, code: CodeType) -> None:
        self._code = code
        self._steps: list[tuple[Op, Any, int, TryBegin | None]] = []
        self._positions: dict[Label, int] = {}
        self._keywords: tuple[str, ...] = ()
        self._generator_exit: Label | None = None

    def run(self) -> tuple[Instruction, ...]:
        line, protected, previous, label = self._code.co_firstlineno, None, "", None
        for item in Bytecode.from_code(self._code, conserve_exception_block_stackdepth=True):
            if isinstance(item, Label):
                self._positions[label := item] = len(self._steps)
            elif isinstance(item, TryBegin):
                protected = item
            elif isinstance(item, TryEnd):
                protected = None if protected is item.entry else protected
            elif isinstance(item, Instr):
                line = item.lineno if isinstance(item.lineno, int) else line
                if getattr(item.arg, "name", None) == "INTRINSIC_STOPITERATION_ERROR":
                    self._generator_exit = label
                elif not (previous in _SWALLOWS_POP and item.name in ("POP_TOP", "POP_ITER")):
                    for op, arg in self._translate(item.name, item.arg):
                        self._emit(op, arg, line, protected)
                previous = item.name
        return tuple(self._link(*step) for step in self._steps)

    def _translate(self, opcode: str, arg: Any) -> Sequence[Step]:
        """Our steps for one of CPython's instructions."""
        if opcode in _FIXED:
            return _FIXED[opcode]
        if "FAST" in opcode or "DEREF" in opcode or opcode in ("MAKE_CELL", "LOAD_CLOSURE"):
            arg = tuple(map(_variable_name, arg)) if isinstance(arg, tuple) else _variable_name(arg)
        if opcode in _RENAMED:
            return [(_RENAMED[opcode], arg)]
        if opcode in _COMPUTED:
            return _COMPUTED[opcode](arg)
        match opcode:
            case "KW_NAMES":
                self._keywords = arg
                return []
            case "CALL":
                keywords, self._keywords = self._keywords, ()
                return [(Op.CALL, (arg, keywords))]
            case "CALL_KW":
                return [(Op.CALL, (arg, self._take_constant()))]
            case "BUILD_CONST_KEY_MAP":
                return _dict_with_keys(self._take_constant())
        return [(Op.UNSUPPORTED, _REFUSED.get(opcode, f"Python's {opcode} instruction"))]

    def _take_constant(self) -> Any:
        """Remove the last step, which loads a constant, and return that constant."""
        return self._steps.pop()[1]

    def _emit(self, op: Op, arg: Any, line: int, protected: TryBegin | None) -> None:
        """Append a step.

        It drops a needless truth test before it, and turns the loads of a closure's cells into CELL.
        """
        if (op is Op.BRANCH or (op is Op.OPERATOR and arg == _NOT[1])) and self._ends_in_plain_truth(protected):
            self._steps.pop()
        elif op is Op.CONST and isinstance(arg, CodeType) and arg.co_freevars:
            # The loads that make up a closure come just before its code, with only the tuple's BUILD between.
            for index in range(-1 - len(arg.co_freevars), -1):
                self._steps[index] = (Op.CELL, *self._steps[index][1:])
        self._steps.append((op, arg, line, protected))

    def _ends_in_plain_truth(self, protected: TryBegin | None) -> bool:
        """Whether the last step is a truth test that the next step makes anyway, and no jump lands between them."""
        op, arg, _, last_protected = self._steps[-1]
        is_target = next(reversed(self._positions.values()), None) == len(self._steps)
        return (op, arg) == _TRUTH and last_protected is protected and not is_target

    def _link(self, op: Op, arg: Any, line: int, protected: TryBegin | None) -> Instruction:
        """Make a step an `Instruction`, with its labels resolved to indexes."""
        if op in (Op.JUMP, Op.NEXT):
            arg = self._positions[arg]
        elif op is Op.BRANCH:
            arg = self._positions[arg[0]], arg[1]
        if protected is None or protected.target is self._generator_exit:
            return Instruction(op, arg, line, None)
        assert isinstance(protected.target, Label) and isinstance(protected.stack_depth, int)
        handler = Handler(self._positions[protected.target], protected.stack_depth, protected.push_lasti)
        return Instruction(op, arg, line, handler)


def _variable_name(variable: Any) -> str:
    return variable if isinstance(variable, str) else str(variable.name)
