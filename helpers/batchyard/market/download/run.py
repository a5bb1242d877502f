"""Many tickers from Yahoo into a store. The store itself is the record of what is done."""

from collections.abc import Iterable
from multiprocessing.pool import ThreadPool

from batchyard.market.download.pacing import Pace, Pauses
from batchyard.market.download.price_store import Shelf
from batchyard.market.download.report import DownloadReport, Outcome, Status
from batchyard.market.download.rounds import Rounds
from batchyard.market.download.settings import DownloadSettings, today
from batchyard.market.download.yahoo import open_yahoo
from batchyard.market.tables.table import ticker_of
from batchyard.reporting.progress import SILENT, Progress
from batchyard.reporting.wording import listed
from batchyard_jobs.store import Store


def download_prices(
    tickers: Iterable[str],
    store: Store,
    settings: DownloadSettings,
    *,
    pauses: Pauses | None = None,
    progress: Progress = SILENT,
) -> DownloadReport:
    """A ticker that fails is in the report, and is not an exception."""
    wanted = list(dict.fromkeys(map(ticker_of, tickers)))
    store.require_writable()
    shelf = Shelf(store, settings)
    # Unlike an executor's, these threads do not hold up Ctrl-C until their requests time out.
    with open_yahoo() as yahoo, ThreadPool(settings.workers) as pool, progress.step("Downloading"):
        outcomes = {each.ticker: each for each in pool.imap(shelf.settled, wanted) if each}
        # Under a rate limit, what is missing matters more than what is stale.
        waiting = sorted((ticker for ticker in wanted if ticker not in outcomes), key=shelf.holds)
        pace = Pace(settings.workers, pauses or Pauses())
        outcomes |= Rounds(waiting, yahoo, shelf, pool, pace, progress).run()
    in_order = [outcomes[ticker] for ticker in wanted]
    return DownloadReport(store.locate(), settings, in_order, _warnings(in_order, shelf, settings))


def _warnings(outcomes: list[Outcome], shelf: Shelf, settings: DownloadSettings) -> list[str]:
    warnings = []
    if settings.end > today():
        warnings.append(
            f"The range ends on {settings.end}, which is still to come. The last row may be of an "
            "unfinished day, and a run on a later day downloads these tickers again."
        )
    if others := shelf.other_ranges({o.ticker for o in outcomes if o.status == Status.STORED}):
        warnings.append(
            f"Other files there have the same tickers: {listed(others, 3)}. Closes that were "
            "adjusted before and after a dividend or a split do not match, so keep one file for "
            "each ticker."
        )
    return warnings
