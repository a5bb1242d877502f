"""Running a command in a container for a client, over Kubernetes' WebSocket protocol."""

import fcntl
import json
import os
import select
import ssl
import struct
import termios
from collections.abc import Collection, Iterable
from contextlib import ExitStack, suppress

from websockets.datastructures import Headers
from websockets.frames import Frame, Opcode
from websockets.http11 import Request, Response
from websockets.protocol import State
from websockets.server import ServerProtocol
from websockets.typing import Subprotocol

from batchyard.kube.api import Object
from batchyard.kube.channels import CHANNEL_PROTOCOLS, Channel
from batchyard.kube.pod_exec import EXIT_CODE_CAUSE
from batchyard.local.node.process import ContainerProcess, Process, Streams

_CHUNK_BYTES = 32768
_GOODBYE_SECONDS = 60
_RETRY_MILLISECONDS = 5


def handshake(headers: Iterable[tuple[str, str]]) -> Response:
    return ServerProtocol(subprotocols=list(map(Subprotocol, CHANNEL_PROTOCOLS))).accept(
        Request("/", Headers(headers))
    )


def failure(message: str) -> Object:
    return {"apiVersion": "v1", "kind": "Status", "status": "Failure", "message": message}


class ExecSession:
    """On a connection whose handshake is done. Raises OSError if the client leaves."""

    def __init__(
        self, connection: ssl.SSLSocket, wanted: Collection[Channel], *, terminal: bool
    ) -> None:
        self._connection = connection
        self._wanted = wanted
        with_input = Streams.INPUT_AND_OUTPUT if Channel.STDIN in wanted else Streams.OUTPUT
        self._streams = Streams.TERMINAL if terminal else with_input
        self._unwritten = bytearray()
        self._has_all_input = False
        self._size: bytes | None = None
        self._channel: int | None = None
        self._protocol = ServerProtocol(state=State.OPEN)

    def run(self, container: ContainerProcess, command: list[str]) -> None:
        self._send(Channel.STATUS, json.dumps(self._outcome(container, command)).encode())
        self._protocol.send_close(1000)
        self._flush()
        # To close with a ping unread would reset the connection, and lose the end of the output.
        self._connection.settimeout(_GOODBYE_SECONDS)
        while self._listen():
            self._unwritten.clear()

    def _outcome(self, container: ContainerProcess, command: list[str]) -> Object:
        if not container.surroundings.has_program(command[0]):
            # In a container runtime's words, which clients look for.
            return failure(f"exec: {json.dumps(command[0])}: executable file not found in $PATH")
        try:
            guest = container.start_guest(command, self._streams)
        except OSError as error:
            return failure(f"Cannot start {command[0]}: {error}")
        try:
            self._copy_streams(guest)
        finally:
            guest.kill()
            code = guest.wait()
        if code == 0:
            return {"status": "Success"}
        return failure(f"command terminated with exit code {code}") | {
            "reason": "NonZeroExitCode",
            "details": {"causes": [{"reason": EXIT_CODE_CAUSE, "message": str(code)}]},
        }

    def _copy_streams(self, guest: Process) -> None:
        terminal = guest.stdin if self._streams is Streams.TERMINAL else None
        streams = {
            guest.stdout: Channel.STDOUT,
            guest.stderr: Channel.STDERR,
            terminal: Channel.STDOUT,
        }
        outputs = {file.fileno(): channel for file, channel in streams.items() if file}
        with ExitStack() as stack:
            for file in filter(None, (guest.stdin, guest.stdout, guest.stderr)):
                os.set_blocking(stack.enter_context(file).fileno(), False)
            while outputs:
                # `select` cannot watch the high descriptors of a busy node.
                poll = select.poll()
                for descriptor in outputs:
                    poll.register(descriptor, select.POLLIN)
                # No more is taken from the client until the command has read what there is.
                poll.register(self._connection, 0 if self._unwritten else select.POLLIN)
                ready = dict(poll.poll(_RETRY_MILLISECONDS if self._unwritten else None))
                if self._connection.fileno() in ready and not self._listen():
                    raise ConnectionAbortedError("the client has left")
                self._pass_on_input(guest)
                for descriptor in ready.keys() & outputs.keys():
                    if not (chunk := _read(descriptor)):
                        del outputs[descriptor]
                    elif outputs[descriptor] in self._wanted:
                        self._send(outputs[descriptor], chunk)

    def _pass_on_input(self, guest: Process) -> None:
        if guest.stdin is None or guest.stdin.closed:
            self._unwritten.clear()
            return
        try:
            if self._size and self._streams is Streams.TERMINAL:
                fcntl.ioctl(guest.stdin, termios.TIOCSWINSZ, self._size)
                self._size = None
            if self._unwritten:
                del self._unwritten[: guest.stdin.write(self._unwritten) or 0]
        except OSError:
            self._unwritten.clear()
        if self._has_all_input and not self._unwritten and self._streams is not Streams.TERMINAL:
            guest.stdin.close()

    def _listen(self) -> bool:
        """Answers the client's pings. Tells whether it is still there."""
        data = self._connection.recv(_CHUNK_BYTES)
        if data:
            self._protocol.receive_data(data)
            for frame in self._protocol.events_received():
                if isinstance(frame, Frame) and frame.opcode in (Opcode.BINARY, Opcode.CONT):
                    self._take(bytes(frame.data), is_first=frame.opcode is Opcode.BINARY)
            self._flush()
        return bool(data) and not self._protocol.eof_sent

    def _take(self, data: bytes, *, is_first: bool) -> None:
        if is_first and data:
            self._channel, data = data[0], data[1:]
        if self._channel == Channel.STDIN:
            self._unwritten += data
        elif self._channel == Channel.CLOSE and data == bytes([Channel.STDIN]):
            self._has_all_input = True
        elif self._channel == Channel.RESIZE:
            with suppress(ValueError, LookupError, TypeError, struct.error):
                size = json.loads(data)
                self._size = struct.pack("HHHH", size["Height"], size["Width"], 0, 0)

    def _send(self, channel: Channel, data: bytes) -> None:
        self._protocol.send_binary(bytes([channel]) + data)
        self._flush()

    def _flush(self) -> None:
        self._connection.sendall(b"".join(self._protocol.data_to_send()))


def _read(descriptor: int) -> bytes:
    """A terminal ends with an error, and not with an empty read."""
    with suppress(OSError):
        return os.read(descriptor, _CHUNK_BYTES)
    return b""
