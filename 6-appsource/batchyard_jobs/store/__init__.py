"""A store: named objects in a folder or under a gs:// URL, each written whole or not at all."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from batchyard_jobs import limits
from batchyard_jobs.errors import InputError
from batchyard_jobs.limits import SizeLimit
from batchyard_jobs.nesting import from_json
from batchyard_jobs.store.atomic import HALF_WRITTEN
from batchyard_jobs.store.bucket import Bucket
from batchyard_jobs.store.folder import Folder

# The variables through which a team's ConfigMap gives a job its stores.
DATA_VARIABLE = "BATCHYARD_DATA"
RESULTS_VARIABLE = "BATCHYARD_RESULTS"

# A Path has already shortened the two slashes to one.
_URL = re.compile(r"([a-z][a-z0-9]+):(?:/+(.*)|$)", re.DOTALL)


def is_url(location: str | Path) -> bool:
    return _URL.match(str(location)) is not None


def read_object(location: str | Path, limit: SizeLimit) -> bytes:
    return Store(location).read("", limit)


class Store:
    def __init__(self, location: str | Path) -> None:
        self._place = _place_at(location)

    def locate(self, key: str = "") -> str:
        """Where a person finds the object."""
        return self._place.locate(self._name(key))

    def within(self, prefix: str) -> "Store":
        return Store(self.locate(prefix))

    @property
    def is_created(self) -> bool:
        """Whether its folder or bucket exists."""
        return self._place.is_created()

    def exists(self, key: str) -> bool:
        return self._place.exists(self._name(key))

    def names(self) -> list[str]:
        """The objects at the top of the store, sorted."""
        return sorted(name for name in self._place.names(deep=False) if not _is_hidden(name))

    def all_names(self) -> list[str]:
        """The objects at any depth, sorted."""
        return sorted(key for key in self._place.names(deep=True) if not _is_hidden(key))

    def sizes(self) -> dict[str, int]:
        """Of the objects at any depth, hidden ones too, sorted by name."""
        found = sorted(self._place.sizes().items())
        return {key: size for key, size in found if not HALF_WRITTEN.fullmatch(key)}

    def folders(self) -> list[str]:
        """Those at the top of the store, sorted."""
        return sorted(self._place.folders())

    def read_into(self, key: str, target: IO[bytes]) -> None:
        self._place.read_into(self._name(key), target)

    def write_from(self, key: str, source: IO[bytes]) -> None:
        """`source` is a file, at its start."""
        self._place.write_from(self._name(key), source)

    def read(self, key: str, limit: SizeLimit = limits.STORED) -> bytes:
        return self._place.read(self._name(key), limit)

    def write(self, key: str, content: bytes | str) -> None:
        self._place.write(
            self._name(key), content.encode() if isinstance(content, str) else content
        )

    def copy_to(self, other: "Store") -> None:
        for key in self.all_names():
            other.write(key, self.read(key))

    def require_writable(self) -> None:
        """So that long work is not done for nothing. Creates nothing."""
        self._place.require_writable()

    def read_document(self, key: str, *, format_version: int) -> dict[str, Any]:
        """A JSON object whose format is no newer than the caller understands."""
        with self.reading(key):
            document: dict[str, Any] = from_json(self.read(key, limits.DOCUMENT), self.locate(key))
            self.require_known_format(key, document, format_version=format_version)
        return document

    @contextmanager
    def reading(self, key: str) -> Iterator[None]:
        """Blames the object for a key that is missing from it, or a value of the wrong kind."""
        try:
            yield
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self.locate(key)} is damaged, or batchyard did not write it.",
                hint="Restore the file, or move it away.",
            ) from error

    def require_known_format(
        self, key: str, document: Mapping[str, Any], *, format_version: int
    ) -> None:
        """Raises KeyError or TypeError if what was read from `key` has no version."""
        if document["format_version"] > format_version:
            raise InputError(
                f"{self.locate(key)} has format {document['format_version']}, and this "
                f"batchyard reads up to format {format_version}.",
                hint="Upgrade batchyard.",
            )

    def write_document(self, key: str, document: Mapping[str, Any], *, format_version: int) -> None:
        versioned = {"format_version": format_version, **document}
        self.write(key, json.dumps(versioned, indent=2, allow_nan=False) + "\n")

    def _name(self, key: str) -> PurePosixPath:
        name = PurePosixPath(key)
        if name.is_absolute() or ".." in name.parts:
            raise InputError(
                f"The name {key!r} points outside the store {self.locate()}.",
                hint="Use a name with no '..' and no leading '/'.",
            )
        return name


def _place_at(location: str | Path) -> Folder | Bucket:
    url = _URL.match(str(location))
    if url is None:
        return Folder(Path(location).absolute())
    if url[1] != "gs":
        raise InputError(
            f"{url[1]}://{url[2] or ''} is neither a folder nor in Cloud Storage.",
            hint="Give a path on this machine, or gs://BUCKET/PREFIX.",
        )
    return Bucket(url[2] or "")


def _is_hidden(key: str) -> bool:
    return PurePosixPath(key).name.startswith(".")
