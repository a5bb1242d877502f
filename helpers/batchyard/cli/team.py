"""`batchyard team`."""

from typing import Annotated

import typer

from batchyard.cli.common.options import AsJson, command_group
from batchyard.cli.common.output import Reporter, show, show_json

app = command_group("Add teams to the blueprint in the current folder.")


@app.command()
def add(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="The team's name, such as hpc-team-c.")
    ],
    group: Annotated[str, typer.Option(metavar="EMAIL", help="The team's Google group.")],
    application: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The application whose folder holds the team. Default: the only application.",
        ),
    ] = None,
    repository: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="A separate git repository for the team. Default: the blueprint's."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add a team to the blueprint's files.

    This edits stages 3 and 4, and creates the team's Terraform roots in stage 5. It applies
    nothing.
    """
    from batchyard.blueprint.tree import Blueprint
    from batchyard.cloud.new_team import NewTeam, add_team

    team = NewTeam(name=name, group=group, application=application, repository_url=repository)
    changed = add_team(Blueprint.here(), team, progress=Reporter())
    if as_json:
        show_json({"team": name, "changed": [str(path) for path in changed]})
        return
    show(f"Added {name}, in:")
    for path in changed:
        show(f"  {path}")
    show("The team can only borrow idle quota until you give it some in stage 3's `quotas`.")
    show("`batchyard local up` gives it a queue here, and `batchyard apply` in the cloud.")
