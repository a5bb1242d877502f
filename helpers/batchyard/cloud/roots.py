"""The cloud roots, as Terraform's own outputs list them, and choosing among them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from batchyard.blueprint.tree import APPFACTORY, APPINFRA, BOOTSTRAP, STAGES
from batchyard_jobs.errors import InputError

SHARED = "shared"
Contract = dict[str, Any]
# By URL.
Contracts = Mapping[str, Contract]


@dataclass(frozen=True, kw_only=True)
class Root:
    stage: str
    env: str
    folder: str
    # The environment whose branch applies it.
    branch: str = ""
    team: str | None = None
    state_bucket: str = ""
    # The URLs of contracts.
    reads: tuple[str, ...] = ()
    publishes: tuple[str, ...] = ()

    @classmethod
    def listed_as(cls, entry: Mapping[str, Any]) -> "Root":
        return cls(
            stage=entry["stage"],
            env=entry["env"],
            folder=entry["folder"],
            branch=entry["branch"],
            team=entry.get("team"),
            state_bucket=entry["state_bucket"],
            reads=tuple(entry["reads"]),
            publishes=tuple(entry["publishes"]),
        )

    @property
    def path(self) -> str:
        """Within the blueprint."""
        return f"{self.stage}/{self.folder}"

    @property
    def file_name(self) -> str:
        return self.path.replace("/envs/", "/").replace("/", ".")

    def contract_from(self, contracts: Contracts) -> Contract | None:
        """What it reads, merged. None for the first root, which reads nothing."""
        if not self.reads:
            return None
        documents = [contracts[url] for url in self.reads]
        merged = {key: value for document in documents for key, value in document.items()}
        return merged | {"format_version": max(each["format_version"] for each in documents)}


# It lists the roots of stages 1, 3 and 4, itself included. Stage 4's shared root lists the rest.
FIRST_ROOT = Root(stage=BOOTSTRAP, env=SHARED, folder=f"envs/{SHARED}")


def is_factory(root: Root) -> bool:
    return (root.stage, root.env) == (APPFACTORY, SHARED)


def with_upstream(wanted: Iterable[Root], roots: list[Root]) -> list[Root]:
    """These roots, and all whose contracts lead to them, in order."""
    needed = set(wanted)
    for root in reversed(roots):
        if any(url in root.publishes for later in needed for url in later.reads):
            needed.add(root)
    return [root for root in roots if root in needed]


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which roots a command is about. None stands for all."""

    stage: str | None = None
    env: str | None = None
    team: str | None = None

    def __post_init__(self) -> None:
        if self.stage_folder not in (None, APPINFRA) and self.team is not None:
            raise InputError(f"--team is for {APPINFRA}.", hint="Leave out one of the two.")

    @property
    def stage_folder(self) -> str | None:
        if self.stage is None:
            return None
        for stage in STAGES:
            if self.stage.rstrip("/") in (stage, *stage.split("-")):
                return stage
        raise InputError(
            f"There is no stage {self.stage!r}.", hint=f"Use {', '.join(STAGES)}, or its number."
        )

    @property
    def needs_team_roots(self) -> bool:
        return self.stage_folder in (None, APPINFRA)

    def includes(self, root: Root, *, with_shared: bool = True) -> bool:
        """`with_shared` adds the shared roots to those of an environment."""
        return (
            self.stage_folder in (None, root.stage)
            and (self.env in (None, root.env) or (with_shared and root.env == SHARED))
            and self.team in (None, root.team)
        )

    def among(self, roots: list[Root], *, with_shared: bool) -> list[Root]:
        _require_known("environment", self.env, [root.env for root in roots])
        _require_known("team", self.team, [root.team for root in roots if root.team])
        chosen = [root for root in roots if self.includes(root, with_shared=with_shared)]
        if not chosen:
            raise InputError(
                "No root fits that stage, environment and team.",
                hint="Only stages 1 and 4 have a shared root.",
            )
        return chosen


def _require_known(kind: str, name: str | None, known: list[str]) -> None:
    if name is not None and name not in known:
        raise InputError(
            f"The blueprint has no {kind} {name!r}.", hint=f"Use {', '.join(dict.fromkeys(known))}."
        )
