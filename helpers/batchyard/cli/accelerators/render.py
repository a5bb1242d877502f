"""`batchyard accelerators render`."""

from pathlib import Path
from typing import Annotated

import typer

from batchyard.cli.common.options import AsJson, refuse_given
from batchyard.cli.common.output import Reporter, show, show_json, tell
from batchyard.files.overwriting import refuse_overwriting
from batchyard.reporting.wording import counted
from batchyard_jobs.errors import InputError


def render(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="The accelerator's name in the catalogue.")
    ],
    team: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Render only this team's objects. Default: all teams."),
    ] = None,
    env: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The environment whose namespaces to use. Default: development."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The file to write. Default: standard output."),
    ] = None,
    reservation: Annotated[
        str | None,
        typer.Option(
            metavar="URL|NAME", help="The Compute Engine reservation for the ComputeClass."
        ),
    ] = None,
    step: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="For Spyre, render only this step: operators, discovery, policy or profiles. "
            "Repeatable.",
        ),
    ] = None,
    installed: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OPERATOR",
            help="For Spyre, skip an operator that is already installed: cert-manager, nfd, "
            "secondary-scheduler or spyre. Repeatable.",
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(
            metavar="default|spyre",
            help="For Spyre, the policy's scheduler. Default: the catalogue's scheduler_name.",
        ),
    ] = None,
    mode: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="For Spyre, add an experimentalMode to the policy. Repeatable."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print the objects that a cluster needs for an accelerator, as YAML. Needs no cluster."""
    from batchyard.accelerators import rendering
    from batchyard.accelerators.planned import planned_catalogue, planned_files
    from batchyard.accelerators.spyre.requirements import SPYRE
    from batchyard.blueprint.tree import Blueprint
    from batchyard_jobs.store.atomic import write_atomically

    options = rendering.SpyreOptions(
        scheduler=scheduler, modes=mode or (), steps=step or (), installed=installed or ()
    )
    blueprint = Blueprint.here_or_packaged()
    if out is not None:
        _require_writable(out)
        refuse_overwriting([out], planned_files(blueprint))
    catalogue = planned_catalogue(
        blueprint,
        env=env,
        reservation=None if reservation is None else (name, reservation),
        progress=Reporter(),
    )
    entry = rendering.entry_named(name, catalogue.entries)
    if not entry.compute_class:
        why = f"goes into a ComputeClass, and {name} has none"
        refuse_given(why, hint="Leave it out.", reservation=reservation)
    if entry.operator == SPYRE:
        result = rendering.render_spyre(entry, catalogue.teams, options, team=team)
    else:
        given = {"scheduler": scheduler, "mode": mode, "step": step, "installed": installed}
        refuse_given(f"is for Spyre, and not for {name}", hint="Leave it out.", **given)
        result = rendering.render_planned(catalogue.objects[name], catalogue.teams, team=team)
    warnings = [*result.warnings, *rendering.catalogue_warnings(name, catalogue)]

    if out is not None:
        write_atomically(out.resolve(), result.as_yaml())
    if as_json:
        steps = [
            {"name": it.name, "when": it.when, "count": len(it.objects)} for it in result.steps
        ]
        show_json(
            {
                "accelerator": name,
                "path": out and str(out),
                "steps": steps,
                "objects": result.objects,
                "warnings": warnings,
            }
        )
    elif out is None:
        show(result.as_yaml().removesuffix("\n"))
    else:
        show(f"Wrote {counted(len(result.objects), 'object')} to {out}.")
    for warning in warnings:
        tell(f"Warning: {warning}")
    if len(result.steps) > 1 and not as_json:
        names = ", ".join(it.name for it in result.steps)
        tell(f"A new cluster cannot take these at once. Apply each --step in turn: {names}.")


def _require_writable(out: Path) -> None:
    from batchyard_jobs.store import Store

    if out.exists() and not out.is_file():
        raise InputError(f"--out {out} is not a file.", hint="Name one, or leave it out to print.")
    Store(out.resolve().parent).require_writable()
