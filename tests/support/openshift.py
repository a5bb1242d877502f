"""What a cluster with real accelerators would hold, as objects for a test to break and to add."""

import json
from dataclasses import asdict

from batchyard.accelerators.spyre import objects as spyre_objects
from batchyard.accelerators.spyre import requirements as spyre
from batchyard.kube.api import KUEUE_VERSION
from batchyard.teams.accelerator import ENTRY_ANNOTATION, ENTRY_FORMAT_VERSION
from support.crds import KINDS

LAB_TEAM = {"namespace": "default", "local_queue": "lq-lab"}
_DRA = "resource.k8s.io/v1"


def _object(kind, name, api_version=None, *, metadata=None, **fields):
    return {
        "apiVersion": api_version or KINDS[kind][0],
        "kind": kind,
        "metadata": {"name": name, **(metadata or {})},
        **fields,
    }


def real_node(entry, name="rack-1"):
    # What the kubelet of a machine with 512 GB of memory and a 500 GB disk reports: both less.
    capacity = {"memory": "527988608Ki", "ephemeral-storage": "487678956Ki"}
    capacity[entry.resource] = str(entry.per_node)
    return _object(
        "Node",
        name,
        "v1",
        metadata={"labels": dict(entry.node_labels)},
        spec={"taints": list(entry.node_taints)},
        status={
            "capacity": capacity,
            "allocatable": dict(capacity),
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    )


def spyre_installation(entry):
    """In the namespace default and under other names, as the web console could leave it."""
    place = {"namespace": "default"}
    objects = {}
    for name, operator in spyre.OPERATORS.items():
        version = f"{operator.package}.v1"
        objects[name] = _object(
            "Subscription",
            f"my-{name}",
            metadata=place,
            spec={"name": operator.package},
            status={"installedCSV": version},
        )
        objects[f"{name} version"] = _object(
            "ClusterServiceVersion", version, metadata=place, status={"phase": "Succeeded"}
        )
    modes = [spyre.SCHEDULER_MODE] if entry.scheduler_name == spyre.SCHEDULER_NAME else []
    return objects | {
        "discovery": _object("NodeFeatureDiscovery", "mine", metadata=place),
        "policy": spyre_objects.cluster_policy(modes) | {"status": {"state": "ready"}},
        "profile": spyre_objects.hardware_profile(entry, LAB_TEAM),
    }


def dranet_installation(entry):
    nics = entry.nics
    selector = {"cel": {"expression": 'device.driver == "lab.example.com"'}}
    request = {
        "name": "nics",
        "exactly": {"deviceClassName": nics.device_class, "count": nics.count},
    }
    return {
        "compute class": _object(
            "ComputeClass",
            entry.compute_class,
            spec={"nodePoolConfig": {"dra": {"networking": {"enabled": True}}}},
        ),
        "device class": _object(
            "DeviceClass", nics.device_class, _DRA, spec={"selectors": [selector]}
        ),
        "template": _object(
            "ResourceClaimTemplate",
            nics.claim_template,
            _DRA,
            metadata={"namespace": "default"},
            spec={"spec": {"devices": {"requests": [request]}}},
        ),
        "slice": nic_slice("rack-1-nics", nics.count),
    }


def nic_slice(name, count, *, generation=1):
    spec = {
        "driver": "lab.example.com",
        "nodeName": "rack-1",
        "pool": {"name": "rack-1", "generation": generation, "resourceSliceCount": 1},
        "devices": [{"name": f"nic-{index}"} for index in range(count)],
    }
    return _object("ResourceSlice", name, _DRA, spec=spec)


def lab_queue(entry):
    """A flavor and a team of their own, so that breaking them leaves the platform's alone."""
    document = json.dumps(asdict(entry) | {"format_version": ENTRY_FORMAT_VERSION})
    tolerations = [{"key": taint["key"], "operator": "Exists"} for taint in entry.node_taints]
    quota = {entry.resource: entry.per_node}
    if entry.nics:
        quota[entry.nics.resource] = entry.nics.count
    return {
        "flavor": _object(
            "ResourceFlavor",
            entry.name,
            KUEUE_VERSION,
            metadata={"annotations": {ENTRY_ANNOTATION: document}},
            spec={"nodeLabels": dict(entry.node_labels), "tolerations": tolerations},
        ),
        "queue": _object(
            "ClusterQueue",
            "cq-lab",
            KUEUE_VERSION,
            metadata={
                "labels": {"batchyard/team": "lab", "batchyard/env": "development"},
                "annotations": {
                    "batchyard/namespace": LAB_TEAM["namespace"],
                    "batchyard/local-queue": LAB_TEAM["local_queue"],
                },
            },
            spec={"resourceGroups": resource_groups(entry.name, quota)},
        ),
    }


def resource_groups(flavor, quota):
    resources = [{"name": name, "nominalQuota": amount} for name, amount in quota.items()]
    return [
        {"coveredResources": list(quota), "flavors": [{"name": flavor, "resources": resources}]}
    ]
