"""Starts again, just as it was, any component that has died. `batchyard local up` runs it."""

import logging
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from batchyard.local.components import Daemons
from batchyard.local.layout import Layout
from batchyard.local.ports import listens
from batchyard.local.processes import Daemon
from batchyard.local.state import State

_LOOK_SECONDS = 0.25
_FIRST_PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 30.0
# A component that has run this long is no longer failing at its start.
_STABLE_SECONDS = 10
_KUEUE_START_SECONDS = 30


class Supervised:
    def __init__(self, daemon: Daemon) -> None:
        self.daemon = daemon
        self.pause = 0.0
        self._started = -float(_STABLE_SECONDS)

    @property
    def is_due(self) -> bool:
        has_run = time.monotonic() - self._started
        if self.daemon.launch_to_revive is None:
            self.pause = 0 if has_run >= _STABLE_SECONDS + self.pause else self.pause
            return False
        return has_run >= self.pause

    def revive(self) -> None:
        if launch := self.daemon.launch_to_revive:
            logging.warning("%s has died, and is started again", self.daemon.name)
            self._started = time.monotonic()
            self.pause = min(max(2 * self.pause, _FIRST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
            try:
                self.daemon.ensure(launch)
            except OSError as error:
                logging.error("%s cannot be started: %s", self.daemon.name, error)


class StartupProbe:
    """Kills a component that hangs before it listens, as a kubelet would.

    Kueue does, if the API server goes away while it starts.
    """

    def __init__(self, daemon: Daemon, layout: Layout, *, seconds: float) -> None:
        self._daemon = daemon
        self._layout = layout
        self._seconds = seconds
        self._pid: int | None = None
        self._deadline: float | None = None

    def look(self) -> None:
        if (pid := self._daemon.pid) != self._pid:
            self._pid, self._deadline = pid, time.monotonic() + self._seconds
        if pid is None or self._deadline is None:
            return
        if listens(State.load(self._layout).ports[self._daemon.name]):
            self._deadline = None
        elif time.monotonic() > self._deadline:
            logging.warning("%s hangs at its start, and is killed", self._daemon.name)
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


def supervise(layout: Layout) -> None:
    daemons = Daemons(layout)
    supervised = [Supervised(it) for it in daemons.in_start_order if it is not daemons.supervisor]
    probe = StartupProbe(daemons.kueue, layout, seconds=_KUEUE_START_SECONDS)
    while layout.run.is_dir():
        probe.look()
        if due := [each for each in supervised if each.is_due]:
            # While `up` or `down` is at work, what runs is theirs to decide.
            with suppress(Timeout), FileLock(layout.lock, blocking=False):
                for each in due:
                    if each.daemon in (daemons.etcd, daemons.api_server) or _api_is_ready(layout):
                        each.revive()
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        time.sleep(_LOOK_SECONDS)


def _api_is_ready(layout: Layout) -> bool:
    # Imported late: the client is large, and this process seldom needs it.
    from batchyard.kube.api import Api
    from batchyard.local.control_plane import is_ready

    return is_ready(Api(str(layout.admin_kubeconfig)))


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    supervise(Layout(Path(sys.argv[1])))
