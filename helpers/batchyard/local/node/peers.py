"""Letting a JobSet's pods find each other. There is no cluster DNS, and all are on loopback."""

import re
from collections.abc import Mapping

from batchyard.jobs.kinds.job_set import JobSet
from batchyard.kube.api import Object
from batchyard.local.layout import LOOPBACK


def with_peers_resolved(text: str, pod: Object) -> str:
    """Each address of one of its JobSet's pods becomes the loopback address."""
    name = pod["metadata"].get("labels", {}).get(JobSet.POD_NAME_LABEL)
    if not (name and (subdomain := pod["spec"].get("subdomain"))):
        return text
    address = rf"(?<![\w.-]){re.escape(name)}-[a-z0-9-]+-\d+-\d+\.{re.escape(subdomain)}"
    scope = rf"(\.{pod['metadata']['namespace']}(\.svc(\.cluster\.local)?)?)?"
    return re.sub(address + scope, LOOPBACK, text)


def listening_on_loopback(variables: Mapping[str, str]) -> dict[str, str]:
    """These libraries would otherwise listen on the machine's other addresses."""
    if not (address := variables.get("JAX_COORDINATOR_ADDRESS", "")).startswith(LOOPBACK):
        return {}
    return {"JAX_COORDINATOR_BIND_ADDRESS": address, "GLOO_SOCKET_IFNAME": "lo"}
