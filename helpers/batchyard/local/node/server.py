"""The endpoint from which the API server gets `kubectl logs` and `kubectl exec`."""

import json
import logging
import select
import socketserver
import ssl
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qs, parse_qsl, urlsplit

from batchyard.kube.api import Object
from batchyard.kube.channels import Channel
from batchyard.kube.pods import container_state
from batchyard.kube.waiting import wait_until
from batchyard.local.layout import LOOPBACK, NODE_CLIENT
from batchyard.local.node.agent import Agent
from batchyard.local.node.exec_session import ExecSession, failure, handshake
from batchyard.local.node.logs import LogQuery

_HANDSHAKE_SECONDS = 10
# A pod that was bound a moment ago is about to have a log.
_START_SECONDS = 1
_STREAMS = {"input": Channel.STDIN, "output": Channel.STDOUT, "error": Channel.STDERR}


class NodeServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, port: int, certificate: Path, client_ca: Path, agent: Agent) -> None:
        super().__init__((LOOPBACK, port), _Handler)
        self.agent = agent
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate)
        tls.load_verify_locations(client_ca)
        tls.verify_mode = ssl.CERT_REQUIRED
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = 65536
    error_message_format = "%(message)s"
    server: NodeServer
    connection: ssl.SSLSocket

    def handle(self) -> None:
        with suppress(OSError):
            self.connection.settimeout(_HANDSHAKE_SECONDS)
            self.connection.do_handshake()
            self.connection.settimeout(None)
            self.handle_one_request()

    def finish(self) -> None:
        with suppress(OSError):
            super().finish()

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        # A team's certificate has the same authority, and must go through the API server's RBAC.
        if (("commonName", NODE_CLIENT),) not in (self.connection.getpeercert() or {})["subject"]:
            self._refuse(HTTPStatus.FORBIDDEN, "Only the API server may ask the node.")
            return
        match url.path.split("/"):
            case ["", "containerLogs", namespace, pod, container]:
                self._serve_log(namespace, pod, container, dict(parse_qsl(url.query)))
            case ["", "exec", namespace, pod, container]:
                query = parse_qs(url.query, keep_blank_values=True, errors="surrogateescape")
                self._serve_exec(namespace, pod, container, query)
            case _:
                self._refuse_stream("The stand-in node serves no attach or port-forward.")

    do_POST = do_GET  # noqa: N815

    def log_message(self, format: str, *args: object) -> None:
        logging.debug(format, *args)

    def _serve_log(self, namespace: str, name: str, container: str, query: dict[str, str]) -> None:
        agent = self.server.agent

        def runs() -> list[Path]:
            pod = agent.find_pod(namespace, name)
            return agent.logs.runs(pod["metadata"]["uid"], container) if pod else []

        wait_until(runs, seconds=_START_SECONDS)
        pod, files = agent.find_pod(namespace, name), runs()
        subject = f'container "{container}" in pod "{name}"'
        if pod is None:
            self._refuse(HTTPStatus.NOT_FOUND, f'pod "{name}" is not on this node')
        elif not files:
            self._refuse(HTTPStatus.BAD_REQUEST, f"{subject} {_why_not_run(pod, container)}")
        elif query.get("previous") != "true":
            self._stream(agent.logs.read(files[-1], _log_query(query)), query)
        elif previous := _previous_run(pod, container, files):
            self._stream(agent.logs.read(previous, _log_query(query)), query)
        else:
            self._refuse(HTTPStatus.BAD_REQUEST, f"previous terminated {subject} not found")

    def _serve_exec(
        self, namespace: str, name: str, container: str, query: dict[str, list[str]]
    ) -> None:
        process = self.server.agent.find_process(namespace, name, container)
        response = handshake(self.headers.items())
        if "command" not in query:
            self._refuse_stream("There is no command to run.")
        elif process is None:
            self._refuse_stream(f'container "{container}" in pod "{name}" is not running')
        elif response.status_code != HTTPStatus.SWITCHING_PROTOCOLS:
            self._refuse_stream(
                "The stand-in node serves exec over WebSockets only: use kubectl 1.30 or later."
            )
        else:
            self.connection.sendall(response.serialize())
            wanted = [channel for option, channel in _STREAMS.items() if option in query]
            ExecSession(self.connection, wanted, terminal="tty" in query).run(
                process, query["command"]
            )

    def _stream(self, pieces: Iterator[bytes], query: dict[str, str]) -> None:
        self._begin(HTTPStatus.OK, "Transfer-Encoding", "chunked")
        remaining = int(query.get("limitBytes", 2**62))
        for piece in pieces:
            if piece := piece[:remaining]:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
                remaining -= len(piece)
                continue
            self.wfile.flush()
            client_has_left = select.select([self.connection], [], [], 0)[0]
            if client_has_left or not remaining:
                break
        self.wfile.write(b"0\r\n\r\n")

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self._begin(status, "Content-Length", str(len(message.encode())))
        self.wfile.write(message.encode())

    def _refuse_stream(self, message: str) -> None:
        # This reaches kubectl as it is, and kubectl shows only a Status.
        self._refuse(HTTPStatus.BAD_REQUEST, json.dumps(failure(message)))

    def _begin(self, status: HTTPStatus, header: str, value: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/plain")
        self.send_header("Connection", "close")
        self.send_header(header, value)
        self.end_headers()


def _log_query(query: dict[str, str]) -> LogQuery:
    since = None
    if "sinceSeconds" in query:
        since = datetime.now(UTC) - timedelta(seconds=int(query["sinceSeconds"]))
    elif "sinceTime" in query:
        since = datetime.fromisoformat(query["sinceTime"])
    return LogQuery(
        follow=query.get("follow") == "true",
        timestamps=query.get("timestamps") == "true",
        tail_lines=int(query["tailLines"]) if "tailLines" in query else None,
        since=since,
    )


def _previous_run(pod: Object, container: str, files: list[Path]) -> Path | None:
    """While a container waits to restart, its latest run is already the previous one."""
    earlier = files if "waiting" in container_state(pod, container) else files[:-1]
    return earlier[-1] if earlier else None


def _why_not_run(pod: Object, container: str) -> str:
    state = container_state(pod, container)
    if "terminated" in state:
        return f"never started: {state['terminated'].get('message', '')}"
    waiting = state.get("waiting", {"reason": "ContainerCreating"})
    return f"is waiting to start: {waiting.get('message') or waiting['reason']}"
