"""Rough figures for what has not run yet: the rows that will reach an operator, and what a function costs in Python.

Both err upwards. Translating in vain costs one proof, and failing to translate can cost without bound.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import CodeType, FunctionType, MethodType

from acorn_db.datatypes import classes as t
from acorn_db.ir import plan as p
from acorn_db.ir.udf import Udf
from acorn_db.ir.walk import postorder
from acorn_db.sources.estimates import leaf_rows
from acorn_db.translators.bytecode.decoder import decode
from acorn_db.translators.bytecode.instructions import Instruction, Op
from acorn_db.translators.capture.origin import is_user_code

ELEMENTS = 10
"""What an array, or a loop whose length the code does not show, is taken to hold."""

_MICROSECOND = 1e-6
_PER_INSTRUCTION, _PER_CALL = 0.004, 0.06
_SLOW_CALLS = {
    **dict.fromkeys(("strptime",), 6.0),
    **dict.fromkeys(("strftime", "dumps", "urlparse", "urlsplit", "quote", "unquote", "array", "asarray"), 2.0),
    **dict.fromkeys(("search", "match", "fullmatch", "sub", "findall", "finditer", "hexdigest", "digest"), 0.7),
    **dict.fromkeys(("Decimal", "quantize", "timedelta", "isoformat", "normalize", "round", "sorted", "format"), 0.4),
}
"""Microseconds for library calls that cost well above the usual."""
_CALLS = (Op.CALL, Op.CALL_UNPACKED, Op.FORMAT)
_LOADS = (Op.CONST, Op.LOAD, Op.LOAD_CELL, Op.GLOBAL, Op.ATTR)
_LOOP_HEAD = 9
"""How many instructions before a loop are searched for its `range()`."""
_CROSSING: dict[type[t.DataType], float] = {
    t.DecimalType: 0.8,
    t.NumericType: 0.04,
    t.BooleanType: 0.03,
    t.StringType: 0.1,
    t.DateType: 0.15,
    t.DataType: 1.0,
}
"""Microseconds to make a Python value of a column's, or the other way round."""


def expected_rows(root: p.Plan) -> dict[p.Plan, float]:
    """For each operator, the rows that its expressions meet. No filter is counted on to remove any."""
    given: dict[p.Plan, float] = {}
    met: dict[p.Plan, float] = {}
    for plan in p.operators(root):
        inputs = [given[source] for source in plan.inputs]
        rows = met[plan] = max(inputs, default=0)
        match plan:
            case _ if not inputs:
                rows = leaf_rows(plan)
            case p.Select() if len(plan.predicates) < len(inputs) - 1:
                rows = met[plan] = math.prod(inputs)
            case p.Union():
                rows = sum(inputs)
            case p.Generate():
                rows *= ELEMENTS
            case p.Aggregate(keys=()):
                rows = 1
            case p.Limit(count=int() as count):
                rows = min(rows, count)
        given[plan] = rows
    return met


@dataclass(frozen=True)
class Size:
    """Of a function with the helpers that it names."""

    instructions: int
    seconds: float
    """For one row, the crossing into Python and back included."""


def size_of(udf: Udf, takes: Sequence[t.DataType]) -> Size:
    root: object = udf.function.value
    functions = postorder([root], _helpers)
    codes = [_code_size(function.__code__) for function in functions if isinstance(function, FunctionType)]
    crossing = sum(next(cost for kind, cost in _CROSSING.items() if isinstance(x, kind)) for x in (*takes, udf.returns))
    microseconds = crossing + (udf.row_fields is not None) + sum(cost for _, cost in codes)
    return Size(sum(count for count, _ in codes), microseconds * _MICROSECOND)


def _helpers(function: object) -> list[object]:
    match function:
        case functools.partial():
            return [function.func]
        case MethodType():
            return [function.__func__]
        case FunctionType():
            named = [function.__globals__.get(name) for name in function.__code__.co_names]
            return [f for f in (*named, *_captured(function)) if isinstance(f, FunctionType) and is_user_code(f)]
    return [type(function).__call__] if callable(function) and is_user_code(type(function)) else []


def _captured(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:
            continue


@functools.lru_cache(maxsize=1024)
def _code_size(code: CodeType) -> tuple[int, float]:
    """Return the number of instructions in `code`, and its microseconds if every branch were taken.

    Capturing the function has decoded it already, so this loads no more of the translator.
    """
    instructions = decode(code)
    costs: list[float] = []
    turns = ELEMENTS
    for at, instruction in enumerate(instructions):
        op, arg = instruction.op, instruction.arg
        cost = _PER_CALL if op in _CALLS else _PER_INSTRUCTION
        if isinstance(arg, CodeType):
            cost += ELEMENTS * _code_size(arg)[1]
        elif op in _LOADS and isinstance(arg, str):
            cost += _SLOW_CALLS.get(arg, 0)
        elif op is Op.NEXT:
            turns = _turns(instructions[max(at - _LOOP_HEAD, 0) : at])
        elif op in (Op.JUMP, Op.BRANCH):
            target = arg if op is Op.JUMP else arg[0]
            if target <= at:
                # Helpers are counted once, so a call in a loop stands for more than it seems to.
                cost, turns = (turns - 1) * sum(costs[target:]), 1
        costs.append(cost)
    return len(instructions), sum(costs)


def _turns(head: Sequence[Instruction]) -> int:
    """Guess how often a `for` loop runs, from the instructions before it. Only a `range()` of constants shows that."""
    loaded = [instruction.arg for instruction in head if instruction.op in _LOADS]
    if "range" not in loaded:
        return ELEMENTS
    arguments = loaded[loaded.index("range") + 1 :]
    constants = [value for value in arguments if type(value) is int]
    if len(constants) < len(arguments):
        constants.append(ELEMENTS)
    return max([1, *constants])
