"""Measuring YAML before it is loaded, as aliases and merge keys can multiply a few lines."""

from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from batchyard_jobs.nesting import DEEPEST, Tally, too_deep

SafeLoader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass
class _Part:
    values: int = 1
    characters: int = 0
    levels: int = 0
    is_open: bool = False


def require_bounded_yaml(content: bytes, source: object, tally: Tally) -> None:
    """Raises YAMLError if it is not YAML."""
    anchored: dict[str | None, _Part] = {}
    enclosing = [_Part()]
    for event in _events(content, source):
        match event:
            case yaml.CollectionStartEvent():
                tally.add(source)
                anchored[event.anchor] = part = _Part(levels=1, is_open=True)
                enclosing.append(part)
                if len(enclosing) - 1 > DEEPEST:
                    raise too_deep(source)
                continue
            case yaml.CollectionEndEvent():
                part = enclosing.pop()
                part.is_open = False
            case yaml.ScalarEvent():
                anchored[event.anchor] = part = _Part(characters=len(event.value))
                tally.add(source, characters=part.characters)
            # The loader names an alias that has no anchor.
            case yaml.AliasEvent() if event.anchor in anchored:
                part = anchored[event.anchor]
                if part.is_open or len(enclosing) - 1 + part.levels > DEEPEST:
                    raise too_deep(source)
                tally.add(source, values=part.values, characters=part.characters)
            case _:
                continue
        parent = enclosing[-1]
        parent.values += part.values
        parent.characters += part.characters
        parent.levels = max(parent.levels, part.levels + 1)


def _events(content: bytes, source: object) -> Iterator[yaml.Event]:
    try:
        yield from yaml.parse(content, SafeLoader)
    except yaml.MarkedYAMLError as error:
        # LibYAML looks ahead, and so can meet its own limit first.
        raise too_deep(source) if "nesting depth" in str(error.problem) else error from None


def yaml_problem(error: Exception, source: object) -> str:
    """Without the line's text, which in a kubeconfig may be a secret."""
    mark = getattr(error, "problem_mark", None)
    place = f"{source}, line {mark.line + 1}" if mark else source
    problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
    return f"{place}: This is not YAML: {problem}."
