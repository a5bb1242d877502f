"""Which files of a folder are a job's code."""

import codecs
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pathspec import GitIgnoreSpec

from batchyard.files.folders import cache_folder, home_folder
from batchyard_jobs import limits
from batchyard_jobs.errors import InputError

MOST_FILES = 50_000
_NEVER = GitIgnoreSpec.from_lines([".git", "__pycache__/", ".env", ".env.*", ".envrc"])
_MARKS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")

# Each with the path of its own folder, which ends in a slash. The deepest comes first.
_Rules = list[tuple[str, GitIgnoreSpec]]


@dataclass
class Listing:
    # Each name to its path here. Folders are listed too, as some code needs empty ones.
    entries: dict[str, Path] = field(default_factory=dict)
    # Each link that stays inside the folder, to its relative target.
    links: dict[str, str] = field(default_factory=dict)
    links_out: list[str] = field(default_factory=list)


def list_workdir(folder: Path) -> Listing:
    root, listing, size = folder.resolve(), Listing(), 0
    for entry in _entries(root, _rules_above(root), {home_folder(), cache_folder()}):
        path, name = Path(entry.path), entry.path[len(str(root).rstrip("/")) + 1 :]
        if not entry.is_symlink():
            listing.entries[name] = path
            size += entry.stat().st_size if entry.is_file() else 0
        elif (target := Path(os.path.realpath(path))).is_relative_to(root):
            listing.links[name] = os.path.relpath(target, path.parent)
        else:
            listing.links_out.append(name)
        limits.WORKDIR.require(size, f"With {name}, the folder {folder}")
        if len(listing.entries) + len(listing.links) > MOST_FILES:
            raise InputError(
                f"With {name}, the folder {folder} has more than {MOST_FILES:,} files, the limit "
                f"for {limits.WORKDIR.subject}.",
                hint=limits.WORKDIR.hint,
            )
    return listing


def _entries(folder: Path, rules: _Rules, private: set[Path]) -> Iterator[os.DirEntry[str]]:
    rules = _rules_in(folder, ".gitignore") + rules
    for entry in sorted(os.scandir(folder), key=lambda it: it.name):
        is_folder = entry.is_dir(follow_symlinks=False)
        ending = "/" if is_folder else ""
        if _NEVER.match_file(entry.name + ending) or _is_ignored(entry.path + ending, rules):
            continue
        if not is_folder:
            if entry.is_symlink() or entry.is_file():
                yield entry
        elif (path := Path(entry.path)) not in private and not _is_environment(path):
            yield entry
            yield from _entries(path, rules, private)


def _is_environment(folder: Path) -> bool:
    return any((folder / mark).exists() for mark in _MARKS_OF_AN_ENVIRONMENT)


def _is_ignored(path: str, rules: _Rules) -> bool:
    for base, patterns in rules:
        if (verdict := patterns.check_file(path.removeprefix(base)).include) is not None:
            return verdict
    return False


def _rules_above(root: Path) -> _Rules:
    """Those of the git repository that holds the folder, but for one that ignores all of it."""
    top = next((it for it in (root, *root.parents) if (it / ".git").exists()), root)
    parents = [it for it in root.parents if it.is_relative_to(top)]
    rules = [rule for parent in parents for rule in _rules_in(parent, ".gitignore")]
    return [
        (base, GitIgnoreSpec([it for it in patterns.patterns if not it.match_file(inside)]))
        if (inside := f"{root}/".removeprefix(base))
        else (base, patterns)
        for base, patterns in rules + _rules_in(top, ".git/info/exclude")
    ]


def _rules_in(folder: Path, name: str) -> _Rules:
    if not (file := folder / name).is_file():
        return []
    content = limits.SETTINGS.read_file(file)
    if b"\0" in content:
        raise InputError(f"{file} is not UTF-8, so git cannot read it.", hint="Save it as UTF-8.")
    try:
        lines = os.fsdecode(content.removeprefix(codecs.BOM_UTF8)).splitlines()
        return [(f"{str(folder).rstrip('/')}/", GitIgnoreSpec.from_lines(lines))]
    except ValueError as error:
        raise InputError(f"{file} has a bad line: {error}.", hint="Correct it.") from error
