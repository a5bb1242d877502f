"""Staying with a queued job until it ends."""

import math
from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, BinaryIO

from batchyard.cli.output import Reporter, tell

if TYPE_CHECKING:
    from batchyard.cluster.job_status import JobStatus
    from batchyard.cluster.jobs import Job
    from batchyard.workloads.risk import QueuedRisk
    from batchyard.workloads.training import QueuedTraining


def follow_job(
    job: "Job", *, seconds: float = math.inf, output: BinaryIO | None = None
) -> "JobStatus":
    """Tells of its progress, and copies its log to `output` if there is one."""
    from batchyard.cluster.job_logs import JobLog
    from batchyard.cluster.job_watch import JobWatch

    progress = Reporter()
    watch = JobWatch([job], progress=progress)
    try:
        if output:
            watch.wait(until=lambda status: status.has_begun)
            copy_lines(JobLog(job).follow(), output)
            return watch.wait()[0]
        with progress.step(f"Waiting for {job.name}"):
            return watch.wait(seconds=seconds)[0]
    except KeyboardInterrupt:
        tell(f"The job goes on. `batchyard cancel {job.name} --team {job.team.name}` stops it.")
        raise


def queued_result(queued: "QueuedRisk | QueuedTraining") -> dict[str, Any]:
    from batchyard.cluster.job_logs import require_success

    tell(queued.job.submission)
    tell(f"Its results will be in {queued.run.store.locate()}.")
    status = follow_job(queued.job)
    require_success(queued.job, status)
    return queued.result() | {"job": asdict(status)}


def copy_lines(lines: Iterable[bytes], output: BinaryIO) -> bool:
    """Whether there were any."""
    has_any = False
    for line in lines:
        output.write(line)
        output.flush()
        has_any = True
    return has_any
