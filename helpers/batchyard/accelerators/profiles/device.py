"""The GPU that a workload ran on: how it counts bytes, and its peak rates."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from statistics import median

from batchyard.accelerators.profiles.workload import AS_WRITTEN, Workload
from batchyard_jobs.errors import InputError

# A counter's name to what each of its events is worth.
Weights = Mapping[str, float]

_MOST_ROWS = 1000


@dataclass(frozen=True)
class Architecture:
    read_bytes: Weights
    write_bytes: Weights
    # Of the matrix cores: a number type to the FLOPs of one compute unit in one cycle.
    mfma: Mapping[str, int]
    valu: int = 128


def _writes(block: str) -> Weights:
    return {f"{block}_WRREQ_sum": 32, f"{block}_WRREQ_64B_sum": 32}


# A read is 64 bytes, unless it is also counted as one of 32 or, as a "bubble", of 128.
_MI200_READS = {"TCC_EA_RDREQ_sum": 64, "TCC_EA_RDREQ_32B_sum": -32}
_MI300_READS = {"TCC_EA0_RDREQ_sum": 64, "TCC_EA0_RDREQ_32B_sum": -32, "TCC_BUBBLE_sum": 64}
_MI350_READS = {f"TCC_EA0_RDREQ_{size}B_sum": size for size in (32, 64, 128)}
_MI300 = Architecture(
    _MI300_READS,
    _writes("TCC_EA0"),
    {"f8": 4096, "f16": 2048, "bf16": 2048, "f32": 256, "f64": 256},
)
ARCHITECTURES = {
    "gfx90a": Architecture(
        _MI200_READS, _writes("TCC_EA"), {"f16": 1024, "bf16": 1024, "f32": 256, "f64": 256}
    ),
    "gfx940": _MI300,
    "gfx941": _MI300,
    "gfx942": _MI300,
    "gfx950": Architecture(
        _MI350_READS,
        _writes("TCC_EA0"),
        {"f6f4": 16384, "f8": 8192, "f16": 4096, "bf16": 4096, "f32": 256, "f64": 128},
    ),
}
_BYTES_PER_CHANNEL = 32


@dataclass(frozen=True)
class Device:
    model: str
    arch: str
    compute_units: float | None
    dies: float
    # By metric, and `hbm_gbps`. One that cannot be known is left out.
    peaks: dict[str, float]
    # The same, as the profiler's own benchmarks reached them on that machine.
    measured_peaks: dict[str, float]


class SystemInfo:
    """The one row of sysinfo.csv, whose columns differ between releases."""

    def __init__(self, workload: Workload) -> None:
        self._workload = workload
        rows = _few_rows(workload, "sysinfo") if "sysinfo" in workload.tables else []
        self._row = rows[0] if rows else {}
        if not (self._row.get("gpu_model") and self._row.get("gpu_arch")):
            raise InputError(
                f"{workload.store.locate('sysinfo.csv')} gives no gpu_model and gpu_arch.",
                hint=f"{AS_WRITTEN} Omniperf 2.0 is the oldest that is read.",
            )

    @property
    def workload_name(self) -> str:
        """Later releases give only the folder, which by default ends in NAME/MODEL."""
        parts = self._row.get("workload_path", "").split("/")
        folders = [part for part in parts if part and part != self._row["gpu_model"]]
        return self._row.get("workload_name") or (folders[-1] if folders else "")

    @property
    def command(self) -> str:
        return self._row.get("command", "")

    def device(self) -> Device:
        arch, units = self._row["gpu_arch"], self._number("cu_per_gpu")
        rates = {}
        if known := ARCHITECTURES.get(arch):
            rates = {"valu_gflops": known.valu}
            rates |= {f"mfma_{kind}_gflops": rate for kind, rate in known.mfma.items()}
        clock = self._number("max_sclk")
        peaks = {key: clock * units * rate / 1000 for key, rate in rates.items() if clock and units}
        if bandwidth := self._memory_gbps():
            peaks["hbm_gbps"] = bandwidth
        dies = self._number("num_xcd") or 1
        return Device(self._row["gpu_model"], arch, units, dies, peaks, self._measured(peaks))

    def _memory_gbps(self) -> float | None:
        channels = self._number("num_memory_channels") or self._number("num_hbm_channels")
        clock = self._number("max_mclk")
        derived = clock * channels * _BYTES_PER_CHANNEL / 1000 if clock and channels else None
        return self._number("hbm_bw") or derived

    def _measured(self, peaks: Mapping[str, float]) -> dict[str, float]:
        """roofline.csv has a row for each GPU of the machine."""
        if "roofline" not in self._workload.tables:
            return {}
        rows, source = _few_rows(self._workload, "roofline"), self._workload.locate("roofline")
        columns = {key: f"MFMA{key.split('_')[1].upper()}Flops" for key in peaks}
        columns |= {"valu_gflops": "FP32Flops", "hbm_gbps": "HBMBw"}
        found = {
            key: list(filter(None, (_positive(row, column, source) for row in rows)))
            for key, column in columns.items()
        }
        return {key: median(values) for key, values in found.items() if values}

    def _number(self, column: str) -> float | None:
        return _positive(self._row, column, self._workload.locate("sysinfo"))


def _few_rows(workload: Workload, table: str) -> list[dict[str, str]]:
    rows = list(islice(workload.rows(table), _MOST_ROWS + 1))
    if len(rows) > _MOST_ROWS:
        raise InputError(
            f"{workload.locate(table)} has over {_MOST_ROWS:,} rows, and needs one for each GPU.",
            hint=AS_WRITTEN,
        )
    return rows


def _positive(row: Mapping[str, str], column: str, source: str) -> float | None:
    """None where the profiler could not find the value out."""
    text = row.get(column, "")
    try:
        value = 0 if text.upper() in ("", "NA", "N/A", "NONE") else float(text)
    except ValueError as error:
        raise InputError(
            f"{source}: {column} is {text!r}, which is not a number.", hint=AS_WRITTEN
        ) from error
    return value if 0 < value < math.inf else None
