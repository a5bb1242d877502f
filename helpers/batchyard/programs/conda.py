"""Programs from conda-forge. Rattler checks each archive against the channel's SHA-256."""

import asyncio
import os
from functools import lru_cache
from pathlib import Path

import rattler

from batchyard.programs.catalogue import PROGRAMS, Package
from batchyard.programs.errors import FetchError
from batchyard.reporting.progress import Progress

CHANNEL_SETTING = "BATCHYARD_CONDA_CHANNEL"


class _Downloads(rattler.InstallerReporter):
    def __init__(self, progress: Progress, total_bytes: int) -> None:
        self._progress = progress
        self._total_bytes = total_bytes
        self._received: list[int] = []

    def on_download_start(self, cache_entry: int) -> int:
        self._received.append(0)
        return len(self._received) - 1

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self._received[download_idx] = progress
        self._progress.detail(f"{sum(self._received) >> 20} of {self._total_bytes >> 20} MiB")


def install(package: Package, prefix: Path, *, scratch: Path, progress: Progress) -> None:
    channel = os.environ.get(CHANNEL_SETTING) or "conda-forge"
    try:
        asyncio.run(_install(package, prefix, channel, scratch, progress))
    except Exception as error:  # Rattler's errors share no base class.
        raise FetchError(
            package,
            f"the channel {channel} gave: {' '.join(str(error).split())}",
            advice=f"Check your network and free disk space, or name a mirror in "
            f"{CHANNEL_SETTING}.",
        ) from error


def keep_only_programs(package: Package, prefix: Path) -> None:
    """Put the package's programs in `bin`, and drop the others there (300 MB in Kubernetes')."""
    wanted = {prefix / program.path for program in PROGRAMS if program.package == package}
    for path in wanted:
        for provider in prefix.glob(f"plugins/**/{path.name}_v*"):
            path.parent.mkdir(exist_ok=True)
            provider.rename(path)
    for path in set(prefix.glob("bin/*")) - wanted:
        path.unlink()


@lru_cache(maxsize=1)
def _gateway(scratch: Path) -> rattler.Gateway:
    """One for a whole fetch, as reading the channel's index takes longer than most downloads."""
    return rattler.Gateway(cache_dir=scratch / "conda-index")


async def _install(
    package: Package, prefix: Path, channel: str, scratch: Path, progress: Progress
) -> None:
    records = await rattler.solve(
        [channel],
        [f"{package.name}=={package.version}"],
        gateway=_gateway(scratch),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    # Rattler documents that a reporter may leave out the callbacks that it does not need.
    reporter = _Downloads(progress, sum(r.size or 0 for r in records))  # type: ignore[abstract]
    await rattler.install(
        records,
        prefix,
        cache_dir=scratch / "conda-packages",
        reporter=reporter,
    )
