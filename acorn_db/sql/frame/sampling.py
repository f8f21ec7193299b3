"""Random sampling of rows. With a seed, the rows are those that Spark samples from a single partition."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

from acorn_db.datatypes import classes as t
from acorn_db.errors import IllegalArgumentException, PySparkTypeError, PySparkValueError, unsupported
from acorn_db.functions.column import Column, ColumnOrName, as_column, as_value, call
from acorn_db.functions.common.nested_types import holds_map
from acorn_db.functions.math.poisson import MAX_MEAN
from acorn_db.functions.math.random import rand
from acorn_db.functions.registry import apply
from acorn_db.ir import unresolved as s
from acorn_db.ir.expr import Literal, RowPosition, SortKey
from acorn_db.ir.plan import Generate, Sort, project

if TYPE_CHECKING:
    from acorn_db.sql.dataframe import DataFrame


def sample(
    df: DataFrame, withReplacement: float | bool | None = None, fraction: float | None = None, seed: int | None = None
) -> DataFrame:
    """Keep each row with probability `fraction` or, with replacement, that many times on average.

    `withReplacement` may be left out, in which case the other positional arguments move up by one.
    """
    if isinstance(withReplacement, float):
        withReplacement, fraction, seed = False, withReplacement, seed if fraction is None else int(fraction)
    if not isinstance(withReplacement, bool | None) or not isinstance(fraction, float):
        raise PySparkTypeError("sample() needs a float as its `fraction`, such as 0.1 or 1.0.", "NOT_EXPECTED_TYPE")
    if not (fraction >= 0 and (withReplacement or fraction <= 1)):
        raise IllegalArgumentException(f"The fraction {fraction} must be from 0 to 1, or more with replacement.")
    if withReplacement:
        return _with_replacement(df, fraction, _seed(seed))
    return df.filter(rand(seed) < fraction)


def _with_replacement(df: DataFrame, mean: float, seed: int) -> DataFrame:
    """Repeat each row a number of times that is drawn from a Poisson distribution with this mean."""
    if mean >= MAX_MEAN:
        raise unsupported(f"a sample with a fraction of {MAX_MEAN} or more", "Take the union of smaller ones.")
    rows, eval_mode = df._relation.plan, df._context.eval_mode
    times = apply("poisson draw", eval_mode, Literal(mean, t.DOUBLE), Literal(seed, t.LONG), RowPosition())
    counted = project(rows, [*rows.columns, times])
    copies = apply("array_repeat", eval_mode, Literal(0, t.INT), counted.columns[-1])
    return df._next(df._relation.then(project(Generate(counted, (copies,), False), rows.columns)))


def sample_by(df: DataFrame, col: ColumnOrName, fractions: Mapping[Any, float], seed: int | None = None) -> DataFrame:
    """Keep each row with the probability that `fractions` gives for its value of `col`, or 0 if it gives none."""
    if not isinstance(fractions, dict):
        raise PySparkTypeError(f"`fractions` must be a dict, not {type(fractions).__name__}.", "NOT_EXPECTED_TYPE")
    if not all(isinstance(key, float | int | str) for key in fractions):
        raise PySparkTypeError("The keys of `fractions` must be numbers or text.", "DISALLOWED_TYPE_FOR_CONTAINER")
    if not all(0 <= float(share) <= 1 for share in fractions.values()):
        raise IllegalArgumentException(f"Each fraction must be from 0 to 1, but they are {fractions}.")
    stratum = as_column(col)
    branches = tuple((s.Apply("=", (stratum, as_value(key))), s.Value(float(f))) for key, f in fractions.items())
    return df.filter(rand(seed) < (Column(s.When(branches, s.Value(0.0))) if branches else 0.0))


def random_split(df: DataFrame, weights: Sequence[float], seed: int | None = None) -> list[DataFrame]:
    """Assign each row to one of several frames, with probabilities proportional to `weights`."""
    if any(weight < 0 for weight in weights):
        raise PySparkValueError(f"A weight cannot be negative, but they are {weights}.", "VALUE_NOT_POSITIVE")
    if not (total := sum(weights)) > 0:
        raise IllegalArgumentException("At least one weight must be above 0.")
    # Spark sorts each partition first, and a seed selects the same rows as Spark only in that order.
    rows = df._relation.plan
    keys = tuple(SortKey(column, True, True) for column in rows.columns if not holds_map(column.type))
    in_order = df._next(df._relation.then(Sort(rows, keys))) if keys else df.checkpoint(eager=False)
    draw = rand(_seed(seed))
    bounds = accumulate((weight / total for weight in weights), initial=0.0)
    return [in_order.filter(call("and", draw >= low, draw < high)) for low, high in pairwise(bounds)]


def _seed(given: int | None) -> int:
    return secrets.randbits(63) if given is None else int(given)
