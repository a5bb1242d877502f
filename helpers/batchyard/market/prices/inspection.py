"""What the reader made of a series, and what is doubtful in it."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from datetime import date
from typing import Any

import numpy as np

from batchyard.market import checks
from batchyard.market.series import Days, Series
from batchyard.reporting.wording import listed

# The longest median gap, in calendar days, for each name.
_SPACINGS = {"daily": 3, "weekly": 10, "monthly": 45, "quarterly": 120}


@dataclass(frozen=True, kw_only=True)
class Summary:
    ticker: str
    closes: int
    first_date: date | None = None
    last_date: date | None = None
    # Of the closes that give the returns.
    first_close: float | None = None
    last_close: float | None = None
    # What a share is valued at.
    last_raw_close: float | None = None
    column: str
    raw_column: str
    currency: str | None
    adjusted_on: date | None
    spacing: str | None = None
    median_gap_days: float | None = None
    biggest_move: float | None = None
    biggest_move_date: date | None = None
    sources: list[str]
    warnings: list[str]

    def as_json(self) -> dict[str, Any]:
        return {k: str(v) if isinstance(v, date) else v for k, v in asdict(self).items()}


def summarize(prices: Mapping[str, Series]) -> list[Summary]:
    """A start or an end is late or early by the measure of the other series."""
    ends = [day for it in prices.values() if it.has_prices for day in it.days[[0, -1]].tolist()]
    span = min(ends, default=date.max), max(ends, default=date.min)
    return [_summary(series, *span) for series in prices.values()]


def _summary(series: Series, earliest: date, latest: date) -> Summary:
    days, closes, raw = series.days, series.adjusted, series.raw
    figures: dict[str, Any] = {}
    if len(days):
        gap, move = checks.median_gap(days), checks.biggest_move(days, closes)
        figures = {
            "first_date": days[0].item(),
            "last_date": days[-1].item(),
            "first_close": float(closes[0]),
            "last_close": float(closes[-1]),
            "last_raw_close": None if np.isnan(raw[-1]) else float(raw[-1]),
            "spacing": None if gap is None else _spacing(days),
            "median_gap_days": gap,
            "biggest_move": move and move.size,
            "biggest_move_date": move and move.day,
        }
    return Summary(
        ticker=series.ticker,
        closes=len(days),
        column=series.column,
        raw_column=series.raw_column,
        currency=series.currency,
        adjusted_on=series.adjusted_on,
        sources=series.sources,
        warnings=[*series.warnings, *_doubts(series, earliest, latest)],
        **figures,
    )


def _spacing(days: Days) -> str:
    gap = checks.median_gap(days) or 0
    if gap <= _SPACINGS["daily"] and not checks.is_daily(days):
        return "sparse"
    return next((name for name, longest in _SPACINGS.items() if gap <= longest), "yearly")


def _doubts(series: Series, earliest: date, latest: date) -> Iterator[str]:
    ticker, days, closes = series.ticker, series.days, series.adjusted
    if not len(days):
        yield f"{ticker}: has no prices."
        return
    if (spacing := _spacing(days)) != "daily":
        gap = checks.days_apart(days) if spacing == "sparse" else checks.median_gap(days)
        yield (
            f"{ticker}: the prices are {spacing}, {gap:.3g} days apart. A risk run needs daily "
            "ones."
        )
        return
    if len(days) < checks.FEWEST_CLOSES:
        yield (
            f"{ticker}: too short to fit a model, with {len(days)} of the "
            f"{checks.FEWEST_CLOSES} closes that it needs."
        )
    if moves := checks.jumps(days, closes):
        named = listed([f"{move.size:+.0%} on {move.day}" for move in moves])
        yield f"{ticker}: moved {named}. Check for a split or an error."
    if still := checks.standstill(days, closes):
        yield f"{ticker}: the price did not move for {still.days} days from {still.start}."
    gaps = np.diff(days).astype(np.int64)
    if len(gaps) and gaps.max() > checks.LONGEST_HOLIDAY:
        yield f"{ticker}: no prices for {gaps.max()} days after {days[gaps.argmax()]}."
    first, last = days[0].item(), days[-1].item()
    if (first - earliest).days > checks.LONGEST_HOLIDAY:
        yield f"{ticker}: prices start late, on {first}. Others start on {earliest}."
    if last < latest:
        yield f"{ticker}: prices end early, on {last}. Others end on {latest}."
