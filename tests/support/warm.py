"""Runs `batchyard` in a fork of a process that has already imported the large libraries.

Each command still has its own process, pipes, variables and folder, and skips a second of imports.
"""

import gc
import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from importlib import import_module
from multiprocessing.pool import ThreadPool

_LIBRARIES = (
    "cryptography.x509",
    "google.cloud.storage",
    "jinja2",
    "kubernetes.client.api_client",
    "kubernetes.config",
    "matplotlib.figure",
    "numba",
    "pyarrow.compute",
    "pyarrow.csv",
    "pyarrow.parquet",
    "rich.console",
    "scipy.special",
    "yfinance",
)
# Any other variable might be one that Python or a library reads as it starts.
_READ_LATER = ("BATCHYARD_", "GOOGLE_", "KUBECONFIG", "PYTEST_", "STORAGE_", "USERS_SECRET")
_MESSAGE_BYTES = 1 << 20


class WarmProcess:
    """For one command at a time. It starts at the first."""

    def __init__(self):
        self._environment = dict(os.environ)
        self._process = self._channel = None

    def can_run_with(self, environment):
        changed = {name for name, _ in environment.items() ^ self._environment.items()}
        return all(it.startswith(_READ_LATER) or it.upper().endswith("_PROXY") for it in changed)

    def run(self, command, *, env, cwd, stdin, timeout):
        """Gives the exit status, the output and the errors."""
        os.umask(umask := os.umask(0o022))
        request = {"command": command, "env": env, "cwd": cwd, "umask": umask}
        (their_in, our_in), (our_out, their_out), (our_err, their_err) = (os.pipe() for _ in "012")
        self._send(request, [their_in, their_out, their_err])
        # This kind of pool does not wait for a reader whose pipe a stray process holds open.
        with ThreadPool(3) as pool, self._killed_on_failure():
            pool.apply_async(_write, [our_in, stdin or ""])
            outputs = [pool.apply_async(_read, [pipe]) for pipe in (our_out, our_err)]
            self._channel.settimeout(timeout)
            status = int(self._channel.recv(_MESSAGE_BYTES))
            return status, *(output.get(timeout) for output in outputs)

    def close(self):
        if self._process:
            self._channel.close()
            self._process.communicate()
            self._process = None

    def _send(self, request, pipes):
        if not self._process or self._process.poll() is not None:
            self._start()
        socket.send_fds(self._channel, [json.dumps(request).encode()], pipes)
        for pipe in pipes:
            os.close(pipe)

    def _start(self):
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            # With pipes, so that Python sets its streams up as it would for a command.
            self._process = subprocess.Popen(
                [sys.executable, "-P", __file__, str(theirs.fileno())],
                env=self._environment,
                cwd="/",
                pass_fds=[theirs.fileno()],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
        assert self._channel.recv(_MESSAGE_BYTES), self._process.communicate()[1]

    @contextmanager
    def _killed_on_failure(self):
        pid = int(self._channel.recv(_MESSAGE_BYTES))
        try:
            yield
        except BaseException:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            self.close()
            raise


def _write(pipe, text):
    with suppress(BrokenPipeError), os.fdopen(pipe, "w") as file:
        file.write(text)


def _read(pipe):
    with os.fdopen(pipe, errors="replace") as file:
        return file.read()


def _warm_up():
    gc.disable()
    for library in _LIBRARIES:
        import_module(library)
    # Numba loads most of itself at its first compilation.
    sys.modules["numba"].njit(lambda: 0)()
    import_module("batchyard.cli.main")
    gc.freeze()
    gc.enable()


def _fork_for_each_request(channel):
    """Returns only in a child, which is by then set up as the request says."""
    # After Ctrl-C, the tests still need this process to bring their platforms down.
    usual = signal.signal(signal.SIGINT, signal.SIG_IGN)
    channel.send(b"ready")
    while True:
        message, pipes, _, _ = socket.recv_fds(channel, _MESSAGE_BYTES, 3)
        if not message:
            os._exit(0)
        if (pid := os.fork()) == 0:
            break
        for pipe in pipes:
            os.close(pipe)
        channel.send(b"%d" % pid)
        channel.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    signal.signal(signal.SIGINT, usual)
    channel.close()
    for stream, pipe in enumerate(pipes):
        os.dup2(pipe, stream)
        os.close(pipe)
    request = json.loads(message)
    os.chdir(request["cwd"])
    os.umask(request["umask"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.argv[:] = request["command"]


if __name__ == "__main__":
    _warm_up()
    _fork_for_each_request(socket.socket(fileno=int(sys.argv[1])))
    sys.modules["batchyard.cli.main"].main()
