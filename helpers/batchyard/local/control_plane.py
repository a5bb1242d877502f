"""Starting etcd, the API server, the controller manager and the scheduler."""

import json
import platform
import shutil
from collections.abc import Iterable
from contextlib import suppress

from batchyard.kube.api import Api
from batchyard.local.components import CLIENT_BURST, CLIENT_QPS, GO_SETTINGS, Startup
from batchyard.local.layout import LOOPBACK, NODE_CLIENT
from batchyard.local.processes import Launch
from batchyard.programs.catalogue import API_SERVER, CONTROLLER_MANAGER, ETCD, SCHEDULER
from batchyard.teams.accelerator import DEFAULT_SCHEDULER
from batchyard_jobs.errors import BatchyardError
from batchyard_jobs.store.atomic import write_atomically

# Sockets in the private working folder, so etcd has no port.
_ETCD_CLIENT_URL = "unix://client:0"
_ETCD_PEER_URL = "unix://peer:0"


def start_api_server(startup: Startup) -> Api:
    """With its etcd. Gives the administrator's connection."""
    daemons = startup.daemons
    # An etcd that is killed during its first start may never start again, and holds nothing yet.
    unproven = startup.layout.etcd.with_suffix(".new")
    if unproven.exists() and not daemons.etcd.is_running:
        shutil.rmtree(startup.layout.etcd, ignore_errors=True)
    if not startup.layout.etcd.exists():
        unproven.touch()
    daemons.etcd.ensure(_etcd(startup))
    daemons.api_server.ensure(_api_server(startup))
    api = Api(str(startup.kubeconfig_for("admin", user="admin", group="system:masters")))
    daemons.api_server.wait_until_ready(lambda: not daemons.etcd.is_running or is_ready(api))
    daemons.etcd.wait_until_ready(lambda: True)
    unproven.unlink(missing_ok=True)
    return api


def start_controller_manager(startup: Startup) -> None:
    """After Kueue's kinds exist. The garbage collector would take 30 s to notice new ones, and a
    job that was cancelled in that time would keep its quota."""
    startup.daemons.controller_manager.ensure(_controller_manager(startup))


def start_scheduler(startup: Startup, other_names: Iterable[str | None]) -> None:
    """It also answers to the names of the vendors' schedulers, which do not run here."""
    kubeconfig = startup.kubeconfig_for(SCHEDULER.name, user=f"system:{SCHEDULER.name}")
    names = sorted({DEFAULT_SCHEDULER, *filter(None, other_names)})
    connection = {"kubeconfig": str(kubeconfig), "qps": CLIENT_QPS, "burst": CLIENT_BURST}
    settings = json.dumps(
        {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": connection,
            "leaderElection": {"leaderElect": False},
            "profiles": [{"schedulerName": name} for name in names],
        }
    )
    write_atomically(file := startup.layout.private / "scheduler.json", settings)
    command = [str(startup.programs[SCHEDULER]), f"--config={file}", "--secure-port=0"]
    startup.daemons.scheduler.ensure(Launch(command, settings=settings + kubeconfig.read_text()))


def is_ready(api: Api) -> bool:
    with suppress(BatchyardError):
        return list(api.lines("/readyz", idle_seconds=5)) == [b"ok"]
    return False


def _etcd(startup: Startup) -> Launch:
    is_arm = platform.machine() in ("aarch64", "arm64")
    return Launch(
        [
            startup.programs[ETCD],
            "--name=local",
            f"--data-dir={startup.layout.etcd}",
            f"--listen-client-urls={_ETCD_CLIENT_URL}",
            f"--advertise-client-urls={_ETCD_CLIENT_URL}",
            f"--listen-peer-urls={_ETCD_PEER_URL}",
            f"--initial-advertise-peer-urls={_ETCD_PEER_URL}",
            f"--initial-cluster=local={_ETCD_PEER_URL}",
            # A lone member elects itself; the default makes it wait a second or more first.
            "--heartbeat-interval=50",
            "--election-timeout=250",
            "--logger=zap",
        ],
        GO_SETTINGS | ({"ETCD_UNSUPPORTED_ARCH": "arm64"} if is_arm else {}),
        leftovers=[url.removeprefix("unix://") for url in (_ETCD_CLIENT_URL, _ETCD_PEER_URL)],
    )


def _api_server(startup: Startup) -> Launch:
    authority = startup.authority
    serving = authority.server("kube-apiserver")
    node_client = authority.client(NODE_CLIENT)
    return Launch(
        [
            startup.programs[API_SERVER],
            f"--etcd-servers={_ETCD_CLIENT_URL}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={startup.port_for(startup.daemons.api_server)}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/16",
            f"--tls-cert-file={serving}",
            f"--tls-private-key-file={serving}",
            "--anonymous-auth=false",
            f"--client-ca-file={authority.certificate}",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={authority.service_account_key}",
            f"--service-account-signing-key-file={authority.service_account_key}",
            f"--kubelet-certificate-authority={authority.certificate}",
            f"--kubelet-client-certificate={node_client}",
            f"--kubelet-client-key={node_client}",
            "--kubelet-preferred-address-types=InternalIP",
            # As on GKE, so that it is Pod Security that refuses a privileged pod.
            "--allow-privileged",
            # As on GKE: a pod that asks for a GPU tolerates the GPU nodes' taint.
            "--enable-admission-plugins=ExtendedResourceToleration",
            # Without this, a user's open watch holds `down` up for a minute.
            "--shutdown-watch-termination-grace-period=1s",
            # The node serves exec over WebSockets, which the translation would turn into SPDY.
            "--feature-gates=TranslateStreamCloseWebsocketRequests=false",
            # For stage 3's policy on selectors. It is on by default from 1.36.
            "--feature-gates=MutatingAdmissionPolicy=true",
            "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
            "--profiling=false",
        ],
        GO_SETTINGS,
    )


def _controller_manager(startup: Startup) -> Launch:
    name = CONTROLLER_MANAGER.name
    kubeconfig = startup.kubeconfig_for(name, user=f"system:{name}")
    return Launch(
        [
            startup.programs[CONTROLLER_MANAGER],
            f"--kubeconfig={kubeconfig}",
            "--secure-port=0",
            "--leader-elect=false",
            f"--kube-api-qps={CLIENT_QPS}",
            f"--kube-api-burst={CLIENT_BURST}",
            "--use-service-account-credentials",
            f"--root-ca-file={startup.authority.certificate}",
            f"--service-account-private-key-file={startup.authority.service_account_key}",
            # The default is a folder under /usr, which it tries to create.
            f"--flex-volume-plugin-dir={startup.layout.run / 'volume-plugins'}",
            "--node-monitor-period=1s",
        ],
        GO_SETTINGS,
        settings=kubeconfig.read_text(),
    )
