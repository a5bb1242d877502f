"""Where a `data` command stores: a folder, a bucket, or a team's store."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from batchyard.cli.common.options import connected, refuse_given, require_team_for
from batchyard.files.privacy import keep_private

if TYPE_CHECKING:
    from batchyard.teams.team import Team
    from batchyard_jobs.store import Store

StoreTeam = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Save to this team's data store instead of --out."),
]


def destination(
    out: Path | None,
    team: str | None,
    kubeconfig: str | None,
    context: str | None,
    env: str | None,
    *,
    default: str,
    of_team: Callable[["Team"], "Store"],
) -> "Store":
    from batchyard_jobs.store import Store

    if team is None:
        require_team_for(kubeconfig=kubeconfig, context=context, env=env)
        keep_private(out or default)
        return Store(out or default)
    refuse_given("and --team both say where to store", hint="Give one of them.", out=out)
    return of_team(connected(team, kubeconfig, context, env).team)
