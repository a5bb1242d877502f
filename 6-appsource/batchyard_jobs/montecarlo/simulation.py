"""Running a model's kernel over many paths, on threads."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from batchyard_jobs.montecarlo.kernels.elliptical import EllipticalKernel
from batchyard_jobs.montecarlo.kernels.fhs import FhsKernel
from batchyard_jobs.montecarlo.models.elliptical import EllipticalModel
from batchyard_jobs.montecarlo.models.fhs import FhsModel
from batchyard_jobs.montecarlo.valuation import Valuation

# Small enough that threads stay evenly loaded and Ctrl-C is heard soon.
_PATHS_PER_TASK = 32768
_TAIL_PATHS_AT_ONCE = 1024


class Simulation:
    def __init__(
        self,
        model: FhsModel | EllipticalModel,
        valuation: Valuation,
        *,
        horizon: int,
        seed: int,
    ) -> None:
        self._valuation, values = valuation, np.asarray(valuation.exposures, np.float64)
        self._kernel = (
            FhsKernel(model, values, horizon=horizon, seed=seed)
            if isinstance(model, FhsModel)
            else EllipticalKernel(model, values, horizon=horizon, seed=seed)
        )
        # Loads or compiles the kernel now, so that a timing of `losses` is of the paths alone.
        self._kernel.losses(np.empty(0, np.uint64))

    def losses(self, paths: range, *, threads: int = 1) -> NDArray[np.float64]:
        """The portfolio's loss on each path, as positive money."""
        losses = np.empty(len(paths))

        def fill(start: int) -> None:
            part = paths[start : start + _PATHS_PER_TASK]
            numbers = np.arange(part.start, part.stop, dtype=np.uint64)
            losses[start : start + len(part)] = self._kernel.losses(numbers)

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(fill, range(0, len(paths), _PATHS_PER_TASK)))
        return losses

    def weighted_position_losses(
        self, paths: NDArray[np.int64], weights: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """Each position's weighted loss over `paths`, which are simulated again and not stored."""
        total = np.zeros(len(self._valuation.exposures))
        for start in range(0, len(paths), _TAIL_PATHS_AT_ONCE):
            part = slice(start, start + _TAIL_PATHS_AT_ONCE)
            returns = self._kernel.returns(paths[part].astype(np.uint64))
            total += (weights[part, None] * returns).sum(axis=0)
        return self._valuation.position_losses(total)


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
