"""`batchyard accelerators monitor`."""

import shlex
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from batchyard.cli.common.options import (
    AsJson,
    Context,
    Env,
    JobName,
    Kubeconfig,
    TeamFilter,
    connected,
)
from batchyard.cli.common.output import show_json, tell

if TYPE_CHECKING:
    from batchyard.jobs.output.device_monitor import Monitor


def monitor(
    name: JobName,
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="-- ARGS", help="Arguments to pass to the monitor.", show_default=False
        ),
    ] = None,
    index: Annotated[
        int | None,
        typer.Option(min=0, help="The pod's completion index. Default: the lowest running index."),
    ] = None,
    team: TeamFilter = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    env: Env = None,
    as_json: AsJson = False,
) -> None:
    """Run a device monitor, such as nvidia-smi, in a job's pod."""
    from batchyard.jobs.output.device_monitor import monitor_of

    job = connected(team, kubeconfig, context, env).job(name)
    chosen = monitor_of(job, arguments or (), index=index)
    tell(f"Running {shlex.join(chosen.command)} in the pod {chosen.pod_name}.")
    if as_json:
        _show_document(chosen, {"name": job.name, "team": job.team.name})
    else:
        _stream(chosen)


def _stream(chosen: "Monitor") -> None:
    from batchyard.kube.channels import Channel

    for count, (channel, data) in enumerate(chosen.output()):
        if count == 0 and chosen.spoofed_indexes:
            tell(f"Warning: {chosen.spoofing} This output is not about a device of the job's.")
        stream = sys.stdout.buffer if channel is Channel.STDOUT else sys.stderr.buffer
        stream.write(data)
        stream.flush()


def _show_document(chosen: "Monitor", job: dict[str, str]) -> None:
    from batchyard.kube.channels import Channel
    from batchyard.kube.pod_exec import CommandFailedError

    written = {Channel.STDOUT: bytearray(), Channel.STDERR: bytearray()}
    failure = None
    try:
        for channel, data in chosen.output():
            written[channel] += data
    except CommandFailedError as error:
        failure = error
    show_json(
        job
        | {
            "pod": chosen.pod_name,
            "container": chosen.container["name"],
            "accelerator": chosen.accelerator.name,
            "spoofed_indexes": chosen.spoofed_indexes,
            "command": chosen.command,
            "exit_code": failure.exit_code if failure else 0,
            "stdout": written[Channel.STDOUT].decode(errors="replace"),
            "stderr": written[Channel.STDERR].decode(errors="replace"),
        }
    )
    if failure:
        raise failure
