"""What submitting, status, logs, why and cancel need to know of a job, whatever its kind."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from batchyard.kube.api import Object, path_of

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


@dataclass(frozen=True)
class JobObject(ABC):
    body: Object

    API_VERSION: ClassVar[str]
    KIND: ClassVar[str]
    PLURAL: ClassVar[str]
    # The label of its pods that holds its uid.
    POD_OWNER_LABEL: ClassVar[str]
    # The path to its pod template in a manifest.
    TEMPLATE: ClassVar[str]

    @classmethod
    def path(cls, namespace: str, *name: str) -> str:
        return path_of(cls.API_VERSION, cls.PLURAL, namespace, *name)

    @property
    def metadata(self) -> Object:
        metadata: Object = self.body["metadata"]
        return metadata

    @property
    def pod_spec(self) -> Object:
        template = self.body
        for key in self.TEMPLATE.split("."):
            template = template[key]
        spec: Object = template["spec"]
        return spec

    @abstractmethod
    def prepare_for_queue(self, *, ttl: int, replace_ttl: bool) -> None:
        """Suspend it for Kueue, let it survive lost nodes, and have it removed after `ttl` s."""

    @abstractmethod
    def require_index(self, index: int | None) -> None:
        """Raise unless `index` is None or names one of its pods."""

    @property
    @abstractmethod
    def counts(self) -> Counts: ...

    @property
    @abstractmethod
    def fewest_pods(self) -> int:
        """That Kueue must find quota for, to admit it."""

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
    @abstractmethod
    def is_suspended(self) -> bool: ...

    @property
    @abstractmethod
    def has_succeeded(self) -> bool: ...

    @property
    @abstractmethod
    def failure(self) -> Object:
        """The condition that says why it has failed. Empty if it has not."""
