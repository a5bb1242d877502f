"""A user's folder, packages, data, secrets and results."""

import json
import os
import pty
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from batchyard import BatchyardError, InputError, JobRequest
from docs.pages import SAVED_AS, Page
from support.commands import BATCHYARD, PATIENCE_SECONDS, eventually, files_in
from support.local_platform import TEAM_A, TEAM_B, explained, gate, job_body, wait_until_state
from support.wheels import write_files, write_wheel


def submit(platform, *arguments, **options):
    return platform.batchyard("submit", "--team", TEAM_A, *arguments, **options)


def snapshots(platform):
    found = platform.layout.stores.glob(f"{TEAM_A}/data/.batchyard/*/*")
    return {path: path.stat().st_mtime_ns for path in found}


def test_the_readmes_script_is_preempted_resumes_and_gives_its_model(idle, tmp_path):
    [script] = [it.text for it in Page("README.md").blocks if it.marks.get(SAVED_AS) == "train.py"]
    code = write_files(tmp_path / "code", {"train.py": script, "requirements.txt": "micrograd\n"})
    write_files(tmp_path, {"points.csv": "0,1\n1,3\n2,5\n3,7\n"})
    idle.batchyard("data", "put", tmp_path / "points.csv", "--team", TEAM_A).ok()
    other = idle.client(TEAM_B)
    submit(idle, "--name=fit", "--workdir=.", "--cpu=6", "--", "python", "train.py", cwd=code).ok()
    job = idle.client().job("fit")
    assert any("epoch 1" in line for line in job.logs(follow=True))
    (code / "train.py").write_text("raise SystemExit('A retry must run the code as it was.')")

    other.submit(JobRequest(command=["true"], cpu="8")).wait()
    status = job.wait()
    assert (status.preemptions, status.failed) == (1, 0)
    log = list(job.logs())
    starts = [int(line.split()[-1]) for line in log if line.startswith("Starting after")]
    assert starts[0] == 0 < starts[1]
    assert sum("Installing" in line for line in log) == 1
    assert list(job.logs(follow=True)) == log

    job.cancel()
    idle.batchyard("results", "fit", tmp_path / "out").ok()
    model = json.loads((tmp_path / "out" / "model.json").read_text())
    assert model == {"slope": pytest.approx(2, abs=0.1), "bias": pytest.approx(1, abs=0.1)}


def test_only_the_code_is_sent_and_only_once(idle, tmp_path):
    files = {".gitignore": "*.log\n", "run.sh": "#!/bin/sh\nfind . | sort\n", "a.log": ""}
    code = write_files(tmp_path / "my code", files | {".env": "KEY=1", "lib/é $x.py": ""})
    (code / "run.sh").chmod(0o755)
    (code / "out").symlink_to(tmp_path)
    first = submit(idle, "--workdir", code, "--wait", "--", "./run.sh").ok()
    assert first.out.split("\n") == [".", "./.gitignore", "./lib", "./lib/é $x.py", "./run.sh", ""]
    assert "Left out, as they link out of" in first.err
    sent = snapshots(idle)
    (code / "run.sh").touch()
    assert "Sending" not in submit(idle, "--workdir", code, "--", "./run.sh").ok().err
    (code / "new.py").touch()
    submit(idle, "--workdir", code, "--dry-run", "--", "./run.sh").ok()
    submit(idle, "--workdir", code, "--cpu=999", "--", "./run.sh").refused("can never fit")
    submit(idle, "--workdir", code, "--secret=NONE", "--", "./run.sh").refused("no secret NONE")
    submit(idle, "--workdir", code, "--", "python", "trian.py").refused("trian.py is not in")
    submit(idle, "--workdir=", "--", "true", cwd=code).refused("'' is not a folder")
    assert snapshots(idle) == sent


