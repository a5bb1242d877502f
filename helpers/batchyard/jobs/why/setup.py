"""What the launcher said, if it could not install a job's packages or start its command."""

from contextlib import suppress

from batchyard.kube.api import Api, Object, path_of_pod
from batchyard.kube.pods import container_state, failed_pods
from batchyard_jobs.errors import BatchyardError
from batchyard_jobs.launcher import SETUP_FAILED

_LINES = 40


def failed_setup(api: Api, pods: list[Object]) -> str:
    for pod in failed_pods(pods):
        name = pod["spec"]["containers"][0]["name"]
        if container_state(pod, name).get("terminated", {}).get("exitCode") == SETUP_FAILED:
            with suppress(BatchyardError):
                tail = list(
                    api.lines(f"{path_of_pod(pod)}/log", container=name, tailLines=str(_LINES))
                )
                # The user's own command may exit with the same status.
                if tail and tail[-1].startswith(b"Error: "):
                    return b"".join(tail).decode(errors="replace").strip()
    return ""
