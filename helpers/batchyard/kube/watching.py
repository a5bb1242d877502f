"""Following a collection of objects, with nothing missed when a watch breaks or expires."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass

from batchyard.kube.api import Api, ApiError, Object
from batchyard.kube.outages import Outage
from batchyard_jobs.errors import BatchyardError

# Short, so that a connection that died silently is soon noticed.
_WATCH_SECONDS = 30
_REOPEN_SECONDS = 0.1
_GONE = 410


@dataclass(frozen=True)
class Change:
    present: list[Object]
    deleted: list[Object]
    # Then `present` is all there is, and whatever else was known has been deleted.
    is_listing: bool = False


def changes_of(api: Api, path: str, outage: Outage, **selectors: str) -> Iterator[Change]:
    """A listing, and then each change. An empty change comes whenever a watch ends."""
    version = None
    while True:
        try:
            if version is None:
                listing = api.get(path, **selectors)
                version = listing["metadata"]["resourceVersion"]
                outage.end()
                yield Change(listing.pop("items"), [], is_listing=True)
            for kind, body in _events(api, path, version, selectors):
                version = body["metadata"]["resourceVersion"]
                if kind != "BOOKMARK":
                    yield Change([], [body]) if kind == "DELETED" else Change([body], [])
        except BatchyardError as error:
            version = None
            if not (isinstance(error, ApiError) and error.status == _GONE):
                outage.sit_out(error)
        yield Change([], [])
        time.sleep(_REOPEN_SECONDS)


def _events(
    api: Api, path: str, version: str, selectors: dict[str, str]
) -> Iterator[tuple[str, Object]]:
    for line in api.lines(
        path,
        idle_seconds=_WATCH_SECONDS + 10,
        watch="true",
        allowWatchBookmarks="true",
        resourceVersion=version,
        timeoutSeconds=str(_WATCH_SECONDS),
        **selectors,
    ):
        # A proxy can end the stream within a line. The next watch sends that event again.
        if line.endswith(b"\n"):
            event = json.loads(line)
            if event["type"] == "ERROR":
                raise ApiError(event["object"]["code"], event["object"]["message"])
            yield event["type"], event["object"]
