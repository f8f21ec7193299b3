"""The stack machine that the executor runs. It is the same for every CPython. Stacks are written top last.

Each op is described as "argument: stack before -- stack after". Targets are indexes into the instructions.

- A cell is the value of the local of its name, so LOAD_AND_CLEAR and STORE can set one aside around a comprehension.
  The cells of free variables are there on entry.
- If both slots of a call are filled, the second is its first argument.
- GROW's methods are append, extend, add, update, __setitem__ and merge. To merge is to update from a mapping, as
  `f(**mapping)` does: a key that is already there is a TypeError.
- A StopIteration that leaves a generator becomes a RuntimeError. No instruction says so.
"""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import Any


@enum.unique
class Op(enum.Enum):
    """The operations of the stack machine.

    Each value describes the operation's argument and its effect on the stack.
    """

    CONST = "value: -- value"
    NULL = ": -- NULL, which fills a call's unused slot"
    LOAD = "name: -- the local's value"
    LOAD_AND_CLEAR = "name: -- value, or NULL if the local is unbound; leaves it unbound"
    STORE = "name: value -- ; storing NULL unbinds the local"
    MAKE_CELL = "name: -- ; moves the local, bound or not, into a new cell of that name"
    CELL = "name: -- the cell itself"
    LOAD_CELL = "name: -- the cell's value"
    STORE_CELL = "name: value -- ; storing NULL empties the cell"
    GLOBAL = "name: -- the global or built-in"
    ATTR = "name: object -- value"
    IMPORT = "name: level fromlist -- module"
    IMPORT_FROM = "name: module -- module value"
    POP = ": value --"
    COPY = "n: -- the nth value from the top, counted from 1"
    SWAP = "n: -- ; exchanges the top with the nth value from the top"
    OPERATOR = "(name, n): n operands -- result; named as in `operator`, as in add, iadd, not_, is_, getitem, contains"
    SET_ITEM = ": value container key --"
    DELETE_ITEM = ": container key --"
    CALL = "(n, keywords): two slots and n arguments -- result; of the slots that are not NULL the first is called"
    CALL_UNPACKED = ": two slots, positional, keywords or NULL -- result"
    BUILD = "(kind, n): n values -- result; kind is tuple, list, set, slice, str, or dict with keys and values in turn"
    GROW = "(method, n, depth): n values -- ; then calls the method of the value at depth, counted from 1"
    TO_TUPLE = ": list -- tuple"
    UNPACK = "(before, after): sequence -- its items, the first on top; `after` is None unless there is a starred name"
    CONVERT = "the name str, repr or ascii: value -- text"
    FORMAT = ": value spec -- text"
    FUNCTION = "parts: one value for each part, code -- function; parts are defaults, kwdefaults, annotations, closure"
    FUNCTION_PART = "part: value function -- function"
    JUMP = "target: --"
    BRANCH = "(target, when): value -- ; jumps if the value's truth is `when`"
    ITER = ": iterable -- iterator"
    NEXT = "target: iterator -- iterator item; when it is spent, pops it and jumps"
    RETURN = ": result --"
    YIELD = ": value -- None"
    RAISE = "n: nothing, an exception, or one and its cause --"
    RERAISE = ": exception --"
    ENTER_HANDLER = ": exception -- the exception that was being handled, exception"
    LEAVE_HANDLER = ": the exception that was being handled --"
    EXCEPTION_MATCHES = ": exception classes -- exception bool"
    LENGTH = ": value -- value length"
    IS_SEQUENCE = ": value -- value, whether it may match a sequence pattern"
    IS_MAPPING = ": value -- value, whether it may match a mapping pattern"
    MATCH_KEYS = ": mapping keys -- mapping keys, a tuple of values or None"
    MATCH_CLASS = "n positional patterns: value class names -- a tuple of attributes or None"
    UNSUPPORTED = "what the user wrote, in words: a path that gets here runs in Python"


@dataclass(frozen=True, slots=True)
class Handler:
    """Where an exception goes.

    The machine cuts the stack to `depth`, pushes a placeholder if `keeps_place`, pushes the exception, and jumps to
    `target`.
    """

    target: int
    depth: int
    keeps_place: bool


@dataclass(frozen=True, slots=True)
class Instruction:
    """One operation, with its argument, its source line and the exception handler that covers it."""

    op: Op
    arg: Any
    line: int
    handler: Handler | None
