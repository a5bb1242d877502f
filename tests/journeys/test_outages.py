"""Waits, logs and watches, while the connection or the API server goes."""

import json
import signal

from batchyard.jobs.kinds.batch_job import BatchJob
from batchyard.kube.outages import Outage
from batchyard.kube.watching import changes_of
from support.commands import eventually, finish
from support.local_platform import TEAM_A, gate, wait_until_state
from support.proxy import proxied


def test_they_outlive_dropped_connections_and_restarts(platform, tmp_path):
    # Equal lines within one second, and a line that is half written at each break.
    stages = [
        f"yes same | head -3; echo reached {n}; printf half; {gate(tmp_path / str(n))}; echo {n}"
        for n in range(3)
    ]
    name = platform.submit("; ".join([*stages, "printf end"]))
    expected = "".join(f"same\nsame\nsame\nreached {n}\nhalf{n}\n" for n in range(3)) + "end"
    with proxied(platform, TEAM_A, tmp_path / "kubeconfig") as proxy:
        through = {"KUBECONFIG": tmp_path / "kubeconfig"}
        follower = platform.start("logs", "-f", name, env=through)
        waiter = platform.start("wait", name, "--json", env=through)
        watcher = platform.start("jobs", "--watch", "--json", env=through)
        assert any(line.endswith(": running\n") for line in waiter.stderr)
        assert name in watcher.stdout.readline()
        faults = [
            proxy.drop_connections,
            lambda: platform.kill("kube-apiserver"),
            lambda: (platform.wait_until_it_takes_jobs(), platform.kill("kube-apiserver")),
        ]
        seen = ""
        for stage, fault in enumerate(faults):
            while not seen.endswith(f"reached {stage}\n"):
                seen += (line := follower.stdout.readline())
                assert line, follower.stderr.read()
            fault()
            (tmp_path / str(stage)).touch()
        assert seen + follower.stdout.read() == expected
        finish(follower).ok()
        waited = finish(waiter)
        assert (waited.json["state"], waited.json["failed"]) == ("succeeded", 0)
        states = (job["state"] for line in watcher.stdout for job in json.loads(line)["jobs"])
        assert "succeeded" in states
        watcher.send_signal(signal.SIGINT)
        assert "Trying again" in finish(watcher).err


def test_a_command_sits_out_a_restart_and_an_expired_watch_lists_again(platform):
    platform.remove_jobs()
    team = platform.client().team
    # With no patience at all, so that only the handling of expiry can pass this.
    changes = changes_of(team.api, BatchJob.path(team.namespace), Outage(seconds=0))
    assert next(changes).present == []
    job = platform.hold()
    wait_until_state(job, "running")
    # A new server has no history from before its start.
    platform.kill("kube-apiserver")
    assert len(platform.batchyard("queues", "--json").json["queues"]) == 2
    platform.wait_until_it_takes_jobs()
    change = next(change for change in changes if change.present)
    assert change.is_listing
    assert [body["metadata"]["name"] for body in change.present] == [job.name]


def test_a_log_goes_on_with_the_pod_that_replaces_a_lost_one(platform, tmp_path):
    name = platform.submit(f"echo begun; {gate(tmp_path / 'go')}; echo ended")
    follower = platform.start("logs", "-f", name)
    assert follower.stdout.readline() == "begun\n"
    platform.kill("node")
    job = platform.client().job(name)
    eventually(lambda: "lost a pod with its node" in job.why().summary, "`why` says so")
    (tmp_path / "go").touch()
    assert finish(follower).ok().out == "begun\nended\n"
    assert job.wait().failed == 0
