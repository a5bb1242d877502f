"""Several pods' output on one screen: whole lines, and progress bars while they move."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from batchyard.kube.lines import pieces_of

_REDRAWING = re.compile(rb"\r(?=[^\r\n])")


class Source(NamedTuple):
    pod: str
    # What its lines start with. Empty in a job of one pod at a time.
    label: bytes


def showable(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """A line waits for its end, so that no other pod's cuts into it, unless it redraws itself."""
    held, is_bar = bytearray(), False
    for piece in pieces_of(chunks):
        held += piece
        is_bar = is_bar or b"\r" in piece
        if is_bar or piece.endswith(b"\n"):
            yield bytes(held)
            held.clear()
        is_bar = is_bar and not piece.endswith(b"\n")
    if held:
        yield bytes(held)


def interleaved(pieces: Iterable[tuple[Source, bytes]]) -> Iterator[bytes]:
    """Of what `showable` gives. One pod's bar is left on its line when another pod writes."""
    writer, last = Source("", b""), b"\n"
    cut_short: set[Source] = set()
    for source, piece in pieces:
        if source in cut_short:
            cut_short.remove(source)
            if not piece.strip(b"\r\n") and piece.endswith(b"\n"):
                continue
        if source != writer and last != b"\n":
            cut_short.add(writer)
            yield (last := b"\n")
        # A carriage return would draw over the label.
        is_at_margin = last == b"\n" or (last == b"\r" and piece[:1] != b"\n")
        margin = source.label if is_at_margin and piece[:1] != b"\r" else b""
        yield margin + _REDRAWING.sub(b"\r" + source.label, piece)
        writer, last = source, piece[-1:]
    if writer.label and last != b"\n":
        yield b"\n"
