"""`batchyard demo`."""

from pathlib import Path
from typing import Annotated

import typer

from batchyard.cli.common.options import AsJson
from batchyard.cli.common.output import Reporter, show, show_json, warn_about
from batchyard.cli.risk.run import show_risk
from batchyard.cli.train import show_training


def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Copy the results into this folder.")
    ] = None,
    keep: Annotated[bool, typer.Option("--keep", help="Leave the local platform running.")] = False,
    as_json: AsJson = False,
) -> None:
    """Start the local platform, and run two teams' example jobs."""
    from batchyard.blueprint.tree import Blueprint
    from batchyard.workloads.demo import run_demo

    summary = run_demo(Blueprint.around(Path.cwd()), out=out, keep=keep, progress=Reporter())
    if as_json:
        show_json(summary)
        return
    show(f"\nMonte Carlo risk ({summary['risk']['job']['team']})")
    show_risk(summary["risk"] | {"report": None})
    warn_about(summary["risk"])
    show(f"\nMNIST training ({summary['training']['job']['team']})")
    show_training(summary["training"])
    show("\nKubernetes, Kueue and Terraform were real. The nodes are stand-ins, and the T4 GPU is")
    show("spoofed: it was counted against the team's quota and scheduled, but no T4 is there.")
    if summary["platform"] == "up":
        show("The platform is still up: try `batchyard jobs`. `batchyard local down` stops it.")
    else:
        show("The platform is down. `batchyard local up` starts it again, with these jobs' logs.")
    show(f"\nOpen the risk report in a browser: {summary['risk']['report']}")
