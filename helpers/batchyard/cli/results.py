"""`batchyard results`."""

from pathlib import Path
from typing import Annotated

import typer

from batchyard.cli.common.options import (
    AsJson,
    Context,
    Env,
    JobName,
    Kubeconfig,
    TeamFilter,
    connected,
)
from batchyard.cli.common.output import Reporter, show, show_json, show_table, tell
from batchyard.reporting.wording import counted, spelled_size


def results(
    name: JobName,
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", readable=False, show_default=False)
    ] = None,
    team: TeamFilter = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    env: Env = None,
    as_json: AsJson = False,
) -> None:
    """List what a job wrote to $BATCHYARD_OUTPUT, or copy it into DIR. The job may be gone."""
    found = connected(team, kubeconfig, context, env).results(name)
    if folder and found.files:
        found.copy_to(folder, progress=Reporter())
    if as_json:
        files = [{"path": path, "bytes": size} for path, size in found.files.items()]
        show_json({"name": name, "team": found.team, "location": found.location, "files": files})
    elif not found.files:
        tell(f"The job {name} has written nothing to $BATCHYARD_OUTPUT.")
    elif folder:
        size = spelled_size(sum(found.files.values()))
        show(f"Copied {counted(len(found.files), 'file')} ({size}) to {folder}.")
    else:
        tell(f"In {found.location}:")
        rows = [(spelled_size(size), path) for path, size in found.files.items()]
        show_table([("SIZE", "FILE"), *rows], right=[0])
