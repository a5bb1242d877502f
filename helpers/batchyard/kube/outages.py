"""Sitting out a dropped connection, or a restart of the API server."""

import time
from collections.abc import Callable
from typing import TypeVar

from batchyard.kube.api import TOO_MANY_REQUESTS, ApiError, UnreachableError
from batchyard.reporting.progress import SILENT, Progress
from batchyard_jobs.errors import BatchyardError

_Result = TypeVar("_Result")

# A zonal GKE control plane is away for some minutes during an upgrade.
OUTAGE_SECONDS = 900.0
# A server that has just started refuses requests until it has read its roles and its kinds.
_REFUSAL_SECONDS = 20
_QUIET_SECONDS = 60
_FIRST_PAUSE_SECONDS = 0.2
_LONGEST_PAUSE_SECONDS = 2


class Outage:
    """Counts how long requests that worked before have been failing."""

    def __init__(self, *, seconds: float = OUTAGE_SECONDS, progress: Progress = SILENT) -> None:
        self._seconds = seconds
        self._progress = progress
        self._quiet_until = 0.0
        self._began: float | None = None
        self._refused_since: float | None = None

    def sit_out(self, error: BatchyardError) -> None:
        """Pause before the next try, or raise `error` if there should be none."""
        if not isinstance(error, ApiError | UnreachableError):
            raise error
        now = time.monotonic()
        if self._began is None:
            self._began = now
            if now >= self._quiet_until:
                self._progress.note(f"{error.message} Trying again.")
                self._quiet_until = now + _QUIET_SECONDS
        status, asked = (error.status, error.retry_after) if isinstance(error, ApiError) else (0, 0)
        is_refusal = 400 <= status < 500 and status != TOO_MANY_REQUESTS
        self._refused_since = (self._refused_since or now) if is_refusal else None
        lasted = now - self._began
        refused_for = now - (self._refused_since or now)
        if lasted + asked >= self._seconds or refused_for > _REFUSAL_SECONDS:
            raise error
        time.sleep(max(min(lasted / 2, _LONGEST_PAUSE_SECONDS), _FIRST_PAUSE_SECONDS, asked))

    def end(self) -> None:
        self._began = self._refused_since = None


def patiently(
    request: Callable[[], _Result], *, seconds: float = OUTAGE_SECONDS, progress: Progress = SILENT
) -> _Result:
    """For requests that change nothing, and so can be repeated."""
    outage = Outage(seconds=seconds, progress=progress)
    while True:
        try:
            return request()
        except BatchyardError as error:
            outage.sit_out(error)
