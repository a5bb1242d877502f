"""One reason why a GPU does not show, or does not work."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    code: str
    # A file, with its line if there is one, or a daemon.
    where: str
    message: str
    fix: str
    severity: Literal["error", "warning"] = "error"
    # Empty if it is about the whole cluster.
    nodes: tuple[str, ...] = ()