def test_exec_has_the_jobs_folder_packages_input_and_a_terminal(idle, tmp_path):
    write_wheel(tmp_path / "wheels", "greeter", "def main(): print('hello')")
    write_files(tmp_path, {"requirements.txt": "--find-links ./wheels\ngreeter\n"})
    command = ["sh", "-c", "greeter; exec sleep 600"]
    job = idle.client().submit(JobRequest(command=command, workdir=tmp_path))
    assert "hello" in job.logs(follow=True)
    done = job.exec(["sh", "-c", "greeter; ls; cat >&2; exit 3"], input=b"\xff" * 2**21)
    assert (done.returncode, done.stdout) == (3, b"hello\nrequirements.txt\nwheels\n")
    assert done.stderr == b"\xff" * 2**21
    assert idle.batchyard("exec", job.name, "--", "tr", "a", "b", stdin="aa").ok().out == "bb"

    ours, theirs = pty.openpty()
    subprocess.run(["stty", "rows", "33", "cols", "111"], stdin=theirs, check=True)
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    variables = os.environ | {"BATCHYARD_HOME": str(idle.layout.home)}
    with subprocess.Popen(
        [BATCHYARD, "exec", job.name, "--", "sh"], env=variables, **streams
    ) as it:
        os.close(theirs)

        def type_until(keys, wanted):
            os.write(ours, keys)
            screen = b""
            while wanted not in screen:
                screen += os.read(ours, 4096)

        type_until(b"until stty size | grep 111; do sleep 1; done\n", b"33 111")
        type_until(b"sh -c 'echo $((6 * 7)); exec sleep 600'\n", b"42")
        type_until(b"\x03", b"^C")
        os.write(ours, b"exit 5\n")
        assert it.wait(PATIENCE_SECONDS) == 5
    os.close(ours)


def test_a_package_that_cannot_be_installed_fails_the_job_at_once(idle, tmp_path):
    write_files(tmp_path, {"needs.txt": "no-such-package==9\n"})
    options = {"completions": 3, "parallelism": 1, "retries": 5}
    job = idle.client().submit(
        JobRequest(command=["true"], requirements=tmp_path / "needs.txt", **options)
    )
    with pytest.raises(BatchyardError, match="no-such-package"):
        job.wait()
    assert job.status().failed == 1
    assert "no-such-package" in explained(job, "setup_failed").message


def test_variables_and_secrets_arrive_and_no_value_is_shown(idle):
    value = "s3cret $(HOME) é"
    said = [
        idle.batchyard("secret", "set", "MY_TOKEN", "--team", TEAM_A, stdin=f"{value}\r\n").ok()
    ]
    said.append(idle.batchyard("secret", "set", "X", value, "--team", TEAM_A).refused("history"))
    said.append(
        idle.batchyard("secret", "set", f"X={value}", "--team", TEAM_A).refused("cannot name")
    )
    options = ["--secret=MY_TOKEN", "-e", "A=$(HOME) = $$", "-e", "EMPTY="]
    said.append(submit(idle, *options, "--dry-run", "--", "true").ok())
    script = 'printf "%s|" "$MY_TOKEN" "$A" "${EMPTY-unset}"'
    assert (
        submit(idle, *options, "--wait", "--", "sh", "-c", script).ok().out
        == f"{value}|$(HOME) = $$||"
    )
    said.append(idle.kubectl("get", "jobs,pods,workloads", "-o", "yaml").ok())
    assert not [it for it in said if "s3cret" in it.out + it.err]
    assert (idle.client().secrets(), idle.client(TEAM_B).secrets()) == (["MY_TOKEN"], [])
    idle.batchyard("secret", "delete", "MY_TOKEN", "--team", TEAM_A).ok()
    assert idle.client().secrets() == []


def test_a_folder_goes_in_and_comes_out_and_a_new_job_starts_empty(idle, tmp_path):
    data = write_files(tmp_path / "set", {"a/b c.bin": os.urandom(3 * 2**20), ".hidden": "x"})
    assert idle.batchyard("data", "put", f"{data}/", "--team", TEAM_A, "--json").json["files"] == 2
    script = 'ls -A "$BATCHYARD_OUTPUT"; cp -r "$BATCHYARD_INPUT/set/." "$BATCHYARD_OUTPUT"'
    client = idle.client()
    for _ in range(2):
        [job] = client.submit_manifests([job_body("copy", script)])
        job.wait()
        assert list(job.logs()) == []
        job.cancel()
    client.results("copy").copy_to(tmp_path / "out")
    assert {
        it.relative_to(tmp_path / "out"): content
        for it, content in files_in(tmp_path / "out").items()
    } == {it.relative_to(data): content for it, content in files_in(data).items()}
    assert "3.0 MiB  a/b c.bin" in idle.batchyard("results", "copy").ok().out
    idle.batchyard("results", "never").refused("no results of one")
    (data / ".hidden").unlink()
    assert client.put_data(data).others == ["set/.hidden"]


