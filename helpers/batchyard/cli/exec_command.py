"""`batchyard exec`."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Annotated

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
from batchyard.cli.common.output import show_json

_RESIZE_SECONDS = 0.25


def exec_command(
    name: JobName,
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", show_default=False)],
    index: Annotated[
        int | None, typer.Option(min=0, help="The pod's index. Default: the lowest that runs.")
    ] = None,
    container: Annotated[
        str | None, typer.Option("--container", "-c", help="Default: the pod's first container.")
    ] = None,
    team: TeamFilter = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    env: Env = None,
    as_json: AsJson = False,
) -> None:
    """Run a command in a job's pod, and exit with its status. In a terminal it is interactive."""
    from batchyard.jobs.output.exec_command import exec_in_job
    from batchyard.kube.channels import Channel
    from batchyard.kube.pod_exec import Input

    job = connected(team, kubeconfig, context, env).job(name)
    is_interactive = sys.stdin.isatty() and sys.stdout.isatty() and not as_json
    kept = {Channel.STDOUT: bytearray(), Channel.STDERR: bytearray()}

    def write(channel: Channel, data: bytes) -> None:
        if as_json:
            kept[channel] += data
        else:
            (stream := sys.stdout if channel == Channel.STDOUT else sys.stderr).buffer.write(data)
            stream.flush()

    typed = iter(lambda: os.read(sys.stdin.fileno(), 2**15), b"")
    stdin = Input(typed, _sizes() if is_interactive else None)
    with _raw_terminal() if is_interactive else nullcontext():
        status = exec_in_job(job, command, write, index=index, container=container, stdin=stdin)
    if as_json:
        out, errors = (it.decode(errors="replace") for it in kept.values())
        show_json({"name": name, "exit_status": status, "stdout": out, "stderr": errors})
    raise typer.Exit(status)


def _sizes() -> Iterator[tuple[int, int]]:
    last = None
    while True:
        if (size := os.get_terminal_size()) != last:
            yield (last := size).columns, size.lines
        time.sleep(_RESIZE_SECONDS)


@contextmanager
def _raw_terminal() -> Iterator[None]:
    """Every key goes to the command, Ctrl-C too."""
    import termios
    import tty

    before = termios.tcgetattr(sys.stdin)
    try:
        tty.setraw(sys.stdin, termios.TCSANOW)
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, before)
