"""The current path of symbolic execution: the rows that took the same branches, and the operations on them."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import NoReturn, Protocol

from acorn_db.ir.program import Operation, Term
from acorn_db.ir.udf import Location
from acorn_db.translators.refusal import Blocker, Reason, Refused, Untranslatable
from acorn_db.translators.symbolic import object_model
from acorn_db.translators.symbolic.merging import merged
from acorn_db.translators.symbolic.terms import NO, YES, both, distinguishing_condition, either, negation, test
from acorn_db.translators.symbolic.values import (
    Choice,
    Items,
    Marker,
    Opaque,
    Place,
    Symbolic,
    Value,
    cases_of,
    scalar,
    term_of,
)

Heap = Mapping[int, Value]
MAX_STEPS = 50_000
MAX_SECONDS = 0.8
MAX_CASES = 256


class DeadEnd(Exception):
    """Raised when no row is left on the current path."""


@dataclass(frozen=True)
class Outcome:
    """The rows that satisfy `condition`, with their heap and the value that they returned or raised."""

    condition: Term
    heap: Heap
    value: Value

    def joined(self, other: Outcome) -> Outcome:
        """Merge with the outcome of other rows."""
        ours = distinguishing_condition(self.condition, other.condition)
        return Outcome(
            either(self.condition, other.condition),
            merged_heaps(ours, self.heap, other.heap),
            merged(ours, self.value, other.value),
        )


def merged_heaps(condition: Term, one: Heap, other: Heap) -> Heap:
    """The heap that is `one` where `condition` holds, and `other` elsewhere."""
    if one is other:
        return one
    return {**one, **other} | {at: merged(condition, one[at], other[at]) for at in one.keys() & other.keys()}


@dataclass(frozen=True)
class Appended:
    """Values that a loop's body adds to a container, on the rows where `condition` holds."""

    condition: Term
    values: Value
    ordered: bool


@dataclass(frozen=True, eq=False)
class Tail(Value):
    """A placeholder for a list, set or dict inside a loop that only adds to it. It records what is added."""

    address: int
    kind: type
    appended: list[Appended]


class TailRead(Exception):
    """Raised when a loop reads a container that it was assumed only to add to."""

    def __init__(self, address: int) -> None:
        self.address = address


