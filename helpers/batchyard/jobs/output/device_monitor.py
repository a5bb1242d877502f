"""Running the vendor's monitor beside a job, in the container that has the device."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from batchyard.jobs.status.handle import JobHandle
from batchyard.jobs.status.job_status import job_status
from batchyard.jobs.status.parts import JobParts
from batchyard.kube.api import Api, Object
from batchyard.kube.channels import Channel
from batchyard.kube.lines import LineBuffer
from batchyard.kube.pod_exec import ProgramMissingError, run_in_container
from batchyard.kube.pods import container_state, containers_of, devices_of, index_of
from batchyard.kube.resources import is_device
from batchyard.teams.accelerator import Accelerator
from batchyard_jobs.devices import spoofed_indexes_annotation
from batchyard_jobs.errors import BatchyardError, InputError


@dataclass(frozen=True)
class Monitor:
    api: Api
    accelerator: Accelerator
    pod: Object
    container: Object
    command: list[str]

    @property
    def pod_name(self) -> str:
        return str(self.pod["metadata"]["name"])

    @property
    def spoofed_indexes(self) -> list[int]:
        """Empty on a real node."""
        annotations = self.pod["metadata"].get("annotations", {})
        text = annotations.get(spoofed_indexes_annotation(self.container["name"]), "")
        return [int(index) for index in text.split(",") if index.isdecimal()]

    @property
    def spoofing(self) -> str:
        """What the pod has in place of real devices."""
        indexes = self.spoofed_indexes
        return (
            f"The pod {self.pod_name} holds the spoofed {self.accelerator.name} "
            f"{'index' if len(indexes) == 1 else 'indexes'} {','.join(map(str, indexes))} "
            f"of the node {self.pod['spec']['nodeName']}."
        )

    def output(self) -> Iterator[tuple[Channel, bytes]]:
        """As it comes. Raises at the end unless the monitor has succeeded."""
        try:
            yield from run_in_container(self.api, self.pod, self.container["name"], self.command)
        except ProgramMissingError as error:
            program = self.command[0]
            if self.spoofed_indexes:
                raise BatchyardError(
                    f"{self.spoofing} A spoofed device has no {program}.",
                    hint="Run this against a cluster that has the real device.",
                ) from error
            raise BatchyardError(
                f"The image {self.container['image']} has no {program} on its PATH.",
                hint=f"Submit the job with an `image=` that has it, or change `monitor` of "
                f"{self.accelerator.name} under `accelerators` in 3-fleetscope/terraform.tfvars.",
            ) from error

    def lines(self) -> Iterator[str]:
        """Of both standard output and standard error, without their line ends."""
        buffers: dict[Channel, LineBuffer] = defaultdict(LineBuffer)
        try:
            for channel, data in self.output():
                lines = buffers[channel].add(data)
                yield from (line[:-1].decode(errors="replace") for line in lines)
        except BatchyardError:
            yield from _unended(buffers)
            raise
        yield from _unended(buffers)


def monitor_of(
    job: JobHandle, arguments: Sequence[str] = (), *, index: int | None = None
) -> Monitor:
    """In the pod of that completion index, or else in the lowest that runs."""
    if isinstance(arguments, str):
        raise InputError("The arguments are one string.", hint="Give a list of their words.")
    parts = job.parts()
    if not _containers_with_devices(parts.job.pod_spec):
        raise InputError(
            f"The job {job.name} has no accelerator, so there is nothing to monitor.",
            hint="A job gets one with `batchyard submit --accelerator NAME`.",
        )
    parts.job.require_index(index)
    running = [
        (pod, container)
        for pod in sorted(parts.pods, key=lambda pod: index_of(pod) or 0)
        if index in (None, index_of(pod))
        for container in _containers_with_devices(pod["spec"])
        if "running" in container_state(pod, container["name"])
    ]
    admission = parts.workload.get("status", {}).get("admission")
    if not running or not admission:
        raise _not_running(job, parts, index)
    accelerator = _accelerator(job, admission)
    return Monitor(job.team.api, accelerator, *running[0], [*accelerator.monitor, *arguments])


def _containers_with_devices(pod_spec: Object) -> list[Object]:
    return [container for container in containers_of(pod_spec) if devices_of(container)]


def _not_running(job: JobHandle, parts: JobParts, index: int | None) -> BatchyardError:
    status = job_status(job.team.name, parts)
    if status.has_ended:
        hint = "A monitor needs a pod that still runs. Submit the job again."
    elif index is not None and status.running_indexes:
        hint = f"These indexes run now: {status.running_indexes}."
    else:
        hint = f"`batchyard why {job.name}` says what it waits for."
    which = "" if index is None else f" with the index {index}"
    return BatchyardError(
        f"The job {job.name} ({status.state}) has no running pod{which}.", hint=hint
    )


def _accelerator(job: JobHandle, admission: Object) -> Accelerator:
    """Several share a resource name, so it is the flavor that Kueue chose that tells."""
    entries = job.team.refreshed().accelerator_flavors
    flavors = admission["podSetAssignments"][0].get("flavors", {})
    for resource, flavor in flavors.items():
        if (entry := entries.get(flavor)) and entry.resource == resource and entry.monitor:
            return entry
    names = sorted({flavor for resource, flavor in flavors.items() if is_device(resource)})
    raise InputError(
        f"The catalogue names no monitor for {', '.join(names) or 'the device'} of the job "
        f"{job.name}.",
        hint="Set its `monitor` under `accelerators` in 3-fleetscope/terraform.tfvars, and apply.",
    )


def _unended(buffers: dict[Channel, LineBuffer]) -> Iterator[str]:
    return (it.unended.decode(errors="replace") for it in buffers.values() if it.unended)
