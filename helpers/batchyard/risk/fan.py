"""The portfolio's gain along whole paths. The kernels keep only a path's end."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from batchyard_jobs.montecarlo.kernels.functions import LARGEST_EXPONENT
from batchyard_jobs.montecarlo.models.elliptical import EllipticalModel
from batchyard_jobs.montecarlo.models.fhs import FhsModel
from batchyard_jobs.montecarlo.valuation import Valuation

PATHS = 5000
_MOST_MARKS = 52


def gains_along_paths(
    model: FhsModel | EllipticalModel,
    valuation: Valuation,
    *,
    horizon: int,
    seed: int,
    paths: int = PATHS,
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Days from 0 to the horizon, and a row of the paths' gains for each."""
    marks = np.unique(np.linspace(0, horizon, _MOST_MARKS + 1).round().astype(np.int64))
    generator, steps = np.random.default_rng(seed), np.diff(marks).tolist()
    if isinstance(model, FhsModel):
        totals = _drawn_days(model, steps, paths, generator)
    else:
        totals = _correlated(model, steps, paths, generator)
    gains = [-valuation.losses(np.minimum(total, LARGEST_EXPONENT)) for total in totals]
    return marks, np.array([np.zeros(paths), *gains])


def _drawn_days(
    model: FhsModel, steps: list[int], paths: int, generator: np.random.Generator
) -> Iterator[NDArray[np.float64]]:
    volatility, growth = np.tile(model.volatility, (paths, 1)), model.growth
    total = np.zeros_like(volatility)
    for days in steps:
        for drawn in generator.integers(len(growth), size=(days, paths)):
            total += model.shocks[drawn] * volatility
            volatility *= growth[drawn]
        yield np.minimum(total, model.log_return_cap)


def _correlated(
    model: EllipticalModel, steps: list[int], paths: int, generator: np.random.Generator
) -> Iterator[NDArray[np.float64]]:
    total, caps = np.zeros((paths, model.factor.shape[1])), model.log_return_caps(sum(steps))
    for days in steps:
        variances = np.ones((days, paths))
        if model.dof:
            variances *= (model.dof - 2) / generator.chisquare(model.dof, (days, paths))
        normals = generator.standard_normal((paths, len(model.factor))) @ model.factor
        total += normals * np.sqrt(variances.sum(axis=0))[:, None]
        yield np.minimum(total, caps)
