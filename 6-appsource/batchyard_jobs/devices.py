"""What a job can know about the devices that it was given."""

import os

# A stand-in node sets this to the devices that it only pretends to have, as `name=count,...`.
SPOOFED_DEVICES_VARIABLE = "BATCHYARD_SPOOFED_DEVICES"


def spoofed_devices() -> str | None:
    return os.environ.get(SPOOFED_DEVICES_VARIABLE)
