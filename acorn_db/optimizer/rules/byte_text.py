"""Text that was cast from bytes. Spark keeps bytes that are not UTF-8, where our text can only hold U+FFFD.

So such a column travels as bytes, and is compared, grouped, sorted and hashed as bytes. It becomes text where Spark
decodes it too: in a result, for a regular expression, and on its way to Python. Any other use raises an error if it
meets such bytes.
"""

from __future__ import annotations

from collections.abc import Sequence

from acorn_db.datatypes.classes import BINARY, STRING
from acorn_db.functions.common.coercion import cast
from acorn_db.functions.registry import apply
from acorn_db.ir import expr as e
from acorn_db.ir import plan as p
from acorn_db.ir.expr import EvalMode, Expr, Trait, rewrite, substitute
from acorn_db.ir.udf import UdfCall

_READ_BYTES = frozenset(
    """bit_length hash hex is_valid_utf8 make_valid_utf8 md5 octet_length sha1 sha2 try_validate_utf8 validate_utf8
    xxhash64""".split()
)
"""Functions that give the same for text as for its bytes."""
_DECODE = frozenset("regexp_count regexp_extract regexp_extract_all regexp_replace regexp_substr rlike".split())
"""Functions for which Spark too puts U+FFFD in place of such bytes."""
_CARRY_BYTES = (p.Select, p.Aggregate, p.Sort, p.Limit, p.Window, p.Generate, p.Join)


def with_exact_bytes(plan: p.Plan, *, for_files: bool) -> p.Plan:
    """`plan` with no use of text in which different bytes could pass for the same. Files would keep the bytes too."""
    return _as_text(with_text_as_bytes(plan), plan, checked=for_files) if plan.traits & Trait.BYTE_TEXT else plan


def with_text_as_bytes(plan: p.Plan) -> p.Plan:
    """Like `with_exact_bytes`, but the columns of such text are left as bytes."""
    if not plan.traits & Trait.BYTE_TEXT:
        return plan
    done: dict[p.Plan, p.Plan] = {}
    for operator in p.operators(plan, Trait.BYTE_TEXT):
        current = operator.with_subqueries(lambda inner: _as_text(done.get(inner, inner), inner, checked=True))
        done[operator] = _carrying_bytes(current, [done.get(source, source) for source in operator.inputs])
    return done[plan]


def _carrying_bytes(operator: p.Plan, inputs: Sequence[p.Plan]) -> p.Plan:
    """`operator` over `inputs`, in which some columns of text are now bytes. So may some of its own be."""
    if isinstance(operator, p.Union | p.SetOperation):
        as_bytes = {column.index for source in inputs for column in source.columns if column.type == BINARY}
        inputs = [p.project(s, [_bytes(c) if c.index in as_bytes else c for c in s.columns]) for s in inputs]
    elif not isinstance(operator, _CARRY_BYTES):
        inputs = [_as_text(new, old, checked=False) for new, old in zip(inputs, operator.inputs, strict=True)]
    exprs = substitute(operator.expressions, _texts(p.joined_columns(inputs), p.joined_columns(operator.inputs)))
    # What is itself such text is an output or a grouping key, and stays bytes.
    exact = rewrite([_bytes(expr) if _is_byte_text(expr) else expr for expr in exprs], _exact_use)
    return operator.with_inputs(inputs).with_expressions(exact)


def _exact_use(expr: Expr) -> Expr | None:
    """An expression over such text, rewritten to use the bytes. None if only its parts need that."""
    if not expr.traits & Trait.BYTE_TEXT:
        return expr
    if _is_byte_text(expr):
        return _checked(expr.mapped(Expr, _exact))
    if not any(map(_is_byte_text, expr.children)):
        return None
    match expr:
        case e.Cast(child) if expr.type == BINARY:
            return _exact(_bytes(child))
        case e.Compare() | e.In() | e.IsNull() | e.SortKey():
            return expr.mapped(Expr, lambda operand: _exact(_bytes(operand)))
        case e.Call(name) | e.AggregateCall(name) if name in _READ_BYTES or name == "count":
            return expr.mapped(Expr, _exact_or_bytes)
        case e.Over():
            return expr.mapped(Expr, _exact_or_bytes)
        case e.Call(name) if name in _DECODE:
            return expr.mapped(Expr, _exact_or_decoded)
        case UdfCall():
            return expr.mapped(Expr, _exact_or_decoded)
    return None


def _exact(expr: Expr) -> Expr:
    return rewrite([expr], _exact_use)[0]


def _exact_or_bytes(expr: Expr) -> Expr:
    return _exact(_bytes(expr) if _is_byte_text(expr) else expr)


def _exact_or_decoded(expr: Expr) -> Expr:
    return expr.mapped(Expr, _exact) if _is_byte_text(expr) else _exact(expr)


def _is_byte_text(expr: Expr) -> bool:
    """Whether `expr` is a cast of bytes to text."""
    return isinstance(expr, e.Cast) and expr.type == STRING and expr.child.type == BINARY


def _bytes(text: Expr) -> Expr:
    """The bytes of some text."""
    return text.children[0] if _is_byte_text(text) else cast(text, BINARY, EvalMode())


def _checked(text: Expr) -> Expr:
    """The same text, but it raises an error if its bytes are not UTF-8."""
    return apply("text of bytes", EvalMode(), _bytes(text))


def _texts(columns: Sequence[e.Ref], before: Sequence[e.Ref]) -> list[Expr]:
    """`columns`, with those cast back to text that were text `before`."""
    return [new if new.type == old.type else e.Cast(new, STRING) for new, old in zip(columns, before, strict=True)]


def _as_text(plan: p.Plan, before: p.Plan, *, checked: bool) -> p.Plan:
    """`plan` with the column types that it had `before`."""
    texts = _texts(plan.columns, before.columns)
    return p.project(plan, [_checked(text) if checked and _is_byte_text(text) else text for text in texts])
