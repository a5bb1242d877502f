"""`batchyard accelerators list`."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from batchyard.cli.common.options import AsJson, Context, Env, Kubeconfig, TeamFilter, connected
from batchyard.cli.common.output import Reporter, show_json, show_table, tell

if TYPE_CHECKING:
    from batchyard.teams.accelerator import Accelerator


def list_accelerators(
    team: TeamFilter = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    env: Env = None,
    as_json: AsJson = False,
) -> None:
    """List the accelerators in the blueprint's catalogue.

    With --team, --kubeconfig, --context or --env, list those that the cluster offers instead.
    """
    from batchyard.accelerators.planned import planned_catalogue
    from batchyard.blueprint.tree import Blueprint

    if any((team, kubeconfig, context, env)):
        entries = connected(team, kubeconfig, context, env).accelerators()
        with_quota = set(entries)
    else:
        blueprint = Blueprint.here_or_packaged()
        catalogue = planned_catalogue(blueprint, progress=Reporter())
        entries, with_quota = catalogue.entries, catalogue.with_quota
    if as_json:
        documents = [asdict(it) | {"has_quota": it.name in with_quota} for it in entries.values()]
        show_json({"accelerators": documents})
        return
    headings = ("NAME", "QUOTA", "RESOURCE", "PER NODE", "NICS", "DESCRIPTION")
    show_table([headings, *(_row(it, it.name in with_quota) for it in entries.values())], right=[3])
    if with_quota != set(entries):
        tell("To use one that has no quota, give it one in 3-fleetscope/terraform.tfvars.")


def _row(it: "Accelerator", has_quota: bool) -> tuple[str, ...]:
    nics = f"{it.nics.count} {it.nics.device_class}" if it.nics else "none"
    quota = "yes" if has_quota else "no"
    return it.name, quota, it.resource, str(it.per_node), nics, it.description
