"""The workers of a download, and what they do when Yahoo or the store fails."""

import time
from collections import deque
from multiprocessing.pool import ThreadPool
from queue import SimpleQueue

from batchyard.market.download.pacing import Pace
from batchyard.market.download.price_store import Shelf
from batchyard.market.download.report import Outcome, Status
from batchyard.market.download.yahoo import Yahoo
from batchyard.market.download.yahoo_session import UnavailableError
from batchyard.reporting.progress import Progress
from batchyard_jobs.errors import BatchyardError


class Rounds:
    """Hands out tickers until Yahoo balks, lets the workers finish, pauses, and goes on.

    A ticker with no answer goes to the back, so that an outage is probed with different tickers.
    """

    def __init__(
        self,
        tickers: list[str],
        yahoo: Yahoo,
        shelf: Shelf,
        pool: ThreadPool,
        pace: Pace,
        progress: Progress,
    ) -> None:
        self._waiting = deque(tickers)
        self._total = len(tickers)
        self._yahoo, self._shelf, self._pool = yahoo, shelf, pool
        self._pace, self._progress = pace, progress
        self._finished: SimpleQueue[tuple[str, Outcome | Exception]] = SimpleQueue()
        self._outcomes: dict[str, Outcome] = {}
        self._troubles: dict[str, str] = {}
        self._last_trouble = ""
        self._store_has_failed = False

    def run(self) -> dict[str, Outcome]:
        self._round()
        while self._waiting and not self._store_has_failed:
            if (seconds := self._pace.next_pause()) is None:
                break
            left = len(self._waiting)
            self._progress.note(f"Pausing {seconds:g} s with {left:,} to go: {self._last_trouble}.")
            time.sleep(seconds)
            self._round()
        untried = f"not tried, as {self._last_trouble}"
        return self._outcomes | {
            ticker: Outcome(
                ticker, Status.FAILED, self._troubles.get(ticker, untried), retryable=True
            )
            for ticker in self._waiting
        }

    def _round(self) -> None:
        again: list[str] = []
        running = 0
        while True:
            self._progress.count(len(self._outcomes), self._total)
            may_start = not (self._pace.must_pause or self._store_has_failed)
            while may_start and self._waiting and running < self._pace.workers:
                self._pool.apply_async(self._attempt, [self._waiting.popleft()])
                running += 1
            if not running:
                break
            ticker, result = self._finished.get()
            running -= 1
            if isinstance(result, Outcome):
                self._outcomes[ticker] = result
                self._pace.answered()
            else:
                self._note_trouble(ticker, result)
                again.append(ticker)
        self._waiting.extend(again)

    def _attempt(self, ticker: str) -> None:
        """Runs in a worker."""
        try:
            self._finished.put((ticker, self._shelf.fill(ticker, self._yahoo)))
        except Exception as error:
            self._finished.put((ticker, error))

    def _note_trouble(self, ticker: str, error: Exception) -> None:
        if isinstance(error, UnavailableError):
            self._pace.failed(error)
            self._troubles[ticker] = error.message
        elif isinstance(error, BatchyardError):
            # The store has made its own retries, and the next ticker would fare no better.
            self._troubles[ticker] = f"{error.message} {error.hint}"
            self._store_has_failed = True
        else:
            raise error
        self._last_trouble = "the store failed" if self._store_has_failed else error.message
