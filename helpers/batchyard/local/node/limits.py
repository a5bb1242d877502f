"""What a stand-in node cannot do for a pod."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from batchyard.kube.api import Object
from batchyard.kube.pods import containers_of
from batchyard.local.node.probes import PROBES
from batchyard.local.node.sandbox import Sandbox
from batchyard.local.node.volumes import KINDS, kind_of, needed_mounts

_POD_FIELDS = {
    "hostAliases": "host aliases",
    "runtimeClassName": "a runtime class",
}
_CONTAINER_FIELDS = {
    "lifecycle": "lifecycle hooks",
    "restartPolicyRules": "restart rules",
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


def lacks_working_folder(container: Object) -> bool:
    """One that is neither on this machine nor in a volume."""
    folder = Path(container.get("workingDir") or "/")
    mounted = any(
        folder.is_relative_to(it["mountPath"]) for it in container.get("volumeMounts", [])
    )
    return not mounted and not os.path.isdir(folder)  # noqa: PTH112 (Path's raises on EACCES)


def refusal(pod: Object, sandbox: Sandbox) -> str | None:
    """Why the pod cannot run here, if it cannot."""
    needs = list(_unmet_needs(pod["spec"], sandbox))
    if not needs:
        return None
    return (
        "The local platform's stand-in node runs commands as plain processes, and cannot run "
        f"this pod: {'; '.join(needs)}."
    )


def _unmet_needs(spec: Object, sandbox: Sandbox) -> Iterator[str]:
    yield from (f"it needs {what}" for field, what in _POD_FIELDS.items() if spec.get(field))
    pod_security = spec.get("securityContext", {})
    if pod_security.get("sysctls"):
        yield "it needs sysctls"
    for container in containers_of(spec):
        for need in (
            *_container_needs(container, pod_security),
            *_mounts(spec, container, sandbox),
        ):
            yield f"container {container['name']} needs {need}"


def _mounts(spec: Object, container: Object, sandbox: Sandbox) -> Iterator[str]:
    for mount, volume in needed_mounts(spec, container):
        need = f"the volume {mount['name']} mounted at {mount['mountPath']}"
        if kind_of(volume) not in KINDS:
            yield f"{need}, of the kind {kind_of(volume)}"
        elif sandbox.obstacle:
            yield f"{need}, and {sandbox.obstacle}"
    if lacks_working_folder(container) and sandbox.obstacle:
        yield f"the working folder {container['workingDir']}, and {sandbox.obstacle}"


def _container_needs(container: Object, pod_security: Object) -> Iterator[str]:
    if not container.get("command"):
        yield f"the entrypoint of the image {container['image']} (give it a command)"
    yield from (what for field, what in _CONTAINER_FIELDS.items() if container.get(field))
    if any("grpc" in container.get(probe, {}) for probe in PROBES):
        yield "a gRPC probe"
    security = pod_security | container.get("securityContext", {})
    if security.get("privileged") or security.get("capabilities", {}).get("add"):
        yield "privileges"
    if security.get("runAsUser") == 0 and os.geteuid() != 0:
        yield "to run as root"
    for variable in container.get("env", []):
        if "fileKeyRef" in variable.get("valueFrom", {}):
            yield f"the variable {variable['name']} from a volume"
