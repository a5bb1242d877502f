"""Relays on loopback: one whose connections a test can cut, and one that speaks CONNECT."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(self.server.target) as upstream:
            self.server.connections.append(self.request)
            threading.Thread(target=_pump, args=[upstream, self.request], daemon=True).start()
            _pump(self.request, upstream)


class _Tunnel(_Relay):
    def handle(self):
        with self.request.makefile(newline="") as lines:
            self.server.requests.append("".join(iter(lines.readline, "\r\n")))
        self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        super().handle()


def _pump(source, sink):
    with suppress(OSError):
        while content := source.recv(65536):
            sink.sendall(content)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, port, handler=_Relay):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.requests = []
        self.target = ("127.0.0.1", port)
        self.connections = []

    def drop_connections(self):
        while self.connections:
            with suppress(OSError):
                self.connections.pop().shutdown(socket.SHUT_RDWR)


@contextmanager
def tunnel_to(port):
    """For one connection."""
    with Proxy(port, _Tunnel) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        yield proxy


@contextmanager
def proxied(platform, team, kubeconfig):
    """Writes a kubeconfig of the team's that goes through the proxy."""
    port = int(platform.api.server.rpartition(":")[2])
    with Proxy(port) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        direct = platform.layout.team_kubeconfig(team).read_text()
        kubeconfig.write_text(direct.replace(f":{port}", f":{proxy.server_address[1]}"))
        try:
            yield proxy
        finally:
            proxy.shutdown()
