"""The measured bias of HyperLogLog's raw estimate, which HyperLogLog++ subtracts.

`distinct_bias.json` holds the measurements of Heule, Nunkesser and Hall, "HyperLogLog in Practice" (EDBT 2013), as
Spark 4.3 has them: for each precision from 4 to 18 bits, a threshold, and raw estimates with their biases.
"""

from __future__ import annotations

import bisect
import json
from dataclasses import dataclass
from functools import cache
from importlib import resources

MOST_BITS = 18
_NEIGHBOURS = 6


@dataclass(frozen=True)
class Correction:
    """The bias as a step function of the raw estimate."""

    threshold: float
    """Up to this count, linear counting is the better estimate."""
    bounds: list[float]
    biases: list[float]
    """One for the estimates up to each bound, and one for those above the last."""

    def bias(self, estimate: float) -> float:
        """The bias of a raw estimate."""
        return self.biases[bisect.bisect_left(self.bounds, estimate)]


@cache
def correction(bits: int) -> Correction:
    """The bias correction for `2**bits` registers.

    Spark averages the biases of six neighbouring measurements. It moves on to the next six once the estimate is past
    the last of them, or sooner if the seventh is nearer than the first.
    """
    measured = json.loads(resources.files(__package__).joinpath("distinct_bias.json").read_text())[str(bits)]
    estimates, biases = measured["estimates"], measured["biases"]
    bounds = []
    for first, last in enumerate(range(_NEIGHBOURS - 1, len(estimates) - 1)):
        bounds.append(min(estimates[last], (estimates[first] + estimates[last + 1]) / 2))
    bounds.append(estimates[-1])
    runs = [biases[first : first + _NEIGHBOURS] for first in range(len(bounds) + 1)]
    return Correction(measured["threshold"], bounds, [sum(run) / len(run) for run in runs])
