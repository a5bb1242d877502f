"""A store's objects as files on this machine."""

import io
import os
import shutil
from pathlib import Path, PurePosixPath
from typing import IO

from batchyard_jobs.errors import BatchyardError, InputError
from batchyard_jobs.limits import SizeLimit, refuse_stream
from batchyard_jobs.store.atomic import replacing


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

    def sizes(self) -> dict[str, int]:
        return {name: (self._path / name).stat().st_size for name in self.names(deep=True)}

    def folders(self) -> list[str]:
        return [entry.name for entry in self._path.glob("*") if entry.is_dir()]

    def read_into(self, name: PurePosixPath, target: IO[bytes]) -> None:
        with (self._path / name).open("rb") as file:
            shutil.copyfileobj(file, target)

    def read(self, name: PurePosixPath, limit: SizeLimit) -> bytes:
        # With no name, the user has given this very path, which may be a pipe.
        if name.parts:
            refuse_stream(self._path / name)
        return limit.read_file(self._path / name)

    def write(self, name: PurePosixPath, content: bytes) -> None:
        self.write_from(name, io.BytesIO(content))

    def write_from(self, name: PurePosixPath, source: IO[bytes]) -> None:
        try:
            with replacing(self._path / name) as file:
                shutil.copyfileobj(source, file)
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
