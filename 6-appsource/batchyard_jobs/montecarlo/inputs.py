"""What a risk run starts from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class RiskInputs:
    # Ticker to money, negative if short, in the order of the columns of `log_returns`.
    positions: Mapping[str, float]
    log_returns: NDArray[np.float64]
    as_of: str
    warnings: Sequence[str] = ()
