"""The objects that bring Spyre cards to OpenShift AI."""

from collections.abc import Mapping, Sequence

from batchyard.accelerators.spyre import requirements as spyre
from batchyard.kube.api import Object
from batchyard.teams.accelerator import Accelerator


def operator_objects(operator: spyre.Operator) -> list[Object]:
    metadata = {"name": operator.package, "namespace": operator.namespace}
    scope = {"spec": {"targetNamespaces": [operator.namespace]}}
    return [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": operator.namespace}},
        {
            "apiVersion": "operators.coreos.com/v1",
            "kind": "OperatorGroup",
            "metadata": dict(metadata),
            **({} if operator.watches_all_namespaces else scope),
        },
        {
            "apiVersion": spyre.SUBSCRIPTION_API,
            "kind": "Subscription",
            "metadata": dict(metadata),
            "spec": {
                "name": operator.package,
                **({"channel": operator.channel} if operator.channel else {}),
                "source": operator.catalog,
                "sourceNamespace": "openshift-marketplace",
                "installPlanApproval": "Automatic",
            },
        },
    ]


def feature_discovery() -> Object:
    """With no image, so that the operator runs the one that fits the cluster's version."""
    return {
        "apiVersion": spyre.DISCOVERY_API,
        "kind": "NodeFeatureDiscovery",
        "metadata": {"name": "nfd-instance", "namespace": spyre.OPERATORS["nfd"].namespace},
        "spec": {
            "extraLabelNs": ["ibm.com"],
            "operand": {"imagePullPolicy": "IfNotPresent", "servicePort": 12000},
        },
    }


def cluster_policy(modes: Sequence[str]) -> Object:
    has_scheduler = spyre.SCHEDULER_MODE in modes
    return {
        "apiVersion": spyre.POLICY_API,
        "kind": "SpyreClusterPolicy",
        "metadata": {"name": spyre.POLICY_NAME},
        "spec": {
            "devicePlugin": _image("spyre-device-plugin"),
            **({"scheduler": _image("spyre-scheduler")} if has_scheduler else {}),
            "podValidator": {"enabled": True, **_image("spyre-webhook-validator")},
            # Also when empty, so that applying it takes away the modes that a policy has.
            "experimentalMode": list(modes),
        },
    }


def hardware_profile(entry: Accelerator, team: Mapping[str, str]) -> Object:
    return {
        "apiVersion": spyre.PROFILE_API,
        "kind": "HardwareProfile",
        "metadata": {
            "name": entry.name,
            "namespace": team["namespace"],
            "annotations": {
                "opendatahub.io/display-name": entry.name,
                "opendatahub.io/description": entry.description,
                "opendatahub.io/disabled": "false",
            },
        },
        "spec": {
            # CPU and memory have no most, as the team's quota limits them.
            "identifiers": [
                _identifier("CPU", "cpu", "CPU", least=1, default=2),
                _identifier("Memory", "memory", "Memory", least="1Gi", default="8Gi"),
                _identifier("Spyre cards", entry.resource, "Accelerator", least=1, default=1)
                | {"maxCount": entry.per_node},
            ],
            "scheduling": {"type": "Queue", "kueue": {"localQueueName": team["local_queue"]}},
        },
    }


def _image(name: str) -> Object:
    return {"repository": "quay.io/ibm-aiu", "image": name, "version": spyre.VERSION}


def _identifier(
    title: str, resource: str, kind: str, *, least: int | str, default: int | str
) -> Object:
    return {
        "displayName": title,
        "identifier": resource,
        "resourceType": kind,
        "minCount": least,
        "defaultCount": default,
    }
