"""The normal and Student t models: daily log returns with the sample covariance, and no drift."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from batchyard_jobs.montecarlo.models.fhs import WINDOW_DAYS

# exp(t) has no mean, so an uncapped short position would have no Expected Shortfall. A price
# rises by at most the larger of these two.
CAP_MULTIPLE = 10
CAP_DEVIATIONS = 6


@dataclass(frozen=True)
class EllipticalModel:
    # Draws by assets, and upper triangular. `factor.T @ factor` is the daily covariance.
    factor: NDArray[np.float64]
    # The t's degrees of freedom. None is the normal.
    dof: float | None = None

    def log_return_caps(self, horizon: int) -> NDArray[np.float64]:
        deviations: NDArray[np.float64] = np.sqrt(horizon * (self.factor**2).sum(axis=0))
        if self.dof is None:
            return np.full_like(deviations, np.inf)
        return (CAP_DEVIATIONS * deviations).clip(min=math.log(CAP_MULTIPLE))


def fit(log_returns: NDArray[np.float64], dof: float | None = None) -> EllipticalModel:
    """From the returns themselves: a singular covariance has no Cholesky factor."""
    window = log_returns[-WINDOW_DAYS:]
    scaled = (window - window.mean(axis=0)) / math.sqrt(len(window) - 1)
    factor = np.asarray(np.linalg.qr(scaled, mode="r"))
    # LAPACK may give a row either sign.
    return EllipticalModel(factor * np.where(factor.diagonal() < 0, -1, 1)[:, None], dof)
