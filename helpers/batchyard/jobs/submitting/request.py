"""What a user asks to run."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

from batchyard.jobs.grid import MOST_POINTS, size_of
from batchyard.jobs.names import check_job_name
from batchyard.jobs.submitting.defaults import DEFAULT_RESOURCES
from batchyard.jobs.submitting.request_file import read_request_file
from batchyard.jobs.submitting.toml_files import as_text
from batchyard.kube.resources import quantity
from batchyard.teams.secrets import VARIABLE_NAME, check_secret_name
from batchyard_jobs.errors import InputError
from batchyard_jobs.ranges import LARGEST_INT32, make_whole

_SECONDS_IN = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_RESERVED = re.compile(
    r"BATCHYARD_(INPUT|OUTPUT|PREVIOUS_OUTPUT|PACKAGES|JOB|JOB_UID)|JOB_COMPLETION_INDEX"
)
# Kubernetes adds to these names, for a schedule's runs and a JobSet's pods.
_LONGEST_SCHEDULE_NAME, _LONGEST_GROUP_NAME = 52, 26
_MOST_NODES = 10_000
# Each is one argument or variable of a process, which Linux limits.
_LONGEST_TEXT = 100_000
_SMALLEST_MEMORY = 2**20


@dataclass(frozen=True, kw_only=True)
class JobRequest:
    command: Sequence[str]
    # With None, the cluster makes one up.
    name: str | None = None
    # With None, the team's default.
    image: str | None = None
    cpu: str = DEFAULT_RESOURCES["cpu"]
    memory: str = DEFAULT_RESOURCES["memory"]
    # NAME or NAME:COUNT, for each pod.
    accelerator: str | None = None
    spot: bool = False
    # low, normal or high, among the team's own jobs.
    priority: str | None = None
    completions: int = 1
    # With None, as many as the team's quota holds, and of accelerators also as it can borrow.
    parallelism: int | None = None
    # For each index.
    retries: int = 0
    # Seconds from the job's end to its removal. With None, a week.
    ttl: int | None = None
    # Under AMD's profiler, whose output goes to the team's results.
    profile: bool = False
    # The command starts in a copy of this folder.
    workdir: str | Path | None = None
    # With None, the requirements.txt of `workdir`, if it has one.
    requirements: str | Path | None = None
    # Scratch space for each pod. With None, the cluster's default, or 10Gi with packages.
    disk: str | None = None
    set_env: Mapping[str, object] = field(default_factory=dict)
    # Names of the team's secrets. Each arrives as the variable of that name.
    secrets: Sequence[str] = ()
    # Such as 90s, 30m, 2h or 3d. Time in the queue does not count.
    time_limit: str | None = None
    # Pods that start, and restart, together.
    nodes: int | None = None
    # Each variable's values. Every combination is one index.
    grid: Mapping[str, Sequence[object]] = field(default_factory=dict)
    # The name of a job that must succeed first.
    after: str | None = None
    # A cron expression, in `time_zone` or else UTC.
    schedule: str | None = None
    time_zone: str | None = None

    @classmethod
    def from_file(cls, file: str | Path, **instead: Any) -> "JobRequest":
        """From TOML whose keys are these fields. `instead` overrides them."""
        options = read_request_file(Path(file))
        options.pop("team", None)
        return cls.merged(options, instead)

    @classmethod
    def merged(cls, options: Mapping[str, Any], instead: Mapping[str, Any]) -> "JobRequest":
        both = {"command": (), **options, **instead}
        both["set_env"] = {**options.get("set_env", {}), **instead.get("set_env", {})}
        both["secrets"] = [*options.get("secrets", ()), *instead.get("secrets", ())]
        return cls(**both)

    @property
    def variables(self) -> dict[str, str]:
        return {name: as_text(value) for name, value in self.set_env.items()}

    @property
    def sweep(self) -> dict[str, list[str]]:
        return {name: list(map(as_text, values)) for name, values in self.grid.items()}

    @property
    def time_limit_seconds(self) -> int | None:
        if self.time_limit is None:
            return None
        text = str(self.time_limit).lower().replace(" ", "")
        parts = re.findall(r"([0-9]{1,12}(?:\.[0-9]+)?)([dhms])", text)
        seconds = sum(Decimal(amount) * _SECONDS_IN[unit] for amount, unit in parts)
        if "".join(map("".join, parts)) != text or not 1 <= seconds <= LARGEST_INT32:
            raise InputError(
                f"{self.time_limit!r} is not a time limit.",
                hint="Give it a unit, like 90s, 30m, 2h or 3d.",
            )
        return int(seconds)

    def __post_init__(self) -> None:
        if isinstance(self.command, str):
            raise InputError("The command is one string.", hint="Give a list of its words.")
        if not self.command:
            raise InputError("There is no command to run.", hint="Put it last, after `--`.")
        if self.name is not None:
            check_job_name(self.name)
        if self.image is not None and not re.fullmatch(r"\S+", self.image):
            raise InputError(
                f"{self.image!r} cannot name an image.", hint="Write it like registry/name:tag."
            )
        _check_amount("cpu", self.cpu, at_least=Decimal("0.001"), example="2 or 500m")
        _check_amount("memory", self.memory, at_least=_SMALLEST_MEMORY, example="512Mi or 4Gi")
        make_whole(self, "completions", 1, LARGEST_INT32)
        make_whole(self, "retries", 0, LARGEST_INT32)
        for option, lowest in (("parallelism", 1), ("ttl", 0)):
            if getattr(self, option) is not None:
                make_whole(self, option, lowest, LARGEST_INT32)
        if self.disk is not None:
            _check_amount("disk", self.disk, at_least=_SMALLEST_MEMORY, example="20Gi")
        if self.nodes is not None:
            make_whole(self, "nodes", 1, _MOST_NODES)
        if self.workdir is not None and not (self.workdir and Path(self.workdir).is_dir()):
            raise InputError(
                f"The workdir {str(self.workdir)!r} is not a folder.",
                hint="Give the folder of your code.",
            )
        if self.after is not None:
            check_job_name(self.after)
        _ = self.time_limit_seconds
        self._check_variables()
        self._check_combination()

    def _check_variables(self) -> None:
        lists = [self.secrets, *self.grid.values()]
        if any(isinstance(it, str) or not hasattr(it, "__len__") for it in lists):
            raise InputError(
                "`secrets=` and each variable of `grid=` take a list.", hint='Write it like ["a"].'
            )
        for secret in self.secrets:
            check_secret_name(secret)
        names = Counter([*self.set_env, *dict.fromkeys(self.secrets), *self.grid])
        for name, count in names.items():
            if not VARIABLE_NAME.fullmatch(name):
                raise InputError(
                    f"{name!r} cannot name a variable.",
                    hint="Use letters, digits and underscores, and no digit first.",
                )
            if _RESERVED.fullmatch(name):
                raise InputError(f"batchyard itself sets {name}.", hint="Use another name.")
            if count > 1:
                raise InputError(
                    f"The variable {name} is given twice.",
                    hint="Keep it in one of `set_env=`, `secrets=` and `grid=`.",
                )
        sweep = self.sweep
        for name, values in sweep.items():
            if not values or "" in values:
                raise InputError(
                    f"The grid's variable {name} has an empty value.",
                    hint="Give each value, with no comma left over.",
                )
        if (points := size_of(sweep)) > MOST_POINTS:
            raise InputError(
                f"The grid has {points:,} points, and the limit is {MOST_POINTS:,}.",
                hint="Split it into several jobs.",
            )
        for name, text in [*self.variables.items(), ("The grid", str(sweep))]:
            if "\0" in text or len(text.encode(errors="replace")) > _LONGEST_TEXT:
                raise InputError(
                    f"{name} has a null character, or over {_LONGEST_TEXT:,} bytes.",
                    hint="Put it in a file of the job's code.",
                )

    def _check_combination(self) -> None:
        given = {
            "completions": self.completions > 1,
            "parallelism": self.parallelism is not None,
            "grid": bool(self.grid),
            "nodes": self.nodes is not None,
            "after": self.after is not None,
            "schedule": self.schedule is not None,
        }
        for one, other, reason in (
            ("grid", "completions", "A grid has one index for each point."),
            ("nodes", "completions", "Each node runs the command once."),
            ("nodes", "parallelism", "All nodes run at once."),
            ("nodes", "grid", "Submit one job for each point."),
            ("nodes", "schedule", "Kubernetes can schedule only a Job, and not a JobSet."),
            ("after", "schedule", "A schedule starts its runs by the clock."),
        ):
            if given[one] and given[other]:
                raise InputError(f"`{one}=` and `{other}=` do not go together.", hint=reason)
        if self.time_zone is not None and self.schedule is None:
            raise InputError("`time_zone=` needs `schedule=`.", hint="Add it, or leave this out.")
        name = self.name or "job"
        if given["schedule"] and len(name) > _LONGEST_SCHEDULE_NAME:
            raise InputError(
                f"{name!r} is too long for a schedule.",
                hint=f"Use at most {_LONGEST_SCHEDULE_NAME} characters.",
            )
        if given["nodes"] and (
            len(name) > _LONGEST_GROUP_NAME or not re.match(r"[a-z][^.]*$", name)
        ):
            raise InputError(
                f"{name!r} cannot name a job on several nodes, as it is part of their addresses.",
                hint=f"Use at most {_LONGEST_GROUP_NAME} characters, a letter first, and no dot.",
            )


def _check_amount(what: str, text: str, *, at_least: Decimal | int, example: str) -> None:
    is_quantity = re.fullmatch(r"[0-9]*\.?[0-9]+([mkMGTP]|[KMGTP]i)?", str(text))
    if not is_quantity or quantity(str(text)) < at_least:
        raise InputError(f"{text!r} is not an amount of {what}.", hint=f"Write it like {example}.")
