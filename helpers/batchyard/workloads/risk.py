"""A risk run, from the user's files to its result."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from batchyard.cluster.job_request import JobRequest, job_manifest
from batchyard.cluster.submission import Submission, submit_all
from batchyard.cluster.teams import Team
from batchyard.market.history.currencies import RATE_TICKER
from batchyard.market.history.inputs import risk_inputs
from batchyard.market.portfolios.reading import equal_weights, read_portfolio
from batchyard.market.prices.folders import files_read_at
from batchyard.market.prices.layout import ANY_COLUMNS, Columns
from batchyard.market.prices.reading import read_prices, series_by_ticker, stored_prices
from batchyard.market.series import Series
from batchyard.market.tables.table import parse_table
from batchyard.privacy import keep_private
from batchyard.progress import SILENT, Progress
from batchyard.samples import SAMPLE_PRICES, sample_price_files
from batchyard.workloads.queued import QueuedRun
from batchyard.workloads.run_ids import new_run_id
from batchyard_jobs.montecarlo.inputs import RiskInputs
from batchyard_jobs.montecarlo.run import Run
from batchyard_jobs.montecarlo.settings import RunSettings
from batchyard_jobs.montecarlo.simulation import usable_cores
from batchyard_jobs.store import Store

_SAMPLE_WARNING = (
    "These are sample prices from skfolio (20 US stocks, to 2022; not for commercial use). "
    "Give your own to `risk run --prices`."
)
# Any shard may be the one that merges, and holds every path's loss.
_BASE_MEBIBYTES = 768
_BYTES_PER_PATH = 32
_HISTORY_COPIES = 6


def load_inputs(
    prices: Sequence[str | Path] = (),
    portfolio: str | Path | None = None,
    *,
    team: Team | None = None,
    columns: Columns = ANY_COLUMNS,
    currency: str | None = None,
    allow_missing: bool = False,
) -> RiskInputs:
    """With no `prices`, the team's. With no team, or no prices of its own, the sample."""
    portfolio = Path(portfolio) if portfolio else None
    positions = read_portfolio(portfolio) if portfolio else None
    series: dict[str, Series] = {}
    if prices:
        series = read_prices(map(Path, prices), portfolio=portfolio, columns=columns)
    elif team:
        series = stored_prices(team.price_files, columns=columns)
    notes = [] if series else [_SAMPLE_WARNING]
    series = series or _sample_prices(team.data_store if team else None)
    # Exchange rates are there to convert with, unless there is nothing else.
    assets = [ticker for ticker in series if not RATE_TICKER.fullmatch(ticker)] or list(series)
    inputs = risk_inputs(
        series, positions or equal_weights(assets), currency=currency, allow_missing=allow_missing
    )
    return replace(inputs, warnings=[*notes, *inputs.warnings])


def input_files(
    prices: Sequence[str | Path], portfolio: str | Path | None, *, team: Team | None
) -> list[Path]:
    """Those that `load_inputs` may read."""
    places = list(prices)
    if team and not prices:
        places = [team.price_files.locate(), team.data_store.locate(SAMPLE_PRICES)]
    files = [file for place in places for file in files_read_at(Path(place))]
    return [*files, Path(portfolio)] if portfolio else files


def sample_inputs(data: Store | None = None) -> RiskInputs:
    series = _sample_prices(data)
    inputs = risk_inputs(series, equal_weights(series))
    return replace(inputs, warnings=[_SAMPLE_WARNING, *inputs.warnings])


def run_in_process(
    inputs: RiskInputs,
    settings: RunSettings,
    *,
    threads: int | None = None,
    results: Store | None = None,
    progress: Progress = SILENT,
) -> dict[str, Any]:
    """On every core, unless `threads` says otherwise. The run is kept only in `results`."""
    if results:
        results.require_writable()
        keep_private(results.locate())
    with (
        tempfile.TemporaryDirectory(prefix="batchyard-") as scratch,
        progress.step(f"Simulating {settings.paths:,} paths"),
    ):
        run = Run.create(results or Store(scratch), new_run_id(), inputs, settings)
        for shard in range(settings.shards):
            progress.detail(f"shard {shard + 1} of {settings.shards}")
            run.simulate_shard(shard, threads=threads or usable_cores())
        return run.merge() | {"location": run.store.locate() if results else None}


def submit_risk(
    inputs: RiskInputs,
    settings: RunSettings,
    team: Team,
    *,
    threads: int = 1,
    parallelism: int | None = None,
    spot: bool = False,
    priority: str | None = None,
) -> QueuedRun:
    """An Indexed Job with one pod for each shard, and `threads` cores for each pod."""
    run_id = new_run_id()
    module = "batchyard_jobs.montecarlo"
    needed_bytes = settings.paths * _BYTES_PER_PATH + inputs.log_returns.nbytes * _HISTORY_COPIES
    request = JobRequest(
        name=f"risk-{run_id}",
        command=["python", "-m", module, f"--run={run_id}", f"--threads={threads}"],
        cpu=str(threads),
        memory=f"{_BASE_MEBIBYTES + (needed_bytes >> 20)}Mi",
        completions=settings.shards,
        parallelism=parallelism,
        spot=spot,
        priority=priority,
        retries=2,
    )
    submissions = [Submission(job_manifest(request, team, as_one=True), team)]
    # A job that the cluster would refuse must leave nothing in the store.
    submit_all(submissions, dry_run=True)
    run = Run.create(team.results_store, run_id, inputs, settings)
    [job] = submit_all(submissions)
    return QueuedRun(job, run.store, lambda: run.result() | {"location": run.store.locate()})


def _sample_prices(data: Store | None) -> dict[str, Series]:
    if data and (staged := stored_prices(data.within(SAMPLE_PRICES))):
        return staged
    files = sample_price_files().items()
    return series_by_ticker(parse_table(content, source=name) for name, content in files)
