"""The translator's entry point: executes a function symbolically, for given argument types, to make a `Program`."""

from __future__ import annotations

import contextvars
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from acorn_db.datatypes.row import Row
from acorn_db.ir.program import Argument, Program, Term
from acorn_db.ir.udf import Udf
from acorn_db.translators.boundary import argument_value, result_terms
from acorn_db.translators.refusal import Blocker, Reason, Refused, Untranslatable
from acorn_db.translators.symbolic.object_model import forget_classes
from acorn_db.translators.symbolic.path import DeadEnd, Heap, Path
from acorn_db.translators.symbolic.semantics import Python
from acorn_db.translators.symbolic.terms import NO, both, either, negation
from acorn_db.translators.symbolic.values import Items, Known, Place, Symbolic, Value, cases_of, is_none


@dataclass(frozen=True)
class Execution:
    """The result of executing a function symbolically."""

    program: Program
    blockers: tuple[Blocker, ...]
    """What sends whole paths to Python."""
    primitives: tuple[object, ...]
    only_raises: bool
    """Whether the function raises or goes to Python unless an argument is None, empty or zero."""


def execute(udf: Udf, arguments: Sequence[Argument], keywords: Sequence[str] = ()) -> Execution:
    """Execute `udf` on symbolic `arguments`, of which the last are passed by the names in `keywords`.

    Raises `Refused` if no path translates, or if only trivial paths do.
    """
    forget_classes()
    # A UDF does not run in its caller's context, which holds the settings of `decimal` and of NumPy.
    return contextvars.Context().run(_execute, udf, arguments, keywords)


def _execute(udf: Udf, arguments: Sequence[Argument], keywords: Sequence[str]) -> Execution:
    path = Path(Python(), udf.zone)
    path.location = udf.location
    if not udf.convention.by_row:
        path.refuse("it is a pandas UDF", Reason.UNSUPPORTED)
    if not udf.deterministic:
        path.refuse("it is marked nondeterministic", Reason.NONDETERMINISTIC)
    try:
        values = [argument_value(path, argument) for argument in arguments]
        initial = path.heap
        args: list[Value] = values if udf.row_fields is None else [Items(Row, tuple(values), udf.row_fields)]
        split = len(args) - len(keywords)
        result = path.call(Known(udf.function.value), *args[:split], **dict(zip(keywords, args[split:], strict=True)))
        none, value = result_terms(path, result, udf.returns, udf.convention)
    except Untranslatable as refusal:
        path.block(refusal)
        raise Refused(*path.blockers) from None
    except DeadEnd:
        always = Blocker(Reason.ALWAYS_RAISES, "it raises an exception on every row", at=udf.location)
        raise Refused(*path.blockers or [always]) from None
    except RecursionError:
        path.refuse("its calls or values nest too deeply", Reason.TOO_LARGE)
    returns = both(path.condition, *path.requirements)
    # If the function is stateful, a row that runs in Python may change what the other rows read.
    if path.blockers and (udf.stateful or _only_trivial_rows(returns, values, initial)):
        raise Refused(*path.blockers)
    raises = both(either(*(exception.condition for exception in path.raised)), *path.requirements)
    program = Program(tuple(arguments), returns, raises, none, value)
    only_raises = bool(path.raised) and _only_trivial_rows(returns, values, initial, zero_is_trivial=True)
    return Execution(program, tuple(path.blockers), tuple(dict.fromkeys(path.primitives.values())), only_raises)


def _only_trivial_rows(returns: Term, values: Sequence[Value], heap: Heap, *, zero_is_trivial: bool = False) -> bool:
    """Whether `returns` holds only when an argument is None or empty, as in an opening `if not x: return None`."""
    ordinary = []
    for value in values:
        for when, held in cases_of(value):
            case = heap[held.address] if isinstance(held, Place) else held
            if is_none(case):
                ordinary.append(negation(when))
            elif isinstance(case, Symbolic) and (zero_is_trivial or case.cls not in (bool, int, float)):
                with suppress(DeadEnd, Untranslatable):
                    ordinary.append(Path(Python()).truth(case))
    return both(*ordinary, returns) is NO
