"""A batch/v1 Job."""

from batchyard.jobs.kinds.job_object import Counts, JobObject
from batchyard.kube.api import Object, condition_of, has_condition
from batchyard_jobs.errors import InputError

FEWEST_PODS = "kueue.x-k8s.io/job-min-parallelism"
# Preemption deletes pods in a way that Kubernetes never counts. Spot loss and drains need this.
_IGNORE_DISRUPTIONS = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
_BAD_INPUT = {"operator": "In", "values": [InputError.exit_status]}
# Kubernetes lets every index fail only up to this many, and beyond it at most the second number.
_MOST_INDEXES, _MOST_FAILURES = 100_000, 10_000


class BatchJob(JobObject):
    API_VERSION, KIND, PLURAL = "batch/v1", "Job", "jobs"
    POD_OWNER_LABEL = "batch.kubernetes.io/controller-uid"
    TEMPLATE = "spec.template"

    @classmethod
    def of(cls, metadata: Object, spec: Object) -> "BatchJob":
        return cls(
            {"apiVersion": cls.API_VERSION, "kind": cls.KIND, "metadata": metadata, "spec": spec}
        )

    def prepare_for_queue(self, *, ttl: int, replace_ttl: bool) -> None:
        self._spec["suspend"] = True
        if replace_ttl or "ttlSecondsAfterFinished" not in self._spec:
            self._spec["ttlSecondsAfterFinished"] = ttl
        if self.pod_spec.get("restartPolicy") == "Never":
            self._spec.setdefault("podFailurePolicy", {"rules": [_IGNORE_DISRUPTIONS]})

    def set_pods_at_once(self, fewest: int, most: int) -> None:
        """Kueue admits as many as there is quota for."""
        self._spec["parallelism"] = most
        if fewest < most:
            self.metadata["annotations"] = {FEWEST_PODS: str(fewest)}

    def require_index(self, index: int | None) -> None:
        completions, is_indexed = self.counts.completions, self._spec["completionMode"] == "Indexed"
        if index is not None and not (is_indexed and 0 <= index < completions):
            raise InputError(
                f"The job {self.metadata['name']} has no index {index}.",
                hint=f"An Indexed Job's run from 0 to one below its completions ({completions}).",
            )

    @property
    def counts(self) -> Counts:
        status = self.body.get("status", {})
        return Counts(
            completions=self._spec.get("completions") or 1,
            succeeded=status.get("succeeded", 0),
            failed=status.get("failed", 0),
            succeeded_indexes=status.get("completedIndexes", ""),
            failed_indexes=status.get("failedIndexes", ""),
        )

    @property
    def fewest_pods(self) -> int:
        pods: int = self._spec.get("parallelism", 1)
        pods = min(pods, int(self._spec.get("completions", pods)))
        return int(self.metadata.get("annotations", {}).get(FEWEST_PODS, pods))

    @property
    def wanted_pods(self) -> int:
        at_once: int = self._spec["parallelism"]
        return min(at_once, int(self._spec.get("completions", at_once)) - self.counts.succeeded)

    @property
    def has_several_pods(self) -> bool:
        return bool(max(self.counts.completions, self._spec["parallelism"]) > 1)

    @property
    def has_ready_pods(self) -> bool:
        return bool(self.body.get("status", {}).get("ready"))

    @property
    def is_suspended(self) -> bool:
        return bool(self._spec.get("suspend"))

    @property
    def has_succeeded(self) -> bool:
        return has_condition(self.body, "Complete")

    @property
    def failure(self) -> Object:
        return condition_of(self.body, "Failed") if has_condition(self.body, "Failed") else {}

    @property
    def _spec(self) -> Object:
        spec: Object = self.body["spec"]
        return spec


def job_name_variable(name: str) -> Object:
    field = "metadata.labels['batch.kubernetes.io/job-name']"
    return {"name": name, "valueFrom": {"fieldRef": {"fieldPath": field}}}


def retry_fields(retries: int, *, indexes: int | None, as_one: bool = False) -> Object:
    """A failed index lets the others finish, unless they are of no use without it: `as_one`."""
    is_final = as_one or indexes in (None, 1)
    bad_input = {"action": "FailJob" if is_final else "FailIndex", "onExitCodes": _BAD_INPUT}
    fields: Object = {"podFailurePolicy": {"rules": [_IGNORE_DISRUPTIONS, bad_input]}}
    if indexes is None:
        return fields | {"backoffLimit": retries}
    if as_one or indexes > _MOST_INDEXES:
        fields["maxFailedIndexes"] = 0 if as_one else _MOST_FAILURES
    return fields | {"backoffLimitPerIndex": retries}
