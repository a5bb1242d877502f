"""The formulas. Each metric is one weighted sum of counters, over time or over another."""

from dataclasses import dataclass

import numpy as np

from batchyard.accelerators.profiles.counters import Kernel, Values
from batchyard.accelerators.profiles.device import ARCHITECTURES, Device, Weights

_LANES = 64
_FLOPS_PER_MFMA_COUNT = 512
_MOST_IPC = 5
_VALU_FLOPS = {
    f"SQ_INSTS_VALU_{operation}_{kind}": _LANES * flops
    for kind in ("F16", "F32", "F64")
    for operation, flops in (("ADD", 1), ("MUL", 1), ("TRANS", 1), ("FMA", 2))
}


@dataclass(frozen=True)
class Metric:
    key: str
    # Empty where the formula for the device is not known.
    above: Weights
    # With None, nanoseconds, which makes bytes into GB/s.
    below: Weights | None = None
    peak: float | None = None

    @property
    def counters(self) -> list[str]:
        return [*self.above, *(self.below or ())]

    def of(self, kernel: Kernel) -> tuple[float, float] | tuple[None, None]:
        """SUM(A)/SUM(B) and AVG(A/B), over the dispatches that have both."""
        above = _weighted(self.above, kernel)
        below = kernel.ns if self.below is None else _weighted(self.below, kernel)
        usable = np.isfinite(above) & (below > 0)
        if not usable.any():
            return None, None
        above, below = above[usable], below[usable]
        return float(above.sum() / below.sum()), float((above / below).mean())


def metrics_for(device: Device) -> list[Metric]:
    known, peak = ARCHITECTURES.get(device.arch), device.peaks.get
    mfma = {
        f"mfma_{kind}_gflops": {f"SQ_INSTS_VALU_MFMA_MOPS_{kind.upper()}": _FLOPS_PER_MFMA_COUNT}
        for kind in (known.mfma if known else ())
    }
    units = device.compute_units if known else None
    return [
        Metric("valu_gflops", _VALU_FLOPS if known else {}, peak=peak("valu_gflops")),
        *(Metric(key, flops, peak=peak(key)) for key, flops in mfma.items()),
        Metric(
            "valu_utilization_percent",
            {"SQ_ACTIVE_INST_VALU": 100 / units} if units else {},
            {"GRBM_GUI_ACTIVE": 1 / device.dies},
        ),
        Metric("ipc", {"SQ_INSTS": 1}, {"SQ_BUSY_CU_CYCLES": 1}, _MOST_IPC if known else None),
        Metric("l2_hit_percent", {"TCC_HIT_sum": 100}, {"TCC_HIT_sum": 1, "TCC_MISS_sum": 1}),
        Metric("read_gbps", known.read_bytes if known else {}, peak=peak("hbm_gbps")),
        Metric("write_gbps", known.write_bytes if known else {}, peak=peak("hbm_gbps")),
    ]


def _weighted(weights: Weights, kernel: Kernel) -> Values:
    unknown = np.full(len(kernel.ns), np.nan)
    terms = [weight * kernel.counters.get(name, unknown) for name, weight in weights.items()]
    return np.sum(terms, axis=0) if terms else unknown
