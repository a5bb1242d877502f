"""Running the kernel over many paths, on threads."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchyard_jobs.montecarlo import kernel
from batchyard_jobs.montecarlo.fhs import FhsModel

# Small enough that threads stay evenly loaded and Ctrl-C is heard soon.
_PATHS_PER_TASK = 16384
_TAIL_PATHS_AT_ONCE = 1024


class Simulation:
    def __init__(
        self, model: FhsModel, values: NDArray[np.float64], *, horizon: int, seed: int
    ) -> None:
        self._values = values
        self._padded_values = _padded(values, np.float64)
        tables = (model.shocks, model.growth, model.volatility)
        self._arguments = (np.uint64(seed), horizon, *(_padded(t, np.float32) for t in tables))
        # Loads or compiles the kernel now, so that a timing of `losses` is of the paths alone.
        self.losses(range(0))

    def losses(self, paths: range, *, threads: int = 1) -> NDArray[np.float64]:
        """The portfolio's loss on each path, as positive money."""
        losses = np.empty(len(paths))

        def fill(start: int) -> None:
            part = losses[start : start + _PATHS_PER_TASK]
            kernel.portfolio_losses(
                paths.start + start, *self._arguments, self._padded_values, part
            )

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(fill, range(0, max(1, len(paths)), _PATHS_PER_TASK)))
        return losses

    def weighted_position_losses(
        self, paths: NDArray[np.int64], weights: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """Each position's weighted loss over `paths`, which are simulated again and not stored."""
        total = np.zeros(len(self._padded_values))
        for start in range(0, len(paths), _TAIL_PATHS_AT_ONCE):
            part = slice(start, start + _TAIL_PATHS_AT_ONCE)
            returns = np.empty((len(paths[part]), len(total)), np.float32)
            kernel.simple_returns(paths[part].astype(np.uint64), *self._arguments, returns)
            total += (weights[part, None] * returns).sum(axis=0)
        return 0.0 - self._values * total[: len(self._values)]


def _padded(table: NDArray[np.float64], dtype: type[np.floating[Any]]) -> NDArray[Any]:
    padding = [(0, 0)] * (table.ndim - 1) + [(0, -table.shape[-1] % kernel.LANES)]
    return np.ascontiguousarray(np.pad(table, padding), dtype=dtype)
