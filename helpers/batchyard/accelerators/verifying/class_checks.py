"""The ComputeClass that makes an accelerator's nodes, and all that a claim for its NICs needs."""

import re
from collections.abc import Iterator, Sequence

from batchyard.accelerators.verifying.node_checks import Fault, by_fault, staying_nodes
from batchyard.accelerators.verifying.verified_cluster import Cluster, name_of
from batchyard.kube.api import Object, condition_of
from batchyard.reporting.findings import Finding, failed, passed, skipped
from batchyard.reporting.wording import counted
from batchyard.teams.accelerator import APPLY_STAGE_3, Accelerator, Nics
from batchyard.teams.team import Team

_DRIVER = re.compile(r"""device\.driver\s*==\s*["']([^"']+)["']""")
_NEEDS_DRANET = (
    "GKE installs it with managed DRANET, which needs Dataplane V2 and a new enough GKE."
)


def check_compute_class(cluster: Cluster, entry: Accelerator) -> Iterator[Finding]:
    if not (name := entry.compute_class):
        return
    check, subject = "compute-class", f"The ComputeClass {name}"
    if not cluster.serves("computeclasses"):
        cause = "The cluster has no ComputeClasses, which only GKE has."
        fix = f"Use {entry.name} on GKE, or add an entry with no ComputeClass for these nodes."
        yield skipped(check, cause) if cluster.only_spoofs(entry) else failed(check, cause, fix)
    elif not (body := cluster.find("computeclasses", name)):
        yield failed(check, f"{subject} is missing.", APPLY_STAGE_3)
    elif condition_of(body, "Health").get("status") == "False":
        conditions = body["status"]["conditions"]
        yield failed(
            check,
            f"{subject} is not healthy: {' '.join(it.get('message', '') for it in conditions)}",
            "Correct the entry's machine type or reservation in 3-fleetscope/terraform.tfvars, "
            "and apply stage 3.",
        )
    elif entry.nics and not _turns_on_dranet(body["spec"]):
        yield failed(check, f"{subject} does not turn on DRANET for its nodes.", APPLY_STAGE_3)
    else:
        yield passed(check, f"{subject} is there.")


def check_nics(cluster: Cluster, entry: Accelerator) -> Iterator[Finding]:
    if not (nics := entry.nics):
        return
    if not (device_class := cluster.find("deviceclasses", nics.device_class)):
        fix = f"{_NEEDS_DRANET} On the local platform, run `batchyard local up`."
        yield failed("device-class", f"The DeviceClass {nics.device_class} is missing.", fix)
        return
    yield passed("device-class", f"The DeviceClass {nics.device_class} is there.")
    selectors = device_class["spec"].get("selectors", [])
    drivers = _DRIVER.findall(" ".join(it["cel"]["expression"] for it in selectors))

    def faults(node: Object) -> Iterator[Fault]:
        if (count := _published(cluster, name_of(node), drivers)) < nics.count:
            yield (
                f"its ResourceSlices have {counted(count, 'NIC')}, and a job claims {nics.count}.",
                "Read the log of the DRANET driver's pod on the node. A node that was made without "
                "the ComputeClass has no such pod: replace it.",
            )

    if nodes := staying_nodes(cluster, entry):
        enough = passed("nics", f"Every node publishes {nics.count} or more.")
        yield from by_fault("nics", nodes, faults) or [enough]


def check_claim_templates(
    cluster: Cluster, entry: Accelerator, teams: Sequence[Team]
) -> Iterator[Finding]:
    if not (nics := entry.nics):
        return
    failures = []
    for team in teams:
        subject = f"The ResourceClaimTemplate {nics.claim_template} in {team.namespace}"
        template = cluster.find("resourceclaimtemplates", nics.claim_template, team.namespace)
        if not template:
            failures.append(failed("claims", f"{subject} is missing.", APPLY_STAGE_3))
        elif not _claims_exactly(template, nics):
            cause = (
                f"{subject} does not claim exactly {nics.count} of {nics.device_class}, "
                "which is what Kueue can count."
            )
            failures.append(failed("claims", cause, f"Delete it. {APPLY_STAGE_3}"))
    summary = f"{nics.claim_template} is in the namespace of {counted(len(teams), 'team')}."
    yield from failures or [passed("claims", summary)]


def _turns_on_dranet(spec: Object) -> bool:
    return bool(spec.get("nodePoolConfig", {}).get("dra", {}).get("networking", {}).get("enabled"))


def _published(cluster: Cluster, node: str, drivers: list[str]) -> int:
    """The node's devices from the class's driver. The rest of a selector is CEL, and not read."""
    slices = [
        spec
        for spec in (each["spec"] for each in cluster.all("resourceslices"))
        if spec.get("nodeName") == node and (not drivers or spec["driver"] in drivers)
    ]

    def is_current(spec: Object) -> bool:
        return not any(
            (other["driver"], other["pool"]["name"]) == (spec["driver"], spec["pool"]["name"])
            and other["pool"]["generation"] > spec["pool"]["generation"]
            for other in slices
        )

    return sum(len(spec.get("devices", [])) for spec in slices if is_current(spec))


def _claims_exactly(template: Object, nics: Nics) -> bool:
    requests = template["spec"]["spec"].get("devices", {}).get("requests", [])
    claimed = [request.get("exactly", {}) for request in requests]
    counts = [(it.get("deviceClassName"), it.get("count")) for it in claimed]
    return counts == [(nics.device_class, nics.count)]