class Semantics(Protocol):
    """Python's calls, operators and attribute access. It is a protocol because its implementations import `Path`."""

    def call(self, path: Path, callee: Value, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value: ...

    def operate(self, path: Path, name: str, operands: Sequence[Value]) -> Value: ...

    def attribute(self, path: Path, owner: Value, name: str) -> Value: ...


class Path:
    """The state of symbolic execution, and the interface that intrinsics use.

    `condition` says which rows are on the current path. `heap` holds the mutable objects that the function has made.
    """

    def __init__(self, semantics: Semantics, zone: str = "UTC") -> None:
        self.zone = zone
        """The time zone of the process, in which a UDF sees timestamps."""
        self._semantics = semantics
        self.condition: Term = YES
        self.heap: Heap = {}
        self.location: Location | None = None
        self.raised: list[Outcome] = []
        """The exceptions that the current instruction has raised."""
        self.requirements: list[Term] = []
        """Conditions that a row must meet to run as SQL. They stay out of `condition`, so that paths merge simply."""
        self.blockers: dict[Blocker, None] = {}
        self.calls: list[tuple[object, Term]] = []
        """The code of each function that is running, with the rows that called it."""
        self.primitives: dict[Term, object] = {}
        """The `Primitive` behind each paired operation, so that tests can check every one that a function uses."""
        self.loop_variables = 0
        self._addresses = itertools.count()
        self._frozen: set[int] = set()
        self._reads: set[int] = set()
        self._steps = 0
        self._started = time.thread_time()

    # Using values as Python does

    def call(self, callee: Value, /, *args: Value, **keywords: Value) -> Value:
        """The result of calling `callee`."""
        return self._semantics.call(self, callee, args, keywords)

    def operate(self, name: str, *operands: Value) -> Value:
        """Apply an operator, by its name in the `operator` module.

        Two more names give an iterable's elements as a list. `iter` refuses a set. `members` is for uses that may not
        need an order, and gives `Unordered` for a set.
        """
        return self._semantics.operate(self, name, operands)

    def attribute(self, owner: Value, name: str) -> Value:
        """The value of `owner.name`."""
        return self._semantics.attribute(self, owner, name)

    def holds(self, name: str, *operands: Value) -> Term:
        """The truth of an operator's result, as in `holds("lt", a, b)`."""
        return self.truth(self.operate(name, *operands))

    def truth(self, value: Value) -> Term:
        """The term for `bool(value)`."""
        return term_of(self.operate("truth", value))

    # Leaving the path

    def raise_if(self, condition: Term, exception: type[BaseException] | Value) -> None:
        """Record that Python raises on exactly the rows where `condition` holds, and take those rows off the path."""
        rows = both(self.condition, condition)
        if rows is not NO:
            self.raised.append(
                Outcome(rows, self.heap, exception if isinstance(exception, Value) else Opaque(exception))
            )
            self.condition = both(self.condition, negation(condition))
            if self.condition is NO:
                raise DeadEnd

    def throw(self, exception: type[BaseException] | Value) -> NoReturn:
        """Record that Python raises on every row of the path, which ends it."""
        self.raise_if(YES, exception)
        raise DeadEnd

    def require(self, condition: Term) -> None:
        """Send the rows where `condition` does not hold to Python."""
        if both(self.condition, condition) is NO:
            raise DeadEnd
        if both(self.condition, negation(condition)) is not NO:
            self.requirements.append(either(negation(self.condition), condition))

    def require_completion(self, operation: Term) -> None:
        """Send the rows where the SQL of `operation` is NULL to Python, even if its result is never used.

        It is for an operation that may raise on those rows.
        """
        self.require(test("completes", operation))

    def block(self, refusal: Untranslatable) -> None:
        """Record why some rows go to Python, with the current source location."""
        self.blockers[replace(refusal.blocker, at=self.location)] = None

    def refuse(self, detail: str, reason: Reason) -> NoReturn:
        """Leave the whole function in Python."""
        raise Refused(Blocker(reason, detail, at=self.location))

    def step(self) -> None:
        """Count one step of work, and refuse the function if it exceeds the limit on steps or on time."""
        self._steps += 1
        if self._steps > MAX_STEPS:
            self.refuse(f"it takes over {MAX_STEPS:,} steps when its loops are unrolled", Reason.TOO_LARGE)
        if self._steps % 64 == 0 and time.thread_time() - self._started > MAX_SECONDS:
            self.refuse(f"following its paths takes over {MAX_SECONDS} s", Reason.TOO_LARGE)

    # Forking and joining

    def fork(self, branches: Iterable[tuple[Term, Callable[[], Value]]]) -> Value:
        """Run each function on the rows where its condition holds, then merge the rows and results of those that
        complete.
        """
        before, heap, location = self.condition, self.heap, self.location
        outcomes = []
        for condition, compute in branches:
            self.condition, self.heap, self.location = both(before, condition), heap, location
            if self.condition is not NO:
                try:
                    value = compute()
                except DeadEnd:
                    continue
                except Untranslatable as refusal:
                    self.block(refusal)
                else:
                    outcomes.append(Outcome(self.condition, self.heap, value))
        return self.resume(outcomes)

    def branch(self, condition: Term, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        """Run `then` on the rows where `condition` holds and `otherwise` on the rest, and merge the results."""
        return self.fork([(condition, then), (negation(condition), otherwise)])

    def resume(self, outcomes: Sequence[Outcome]) -> Value:
        """Merge `outcomes`, make their rows the current path, and return their value."""
        if not outcomes:
            raise DeadEnd
        result = outcomes[-1]
        for outcome in reversed(outcomes[:-1]):
            result = outcome.joined(result)
        if len(cases_of(result.value)) > MAX_CASES:
            self.refuse(f"a value may be any of over {MAX_CASES} different objects", Reason.TOO_LARGE)
        self.condition, self.heap = result.condition, result.heap
        return result.value

    def each_case(self, values: Sequence[Value], compute: Callable[..., Value], *, read: bool = True) -> Value:
        """Call `compute` once for each combination of the values' classes, and merge the results.

        It is never given a `Choice`. With `read`, it is given the content of a `Place` instead of the place.
        """
        self.step()
        plain = [self.read(v) if read and isinstance(v, Place) else v for v in values]
        for position, value in enumerate(plain):
            if isinstance(value, Choice):
                rest = plain[:position], plain[position + 1 :]
                return self.fork(
                    (when, partial(self.each_case, [*rest[0], case, *rest[1]], compute, read=read))
                    for when, case in value.cases
                )
            if isinstance(value, Marker):
                raise Untranslatable(f"a value is {value.meaning} here")
        for value in plain:
            object_model.check(value)
        return compute(*plain)

    def each_constant(self, value: Value, compute: Callable[[Value], Value]) -> Value:
        """Call `compute` with each constant that branches may have chosen for `value`, as for a format or a pattern."""
        match value:
            case Symbolic(Operation("if", (condition, then, otherwise))):
                one, other = (
                    partial(self.each_constant, scalar(term, value.cls), compute) for term in (then, otherwise)
                )
                return self.branch(condition, one, other)
        return compute(value)

    @contextmanager
    def raising_goes_to_python(self) -> Iterator[None]:
        """Send rows that raise inside the block to Python, so that no handler sees their exception.

        It is for code that runs here but perhaps not in Python, such as the rest of a generator.
        """
        outer, self.raised = self.raised, []
        try:
            yield
        finally:
            self.raised = outer

    # The heap

    def fresh(self, content: Value) -> Place:
        """Put a new list, dict or object on the heap, and return its place. The function may go on to change it."""
        address = next(self._addresses)
        self.heap = {**self.heap, address: content}
        return Place(address)

    def read(self, place: Place) -> Value:
        """The current content of a place."""
        if self.tail_at(place):
            raise TailRead(place.address)
        self._reads.add(place.address)
        return self.heap[place.address]

    def tail_at(self, place: Value) -> Tail | None:
        """The `Tail` that `place` holds, or None."""
        content = self.heap[place.address] if isinstance(place, Place) else None
        return content if isinstance(content, Tail) else None

    @contextmanager
    def recording_reads(self) -> Iterator[set[int]]:
        """Collect the heap addresses that are read inside the block."""
        outer, self._reads = self._reads, set()
        try:
            yield self._reads
        finally:
            outer |= self._reads
            self._reads = outer

    def write(self, place: Value, content: Value) -> None:
        """Replace the content of a place.

        Raises `Untranslatable` for an object that is captured, or has been copied.
        """
        if not isinstance(place, Place) or place.address in self._frozen:
            raise Untranslatable("it changes an object that is captured or shared", Reason.SIDE_EFFECT)
        self.heap = {**self.heap, place.address: content}

    def snapshot(self, value: Value, keeping: Container[int] = ()) -> Value:
        """A copy of `value` with each `Place` replaced by its content, except the addresses in `keeping`.

        A copy cannot follow later changes, so rows that change a copied object go to Python.
        """
        match value:
            case Place(address) if address not in keeping:
                self._frozen.add(address)
                return self.snapshot(self.read(value))
            case Items(kind, values, names):
                return Items(kind, tuple(map(self.snapshot, values)), names)
            case Choice(cases):
                inner = [(when, cases_of(self.snapshot(case, keeping))) for when, case in cases]
                return Choice(tuple((both(when, also), case) for when, nested in inner for also, case in nested))
        return value
