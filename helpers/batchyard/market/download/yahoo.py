"""One ticker's daily prices from Yahoo Finance, through yfinance."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date

import yfinance

from batchyard.files.folders import cache_folder
from batchyard.market.download.yahoo_session import NoPricesError, UnavailableError, YahooSession
from batchyard_jobs.errors import BatchyardError

SOURCE = "Yahoo Finance"
_TIMEOUT_SECONDS = 10
_NO_BARS = "Yahoo has no prices in this range"


@dataclass(frozen=True)
class History:
    csv: str
    days: int
    currency: str | None


class Yahoo:
    def __init__(self) -> None:
        self._session = YahooSession()

    def history(self, ticker: str, start: date, end: date) -> History:
        """One attempt, from any thread. Raises NoPricesError or UnavailableError."""
        # Otherwise a second attempt would get the first one's reply, from memory.
        yfinance.data.YfData.cache_get.cache_clear()
        try:
            with self._session.judging():
                listing = yfinance.Ticker(ticker, session=self._session)
                frame = listing.history(
                    start=str(start), end=str(end), auto_adjust=True, timeout=_TIMEOUT_SECONDS
                )
                # Yahoo's dividend adjustment can take old closes below zero.
                frame = frame[frame["Close"].between(0, math.inf, inclusive="neither")]
                days = len(frame)
                currency = listing.history_metadata.get("currency")
        except BatchyardError:
            raise
        except yfinance.exceptions.YFPricesMissingError as error:
            raise NoPricesError(_NO_BARS) from error
        except Exception as error:
            # yfinance meets a reply of an unusual shape with any exception at all.
            raise UnavailableError(f"yfinance cannot read Yahoo's reply: {error!r}") from error
        if not days:
            raise NoPricesError(_NO_BARS)
        # The exchange's own dates. With their offsets, a reader that goes through UTC moves them.
        return History(
            frame.tz_localize(None).to_csv(date_format="%Y-%m-%d"), days, currency or None
        )


@contextmanager
def open_yahoo() -> Iterator[Yahoo]:
    """yfinance's settings belong to the process, so a notebook gets its own back afterwards."""
    yahoo = Yahoo()
    _open_caches()
    settings, log = yfinance.config.debug, logging.getLogger("yfinance")
    before = settings.hide_exceptions, log.disabled
    settings.hide_exceptions, log.disabled = False, True
    try:
        yield yahoo
    finally:
        settings.hide_exceptions, log.disabled = before


def _open_caches() -> None:
    """Before the workers start, as they would race to create the SQLite files."""
    from peewee import PeeweeException

    folder = cache_folder() / "yfinance"
    yfinance.set_tz_cache_location(str(folder))
    try:
        yfinance.cache.get_tz_cache().initialise()
        yfinance.cache.get_cookie_cache().initialise()
    except PeeweeException as error:
        raise BatchyardError(
            f"Cannot use yfinance's cache in {folder}: {error}.",
            hint="Delete that folder. It holds only time zones and a cookie.",
        ) from error
