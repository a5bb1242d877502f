"""Why a fake GPU does not show. It reads files, and changes nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from batchyard.accelerators.slurm.daemons import controllers_objections, stale_daemons
from batchyard.accelerators.slurm.findings import Finding
from batchyard.accelerators.slurm.gres_conf import GpuLine, gpu_lines_of
from batchyard.accelerators.slurm.node_checks import check_node
from batchyard.accelerators.slurm.options import (
    node_names,
    require_count,
    require_type,
    this_machine,
)
from batchyard.accelerators.slurm.slurm_conf import Node, gpus_in, nodes_of, spelled
from batchyard.accelerators.slurm.syntax import ConfFile, RefusedLineError, read_conf
from batchyard.reporting.wording import listed
from batchyard_jobs.errors import InputError


@dataclass(frozen=True)
class GpuNodes:
    """Nodes that the files describe alike."""

    nodes: list[str]
    gres: str
    variables: list[str]


@dataclass(frozen=True)
class Diagnosis:
    gpus: list[GpuNodes]
    findings: list[Finding]

    @property
    def ok(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)


def diagnose(
    place: Path,
    *,
    gres_path: Path | None = None,
    nodes: str | None = None,
    gpu_type: str | None = None,
    count: int = 1,
    live: bool = False,
) -> Diagnosis:
    """`place` is slurm.conf or its folder. `gpu_type` and `count` are what a job asks for."""
    require_count(count)
    if gpu_type is not None:
        require_type(gpu_type)
    path = place / "slurm.conf" if place.is_dir() else place
    if path.name == "gres.conf":
        hint = "Give it slurm.conf or its folder. For a gres.conf elsewhere, add --gres-conf."
        raise InputError(f"--check was given {path}.", hint=hint)
    beside = path.with_name("gres.conf")
    try:
        slurm_conf = read_conf(path)
        defined = nodes_of(slurm_conf)
        gres_conf = read_conf(gres_path or beside) if gres_path or beside.exists() else ConfFile()
        lines = list(gpu_lines_of(gres_conf))
    except RefusedLineError as error:
        message = f"Slurm refuses this line, and does not start. {error.message}"
        return Diagnosis([], [Finding("refused_line", error.where, message, error.hint or "")])

    chosen = _chosen(nodes, defined, lines, path)
    alike = defaultdict(list)
    for name, node in chosen.items():
        alike[node, tuple(line for line in lines if line.is_for(name))].append(name)
    expected = {name: gpus_in(node.gres) for name, node in chosen.items()}
    findings = [
        *_check_cluster(slurm_conf, has_nodes=bool(defined)),
        *_merged(
            (name, finding)
            for (node, its_lines), names in alike.items()
            for finding in check_node(node, its_lines, gres_path or beside)
            for name in names
        ),
        *_check_request(expected.values(), gpu_type, count, path),
        *_check_cgroups(slurm_conf, lines),
        *stale_daemons(slurm_conf, gres_conf, next(iter(chosen)) if nodes else this_machine()),
        *_merged(controllers_objections(path, expected) if live else ()),
    ]
    gpus = [
        GpuNodes(names, spelled(gpus_in(node.gres)), its_lines[0].variables if its_lines else [])
        for (node, its_lines), names in alike.items()
        if gpus_in(node.gres)
    ]
    return Diagnosis(gpus, findings)


def _chosen(
    wanted: str | None, defined: Mapping[str, Node], lines: Sequence[GpuLine], path: Path
) -> Mapping[str, Node]:
    """By default the nodes that either file gives a GPU, or else all of them."""
    if wanted is None:
        named = {name for line in lines for name in line.nodes or ()}
        some = {name: it for name, it in defined.items() if name in named or gpus_in(it.gres)}
        return some or defined
    names = node_names(wanted)
    if unknown := [name for name in names if name not in defined]:
        hint = f"Its nodes are: {listed(list(defined)) or 'none'}."
        raise InputError(f"{path} has no node {listed(unknown)}.", hint=hint)
    return {name: defined[name] for name in names}


def _merged(findings: Iterable[tuple[str, Finding]]) -> Iterator[Finding]:
    """Each finding once, with all the nodes that it is about."""
    nodes = defaultdict(list)
    for name, finding in findings:
        nodes[finding].append(name)
    return (replace(finding, nodes=tuple(names)) for finding, names in nodes.items())


def _check_cluster(slurm_conf: ConfFile, *, has_nodes: bool) -> Iterator[Finding]:
    file = str(slurm_conf.paths[0])
    if "gpu" not in slurm_conf.value("grestypes").split(","):
        line = slurm_conf.last("grestypes")
        cause = "The last GresTypes lacks gpu" if line else "There is no GresTypes"
        others = [it for it in slurm_conf.value("grestypes").split(",") if it.lower() != "gpu"]
        yield Finding(
            "no_gres_types",
            line.where if line else file,
            f"{cause}, so nodes show Gres=(null), and srun says: Invalid generic resource.",
            f"Write GresTypes={','.join([*filter(None, others), 'gpu'])}.",
        )
    selector = slurm_conf.value("selecttype", "select/linear")
    if selector == "select/linear" or not selector.startswith("select/"):
        line = slurm_conf.last("selecttype")
        cause = f"SelectType is {selector}" if line else "There is no SelectType"
        result = (
            "the Gres shows, but Slurm 22.05's srun says: Unable to create step"
            if selector == "select/linear"
            else "the daemons find no such plugin, and exit"
        )
        fix = "Write SelectType=select/cons_tres."
        yield Finding("select_type", line.where if line else file, f"{cause}, so {result}.", fix)
    if not has_nodes:
        fix = "Add a line such as: NodeName=NAME Gres=gpu:TYPE:COUNT"
        yield Finding("no_nodes", file, "No NodeName line defines a node.", fix)


def _check_request(
    nodes: Iterable[Counter[str]], gpu_type: str | None, count: int, path: Path
) -> Iterator[Finding]:
    amounts = [gpus[gpu_type] if gpu_type else gpus.total() for gpus in nodes if gpus]
    if amounts and max(amounts) < count:
        request = spelled(Counter({gpu_type or "": count}))
        yield Finding(
            "request_too_large",
            str(path),
            f"--gres={request} is for one node, and none has more than {max(amounts)} of those. "
            "srun says: Requested node configuration is not available.",
            "Ask for what a node has, or give it more with this command's --type and --count.",
        )


def _check_cgroups(slurm_conf: ConfFile, lines: Sequence[GpuLine]) -> Iterator[Finding]:
    path = slurm_conf.paths[0].with_name("cgroup.conf")
    files = (Path(file) for line in lines for file in line.files)
    if "cgroup" not in slurm_conf.value("taskplugin") or not any(map(_is_null, files)):
        return
    try:
        line = read_conf(path).last("constraindevices")
    except InputError:
        return
    if line and line.values[line.kind].lower() in ("yes", "true", "up", "1"):
        yield Finding(
            "constrained_devices",
            line.where,
            "Slurm keeps jobs from the devices of GPUs that are not theirs. A fake GPU here is "
            "/dev/null, so jobs may lose the use of that.",
            "Write ConstrainDevices=no while the GPUs are fake.",
            "warning",
        )


def _is_null(file: Path) -> bool:
    try:
        return file.samefile("/dev/null")
    except OSError:
        return False
