"""Waiting on a condition."""

import time
from collections.abc import Callable


def wait_until(condition: Callable[[], object], *, seconds: float, interval: float = 0.1) -> bool:
    """Whether `condition` came true in time. It is tried at least once."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(interval)
    return True
