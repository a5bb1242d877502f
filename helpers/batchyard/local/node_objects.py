"""The stand-in Nodes that a cluster's quotas call for, and the NICs of the spoofed ones."""

import math
from collections.abc import Iterator
from decimal import Decimal

from batchyard.cluster.accelerator import Accelerator, Nics, entry_of
from batchyard.cluster.api import DRA_VERSION, Object
from batchyard.cluster.quotas import SPOT_FLAVOR, Amounts, is_device
from batchyard.local.layout import LOOPBACK
from batchyard.programs.catalogue import API_SERVER

STAND_IN_LABEL = "batchyard/stand-in"
SPOOFED_LABEL = "batchyard/spoofed"
# The driver of GKE's DRANET.
_NIC_DRIVER = "dra.net"
_PODS_PER_NODE = 110
_GKE_LABELS = "cloud.google.com/"
# Pods that need no device then go elsewhere if they can, also where the real nodes have no taint.
_LAST_RESORT = {"key": SPOOFED_LABEL, "value": "true", "effect": "PreferNoSchedule"}


def node_objects(flavors: list[Object], quota: Amounts, port: int) -> Iterator[Object]:
    """A flavor's nodes hold all of its quotas, so what Kueue admits can be scheduled."""
    # An accelerator's node needs the cores and memory of whichever flavor its pods count against.
    compute = {
        resource: max(amounts.get(resource, Decimal()) for amounts in quota.values())
        for resource in set().union(*quota.values())
        if not is_device(resource)
    }
    specs = {flavor["metadata"]["name"]: flavor.get("spec", {}) for flavor in flavors}
    for flavor in flavors:
        name = flavor["metadata"]["name"]
        if entry := entry_of(flavor):
            devices = int(quota.get(name, {}).get(entry.resource, 0))
            for node, count, pool in _spoofed_nodes(entry, devices, spot=specs.get(SPOT_FLAVOR)):
                resources = compute | {entry.resource: Decimal(count)}
                labels = {SPOOFED_LABEL: "true", **entry.node_labels, **pool.get("nodeLabels", {})}
                taints = [*entry.node_taints, *pool.get("nodeTaints", []), _LAST_RESORT]
                body = _node(node, labels, taints, resources, port)
                body["metadata"]["annotations"] = flavor["metadata"]["annotations"]
                yield body
                if entry.nics:
                    yield from (_device_class(entry.nics), _slice(node, entry.nics))
        elif name in quota:
            labels, taints = specs[name].get("nodeLabels", {}), specs[name].get("nodeTaints", [])
            yield _node(f"local-{name}", labels, taints, compute | quota[name], port)


def _spoofed_nodes(
    entry: Accelerator, devices: int, *, spot: Object | None
) -> Iterator[tuple[str, int, Object]]:
    """Each one's name, its count of devices, and the Spot flavor's spec if it is Spot."""
    # No flavor's name has a dot, so no two nodes get the same name.
    pools: dict[str, Object] = {f"local-{entry.name}": {}}
    is_googles = any(label.startswith(_GKE_LABELS) for label in entry.node_labels)
    if spot and is_googles and not entry.compute_class:
        pools[f"local-{entry.name}.{SPOT_FLAVOR}"] = spot
    for name, pool in pools.items():
        for number, count in enumerate(_devices_by_node(entry, devices), start=1):
            yield name + (f".{number}" if number > 1 else ""), count, pool


def _devices_by_node(entry: Accelerator, devices: int) -> list[int]:
    if entry.spoofed_nodes is not None:
        return [entry.per_node] * entry.spoofed_nodes
    nodes = math.ceil(devices / entry.per_node)
    return [min(entry.per_node, devices - number * entry.per_node) for number in range(nodes)]


def _node(
    name: str,
    labels: dict[str, str],
    taints: list[dict[str, str]],
    resources: dict[str, Decimal],
    port: int,
) -> Object:
    own = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", STAND_IN_LABEL: "true"}
    capacity = {resource: _as_quantity(amount) for resource, amount in resources.items()}
    capacity["pods"] = str(_PODS_PER_NODE)
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": own | labels},
        "spec": {"taints": taints},
        "status": {
            "capacity": capacity,
            "allocatable": capacity,
            "addresses": [{"type": "InternalIP", "address": LOOPBACK}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
            "nodeInfo": {"kubeletVersion": f"v{API_SERVER.package.version}-stand-in"},
        },
    }


def _device_class(nics: Nics) -> Object:
    is_of_class = (
        f'device.driver == "{_NIC_DRIVER}" && '
        f'device.attributes["{_NIC_DRIVER}"].spoofedClass == "{nics.device_class}"'
    )
    spec = {"selectors": [{"cel": {"expression": is_of_class}}]}
    return _spoofed("DeviceClass", nics.device_class, spec)


def _slice(node: str, nics: Nics) -> Object:
    attributes = {"spoofedClass": {"string": nics.device_class}}
    spec = {
        "driver": _NIC_DRIVER,
        "nodeName": node,
        "pool": {"name": node, "generation": 1, "resourceSliceCount": 1},
        "devices": [{"name": f"nic{it}", "attributes": attributes} for it in range(nics.count)],
    }
    return _spoofed("ResourceSlice", node, spec)


def _spoofed(kind: str, name: str, spec: Object) -> Object:
    metadata = {"name": name, "labels": {STAND_IN_LABEL: "true", SPOOFED_LABEL: "true"}}
    return {"apiVersion": DRA_VERSION, "kind": kind, "metadata": metadata, "spec": spec}


def _as_quantity(amount: Decimal) -> str:
    mebibytes, remainder = divmod(amount, 2**20)
    return f"{mebibytes:f}Mi" if mebibytes and not remainder else f"{amount:f}"
