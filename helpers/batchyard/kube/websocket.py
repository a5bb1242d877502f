"""A WebSocket of the API server's, with the client that `kubernetes.stream` is built on.

`kubernetes.stream` itself has no timeout for connecting, and sends loopback through $https_proxy.
"""

import ssl
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

import websocket

from batchyard.kube.channels import CHANNEL_PROTOCOLS

_OPEN_SECONDS = 60
# So that a load balancer does not take a silent command for an idle connection.
_PING_SECONDS = 20
_LOST = (OSError, websocket.WebSocketConnectionClosedException)


def read_messages(
    url: str,
    headers: Mapping[str, str],
    settings: Any,
    on_open: Callable[[Callable[[bytes], object]], None] | None = None,
) -> Iterator[bytes]:
    """Until the connection ends. `settings` is the Kubernetes client's configuration."""
    proxy = urlsplit(settings.proxy or "")
    connection = websocket.create_connection(
        f"ws{url.removeprefix('http')}",
        timeout=_OPEN_SECONDS,
        header=dict(headers),
        subprotocols=CHANNEL_PROTOCOLS,
        suppress_origin=True,
        redirect_limit=0,
        sslopt=_tls(settings) if url.startswith("https") else None,
        # Unless it is given a proxy, it takes the environment's, also for loopback.
        http_proxy_host=proxy.hostname or "unused",
        http_no_proxy=None if settings.proxy else ["*"],
        http_proxy_port=proxy.port or 80,
        http_proxy_auth=proxy.username and (unquote(proxy.username), unquote(proxy.password or "")),
    )
    # A command may leave its input unread for any length of time.
    connection.settimeout(None)
    has_ended = threading.Event()
    threading.Thread(target=_keep_alive, args=[connection, has_ended], daemon=True).start()
    if on_open:
        on_open(connection.send_binary)
    try:
        with suppress(*_LOST):
            while (received := connection.recv_data())[0] != websocket.ABNF.OPCODE_CLOSE:
                yield received[1]
    finally:
        has_ended.set()
        with suppress(OSError):
            connection.abort()
        connection.shutdown()


def _keep_alive(connection: websocket.WebSocket, has_ended: threading.Event) -> None:
    with suppress(*_LOST):
        while not has_ended.wait(_PING_SECONDS):
            connection.ping()


def _tls(settings: Any) -> dict[str, Any]:
    return {
        "cert_reqs": ssl.CERT_REQUIRED if settings.verify_ssl else ssl.CERT_NONE,
        "check_hostname": bool(settings.verify_ssl),
        "ca_certs": settings.ssl_ca_cert,
        "certfile": settings.cert_file,
        "keyfile": settings.key_file,
        "server_hostname": settings.tls_server_name,
    }
