"""The positions, each with the series that price it and what it is worth in the run's currency."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from batchyard.market import checks
from batchyard.market.history.alignment import WAYS_FORWARD, Shares
from batchyard.market.history.currencies import currencies_of
from batchyard.market.history.rates import Rates, Route
from batchyard.market.portfolios.reading import Portfolio
from batchyard.market.series import Series
from batchyard.market.tables.currency_signs import whole_unit
from batchyard.reporting.wording import listed
from batchyard_jobs.errors import InputError
from batchyard_jobs.montecarlo.inputs import FOREIGN_CASH

_ISIN = re.compile(r"[A-Z]{2}[A-Z0-9]{9}\d")


class Book:
    def __init__(
        self,
        prices: Mapping[str, Series],
        portfolio: Portfolio,
        proxies: Mapping[str, str],
        *,
        currency: str | None,
        allow_missing: bool,
    ) -> None:
        self._portfolio, self._prices, self.warnings = portfolio, prices, list(portfolio.warnings)
        # Sorted, so that the order of files and rows cannot change the last bit of a sum.
        self.held = self._priced(sorted(portfolio.tickers), proxies, allow_missing)
        rates = Rates(prices)
        currencies = currencies_of(self.held, portfolio, currency, rates)
        self.base, self.in_shares = currencies.base, set(portfolio.quantities)
        self.warnings += currencies.warnings
        self._cash: dict[str, float] = {}
        for code, amount in sorted(portfolio.cash.items()):
            whole, unit = whole_unit(code or self.base or "")
            self._cash[whole] = self._cash.get(whole, 0) + amount * unit
        self.home_cash = self._cash.pop(self.base or "", 0.0)
        self._cash = {code: amount for code, amount in self._cash.items() if amount}
        # Each position's currency, whose risk it has.
        self.quotes = currencies.of_prices | {FOREIGN_CASH + code: code for code in self._cash}
        if not self.quotes:
            raise InputError(
                f"The portfolio has nothing but cash in {self.base}, which has no market risk.",
                hint="Add a row such as AAPL,1000.",
            )
        codes = [*self.quotes.values(), *map(portfolio.currencies.get, self.held)]
        self._routes = rates.routes(codes, self.base)
        self.rates = {t: prices[t] for route in self._routes.values() for t, _ in route}
        self.proxies = {t: o for t, o in proxies.items() if t in self.held or t in self.rates}
        for ticker, other in proxies.items():
            self._require_proxy(ticker, other)
        self.series = {other: prices[other] for other in self.proxies.values()}
        self.series |= self.rates | self.held

    def route(self, code: str | None) -> Route:
        return self._routes.get(whole_unit(code or "")[0], [])

    def values(self, day: np.datetime64, *, roughly: bool = False) -> dict[str, float]:
        """At the last closes up to `day`. `roughly` makes do with adjusted ones."""
        values = {}
        for ticker, series in self.held.items():
            code = self._portfolio.currencies.get(ticker, self.base)
            values[ticker] = self._portfolio.values.get(ticker, 0) * self._rate(code, day)
            if quantity := self._portfolio.quantities.get(ticker):
                price = (series.adjusted if roughly else series.raw)[series.index_on(day)]
                if math.isnan(price):
                    raise InputError(
                        f"{ticker} has no unadjusted close on {day} to value its shares with.",
                        hint=f"Fill it in in {series.sources[-1]}, or give its value.",
                    )
                values[ticker] += float(quantity * price * self._rate(self.quotes[ticker], day))
        cash = self._cash.items()
        return values | {FOREIGN_CASH + c: amount * self._rate(c, day) for c, amount in cash}

    def _rate(self, code: str | None, day: np.datetime64) -> float:
        rates = ((self.rates[ticker], power) for ticker, power in self.route(code))
        product = math.prod(float(it.adjusted[it.index_on(day)]) ** power for it, power in rates)
        return whole_unit(code or "")[1] * product

    def _priced(
        self, tickers: list[str], proxies: Mapping[str, str], allow_missing: bool
    ) -> dict[str, Series]:
        prices, portfolio, nothing = self._prices, self._portfolio, Series("", [])
        series = {t: prices.get(t) or replace(nothing, ticker=t) for t in tickers}
        fewest = checks.FEWEST_CLOSES if allow_missing else 1
        held = {
            ticker: own
            for ticker, own in series.items()
            # A proxy gives returns, and no price for a share.
            if len(own.days) >= (ticker in portfolio.quantities if ticker in proxies else fewest)
        }
        if not (lacking := [ticker for ticker in tickers if ticker not in held]):
            return held
        named = Shares.from_values(portfolio.values).naming(lacking)
        # Shares have no size without a price, nor do several currencies without their rates.
        if portfolio.quantities or len(set(portfolio.currencies.values())) > 1:
            named = f"{listed(lacking)} ({len(lacking):,} of {len(tickers):,} positions)"
        if allow_missing and held:
            self.warnings.append(f"{named}: too few prices, or none. Left out of all the figures.")
            return held
        hint = "Add their prices: a file of one ticker's is named TICKER.csv or "
        hint += f"TICKER_<start>_<end>.csv. For a position with a value, you may {WAYS_FORWARD}."
        if all(map(_ISIN.fullmatch, lacking)):
            hint = (
                "These are ISINs. Give the portfolio a ticker column, or name the prices by ISIN."
            )
        priced = sorted(ticker for ticker, each in prices.items() if len(each.days) >= fewest)
        raise InputError(
            f"There are {'too few' if allow_missing else 'no'} prices for {named}. There are "
            f"{'enough ' * allow_missing}for: {listed(priced) or 'none'}.",
            hint=hint + " To run without them, add `allow_missing=True`." * bool(held),
        )

    def _require_proxy(self, ticker: str, other: str) -> None:
        if ticker not in self.proxies:
            problem = f"the portfolio has no {ticker}."
        elif other not in self._prices or not self._prices[other].has_prices:
            problem = f"there are no prices for {other}."
        elif other in self.proxies:
            problem = f"{other} has a proxy itself."
        else:
            return
        raise InputError(
            f"`proxies={{{ticker}: {other}}}`: {problem}",
            hint="Name a position first, and then another ticker with a full history.",
        )
