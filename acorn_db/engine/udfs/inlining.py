"""Replaces each call of a UDF by its proved translation, where the policy asks for one."""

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
    """A UDF with the argument types that one call gives it. Each is translated on its own."""

    udf: Udf
    arguments: tuple[Argument, ...]
    keywords: tuple[str, ...]


@dataclass(frozen=True)
class Outcome:
    """What was decided for a call site, and what came of translating it."""

    attempt: Attempt | None
    """None if it was decided to leave the function in Python."""
    decision: str


class TranslationPolicy(Protocol):
    """Decides which UDFs are translated."""

    def before_proof(self, site: CallSite) -> tuple[bool, str]:
        """Whether to try a translation, and the reason in words."""

    def objection(self, site: CallSite, call: TranslatedCall, has_blockers: bool) -> str | None:
        """Why a proved translation should not run after all, or None if it should."""


@dataclass(frozen=True)
class BySetting:
    """The policy of `translate=always` and `translate=never`."""

    setting: str

    def before_proof(self, site: CallSite) -> tuple[bool, str]:
        return self.setting == "always", f"spark.acorn.udf.translate is {self.setting}"

    def objection(self, site: CallSite, call: TranslatedCall, has_blockers: bool) -> None:
        return None


def inline_udfs(plan: Plan, language: Language, policy: TranslationPolicy, outcomes: dict[CallSite, Outcome]) -> Plan:
    """`plan` with a `TranslatedCall` in place of each call that is proved. The outcomes go into `outcomes`."""

    def inline(call: UdfCall | TranslatedCall) -> Expr:
        arguments = tuple(Argument(index, arg.type, _may_be_null(arg)) for index, arg in enumerate(call.args))
        site = CallSite(call.udf, arguments, call.keywords)
        wanted, decision = policy.before_proof(site)
        if not wanted:
            outcomes[site] = Outcome(None, decision)
            return call
        # The translator and the verifier load on first use: many programs have no UDF, or too few rows for one.
        from acorn_db.engine.udfs.translation import attempt

        result = attempt(call.udf, arguments, call.keywords, language)
        outcomes[site] = Outcome(result, decision)
        if result.reason is not None or result.native is None:
            return call
        args = tuple(Literal(None, arg.type) if at in result.unread else arg for at, arg in enumerate(call.args))
        translated = TranslatedCall(call.udf, args, call.keywords, result.native, result.match_form)
        if objection := policy.objection(site, translated, bool(result.blockers)):
            outcomes[site] = Outcome(None, objection)
            return call
        return translated

    return with_udf_calls(plan, inline)


def _may_be_null(arg: Expr) -> bool:
    # A schema can be wrong about a field of a UDF's result, or about what a function gives, but not about a column.
    return arg.nullable or not isinstance(arg, Ref | Literal)
