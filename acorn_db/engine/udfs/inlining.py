"""Puts each proved translation in place of its call."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from acorn_db.ir.expr import Expr, Literal, Ref
from acorn_db.ir.plan import Plan
from acorn_db.ir.program import Argument
from acorn_db.ir.udf import Language, TranslatedCall, Udf, UdfCall, with_udf_calls

if TYPE_CHECKING:
    from acorn_db.engine.udfs.translation import Attempt


@dataclass(frozen=True)
class CallSite:
    """A function as a plan calls it."""

    udf: Udf
    arguments: tuple[Argument, ...]
    keywords: tuple[str, ...]


@dataclass(frozen=True)
class Outcome:
    attempt: Attempt | None
    """None if it was decided to leave the function in Python."""
    decision: str


class TranslationPolicy(Protocol):
    def before_proof(self, use: CallSite) -> tuple[bool, str]:
        """Whether to translate, and why."""

    def objection(self, use: CallSite, call: TranslatedCall, has_blockers: bool) -> str | None: ...


@dataclass(frozen=True)
class BySetting:
    setting: str

    def before_proof(self, use: CallSite) -> tuple[bool, str]:
        return self.setting == "always", f"spark.acorn.udf.translate is {self.setting}"

    def objection(self, use: CallSite, call: TranslatedCall, has_blockers: bool) -> None:
        return None


def inline_udfs(plan: Plan, language: Language, judge: TranslationPolicy, outcomes: dict[CallSite, Outcome]) -> Plan:
    """`outcomes` receives what came of each function."""

    def inline(call: UdfCall | TranslatedCall) -> Expr:
        arguments = tuple(Argument(index, arg.type, _may_be_null(arg)) for index, arg in enumerate(call.args))
        use = CallSite(call.udf, arguments, call.keywords)
        wanted, decision = judge.before_proof(use)
        if not wanted:
            outcomes[use] = Outcome(None, decision)
            return call
        # The translator and the verifier load on first use: many programs have no UDF, or too few rows for one.
        from acorn_db.engine.udfs.translation import attempt

        result = attempt(call.udf, arguments, call.keywords, language)
        outcomes[use] = Outcome(result, decision)
        if result.reason is not None or result.native is None:
            return call
        args = tuple(Literal(None, arg.type) if at in result.unread else arg for at, arg in enumerate(call.args))
        sealed = TranslatedCall(call.udf, args, call.keywords, result.native, result.match_form)
        if objection := judge.objection(use, sealed, bool(result.blockers)):
            outcomes[use] = Outcome(None, objection)
            return call
        return sealed

    return with_udf_calls(plan, inline)


def _may_be_null(arg: Expr) -> bool:
    # A schema can be wrong about a field of a UDF's result, or about what a function gives, but not about a column.
    return arg.nullable or not isinstance(arg, Ref | Literal)
