"""Background processes, with `sleep` as the program."""

import shutil
from pathlib import Path

import pytest

from batchyard.local.layout import Layout
from batchyard.local.processes import Daemon, Launch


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
