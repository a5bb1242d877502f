"""Running one pod to its end, and reporting its status."""

import enum
import logging
import math
import shutil
import threading
import time
from pathlib import Path

from batchyard.jobs.folders import OUTPUT_VARIABLE
from batchyard.kube.api import Api, ApiError, Object, path_of_pod
from batchyard.kube.pods import is_sidecar
from batchyard.local.node import environment
from batchyard.local.node.container import Container
from batchyard.local.node.limits import is_image_name, lacks_working_folder, refusal
from batchyard.local.node.log_keeping import keep_logs
from batchyard.local.node.machine import Machine
from batchyard.local.node.peers import listening_on_loopback, with_peers_resolved
from batchyard.local.node.pod_devices import PodDevices
from batchyard.local.node.pod_status import Failure, PodStatus
from batchyard.local.node.probes import Health
from batchyard.local.node.process import ContainerProcess, Surroundings
from batchyard.local.node.sandbox import Mount
from batchyard.local.node.volumes import PodVolumes
from batchyard_jobs.errors import BatchyardError
from batchyard_jobs.store import RESULTS_VARIABLE

_TICK_SECONDS = 0.25


class StopCause(enum.Enum):
    """The value is what the pod then fails with, whatever its containers' exit codes."""

    DELETION = None
    REMOVAL = Failure("Removed", "The pod was removed from the cluster.")
    DEADLINE = Failure("DeadlineExceeded", "The pod ran longer than its activeDeadlineSeconds.")
    SHUTDOWN = Failure("Terminated", "The local platform was stopped.", is_disruption=True)


_NODE_DIED = Failure("NodeLost", "The node stopped while the pod ran.", is_disruption=True)


class PodRunner(threading.Thread):
    def __init__(self, api: Api, pod: Object, machine: Machine) -> None:
        super().__init__(daemon=True)
        spec = pod["spec"]
        self.grace_seconds: int = spec.get("terminationGracePeriodSeconds", 30)
        self._api = api
        self._pod = pod
        self._machine = machine
        self._folder = machine.pods_folder / pod["metadata"]["uid"]
        self._volumes = PodVolumes(api, pod, self._folder / "volumes")
        self._devices: PodDevices | None = None
        policy = spec["restartPolicy"]
        init_policy = "OnFailure" if policy == "Always" else policy
        self._init = [
            Container(c, restart_policy=init_policy, is_sidecar=is_sidecar(c))
            for c in spec.get("initContainers", [])
        ]
        self._main = [Container(c, restart_policy=policy) for c in spec["containers"]]
        self._status = PodStatus(self._init, self._main)
        self._published: Object = {}
        self._wake = threading.Event()
        self._deadline = time.monotonic() + spec.get("activeDeadlineSeconds", math.inf)
        self._stop_cause: StopCause | None = None
        self._kill_at = math.inf
        self._told_to_stop: set[ContainerProcess] = set()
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
        while not self._status.has_ended:
            self._wake.clear()
            self._advance()
            if not self._status.has_ended:
                self._publish()
                self._wake.wait(_TICK_SECONDS)
        # Before the cluster hears of the end, and sends the next pod or removes this one.
        if self._devices:
            self._devices.holding.release()
        keep_logs(self._api, self._pod, self._machine.logs)
        while not self._publish():
            time.sleep(_TICK_SECONDS)
        for name in ("work", "volumes"):
            shutil.rmtree(self._folder / name, ignore_errors=True)

    def _admit(self) -> None:
        if self._folder.exists():
            # An earlier agent began this pod, and its processes died with that agent.
            self._status.conclude(_NODE_DIED)
        elif message := refusal(self._pod, self._machine.sandbox):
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
        for container in self._main + self._init:
            container.notice_exit(may_restart=not (cause or self._status.is_work_over))
        if cause or self._status.is_work_over:
            self._wind_down(cause)
            return
        for container in self._init + self._main:
            if container.is_due:
                self._launch(container)
            if container in self._init and not container.lets_the_next_start:
                return

    def _wind_down(self, cause: StopCause | None) -> None:
        """Sidecars stop after the other containers, the last one first."""
        if cause is None:
            self._kill_at = min(self._kill_at, time.monotonic() + self.grace_seconds)
        running = [(it, it.process) for it in self._init + self._main if it.process]
        others = [process for container, process in running if not container.is_sidecar]
        for process in others or [process for _, process in running[-1:]]:
            if process not in self._told_to_stop:
                process.terminate()
                self._told_to_stop.add(process)
        for _, process in running if time.monotonic() >= self._kill_at else ():
            process.kill()
        if cause and not running:
            self._status.conclude(cause.value)

    def _launch(self, container: Container) -> None:
        spec = container.spec
        if not is_image_name(spec["image"]):
            message = f"{spec['image']!r} is not the name of an image."
            container.wait("InvalidImageName", message, seconds=math.inf)
            return
        try:
            declared = environment.declared_variables(self._api, self._pod, spec)
            mounts = self._volumes.mounts_of(spec, declared)
        except (BatchyardError, OSError) as error:
            container.wait("CreateContainerConfigError", str(error), seconds=1)
            return
        try:
            self._devices = self._devices or PodDevices(
                self._api, self._pod, self._machine.device_locks
            )
        except (BatchyardError, OSError) as error:
            container.wait("WaitingForDevices", str(error), seconds=_TICK_SECONDS)
            return
        given = self._devices.variables(spec) | declared
        given = {name: with_peers_resolved(value, self._pod) for name, value in given.items()}
        command = [
            with_peers_resolved(it, self._pod) for it in environment.command_line(spec, given)
        ]
        try:
            surroundings = self._surroundings(spec, given, mounts, self._devices)
            if "/" not in command[0] and not surroundings.has_program(command[0]):
                container.fail_to_start(
                    f"{command[0]!r} is not on the pod's PATH. The stand-in node does not pull "
                    f"{spec['image']}; it runs this machine's programs."
                )
                return
            log = self._machine.logs.writer(self._folder.name, spec["name"], container.runs)
            process = ContainerProcess(command, surroundings, log=log, on_exit=self._wake.set)
        except (OSError, ValueError) as error:
            container.fail_to_start(str(error))
        else:
            container.begin(process, Health(spec, process, self.grace_seconds, self._wake.set))

    def _surroundings(
        self, spec: Object, given: dict[str, str], mounts: list[Mount], devices: PodDevices
    ) -> Surroundings:
        work = self._folder / "work"
        (work / "tmp").mkdir(parents=True, exist_ok=True)
        # On GKE it is a mount, whose folder the kubelet makes.
        output, results = given.get(OUTPUT_VARIABLE, ""), given.get(RESULTS_VARIABLE, "")
        if results.startswith("/") and output.startswith(f"{results}/"):
            Path(output).mkdir(parents=True, exist_ok=True)
        folder = spec.get("workingDir") or str(work)
        if lacks_working_folder(spec):
            mounts.append(self._volumes.scratch(folder))
        variables = {
            "PATH": self._machine.search_path,
            "HOME": str(work),
            "TMPDIR": str(work / "tmp"),
            "HOSTNAME": self._pod["spec"].get("hostname") or self._pod["metadata"]["name"],
            **listening_on_loopback(given),
        }
        sandbox = self._machine.sandbox.command(mounts) if mounts else []
        return Surroundings(variables | given, folder, devices.holding.descriptors, sandbox)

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
