"""Kueue's pods-ready timeout, shortened: it ends what cannot start, and spares what has."""

import time

import pytest

from batchyard import BatchyardError, JobRequest
from support.commands import eventually
from support.local_platform import (
    SMALL,
    TEAM_A,
    TEAM_B,
    container,
    explained,
    gate,
    job_body,
    platform_in,
    replace_in,
    wait_until_state,
)

TIMEOUT_SECONDS = 15
# The one node takes only one pod of a job with this.
APART = {
    "podAntiAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": [
            {"labelSelector": {}, "topologyKey": "kubernetes.io/hostname"}
        ]
    }
}


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    with platform_in(tmp_path_factory.mktemp("slow-starts")) as platform:
        configuration = platform.blueprint.folder / "3-fleetscope/modules/kueue/configuration.yaml"
        replace_in(configuration, "timeout: 10m", f"timeout: {TIMEOUT_SECONDS}s")
        replace_in(configuration, "backoffBaseSeconds: 60", "backoffBaseSeconds: 8")
        replace_in(configuration, "backoffLimitCount: 8", "backoffLimitCount: 1")
        platform.batchyard("local", "up").ok()
        yield platform


@pytest.fixture
def platform(impatient):
    yield impatient
    impatient.remove_jobs()


def pod_uids(job):
    return {pod["metadata"]["uid"] for pod in job.pods()}


def test_a_slow_init_container_or_a_failed_index_costs_no_healthy_pod(platform, tmp_path):
    wait = gate(tmp_path / "go")
    slow = job_body("slow-init", initContainers=[container(wait, "download", resources=SMALL)])
    check = container("test $JOB_COMPLETION_INDEX != 0", "check", resources=SMALL)
    shape = {"completionMode": "Indexed", "completions": 3, "parallelism": 3}
    sweep = job_body(
        "sweep", wait, spec=shape | {"backoffLimitPerIndex": 0}, initContainers=[check]
    )
    slow, sweep = platform.client().submit_manifests([slow, sweep])
    eventually(lambda: slow.pods() and sweep.status().running == 2, "their pods have started")
    pods = pod_uids(slow), pod_uids(sweep)
    time.sleep(TIMEOUT_SECONDS * 1.5)
    (tmp_path / "go").touch()

    assert slow.wait().state == "succeeded"
    platform.batchyard("wait", "sweep").refused("failed at index 0", status=1)
    assert sweep.status().succeeded_indexes == "1,2"
    assert (pod_uids(slow), pod_uids(sweep)) == pods


def test_a_job_whose_pods_cannot_all_be_placed_gives_its_quota_back(platform):
    client = platform.client(TEAM_B)
    request = JobRequest(command=["sleep", "600"], cpu="4", completions=2)
    body = client.submit(request, dry_run=True).manifest
    body["spec"]["template"]["spec"]["affinity"] = APART
    [stuck] = client.submit_manifests([body])
    explained(stuck, "no_matching_node")
    waiting = platform.hold(TEAM_B, cpu="8", priority="low")
    explained(waiting, "behind_others")
    assert "Exceeded the PodsReady timeout" in explained(stuck, "pods_not_ready").message
    wait_until_state(waiting, "running")
    assert stuck.status().failed == 0


def test_a_job_that_never_starts_fails_in_the_end(platform):
    [job] = platform.client().submit_manifests([job_body("lost", nodeSelector={"moon": "full"})])
    with pytest.raises(BatchyardError, match="The job lost failed"):
        job.wait(timeout=120)
    assert "its pods did not all start, each time" in job.why().summary


def test_a_job_that_loses_its_only_node_for_good_gives_its_quota_back(platform):
    job = platform.hold(TEAM_A, spot=True)
    wait_until_state(job, "running")
    platform.kubectl("taint", "node", "local-spot", "gone:NoExecute", team=None).ok()
    try:
        explained(job, "pods_not_ready")
    finally:
        platform.kubectl("taint", "node", "local-spot", "gone-", team=None).ok()
