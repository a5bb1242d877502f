"""Which of a folder's files are price files."""

from pathlib import Path, PurePath

from batchyard.market.prices.stored import record_name
from batchyard.reporting.wording import listed
from batchyard_jobs.errors import InputError
from batchyard_jobs.limits import refuse_stream
from batchyard_jobs.store import Store, is_url

_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
_UNREAD_SUFFIXES = (".xlsb", ".numbers", ".parquet", ".gz", ".zip")


def is_price_file(name: str) -> bool:
    """Whether a file of this name counts, in a folder of prices."""
    return name.lower().endswith(_SUFFIXES) and not name.startswith((".", "~$"))


def files_at(path: Path) -> tuple[list[Path], list[str]]:
    """The file, or a folder's price files. And warnings."""
    if is_url(path):
        if Store(path).exists(""):
            return [path], []
        place, names = Store(path).locate(), Store(path).names()
    else:
        try:
            place, names = str(path), sorted(entry.name for entry in path.iterdir())
        except OSError:
            # Not a folder, or not readable: reading it as a file names the cause.
            return [path], []
    warnings = unread_warnings(place, names)
    if not (files := [path / name for name in names if is_price_file(name)]):
        raise InputError(
            f"The folder {place} has no CSV files or workbooks.",
            hint=" ".join(["Name the price files' folder.", *warnings]),
        )
    for file in files:
        refuse_stream(file)
    return files, warnings


def files_read_at(path: Path) -> list[Path]:
    """The price files there, each with the place of its record. Reading reports what is wrong."""
    try:
        files, _ = files_at(path)
    except InputError:
        return []
    return [*files, *(file.parent / record_name(file.name) for file in files)]


def unread_warnings(place: str, names: list[str]) -> list[str]:
    """For tables in other formats, unless they were saved again under the same name."""
    read = {stem for name in filter(is_price_file, names) for stem in (name, PurePath(name).stem)}
    unread = [
        name
        for name in names
        if name.lower().endswith(_UNREAD_SUFFIXES) and PurePath(name).stem not in read
    ]
    if not unread:
        return []
    return [f"{place}: did not read {listed(unread, 3)}. Save prices as CSV or .xlsx."]
