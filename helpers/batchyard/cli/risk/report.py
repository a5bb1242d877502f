"""`batchyard risk report`."""

from pathlib import Path
from typing import Annotated

import typer

from batchyard.cli.common.options import (
    AsJson,
    Context,
    Env,
    Kubeconfig,
    connected,
    kubeconfigs_for,
    require_team_for,
)
from batchyard.cli.common.output import Reporter, show, show_json
from batchyard.files.overwriting import refuse_overwriting
from batchyard.workloads.run_ids import run_id_in


def report(
    run: Annotated[
        str,
        typer.Argument(
            metavar="[RUN]",
            show_default=False,
            help="A run's id or folder. The --out folder of `risk run` selects its latest run. "
            "Default: the latest run in the current folder, or the team's latest.",
        ),
    ] = "",
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            readable=False,
            help="The file to write. Default: report.html in the run's folder.",
        ),
    ] = None,
    team: Annotated[
        str | None, typer.Option(metavar="NAME", help="Find the run in this team's results store.")
    ] = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    env: Env = None,
    as_json: AsJson = False,
) -> None:
    """Write an HTML report of a finished risk run."""
    from batchyard.risk.report import Report
    from batchyard.risk.stored_runs import open_run

    if out:
        refuse_overwriting([out], kubeconfigs_for(team, kubeconfig))
    run_id = run_id_in(run)
    if team is not None:
        results = connected(team, kubeconfig, context, env).team.results_store
        found = open_run(results, run_id or run or None)
    else:
        require_team_for(kubeconfig=kubeconfig, context=context, env=env)
        found = open_run(".", run_id) if run_id and not Path(run).is_dir() else open_run(run)
    page = Report(found, Reporter()).write(out)
    if as_json:
        show_json({"run_id": found.id, "report": page})
    else:
        show(f"Report: {page}")
