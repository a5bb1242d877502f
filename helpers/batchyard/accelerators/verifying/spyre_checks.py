"""Spyre's operators, their objects, and the size of its nodes."""

from collections.abc import Iterator, Sequence

from batchyard.accelerators.spyre import requirements as spyre
from batchyard.accelerators.verifying.node_checks import Fault, amount_of, by_fault
from batchyard.accelerators.verifying.verified_cluster import Cluster, is_spoofed, name_of
from batchyard.kube.api import Object, condition_of, has_condition
from batchyard.reporting.findings import Finding, failed, passed, skipped
from batchyard.reporting.wording import listed
from batchyard.teams.accelerator import Accelerator
from batchyard.teams.team import Team

_GB = 10**9
# Memory is sold in binary units. A 512 GB machine has 550 of these, and the kernel keeps about 10.
_MEMORY_GB = 512
# Disks are sold in decimal ones, and partitions and the file system take up to 3% of that.
_DISK_GB = 500
_LEAST_FILE_SYSTEM_GB = 485

_OPERATOR_NAMESPACE = spyre.OPERATORS["spyre"].namespace
_STATE_FIXES = {
    "no node feature discovery": "Mend Node Feature Discovery, whose labels the operator needs.",
    "no Spyre nodes": "Apply IBM's MachineConfigs, and look for the cards with "
    "`oc debug node/NODE -- chroot /host lspci -d 1014:06a7`.",
    "ignored": f"Delete every SpyreClusterPolicy but {spyre.POLICY_NAME}.",
}


def check_operators(cluster: Cluster, entry: Accelerator) -> Iterator[Finding]:
    if not cluster.serves("subscriptions"):
        cause = "The cluster has no Operator Lifecycle Manager, so none of Spyre's operators."
        fix = "Spyre needs OpenShift. Name such a cluster with --kubeconfig."
        is_spoof = cluster.only_spoofs(entry)
        yield skipped("operators", cause) if is_spoof else failed("operators", cause, fix)
        return
    # By package, as the web console may have chosen another name or namespace.
    by_package = {each["spec"]["name"]: each for each in cluster.all("subscriptions")}
    installed = [name for name, it in spyre.OPERATORS.items() if it.package in by_package]
    install = _apply(entry, "operators", *(f"--installed {name}" for name in installed))
    for operator in spyre.OPERATORS.values():
        if subscription := by_package.get(operator.package):
            yield _operator_finding(cluster, operator, subscription)
        else:
            yield failed("operators", f"{operator.package} has no Subscription.", install)


def check_discovery(cluster: Cluster, entry: Accelerator) -> Iterator[Finding]:
    if _is_only_pretended(cluster, entry, "nodefeaturediscoveries"):
        yield skipped("discovery", "The cluster has no Node Feature Discovery.")
        return
    instances = cluster.all("nodefeaturediscoveries")
    if not instances:
        yield failed("discovery", "There is no NodeFeatureDiscovery.", _apply(entry, "discovery"))
    for instance in instances:
        subject = f"The NodeFeatureDiscovery {name_of(instance)}"
        if has_condition(instance, "Degraded"):
            cause = f"{subject} is degraded: {condition_of(instance, 'Degraded').get('message')}"
            yield failed("discovery", cause, _read_pods(instance["metadata"]["namespace"]))
        else:
            yield passed("discovery", f"{subject} is there.")


def check_policy(cluster: Cluster, entry: Accelerator) -> Iterator[Finding]:
    if _is_only_pretended(cluster, entry, "spyreclusterpolicies"):
        yield skipped("policy", "The cluster has no SpyreClusterPolicies.")
        return
    if not (policy := cluster.find("spyreclusterpolicies", spyre.POLICY_NAME)):
        cause = f"There is no SpyreClusterPolicy named {spyre.POLICY_NAME}."
        yield failed("policy", cause, _apply(entry, "policy"))
        return
    status = policy.get("status", {})
    if (state := status.get("state")) == "ready":
        yield passed("policy", "Its state is ready.")
    else:
        cause = f"Its state is {state!r}." if state else "The operator has given it no state."
        fix = _STATE_FIXES.get(state) or _read_pods(status.get("namespace") or _OPERATOR_NAMESPACE)
        yield failed("policy", f"{cause} {status.get('message', '')}".rstrip(), fix)

    modes = policy["spec"].get("experimentalMode", [])
    own_scheduler = spyre.SCHEDULER_MODE in modes
    if not own_scheduler and (stranded := spyre.needing_own_scheduler(modes)):
        cause = f"It has {listed(stranded)} without {spyre.SCHEDULER_MODE}, which they need."
        yield failed("policy", cause, _apply(entry, "policy"))
    if mismatch := spyre.scheduler_mismatch(entry, own_scheduler=own_scheduler):
        yield failed("policy", *mismatch)
    if spyre.PSEUDO_MODE in modes:
        yield skipped("hardware", f"The policy has {spyre.PSEUDO_MODE}, so the cards are spoofed.")


