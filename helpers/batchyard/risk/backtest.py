"""Each day's loss against the one-day VaR that the days before it gave."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchyard.reporting.progress import SILENT, Progress
from batchyard.reporting.wording import counted
from batchyard.risk.coverage import LikelihoodRatio, basel_zone, christoffersen, kupiec, transitions
from batchyard_jobs.errors import InputError
from batchyard_jobs.montecarlo.inputs import FILLED_SHARE, RiskInputs
from batchyard_jobs.montecarlo.measures import measure
from batchyard_jobs.montecarlo.models import elliptical, fhs
from batchyard_jobs.montecarlo.settings import BACKTEST_CONFIDENCE, RunSettings, require_confidence
from batchyard_jobs.montecarlo.simulation import Simulation, usable_cores

# The history that the first forecast needs, and the stretch that Basel's traffic light is for.
YEAR = 250
# Simulated for each day under normal and t, so that a normal VaR 99% is good to about 1%.
_PATHS, _TAIL_PATHS = 20_000, 50
_HIGHEST_CONFIDENCE = 0.9999


@dataclass(frozen=True)
class Backtest:
    inputs: RiskInputs
    settings: RunSettings
    confidence: float
    # For each day that was tested.
    days: NDArray[np.datetime64]
    var: NDArray[np.float64]
    losses: NDArray[np.float64]
    warnings: list[str]

    @property
    def is_exception(self) -> NDArray[np.bool_]:
        return self.losses > self.var

    def summary(self) -> dict[str, Any]:
        beyond, rate = self.is_exception, 1 - self.confidence
        days, exceptions, last_year = len(beyond), int(beyond.sum()), beyond[-YEAR:]
        frequency, independence = (
            kupiec(days, exceptions, rate),
            christoffersen(transitions(beyond)),
        )
        rows = zip(self.days[beyond], self.losses[beyond], self.var[beyond], strict=True)
        return {
            "model": self.settings.model,
            "dof": self.settings.dof,
            "confidence": self.confidence,
            "portfolio_value": self.inputs.portfolio_value,
            "currency": self.inputs.currency,
            "start": str(self.days[0]),
            "end": str(self.days[-1]),
            "days": days,
            "exceptions": exceptions,
            "expected_exceptions": round(days * rate, 6),
            "kupiec_lr": frequency.statistic,
            "kupiec_p": frequency.p,
            "christoffersen_lr": independence.statistic,
            "christoffersen_p": independence.p,
            "conditional_coverage_p": LikelihoodRatio(
                frequency.statistic + independence.statistic, 2
            ).p,
            "zone": basel_zone(days, exceptions, rate),
            "last_year": {
                "days": len(last_year),
                "exceptions": int(last_year.sum()),
                "zone": basel_zone(len(last_year), int(last_year.sum()), rate),
            },
            "exception_days": [
                {"date": str(day), "loss": float(loss), "var": float(var)}
                for day, loss, var in rows
            ],
            "warnings": [*self.inputs.warnings, *self.warnings],
        }


def backtest(
    inputs: RiskInputs,
    settings: RunSettings = RunSettings(),  # noqa: B008 (it is frozen)
    *,
    start: date | None = None,
    end: date | None = None,
    confidence: float = BACKTEST_CONFIDENCE,
    safeguards: fhs.Safeguards = fhs.SAFEGUARDS,
    progress: Progress = SILENT,
) -> Backtest:
    """The positions hold the same money each day. Of `settings`, the model and the seed count."""
    require_confidence(confidence, _HIGHEST_CONFIDENCE)
    if inputs.days is None:
        raise InputError("These inputs have no dates.", hint="Load them from price files.")
    days = inputs.days[1:]
    tested, warnings = _tested_days(days, inputs.is_observed, start, end)
    forecast = _forecaster(inputs, settings, confidence, safeguards)
    var = np.empty(len(tested))
    with (
        progress.step(f"Backtesting {counted(len(tested), 'day')}"),
        ThreadPoolExecutor(usable_cores()) as pool,
    ):
        for done, value in enumerate(pool.map(forecast, tested.tolist())):
            var[done] = value
            if done % 20 == 0:
                progress.count(done, len(tested))
    losses = inputs.valuation.losses(inputs.log_returns[tested])
    return Backtest(inputs, settings, confidence, days[tested], var, losses, warnings)


def _tested_days(
    days: NDArray[np.datetime64],
    is_observed: NDArray[np.bool_],
    start: date | None,
    end: date | None,
) -> tuple[NDArray[np.intp], list[str]]:
    if len(days) <= YEAR:
        raise InputError(
            f"There are {len(days)} days of history, and a backtest needs {YEAR} before its first.",
            hint="Give a longer history.",
        )
    asked = int(np.searchsorted(days, np.datetime64(start))) if start else YEAR
    stop = int(np.searchsorted(days, np.datetime64(end), side="right")) if end else len(days)
    if not len(chosen := np.arange(max(asked, YEAR), stop)):
        raise InputError(
            f"There is no day to test from {start or days[YEAR]} to {end or days[-1]}.",
            hint=f"Choose `start=` and `end=` from {days[YEAR]} to {days[-1]}.",
        )
    if not len(tested := chosen[is_observed[chosen]]):
        raise InputError(
            f"On every day from {days[chosen[0]]} to {days[chosen[-1]]}, over "
            f"{FILLED_SHARE:.0%} of the portfolio has no prices of its own.",
            hint="Choose other days, or leave the tickers with no history out of the portfolio.",
        )
    warnings = []
    if left_out := len(chosen) - len(tested):
        warnings.append(
            f"The backtest leaves out {counted(left_out, 'day')} on which over "
            f"{FILLED_SHARE:.0%} of the portfolio's returns were filled in."
        )
    if asked < YEAR:
        warnings.append(
            f"The backtest starts on {days[YEAR]}, as the model needs {YEAR} days before it."
        )
    if len(tested) < YEAR:
        warnings.append(f"With {counted(len(tested), 'day')} to test, a wrong model may well pass.")
    return tested, warnings


def _forecaster(
    inputs: RiskInputs, settings: RunSettings, confidence: float, safeguards: fhs.Safeguards
) -> Callable[[int], float]:
    """From a day's number to its VaR."""
    log_returns, valuation = inputs.log_returns, inputs.valuation
    forecasts = fhs.volatility_forecasts(log_returns)
    paths = max(_PATHS, round(_TAIL_PATHS / (1 - confidence)))

    def by_every_outcome(day: int) -> float:
        model = fhs.filtered(log_returns[:day], forecasts[: day + 1], safeguards)
        outcomes = np.minimum(model.shocks * model.volatility, model.log_return_cap)
        return measure(valuation.losses(outcomes), confidence).var

    def by_simulation(day: int) -> float:
        model = elliptical.fit(log_returns[:day], settings.dof)
        simulation = Simulation(model, valuation, horizon=1, seed=settings.seed)
        # Each day has its own paths, so that their errors cancel.
        return measure(simulation.losses(range(day * paths, (day + 1) * paths)), confidence).var

    return by_every_outcome if settings.model == "fhs" else by_simulation
