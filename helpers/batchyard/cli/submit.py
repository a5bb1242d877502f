"""`batchyard submit`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from batchyard.cli import submit_options as own
from batchyard.cli.common.following import follow_jobs, follow_output, show_points
from batchyard.cli.common.options import (
    AsJson,
    Context,
    Env,
    Kubeconfig,
    Priority,
    Spot,
    connected,
    refuse_given,
    taking_many,
)
from batchyard.cli.common.output import Reporter, show, show_json, tell
from batchyard_jobs.errors import BatchyardError, InputError

if TYPE_CHECKING:
    from batchyard.jobs.job import Job

SubmitCommand = taking_many("-f", "--file")


def submit(
    command: Annotated[
        list[str] | None, typer.Argument(metavar="[-- COMMAND...]", show_default=False)
    ] = None,
    team: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The team whose queue to use. Optional if the file names a namespace or queue.",
        ),
    ] = None,
    files: Annotated[
        list[Path] | None,
        typer.Option(
            "--file",
            "-f",
            metavar="PATH...",
            readable=False,
            help="Submit manifests of Jobs, JobSets or CronJobs: files, folders, or - for stdin.",
        ),
    ] = None,
    settings: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            readable=False,
            help="Submit the job in a settings.toml file instead of a command.",
        ),
    ] = None,
    config: own.Config = None,
    workdir: own.Workdir = None,
    requirements: own.Requirements = None,
    set_env: own.SetEnv = None,
    secrets: own.Secrets = None,
    name: Annotated[str | None, typer.Option(help="The job's name. Default: generated.")] = None,
    image: Annotated[
        str | None,
        typer.Option(
            help="The container image. Default: the team's. The local platform pulls no images."
        ),
    ] = None,
    cpu: Annotated[
        str | None, typer.Option(metavar="CORES", help="CPU cores per pod. Default: 1.")
    ] = None,
    memory: Annotated[
        str | None, typer.Option(metavar="AMOUNT", help="Memory per pod. Default: 1Gi.")
    ] = None,
    disk: own.Disk = None,
    accelerator: Annotated[
        str | None,
        typer.Option(
            metavar="NAME[:N]", help="Accelerators per pod, such as t4:2. See `accelerators list`."
        ),
    ] = None,
    spot: Spot = None,
    priority: Priority = None,
    time_limit: own.TimeLimit = None,
    nodes: own.Nodes = None,
    grid: own.Grid = None,
    after: own.After = None,
    schedule: own.Schedule = None,
    time_zone: own.TimeZone = None,
    completions: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="The number of pods to run. Each gets its own JOB_COMPLETION_INDEX. Default: 1.",
        ),
    ] = None,
    parallelism: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="The number of pods to run at once. Default: as many as fit the team's quota, "
            "plus any idle accelerators that it can borrow.",
        ),
    ] = None,
    retries: Annotated[
        int | None,
        typer.Option(min=0, help="How many times to retry each failed index. Default: 0."),
    ] = None,
    ttl: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="SECONDS",
            help="Delete the job this long after it finishes. Default: one week.",
        ),
    ] = None,
    profile: Annotated[
        bool | None,
        typer.Option(
            "--profile", help="Run the command under AMD's profiler, for `profile analyze`."
        ),
    ] = None,
    wait: Annotated[
        bool,
        typer.Option(
            "--wait", help="Wait for the job and stream its logs. Exit with 1 if it fails."
        ),
    ] = False,
    dry_run: Annotated[
        bool,
        typer.Option(
            "--dry-run",
            help="Validate the job on the cluster and print its manifest, without creating it.",
        ),
    ] = False,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    env: Env = None,
    as_json: AsJson = False,
) -> None:
    """Submit a command, with its code, or manifests to a team's queue. Prints the job names."""
    from batchyard import JobRequest
    from batchyard.jobs.submitting.request_file import DEFAULT_FILE, read_request_file

    shape: dict[str, Any] = {
        "name": name,
        "image": image,
        "cpu": cpu,
        "memory": memory,
        "accelerator": accelerator,
        "spot": spot,
        "completions": completions,
        "parallelism": parallelism,
        "retries": retries,
        "profile": profile,
        "workdir": workdir,
        "requirements": requirements,
        "set_env": own.assignments("--set-env", set_env),
        "secrets": secrets or None,
        "disk": disk,
        "time_limit": time_limit,
        "nodes": nodes,
        "grid": own.grid_of(grid),
        "after": after,
        "schedule": schedule,
        "time_zone": time_zone,
    }
    if sum(map(bool, (command, files, settings))) > 1:
        raise InputError("There is more than one thing to run.", hint=_ONE_THING)
    if dry_run:
        refuse_given("has nothing to wait for", hint="Leave out --dry-run.", wait=wait or None)
    if files or settings:
        refuse_given("is for a command", hint="Set it in the file.", config=config, **shape)
    elif command or config or DEFAULT_FILE.is_file():
        options = read_request_file(config or DEFAULT_FILE) if config or not command else {}
        named = options.pop("team", None)
        team = team or named
        shape |= {"command": command or None, "priority": priority, "ttl": ttl}
        given = {option: value for option, value in shape.items() if value is not None}
        request = JobRequest.merged(options, given)
        if request.schedule is not None:
            refuse_given("would never end on a schedule", hint="Leave it out.", wait=wait or None)
    else:
        raise InputError("There is no command to run.", hint=_ONE_THING)

    client = connected(team, kubeconfig, context, env)
    if files:
        jobs = client.submit_manifests(
            files, priority=priority, ttl=ttl, dry_run=dry_run, progress=Reporter()
        )
    elif settings:
        jobs = [client.submit_settings(settings, priority=priority, ttl=ttl, dry_run=dry_run)]
    else:
        jobs = [client.submit(request, dry_run=dry_run, progress=Reporter())]
    for warning in dict.fromkeys(text for job in jobs for text in job.team.api.warnings):
        tell(f"Warning: {warning}")
    if dry_run:
        _show_manifests(jobs, as_json)
    else:
        _report(jobs, wait=wait, as_json=as_json, as_list=bool(files))


