"""The options of `batchyard submit` for a user's own code."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from batchyard_jobs.errors import InputError

Config = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        readable=False,
        help="Read options from this TOML file. Default, with nothing else to run: batchyard.toml.",
    ),
]
# Not a Path, which would take an empty shell variable for the current folder.
Workdir = Annotated[
    str | None,
    typer.Option(metavar="DIR", help="Start the command in a copy of this folder."),
]
Requirements = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        readable=False,
        help="The Python packages to install. Default: the workdir's requirements.txt.",
    ),
]
SetEnv = Annotated[
    list[str] | None,
    typer.Option("--set-env", "-e", metavar="KEY=VALUE", help="Set a variable. Repeatable."),
]
Secrets = Annotated[
    list[str] | None,
    typer.Option(
        "--secret", metavar="NAME", help="Set a variable from a team's secret. Repeatable."
    ),
]
Disk = Annotated[
    str | None,
    typer.Option(metavar="AMOUNT", help="Scratch space per pod. Default: 10Gi with packages."),
]
TimeLimit = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="Fail the job once it has run for 90s, 30m, 2h or 3d."),
]
Nodes = Annotated[
    int | None,
    typer.Option(min=1, help="Run this many pods as one group, for distributed training."),
]
Grid = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KEY=A,B", help="Run once for each combination of these variables. Repeatable."
    ),
]
After = Annotated[
    str | None, typer.Option(metavar="JOB", help="Start only once this job has succeeded.")
]
Schedule = Annotated[
    str | None, typer.Option(metavar="CRON", help='Run at these times, such as "0 2 * * *".')
]
TimeZone = Annotated[
    str | None,
    typer.Option(
        metavar="ZONE", help="The schedule's time zone, such as Europe/Paris. Default: UTC."
    ),
]


def assignments(flag: str, texts: Sequence[str] | None) -> dict[str, str] | None:
    found: dict[str, str] = {}
    for text in texts or ():
        name, has_value, value = text.partition("=")
        if not has_value:
            raise InputError(
                f"{flag} {text} has no value.", hint=f"Write it like {flag} KEY=VALUE."
            )
        if found.setdefault(name, value) != value:
            raise InputError(f"{flag} gives {name} twice.", hint="Give each variable once.")
    return found or None


def grid_of(texts: Sequence[str] | None) -> dict[str, list[str]] | None:
    axes = assignments("--grid", texts) or {}
    return {name: [it.strip() for it in values.split(",")] for name, values in axes.items()} or None
