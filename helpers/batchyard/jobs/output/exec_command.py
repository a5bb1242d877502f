"""Running another command beside a job's own."""

import shlex
from collections.abc import Callable, Sequence

from batchyard.jobs.status.handle import JobHandle
from batchyard.jobs.status.job_status import job_status
from batchyard.kube.channels import Channel
from batchyard.kube.pod_exec import CommandFailedError, Input, run_in_container
from batchyard.kube.pods import container_state, containers_of, index_of
from batchyard_jobs.errors import BatchyardError, InputError
from batchyard_jobs.launcher import ENTRANCE

# Into the folder, and with the packages, that the launcher gave the job's own command.
_ENTER = f'f="${{TMPDIR:-/tmp}}"/{shlex.quote(ENTRANCE)}; [ ! -e "$f" ] || . "$f"; exec "$@"'


def exec_in_job(
    job: JobHandle,
    command: Sequence[str],
    write: Callable[[Channel, bytes], object],
    *,
    index: int | None = None,
    container: str | None = None,
    stdin: Input | None = None,
) -> int:
    """In the pod of that index, or else the lowest that runs. Gives the command's exit status."""
    if isinstance(command, str) or not command:
        raise InputError(
            "There is no list of words to run.", hint="Put the command last, after `--`."
        )
    job.refuse_schedule()
    parts = job.parts()
    parts.job.require_index(index)
    parts.job.require_container(container)
    running = [
        (pod, spec)
        for pod in sorted(parts.pods, key=lambda pod: (index_of(pod) or 0, pod["metadata"]["name"]))
        if index in (None, index_of(pod)) and "deletionTimestamp" not in pod["metadata"]
        for spec in containers_of(pod["spec"])
        if spec["name"] == (container or pod["spec"]["containers"][0]["name"])
        and "running" in container_state(pod, spec["name"])
    ]
    if not running:
        state = job_status(job.team.name, parts).state
        which = "" if index is None else f" with the index {index}"
        raise BatchyardError(
            f"The job {job.name} ({state}) has no running pod{which}.",
            hint=f"`batchyard why {job.name}` says what it waits for, or how it ended.",
        )
    pod, spec = running[0]
    if any(ENTRANCE in word for word in spec.get("command", [])):
        command = ["sh", "-c", _ENTER, "sh", *command]
    try:
        for channel, data in run_in_container(job.team.api, pod, spec["name"], command, stdin):
            write(channel, data)
    except CommandFailedError as error:
        return error.exit_code
    return 0
