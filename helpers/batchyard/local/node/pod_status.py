"""A pod's phase and conditions, from the states of its containers."""

from dataclasses import dataclass

from batchyard.kube.api import Object
from batchyard.local.layout import LOOPBACK
from batchyard.local.node.clock import timestamp
from batchyard.local.node.container import Container


@dataclass(frozen=True)
class Failure:
    reason: str
    message: str
    # The node's fault and not the job's, so a Job's failure policy can ignore it.
    is_disruption: bool = False


class PodStatus:
    def __init__(self, init: list[Container], main: list[Container]) -> None:
        self._init = init
        self._main = main
        self._start_time = timestamp()
        self._failure: Failure | None = None
        self._conditions: dict[str, Object] = {}

    @property
    def has_ended(self) -> bool:
        return self._phase() in ("Succeeded", "Failed")

    @property
    def is_work_over(self) -> bool:
        """Only its sidecars may still run."""
        return self._has_failed_to_start or all(container.has_ended for container in self._main)

    @property
    def _has_failed_to_start(self) -> bool:
        return any(c.has_ended and not (c.has_succeeded or c.is_sidecar) for c in self._init)

    def conclude(self, failure: Failure | None) -> None:
        """End the pod, once none of its processes runs."""
        self._failure = failure
        for container in self._init + self._main:
            if failure:
                container.give_up(failure.reason, failure.message)
            else:
                container.give_up("ContainerStatusUnknown", "The pod was deleted before this ran.")

    def render(self) -> Object:
        sidecars = [container for container in self._init if container.is_sidecar]
        is_ready = all(container.is_ready for container in self._main + sidecars)
        self._set_condition("Initialized", all(c.lets_the_next_start for c in self._init))
        self._set_condition("ContainersReady", is_ready)
        self._set_condition("Ready", is_ready)
        failure = self._failure
        if failure and failure.is_disruption:
            self._set_condition(
                "DisruptionTarget", True, reason="TerminationByKubelet", message=failure.message
            )
        return {
            "phase": self._phase(),
            **({"reason": failure.reason, "message": failure.message} if failure else {}),
            "startTime": self._start_time,
            "hostIP": LOOPBACK,
            "podIP": LOOPBACK,
            "conditions": list(self._conditions.values()),
            "initContainerStatuses": [c.status(is_init=True) for c in self._init],
            "containerStatuses": [c.status(is_init=False) for c in self._main],
        }

    def _phase(self) -> str:
        if self._failure:
            return "Failed"
        if self.is_work_over and not any(container.process for container in self._init):
            return "Succeeded" if all(c.has_succeeded for c in self._main) else "Failed"
        return "Running" if all(container.runs for container in self._main) else "Pending"

    def _set_condition(self, kind: str, holds: bool, **details: str) -> None:
        if self._conditions.get(kind, {}).get("status") != str(holds):
            change = {"type": kind, "status": str(holds), "lastTransitionTime": timestamp()}
            self._conditions[kind] = change | details
