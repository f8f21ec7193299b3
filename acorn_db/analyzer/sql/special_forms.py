"""Registers the functions that only SQL text can call, such as `IS UNKNOWN` and `LIKE ANY`.

Their names hold a space, so users cannot call them by name.
"""

from __future__ import annotations

import datetime as dt
from functools import partial

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.ddl import parse_type
from acorn_db.datatypes.time_zones import time_zone
from acorn_db.functions.collection.structs import struct_of
from acorn_db.functions.column_names import literal_label
from acorn_db.functions.common.coercion import unify
from acorn_db.functions.common.literals import literal_of
from acorn_db.functions.registry import apply, composite
from acorn_db.functions.semistructured.variant_casts import cast_with_variants
from acorn_db.functions.signature import ANY, Invocation, Many
from acorn_db.ir.expr import Case, Expr, IsNull, Literal, Not, all_of, any_of
from acorn_db.parser.names import CAST_FUNCTIONS, ROW


def _in_session_zone(call: Invocation) -> Literal:
    """The value of a TIMESTAMP literal that names no time zone."""
    wall_clock = dt.datetime(1970, 1, 1) + dt.timedelta(microseconds=call.constant(0))
    return literal_of(wall_clock.replace(tzinfo=time_zone(call.eval_mode.zone)))


composite(_in_session_zone, label=lambda call: literal_label(_in_session_zone(call), call.eval_mode.zone)).register(
    "timestamp literal"
)


def _field_names(call: Invocation) -> list[str]:
    return [name or f"col{number}" for number, name in enumerate(call.names, 1)]


def _row(call: Invocation) -> Expr:
    return struct_of(_field_names(call), call, slice(None))


def _row_label(call: Invocation) -> str:
    pairs = zip(_field_names(call), call.labels, strict=True)
    return f"named_struct({', '.join(f'{name}, {label}' for name, label in pairs)})"


composite(_row, label=_row_label).register(ROW)

composite(lambda call: IsNull(call.args[0]), takes=(t.BOOLEAN,), label="($1 IS NULL)").register("is unknown")
composite(lambda call: Not(IsNull(call.args[0])), takes=(t.BOOLEAN,), label="($1 IS NOT NULL)").register(
    "is not unknown"
)


def _chain(connective: str, call: Invocation) -> Expr:
    """Join many terms with AND or OR, as a balanced tree.

    Each connective copies the terms of its operands, so joining them one by one would take quadratic time.
    """
    terms = list(call.args)
    while len(terms) > 1:
        pairs = (terms[at : at + 2] for at in range(0, len(terms), 2))
        terms = [apply(connective, call.eval_mode, *pair) if len(pair) == 2 else pair[0] for pair in pairs]
    return terms[0]


def _chain_label(connective: str, call: Invocation) -> str:
    first, *others = call.labels
    return "(" * len(others) + first + "".join(f" {connective.upper()} {label})" for label in others)


for _name in ("and", "or"):
    composite(partial(_chain, _name), label=partial(_chain_label, _name)).register(f"{_name} chain")


def _like_several(call: Invocation) -> Expr:
    """LIKE ANY or LIKE ALL, with or without NOT."""
    text, *patterns = call.args
    matches = [apply("like", call.eval_mode, text, pattern) for pattern in patterns]
    terms = list(map(Not, matches)) if call.name.startswith("not") else matches
    return all_of(terms) if call.name.endswith("all") else any_of(terms)


for _name in ("like any", "like all", "not like any", "not like all"):
    composite(_like_several, takes=(ANY, Many(ANY)), label=f"{_name.replace(' ', '')}($1)").register(_name)


def _decoded(call: Invocation) -> Expr:
    """`decode(x, a, b, ..., default)` as a CASE expression, in which NULL matches NULL."""
    subject, *rest = call.args
    default = rest.pop() if len(rest) % 2 else Literal(None, t.STRING)
    *results, default = unify((*rest[1::2], default), call.eval_mode, "`decode`")
    matches = tuple(apply("equal_null", call.eval_mode, subject, search) for search in rest[::2])
    return Case(matches, tuple(results), default)


composite(_decoded, label="decode($*)").register("decode cases")


def _cast_to(target: t.DataType, call: Invocation) -> Expr:
    return cast_with_variants(call.args[0], target, call.eval_mode, safe=False)


for _name in CAST_FUNCTIONS:
    composite(partial(_cast_to, parse_type(_name)), takes=(ANY,), label="$1").register(f"as {_name}")
