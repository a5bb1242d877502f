"""Cutting a stream of bytes into lines, in time linear in their length."""

from collections.abc import Iterable, Iterator


def pieces_of(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Cut after each newline, so that every piece lies within one line. None is empty."""
    for chunk in chunks:
        *ended, rest = chunk.split(b"\n")
        yield from (piece + b"\n" for piece in ended)
        if rest:
            yield rest


class LineBuffer:
    def __init__(self) -> None:
        self.unended = bytearray()

    def add(self, chunk: bytes) -> Iterator[bytes]:
        """The lines that `chunk` ends, with their newlines."""
        for piece in pieces_of([chunk]):
            self.unended += piece
            if piece.endswith(b"\n"):
                line, self.unended = bytes(self.unended), bytearray()
                yield line


def lines_of(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The last may have no newline."""
    buffer = LineBuffer()
    for chunk in chunks:
        yield from buffer.add(chunk)
    if buffer.unended:
        yield bytes(buffer.unended)
