"""`batchyard accelerators verify`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from batchyard.cli.common.options import AsJson, Context, Env, Kubeconfig, TeamFilter
from batchyard.cli.common.output import Reporter, show, show_json, show_table

if TYPE_CHECKING:
    from batchyard.accelerators.verifying.verification import Verification


def verify(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="[NAME]", help="The accelerator to check. Default: all that the cluster offers."
        ),
    ] = None,
    team: TeamFilter = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    env: Env = None,
    as_json: AsJson = False,
) -> None:
    """Check an accelerator's operators, nodes, classes and flavor. Changes nothing."""
    from batchyard.accelerators.verifying import verification
    from batchyard.access import Access
    from batchyard.blueprint.tree import Blueprint

    result = verification.verify(
        name,
        Access(kubeconfig=kubeconfig, context=context, env=env),
        blueprint=Blueprint.here_or_packaged(),
        team=team,
        progress=Reporter(),
    )
    if as_json:
        checks = [
            {"accelerator": accelerator, **asdict(finding)}
            for accelerator, findings in result.findings.items()
            for finding in findings
        ]
        show_json({"ok": not result.count("failed"), "server": result.server, "checks": checks})
    else:
        _show(result)
    if result.count("failed"):
        raise typer.Exit(1)


def _show(result: "Verification") -> None:
    rows: list[tuple[str, ...]] = []
    for accelerator, findings in result.findings.items():
        for finding in findings:
            rows.append((finding.status, accelerator, finding.check, finding.message))
            if finding.fix:
                rows.append(("", "", "", f"Fix: {finding.fix}"))
    # What a cluster says may have line breaks, which would pass for rows.
    show_table([[" ".join(cell.split()) for cell in row] for row in rows])
    passed, failed, skipped = map(result.count, ("ok", "failed", "skipped"))
    show(f"\n{result.server}: {passed} passed, {failed} failed, {skipped} not checked.")
