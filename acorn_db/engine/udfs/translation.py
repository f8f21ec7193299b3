"""Turns a UDF into a proved translation: executes it symbolically, lowers it to SQL, and verifies that."""

from __future__ import annotations

import inspect
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from acorn_db.engine.udfs.sql_text import as_query
from acorn_db.errors import PySparkException
from acorn_db.ir.program import Argument, Program, subterms
from acorn_db.ir.udf import Language, MatchForm, NativeSql, Udf
from acorn_db.sqlgen.duckdb import literal, type_name
from acorn_db.translators.codegen.lowering import lower
from acorn_db.translators.codegen.match_form import match_form_of
from acorn_db.translators.program import execute
from acorn_db.translators.refusal import Blocker, Refused
from acorn_db.verifier.equivalence import Proved, Refuted, Unknown, check
from acorn_db.verifier.match_forms import proved_match_form
from acorn_db.verifier.smt import NoModel
from acorn_db.verifier.syntax.duckdb import bound_types


@dataclass(frozen=True)
class Attempt:
    """What came of translating one function for some types of arguments."""

    reason: str | None
    """Why it stays in Python; None if it is proved."""
    blockers: tuple[Blocker, ...] = ()
    native: NativeSql | None = None
    match_form: MatchForm | None = None
    unread: frozenset[int] = frozenset()
    """The arguments that no path reads, in SQL or in Python."""
    assumptions: tuple[str, ...] = ()
    script: str | None = field(default=None, repr=False)
    refuted_by: Refuted | None = None
    seconds: float = 0.0


@lru_cache(maxsize=512)
def attempt(
    udf: Udf, arguments: tuple[Argument, ...], keywords: tuple[str, ...] = (), language: Language = "duckdb"
) -> Attempt:
    """Translate a UDF for some argument types. It never raises: a failure is the attempt's `reason`."""
    started = time.perf_counter()
    try:
        result = _attempt(udf, arguments, keywords, language)
    except Refused as refusal:
        blockers = tuple(replace(blocker, at=blocker.at or udf.location) for blocker in refusal.blockers)
        result = Attempt(str(blockers[0]), blockers)
    except PySparkException as error:
        result = Attempt(f"{udf.location}: {error.args[0]}")
    except Exception as error:
        # Python can run whatever defeats the translator, so no fault of ours may fail the query.
        result = Attempt(f"{udf.location}: the translator failed on it with {error!r}")
    return replace(result, seconds=time.perf_counter() - started)


def _attempt(udf: Udf, arguments: tuple[Argument, ...], keywords: tuple[str, ...], language: Language) -> Attempt:
    execution = execute(udf, arguments, keywords)
    program = execution.program
    lowered = lower(program, language)
    verdict = check(program, lowered)
    if isinstance(verdict, Proved) and language == "duckdb":
        verdict = _refused_by_duckdb(lowered.sql, program) or verdict
    match verdict:
        case Refuted():
            return Attempt(
                f"{udf.location}: Z3 did not accept its SQL", execution.blockers, lowered.sql, refuted_by=verdict
            )
        case Unknown(reason):
            return Attempt(f"{udf.location}: it could not be proved, as {reason}", execution.blockers)
    native = replace(lowered.sql, guard=None) if verdict.total else lowered.sql
    candidate = None if execution.blockers else match_form_of(program)
    read = set(subterms([program.returns, program.raises, program.is_none, program.value]))
    unread = [argument.index for argument in arguments if argument not in read]
    return Attempt(
        None,
        () if verdict.total else execution.blockers,
        native,
        proved_match_form(program, *candidate) if candidate else None,
        frozenset(unread if verdict.total else ()),
        verdict.assumptions,
        verdict.script,
    )


def _refused_by_duckdb(native: NativeSql, program: Program) -> Unknown | None:
    """An unknown verdict if DuckDB will not bind the SQL, or gives it another type than the model did."""
    names = [f"a{argument.index}" for argument in program.arguments]
    row = ", ".join(f"{literal(None, a.type)} AS {name}" for a, name in zip(program.arguments, names, strict=True))
    outputs = f"{native.guard}, {native.value}, {literal(None, program.value.type)}"
    try:
        _, found, wanted = bound_types(as_query(native, outputs, names, f"(SELECT {row or 1})"))
    except NoModel as refusal:
        return Unknown(f"it needs {refusal}")
    return (
        None if found == wanted else Unknown(f"DuckDB gives it the type {found}, not {type_name(program.value.type)}")
    )


def parameter_names(udf: Udf, count: int, keywords: Sequence[str] = ()) -> list[str]:
    """The names that the function gives to its `count` arguments."""
    if udf.row_fields is not None:
        return list(udf.row_fields)
    try:
        parameters = inspect.signature(udf.function.value).parameters.values()
    except ValueError:
        return [f"arg{position + 1}" for position in range(count)]
    named = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    positional = [named[at] if at < len(named) else f"arg{at + 1}" for at in range(count - len(keywords))]
    return [*positional, *keywords]
