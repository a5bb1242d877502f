"""The roofline picture, beside each kernel's share of the peaks."""

import io
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes

from batchyard.accelerators.profiles.analysis import Figures
from batchyard.accelerators.profiles.comparison import bare_name
from batchyard.reporting.figures import BLUE, DARK, GREY, RED, new_figure, printable
from batchyard_jobs.errors import InputError
from batchyard_jobs.store import Store

_FORMATS = (".svg", ".png", ".pdf")
_MOST_KERNELS = 10
_LONGEST_LABEL = 34


def write_roofline(analysis: Figures, path: Path) -> str:
    """Gives where the picture is."""
    if path.suffix.lower() not in _FORMATS:
        raise InputError(
            f"The picture {path} has no known format.", hint=f"End it in {', '.join(_FORMATS)}."
        )
    device, kernels = analysis["device"], analysis["kernels"][:_MOST_KERNELS]
    if not {"hbm_gbps", "valu_gflops"} <= device["peaks"].keys():
        raise InputError(
            f"No roofline can be drawn: the peaks of this {device['model']} are not known.",
            hint="Leave out --roofline; the warnings then say why.",
        )
    with new_figure("roofline", 12, 5, math=True) as figure:
        left, right = figure.subplots(1, 2, width_ratios=(2, 1))
        _draw_roofline(left, device, kernels)
        _draw_shares(right, kernels)
        title = f"{analysis['workload']} on {device['model']}"
        if len(analysis["kernels"]) > len(kernels):
            title += f": the {len(kernels)} longest of {len(analysis['kernels']):,} kernels"
        figure.suptitle(printable(title), parse_math=False)
        figure.savefig(file := io.BytesIO(), format=path.suffix[1:].lower(), dpi=150)
    folder = Store(path.parent)
    folder.write(path.name, file.getvalue())
    return folder.locate(path.name)


def _draw_roofline(axes: Axes, device: Figures, kernels: list[Figures]) -> None:
    points = {n: it for n, it in enumerate(kernels, 1) if it["flops_per_byte"]}
    peaks, bandwidth = device["peaks"], device["peaks"]["hbm_gbps"]
    roofs = _roofs(peaks)
    across = [it["flops_per_byte"] for it in points.values()]
    low, high = min([0.1, *across]) / 3, max([max(roofs) / bandwidth, *across]) * 100
    _draw_roofs(axes, peaks, low, high, color=DARK, label=f"Peak: {bandwidth:,.0f} GB/s")
    if "hbm_gbps" in (measured := device["measured_peaks"]):
        label = f"Measured by the profiler: {measured['hbm_gbps']:,.0f} GB/s"
        _draw_roofs(axes, measured, low, high, color=GREY, linestyle="--", label=label)
    for height, names in roofs.items():
        label = f"{', '.join(names)}: {height / 1000:,.1f} TFLOP/s"
        axes.text(high, height * 1.04, label, ha="right", va="bottom", color=DARK, size=8)
    for number, kernel in points.items():
        place = kernel["flops_per_byte"], kernel["gflops"]
        axes.plot(*place, "o", color=RED, gid=f"kernel-{number}")
        axes.annotate(str(number), place, xytext=(5, 4), textcoords="offset points")
    if absent := [str(n) for n in range(1, len(kernels) + 1) if n not in points]:
        note = f"No FLOPs or no bytes were counted, so not drawn: kernel {', '.join(absent)}"
        axes.text(0.99, 0.02, note, ha="right", transform=axes.transAxes)
    axes.set(xscale="log", yscale="log", xlim=(low, high))
    axes.set(xlabel="FLOPs for each byte between L2 and memory", ylabel="GFLOP/s")
    axes.legend(loc="upper left")


def _roofs(peaks: Mapping[str, float]) -> dict[float, list[str]]:
    roofs = defaultdict(list)
    for key, height in peaks.items():
        if key.endswith("_gflops"):
            roofs[height].append(key.removesuffix("_gflops").replace("_", " ").upper())
    return roofs


def _draw_roofs(
    axes: Axes, peaks: Mapping[str, float], low: float, high: float, *, label: str, **look: Any
) -> None:
    bandwidth, heights = peaks["hbm_gbps"], list(_roofs(peaks))
    top = max(heights, default=bandwidth * high)
    axes.plot([low, top / bandwidth], [low * bandwidth, top], label=label, **look)
    for height in heights:
        axes.plot([height / bandwidth, high], [height, height], lw=1, **look)


def _draw_shares(axes: Axes, kernels: list[Figures]) -> None:
    bars = (("gbps", "Bandwidth", BLUE, -0.2), ("gflops", "FLOP rate", RED, 0.2))
    for key, label, colour, shift in bars:
        shares = [kernel["percent_of_peak"][key] for kernel in kernels]
        rows = [row + shift for row in range(len(kernels))]
        drawn = axes.barh(rows, [it or 0 for it in shares], 0.4, color=colour, label=label)
        axes.bar_label(drawn, ["?" if it is None else f"{it:.1f}" for it in shares], padding=2)
    labels = [f"{n} {printable(bare_name(it))[:_LONGEST_LABEL]}" for n, it in enumerate(kernels, 1)]
    axes.set_yticks(range(len(kernels)), labels, parse_math=False)
    axes.set(xlim=(0, max(100, axes.get_xlim()[1])), ylim=(max(len(kernels), 5) - 0.4, -0.6))
    axes.set(xlabel="Percent of peak")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
