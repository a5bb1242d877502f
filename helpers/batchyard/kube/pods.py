"""Reading a pod."""

from collections.abc import Iterator
from dataclasses import dataclass

from batchyard.kube.api import Object, condition_of, has_condition
from batchyard.kube.resources import is_device, quantity

INDEX_ANNOTATION = "batch.kubernetes.io/job-completion-index"


@dataclass(frozen=True)
class Trouble:
    # As Kubernetes names it, such as Unschedulable or ImagePullBackOff.
    reason: str
    message: str


def index_of(pod: Object) -> int | None:
    index = pod["metadata"].get("annotations", {}).get(INDEX_ANNOTATION, "")
    return int(index) if index.isdecimal() else None


def containers_of(pod_spec: Object) -> list[Object]:
    """Its init containers come last."""
    return [*pod_spec["containers"], *pod_spec.get("initContainers", [])]


def literal(text: str) -> str:
    """For a command or a variable. Kubernetes would expand $(NAME), and shorten $$."""
    return text.replace("$", "$$")


def is_sidecar(init_container: Object) -> bool:
    return init_container.get("restartPolicy") == "Always"


def devices_of(container: Object) -> dict[str, int]:
    limits = container.get("resources", {}).get("limits", {})
    counts = {name: int(quantity(amount)) for name, amount in limits.items() if is_device(name)}
    return {name: count for name, count in counts.items() if count}


def container_status(pod: Object, container: str) -> Object:
    """Empty until the node has reported one."""
    return next((it for it in _container_statuses(pod) if it["name"] == container), {})


def container_state(pod: Object, container: str) -> Object:
    return dict(container_status(pod, container).get("state", {}))


def _container_statuses(pod: Object) -> list[Object]:
    status = pod["status"]
    return [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]


def has_ended(pod: Object) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def is_in_phase(pod: Object, phase: str) -> bool:
    """A pod that is being deleted is in none."""
    return pod["status"].get("phase") == phase and "deletionTimestamp" not in pod["metadata"]


def failed_pods(pods: list[Object]) -> list[Object]:
    """Those that failed by their own fault, and not because they were stopped. Newest first."""
    failed = [
        pod
        for pod in pods
        if is_in_phase(pod, "Failed") and not has_condition(pod, "DisruptionTarget")
    ]
    return sorted(failed, key=lambda pod: pod["metadata"]["creationTimestamp"], reverse=True)


def failures(pods: list[Object]) -> Iterator[Trouble]:
    for pod in failed_pods(pods):
        if message := pod["status"].get("message"):
            yield Trouble(pod["status"].get("reason", ""), message)
        sidecars = [it["name"] for it in pod["spec"].get("initContainers", []) if is_sidecar(it)]
        for container in _container_statuses(pod):
            ending = container["state"].get("terminated", {})
            if (code := ending.get("exitCode")) and container["name"] not in sidecars:
                reason = ending.get("reason", "")
                cause = "ran out of memory" if reason == "OOMKilled" else "exited"
                plain = f"Container {container['name']} {cause} with status {code}."
                yield Trouble(reason, ending.get("message") or plain)


def hold_ups(pods: list[Object]) -> Iterator[Trouble]:
    for pod in pods:
        if "deletionTimestamp" in pod["metadata"]:
            continue
        scheduling = condition_of(pod, "PodScheduled")
        if scheduling.get("status") == "False":
            yield Trouble(scheduling.get("reason", ""), scheduling.get("message", ""))
        for container in _container_statuses(pod):
            waiting = container["state"].get("waiting", {})
            if "message" in waiting:
                yield Trouble(waiting.get("reason", ""), waiting["message"])
