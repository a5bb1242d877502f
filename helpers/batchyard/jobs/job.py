"""One submitted Job."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from subprocess import CompletedProcess

from batchyard.jobs.output.device_monitor import monitor_of
from batchyard.jobs.output.exec_command import exec_in_job
from batchyard.jobs.output.logs import JobLog
from batchyard.jobs.status.handle import JobGoneError, JobHandle
from batchyard.jobs.status.job_status import JobState, JobStatus
from batchyard.jobs.status.waiting import wait_for
from batchyard.jobs.why.diagnosis import explain
from batchyard.jobs.why.explanations import Explanation
from batchyard.kube.api import ApiError, Object
from batchyard.kube.channels import Channel
from batchyard.kube.outages import patiently
from batchyard.kube.pod_exec import Input
from batchyard.kube.waiting import wait_until
from batchyard.reporting.progress import SILENT, Progress
from batchyard_jobs.errors import BatchyardError

# Beyond the pods' own grace period.
_CANCEL_SECONDS = 30
_POLL_SECONDS = 0.3


@dataclass(frozen=True)
class Job(JobHandle):
    # What was sent to the cluster. Empty for a job that was found by its name.
    manifest: Object = field(default_factory=dict, repr=False, compare=False)

    @property
    def submission(self) -> str:
        """Says which queue and cluster got it."""
        team = self.team
        return f"{team.name}/{self.name}: submitted to {team.local_queue} at {team.api.server}"

    def why(self) -> Explanation:
        """Why it is not running."""
        return explain(self.team.refreshed(), self.parts())

    def wait(self, *, timeout: float | None = None, progress: Progress = SILENT) -> JobStatus:
        """Raises unless it succeeds within `timeout` seconds. The job goes on after a timeout."""
        [status] = wait_for([self], seconds=timeout, progress=progress)
        self.require_success(status)
        return status

    def logs(
        self, *, follow: bool = False, container: str | None = None, index: int | None = None
    ) -> Iterator[str]:
        """Its lines of output, without their line ends. With `follow`, until the job ends."""
        log = JobLog(self, container=container, index=index)
        lines = log.follow() if follow else log.read()
        return (line.decode(errors="replace").removesuffix("\n") for line in lines)

    def monitor(self, arguments: Sequence[str] = (), *, index: int | None = None) -> Iterator[str]:
        """The lines of its device's monitor, such as nvidia-smi. Raises if that fails."""
        return monitor_of(self, arguments, index=index).lines()

    def exec(
        self,
        command: Sequence[str],
        *,
        input: bytes | None = None,
        index: int | None = None,
        container: str | None = None,
    ) -> CompletedProcess[bytes]:
        """Runs a command in one of its pods, and returns once that has ended."""
        output = {Channel.STDOUT: bytearray(), Channel.STDERR: bytearray()}
        status = exec_in_job(
            self,
            command,
            lambda channel, data: output[channel].extend(data),
            index=index,
            container=container,
            stdin=None if input is None else Input([input]),
        )
        return CompletedProcess(list(command), status, *map(bytes, output.values()))

    def cancel(self, *, wait: bool = True) -> None:
        """Delete it, if it is still there. With `wait`, return once its pods are gone."""
        try:
            self.team.api.delete(
                self.path, propagationPolicy="Background", preconditions={"uid": self.uid}
            )
        except ApiError as error:
            # With 409, its name is by now another job's.
            if error.status not in (404, 409):
                raise
        if wait:
            self._await_no_pods()

    def require_success(self, status: JobStatus, *, with_log: bool = True) -> None:
        """Raise, with the cause and the end of the log, unless `status` is a success."""
        if status.state is JobState.FAILED:
            last_words = JobLog.last_words(self) if with_log else []
            lines = [
                f"The job {self.name} failed{status.where_it_failed}. {status.message}",
                *last_words,
            ]
            raise BatchyardError(
                "\n  ".join(lines),
                hint=f"`batchyard logs {self.name} --team {status.team}` shows all of its output.",
            )
        if status.state is JobState.REMOVED:
            raise JobGoneError(self.name)
        if status.cannot_run:
            raise BatchyardError(
                str(self.why()).replace("\n", "\n  "),
                hint=f"It cannot run as things are. `batchyard cancel {self.name}` removes it.",
            )
        if not status.has_ended:
            raise BatchyardError(
                f"The job {self.name} is still {status.state}. {status.message}".rstrip(),
                hint=f"It goes on. `batchyard why {self.name}` says what it waits for, and "
                f"`batchyard cancel {self.name}` stops it.",
            )

    def _await_no_pods(self) -> None:
        pods = patiently(self.pods)
        grace = max((pod["spec"]["terminationGracePeriodSeconds"] for pod in pods), default=0)
        seconds = grace + _CANCEL_SECONDS
        if not wait_until(
            lambda: not patiently(self.pods), seconds=seconds, interval=_POLL_SECONDS
        ):
            raise BatchyardError(
                f"The job {self.name} is deleted, but its pods are still there after {seconds} s.",
                hint="Check that their node is up. They go once it is.",
            )
