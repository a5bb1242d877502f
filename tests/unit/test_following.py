"""The pieces with which a wait finds its place again."""

import pytest

from batchyard.jobs.kinds.batch_job import BatchJob
from batchyard.jobs.status.job_status import as_ranges, job_status
from batchyard.jobs.status.parts import JobParts
from batchyard.jobs.status.waiting import News
from batchyard.kube.api import ApiError, UnreachableError
from batchyard.kube.outages import patiently
from batchyard.reporting.progress import Progress


@pytest.mark.parametrize("error", [UnreachableError("there", "cut"), ApiError(503, "starting")])
def test_patience_ends(error):
    tries = []

    def request():
        tries.append(1)
        raise error

    with pytest.raises(type(error)):
        patiently(request, seconds=0.01)
    assert len(tries) == 2


def test_indexes_are_written_as_ranges():
    assert as_ranges([7, 1, 0, 2, 2, 9, 10]) == "0-2,7,9,10"
    assert as_ranges([]) == ""


def test_a_job_is_said_to_run_once_though_its_pod_ends_before_it_does():
    def status(pods, **counts):
        metadata = {"name": "j", "namespace": "n", "uid": "u", "creationTimestamp": "now"}
        job = {"metadata": metadata, "spec": {}, "status": counts}
        return job_status("t", JobParts(BatchJob(job), {}, pods, ""))

    progress, notes = Progress(), []
    progress.note = notes.append
    news = News(progress)
    news.tell(status([{"metadata": {}, "spec": {}, "status": {"phase": "Running"}}]))
    news.tell(status([]))
    news.tell(status([], succeeded=1))
    news.tell(status([], succeeded=1, conditions=[{"type": "Complete", "status": "True"}]))
    assert notes == ["t/j: running", "t/j: succeeded"]
