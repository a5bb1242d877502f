"""`local up` finishes what a killed one began, and repairs what a power cut leaves."""

import os
import random
import time
from contextlib import suppress

import psutil
import pytest

from support.commands import finish
from support.local_platform import TEAM_A

# `make test-faults` tries more moments.
ROUNDS = int(os.environ.get("FAULT_ROUNDS", "3"))
STEPS = ["Applying teams", "Starting etcd", "Starting Kueue", "Planning teams", "stand-in nodes"]


def assert_up_gives_a_working_platform(platform):
    assert platform.batchyard("local", "up", "--json").json["state"] == "up"
    assert (
        platform.batchyard("submit", "--team", TEAM_A, "--wait", "--", "echo", "hi").out == "hi\n"
    )
    platform.shell("terraform -chdir=3-fleetscope/envs/local plan -detailed-exitcode").ok()


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_first_up_may_be_killed_at_any_moment(fresh_platform, seed):
    draw = random.Random(seed)
    starting = fresh_platform.start("local", "up")
    assert any(STEPS[seed % len(STEPS)] in line for line in starting.stderr)
    time.sleep(draw.uniform(0, 2))
    command = psutil.Process(starting.pid)
    # A closed terminal takes Terraform along, and a power cut the components too.
    is_power_cut = draw.random() < 0.5
    for victim in [command, *command.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            if is_power_cut or victim == command or "terraform" in victim.name():
                victim.kill()
    finish(starting)
    assert_up_gives_a_working_platform(fresh_platform)


def test_empty_records_are_repaired_and_the_jobs_stay(platform):
    name = platform.submit("echo kept")
    platform.batchyard("wait", name).ok()
    (platform.layout.run / "kueue.json").write_bytes(b"")
    assert_up_gives_a_working_platform(platform)

    platform.batchyard("local", "down").ok()
    layout = platform.layout
    records = [layout.run / f"{it}.json" for it in ("kueue", "etcd", "supervisor")]
    records += [layout.private / "platform.json", layout.terraform / "terraform.tfstate"]
    for file in [*records, *layout.pki.glob("*.client.pem"), layout.admin_kubeconfig]:
        file.write_bytes(b"")
    assert_up_gives_a_working_platform(platform)
    assert platform.batchyard("logs", name).ok().out == "kept\n"
