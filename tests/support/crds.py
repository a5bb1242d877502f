"""Other vendors' kinds on the test platform, for as long as a test needs them."""

from contextlib import contextmanager

import yaml

from batchyard.kube.api import has_condition, path_of, path_of_object
from support.commands import eventually
from support.shared import shared_data

# Kind to its API, its plural, and whether it lives in a namespace.
KINDS = {
    "Subscription": ("operators.coreos.com/v1alpha1", "subscriptions", True),
    "ClusterServiceVersion": ("operators.coreos.com/v1alpha1", "clusterserviceversions", True),
    "OperatorGroup": ("operators.coreos.com/v1", "operatorgroups", True),
    "NodeFeatureDiscovery": ("nfd.openshift.io/v1", "nodefeaturediscoveries", True),
    "SpyreClusterPolicy": ("spyre.ibm.com/v1alpha1", "spyreclusterpolicies", False),
    "HardwareProfile": ("infrastructure.opendatahub.io/v1", "hardwareprofiles", True),
    "ComputeClass": ("cloud.google.com/v1", "computeclasses", False),
}
_PLURALS = {"DeviceClass": "deviceclasses"} | {kind: facts[1] for kind, facts in KINDS.items()}


def vendors_crds():
    files = sorted(shared_data("crds").glob("*.yaml"))
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return [yaml.load(path.read_bytes(), loader) for path in files]


def minimal_crds():
    """They take any fields, and a status together with the rest."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    for kind, (api_version, plural, is_namespaced) in KINDS.items():
        group, version = api_version.split("/")
        yield {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{plural}.{group}"},
            "spec": {
                "group": group,
                "names": {"kind": kind, "plural": plural},
                "scope": "Namespaced" if is_namespaced else "Cluster",
                "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
            },
        }


def path_to(body):
    metadata = body["metadata"]
    if plural := _PLURALS.get(body["kind"]):
        return path_of(body["apiVersion"], plural, metadata.get("namespace", ""), metadata["name"])
    return path_of_object(body)


def create(api, body, **query):
    return api.create(path_to(body).rpartition("/")[0], body, **query)


@contextmanager
def added(api, bodies):
    """The objects are there within, and gone afterwards."""
    paths = []
    try:
        for body in bodies:
            create(api, body)
            paths.append(path_to(body))
        yield
    finally:
        for path in filter(api.find, paths):
            api.delete(path)
        eventually(lambda: not any(map(api.find, paths)), "they are gone")


@contextmanager
def served(api, crds):
    crds = list(crds)

    def is_listed(crd):
        spec = crd["spec"]
        listing = api.find(f"/apis/{spec['group']}/{spec['versions'][0]['name']}") or {}
        return spec["names"]["plural"] in [each["name"] for each in listing.get("resources", [])]

    def is_served(crd):
        return has_condition(api.get(path_to(crd)), "Established") and is_listed(crd)

    with added(api, crds):
        eventually(lambda: all(map(is_served, crds)), "the kinds are served")
        yield
    eventually(lambda: not any(map(is_listed, crds)), "the kinds are forgotten")
