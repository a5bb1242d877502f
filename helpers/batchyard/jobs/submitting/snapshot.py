"""A job's code as one archive, which is stored under the hash of its content."""

import hashlib
import os
import stat
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from batchyard.files.transfer import upload
from batchyard.jobs.submitting.workdir import Listing, list_workdir
from batchyard.reporting.progress import Progress
from batchyard.reporting.wording import counted, listed
from batchyard.teams.team import OWN_FOLDER, Team
from batchyard_jobs import limits
from batchyard_jobs.errors import InputError

_REQUIREMENTS = "requirements.txt"
# The same for every file, so that only content counts. Wheels cannot hold a date before 1980.
_FILE_TIME = 946_684_800


@dataclass(frozen=True)
class Snapshot:
    archive: Path
    # In the team's data store.
    key: str
    files: int
    # Its name in the archive.
    requirements: str | None

    def store(self, team: Team, progress: Progress) -> None:
        if not team.data_store.exists(self.key):
            with progress.step(f"Sending {counted(self.files, 'file')} of code"):
                upload({self.key: self.archive}, team.data_store, progress)


@contextmanager
def snapshot_of(
    workdir: Path | None, requirements: Path | None, command: Sequence[str], progress: Progress
) -> Iterator[Snapshot]:
    with tempfile.TemporaryDirectory(prefix="batchyard-") as scratch:
        archive = Path(scratch, "code.tar")
        try:
            listing = list_workdir(workdir) if workdir else Listing()
            if workdir:
                _require_included(workdir, listing, command)
            name = _add_requirements(listing, workdir, requirements)
            files = _pack(listing, archive)
        except OSError as error:
            raise InputError(
                f"Cannot read {error.filename or workdir}: {error.strerror or error}.",
                hint="Check the path and its permissions, or list it in .gitignore.",
            ) from error
        if listing.links_out:
            progress.note(f"Left out, as they link out of {workdir}: {listed(listing.links_out)}.")
        with archive.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        yield Snapshot(archive, f"{OWN_FOLDER}/code-v1/{digest}.tar", files, name)


def _require_included(workdir: Path, listing: Listing, command: Sequence[str]) -> None:
    """The script that the command starts, where that is plain to see."""
    is_interpreted = Path(command[0]).name.rstrip("0123456789.") in ("python", "sh", "bash")
    script = command[1] if is_interpreted and command[1:] else command[0]
    is_file = script.startswith("./") or script.endswith((".py", ".sh"))
    if not is_file or script.startswith(("/", "-")) or not (is_interpreted or "/" in script):
        return
    name = os.path.relpath(os.path.realpath(workdir / script), workdir.resolve())
    if name not in listing.entries:
        is_there = (workdir / script).exists()
        raise InputError(
            f"{script} is {'left out of' if is_there else 'not in'} the folder {workdir}.",
            hint="A .gitignore names it, or it lies outside the folder."
            if is_there
            else "The command starts in a copy of that folder. Give the script's path in it.",
        )


def _add_requirements(listing: Listing, workdir: Path | None, given: Path | None) -> str | None:
    if given is None and not (workdir and (given := workdir / _REQUIREMENTS).is_file()):
        return None
    assert given
    limits.refuse_stream(given)
    limits.SETTINGS.read_file(given)
    real = given.resolve()
    is_inside = workdir and real.is_relative_to(workdir.resolve())
    name = os.path.relpath(real, workdir and workdir.resolve()) if is_inside else None
    name = name or f"{OWN_FOLDER}/{given.name}"
    listing.entries[name] = real
    return name


def _pack(listing: Listing, archive: Path) -> int:
    """Gives the number of files."""
    files = 0
    with tarfile.open(archive, "w", format=tarfile.GNU_FORMAT) as packed:
        for name, path in listing.entries.items():
            status, member = path.stat(), _member(name)
            member.mode = 0o755 if status.st_mode & stat.S_IXUSR else 0o644
            if stat.S_ISDIR(status.st_mode):
                member.type = tarfile.DIRTYPE
                packed.addfile(member)
            else:
                member.size, files = status.st_size, files + 1
                with path.open("rb") as file:
                    packed.addfile(member, file)
        for name, target in listing.links.items():
            member = _member(name)
            member.type, member.linkname = tarfile.SYMTYPE, target
            packed.addfile(member)
    return files


def _member(name: str) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    member.mtime = _FILE_TIME
    return member
