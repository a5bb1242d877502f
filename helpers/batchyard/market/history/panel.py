"""A book's series side by side, and their returns in the run's currency."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from batchyard.market import checks
from batchyard.market.history.alignment import Calendar, Shares
from batchyard.market.history.book import Book
from batchyard.market.history.closing_times import synchronised
from batchyard.market.history.corrections import Corrections
from batchyard.market.history.coverage import Coverage
from batchyard.market.history.exchanges import region_of
from batchyard.market.history.filling import filled_returns
from batchyard.market.history.outliers import Doubt
from batchyard.market.tables.currency_signs import whole_unit
from batchyard_jobs.montecarlo.inputs import RiskInputs
from batchyard_jobs.montecarlo.models.fhs import DECAY


class Panel:
    def __init__(self, book: Book, corrections: Corrections, as_of: np.datetime64 | None) -> None:
        self._book, self._column = book, {ticker: at for at, ticker in enumerate(book.series)}
        # Without the closes that only repeat a stale one.
        self.moving = {
            ticker: series if corrections.days(ticker, "flat") else checks.without_repeats(series)
            for ticker, series in book.series.items()
        }
        self._coverage = Coverage(book, self.moving, as_of)
        self.shares: Shares = self._coverage.shares
        self._calendar: Calendar = self._coverage.calendar
        self.days = days = self._calendar.days
        self._values = book.values(days[-1])
        self._log_prices = np.full((len(days), len(self._column)), np.nan)
        for ticker, series in self.moving.items():
            if series.has_prices:
                latest = series.index_on(days)
                own = np.where(series.days[latest] == days, np.log(series.adjusted[latest]), np.nan)
                self._log_prices[:, self._column[ticker]] = own

    def inputs(self, without: Sequence[Doubt] = ()) -> RiskInputs:
        """As if the moves in `without` were errors, and had been corrected."""
        book, days, column = self._book, self.days, self._column
        log_prices, positions = self._log_prices, dict(self._values)
        log_prices = log_prices.copy() if without else log_prices
        for doubt in without:
            rows = (days >= doubt.day) & (days < (doubt.undone_on or days[-1] + 1))
            log_prices[rows, column[doubt.ticker]] -= doubt.error
            if doubt.is_last and doubt.ticker in book.in_shares:
                positions[doubt.ticker] /= math.exp(doubt.error)
        names = list(column)
        values = np.array([positions.get(ticker, 0.0) for ticker in names])
        regions = [region_of(t, whole_unit(book.quotes.get(t) or "")[0]) for t in names]
        log_prices, moved = synchronised(log_prices, values, np.array(regions))
        proxies = {column[ticker]: column[other] for ticker, other in book.proxies.items()}
        local = filled_returns(log_prices, names, values if values.any() else values + 1, proxies)
        is_gap = np.diff(days).astype(np.int64) > checks.LONGEST_HOLIDAY
        local[is_gap] /= np.sqrt(np.busday_count(days[:-1], days[1:]))[is_gap, None]
        log_returns = np.zeros((len(local), len(positions)))
        for at, name in enumerate(positions):
            for ticker, power in [*[(name, 1)] * (name in column), *book.route(book.quotes[name])]:
                log_returns[:, at] += power * local[:, column[ticker]]
        return RiskInputs(
            positions=positions,
            log_returns=log_returns,
            as_of=str(days[-1]),
            warnings=list(self._warnings([names[at] for at in moved])),
            days=days,
            currency=book.base,
            home_cash=book.home_cash,
            filled=self._calendar.filled_shares(),
        )

    def weight_of(self, doubt: Doubt) -> float:
        """Roughly what it adds to the risk: through today's volatility, and as a day to draw."""
        age = len(self.days) - int(np.searchsorted(self.days, doubt.day))
        share = self._coverage.exposures.of[doubt.ticker]
        return float(share * abs(doubt.error) * (DECAY ** (age / 2) + 0.1))

    def _warnings(self, moved: list[str]) -> Iterator[str]:
        yield from self._calendar.warnings()
        yield from self._coverage.warnings()
        if moved:
            yield (
                f"{self.shares.naming(moved)}: closes are from earlier in the day than others, "
                "so their returns were synchronised with those."
            )
