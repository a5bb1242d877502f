"""A job that starts after another has succeeded.

Kueue admits no job that has an admission gate. Stage 3's followers.py lifts the gate, or fails
the job, so no client has to stay.
"""

from batchyard.jobs.kinds.job_object import JobObject

GATE = "kueue.x-k8s.io/admission-gated-by"
PREDECESSOR_FAILED = "PredecessorFailed"
_AFTER = "batchyard/after"


def hold_until_success(job: JobObject, predecessor: JobObject) -> None:
    job.metadata["labels"][f"{_AFTER}-uid"] = predecessor.metadata["uid"]
    job.annotate(
        {GATE: _AFTER, _AFTER: predecessor.metadata["name"], f"{_AFTER}-kind": predecessor.KIND}
    )


def awaited_by(job: JobObject) -> str | None:
    """The name of the job that it still waits for."""
    return job.annotations.get(_AFTER) if GATE in job.annotations else None
