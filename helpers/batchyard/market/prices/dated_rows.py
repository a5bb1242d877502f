"""One pass over a price table's rows, which leaves arrays in place of its text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from batchyard.market.prices.layout import PriceLayout
from batchyard.market.series import Prices
from batchyard.market.tables.date_column import DATE_HINT, DateColumn
from batchyard.market.tables.dates import READING, are_dates, looks_like_date, readings_of
from batchyard.market.tables.headings import heading
from batchyard.market.tables.numbers import Amounts, NumberReader, looks_like_number
from batchyard.market.tables.rows import UNCALCULATED, Block, Row

# More rows without a date than this share means that the dates' format was not understood.
_UNDATED_SHARE = 0.02


class _Growing:
    """An array that grows in place. Joining its parts at the end would take twice the memory."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype, self._bytes = dtype, bytearray()

    def extend(self, values: ArrayLike) -> None:
        self._bytes += np.asarray(values, self._dtype).tobytes()

    def array(self) -> NDArray[Any]:
        return np.frombuffer(self._bytes, self._dtype)


class Labels:
    """A column of few different texts, as the index of each row's text."""

    def __init__(self) -> None:
        self._indexes: defaultdict[str, int] = defaultdict(count().__next__)
        self._codes = _Growing(np.int32)

    def extend(self, cells: Sequence[str]) -> None:
        self._codes.extend(list(map(self._indexes.__getitem__, cells)))

    @property
    def texts(self) -> list[str]:
        return list(self._indexes)

    @property
    def codes(self) -> NDArray[np.int32]:
        return self._codes.array()


class DatedRows:
    """The rows that have a date in one column, and the closes that belong to those dates."""

    def __init__(self, layout: PriceLayout, date_column: int, numbers: NumberReader) -> None:
        self._header, self._table = layout.header, layout.header.table
        self._date_column, self._numbers = date_column, numbers
        self.listings = [
            listing
            for listing in layout.listings
            if layout.header.dates_for(listing.adjusted) == date_column
        ]
        columns = sorted(
            {c for it in self.listings for c in (it.adjusted, it.raw, it.factor) if c is not None}
        )
        # Under each decimal mark that may be the file's.
        self._values = {c: {mark: _Growing(np.float64) for mark in ".,"} for c in columns}
        self._readings, self._lines = _Growing(READING), _Growing(np.int32)
        self._strays: list[Row] = []
        self._stray_count = 0
        self._summaries: list[Row] = []
        self._short_lines: list[int] = []
        others = (layout.ticker_column, layout.header.currency_column)
        self.labels = {column: Labels() for column in others if column is not None}
        # Only for the columns that have currency signs.
        self.signs: dict[int, Labels] = {}
        self.count = 0

    def add(self, block: Block) -> None:
        readings = readings_of(block.column(self._date_column))
        if not (dated := are_dates(readings)).all():
            self._note_undated(block.only(np.flatnonzero(~dated).tolist()).rows())
            block, readings = block.only(np.flatnonzero(dated).tolist()), readings[dated]
        if not block.cells:
            return
        self._require_width(block)
        self._note_short(block)
        for column, by_mark in self._values.items():
            amounts = self._numbers.read(block, column)
            for mark, values in amounts.by_mark.items():
                by_mark[mark].extend(values)
            self._add_signs(column, amounts, len(block.cells))
        for column, labels in self.labels.items():
            labels.extend(block.column(column))
        self._readings.extend(readings)
        self._lines.extend(block.lines)
        self.count += len(block.cells)

    @property
    def lines(self) -> NDArray[np.int32]:
        return self._lines.array()

    def take_dates(self) -> DateColumn:
        readings, self._readings = self._readings.array(), _Growing(READING)
        return DateColumn(self._table, self._date_column, readings, self.lines)

    def take_values(self, column: int, mark: str) -> Prices:
        return self._values.pop(column)[mark].array()

    def dropped(self) -> list[str]:
        """A warning for a few rows with numbers and no date, and an error for many."""
        if not (rows := self._strays or self._summaries):
            return []
        if self._stray_count > max(1, _UNDATED_SHARE * self.count) or not self.count:
            raise self._table.misfit(rows[0], self._date_column, "a date", hint=DATE_HINT)
        return [
            f"{self._table.place(rows[0])}: {rows[0].cell(self._date_column)[:60]!r} is not a "
            f"date. Rows dropped: {self._stray_count + len(self._summaries)}."
        ]

    def cut_short(self) -> list[str]:
        """Where most rows are short, the program that saved them leaves out empty cells."""
        if not 0 < len(self._short_lines) < self.count / 2:
            return []
        row = self._table.row_at(self._short_lines[0])
        return [
            f"{self._table.place(row)}: this row has fewer cells than the header, so it may be cut "
            f"off, or shifted. Such rows: {len(self._short_lines):,}. They were read as they are."
        ]

    def _note_short(self, block: Block) -> None:
        if self._table.separator and min(map(len, block.cells)) < (width := self._header.width):
            first = min(self._values)
            rows = zip(block.lines, block.cells, strict=True)
            self._short_lines += [line for line, cells in rows if first < len(cells) < width]

    def _note_undated(self, rows: Iterable[Row]) -> None:
        """Notes, footers and the header again are left out silently."""
        main = self._header.main
        for row in rows:
            cell = row.cell(self._date_column)
            if cell == UNCALCULATED:
                raise self._table.misfit(row, self._date_column, "a date", hint=DATE_HINT)
            if any(row.cells == level.cells for level in self._header.rows):
                continue
            if (name := heading(main.cell(self._date_column))) and self._heads_a_table(row, name):
                raise self._table.error(
                    "another table starts here, with other columns.",
                    hint="Give each table a file or a sheet of its own.",
                    row=row,
                )
            if not any(looks_like_number(row.cell(column)) for column in self._values):
                continue
            if heading(cell).isalpha() and len(self._summaries) < 10:
                # Such as Total or Average.
                self._summaries.append(row)
            else:
                self._strays = self._strays or [row]
                self._stray_count += 1

    def _heads_a_table(self, row: Row, date_heading: str) -> bool:
        is_heading = date_heading in map(heading, row.cells) and len(row.cells) > 1
        return is_heading and not any(map(looks_like_date, row.cells))

    def _require_width(self, block: Block) -> None:
        if block.width > (width := self._header.width):
            wide = (block.row(i) for i, cells in enumerate(block.cells) if any(cells[width:]))
            self._table.require_width(wide, width, saved_width=self._header.main.saved_width)

    def _add_signs(self, column: int, amounts: Amounts, size: int) -> None:
        if amounts.signs and column not in self.signs:
            self.signs[column] = Labels()
            self.signs[column].extend([""] * self.count)
        if column in self.signs:
            self.signs[column].extend(amounts.signs or [""] * size)


def read_rows(layout: PriceLayout) -> tuple[list[DatedRows], str]:
    """One for each column of dates, and the file's decimal mark."""
    header = layout.header
    numbers = NumberReader(header.table)
    used = dict.fromkeys(header.dates_for(listing.adjusted) for listing in layout.listings)
    panels = [DatedRows(layout, column, numbers) for column in used]
    last = header.rows[-1].line
    for block in header.table.blocks():
        if block.lines[0] <= last:
            block = block.only([i for i, line in enumerate(block.lines) if line > last])
        for panel in panels:
            panel.add(block)
    return panels, numbers.mark()
