"""What IBM Spyre needs of an OpenShift cluster: its operators, and the modes of its policy."""

from collections.abc import Collection
from dataclasses import dataclass

from batchyard.teams.accelerator import DEFAULT_SCHEDULER, Accelerator

# An entry's `operator`.
SPYRE = "spyre"
VERSION = "1.4.0"

SUBSCRIPTION_API = "operators.coreos.com/v1alpha1"
DISCOVERY_API = "nfd.openshift.io/v1"
POLICY_API = "spyre.ibm.com/v1alpha1"
PROFILE_API = "infrastructure.opendatahub.io/v1"
# The operator's webhook accepts no other.
POLICY_NAME = "spyreclusterpolicy"


@dataclass(frozen=True)
class Operator:
    package: str
    namespace: str
    # With None, the package's default.
    channel: str | None
    catalog: str = "redhat-operators"
    watches_all_namespaces: bool = False


OPERATORS = {
    "cert-manager": Operator(
        "openshift-cert-manager-operator", "cert-manager-operator", "stable-v1"
    ),
    "nfd": Operator("nfd", "openshift-nfd", "stable"),
    "secondary-scheduler": Operator(
        "openshift-secondary-scheduler-operator", "openshift-secondary-scheduler-operator", None
    ),
    "spyre": Operator(
        "spyre-operator",
        "spyre-operator",
        f"stable-v{VERSION.rpartition('.')[0]}",
        catalog="certified-operators",
        watches_all_namespaces=True,
    ),
}

SCHEDULER_NAME = "spyre-scheduler"
# This mode is what starts Spyre's own scheduler.
SCHEDULER_MODE = "externalDeviceReservation"
PSEUDO_MODE = "pseudoDevice"
_MODES_OF_THE_SCHEDULER = (SCHEDULER_MODE, "perDeviceAllocation", "topologyAwareAllocation")
MODES = (*_MODES_OF_THE_SCHEDULER, "disableVirtualFunction", PSEUDO_MODE)


def needing_own_scheduler(modes: Collection[str]) -> list[str]:
    return [mode for mode in _MODES_OF_THE_SCHEDULER if mode in modes]


def scheduler_mismatch(entry: Accelerator, *, own_scheduler: bool) -> tuple[str, str] | None:
    """Why the entry's jobs cannot run under such a policy, and the setting that lets them."""
    needed = SCHEDULER_NAME if own_scheduler else DEFAULT_SCHEDULER
    named = entry.scheduler_name or DEFAULT_SCHEDULER
    if named == needed:
        return None
    line = f'accelerators = {{ {entry.name} = {{ scheduler_name = "{needed}" }} }}'
    return (
        f"The policy is for {needed}, but jobs that ask for {entry.name} go to {named}.",
        f"Set `{line}` in 3-fleetscope/terraform.tfvars, and apply stage 3.",
    )
