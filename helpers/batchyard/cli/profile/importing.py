"""`batchyard profile import`."""

import os
import sys
from getpass import getpass
from typing import Annotated

import typer

from batchyard.cli.common.options import AsJson
from batchyard.cli.common.output import Reporter, show, show_json, warn_about
from batchyard.reporting.wording import counted
from batchyard_jobs.errors import InputError


def import_workload(
    place: Annotated[
        str, typer.Argument(metavar="DIR", help="A workload's folder or gs:// place.")
    ],
    server: Annotated[str, typer.Option(metavar="HOST:PORT", help="Or a mongodb:// URL.")],
    team: Annotated[str, typer.Option(metavar="NAME", help="The team in the database's name.")],
    user: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Its password is asked for, or in $BATCHYARD_MONGODB_PASSWORD."
        ),
    ] = None,
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="Default: the workload's, from sysinfo.csv."),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite another run of the same name.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Load a workload into MongoDB, under Omniperf's names."""
    from batchyard.accelerators.profiles.importing import Import
    from batchyard.accelerators.profiles.mongo import PASSWORD_VARIABLE, check_server, signed_in
    from batchyard.accelerators.profiles.workload import open_workload

    check_server(server)
    password = _password(user, PASSWORD_VARIABLE) if user else None
    job = Import(open_workload(place), team=team, name=name)
    with signed_in(server, user or None, password) as mongo:
        result = job.into(mongo, replace=replace, progress=Reporter())
    if as_json:
        show_json(result)
    else:
        sizes = result["collections"]
        amount = f"{counted(sum(sizes.values()), 'row')} in {counted(len(sizes), 'collection')}"
        show(f"{'Replaced' if result['replaced'] else 'Created'} {result['database']}: {amount}.")
    warn_about(result)


def _password(user: str, variable: str) -> str:
    password = os.environ.get(variable)
    if not password and sys.stdin.isatty():
        password = getpass(f"MongoDB password of {user}: ")
    if not password:
        raise InputError(f"There is no password for {user}.", hint=f"Put it in {variable}.")
    return password
