"""Limits on a document's shape: how deep it nests, and how much it holds once written out."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any

from batchyard_jobs.errors import InputError
from batchyard_jobs.limits import SizeLimit

DEEPEST = 100
MOST_VALUES = 2_000_000


@dataclass
class Tally:
    """What a reader has taken so far. A part counts each time that it is referred to."""

    limit: SizeLimit
    values: int = 0
    characters: int = 0

    def add(self, source: object, *, values: int = 1, characters: int = 0) -> None:
        self.values += values
        self.characters += characters
        if self.values > MOST_VALUES or self.characters > self.limit.size:
            excess = f"{MOST_VALUES:,} values" if self.values > MOST_VALUES else self.limit
            raise InputError(
                f"{source} goes past {excess}, the limit for {self.limit.subject}, once its "
                "aliases or ranges are written out.",
                hint=f"Look for a part that is repeated many times over. {self.limit.hint}",
            )


def too_deep(source: object) -> InputError:
    return InputError(
        f"{source} is nested more than {DEEPEST} levels deep.",
        hint="Look for brackets that are not closed, and for a part that contains itself.",
    )


def require_shallow(
    document: object, source: object, tally: Tally | None = None, depth: int = 1
) -> None:
    if tally:
        tally.add(source, characters=len(document) if isinstance(document, str) else 0)
    if isinstance(document, dict | list | tuple):
        if depth > DEEPEST:
            raise too_deep(source)
        for part in chain(document, document.values() if isinstance(document, dict) else ()):
            require_shallow(part, source, tally, depth + 1)


@contextmanager
def parsing(source: object) -> Iterator[None]:
    """For a parser that recurses, and so gives up before `require_shallow` can look."""
    try:
        yield
    except RecursionError:
        raise too_deep(source) from None


def from_json(content: bytes | str, source: object, tally: Tally | None = None) -> Any:
    """Raises ValueError if it is not JSON."""
    with parsing(source):
        document = json.loads(content)
    require_shallow(document, source, tally)
    return document
