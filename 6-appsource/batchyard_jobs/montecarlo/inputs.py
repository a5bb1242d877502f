"""What a risk run starts from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from batchyard_jobs.montecarlo.valuation import Valuation

# Starts the name of a position that is cash in another currency. No ticker has lower case.
FOREIGN_CASH = "Cash in "
# A day counts as observed unless more than this share of the portfolio's returns was filled in.
FILLED_SHARE = 0.1


@dataclass(frozen=True)
class RiskInputs:
    # Ticker to money, negative if short, in the order of the columns of `log_returns`.
    positions: Mapping[str, float]
    log_returns: NDArray[np.float64]
    as_of: str
    warnings: Sequence[str] = ()
    # The days of the closes, so one more than there are returns.
    days: NDArray[np.datetime64] | None = None
    # Of all the money. None if nothing says.
    currency: str | None = None
    # Each file that was used, to its SHA-256.
    hashes: Mapping[str, str] = field(default_factory=dict)
    # In `currency` itself, so it has no risk.
    home_cash: float = 0.0
    # For each return, the share of the portfolio that was filled in. None if nothing was.
    filled: NDArray[np.float64] | None = None

    @property
    def valuation(self) -> Valuation:
        return Valuation(np.array(list(self.positions.values()), np.float64))

    @property
    def portfolio_value(self) -> float:
        return round(sum(self.positions.values()) + self.home_cash, 6)

    @property
    def cash(self) -> float:
        foreign = (v for name, v in self.positions.items() if name.startswith(FOREIGN_CASH))
        return round(sum(foreign) + self.home_cash, 6)

    @property
    def is_observed(self) -> NDArray[np.bool_]:
        filled = np.zeros(len(self.log_returns)) if self.filled is None else self.filled
        return filled.round(9) <= FILLED_SHARE
