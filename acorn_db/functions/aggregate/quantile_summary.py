"""Greenwald and Khanna's summary of quantiles, fed in sorted batches as Spark feeds it with one partition."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt

BATCH = 50_000
_COMPRESSED_FROM = 10_000

Doubles: TypeAlias = npt.NDArray[np.float64]
Longs: TypeAlias = npt.NDArray[np.int64]


class _Summary(NamedTuple):
    """The samples that the summary keeps. Each array has one element for each sample."""

    positions: Longs
    """Where the sample is among the values."""
    weights: Longs
    """How many values it stands for."""
    slacks: Longs
    """How far its rank may be above the weights up to it."""


def estimated_positions(values: Doubles, shares: Sequence[float], error: float) -> list[int]:
    """For each share, the position of the value that Spark gives. `values` must not be empty."""
    empty = np.empty(0, np.int64)
    summary = _Summary(empty, empty, empty)
    for start in range(0, len(values), BATCH):
        end = min(start + BATCH, len(values))
        summary = _with_batch(summary, values, start, end, error)
        if end == len(values) or len(summary.positions) >= _COMPRESSED_FROM:
            summary = _compressed(summary, values, 2 * error * end)
    ranks = np.cumsum(summary.weights)
    tolerance = (summary.weights + summary.slacks).max() // 2

    def sample_for(share: float) -> int:
        if share <= error:
            return 0
        wanted = math.ceil(share * len(values))
        fits = (ranks + summary.slacks - tolerance <= wanted) & (wanted <= ranks + tolerance)
        return int(fits.argmax()) if share < 1 - error and fits.any() else -1

    return [int(summary.positions[sample_for(share)]) for share in shares]


def _with_batch(summary: _Summary, values: Doubles, start: int, end: int, error: float) -> _Summary:
    """Insert `values[start:end]` into the summary, each with a weight of one."""
    positions = start + np.argsort(values[start:end])
    batch = values[positions]
    # Spark merges with `<=`, which NaN fails: no value passes an older NaN, and a new NaN passes no value.
    places = np.searchsorted(np.maximum.accumulate(values[summary.positions]), batch, side="right")
    places = np.maximum.accumulate(np.where(np.isnan(batch), 0, places))
    slacks = np.floor(2 * error * np.arange(start + 1, end + 1)).astype(np.int64)
    if places[0] == 0:
        slacks[0] = 0
    if places[-1] == len(summary.positions):
        slacks[-1] = 0
    return _Summary(
        np.insert(summary.positions, places, positions),
        np.insert(summary.weights, places, 1),
        np.insert(summary.slacks, places, slacks),
    )


def _compressed(summary: _Summary, values: Doubles, limit: float) -> _Summary:
    """Merge samples. From the last down, each absorbs those before it while its weight and slack stay below `limit`."""
    positions, weights, slacks = summary
    ranks = np.cumsum(weights)
    furthest = np.searchsorted(ranks, ranks + slacks - math.ceil(limit), side="right")
    before = np.minimum(furthest, np.arange(len(ranks)) - 1).data
    kept = [len(ranks) - 1]
    while kept[-1] > 0:
        kept.append(before[kept[-1]])
    kept.reverse()
    weights = np.diff(ranks[kept], prepend=0)
    # Spark keeps the first sample only if it is `<=` the second, so beside a NaN it is lost.
    first = int(len(kept) > 1 and not values[positions[0]] <= values[positions[kept[1]]])
    return _Summary(positions[kept[first:]], weights[first:], slacks[kept[first:]])
