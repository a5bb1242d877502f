"""The files that batchyard consists of, apart from whatever else lies in its checkout."""

import tomllib
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from pathspec import GitIgnoreSpec

import batchyard_jobs
from batchyard.blueprint.tree import Blueprint

PACKAGE = Path(__file__).resolve().parents[1]
JOBS_PACKAGE = Path(batchyard_jobs.__path__[0]).resolve()


def shipped_files(folder: Path, parts: Iterable[str]) -> dict[str, Path]:
    """Those in the `parts` of `folder`, by their path within it."""
    is_shipped = _rule()
    files = Blueprint(folder).files(parts)
    return {name.as_posix(): path for name, path in files if is_shipped(path)}


@cache
def _rule() -> Callable[[Path], bool]:
    """A checkout follows the build's own rule. What was installed has been through it."""
    checkout = Blueprint.packaged().folder
    if checkout.is_relative_to(PACKAGE):
        return lambda _: True
    build = tomllib.loads((checkout / "pyproject.toml").read_text("utf-8"))["tool"]["hatch"][
        "build"
    ]
    forced = [f"!/{name}" for name in build["targets"]["wheel"]["force-include"]]
    excluded = GitIgnoreSpec.from_lines([*build["exclude"], *forced])
    return lambda path: not excluded.match_file(path.relative_to(checkout))
