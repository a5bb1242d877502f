"""A blueprint's catalogue, from a plan of stage 3 that needs no cluster."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from batchyard.blueprint.tree import FLEETSCOPE, Blueprint
from batchyard.kube.api import Object
from batchyard.local.tenancy import ENV, plan_without_cluster
from batchyard.reporting.progress import SILENT, Progress
from batchyard.teams.accelerator import Accelerator


@dataclass(frozen=True, kw_only=True)
class PlannedCatalogue:
    entries: dict[str, Accelerator]
    # Each entry's ResourceFlavor, ComputeClass and claim templates.
    objects: dict[str, list[Object]]
    with_quota: set[str]
    # Those that GKE makes only from a reservation, and that name none.
    unreserved: set[str]
    # Team to its namespace, local_queue and cluster_queue.
    teams: dict[str, dict[str, str]]


def planned_files(blueprint: Blueprint) -> list[Path]:
    """What Terraform may read of stage 3. Modules read YAML too, and roots only their own code."""
    return [
        path
        for name, path in blueprint.files([FLEETSCOPE])
        if "modules" in name.parts or {".tf", ".tfvars"} & set(name.suffixes)
    ]


def planned_catalogue(
    blueprint: Blueprint,
    *,
    env: str | None = None,
    reservation: tuple[str, str] | None = None,
    progress: Progress = SILENT,
) -> PlannedCatalogue:
    """`reservation` is an entry's name, and what takes the place of its own reservation."""
    planned = partial(plan_without_cluster, blueprint, env=env or ENV, progress=progress)
    plan = planned()
    entries = [it["entry"] for it in plan.output("accelerators").values()]
    if reservation and reservation[0] in [it["name"] for it in entries if it["compute_class"]]:
        name, text = reservation
        changes = plan.document["variables"]["accelerators"]["value"] or {}
        changes[name] = (changes.get(name) or {}) | {"reservation": text}
        if "/" in text:
            changes[name].pop("reservation_project", None)
        plan = planned(instead={"accelerators": changes})
    found = plan.output("accelerators")
    return PlannedCatalogue(
        entries={name: Accelerator.from_document(it["entry"]) for name, it in found.items()},
        objects={name: it["objects"] for name, it in found.items()},
        with_quota={name for name, it in found.items() if it["has_quota"]},
        unreserved={name for name, it in found.items() if it["lacks_reservation"]},
        teams=plan.output("teams"),
    )
