"""A pod's volumes, as folders on this machine."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from batchyard.kube.api import Api, Object, path_of
from batchyard.local.node.environment import MissingSourceError, contents_of, expand, value_from
from batchyard.local.node.sandbox import Mount
from batchyard_jobs.store.atomic import write_atomically

# The API server adds this volume to pods by itself. It is not mounted, and not refused.
_TOKEN_VOLUME_PREFIX = "kube-api-access-"
_OF_FILES = ("configMap", "secret", "downwardAPI", "projected")
KINDS = ("emptyDir", "persistentVolumeClaim", "ephemeral", *_OF_FILES)


def kind_of(volume: Object) -> str:
    return next(key for key in volume if key != "name")


def needed_mounts(pod_spec: Object, container: Object) -> Iterator[tuple[Object, Object]]:
    """Each with its volume. This machine's own /dev/shm serves for shared memory."""
    volumes = {volume["name"]: volume for volume in pod_spec.get("volumes", [])}
    for mount in container.get("volumeMounts", []):
        volume = volumes[mount["name"]]
        is_shared_memory = mount["mountPath"] == "/dev/shm" and "emptyDir" in volume
        if not is_shared_memory and not mount["name"].startswith(_TOKEN_VOLUME_PREFIX):
            yield mount, volume


class PodVolumes:
    def __init__(self, api: Api, pod: Object, folder: Path) -> None:
        self._api = api
        self._pod = pod
        self._namespace = pod["metadata"]["namespace"]
        self._folder = folder
        self._ready: dict[str, Path] = {}

    def mounts_of(self, container: Object, variables: Mapping[str, str]) -> list[Mount]:
        mounts = []
        for mount, volume in needed_mounts(self._pod["spec"], container):
            if volume["name"] not in self._ready:
                self._ready[volume["name"]] = self._prepared(volume)
            root = self._ready[volume["name"]].resolve()
            inner = mount.get("subPath") or expand(mount.get("subPathExpr", ""), variables)
            if not (source := (root / inner).resolve()).is_relative_to(root):
                raise MissingSourceError(f"the subPath {inner} leaves the volume {volume['name']}")
            if not source.exists():
                source.mkdir(parents=True)
            claim = volume.get("persistentVolumeClaim", {})
            is_read_only = (
                mount.get("readOnly") or claim.get("readOnly") or kind_of(volume) in _OF_FILES
            )
            mounts.append(Mount(source, Path("/", mount["mountPath"]), bool(is_read_only)))
        return mounts

    def scratch(self, target: str) -> Mount:
        """An empty folder, such as a container runtime makes for a missing working folder."""
        (source := self._folder / ".working-folder").mkdir(parents=True, exist_ok=True)
        return Mount(source, Path("/", target))

    def _prepared(self, volume: Object) -> Path:
        kind = kind_of(volume)
        if kind == "persistentVolumeClaim":
            return self._claimed(volume[kind]["claimName"])
        if kind == "ephemeral":
            return self._claimed(f"{self._pod['metadata']['name']}-{volume['name']}")
        folder: Path = self._folder / volume["name"]
        folder.mkdir(parents=True, exist_ok=True)
        for source in [volume] if kind != "projected" else volume[kind].get("sources", []):
            for name, content, mode in self._files_of(kind_of(source), source[kind_of(source)]):
                write_atomically(folder / name, content)
                (folder / name).chmod(mode or volume[kind].get("defaultMode", 0o644))
        return folder

    def _files_of(self, kind: str, source: Object) -> Iterator[tuple[str, bytes, int | None]]:
        if kind == "downwardAPI":
            for item in source.get("items", []):
                yield item["path"], self._field(item).encode(), item.get("mode")
        elif kind == "serviceAccountToken":
            yield source["path"], self._token(source).encode(), None
        elif kind in ("configMap", "secret"):
            reference = source | {"name": source.get("name") or source["secretName"]}
            data = contents_of(self._api, self._pod, reference, is_secret=kind == "secret")
            for item in source.get("items") or [{"key": key, "path": key} for key in data]:
                if item["key"] in data:
                    yield item["path"], data[item["key"]], item.get("mode")
                elif not source.get("optional"):
                    raise MissingSourceError(f"{reference['name']} has no key {item['key']}")
        elif kind != "emptyDir":
            raise MissingSourceError(f"the stand-in node cannot project a {kind}")

    def _field(self, item: Object) -> str:
        path = item.get("fieldRef", {}).get("fieldPath")
        if path in ("metadata.labels", "metadata.annotations"):
            values = self._pod["metadata"].get(path.removeprefix("metadata."), {})
            return "\n".join(f"{key}={json.dumps(value)}" for key, value in sorted(values.items()))
        return value_from(self._api, self._pod, self._pod["spec"]["containers"][0], item) or ""

    def _token(self, source: Object) -> str:
        metadata, account = self._pod["metadata"], self._pod["spec"]["serviceAccountName"]
        request = {
            "audiences": [source["audience"]] if source.get("audience") else [],
            "expirationSeconds": source.get("expirationSeconds", 3600),
            "boundObjectRef": {"kind": "Pod", "apiVersion": "v1", "name": metadata["name"]},
        }
        path = path_of("v1", "serviceaccounts", self._namespace, account)
        return str(self._api.create(f"{path}/token", {"spec": request})["status"]["token"])

    def _claimed(self, name: str) -> Path:
        claim = self._api.get(path_of("v1", "persistentvolumeclaims", self._namespace, name))
        path = path_of("v1", "persistentvolumes", name=claim["spec"]["volumeName"])
        volume = self._api.get(path)["spec"]
        if not (place := volume.get("hostPath") or volume.get("local")):
            raise MissingSourceError(f"the volume of the claim {name} is not on this machine")
        return Path(place["path"])
