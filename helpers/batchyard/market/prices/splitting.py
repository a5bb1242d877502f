"""One table's series."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchyard.market.prices.dated_rows import DatedRows, read_rows
from batchyard.market.prices.header import NotPricesError
from batchyard.market.prices.layout import Listing, PriceLayout
from batchyard.market.series import Prices, Series
from batchyard.market.tables.currency_signs import (
    CURRENCY_HINT,
    agreed_sign,
    is_shared,
    sign_written,
)
from batchyard.market.tables.headings import CRSP_CLOSES, TICKERS, heading, is_symbol
from batchyard.market.tables.numbers import is_missing
from batchyard.market.tables.rows import Row
from batchyard.market.tables.table import is_usable_ticker, ticker_of
from batchyard.reporting.wording import counted
from batchyard_jobs.errors import InputError

# Positions among the dated rows.
_Indexes = NDArray[Any]
# With this share of values at or below zero, they are returns and not a slip.
_RETURNS_SHARE = 0.2
_RETURNS_HINT = "If the file holds returns, give prices instead."


def series_of(layout: PriceLayout, unnamed: str) -> list[Series]:
    """`unnamed` is the ticker if the table names none.

    A ticker with no prices is there too, so that a run cannot leave it out unnoticed.
    """
    table = layout.header.table
    panels, mark = read_rows(layout)
    found: list[Series] = []
    for rows in panels:
        warnings = [*layout.warnings, *rows.dropped(), *rows.cut_short()]
        if rows.count:
            found += _Splitter(layout, rows, mark, warnings).series(unnamed)
        else:
            found += [Series(it.ticker or unnamed, [table.source]) for it in rows.listings]
    if not any(series.has_prices for series in found):
        raise table.error(
            f"it has no prices under {layout.listings[0].adjusted_heading!r}.",
            hint="Check that the export is not empty, or name another column in `columns.price=`.",
            kind=NotPricesError,
        )
    spellings: dict[str, str] = {}
    for series in found:
        series.hashes[table.source] = table.sha256
        other = spellings.setdefault(series.ticker.strip(".,;*"), series.ticker)
        if other != series.ticker:
            series.warnings.append(
                f"{table.place()}: took {other} and {series.ticker} for two tickers."
            )
    return found


class _Splitter:
    def __init__(
        self, layout: PriceLayout, rows: DatedRows, mark: str, warnings: list[str]
    ) -> None:
        self._layout, self._table, self._rows, self._mark = layout, layout.header.table, rows, mark
        dates = rows.take_dates()
        self._days, self._warnings = dates.days, warnings + dates.warnings
        # Its readings are the largest array, and sorting needs room.
        del dates
        self._by_day = np.argsort(self._days, kind="stable").astype(np.int32)
        self._last_days = self._days[:0]

    def series(self, unnamed: str) -> Iterator[Series]:
        for listing in self._rows.listings:
            adjusted = raw = self._rows.take_values(listing.adjusted, self._mark)
            if listing.raw != listing.adjusted:
                raw = self._rows.take_values(listing.raw, self._mark)
            # In a wide file, PRC would be a ticker.
            is_field = listing.ticker != listing.adjusted_heading
            if is_field and heading(listing.adjusted_heading) in CRSP_CLOSES:
                adjusted = raw = np.where(raw == 0, np.nan, np.abs(raw))
            if listing.factor is not None:
                factors = self._rows.take_values(listing.factor, self._mark)
                adjusted = adjusted / np.where(factors > 0, factors, np.nan)
            for ticker, indexes in self._groups(listing, adjusted):
                series = Series(
                    ticker or unnamed,
                    [self._table.source],
                    warnings=list(self._warnings),
                    column=listing.adjusted_heading,
                    raw_column=listing.raw_heading,
                    named_in_file=ticker is not None,
                )
                self._set_closes(series, listing, indexes, adjusted, raw)
                self._set_currency(series, listing, indexes)
                yield series

    def _groups(self, listing: Listing, closes: Prices) -> list[tuple[str | None, _Indexes]]:
        """Each ticker's rows, by ascending day."""
        if (column := self._layout.ticker_column) is None:
            return [(listing.ticker, self._by_day)]
        labels = self._rows.labels[column]
        names = [ticker_of(text) if is_usable_ticker(text) else "" for text in labels.texts]
        numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
        is_sure = any(heading(row.cell(column)) in TICKERS for row in self._layout.header.levels)
        if not is_sure and len(numbers.keys() - {""}) < 2:
            # A company's name or its ISIN, which serves less well than the file's name.
            text = max(labels.texts, key=len).strip()
            is_ticker = is_symbol(text) and text == text.upper() and len(text) < 12
            return [(ticker_of(text) if is_ticker else None, self._by_day)]
        codes = np.array([numbers[name] for name in names], np.int32)[labels.codes]
        order = self._by_day[np.argsort(codes[self._by_day], kind="stable")]
        parts = np.split(order, np.cumsum(np.bincount(codes))[:-1])
        groups = dict(zip(numbers, parts, strict=True))
        nameless = groups.pop("", order[:0])
        if len(priced := nameless[~np.isnan(closes[nameless])]):
            row = self._row(priced.min())
            if not row.cell(column):
                raise self._table.error(
                    "this row has no ticker.", hint="Give every row its ticker.", row=row
                )
            self._table.ticker_in(row, column)
        return list(groups.items())

    def _set_closes(
        self, series: Series, listing: Listing, indexes: _Indexes, adjusted: Prices, raw: Prices
    ) -> None:
        is_empty = np.isnan(adjusted[indexes])
        kept = indexes[~is_empty]
        self._require_prices(series.ticker, kept, adjusted, raw)
        if (again := np.diff(self._days[kept]) == np.timedelta64(0, "D")).any():
            for index in kept[1:][again & (np.diff(adjusted[kept]) != 0)][:1]:
                raise self._table.error(
                    f"{series.ticker} has two different closes on {self._days[index]}.",
                    hint="Give one close for each day. With several tickers, head their column "
                    "Ticker.",
                    row=self._row(index),
                )
            kept = kept[np.concatenate([[True], ~again])]
        days, closes = self._days[kept], adjusted[kept]
        # Most tickers have the same days, which then take their memory once.
        days = self._last_days = self._last_days if np.array_equal(days, self._last_days) else days
        series.days, series.adjusted = days, closes
        series.raw = closes if raw is adjusted else raw[kept]
        if not (len(days) and is_empty.any()):
            return
        empty = np.setdiff1d(self._days[indexes[is_empty]], days)
        if listing.ticker and (
            len(self._layout.listings) > 1 or listing.adjusted_heading == listing.ticker
        ):
            # Beside other tickers, empty cells at either end are a listing or a delisting.
            empty = empty[(days[0] < empty) & (empty < days[-1])]
        if len(empty):
            series.warnings.append(
                f"{series.ticker}: dropped {counted(len(empty), 'row')} with no price, "
                f"from {empty[0]} on."
            )

    def _require_prices(self, ticker: str, kept: _Indexes, adjusted: Prices, raw: Prices) -> None:
        closes = adjusted[kept]
        lowest = np.fmin(closes, raw[kept])
        if len(wrong := np.flatnonzero(lowest <= 0)):
            are_returns = (closes < 0).mean() > _RETURNS_SHARE
            raise self._table.error(
                f"{ticker} has the close {lowest[wrong[0]]:g}, and a price must be above zero."
                + " These look like returns." * bool(are_returns),
                hint=f"{_RETURNS_HINT} Leave an unknown price empty.",
                row=self._row(kept[wrong[0]]),
                kind=NotPricesError if are_returns else InputError,
            )
        if _are_growth_factors(closes):
            raise self._table.error(
                f"{ticker}'s values scatter around 1 from day to day, so they look like returns.",
                hint=_RETURNS_HINT,
                kind=NotPricesError,
            )

    def _set_currency(self, series: Series, listing: Listing, indexes: _Indexes) -> None:
        signs = set(listing.signs)
        for column in {listing.adjusted, listing.raw} & self._rows.signs.keys():
            labels = self._rows.signs[column]
            signs |= {labels.texts[code] for code in np.unique(labels.codes[indexes])}
        if self._layout.header.currency_column is not None:
            signs |= set(self._currencies_in(self._layout.header.currency_column, indexes))
        if (sign := agreed_sign(signs)) is None:
            raise self._table.error(
                f"{series.ticker} mixes the currencies {', '.join(sorted(signs - {''}))}.",
                hint="Give each ticker's prices in one currency.",
            )
        series.currency, series.sign = (None, sign) if is_shared(sign) else (sign or None, "")

    def _currencies_in(self, column: int, indexes: _Indexes) -> Iterator[str]:
        labels = self._rows.labels[column]
        codes, firsts = np.unique(labels.codes[indexes], return_index=True)
        for code, index in zip(codes, indexes[firsts], strict=True):
            if is_missing(text := labels.texts[code].strip()):
                continue
            if (sign := sign_written(text)) is None:
                raise self._table.misfit(self._row(index), column, "a currency", hint=CURRENCY_HINT)
            yield sign

    def _row(self, index: int) -> Row:
        return self._table.row_at(int(self._rows.lines[index]))


def _are_growth_factors(values: Prices) -> bool:
    """One plus a return. A price near 1 stays near the day before's, and a pegged one is calmer."""
    if len(values) < 60 or not ((values > 0.2) & (values < 5)).all():
        return False
    spread = values.std()
    is_scattered = spread > 0.003 and np.diff(values).std() > 1.2 * spread
    # A few outliers in a flat price would pass the test above.
    return bool(
        is_scattered and abs(values.mean() - 1) < 0.01 and np.median(abs(values - 1)) > 0.001
    )
