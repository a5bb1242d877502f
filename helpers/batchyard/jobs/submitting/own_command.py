"""Submitting a user's own command: check all that can be checked, send the code, create the job."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from batchyard.jobs.folders import has_folders
from batchyard.jobs.job import Job
from batchyard.jobs.kinds.job_object import JobObject
from batchyard.jobs.listing import find_job
from batchyard.jobs.status.job_status import JobState, job_status
from batchyard.jobs.submitting.request import JobRequest
from batchyard.jobs.submitting.request_manifest import job_manifest
from batchyard.jobs.submitting.snapshot import snapshot_of
from batchyard.jobs.submitting.submission import Submission, check_all, create_all
from batchyard.reporting.progress import Progress
from batchyard.teams.secrets import require_secrets
from batchyard.teams.team import Team
from batchyard_jobs.errors import InputError

# A job that is removed sooner after its end could be gone before its success is seen.
_SHORTEST_TTL = 60


def submit_request(
    request: JobRequest,
    team: Team,
    *,
    dry_run: bool,
    progress: Progress,
    prepare_cluster: Callable[[list[Submission]], None],
) -> Job:
    if request.secrets:
        require_secrets(team, request.secrets)
    predecessor = _predecessor(request.after, team) if request.after else None
    with ExitStack() as stack:
        code = None
        if request.workdir is not None or request.requirements is not None:
            _require_folders(team)
            workdir, requirements = (
                None if it is None else Path(it) for it in (request.workdir, request.requirements)
            )
            words = list(map(str, request.command))
            code = stack.enter_context(snapshot_of(workdir, requirements, words, progress))
        manifest = job_manifest(
            request, team, code=code, predecessor=predecessor, with_folders=True
        )
        prepare_cluster(submissions := [Submission(manifest, team)])
        [checked] = check_all(submissions)
        if dry_run:
            return checked
        if code:
            code.store(team, progress)
    return create_all(submissions)[0]


def _require_folders(team: Team) -> None:
    if not has_folders(team):
        raise InputError(
            f"The pods of {team.name} cannot mount its stores, so no code can reach them.",
            hint="On GKE, apply this release's stage 5. Otherwise put the code in an `image=`.",
        )


def _predecessor(name: str, team: Team) -> JobObject:
    job = find_job(name, [team])
    job.refuse_schedule()
    parts = job.parts()
    state = job_status(team.name, parts).state
    if state is JobState.SUCCEEDED:
        return parts.job
    if state in (JobState.FAILED, JobState.CANCELLING):
        raise InputError(
            f"The job {name} is {state}, so a job that follows it would never run.",
            hint="Submit it again first, or leave out `after=`.",
        )
    if parts.job.spec.get("ttlSecondsAfterFinished", _SHORTEST_TTL) < _SHORTEST_TTL:
        raise InputError(
            f"The job {name} is removed too soon after its end for another to follow it.",
            hint=f"Submit it with `ttl={_SHORTEST_TTL}` or more.",
        )
    if not team.releases_followers:
        raise InputError(
            "This cluster has no controller that starts one job after another.",
            hint="Apply this release's stage 3. On a cluster with its own Kueue, run "
            f"`batchyard wait {name}`, and then submit.",
        )
    return parts.job
