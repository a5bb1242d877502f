"""Closes from different times of day, moved to the time of the last.

An early market takes in the later ones' news on the next day. So each early close gets the part of
its coming moves that is known by the last close (Burns, Engle and Mezrich, 1998).
"""

import numpy as np
from numpy.typing import NDArray

from batchyard.market.history.filling import WILDEST_MOVE, market_volatility
from batchyard.market.series import Prices
from batchyard_jobs.montecarlo.models.fhs import WINDOW_DAYS

# How slowly news is taken in. The one that predicts best is used.
_MEMORIES = np.array([0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9])
_FEWEST_DAYS = 40
# With less of the book closing later, the adjustment shrinks in step, so nothing jumps.
_LATER_SHARE = 0.2
# In standard errors of a correlation: for markets that close apart, and for a ticker whose name
# does not say so.
_SIGNIFICANT, _BEYOND_DOUBT = 3, 8


def synchronised(
    log_prices: Prices, values: Prices, regions: NDArray[np.int64]
) -> tuple[Prices, list[int]]:
    """`log_prices` is days by tickers, NaN if missing. Also gives the columns that were moved."""
    recent = np.diff(log_prices[-WINDOW_DAYS - 1 :], axis=0)
    if len(recent) <= _FEWEST_DAYS or np.count_nonzero(values) < 2:
        return log_prices, []
    is_known = ~np.isnan(recent)
    recent = np.nan_to_num(recent).clip(-WILDEST_MOVE, WILDEST_MOVE)
    scale = market_volatility(recent, np.abs(values) * is_known)
    shocks = recent / scale[:, None]
    regions = 2 * regions - _lags_the_rest(shocks, np.abs(values))
    held = np.unique(regions[values != 0])
    if len(held) < 2:
        return log_prices, []
    factors, present = _by_region(log_prices, values, [regions == region for region in held])
    remembered = np.zeros((len(log_prices), len(_MEMORIES), factors.shape[1]))
    for day, moves in enumerate(factors):
        remembered[day + 1] = _MEMORIES[:, None] * remembered[day] + moves
    result, moved = log_prices.copy(), []
    for region in np.unique(regions[regions < held[-1]]):
        columns, later = np.flatnonzero(regions == region), held > region
        weight = (present[:, later].sum(axis=1) / _LATER_SHARE).clip(max=1)
        # Row by row, what was known at the close before each recent return.
        fit_weight = (weight[-len(recent) - 1 : -1] > 0) / scale
        known = remembered[-len(recent) - 1 : -1] * fit_weight[:, None, None]
        sizes = values[columns] if values[columns].any() else np.ones(len(columns))
        targets = shocks[:, columns] @ np.column_stack([np.abs(sizes), sizes])
        news = known[:, 0, np.repeat(later, 2)]
        if max(_t(target[:, None], news).max() for target in targets.T) < _SIGNIFICANT:
            continue
        best = min(range(len(_MEMORIES)), key=lambda at: _misfit(known[:, at], targets[:, 1]))
        for column in columns:
            if (rows := is_known[:, column] & (fit_weight > 0)).sum() >= _FEWEST_DAYS:
                slopes = np.linalg.lstsq(known[rows, best], shocks[rows, column], rcond=1e-6)[0]
                result[:, column] += weight * (remembered[:, best] @ slopes)
                moved.append(int(column))
    return result, moved


def _by_region(
    log_prices: Prices, values: Prices, regions: list[NDArray[np.bool_]]
) -> tuple[Prices, Prices]:
    """Each region's market and book returns, and its share of the book that has begun to trade."""
    latest = np.where(np.isnan(log_prices), 0, np.arange(len(log_prices))[:, None])
    carried = np.take_along_axis(log_prices, np.maximum.accumulate(latest), axis=0)
    returns = np.nan_to_num(np.diff(carried, axis=0)).clip(-WILDEST_MOVE, WILDEST_MOVE)
    shares = np.column_stack([values * each for each in regions]) / np.abs(values).sum()
    present = ~np.isnan(carried) @ np.abs(shares)
    sums = np.stack([returns @ np.abs(shares), returns @ shares], axis=2)
    return (sums / np.maximum(present[1:, :, None], 1e-300)).reshape(len(returns), -1), present


def _lags_the_rest(shocks: Prices, sizes: Prices) -> NDArray[np.bool_]:
    """Such as a fund that is valued at noon. In a crisis, every ticker reverses a little."""
    rest = (shocks @ sizes)[:, None] - shocks * sizes
    lag: Prices = _t(shocks[1:], rest[:-1]) - _t(shocks[:-1], rest[1:]).clip(min=0)
    return lag > _BEYOND_DOUBT


def _t(first: Prices, second: Prices) -> Prices:
    """Column by column, how many standard errors their product's mean is above zero."""
    products = first * second
    t: Prices = products.sum(axis=0) / np.maximum(np.linalg.norm(products, axis=0), 1e-9)
    return t


def _misfit(x: Prices, y: Prices) -> float:
    return float(np.linalg.norm(y - x @ np.linalg.lstsq(x, y, rcond=1e-6)[0]))
