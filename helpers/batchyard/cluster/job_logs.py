"""The output of a Job's pods, as bytes."""

import queue
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from batchyard import BatchyardError, InputError
from batchyard.cluster.api import ApiError, Object, path_of_pod
from batchyard.cluster.job_status import JobState, JobStatus, container_statuses, failed_pods
from batchyard.cluster.jobs import POLL_SECONDS, Job

_INDEX = "batch.kubernetes.io/job-completion-index"
_LINES_IN_A_FAILURE = 8


class JobLog:
    """With several completions and no `index`, each line starts with its pod's index."""

    def __init__(self, job: Job, *, container: str | None = None, index: int | None = None) -> None:
        spec = job.team.api.get(job.path)["spec"]
        template = spec["template"]["spec"]
        names = [
            each["name"] for each in template["containers"] + template.get("initContainers", [])
        ]
        completions = spec.get("completions") or 1
        if container is not None and container not in names:
            raise InputError(
                f"The job {job.name} has no container {container!r}.",
                hint=f"Use one of: {', '.join(names)}.",
            )
        if index is not None and (spec["completionMode"] != "Indexed" or index >= completions):
            raise InputError(
                f"The job {job.name} has no index {index}.",
                hint=f"An Indexed Job's run from 0 to one below its completions ({completions}).",
            )
        self._job = job
        self._container = container or names[0]
        self._index = index
        self._is_labelled = index is None and max(completions, spec["parallelism"]) > 1

    def read(self) -> Iterator[bytes]:
        for pod in self._pods_with_output():
            yield from self._lines(pod)

    def follow(self) -> Iterator[bytes]:
        """Lines as they come, from pods that are yet to start too, until the job ends."""
        lines: queue.Queue[bytes | BatchyardError] = queue.Queue(maxsize=1000)
        readers: dict[str, threading.Thread] = {}
        while True:
            has_ended = self._job.status().has_ended
            for pod in self._pods_with_output():
                if (uid := pod["metadata"]["uid"]) not in readers:
                    readers[uid] = threading.Thread(
                        target=self._copy, args=[pod, lines], daemon=True
                    )
                    readers[uid].start()
            is_last_round = has_ended and not any(r.is_alive() for r in readers.values())
            next_look = time.monotonic() + POLL_SECONDS
            with suppress(queue.Empty):
                while is_last_round or time.monotonic() < next_look:
                    line = lines.get(block=not is_last_round, timeout=POLL_SECONDS)
                    if isinstance(line, BatchyardError):
                        raise line
                    yield line
            if is_last_round:
                return

    def last_words(self) -> list[str]:
        """The end of the log of the pod that failed last."""
        for pod in failed_pods(self._job.pods())[:1]:
            with suppress(ApiError):
                tail = self._lines(pod, tailLines=str(_LINES_IN_A_FAILURE))
                return [line.decode(errors="replace").rstrip() for line in tail]
        return []

    def _copy(self, pod: Object, lines: queue.Queue[bytes | BatchyardError]) -> None:
        try:
            for line in self._lines(pod, follow="true"):
                lines.put(line)
        except BatchyardError as error:
            lines.put(error)

    def _pods_with_output(self) -> list[Object]:
        pods = [
            pod
            for pod in self._job.pods()
            if self._index in (None, _index_of(pod)) and _has_run(pod, self._container)
        ]
        return sorted(pods, key=lambda p: (_index_of(p) or 0, p["metadata"]["creationTimestamp"]))

    def _lines(self, pod: Object, **query: str) -> Iterator[bytes]:
        path = path_of_pod(pod) + "/log"
        label = pod["metadata"]["name"] if _index_of(pod) is None else _index_of(pod)
        try:
            query["container"] = self._container
            for line in self._job.team.api.lines(path, idle_seconds=None, **query):
                if self._is_labelled:
                    line = f"[{label}] ".encode() + line.removesuffix(b"\n") + b"\n"
                yield line
        except ApiError as error:
            # A preempted pod can go between the listing and the reading.
            if error.status != 404:
                raise


def require_success(job: Job, status: JobStatus, *, with_log: bool = True) -> None:
    """Raise, with the cause and the end of the log, if the job has failed."""
    if status.state is JobState.FAILED:
        last_words = JobLog(job).last_words() if with_log else []
        lines = [f"The job {job.name} failed. {status.message}", *last_words]
        raise BatchyardError(
            "\n  ".join(lines),
            hint=f"`batchyard logs {job.name} --team {job.team.name}` shows all of its output.",
        )


def _index_of(pod: Object) -> int | None:
    index = pod["metadata"].get("annotations", {}).get(_INDEX)
    return None if index is None else int(index)


def _has_run(pod: Object, container: str) -> bool:
    for status in container_statuses(pod):
        if status["name"] == container:
            states = [*status["state"].values(), *status.get("lastState", {}).values()]
            return any(state.get("startedAt") for state in states)
    return False
