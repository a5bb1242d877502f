"""What the jobs from a command, a manifest and a settings file get by default."""

from batchyard.kube.api import Object
from batchyard.teams.team import DEFAULTS_CONFIG_MAP, JOB_SERVICE_ACCOUNT

DEFAULT_TTL_SECONDS = 7 * 24 * 3600
DEFAULT_RESOURCES = {"cpu": "1", "memory": "1Gi"}
# The user of the shipped images.
_USER = 10001


def add_team_defaults(pod: Object) -> None:
    """The team's stores as variables, and the account that may use them."""
    if not (pod.get("serviceAccountName") or pod.get("serviceAccount")):
        pod["serviceAccountName"] = JOB_SERVICE_ACCOUNT
    defaults = {"configMapRef": {"name": DEFAULTS_CONFIG_MAP, "optional": True}}
    for container in [*(pod.get("containers") or []), *(pod.get("initContainers") or [])]:
        # First, so that the container's own variables win.
        if defaults not in (sources := container.get("envFrom") or []):
            container["envFrom"] = [defaults, *sources]


def restricted_pod(container: Object, resources: dict[str, str]) -> Object:
    """A pod of one container that meets the Pod Security Standard `restricted`."""
    return {
        "restartPolicy": "Never",
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": _USER,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [
            {
                "name": "main",
                **container,
                # A push moves the tag, and a node would otherwise run the image that it has.
                "imagePullPolicy": "Always",
                "resources": {"requests": resources, "limits": dict(resources)},
                "securityContext": {
                    "allowPrivilegeEscalation": False,
                    "capabilities": {"drop": ["ALL"]},
                },
            }
        ],
    }
