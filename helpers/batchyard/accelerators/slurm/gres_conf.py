"""The GPU lines of a gres.conf."""

from collections.abc import Iterator
from dataclasses import dataclass

from batchyard.accelerators.slurm.syntax import ConfFile, Line, RefusedLineError

_FIRST_KEYS = {"autodetect", "name", "nodename"}
_FILE_KEYS = {"file", "files", "multiplefiles"}
_OTHER_KEYS = {"autodetect", "cores", "count", "cpus", "flags", "link", "links", "name", "type"}
_VARIABLES = {
    "nvidia_gpu_env": "CUDA_VISIBLE_DEVICES",
    "amd_gpu_env": "ROCR_VISIBLE_DEVICES",
    "opencl_env": "GPU_DEVICE_ORDINAL",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class GpuLine:
    where: str
    # With None, it is for every node that reads the file.
    nodes: frozenset[str] | None
    name: str
    type: str
    files: list[str]
    # With MultipleFiles, all the files are one GPU.
    is_one_gpu: bool
    count: str | None
    flags: frozenset[str]

    @property
    def gpus(self) -> int:
        return 1 if self.is_one_gpu else len(self.files)

    @property
    def variables(self) -> list[str]:
        """Those in which a job finds its GPUs' indexes."""
        if self.flags & {"countonly", "no_gpu_env"}:
            return []
        chooses = any(flag.endswith("_env") for flag in self.flags)
        return [name for flag, name in _VARIABLES.items() if flag in self.flags or not chooses]

    def is_for(self, node: str) -> bool:
        return self.nodes is None or node in self.nodes


def gpu_lines_of(gres_conf: ConfFile) -> Iterator[GpuLine]:
    for line in gres_conf.lines:
        _require_known_keys(line)
        values = line.values
        if values.get("name", "").lower() == "gpu":
            yield GpuLine(
                where=line.where,
                nodes=frozenset(line.names("nodename")) if "nodename" in values else None,
                name=values["name"],
                type=values.get("type", ""),
                files=line.names("file") or line.names("files") or line.names("multiplefiles"),
                is_one_gpu="multiplefiles" in values,
                count=values.get("count"),
                flags=frozenset(values.get("flags", "").lower().split(",")),
            )


def _require_known_keys(line: Line) -> None:
    first, *later = line.values
    if first not in _FIRST_KEYS or "nodename" in later:
        raise RefusedLineError(
            line.where,
            f"The line starts with {first}=.",
            hint="Start it with NodeName= if it has one, and else with Name=.",
        )
    if unknown := [key for key in later if key not in _FILE_KEYS | _OTHER_KEYS]:
        raise RefusedLineError(
            line.where,
            f"gres.conf has no key {unknown[0]}.",
            hint="A fake GPU needs only Name=, Type= and File=.",
        )
