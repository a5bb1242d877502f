"""Tells Kueue which jobs have started, so that its pods-ready timeout spares them.

Kueue waits for every pod to be ready. A pod in a long init container is not, and a failed index
never will be, though the job is at work. This sets PodsReady on a Workload once all its pods have
started. Evicting and requeueing stay with Kueue.

It needs only the standard library, so that it runs in a stock Python image.
"""

import argparse
import json
import logging
import re
import ssl
import time
import urllib.request
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

Object = dict[str, Any]

_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_KUEUE = "/apis/kueue.x-k8s.io/v1beta2"
_JOB_UID = "batch.kubernetes.io/controller-uid"
_LONGEST_PAUSE_SECONDS = 20
_UIDS_AT_ONCE = 100
# Kubernetes has nothing to complain of while a container waits for one of these.
_ORDINARY_WAITS = ("PodInitializing", "ContainerCreating", "CrashLoopBackOff")


class Cluster:
    def __init__(self, server: str, authority: Path, certificate: Path | None) -> None:
        """With no `certificate`, it signs in as its pod's service account."""
        context = ssl.create_default_context(cafile=authority)
        if certificate:
            context.load_cert_chain(certificate)
        self._server = server
        self._token = None if certificate else _ACCOUNT / "token"
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
        )

    def call(self, path: str, patch: Object | None = None) -> Object:
        headers = {"Content-Type": "application/merge-patch+json"}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token.read_text()}"
        body, method = (json.dumps(patch).encode(), "PATCH") if patch else (None, "GET")
        request = urllib.request.Request(self._server + path, body, headers, method=method)
        with self._opener.open(request, timeout=60) as response:
            return dict(json.load(response))

    def items(self, path: str, **query: str) -> Iterator[Object]:
        while True:
            page = self.call(f"{path}?{urlencode(query | {'limit': '500'})}")
            yield from page["items"]
            query["continue"] = page["metadata"].get("continue")
            if not query["continue"]:
                return


def report(cluster: Cluster, timeout: float) -> None:
    by_job = _live_pods(cluster)
    uids = list(by_job)
    for first in range(0, len(uids), _UIDS_AT_ONCE):
        selector = f"kueue.x-k8s.io/job-uid in ({','.join(uids[first : first + _UIDS_AT_ONCE])})"
        for workload in cluster.items(f"{_KUEUE}/workloads", labelSelector=selector):
            pods = by_job[workload["metadata"]["labels"]["kueue.x-k8s.io/job-uid"]]
            try:
                _report_on(cluster, workload, pods, timeout)
            except OSError as error:
                # It has changed or gone since it was read. The next round sees it as it is.
                logging.warning("%s: %s", workload["metadata"]["name"], error)


def _live_pods(cluster: Cluster) -> dict[str, list[tuple[bool, float]]]:
    """Each Job's uid to whether each of its pods has started, and the pod's age in seconds."""
    by_job = defaultdict(list)
    unended = "status.phase!=Succeeded,status.phase!=Failed"
    for pod in cluster.items("/api/v1/pods", labelSelector=_JOB_UID, fieldSelector=unended):
        metadata = pod["metadata"]
        if "deletionTimestamp" not in metadata:
            age = datetime.now(UTC) - datetime.fromisoformat(metadata["creationTimestamp"])
            by_job[metadata["labels"][_JOB_UID]].append((_has_started(pod), age.total_seconds()))
    return by_job


def _has_started(pod: Object) -> bool:
    """Some container of it has run, and none is held up, as by an image that cannot be pulled."""
    status = pod["status"]
    containers = status.get("initContainerStatuses", []) + status.get("containerStatuses", [])
    waits = [it["state"]["waiting"].get("reason") for it in containers if "waiting" in it["state"]]
    has_run = len(waits) < len(containers) or "CrashLoopBackOff" in waits
    return has_run and all(reason in _ORDINARY_WAITS for reason in waits)


def _report_on(
    cluster: Cluster, workload: Object, pods: list[tuple[bool, float]], timeout: float
) -> None:
    conditions = {it["type"]: it for it in workload.get("status", {}).get("conditions", [])}
    if conditions.get("Admitted", {}).get("status") != "True":
        return
    reason = conditions.get("PodsReady", {}).get("reason")
    if reason == "WaitForStart":
        if all(has_started for has_started, _ in pods) and _has_every_pod(cluster, workload):
            _set_pods_ready(cluster, workload, "True", "Started", "Every pod has started")
    elif reason == "WaitForRecovery" and all(not it and age > timeout for it, age in pods):
        _set_pods_ready(cluster, workload, "False", "WaitForStart", "No pod can start")


def _has_every_pod(cluster: Cluster, workload: Object) -> bool:
    """The cluster may have refused some."""
    metadata = workload["metadata"]
    name = metadata["ownerReferences"][0]["name"]
    job = cluster.call(f"/apis/batch/v1/namespaces/{metadata['namespace']}/jobs/{name}")
    made = sum(job["status"].get(phase, 0) for phase in ("active", "succeeded", "failed"))
    return bool(made >= workload["status"]["admission"]["podSetAssignments"][0]["count"])


def _set_pods_ready(
    cluster: Cluster, workload: Object, status: str, reason: str, message: str
) -> None:
    metadata = workload["metadata"]
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    new = {"status": status, "reason": reason, "message": message, "lastTransitionTime": now}
    conditions = workload["status"]["conditions"]
    cluster.call(
        f"{_KUEUE}/namespaces/{metadata['namespace']}/workloads/{metadata['name']}/status",
        {
            # So that it is refused if Kueue has written to the Workload meanwhile.
            "metadata": {"resourceVersion": metadata["resourceVersion"]},
            "status": {
                "conditions": [it | new if it["type"] == "PodsReady" else it for it in conditions]
            },
        },
    )
    logging.info("%s/%s: %s", metadata["namespace"], metadata["name"], message)


def _seconds(duration: str) -> float:
    units = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}
    parts = re.findall(r"([0-9.]+)(ms|[hms])", duration)
    return float(sum(float(amount) * units[unit] for amount, unit in parts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--timeout", type=_seconds, required=True, help="Kueue's, such as 10m.")
    parser.add_argument("--server", default="https://kubernetes.default.svc")
    parser.add_argument("--authority", type=Path, default=_ACCOUNT / "ca.crt")
    parser.add_argument("--certificate", type=Path, help="A client's certificate, with its key.")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    cluster = Cluster(options.server, options.authority, options.certificate)
    while True:
        try:
            report(cluster, options.timeout)
        except (OSError, HTTPException) as error:
            logging.warning("Cannot read the cluster: %s", error)
        time.sleep(min(options.timeout / 8, _LONGEST_PAUSE_SECONDS))


if __name__ == "__main__":
    main()
