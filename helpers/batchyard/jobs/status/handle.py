"""Which Job is meant, and reading it from the cluster."""

from dataclasses import dataclass, field

from batchyard.jobs.status.job_status import JobStatus, job_status
from batchyard.jobs.status.parts import POD_OWNER, JobParts, PartsByJob
from batchyard.kube.api import Object, path_of
from batchyard.teams.team import Team
from batchyard_jobs.errors import BatchyardError


class JobGoneError(BatchyardError):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"The job {name} was cancelled, or has been cleaned up after its end.",
            hint="Its results, if it has any, are in the team's store. Or submit it again.",
        )


@dataclass(frozen=True)
class JobHandle:
    team: Team = field(repr=False)
    name: str
    uid: str

    @property
    def path(self) -> str:
        return path_of("batch/v1", "jobs", self.team.namespace, self.name)

    def find(self) -> Object | None:
        """None once it is gone, also if another Job has its name by now."""
        body = self.team.api.find(self.path)
        return body if body and body["metadata"]["uid"] == self.uid else None

    def status(self) -> JobStatus:
        return job_status(self.team.name, self.parts())

    def pods(self) -> list[Object]:
        path = path_of("v1", "pods", self.team.namespace)
        return self.team.api.items(path, labelSelector=f"{POD_OWNER}={self.uid}")

    def parts(self) -> JobParts:
        parts = PartsByJob.read(self.team, (self.name, self.uid)).of(self.uid)
        if parts is None:
            raise JobGoneError(self.name)
        return parts
