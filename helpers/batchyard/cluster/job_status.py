"""Where a Job stands, from the Job, its Kueue Workload and its pods."""

import enum
from collections.abc import Iterator
from dataclasses import dataclass

from batchyard.cluster.api import Object, condition_of, has_condition
from batchyard.cluster.job_request import QUEUE_LABEL


class JobState(enum.StrEnum):
    QUEUED = "queued"
    STARTING = "starting"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLING = "cancelling"


@dataclass(frozen=True, kw_only=True)
class JobStatus:
    name: str
    team: str
    namespace: str
    state: JobState
    created: str
    completions: int
    succeeded: int
    running: int
    failed: int
    queue: str | None
    workload: str | None
    admitted: bool
    cluster_queue: str | None
    flavors: list[str]
    # Why it waits or has failed, in the words of Kueue or Kubernetes.
    message: str

    @property
    def has_begun(self) -> bool:
        return self.state not in (JobState.QUEUED, JobState.STARTING)

    @property
    def has_ended(self) -> bool:
        return self.state in (JobState.SUCCEEDED, JobState.FAILED)


def job_status(team: str, job: Object, workload: Object, pods: list[Object]) -> JobStatus:
    """`workload` is empty if Kueue has made none."""
    metadata, status = job["metadata"], job.get("status", {})
    admission = workload.get("status", {}).get("admission", {})
    assignments = admission.get("podSetAssignments", [])
    running = sum(pod["status"].get("phase") == "Running" for pod in pods)
    state = _state(job, pods)
    return JobStatus(
        name=metadata["name"],
        team=team,
        namespace=metadata["namespace"],
        state=state,
        created=metadata["creationTimestamp"],
        completions=job["spec"].get("completions") or 1,
        succeeded=status.get("succeeded", 0),
        running=running,
        failed=status.get("failed", 0),
        queue=metadata.get("labels", {}).get(QUEUE_LABEL),
        workload=workload.get("metadata", {}).get("name"),
        admitted=has_condition(workload, "Admitted"),
        cluster_queue=admission.get("clusterQueue"),
        flavors=sorted({name for each in assignments for name in each.get("flavors", {}).values()}),
        message=_message(state, job, workload, pods),
    )


def _state(job: Object, pods: list[Object]) -> JobState:
    if "deletionTimestamp" in job["metadata"]:
        return JobState.CANCELLING
    if has_condition(job, "Complete"):
        return JobState.SUCCEEDED
    if has_condition(job, "Failed"):
        return JobState.FAILED
    if job["spec"].get("suspend"):
        return JobState.QUEUED
    has_begun = any(pod["status"].get("phase") != "Pending" for pod in pods)
    return JobState.RUNNING if has_begun else JobState.STARTING


def _message(state: JobState, job: Object, workload: Object, pods: list[Object]) -> str:
    if state is JobState.QUEUED:
        reservation = condition_of(workload, "QuotaReserved")
        return reservation.get("message", "") if reservation.get("status") == "False" else ""
    if state is JobState.FAILED:
        return next(_failures(pods), condition_of(job, "Failed").get("message", ""))
    return next(_hold_ups(pods), "")


def container_statuses(pod: Object) -> list[Object]:
    status = pod["status"]
    return [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]


def failed_pods(pods: list[Object]) -> list[Object]:
    """Those that failed by their own fault, and not because they were stopped. Newest first."""
    failed = [
        pod
        for pod in pods
        if pod["status"].get("phase") == "Failed"
        and not has_condition(pod, "DisruptionTarget")
        and "deletionTimestamp" not in pod["metadata"]
    ]
    return sorted(failed, key=lambda pod: pod["metadata"]["creationTimestamp"], reverse=True)


def _failures(pods: list[Object]) -> Iterator[str]:
    for pod in failed_pods(pods):
        if message := pod["status"].get("message"):
            yield message
        for container in container_statuses(pod):
            ending = container["state"].get("terminated", {})
            if ending.get("exitCode"):
                yield ending.get("message") or (
                    f"Container {container['name']} exited with status {ending['exitCode']}."
                )


def _hold_ups(pods: list[Object]) -> Iterator[str]:
    for pod in pods:
        scheduling = condition_of(pod, "PodScheduled")
        if scheduling.get("status") == "False":
            yield scheduling.get("message", "")
        for container in container_statuses(pod):
            if message := container["state"].get("waiting", {}).get("message"):
                yield message
