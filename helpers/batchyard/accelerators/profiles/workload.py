"""Finding a profiler's workload folder, and reading its files."""

import csv
import gzip
import hashlib
import io
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from batchyard.reporting.wording import listed
from batchyard_jobs import limits
from batchyard_jobs.errors import InputError
from batchyard_jobs.profiling import PROFILES, RECEIPT, RECEIPT_FORMAT, SYSINFO
from batchyard_jobs.store import Store

AS_WRITTEN = "Use the file as the profiler wrote it, or profile again."
_MARKS = (SYSINFO, f"{SYSINFO}.gz", RECEIPT)


class Workload:
    def __init__(self, store: Store) -> None:
        self.store = store
        # The rest is known only of a folder that `submit --profile` saved.
        self.exit_status: int | None = None
        self._digests: dict[str, str] = {}
        names = self._saved_names() if store.exists(RECEIPT) else store.names()
        # A table's name to its file's. Where a file was unpacked beside itself, one is enough.
        self.tables = {
            name.partition(".")[0]: name
            for name in sorted(names, key=len, reverse=True)
            if name.endswith((".csv", ".csv.gz")) and "/" not in name and name[0] != "."
        }

    def locate(self, table: str) -> str:
        return self.store.locate(self.tables[table])

    @property
    def files(self) -> list[str]:
        """Where all that may be read of it is."""
        return [*map(self.locate, self.tables), self.store.locate(RECEIPT)]

    def content(self, table: str) -> bytes:
        """As stored, so perhaps gzipped."""
        name = self.tables[table]
        content = self.store.read(name, limits.PROFILE)
        if self._digests and self._digests[name] != hashlib.sha256(content).hexdigest():
            raise InputError(
                f"{self.locate(table)} has changed since the job saved it.",
                hint=f"Profile again. To read the folder as it is, delete its {RECEIPT}.",
            )
        if is_gzipped(content):
            limits.PROFILE.require_gzip(content, self.locate(table))
        return content

    def rows(self, table: str) -> Iterator[dict[str, str]]:
        source = self.locate(table)
        reader = csv.reader(lines_of(self.content(table)), skipinitialspace=True, strict=True)
        try:
            header = [heading.strip() for heading in next(filter(any, reader), [])]
            for cells in filter(any, reader):
                if len(cells) != len(header):
                    raise csv.Error(f"it has {len(cells)} cells, and the header {len(header)}")
                yield dict(zip(header, map(str.strip, cells), strict=True))
        except csv.Error as error:
            place = f"{source}, line {max(reader.line_num, 1)}"
            raise InputError(f"{place}: {error}.", hint=AS_WRITTEN) from error

    def _saved_names(self) -> list[str]:
        """A job of the same name may have left other files, which the receipt does not list."""
        receipt = self.store.read_document(RECEIPT, format_version=RECEIPT_FORMAT)
        if "files" not in receipt:
            raise InputError(
                f"The profile in {self.store.locate()} is not whole.",
                hint="Wait for its job to end. If it has ended, `batchyard logs` says why.",
            )
        with self.store.reading(RECEIPT):
            self.exit_status = int(receipt["exit_status"])
            self._digests = dict(receipt["files"])
        return list(self._digests)


def is_gzipped(content: bytes) -> bool:
    return content.startswith(b"\x1f\x8b")


def lines_of(content: bytes) -> Iterator[str]:
    stream = gzip.open(io.BytesIO(content)) if is_gzipped(content) else io.BytesIO(content)  # noqa: SIM115
    text = io.TextIOWrapper(stream, "utf-8-sig", errors="replace", newline="")
    while line := text.readline(limits.LONGEST_LINE + 1):
        if len(line) > limits.LONGEST_LINE:
            raise csv.Error(f"a line has over {limits.LONGEST_LINE:,} characters")
        yield line


def open_workload(location: str | Path | Store) -> Workload:
    """From its own folder, or from one above it that holds no other."""
    store = location if isinstance(location, Store) else Store(location)
    folders = ["."] if any(map(store.exists, _MARKS)) else _folders_in(store)
    if not folders:
        raise InputError(
            f"There is no workload in {store.locate()}: no folder there has a {SYSINFO}.",
            hint="Name the folder that the profiler wrote, such as workloads/NAME/MI300X. "
            "For a job's name, add --team.",
        )
    if len(folders) > 1:
        raise InputError(
            f"{store.locate()} holds {len(folders)} workloads: {listed(folders)}.",
            hint=f"Name one, by adding /{folders[0]}.",
        )
    return Workload(store.within(folders[0]))


def open_saved(results: Store, job: str) -> Workload:
    """`job` is a name, or NAME/INDEX for one of several pods."""
    profiles = results.within(PROFILES)
    if not profiles.within(job).all_names():
        saved = listed(_folders_in(profiles)) or "none"
        raise InputError(
            f"There is no profile {job!r} in {profiles.locate()}. It has: {saved}.",
            hint="Name a job that ran with `submit --profile`. For a folder, leave out --team.",
        )
    return open_workload(profiles.within(job))


def _folders_in(store: Store) -> list[str]:
    paths = map(PurePosixPath, store.all_names())
    return sorted({str(path.parent) for path in paths if path.name in _MARKS})
