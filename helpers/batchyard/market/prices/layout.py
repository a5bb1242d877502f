"""Which columns of a price file hold the dates, the tickers, the closes and the currency."""

import re
from dataclasses import dataclass, field, replace

from batchyard.market.prices import wide_layout
from batchyard.market.prices.header import Header, find_header
from batchyard.market.tables.currency_signs import is_sign, sign_written, split_heading
from batchyard.market.tables.headings import (
    ADJUSTED,
    CLOSES,
    CURRENCIES,
    NAMES,
    OTHER_FIELDS,
    SPLIT_FACTORS,
    TICKERS,
    column_named,
    field_of,
    heading,
    is_symbol,
    letters_of,
    may_be_ticker,
)
from batchyard.market.tables.rows import Row
from batchyard.market.tables.table import Table, ticker_of

_FIELDS = {*ADJUSTED, *CLOSES, *OTHER_FIELDS}
# In PREV_CLOSE, the first word is no ticker.
_QUALIFIERS = ("prev", "previous", "prior", "adj", "spread", "total", "avg", "average")


@dataclass(frozen=True)
class Columns:
    """The headings that the user names. None leaves the choice to the reader."""

    date: str | None = None
    price: str | None = None


ANY_COLUMNS = Columns()


@dataclass(frozen=True)
class Listing:
    """The columns of one ticker, or of every ticker of a long file."""

    # None if no heading names it.
    ticker: str | None
    # For returns, and for valuing shares.
    adjusted: int
    raw: int
    adjusted_heading: str
    raw_heading: str
    # What the header says of the currency.
    signs: tuple[str, ...] = ()
    # Holds what `adjusted` is still to be divided by.
    factor: int | None = None


@dataclass(frozen=True)
class PriceLayout:
    header: Header
    listings: list[Listing]
    ticker_column: int | None = None
    warnings: list[str] = field(default_factory=list)


def find_layout(table: Table, columns: Columns = ANY_COLUMNS) -> PriceLayout:
    header = find_header(table, columns.date)
    layout = _Finder(header, columns.price).layout()
    listings = [replace(it, signs=it.signs + _signs_above(header, it)) for it in layout.listings]
    return replace(layout, listings=listings)


