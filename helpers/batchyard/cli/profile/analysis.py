"""`batchyard profile analyze` and `compare`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from batchyard.cli.common.options import (
    AsJson,
    Context,
    Env,
    Kubeconfig,
    connected,
    kubeconfigs_for,
    refuse_given,
)
from batchyard.cli.common.output import show, show_json, show_table, warn_about
from batchyard.files.overwriting import refuse_overwriting

if TYPE_CHECKING:
    from batchyard.accelerators.profiles.analysis import Figures
    from batchyard.accelerators.profiles.workload import Workload

_PLACE = (
    "The profiler's workload folder, as a path or gs:// URL. With --team, a job's "
    "name, or NAME/INDEX."
)
SavedBy = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="Read profiles that `submit --profile` saved in this team's results store.",
    ),
]
_HEADINGS = (
    *("CALLS", "MEAN NS", "TIME %", "VALU GFLOP/S", "MFMA GFLOP/S", "% OF PEAK", "L2 HIT %"),
    *("READ GB/S", "WRITE GB/S", "% OF PEAK", "KERNEL"),
)


def analyze(
    place: Annotated[str, typer.Argument(metavar="DIR", help=_PLACE)],
    roofline: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            readable=False,
            help="Also save a roofline chart, as .svg, .png or .pdf.",
        ),
    ] = None,
    team: SavedBy = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    env: Env = None,
    as_json: AsJson = False,
) -> None:
    """Show each kernel's time, FLOP rates, cache hit rate and bandwidth."""
    from batchyard.accelerators.profiles import analysis

    [workload] = _workloads([place], team, kubeconfig, context, env)
    if roofline:
        refuse_overwriting([roofline], [*workload.files, *kubeconfigs_for(team, kubeconfig)])
    result = analysis.analyze(workload)
    if roofline:
        from batchyard.accelerators.profiles.roofline import write_roofline

        result["roofline"] = write_roofline(result, roofline)
    if as_json:
        show_json(result)
    else:
        show(_title(result))
        show(f"Peaks: {_peaks(result['device']['peaks']) or 'not known'}")
        show(f"Ratios are {result['headline']} over a kernel's dispatches.\n")
        show_table([_HEADINGS, *map(_kernel_row, result["kernels"])], right=range(10))
        if roofline:
            show(f"\nRoofline: {result['roofline']}")
    warn_about(result)


def compare(
    a: Annotated[str, typer.Argument(metavar="A", help=_PLACE)],
    b: Annotated[str, typer.Argument(metavar="B", help="The profile to compare with A.")],
    team: SavedBy = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    env: Env = None,
    as_json: AsJson = False,
) -> None:
    """Compare two profiles, kernel by kernel."""
    from batchyard.accelerators.profiles import analysis, comparison

    workloads = _workloads([a, b], team, kubeconfig, context, env)
    result = comparison.compare(*map(analysis.analyze, workloads))
    if as_json:
        show_json(result)
    else:
        for side in "ab":
            total = _number(result[side]["total_ns"], 0)
            show(f"{side.upper()}: {_title(result[side])}, {total} ns in kernels")
        for pair in result["kernels"]:
            only = "" if pair["a"] and pair["b"] else f" (only in {'A' if pair['a'] else 'B'})"
            show(f"\n{_one_line(pair['name'])}{only}")
            show_table([("  METRIC", "A", "B", "CHANGE"), *_pair_rows(pair)], right=(1, 2, 3))
    warn_about(result)


def _workloads(
    places: list[str],
    team: str | None,
    kubeconfig: str | None,
    context: str | None,
    env: str | None,
) -> list["Workload"]:
    from batchyard.accelerators.profiles.workload import open_saved, open_workload

    if team is None:
        hint = "Add --team and name a job, or leave it out to read a folder."
        refuse_given("needs --team", hint=hint, kubeconfig=kubeconfig, context=context, env=env)
        return [open_workload(place) for place in places]
    results = connected(team, kubeconfig, context, env).team.results_store
    return [open_saved(results, job) for job in places]


def _title(run: "Figures") -> str:
    return f"{run['location']}, on {run['device']['model']} ({run['device']['arch']})"


def _peaks(peaks: dict[str, float]) -> str:
    return ", ".join(
        f"{' '.join(key.upper().split('_')[:-1])} {value:,.0f} "
        + ("GB/s" if key.endswith("_gbps") else "GFLOP/s")
        for key, value in peaks.items()
    )


def _kernel_row(kernel: "Figures") -> tuple[str, ...]:
    mfma = [rate for key, rate in kernel.items() if key.startswith("mfma_") and rate is not None]
    shares = kernel["percent_of_peak"]
    rates = (
        *(kernel["time_percent"], kernel["valu_gflops"], sum(mfma) if mfma else None),
        *(shares["gflops"], kernel["l2_hit_percent"]),
        *(kernel["read_gbps"], kernel["write_gbps"], shares["gbps"]),
    )
    counts = (_number(kernel[key], 0) for key in ("dispatches", "mean_ns"))
    return (*counts, *(_number(rate, 2) for rate in rates), _one_line(kernel["name"]))


def _pair_rows(pair: "Figures") -> Iterator[tuple[str, ...]]:
    a, b = pair["a"] or {}, pair["b"] or {}
    values = {key: (a.get(key), b.get(key)) for key in a | b}
    for key in ("gflops", "gbps"):
        shares = [side.get("percent_of_peak", {}).get(key) for side in (a, b)]
        values[f"{key}_percent_of_peak"] = (shares[0], shares[1])
    for key, both in values.items():
        # What is zero or unknown in both runs says nothing.
        if any(isinstance(value, int | float) and value for value in both):
            digits = 0 if key == "dispatches" or key.endswith("_ns") else 2
            change = pair["change_percent"].get(key)
            cells = (_number(value, digits) for value in both)
            yield f"  {key}", *cells, "-" if change is None else f"{change:+,.1f}%"


def _number(value: float | None, digits: int) -> str:
    return "-" if value is None else f"{value:,.{digits}f}"


def _one_line(name: str) -> str:
    return " ".join(name.split())
