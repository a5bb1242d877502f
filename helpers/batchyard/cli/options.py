"""What several commands have in common."""

from typing import TYPE_CHECKING, Annotated

import typer

from batchyard import InputError

if TYPE_CHECKING:
    from batchyard.cluster.teams import Team

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Kubeconfig = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="Default: $KUBECONFIG, or else the local platform."),
]
Context = Annotated[str | None, typer.Option(metavar="NAME", help="The kubeconfig's context.")]
Env = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Refuse a cluster that does not serve this environment."),
]
TeamFilter = Annotated[
    str | None, typer.Option(metavar="NAME", help="Default: every team that you can see.")
]
QueueTeam = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Run through this team's queue, and not in this process."),
]


def command_group(description: str) -> typer.Typer:
    return typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


def chosen_teams(
    name: str | None, kubeconfig: str | None, context: str | None, env: str | None
) -> "list[Team]":
    from batchyard.access import Access

    return Access(kubeconfig=kubeconfig, context=context, env=env).teams(name)


def refuse_given(why: str, *, hint: str, **options: object) -> None:
    """An option that would be ignored is an error."""
    for name, value in options.items():
        if value is not None:
            raise InputError(f"--{name} {why}.", hint=hint)


def require_team_for(**options: object) -> None:
    refuse_given("needs --team", hint="Add --team, or leave it out to run here.", **options)
