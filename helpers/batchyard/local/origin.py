"""Which blueprint `local up` applies, and what it may remove."""

from pathlib import Path

from batchyard.blueprint.tree import Blueprint
from batchyard.jobs.listing import list_jobs
from batchyard.kube.api import Api
from batchyard.local.state import State
from batchyard.reporting.progress import Progress
from batchyard.reporting.wording import counted
from batchyard.teams.team import teams_of
from batchyard.terraform.runner import Plan
from batchyard_jobs.errors import InputError

_MOST_NAMES = 20
_ALLOW = "run `batchyard local up --allow-removal`"


def blueprint_to_apply(
    nearby: Blueprint | None, state: State, *, allow_removal: bool, progress: Progress
) -> Blueprint | None:
    """The one around the user, or else the platform's last. None is the packaged one."""
    if state.blueprint is None or state.is_packaged:
        return nearby
    last = Blueprint(Path(state.blueprint))
    # A clone of batchyard holds the packaged one, and `make demo` runs there.
    is_meant = nearby is not None and (allow_removal or nearby != Blueprint.packaged())
    if is_meant or nearby == last:
        return nearby
    if Blueprint.around(last.folder) == last:
        progress.note(f"The platform keeps to its blueprint, {last.folder}.")
        return last
    if allow_removal:
        return None
    raise InputError(
        f"The platform was set up from {last.folder}, which is no longer a blueprint.",
        hint=f"Run this from where it is now. For the packaged teams and quotas, {_ALLOW}.",
    )


def refuse_losses(plan: Plan, api: Api, state: State, source: Blueprint) -> None:
    """A renamed team, or the wrong folder, must cost nobody their jobs."""
    teams = teams_of(api)
    removed = sorted({team.name for team in teams} - set(plan.output("teams")))
    is_other = state.blueprint not in (None, str(source.folder))
    is_switch = is_other and not (state.is_packaged and source == Blueprint.packaged())
    if not (removed or is_switch):
        return
    live = [job for job in list_jobs(teams) if not job.has_ended]
    setting = f"The platform was set up from {state.blueprint}. " if is_switch else ""
    if lost := [f"{job.team}/{job.name}" for job in live if job.team in removed]:
        raise InputError(
            f"{setting}Applying {source.tfvars} would remove {', '.join(removed)}, with "
            f"{_listed(lost)}.",
            hint=f"Restore the name, or wait until they end. To delete them, {_ALLOW}.",
        )
    hint = f"Run this from the first folder, or {_ALLOW}."
    if is_switch and removed:
        raise InputError(
            f"{setting}Applying {source.folder} instead would remove {', '.join(removed)} and "
            "their jobs.",
            hint=hint,
        )
    if is_switch and live and any(map(_changes_a_queue, plan.changes)):
        raise InputError(
            f"{setting}Applying {source.folder} instead would change the quotas of "
            f"{_listed([f'{job.team}/{job.name}' for job in live])}.",
            hint=hint,
        )


def _changes_a_queue(change: dict[str, str]) -> bool:
    return change["name"] == "cluster_queue"


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return f"{counted(len(names), 'unfinished job')}: {', '.join(names[:_MOST_NAMES])}{more}"
