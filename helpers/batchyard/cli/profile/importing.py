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
        str,
        typer.Argument(
            metavar="DIR", help="The profiler's workload folder, as a path or gs:// URL."
        ),
    ],
    server: Annotated[
        str,
        typer.Option(
            metavar="HOST:PORT", help="The MongoDB server, as HOST:PORT or a mongodb:// URL."
        ),
    ],
    team: Annotated[
        str, typer.Option(metavar="NAME", help="The team name to use in the database's name.")
    ],
    user: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The MongoDB user. The password comes from $BATCHYARD_MONGODB_PASSWORD or a "
            "prompt.",
        ),
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--name",
            metavar="NAME",
            help="The workload's name in the database. Default: the name in sysinfo.csv.",
        ),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite a different run that has the same name.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Import a profile into MongoDB, in Omniperf's database layout."""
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
