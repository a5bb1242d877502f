"""CSV text as rows, whatever its encoding and separator."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice

from batchyard.market.tables.rows import BLOCK_CELLS, BLOCK_ROWS, TOP_ROWS, Block
from batchyard_jobs.errors import InputError
from batchyard_jobs.limits import LONGEST_LINE

# On a tie the earlier wins, as a comma may also be a decimal mark.
_SEPARATORS = "\t;|,"
_SAMPLE_LINES = 60
_PIECE_CHARACTERS = 2**14
_INVISIBLE = "\ufeff\u200b\u200e\u200f\x1a"
_NOT_A_ROW = re.compile(r'^(#( .*)?|"?sep=.*|```\w*)$', re.MULTILINE)
_AMOUNT_OR_DATE = re.compile(r"[^\t;|\d]{0,5}\d[^\t;|]{0,30}")
_OPEN_QUOTE = "Look for a quote that is not closed."


class DelimitedText:
    def __init__(self, content: bytes, source: str) -> None:
        self._content, self._source, self._encoding = content, source, _encoding_of(content)
        sample = list(islice(filter(str.strip, self._lines()), _SAMPLE_LINES))
        present = [mark for mark in _SEPARATORS if any(mark in line for line in sample)]
        self.separator = max(present, key=lambda mark: _rows_split_well(sample, mark), default=",")

    def blocks(self) -> Iterator[Block]:
        reader = csv.reader(self._lines(), delimiter=self.separator, skipinitialspace=True)
        size, width = TOP_ROWS, 1
        while True:
            before = reader.line_num
            try:
                cells = list(islice(reader, size))
            except csv.Error as error:
                place = f"{self._source}, line {reader.line_num}"
                raise InputError(f"{place}: {error}.", hint=_OPEN_QUOTE) from error
            if not cells:
                return
            width = max(width, *map(len, cells))
            if reader.line_num - before == len(cells):
                yield Block(range(before + 1, reader.line_num + 1), cells)
            else:
                yield Block(list(self._first_lines(cells, before + 1, width)), cells)
            size = min(BLOCK_ROWS, BLOCK_CELLS // width + 1)

    def _lines(self) -> Iterator[str]:
        return chain.from_iterable(map(io.StringIO, self._pieces()))

    def _pieces(self) -> Iterator[str]:
        """Of whole lines, so that a large file is never held as text too."""
        text = io.TextIOWrapper(io.BytesIO(self._content), self._encoding, errors="replace")
        while piece := text.read(_PIECE_CHARACTERS) + (rest := text.readline(LONGEST_LINE)):
            if len(rest) == LONGEST_LINE:
                raise InputError(
                    f"{self._source} has a line of over {LONGEST_LINE:,} characters.",
                    hint="Give each date a line of its own.",
                )
            if "\0" in piece:
                raise InputError(
                    f"{self._source} is not a text file: it has NUL bytes.",
                    hint="Save its table as CSV in UTF-8, or as an .xlsx workbook.",
                )
            yield _tidy(piece)

    def _first_lines(self, rows: list[list[str]], line: int, width: int) -> Iterator[int]:
        """A quoted cell may span lines, but one that has swallowed rows is a stray quote's work."""
        for cells in rows:
            inner = [text for cell in cells for text in cell.split("\n")[1:]]
            if any(t.count(self.separator) == width - 1 and re.search(r"\d", t) for t in inner):
                problem = "a quote that opens here takes in the rows below it."
                raise InputError(f"{self._source}, line {line}: {problem}", hint=_OPEN_QUOTE)
            yield line
            line += 1 + len(inner)


def _encoding_of(content: bytes) -> str:
    """Of those that Excel saves in."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    try:
        for _ in codecs.iterdecode(iter(partial(io.BytesIO(content).read, 2**20), b""), "utf-8"):
            pass
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8-sig"


def _tidy(text: str) -> str:
    """Comments become blank lines, so that the others keep their numbers."""
    for character in _INVISIBLE:
        text = text.replace(character, "")
    if any(start in text for start in ("#", "sep=", "```")):
        text = _NOT_A_ROW.sub("", text)
    return text


def _rows_split_well(lines: list[str], separator: str) -> tuple[int, int]:
    """Titles have commas too, so rows with an amount or a date in a cell of its own come first."""
    try:
        rows = [cells for cells in csv.reader(lines, delimiter=separator) if len(cells) > 1]
    except csv.Error:
        return 0, 0
    with_data = sum(any(map(_AMOUNT_OR_DATE.fullmatch, cells)) for cells in rows)
    return with_data, 0 if with_data else len(rows)
