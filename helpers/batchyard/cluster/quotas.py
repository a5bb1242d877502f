"""Reading quota from live ClusterQueues."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal

from batchyard.cluster.api import Object


def quantity(text: str) -> Decimal:
    """The value of a Kubernetes quantity such as 500m or 16Gi. Raises ValueError."""
    from kubernetes.utils.quantity import parse_quantity

    return Decimal(parse_quantity(text))


def is_device(resource: str) -> bool:
    """An extended resource, such as nvidia.com/gpu. Only those have a domain."""
    return "/" in resource


def nominal_quota(cluster_queues: Iterable[Object]) -> dict[str, dict[str, Decimal]]:
    """Flavor to resource to the sum of the queues' nominal quotas."""
    totals: dict[str, dict[str, Decimal]] = defaultdict(lambda: defaultdict(Decimal))
    for queue in cluster_queues:
        for group in queue["spec"].get("resourceGroups", []):
            for flavor in group["flavors"]:
                for resource in flavor["resources"]:
                    totals[flavor["name"]][resource["name"]] += quantity(resource["nominalQuota"])
    return {flavor: dict(amounts) for flavor, amounts in totals.items()}
