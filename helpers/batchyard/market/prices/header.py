"""Where a price file's header is, among titles and notes, and which column holds the dates."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from batchyard.market.tables.currency_signs import is_sign
from batchyard.market.tables.dates import looks_like_date, may_be_date
from batchyard.market.tables.headings import (
    CURRENCIES,
    DATES,
    TICKERS,
    column_named,
    heading,
    headings_of,
    letters_of,
    may_be_ticker,
)
from batchyard.market.tables.numbers import is_missing, looks_like_number
from batchyard.market.tables.rows import Row
from batchyard.market.tables.table import Table
from batchyard_jobs.errors import InputError

LAYOUT_HINT = (
    "Give a Date column, and either a Close column or one column for each ticker. "
    "`columns.date=` and `columns.price=` name columns with other headings."
)
# Besides the main row, on either side of it.
_OTHER_LEVELS = 2
# Between a heading and its first date there may be units, tickers and a row for today.
_ROWS_TO_A_DATE = 8
# Dates lie to the left, and a wide file has thousands of cells that are none.
_CELLS_SEARCHED = 30


class NoDatesError(InputError):
    """The table has no column of dates, as with a workbook's sheet of notes."""


class NotPricesError(InputError):
    """The table has dates, and something other than prices beside them."""


@dataclass(frozen=True)
class Header:
    table: Table
    # The row with the dates' heading.
    main: Row
    # All the rows before the first prices, with `main`.
    rows: list[Row]
    date_column: int

    @cached_property
    def levels(self) -> list[Row]:
        """The rows that may head columns, nearest to `main` first."""
        at = self.rows.index(self.main)
        return [self.main, *self.rows[at + 1 :], *reversed(self.rows[:at][-_OTHER_LEVELS:])]

    @cached_property
    def width(self) -> int:
        return max(len(row.cells) for row in self.levels)

    @cached_property
    def date_columns(self) -> list[int]:
        """Terminals export each ticker beside a column of dates of its own."""
        name = heading(self.main.cell(self.date_column))
        return [self.date_column] + [
            column
            for column in range(self.date_column + 1, self.width)
            if heading(self.main.cell(column)).rstrip("0123456789") == name
            and any(map(may_be_date if name else looks_like_date, self.sample(column)))
        ]

    @cached_property
    def columns(self) -> list[int]:
        """Those with no dates. pandas may put the levels' labels above its row numbers."""
        labelled = [row for row in self.levels[1:] if self.lists_tickers(row)]
        first = self.date_column if labelled and not labelled[0].cell(self.date_column) else 0
        return [column for column in range(first, self.width) if column not in self.date_columns]

    @cached_property
    def currency_column(self) -> int | None:
        among = [column for column in self.columns if not self.heads_prices(self.main, column)]
        return column_named(self.table, self.main, CURRENCIES, among)

    def heads_prices(self, row: Row, column: int) -> bool:
        """Whether a heading such as SYM or CURR is a ticker, by what stands below it."""
        return may_be_ticker(row.cell(column)) and all(
            is_missing(cell) or looks_like_number(cell)
            for cell in self.sample(column)
            if cell != row.cell(column)
        )

    def sample(self, column: int) -> Iterator[str]:
        """The column's first cells."""
        return (row.cell(column) for row in self.table.top[len(self.rows) :])

    def dates_for(self, column: int) -> int:
        return max((c for c in self.date_columns if c < column), default=self.date_column)

    def lists_tickers(self, row: Row) -> bool:
        """Whether the row starts with a label that says so, as yfinance's `Ticker` does."""
        first = next(column for column, cell in enumerate(row.cells) if cell)
        return first <= self.date_column and heading(row.cell(first)) in TICKERS

    def spread(self, row: Row) -> Row:
        """With each heading also in the empty cells after it, as when cells were merged."""
        cells = [row.cell(column) for column in range(self.width)]
        if row == self.main or self.lists_tickers(row):
            cells[: self.date_column + 1] = [""] * (self.date_column + 1)
        for column in range(1, self.width):
            cells[column] = cells[column] or cells[column - 1]
        return row._replace(cells=cells)

    def no_closes(self, row: Row, what: str = "of closes") -> InputError:
        problem = f"it has no column {what} among: {headings_of(row)}."
        return self.table.error(problem, hint=LAYOUT_HINT, row=row, kind=NotPricesError)


