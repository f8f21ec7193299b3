"""`translate` and `verify`: the UDF translator and the verifier, for use without a session."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, get_args

from acorn_db.datatypes.classes import DataType
from acorn_db.engine.history.records import Translation, translation_of
from acorn_db.engine.udfs.inlining import CallSite, Outcome
from acorn_db.engine.udfs.translation import attempt
from acorn_db.engine.verify.rewrite import Verification, verification
from acorn_db.errors import IllegalArgumentException, PySparkTypeError
from acorn_db.functions.column import as_type
from acorn_db.ir.expr import EvalMode
from acorn_db.ir.program import Argument
from acorn_db.ir.udf import Convention, Language
from acorn_db.sql import active_session
from acorn_db.sql.udf import UserDefinedFunction, captured


def translate(
    fn: Callable[..., Any], inputs: Sequence[DataType | str], returns: DataType | str, engine: str = "duckdb"
) -> Translation:
    """Translate `fn`, for arguments of the types `inputs` that may be NULL, and try to prove the result."""
    if engine not in get_args(Language):
        raise IllegalArgumentException(f"There is no engine {engine!r}. It can be duckdb or spark.")
    site = _call_site(fn, inputs, returns)
    return translation_of(site, Outcome(attempt(site.udf, site.arguments, (), engine), "it was asked for"))


def verify(
    fn: Callable[..., Any], spark_sql: str, inputs: Sequence[DataType | str], returns: DataType | str
) -> Verification:
    """Prove or refute that `spark_sql`, an expression over `fn`'s parameters, equals `fn` wherever `fn` returns.

    The arguments have the types `inputs` and may be NULL. The SQL is cast to `returns`, and read with the active
    session's settings, or else Spark's defaults.
    """
    if not isinstance(spark_sql, str):
        raise PySparkTypeError(f"`spark_sql` must be a str, not {type(spark_sql).__name__}.", "NOT_EXPECTED_TYPE")
    site = _call_site(fn, inputs, returns)
    # Some builtins have no signature.
    with suppress(ValueError):
        signature = inspect.signature(site.udf.function.value)
        try:
            signature.bind(*inputs)
        except TypeError as error:
            raise PySparkTypeError(
                f"`inputs` must have a type for each argument of {site.udf.name}{signature}, and has {len(inputs)}.",
                "WRONG_NUM_ARGS",
            ) from error
    session = active_session.session()
    return verification(site.udf, site.arguments, spark_sql, session._engine.eval_mode if session else EvalMode())


def _call_site(fn: Callable[..., Any], inputs: Sequence[DataType | str], returns: DataType | str) -> CallSite:
    """Capture `fn`, and describe a call of it on nullable arguments of the types `inputs`."""
    if isinstance(inputs, str | DataType) or not callable(fn):
        raise PySparkTypeError('Give a function, and a list of types such as ["string", "int"].', "NOT_EXPECTED_TYPE")
    if isinstance(fn, UserDefinedFunction):
        udf = captured(fn.func, as_type(returns), fn._convention, deterministic=fn.deterministic)
    else:
        udf = captured(fn, as_type(returns), Convention.ARROW)
    return CallSite(udf, tuple(Argument(index, as_type(kind), True) for index, kind in enumerate(inputs)), ())
