"""submit, jobs, logs, wait and cancel, with real Kueue deciding."""

import signal

import psutil
import pytest

from batchyard import BatchyardError, InputError
from batchyard.kube.api import path_of
from support.commands import eventually, finish
from support.local_platform import TEAM_A, TEAM_B, gate, wait_until_state


def test_a_job_is_admitted_through_its_teams_queue(platform):
    outcome = platform.batchyard("submit", "--team", TEAM_B, "--json", "--wait", "--", "echo", "hi")
    job = outcome.json
    assert (job["state"], job["admitted"]) == ("succeeded", True)
    assert (job["queue"], job["cluster_queue"]) == ("lq-hpc-team-b", "cq-hpc-team-b")
    assert job["flavors"] == ["on-demand"]
    assert platform.api.server in outcome.err
    assert platform.batchyard("logs", job["name"]).ok().out == "hi\n"
    assert job["name"] in platform.batchyard("jobs", "--team", TEAM_B).ok().out
    assert job["name"] not in platform.batchyard("jobs", "--team", TEAM_A).ok().out


def test_the_users_words_arrive_as_typed(platform):
    words = ["$(HOME)", "$$", "$(BATCHYARD_DATA)", "a b", "'\"", "--wait", "{x: y}", "é"]
    outcome = platform.batchyard(
        "submit", "--team", TEAM_A, "--wait", "--", "printf", "%s\n", *words
    )
    assert outcome.ok().out.splitlines() == words


def test_each_completion_gets_its_index(platform):
    name = platform.submit("echo index $JOB_COMPLETION_INDEX", "--completions=3", "--parallelism=2")
    followed = platform.batchyard("logs", "-f", name).ok().out
    expected = [f"[{index}] index {index}" for index in range(3)]
    assert sorted(followed.splitlines()) == expected
    assert platform.batchyard("wait", name, "--json").json["succeeded"] == 3
    assert platform.batchyard("logs", name, "--json").json["lines"] == expected
    assert platform.batchyard("logs", name, "--index=1").ok().out == "index 1\n"
    platform.batchyard("logs", name, "--index=3").refused("no index 3")
    platform.batchyard("logs", name, "-c", "other").refused("no container 'other'")


def test_more_completions_than_the_quota_holds_still_run(platform):
    name = platform.submit("true", "--cpu=4", "--completions=4", team=TEAM_B)
    assert platform.batchyard("wait", name, "--json").json["succeeded"] == 4


def test_a_failed_job_exits_with_1_and_shows_why(platform):
    name = platform.submit("echo last words; exit 5")
    platform.batchyard("wait", name).refused("exited with status 5", "last words", status=1)
    assert platform.job(name)["state"] == "failed"


def test_a_gpu_job_lands_on_the_spoofed_node_and_is_told_so(platform):
    name = platform.submit("echo $BATCHYARD_SPOOFED_DEVICES", "--accelerator=t4:2")
    assert platform.batchyard("wait", name, "--json").json["flavors"] == ["t4"]
    assert platform.batchyard("logs", name).out == "nvidia.com/gpu=2\n"
    node = platform.kubectl("get", "pods", f"-ljob-name={name}", "-ojsonpath={..nodeName}")
    assert node.out == "local-t4"


def test_kueue_holds_a_job_until_quota_is_free(platform, tmp_path):
    first = platform.submit(gate(tmp_path / "go"), "--accelerator=t4:2")
    wait_until_state(platform.client().job(first), "running")
    second = platform.submit("true", "--accelerator=t4")
    eventually(lambda: "insufficient" in platform.job(second)["message"], "Kueue says why")
    platform.batchyard("wait", second, "--timeout=0").refused("still queued", status=1)
    assert platform.kubectl("get", "pods", f"-ljob-name={second}", "-oname").ok().out == ""
    (tmp_path / "go").touch()
    platform.batchyard("wait", second).ok()


def test_a_team_borrows_idle_quota_and_gives_it_back(platform, tmp_path):
    borrower = platform.submit(gate(tmp_path / "go"), "--accelerator=t4:2", team=TEAM_B)
    wait_until_state(platform.client(TEAM_B).job(borrower), "running")
    platform.batchyard("wait", platform.submit("true", "--accelerator=t4")).ok()
    (tmp_path / "go").touch()
    assert platform.batchyard("wait", borrower, "--json").json["failed"] == 0


