"""The rules for a type, a count and a list of nodes."""

import re
import socket

from batchyard.accelerators.slurm.hostlist import expand
from batchyard_jobs.errors import InputError
from batchyard_jobs.ranges import require_in_range

# Slurm's own limit for one node.
MOST_GPUS = 1024
_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)


def this_machine() -> str:
    """The name that slurmd takes for its node."""
    return socket.gethostname().partition(".")[0]


def require_count(count: int) -> None:
    require_in_range("count", count, 1, MOST_GPUS)


def require_type(gpu_type: str) -> None:
    if not _NAME.fullmatch(gpu_type) or gpu_type == "no_consume":
        hint = "Use letters, digits, dots, dashes and underscores, as in t4. --count says how many."
        raise InputError(f"--type {gpu_type!r} cannot be a GPU's type in Slurm.", hint=hint)


def node_names(nodes: str) -> list[str]:
    hint = "Give names as slurm.conf has them, such as n1 or 'gpu[01-04],login'."
    try:
        names = expand(nodes)
    except ValueError as error:
        raise InputError(f"--node {nodes!r} {error}.", hint=hint) from None
    are_names = all(_NAME.fullmatch(it) and it.upper() not in ("ALL", "DEFAULT") for it in names)
    if not names or not are_names or re.search(r"\s", nodes) or len(set(names)) < len(names):
        raise InputError(f"--node {nodes!r} is not a list of different nodes.", hint=hint)
    return names
