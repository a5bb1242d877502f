"""What a user asks to run, and the Job that Kueue gets for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from batchyard.jobs.fit import pods_within
from batchyard.jobs.kinds.batch_job import BatchJob, job_name_variable, retry_fields
from batchyard.jobs.names import check_job_name
from batchyard.jobs.submitting.accelerator_request import add_accelerator
from batchyard.jobs.submitting.defaults import DEFAULT_RESOURCES, restricted_pod
from batchyard.jobs.submitting.profiled_command import profiled
from batchyard.jobs.submitting.submission import for_team
from batchyard.kube.api import Object
from batchyard.kube.resources import quantity
from batchyard.teams.accelerator import Accelerator
from batchyard.teams.quotas import SPOT_FLAVOR, node_labels
from batchyard.teams.team import Team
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
    # With None, as many as the team's quota holds, and of accelerators also as it can borrow.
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


def job_manifest(request: JobRequest, team: Team, *, as_one: bool = False) -> Object:
    """With `as_one`, the first index that fails ends the others."""
    command = profiled(request.command) if request.profile else request.command
    container: Object = {
        "image": request.image or team.image,
        # Kubernetes would expand $(NAME) and shorten $$; the user's words must arrive as typed.
        "command": [str(word).replace("$", "$$") for word in command],
    }
    if request.profile:
        container["env"] = [job_name_variable("BATCHYARD_JOB")]
    pod = restricted_pod(container, {"cpu": str(request.cpu), "memory": request.memory})
    entry = None
    if request.accelerator is not None:
        entry = add_accelerator(pod, request.accelerator, team.accelerators)
    if request.spot:
        pod["nodeSelector"] = pod.get("nodeSelector", {}) | _spot_nodes(team, entry)
    body = BatchJob.of(
        {"name": request.name} if request.name else {"generateName": "job-"},
        {
            "completionMode": "Indexed",
            "completions": request.completions,
            **retry_fields(request.retries, indexes=request.completions, as_one=as_one),
            "template": {"spec": pod},
        },
    ).body
    job = BatchJob(for_team(body, team, priority=request.priority, ttl=request.ttl))
    at_once = _pods_at_once(request, job.pod_spec, team)
    job.set_pods_at_once(*(min(pods, request.completions) for pods in at_once))
    return job.body


def _pods_at_once(request: JobRequest, pod: Object, team: Team) -> tuple[int, int]:
    """The fewest and the most. Kueue admits as many as there is room for."""
    if request.parallelism:
        return request.parallelism, request.parallelism
    own, usable = (pods_within(quota, pod, team) for quota in (team.quota, team.most_usable))
    # A job that borrows may be preempted whole. Only idle accelerators are worth that unasked.
    most = usable if request.accelerator or not own else own
    return max(own, 1), max(most, 1)


def _check_amount(what: str, text: str, *, at_least: Decimal | int, example: str) -> None:
    is_quantity = re.fullmatch(r"[0-9]*\.?[0-9]+([mkMGTP]|[KMGTP]i)?", str(text))
    if not is_quantity or quantity(str(text)) < at_least:
        raise InputError(f"{text!r} is not an amount of {what}.", hint=f"Write it like {example}.")


def _spot_nodes(team: Team, entry: Accelerator | None) -> dict[str, str]:
    if entry and entry.compute_class:
        raise InputError(
            f"The nodes of {entry.name} come from its ComputeClass, and are not Spot.",
            hint="Leave out `spot=True`.",
        )
    flavor = f"{entry.name}-{SPOT_FLAVOR}" if entry else SPOT_FLAVOR
    if flavor not in team.quota:
        raise InputError(
            f"The cluster has no Spot quota{f' of {entry.name}' if entry else ''}.",
            hint=f"Leave out `spot=True`, or give a team some as {flavor} in "
            "3-fleetscope/terraform.tfvars.",
        )
    return node_labels(team.flavors[flavor])