def check_node_sizes(cluster: Cluster, entry: Accelerator) -> Iterator[Finding]:
    nodes = cluster.nodes_of(entry)
    if real := [node for node in nodes if not is_spoofed(node)]:
        enough = f"Every real node has {_MEMORY_GB} GB of memory and {_DISK_GB} GB of disk."
        yield from by_fault("node-size", real, _size_faults) or [passed("node-size", enough)]
    elif nodes:
        yield skipped("node-size", "The memory and disk of a spoofed node say nothing.")


def check_profiles(
    cluster: Cluster, entry: Accelerator, teams: Sequence[Team]
) -> Iterator[Finding]:
    """Only OpenShift AI's own workloads use a profile, so a team may well have none."""
    if not cluster.serves("hardwareprofiles"):
        yield skipped("profiles", "The cluster has no HardwareProfiles. Jobs need none.")
        return
    for team in teams:
        if not (profile := cluster.find("hardwareprofiles", entry.name, team.namespace)):
            yield skipped("profiles", f"{team.name} has no HardwareProfile. Jobs need none.")
            continue
        subject = f"The HardwareProfile of {team.name}"
        kueue = profile.get("spec", {}).get("scheduling", {}).get("kueue", {})
        if kueue.get("localQueueName") == team.local_queue:
            yield passed("profiles", f"{subject} is bound to {team.local_queue}.")
        else:
            fix = _apply(entry, "profiles", f"--team {team.name}")
            yield failed("profiles", f"{subject} is not bound to {team.local_queue}.", fix)


def _operator_finding(cluster: Cluster, operator: spyre.Operator, subscription: Object) -> Finding:
    namespace = subscription["metadata"]["namespace"]
    name = subscription.get("status", {}).get("installedCSV")
    if not name:
        return _not_installed(operator, subscription)
    if not (version := cluster.find("clusterserviceversions", name, namespace)):
        return failed(
            "operators",
            f"The Subscription of {operator.package} names {name}, which is gone.",
            f"Run `oc delete subscription.operators.coreos.com -n {namespace} "
            f"{name_of(subscription)}`, and subscribe again.",
        )
    status = version.get("status", {})
    if (phase := status.get("phase", "Pending")) == "Succeeded":
        return passed("operators", f"{name} has Succeeded.")
    fix = (
        f"Delete all but one of `oc get operatorgroups -n {namespace}`."
        if status.get("reason") == "TooManyOperatorGroups"
        else _read_pods(namespace)
    )
    return failed("operators", f"{name} is {phase}. {status.get('message', '')}".rstrip(), fix)


def _not_installed(operator: spyre.Operator, subscription: Object) -> Finding:
    namespace = subscription["metadata"]["namespace"]
    conditions = subscription.get("status", {}).get("conditions", [])
    said = [
        it.get("message") or it.get("reason", "") for it in conditions if it["status"] == "True"
    ]
    if condition_of(subscription, "InstallPlanPending").get("reason") == "RequiresApproval":
        fix = f"Approve its plan, which `oc get installplans -n {namespace}` lists."
    else:
        fix = (
            "Wait a few minutes. Then check that `oc get packagemanifest -n openshift-marketplace "
            f"{operator.package} -o yaml` has its channel, and that {namespace} has exactly one "
            "OperatorGroup."
        )
    return failed("operators", " ".join([f"{operator.package} is not installed yet.", *said]), fix)


def _size_faults(node: Object) -> Iterator[Fault]:
    if (memory := amount_of(node, "capacity", "memory") // _GB) < _MEMORY_GB:
        yield (
            f"has {memory} GB of memory, and Spyre needs {_MEMORY_GB}.",
            "Add memory, or move the cards to a larger machine.",
        )
    if (disk := amount_of(node, "capacity", "ephemeral-storage") // _GB) < _LEAST_FILE_SYSTEM_GB:
        yield (
            f"has {disk} GB of disk, and Spyre needs {_DISK_GB}.",
            "Give the file system that holds /var/lib/kubelet a larger disk.",
        )


def _is_only_pretended(cluster: Cluster, entry: Accelerator, kind: str) -> bool:
    has_none = not cluster.serves(kind) and not cluster.serves("subscriptions")
    return has_none and cluster.only_spoofs(entry)


def _apply(entry: Accelerator, step: str, *options: str) -> str:
    command = " ".join(["batchyard accelerators render", entry.name, "--step", step, *options])
    return f"Run `{command} | oc apply -f -`."


def _read_pods(namespace: str) -> str:
    return f"Wait a few minutes. Then read the events and logs of `oc get pods -n {namespace}`."
