"""Which Job is meant, and reading it from the cluster."""

from dataclasses import dataclass, field

from batchyard.jobs.kinds.job_object import JobObject
from batchyard.jobs.status.job_status import JobStatus, job_status
from batchyard.jobs.status.parts import JobParts, OneJob, PartsByJob
from batchyard.kube.api import Object, path_of
from batchyard.teams.team import Team
from batchyard_jobs.errors import BatchyardError, InputError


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
    kind: type[JobObject] = field(repr=False)

    @property
    def path(self) -> str:
        return self.kind.path(self.team.namespace, self.name)

    @property
    def identity(self) -> OneJob:
        return OneJob(self.name, self.uid, self.kind)

    def refuse_schedule(self) -> None:
        if self.kind.IS_SCHEDULE:
            raise InputError(
                f"{self.name} is a schedule, and each of its runs is a job of its own.",
                hint=f"Name a run. `batchyard jobs` lists them as {self.name}-NUMBER.",
            )

    def find(self) -> JobObject | None:
        """None once it is gone, also if another Job has its name by now."""
        body = self.team.api.find(self.path)
        return self.kind(body) if body and body["metadata"]["uid"] == self.uid else None

    def status(self) -> JobStatus:
        return job_status(self.team.name, self.parts())

    def pods(self) -> list[Object]:
        path = path_of("v1", "pods", self.team.namespace)
        return self.team.api.items(path, labelSelector=f"{self.kind.POD_OWNER_LABEL}={self.uid}")

    def parts(self) -> JobParts:
        parts = PartsByJob.read(self.team, self.identity).of(self.uid)
        if parts is None:
            raise JobGoneError(self.name)
        return parts
