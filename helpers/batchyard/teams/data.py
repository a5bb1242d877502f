"""Copying a user's files into a team's data store."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from batchyard.files.transfer import upload
from batchyard.reporting.progress import SILENT, Progress
from batchyard.teams.team import OWN_FOLDER, Team
from batchyard_jobs.errors import InputError
from batchyard_jobs.store import is_url


@dataclass(frozen=True)
class StoredData:
    # Under $BATCHYARD_INPUT.
    name: str
    location: str
    files: int
    bytes: int
    # Files from an earlier copy of the folder, which this one lacks. They stay.
    others: list[str]


def put_data(path: Path, team: Team, *, progress: Progress = SILENT) -> StoredData:
    name = Path(os.path.abspath(path)).name  # noqa: PTH100 (a link keeps its own name)
    if name in ("", OWN_FOLDER):
        raise InputError(f"{path} cannot be stored under its name.", hint="Copy a folder in it.")
    store = team.data_store
    if not is_url(store.locate()) and Path(store.locate()).is_relative_to(path.resolve()):
        raise InputError(f"{path} holds the data store itself.", hint="Copy a folder in it.")
    try:
        files = dict(_files_at(path, name, set()))
    except OSError as error:
        raise InputError(
            f"Cannot read {error.filename}: {error.strerror}.",
            hint="Check the path and its permissions. Nothing was copied.",
        ) from error
    if not files:
        raise InputError(f"The folder {path} has no file.", hint="Check the path.")
    earlier = [f"{name}/{key}" for key in store.within(name).sizes()]
    if store.exists(name) if path.is_dir() else earlier:
        raise InputError(
            f"{store.locate(name)} is already a {'file' if path.is_dir() else 'folder'}.",
            hint=f"Rename {path}, or remove that one. Nothing was copied.",
        )
    store.require_writable()
    with progress.step(f"Copying {path} to {store.locate(name)}"):
        upload(files, store, progress)
    size = sum(file.stat().st_size for file in files.values())
    others = [key for key in earlier if key not in files]
    return StoredData(name, store.locate(name), len(files), size, others)


def _files_at(path: Path, key: str, above: set[Path]) -> Iterator[tuple[str, Path]]:
    """Links are followed, as data sets are often made of them."""
    if path.is_dir():
        if (real := path.resolve()) in above:
            raise InputError(f"{path} links to a folder that holds it.", hint="Remove the link.")
        for entry in sorted(path.iterdir()):
            yield from _files_at(entry, f"{key}/{entry.name}", above | {real})
    elif path.exists() and not path.is_file():
        raise InputError(f"{path} is a pipe or a device, and not a file.", hint="Move it away.")
    else:
        path.open("rb").close()
        yield key, path
