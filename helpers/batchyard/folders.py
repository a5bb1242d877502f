"""Where batchyard keeps things, from the user's settings."""

import os
from pathlib import Path

import platformdirs


def home_folder() -> Path:
    """The local platform's state and the teams' stores."""
    return _folder("BATCHYARD_HOME", platformdirs.user_data_path("batchyard"))


def cache_folder() -> Path:
    """Fetched programs. Safe to delete while the local platform is down."""
    return _folder("BATCHYARD_CACHE", platformdirs.user_cache_path("batchyard"))


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().resolve()
