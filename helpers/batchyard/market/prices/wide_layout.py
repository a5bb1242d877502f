"""Headings that are tickers, and how to tell them from one ticker's open, high, low and close."""

import re
from itertools import pairwise

from batchyard.market.prices.header import Header
from batchyard.market.tables.currency_signs import split_heading
from batchyard.market.tables.headings import (
    OTHER_FIELDS,
    TICKERS,
    field_of,
    heading,
    is_symbol,
    may_be_ticker,
)
from batchyard.market.tables.numbers import is_missing, looks_like_number
from batchyard.market.tables.rows import UNCALCULATED, Row

_NOT_TICKERS = re.compile(
    r"notes?|comments?|remarks?|total|sum|mean|average|index|id|row|(week)?day|week|month|year"
    r"|unnamed\d*"
)
_ENGLISH = ("", "date", "dates", "datetime", *TICKERS)
_FEWEST_BARS = 8
_MOST_BAR_COLUMNS = 15


def ticker_row(header: Header) -> Row:
    rows = [*filter(header.lists_tickers, header.levels), *header.levels]
    rows = [row for row in rows if any(map(row.cell, header.columns))]
    for row in rows:
        is_long = any(
            heading(row.cell(column)) in TICKERS and not header.heads_prices(row, column)
            for column in header.columns
        )
        if is_long or names_fields(header, row):
            raise header.no_closes(row)
    if not rows:
        raise header.no_closes(header.main)
    return rows[0]


def ticker_columns(header: Header, row: Row) -> tuple[list[int], list[str]]:
    """And warnings. Headings that are words count only in English, where fields are known."""
    kept, words, left_out = [], [], []
    for column in header.columns:
        name = split_heading(row.cell(column))[0]
        if column == header.currency_column or holds_text(header, column):
            continue
        if name and (name.isupper() or not _NOT_TICKERS.fullmatch(heading(name))):
            kept.append(column)
            words += [] if is_symbol(name) else [name]
        elif column > header.date_column and any(header.sample(column)):
            left_out.append(name or f"column {column + 1}")
    is_english = heading(row.cell(header.date_column)) in _ENGLISH
    if not kept or (words and not is_english) or _has_bars(header, kept):
        raise header.no_closes(row)
    place, warnings = header.table.place(), []
    if words:
        warnings.append(
            f"{place}: took headings such as {words[0][:40]!r} for tickers. If the file has one "
            "ticker's prices, name the closes with `columns.price=`."
        )
    if left_out:
        warnings.append(f"{place}: left out numbers that no ticker heads: {', '.join(left_out)}.")
    return kept, warnings


def names_fields(header: Header, row: Row) -> bool:
    """LOW and OPEN are tickers too, so a few such headings among others do not count."""
    names = list(filter(None, map(row.cell, header.columns)))
    fields = [name for name in names if field_of(name) in OTHER_FIELDS]
    if all(map(may_be_ticker, fields)):
        return len(fields) > max(2, len(names) / 2)
    return True


def holds_text(header: Header, column: int) -> bool:
    """Remarks, and not prices that cannot be read, which must be refused."""
    found = False
    for cell in header.sample(column):
        if cell == UNCALCULATED or looks_like_number(cell.rstrip("%")):
            return False
        found = found or not is_missing(cell)
    name = header.main.cell(column)
    return found and not (name.isupper() and any(map(str.isdigit, "".join(header.sample(column)))))


def _has_bars(header: Header, columns: list[int]) -> bool:
    """In any language: of four columns one is always the highest, one is always the lowest, and
    the other two keep changing places."""
    for start in range(len(columns) - 3 if len(columns) <= _MOST_BAR_COLUMNS else 0):
        rows = zip(*map(header.sample, columns[start : start + 4]), strict=True)
        bars = [list(map(_roughly, row)) for row in rows if all(map(looks_like_number, row))]
        highs = {c for c in range(4) if all(bar[c] == max(bar) for bar in bars)}
        lows = {c for c in range(4) if all(bar[c] == min(bar) for bar in bars)}
        if len(bars) >= _FEWEST_BARS and len(highs) == len(lows) == len(highs - lows) == 1:
            one, other = set(range(4)) - highs - lows
            swaps = sum(a != b for a, b in pairwise(bar[one] > bar[other] for bar in bars))
            if swaps > len(bars) / 4:
                return True
    return False


def _roughly(cell: str) -> float:
    """Good enough to order the numbers of one row, before the decimal mark is known."""
    whole, _, fraction = re.sub(r"[^0-9.,]", "", cell).replace(",", ".").rpartition(".")
    return float(f"0{whole.replace('.', '')}.{fraction}" if whole else f"0{fraction}")
