"""What a user asks to run, and the Job that Kueue gets for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from batchyard import InputError
from batchyard.cluster.api import KUEUE_VERSION, Object, path_of
from batchyard.cluster.quotas import is_device, nominal_quota, quantity
from batchyard.cluster.teams import DEFAULTS_CONFIG_MAP, JOB_SERVICE_ACCOUNT, Team

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
_NAME = re.compile(r"[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?")
_SMALLEST_MEMORY = 2**20


def check_job_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot name a job.",
            hint="Use at most 63 lowercase letters, digits and inner hyphens.",
        )


@dataclass(frozen=True, kw_only=True)
class JobRequest:
    command: Sequence[str]
    # With None, the cluster makes one up.
    name: str | None = None
    # With None, the team's default.
    image: str | None = None
    cpu: str = "1"
    memory: str = "1Gi"
    # NAME or NAME:COUNT, for each pod.
    accelerator: str | None = None
    completions: int = 1
    # With None, as many pods at once as the team's quota holds.
    parallelism: int | None = None
    retries: int = 0

    def __post_init__(self) -> None:
        if not self.command:
            raise InputError("There is no command to run.", hint="Put it last, after `--`.")
        if self.name is not None:
            check_job_name(self.name)
        if self.image is not None and not re.fullmatch(r"\S+", self.image):
            raise InputError(
                f"{self.image!r} cannot name an image.", hint="Write it like registry/name:tag."
            )
        _check_amount("cpu", self.cpu, at_least=Decimal("0.001"), example="2 or 500m")
        _check_amount("memory", self.memory, at_least=_SMALLEST_MEMORY, example="512Mi or 4Gi")


def job_manifest(request: JobRequest, team: Team) -> Object:
    resources = {"cpu": request.cpu, "memory": request.memory}
    placement: Object = {}
    if request.accelerator is not None:
        resource, count, placement = _accelerator(request.accelerator, team)
        resources[resource] = count
    container = {
        "name": "main",
        "image": request.image or team.image,
        # A push moves the tag, and a node would otherwise run the image that it pulled before.
        "imagePullPolicy": "Always",
        # Kubernetes would expand $(NAME) and shorten $$; the user's words must arrive as typed.
        "command": [word.replace("$", "$$") for word in request.command],
        "envFrom": [{"configMapRef": {"name": DEFAULTS_CONFIG_MAP, "optional": True}}],
        "resources": {"requests": resources, "limits": resources},
        "securityContext": {"allowPrivilegeEscalation": False},
    }
    parallelism = request.parallelism or _pods_within_quota(resources, team)
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {
            **({"name": request.name} if request.name else {"generateName": "job-"}),
            "namespace": team.namespace,
            "labels": {QUEUE_LABEL: team.local_queue},
        },
        "spec": {
            "suspend": True,
            "completionMode": "Indexed",
            "completions": request.completions,
            "parallelism": min(parallelism, request.completions),
            "backoffLimit": request.retries,
            "podFailurePolicy": {
                "rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]
            },
            "template": {
                "spec": {
                    "restartPolicy": "Never",
                    "serviceAccountName": JOB_SERVICE_ACCOUNT,
                    "containers": [container],
                    **placement,
                }
            },
        },
    }


def _check_amount(what: str, text: str, *, at_least: Decimal | int, example: str) -> None:
    is_quantity = re.fullmatch(r"[0-9]*\.?[0-9]+([mkMGTP]|[KMGTP]i)?", text)
    if not is_quantity or quantity(text) < at_least:
        raise InputError(f"{text!r} is not an amount of {what}.", hint=f"Write it like {example}.")


def _accelerator(wanted: str, team: Team) -> tuple[str, str, Object]:
    """Its resource name, the count, and the pod fields that pin the job to its flavor."""
    name, has_count, count = wanted.partition(":")
    if has_count and not re.fullmatch(r"[1-9][0-9]{0,5}", count):
        raise InputError(
            f"The count in the accelerator {wanted!r} is not a whole number above 0.",
            hint=f"Write it like {name}:2.",
        )
    offered = {
        flavor: resource
        for flavor, amounts in nominal_quota([team.cluster_queue]).items()
        for resource in amounts
        if is_device(resource)
    }
    flavor = name.lower()
    if flavor not in offered:
        raise InputError(
            f"The cluster has no accelerator {name!r}. It has: {', '.join(offered) or 'none'}.",
            hint="Name one of those, or give it a quota in 3-fleetscope/terraform.tfvars.",
        )
    spec = team.api.get(path_of(KUEUE_VERSION, "resourceflavors", name=flavor)).get("spec", {})
    return offered[flavor], count or "1", {"nodeSelector": spec.get("nodeLabels", {})}


def _pods_within_quota(resources: dict[str, str], team: Team) -> int:
    """Kueue admits a Job's pods all at once, so asking for more than can fit waits for ever."""
    return _pods_that_fit(resources, [team.cluster_queue]) or (
        _pods_that_fit(resources, team.cohort()) or 1
    )


def _pods_that_fit(resources: dict[str, str], queues: list[Object]) -> int:
    flavors = nominal_quota(queues).values()
    return min(
        int(max((quota.get(resource, 0) for quota in flavors), default=0) // quantity(amount))
        for resource, amount in resources.items()
    )
