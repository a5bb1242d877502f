"""A home that the released commit made, with jobs and results, under today's code.

It takes that commit from git, and builds the Kueue that it pinned.
"""

import os
import shutil
import subprocess
import sys

import pytest

from batchyard.risk.rounding import figure_of
from support import REPOSITORY
from support.commands import eventually, files_in, run
from support.local_platform import TEAM_A, TEAM_B, gate, platform_in, replace_in, wait_until_state

RELEASED = "c6c5684"
MAIN = "import sys; from batchyard.cli.main import main; sys.exit(main())"


@pytest.fixture(scope="module")
def python_path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    run("git", "-C", REPOSITORY, "archive", f"--output={folder}/all.tar", RELEASED).ok()
    shutil.unpack_archive(folder / "all.tar", folder, filter="data")
    path = {"PYTHONPATH": f"{folder}/helpers:{folder}/6-appsource"}
    # With no time limit, as it builds Kueue.
    subprocess.run(
        [sys.executable, "-c", MAIN, "local", "fetch"], env=os.environ | path, check=True
    )
    return path


@pytest.fixture
def platform(tmp_path):
    with platform_in(tmp_path) as platform:
        yield platform


@pytest.fixture
def released(python_path, platform):
    """The released command line. Its node and pods take the installed code, as after an upgrade."""
    environment = platform.environment | python_path

    def released(*arguments, cwd):
        return run(sys.executable, "-c", MAIN, *arguments, env=environment, cwd=cwd).ok()

    return released


def fill(released, folder, go):
    """Leaves a stored run, a finished job, and running and queued jobs of each kind."""

    def submit(name, team, *options, script=None):
        words = ["--name", name, "--team", team, *options, "--", "sh", "-c", script or gate(go)]
        released("submit", *words, cwd=folder)

    def states():
        return {
            it["name"]: it["state"] for it in released("jobs", "--json", cwd=folder).json["jobs"]
        }

    released("local", "up", cwd=folder)
    result = released("risk", "run", "--team", TEAM_B, "--paths=20000", "--json", cwd=folder).json
    submit("ended", TEAM_A, "--wait", script="echo remembered")
    kinds = {
        "cpu": [TEAM_B, "--cpu=8"],
        "spot": [TEAM_B, "--spot", "--cpu=12"],
        "gpu": [TEAM_A, "--accelerator=t4"],
        "spot-gpu": [TEAM_A, "--accelerator=t4", "--spot"],
    }
    for state in ("running", "queued"):
        for kind, options in kinds.items():
            submit(f"{state}-{kind}", *options)
            eventually(lambda it=f"{state}-{kind}", to=state: states()[it] == to, f"it is {state}")
    return result, states()


def assert_whole(platform, folder, go, result, states, stored):
    def batchyard(*words):
        return platform.batchyard(*words, cwd=folder).ok()

    assert {it["name"] for it in batchyard("jobs", "--json").json["jobs"]} == set(states)
    assert stored.items() <= files_in(platform.layout.stores).items()
    assert batchyard("logs", "ended").out == "remembered\n"
    batchyard("risk", "report", result["location"], "--out", folder / "report.html")
    assert figure_of(result["measures"][0], "var") in (folder / "report.html").read_text()
    go.touch()
    for name in states:
        status = batchyard("wait", name, "--timeout=120", "--json").json
        assert (status["state"], status["failed"]) == ("succeeded", 0)


@pytest.mark.parametrize("is_stopped", [True, False])
def test_a_home_of_the_packaged_blueprint_comes_up_whole(platform, released, tmp_path, is_stopped):
    made = fill(released, tmp_path, tmp_path / "go")
    if is_stopped:
        released("local", "down", cwd=tmp_path)
    stored = files_in(platform.layout.stores)
    platform.batchyard("local", "up", cwd=tmp_path).ok()
    assert "t4-spot" in platform.client().team.quota
    assert_whole(platform, tmp_path, tmp_path / "go", *made, stored)


def test_a_users_blueprint_comes_up_as_it_is_and_once_renewed(platform, released, tmp_path):
    folder = tmp_path / "platform"
    released("init", folder, cwd=tmp_path)
    replace_in(folder / "3-fleetscope/terraform.tfvars", '"32Gi"', '"33Gi"')
    made = fill(released, folder, tmp_path / "go")
    released("local", "down", cwd=folder)
    stored = files_in(platform.layout.stores)
    assert "says how to renew it" in platform.batchyard("local", "up", cwd=folder).ok().err
    wait_until_state(platform.client().job("running-gpu"), "running")

    # The steps of CHANGELOG.md.
    platform.batchyard("init", tmp_path / "new").ok()
    for part in ("modules", "envs"):
        words = ["-R", tmp_path / "new/3-fleetscope" / part, folder / "3-fleetscope"]
        run("cp", *words).ok()
    assert "renew it" not in platform.batchyard("local", "up", cwd=folder).ok().err
    assert platform.client(TEAM_B).team.quota["on-demand"]["memory"] == 33 * 2**30
    assert_whole(platform, folder, tmp_path / "go", *made, stored)
