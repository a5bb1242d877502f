"""Where batchyard keeps things, from the user's settings."""

import os
from pathlib import Path

import platformdirs

# In the home: the teams' stores on the local platform, and what `train` keeps without a team.
STORES = "store"
RESULTS = "results"


def home_folder() -> Path:
    """The local platform's state and the teams' stores."""
    return _folder("BATCHYARD_HOME", platformdirs.user_data_path("batchyard"))


def cache_folder() -> Path:
    """Fetched programs. Safe to delete while the local platform is down."""
    return _folder("BATCHYARD_CACHE", platformdirs.user_cache_path("batchyard"))


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().resolve()
