"""Copying files into and out of a store, in pieces and with progress."""

import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any, cast

from batchyard.reporting.progress import Progress
from batchyard_jobs.store import Store
from batchyard_jobs.store.atomic import replacing

_FILES_AT_ONCE = 8


def upload(files: Mapping[str, Path], store: Store, progress: Progress) -> None:
    def send(key: str, meter: "_Meter") -> None:
        with files[key].open("rb") as file:
            store.write_from(key, meter.around(file))

    _copy(send, files, _Meter(sum(it.stat().st_size for it in files.values()), progress))


def download(store: Store, sizes: Mapping[str, int], folder: Path, progress: Progress) -> None:
    def fetch(key: str, meter: "_Meter") -> None:
        # Located first, as that refuses a name that leads out of the folder.
        with replacing(Path(Store(folder).locate(key))) as file:
            store.read_into(key, meter.around(file))

    _copy(fetch, sizes, _Meter(sum(sizes.values()), progress))


def _copy(work: Callable[[str, "_Meter"], None], keys: Iterable[str], meter: "_Meter") -> None:
    pool = ThreadPoolExecutor(_FILES_AT_ONCE)
    try:
        list(pool.map(lambda key: work(key, meter), keys))
    finally:
        meter.is_stopped = True
        pool.shutdown(cancel_futures=True)


class _StoppedError(Exception):
    """Another file has failed, or the user has pressed Ctrl-C."""


class _Meter:
    def __init__(self, total: int, progress: Progress) -> None:
        self.is_stopped = False
        self._total = total
        self._done = 0
        self._progress = progress
        self._lock = threading.Lock()

    def around(self, file: IO[bytes]) -> IO[bytes]:
        return cast(IO[bytes], _Metered(file, self))

    def add(self, count: int) -> None:
        if self.is_stopped:
            raise _StoppedError
        with self._lock:
            before, self._done = self._done, self._done + count
            if before >> 20 != self._done >> 20:
                self._progress.detail(f"{self._done >> 20:,} of {self._total >> 20:,} MiB")


class _Metered:
    def __init__(self, file: IO[bytes], meter: _Meter) -> None:
        self._file = file
        self._meter = meter

    def read(self, size: int = -1) -> bytes:
        self._meter.add(len(piece := self._file.read(size)))
        return piece

    def write(self, piece: bytes) -> int:
        self._meter.add(len(piece))
        return self._file.write(piece)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)
