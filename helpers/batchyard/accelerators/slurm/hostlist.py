"""Slurm's lists with ranges, such as `gpu[01-04,7],login`. They name nodes and device files."""

import re
from itertools import product

MOST_NAMES = 65_536
_LONGEST_NAME = 1024
_NAME = re.compile(r"(?:[^\s,\[\]]|\[[^\[\]]*\])+", re.ASCII)
_RANGE = re.compile(r"(\d{1,18})(?:-(\d{1,18}))?", re.ASCII)


def expand(text: str) -> list[str]:
    """Raises ValueError with the end of a sentence about `text`."""
    if set(_NAME.sub("", text)) & set("[]"):
        raise ValueError("has a bracket with no partner")
    names: list[str] = []
    for name in _NAME.findall(text):
        choices, count, length = [], 1, 0
        for place, part in enumerate(re.split(r"\[(.*?)\]", name)):
            # What was in brackets is at the odd places.
            choices.append(choice := _numbers(part) if place % 2 else [part])
            _require_few(len(names) + (count := count * len(choice)))
            if (length := length + len(choice[-1])) > _LONGEST_NAME:
                raise ValueError(f"has a name of over {_LONGEST_NAME:,} characters")
        names += map("".join, product(*choices))
    return names


def _numbers(ranges: str) -> list[str]:
    numbers: list[str] = []
    for part in ranges.split(","):
        match = _RANGE.fullmatch(part)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise ValueError(f"has [{part}], which is not a range such as [0-3]")
        first, last = int(match[1]), int(match[2] or match[1])
        _require_few(len(numbers) + last - first + 1)
        numbers += (str(number).zfill(len(match[1])) for number in range(first, last + 1))
    return numbers


def _require_few(count: int) -> None:
    if count > MOST_NAMES:
        raise ValueError(f"has over {MOST_NAMES:,} names")
