"""A training run, from the digits to the saved model."""

from pathlib import Path
from typing import Any

from batchyard.datasets.samples import sample_digits
from batchyard.files.privacy import keep_private
from batchyard.jobs.submitting.request import JobRequest
from batchyard.jobs.submitting.request_manifest import job_manifest
from batchyard.jobs.submitting.submission import Submission, submit_all
from batchyard.reporting.progress import SILENT, Progress
from batchyard.teams.team import Team
from batchyard.workloads.queued import QueuedRun
from batchyard.workloads.run_ids import new_run_id
from batchyard_jobs.store import Store
from batchyard_jobs.training.digits import (
    DIGITS_FOLDER,
    DIGITS_KEY,
    decode_digits,
    digits_at,
    digits_in,
)
from batchyard_jobs.training.run import MODEL, TrainingRun, require_tensorflow
from batchyard_jobs.training.settings import TrainingSettings


def train_in_process(
    settings: TrainingSettings,
    results: Store,
    *,
    digits_file: Path | None = None,
    progress: Progress = SILENT,
) -> dict[str, Any]:
    """On `digits_file`, which may also be a folder, or else on the sample."""
    if digits_file:
        digits = digits_at(digits_file)
    else:
        digits = decode_digits(sample_digits(), source="the sample")
    results.require_writable()
    require_tensorflow()
    keep_private(results.locate())
    run = TrainingRun(results, new_run_id())
    with progress.step("Training"):
        run.train(digits, settings, progress.note)
    return _result(run)


def submit_training(
    settings: TrainingSettings,
    team: Team,
    *,
    accelerator: str | None,
    spot: bool = False,
    priority: str | None = None,
    progress: Progress = SILENT,
) -> QueuedRun:
    """A team whose store has no digits yet gets the sample."""
    # Reading them also refuses bad data now, and not after the wait for a GPU.
    if digits_in(team.data_store.within(DIGITS_FOLDER)) is None:
        team.data_store.write(DIGITS_KEY, sample_digits())
        progress.note(f"Put the sample of 5,000 digits at {team.data_store.locate(DIGITS_KEY)}.")
    run = TrainingRun(team.results_store, new_run_id())
    options = [f"--run={run.id}", f"--epochs={settings.epochs}", f"--seed={settings.seed}"]
    request = JobRequest(
        name=f"train-{run.id}",
        command=["python", "-m", "batchyard_jobs.training", *options],
        cpu="2",
        memory="4Gi",
        accelerator=accelerator,
        spot=spot,
        priority=priority,
        retries=2,
    )
    [job] = submit_all([Submission(job_manifest(request, team), team)])
    return QueuedRun(job, run.store, lambda: _result(run))


def _result(run: TrainingRun) -> dict[str, Any]:
    return run.metrics() | {"model": run.store.locate(MODEL), "location": run.store.locate()}
