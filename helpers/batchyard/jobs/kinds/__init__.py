"""The kinds of Kubernetes object that can be a job. Other code sees them only as `JobObject`."""

from batchyard.jobs.kinds.batch_job import BatchJob
from batchyard.jobs.kinds.cron_job import CronJob
from batchyard.jobs.kinds.job_object import JobObject
from batchyard.jobs.kinds.job_set import JobSet
from batchyard.kube.api import Object

KINDS: tuple[type[JobObject], ...] = (BatchJob, JobSet, CronJob)


def kind_named(name: object) -> type[JobObject] | None:
    return next((kind for kind in KINDS if name == kind.KIND), None)


def job_in(manifest: Object) -> JobObject:
    """For a manifest whose kind has been checked."""
    return next(kind for kind in KINDS if manifest["kind"] == kind.KIND)(manifest)
