"""A pod's spoofed devices: taking them, and dealing them out to its containers."""

from batchyard.kube.api import Api, Object, path_of
from batchyard.kube.pods import containers_of, devices_of
from batchyard.kube.resources import quantity
from batchyard.local.node.claims import claimed_devices
from batchyard.local.node.device_locks import Demand, DeviceLocks
from batchyard.teams.accelerator import entry_of
from batchyard_jobs.devices import (
    DEVICE_INDEXES_VARIABLE,
    NICS_VARIABLE,
    SPOOFED_DEVICES_VARIABLE,
    spoofed_indexes_annotation,
)


class PodDevices:
    """They are the pod's from its first container to its end, through every restart."""

    def __init__(self, api: Api, pod: Object, locks: DeviceLocks) -> None:
        """Raises if they cannot be had yet."""
        spec = pod["spec"]
        self._claimed = claimed_devices(api, pod)
        demands = [Demand(it.pool, [it.name], 1, it.is_shared) for it in self._claimed]
        self._index_variables = [DEVICE_INDEXES_VARIABLE]
        shares = _shares(spec)
        if shares:
            node = api.get(path_of("v1", "nodes", name=spec["nodeName"]))
            if (entry := entry_of(node)) and entry.index_variable:
                self._index_variables.append(entry.index_variable)
            demands.append(_demand(spec, node, max(share.stop for share in shares.values())))
        self.holding = locks.take(demands)
        self._indexes = {
            name: ",".join(self.holding.devices[-1][share]) for name, share in shares.items()
        }

    @property
    def annotations(self) -> dict[str, str]:
        return {spoofed_indexes_annotation(name): it for name, it in self._indexes.items()}

    def variables(self, container: Object) -> dict[str, str]:
        counts = ",".join(f"{resource}={n}" for resource, n in devices_of(container).items())
        variables = {
            SPOOFED_DEVICES_VARIABLE: counts,
            **dict.fromkeys(self._index_variables, self._indexes.get(container["name"], "")),
            NICS_VARIABLE: ",".join(it.name for it in self._claimed if it.is_for(container)),
        }
        return {name: value for name, value in variables.items() if value}


def _shares(spec: Object) -> dict[str, slice]:
    """Each container's part of the pod's devices.

    An init container runs alone, so the scheduler counts on its devices being used again.
    """
    shares = {
        it["name"]: slice(sum(devices_of(it).values())) for it in spec.get("initContainers", [])
    }
    dealt = 0
    for container in spec["containers"]:
        start, dealt = dealt, dealt + sum(devices_of(container).values())
        shares[container["name"]] = slice(start, dealt)
    return {name: share for name, share in shares.items() if share.stop > (share.start or 0)}


def _demand(spec: Object, node: Object, count: int) -> Demand:
    # A stand-in node has devices of one kind, so a pod that fits on it asks for no other.
    resource = next(name for container in containers_of(spec) for name in devices_of(container))
    total = int(quantity(node["status"].get("allocatable", {}).get(resource, "0")))
    return Demand(f"{resource} on {spec['nodeName']}", list(map(str, range(total))), count)
