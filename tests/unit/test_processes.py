"""Background processes, with `sleep` as the program."""

import shutil
import socket
from pathlib import Path

import pytest

from batchyard.kube.waiting import wait_until
from batchyard.local.layout import LOOPBACK, Layout
from batchyard.local.processes import Daemon, Launch
from batchyard.local.state import State
from batchyard.local.supervisor import StartupProbe, Supervised
from support.commands import eventually


@pytest.mark.parametrize("same_handle", [True, False])
def test_a_stopped_child_leaves_the_process_table(tmp_path, same_handle):
    layout = Layout(tmp_path)
    layout.run.mkdir(parents=True)
    started = Daemon("sleeper", layout)
    started.ensure(Launch([shutil.which("sleep"), "600"]))
    entry = Path(f"/proc/{started.pid}")
    assert entry.exists()
    (started if same_handle else Daemon("sleeper", layout)).stop()
    assert not entry.exists()


def test_only_what_died_is_revived_and_what_keeps_dying_has_to_wait(tmp_path):
    layout = Layout(tmp_path)
    layout.run.mkdir(parents=True)
    daemon = Daemon("failing", layout)
    supervised = Supervised(daemon)
    daemon.ensure(Launch(["/bin/sh", "-c", "echo started >> starts"]))
    pauses = []
    for _ in range(2):
        eventually(lambda: supervised.is_due, "it is due")
        supervised.revive()
        pauses.append(supervised.pause)
    eventually(lambda: daemon.launch_to_revive, "it has died again")
    assert (pauses, (layout.run / "starts").read_text()) == ([1, 2], "started\n" * 3)
    daemon.stop()
    assert daemon.launch_to_revive is None


@pytest.mark.parametrize("listens", [True, False])
def test_a_component_that_hangs_before_it_listens_is_killed_to_be_revived(tmp_path, listens):
    layout = Layout(tmp_path)
    layout.run.mkdir(parents=True)
    daemon = Daemon("sleeper", layout)
    daemon.ensure(Launch([shutil.which("sleep"), "600"]))
    probe = StartupProbe(daemon, layout, seconds=-1)
    with socket.socket() as port:
        port.bind((LOOPBACK, 0))
        State(ports={"sleeper": port.getsockname()[1]}).save(layout)
        if listens:
            port.listen()
        probe.look()
    # Once it has listened, it is left alone.
    probe.look()
    is_dead = wait_until(lambda: daemon.launch_to_revive, seconds=0.3 if listens else 90)
    assert bool(is_dead) != listens
    daemon.stop()
