"""Taking turns with other batchyard processes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from batchyard.reporting.progress import Progress


@contextmanager
def exclusive(path: Path, *, doing: str, progress: Progress) -> Iterator[None]:
    """Hold the lock at `path`. The kernel frees it if the holder dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        with progress.step(f"Waiting for another batchyard that is {doing}"):
            lock.acquire()
    try:
        yield
    finally:
        lock.release()
