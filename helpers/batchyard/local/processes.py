"""Background processes that outlive the command that started them.

A process inherits a lock and holds it for as long as it lives. So a recorded id is used only
while it is still ours, whatever reboots and reuse of ids have happened.
"""

import fcntl
import hashlib
import json
import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from batchyard.kube.waiting import wait_until
from batchyard.local.layout import Layout
from batchyard_jobs.errors import BatchyardError
from batchyard_jobs.store.atomic import write_atomically

_START_SECONDS = 120
_STOP_SECONDS = 20
_REAP_SECONDS = 3


@dataclass(frozen=True)
class Launch:
    command: Sequence[str | Path]
    environment: Mapping[str, str] = field(default_factory=dict)
    # What the process reads once at start, so that a change restarts it.
    settings: str = ""
    # Files in the working folder that a killed process leaves, and the next would stop at.
    leftovers: Sequence[str] = ()

    @property
    def fingerprint(self) -> str:
        text = json.dumps([[str(word) for word in self.command], self.settings])
        return hashlib.sha256(text.encode()).hexdigest()


class Daemon:
    def __init__(self, name: str, layout: Layout, *, grace_seconds: float = _STOP_SECONDS) -> None:
        self.name = name
        self._grace_seconds = grace_seconds
        self.log = layout.logs / f"{name}.log"
        self._folder = layout.run
        self._lock = layout.run / f"{name}.lock"
        self._record = layout.run / f"{name}.json"
        self._child: subprocess.Popen[bytes] | None = None

    @property
    def is_running(self) -> bool:
        try:
            with self._lock.open("rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    @property
    def pid(self) -> int | None:
        pid = self._recorded("pid") or (self.is_running and self._lock.read_text())
        return int(pid) if pid and self.is_running else None

    @property
    def launch_to_revive(self) -> Launch | None:
        """How it was started, if it has ended without being stopped."""
        launch = None if self.is_running else self._recorded("launch")
        return Launch(**launch) if launch else None

    def runs(self, launch: Launch) -> bool:
        return self.is_running and self._recorded("fingerprint") == launch.fingerprint

    def ensure(self, launch: Launch) -> None:
        """Start it, unless it already runs in just this way."""
        if self.runs(launch):
            return
        self.stop()
        self._folder.mkdir(exist_ok=True)
        # No id yet: the old one may by now be another program's.
        self._write_record(None, launch)
        for name in launch.leftovers:
            (self._folder / name).unlink(missing_ok=True)
        self.log.parent.mkdir(exist_ok=True)
        with suppress(FileNotFoundError):
            self.log.replace(self.log.with_suffix(".previous.log"))
        with self._lock.open("ab") as lock, self.log.open("ab") as log:
            fcntl.flock(lock, fcntl.LOCK_EX)
            lock.truncate(0)
            self._child = subprocess.Popen(
                launch.command,
                cwd=self._folder,
                env=launch.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                start_new_session=True,
                umask=0o022,
                # So that it can be found even if this process is killed before it records the id.
                preexec_fn=partial(_write_own_id, lock.fileno()),
            )
            self._write_record(self._child.pid, launch)

    def restart(self) -> None:
        if launch := self._recorded("launch"):
            self.stop()
            self.ensure(Launch(**launch))

    def wait_until_ready(self, is_ready: Callable[[], object]) -> None:
        in_time = wait_until(lambda: not self.is_running or is_ready(), seconds=_START_SECONDS)
        if in_time and self.is_running:
            return
        what = "stopped while starting" if in_time else f"was not ready in {_START_SECONDS} s"
        tail = self.log.read_text(errors="replace").splitlines()[-3:] or ["(it is empty)"]
        raise BatchyardError(
            "\n  ".join([f"{self.name} {what}. Its log ends:", *(line[:400] for line in tail)]),
            hint=f"Read {self.log}, then run `batchyard local up` again.",
        )

    def stop(self) -> None:
        if (pid := self.pid) is None:
            self._record.unlink(missing_ok=True)
            return
        for ending, seconds in (
            (signal.SIGTERM, self._grace_seconds),
            (signal.SIGKILL, _STOP_SECONDS),
        ):
            with suppress(ProcessLookupError):
                os.kill(pid, ending)
            if wait_until(lambda: not self.is_running, seconds=seconds, interval=0.02):
                break
        else:
            raise BatchyardError(
                f"{self.name} (process {pid}) did not end on SIGKILL.",
                hint="It may be stuck on a disk. Run `batchyard local down` again.",
            )
        # If this process started it, no other can collect it.
        with suppress(ChildProcessError):
            os.waitpid(pid, 0)
        self._record.unlink(missing_ok=True)

    def _write_record(self, pid: int | None, launch: Launch) -> None:
        record = {"pid": pid, "fingerprint": launch.fingerprint, "launch": asdict(launch)}
        write_atomically(self._record, json.dumps(record, default=str), mode=0o600)

    def _recorded(self, key: str) -> Any:
        try:
            return json.loads(self._record.read_bytes()).get(key)
        except (FileNotFoundError, ValueError):  # A power cut can leave it empty.
            return None


def _write_own_id(descriptor: int) -> None:
    os.write(descriptor, b"%d" % os.getpid())


def wait_until_reaped(pids: Sequence[int]) -> None:
    """`ps` lists a dead process until init collects it, which in a container may be never."""
    wait_until(
        lambda: not any(Path(f"/proc/{pid}").exists() for pid in pids), seconds=_REAP_SECONDS
    )
