"""Installing Kueue, and running its controller as a process beside the API server."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from functools import partial
from pathlib import Path

import yaml

from batchyard.kube.api import KUEUE_VERSION, Api, ApiError, Object, path_of
from batchyard.kube.outages import patiently
from batchyard.local.components import CLIENT_BURST, CLIENT_QPS, GO_SETTINGS, METRICS_PORT, Startup
from batchyard.local.definitions import install, objects_for_a_process
from batchyard.local.flex_start import REQUEST_DEFINITION
from batchyard.local.layout import LOOPBACK, Layout
from batchyard.local.processes import Launch
from batchyard.programs.catalogue import KUEUE, KUEUE_MANIFESTS
from batchyard_jobs.store.atomic import write_atomically

_NAMESPACE = "kueue-system"
_USER = f"system:serviceaccount:{_NAMESPACE}:kueue-controller-manager"
_WEBHOOK_SERVICE = "kueue-webhook-service"
_CERTIFICATE_SECRET = path_of("v1", "secrets", _NAMESPACE, "kueue-webhook-server-cert")
_CLUSTER_QUEUES = path_of(KUEUE_VERSION, "clusterqueues")
_HELD = "batchyard/held-by-local-up"


def start_kueue(
    startup: Startup, api: Api, configuration: Object, *, on_hold: bool, flex_start: bool
) -> None:
    """With `on_hold`, a Kueue that has to be started admits nothing until `release_queues`."""
    daemon = startup.daemons.kueue
    port, metrics = startup.port_for(daemon), startup.port_for(daemon, METRICS_PORT)
    certificates = startup.layout.kueue / "certificates"
    settings = yaml.safe_dump(_local_configuration(configuration, port, metrics, certificates))
    settings_file = startup.layout.kueue / "configuration.yaml"
    kubeconfig = startup.kubeconfig_for(daemon.name, user=_USER)
    # Kueue looks for this kind only as it starts.
    kinds = [deepcopy(REQUEST_DEFINITION)] if flex_start else []
    launch = Launch(
        [startup.programs[KUEUE], f"--config={settings_file}", f"--kubeconfig={kubeconfig}"],
        GO_SETTINGS,
        settings=settings
        + kubeconfig.read_text()
        + "".join(it["metadata"]["name"] for it in kinds),
    )
    if not daemon.runs(launch):
        daemon.stop()
        if on_hold:
            _hold_queues(api)
        frameworks = configuration["integrations"]["frameworks"]
        install(api, [*kinds, *_local_objects(startup.programs[KUEUE_MANIFESTS], port, frameworks)])
        write_atomically(settings_file, settings)
    daemon.ensure(launch)
    daemon.wait_until_ready(lambda: _mount_certificate(api, certificates) and _webhook_answers(api))


def manages(framework: str, layout: Layout) -> bool:
    settings = yaml.safe_load((layout.kueue / "configuration.yaml").read_bytes())
    return framework in settings["integrations"]["frameworks"]


def release_queues(api: Api) -> None:
    for queue in api.items(_CLUSTER_QUEUES, labelSelector=_HELD):
        api.apply(_part_of(queue))


def _hold_queues(api: Api) -> None:
    """Or Kueue would decide by new settings and old queues, until Terraform has caught up."""
    if not api.find(_CLUSTER_QUEUES):
        return
    # Nothing answers them now. They come back with the rest of Kueue's objects.
    for kind in ("mutating", "validating"):
        hooks = path_of("admissionregistration.k8s.io/v1", f"{kind}webhookconfigurations")
        if api.find(path := f"{hooks}/kueue-{kind}-webhook-configuration"):
            api.delete(path)
    for queue in api.items(_CLUSTER_QUEUES):
        if queue["spec"].get("stopPolicy", "None") == "None":
            held = _part_of(queue, labels={_HELD: "true"}) | {"spec": {"stopPolicy": "Hold"}}
            patiently(partial(api.apply, held), seconds=10)


def _part_of(queue: Object, **metadata: Object) -> Object:
    metadata = {"name": queue["metadata"]["name"], **metadata}
    return {"apiVersion": KUEUE_VERSION, "kind": "ClusterQueue", "metadata": metadata}


def _local_configuration(shared: Object, port: int, metrics: int, certificates: Path) -> Object:
    return shared | {
        "namespace": _NAMESPACE,
        "webhook": {"host": LOOPBACK, "port": port, "certDir": str(certificates)},
        "health": {"healthProbeBindAddress": "0"},
        "metrics": shared.get("metrics", {}) | {"bindAddress": f"{LOOPBACK}:{metrics}"},
        "leaderElection": {"leaderElect": False},
        "clientConnection": {"qps": CLIENT_QPS, "burst": CLIENT_BURST},
        # The visibility server would listen on every address.
        "featureGates": shared.get("featureGates", {}) | {"VisibilityOnDemand": False},
    }


def _local_objects(manifests: Path, port: int, frameworks: list[str]) -> Iterator[Object]:
    for body in objects_for_a_process(manifests):
        if "webhooks" in body:
            body["webhooks"] = [hook for hook in body["webhooks"] if _is_served(hook, frameworks)]
        conversion = body.get("spec", {}).get("conversion", {}).get("webhook")
        for hook in [conversion] if conversion else body.get("webhooks", []):
            hook["clientConfig"]["service"]["port"] = port
        yield body
    yield {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": _WEBHOOK_SERVICE, "namespace": _NAMESPACE},
        "spec": {"type": "ExternalName", "externalName": LOOPBACK},
    }


def _is_served(hook: Object, frameworks: list[str]) -> bool:
    """Kueue's own kinds, and the integrations that are on: batch/job has mjob.kb.io."""
    if KUEUE_VERSION.split("/")[0] in hook["rules"][0]["apiGroups"]:
        return True
    return any(hook["name"][1:] == f"{name.split('/')[-1]}.kb.io" for name in frameworks)


def _mount_certificate(api: Api, folder: Path) -> bool:
    """Copy the certificate that Kueue issued itself, as a kubelet's Secret volume would."""
    data = api.get(_CERTIFICATE_SECRET).get("data", {})
    # Kueue goes on once it sees the certificate, so the key comes first.
    for name in ("tls.key", "tls.crt"):
        if name not in data:
            return False
        content = base64.b64decode(data[name])
        if not (folder / name).exists() or (folder / name).read_bytes() != content:
            write_atomically(folder / name, content, mode=0o600)
    return True


def _webhook_answers(api: Api) -> bool:
    probe = {"apiVersion": KUEUE_VERSION, "kind": "ResourceFlavor"}
    with suppress(ApiError):
        body = probe | {"metadata": {"generateName": "probe-"}}
        return bool(api.create(path_of(KUEUE_VERSION, "resourceflavors"), body, dryRun="All"))
    return False
