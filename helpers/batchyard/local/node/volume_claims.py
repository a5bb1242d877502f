"""Giving each PersistentVolumeClaim a folder, whatever storage class it names."""

import logging
import shutil
import time
from contextlib import suppress
from pathlib import Path

from batchyard.kube.api import Api, ApiError, Object, path_of
from batchyard.kube.outages import Outage
from batchyard.kube.watching import changes_of
from batchyard_jobs.errors import BatchyardError

_VOLUMES = path_of("v1", "persistentvolumes")


def provide_volumes(api: Api, folder: Path) -> None:
    while True:
        try:
            for change in changes_of(api, path_of("v1", "persistentvolumeclaims"), Outage()):
                gone = set(map(_volume_name, change.deleted))
                if change.is_listing:
                    gone = {it.name for it in folder.glob("*")} - {
                        *map(_volume_name, change.present)
                    }
                for name in gone:
                    with suppress(ApiError):
                        api.delete(f"{_VOLUMES}/{name}")
                    shutil.rmtree(folder / name, ignore_errors=True)
                for claim in change.present:
                    if not claim["spec"].get("volumeName"):
                        _provide(api, claim, folder / _volume_name(claim))
        except (BatchyardError, OSError) as error:
            logging.warning("volumes: %s", error)
            time.sleep(1)


def _volume_name(claim: Object) -> str:
    return f"pvc-{claim['metadata']['uid']}"


def _provide(api: Api, claim: Object, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    wanted = claim["spec"]
    spec = {
        "claimRef": {key: claim["metadata"][key] for key in ("namespace", "name", "uid")},
        "capacity": wanted["resources"]["requests"],
        "hostPath": {"path": str(folder)},
        **{key: wanted.get(key) for key in ("accessModes", "storageClassName", "volumeMode")},
    }
    if not api.find(f"{_VOLUMES}/{folder.name}"):
        api.create(_VOLUMES, {"metadata": {"name": folder.name}, "spec": spec})
