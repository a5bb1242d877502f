"""Staying with queued jobs until they end."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, BinaryIO

from batchyard.cli.common.output import Reporter, show, show_table, tell

if TYPE_CHECKING:
    from batchyard.jobs.job import Job
    from batchyard.jobs.status.job_status import JobStatus
    from batchyard.workloads.queued import QueuedRun


def follow_jobs(jobs: Sequence["Job"], *, seconds: float | None = None) -> "list[JobStatus]":
    """Tells of their progress."""
    from batchyard.jobs.status.waiting import wait_for

    with _waiting_for(jobs) as progress:
        return wait_for(jobs, seconds=seconds, progress=progress)


def follow_output(job: "Job", output: BinaryIO) -> "JobStatus":
    """Tells of its progress, and copies its log to `output`."""
    from concurrent.futures import Future
    from threading import Thread

    from batchyard.jobs.output.logs import JobLog
    from batchyard.jobs.status.waiting import wait_for

    progress, log = Reporter(), JobLog(job, with_earlier=False)
    ending: Future[JobStatus] = Future()

    # Beside the log, so that a job that is cleaned up at its end is still seen to end.
    def wait() -> None:
        try:
            ending.set_result(wait_for([job], progress=progress)[0])
        except Exception as error:
            ending.set_exception(error)

    with _told_that_they_go_on([job]):
        Thread(target=wait, daemon=True).start()
        copy_lines(log.follow_live(), output)
        return ending.result()


def queued_result(queued: "QueuedRun") -> dict[str, Any]:
    tell(queued.job.submission)
    tell(f"Its results will be in {queued.store.locate()}.")
    with _waiting_for([queued.job]) as progress:
        return queued.wait(progress=progress)


def show_points(status: "JobStatus") -> None:
    if status.points:
        show()
        rows = [(str(it.index), *it.values.values(), it.state) for it in status.points]
        show_table([("INDEX", *status.points[0].values, "STATE"), *rows])


def copy_lines(lines: Iterable[bytes], output: BinaryIO) -> bool:
    """Whether there were any."""
    has_any = False
    for line in lines:
        output.write(line)
        output.flush()
        has_any = True
    return has_any


@contextmanager
def _waiting_for(jobs: Sequence["Job"]) -> Iterator[Reporter]:
    progress = Reporter()
    what = jobs[0].name if len(jobs) == 1 else f"{len(jobs)} jobs"
    with _told_that_they_go_on(jobs), progress.step(f"Waiting for {what}"):
        yield progress


@contextmanager
def _told_that_they_go_on(jobs: Sequence["Job"]) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        if len(jobs) > 1:
            tell("The jobs go on. `batchyard cancel` stops them.")
        else:
            stop = f"batchyard cancel {jobs[0].name} --team {jobs[0].team.name}"
            tell(f"The job goes on. `{stop}` stops it.")
        raise