class _Finder:
    def __init__(self, header: Header, price_heading: str | None) -> None:
        self._header, self._table, self._price_heading = header, header.table, price_heading
        self._columns = header.columns
        self._wanted = "of closes" if price_heading is None else f"headed {price_heading!r}"

    def layout(self) -> PriceLayout:
        header = self._header
        fields = next((row for row in header.levels if self._closes_in(row)), None)
        if fields is None and self._price_heading is not None:
            raise header.no_closes(header.main, self._wanted)
        if fields is None:
            return self._compound() or self._wide()
        ticker_column = column_named(self._table, fields, TICKERS, self._columns)
        if ticker_column is None and (tickers := self._ticker_row(fields)):
            names = header.spread(tickers)
            used = [c for c in self._columns if names.cell(c) and tickers.cell(c) + fields.cell(c)]
            if used:
                return self._grouped(names, header.spread(fields), used)
        if ticker_column is None:
            filled = [column for column in self._columns if any(header.sample(column))]
            ticker_column = column_named(self._table, fields, NAMES, filled)
        listing, warnings = self._listing(None, fields, self._columns), []
        if self._price_heading is None and (symbols := self._symbols_beside(fields)):
            warnings.append(
                f"{self._table.place()}: took {listing.adjusted_heading} for the closes, and not "
                f"for a ticker, so left out {symbols[0]}."
            )
        return PriceLayout(header, [listing], ticker_column, warnings)

    def _closes_in(self, row: Row) -> list[int]:
        return [column for column in self._columns if self._is_close(row.cell(column), row)]

    def _is_close(self, cell: str, row: Row) -> bool:
        if self._price_heading is not None:
            return bool(cell) and letters_of(cell) == letters_of(self._price_heading)
        name = field_of(cell)
        if name == "value":
            others = {heading(row.cell(column)) for column in self._columns} - {"", "value"}
            return row == self._header.main and others <= {*TICKERS, *NAMES, *CURRENCIES}
        if name not in ADJUSTED and name not in CLOSES:
            return False
        return not may_be_ticker(cell) or len(self._symbols_beside(row)) < 2

    def _symbols_beside(self, row: Row) -> list[str]:
        """The headings that look like tickers, unless as many of them name fields."""
        names = [row.cell(c) for c in self._columns if not wide_layout.holds_text(self._header, c)]
        fields = [name for name in names if field_of(name) in _FIELDS]
        symbols = [n for n in names if n.isupper() and is_symbol(n) and n not in fields]
        return symbols if all(map(may_be_ticker, fields)) and len(symbols) >= len(fields) else []

    def _ticker_row(self, fields: Row) -> Row | None:
        """The other level of a header of two."""
        header = self._header
        for row in reversed(header.rows):
            if row != fields and len(row.cells) > 1 and header.lists_tickers(row):
                return row
        spread = header.spread(fields)
        filled = [c for c in self._closes_in(spread) if fields.cell(c) or any(header.sample(c))]
        closes_repeat = len({field_of(spread.cell(column)) for column in filled}) < len(filled)
        for row in header.levels:
            # Beside dates of its own, a ticker may stand above those.
            is_spread = len(header.date_columns) > 1
            names = set(map((header.spread(row) if is_spread else row).cell, self._columns))
            if row == fields or names == {""} or wide_layout.names_fields(header, row):
                continue
            if closes_repeat and all(map(is_symbol, names - {""})):
                return row
            is_one = len(names) == 1 and all(n.isupper() and not is_sign(n) for n in names)
            if is_one and (len(self._columns) > 1 or not row.cell(0) or row == header.main):
                return row
        return None

    def _grouped(self, tickers: Row, fields: Row, columns: list[int]) -> PriceLayout:
        columns_of: dict[str, list[int]] = {}
        for column in columns:
            columns_of.setdefault(self._table.ticker_in(tickers, column), []).append(column)
        listings = [self._listing(ticker, fields, among) for ticker, among in columns_of.items()]
        return PriceLayout(self._header, listings)

    def _compound(self) -> PriceLayout | None:
        """Headings such as AAPL.Close and Close_AAPL."""
        main = self._header.main
        columns = [
            column
            for column in self._columns
            if main.cell(column) and not wide_layout.holds_text(self._header, column)
        ]
        tickers, fields = [""] * len(main.cells), [""] * len(main.cells)
        for column in columns:
            if (parts := _ticker_and_field(main.cell(column))) is None:
                return None
            tickers[column], fields[column] = parts
        if not columns:
            return None
        return self._grouped(Row(main.line, tickers), Row(main.line, fields), columns)

    def _listing(self, ticker: str | None, fields: Row, among: list[int]) -> Listing:
        table, raw = self._table, None
        if self._price_heading is None:
            adjusted = column_named(table, fields, ADJUSTED, among, key=field_of)
            closes = CLOSES if adjusted is not None else (*CLOSES, "value")
            raw = column_named(table, fields, closes, among, key=field_of)
        else:
            wanted = [letters_of(self._price_heading)]
            adjusted = column_named(table, fields, wanted, among, key=letters_of)
            if adjusted is not None and field_of(fields.cell(adjusted)) in ADJUSTED:
                raw = column_named(table, fields, CLOSES, among, key=field_of)
        if not (found := [column for column in (adjusted, raw) if column is not None]):
            raise self._header.no_closes(fields, f"{self._wanted} for {ticker}")
        first, last = fields.cell(found[0]), fields.cell(found[-1])
        signs = split_heading(first)[1], split_heading(last)[1]
        factor = column_named(table, fields, SPLIT_FACTORS, among)
        is_raw = field_of(first) not in ADJUSTED
        return Listing(ticker, found[0], found[-1], first, last, signs, factor if is_raw else None)

    def _wide(self) -> PriceLayout:
        row = wide_layout.ticker_row(self._header)
        columns, warnings = wide_layout.ticker_columns(self._header, row)
        found: dict[str, Listing] = {}
        for column in columns:
            cell, ticker, sign = row.cell(column), self._table.ticker_in(row, column), ""
            # With no brackets it is part of the name, as in BTC USD.
            if cell.endswith((")", "]")):
                name, sign = split_heading(cell)
                ticker = ticker_of(name)
            if ticker in found:
                problem = f"two columns are headed {cell}."
                raise self._table.error(problem, hint="Keep one of them.", row=row)
            found[ticker] = Listing(ticker, column, column, cell, cell, (sign,))
        return PriceLayout(self._header, list(found.values()), warnings=warnings)


def _signs_above(header: Header, listing: Listing) -> tuple[str, ...]:
    """From a row of units, or from a line such as `Currency in USD`."""
    signs = []
    for row in header.rows:
        cell = row.cell(listing.adjusted).strip("()[]")
        if row is header.main or cell in (listing.adjusted_heading, listing.ticker):
            continue
        if len(row.cells) < 4 and (
            line := re.fullmatch(r"(?i)currency(?: in|:)? +(\S+)", " ".join(row.cells).strip())
        ):
            signs.append(sign_written(line[1]) or "")
        elif is_sign(cell) and row in header.levels:
            signs.append(cell)
    return tuple(signs)


def _ticker_and_field(cell: str) -> tuple[str, str] | None:
    text = re.sub(r"^\('(.*)', '(.*)'\)$", r"\1 \2", cell)
    splits = [(text[: at.start()], text[at.end() :]) for at in re.finditer(r"[ ._-]+", text)]
    fitting = [
        (ticker, name)
        for left, right in splits
        for ticker, name in ((left, right), (right, left))
        if letters_of(name) in _FIELDS and is_symbol(ticker) and heading(ticker) not in _QUALIFIERS
    ]
    return min(fitting, key=lambda pair: len(pair[0]), default=None)
