"""Running one pod to its end, and reporting its status."""

import enum
import logging
import math
import shutil
import threading
import time
from pathlib import Path

from batchyard.kube.api import Api, ApiError, Object, path_of_pod
from batchyard.local.node import environment
from batchyard.local.node.container import Container
from batchyard.local.node.device_locks import DeviceLocks
from batchyard.local.node.limits import is_image_name, refusal
from batchyard.local.node.logs import LogFiles
from batchyard.local.node.pod_devices import PodDevices
from batchyard.local.node.pod_status import Failure, PodStatus
from batchyard.local.node.process import ContainerProcess, Surroundings
from batchyard_jobs.errors import BatchyardError

_TICK_SECONDS = 0.25


class StopCause(enum.Enum):
    """The value is what the pod then fails with, whatever its containers' exit codes."""

    DELETION = None
    REMOVAL = Failure("Removed", "The pod was removed from the cluster.")
    DEADLINE = Failure("DeadlineExceeded", "The pod ran longer than its activeDeadlineSeconds.")
    SHUTDOWN = Failure("Terminated", "The local platform was stopped.", is_disruption=True)


_NODE_DIED = Failure("NodeLost", "The node stopped while the pod ran.", is_disruption=True)


class PodRunner(threading.Thread):
    def __init__(
        self, api: Api, pod: Object, folder: Path, logs: LogFiles, path: str, locks: DeviceLocks
    ) -> None:
        super().__init__(daemon=True)
        spec = pod["spec"]
        self.grace_seconds: int = spec.get("terminationGracePeriodSeconds", 30)
        self._api = api
        self._pod = pod
        self._folder = folder
        self._logs = logs
        self._search_path = path
        self._locks = locks
        self._devices: PodDevices | None = None
        policy = spec["restartPolicy"]
        init_policy = "OnFailure" if policy == "Always" else policy
        self._init = [
            Container(c, restart_policy=init_policy) for c in spec.get("initContainers", [])
        ]
        self._main = [Container(c, restart_policy=policy) for c in spec["containers"]]
        self._status = PodStatus(self._init, self._main)
        self._published: Object = {}
        self._wake = threading.Event()
        self._deadline = time.monotonic() + spec.get("activeDeadlineSeconds", math.inf)
        self._stop_cause: StopCause | None = None
        self._kill_at = math.inf
        self._sent_sigterm = False
        if "deletionTimestamp" in pod["metadata"]:
            self.stop(StopCause.DELETION, 0)

    def stop(self, cause: StopCause, grace_seconds: float) -> None:
        """SIGTERM now, and SIGKILL after the grace period. A later call can shorten it."""
        self._kill_at = min(self._kill_at, time.monotonic() + grace_seconds)
        if self._stop_cause is None or cause is StopCause.REMOVAL:
            self._stop_cause = cause
        self._wake.set()

    def process_of(self, container: str) -> ContainerProcess | None:
        containers = self._init + self._main
        return next((it.process for it in containers if it.spec["name"] == container), None)

    def run(self) -> None:
        self._admit()
        while True:
            self._wake.clear()
            if not self._status.has_ended:
                self._advance()
            # Before the scheduler hears of the end, and sends the next pod.
            if self._status.has_ended and self._devices:
                self._devices.holding.release()
            if self._publish() and self._status.has_ended:
                shutil.rmtree(self._folder / "work", ignore_errors=True)
                return
            self._wake.wait(_TICK_SECONDS)

    def _admit(self) -> None:
        if self._folder.exists():
            # An earlier agent began this pod, and its processes died with that agent.
            self._status.conclude(_NODE_DIED)
        elif message := refusal(self._pod):
            if self._pod["spec"]["restartPolicy"] == "Always":
                # A ReplicaSet would replace a failed pod at once, and for ever.
                for container in self._init + self._main:
                    container.wait("UnsupportedByStandInNode", message, seconds=math.inf)
            else:
                self._status.conclude(Failure("UnsupportedByStandInNode", message))

    def _advance(self) -> None:
        if time.monotonic() >= self._deadline:
            self.stop(StopCause.DEADLINE, self.grace_seconds)
        cause = self._stop_cause
        for container in self._init + self._main:
            container.notice_exit(may_restart=cause is None)
        if cause:
            self._wind_down(cause)
            return
        unfinished_init = [container for container in self._init if not container.has_succeeded]
        for container in unfinished_init[:1] or self._main:
            if container.is_due:
                self._launch(container)

    def _wind_down(self, cause: StopCause) -> None:
        processes = [c.process for c in self._init + self._main if c.process]
        for process in processes:
            if not self._sent_sigterm:
                process.terminate()
            if time.monotonic() >= self._kill_at:
                process.kill()
        self._sent_sigterm = True
        if not processes:
            self._status.conclude(cause.value)

    def _launch(self, container: Container) -> None:
        spec = container.spec
        if not is_image_name(spec["image"]):
            message = f"{spec['image']!r} is not the name of an image."
            container.wait("InvalidImageName", message, seconds=math.inf)
            return
        try:
            declared = environment.declared_variables(self._api, self._pod, spec)
        except BatchyardError as error:
            container.wait("CreateContainerConfigError", error.message, seconds=1)
            return
        try:
            devices = self._devices = self._devices or PodDevices(self._api, self._pod, self._locks)
        except (BatchyardError, OSError) as error:
            container.wait("WaitingForDevices", str(error), seconds=_TICK_SECONDS)
            return
        work = self._folder / "work"
        variables = {
            "PATH": self._search_path,
            "HOME": str(work),
            "TMPDIR": str(work / "tmp"),
            "HOSTNAME": self._pod["spec"].get("hostname") or self._pod["metadata"]["name"],
        }
        given = devices.variables(spec) | declared
        command = environment.command_line(spec, given)
        folder = spec.get("workingDir") or str(work)
        surroundings = Surroundings(variables | given, folder, devices.holding.descriptors)
        try:
            (work / "tmp").mkdir(parents=True, exist_ok=True)
            if "/" not in command[0] and not surroundings.has_program(command[0]):
                container.fail_to_start(
                    f"{command[0]!r} is not on the pod's PATH. The stand-in node does not pull "
                    f"{spec['image']}; it runs this machine's programs."
                )
                return
            process = ContainerProcess(
                command,
                surroundings,
                log=self._logs.writer(self._pod["metadata"]["uid"], spec["name"], container.runs),
                on_exit=self._wake.set,
            )
        except (OSError, ValueError) as error:
            container.fail_to_start(str(error))
        else:
            container.begin(process)

    def _publish(self) -> bool:
        """Whether the cluster has the current status, or no longer has the pod."""
        status = self._status.render()
        if status == self._published or self._stop_cause is StopCause.REMOVAL:
            return True
        metadata = self._pod["metadata"]
        path = path_of_pod(self._pod) + "/status"
        changes = {"uid": metadata["uid"]}
        if self._devices and self._devices.annotations:
            changes["annotations"] = self._devices.annotations
        try:
            self._api.patch(path, {"metadata": changes, "status": status})
        except BatchyardError as error:
            logging.warning("status of %s: %s", metadata["name"], error)
            if not (isinstance(error, ApiError) and error.status in (404, 422)):
                return False
        self._published = status
        return True
