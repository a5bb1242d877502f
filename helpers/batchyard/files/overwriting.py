"""Refusing an output that would take the place of an input."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from batchyard_jobs.errors import InputError
from batchyard_jobs.store import Store, is_url

Place = str | Path


def refuse_overwriting(outputs: Iterable[Place], inputs: Iterable[Place | None]) -> None:
    """Each is a path or a gs:// URL."""
    written = {identity_of(output): output for output in outputs}
    for source in filter(None, inputs):
        if output := written.get(identity_of(source)):
            raise overwriting_error(output, source)


def overwriting_error(output: Place, source: Place) -> InputError:
    output, source = (Store(it).locate() if is_url(it) else it for it in (output, source))
    return InputError(
        f"Writing {output} would overwrite the input {source}.",
        hint="Choose another place for the output. Nothing was written.",
    )


def identity_of(place: Place) -> object:
    """The same for all names of one file: relative ones, and links of either kind."""
    if is_url(place):
        return Store(place).locate()
    # A write makes the folders that are missing, so `new/../book.csv` is `book.csv`.
    path = Path(os.path.realpath(place))
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return path
