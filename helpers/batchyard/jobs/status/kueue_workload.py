"""Reading what Kueue has decided about a Workload."""

from batchyard.kube.api import Object, condition_of, has_condition

_NEVER = ("NoMatchingFlavor", "ExceedsMaxQuota", "Misconfigured")


def eviction_of(workload: Object) -> Object:
    """Empty unless it was evicted, and has not been admitted since."""
    return condition_of(workload, "Evicted") if has_condition(workload, "Evicted") else {}


def refusal_of(workload: Object) -> Object:
    """Why it has no quota. Empty if it has, or Kueue has not looked at it."""
    reservation = condition_of(workload, "QuotaReserved")
    return reservation if reservation.get("status") == "False" else {}


def is_deactivated(workload: Object) -> bool:
    return workload.get("spec", {}).get("active") is False


def ending_of(workload: Object) -> Object:
    """The condition with which Kueue ended it for good, though its Job only shows as suspended."""
    if (finished := condition_of(workload, "Finished")).get("reason") == "FailedToStart":
        return finished
    eviction = eviction_of(workload)
    is_kueues_doing = eviction.get("reason", "").startswith("DeactivatedDueTo")
    return eviction if is_kueues_doing and is_deactivated(workload) else {}


def is_never_admitted(workload: Object) -> bool:
    """Whether it would wait even if every other job ended."""
    refusal = refusal_of(workload)
    message = refusal.get("message", "")
    # A Kueue without UnadmittedWorkloadsObservability gives every refusal the reason Pending.
    has_no_flavor = message.startswith("couldn't assign") and "unused quota" not in message
    return refusal.get("reason") in _NEVER or has_no_flavor