def test_a_file_beside_the_code_gives_a_sweep_with_each_points_outcome(idle, tmp_path):
    settings = f"""
        team = "{TEAM_A}"
        name = "sweep"
        command = "sh point.sh"
        workdir = "."
        set_env = {{ A = 3.10, B = "file" }}
        grid = {{ lr = [1e-3, 0.10], seed = [1, 2] }}
    """
    write_files(
        tmp_path,
        {"batchyard.toml": settings, "point.sh": 'echo $lr $seed $A $B; [ "$lr$seed" != 0.101 ]'},
    )
    ran = idle.batchyard("submit", "-e", "B=flag", "--wait", cwd=tmp_path).refused(
        "index 2", status=1
    )
    assert "[1] 1e-3 2 3.10 flag\n" in ran.out
    assert "2      0.10  1     failed\n" in ran.out
    assert [(*it["values"].values(), it["state"]) for it in idle.job("sweep")["points"]] == [
        ("1e-3", "1", "succeeded"),
        ("1e-3", "2", "succeeded"),
        ("0.10", "1", "failed"),
        ("0.10", "2", "succeeded"),
    ]


def test_a_follower_holds_no_quota_and_starts_after_a_success(idle, tmp_path):
    client = idle.client()
    script = f'{gate(tmp_path / "go")}; echo made > "$BATCHYARD_OUTPUT/it"'
    first = client.submit(JobRequest(command=["sh", "-c", script]))
    reading = ["sh", "-c", 'cat "$BATCHYARD_PREVIOUS_OUTPUT/it"']
    second = client.submit(JobRequest(command=reading, after=first.name))
    wait_until_state(first, "running")
    assert first.name in explained(second, "after_another").summary
    eventually(lambda: second.status().workload, "Kueue has seen it")
    assert not second.status().admitted
    (tmp_path / "go").touch()
    second.wait()
    assert list(second.logs()) == ["made"]
    client.submit(JobRequest(command=reading, after=first.name)).wait()


def test_followers_fail_with_a_job_that_fails_runs_too_long_or_is_cancelled(idle, tmp_path):
    client = idle.client()

    def follower_of(job):
        return client.submit(JobRequest(command=["true"], after=job.name))

    failing = client.submit(JobRequest(command=["sh", "-c", f"{gate(tmp_path / 'go')}; false"]))
    cancelled = idle.hold()
    slow = idle.hold(
        time_limit="1s",
        after=(
            opener := client.submit(JobRequest(command=["sh", "-c", gate(tmp_path / "go")]))
        ).name,
    )
    followers = [follower_of(it) for it in (failing, cancelled, slow)]
    followers.append(follower_of(followers[0]))
    (tmp_path / "go").touch()
    opener.wait()
    cancelled.cancel()
    others = [failing, cancelled, slow, followers[0]]
    for follower, other in zip(followers, others, strict=True):
        end = "was cancelled" if other is cancelled else "failed"
        assert (
            f"after {other.name}, which {end}" in explained(follower, "predecessor_failed").summary
        )
        assert (follower.status().state, follower.pods()) == ("failed", [])
    assert "time limit of 1 s" in slow.why().summary
    with pytest.raises(InputError, match="would never run"):
        follower_of(failing)


def test_a_schedule_runs_its_code_through_the_queue_until_it_is_cancelled(idle, tmp_path):
    write_files(tmp_path, {"run.sh": 'echo done > "$BATCHYARD_OUTPUT/it"'})
    options = ["--name=nightly", "--workdir", tmp_path, "--", "sh", "run.sh"]
    submit(idle, "--schedule=0 25 * * *", *options).refused("schedule")
    submit(idle, "--schedule=0 2 * * *", "--time-zone=Europe/Paris", *options).ok()
    listed = idle.job("nightly")
    assert (listed["state"], listed["queue"]) == ("scheduled", f"lq-{TEAM_A}")
    assert '"0 2 * * *" in Europe/Paris' in listed["message"]
    submit(idle, "--name=nightly", "--", "true").refused("already has a job named nightly")
    idle.batchyard("wait", "nightly").refused("is a schedule")

    # As if a night had passed since its last run.
    missed = json.dumps({"status": {"lastScheduleTime": yesterday()}})
    idle.kubectl(
        "patch",
        "cronjob/nightly",
        "--subresource=status",
        "--type=merge",
        "-p",
        missed,
        "-n",
        f"{TEAM_A}-development",
        team=None,
    ).ok()
    client = idle.client()
    eventually(lambda: len(client.jobs()) == 2, "it has started a run")
    [run] = [it.name for it in client.jobs() if it.name != "nightly"]
    assert client.job(run).wait().admitted
    idle.batchyard("cancel", "nightly").ok()
    eventually(lambda: not client.jobs(), "its run has gone with it")
    assert client.results(run).files == {"it": 5}


def yesterday():
    return (datetime.now(UTC) - timedelta(hours=26)).strftime("%Y-%m-%dT%H:%M:%SZ")
