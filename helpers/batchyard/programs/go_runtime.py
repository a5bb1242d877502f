"""Settings for the Go programs that batchyard starts, which inherit no other variable."""

import os


def garbage_collection() -> dict[str, str]:
    """The user's own, which trade memory for speed."""
    return {name: os.environ[name] for name in ("GOGC", "GOMEMLIMIT") if name in os.environ}
