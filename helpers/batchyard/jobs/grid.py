"""A sweep: one index for each combination of some variables' values."""

import json
import math
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from batchyard.jobs.kinds.job_object import JobObject
from batchyard_jobs.launcher import grid_point

MOST_POINTS = 10_000
_ANNOTATION = "batchyard/grid-v1"


@dataclass(frozen=True)
class GridPoint:
    index: int
    values: dict[str, str]
    # waiting, running, succeeded or failed; stopped if the job ended before this point did.
    state: str


def size_of(grid: dict[str, list[str]]) -> int:
    return math.prod(map(len, grid.values()))


def record_grid(job: JobObject, grid: dict[str, list[str]]) -> None:
    job.annotate({_ANNOTATION: json.dumps(grid)})


def points_of(job: JobObject, running: Collection[int], *, has_ended: bool) -> list[GridPoint]:
    if _ANNOTATION not in job.annotations:
        return []
    counts = job.counts
    states = dict.fromkeys(running, "running")
    states |= dict.fromkeys(_indexes(counts.failed_indexes), "failed")
    states |= dict.fromkeys(_indexes(counts.succeeded_indexes), "succeeded")
    others = "stopped" if has_ended else "waiting"
    # Anyone in the team can edit an annotation, and that must not hide the other jobs.
    with suppress(ValueError, TypeError, AttributeError, ArithmeticError, LookupError):
        grid = json.loads(job.annotations[_ANNOTATION])
        return [
            GridPoint(index, grid_point(grid, index), states.get(index, others))
            for index in range(min(counts.completions, MOST_POINTS))
        ]
    return []


def _indexes(ranges: str) -> list[int]:
    spans = [span.split("-") for span in ranges.split(",") if span]
    return [index for span in spans for index in range(int(span[0]), int(span[-1]) + 1)]
