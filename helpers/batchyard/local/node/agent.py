"""Following the pods that the scheduler has bound, and keeping a runner for each."""

import logging
import shutil
import threading
import time
from contextlib import suppress

from batchyard.kube.api import Api, ApiError, Object, path_of, path_of_pod
from batchyard.kube.outages import Outage
from batchyard.kube.pods import has_ended
from batchyard.kube.watching import Change, changes_of
from batchyard.local.node.machine import Machine
from batchyard.local.node.pod import PodRunner, StopCause
from batchyard.local.node.process import ContainerProcess
from batchyard_jobs.errors import BatchyardError

_PODS = path_of("v1", "pods")
_BOUND = "spec.nodeName!="
# As in a graceful node shutdown, a pod gets its grace period up to a limit.
SHUTDOWN_GRACE_SECONDS = 10


class Agent:
    def __init__(self, api: Api, machine: Machine) -> None:
        self._api = api
        self._machine = machine
        self._folder = machine.pods_folder
        self._lock = threading.Lock()
        self._shutting_down = False
        self._pods: dict[str, Object] = {}
        self._runners: dict[str, PodRunner] = {}
        self.logs = machine.logs

    def follow_pods(self) -> None:
        while True:
            try:
                for change in changes_of(self._api, _PODS, Outage(), fieldSelector=_BOUND):
                    self._apply(change)
            except BatchyardError as error:
                logging.warning("watch: %s", error)
                time.sleep(1)

    def find_pod(self, namespace: str, name: str) -> Object | None:
        with self._lock:
            for pod in self._pods.values():
                if (pod["metadata"]["namespace"], pod["metadata"]["name"]) == (namespace, name):
                    return pod
        return None

    def find_process(self, namespace: str, name: str, container: str) -> ContainerProcess | None:
        pod = self.find_pod(namespace, name)
        runner = self._runners.get(pod["metadata"]["uid"]) if pod else None
        return runner.process_of(container) if runner else None

    def shut_down(self) -> None:
        with self._lock:
            self._shutting_down = True
            runners = list(self._runners.values())
        for runner in runners:
            runner.stop(StopCause.SHUTDOWN, min(runner.grace_seconds, SHUTDOWN_GRACE_SECONDS))
        deadline = time.monotonic() + SHUTDOWN_GRACE_SECONDS + 3
        for runner in runners:
            runner.join(max(0, deadline - time.monotonic()))

    def _apply(self, change: Change) -> None:
        gone = {pod["metadata"]["uid"] for pod in change.deleted}
        if change.is_listing:
            known = {*self._pods, *(folder.name for folder in self._folder.glob("*"))}
            gone = known - {pod["metadata"]["uid"] for pod in change.present}
        for uid in gone:
            self._forget(uid)
        for pod in change.present:
            self._update(pod)

    def _update(self, pod: Object) -> None:
        metadata = pod["metadata"]
        uid = metadata["uid"]
        is_over = has_ended(pod)
        with self._lock:
            self._pods[uid] = pod
            runner = self._runners.get(uid)
            if runner is None and not is_over and not self._shutting_down:
                runner = PodRunner(self._api, pod, self._machine)
                self._runners[uid] = runner
                runner.start()
        if runner and is_over:
            # Usually it has stopped already. If a controller failed the pod, it has not.
            runner.stop(StopCause.DELETION, 0)
        elif runner and "deletionTimestamp" in metadata:
            runner.stop(StopCause.DELETION, metadata["deletionGracePeriodSeconds"])
        if is_over and metadata.get("deletionGracePeriodSeconds"):
            with suppress(ApiError):
                self._api.delete(path_of_pod(pod), gracePeriodSeconds=0, preconditions={"uid": uid})

    def _forget(self, uid: str) -> None:
        with self._lock:
            self._pods.pop(uid, None)
            runner = self._runners.pop(uid, None)
        if runner:
            runner.stop(StopCause.REMOVAL, 0)
            runner.join(5)
        shutil.rmtree(self._folder / uid, ignore_errors=True)
