"""From prices and a portfolio to a risk run's inputs, with a warning for all that is doubtful."""

import math
from collections.abc import Iterator, Mapping
from datetime import date

import numpy as np
from numpy.typing import NDArray

from batchyard import InputError
from batchyard.market.portfolio import Portfolio
from batchyard.market.prices import Series
from batchyard_jobs.montecarlo.fhs import WINDOW_DAYS
from batchyard_jobs.montecarlo.inputs import RiskInputs

_FEWEST_DAYS = 60
_SHORT_HISTORY_DAYS = 250
# Calendar days. Daily prices are mostly one apart, and a long holiday is ten.
_DAILY_MEDIAN_GAP = 3
_LONGEST_HOLIDAY = 10
# Just under a 3-for-2 split, the smallest common one.
_JUMP_RATIO = 1.45
_STALE_DAYS = 10
_NAMES_IN_A_MESSAGE = 12


def risk_inputs(prices: Mapping[str, Series], portfolio: Portfolio) -> RiskInputs:
    # Sorted, so that the order of files and rows cannot change the last bit of a sum.
    tickers = sorted(ticker for ticker, amount in portfolio.amounts.items() if amount)
    priced = sorted(ticker for ticker, series in prices.items() if series.closes)
    if missing := sorted(set(tickers) - set(priced)):
        raise InputError(
            f"There are no prices for {_names(missing)}. There are for: {_names(priced)}.",
            hint="Give a portfolio without them, or add their prices. A file of one ticker's is "
            "named TICKER.csv or TICKER_<start>_<end>.csv.",
        )
    held = [prices[ticker] for ticker in tickers]
    for series in held:
        _require_daily(series)
    days = sorted(set.intersection(*(set(series.closes) for series in held)))
    _require_enough(days, held)
    closes = np.array([[series.closes[day][0] for day in days] for series in held]).T
    log_returns = np.ascontiguousarray(np.diff(np.log(closes), axis=0))
    window = days[-WINDOW_DAYS - 1 :]
    warnings = [*portfolio.warnings, *_alignment_warnings(window, held)]
    for series, returns in zip(held, log_returns[-WINDOW_DAYS:].T, strict=True):
        warnings += [*series.warnings, *_move_warnings(series.ticker, window[1:], returns)]
    return RiskInputs(
        positions={series.ticker: _value(series, portfolio, days[-1]) for series in held},
        log_returns=log_returns,
        as_of=days[-1].isoformat(),
        warnings=list(dict.fromkeys(warnings)),
    )


def _value(series: Series, portfolio: Portfolio, day: date) -> float:
    amount = portfolio.amounts[series.ticker]
    if not portfolio.in_shares:
        return amount
    if math.isnan(close := series.closes[day][1]):
        raise InputError(
            f"{series.ticker} has no unadjusted close on {day} to value its shares with.",
            hint=f"Fill it in in {series.sources[-1]}, or give the portfolio as ticker,value.",
        )
    return amount * close


def _gaps(days: list[date]) -> NDArray[np.int64]:
    return np.diff([day.toordinal() for day in days])


def _require_daily(series: Series) -> None:
    gaps = _gaps(sorted(series.closes))
    if len(gaps) and (gap := np.median(gaps)) > _DAILY_MEDIAN_GAP:
        raise InputError(
            f"{series.ticker}'s prices in {series.sources[0]} are {gap:g} days apart.",
            hint="Give daily closes.",
        )


def _require_enough(days: list[date], held: list[Series]) -> None:
    if len(days) > _FEWEST_DAYS:
        return
    shortest = min(held, key=lambda series: len(series.closes))
    if len(shortest.closes) <= _FEWEST_DAYS:
        cause = f"{shortest.ticker} has only {len(shortest.closes)} closes"
    else:
        late = max(held, key=lambda series: min(series.closes))
        early = min(held, key=lambda series: max(series.closes))
        cause = (
            f"The tickers have prices on only {len(days)} of the same days ({late.ticker}'s start "
            f"on {min(late.closes)}, {early.ticker}'s end on {max(early.closes)})"
        )
    raise InputError(
        f"{cause}, and the model needs {_FEWEST_DAYS + 1}.",
        hint="Give a longer history, or leave that ticker out of the portfolio.",
    )


def _alignment_warnings(window: list[date], held: list[Series]) -> Iterator[str]:
    first, last = window[0], window[-1]
    starts = {series.ticker: min(series.closes) for series in held}
    ends = {series.ticker: max(series.closes) for series in held}
    latest_start, latest_end = max(starts.values()), max(ends.values())
    if len(window) <= WINDOW_DAYS and min(starts.values()) < latest_start:
        late = [ticker for ticker, start in starts.items() if start == latest_start]
        yield f"{_names(late)}: prices start late, so every history was cut to start on {first}."
    if early := [ticker for ticker, end in ends.items() if end < latest_end]:
        yield f"{_names(early)}: prices end before {latest_end}, so the run is as of {last}."
    traded = {day for series in held for day in series.closes if first <= day <= last}
    if skipped := traded - set(window):
        lacking = [series.ticker for series in held if skipped - series.closes.keys()]
        yield (
            f"{_names(lacking)}: no price on {len(skipped)} days on which others have one. Those "
            "days were left out for all, so the returns across them span more than a day."
        )
    gaps = _gaps(window)
    if gaps.max() > _LONGEST_HOLIDAY:
        yield (
            f"There are no prices for {gaps.max()} days after {window[gaps.argmax()]}. The move "
            "across that gap counts as one day's."
        )
    if len(gaps) < _SHORT_HISTORY_DAYS:
        yield f"There are only {len(gaps)} days of history, which is little for a tail."


def _move_warnings(ticker: str, days: list[date], returns: NDArray[np.float64]) -> Iterator[str]:
    jumps = np.flatnonzero(np.abs(returns) > math.log(_JUMP_RATIO))
    if len(jumps):
        moves = [f"{math.expm1(min(returns[i], 700)):+.0%} on {days[i]}" for i in jumps]
        yield f"{ticker}: moved {_names(moves)}. Used as it is; check for a split or an error."
    moved = np.flatnonzero(np.concatenate([[1], returns, [1]]))
    unchanged = np.diff(moved) - 1
    if unchanged.max() >= _STALE_DAYS:
        yield (
            f"{ticker}: the price did not move for {unchanged.max()} days from "
            f"{days[moved[unchanged.argmax()]]}. If it is stale, its risk is understated."
        )


def _names(names: list[str]) -> str:
    rest = len(names) - _NAMES_IN_A_MESSAGE
    return ", ".join(names[:_NAMES_IN_A_MESSAGE]) + (f" and {rest} more" if rest > 0 else "")
