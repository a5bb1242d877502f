"""Containers' output on disk.

Each run of a container has one file of records: `<time> <F or P> <bytes>\\n`. F ends a line of
output, and P is a part of one, so that a prompt or a progress bar shows before its newline.
"""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from batchyard.local.node.clock import precise_timestamp

_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class LogQuery:
    follow: bool = False
    timestamps: bool = False
    tail_lines: int | None = None
    since: datetime | None = None


class LogWriter:
    def __init__(self, path: Path, on_close: Callable[[], None]) -> None:
        self._file = path.open("wb", buffering=0)
        self._on_close = on_close

    def write(self, output: bytes) -> None:
        now = precise_timestamp().encode()
        *lines, rest = output.split(b"\n")
        records = [b"%s F %s\n" % (now, line) for line in lines]
        try:
            self._file.write(b"".join(records) + (b"%s P %s\n" % (now, rest) if rest else b""))
        except OSError as error:
            # A full disk loses output, and must not stall the container.
            logging.warning("log: %s", error)

    def close(self) -> None:
        self._file.close()
        self._on_close()


class LogFiles:
    def __init__(self, pods_folder: Path) -> None:
        self._folder = pods_folder
        self._open: set[Path] = set()

    def writer(self, uid: str, container: str, run: int) -> LogWriter:
        path = self._folder / uid / "logs" / container / f"{run}.log"
        path.parent.mkdir(parents=True, exist_ok=True)
        self._open.add(path)
        return LogWriter(path, lambda: self._open.discard(path))

    def runs(self, uid: str, container: str) -> list[Path]:
        """The container's logs, oldest first."""
        files = (self._folder / uid / "logs" / container).glob("*.log")
        return sorted(files, key=lambda path: int(path.stem))

    def read(self, path: Path, query: LogQuery) -> Iterator[bytes]:
        """Output in pieces. While following, an empty piece means that nothing is new."""
        with path.open("rb") as file:
            if query.tail_lines is not None:
                _seek_to_tail(file, query.tail_lines)
            at_line_start = True
            for record in self._records(path, file, query.follow):
                if not record:
                    yield b""
                    continue
                moment, kind, text = record.split(b" ", 2)
                if not query.since or datetime.fromisoformat(moment.decode()) >= query.since:
                    prefix = moment + b" " if query.timestamps and at_line_start else b""
                    yield prefix + (text if kind == b"F" else text[:-1])
                at_line_start = kind == b"F"

    def _records(self, path: Path, file: BinaryIO, follow: bool) -> Iterator[bytes]:
        while True:
            # Asked before reading, so that nothing written before the end is missed.
            is_growing = follow and path in self._open
            while (record := file.readline()).endswith(b"\n"):
                yield record
            if not is_growing:
                return
            file.seek(-len(record), 1)
            yield b""
            time.sleep(_POLL_SECONDS)


def _seek_to_tail(file: BinaryIO, lines: int) -> None:
    line_starts: deque[int] = deque(maxlen=lines)
    offset, at_line_start = 0, True
    for record in file:
        if not record.endswith(b"\n"):
            break
        if at_line_start:
            line_starts.append(offset)
        offset += len(record)
        at_line_start = record.split(b" ", 2)[1] == b"F"
    file.seek(line_starts[0] if line_starts else offset)
