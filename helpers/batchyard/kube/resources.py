"""The names and quantities of resources."""

from decimal import Decimal


def quantity(text: str) -> Decimal:
    """The value of a Kubernetes quantity such as 500m or 16Gi. Raises ValueError."""
    from kubernetes.utils.quantity import parse_quantity

    return Decimal(parse_quantity(text))


def is_device(resource: str) -> bool:
    """An extended resource, such as nvidia.com/gpu. Only those have a domain."""
    return "/" in resource
