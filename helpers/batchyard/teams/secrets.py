"""A team's secrets: the keys of one Kubernetes Secret, each named for the variable it becomes."""

import base64
import re
from collections.abc import Iterable

from batchyard.kube.api import ApiError, Object, path_of
from batchyard.teams.team import Team
from batchyard_jobs import limits
from batchyard_jobs.errors import InputError

_SECRET = "batchyard-secrets"
VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,200}")


def check_secret_name(name: str) -> None:
    if not VARIABLE_NAME.fullmatch(name):
        # Not quoted: what was typed may be the value.
        raise InputError(
            "That cannot name a secret.",
            hint="Give only the name of its variable, such as HF_TOKEN: letters, digits and "
            "underscores. `batchyard secret set NAME` reads the value from standard input.",
        )


def set_secret(team: Team, name: str, value: str) -> None:
    check_secret_name(name)
    content = value.encode(errors="surrogateescape")
    limits.SECRET.require(len(content), f"The value for {name}")
    if not content or b"\0" in content:
        raise InputError(
            f"The value for {name} {'is not text' if content else 'is empty'}.",
            hint="Give one token or key, as UTF-8 text.",
        )
    change = {"data": {name: base64.b64encode(content).decode()}}
    body = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": _SECRET}} | change
    try:
        team.api.create(path_of("v1", "secrets", team.namespace), body)
    except ApiError as error:
        if error.status != 409:
            raise
        team.api.patch(_path(team), change)


def secret_names(team: Team) -> list[str]:
    return sorted((team.api.find(_path(team)) or {}).get("data", {}))


def delete_secret(team: Team, name: str) -> None:
    require_secrets(team, [name])
    team.api.patch(_path(team), {"data": {name: None}})


def require_secrets(team: Team, names: Iterable[str]) -> None:
    known = secret_names(team)
    for name in names:
        check_secret_name(name)
        if name not in known:
            raise InputError(
                f"{team.name} has no secret {name}. It has: {', '.join(known) or 'none'}.",
                hint=f"Create it with `batchyard secret set {name} --team {team.name}`.",
            )


def secret_variable(name: str) -> Object:
    return {"name": name, "valueFrom": {"secretKeyRef": {"name": _SECRET, "key": name}}}


def _path(team: Team) -> str:
    return path_of("v1", "secrets", team.namespace, _SECRET)
