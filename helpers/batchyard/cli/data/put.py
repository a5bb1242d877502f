"""`batchyard data put`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from batchyard.cli.common.options import AsJson, Context, Env, Kubeconfig, OwnTeam, connected
from batchyard.cli.common.output import Reporter, show, show_json, tell
from batchyard.reporting.wording import counted, listed, spelled_size


def put(
    path: Annotated[Path, typer.Argument(metavar="PATH", readable=False, show_default=False)],
    team: OwnTeam,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    env: Env = None,
    as_json: AsJson = False,
) -> None:
    """Copy a file or a folder to the team's data. Jobs find it at $BATCHYARD_INPUT/<its name>."""
    stored = connected(team, kubeconfig, context, env).put_data(path, progress=Reporter())
    if stored.others:
        tell(f"Warning: These are not in {path}, and stay from before: {listed(stored.others)}.")
    if as_json:
        show_json(asdict(stored))
    else:
        amount = f"{counted(stored.files, 'file')}, {spelled_size(stored.bytes)}"
        show(f"Jobs of {team} find it at $BATCHYARD_INPUT/{stored.name} ({amount}).")
