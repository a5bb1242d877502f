"""The objects that together tell where a Job stands, and how to ask for them."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from batchyard.kube.api import KUEUE_VERSION, Object, path_of
from batchyard.teams.team import Team

WORKLOAD_OWNER = "kueue.x-k8s.io/job-uid"
POD_OWNER = "batch.kubernetes.io/controller-uid"


@dataclass(frozen=True)
class Kind:
    api_version: str
    plural: str
    job_uid: Callable[[Object], str]
    # The label that holds the Job's uid.
    label: str = ""
    fields: str = ""
    # The field that narrows a listing to one Job.
    job_field: str = ""

    def path(self, team: Team) -> str:
        return path_of(self.api_version, self.plural, team.namespace)

    def selectors(self, only: tuple[str, str] | None) -> dict[str, str]:
        """`only` is one Job's name and uid."""
        label, fields = self.label, [self.fields]
        if only and label:
            label += f"={only[1]}"
        elif only:
            fields.append(self.job_field.format(name=only[0], uid=only[1]))
        return {"labelSelector": label, "fieldSelector": ",".join(filter(None, fields))}


JOBS = Kind("batch/v1", "jobs", lambda it: it["metadata"]["uid"], job_field="metadata.name={name}")
WORKLOADS = Kind(
    KUEUE_VERSION, "workloads", lambda it: it["metadata"]["labels"][WORKLOAD_OWNER], WORKLOAD_OWNER
)
# The Job's status tells all about the pods that succeeded, which may be thousands.
PODS = Kind(
    "v1",
    "pods",
    lambda it: it["metadata"]["labels"][POD_OWNER],
    POD_OWNER,
    fields="status.phase!=Succeeded",
)
# When the cluster refuses a Job's pods, only an event says so.
REFUSALS = Kind(
    "v1",
    "events",
    lambda it: it["involvedObject"].get("uid", ""),
    fields="reason=FailedCreate",
    job_field="involvedObject.uid={uid}",
)
KINDS = (JOBS, WORKLOADS, PODS, REFUSALS)


@dataclass(frozen=True)
class JobParts:
    job: Object
    # Empty if Kueue has made none.
    workload: Object
    pods: list[Object]
    refusal: str


class PartsByJob:
    def __init__(self) -> None:
        self._objects: dict[Kind, dict[str, dict[str, Object]]] = {
            kind: defaultdict(dict) for kind in KINDS
        }

    @classmethod
    def read(cls, team: Team, only: tuple[str, str] | None = None) -> "PartsByJob":
        parts = cls()
        for kind in KINDS:
            for page in team.api.pages(kind.path(team), **kind.selectors(only)):
                for body in page["items"]:
                    parts.put(kind, body)
        return parts

    def uids(self, kind: Kind = JOBS) -> list[str]:
        """Of the Jobs that have an object of this kind."""
        return list(self._objects[kind])

    def put(self, kind: Kind, body: Object) -> None:
        # Most of an object's size, and never read.
        body["metadata"].pop("managedFields", None)
        body.get("spec", {}).pop("podSets", None)
        self._objects[kind][kind.job_uid(body)][body["metadata"]["uid"]] = body

    def remove(self, kind: Kind, body: Object) -> None:
        uid = kind.job_uid(body)
        self._objects[kind][uid].pop(body["metadata"]["uid"], None)
        if not self._objects[kind][uid]:
            del self._objects[kind][uid]

    def clear(self, kind: Kind) -> None:
        self._objects[kind].clear()

    def of(self, uid: str) -> JobParts | None:
        jobs, workloads, pods, refusals = (
            list(self._objects[kind].get(uid, {}).values()) for kind in KINDS
        )
        if not jobs:
            return None
        refusal = refusals[-1]["message"] if refusals else ""
        return JobParts(jobs[0], workloads[-1] if workloads else {}, pods, refusal)
