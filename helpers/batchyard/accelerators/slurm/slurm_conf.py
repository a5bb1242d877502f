"""The nodes of a slurm.conf, and the GPUs that it expects on each."""

import re
from collections import Counter
from dataclasses import dataclass

from batchyard.accelerators.slurm.syntax import ConfFile, Line, RefusedLineError

_NEED_THEIR_OWN_LINE = {
    "grestypes": "GresTypes",
    "selecttype": "SelectType",
    "nodename": "NodeName",
}


@dataclass(frozen=True)
class Node:
    # The line that gives its Gres, which may be a NodeName=DEFAULT.
    where: str
    gres: str


def nodes_of(slurm_conf: ConfFile) -> dict[str, Node]:
    nodes: dict[str, Node] = {}
    default = None
    for line in slurm_conf.lines:
        _require_right_place(line)
        if line.kind != "nodename":
            continue
        own = Node(line.where, line.values["gres"]) if "gres" in line.values else None
        if line.values["nodename"].upper() == "DEFAULT":
            default = own or default
            continue
        for name in line.names("nodename"):
            if name in nodes:
                raise RefusedLineError(
                    line.where,
                    f"The node {name} is defined a second time.",
                    hint="Keep one NodeName line for it, and put Gres= on that one.",
                )
            nodes[name] = own or default or Node(line.where, "")
    return nodes


def gpus_in(gres: str) -> Counter[str]:
    """By type, or by "" with none, from a list such as `gpu:t4:2(S:0-1),nic:1`."""
    gpus: Counter[str] = Counter()
    for item in re.sub(r"\([^()]*\)", "", gres).split(","):
        name, *parts = (part for part in item.split(":") if part != "no_consume")
        if name == "gpu":
            count = 1
            if parts and (number := re.fullmatch("([0-9]{1,9})([Kk]?)", parts[-1])):
                count = int(number[1]) * (1024 if number[2] else 1)
                parts.pop()
            # In gpu:2:t4 Slurm finds the type, and no count.
            gpus[min(parts, key=str.isdigit, default="")] += count
    return +gpus


def spelled(gpus: Counter[str]) -> str:
    return ",".join(f"gpu:{kind}:{n}" if kind else f"gpu:{n}" for kind, n in sorted(gpus.items()))


def _require_right_place(line: Line) -> None:
    if line.kind == "gres":
        hint = "Move it to the end of the node's NodeName line."
        raise RefusedLineError(line.where, "Gres= starts a line.", hint=hint)
    if line.kind in ("name", "autodetect") or (line.kind == "nodename" and "file" in line.values):
        raise RefusedLineError(line.where, "This is a line of gres.conf.", hint="Move it there.")
    for key, name in _NEED_THEIR_OWN_LINE.items():
        starts_a_node = key == line.kind == "nodename"
        if key in line.values and len(line.values) > 1 and not starts_a_node:
            message = f"{name}= follows or precedes another setting."
            raise RefusedLineError(line.where, message, hint="Start a new line for each.")
