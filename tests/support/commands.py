"""Running programs as a user does."""

import json
import os
import subprocess
import sys
import threading
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from batchyard.kube.waiting import wait_until
from support.warm import WarmProcess

BATCHYARD = Path(sys.executable).with_name("batchyard")
# Only so that a hang ends as a failure.
PATIENCE_SECONDS = 600
_this_thread = threading.local()


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str

    def ok(self):
        assert self.status == 0, self.out + self.err
        return self

    @property
    def json(self):
        return json.loads(self.ok().out)

    def refused(self, *phrases, status=2):
        """One error with a hint, and no traceback."""
        assert self.status == status, self.out + self.err
        assert "Traceback" not in self.err
        assert self.err.count("Error: ") == 1, self.err
        assert "\nHint: " in self.err
        for phrase in phrases:
            assert phrase in self.err
        return self


def _environment_with(env):
    return os.environ | {name: str(value) for name, value in (env or {}).items()}


def start(*command, env=None, cwd=None):
    return subprocess.Popen(
        [str(word) for word in command],
        env=_environment_with(env),
        cwd=cwd,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
    )


def finish(process, stdin=None):
    try:
        out, err = process.communicate(stdin, timeout=PATIENCE_SECONDS)
    finally:
        process.kill()
    return Outcome(process.returncode, out, err)


def run(*command, stdin=None, **options):
    return finish(start(*command, **options), stdin)


def batchyard(*arguments, stdin=None, env=None, cwd=None):
    """`run(BATCHYARD, ...)` is the same, but always starts a new Python."""
    warm, environment = getattr(_this_thread, "warm", None), _environment_with(env)
    if not (warm and warm.can_run_with(environment)):
        return run(BATCHYARD, *arguments, stdin=stdin, env=env, cwd=cwd)
    command = [str(word) for word in (BATCHYARD, *arguments)]
    options = {"env": environment, "cwd": str(Path(cwd or ".").absolute()), "stdin": stdin}
    return Outcome(*warm.run(command, **options, timeout=PATIENCE_SECONDS))


@contextmanager
def warm_commands():
    """Meanwhile, `batchyard()` in this thread forks from a warm process."""
    with closing(WarmProcess()) as _this_thread.warm:
        yield
    del _this_thread.warm


def eventually(condition, what):
    assert wait_until(condition, seconds=90), f"Still waiting until {what}"


def processes_in(folder):
    """Those whose working folder or HOME lies there, whoever their parent is by now."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            places = map(Path, (process.cwd(), process.environ().get("HOME", "")))
            if process.pid != os.getpid() and any(it.is_relative_to(folder) for it in places):
                found.append(process)
    return found


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
