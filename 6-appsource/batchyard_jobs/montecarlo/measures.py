"""VaR and Expected Shortfall of a sample of losses.

With n losses and confidence a, the tail holds k = n (1 - a) of them. VaR is the ceil(k)-th
largest loss. ES is the mean of the k largest, the last of which counts only in part.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

_Z_95 = 1.96


@dataclass(frozen=True)
class Measure:
    confidence: float
    var: float
    es: float
    # Standard errors from the number of paths alone, not from the length of the history.
    var_se: float
    es_se: float


def measure(losses: NDArray[np.float64], confidence: float) -> Measure:
    size = _tail_size(len(losses), confidence)
    rank = math.ceil(size)
    # The number of losses beyond the true VaR is binomial, with this deviation.
    deviation = math.sqrt(size * confidence)
    reach = math.ceil(_Z_95 * deviation)
    above, below = max(rank - reach, 1), min(rank + reach, len(losses))
    worst_first = np.sort(np.partition(losses, -below)[-below:])[::-1]
    var = float(worst_first[rank - 1])
    excess = worst_first[:rank] - var
    mean_excess = math.fsum(excess) / len(losses)
    excess_variance = math.fsum(excess**2) / len(losses) - mean_excess**2
    loss_per_rank = float(worst_first[above - 1] - worst_first[below - 1]) / max(below - above, 1)
    return Measure(
        confidence=confidence,
        var=var,
        es=var + math.fsum(excess) / size,
        var_se=loss_per_rank * deviation,
        es_se=math.sqrt(max(excess_variance, 0) * len(losses)) / size,
    )


def tail_weights(
    losses: NDArray[np.float64], confidence: float
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The paths in the tail, and weights under which their mean loss is the ES."""
    size = _tail_size(len(losses), confidence)
    var = np.partition(losses, -math.ceil(size))[-math.ceil(size)]
    paths = np.flatnonzero(losses >= var)
    is_beyond = losses[paths] > var
    # Paths that tie at the VaR share what is left of the tail.
    share_at_var = (size - is_beyond.sum()) / (~is_beyond).sum()
    return paths, np.where(is_beyond, 1.0, share_at_var) / size


def _tail_size(count: int, confidence: float) -> float:
    # In floats, a million times (1 - 0.99) is a little over 10,000 and would round up.
    return float(count * (1 - Fraction(str(confidence))))
