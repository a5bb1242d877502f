"""A store: named objects in a folder, each written whole or not at all."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from batchyard_jobs.atomic import write_atomically
from batchyard_jobs.errors import BatchyardError, InputError

# The variables through which a team's ConfigMap gives a job its stores.
DATA_VARIABLE = "BATCHYARD_DATA"
RESULTS_VARIABLE = "BATCHYARD_RESULTS"


def refuse_url(location: str | Path) -> None:
    # A Path has already shortened the two slashes to one.
    if url := re.match(r"([a-z][a-z0-9]+):/+(.*)", str(location)):
        raise InputError(
            f"{url[1]}://{url[2]} is not on this machine, and buckets are not supported yet.",
            hint="Give a path on this machine.",
        )


class Store:
    def __init__(self, location: str | Path) -> None:
        refuse_url(location)
        self._folder = Path(location).absolute()

    def locate(self, key: str = "") -> str:
        """Where a person finds the object."""
        return str(self._path(key))

    def within(self, prefix: str) -> "Store":
        return Store(self._path(prefix))

    def exists(self, key: str) -> bool:
        return self._path(key).is_file()

    def names(self) -> list[str]:
        """The objects at the top of the store, sorted."""
        if not self._folder.is_dir():
            return []
        entries = self._folder.iterdir()
        return sorted(e.name for e in entries if e.is_file() and not e.name.startswith("."))

    def read(self, key: str) -> bytes:
        try:
            return self._path(key).read_bytes()
        except OSError as error:
            raise InputError(
                f"Cannot read {self.locate(key)}: {error.strerror}.",
                hint="Check the path and its permissions.",
            ) from error

    def write(self, key: str, content: bytes | str) -> None:
        try:
            write_atomically(self._path(key), content)
        except OSError as error:
            raise BatchyardError(
                f"Cannot write {self.locate(key)}: {error.strerror}.",
                hint="Check the folder's permissions and the free space on its disk.",
            ) from error

    def copy_to(self, other: "Store") -> None:
        for path in sorted(self._folder.rglob("[!.]*")):
            if path.is_file():
                key = path.relative_to(self._folder).as_posix()
                other.write(key, self.read(key))

    def require_writable(self) -> None:
        """So that long work is not done for nothing. Creates nothing."""
        nearest = next(filter(os.path.lexists, (self._folder, *self._folder.parents)))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            raise InputError(
                f"Cannot write in {self._folder}: {nearest} is not a folder that you may write to.",
                hint="Choose another folder.",
            )

    def read_document(self, key: str, *, format_version: int) -> dict[str, Any]:
        """A JSON object whose format is no newer than the caller understands."""
        try:
            document: dict[str, Any] = json.loads(self.read(key))
            is_newer = document["format_version"] > format_version
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self.locate(key)} is damaged, or batchyard did not write it.",
                hint="Restore the file, or move it away.",
            ) from error
        if is_newer:
            raise InputError(
                f"{self.locate(key)} has format {document['format_version']}, and this "
                f"batchyard reads up to format {format_version}.",
                hint="Upgrade batchyard.",
            )
        return document

    def write_document(self, key: str, document: Mapping[str, Any], *, format_version: int) -> None:
        versioned = {"format_version": format_version, **document}
        self.write(key, json.dumps(versioned, indent=2, allow_nan=False) + "\n")

    def _path(self, key: str) -> Path:
        name = PurePosixPath(key)
        if name.is_absolute() or ".." in name.parts:
            raise InputError(
                f"The name {key!r} points outside the store {self._folder}.",
                hint="Use a name with no '..' and no leading '/'.",
            )
        return self._folder / name
