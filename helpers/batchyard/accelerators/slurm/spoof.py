"""Writing fake GPUs. Slurm asks only that each is a device with a path of its own."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from batchyard.accelerators.slurm.options import (
    node_names,
    require_count,
    require_type,
    this_machine,
)
from batchyard_jobs import limits
from batchyard_jobs.errors import InputError
from batchyard_jobs.store.atomic import write_atomically

FORMAT_VERSION = 1
_NULL = Path("/dev/null")
_ELSEWHERE = "Choose another folder with --out."


@dataclass(frozen=True, kw_only=True)
class Spoof:
    folder: Path
    nodes: str
    gres: str
    devices: list[Path]
    gres_conf: Path
    gres_conf_line: str
    slurm_conf: Path
    slurm_conf_lines: list[str]


def write_spoof(folder: Path, *, gpu_type: str, count: int, nodes: str | None = None) -> Spoof:
    """Replaces only what an earlier call wrote and nobody has edited since."""
    require_type(gpu_type)
    require_count(count)
    nodes = this_machine() if nodes is None else nodes
    # Without CPUs=, Slurm takes a node to have one, and runs one job at a time.
    is_here = node_names(nodes) == [this_machine()]
    cpus = f" CPUs={min(count, os.cpu_count() or 1)}" if is_here else ""
    folder = _usable(folder)
    gres = f"gpu:{gpu_type}:{count}"
    files = folder / "dev" / ("gpu0" if count == 1 else f"gpu[0-{count - 1}]")
    advice = {
        "GresTypes=gpu": "If you have GresTypes already, add gpu to it instead.",
        "SelectType=select/cons_tres": "This one hands out GPUs singly.",
        "SelectTypeParameters=CR_Core": "Lets jobs share a node. If you have your own, keep that.",
        f"NodeName={nodes}{cpus} Gres={gres}": "If the node has a line, add Gres= to that instead.",
    }
    spoof = Spoof(
        folder=folder,
        nodes=nodes,
        gres=gres,
        devices=[folder / "dev" / f"gpu{index}" for index in range(count)],
        gres_conf=folder / "gres.conf",
        gres_conf_line=f"NodeName={nodes} AutoDetect=off Name=gpu Type={gpu_type} File={files}",
        slurm_conf=folder / "slurm-gpus.conf",
        slurm_conf_lines=list(advice),
    )
    contents = {
        spoof.gres_conf: f"{spoof.gres_conf_line}\n",
        spoof.slurm_conf: "".join(f"# {why}\n{line}\n" for line, why in advice.items()),
    }
    try:
        _require_ours(list(contents), spoof.devices)
        (folder / "dev").mkdir(parents=True, exist_ok=True)
        # Links past the count stay, as a gres.conf in use may still name them.
        for device in spoof.devices:
            if not device.is_symlink():
                device.symlink_to(_NULL)
        for path, text in contents.items():
            # Left alone, an unchanged file keeps its date, and needs no restart.
            if not path.exists() or path.read_bytes() != _signed(text.encode()):
                write_atomically(path, _signed(text.encode()))
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}.", hint=_ELSEWHERE) from error
    return spoof


def _usable(folder: Path) -> Path:
    whole = os.path.realpath(folder)
    if re.search(r'[ ,#"\\\[\]]', whole) or not whole.isprintable():
        raise InputError(
            f"gres.conf cannot name a device in {whole!r}.",
            hint='Give --out a path with no space and none of , # " \\ [ ]',
        )
    return Path(whole)


def _signed(body: bytes) -> bytes:
    """The checksum tells our own file from one that somebody has edited."""
    checksum = hashlib.sha256(body).hexdigest()[:12]
    return f"# Fake GPUs from batchyard, format {FORMAT_VERSION}, sum {checksum}\n".encode() + body


def _require_ours(files: list[Path], devices: list[Path]) -> None:
    for path in (*files, *devices):
        if os.path.lexists(path) and not (_is_our_file if path in files else _is_our_link)(path):
            message = f"{path} is there already, and is not as this command left it."
            raise InputError(message, hint=f"Nothing was changed. {_ELSEWHERE}")


def _is_our_file(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    content = limits.SLURM.read_file(path)
    return content == _signed(content.partition(b"\n")[2])


def _is_our_link(path: Path) -> bool:
    return path.is_symlink() and path.readlink() == _NULL
