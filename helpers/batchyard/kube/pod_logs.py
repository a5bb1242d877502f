"""Following one container's output, with no byte lost or repeated when the stream breaks."""

import re
import time
from collections.abc import Iterable, Iterator

from batchyard.kube.api import TOO_MANY_REQUESTS, Api, ApiError, Object, path_of_pod
from batchyard.kube.lines import pieces_of
from batchyard.kube.outages import Outage, patiently
from batchyard.kube.pods import container_state, has_ended
from batchyard_jobs.errors import BatchyardError

_STAMP = re.compile(rb"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.\d{1,9})?(Z|[+-]\d\d:\d\d) ")
_LONGEST_STAMP = len("2026-01-01T00:00:00.000000000+00:00 ")
_REOPEN_SECONDS = 0.3
# A connection that died silently looks like a quiet log, so a quiet log is opened again.
_SILENCE_SECONDS = 60
# A node's answer for a container that never started.
_NO_LOG = 400


class Bookmark:
    """A log can be reopened only at a whole second, so this counts what was read of the last one.

    A line belongs to the second in which it began, however long it goes on.
    """

    def __init__(self) -> None:
        self._second = b""
        self._bytes_in_it = 0
        self._is_within_a_line = False

    @property
    def query(self) -> dict[str, str]:
        since = {"sinceTime": self._second.decode()} if self._second else {}
        return {"timestamps": "true", **since}

    def unread(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Of a log that was opened with `query`, without its timestamps and as it comes."""
        to_skip = self._bytes_in_it
        for second, text in _unstamped(chunks):
            if second > self._second:
                self._second, self._bytes_in_it, to_skip = second, 0, 0
                # The container has started again, and its last run never ended that line.
                if self._is_within_a_line:
                    yield b"\n"
            if second == self._second:
                text, to_skip = text[to_skip:], max(to_skip - len(text), 0)
                self._bytes_in_it += len(text)
            if text:
                self._is_within_a_line = not text.endswith(b"\n")
                yield text


def _unstamped(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Each piece of a line, after the second in which the line began."""
    # None until the line's stamp has come, which may itself be in pieces.
    second: bytes | None = None
    text = b""
    for piece in pieces_of(chunks):
        text += piece
        if second is None:
            if stamp := _STAMP.match(text):
                second, text = stamp[1] + stamp[2], text[stamp.end() :]
            elif len(text) < _LONGEST_STAMP and not text.endswith(b"\n"):
                continue
        # Without a stamp, it is the end of a line that began before the second.
        if second and text:
            yield second, text
        second, text = None if piece.endswith(b"\n") else second or b"", b""


def follow_container(api: Api, pod: Object, container: str) -> Iterator[bytes]:
    """Its output in pieces, until the container has ended for good, or its pod is gone."""
    path, bookmark, outage = path_of_pod(pod), Bookmark(), Outage()
    current: Object | None = pod
    while current:
        is_over = _is_over(current, container)
        try:
            query = bookmark.query | {"container": container, "follow": str(not is_over).lower()}
            chunks = api.chunks(f"{path}/log", idle_seconds=_SILENCE_SECONDS, **query)
            yield from bookmark.unread(chunks)
        except BatchyardError as error:
            status = error.status if isinstance(error, ApiError) else None
            # While the pod runs, its node may be away and its log quiet for any length of time.
            if status in (401, 403, TOO_MANY_REQUESTS) or (is_over and status != _NO_LOG):
                outage.sit_out(error)
                is_over = False
            else:
                outage.end()
        else:
            outage.end()
        if is_over:
            return
        time.sleep(_REOPEN_SECONDS)
        current = patiently(lambda: api.find(path))


def _is_over(pod: Object, container: str) -> bool:
    ending = container_state(pod, container).get("terminated")
    is_final = ending and (pod["spec"]["restartPolicy"] == "Never" or ending["exitCode"] == 0)
    return has_ended(pod) or bool(is_final)
