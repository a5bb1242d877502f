"""A batch/v1 Job."""

from batchyard.jobs.kinds.job_object import Counts, JobObject, variable_from_label
from batchyard.kube.api import Object, has_condition
from batchyard_jobs.errors import InputError
from batchyard_jobs.launcher import SETUP_FAILED

FEWEST_PODS = "kueue.x-k8s.io/job-min-parallelism"
JOB_SET_LABEL = "jobset.sigs.k8s.io/jobset-uid"
# Preemption deletes pods in a way that Kubernetes never counts. Spot loss and drains need this.
_IGNORE_DISRUPTIONS = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
_BAD_INPUT = {"operator": "In", "values": [InputError.exit_status]}
# Kubernetes lets every index fail only up to this many, and beyond it at most the second number.
_MOST_INDEXES, _MOST_FAILURES = 100_000, 10_000


class BatchJob(JobObject):
    API_VERSION, KIND, PLURAL = "batch/v1", "Job", "jobs"
    POD_OWNER_LABEL = "batch.kubernetes.io/controller-uid"
    POD_NAME_LABEL = "batch.kubernetes.io/job-name"
    TEMPLATE = "spec.template"
    SELECTOR = f"!{JOB_SET_LABEL}"

    def prepare_for_queue(self, *, ttl: int, replace_ttl: bool) -> None:
        """It also survives lost nodes."""
        super().prepare_for_queue(ttl=ttl, replace_ttl=replace_ttl)
        if self.pod_spec.get("restartPolicy") == "Never":
            self.spec.setdefault("podFailurePolicy", {"rules": [_IGNORE_DISRUPTIONS]})

    def set_pods_at_once(self, fewest: int, most: int) -> None:
        """Kueue admits as many as there is quota for."""
        self.spec["parallelism"] = most
        if fewest < most:
            self.annotate({FEWEST_PODS: str(fewest)})

    def require_index(self, index: int | None) -> None:
        completions, is_indexed = self.counts.completions, self.spec["completionMode"] == "Indexed"
        if index is not None and not (is_indexed and 0 <= index < completions):
            raise InputError(
                f"The job {self.metadata['name']} has no index {index}.",
                hint=f"An Indexed Job's run from 0 to one below its completions ({completions}).",
            )

    @property
    def counts(self) -> Counts:
        status = self.body.get("status", {})
        return Counts(
            completions=self.spec.get("completions") or 1,
            succeeded=status.get("succeeded", 0),
            failed=status.get("failed", 0),
            succeeded_indexes=status.get("completedIndexes", ""),
            failed_indexes=status.get("failedIndexes", ""),
        )

    @property
    def fewest_pods(self) -> list[int]:
        pods: int = self.spec.get("parallelism", 1)
        pods = min(pods, int(self.spec.get("completions", pods)))
        return [int(self.annotations.get(FEWEST_PODS, pods))]

    @property
    def wanted_pods(self) -> int:
        at_once: int = self.spec["parallelism"]
        return min(at_once, int(self.spec.get("completions", at_once)) - self.counts.succeeded)

    @property
    def has_several_pods(self) -> bool:
        return bool(max(self.counts.completions, self.spec["parallelism"]) > 1)

    @property
    def has_ready_pods(self) -> bool:
        return bool(self.body.get("status", {}).get("ready"))

    @property
    def has_succeeded(self) -> bool:
        return has_condition(self.body, "Complete")


def job_name_variable(name: str) -> Object:
    return variable_from_label(name, BatchJob.POD_NAME_LABEL)


def retry_fields(
    retries: int, *, indexes: int | None, as_one: bool = False, has_setup: bool = False
) -> Object:
    """A failed index lets the others finish, unless they are of no use without it: `as_one`."""
    is_final = as_one or indexes in (None, 1)
    bad_input = {"action": "FailJob" if is_final else "FailIndex", "onExitCodes": _BAD_INPUT}
    setup = {"action": "FailJob", "onExitCodes": {"operator": "In", "values": [SETUP_FAILED]}}
    rules = [_IGNORE_DISRUPTIONS, bad_input, *([setup] if has_setup else [])]
    fields: Object = {"podFailurePolicy": {"rules": rules}}
    if indexes is None:
        return fields | {"backoffLimit": retries}
    if as_one or indexes > _MOST_INDEXES:
        fields["maxFailedIndexes"] = 0 if as_one else _MOST_FAILURES
    return fields | {"backoffLimitPerIndex": retries}
