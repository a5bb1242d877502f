"""Reading a Job from the settings.toml of Google's HPC blueprint."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from batchyard.jobs.kinds.batch_job import BatchJob, job_name_variable, retry_fields
from batchyard.jobs.submitting.defaults import DEFAULT_RESOURCES, restricted_pod
from batchyard.jobs.submitting.toml_files import as_text, is_scalar, read_toml, require_known_key
from batchyard.kube.api import Object
from batchyard_jobs.errors import InputError

_TEXT, _COUNT, _FLAG, _WORDS, _TABLE = (
    "text in quotes",
    "a whole number",
    "true or false",
    "a list of words",
    "a table of names and values",
)
_KEYS = {
    **dict.fromkeys(["job_prefix", "namespace", "service_account_name", "completion_mode"], _TEXT),
    **dict.fromkeys(["image_uri", "bucketName", "driver", "mount_path"], _TEXT),
    **dict.fromkeys(["command", "args"], _WORDS),
    **dict.fromkeys(["limits", "node_selector", "job_annotations", "pod_annotations"], _TABLE),
    **dict.fromkeys(["backoff_limit", "parallelism", "completions"], _COUNT),
    # Read, and of no effect: the kubeconfig names the cluster, and Kueue resumes the Job.
    **dict.fromkeys(["project_id", "platform", "gke_cluster_endpoint"], _TEXT),
    "suspend": _FLAG,
}
# Tables that only group some of the keys above.
_GROUPS = ("container", "volume", "volume_mount")
_IGNORED = "dynaconf_merge"
_GCSFUSE_DRIVER = "gcsfuse.csi.storage.gke.io"


def read_settings(file: Path) -> Object:
    settings = {key: _value(key, value, file) for key, value in _entries(_section(file))}
    if "image_uri" not in settings:
        raise InputError(
            f"{file} names no image.", hint='Add container = { image_uri = "..." } to [default].'
        )
    parallelism = settings.get("parallelism", 1)
    mode = settings.get("completion_mode", "Indexed")
    completions = settings.get("completions", parallelism)
    indexes = completions if mode == "Indexed" else None
    return BatchJob.of(
        {
            "generateName": settings.get("job_prefix", "job").rstrip("-") + "-",
            **_renamed(settings, namespace="namespace", job_annotations="annotations"),
        },
        {
            "completionMode": mode,
            "completions": completions,
            "parallelism": parallelism,
            **retry_fields(settings.get("backoff_limit", 0), indexes=indexes),
            "template": _template(settings, file),
        },
    ).body


def _template(settings: Object, file: Path) -> Object:
    container = _renamed(settings, image_uri="image", command="command", args="args")
    container["env"] = [job_name_variable("JOB_NAME")]
    annotations = settings.get("pod_annotations", {})
    pod = _renamed(
        settings, service_account_name="serviceAccountName", node_selector="nodeSelector"
    )
    if ("bucketName" in settings) != ("mount_path" in settings):
        raise InputError(
            f"{file} has only one of bucketName and mount_path.", hint="Give both, or neither."
        )
    if "bucketName" in settings:
        driver = settings.get("driver", _GCSFUSE_DRIVER)
        csi = {"driver": driver, "volumeAttributes": {"bucketName": settings["bucketName"]}}
        pod["volumes"] = [{"name": "bucket", "csi": csi}]
        container["volumeMounts"] = [{"name": "bucket", "mountPath": settings["mount_path"]}]
        if driver == _GCSFUSE_DRIVER:
            annotations = {"gke-gcsfuse/volumes": "true"} | annotations
    resources = DEFAULT_RESOURCES | settings.get("limits", {})
    return {
        "metadata": {"annotations": annotations},
        "spec": restricted_pod(container, resources) | pod,
    }


def _renamed(settings: Object, **fields: str) -> Object:
    return {field: settings[key] for key, field in fields.items() if settings.get(key)}


def _section(file: Path) -> Object:
    document = read_toml(file)
    document.pop(_IGNORED, None)
    if list(document) != ["default"] or not isinstance(document["default"], dict):
        raise InputError(
            f"{file} has {', '.join(document) or 'nothing'} at its top.",
            hint="Put every setting under [default].",
        )
    return dict(document["default"])


def _entries(table: Object) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if key in _GROUPS and isinstance(value, dict):
            yield from _entries(value)
        elif key != _IGNORED:
            yield key, value


def _value(key: str, value: Any, file: Path) -> Any:
    require_known_key(key, _KEYS, file)
    match _KEYS[key], value:
        case kind, bool() if kind == _FLAG:
            return value
        case kind, int() | str() if kind == _COUNT and re.fullmatch(r"[0-9]+", str(value)):
            return int(value)
        case kind, str() if kind == _TEXT:
            return value
        case kind, list() if kind == _WORDS and all(map(is_scalar, value)):
            return list(map(as_text, value))
        case kind, dict() if kind == _TABLE and all(map(is_scalar, value.values())):
            return {name: as_text(it) for name, it in value.items() if name != _IGNORED}
    quoting = " Put a name that has dots in quotes." if _KEYS[key] == _TABLE else ""
    raise InputError(f"{file}: {key} is {value!r}.", hint=f"Make it {_KEYS[key]}.{quoting}")