_ONE_THING = "Give a command last, after `--`, or else -f MANIFEST, or else --settings FILE."


def _show_manifests(jobs: list["Job"], as_json: bool) -> None:
    from batchyard.kube.kubectl_yaml import as_yaml

    manifests = [job.manifest for job in jobs]
    tell(f"The cluster at {jobs[0].team.api.server} would accept this. Nothing was submitted.")
    if as_json:
        show_json({"apiVersion": "v1", "kind": "List", "items": manifests})
    else:
        print(as_yaml(manifests), end="")


def _report(jobs: list["Job"], *, wait: bool, as_json: bool, as_list: bool) -> None:
    from batchyard.jobs.listing import statuses_of

    server = jobs[0].team.api.server
    tell(jobs[0].submission if len(jobs) == 1 else f"Submitted {len(jobs)} jobs at {server}")
    if not wait and not as_json:
        show("\n".join(job.name for job in jobs))
        return
    if not wait:
        statuses = statuses_of(jobs)
    elif len(jobs) == 1:
        statuses = [follow_output(jobs[0], (sys.stderr if as_json else sys.stdout).buffer)]
    else:
        statuses = follow_jobs(jobs)
    if as_json:
        documents = [asdict(status) for status in statuses]
        show_json({"jobs": documents} if as_list else documents[0])
    elif len(jobs) == 1:
        show_points(statuses[0])
    if wait and len(jobs) == 1:
        jobs[0].require_success(statuses[0], with_log=False)
    elif wait and (names := [it.name for it in statuses if it.state != "succeeded"]):
        raise BatchyardError(
            f"{len(names)} of the {len(jobs)} jobs did not succeed: {', '.join(names)}.",
            hint=f"`batchyard why {names[0]}` says what happened.",
        )
