"""The symbolic interpreter: runs one call of a function on all rows at once.

A branch splits the rows into paths, which are merged where they meet again.
"""

from __future__ import annotations

import builtins
import inspect
import sys
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from types import CodeType

from acorn_db.ir.program import Term
from acorn_db.ir.udf import Location
from acorn_db.translators.bytecode.instructions import Handler, Op
from acorn_db.translators.refusal import Reason, Untranslatable
from acorn_db.translators.symbolic import structure
from acorn_db.translators.symbolic.block_order import flow_of
from acorn_db.translators.symbolic.loops import Variables, repeat
from acorn_db.translators.symbolic.merging import merged
from acorn_db.translators.symbolic.path import DeadEnd, Heap, Outcome, Path, Tail, merged_heaps
from acorn_db.translators.symbolic.terms import NO, both, distinguishing_condition, either, negation
from acorn_db.translators.symbolic.values import (
    NONE,
    UNBOUND,
    Choice,
    Closure,
    Items,
    Known,
    Lazy,
    Marker,
    Method,
    Place,
    Unordered,
    Value,
    boolean,
    cases_of,
    is_none,
    set_order_refusal,
)

MAX_CALL_DEPTH = 100
MAX_UNCERTAIN_ITERATIONS = 24
"""The most iterations of a `while` loop that only some rows take. A longer loop is taken to depend on the data."""

_HANDLING = "<exception being handled>"
_YIELDED = "<yielded>"
_LEFT_AT = "<where the loop was left>"


@dataclass(frozen=True)
class Cursor(Value):
    """The iterator of a `for` loop: its elements, and the position of the next one."""

    elements: Value
    position: int
    sources: tuple[tuple[int, Value], ...]
    """What the heap held at each address that the elements came from."""


@dataclass
class State:
    """The interpreter's state on one path: the next instruction, the rows' condition, the heap, stack and locals."""

    index: int
    condition: Term
    heap: Heap
    stack: list[Value]
    locals: dict[str, Value] = field(default_factory=dict)

    def pop(self, count: int) -> list[Value]:
        """Remove and return the top `count` values, with the top one last."""
        popped = self.stack[len(self.stack) - count :]
        del self.stack[len(self.stack) - count :]
        return popped

    def at(self, index: int, condition: Term, heap: Heap) -> State:
        """A copy of this state at another instruction, for other rows."""
        return State(index, condition, heap, list(self.stack), dict(self.locals))

    def joined(self, other: State) -> State:
        """Merge with a state of other rows that has reached the same instruction."""
        ours = distinguishing_condition(self.condition, other.condition)
        names = self.locals | other.locals
        return State(
            self.index,
            either(self.condition, other.condition),
            merged_heaps(ours, self.heap, other.heap),
            [merged(ours, *pair) for pair in zip(self.stack, other.stack, strict=True)],
            {name: merged(ours, self.locals.get(name, UNBOUND), other.locals.get(name, UNBOUND)) for name in names},
        )


def join_all(states: Sequence[State]) -> State:
    """Merge states that have reached the same instruction."""
    joined = states[-1]
    for state in reversed(states[:-1]):
        joined = state.joined(joined)
    return joined


