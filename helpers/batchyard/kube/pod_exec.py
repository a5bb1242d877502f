"""Running a command in a pod's container, with no standard input and no terminal."""

import json
import re
from collections.abc import Iterator, Sequence

from batchyard.kube.api import Api, Object, path_of_pod
from batchyard.kube.channels import Channel
from batchyard_jobs.errors import BatchyardError

EXIT_CODE_CAUSE = "ExitCode"
# runc's words and crun's. containerd gives them as the status, and CRI-O on standard error.
_NOT_FOUND = re.compile(r"executable file (\S+ )?not found|exec: \S+ stat \S+ no such file")
_KEPT_ERROR_BYTES = 1000


class ProgramMissingError(BatchyardError):
    """The container has no such program."""


class CommandFailedError(BatchyardError):
    def __init__(self, program: str, pod: str, exit_code: int) -> None:
        super().__init__(
            f"{program} exited with status {exit_code} in the pod {pod}.",
            hint="Its container may have ended: see `batchyard jobs`."
            if exit_code == 137
            else "Its own output says why.",
        )
        self.exit_code = exit_code


def run_in_container(
    api: Api, pod: Object, container: str, command: Sequence[str]
) -> Iterator[tuple[Channel, bytes]]:
    """Its output as it comes. Raises at the end unless the command has succeeded."""
    query = [("container", container), ("stdout", "true"), ("stderr", "true")]
    query += [("command", word) for word in command]
    status = errors = b""
    for channel, data in api.channels(f"{path_of_pod(pod)}/exec", query):
        if channel == Channel.STATUS:
            status += data
        elif data and channel in (Channel.STDOUT, Channel.STDERR):
            if channel == Channel.STDERR:
                errors = (errors + data)[-_KEPT_ERROR_BYTES:]
            yield Channel(channel), data
    require_success(status, errors, program=command[0], pod=pod["metadata"]["name"])


def require_success(status: bytes, errors: bytes, *, program: str, pod: str) -> None:
    """`status` is all of that channel, and `errors` the end of standard error."""
    try:
        outcome = json.loads(status)
    except ValueError:
        raise BatchyardError(
            f"The connection to the pod {pod} ended before {program} did.",
            hint="Check with `batchyard jobs` that the job still runs, and try again.",
        ) from None
    if outcome.get("status") == "Success":
        return
    message = outcome.get("message", "")
    for line in (message, *errors.decode(errors="replace").splitlines()):
        if program in line and _NOT_FOUND.search(line):
            raise ProgramMissingError(
                f"The pod {pod} has no {program}.", hint="Use an image that has it on its PATH."
            )
    for cause in outcome.get("details", {}).get("causes", []):
        if cause.get("reason") == EXIT_CODE_CAUSE:
            raise CommandFailedError(program, pod, int(cause["message"]))
    raise BatchyardError(
        f"Cannot run {program} in the pod {pod}: {message}",
        hint="Check with `batchyard jobs` that the job still runs, and try again.",
    )
