"""`accelerators monitor`, with a team's own credentials. The monitors are scripts of ours."""

import json
import shutil
import signal

import psutil
import pytest

from batchyard import BatchyardError, JobRequest
from batchyard.kube.api import ApiError, path_of, path_of_pod
from batchyard.kube.pods import index_of
from batchyard_jobs.devices import spoofed_indexes_annotation
from support.commands import eventually, finish
from support.local_platform import TEAM_A, TEAM_B, job_body, namespace_of

NVIDIA_SMI = """#!/bin/sh
case "$1" in
  --loop) echo $$; exec sleep 600 ;;
  --fail) echo partly; printf 'no driver' >&2; exit 9 ;;
  *) printf '%s\\n' "GPU $CUDA_VISIBLE_DEVICES" "$@" ;;
esac
"""


def start_monitor(platform, *arguments, team=TEAM_A):
    kubeconfig = platform.layout.team_kubeconfig(team)
    return platform.start("accelerators", "monitor", "--kubeconfig", kubeconfig, *arguments)


def monitor(platform, *arguments, **options):
    return finish(start_monitor(platform, *arguments, **options))


def running_job(platform, name, accelerator, count, programs):
    """Two pods, whose PATH has only `programs`. The device is not in their first container."""
    body = job_body(name, "exec sleep 600", spec={"completionMode": "Indexed", "completions": 2})
    [helper] = body["spec"]["template"]["spec"]["containers"]
    request = JobRequest(command=["sleep", "600"], accelerator=f"{accelerator}:{count}")
    wanted = platform.client().submit(request, dry_run=True).manifest["spec"]["template"]["spec"]
    [main] = wanted["containers"]
    main["env"] = [{"name": "PATH", "value": str(programs)}]
    wanted["containers"].insert(0, helper | {"name": "helper"})
    body["spec"] |= {"parallelism": 2, "template": {"spec": wanted}}
    (programs / "sleep").symlink_to(shutil.which("sleep"))
    platform.apply(body)
    job = platform.client().job(name)
    eventually(lambda: all_run(job), "both pods run")
    return job


def all_run(job):
    return [pod["status"]["phase"] for pod in job.pods()] == ["Running"] * 2


def indexes_of(job, index):
    [pod] = [pod for pod in job.pods() if index_of(pod) == index]
    return pod["metadata"]["annotations"][spoofed_indexes_annotation("main")]


@pytest.fixture(scope="module")
def t4_job(platform, tmp_path_factory):
    programs = tmp_path_factory.mktemp("image")
    (programs / "nvidia-smi").write_text(NVIDIA_SMI)
    (programs / "nvidia-smi").chmod(0o755)
    platform.remove_jobs()
    yield running_job(platform, "watched", "t4", 1, programs)
    platform.remove_jobs()


def test_it_runs_the_devices_monitor_in_the_chosen_pod(platform, t4_job):
    outcome = monitor(platform, "watched", "--", "--json", "a b&c", "").ok()
    assert outcome.out == f"GPU {indexes_of(t4_job, 0)}\n--json\na b&c\n\n"
    assert "spoofed t4" in outcome.err
    document = monitor(platform, "watched", "--index=1", "--json").json
    assert document["stdout"] == f"GPU {indexes_of(t4_job, 1)}\n" != outcome.out[:6]
    assert (document["accelerator"], document["container"]) == ("t4", "main")
    assert list(t4_job.monitor(["-L"], index=1)) == [f"GPU {indexes_of(t4_job, 1)}", "-L"]


def test_a_monitor_that_fails_fails_the_command_and_keeps_its_output(platform, t4_job):
    outcome = monitor(platform, "watched", "--", "--fail")
    outcome.refused("no driver", "nvidia-smi exited with status 9", status=1)
    assert outcome.out == "partly\n"
    outcome = monitor(platform, "watched", "--json", "--", "--fail")
    assert (outcome.status, json.loads(outcome.out)["exit_code"]) == (1, 9)
    lines = t4_job.monitor(["--fail"])
    assert [next(lines), next(lines)] == ["partly", "no driver"]
    with pytest.raises(BatchyardError, match="status 9"):
        next(lines)


def test_output_streams_and_ctrl_c_ends_the_monitor_alone(platform, t4_job):
    client = start_monitor(platform, "watched", "--", "--loop")
    pid = int(client.stdout.readline())
    client.send_signal(signal.SIGINT)
    assert finish(client).status == 130
    eventually(lambda: not psutil.pid_exists(pid), "the monitor has ended")
    assert all_run(t4_job)


def test_another_team_may_not_run_commands_in_the_pod(platform, t4_job):
    path = path_of_pod(t4_job.pods()[0]) + "/exec"
    query = [("container", "main"), ("command", "true"), ("stdout", "true")]
    with pytest.raises(BatchyardError, match=f"pods/exec.*{namespace_of(TEAM_A)}"):
        list(platform.client(TEAM_B).team.api.channels(path, query))


def test_no_connection_of_many_is_lost(platform):
    """A client that shares its TLS socket between threads loses about one in 200."""
    api = platform.client().team.api
    path = path_of("v1", "pods", namespace_of(TEAM_A), "absent") + "/exec"
    for _ in range(300):
        with pytest.raises(ApiError, match='"absent" not found'):
            list(api.channels(path, [("command", "true"), ("stdout", "true")]))


def test_a_job_with_nothing_to_monitor_is_told_why(platform, t4_job):
    monitor(platform, "watched", "--index=2").refused("has no index 2")
    monitor(platform, platform.hold().name).refused("has no accelerator", "--accelerator")
    waiting = platform.hold(accelerator="t4:2")
    monitor(platform, waiting.name).refused("has no running pod", "batchyard why", status=1)


def test_a_missing_monitor_is_put_down_to_spoofing_or_to_the_image(platform, t4_job, tmp_path):
    job = running_job(platform, "cards", "spyre", 2, tmp_path)
    indexes = indexes_of(job, 1)
    assert {indexes, indexes_of(job, 0)} == {"0,1", "2,3"}
    monitor(platform, "cards", "--index=1").refused(
        f"spoofed spyre indexes {indexes}", "has no aiu-smi", status=1
    )
    # As on a real node.
    unspoofed = {"metadata": {"annotations": {spoofed_indexes_annotation("main"): None}}}
    for pod in job.pods():
        platform.api.patch(path_of_pod(pod), unspoofed)
    monitor(platform, "cards").refused(f"The image {job.team.image} has no aiu-smi", status=1)
