"""Results go to standard output, and everything else to standard error."""

import json
import re
import sys
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from batchyard.reporting.progress import Progress
from batchyard_jobs.flags import with_flags

if TYPE_CHECKING:
    from rich.status import Status

# Text from files and pods must not steer the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def show(text: str = "") -> None:
    print(_printable(text, sys.stdout.encoding))


def tell(text: str) -> None:
    sys.stdout.flush()
    print(_printable(text, sys.stderr.encoding), file=sys.stderr, flush=True)


def warn_about(result: Mapping[str, Any]) -> None:
    for warning in result["warnings"]:
        tell(f"Warning: {with_flags(warning)}")


def show_json(document: object) -> None:
    print(json.dumps(document, indent=2))


def show_table(
    rows: Sequence[Sequence[str]], *, right: Collection[int] = (), at_least: Sequence[int] = ()
) -> list[int]:
    """Columns two spaces apart, never cut or wrapped, so that grep and awk can read them.

    Gives their widths, for a later part of the same table to be `at_least` as wide.
    """
    needed = [max(map(len, column)) for column in zip(*rows, strict=True)]
    widths = list(map(max, needed, at_least or needed))
    for row in rows:
        cells = [
            cell.rjust(width) if column in right else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        show("  ".join(cells).rstrip())
    return widths


def _printable(text: str, encoding: str) -> str:
    escaped = _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)
    return escaped.encode(encoding, errors="backslashreplace").decode(encoding)


class Reporter(Progress):
    """A spinner on a terminal. Elsewhere, a line for each step and now and then its detail."""

    _DETAIL_SECONDS = 30
    _BAR_WIDTH = 30

    def __init__(self) -> None:
        self._spinner: Status | None = None
        self._title = ""
        self._last_line = time.monotonic()

    def note(self, text: str) -> None:
        if self._spinner:
            self._spinner.console.out(_printable(text, sys.stderr.encoding), highlight=False)
        else:
            tell(text)
        self._last_line = time.monotonic()

    def detail(self, text: str) -> None:
        if self._spinner:
            from rich.text import Text

            self._spinner.update(Text(f"{self._title}: {text}"))
        elif time.monotonic() - self._last_line >= self._DETAIL_SECONDS:
            self.note(f"  {text}")

    def count(self, done: int, total: int) -> None:
        if not self._spinner:
            super().count(done, total)
            return
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        line = Table.grid(padding=(0, 1))
        bar = ProgressBar(total, done, width=self._BAR_WIDTH)
        line.add_row(Text(self._title), bar, f"{done:,} of {total:,}")
        self._spinner.update(line)

    @contextmanager
    def step(self, title: str) -> Iterator[None]:
        if self._spinner or not sys.stderr.isatty():
            self.note(f"{title}...")
            yield
            return
        from rich.console import Console
        from rich.text import Text

        started = time.monotonic()
        self._title = title
        try:
            with Console(stderr=True).status(Text(title)) as self._spinner:
                yield
        finally:
            self._spinner = None
        tell(f"{title}: {time.monotonic() - started:.1f} s")
