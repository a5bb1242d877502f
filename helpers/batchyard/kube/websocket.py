"""Reading a WebSocket of the API server's, with the client that `kubernetes.stream` is built on.

`kubernetes.stream` itself has no timeout for connecting, and sends loopback through $https_proxy.
"""

import ssl
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from typing import Any
from urllib.parse import unquote, urlsplit

import websocket

from batchyard.kube.channels import CHANNEL_PROTOCOLS

_OPEN_SECONDS = 60
# So that a load balancer does not take a silent command for an idle connection.
_PING_SECONDS = 20


def read_messages(url: str, headers: Mapping[str, str], settings: Any) -> Iterator[bytes]:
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
    connection.settimeout(_PING_SECONDS)
    with closing(connection), suppress(OSError, websocket.WebSocketConnectionClosedException):
        while connection.connected:
            try:
                opcode, message = connection.recv_data()
            except websocket.WebSocketTimeoutException:
                connection.ping()
                continue
            if opcode != websocket.ABNF.OPCODE_CLOSE:
                yield message


def _tls(settings: Any) -> dict[str, Any]:
    return {
        "cert_reqs": ssl.CERT_REQUIRED if settings.verify_ssl else ssl.CERT_NONE,
        "check_hostname": bool(settings.verify_ssl),
        "ca_certs": settings.ssl_ca_cert,
        "certfile": settings.cert_file,
        "keyfile": settings.key_file,
        "server_hostname": settings.tls_server_name,
    }
