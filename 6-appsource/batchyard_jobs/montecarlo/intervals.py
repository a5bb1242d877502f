"""How far VaR and ES could be off, as the history is only a sample: a bootstrap of its days."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from batchyard_jobs.montecarlo.inputs import RiskInputs
from batchyard_jobs.montecarlo.measures import Measure, measure
from batchyard_jobs.montecarlo.models.elliptical import EllipticalModel
from batchyard_jobs.montecarlo.models.fhs import WINDOW_DAYS, FhsModel
from batchyard_jobs.montecarlo.settings import INTERVAL_LEVEL, RunSettings
from batchyard_jobs.montecarlo.simulation import Simulation, usable_cores
from batchyard_jobs.montecarlo.valuation import Valuation

_RESAMPLES = 100
# For each resample. All use the same paths, so most of the simulation's own error cancels.
_PATHS, _TAIL_PATHS, _MOST_PATHS = 8192, 10, 2_000_000
# Sets of the run's own simulation error, each of which is added to every resample.
_ERROR_DRAWS = 20
# Each holds copies of the model, and a pod sees all the cores of its node.
_MOST_THREADS = 2

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Interval:
    var_low: float
    var_high: float
    es_low: float
    es_high: float


def intervals(
    model: FhsModel | EllipticalModel,
    inputs: RiskInputs,
    settings: RunSettings,
    measures: list[Measure],
) -> list[Interval]:
    # RandomState, unlike Generator, is the same in every NumPy.
    random = np.random.RandomState(divmod(settings.seed, 2**32))
    days = min(len(inputs.log_returns), WINDOW_DAYS)
    # A day that was filled in adds no knowledge.
    filled = 0 if inputs.filled is None else inputs.filled[-days:].sum()
    ranks = np.sort(random.randint(days, size=(_RESAMPLES, max(round(days - filled), 2))))
    figures = np.array([(each.var, each.es) for each in measures])
    if isinstance(model, FhsModel):
        resampled = _simulated_again(model, inputs.valuation, settings, ranks)
    else:
        resampled = _deviation_ratios(inputs, ranks)[:, None, None] * figures
    errors = np.array([(each.var_se, each.es_se) for each in measures])
    normals = random.standard_normal((_ERROR_DRAWS, _RESAMPLES, 1, 1))
    tail = (1 - INTERVAL_LEVEL) / 2
    low, middle, high = np.quantile(resampled + errors * normals, [tail, 0.5, 1 - tail], (0, 1))
    bounds = np.stack([figures + (low - middle), figures + (high - middle)], axis=2)
    return [Interval(*each.ravel().tolist()) for each in bounds]


def _simulated_again(
    model: FhsModel, valuation: Valuation, settings: RunSettings, ranks: NDArray[np.int64]
) -> Floats:
    """With the days in the order of the portfolio's gain, a path is alike in every resample."""
    gains = valuation.first_order_gains(model.shocks * model.volatility)
    order = np.argsort(gains, kind="stable")
    needed = max(_PATHS, round(_TAIL_PATHS / (1 - settings.confidences[-1])))
    paths = range(min(needed, settings.paths, _MOST_PATHS))

    def figures(chosen: NDArray[np.int64]) -> list[tuple[float, float]]:
        again = FhsModel.of(model.shocks[order[chosen]], model.volatility, model.safeguards)
        simulation = Simulation(again, valuation, horizon=settings.horizon, seed=settings.seed)
        losses = simulation.losses(paths)
        return [(m.var, m.es) for m in (measure(losses, c) for c in settings.confidences)]

    with ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS)) as pool:
        return np.array(list(pool.map(figures, ranks)))


def _deviation_ratios(inputs: RiskInputs, ranks: NDArray[np.int64]) -> Floats:
    """The normal and the t take from history only the portfolio's deviation, to first order."""
    gains = inputs.valuation.first_order_gains(inputs.log_returns[-WINDOW_DAYS:])
    ratios: Floats = gains[ranks].std(axis=1) / (gains.std() or 1)
    return ratios
