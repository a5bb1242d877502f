"""The platform's life: up, up again, down, crashes."""

import os
import signal
import socket

import psutil

from batchyard.local.control_plane import is_ready
from support.commands import eventually, finish
from support.local_platform import TEAM_A, gate, replace_in


def pids(platform):
    components = platform.batchyard("local", "status", "--json").json["components"]
    return {component["name"]: component["pid"] for component in components}


def test_up_changes_nothing_the_second_time(platform):
    before = pids(platform)
    state = platform.layout.terraform / "terraform.tfstate"
    applied = state.read_bytes()
    resources = platform.kubectl("get", "clusterqueues", "-ojsonpath={..generation}").ok().out
    first, second = platform.start("local", "up"), platform.start("local", "up")
    assert "Starting" not in finish(first).ok().err
    finish(second).ok()
    assert pids(platform) == before
    assert {process.pid for process in platform.processes()} == set(before.values())
    assert platform.kubectl("get", "clusterqueues", "-ojsonpath={..generation}").out == resources
    assert state.read_bytes() == applied


def test_down_leaves_no_process_and_up_resumes(platform, tmp_path):
    finished = platform.submit("echo remembered", "--nodes=1")
    platform.batchyard("wait", finished).ok()
    stubborn = platform.submit(
        f"trap '' TERM; setsid sleep 600 & echo ready; {gate(tmp_path / 'go')}"
    )
    eventually(lambda: "ready" in platform.batchyard("logs", stubborn).out, "it runs")
    eventually(lambda: platform.processes_with("600"), "its detached child runs")
    port = int(platform.api.server.rpartition(":")[2])

    assert platform.batchyard("local", "down", "--json").json["was_running"]
    assert platform.processes() == []
    assert not platform.batchyard("local", "down", "--json").json["was_running"]
    platform.batchyard("jobs").refused("The local platform is down", "batchyard local up")

    (tmp_path / "go").touch()
    with socket.create_server(("127.0.0.1", port)):
        server = platform.batchyard("local", "up", "--json").json["server"]
    assert server != platform.api.server
    del platform.api
    assert platform.batchyard("logs", finished).ok().out == "remembered\n"
    assert platform.batchyard("wait", stubborn, "--json").json["failed"] == 0
    platform.batchyard("submit", "--team", TEAM_A, "--nodes=2", "--wait", "--", "true").ok()


def test_up_recovers_after_everything_is_killed(platform, tmp_path):
    name = platform.submit(f"echo ready; {gate(tmp_path / 'go')}")
    eventually(lambda: "ready" in platform.batchyard("logs", name).out, "it runs")
    psutil.Process(platform.pid_of("supervisor")).kill()
    assert "supervisor is not running" in platform.batchyard("local", "status").ok().out
    # The pods die with their node.
    for pid in filter(None, pids(platform).values()):
        psutil.Process(pid).kill()
    eventually(lambda: not platform.processes(), "all are dead")
    assert platform.batchyard("local", "status", "--json").json["state"] == "down"

    (tmp_path / "go").touch()
    platform.batchyard("local", "up").ok()
    assert platform.batchyard("wait", name, "--json").json["failed"] == 0


def test_a_component_that_dies_is_restarted_and_the_others_are_left_alone(platform):
    for component in [name for name in pids(platform) if name != "supervisor"]:
        before = pids(platform)
        platform.kill(component)
        after = pids(platform)
        assert [name for name in before if before[name] != after[name]] == [component]
    platform.wait_until_it_takes_jobs()
    job = platform.batchyard("submit", "--team", TEAM_A, "--wait", "--", "echo", "alive")
    assert job.ok().out == "alive\n"
    assert platform.batchyard("local", "status", "--json").json["state"] == "up"


def test_components_that_die_together_come_back_in_order(platform):
    before = pids(platform)
    for component in ("kube-apiserver", "kueue"):
        os.kill(before[component], signal.SIGKILL)
    eventually(lambda: platform.pid_of("kueue") not in (None, before["kueue"]), "Kueue is back")
    assert is_ready(platform.api)
    platform.wait_until_it_takes_jobs()


def test_a_first_up_that_fails_or_is_stopped_leaves_nothing_running(fresh_platform):
    platform = fresh_platform
    replace_in(platform.blueprint.tfvars, "quotas =", "qoutas =")
    platform.batchyard("local", "up").refused("qoutas")
    assert platform.processes() == []

    replace_in(platform.blueprint.tfvars, "qoutas =", "quotas =")
    starting = platform.start("local", "up")
    assert any("Applying" in line for line in starting.stderr)
    starting.send_signal(signal.SIGTERM)
    assert finish(starting).status == 130
    assert platform.processes() == []

    platform.batchyard("local", "up").ok()
    platform.batchyard("submit", "--team", TEAM_A, "--wait", "--", "true").ok()
