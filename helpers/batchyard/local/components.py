"""The platform's processes, and what they share while they start."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from batchyard.local.layout import Layout
from batchyard.local.ports import free_port
from batchyard.local.processes import Daemon
from batchyard.local.state import State

if TYPE_CHECKING:
    from batchyard.local.credentials import Authority
    from batchyard.programs.cache import Programs

# Requests a second that each controller may make. The defaults suit a server that is shared.
CLIENT_QPS = 500
CLIENT_BURST = 1000
# Half as many garbage collections as Go's default, for a heap that is half as large again.
GO_SETTINGS = {"GOGC": "200"}
METRICS_PORT = "kueue-metrics"


class Daemons:
    def __init__(self, layout: Layout) -> None:
        self.etcd = Daemon("etcd", layout)
        # All its state is in etcd, and it can take 20 s to drain its connections.
        self.api_server = Daemon("kube-apiserver", layout, grace_seconds=3)
        self.controller_manager = Daemon("kube-controller-manager", layout)
        self.scheduler = Daemon("kube-scheduler", layout)
        # It has nothing to save, and ignores SIGTERM while it starts.
        self.kueue = Daemon("kueue", layout, grace_seconds=3)
        self.jobset = Daemon("jobset", layout, grace_seconds=3)
        self.start_reporter = Daemon("start-reporter", layout)
        self.recorder = Daemon("recorder", layout)
        self.node = Daemon("node", layout)
        self.supervisor = Daemon("supervisor", layout)
        self.in_start_order = (
            self.etcd,
            self.api_server,
            self.controller_manager,
            self.scheduler,
            self.kueue,
            self.jobset,
            self.start_reporter,
            self.recorder,
            self.node,
            self.supervisor,
        )

    @property
    def are_all_down(self) -> bool:
        return not any(daemon.is_running for daemon in self.in_start_order)

    @property
    def serve_the_api(self) -> bool:
        return self.etcd.is_running and self.api_server.is_running


@dataclass(frozen=True)
class Startup:
    layout: Layout
    state: State
    daemons: Daemons
    authority: "Authority"
    programs: "Programs"

    def port_for(self, daemon: Daemon, name: str = "") -> int:
        """`name` is for a second port of the daemon."""
        known = self.state.ports.get(name := name or daemon.name)
        if known is None or not daemon.is_running:
            known = self.state.ports[name] = free_port(preferred=known)
            self.state.save(self.layout)
        return known

    def kubeconfig_for(self, identity: str, *, user: str, group: str | None = None) -> Path:
        return self.authority.write_kubeconfig(
            self.layout.kubeconfig(identity), port=self.api_port, user=user, group=group
        )

    @property
    def api_port(self) -> int:
        return self.state.ports[self.daemons.api_server.name]
