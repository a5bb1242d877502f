"""How deep XML nests, from its tags' first and last characters. A parser would double the time."""

from typing import IO

import numpy as np

from batchyard_jobs.nesting import DEEPEST, too_deep

_CHUNK_BYTES = 2**20
_LESS, _SLASH, _GREATER, _QUESTION, _BANG = b"</>?!"


def require_shallow_xml(xml: IO[bytes], source: str) -> None:
    depth, last = 0, b" "
    while chunk := xml.read(_CHUNK_BYTES):
        # UTF-16 has a NUL beside each of these characters.
        window = last + chunk.replace(b"\0", b"")
        codes, last = np.frombuffer(window, np.uint8), window[-1:]
        here, after = codes[:-1], codes[1:]
        opens = (here == _LESS) & (after != _SLASH) & (after != _QUESTION) & (after != _BANG)
        closes = ((here == _LESS) & (after == _SLASH)) | ((here == _SLASH) & (after == _GREATER))
        depths = depth + np.cumsum(np.where(opens[opens | closes], 1, -1))
        if depths.max(initial=0) > DEEPEST:
            raise too_deep(source)
        depth += int(np.count_nonzero(opens) - np.count_nonzero(closes))
