"""What a workload's kernels did, against what the device can do."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from batchyard.accelerators.profiles.counters import Kernel, read_kernels
from batchyard.accelerators.profiles.device import ARCHITECTURES, Device, SystemInfo
from batchyard.accelerators.profiles.metrics import Metric, metrics_for
from batchyard.accelerators.profiles.workload import Workload
from batchyard.reporting.wording import listed

Figures = dict[str, Any]

FORMAT_VERSION = 1
HEADLINE = "SUM(A)/SUM(B)"


def analyze(workload: Workload) -> Figures:
    """The kernels come longest first. A figure that cannot be known is None."""
    system = SystemInfo(workload)
    device = system.device()
    metrics = metrics_for(device)
    kernels = read_kernels(workload, {name for metric in metrics for name in metric.counters})
    total_ns = sum(float(np.nansum(kernel.ns)) for kernel in kernels)
    figures = [_times(kernel, total_ns) | _rates(kernel, metrics) for kernel in kernels]
    return {
        "format_version": FORMAT_VERSION,
        "location": workload.store.locate(),
        "workload": system.workload_name,
        "command": system.command,
        "device": {
            "model": device.model,
            "arch": device.arch,
            "peaks": device.peaks,
            "measured_peaks": device.measured_peaks,
        },
        "headline": HEADLINE,
        "total_ns": total_ns or None,
        "kernels": sorted(figures, key=lambda it: (-(it["total_ns"] or 0), it["name"])),
        "warnings": [*_device_warnings(device), *_gaps(workload, kernels, metrics)],
    }


def _times(kernel: Kernel, all_ns: float) -> Figures:
    timed = kernel.ns[np.isfinite(kernel.ns)]
    total = float(timed.sum()) or None
    return {
        "name": kernel.name,
        "dispatches": len(kernel.ns),
        "mean_ns": total and total / len(timed),
        "total_ns": total,
        "time_percent": total and 100 * total / all_ns,
    }


def _rates(kernel: Kernel, metrics: list[Metric]) -> Figures:
    both = {metric.key: metric.of(kernel) for metric in metrics}
    rates = {key: of_sums for key, (of_sums, _) in both.items()}
    shares = {
        metric.key: None if rate is None or not metric.peak else 100 * rate / metric.peak
        for metric, rate in zip(metrics, rates.values(), strict=True)
        if not metric.key.endswith("_percent")
    }
    # Older releases do not count the newest number types, so the total is of those they count.
    flop_keys = [key for key, rate in rates.items() if key.endswith("_gflops") and rate is not None]
    flop_keys = flop_keys if "valu_gflops" in flop_keys else ["valu_gflops"]
    totals = {"gflops": flop_keys, "gbps": ["read_gbps", "write_gbps"]}
    for total, keys in totals.items():
        rates[total] = _sum(rates[key] for key in keys)
        shares[total] = _sum(shares[key] for key in keys)
    gflops, gbps, compute, memory = rates["gflops"], rates["gbps"], shares["gflops"], shares["gbps"]
    nearer = None
    if compute is not None and memory is not None and compute != memory:
        nearer = "compute" if compute > memory else "memory"
    return rates | {
        "flops_per_byte": gflops / gbps if gbps and gflops is not None else None,
        "nearer_roof": nearer,
        "percent_of_peak": shares,
        "average_of_ratios": {key: average for key, (_, average) in both.items()},
    }


def _sum(values: Iterable[float | None]) -> float | None:
    terms = list(values)
    return None if None in terms else sum(filter(None, terms), 0.0)


def _device_warnings(device: Device) -> Iterator[str]:
    if device.arch not in ARCHITECTURES:
        yield (
            f"There are no FLOP or bandwidth formulas for {device.arch}, only for "
            f"{listed(list(ARCHITECTURES))}."
        )
    elif not {"valu_gflops", "hbm_gbps"} <= device.peaks.keys():
        yield "sysinfo.csv lacks a clock or a count of units, so some peaks are not known."


def _gaps(workload: Workload, kernels: list[Kernel], metrics: list[Metric]) -> Iterator[str]:
    if workload.exit_status:
        yield f"The profiler ended with status {workload.exit_status}, so passes may be missing."
    dispatches = sum(len(kernel.ns) for kernel in kernels)
    if untimed := sum(np.isnan(kernel.ns).sum() for kernel in kernels):
        yield (
            f"{untimed:,} of {dispatches:,} dispatches have no duration, and are left out of "
            "times and rates. Saving the file from a spreadsheet rounds its timestamps."
        )
    recorded = kernels[0].counters.keys()
    if lost := [it.key for it in metrics if it.above and not recorded >= set(it.counters)]:
        yield f"The profile lacks the counters for {listed(lost)}."
    if partial := sum(np.isnan(list(it.counters.values())).any(axis=0).sum() for it in kernels):
        yield (
            f"{partial:,} of {dispatches:,} dispatches are missing from a counter pass, and are "
            "left out of its figures. The program may not do the same work on every run."
        )
