"""How the library tells its caller about long work."""

from collections.abc import Iterator
from contextlib import contextmanager


class Progress:
    """Reports nothing. The command line passes a subclass that draws on the terminal."""

    def note(self, text: str) -> None:
        """Something happened that is worth a line of its own."""

    def detail(self, text: str) -> None:
        """How far the current step has come; replaces the previous detail."""

    def count(self, done: int, total: int) -> None:
        """The same as `detail`, for a step that can say how much of it is done."""
        self.detail(f"{done:,} of {total:,}")

    @contextmanager
    def step(self, title: str) -> Iterator[None]:
        yield


SILENT = Progress()
