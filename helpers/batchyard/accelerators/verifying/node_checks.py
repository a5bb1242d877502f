"""Whether an accelerator has nodes, and whether its jobs could run on each."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from batchyard.accelerators.verifying.verified_cluster import (
    Cluster,
    belongs_to,
    is_spoofed,
    labels_of,
    name_of,
)
from batchyard.kube.api import Object, has_condition
from batchyard.kube.resources import quantity
from batchyard.reporting.findings import Finding, failed, passed, skipped
from batchyard.reporting.wording import counted, listed
from batchyard.teams.accelerator import Accelerator, entries_of

# What is wrong with a node, and its fix.
Fault = tuple[str, str]

# These repeat what the node's conditions and its cordon say.
_STATE_TAINTS = tuple(
    f"node.kubernetes.io/{state}" for state in ("not-ready", "unreachable", "unschedulable")
)
# GKE gives a pod that selects a ComputeClass the toleration for it.
_COMPUTE_CLASS_TAINT = "cloud.google.com/compute-class"
_LEAVING_TAINT = "ToBeDeletedByClusterAutoscaler"


def check_nodes(cluster: Cluster, entry: Accelerator) -> Iterator[Finding]:
    nodes = staying_nodes(cluster, entry)
    # Nobody labels the nodes of a ComputeClass by hand.
    unlabelled = {} if entry.compute_class else _unlabelled(cluster, entry)
    # Cards that need an operator are in machines that somebody has racked.
    is_missing = not nodes and (entry.operator is not None or not cluster.autoscales())
    for labels, names in unlabelled.items():
        cause = f"{listed(names)}: has {entry.resource}, but not {labels}, so no job goes there."
        fix = f"Run `kubectl label node NODE {labels}`, or change the entry's node_labels."
        yield failed("nodes", cause, fix) if is_missing else skipped("nodes", cause)
    if is_missing and not unlabelled:
        yield _no_node(entry)
    elif not nodes and not is_missing:
        yield skipped(
            "nodes",
            "There is none now, and the cluster adds nodes as jobs need them. To check one, "
            "verify again while a job runs.",
        )
    if not nodes:
        return

    tolerated = _tolerated_taints(cluster, entry)
    failures = by_fault("nodes", nodes, lambda node: _faults(node, entry, tolerated))
    devices = sum(amount_of(node, "allocatable", entry.resource) for node in nodes)
    summary = f"{counted(len(nodes), 'node')} Ready, with {devices:,} {entry.resource} in all."
    yield from failures or [passed("nodes", summary)]
    if spoofed := [name_of(node) for node in nodes if is_spoofed(node)]:
        yield skipped("hardware", f"{listed(spoofed)}: spoofed, with no real device.")


def staying_nodes(cluster: Cluster, entry: Accelerator) -> list[Object]:
    """Without those that the autoscaler is taking away."""
    return [node for node in cluster.nodes_of(entry) if _LEAVING_TAINT not in _taints(node)]


def by_fault(
    check: str, nodes: Iterable[Object], faults_of: Callable[[Object], Iterable[Fault]]
) -> list[Finding]:
    """One finding for each fault, however many nodes have it."""
    names: dict[Fault, list[str]] = defaultdict(list)
    for node in nodes:
        for fault in faults_of(node):
            names[fault].append(name_of(node))
    return [failed(check, f"{listed(names[cause, fix])}: {cause}", fix) for cause, fix in names]


def amount_of(node: Object, part: str, resource: str) -> int:
    return int(quantity(node["status"].get(part, {}).get(resource, "0")))


def _no_node(entry: Accelerator) -> Finding:
    wanted = _as_arguments(entry.node_labels)
    fix = (
        "The operator labels the nodes in which it finds cards. Mend the operators and the policy "
        "first, and then look for the cards with `lspci` on the node."
        if entry.operator
        else "Add a node with the device and its device plugin, or change the entry's node_labels."
    )
    return failed("nodes", f"No node has {wanted}.", fix)


def _unlabelled(cluster: Cluster, entry: Accelerator) -> dict[str, list[str]]:
    """Nodes with the resource that are no accelerator's, by the labels that they lack."""
    entries = [entry, *entries_of(cluster.all("resourceflavors")).values()]
    names = defaultdict(list)
    for node in cluster.all("nodes"):
        labels = labels_of(node)
        # Another value says that it is another model.
        is_other = any(labels.get(key, value) != value for key, value in entry.node_labels.items())
        is_known = is_other or any(belongs_to(node, each) for each in entries)
        if amount_of(node, "capacity", entry.resource) and not is_known:
            lacking = {key: value for key, value in entry.node_labels.items() if key not in labels}
            names[_as_arguments(lacking)].append(name_of(node))
    return names


def _tolerated_taints(cluster: Cluster, entry: Accelerator) -> set[str]:
    """Also Spot's, which a job can ask for."""
    flavors = [flavor.get("spec", {}) for flavor in cluster.all("resourceflavors")]
    taints = [*entry.node_taints, *(it for spec in flavors for it in spec.get("nodeTaints", []))]
    of_class = [_COMPUTE_CLASS_TAINT] if entry.compute_class else []
    return {*(taint["key"] for taint in taints), *of_class, *_STATE_TAINTS}


def _faults(node: Object, entry: Accelerator, tolerated: set[str]) -> Iterator[Fault]:
    if not has_condition(node, "Ready"):
        yield "not Ready.", "Read the conditions in `kubectl describe node NODE`."
    if node["spec"].get("unschedulable"):
        yield "cordoned.", "Run `kubectl uncordon NODE`."
    taints = _taints(node)
    for key in sorted(taints - tolerated):
        yield (
            f"has the taint {key}, which jobs do not tolerate.",
            f"Run `kubectl taint node NODE {key}-`, or add it to the entry's node_taints.",
        )
    for taint in entry.node_taints:
        if taint["key"] not in taints and taint["effect"] != "PreferNoSchedule":
            spelled = f"{taint['key']}={taint['value']}:{taint['effect']}"
            yield (
                f"lacks the taint {taint['key']}, so jobs with no device can fill it.",
                f"Run `kubectl taint node NODE {spelled}`, or take it from the entry's "
                "node_taints.",
            )
    yield from _device_faults(node, entry)


def _device_faults(node: Object, entry: Accelerator) -> Iterator[Fault]:
    present = amount_of(node, "capacity", entry.resource)
    usable = amount_of(node, "allocatable", entry.resource)
    if not present:
        yield (
            f"does not advertise {entry.resource}.",
            "Read the log of the device plugin's pod on the node, which "
            "`kubectl get pods -A --field-selector spec.nodeName=NODE` lists.",
        )
    elif usable < present:
        yield (
            f"only {usable} of its {present} {entry.resource} are healthy.",
            "The device plugin's log on the node names the others. Reset or replace them.",
        )
    elif entry.nics and usable < entry.per_node:
        yield (
            f"has {usable} {entry.resource}, and a job takes a whole node of {entry.per_node}.",
            "Use the entry's machine type, or change its per_node.",
        )


def _taints(node: Object) -> set[str]:
    """The keys of those that keep pods off."""
    taints = node["spec"].get("taints", [])
    return {taint["key"] for taint in taints if taint["effect"] != "PreferNoSchedule"}


def _as_arguments(labels: dict[str, str]) -> str:
    return " ".join(f"{key}={value}" for key, value in labels.items())
