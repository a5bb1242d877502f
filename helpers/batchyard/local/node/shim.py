"""Runs one container's command, and sees to it that nothing outlives it.

A script of its own that imports only the standard library, so that it starts quickly. The
first line of standard input is the request. Each further line asks for SIGTERM, and the end of
input asks for SIGKILL, so a node that dies takes its pods with it.
"""

import ctypes
import fcntl
import json
import os
import signal
import subprocess
import sys
import termios
import threading
from contextlib import suppress

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
START_FAILED = 128


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def _prepare_child() -> None:
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.isatty(0):
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    # A shell's background job, or nohup, hands these down as ignored.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def _pass_on_signals(pid: int) -> None:
    with suppress(ProcessLookupError):
        while sys.stdin.buffer.readline():
            os.kill(pid, signal.SIGTERM)
        os.kill(pid, signal.SIGKILL)


def _children() -> list[int]:
    found = []
    for entry in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else []):
        with suppress(OSError), open(f"/proc/{entry}/stat", "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(entry))
    return found


def _end_descendants(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
    # Those that left the group become this process's children as their parents die.
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for pid in _children():
                    os.kill(pid, signal.SIGKILL)
                os.wait()


def main() -> int:
    request = json.loads(sys.stdin.buffer.readline())
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    stdin = request["input"]
    terminal = stdin if stdin and os.isatty(stdin) else None
    try:
        # It may lie in a volume, and a container runtime would make it.
        os.makedirs(request["folder"], exist_ok=True)
        child = subprocess.Popen(
            request["command"],
            env=request["environment"],
            cwd=request["folder"],
            stdin=stdin or subprocess.DEVNULL,
            stdout=terminal,
            stderr=terminal,
            start_new_session=True,
            preexec_fn=_prepare_child,
        )
    except (OSError, ValueError) as error:
        print(f"Cannot start {request['command'][0]}: {error}", file=sys.stderr, flush=True)
        return START_FAILED
    threading.Thread(target=_pass_on_signals, args=[child.pid], daemon=True).start()
    pid, status = os.wait()
    while pid != child.pid:
        pid, status = os.wait()
    _end_descendants(child.pid)
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    # A normal exit would wait for the thread that holds standard input.
    os._exit(main())
