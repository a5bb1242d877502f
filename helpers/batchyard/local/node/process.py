"""A container's processes, each under its shim."""

import enum
import json
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from batchyard.local.node import shim
from batchyard.local.node.logs import LogWriter


@dataclass(frozen=True)
class Surroundings:
    """What all processes of one container have in common."""

    environment: dict[str, str]
    folder: str
    # Descriptors that each shim inherits, so that a device is taken for as long as one lives.
    device_locks: Sequence[int] = ()
    # The words that start a program with the container's volumes in place, if it has any.
    sandbox: Sequence[str] = ()

    def has_program(self, name: str) -> bool:
        if self.sandbox:
            # It may be in a volume.
            search = [*self.sandbox, "/bin/sh", "-c", 'cd "$1"; command -v "$0"', name, self.folder]
            found = subprocess.run(
                search, env={"PATH": self.environment["PATH"]}, capture_output=True
            )
            # If the sandbox itself fails, starting the command will say why.
            return found.returncode == 0 or b"bwrap" in found.stderr
        if "/" in name:
            return shutil.which(Path(self.folder, name).absolute()) is not None
        return shutil.which(name, path=self.environment["PATH"]) is not None


class Streams(enum.Enum):
    NONE = enum.auto()
    # Standard output and standard error in one pipe.
    MERGED = enum.auto()
    OUTPUT = enum.auto()
    INPUT_AND_OUTPUT = enum.auto()
    TERMINAL = enum.auto()


class Process:
    def __init__(self, command: list[str], surroundings: Surroundings, streams: Streams) -> None:
        # The shim's own standard input controls it, so the command's comes as another descriptor.
        ours = theirs = None
        if streams is Streams.TERMINAL:
            ours, theirs = os.openpty()
        elif streams is Streams.INPUT_AND_OUTPUT:
            theirs, ours = os.pipe()
        self.stdin = None if ours is None else os.fdopen(ours, "wb", buffering=0)
        output = subprocess.DEVNULL if streams is Streams.NONE else subprocess.PIPE
        try:
            self._shim = subprocess.Popen(
                [*surroundings.sandbox, sys.executable, "-I", "-S", shim.__file__],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.STDOUT if streams is Streams.MERGED else output,
                env={},
                pass_fds=[*surroundings.device_locks, *filter(None, [theirs])],
                start_new_session=True,
            )
        finally:
            if theirs:
                os.close(theirs)
        self.stdout, self.stderr = self._shim.stdout, self._shim.stderr
        request = {"environment": surroundings.environment, "folder": surroundings.folder}
        self._send(json.dumps(request | {"command": command, "input": theirs}))

    def terminate(self) -> None:
        self._send("terminate")

    def kill(self) -> None:
        assert self._shim.stdin
        with suppress(BrokenPipeError):
            self._shim.stdin.close()

    def wait(self) -> int:
        """Its exit code, once it and all that it started have ended."""
        code = self._shim.wait()
        return code if code >= 0 else 128 - code

    @property
    def is_running(self) -> bool:
        return self._shim.poll() is None

    def _send(self, line: str) -> None:
        assert self._shim.stdin
        with suppress(BrokenPipeError, ValueError):
            self._shim.stdin.write(f"{line}\n".encode())
            self._shim.stdin.flush()


class ContainerProcess(Process):
    """One run of a container's own command."""

    def __init__(
        self,
        command: list[str],
        surroundings: Surroundings,
        *,
        log: LogWriter,
        on_exit: Callable[[], None],
    ) -> None:
        super().__init__(command, surroundings, Streams.MERGED)
        self.surroundings = surroundings
        self.exit_code: int | None = None
        self._guests: list[Process] = []
        self._guests_lock = threading.Lock()
        threading.Thread(target=self._copy_output, args=[log, on_exit], daemon=True).start()

    def start_guest(self, command: list[str], streams: Streams) -> Process:
        """Another command in the container, which ends when the container's own does."""
        with self._guests_lock:
            if not self.is_running:
                raise ProcessLookupError("the container has ended")
            guest = Process(command, self.surroundings, streams)
            self._guests = [*(it for it in self._guests if it.is_running), guest]
        return guest

    def _copy_output(self, log: LogWriter, on_exit: Callable[[], None]) -> None:
        assert self.stdout
        with self.stdout as output:
            while chunk := os.read(output.fileno(), 65536):
                log.write(chunk)
        log.close()
        code = self.wait()
        with self._guests_lock:
            for guest in self._guests:
                guest.kill()
                guest.wait()
        self.exit_code = code
        on_exit()
