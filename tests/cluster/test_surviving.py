"""Retries, lost nodes and clean-up."""

import json
from pathlib import Path

import pytest

from batchyard import BatchyardError, JobRequest
from support.commands import eventually
from support.local_platform import TEAM_A, TEAM_B, explained, gate, job_body, wait_until_state


def script_job(platform, script, team=TEAM_A, **request):
    return platform.client(team).submit(JobRequest(command=["sh", "-c", script], **request))


def test_retries_count_for_each_index(idle, tmp_path):
    once = f"if mkdir {tmp_path}/$JOB_COMPLETION_INDEX; then exit 1; fi"
    recovering = script_job(idle, once, completions=3, retries=1)
    always = "[ $JOB_COMPLETION_INDEX = 0 ]"
    hopeless = script_job(idle, always, TEAM_B, completions=2, retries=1)
    status = recovering.wait()
    assert (status.succeeded, status.failed) == (3, 3)
    assert "failed at index 1 with no retry left" in explained(hopeless, "command_failed").summary
    status = hopeless.status()
    assert (status.succeeded_indexes, status.failed_indexes, status.failed) == ("0", "1", 2)


@pytest.mark.parametrize("status", [1, 2])
def test_one_bad_index_lets_the_others_finish(idle, tmp_path, status):
    script = f"[ $JOB_COMPLETION_INDEX = 1 ] && exit {status}; {gate(tmp_path / 'go')}"
    sweep = script_job(idle, script, completions=4)
    eventually(lambda: sweep.status().failed_indexes == "1", "index 1 has failed")
    (tmp_path / "go").touch()
    idle.batchyard("wait", sweep.name).refused("failed at index 1", status=1)
    assert sweep.status().succeeded_indexes == "0,2,3"


def test_bad_input_fails_at_once_without_a_retry(idle):
    command = ["python", "-m", "batchyard_jobs.montecarlo", "--run=never-made"]
    job = idle.client(TEAM_B).submit(JobRequest(command=command, retries=5))
    with pytest.raises(BatchyardError, match=r"(?s)status 2.*Cannot read .*run\.json"):
        job.wait()
    assert len(job.pods()) == 1
    assert "not retried" in job.why().summary


def test_preemption_spends_no_retry(idle, tmp_path):
    borrower = script_job(idle, gate(tmp_path / "go"), TEAM_B, accelerator="t4:2", retries=0)
    for _ in range(2):
        wait_until_state(borrower, "running")
        script_job(idle, "true", accelerator="t4").wait()
    (tmp_path / "go").touch()
    status = borrower.wait()
    assert (status.preemptions, status.failed) == (2, 0)


def test_losing_a_spot_node_spends_no_retry(idle, tmp_path):
    script = gate(tmp_path / "go")
    spot = {"cloud.google.com/gke-spot": "true"}
    manifest = job_body("written", script, spec={"backoffLimit": 0}, nodeSelector=spot)
    jobs = [script_job(idle, script, spot=True), *idle.client().submit_manifests([manifest])]
    for job in jobs:
        wait_until_state(job, "running")
    idle.kubectl("taint", "node", "local-spot", "reclaimed:NoExecute", team=None).ok()
    try:
        eventually(lambda: not any(job.status().running for job in jobs), "the pods are evicted")
    finally:
        idle.kubectl("taint", "node", "local-spot", "reclaimed-", team=None).ok()
    (tmp_path / "go").touch()
    assert [job.wait().failed for job in jobs] == [0, 0]


def test_a_finished_job_is_cleaned_up_and_its_results_stay(idle):
    script = 'mkdir -p "$BATCHYARD_RESULTS"; sleep 1; echo kept > "$BATCHYARD_RESULTS/note"'
    options = ["--team", TEAM_A, "--ttl=0", "--wait", "--json"]
    assert idle.batchyard("submit", *options, "--", "sh", "-c", script).json["state"] == "succeeded"
    client = idle.client()
    eventually(lambda: not client.jobs(), "the job is removed")
    assert Path(client.team.results_store.locate("note")).read_text() == "kept\n"

    by_default = [idle.hold(), *client.submit_manifests([job_body("written")])]
    for job in by_default:
        stored = json.loads(idle.kubectl("get", "job", job.name, "-ojson").ok().out)
        assert stored["spec"]["ttlSecondsAfterFinished"] == 7 * 24 * 3600