def test_cancel_ends_the_processes_and_removes_the_job(platform):
    name = platform.submit("echo $$; exec sleep 600")
    eventually(lambda: platform.batchyard("logs", name).out, "it prints its id")
    pid = int(platform.batchyard("logs", name).out)
    waiter = platform.start("wait", name)
    assert "Waiting" in waiter.stderr.readline()
    assert platform.api.server in platform.batchyard("cancel", name).ok().err
    assert not psutil.pid_exists(pid)
    assert "was cancelled" in finish(waiter).err
    platform.batchyard("cancel", name).refused(f"no job named {name}")


def test_cancel_takes_many_jobs_or_none_of_them(idle):
    jobs = [idle.hold(cpu="12") for _ in range(3)]
    names = [job.name for job in jobs]
    idle.batchyard("cancel", *names, "absent").refused("no job named absent")
    assert len(idle.client().jobs()) == 3
    cancelled = idle.batchyard("cancel", *names, "--json").json["jobs"]
    assert [job["name"] for job in cancelled] == names
    assert (idle.client().jobs(), [job.pods() for job in jobs]) == ([], [[]] * 3)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_wait_leaves_the_job_alone(platform, tmp_path, ending):
    name = platform.submit(gate(tmp_path / "go"))
    waiter = platform.start("wait", name)
    assert "Waiting" in waiter.stderr.readline()
    waiter.send_signal(ending)
    outcome = finish(waiter)
    assert outcome.status == 130
    assert "The job goes on" in outcome.err
    assert "Traceback" not in outcome.err
    (tmp_path / "go").touch()
    platform.batchyard("wait", name).ok()


def test_a_name_is_taken_only_within_its_team(platform):
    platform.submit("true", "--name=twin")
    again = platform.batchyard("submit", "--team", TEAM_A, "--name=twin", "--", "true")
    again.refused("already has a job named twin")
    platform.submit("true", "--name=twin", team=TEAM_B)
    platform.batchyard("wait", "twin").refused("each have a job named twin", "--team")
    platform.batchyard("wait", "twin", "--team", TEAM_B).ok()


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        (["--team=nobody"], "no team 'nobody'. The teams are: hpc-team-a, hpc-team-b"),
        (["--cpu=lots"], "'lots' is not an amount of cpu"),
        (["--memory=4"], "'4' is not an amount of memory"),
        (["--name=Bad_Name"], "cannot name a job"),
        (["--image=two words "], "cannot name an image"),
        (["--accelerator=h100"], "no accelerator 'h100'. It has: b200, mi300x, spyre, t4, tpu-v6e"),
        (["--accelerator=t4:0"], "not a whole number above 0"),
        (["--priority=urgent"], "no priority 'urgent'.\nHint: Use one of: low, normal, high"),
        (["--cpu=12.5"], "can never fit: its pod needs 12.5 cpu"),
        (["--memory=49Gi"], "needs 49Gi memory, and hpc-team-a can have at most 48Gi of on-demand"),
        (["--accelerator=t4:3"], "needs 3 nvidia.com/gpu"),
        (["--completions=20", "--parallelism=13"], "Lower its parallelism to 12"),
        (["--spot", "--cpu=9"], "at most 8 of spot"),
        (["--dry-run", "--wait"], "--wait has nothing to wait for"),
        (["--settings=settings.toml"], "more than one thing to run"),
        (["--env=production"], "does not serve the environment 'production'"),
        (["--kubeconfig=/no/such/file"], "Cannot use the kubeconfig /no/such/file"),
        (["--context=other"], "Cannot use the kubeconfig"),
    ],
)
def test_a_bad_request_is_refused_and_makes_no_job(platform, options, phrase):
    def names():
        return [job["metadata"]["name"] for job in platform.api.items(path_of("batch/v1", "jobs"))]

    before = names()
    platform.batchyard("submit", "--team", TEAM_A, *options, "--", "true").refused(phrase)
    assert names() == before


def test_a_job_refuses_what_it_does_not_have_and_says_when_it_is_gone(idle):
    job = idle.hold(name="reused", completions=2, accelerator="t4")
    with pytest.raises(InputError, match="has no index -1"):
        job.logs(index=-1)
    with pytest.raises(InputError, match="one string"):
        job.monitor("-L")
    job.cancel()
    idle.hold(name="reused")
    with pytest.raises(BatchyardError, match="was cancelled"):
        job.logs()
