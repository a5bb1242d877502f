"""A store's objects as files on this machine."""

import os
from pathlib import Path, PurePosixPath

from batchyard_jobs.errors import BatchyardError, InputError
from batchyard_jobs.limits import SizeLimit, refuse_stream
from batchyard_jobs.store.atomic import write_atomically


class Folder:
    def __init__(self, path: Path) -> None:
        self._path = path

    def locate(self, name: PurePosixPath) -> str:
        return str(self._path / name)

    def is_created(self) -> bool:
        return self._path.is_dir()

    def exists(self, name: PurePosixPath) -> bool:
        return (self._path / name).is_file()

    def names(self, *, deep: bool) -> list[str]:
        if not self.is_created():
            return []
        entries = self._path.rglob("*") if deep else self._path.iterdir()
        return [entry.relative_to(self._path).as_posix() for entry in entries if entry.is_file()]

    def read(self, name: PurePosixPath, limit: SizeLimit) -> bytes:
        # With no name, the user has given this very path, which may be a pipe.
        if name.parts:
            refuse_stream(self._path / name)
        return limit.read_file(self._path / name)

    def write(self, name: PurePosixPath, content: bytes) -> None:
        try:
            write_atomically(self._path / name, content)
        except OSError as error:
            raise BatchyardError(
                f"Cannot write {self.locate(name)}: {error.strerror}.",
                hint="Check the folder's permissions and the free space on its disk.",
            ) from error

    def require_writable(self) -> None:
        nearest = next(filter(os.path.lexists, (self._path, *self._path.parents)))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            raise InputError(
                f"Cannot write in {self._path}: {nearest} is not a folder that you may write to.",
                hint="Choose another folder.",
            )
