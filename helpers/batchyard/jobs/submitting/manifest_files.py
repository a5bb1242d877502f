"""Jobs in YAML and JSON files."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from batchyard.files.yaml_limits import yaml_problem
from batchyard.jobs.kinds import kind_named
from batchyard.kube.api import Object
from batchyard.kube.kubectl_yaml import from_yaml
from batchyard_jobs import limits
from batchyard_jobs.errors import InputError
from batchyard_jobs.nesting import Tally, from_json, require_shallow
from batchyard_jobs.store import read_object

_SUFFIXES = (".yaml", ".yml", ".json")
_CORRECT = "Correct the file."
# What is read before the cluster has checked the Job: the type, and whether it must be there.
_SHAPE: dict[str, tuple[type, bool]] = {
    "metadata": (dict, True),
    "metadata.name": (str, False),
    "metadata.labels": (dict, False),
    "metadata.annotations": (dict, False),
    "{template}.metadata": (dict, False),
    "{template}.spec": (dict, True),
    "{template}.spec.nodeSelector": (dict, False),
    "{template}.spec.tolerations": (list, False),
}
_SCHEDULE_SHAPE = {
    f"spec.jobTemplate.{path}": (dict, False)
    for path in ("metadata", "metadata.labels", "metadata.annotations")
}
_TYPE_NAMES: dict[type, str] = {dict: "a mapping", list: "a list of mappings", str: "text"}


def read_manifests(sources: Sequence[str | Path | Object]) -> list[tuple[str, Object]]:
    """Each Job, with words that say where it is."""
    if isinstance(sources, str | Path | dict):
        sources = [sources]
    jobs = []
    for name, documents in _documents_by_source(sources):
        bodies = [body for document in documents for body in _unwrapped(document)]
        for number, body in enumerate(bodies, start=1):
            place = name if len(bodies) == 1 else f"{name}, document {number}"
            jobs.append((place, _checked(body, place)))
    if not jobs:
        raise InputError(
            f"There is no Job in {', '.join(map(str, sources)) or 'an empty list'}.",
            hint=f"Give files of Jobs, or folders of files that end in {', '.join(_SUFFIXES)}.",
        )
    return jobs


def _documents_by_source(
    sources: Sequence[str | Path | Object],
) -> Iterator[tuple[str, list[Any]]]:
    tally = Tally(limits.MANIFESTS)
    for number, source in enumerate(sources, start=1):
        if isinstance(source, dict):
            require_shallow(source, name := f"Manifest {number}", tally)
            yield name, [source]
        elif str(source) == "-":
            content = limits.MANIFESTS.read_stream(sys.stdin.buffer, name := "Standard input")
            yield name, _parsed(content, name, tally)
        else:
            for file in _files_at(Path(source)):
                yield str(file), _parsed(read_object(file, limits.MANIFESTS), str(file), tally)


def _files_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    # Editors and macOS leave hidden files with the same ending.
    files = sorted(it for it in path.glob("[!.]*") if it.suffix.lower() in _SUFFIXES)
    for file in files:
        limits.refuse_stream(file)
    return files


def _parsed(content: bytes, source: str, tally: Tally) -> list[Any]:
    # Not all JSON is YAML: tabs, and escapes of characters outside the basic plane.
    with suppress(ValueError):
        return [from_json(content, source, tally)]
    try:
        return from_yaml(content, source, tally)
    except (yaml.YAMLError, ValueError, LookupError) as error:
        raise InputError(yaml_problem(error, source), hint=_CORRECT) from error


def _unwrapped(document: Any) -> list[Any]:
    if isinstance(document, dict) and document.get("kind") in ("List", "JobList"):
        document = document.get("items")
    return document if isinstance(document, list) else [] if document is None else [document]


def _checked(body: Any, place: str) -> Object:
    kind = body.get("kind") if isinstance(body, dict) else None
    if (known := kind_named(kind)) is None:
        what = f"a {kind}" if kind and isinstance(kind, str) else "not a Kubernetes object"
        raise InputError(
            f"{place}: This is {what}, and only Jobs, JobSets and CronJobs can be submitted.",
            hint="Apply other objects with kubectl.",
        )
    try:
        job: Object = json.loads(json.dumps(body, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise InputError(f"{place}: Kubernetes takes only JSON: {error}.", hint=_CORRECT) from error
    shape = _SHAPE | (_SCHEDULE_SHAPE if known.IS_SCHEDULE else {})
    for pattern, (wanted, is_required) in shape.items():
        keys = pattern.format(template=known.TEMPLATE).split(".")
        if wrong := _misshapen(job, keys, wanted, is_required=is_required):
            raise InputError(f"{place}: {wrong}.", hint=_CORRECT)
    return job


def _misshapen(holder: Object, keys: list[str], wanted: type, *, is_required: bool) -> str | None:
    """Says what is wrong on the way along `keys`. An empty value that may be missing is removed."""
    key, *rest = keys
    has_items = rest[:1] == ["*"]
    kind = list if has_items else dict if rest else wanted
    value = holder.get(key)
    if value is None and not is_required:
        holder.pop(key, None)
        return None
    if not isinstance(value, kind) or (
        isinstance(value, list)
        and not (all(isinstance(item, dict) for item in value) and (value or not has_items))
    ):
        return f"{key} must be {_TYPE_NAMES[kind]}"
    inner: Any = value if has_items else [value] if rest else []
    for item in inner:
        if wrong := _misshapen(item, rest[has_items:], wanted, is_required=is_required):
            return f"{key}.{wrong}"
    return None
