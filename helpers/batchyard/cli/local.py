"""`batchyard local`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from batchyard.cli.common.options import AsJson, command_group
from batchyard.cli.common.output import Reporter, show, show_json, show_table

app = command_group("Run Kubernetes and Kueue locally, with simulated nodes.")


@app.command()
def up(
    allow_removal: Annotated[
        bool,
        typer.Option(
            "--allow-removal",
            help="Continue even if this deletes a team's jobs or replaces another blueprint.",
        ),
    ] = False,
    jobset: Annotated[
        bool,
        typer.Option(
            "--jobset",
            help="Add JobSet's controller now, for kubectl. `submit` adds it when it is needed.",
        ),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Start the local platform, and apply teams and quotas.

    Teams and quotas come from the blueprint in the current folder. Outside a blueprint, they come
    from the one that was last applied, or else from the packaged one. Run this again after you
    edit 3-fleetscope/terraform.tfvars.
    """
    from batchyard.blueprint.tree import Blueprint
    from batchyard.local.layout import Layout
    from batchyard.local.platform import bring_up, enable_job_sets

    blueprint = Blueprint.around(Path.cwd())
    bring_up(Layout(), blueprint, allow_removal=allow_removal, progress=Reporter())
    if jobset:
        enable_job_sets(Layout(), progress=Reporter())
    status(as_json)
    if not as_json:
        show('\nFor kubectl and terraform, run: eval "$(batchyard local env)"')


@app.command()
def down(as_json: AsJson = False) -> None:
    """Stop the local platform and its pods. State and results are kept."""
    from batchyard.local.layout import Layout
    from batchyard.local.platform import bring_down

    layout = Layout()
    was_running = bring_down(layout, progress=Reporter())
    if as_json:
        show_json({"state": "down", "was_running": was_running, "home": str(layout.home)})
    elif was_running:
        show(f"The local platform is down. Its state stays in {layout.home}.")
    else:
        show("The local platform was already down.")


@app.command()
def status(as_json: AsJson = False) -> None:
    """Show the local platform's components, nodes and teams."""
    from batchyard.local.layout import Layout
    from batchyard.local.status import platform_status

    report = platform_status(Layout())
    if as_json:
        show_json(report)
    elif report["state"] == "down":
        show("The local platform is down. Start it with `batchyard local up`.")
    else:
        _show_running(report)


@app.command()
def env(
    team: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Sign in as a member of this team, instead of as the administrator.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print the environment variables for kubectl and terraform.

    Load them with `eval "$(batchyard local env)"`.
    """
    from batchyard.local.layout import Layout
    from batchyard.local.status import shell_variables

    variables = shell_variables(Layout(), team)
    if as_json:
        show_json(variables)
        return
    for name, value in variables.items():
        # Not through `show`: the shell needs each path exactly as it is.
        print(f"export {name}={shlex.quote(value)}")


@app.command()
def fetch(as_json: AsJson = False) -> None:
    """Download the platform's programs, so that `up` works offline."""
    from batchyard.local.platform import fetch_programs

    paths = {p.name: str(path) for p, path in fetch_programs(progress=Reporter()).items()}
    if as_json:
        show_json({"programs": paths})
    else:
        show_table(list(paths.items()))


def _show_running(report: dict[str, Any]) -> None:
    if report["state"] == "up":
        show(f"The local platform is up at {report['server']}, from {report['blueprint']}.")
    else:
        show("The local platform is degraded. `batchyard local up` starts what is missing.")
        for component in report["components"]:
            if not component["running"]:
                show(f"  {component['name']} is not running. Its log: {component['log']}")
    if report["nodes"]:
        show()
        show_table([("STAND-IN NODE", "READY", "ADVERTISES"), *map(_node_row, report["nodes"])])
    if report["teams"]:
        show()
        rows = [(team["name"], team["namespace"], team["local_queue"]) for team in report["teams"]]
        show_table([("TEAM", "NAMESPACE", "QUEUE"), *rows])


def _node_row(node: dict[str, Any]) -> tuple[str, str, str]:
    from batchyard.kube.resources import is_device

    amounts = [
        f"{amount} {resource}" + (" (spoofed)" if is_device(resource) else "")
        for resource, amount in node["capacity"].items()
        if resource not in ("pods", "ephemeral-storage")
    ]
    return node["name"], "yes" if node["ready"] else "no", ", ".join(amounts)
