"""CSV text as rows, whatever its encoding and separator."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice

from bs4 import UnicodeDammit

from batchyard.market.tables.rows import BLOCK_CELLS, BLOCK_ROWS, TOP_ROWS, Block
from batchyard_jobs.errors import InputError
from batchyard_jobs.limits import LONGEST_LINE

# On a tie the earlier wins, as a comma may also be a decimal mark.
_SEPARATORS = "\t;|,"
_SAMPLE_LINES = 60
# Whole lines, a few at a time, as StringIO takes four bytes for each character.
_PIECE = re.compile(r".{1,16384}[^\r\n]*\r?\n?", re.DOTALL)
_INVISIBLE = "\ufeff\u200b\u200e\u200f\x1a"
_NOT_A_ROW = re.compile(r'^(#( .*)?|"?sep=.*|```\w*)$', re.MULTILINE)
_AMOUNT_OR_DATE = re.compile(r"[^\t;|\d]{0,5}\d[^\t;|]{0,30}")
_OPEN_QUOTE = "Look for a quote that is not closed."


class DelimitedText:
    def __init__(self, content: bytes, source: str) -> None:
        text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
        self._text, self._source = text, source
        if "\0" in text:
            raise InputError(
                f"{source} is not a text file: it has NUL bytes.",
                hint="Save its table as CSV in UTF-8, or as an .xlsx workbook.",
            )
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
        return chain.from_iterable(self._tidy(piece[0]) for piece in _PIECE.finditer(self._text))

    def _tidy(self, piece: str) -> io.StringIO:
        """Comments become blank lines, so that the others keep their numbers."""
        if len(piece) > LONGEST_LINE:
            problem = f"{self._source} has a line of over {LONGEST_LINE:,} characters."
            raise InputError(problem, hint="Give each date a line of its own.")
        piece = piece.replace("\r\n", "\n").replace("\r", "\n")
        for character in _INVISIBLE:
            piece = piece.replace(character, "")
        has_comments = any(start in piece for start in ("#", "sep=", "```"))
        return io.StringIO(_NOT_A_ROW.sub("", piece) if has_comments else piece)

    def _first_lines(self, rows: list[list[str]], line: int, width: int) -> Iterator[int]:
        """A quoted cell may span lines, but one that has swallowed rows is a stray quote's work."""
        for cells in rows:
            inner = [text for cell in cells for text in cell.split("\n")[1:]]
            if any(t.count(self.separator) == width - 1 and re.search(r"\d", t) for t in inner):
                problem = "a quote that opens here takes in the rows below it."
                raise InputError(f"{self._source}, line {line}: {problem}", hint=_OPEN_QUOTE)
            yield line
            line += 1 + len(inner)


def _rows_split_well(lines: list[str], separator: str) -> tuple[int, int]:
    """Titles have commas too, so rows with an amount or a date in a cell of its own come first."""
    try:
        rows = [cells for cells in csv.reader(lines, delimiter=separator) if len(cells) > 1]
    except csv.Error:
        return 0, 0
    with_data = sum(any(map(_AMOUNT_OR_DATE.fullmatch, cells)) for cells in rows)
    return with_data, 0 if with_data else len(rows)