def call(path: Path, function: Closure, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    """Inline a call of the user's function, and return its result.

    A generator runs only when its elements are needed.
    """
    code = function.code
    variables = structure.bind_arguments(path, function, args, keywords)
    variables |= zip(code.co_freevars, function.cells, strict=True)
    if not code.co_flags & inspect.CO_GENERATOR:
        return Frame(path, function).run(variables)

    def produce(path: Path) -> Value:
        yielded = path.fresh(Items(list, ()))
        Frame(path, function).run(variables | {_YIELDED: yielded})
        return path.read(yielded)

    return path.fresh(Lazy(produce))


class Frame:
    """Executes one call. Each `op_NAME` method executes the instruction `Op.NAME`.

    Such a method returns the states that follow, or None to continue with the state that it was given.
    """

    def __init__(self, path: Path, function: Closure) -> None:
        self.path = path
        self.function = function
        self.flow = flow_of(function.code)
        self.returned: list[Outcome] = []
        self.raised: list[Outcome] = []
        self._iterations: dict[int, list[Term]] = {}

    def run(self, variables: dict[str, Value]) -> Value:
        """Execute the call with these initial locals, and return its result merged over all paths."""
        path, code = self.path, self.function.code
        if len({rows for running, rows in path.calls if running is code}) > 2 or len(path.calls) > MAX_CALL_DEPTH:
            path.refuse(f"{code.co_name} calls itself to a depth that depends on the row", Reason.RECURSION)
        outer, location = path.raised, path.location
        path.calls.append((code, path.condition))
        self.explore(State(0, path.condition, path.heap, [], variables))
        path.calls.pop()
        outer += self.raised
        path.raised, path.location = outer, location
        return path.resume(self.returned)

    def explore(self, start: State, within: Container[int] | None = None) -> list[State]:
        """Run until every path has ended, or has left the instructions `within`. Returns the paths that left."""
        pending: dict[tuple[float, int], list[State]] = {(0, start.index): [start]}
        left = []
        while pending:
            state = join_all(pending.pop(min(pending)))
            index = state.index
            if within is not None and index not in within:
                left.append(state)
                continue
            for following in self._step(state):
                target = following.index
                # The next iteration of a loop waits for all rows to finish this one.
                back = self.flow.goes_back(index, target)
                if back and self.flow.instructions[target].op is not Op.NEXT:
                    self._count_iteration(following)
                rank = self.flow.loop_end[target] + 0.5 if back else self.flow.rank[target]
                pending.setdefault((rank, -self.flow.rank[target]), []).append(following)
        return left

    def _count_iteration(self, state: State) -> None:
        """Count an iteration of a `while` loop if a new set of rows takes it. Too many refuse the function."""
        conditions = self._iterations.setdefault(state.index, [])
        if state.condition not in conditions:
            conditions.append(state.condition)
        if len(conditions) > MAX_UNCERTAIN_ITERATIONS:
            self.path.location = self._location(state.index)
            self.path.refuse("the number of turns of this `while` loop depends on the row", Reason.UNBOUNDED_LOOP)

    def _location(self, index: int) -> Location:
        return Location(self.function.code.co_filename, self.flow.instructions[index].line)

    def _step(self, state: State) -> list[State]:
        """Execute one instruction, and return the states that follow, including those that enter its handler."""
        path, instruction = self.path, self.flow.instructions[state.index]
        path.condition, path.heap, path.location, path.raised = (
            state.condition,
            state.heap,
            self._location(state.index),
            [],
        )
        path.step()
        before = state.at(state.index, state.condition, state.heap) if instruction.handler else state
        state.index += 1
        try:
            following = getattr(self, f"op_{instruction.op.name}")(state, instruction.arg)
        except DeadEnd:
            following = []
        except Untranslatable as refusal:
            path.block(refusal)
            following = []
        if following is None:
            state.condition, state.heap = path.condition, path.heap
            following = [state]
        if instruction.handler is None:
            self.raised += path.raised
            return list(following)
        return [*following, *(_caught(before, instruction.handler, exception) for exception in path.raised)]

    # Variables

    def op_CONST(self, state: State, value: object) -> None:
        state.stack.append(Known(value))

    def op_NULL(self, state: State, _: None) -> None:
        state.stack.append(UNBOUND)

    def op_LOAD(self, state: State, name: str) -> None:
        state.stack.append(self._bound(state.locals.get(name, UNBOUND), UnboundLocalError))

    def op_LOAD_AND_CLEAR(self, state: State, name: str) -> None:
        state.stack.append(state.locals.pop(name, UNBOUND))

    def op_STORE(self, state: State, name: str) -> None:
        state.locals[name] = state.stack.pop()

    def op_MAKE_CELL(self, state: State, name: str) -> None:
        state.locals[name] = self.path.fresh(state.locals.get(name, UNBOUND))

    def op_CELL(self, state: State, name: str) -> None:
        state.stack.append(state.locals[name])

    def op_LOAD_CELL(self, state: State, name: str) -> None:
        cell = state.locals[name]
        if isinstance(cell, Choice):
            raise Untranslatable(f"`{name}` belongs to one of several calls")
        error = NameError if name in self.function.code.co_freevars else UnboundLocalError
        state.stack.append(self._bound(self.path.read(cell) if isinstance(cell, Place) else cell, error))

    def op_STORE_CELL(self, state: State, name: str) -> None:
        self.path.write(state.locals[name], state.stack.pop())

    def op_GLOBAL(self, state: State, name: str) -> None:
        for namespace in (self.function.globals, vars(builtins)):
            if name in namespace:
                return state.stack.append(Known(namespace[name]))
        raise Untranslatable(f"the name `{name}` is not defined")

    def _bound(self, value: Value, error: type[Exception]) -> Value:
        """`value` without the cases that no row of this path can have. Rows on which it is unbound raise `error`."""
        for when, case in cases_of(value):
            if case is UNBOUND:
                self.path.raise_if(when, error)
        if not isinstance(value, Choice):
            return value
        cases = tuple(c for c in value.cases if c[1] is not UNBOUND and both(self.path.condition, c[0]) is not NO)
        return cases[0][1] if len(cases) == 1 else Choice(cases)

    def op_IMPORT(self, state: State, name: str) -> None:
        level, members = (structure.known(value) for value in state.pop(2))
        # Importing runs code, which is harmless only for the standard library and for what is loaded already.
        if level or not (name in sys.modules or name.partition(".")[0] in sys.stdlib_module_names):
            raise Untranslatable(f"it imports {name}", Reason.UNKNOWN_CALL, call=name)
        try:
            state.stack.append(Known(__import__(name, fromlist=members)))
        except ImportError as error:
            raise Untranslatable(str(error)) from None

    def op_IMPORT_FROM(self, state: State, name: str) -> None:
        state.stack.append(self.path.attribute(state.stack[-1], name))

    # The stack

    def op_POP(self, state: State, _: None) -> None:
        state.stack.pop()

    def op_COPY(self, state: State, depth: int) -> None:
        state.stack.append(state.stack[-depth])

    def op_SWAP(self, state: State, depth: int) -> None:
        state.stack[-1], state.stack[-depth] = state.stack[-depth], state.stack[-1]

    # Operations

    def op_ATTR(self, state: State, name: str) -> None:
        state.stack.append(self.path.attribute(state.stack.pop(), name))

    def op_OPERATOR(self, state: State, arg: tuple[str, int]) -> None:
        state.stack.append(self.path.operate(arg[0], *state.pop(arg[1])))

    def op_SET_ITEM(self, state: State, _: None) -> None:
        value, container, key = state.pop(3)
        self.path.call(Method(container, "__setitem__"), key, value)

    def op_DELETE_ITEM(self, state: State, _: None) -> None:
        container, key = state.pop(2)
        self.path.call(Method(container, "__delitem__"), key)

    def op_CALL(self, state: State, arg: tuple[int, tuple[str, ...]]) -> None:
        count, names = arg
        callee, *args = (value for value in state.pop(count + 2) if value is not UNBOUND)
        split = len(args) - len(names)
        state.stack.append(self.path.call(callee, *args[:split], **dict(zip(names, args[split:], strict=True))))

    def op_CALL_UNPACKED(self, state: State, _: None) -> None:
        *slots, positional, keywords = state.pop(4)
        callee, *args = (value for value in slots if value is not UNBOUND)
        state.stack.append(structure.call_unpacked(self.path, callee, args, positional, keywords))

    def op_BUILD(self, state: State, arg: tuple[str, int]) -> None:
        state.stack.append(structure.build(self.path, arg[0], state.pop(arg[1])))

    def op_GROW(self, state: State, arg: tuple[str, int, int]) -> None:
        method, count, depth = arg
        values = state.pop(count)
        structure.grow(self.path, state.stack[-depth], method, values)

    def op_TO_TUPLE(self, state: State, _: None) -> None:
        state.stack.append(self.path.call(Known(tuple), state.stack.pop()))

    def op_UNPACK(self, state: State, arg: tuple[int, int | None]) -> None:
        state.stack += reversed(structure.unpacked(self.path, state.stack.pop(), *arg))

    def op_CONVERT(self, state: State, name: str) -> None:
        state.stack.append(self.path.operate(name, state.stack.pop()))

    def op_FORMAT(self, state: State, _: None) -> None:
        state.stack.append(self.path.operate("format", *state.pop(2)))

    def op_FUNCTION(self, state: State, parts: tuple[str, ...]) -> None:
        *values, code = state.pop(len(parts) + 1)
        compiled: CodeType = structure.known(code)
        function = Closure(compiled, self.function.globals)
        for part, value in zip(parts, values, strict=True):
            function = structure.with_part(self.path, function, part, value)
        state.stack.append(function)

    def op_FUNCTION_PART(self, state: State, part: str) -> None:
        value, function = state.pop(2)
        assert isinstance(function, Closure)
        state.stack.append(structure.with_part(self.path, function, part, value))

    # Control

    def op_JUMP(self, state: State, target: int) -> None:
        state.index = target

    def op_BRANCH(self, state: State, arg: tuple[int, bool]) -> list[State]:
        target, when = arg
        truth = self.path.truth(state.stack.pop())
        ways = [(target if when else state.index, truth), (state.index if when else target, negation(truth))]
        rows = [(index, both(self.path.condition, condition)) for index, condition in ways]
        return [state.at(index, condition, self.path.heap) for index, condition in rows if condition is not NO]

    def op_ITER(self, state: State, _: None) -> None:
        iterable = state.stack.pop()
        if not isinstance(iterable, Cursor):
            # The elements are taken at once, so the loop's body must not change what they came from.
            with self.path.recording_reads() as sources:
                elements = self.path.operate("members", iterable)
            iterable = Cursor(
                elements, 0, tuple((at, self.path.heap[at]) for at in sorted(sources) if at in state.heap)
            )
        state.stack.append(iterable)

    def op_NEXT(self, state: State, end: int) -> list[State] | None:
        if isinstance(state.stack[-1], Place):
            # Python 3.14 inlines `any`, `all` and `tuple` as a loop that steps the generator directly.
            self.op_ITER(state, None)
        cursor = state.stack[-1]
        if not isinstance(cursor, Cursor):
            raise Untranslatable("this loop is entered in more than one way")
        if isinstance(cursor.elements, Unordered):
            return self._loop_over_set(state, cursor, end)
        if not isinstance(cursor.elements, Items):
            return self._loop_over_column(state, cursor, end)
        self._check_sources(cursor)
        state.stack.pop()
        if cursor.position == len(cursor.elements.values):
            state.index = end
        else:
            state.stack += [replace(cursor, position=cursor.position + 1), cursor.elements.values[cursor.position]]
        return None

    def _check_sources(self, cursor: Cursor) -> None:
        """Raise `Untranslatable` if the loop has changed a container that its elements came from."""
        if any(self.path.read(Place(address)) is not content for address, content in cursor.sources):
            raise Untranslatable("the loop changes what it loops over")

    def _loop_over_column(self, state: State, cursor: Cursor, end: int) -> list[State]:
        """Execute a whole loop over a list whose length differs from row to row.

        SQL cannot leave a loop early. So a `break`, a `return` or a jump to a handler outside the loop is recorded in a
        variable, and later iterations do nothing.
        """
        path, head = self.path, state.index - 1
        body = self.flow.body(head)
        heights: dict[int, int] = {}

        def kept(left: State, variables: Variables) -> Variables:
            live = {n: v for n, v in left.locals.items() if n in self.flow.live[left.index] or n == _HANDLING}
            if left.index == head:
                return {**variables, **live}
            heights[left.index] = len(left.stack)
            changed = {(left.index, at): v for at, v in enumerate(left.stack) if state.stack[at : at + 1] != [v]}
            return {**variables, **live, **changed, _LEFT_AT: Known(left.index)}

        def iterate(variables: Variables, element: Value) -> Variables:
            outcomes: list[tuple[Term, Heap, Variables]] = []
            running = path.holds("eq", variables[_LEFT_AT], Known(head))
            if (rows := both(path.condition, negation(running))) is not NO:
                outcomes.append((rows, path.heap, variables))
            names = {name: value for name, value in variables.items() if isinstance(name, str)}
            start = State(head + 1, both(path.condition, running), path.heap, [*state.stack, element], names)
            outer = path.raised
            ends = Frame(path, self.function).explore(start, body)
            path.raised = outer
            outcomes += [(end.condition, end.heap, kept(end, variables)) for end in ends]
            keys = list(dict.fromkeys(key for _, _, values in outcomes for key in values))
            joined = path.resume(
                [
                    Outcome(rows, heap, Items(tuple, tuple(v.get(k, UNBOUND) for k in keys)))
                    for rows, heap, v in outcomes
                ]
            )
            assert isinstance(joined, Items)
            return dict(zip(keys, joined.values, strict=True))

        initial = {**state.locals, _LEFT_AT: Known(head)}
        after = repeat(path, cursor.elements, initial, iterate)
        self._check_sources(cursor)
        names = {name: value for name, value in after.items() if isinstance(name, str) and name != _LEFT_AT}
        stacks = {head: state.stack[:-1]} | {
            index: [after[index, at] if (index, at) in after else state.stack[at] for at in range(height)]
            for index, height in heights.items()
        }
        rows = {index: both(path.condition, path.holds("eq", after[_LEFT_AT], Known(index))) for index in stacks}
        return [
            State(end if index == head else index, rows[index], path.heap, stack, dict(names))
            for index, stack in stacks.items()
            if rows[index] is not NO
        ]

    def _loop_over_set(self, state: State, cursor: Cursor, end: int) -> list[State]:
        """Execute a whole loop over a set, refusing what could depend on the order of its members.

        The body runs for every member, independently. One early exit is allowed, if its result is the same from any
        member.
        """
        path, head = self.path, state.index - 1
        exits = path.fresh(Items(list, ()))
        exit_path: list[State] = []

        def live(at: State) -> dict[str, Value]:
            return {n: v for n, v in at.locals.items() if n in self.flow.live[at.index] or n == _HANDLING}

        def is_fixed(left: State) -> bool:
            pairs = [*zip_longest(left.stack, state.stack[: len(left.stack)])]
            pairs += [(value, state.locals.get(name)) for name, value in live(left).items()]
            return all(isinstance(value, Known) or value is before for value, before in pairs)

        def iterate(variables: Variables, element: Value) -> Variables:
            start = State(head + 1, path.condition, path.heap, [*state.stack, element], dict(variables))
            outer = path.raised
            ends = Frame(path, self.function).explore(start, self.flow.body(head))
            path.raised = outer
            exit_path[:] = [left for left in ends if left.index != head and is_fixed(left)][:1]
            outcomes = []
            for left in ends:
                path.condition, path.heap = left.condition, left.heap
                if left.index == head:
                    if any(value is not variables.get(name) for name, value in live(left).items()):
                        raise set_order_refusal()
                elif exit_path and left is exit_path[0]:
                    path.call(Method(exits, "append"), Known(True))
                else:
                    path.block(set_order_refusal())
                    continue
                outcomes.append(Outcome(path.condition, path.heap, NONE))
            path.resume(outcomes)
            return variables

        growth = _growth(path.heap)
        repeat(path, cursor.elements, state.locals, iterate)
        self._check_sources(cursor)
        has_left = path.truth(exits)
        following = [State(end, both(path.condition, negation(has_left)), path.heap, state.stack[:-1], state.locals)]
        after = _growth(path.heap)
        if exit_path and any(after[at] != held for at, held in growth.items() if at in after and at != exits.address):
            # What was added before the loop was left depends on the order.
            path.block(set_order_refusal())
        else:
            following += [left.at(left.index, both(path.condition, has_left), path.heap) for left in exit_path]
        return [each for each in following if each.condition is not NO]

    def op_RETURN(self, state: State, _: None) -> list[State]:
        self.returned.append(Outcome(self.path.condition, self.path.heap, state.stack.pop()))
        return []

    def op_YIELD(self, state: State, _: None) -> None:
        self.path.call(Method(state.locals[_YIELDED], "append"), state.stack.pop())
        state.stack.append(NONE)

    def op_UNSUPPORTED(self, state: State, what: str) -> None:
        raise Untranslatable(f"it uses {what}")

    # Exceptions

    def op_RAISE(self, state: State, count: int) -> None:
        thrown, *causes = state.pop(count) if count else [state.locals.get(_HANDLING, UNBOUND)]
        for cause in causes:
            self.path.each_case([cause], lambda case: case if is_none(case) else structure.as_exception(case))
        self.path.throw(self.path.each_case([thrown], structure.as_exception))

    def op_RERAISE(self, state: State, _: None) -> None:
        self.path.throw(state.stack.pop())

    def op_ENTER_HANDLER(self, state: State, _: None) -> None:
        exception = state.stack.pop()
        state.stack += [state.locals.get(_HANDLING, UNBOUND), exception]
        state.locals[_HANDLING] = exception

    def op_LEAVE_HANDLER(self, state: State, _: None) -> None:
        state.locals[_HANDLING] = state.stack.pop()

    def op_EXCEPTION_MATCHES(self, state: State, _: None) -> None:
        classes = structure.exception_classes(state.stack.pop())
        matching = [when for when, exception in cases_of(state.stack[-1]) if issubclass(exception.cls, classes)]
        state.stack.append(
            boolean(either(*matching)) if len(matching) < len(cases_of(state.stack[-1])) else Known(True)
        )

    # Patterns

    def op_LENGTH(self, state: State, _: None) -> None:
        state.stack.append(self.path.operate("len", state.stack[-1]))

    def op_IS_SEQUENCE(self, state: State, _: None) -> None:
        state.stack.append(self.path.each_case(state.stack[-1:], structure.is_sequence))

    def op_IS_MAPPING(self, state: State, _: None) -> None:
        state.stack.append(self.path.each_case(state.stack[-1:], structure.is_mapping))

    def op_MATCH_KEYS(self, state: State, _: None) -> None:
        state.stack.append(structure.match_keys(self.path, *state.stack[-2:]))

    def op_MATCH_CLASS(self, state: State, positional: int) -> None:
        subject, cls, names = state.pop(3)
        state.stack.append(
            structure.match_class(self.path, subject, structure.known(cls), positional, structure.known(names))
        )


def _growth(heap: Heap) -> dict[int, object]:
    """A summary of each heap address, to detect what a loop over a set has changed. Unreadable cells are left out."""
    return {
        address: len(content.appended) if isinstance(content, Tail) else content
        for address, content in heap.items()
        if not isinstance(content, Marker)
    }


def _caught(before: State, handler: Handler, exception: Outcome) -> State:
    """The state in which `handler` starts for the rows that raised `exception`."""
    state = before.at(handler.target, exception.condition, exception.heap)
    del state.stack[handler.depth :]
    if handler.keeps_place:
        state.stack.append(NONE)
    state.stack.append(exception.value)
    return state
