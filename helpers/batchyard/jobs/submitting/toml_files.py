"""What the readers of settings.toml and batchyard.toml share."""

import difflib
import re
import tomllib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from batchyard.kube.api import Object
from batchyard_jobs import limits
from batchyard_jobs.errors import InputError
from batchyard_jobs.nesting import DEEPEST, parsing, require_shallow, too_deep
from batchyard_jobs.store import read_object

# One that is left open runs to its line's or the file's end, so that nothing is scanned twice.
_STRING_OR_COMMENT = re.compile(
    r'"""(?:\\.|[^\\])*?(?:"{3,5}|\\?\Z)|"(?:\\.|[^"\\\n])*"?|#[^\n]*'
    r"|'''.*?(?:'{3,5}|\Z)|'[^'\n]*'?",
    re.DOTALL,
)


def read_toml(file: Path, *, parse_float: Callable[[str], Any] = float) -> Object:
    try:
        return _toml(read_object(file, limits.SETTINGS).decode("utf-8-sig"), file, parse_float)
    except ValueError as error:
        raise InputError(
            f"{file} is not TOML in UTF-8: {error}.", hint="Correct the file, and save it as UTF-8."
        ) from error


def _toml(text: str, file: Path, parse_float: Callable[[str], Any]) -> Object:
    # tomllib's time and memory grow with the square of a dotted key's length.
    words = re.split(r"[^\w. \t-]", _STRING_OR_COMMENT.sub("", text))
    if any(word.count(".") >= DEEPEST for word in words):
        raise too_deep(file)
    with parsing(file):
        document = tomllib.loads(text, parse_float=parse_float)
    require_shallow(document, file)
    return document


def require_known_key(key: str, known: Collection[str], file: Path) -> None:
    if key not in known:
        close = difflib.get_close_matches(key, known, n=1)
        raise InputError(
            f"{file} has the unknown key {key!r}.",
            hint=f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(known)}.",
        )


def is_scalar(value: Any) -> bool:
    return not isinstance(value, dict | list)


def as_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
