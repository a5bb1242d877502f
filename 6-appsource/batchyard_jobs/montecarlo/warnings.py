"""Where a run's figures say less than they seem to."""

from collections.abc import Iterator

from batchyard_jobs.montecarlo.inputs import RiskInputs
from batchyard_jobs.montecarlo.measures import Measure
from batchyard_jobs.montecarlo.models.elliptical import CAP_DEVIATIONS, CAP_MULTIPLE
from batchyard_jobs.montecarlo.models.fhs import WINDOW_DAYS
from batchyard_jobs.montecarlo.settings import RunSettings, percent

# A standard error as a share of its ES.
_UNSETTLED_SHARE = 0.05
# A quarter, in trading days.
_LONG_FHS_HORIZON = 63


def warnings_about(
    inputs: RiskInputs, settings: RunSettings, measures: list[Measure]
) -> Iterator[str]:
    days = min(len(inputs.log_returns), WINDOW_DAYS)
    if settings.model == "fhs":
        yield from _about_drawn_days(settings, days)
    if settings.model == "t" and min(inputs.positions.values()) < 0:
        yield (
            "Under the t model a short position has no finite ES, so a price rises at most "
            f"{CAP_MULTIPLE}-fold, or by {CAP_DEVIATIONS} deviations if that is more."
        )
    if len(inputs.positions) >= days:
        yield (
            f"There are {len(inputs.positions):,} positions and only {days:,} days of history, so "
            "some mixes of them seem to have no risk. A portfolio that was optimised on these "
            "days looks safer than it is."
        )
    if unsettled := [m for m in measures if m.es_se > _UNSETTLED_SHARE * abs(m.es)]:
        yield (
            f"A few paths decide ES {percent(unsettled[0].confidence)}: its standard error is "
            f"{unsettled[0].es_se:,.2f}. Use more paths. If that does not settle it, do not rely "
            "on it."
        )


def _about_drawn_days(settings: RunSettings, days: int) -> Iterator[str]:
    if settings.horizon > _LONG_FHS_HORIZON:
        yield (
            f"Under fhs volatility has no long-run level, and over {settings.horizon:,} days it "
            "wanders far. Compare with `model=t`."
        )
    if rare := [c for c in settings.confidences if round(days * (1 - c), 9) < 1]:
        yield (
            f"The tail at {percent(rare[0])} is rarer than one of the history's {days:,} days, and "
            "fhs draws no day that is worse than its worst."
        )
