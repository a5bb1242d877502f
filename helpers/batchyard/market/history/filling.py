"""Daily returns for tickers with missing closes, from how each moves with the rest of the book."""

import zlib
from collections.abc import Mapping, Sequence

import numpy as np

from batchyard.market.series import Prices
from batchyard_jobs.montecarlo.models.fhs import WINDOW_DAYS, volatility_forecasts

# With fewer returns of its own, a ticker takes its proxy's or the market's as they are.
FEWEST_RETURNS = 20
# The most that one ticker's move counts in explaining another's, as it may be an error.
WILDEST_MOVE = 0.25


def filled_returns(
    log_prices: Prices, names: Sequence[str], values: Prices, proxies: Mapping[int, int]
) -> Prices:
    """`log_prices` is days by tickers, NaN if missing. `proxies` is column to column.

    Each ticker is fitted to those that are complete by then, so the book keeps its variance.
    """
    returns = np.diff(log_prices, axis=0)
    if not (missing := np.isnan(returns).sum(axis=0)).any():
        return returns
    calmed = np.nan_to_num(returns).clip(-WILDEST_MOVE, WILDEST_MOVE)
    scale = market_volatility(calmed, np.abs(values) * ~np.isnan(returns))
    # The market, which ignores signs, the book, and the part of the book that was filled in.
    weights = (
        np.column_stack([np.abs(values), values, values * (missing > 0.05 * len(returns))])
        / np.abs(values).sum()
    )
    sums = np.einsum("dt,tk->dk", calmed, weights * (missing == 0)[:, None])
    complete = weights[missing == 0, 0].sum()
    order = np.lexsort((-np.abs(values), missing, np.isin(range(len(names)), list(proxies))))
    for column in order[missing[order] > 0]:
        factors = sums / (complete or 1)
        if column in proxies:
            factors = np.column_stack([returns[:, proxies[column]], factors])
        # RandomState, unlike Generator, is the same in every NumPy.
        random = np.random.RandomState(zlib.crc32(names[column].encode()))
        returns[:, column] = _filled(log_prices[:, column], factors, scale, random)
        sums += np.outer(returns[:, column].clip(-WILDEST_MOVE, WILDEST_MOVE), weights[column])
        complete += weights[column, 0]
    return returns


def market_volatility(returns: Prices, weights: Prices) -> Prices:
    """Of the typical position, on each day. `weights` is days by tickers."""
    squares = (returns**2 * weights).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-300)
    volatility = volatility_forecasts(np.sqrt(squares)[:, None])[1:, 0]
    return np.maximum(volatility, max(0.3 * float(np.median(volatility)), 1e-6))


def _filled(
    log_prices: Prices, factors: Prices, scale: Prices, random: np.random.RandomState
) -> Prices:
    """A regression on `factors`, with residuals drawn from the ticker's own."""
    known = np.flatnonzero(~np.isnan(log_prices))

    def over_spans(daily: Prices) -> Prices:
        return np.add.reduceat(daily[: known[-1]], known[:-1]) if len(known) > 1 else daily[:0]

    moves, variances = np.diff(log_prices[known]), over_spans(scale**2)
    made = factors[:, 0].copy()
    if len(moves) >= FEWEST_RETURNS:
        deviations = np.sqrt(variances)
        x = (over_spans(factors) / deviations[:, None])[-WINDOW_DAYS:]
        y = (moves / deviations)[-WINDOW_DAYS:]
        slopes, _, rank, _ = np.linalg.lstsq(x, y, rcond=1e-6)
        residuals = y - x @ slopes
        residuals = (residuals - residuals.mean()) * np.sqrt(len(y) / (len(y) - rank - 1))
        made = factors @ slopes + scale * random.choice(residuals, len(scale))[::-1]
    if len(moves):
        # Between two closes, the days add up to the move that happened.
        between = slice(known[0], known[-1])
        shortfalls = np.repeat((moves - over_spans(made)) / variances, np.diff(known))
        made[between] += shortfalls * scale[between] ** 2
    own = np.diff(log_prices)
    return np.where(np.isnan(own), made, own)
