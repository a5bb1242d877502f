"""A JobSet: Jobs that Kueue admits together, and whose pods can reach each other by name."""

from batchyard.jobs.kinds.batch_job import JOB_SET_LABEL
from batchyard.jobs.kinds.job_object import Counts, JobObject
from batchyard.kube.api import Object, has_condition
from batchyard_jobs.errors import InputError
from batchyard_jobs.launcher import SETUP_FAILED

COORDINATOR = "jobset.sigs.k8s.io/coordinator"
_GROUP = "node"
# Stage 3's lost_pod_policy.tf gives the second to a pod that was deleted or killed.
_LOST = [{"type": "DisruptionTarget"}, {"type": "batchyard/Lost"}]
_NOT_RETRIED = {"operator": "In", "values": [InputError.exit_status, SETUP_FAILED]}


class JobSet(JobObject):
    API_VERSION, KIND, PLURAL = "jobset.x-k8s.io/v1alpha2", "JobSet", "jobsets"
    POD_OWNER_LABEL, POD_NAME_LABEL = JOB_SET_LABEL, "jobset.sigs.k8s.io/jobset-name"
    TEMPLATE = "spec.replicatedJobs.*.template.spec.template"
    IS_OPTIONAL = True

    @classmethod
    def of_nodes(cls, name: str, pod: Object, *, nodes: int, retries: int) -> "JobSet":
        """One Job, which any failed pod fails. Why it failed decides whether all start again."""
        job = {
            "completionMode": "Indexed",
            "completions": nodes,
            "parallelism": nodes,
            "backoffLimit": 0,
            "podFailurePolicy": {
                "rules": [
                    {"action": "FailJob", "onPodConditions": _LOST},
                    {"action": "FailJob", "onExitCodes": _NOT_RETRIED},
                ]
            },
            "template": {"spec": pod},
        }
        lost = {
            "name": "lostPod",
            "action": "RestartJobSetAndIgnoreMaxRestarts",
            "onJobFailureReasons": ["PodFailurePolicy"],
            "onJobFailureMessagePatterns": ["FailJob rule at index 0"],
        }
        final = {
            "name": "final",
            "action": "FailJobSet",
            "onJobFailureReasons": ["PodFailurePolicy"],
        }
        return cls.of(
            {"name": name},
            {
                "coordinator": {"replicatedJob": _GROUP},
                "failurePolicy": {
                    "maxRestarts": retries,
                    # Or a new pod could join what is left of the old group.
                    "restartStrategy": "BlockingRecreate",
                    "rules": [lost, final],
                },
                "replicatedJobs": [{"name": _GROUP, "replicas": 1, "template": {"spec": job}}],
            },
        )

    def require_index(self, index: int | None) -> None:
        most = max(map(_completions, self._groups))
        if index is not None and not 0 <= index < most:
            raise InputError(
                f"The job {self.metadata['name']} has no index {index}.",
                hint=f"Its indexes run from 0 to {most - 1}.",
            )

    def label_of(self, pod: str, index: int | None) -> str:
        if sum(it.get("replicas", 1) for it in self._groups) == 1:
            return super().label_of(pod, index)
        return pod.removeprefix(f"{self.metadata['name']}-").rpartition("-")[0]

    @property
    def counts(self) -> Counts:
        done = {it["name"]: it["succeeded"] for it in self._group_statuses}
        status = self.body.get("status", {})
        return Counts(
            completions=sum(it.get("replicas", 1) * _completions(it) for it in self._groups),
            succeeded=sum(done.get(it["name"], 0) * _completions(it) for it in self._groups),
            failed=status.get("restartsCountTowardsMax", 0) + bool(self.failure),
            succeeded_indexes="",
            failed_indexes="",
            restarts=status.get("restarts", 0),
        )

    @property
    def fewest_pods(self) -> list[int]:
        return [
            it.get("replicas", 1)
            * min(it["template"]["spec"].get("parallelism", 1), _completions(it))
            for it in self._groups
        ]

    @property
    def wanted_pods(self) -> int:
        return sum(self.fewest_pods)

    @property
    def has_several_pods(self) -> bool:
        return self.counts.completions > 1

    @property
    def has_ready_pods(self) -> bool:
        return any(it["ready"] for it in self._group_statuses)

    @property
    def has_succeeded(self) -> bool:
        return has_condition(self.body, "Completed")

    @property
    def _groups(self) -> list[Object]:
        return list(self.spec["replicatedJobs"])

    @property
    def _group_statuses(self) -> list[Object]:
        return list(self.body.get("status", {}).get("replicatedJobsStatus", []))


def _completions(group: Object) -> int:
    spec = group["template"]["spec"]
    return int(spec.get("completions", spec.get("parallelism", 1)))
