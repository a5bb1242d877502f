"""Waiting for Jobs, and telling of each step on the way."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from batchyard.jobs.status.feed import JobFeed
from batchyard.jobs.status.handle import JobHandle
from batchyard.jobs.status.job_status import JobState, JobStatus
from batchyard.kube.outages import patiently
from batchyard.reporting.progress import SILENT, Progress
from batchyard.reporting.wording import counted
from batchyard_jobs.errors import BatchyardError

# Kueue refuses jobs for a moment while queues are being changed.
DOUBT_SECONDS = 3


def wait_for(
    jobs: Sequence[JobHandle],
    *,
    until: Callable[[JobStatus], bool] = lambda status: status.has_ended,
    seconds: float | None = None,
    progress: Progress = SILENT,
) -> list[JobStatus]:
    """Each job's status, once `until` holds for it, it cannot run, or the time is up."""
    for each in jobs:
        each.refuse_schedule()
    deadline = time.monotonic() + (math.inf if seconds is None else seconds)
    waiting = {job.uid: job for job in jobs}
    latest: dict[str, JobStatus] = {}
    give_up_at: dict[str, float] = {}
    news = News(progress)
    teams = list({job.team.name: job.team for job in jobs}.values())
    only = jobs[0].identity if len(jobs) == 1 else None
    with JobFeed(teams, only=only, progress=progress) as feed:
        while waiting:
            next_look = min([deadline, *give_up_at.values()])
            changes = feed.changes(seconds=next_look - time.monotonic())
            if changes is None and next_look == deadline:
                break
            for status in changes or []:
                if job := waiting.get(status.uid):
                    status = latest[job.uid] = _settled(job, status)
                    news.tell(status)
                    if status.cannot_run:
                        give_up_at.setdefault(job.uid, time.monotonic() + DOUBT_SECONDS)
                    else:
                        give_up_at.pop(job.uid, None)
                    if until(status) or status.state is JobState.REMOVED:
                        del waiting[job.uid]
            for uid in [uid for uid, moment in give_up_at.items() if moment <= time.monotonic()]:
                del give_up_at[uid]
                waiting.pop(uid, None)
            # Not in the first listing, and so gone: reading its status raises that.
            for uid in waiting.keys() - latest.keys():
                latest[uid] = patiently(waiting[uid].status, progress=progress)
    return [latest.get(job.uid) or job.status() for job in jobs]


def _settled(job: JobHandle, status: JobStatus) -> JobStatus:
    """The watch of a Job can be ahead of those of its Workload and its pods."""
    if status.state is JobState.FAILED or (status.has_ended and not status.admitted):
        with suppress(BatchyardError):
            return job.status()
    return status


class News:
    """Tells what is new about each job."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._told: dict[str, list[str]] = {}

    def tell(self, status: JobStatus) -> None:
        facts = list(_facts(status))
        new = [fact for fact in facts if fact not in self._told.get(status.uid, [])]
        for fact in new:
            self._progress.note(f"{status.team}/{status.name}: {fact}")
        # Between a pod's end and the Job's counting it, the job looks as if it had yet to start.
        if new:
            self._told[status.uid] = facts


def _facts(status: JobStatus) -> Iterator[str]:
    cause = f": {status.message}" if status.message else ""
    if status.preemptions:
        yield "preempted" + (f" {status.preemptions} times" if status.preemptions > 1 else "")
    if status.restarts:
        yield f"restarted {counted(status.restarts, 'time')}"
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
