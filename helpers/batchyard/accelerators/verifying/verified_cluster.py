"""The cluster as the checks read it: each listing once, and a refusal as a missing right."""

from collections.abc import Iterator
from contextlib import contextmanager

from batchyard.accelerators.spyre import requirements as spyre
from batchyard.kube.api import DRA_VERSION, KUEUE_VERSION, Api, ApiError, Object, path_of
from batchyard.local.node_objects import SPOOFED_LABEL
from batchyard.teams.accelerator import Accelerator
from batchyard_jobs.errors import BatchyardError

# All that the checks read, each with its API.
KINDS = {
    "nodes": "v1",
    "configmaps": "v1",
    "clusterqueues": KUEUE_VERSION,
    "resourceflavors": KUEUE_VERSION,
    "computeclasses": "cloud.google.com/v1",
    "deviceclasses": DRA_VERSION,
    "resourceclaimtemplates": DRA_VERSION,
    "resourceslices": DRA_VERSION,
    "subscriptions": spyre.SUBSCRIPTION_API,
    "clusterserviceversions": spyre.SUBSCRIPTION_API,
    "nodefeaturediscoveries": spyre.DISCOVERY_API,
    "spyreclusterpolicies": spyre.POLICY_API,
    "hardwareprofiles": spyre.PROFILE_API,
}
_AUTOSCALER_STATUS = "cluster-autoscaler-status"


class MissingRightError(BatchyardError):
    def __init__(self, verb: str, kind: str) -> None:
        rights = ", ".join(_with_group(each) for each in KINDS if each != "configmaps")
        super().__init__(
            f"These credentials may not {verb} {_with_group(kind)}.",
            hint=f"Use an administrator's, or a ClusterRole with get and list on {rights}, and "
            f"with get on the ConfigMap {_AUTOSCALER_STATUS}.",
        )


class Cluster:
    def __init__(self, api: Api) -> None:
        self.api = api
        self._served: dict[str, set[str]] = {}
        self._listed: dict[str, list[Object]] = {}

    def serves(self, kind: str) -> bool:
        """Anyone may ask this. A listing would be forbidden even if there were no such kind."""
        version = KINDS[kind]
        if version not in self._served:
            found = self.api.find(path_of(version, "").rstrip("/")) or {}
            self._served[version] = {each["name"] for each in found.get("resources", [])}
        return kind in self._served[version]

    def all(self, kind: str) -> list[Object]:
        """In every namespace. A kind that the cluster lacks has none."""
        if kind not in self._listed:
            with _needing("list", kind):
                path = path_of(KINDS[kind], kind)
                self._listed[kind] = self.api.items(path) if self.serves(kind) else []
        return self._listed[kind]

    def find(self, kind: str, name: str, namespace: str = "") -> Object | None:
        with _needing("get", kind):
            path = path_of(KINDS[kind], kind, namespace, name)
            return self.api.find(path) if self.serves(kind) else None

    def nodes_of(self, entry: Accelerator) -> list[Object]:
        return [node for node in self.all("nodes") if belongs_to(node, entry)]

    def only_spoofs(self, entry: Accelerator) -> bool:
        nodes = self.nodes_of(entry)
        return bool(nodes) and all(map(is_spoofed, nodes))

    def autoscales(self) -> bool:
        """GKE, which alone has ComputeClasses, or any cluster whose autoscaler reports."""
        return self.serves("computeclasses") or bool(
            self.find("configmaps", _AUTOSCALER_STATUS, "kube-system")
        )


def name_of(body: Object) -> str:
    return str(body["metadata"]["name"])


def labels_of(body: Object) -> dict[str, str]:
    return dict(body["metadata"].get("labels", {}))


def belongs_to(node: Object, entry: Accelerator) -> bool:
    return entry.node_labels.items() <= labels_of(node).items()


def is_spoofed(node: Object) -> bool:
    return SPOOFED_LABEL in labels_of(node)


def _with_group(kind: str) -> str:
    group = KINDS[kind].rpartition("/")[0]
    return f"{kind}.{group}" if group else kind


@contextmanager
def _needing(verb: str, kind: str) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.status == 403:
            raise MissingRightError(verb, kind) from error
        raise
