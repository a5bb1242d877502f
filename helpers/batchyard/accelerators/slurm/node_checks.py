"""Whether gres.conf gives a node the GPUs that slurm.conf expects of it."""

import re
import stat
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from batchyard.accelerators.slurm.findings import Finding
from batchyard.accelerators.slurm.gres_conf import GpuLine
from batchyard.accelerators.slurm.slurm_conf import Node, gpus_in, spelled
from batchyard.reporting.wording import counted, listed

_DRAINS = "The Gres shows, but the node is drained: count reported lower than configured."
_USE_LINKS = "Use links to /dev/null, as this command writes them without --check."
_DEVICE_FAULTS = {
    "relative_file": (
        "File= is not an absolute path, so slurmd looks in its own working folder",
        "Give the whole path, with no space in it.",
    ),
    "missing_file": (
        "File= is not to be found on this machine, and without it slurmd waits and then exits",
        f"{_USE_LINKS} If this machine is not the node, run the check there.",
    ),
    "not_a_device": (
        "File= is not a device, so the GPU shows but jobs run without CUDA_VISIBLE_DEVICES",
        _USE_LINKS,
    ),
}


def check_node(node: Node, lines: Sequence[GpuLine], gres_conf: Path) -> Iterator[Finding]:
    """`lines` are those of gres.conf that are for this node."""
    expected = gpus_in(node.gres)
    if not expected:
        has = f"has Gres={node.gres}, with no gpu in it" if node.gres else "has no Gres="
        gres = spelled(_gpus_of(lines)) or "gpu:TYPE:COUNT"
        fix = f"Put Gres={gres} on its line, or on a NodeName=DEFAULT line above that."
        yield Finding("no_node_gres", node.where, f"The node {has}, so no GPU shows.", fix)
    elif not lines:
        yield _no_lines(expected, gres_conf)
    elif all(line.files for line in lines):
        yield from _compare(node, expected, lines)
    if re.search(r"\bgpu:[^,]*no_consume", node.gres):
        message = "The GPU is no_consume, so jobs run without CUDA_VISIBLE_DEVICES."
        yield Finding("no_variable", node.where, message, "Remove :no_consume.")
    for line in lines:
        yield from _check_line(line)
        yield from _check_devices(line)
    yield from _duplicates(lines)


def _gpus_of(lines: Sequence[GpuLine]) -> Counter[str]:
    return Counter(line.type for line in lines for _ in range(line.gpus))


def _no_lines(expected: Counter[str], gres_conf: Path) -> Finding:
    kind = next(iter(expected))
    example = f"Name=gpu Type={kind} File=DEVICES" if kind else "Name=gpu File=DEVICES"
    if not gres_conf.exists():
        fix = f"Put one beside slurm.conf, with {example}."
        return Finding("no_gres_conf", str(gres_conf), f"There is no gres.conf. {_DRAINS}", fix)
    return Finding(
        "no_gres_line",
        str(gres_conf),
        f"No Name=gpu line is for the node, and AutoDetect finds only real GPUs. {_DRAINS}",
        f"Add {example}. A line that starts with NodeName= is only for the nodes that it lists.",
    )


def _compare(node: Node, expected: Counter[str], lines: Sequence[GpuLine]) -> Iterator[Finding]:
    found = _gpus_of(lines)
    for gpus, where in ((expected, node.where), (found, lines[0].where)):
        if "" in gpus and len(gpus) > 1:
            message = "Some GPUs have a type and some have none, so slurmd exits."
            yield Finding("mixed_types", where, message, "Give every GPU a type.")
            return
    both = f"slurm.conf has {spelled(expected)}, and gres.conf has {spelled(found)}."
    fix = f"Write Gres={spelled(found)}, or change gres.conf to match."
    # With no type in slurm.conf, any will do.
    comparable = Counter({"": found.total()}) if "" in expected else found
    if expected.keys() - comparable.keys():
        only_case = {kind.lower() for kind in expected} <= {kind.lower() for kind in found}
        result = "The types differ in case, so srun cannot start a step." if only_case else _DRAINS
        yield Finding("type_mismatch", node.where, f"{both} {result}", fix)
    elif expected - comparable:
        yield Finding("too_few_devices", node.where, f"{both} {_DRAINS}", fix)
    elif comparable - expected:
        yield Finding("extra_devices", node.where, f"{both} The rest do not show.", fix, "warning")


def _check_line(line: GpuLine) -> Iterator[Finding]:
    if line.name != "gpu":
        message = f"Name={line.name} is not in lower case. {_DRAINS}"
        yield Finding("name_case", line.where, message, "Write Name=gpu.")
    if "countonly" in line.flags:
        result = "Jobs run without CUDA_VISIBLE_DEVICES." if line.files else _DRAINS
        message = f"Flags=CountOnly does not suit a GPU. {result}"
        yield Finding("count_only", line.where, message, "Remove the flag, and give it a File=.")
    elif not line.files:
        message = "The GPU has no File=, so the node is drained or slurmd exits."
        yield Finding("no_file", line.where, message, f"Add File=. {_USE_LINKS}")
    elif "CUDA_VISIBLE_DEVICES" not in line.variables:
        message = "With these Flags=, jobs run without CUDA_VISIBLE_DEVICES."
        fix = "If they need it, remove Flags=, or write Flags=nvidia_gpu_env."
        yield Finding("no_variable", line.where, message, fix, "warning")
    if line.files and line.count and line.count.lstrip("0") != str(line.gpus):
        message = f"Count={line.count} is beside {counted(line.gpus, 'device')}, so slurmd exits."
        yield Finding("count_mismatch", line.where, message, "Remove Count=.")


def _check_devices(line: GpuLine) -> Iterator[Finding]:
    fault_by_file = {file: _fault_of(Path(file)) for file in line.files}
    for code, (message, fix) in _DEVICE_FAULTS.items():
        if files := [file for file, fault in fault_by_file.items() if fault == code]:
            yield Finding(code, line.where, f"{message}: {listed(files, 3)}", fix)


def _fault_of(file: Path) -> str | None:
    if not file.is_absolute():
        return "relative_file"
    try:
        mode = file.stat().st_mode
    except PermissionError:
        # slurmd is usually root, and may well see it.
        return None
    except OSError:
        return "missing_file"
    return None if stat.S_ISCHR(mode) or stat.S_ISBLK(mode) else "not_a_device"


def _duplicates(lines: Sequence[GpuLine]) -> Iterator[Finding]:
    uses: Counter[str] = Counter()
    # The parts of one real GPU, under MultipleFiles, do share a file.
    for line in (line for line in lines if not line.is_one_gpu):
        uses.update(line.files)
        if repeated := sorted({file for file in line.files if uses[file] > 1}):
            message = f"A device is listed twice, so slurmd exits: {listed(repeated, 3)}"
            fix = f"Give each GPU a path of its own. {_USE_LINKS}"
            yield Finding("duplicate_file", line.where, message, fix)
