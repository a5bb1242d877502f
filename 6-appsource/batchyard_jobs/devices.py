"""What a job can know about the devices that it was given."""

import os

# A stand-in node sets this to the devices that it only pretends to have, as `name=count,...`.
SPOOFED_DEVICES_VARIABLE = "BATCHYARD_SPOOFED_DEVICES"


def spoofed_devices() -> str | None:
    return os.environ.get(SPOOFED_DEVICES_VARIABLE)


def describe_devices(gpu_names: list[str], spoofed: str | None) -> str:
    if gpu_names:
        return f"GPU ({', '.join(gpu_names)})"
    return "CPU (no GPU found" + (f"; the pod's {spoofed} is spoofed)" if spoofed else ")")
