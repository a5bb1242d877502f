"""The user's own price files into a store, as one plain file for each ticker."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from multiprocessing.pool import ThreadPool
from pathlib import Path, PurePath

import numpy as np

from batchyard.files.overwriting import identity_of, overwriting_error
from batchyard.market.prices.folders import is_price_file
from batchyard.market.prices.joining import joined
from batchyard.market.prices.layout import ANY_COLUMNS, Columns
from batchyard.market.prices.reading import read_prices, set_currency
from batchyard.market.prices.stored import (
    AS_IMPORTED,
    FULLY_ADJUSTED,
    PriceRecord,
    object_name,
    read_record,
    ticker_in,
    write_prices,
)
from batchyard.market.series import Series
from batchyard.market.tables.currency_signs import CURRENCY_HINT, is_shared, sign_written
from batchyard.market.tables.table import is_usable_ticker, ticker_of
from batchyard.reporting.progress import SILENT, Progress
from batchyard_jobs import limits
from batchyard_jobs.errors import InputError
from batchyard_jobs.store import Store

# File systems allow 255 bytes, and an atomic write makes the name longer for a moment.
_LONGEST_NAME = 200
_WRITERS = 8
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Imported:
    ticker: str
    # "stored", "replaced" or "unchanged".
    status: str
    location: str


def read_for_import(
    paths: Iterable[Path],
    *,
    columns: Columns = ANY_COLUMNS,
    ticker: str | None = None,
    currency: str | None = None,
) -> dict[str, Series]:
    if ticker is not None and not is_usable_ticker(ticker):
        raise InputError(f"--ticker {ticker!r} is not a ticker.", hint="Give one such as AAPL.")
    code = sign_written(currency) if currency is not None else None
    if currency is not None and (code is None or is_shared(code)):
        raise InputError(f"--currency {currency!r} names no one currency.", hint=CURRENCY_HINT)
    wanted = ticker and ticker_of(ticker)
    prices = read_prices(paths, columns=columns, ticker=wanted)
    for series in prices.values():
        if wanted and series.ticker != wanted:
            raise InputError(
                f"--ticker is for a file that names none, and {series.sources[0]} names "
                f"{series.ticker}.",
                hint="Leave out --ticker, or change the ticker in the file.",
            )
        if code:
            set_currency(series, code, said_by="--currency")
    return prices


def import_prices(
    prices: Mapping[str, Series],
    store: Store,
    *,
    replace: bool = False,
    progress: Progress = SILENT,
) -> list[Imported]:
    """Nothing is written unless every series fits with what the store has."""
    store.require_writable()
    stored: dict[str, list[str]] = {}
    for name in filter(is_price_file, store.names()):
        stored.setdefault(ticker_of(ticker_in(name)), []).append(name)
    files = [_PriceFile(series, store) for series in prices.values() if series.has_prices]
    sources = {source for series in prices.values() for source in series.hashes}
    inputs = {identity_of(source): source for source in sources}

    def status_of(file: _PriceFile) -> str:
        return file.status(stored.get(file.series.ticker, []), inputs, replace=replace)

    with ThreadPool(_WRITERS) as pool, progress.step("Importing"):
        statuses = pool.map(status_of, files)
        changed = [f for f, status in zip(files, statuses, strict=True) if status != "unchanged"]
        for done, _ in enumerate(pool.imap_unordered(_PriceFile.write, changed), start=1):
            progress.count(done, len(changed))
    return [
        Imported(file.series.ticker, status, store.locate(file.name))
        for file, status in zip(files, statuses, strict=True)
    ]


class _PriceFile:
    def __init__(self, series: Series, store: Store) -> None:
        self.series, self._store = series, store
        first, last = series.days[[0, -1]].tolist()
        self.name = object_name(series.ticker, first, min(last, date.max - _DAY) + _DAY)
        if len(self.name) > _LONGEST_NAME:
            raise InputError(
                f"The ticker {series.ticker[:40]}... in {series.sources[0]} is too long for a "
                "file's name.",
                hint="Shorten it.",
            )

    def status(
        self, stored_names: list[str], inputs: Mapping[object, str], *, replace: bool
    ) -> str:
        """A store whose files contradict each other could not be read any more."""
        for name in stored_names:
            if name != self.name:
                self._require_agreement(self._store.locate(name))
        if self.name not in stored_names:
            return "stored"
        old, new = read_record(self._store, self.name), self._record()
        same_record = old and (old.currency, old.adjustment) == (new.currency, new.adjustment)
        if same_record and self._store.read(self.name, limits.TABLE) == self._content().encode():
            return "unchanged"
        if source := inputs.get(identity_of(place := self._store.locate(self.name))):
            raise overwriting_error(place, source)
        if not replace:
            raise InputError(
                f"{self._store.locate(self.name)} is there already, and differs.",
                hint="Add --replace to overwrite it.",
            )
        return "replaced"

    def write(self) -> None:
        write_prices(self._store, self.name, self._content(), self._record())

    def _require_agreement(self, location: str) -> None:
        if other := read_prices([Path(location)]).get(self.series.ticker):
            try:
                joined(other, self.series)
            except InputError as error:
                hint = f"Remove {location} first, or import somewhere else."
                raise InputError(error.message, hint=hint) from error

    def _content(self) -> str:
        """Only dates and numbers, so a spreadsheet finds no ticker to take for a formula."""
        days, adjusted, raw = self.series.days, self.series.adjusted, self.series.raw
        columns = {"Close": raw, "Adj Close": adjusted}
        if self.series.column == self.series.raw_column and np.array_equal(adjusted, raw):
            del columns["Adj Close"]
        texts = [["" if math.isnan(v) else repr(v) for v in c.tolist()] for c in columns.values()]
        rows = zip(np.datetime_as_string(days).tolist(), *texts, strict=True)
        return "".join(f"{','.join(row)}\n" for row in [("Date", *columns), *rows])

    def _record(self) -> PriceRecord:
        """A download keeps its day, since its closes are adjusted up to then."""
        adjusted_on = self.series.adjusted_on
        return PriceRecord(
            ticker=self.series.ticker,
            currency=self.series.currency,
            adjustment=FULLY_ADJUSTED if adjusted_on else AS_IMPORTED,
            source=", ".join(PurePath(source).name for source in self.series.sources),
            stored_on=str(adjusted_on or date.today()),
        )
