"""Whether a cluster can run jobs on its accelerators, and what to do where it cannot."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from batchyard.accelerators.planned import planned_catalogue
from batchyard.accelerators.rendering import entry_named
from batchyard.accelerators.spyre.requirements import SPYRE
from batchyard.accelerators.verifying import spyre_checks
from batchyard.accelerators.verifying.class_checks import (
    check_claim_templates,
    check_compute_class,
    check_nics,
)
from batchyard.accelerators.verifying.flavor_checks import check_flavor
from batchyard.accelerators.verifying.node_checks import check_nodes
from batchyard.accelerators.verifying.verified_cluster import Cluster, MissingRightError
from batchyard.access import Access
from batchyard.blueprint.tree import Blueprint
from batchyard.reporting.findings import Finding, failed, skipped
from batchyard.reporting.progress import SILENT, Progress
from batchyard.teams.accelerator import Accelerator, entries_of
from batchyard.teams.team import Team, teams_of
from batchyard_jobs.errors import InputError


@dataclass(frozen=True)
class Verification:
    server: str
    # By accelerator.
    findings: dict[str, list[Finding]]

    def count(self, status: str) -> int:
        return sum(it.status == status for each in self.findings.values() for it in each)


def verify(
    name: str | None,
    access: Access,
    *,
    blueprint: Blueprint,
    team: str | None = None,
    progress: Progress = SILENT,
) -> Verification:
    """With None, every accelerator that the cluster offers. `blueprint` knows the others."""
    cluster = Cluster(access.api())
    entries = entries_of(cluster.all("resourceflavors"))
    has_teams = bool(cluster.all("clusterqueues") and teams_of(cluster.api))
    teams = access.teams(team) if has_teams or team or access.env else []
    if name in entries:
        entries = {name: entries[name]}
    elif name is not None:
        entries = {name: entry_named(name, planned_catalogue(blueprint, progress=progress).entries)}
    elif not entries:
        raise InputError(
            f"The cluster at {cluster.api.server} offers no accelerator.",
            hint="Name one to check what it needs, or give a team a quota and apply stage 3.",
        )
    findings = {name: findings_of(cluster, entry, teams) for name, entry in entries.items()}
    return Verification(cluster.api.server, findings)


def findings_of(cluster: Cluster, entry: Accelerator, teams: Sequence[Team]) -> list[Finding]:
    findings: list[Finding] = []
    refusals: dict[str, str | None] = {}
    for check in _checks(cluster, entry, teams):
        try:
            findings += check
        except MissingRightError as error:
            refusals[error.message] = error.hint
    if refusals:
        cause = " ".join(["Some checks could not run.", *refusals])
        findings.append(failed("rights", cause, next(iter(refusals.values()))))
    return findings


def _checks(
    cluster: Cluster, entry: Accelerator, teams: Sequence[Team]
) -> Iterator[Iterator[Finding]]:
    """In the order of installing, so that the first failure is the one to mend first."""
    if is_spyre := entry.operator == SPYRE:
        yield spyre_checks.check_operators(cluster, entry)
        yield spyre_checks.check_discovery(cluster, entry)
        yield spyre_checks.check_policy(cluster, entry)
    yield check_nodes(cluster, entry)
    if is_spyre:
        yield spyre_checks.check_node_sizes(cluster, entry)
    yield check_nics(cluster, entry)
    if not teams:
        yield iter([skipped("flavor", "The cluster has no teams yet. Verify again after stage 3.")])
        return
    yield check_compute_class(cluster, entry)
    yield check_claim_templates(cluster, entry, teams)
    yield check_flavor(cluster, entry, teams)
    if is_spyre:
        yield spyre_checks.check_profiles(cluster, entry, teams)
