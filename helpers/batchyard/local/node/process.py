"""One run of a container's command, under its shim."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from batchyard.local.node import shim
from batchyard.local.node.logs import LogWriter


class ContainerProcess:
    def __init__(
        self,
        command: list[str],
        *,
        environment: dict[str, str],
        folder: str,
        log: LogWriter,
        on_exit: Callable[[], None],
    ) -> None:
        self.exit_code: int | None = None
        self._shim = subprocess.Popen(
            [sys.executable, "-I", "-S", shim.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={},
            start_new_session=True,
        )
        self._send(json.dumps({"command": command, "environment": environment, "folder": folder}))
        threading.Thread(target=self._copy_output, args=[log, on_exit], daemon=True).start()

    def terminate(self) -> None:
        self._send("terminate")

    def kill(self) -> None:
        assert self._shim.stdin
        with suppress(BrokenPipeError):
            self._shim.stdin.close()

    def _send(self, line: str) -> None:
        assert self._shim.stdin
        with suppress(BrokenPipeError, ValueError):
            self._shim.stdin.write(f"{line}\n".encode())
            self._shim.stdin.flush()

    def _copy_output(self, log: LogWriter, on_exit: Callable[[], None]) -> None:
        assert self._shim.stdout
        with self._shim.stdout as output:
            while chunk := os.read(output.fileno(), 65536):
                log.write(chunk)
        log.close()
        code = self._shim.wait()
        self.exit_code = code if code >= 0 else 128 - code
        on_exit()
