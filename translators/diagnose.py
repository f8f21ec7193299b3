"""Predicts whether a function would translate, and lists what blocks it. Nothing is proved, so Z3 is not loaded."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache

from acorn_db.ir.program import Argument, subterms
from acorn_db.ir.udf import Udf
from acorn_db.translators.codegen.lowering import lower
from acorn_db.translators.library_calls import calls_without_sql
from acorn_db.translators.program import execute
from acorn_db.translators.refusal import Blocker, Reason, Refused


@dataclass(frozen=True)
class Prospects:
    """Whether a function has a SQL form, and what sends its paths to Python."""

    translatable: bool
    first_blockers: tuple[Blocker, ...]
    """The first obstacle on each path that does not translate."""
    later_blockers: tuple[Blocker, ...]
    """The other calls in the code that have no SQL form."""
    is_idle: bool = False
    """Whether it does no real work: it gives a constant, or raises unless an argument is None, empty or zero."""

    @property
    def blockers(self) -> tuple[Blocker, ...]:
        """All the obstacles, with those that end a path first."""
        return self.first_blockers + self.later_blockers


@lru_cache(maxsize=512)
def prospects(udf: Udf, arguments: tuple[Argument, ...], keywords: tuple[str, ...] = ()) -> Prospects:
    """Execute `udf` symbolically and generate its SQL, without a proof, and report what happened."""
    translatable = is_idle = False
    try:
        execution = execute(udf, arguments, keywords)
        lower(execution.program)
        translatable, blockers = True, execution.blockers
        is_constant = bool(arguments) and set(arguments).isdisjoint(subterms([execution.program.value]))
        is_idle = is_constant or execution.only_raises
    except Refused as refusal:
        blockers = refusal.blockers
    except Exception as error:
        blockers = (Blocker(Reason.UNSUPPORTED, f"the translator failed on it with {type(error).__name__}"),)
    first = tuple(dict.fromkeys(replace(blocker, at=blocker.at or udf.location) for blocker in blockers))
    named = {blocker.call for blocker in first}
    found = calls_without_sql(udf.function.value) if first and udf.convention.by_row else ()
    later = {blocker.call: blocker for blocker in reversed(list(found)) if blocker.call not in named}
    return Prospects(translatable, first, tuple(reversed(later.values())), is_idle)
