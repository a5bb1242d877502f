"""Keeping an ended pod's logs beyond the pod, as GKE's logging agent does."""

import logging
from pathlib import Path

from batchyard.jobs.output.kept_logs import file_for
from batchyard.kube.api import Api, Object, path_of
from batchyard.kube.outages import patiently
from batchyard.kube.pods import containers_of
from batchyard.local.node.logs import LogFiles, LogQuery
from batchyard.teams.team import DEFAULTS_CONFIG_MAP, LOGS_VARIABLE
from batchyard_jobs.errors import BatchyardError
from batchyard_jobs.store.atomic import replacing


def keep_logs(api: Api, pod: Object, logs: LogFiles) -> None:
    metadata = pod["metadata"]
    runs = {it["name"]: logs.runs(metadata["uid"], it["name"]) for it in containers_of(pod["spec"])}
    try:
        written = {
            name: files for name, files in runs.items() if any(it.stat().st_size for it in files)
        }
        settings = path_of("v1", "configmaps", metadata["namespace"], DEFAULTS_CONFIG_MAP)
        defaults = patiently(lambda: api.find(settings)) if written else None
        folder = (defaults or {}).get("data", {}).get(LOGS_VARIABLE, "")
        for container, files in written.items() if folder.startswith("/") else ():
            if kept := file_for(Path(folder), pod, container):
                with replacing(kept) as target:
                    for file in files:
                        target.writelines(logs.read(file, LogQuery()))
    except (BatchyardError, OSError) as error:
        logging.warning("logs of %s: %s", metadata["name"], error)
