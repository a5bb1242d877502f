"""Submitting, listing and cancelling a team's Jobs."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from batchyard import BatchyardError, InputError
from batchyard.cluster.api import KUEUE_VERSION, ApiError, Object, path_of
from batchyard.cluster.job_request import JobRequest, check_job_name, job_manifest
from batchyard.cluster.job_status import JobState, JobStatus, job_status
from batchyard.cluster.teams import Team
from batchyard.waiting import wait_until

POLL_SECONDS = 0.3
_WORKLOAD_OWNER = "kueue.x-k8s.io/job-uid"
_POD_OWNER = "batch.kubernetes.io/controller-uid"
# Beyond the pods' own grace period.
_CANCEL_SECONDS = 30


@dataclass(frozen=True)
class Job:
    team: Team
    name: str
    uid: str

    @property
    def path(self) -> str:
        return path_of("batch/v1", "jobs", self.team.namespace, self.name)

    @property
    def submission(self) -> str:
        """Says which queue and cluster got it."""
        team = self.team
        return f"{team.name}/{self.name}: submitted to {team.local_queue} at {team.api.server}"

    def pods(self) -> list[Object]:
        return _pods(self.team, f"{_POD_OWNER}={self.uid}")

    def status(self) -> JobStatus:
        body = self._body()
        if body is None:
            raise BatchyardError(
                f"The job {self.name} was cancelled.", hint="Submit it again if it should run."
            )
        workloads = _workloads(self.team, f"{_WORKLOAD_OWNER}={self.uid}")
        return _status(self.team, body, workloads, self.pods())

    def cancel(self) -> None:
        """Delete it, and return once its pods are gone."""
        grace = max(
            (pod["spec"]["terminationGracePeriodSeconds"] for pod in self.pods()), default=0
        )
        self.team.api.delete(
            self.path, propagationPolicy="Background", preconditions={"uid": self.uid}
        )
        seconds = grace + _CANCEL_SECONDS
        if not wait_until(lambda: not self.pods(), seconds=seconds, interval=POLL_SECONDS):
            raise BatchyardError(
                f"The job {self.name} is deleted, but its pods are still there after {seconds} s.",
                hint="Check that their node is up. They go once it is.",
            )

    def _body(self) -> Object | None:
        body = self.team.api.find(self.path)
        return body if body and body["metadata"]["uid"] == self.uid else None


def submit(request: JobRequest, team: Team) -> Job:
    return create_job(job_manifest(request, team), team)


def create_job(manifest: Object, team: Team, *, dry_run: bool = False) -> Job:
    query = {"dryRun": "All"} if dry_run else {}
    try:
        created = team.api.create(path_of("batch/v1", "jobs", team.namespace), manifest, **query)
    except ApiError as error:
        if error.status != 409 or "name" not in manifest["metadata"]:
            raise
        name = manifest["metadata"]["name"]
        raise InputError(
            f"{team.name} already has a job named {name}.",
            hint=f"Choose another name, or remove that job with `batchyard cancel {name}`.",
        ) from error
    return Job(team, created["metadata"]["name"], created["metadata"]["uid"])


def find_job(name: str, teams: list[Team]) -> Job:
    check_job_name(name)
    found = [
        Job(team, name, body["metadata"]["uid"])
        for team, bodies in _jobs_by_team(teams, fieldSelector=f"metadata.name={name}")
        for body in bodies
    ]
    if not found:
        owner = f"{teams[0].name} has" if len(teams) == 1 else "There is"
        raise InputError(f"{owner} no job named {name}.", hint="`batchyard jobs` lists them.")
    if len(found) > 1:
        raise InputError(
            f"These teams each have a job named {name}: {', '.join(j.team.name for j in found)}.",
            hint="Choose one with --team.",
        )
    return found[0]


def list_jobs(teams: list[Team]) -> list[JobStatus]:
    """Oldest first."""
    statuses = []
    for team, jobs in _jobs_by_team(teams):
        workloads = _by_label(_workloads(team, _WORKLOAD_OWNER), _WORKLOAD_OWNER)
        pods = _by_label(_pods(team, _POD_OWNER), _POD_OWNER)
        for job in jobs:
            uid = job["metadata"]["uid"]
            statuses.append(_status(team, job, workloads[uid], pods[uid]))
    return sorted(statuses, key=lambda status: (status.created, status.name))


def _status(team: Team, job: Object, workloads: list[Object], pods: list[Object]) -> JobStatus:
    status = job_status(team.name, job, workloads[0] if workloads else {}, pods)
    if status.state is not JobState.STARTING or pods:
        return status
    # When the cluster refuses a Job's pods, only an event says so.
    selector = f"involvedObject.uid={job['metadata']['uid']},reason=FailedCreate"
    events = team.api.items(path_of("v1", "events", team.namespace), fieldSelector=selector)
    return replace(status, message=events[0]["message"]) if events else status


def _jobs_by_team(teams: list[Team], **query: str) -> list[tuple[Team, list[Object]]]:
    """Passes over teams that the credentials cannot see, unless that is all of them."""
    visible, refusals = [], []
    for team in teams:
        try:
            visible.append(
                (team, team.api.items(path_of("batch/v1", "jobs", team.namespace), **query))
            )
        except ApiError as error:
            if error.status != 403:
                raise
            refusals.append(error)
    if refusals and not visible:
        raise refusals[0]
    return visible


def _pods(team: Team, selector: str) -> list[Object]:
    return team.api.items(path_of("v1", "pods", team.namespace), labelSelector=selector)


def _workloads(team: Team, selector: str) -> list[Object]:
    path = path_of(KUEUE_VERSION, "workloads", team.namespace)
    return team.api.items(path, labelSelector=selector)


def _by_label(objects: Iterable[Object], label: str) -> dict[str, list[Object]]:
    groups = defaultdict(list)
    for body in objects:
        groups[body["metadata"]["labels"][label]].append(body)
    return groups
