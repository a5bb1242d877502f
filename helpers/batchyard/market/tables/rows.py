"""A file's rows as text, a block at a time, so that a large file is never held as cells."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

BLOCK_CELLS = 200_000
# More lists than this would keep waking the garbage collector, which doubles the time.
BLOCK_ROWS = 500
# A header is looked for in this many rows, which are also the first block.
TOP_ROWS = 80
# Stands in a workbook's cell whose formula was saved without its result.
UNCALCULATED = "=(not calculated)"


class StoredNumber(str):
    """A workbook's number, which unlike its text has no decimal mark to be in doubt about."""

    # The currency sign of the cell's format.
    sign = ""


class Row(NamedTuple):
    line: int
    # Trimmed, and with no empty ones at the end.
    cells: list[str]
    # With those empty ones.
    saved_width: int = 0

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Block:
    lines: Sequence[int]
    # As saved: not trimmed, of any length, and with blank rows.
    cells: list[list[str]]

    @classmethod
    def of(cls, rows: Iterable[Row]) -> "Block":
        kept = list(rows)
        return cls([row.line for row in kept], [row.cells for row in kept])

    @property
    def width(self) -> int:
        return max(map(len, self.cells), default=0)

    def column(self, column: int) -> Sequence[str]:
        try:
            return [cells[column] for cells in self.cells]
        except IndexError:
            return [cells[column] if column < len(cells) else "" for cells in self.cells]

    def row(self, index: int) -> Row:
        saved = self.cells[index]
        cells = [cell if type(cell) is StoredNumber else cell.strip() for cell in saved]
        while cells and not cells[-1]:
            cells.pop()
        return Row(int(self.lines[index]), cells, len(saved))

    def rows(self) -> Iterator[Row]:
        """Without the blank ones."""
        return (row for row in map(self.row, range(len(self.cells))) if row.cells)

    def only(self, indexes: Sequence[int]) -> "Block":
        return Block([self.lines[i] for i in indexes], [self.cells[i] for i in indexes])
