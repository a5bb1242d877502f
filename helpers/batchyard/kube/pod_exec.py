"""Running a command in a pod's container."""

import json
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from batchyard.kube.api import Api, Object, path_of_pod
from batchyard.kube.channels import Channel
from batchyard_jobs.errors import BatchyardError

EXIT_CODE_CAUSE = "ExitCode"
# runc's words and crun's. containerd gives them as the status, and CRI-O on standard error.
_NOT_FOUND = re.compile(r"executable file (\S+ )?not found|exec: \S+ stat \S+ no such file")
_KEPT_ERROR_BYTES = 1000
_MESSAGE_BYTES = 32_000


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


@dataclass(frozen=True)
class Input:
    chunks: Iterable[bytes]
    # With a terminal: its columns and lines, at first and after each change.
    sizes: Iterable[tuple[int, int]] | None = None

    def start_sending(self, send: Callable[[bytes], object]) -> None:
        def keep_sending(messages: Iterable[bytes]) -> None:
            # The command may end before it has read everything.
            with suppress(Exception):
                for message in messages:
                    send(message)

        for messages in (self._typed(), self._resized()):
            threading.Thread(target=partial(keep_sending, messages), daemon=True).start()

    def _typed(self) -> Iterator[bytes]:
        for chunk in self.chunks:
            for start in range(0, len(chunk), _MESSAGE_BYTES):
                yield bytes([Channel.STDIN]) + chunk[start : start + _MESSAGE_BYTES]
        yield bytes([Channel.CLOSE, Channel.STDIN])

    def _resized(self) -> Iterator[bytes]:
        for width, height in self.sizes or ():
            yield bytes([Channel.RESIZE]) + json.dumps({"Width": width, "Height": height}).encode()


def run_in_container(
    api: Api, pod: Object, container: str, command: Sequence[str], stdin: Input | None = None
) -> Iterator[tuple[Channel, bytes]]:
    """Its output as it comes. Raises at the end unless the command has succeeded."""
    streams = ["stdout", "tty" if stdin and stdin.sizes is not None else "stderr"]
    query = [("container", container), *((it, "true") for it in streams + ["stdin"] * bool(stdin))]
    query += [("command", word) for word in command]
    status = errors = b""
    on_open = stdin.start_sending if stdin else None
    for channel, data in api.channels(f"{path_of_pod(pod)}/exec", query, on_open):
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
