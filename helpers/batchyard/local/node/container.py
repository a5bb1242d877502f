"""A container's life: waiting, running, ending and starting again."""

import time

from batchyard.kube.api import Object
from batchyard.local.node.clock import timestamp
from batchyard.local.node.probes import Health
from batchyard.local.node.process import ContainerProcess
from batchyard.local.node.shim import START_FAILED

# A kubelet restarts at once the first time, and then waits twice as long each time.
_FIRST_BACKOFF_SECONDS = 10
_LONGEST_BACKOFF_SECONDS = 300


class Container:
    def __init__(self, spec: Object, *, restart_policy: str, is_sidecar: bool = False) -> None:
        self.spec = spec
        self.is_sidecar = is_sidecar
        self._health: Health | None = None
        self._has_ever_started = False
        self.process: ContainerProcess | None = None
        self.runs = 0
        self._restart_policy = spec.get("restartPolicy", restart_policy)
        self._start_after = 0.0
        self._state: Object = {"waiting": {"reason": "PodInitializing"}}
        self._last_state: Object = {}

    @property
    def is_due(self) -> bool:
        return "waiting" in self._state and time.monotonic() >= self._start_after

    @property
    def has_ended(self) -> bool:
        return "terminated" in self._state

    @property
    def has_succeeded(self) -> bool:
        return self.has_ended and self._state["terminated"]["exitCode"] == 0

    @property
    def has_started(self) -> bool:
        return bool(self.process and self._health and self._health.has_started)

    @property
    def is_ready(self) -> bool:
        return bool(self.process and self._health and self._health.is_ready)

    @property
    def lets_the_next_start(self) -> bool:
        """For an init container."""
        self._has_ever_started |= self.has_started
        return self._has_ever_started if self.is_sidecar else self.has_succeeded

    def wait(self, reason: str, message: str, *, seconds: float) -> None:
        self._state = {"waiting": {"reason": reason, "message": message}}
        self._start_after = time.monotonic() + seconds

    def begin(self, process: ContainerProcess, health: Health) -> None:
        self.process, self._health = process, health
        self.runs += 1
        self._state = {"running": {"startedAt": timestamp()}}

    def fail_to_start(self, message: str) -> None:
        self.runs += 1
        self._end(START_FAILED, "StartError", message=message, may_restart=True)

    def notice_exit(self, *, may_restart: bool) -> None:
        if self.process and (code := self.process.exit_code) is not None:
            self.process.kill()
            self.process = None
            message = self._health.verdict if self._health else ""
            self._end(
                code, "Error" if code else "Completed", message=message, may_restart=may_restart
            )

    def give_up(self, reason: str, message: str) -> None:
        """End a container that is not running, as its pod will not go on."""
        if not self.has_ended:
            self._end(137, reason, message=message, may_restart=False)

    def status(self, *, is_init: bool) -> Object:
        return {
            "name": self.spec["name"],
            "image": self.spec["image"],
            "imageID": "",
            "ready": self.has_succeeded if is_init and not self.is_sidecar else self.is_ready,
            "started": self.has_started,
            "restartCount": max(0, self.runs - 1),
            "state": self._state,
            "lastState": self._last_state,
        }

    def _end(self, code: int, reason: str, *, message: str = "", may_restart: bool) -> None:
        self._state = {
            "terminated": {
                "exitCode": code,
                "reason": reason,
                "message": message,
                "startedAt": self._state.get("running", {}).get("startedAt"),
                "finishedAt": timestamp(),
            }
        }
        policy = self._restart_policy
        if may_restart and (policy == "Always" or (policy == "OnFailure" and code != 0)):
            self._last_state = self._state
            doubled = _FIRST_BACKOFF_SECONDS * 2 ** (self.runs - 2)
            seconds = min(doubled, _LONGEST_BACKOFF_SECONDS) if self.runs > 1 else 0
            self.wait("CrashLoopBackOff", f"back-off {seconds}s restarting", seconds=seconds)
