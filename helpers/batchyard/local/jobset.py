"""Installing JobSet, and running its controller as a process beside the API server."""

import base64
from collections.abc import Iterator
from contextlib import suppress

import yaml

from batchyard.jobs.kinds.job_set import JobSet
from batchyard.kube.api import Api, ApiError, Object
from batchyard.local.components import CLIENT_BURST, CLIENT_QPS, Startup
from batchyard.local.definitions import install, objects_for_a_process
from batchyard.local.layout import LOOPBACK
from batchyard.local.ports import listens
from batchyard.local.processes import Launch
from batchyard.programs.catalogue import JOBSET, JOBSET_MANIFESTS
from batchyard_jobs.store.atomic import write_atomically

FRAMEWORK = "jobset.x-k8s.io/jobset"
_USER = "system:serviceaccount:jobset-system:jobset-controller-manager"


def start_job_sets(startup: Startup, api: Api) -> None:
    """Before Kueue and the controller manager, which are slow to notice a new kind."""
    daemon, folder = startup.daemons.jobset, startup.layout.jobset
    port = startup.port_for(daemon)
    settings = yaml.safe_dump(
        {
            "apiVersion": "config.jobset.x-k8s.io/v1alpha1",
            "kind": "Configuration",
            "webhook": {"host": LOOPBACK, "port": port, "certDir": str(folder)},
            # It would keep its own certificate in /tmp.
            "internalCertManagement": {"enable": False},
            "health": {"healthProbeBindAddress": "0"},
            "metrics": {"bindAddress": "0"},
            "leaderElection": {"leaderElect": False},
            "clientConnection": {"qps": CLIENT_QPS, "burst": CLIENT_BURST},
        }
    )
    kubeconfig = startup.kubeconfig_for(daemon.name, user=_USER)
    options = [f"--config={folder / 'configuration.yaml'}", f"--kubeconfig={kubeconfig}"]
    launch = Launch(
        [startup.programs[JOBSET], *options, "--zap-log-level=info"],
        settings=settings + kubeconfig.read_text(),
    )
    if not daemon.runs(launch):
        daemon.stop()
        install(api, list(_local_objects(startup, port)))
        write_atomically(folder / "configuration.yaml", settings)
        for name in ("tls.crt", "tls.key"):
            certificate = startup.authority.server(daemon.name).read_bytes()
            write_atomically(folder / name, certificate, mode=0o600)
    daemon.ensure(launch)
    daemon.wait_until_ready(lambda: listens(port))


def takes_job_sets(api: Api) -> bool:
    """Whether JobSet's webhook and Kueue's both answer."""
    pod = {"containers": [{"name": "probe", "image": "probe"}], "restartPolicy": "Never"}
    probe = JobSet.of_nodes("probe", pod, nodes=1, retries=0)
    with suppress(ApiError):
        return bool(api.create(JobSet.path("default"), probe.body, dryRun="All"))
    return False


def _local_objects(startup: Startup, port: int) -> Iterator[Object]:
    authority = base64.b64encode(startup.authority.certificate.read_bytes()).decode()
    for body in objects_for_a_process(startup.programs[JOBSET_MANIFESTS]):
        # It has one version, so nothing is converted.
        body.get("spec", {}).pop("conversion", None)
        if "webhooks" in body:
            # Those for pods serve only exclusive placement, which the rules refuse.
            body["webhooks"] = [it for it in body["webhooks"] if "jobset" in it["name"]]
        for hook in body.get("webhooks", []):
            url = f"https://{LOOPBACK}:{port}{hook['clientConfig']['service']['path']}"
            hook["clientConfig"] = {"url": url, "caBundle": authority}
        yield body
