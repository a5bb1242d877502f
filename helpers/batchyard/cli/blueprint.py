"""`batchyard export` and `which`, for those who edit the blueprint."""

from pathlib import Path
from typing import Annotated

import typer

from batchyard import InputError
from batchyard.cli.options import AsJson
from batchyard.cli.output import Reporter, show, show_json


def export(as_json: AsJson = False) -> None:
    """Write manifests/kueue-resources.yaml from stage 3. Needs no cluster."""
    from batchyard.blueprint import Blueprint
    from batchyard.local.tenancy import queue_export
    from batchyard_jobs.atomic import write_atomically

    blueprint = Blueprint.around(Path.cwd())
    if blueprint is None:
        raise InputError(
            f"There is no blueprint in or above {Path.cwd()}.",
            hint="Run this in the folder that holds 3-fleetscope.",
        )
    write_atomically(blueprint.queue_export, queue_export(blueprint, progress=Reporter()))
    if as_json:
        show_json({"path": str(blueprint.queue_export)})
    else:
        show(f"Wrote {blueprint.queue_export}.")


def which(
    name: Annotated[str, typer.Argument(metavar="PROGRAM", help="Such as terraform or kubectl.")],
    as_json: AsJson = False,
) -> None:
    """Print the path of a pinned program, and fetch it if need be."""
    from batchyard.programs.cache import ProgramCache
    from batchyard.programs.catalogue import program_named

    program = program_named(name)
    path = ProgramCache(progress=Reporter()).ensure([program])[program]
    if as_json:
        show_json({"name": name, "path": str(path)})
    else:
        print(path)