def find_header(table: Table, date_heading: str | None) -> Header:
    top = table.top
    if date_heading is None:
        headed = _headed(top, DATES)
    elif not (headed := _headed(top, (letters_of(date_heading),), exactly=True)):
        widest = max(top, key=lambda row: len(row.cells))
        raise table.error(
            f"no column is headed {date_heading!r}. There are: {headings_of(widest)}.",
            hint="Check `columns.date=`.",
            kind=NoDatesError,
        )
    for index, column in headed:
        below = top[index + 1 :][:_ROWS_TO_A_DATE]
        # A price of 45363 is a date too, in a spreadsheet.
        in_doubt = date_heading is None and may_be_ticker(top[index].cell(column))
        is_date = may_be_date
        if in_doubt and any(_date_in(row) is not None for row in below):
            is_date = looks_like_date
        if any(is_date(row.cell(column)) for row in below):
            return _with_levels_below(table, index, column)
    if date_heading is None and (header := _by_content(table)):
        return header
    if headed:
        # With no rows, or with dates in a form that is not known. Reading them says which.
        return _with_levels_below(table, *headed[0])
    if all(len(row.cells) == 1 for row in top):
        hint = "Separate the cells with commas, semicolons or tabs, and do not quote whole lines."
        raise table.error("it has only one column.", hint=hint, kind=NoDatesError)
    problem = "it has no column of dates with prices beside them."
    raise table.error(problem, hint=LAYOUT_HINT, kind=NoDatesError)


def _headed(
    top: list[Row], names: tuple[str, ...], *, exactly: bool = False
) -> list[tuple[int, int]]:
    """The index of the row, and the column, of each such heading that is above the data."""
    found = []
    key = letters_of if exactly else heading
    for index, row in enumerate(top):
        if _date_in(row) is None:
            cells = [(names.index(k), c) for c, k in enumerate(map(key, row.cells)) if k in names]
            found += [(index, column) for _, column in sorted(cells)]
        elif _starts_data(top, index) and index + 1 < len(top) and _starts_data(top, index + 1):
            break
    return found


def _by_content(table: Table) -> Header | None:
    top = table.top
    index = next((index for index in range(len(top)) if _starts_data(top, index)), None)
    if index is None:
        for row in top:
            if sum(map(looks_like_date, row.cells[:_CELLS_SEARCHED])) > 2:
                raise table.error(
                    "its dates run across the columns.",
                    hint="Transpose it, so that each date has a row.",
                    row=row,
                )
        return None
    column = _date_in(top[index])
    above = [at for at in range(index) if len(top[at].cells) > 1 and _date_in(top[at]) is None]
    if not above or column is None:
        raise table.error("it has no header row.", hint=LAYOUT_HINT, row=top[index])
    # Units and today's unfinished row may come between the headings and the first date.
    worded = [at for at in above[-_OTHER_LEVELS - 1 :] if _names_columns(top[at], column)]
    return _with_levels_below(table, (worded or above)[-1], column)


def _names_columns(row: Row, date_column: int) -> bool:
    label = row.cell(date_column)
    if any(map(str.isdigit, label)) and any(map(looks_like_number, row.cells)):
        return False
    return any(letters_of(cell) and not is_sign(cell) for cell in row.cells)


def _starts_data(top: list[Row], index: int) -> bool:
    return _date_in(top[index]) is not None and any(map(looks_like_number, top[index].cells))


def _date_in(row: Row) -> int | None:
    cells = row.cells[:_CELLS_SEARCHED]
    return next((column for column, cell in enumerate(cells) if looks_like_date(cell)), None)


def _with_levels_below(table: Table, index: int, column: int) -> Header:
    top, end = table.top, index + 1
    for row in top[end:][:_OTHER_LEVELS]:
        is_tickers = heading(row.cell(0)) in TICKERS
        if may_be_date(row.cell(column)) or (
            not is_tickers and any(map(looks_like_number, row.cells))
        ):
            break
        end += 1
    return Header(table, top[index], top[:end], column)
