"""Waiting for Jobs to end, and telling of each step on the way."""

import math
import time
from collections.abc import Callable, Iterator, Sequence

from batchyard.cluster.job_status import JobState, JobStatus
from batchyard.cluster.jobs import POLL_SECONDS, Job
from batchyard.progress import SILENT, Progress


class JobWatch:
    def __init__(self, jobs: Sequence[Job], *, progress: Progress = SILENT) -> None:
        self._jobs = jobs
        self._progress = progress
        self._told: dict[str, list[str]] = {job.uid: [] for job in jobs}

    def wait(
        self,
        *,
        until: Callable[[JobStatus], bool] = lambda status: status.has_ended,
        seconds: float = math.inf,
    ) -> list[JobStatus]:
        """Each job's status, once `until` holds for all of them or the time is up."""
        deadline = time.monotonic() + seconds
        while True:
            statuses = [job.status() for job in self._jobs]
            for job, status in zip(self._jobs, statuses, strict=True):
                self._tell_what_is_new(job, status)
            if all(map(until, statuses)) or time.monotonic() >= deadline:
                return statuses
            time.sleep(POLL_SECONDS)

    def _tell_what_is_new(self, job: Job, status: JobStatus) -> None:
        facts = list(_facts(status))
        for fact in facts:
            if fact not in self._told[job.uid]:
                self._progress.note(f"{status.team}/{status.name}: {fact}")
        self._told[job.uid] = facts


def _facts(status: JobStatus) -> Iterator[str]:
    cause = f": {status.message}" if status.message else ""
    if status.admitted:
        yield f"admitted by Kueue to {status.cluster_queue} ({', '.join(status.flavors)})"
    if status.state is JobState.QUEUED and not status.admitted:
        yield f"queued in {status.queue}{cause}"
    elif status.state is JobState.RUNNING and status.completions > 1:
        yield f"running, {status.succeeded} of {status.completions} done{cause}"
    elif status.state in (JobState.RUNNING, JobState.SUCCEEDED, JobState.CANCELLING):
        yield f"{status.state}{cause}"
    elif status.state is JobState.STARTING and cause:
        yield f"not started yet{cause}"
