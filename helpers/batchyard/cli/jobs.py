"""`batchyard submit`, `jobs`, `logs`, `wait` and `cancel`."""

import math
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from batchyard import BatchyardError
from batchyard.cli.following import copy_lines, follow_job
from batchyard.cli.options import AsJson, Context, Env, Kubeconfig, TeamFilter, chosen_teams
from batchyard.cli.output import show, show_json, show_table, tell

if TYPE_CHECKING:
    from batchyard.cluster.jobs import Job

JobName = Annotated[str, typer.Argument(metavar="JOB", show_default=False)]


def submit(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", show_default=False)],
    team: Annotated[str, typer.Option(metavar="NAME", help="Whose queue and quota to use.")],
    name: Annotated[str | None, typer.Option(help="Default: a generated one.")] = None,
    image: Annotated[
        str | None, typer.Option(help="Default: the team's. The local platform pulls none.")
    ] = None,
    cpu: Annotated[str, typer.Option(metavar="CORES", help="For each pod.")] = "1",
    memory: Annotated[str, typer.Option(metavar="AMOUNT", help="For each pod.")] = "1Gi",
    accelerator: Annotated[
        str | None, typer.Option(metavar="NAME[:N]", help="For each pod, such as t4 or t4:2.")
    ] = None,
    completions: Annotated[
        int, typer.Option(min=1, help="Pods to run. Each gets its JOB_COMPLETION_INDEX.")
    ] = 1,
    parallelism: Annotated[
        int | None, typer.Option(min=1, help="Pods at once. Default: what the team's quota holds.")
    ] = None,
    retries: Annotated[int, typer.Option(min=0, help="Failed pods to replace, in all.")] = 0,
    wait: Annotated[
        bool, typer.Option("--wait", help="Show its output, and exit with 1 if it fails.")
    ] = False,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    env: Env = None,
    as_json: AsJson = False,
) -> None:
    """Queue a command as a Job, and print its name."""
    from batchyard.cluster import jobs
    from batchyard.cluster.job_request import JobRequest

    request = JobRequest(
        command=command,
        name=name,
        image=image,
        cpu=cpu,
        memory=memory,
        accelerator=accelerator,
        completions=completions,
        parallelism=parallelism,
        retries=retries,
    )
    job = jobs.submit(request, chosen_teams(team, kubeconfig, context, env)[0])
    tell(job.submission)
    if wait:
        stream = (sys.stderr if as_json else sys.stdout).buffer
        _await(job, as_json, output=stream)
    elif as_json:
        show_json(asdict(job.status()))
    else:
        show(job.name)


def show_jobs(
    team: TeamFilter = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    env: Env = None,
    as_json: AsJson = False,
) -> None:
    """List jobs, oldest first."""
    from batchyard.cluster.jobs import list_jobs

    statuses = list_jobs(chosen_teams(team, kubeconfig, context, env))
    if as_json:
        show_json({"jobs": [asdict(status) for status in statuses]})
    elif statuses:
        rows = [
            (s.name, s.team, s.state, f"{s.succeeded}/{s.completions}", s.created, s.message)
            for s in statuses
        ]
        show_table([("NAME", "TEAM", "STATE", "DONE", "CREATED", "MESSAGE"), *rows])
    else:
        tell("There are no jobs.")


def logs(
    name: JobName,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Until the job ends.")] = False,
    container: Annotated[
        str | None, typer.Option("--container", "-c", help="Default: the pod's first.")
    ] = None,
    index: Annotated[int | None, typer.Option(min=0, help="Only this completion index.")] = None,
    team: TeamFilter = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    env: Env = None,
    as_json: AsJson = False,
) -> None:
    """Print a job's output."""
    from batchyard.cluster.job_logs import JobLog
    from batchyard.cluster.jobs import find_job

    job = find_job(name, chosen_teams(team, kubeconfig, context, env))
    log = JobLog(job, container=container, index=index)
    lines = log.follow() if follow else log.read()
    if as_json:
        text = [line.decode(errors="replace").removesuffix("\n") for line in lines]
        show_json({"name": job.name, "team": job.team.name, "lines": text})
    elif not copy_lines(lines, sys.stdout.buffer):
        status = job.status()
        tell(f"The job {name} ({status.state}) has no output. {status.message}".rstrip())


def wait(
    name: JobName,
    timeout: Annotated[
        float | None, typer.Option(min=0, metavar="SECONDS", help="Then exit with 1.")
    ] = None,
    team: TeamFilter = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    env: Env = None,
    as_json: AsJson = False,
) -> None:
    """Wait for a job to end. Exits with 1 unless it succeeds."""
    from batchyard.cluster.jobs import find_job

    job = find_job(name, chosen_teams(team, kubeconfig, context, env))
    _await(job, as_json, seconds=math.inf if timeout is None else timeout)


def cancel(
    name: JobName,
    team: TeamFilter = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    env: Env = None,
    as_json: AsJson = False,
) -> None:
    """Stop a job, and remove it with its pods and their logs. Its results stay."""
    from batchyard.cluster.jobs import find_job

    job = find_job(name, chosen_teams(team, kubeconfig, context, env))
    tell(f"Cancelling {name} in {job.team.namespace} at {job.team.api.server}.")
    job.cancel()
    if as_json:
        show_json({"name": name, "team": job.team.name, "state": "cancelled"})
    else:
        show(f"The job {name} and its pods are gone.")


def _await(
    job: "Job", as_json: bool, *, seconds: float = math.inf, output: BinaryIO | None = None
) -> None:
    from batchyard.cluster.job_logs import require_success

    status = follow_job(job, seconds=seconds, output=output)
    if as_json:
        show_json(asdict(status))
    if not status.has_ended:
        raise BatchyardError(
            f"The job {job.name} is still {status.state} after {seconds:g} s. {status.message}",
            hint=f"It goes on. Wait again, or stop it with `batchyard cancel {job.name}`.",
        )
    require_success(job, status, with_log=output is None)
