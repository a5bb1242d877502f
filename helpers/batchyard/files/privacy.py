"""The stores in BATCHYARD_HOME hold positions and results, so only their owner may enter them.

It is the top folder of each that is closed, as pods write below it with modes of their own.
"""

import os
from contextlib import suppress
from pathlib import Path

from batchyard.files.folders import RESULTS, STORES, home_folder
from batchyard_jobs.errors import InputError

_OWNER_ONLY = 0o700
_GROUP_AND_OTHERS = 0o077


def close_stores() -> None:
    """Those that exist, which an earlier release or another program may have left open."""
    for name in (STORES, RESULTS):
        # What is missing or somebody else's is no reason to stop a command that may not use it.
        with suppress(OSError):
            folder = home_folder() / name
            if folder.is_dir() and folder.stat().st_mode & _GROUP_AND_OTHERS:
                folder.chmod(_OWNER_ONLY)


def keep_private(location: str | Path, *, home: Path | None = None) -> None:
    """Before writing to `location`: if it lies in one of the home's stores, makes that, closed."""
    home = home or home_folder()
    for folder in (home / STORES, home / RESULTS):
        if not Path(os.path.realpath(location)).is_relative_to(os.path.realpath(folder)):
            continue
        try:
            home.mkdir(_OWNER_ONLY, parents=True, exist_ok=True)
            folder.mkdir(_OWNER_ONLY, exist_ok=True)
            folder.chmod(_OWNER_ONLY)
        except OSError as error:
            raise InputError(
                f"Cannot make {folder} a folder that only you can read: {error.strerror}.",
                hint="Set BATCHYARD_HOME to a folder of your own.",
            ) from error
