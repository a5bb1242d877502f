"""Running a command in a container for a client, over Kubernetes' WebSocket protocol."""

import json
import os
import selectors
import ssl
from collections.abc import Collection, Iterable
from contextlib import closing

from websockets.datastructures import Headers
from websockets.http11 import Request, Response
from websockets.protocol import State
from websockets.server import ServerProtocol
from websockets.typing import Subprotocol

from batchyard.kube.api import Object
from batchyard.kube.channels import CHANNEL_PROTOCOLS, Channel
from batchyard.kube.pod_exec import EXIT_CODE_CAUSE
from batchyard.local.node.process import ContainerProcess, Process

_CHUNK_BYTES = 32768
_GOODBYE_SECONDS = 60


def handshake(headers: Iterable[tuple[str, str]]) -> Response:
    return ServerProtocol(subprotocols=list(map(Subprotocol, CHANNEL_PROTOCOLS))).accept(
        Request("/", Headers(headers))
    )


def failure(message: str) -> Object:
    return {"apiVersion": "v1", "kind": "Status", "status": "Failure", "message": message}


class ExecSession:
    """On a connection whose handshake is done. Raises OSError if the client leaves."""

    def __init__(self, connection: ssl.SSLSocket, wanted: Collection[Channel]) -> None:
        self._connection = connection
        self._wanted = wanted
        self._protocol = ServerProtocol(state=State.OPEN)

    def run(self, container: ContainerProcess, command: list[str]) -> None:
        self._send(Channel.STATUS, json.dumps(self._outcome(container, command)).encode())
        self._protocol.send_close(1000)
        self._flush()
        # To close with a ping unread would reset the connection, and lose the end of the output.
        self._connection.settimeout(_GOODBYE_SECONDS)
        while self._listen():
            pass

    def _outcome(self, container: ContainerProcess, command: list[str]) -> Object:
        if not container.surroundings.has_program(command[0]):
            # In a container runtime's words, which clients look for.
            return failure(f"exec: {json.dumps(command[0])}: executable file not found in $PATH")
        try:
            guest = container.start_guest(command)
        except OSError as error:
            return failure(f"Cannot start {command[0]}: {error}")
        try:
            self._copy_output(guest)
        finally:
            guest.kill()
            code = guest.wait()
        if code == 0:
            return {"status": "Success"}
        return failure(f"command terminated with exit code {code}") | {
            "reason": "NonZeroExitCode",
            "details": {"causes": [{"reason": EXIT_CODE_CAUSE, "message": str(code)}]},
        }

    def _copy_output(self, guest: Process) -> None:
        assert guest.stdout
        assert guest.stderr
        with guest.stdout, guest.stderr, closing(selectors.DefaultSelector()) as selector:
            selector.register(self._connection, selectors.EVENT_READ)
            selector.register(guest.stdout, selectors.EVENT_READ, Channel.STDOUT)
            selector.register(guest.stderr, selectors.EVENT_READ, Channel.STDERR)
            while len(selector.get_map()) > 1:
                for source, _ in selector.select():
                    if source.fileobj is self._connection:
                        if not self._listen():
                            raise ConnectionAbortedError("the client has left")
                    elif not (chunk := os.read(source.fd, _CHUNK_BYTES)):
                        selector.unregister(source.fileobj)
                    elif source.data in self._wanted:
                        self._send(source.data, chunk)

    def _listen(self) -> bool:
        """Answers the client's pings. Tells whether it is still there."""
        data = self._connection.recv(_CHUNK_BYTES)
        if data:
            self._protocol.receive_data(data)
            self._protocol.events_received()
            self._flush()
        return bool(data) and not self._protocol.eof_sent

    def _send(self, channel: Channel, data: bytes) -> None:
        self._protocol.send_binary(bytes([channel]) + data)
        self._flush()

    def _flush(self) -> None:
        self._connection.sendall(b"".join(self._protocol.data_to_send()))
