"""What a job wrote to $BATCHYARD_OUTPUT."""

from dataclasses import dataclass
from pathlib import Path

from batchyard.files.transfer import download
from batchyard.jobs.folders import OUTPUTS, output_of
from batchyard.jobs.listing import job_named, visible_teams
from batchyard.jobs.status.handle import JobGoneError, JobHandle
from batchyard.reporting.progress import SILENT, Progress
from batchyard.teams.team import Team
from batchyard_jobs.errors import InputError
from batchyard_jobs.store import Store, is_url


@dataclass(frozen=True)
class Results:
    name: str
    team: str
    location: str
    # Each file's path to its size in bytes.
    files: dict[str, int]

    def copy_to(self, folder: str | Path, *, progress: Progress = SILENT) -> None:
        """It replaces files of the same names there, and leaves the others."""
        if is_url(folder):
            raise InputError(f"{folder} is not a folder here.", hint="Give a path on this machine.")
        Store(folder).require_writable()
        Path(folder).mkdir(parents=True, exist_ok=True)
        with progress.step(f"Copying the results of {self.name} to {folder}"):
            download(Store(self.location), self.files, Path(folder), progress)


def results_of(job: JobHandle) -> Results:
    job.refuse_schedule()
    place = job.team.results_store.within(f"{OUTPUTS}/{job.name}")
    if found := job.find():
        if (output := output_of(found)) is None:
            raise InputError(
                f"The job {job.name} has no output folder.",
                hint="Only jobs from `batchyard submit` have one. `risk run` and `train` print "
                "where their own results are.",
            )
        return _results(job.name, job.team, job.team.results_store.within(output))
    for folder in place.folders():
        if folder.endswith(job.uid):
            return _results(job.name, job.team, place.within(folder))
    raise JobGoneError(job.name)


def find_results(name: str, teams: list[Team]) -> Results:
    """Of the job of that name, or if it is gone, of the last one that ran."""
    if job := job_named(name, teams):
        return results_of(job)
    places = [(it, it.results_store.within(f"{OUTPUTS}/{name}")) for it in visible_teams(teams)]
    found = [(team, place.within(runs[-1])) for team, place in places if (runs := place.folders())]
    if not found:
        raise InputError(
            f"There is no job named {name}, and no results of one.",
            hint="`batchyard jobs` lists the jobs.",
        )
    if len(found) > 1:
        raise InputError(
            f"These teams each have results of {name}: {', '.join(it.name for it, _ in found)}.",
            hint="Choose one with `team=`.",
        )
    return _results(name, *found[0])


def _results(name: str, team: Team, store: Store) -> Results:
    return Results(name, team.name, store.locate(), store.sizes())
