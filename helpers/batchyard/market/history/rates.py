"""Exchange rates, which are price series with names such as EURUSD=X."""

from collections.abc import Iterable, Mapping

from batchyard.market.history.exchanges import RATE_TICKER
from batchyard.market.series import Series
from batchyard.market.tables.currency_signs import whole_unit
from batchyard_jobs.errors import InputError

_THROUGH = "USD"
# The rates to multiply, each with its power.
Route = list[tuple[str, int]]


class Rates:
    def __init__(self, prices: Mapping[str, Series]) -> None:
        self._pairs = {
            (name[1] or _THROUGH, name[2]): ticker
            for ticker, series in sorted(prices.items())
            if (name := RATE_TICKER.fullmatch(ticker)) and series.has_prices
        }

    def routes(self, codes: Iterable[str | None], base: str | None) -> dict[str, Route]:
        """Into `base`, from each of `codes` that is another currency."""
        foreign = sorted({whole_unit(code)[0] for code in codes if code} - {base})
        routes = {code: self.route(code, str(base)) for code in foreign}
        if lacking := [code for code, route in routes.items() if not route]:
            tickers = " ".join(f"{code}{base}=X" for code in lacking)
            raise InputError(
                f"There is no exchange rate from {', '.join(lacking)} to {base}.",
                hint=f"Add {tickers} to the prices: `batchyard data download` gets them. "
                "If no price is in that currency, say so in the portfolio's currency column.",
            )
        return routes

    def route(self, start: str, end: str) -> Route:
        """Empty if there is no way, or no need."""
        if (start, end) in self._pairs:
            return [(self._pairs[start, end], 1)]
        if (end, start) in self._pairs:
            return [(self._pairs[end, start], -1)]
        if _THROUGH in (start, end) or start == end:
            return []
        legs = self.route(start, _THROUGH), self.route(_THROUGH, end)
        return legs[0] + legs[1] if all(legs) else []
