"""Finding and listing teams' Jobs."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from batchyard.jobs.job import Job
from batchyard.jobs.kinds import KINDS
from batchyard.jobs.names import check_job_name
from batchyard.jobs.status.job_status import JobStatus, job_status, oldest_first
from batchyard.jobs.status.parts import JOBS, OneJob, PartsByJob
from batchyard.kube.api import ApiError
from batchyard.teams.team import Team
from batchyard_jobs.errors import InputError

_Result = TypeVar("_Result")


def _jobs_named(name: str, teams: list[Team]) -> list[Job]:
    check_job_name(name)

    def named_in(team: Team) -> list[Job]:
        return [
            Job(team, name, body["metadata"]["uid"], kind)
            for collection, kind in JOBS.items()
            for body in collection.bodies(team, OneJob(name, "", kind))
        ]

    return [job for _, jobs in _where_allowed(teams, named_in) for job in jobs]


def find_job(name: str, teams: list[Team]) -> Job:
    if (job := job_named(name, teams)) is None:
        owner = f"{teams[0].name} has" if len(teams) == 1 else "There is"
        raise InputError(f"{owner} no job named {name}.", hint="`batchyard jobs` lists them.")
    return job


def job_named(name: str, teams: list[Team]) -> Job | None:
    found = _jobs_named(name, teams)
    if len(found) > 1 and len({job.team.name for job in found}) == 1:
        raise InputError(
            f"{name} names a {' and a '.join(job.kind.KIND for job in found)}.",
            hint="Delete one of them with kubectl.",
        )
    if len(found) > 1:
        raise InputError(
            f"These teams each have a job named {name}: {', '.join(j.team.name for j in found)}.",
            hint="Choose one with `team=`.",
        )
    return found[0] if found else None


def list_jobs(teams: list[Team]) -> list[JobStatus]:
    return oldest_first(
        job_status(team.name, parts)
        for team, by_job in _where_allowed(teams, PartsByJob.read)
        for uid in by_job.uids(*JOBS)
        if (parts := by_job.of(uid))
    )


def statuses_of(jobs: list[Job]) -> list[JobStatus]:
    if len(jobs) == 1:
        return [jobs[0].status()]
    teams = {job.team.name: job.team for job in jobs}
    listed = {status.uid: status for status in list_jobs(list(teams.values()))}
    return [listed[job.uid] for job in jobs if job.uid in listed]


def visible_teams(teams: list[Team]) -> list[Team]:
    asked = _where_allowed(
        teams, lambda team: team.api.get(KINDS[0].path(team.namespace), limit="1")
    )
    return [team for team, _ in asked]


def _where_allowed(
    teams: list[Team], read: Callable[[Team], _Result]
) -> Iterator[tuple[Team, _Result]]:
    """Passes over teams that the credentials cannot see, unless that is all of them."""
    refusals = []
    for team in teams:
        try:
            yield team, read(team)
        except ApiError as error:
            if error.status != 403:
                raise
            refusals.append(error)
    if refusals and len(refusals) == len(teams):
        raise refusals[0]
