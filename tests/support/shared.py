"""Other people's data, in a folder beside the repository."""

import pytest

from support import REPOSITORY

SHARED = REPOSITORY.parent / "shared"
# The one reason for a skip that `--no-skips` allows.
NO_SHARED = "There is no ../shared"


def shared_data(name):
    """The path of a file or folder there. The test skips without it."""
    path = SHARED / "data" / name
    if not path.exists():
        pytest.skip(f"../shared has no data/{name}" if SHARED.exists() else NO_SHARED)
    return path
