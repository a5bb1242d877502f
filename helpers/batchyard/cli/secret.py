"""`batchyard secret`."""

import sys
from typing import Annotated

import typer

from batchyard.cli.common.options import (
    AsJson,
    Context,
    Env,
    Kubeconfig,
    OwnTeam,
    command_group,
    connected,
)
from batchyard.cli.common.output import show, show_json, tell
from batchyard_jobs import limits
from batchyard_jobs.errors import InputError

app = command_group("Keep a team's tokens and keys, for `submit --secret`.")
Name = Annotated[str, typer.Argument(metavar="NAME", show_default=False)]


# Extra words are taken, as the usual refusal would print them, and one may be the value.
@app.command("set", context_settings={"allow_extra_args": True})
def set_secret(
    invocation: typer.Context,
    name: Name,
    team: OwnTeam,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    env: Env = None,
    as_json: AsJson = False,
) -> None:
    """Create or replace a secret. Its value is read from standard input."""
    from getpass import getpass

    from batchyard.teams.secrets import check_secret_name

    check_secret_name(name)
    if invocation.args:
        raise InputError(
            "A secret's value cannot be an argument, which the shell's history would keep.",
            hint=f"Run `batchyard secret set {name} --team {team}`, and paste it, or pipe it in.",
        )
    client = connected(team, kubeconfig, context, env)
    if sys.stdin.isatty():
        value = getpass(f"The value of {name}: ")
    else:
        content = limits.SECRET.read_stream(sys.stdin.buffer, "Standard input")
        value = content.decode("utf-8-sig", errors="surrogateescape")
        # The end of a line is no part of a token. A key of many lines stays whole.
        value = line if "\n" not in (line := value.rstrip("\r\n")) else value
    client.set_secret(name, value)
    if as_json:
        show_json({"name": name, "team": team})
    else:
        show(f"{team} has the secret {name}, at {client.team.api.server}.")


@app.command("list")
def list_secrets(
    team: OwnTeam,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    env: Env = None,
    as_json: AsJson = False,
) -> None:
    """List the names of a team's secrets."""
    names = connected(team, kubeconfig, context, env).secrets()
    if as_json:
        show_json({"team": team, "secrets": names})
    elif names:
        show("\n".join(names))
    else:
        tell(f"{team} has no secrets.")


@app.command()
def delete(
    name: Name,
    team: OwnTeam,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    env: Env = None,
    as_json: AsJson = False,
) -> None:
    """Delete a secret. A job that needs it can no longer start a pod."""
    client = connected(team, kubeconfig, context, env)
    client.delete_secret(name)
    if as_json:
        show_json({"name": name, "team": team, "state": "deleted"})
    else:
        show(f"The secret {name} of {team} is gone, at {client.team.api.server}.")
