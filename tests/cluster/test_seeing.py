"""`why`, progress by index and `jobs --watch`."""

import json
import signal

import pytest

from batchyard import BatchyardError, JobRequest
from support.commands import eventually, finish
from support.local_platform import (
    TEAM_A,
    TEAM_B,
    container,
    explained,
    gate,
    job_body,
    wait_until_state,
)

SIZED = {"requests": {"cpu": "1", "memory": "64Mi"}}
NO_RETRY = {"backoffLimit": 0}


def only_container(**fields):
    return {"containers": [container("true", resources=SIZED) | fields]}


@pytest.mark.parametrize(
    ("fields", "reason", "summary", "message"),
    [
        ({"team": "nobody"}, "no_such_queue", "Use lq-hpc-team-a", "lq-nobody doesn't exist"),
        ({"spec": {"parallelism": 13}}, "never_fits", "13 pods at once", "> maximum capacity"),
        (
            only_container(resources={"limits": SIZED["requests"] | {"example.com/fpga": "1"}}),
            "never_fits",
            "no quota covers example.com/fpga",
            "unavailable in ClusterQueue",
        ),
        ({"nodeSelector": {"moon": "full"}}, "no_matching_node", "no node", "didn't match Pod's"),
        (only_container(image="${IMAGE_URL}"), "image_failed", "cannot pull", "not the name of"),
        (
            only_container(envFrom=[{"secretRef": {"name": "absent"}}]),
            "cannot_start",
            "cannot start",
            "absent not found",
        ),
        ({"serviceAccountName": "nobody"}, "pods_refused", "refuses its pods", "not found"),
        ({"script": "exit 5", "spec": NO_RETRY}, "command_failed", "no retry left", "status 5"),
        ({"script": "exit 5"}, "retrying", "starts another", "status 5"),
        (
            only_container(command=["absent"]) | {"spec": NO_RETRY},
            "command_failed",
            "could not be started",
            "not on the pod's PATH",
        ),
        (
            {"script": "exec sleep 600", "spec": {"activeDeadlineSeconds": 1}},
            "failed",
            "has failed",
            "longer than specified deadline",
        ),
    ],
)
def test_why_names_the_cause_and_quotes_the_cluster(idle, fields, reason, summary, message):
    idle.apply(job_body("stuck", **fields))
    job = idle.client().job("stuck")
    eventually(lambda: message in explained(job, reason).message, "the cluster has spoken")
    said = idle.batchyard("why", "stuck", "--json").json
    assert (said["reason"], said["team"]) == (reason, TEAM_A)
    assert summary in said["summary"]


@pytest.mark.parametrize("spot", [False, True])
def test_why_names_the_accelerator_that_a_job_waits_for(idle, spot):
    holder = idle.hold(accelerator="t4:2", spot=spot)
    wait_until_state(holder, "running")
    waiting = idle.hold(accelerator="t4", spot=spot)
    eventually(lambda: waiting.status().message, "Kueue has tried it")
    assert waiting.why().summary.endswith(f"nvidia.com/gpu on {'t4-spot' if spot else 't4'}.")
    holder.cancel()
    eventually(lambda: waiting.status().admitted, "it is admitted")


def test_why_sees_a_stopped_queue_and_a_deactivated_job(idle):
    def patch(*target, **spec):
        change = ["--type=merge", "-p", json.dumps({"spec": spec})]
        idle.kubectl("patch", *target, *change, "-n", f"{TEAM_A}-development", team=None).ok()

    patch("clusterqueue", f"cq-{TEAM_A}", stopPolicy="Hold")
    try:
        eventually(lambda: "admits nothing" in idle.batchyard("queues").err, "`queues` warns")
        job = idle.hold()
        eventually(lambda: "inactive" in explained(job, "queue_stopped").message, "Kueue says so")
    finally:
        patch("clusterqueue", f"cq-{TEAM_A}", stopPolicy="None")
    wait_until_state(job, "running")
    patch("workload", job.status().workload, active=False)
    eventually(lambda: "deactivated" in explained(job, "deactivated").message, "Kueue says so")


def test_jobs_shows_progress_by_index_and_watch_follows_it(idle, tmp_path):
    watcher = idle.start("jobs", "--watch")
    assert watcher.stdout.readline().split()[:5] == ["NAME", "TEAM", "STATE", "DONE", "INDEXES"]

    def watch_shows(*cells):
        assert any(line.split()[2:5] == list(cells) for line in watcher.stdout)

    script = f"case $JOB_COMPLETION_INDEX in 2|4) {gate(tmp_path / 'go')};; esac"
    name = idle.submit(script, "--completions=5")
    watch_shows("running", "3/5", "done:0,1,3;running:2,4")
    status = idle.job(name)
    assert (status["succeeded_indexes"], status["running_indexes"]) == ("0,1,3", "2,4")
    assert "done:0,1,3;running:2,4" in idle.batchyard("jobs").ok().out
    (tmp_path / "go").touch()
    watch_shows("succeeded", "5/5", "done:0-4")
    idle.batchyard("cancel", name).ok()
    watch_shows("removed", "5/5", "done:0-4")
    watcher.send_signal(signal.SIGINT)
    assert finish(watcher).status == 130


def test_a_notebook_can_do_all_of_it(idle, tmp_path):
    client = idle.client(TEAM_B)
    changes = client.watch()
    assert next(changes) == []
    script = f"echo begun; {gate(tmp_path / 'go')}; echo done"
    job = client.submit(JobRequest(command=["sh", "-c", script], name="cell", priority="high"))
    assert any(status.state == "running" for batch in changes for status in batch)
    changes.close()
    assert [(it.name, it.priority) for it in client.jobs()] == [("cell", "high")]
    with pytest.raises(BatchyardError, match="is still running"):
        job.wait(timeout=0.5)
    lines = client.job("cell").logs(follow=True)
    assert next(lines) == "begun"
    (tmp_path / "go").touch()
    assert list(lines) == ["done"]
    assert job.wait().succeeded == 1
    assert str(job.why()) == "The job cell has succeeded."
    job.cancel()
    assert client.jobs() == []
    with pytest.raises(BatchyardError, match="was cancelled"):
        job.wait()
