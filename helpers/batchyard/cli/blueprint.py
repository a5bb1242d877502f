"""`batchyard init`, `export` and `which`, for those who edit the blueprint."""

from pathlib import Path
from typing import Annotated

import typer

from batchyard.cli.common.options import AsJson
from batchyard.cli.common.output import Reporter, show, show_json


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    as_json: AsJson = False,
) -> None:
    """Copy the blueprint into a new git repository of your own."""
    from batchyard.blueprint.scaffold import create_blueprint

    blueprint = create_blueprint(folder)
    if as_json:
        show_json({"path": str(blueprint.folder)})
        return
    show(f"The blueprint is in {blueprint.folder}. There:")
    show("  batchyard local up          runs its teams and quotas on this machine")
    show("  batchyard plan --offline    plans the cloud stages, with no account")
    show("To deploy it, follow docs/google-cloud.md.")


def export(as_json: AsJson = False) -> None:
    """Regenerate the Kueue manifests and the notebooks' wheel.

    The manifests come from stage 3, and are written to manifests/kueue-resources.yaml.
    """
    from batchyard.blueprint.tree import Blueprint
    from batchyard.blueprint.wheel import write_wheel
    from batchyard.local.tenancy import queue_export
    from batchyard_jobs.store.atomic import write_atomically

    blueprint = Blueprint.here()
    write_atomically(blueprint.queue_export, queue_export(blueprint, progress=Reporter()))
    wheel = write_wheel(blueprint.workbench_files) if blueprint.workbench_files.is_dir() else None
    if as_json:
        show_json({"path": str(blueprint.queue_export), "wheel": wheel and str(wheel)})
    else:
        for path in filter(None, (blueprint.queue_export, wheel)):
            show(f"Wrote {path}.")


def which(
    name: Annotated[
        str,
        typer.Argument(metavar="PROGRAM", help="The program's name, such as terraform or kubectl."),
    ],
    as_json: AsJson = False,
) -> None:
    """Print the path of a pinned program. Downloads it first if necessary."""
    from batchyard.programs.cache import ProgramCache
    from batchyard.programs.catalogue import program_named

    program = program_named(name)
    path = ProgramCache(progress=Reporter()).ensure([program])[program]
    if as_json:
        show_json({"name": name, "path": str(path)})
    else:
        print(path)
