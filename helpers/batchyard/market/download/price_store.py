"""What a store has of a range already, and storing what it lacks."""

from batchyard.market.download.report import Outcome, Status
from batchyard.market.download.settings import DownloadSettings, today
from batchyard.market.download.tickers import why_not_a_symbol
from batchyard.market.download.yahoo import SOURCE, Yahoo
from batchyard.market.download.yahoo_session import NoPricesError
from batchyard.market.prices.stored import (
    FULLY_ADJUSTED,
    PriceRecord,
    object_name,
    read_record,
    ticker_in,
    write_prices,
    write_record,
)
from batchyard.market.tables.table import ticker_of
from batchyard.reporting.wording import counted
from batchyard_jobs import limits
from batchyard_jobs.errors import InputError
from batchyard_jobs.store import Store


class Shelf:
    """One range's price files in the store."""

    def __init__(self, store: Store, settings: DownloadSettings) -> None:
        self._store = store
        self._settings = settings
        self._names_at_start = set(store.names())

    def holds(self, ticker: str) -> bool:
        return self._name(ticker) in self._names_at_start

    def other_ranges(self, tickers: set[str]) -> list[str]:
        """These tickers' price files, but for this range's."""
        files = {name for name in self._names_at_start if name.lower().endswith(".csv")}
        others = files - set(map(self._name, tickers))
        return sorted(name for name in others if ticker_of(ticker_in(name)) in tickers)

    def settled(self, ticker: str) -> Outcome | None:
        """The ticker's outcome, if it needs no request."""
        if problem := why_not_a_symbol(ticker):
            return Outcome(ticker, Status.FAILED, problem)
        if self._settings.refresh or not self.holds(ticker):
            return None
        name = self._name(ticker)
        try:
            record = read_record(self._store, name)
        except InputError as error:
            return Outcome(ticker, Status.FAILED, f"{error.message} {error.hint}")
        if record is None and len(self._store.read(name, limits.TABLE).strip().splitlines()) < 2:
            # Other downloaders store an empty reply as a header with no rows.
            return None
        if record is None or record.source != SOURCE:
            reason = "a file from another source has this name; --refresh replaces it"
        elif record.stored_on > str(self._settings.end):
            reason = "already stored"
        elif record.stored_on == str(today()):
            reason = "already stored today; --refresh downloads it again"
        else:
            return None
        currency = record.currency if record else None
        return Outcome(ticker, Status.SKIPPED, reason, self._store.locate(name), currency)

    def fill(self, ticker: str, yahoo: Yahoo) -> Outcome:
        asked_on = today()
        try:
            history = yahoo.history(ticker, self._settings.start, self._settings.end)
        except NoPricesError as error:
            return Outcome(ticker, Status.FAILED, error.message)
        record = PriceRecord(
            ticker=ticker,
            currency=history.currency,
            adjustment=FULLY_ADJUSTED,
            source=SOURCE,
            stored_on=str(asked_on),
        )
        name = self._name(ticker)
        if self.holds(ticker):
            # The record goes last here: a new one would pass the old prices off as complete.
            self._store.write(name, history.csv)
            write_record(self._store, name, record)
        else:
            write_prices(self._store, name, history.csv, record)
        reason = counted(history.days, "trading day")
        return Outcome(ticker, Status.STORED, reason, self._store.locate(name), history.currency)

    def _name(self, ticker: str) -> str:
        return object_name(ticker, self._settings.start, self._settings.end)
