"""The parts that the Jobs from a command, a manifest and a settings file have in common."""

import re

from batchyard.kube.api import Object
from batchyard.teams.team import DEFAULTS_CONFIG_MAP, JOB_SERVICE_ACCOUNT
from batchyard_jobs.errors import InputError

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
PRIORITY_LABEL = "kueue.x-k8s.io/priority-class"
DEFAULT_TTL_SECONDS = 7 * 24 * 3600
DEFAULT_RESOURCES = {"cpu": "1", "memory": "1Gi"}
_NAME = re.compile(r"[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?")
# The user of the shipped images.
_USER = 10001
# Preemption deletes pods in a way that Kubernetes never counts. Spot loss and drains need this.
_IGNORE_DISRUPTIONS = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
_BAD_INPUT = {"operator": "In", "values": [InputError.exit_status]}
# Kubernetes lets every index fail only up to this many, and beyond it at most the second number.
_MOST_INDEXES, _MOST_FAILURES = 100_000, 10_000


def check_job_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot name a job.",
            hint="Use at most 63 lowercase letters, digits and inner hyphens.",
        )


def check_index(job: Object, index: int | None) -> None:
    spec = job["spec"]
    completions = spec.get("completions") or 1
    if index is not None and (spec["completionMode"] != "Indexed" or not 0 <= index < completions):
        raise InputError(
            f"The job {job['metadata']['name']} has no index {index}.",
            hint=f"An Indexed Job's run from 0 to one below its completions ({completions}).",
        )


def job_name_variable(name: str) -> Object:
    field = "metadata.labels['batch.kubernetes.io/job-name']"
    return {"name": name, "valueFrom": {"fieldRef": {"fieldPath": field}}}


def disruption_policy() -> Object:
    return {"rules": [_IGNORE_DISRUPTIONS]}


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


def add_team_defaults(pod: Object) -> None:
    """The team's stores as variables, and the account that may use them."""
    if not (pod.get("serviceAccountName") or pod.get("serviceAccount")):
        pod["serviceAccountName"] = JOB_SERVICE_ACCOUNT
    defaults = {"configMapRef": {"name": DEFAULTS_CONFIG_MAP, "optional": True}}
    for container in [*(pod.get("containers") or []), *(pod.get("initContainers") or [])]:
        # First, so that the container's own variables win.
        if defaults not in (sources := container.get("envFrom") or []):
            container["envFrom"] = [defaults, *sources]


def restricted_pod(container: Object, resources: dict[str, str]) -> Object:
    """A pod of one container that meets the Pod Security Standard `restricted`."""
    return {
        "restartPolicy": "Never",
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": _USER,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [
            {
                "name": "main",
                **container,
                # A push moves the tag, and a node would otherwise run the image that it has.
                "imagePullPolicy": "Always",
                "resources": {"requests": resources, "limits": dict(resources)},
                "securityContext": {
                    "allowPrivilegeEscalation": False,
                    "capabilities": {"drop": ["ALL"]},
                },
            }
        ],
    }
