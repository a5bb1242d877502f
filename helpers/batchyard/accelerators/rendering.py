"""The objects that a cluster needs for an accelerator, in the steps of applying them."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from batchyard.accelerators.planned import PlannedCatalogue
from batchyard.accelerators.spyre import objects as spyre_objects
from batchyard.accelerators.spyre import requirements as spyre
from batchyard.kube.api import Object
from batchyard.kube.kubectl_yaml import as_yaml
from batchyard.reporting.wording import listed
from batchyard.teams.accelerator import Accelerator
from batchyard.teams.team import unknown_team
from batchyard_jobs.errors import InputError

Teams = Mapping[str, Mapping[str, str]]

# Each of Spyre's steps, and when the cluster can take it.
SPYRE_STEPS = {
    "operators": "after IBM's MachineConfigs",
    "discovery": "once the operators have Succeeded",
    "policy": "once the NodeFeatureDiscovery runs",
    "profiles": "once OpenShift AI is installed, and stage 3 has made the teams",
}
SCHEDULERS = ("default", "spyre")


@dataclass(frozen=True)
class Step:
    name: str
    when: str
    objects: list[Object]


@dataclass(frozen=True)
class Rendering:
    steps: list[Step]
    warnings: list[str] = field(default_factory=list)

    @property
    def objects(self) -> list[Object]:
        return [body for step in self.steps for body in step.objects]

    def as_yaml(self) -> str:
        return "---\n".join(
            f"# Step {step.name}: apply {step.when}.\n{as_yaml(step.objects)}"
            for step in self.steps
        )


@dataclass(frozen=True, kw_only=True)
class SpyreOptions:
    # With None, the one that the entry's jobs name.
    scheduler: str | None = None
    modes: Sequence[str] = ()
    # With none, all.
    steps: Collection[str] = ()
    # The operators that the cluster has. A second OperatorGroup in its namespace would break one.
    installed: Collection[str] = ()

    def __post_init__(self) -> None:
        schedulers = [] if self.scheduler is None else [self.scheduler]
        _require_among("scheduler", schedulers, SCHEDULERS)
        _require_among("mode", self.modes, spyre.MODES)
        _require_among("step", self.steps, SPYRE_STEPS)
        _require_among("installed", self.installed, spyre.OPERATORS)


def entry_named(name: str, entries: Mapping[str, Accelerator]) -> Accelerator:
    if name not in entries:
        raise InputError(
            f"There is no accelerator {name!r}. The catalogue has: {', '.join(sorted(entries))}.",
            hint="To add one, put it under `accelerators` in 3-fleetscope/terraform.tfvars.",
        )
    return entries[name]


def catalogue_warnings(name: str, catalogue: PlannedCatalogue) -> Iterator[str]:
    if name not in catalogue.with_quota:
        yield (
            f"No team has quota of {name}, so no job can ask for it yet. Add it to `quotas` in "
            "3-fleetscope/terraform.tfvars."
        )
    if name in catalogue.unreserved:
        yield f"GKE makes {name} nodes only from a reservation. Name one with --reservation."


def render_planned(objects: Sequence[Object], teams: Teams, *, team: str | None) -> Rendering:
    """What stage 3 would apply: the cluster's own objects, and those of the team's namespace."""
    places = {None, *(each["namespace"] for each in _chosen(teams, team))}
    kept = [body for body in objects if body["metadata"].get("namespace") in places]
    return Rendering([Step("stage-3", "only to a cluster where Terraform does not", kept)])


def render_spyre(
    entry: Accelerator, teams: Teams, options: SpyreOptions, *, team: str | None = None
) -> Rendering:
    own_scheduler = _has_own_scheduler(entry, options)
    modes = list(dict.fromkeys([spyre.SCHEDULER_MODE] * own_scheduler + list(options.modes)))
    objects = {
        "operators": [
            body
            for name, operator in spyre.OPERATORS.items()
            if name not in options.installed
            for body in spyre_objects.operator_objects(operator)
        ],
        "discovery": [spyre_objects.feature_discovery()],
        "policy": [spyre_objects.cluster_policy(modes)],
        "profiles": [spyre_objects.hardware_profile(entry, each) for each in _chosen(teams, team)],
    }
    steps = [
        Step(name, when, objects[name])
        for name, when in SPYRE_STEPS.items()
        if objects[name] and (not options.steps or name in options.steps)
    ]
    if not steps:
        raise InputError("That leaves nothing to render.", hint="Go on to the next --step.")
    warnings = []
    if mismatch := spyre.scheduler_mismatch(entry, own_scheduler=own_scheduler):
        warnings.append(" ".join(mismatch))
    if spyre.PSEUDO_MODE in modes:
        warnings.append(f"{spyre.PSEUDO_MODE} gives every node fake cards. It is for tests only.")
    return Rendering(steps, warnings)


def _has_own_scheduler(entry: Accelerator, options: SpyreOptions) -> bool:
    implied = "spyre" if entry.scheduler_name == spyre.SCHEDULER_NAME else "default"
    if (options.scheduler or implied) == "spyre":
        return True
    if stranded := spyre.needing_own_scheduler(options.modes):
        chooser = "--scheduler" if options.scheduler else f"the scheduler_name of {entry.name}"
        raise InputError(
            f"Only Spyre's own scheduler has {listed(stranded)}, but {chooser} chooses the "
            "default one.",
            hint="Use --scheduler spyre, or leave that --mode out.",
        )
    return False


def _chosen(teams: Teams, team: str | None) -> list[Mapping[str, str]]:
    if team is not None and team not in teams:
        raise unknown_team(team, teams)
    return [teams[name] for name in sorted(teams) if team in (None, name)]


def _require_among(option: str, given: Iterable[str], known: Collection[str]) -> None:
    for value in given:
        if value not in known:
            raise InputError(
                f"--{option} cannot be {value!r}.", hint=f"Use one of: {', '.join(known)}."
            )
