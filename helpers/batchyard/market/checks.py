"""What is doubtful in one ticker's closes. A check takes ascending days, and adjusted closes."""

import math
from dataclasses import dataclass
from datetime import date

import numpy as np

from batchyard.market.series import Days, Prices, Series

# Closes. With fewer a model is not fitted, and with under a year's its tail is thin.
FEWEST_CLOSES = 61
SHORT_HISTORY_DAYS = 250
# Calendar days. Five closes a week are 1.4 apart, and four are 1.75.
LONGEST_HOLIDAY = 10
_DAILY_GAP = 1.6
# A log return just under a 3-for-2 split's.
JUMP = math.log(1.45)
STALE_DAYS = 10


@dataclass(frozen=True)
class Move:
    day: date
    # From the close before: -0.5 is a halving.
    size: float


@dataclass(frozen=True)
class Standstill:
    # The first day whose close repeats the one before, and how many in a row do.
    start: date
    days: int


def jumps(days: Days, closes: Prices) -> list[Move]:
    """The moves that are as large as a split."""
    returns = np.diff(np.log(closes))
    found = np.flatnonzero(np.abs(returns) > JUMP)
    return [_move(days, closes, int(index)) for index in found]


def biggest_move(days: Days, closes: Prices) -> Move | None:
    """The largest simple return, up or down."""
    if len(closes) < 2:
        return None
    return _move(days, closes, int(np.abs(closes[1:] / closes[:-1] - 1).argmax()))


def standstill(days: Days, closes: Prices) -> Standstill | None:
    """The longest run of unchanged closes, if it is long enough to be a stale price."""
    moved = np.flatnonzero(np.concatenate([[1], np.diff(closes), [1]]))
    unchanged = np.diff(moved) - 1
    if unchanged.max() < STALE_DAYS:
        return None
    return Standstill(days[moved[unchanged.argmax()] + 1].item(), int(unchanged.max()))


def median_gap(days: Days) -> float | None:
    """In calendar days. None for fewer than two days."""
    return float(np.median(np.diff(days).astype(np.int64))) if len(days) > 1 else None


def days_apart(days: Days) -> float:
    """On average, over the model's years or the last month if that is more, and without holes."""
    gaps = np.diff(days[-1001:]).astype(np.int64)
    gaps = gaps[gaps <= max(LONGEST_HOLIDAY, 3 * np.median(gaps))] if len(gaps) else gaps
    # One long holiday among few closes does not make them sparse.
    sparse = (it for it in (gaps, gaps[-20:]) if it.sum() > _DAILY_GAP * len(it) + LONGEST_HOLIDAY)
    return max((float(it.mean()) for it in sparse), default=1)


def is_daily(days: Days) -> bool:
    return days_apart(days) == 1


def without_repeats(series: Series) -> Series:
    """Without the closes that were carried over a weekend, or over days with no new price."""
    if len(series.days) < 2:
        return series
    repeats = np.concatenate([[False], np.diff(series.adjusted) == 0])
    on_weekdays = np.is_busday(series.days)
    series = series.only(on_weekdays | ~repeats)
    repeats = repeats[on_weekdays | ~repeats]
    run = np.cumsum(~repeats) - 1
    lengths = np.bincount(run) - 1
    if (chance := repeats[-250:][lengths[run[-250:]] < STALE_DAYS].sum() / 250) > 0.5:
        return series.only(~repeats)
    is_stale = lengths >= STALE_DAYS
    # At the end, where it lowers today's volatility most, any run that is too long for chance.
    is_stale[-1] |= lengths[-1] >= 3 and chance ** lengths[-1] < 1e-4
    return series.only(~(repeats & is_stale[run]))


def _move(days: Days, closes: Prices, before: int) -> Move:
    return Move(days[before + 1].item(), float(closes[before + 1]) / float(closes[before]) - 1)
