"""Showing a container this machine's files with its volumes in place, through bubblewrap."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path


@dataclass(frozen=True)
class Mount:
    source: Path
    target: Path
    is_read_only: bool = False


class Sandbox:
    def __init__(self, program: str, *, home: Path) -> None:
        self._program = program
        # A pod's own folders, its stores and its Python. A volume at /tmp or /home may cover them.
        python = (sys.prefix, sys.base_prefix, Path(__file__).parents[3])
        self._needed = [Path(it).resolve() for it in (home, *python)]

    @cached_property
    def obstacle(self) -> str | None:
        """Why nothing can be mounted on this machine, if that is so."""
        try:
            trial = [self._program, "--dev-bind", "/", "/", "/bin/sh", "-c", ":"]
            done = subprocess.run(trial, capture_output=True, text=True, errors="replace", env={})
        except OSError:
            return "only Linux has bubblewrap"
        said = " ".join(done.stderr.split())
        return f"this machine forbids user namespaces ({said})" if done.returncode else None

    def command(self, mounts: Sequence[Mount]) -> list[str]:
        """The words to put before a program."""
        mounts = [Mount(it.source, it.target.resolve(), it.is_read_only) for it in mounts]
        covered = [it for it in self._needed if any(m.target in it.parents for m in mounts)]
        # A new mount point needs a folder in memory to lie in, as the machine's stay unchanged.
        new = {it.target for it in mounts if not _are_alike(it.source, it.target)}
        rebuilt = {parent for target in new for parent in target.parents}
        words = [self._program, *_shown(Path("/"), rebuilt, new)]
        every = [*mounts, *(Mount(it, it) for it in covered)]
        for mount in sorted(every, key=lambda it: len(it.target.parts)):
            words += ["--bind", str(mount.source), str(mount.target)]
        for mount in mounts:
            words += ["--remount-ro", str(mount.target)] if mount.is_read_only else []
        return [*words, "--"]


def _are_alike(source: Path, target: Path) -> bool:
    with suppress(OSError):
        return target.exists() and target.is_dir() == source.is_dir()
    return False


def _shown(folder: Path, rebuilt: set[Path], replaced: set[Path]) -> Iterator[str]:
    with suppress(OSError):
        for entry in list(os.scandir(folder)):
            path = Path(entry.path)
            if path in rebuilt:
                yield from ["--dir", entry.path, *_shown(path, rebuilt, replaced)]
            elif entry.is_symlink():
                with suppress(OSError):
                    yield from ["--symlink", str(path.readlink()), entry.path]
            elif path not in replaced:
                yield from ["--dev-bind-try", entry.path, entry.path]
