"""A running container's startup, readiness and liveness probes."""

import http.client
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import count

from batchyard.kube.api import Object
from batchyard.kube.waiting import wait_until
from batchyard.local.layout import LOOPBACK
from batchyard.local.node.process import ContainerProcess, Streams

PROBES = ("startupProbe", "readinessProbe", "livenessProbe")


class Health:
    def __init__(
        self, spec: Object, process: ContainerProcess, grace: float, on_change: Callable[[], None]
    ) -> None:
        self.has_started = "startupProbe" not in spec
        # Why the container was stopped, if a probe did that.
        self.verdict = ""
        self._passes_readiness = "readinessProbe" not in spec
        self._spec, self._process, self._grace, self._on_change = spec, process, grace, on_change
        self._began = time.monotonic()
        if spec.keys() & PROBES:
            threading.Thread(target=self._watch, daemon=True).start()

    @property
    def is_ready(self) -> bool:
        return self.has_started and self._passes_readiness

    def _watch(self) -> None:
        if not self.has_started and not next(self._verdicts("startupProbe"), False):
            self._stop("startupProbe")
            return
        self.has_started = True
        self._on_change()
        threading.Thread(target=self._watch_readiness, daemon=True).start()
        if not all(self._verdicts("livenessProbe")):
            self._stop("livenessProbe")

    def _watch_readiness(self) -> None:
        for passes in self._verdicts("readinessProbe"):
            self._passes_readiness = passes
            self._on_change()

    def _stop(self, name: str) -> None:
        if self._process.is_running:
            self.verdict = f"Container {self._spec['name']} failed its {name}, and was stopped."
            self._process.terminate()
            grace = self._spec[name].get("terminationGracePeriodSeconds", self._grace)
            wait_until(lambda: not self._process.is_running, seconds=grace)
            self._process.kill()

    def _verdicts(self, name: str) -> Iterator[bool]:
        """One whenever enough results in a row agree, for as long as the container runs."""
        if not (probe := self._spec.get(name)):
            return
        first = max(self._began + probe.get("initialDelaySeconds", 0), time.monotonic())
        last, in_a_row = None, 0
        for number in count():
            time.sleep(max(0, first + number * probe["periodSeconds"] - time.monotonic()))
            if not self._process.is_running:
                return
            passes = self._passes(probe)
            last, in_a_row = passes, in_a_row + 1 if passes == last else 1
            if in_a_row >= probe["successThreshold" if passes else "failureThreshold"]:
                yield passes

    def _passes(self, probe: Object) -> bool:
        seconds = probe["timeoutSeconds"]
        with suppress(OSError, http.client.HTTPException, LookupError):
            if "exec" in probe:
                guest = self._process.start_guest(probe["exec"]["command"], Streams.NONE)
                wait_until(lambda: not guest.is_running, seconds=seconds)
                guest.kill()
                return guest.wait() == 0
            if "tcpSocket" in probe:
                socket.create_connection(
                    (LOOPBACK, self._port(probe["tcpSocket"])), seconds
                ).close()
                return True
            return 200 <= self._status_of(probe["httpGet"], seconds) < 400
        return False

    def _status_of(self, request: Object, seconds: float) -> int:
        port = self._port(request)
        connection = http.client.HTTPConnection(LOOPBACK, port, seconds)
        if request["scheme"] == "HTTPS":
            # As a kubelet does, it checks no certificate.
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
            connection = http.client.HTTPSConnection(LOOPBACK, port, timeout=seconds, context=tls)
        with closing(connection):
            headers = {it["name"]: it["value"] for it in request.get("httpHeaders", [])}
            connection.request("GET", request["path"], headers=headers)
            return connection.getresponse().status

    def _port(self, action: Object) -> int:
        named = {it.get("name"): it["containerPort"] for it in self._spec.get("ports", [])}
        return int(action["port"] if isinstance(action["port"], int) else named[action["port"]])
