"""The output of a Job's pods, as bytes."""

import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from batchyard.jobs.output.live_output import Source, interleaved, showable
from batchyard.jobs.status.handle import JobGoneError, JobHandle
from batchyard.jobs.status.waiting import DOUBT_SECONDS
from batchyard.kube.api import ApiError, Object, path_of_pod
from batchyard.kube.lines import lines_of
from batchyard.kube.outages import patiently
from batchyard.kube.pod_logs import follow_container
from batchyard.kube.pods import container_status, containers_of, failed_pods, index_of
from batchyard.reporting.progress import SILENT, Progress
from batchyard_jobs.errors import BatchyardError, InputError

_Cut = Callable[[Iterable[bytes]], Iterator[bytes]]
_Arrivals = queue.Queue[tuple[Source, bytes] | BatchyardError]

_LINES_IN_A_FAILURE = 8
_LONGEST_IN_A_FAILURE = 2000
_LOOK_SECONDS = 0.3
# Looking for new pods lists them all, so a large job is looked at less often.
_LOOK_SECONDS_PER_POD = 0.005


class JobLog:
    """With several completions and no `index`, each line starts with its pod's index."""

    def __init__(
        self, job: JobHandle, *, container: str | None = None, index: int | None = None
    ) -> None:
        if (found := job.find()) is None:
            raise JobGoneError(job.name)
        names = [each["name"] for each in containers_of(found.pod_spec)]
        if container is not None and container not in names:
            raise InputError(
                f"The job {job.name} has no container {container!r}.",
                hint=f"Use one of: {', '.join(names)}.",
            )
        found.require_index(index)
        self._job = job
        self._container = container or names[0]
        self._index = index
        self._is_labelled = index is None and found.has_several_pods
        self._next_verdict = 0.0
        self._is_stuck = False

    def read(self) -> Iterator[bytes]:
        for pod in self._pods_with_output():
            yield from self._stored_lines(pod)

    def follow(self, *, progress: Progress = SILENT) -> Iterator[bytes]:
        """Lines as they come, from pods that are yet to start too, until the job ends or goes."""
        return (_labelled(it.label, line) for it, line in self._arrivals(lines_of, progress))

    def follow_live(self, *, progress: Progress = SILENT) -> Iterator[bytes]:
        """As `follow`, but for a screen: a progress bar comes while it moves."""
        return interleaved(self._arrivals(showable, progress))

    def _arrivals(self, cut: _Cut, progress: Progress) -> Iterator[tuple[Source, bytes]]:
        arrivals: _Arrivals = queue.Queue(maxsize=1000)
        readers: dict[str, threading.Thread] = {}
        while True:
            is_over = patiently(self._is_over, progress=progress)
            pods = patiently(self._pods_with_output, progress=progress)
            for pod in pods:
                if (uid := pod["metadata"]["uid"]) not in readers:
                    readers[uid] = threading.Thread(
                        target=self._copy, args=[pod, cut, arrivals], daemon=True
                    )
                    readers[uid].start()
            is_last_round = is_over and not any(r.is_alive() for r in readers.values())
            next_look = time.monotonic() + _LOOK_SECONDS + _LOOK_SECONDS_PER_POD * len(pods)
            while (not arrivals.empty()) if is_last_round else time.monotonic() < next_look:
                with suppress(queue.Empty):
                    arrival = arrivals.get(timeout=_LOOK_SECONDS)
                    if isinstance(arrival, BatchyardError):
                        raise arrival
                    yield arrival
            if is_last_round:
                return

    @classmethod
    def last_words(cls, job: JobHandle) -> list[str]:
        """The end of the log of the pod that failed last, if that can still be read."""
        with suppress(BatchyardError):
            for pod in failed_pods(job.pods())[:1]:
                tail = cls(job)._stored_lines(pod, tailLines=str(_LINES_IN_A_FAILURE))
                return list(map(_last_drawn, tail))
        return []

    def _is_over(self) -> bool:
        """Also if Kueue has ended it, or it cannot run. The Job alone does not show either."""
        found = self._job.find()
        if found is None or found.has_succeeded or found.failure:
            return True
        if found.has_ready_pods or time.monotonic() < self._next_verdict:
            return False
        self._next_verdict = time.monotonic() + DOUBT_SECONDS
        try:
            status = self._job.status()
        except JobGoneError:
            return True
        was_stuck, self._is_stuck = self._is_stuck, status.cannot_run
        return status.has_ended or (was_stuck and status.cannot_run)

    def _copy(self, pod: Object, cut: _Cut, arrivals: _Arrivals) -> None:
        source = Source(pod["metadata"]["uid"], self._label(pod))
        try:
            for piece in cut(follow_container(self._job.team.api, pod, self._container)):
                arrivals.put((source, piece))
        except BatchyardError as error:
            arrivals.put(error)

    def _pods_with_output(self) -> list[Object]:
        pods = [
            pod
            for pod in self._job.pods()
            if self._index in (None, index_of(pod)) and _has_run(pod, self._container)
        ]
        return sorted(pods, key=lambda p: (index_of(p) or 0, p["metadata"]["creationTimestamp"]))

    def _stored_lines(self, pod: Object, **query: str) -> Iterator[bytes]:
        path = path_of_pod(pod) + "/log"
        try:
            query["container"] = self._container
            for line in self._job.team.api.lines(path, idle_seconds=None, **query):
                yield _labelled(self._label(pod), line)
        except ApiError as error:
            # A preempted pod can go between the listing and the reading.
            if error.status != 404:
                raise

    def _label(self, pod: Object) -> bytes:
        label = pod["metadata"]["name"] if index_of(pod) is None else index_of(pod)
        return f"[{label}] ".encode() if self._is_labelled else b""


def _labelled(label: bytes, line: bytes) -> bytes:
    return label + line.removesuffix(b"\n") + b"\n" if label else line


def _last_drawn(line: bytes) -> str:
    """Of a progress bar, only the state that it stopped in."""
    text = line.rstrip().rpartition(b"\r")[2]
    cut = "..." if len(text) > _LONGEST_IN_A_FAILURE else ""
    return text[:_LONGEST_IN_A_FAILURE].decode(errors="replace") + cut


def _has_run(pod: Object, container: str) -> bool:
    status = container_status(pod, container)
    states = [*status.get("state", {}).values(), *status.get("lastState", {}).values()]
    return any(state.get("startedAt") for state in states)
