"""Reading a WebSocket of the API server's, in the caller's thread.

The library's own blocking client reads and writes its TLS socket from two threads at once. OpenSSL
does not allow that, and the connection is then lost now and again.
"""

import http.client
import socket
import ssl
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from websockets.client import ClientProtocol
from websockets.frames import DATA_OPCODES, Frame
from websockets.protocol import State
from websockets.typing import Subprotocol
from websockets.uri import WebSocketURI, parse_uri

# For exec. They differ only in how standard input ends.
CHANNEL_PROTOCOLS = (Subprotocol("v5.channel.k8s.io"), Subprotocol("v4.channel.k8s.io"))
_OPEN_SECONDS = 60
# So that a load balancer does not take a silent command for an idle connection.
_PING_SECONDS = 20
_CHUNK_BYTES = 65536


def read_messages(url: str, headers: Mapping[str, str], settings: Any) -> Iterator[bytes]:
    """Until the connection ends. `settings` is the Kubernetes client's configuration."""
    address = parse_uri(f"ws{url.removeprefix('http')}")
    protocol = ClientProtocol(address, subprotocols=CHANNEL_PROTOCOLS)
    request = protocol.connect()
    request.headers.update(headers)
    protocol.send_request(request)
    with _connect(address, settings) as connection:
        while protocol.state is State.CONNECTING and not protocol.handshake_exc:
            _exchange(protocol, connection)
        if protocol.handshake_exc:
            raise protocol.handshake_exc
        connection.settimeout(_PING_SECONDS)
        message = bytearray()
        for frame in _frames(protocol, connection):
            message += frame.data
            if frame.fin:
                yield bytes(message)
                message.clear()


def _frames(protocol: ClientProtocol, connection: socket.socket) -> Iterator[Frame]:
    while True:
        for event in protocol.events_received():
            if isinstance(event, Frame) and event.opcode in DATA_OPCODES:
                yield event
        if protocol.state is not State.OPEN:
            with suppress(OSError):
                connection.sendall(b"".join(protocol.data_to_send()))
            return
        try:
            _exchange(protocol, connection)
        except TimeoutError:
            protocol.send_ping(b"")
        except OSError:
            return


def _exchange(protocol: ClientProtocol, connection: socket.socket) -> None:
    # A server that has said everything and left still has output on its way.
    with suppress(ConnectionError, ssl.SSLEOFError):
        connection.sendall(b"".join(protocol.data_to_send()))
    if data := connection.recv(_CHUNK_BYTES):
        protocol.receive_data(data)
    else:
        protocol.receive_eof()


def _connect(address: WebSocketURI, settings: Any) -> socket.socket:
    if settings.proxy:
        proxy = urlsplit(settings.proxy)
        tunnel = http.client.HTTPConnection(proxy.hostname, proxy.port, timeout=_OPEN_SECONDS)
        tunnel.set_tunnel(address.host, address.port, settings.proxy_headers)
        tunnel.connect()
        connection: socket.socket = tunnel.sock
    else:
        connection = socket.create_connection((address.host, address.port), _OPEN_SECONDS)
    if not address.secure:
        return connection
    with connection:
        name = settings.tls_server_name or address.host
        return _tls(settings).wrap_socket(connection, server_hostname=name)


def _tls(settings: Any) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not settings.verify_ssl:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif settings.ssl_ca_cert:
        context.load_verify_locations(settings.ssl_ca_cert)
    else:
        context.load_default_certs()
    if settings.cert_file:
        context.load_cert_chain(settings.cert_file, settings.key_file)
    return context
