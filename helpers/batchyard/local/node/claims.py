"""The devices that the scheduler allocated to a pod's resource claims."""

from dataclasses import dataclass

from batchyard.kube.api import DRA_VERSION, Api, Object, path_of
from batchyard.local.node.environment import MissingSourceError


@dataclass(frozen=True)
class ClaimedDevice:
    # The pod's name for the claim.
    claim: str
    request: str
    pool: str
    name: str
    # Several pods can name one claim. A claim from a template is one pod's alone.
    is_shared: bool

    def is_for(self, container: Object) -> bool:
        return any(
            claim["name"] == self.claim and claim.get("request", self.request) == self.request
            for claim in container.get("resources", {}).get("claims", [])
        )


def claimed_devices(api: Api, pod: Object) -> list[ClaimedDevice]:
    return [
        ClaimedDevice(
            claim=claim["name"],
            # An alternative within a request is written `request/alternative`.
            request=result["request"].partition("/")[0],
            pool=f"{result['driver']} in {result['pool']}",
            name=result["device"],
            is_shared="resourceClaimName" in claim,
        )
        for claim in pod["spec"].get("resourceClaims", [])
        for result in _allocation(api, pod, claim)
    ]


def _allocation(api: Api, pod: Object, claim: Object) -> list[Object]:
    made = {
        status["name"]: status.get("resourceClaimName")
        for status in pod["status"].get("resourceClaimStatuses", [])
    }
    name = claim.get("resourceClaimName") or made.get(claim["name"])
    path = path_of(DRA_VERSION, "resourceclaims", pod["metadata"]["namespace"], name or "")
    status = ((name and api.find(path)) or {}).get("status", {})
    if pod["metadata"]["uid"] not in (user["uid"] for user in status.get("reservedFor", [])):
        raise MissingSourceError(f"the scheduler has not allocated the claim {claim['name']}")
    return list(status["allocation"]["devices"].get("results", []))
