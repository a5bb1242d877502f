"""What submitting, status, logs, why and cancel need to know of a job, whatever its kind."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from batchyard.kube.api import Object, condition_of, has_condition, path_of
from batchyard.kube.pods import containers_of
from batchyard_jobs.errors import InputError

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
PRIORITY_LABEL = "kueue.x-k8s.io/priority-class"


@dataclass(frozen=True)
class Counts:
    """The fields of `JobStatus` that count a job's pods."""

    completions: int
    succeeded: int
    failed: int
    succeeded_indexes: str
    failed_indexes: str
    restarts: int = 0


@dataclass(frozen=True)
class JobObject(ABC):
    body: Object

    API_VERSION: ClassVar[str]
    KIND: ClassVar[str]
    PLURAL: ClassVar[str]
    # The label of its pods that holds its uid.
    POD_OWNER_LABEL: ClassVar[str]
    # The one that holds its name.
    POD_NAME_LABEL: ClassVar[str]
    # The path to its pod templates in a manifest. A star stands for each item of a list.
    TEMPLATE: ClassVar[str]
    # Leaves out of a listing those that are part of another job.
    SELECTOR: ClassVar[str] = ""
    # Whether a cluster may lack this kind.
    IS_OPTIONAL: ClassVar[bool] = False
    # Whether it only creates other jobs.
    IS_SCHEDULE: ClassVar[bool] = False

    @classmethod
    def of(cls, metadata: Object, spec: Object) -> Self:
        return cls(
            {"apiVersion": cls.API_VERSION, "kind": cls.KIND, "metadata": metadata, "spec": spec}
        )

    @classmethod
    def path(cls, namespace: str, *name: str) -> str:
        return path_of(cls.API_VERSION, cls.PLURAL, namespace, *name)

    @property
    def metadata(self) -> Object:
        metadata: Object = self.body["metadata"]
        return metadata

    @property
    def queue_metadata(self) -> Object:
        """Where Kueue reads its queue and its priority."""
        return self.metadata

    @property
    def annotations(self) -> dict[str, str]:
        return dict(self.queue_metadata.get("annotations", {}))

    def annotate(self, annotations: dict[str, str]) -> None:
        self.queue_metadata.setdefault("annotations", {}).update(annotations)

    @property
    def spec(self) -> Object:
        spec: Object = self.body["spec"]
        return spec

    @property
    def templates(self) -> list[Object]:
        found: list[Any] = [self.body]
        for key in self.TEMPLATE.split("."):
            found = [it for holder in found for it in (holder if key == "*" else [holder[key]])]
        return found

    @property
    def pod_spec(self) -> Object:
        """Of its first kind of pod."""
        spec: Object = self.templates[0]["spec"]
        return spec

    def label_of(self, pod: str, index: int | None) -> str:
        """What tells this pod's lines from the others' in a log."""
        return pod if index is None else str(index)

    def prepare_for_queue(self, *, ttl: int, replace_ttl: bool) -> None:
        """Suspend it for Kueue, and have it removed `ttl` seconds after its end."""
        self.spec["suspend"] = True
        if replace_ttl or "ttlSecondsAfterFinished" not in self.spec:
            self.spec["ttlSecondsAfterFinished"] = ttl

    def require_container(self, name: str | None) -> None:
        containers = [it for template in self.templates for it in containers_of(template["spec"])]
        names = list(dict.fromkeys(each["name"] for each in containers))
        if name is not None and name not in names:
            raise InputError(
                f"The job {self.metadata['name']} has no container {name!r}.",
                hint=f"Use one of: {', '.join(names)}.",
            )

    @abstractmethod
    def require_index(self, index: int | None) -> None:
        """Raise unless `index` is None or names one of its pods."""

    @property
    @abstractmethod
    def counts(self) -> Counts: ...

    @property
    @abstractmethod
    def fewest_pods(self) -> list[int]:
        """For each template, those that Kueue must find quota for, to admit it."""

    @property
    @abstractmethod
    def wanted_pods(self) -> int:
        """That should exist now, if it is admitted."""

    @property
    @abstractmethod
    def has_several_pods(self) -> bool: ...

    @property
    @abstractmethod
    def has_ready_pods(self) -> bool: ...

    @property
    def is_suspended(self) -> bool:
        return bool(self.spec.get("suspend"))

    @property
    @abstractmethod
    def has_succeeded(self) -> bool: ...

    @property
    def failure(self) -> Object:
        """The condition that says why it has failed. Empty if it has not."""
        return condition_of(self.body, "Failed") if has_condition(self.body, "Failed") else {}


def variable_from(name: str, field: str) -> Object:
    return {"name": name, "valueFrom": {"fieldRef": {"fieldPath": field}}}


def variable_from_label(name: str, label: str) -> Object:
    return variable_from(name, f"metadata.labels['{label}']")
