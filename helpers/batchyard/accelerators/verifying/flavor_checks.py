"""Whether Kueue would admit a job that asks for an accelerator, and send it to its nodes."""

from collections.abc import Iterator, Sequence

from batchyard.accelerators.verifying.verified_cluster import Cluster, name_of
from batchyard.jobs.fit import tolerates
from batchyard.kube.api import Object
from batchyard.reporting.findings import Finding, failed, passed
from batchyard.reporting.wording import counted
from batchyard.teams.accelerator import APPLY_STAGE_3, Accelerator, entry_of
from batchyard.teams.queue_status import why_inactive
from batchyard.teams.quotas import nominal_quota
from batchyard.teams.team import Team


def check_flavor(cluster: Cluster, entry: Accelerator, teams: Sequence[Team]) -> Iterator[Finding]:
    if not (flavor := cluster.find("resourceflavors", entry.name)):
        yield failed("flavor", f"There is no ResourceFlavor {entry.name}.", _give_quota(entry))
        return
    faults = list(_flavor_faults(flavor, entry))
    for team in teams:
        faults += _queue_faults(team.cluster_queue, entry)
    failures = [failed("flavor", fault, APPLY_STAGE_3) for fault in faults]

    quota = nominal_quota(cluster.all("clusterqueues")).get(entry.name, {})
    devices = quota.get(entry.resource, 0)
    if not devices:
        failures.append(failed("flavor", f"No team has quota of {entry.name}.", _give_quota(entry)))
    elif (nics := entry.nics) and quota.get(nics.resource, 0) < nics.count:
        cause = f"The quotas of {nics.resource} add up to less than the {nics.count} of one pod."
        failures.append(failed("flavor", cause, _give_quota(entry)))
    queues = counted(len(teams), "ClusterQueue")
    summary = f"It is in {queues}, and the quotas add up to {devices} {entry.resource}."
    yield from failures or [passed("flavor", summary)]


def _give_quota(entry: Accelerator) -> str:
    quota = f'{entry.name} = {{ "{entry.resource}" = {entry.per_node} }}'
    return f"Put `{quota}` in a team's quotas in 3-fleetscope/terraform.tfvars, and apply stage 3."


def _flavor_faults(flavor: Object, entry: Accelerator) -> Iterator[str]:
    subject, spec = f"The ResourceFlavor {entry.name}", flavor.get("spec", {})
    if not entry_of(flavor):
        yield f"{subject} does not carry its entry, so `submit` does not know it."
    for key, value in entry.node_labels.items():
        if spec.get("nodeLabels", {}).get(key) != value:
            yield f"{subject} does not select the nodes with {key}={value}."
    for taint in entry.node_taints:
        # Where the flavor has the taint itself, `submit` gives the job its toleration.
        if not tolerates(spec, taint) and taint not in spec.get("nodeTaints", []):
            yield f"{subject} does not tolerate the taint {taint['key']}."


def _queue_faults(queue: Object, entry: Accelerator) -> Iterator[str]:
    subject = f"The ClusterQueue {name_of(queue)}"
    quota = nominal_quota([queue]).get(entry.name, {})
    if entry.resource not in quota:
        yield f"{subject} does not offer {entry.resource} of the flavor {entry.name}."
    elif entry.nics and entry.nics.resource not in quota:
        yield f"{subject} does not cover {entry.nics.resource}, so jobs would wait for ever."
    if (cause := why_inactive(queue)) is not None:
        yield f"{subject} admits nothing: {cause}"
