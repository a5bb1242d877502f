"""What a user asks to run, and the Job that Kueue gets for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from batchyard.cluster.accelerator_request import add_accelerator
from batchyard.cluster.api import Object
from batchyard.cluster.fit import pods_at_once
from batchyard.cluster.job_spec import (
    DEFAULT_RESOURCES,
    check_job_name,
    job_name_variable,
    restricted_pod,
    retry_fields,
)
from batchyard.cluster.profiled_command import profiled
from batchyard.cluster.quotas import SPOT_FLAVOR, nominal_quota, quantity
from batchyard.cluster.submission import for_team
from batchyard.cluster.teams import Team
from batchyard_jobs.errors import InputError
from batchyard_jobs.ranges import LARGEST_INT32, make_whole

_SMALLEST_MEMORY = 2**20


@dataclass(frozen=True, kw_only=True)
class JobRequest:
    command: Sequence[str]
    # With None, the cluster makes one up.
    name: str | None = None
    # With None, the team's default.
    image: str | None = None
    cpu: str = DEFAULT_RESOURCES["cpu"]
    memory: str = DEFAULT_RESOURCES["memory"]
    # NAME or NAME:COUNT, for each pod.
    accelerator: str | None = None
    spot: bool = False
    # low, normal or high, among the team's own jobs.
    priority: str | None = None
    completions: int = 1
    # With None, as many pods at once as the team's quota holds.
    parallelism: int | None = None
    # For each index.
    retries: int = 0
    # Seconds from the job's end to its removal. With None, a week.
    ttl: int | None = None
    # Under AMD's profiler, whose output goes to the team's results.
    profile: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.command, str):
            raise InputError("The command is one string.", hint="Give a list of its words.")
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
        make_whole(self, "completions", 1, LARGEST_INT32)
        make_whole(self, "retries", 0, LARGEST_INT32)
        for option, lowest in (("parallelism", 1), ("ttl", 0)):
            if getattr(self, option) is not None:
                make_whole(self, option, lowest, LARGEST_INT32)


def job_manifest(request: JobRequest, team: Team) -> Object:
    command = profiled(request.command) if request.profile else request.command
    container: Object = {
        "image": request.image or team.image,
        # Kubernetes would expand $(NAME) and shorten $$; the user's words must arrive as typed.
        "command": [str(word).replace("$", "$$") for word in command],
    }
    if request.profile:
        container["env"] = [job_name_variable("BATCHYARD_JOB")]
    pod = restricted_pod(container, {"cpu": str(request.cpu), "memory": request.memory})
    if request.spot:
        pod["nodeSelector"] = _spot_nodes(team)
    if request.accelerator is not None:
        entry = add_accelerator(pod, request.accelerator, team.accelerators)
        if request.spot and entry.compute_class:
            raise InputError(
                f"The nodes of {entry.name} come from its ComputeClass, and are not Spot.",
                hint="Leave out --spot.",
            )
    body = {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": request.name} if request.name else {"generateName": "job-"},
        "spec": {
            "completionMode": "Indexed",
            "completions": request.completions,
            **retry_fields(request.retries),
            "template": {"spec": pod},
        },
    }
    manifest = for_team(body, team, priority=request.priority, ttl=request.ttl)
    spec = manifest["spec"]
    parallelism = request.parallelism or pods_at_once(spec["template"]["spec"], team)
    spec["parallelism"] = min(parallelism, request.completions)
    return manifest


def _check_amount(what: str, text: str, *, at_least: Decimal | int, example: str) -> None:
    is_quantity = re.fullmatch(r"[0-9]*\.?[0-9]+([mkMGTP]|[KMGTP]i)?", str(text))
    if not is_quantity or quantity(str(text)) < at_least:
        raise InputError(f"{text!r} is not an amount of {what}.", hint=f"Write it like {example}.")


def _spot_nodes(team: Team) -> dict[str, str]:
    if SPOT_FLAVOR not in nominal_quota([team.cluster_queue]):
        raise InputError(
            "The cluster has no Spot quota.",
            hint=f"Give a team some as {SPOT_FLAVOR} in 3-fleetscope/terraform.tfvars.",
        )
    return dict(team.flavors[SPOT_FLAVOR]["nodeLabels"])
