"""What a user chooses for a download. `--help` reads the defaults, so this imports little."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from batchyard_jobs.errors import InputError
from batchyard_jobs.ranges import make_whole, require_in_range

# Those of Google's HPC blueprint.
DEFAULT_START = date(2022, 1, 1)
DEFAULT_DAYS = 365
DEFAULT_WORKERS = 16
_EARLIEST, _LATEST = date(1900, 1, 1), date(2200, 1, 1)


@dataclass(frozen=True, kw_only=True)
class DownloadSettings:
    start: date = DEFAULT_START
    # Exclusive.
    end: date = DEFAULT_START + timedelta(DEFAULT_DAYS)
    workers: int = DEFAULT_WORKERS
    # Download what is stored already, too.
    refresh: bool = False

    def __post_init__(self) -> None:
        make_whole(self, "workers", 1, 64)
        _require_start(self.start)
        if not self.start < self.end <= _LATEST:
            raise InputError(
                f"--end {self.end} is out of range.",
                hint=f"Use a date after the start, {self.start}, and up to {_LATEST}. "
                "The end itself is left out.",
            )


def date_range(start: str, end: str | None, days: int | None) -> tuple[date, date]:
    """From the command line's words."""
    first = _date("--start", start)
    _require_start(first)
    if end is None:
        days = DEFAULT_DAYS if days is None else days
        require_in_range("days", days, 1, (_LATEST - first).days)
        return first, first + timedelta(days)
    if days is not None:
        raise InputError("--end and --days both say when to stop.", hint="Give one.")
    return first, _date("--end", end)


def today() -> date:
    return datetime.now(UTC).date()


def _date(option: str, text: str) -> date:
    try:
        return today() if text == "today" else datetime.strptime(text, "%Y-%m-%d").date()
    except ValueError as error:
        raise InputError(
            f"{option} {text!r} is not a date.", hint="Write it like 2022-01-31, or say today."
        ) from error


def _require_start(start: date) -> None:
    # East of Greenwich it may be tomorrow already.
    if not _EARLIEST <= start <= today() + timedelta(1):
        raise InputError(
            f"--start {start} is out of range.", hint=f"Use a date from {_EARLIEST} to today."
        )
