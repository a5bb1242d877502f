"""The objects that together tell where a Job stands, and how to ask for them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from batchyard.jobs.kinds import KINDS
from batchyard.jobs.kinds.job_object import JobObject
from batchyard.jobs.kinds.job_set import JobSet
from batchyard.kube.api import KUEUE_VERSION, ApiError, Object, path_of
from batchyard.teams.team import Team

WORKLOAD_OWNER = "kueue.x-k8s.io/job-uid"


class OneJob(NamedTuple):
    name: str
    uid: str
    kind: type[JobObject]


@dataclass(frozen=True)
class Collection:
    api_version: str
    plural: str
    job_uid: Callable[[Object], str]
    labels: str = ""
    fields: str = ""
    # The field that narrows a listing to one job. Without one, `labels` holds the job's uid.
    job_field: str = ""
    # A cluster may lack it, and older rules give a team no right to it.
    is_optional: bool = False

    def path(self, team: Team) -> str:
        return path_of(self.api_version, self.plural, team.namespace)

    def selectors(self, only: OneJob | None) -> dict[str, str]:
        labels, fields = self.labels, [self.fields]
        if only and self.job_field:
            fields.append(self.job_field.format(name=only.name, uid=only.uid))
        elif only:
            labels += f"={only.uid}"
        return {"labelSelector": labels, "fieldSelector": ",".join(filter(None, fields))}

    def is_served(self, team: Team) -> bool:
        try:
            return not self.is_optional or bool(team.api.get(self.path(team), limit="1"))
        except ApiError as error:
            if error.status not in (403, 404):
                raise
            return False

    def bodies(self, team: Team, only: OneJob | None = None) -> Iterator[Object]:
        if self.is_served(team):
            for page in team.api.pages(self.path(team), **self.selectors(only)):
                yield from page["items"]


def _label_reader(label: str) -> Callable[[Object], str]:
    return lambda it: str(it["metadata"]["labels"][label])


JOBS = {
    Collection(
        kind.API_VERSION,
        kind.PLURAL,
        lambda it: it["metadata"]["uid"],
        kind.SELECTOR,
        job_field="metadata.name={name}",
        is_optional=kind.IS_OPTIONAL,
    ): kind
    for kind in KINDS
}
JOB_SETS = next(collection for collection, kind in JOBS.items() if kind is JobSet)
WORKLOADS = Collection(KUEUE_VERSION, "workloads", _label_reader(WORKLOAD_OWNER), WORKLOAD_OWNER)
# A job's status tells all about the pods that succeeded, which may be thousands.
PODS = [
    Collection("v1", "pods", _label_reader(label), label, fields="status.phase!=Succeeded")
    for label in dict.fromkeys(kind.POD_OWNER_LABEL for kind in KINDS)
]
# When the cluster refuses a Job's pods, only an event says so.
REFUSALS = Collection(
    "v1",
    "events",
    lambda it: it["involvedObject"].get("uid", ""),
    fields="reason=FailedCreate",
    job_field="involvedObject.uid={uid}",
)
COLLECTIONS = (*JOBS, WORKLOADS, *PODS, REFUSALS)


def collections_of(only: OneJob | None) -> tuple[Collection, ...]:
    if only is None:
        return COLLECTIONS
    jobs = [collection for collection, kind in JOBS.items() if kind is only.kind]
    pods = [collection for collection in PODS if collection.labels == only.kind.POD_OWNER_LABEL]
    return (*jobs, WORKLOADS, *pods, REFUSALS)


@dataclass(frozen=True)
class JobParts:
    job: JobObject
    # Empty if Kueue has made none.
    workload: Object
    pods: list[Object]
    refusal: str


class PartsByJob:
    def __init__(self) -> None:
        self._objects: dict[Collection, dict[str, dict[str, Object]]] = {
            collection: defaultdict(dict) for collection in COLLECTIONS
        }

    @classmethod
    def read(cls, team: Team, only: OneJob | None = None) -> "PartsByJob":
        parts = cls()
        for collection in collections_of(only):
            for body in collection.bodies(team, only):
                parts.put(collection, body)
        return parts

    def uids(self, *collections: Collection) -> list[str]:
        """Of the jobs that have an object in these collections."""
        return [uid for collection in collections for uid in self._objects[collection]]

    def put(self, collection: Collection, body: Object) -> None:
        # Most of an object's size, and never read.
        body["metadata"].pop("managedFields", None)
        body.get("spec", {}).pop("podSets", None)
        self._objects[collection][collection.job_uid(body)][body["metadata"]["uid"]] = body

    def remove(self, collection: Collection, body: Object) -> None:
        uid = collection.job_uid(body)
        self._objects[collection][uid].pop(body["metadata"]["uid"], None)
        if not self._objects[collection][uid]:
            del self._objects[collection][uid]

    def clear(self, collection: Collection) -> None:
        self._objects[collection].clear()

    def of(self, uid: str) -> JobParts | None:
        def bodies(collection: Collection) -> list[Object]:
            return list(self._objects[collection].get(uid, {}).values())

        jobs = [kind(body) for collection, kind in JOBS.items() for body in bodies(collection)]
        workloads, refusals = bodies(WORKLOADS), bodies(REFUSALS)
        pods = [pod for collection in PODS for pod in bodies(collection)]
        if not jobs:
            return None
        refusal = refusals[-1]["message"] if refusals else ""
        return JobParts(jobs[0], workloads[-1] if workloads else {}, pods, refusal)
