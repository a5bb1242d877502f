"""What a stand-in node cannot do for a pod."""

import os
import re
from collections.abc import Iterator

from batchyard.kube.api import Object
from batchyard.kube.pods import containers_of

# The API server adds this volume to pods by itself. It is not mounted, and not refused.
_TOKEN_VOLUME_PREFIX = "kube-api-access-"

_POD_FIELDS = {
    "hostAliases": "host aliases",
    "runtimeClassName": "a runtime class",
}
_CONTAINER_FIELDS = {
    "lifecycle": "lifecycle hooks",
    "livenessProbe": "a liveness probe",
    "readinessProbe": "a readiness probe",
    "startupProbe": "a startup probe",
    "restartPolicy": "a restart policy of its own, as a sidecar has",
    "stdin": "standard input",
    "tty": "a terminal",
    "volumeDevices": "block devices",
}

# [host[:port]/]path[:tag][@digest], with the path in lowercase.
_IMAGE_NAME = re.compile(
    r"([A-Za-z0-9.-]+(:[0-9]+)?/)?[a-z0-9]+([._/-]+[a-z0-9]+)*(:\w[\w.-]*)?(@\w+:[0-9a-fA-F]+)?"
)


def is_image_name(image: str) -> bool:
    """No image is pulled, but a name that a kubelet would refuse is refused here too."""
    return _IMAGE_NAME.fullmatch(image) is not None


def refusal(pod: Object) -> str | None:
    """Why the pod cannot run here, if it cannot."""
    needs = list(_unmet_needs(pod["spec"]))
    if not needs:
        return None
    return (
        "The local platform's stand-in node runs commands as plain processes, and cannot run "
        f"this pod: {'; '.join(needs)}."
    )


def _unmet_needs(spec: Object) -> Iterator[str]:
    yield from (f"it needs {what}" for field, what in _POD_FIELDS.items() if spec.get(field))
    pod_security = spec.get("securityContext", {})
    if pod_security.get("sysctls"):
        yield "it needs sysctls"
    for container in containers_of(spec):
        for need in _container_needs(container, pod_security):
            yield f"container {container['name']} needs {need}"


def _container_needs(container: Object, pod_security: Object) -> Iterator[str]:
    if not container.get("command"):
        yield f"the entrypoint of the image {container['image']} (give it a command)"
    yield from (what for field, what in _CONTAINER_FIELDS.items() if container.get(field))
    for mount in container.get("volumeMounts", []):
        if not mount["name"].startswith(_TOKEN_VOLUME_PREFIX):
            yield f"the volume {mount['name']} mounted at {mount['mountPath']}"
    security = pod_security | container.get("securityContext", {})
    if security.get("privileged") or security.get("capabilities", {}).get("add"):
        yield "privileges"
    if security.get("runAsUser") == 0 and os.geteuid() != 0:
        yield "to run as root"
    folder = container.get("workingDir")
    if folder and not os.path.isdir(folder):  # noqa: PTH112 (Path's raises on EACCES)
        yield f"the working folder {folder}, which this machine lacks"
    for variable in container.get("env", []):
        if "fileKeyRef" in variable.get("valueFrom", {}):
            yield f"the variable {variable['name']} from a volume"
