"""A run that has been submitted."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from batchyard.jobs.job import Job
from batchyard.reporting.progress import SILENT, Progress
from batchyard_jobs.store import Store


@dataclass(frozen=True)
class QueuedRun:
    job: Job
    # Where its files go.
    store: Store
    # Once the job has succeeded.
    result: Callable[[], dict[str, Any]]

    def wait(self, *, timeout: float | None = None, progress: Progress = SILENT) -> dict[str, Any]:
        """Its result, with the job's last status as `job`. Raises unless the job succeeds."""
        status = self.job.wait(timeout=timeout, progress=progress)
        return self.result() | {"job": asdict(status)}
