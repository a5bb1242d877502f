"""Price files, and folders of them, as series of daily closes."""

import os
import re
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import groupby
from pathlib import Path

from batchyard.market.portfolios.reading import holds_portfolio
from batchyard.market.prices.folders import files_at, is_price_file, unread_warnings
from batchyard.market.prices.header import NoDatesError, NotPricesError
from batchyard.market.prices.joining import joined, without_outdated
from batchyard.market.prices.layout import ANY_COLUMNS, Columns, PriceLayout, find_layout
from batchyard.market.prices.splitting import series_of
from batchyard.market.prices.stored import (
    AS_IMPORTED,
    PriceRecord,
    read_record,
    record_name,
    ticker_in,
)
from batchyard.market.series import Series
from batchyard.market.tables.currency_signs import may_mean
from batchyard.market.tables.table import Table, read_tables, ticker_of
from batchyard_jobs.errors import InputError
from batchyard_jobs.store import Store

_GENERAL_SHEET = re.compile(
    r"(?i)(sheet|tabelle|feuil|hoja|foglio|blad|planilha|arkusz|лист) ?\d*|(19|20)\d\d"
    r"|data|prices?|history|export"
)


def read_prices(
    paths: Iterable[Path | Table],
    *,
    portfolio: Path | None = None,
    columns: Columns = ANY_COLUMNS,
    ticker: str | None = None,
) -> dict[str, Series]:
    """The series in these files and folders. The `portfolio` file may lie among them.

    `ticker` takes the place of a file's name, where the file names no ticker.
    """
    files: dict[str, Path] = {}
    warnings: list[str] = []
    parts = []
    for path in paths:
        if isinstance(path, Table):
            parts += _file_series([path], columns, ticker)
            continue
        listed, unread = files_at(path)
        files |= {os.path.realpath(file): file for file in listed}
        warnings += unread
    book = os.path.realpath(portfolio) if portfolio else None
    for real_path, file in files.items():
        tables = read_tables(file)
        if real_path == book and len(files) + len(tables) > 2:
            tables = [table for table in tables if not holds_portfolio(table)]
            try:
                parts += _file_series(tables, columns, ticker)
            except NoDatesError:
                continue
        else:
            parts += _recorded(_file_series(tables, columns, ticker), file, rename=ticker is None)
    if portfolio and not parts:
        raise InputError(
            f"{portfolio} holds the portfolio, and no sheet of prices.",
            hint="Give `prices=` the files with the daily closes.",
        )
    return _combined(parts, warnings)


def stored_prices(store: Store, *, columns: Columns = ANY_COLUMNS) -> dict[str, Series]:
    """The series in the price files at the top of a store. Empty if it has no tables at all."""
    names = store.names()
    present, parts, warnings = set(names), [], unread_warnings(store.locate(), names)
    for name in filter(is_price_file, names):
        file = Path(store.locate(name))
        found = _file_series(read_tables(file), columns)
        parts += _recorded(found, file) if record_name(name) in present else found
    if warnings and not parts:
        raise InputError(f"{store.locate()} has no CSV files or workbooks.", hint=warnings[0])
    return _combined(parts, warnings)


def series_by_ticker(tables: Iterable[Table], columns: Columns = ANY_COLUMNS) -> dict[str, Series]:
    by_file = groupby(tables, key=lambda table: table.source)
    return _combined([s for _, sheets in by_file for s in _file_series(list(sheets), columns)], [])


def set_currency(series: Series, currency: str, *, said_by: str) -> None:
    """What the file says must agree."""
    if (own := series.currency or series.sign) and not may_mean(own, currency):
        raise InputError(
            f"{series.sources[0]} gives {series.ticker} in {own}, and {said_by} says {currency}.",
            hint="Correct the one that is wrong. GBp is pence, and GBP is pounds.",
        )
    series.currency, series.sign = currency, ""


def _file_series(tables: list[Table], columns: Columns, ticker: str | None = None) -> list[Series]:
    """Sheets with no dates are passed over, and those with other data are named in a warning."""
    layouts: list[PriceLayout] = []
    others: list[InputError] = []
    for table in tables:
        try:
            layouts.append(find_layout(table, columns))
        except (NoDatesError, NotPricesError) as error:
            others.append(error)
    found = []
    for layout in layouts:
        try:
            found += series_of(layout, ticker or _own_name(layout.header.table, len(layouts)))
        except NotPricesError as error:
            others.append(error)
    left_out = [error for error in others if isinstance(error, NotPricesError)]
    if others and not found:
        raise (left_out or others)[0]
    for series in found:
        series.warnings += [f"{error.message} That sheet was left out." for error in left_out]
    return found


def _own_name(table: Table, price_sheets: int) -> str:
    sheet = table.sheet
    if sheet and not _GENERAL_SHEET.fullmatch(sheet):
        is_ticker = sheet == sheet.upper() and " " not in sheet
        if price_sheets > 1 or is_ticker:
            return ticker_of(sheet)
    return ticker_of(ticker_in(table.source))


def _recorded(found: list[Series], file: Path, *, rename: bool = True) -> list[Series]:
    """With what the record beside the file says, if there is one."""
    if (record := read_record(Store(file.parent), file.name)) is None:
        return found
    where = Store(file.parent).locate(record_name(file.name))
    for series in found:
        if rename and not series.named_in_file:
            series.ticker = ticker_of(record.ticker)
        if record.currency:
            set_currency(series, record.currency, said_by=where)
        if record.adjustment != AS_IMPORTED and series.column == series.raw_column:
            series.adjusted_on = _stored_on(record, where)
    return found


def _stored_on(record: PriceRecord, where: str) -> date:
    try:
        return date.fromisoformat(record.stored_on)
    except ValueError as error:
        raise InputError(
            f"{where} has {record.stored_on!r} for a date.",
            hint="Restore the file, or move it away.",
        ) from error


def _combined(parts: list[Series], warnings: list[str]) -> dict[str, Series]:
    combined: dict[str, Series] = {}
    for part in without_outdated(parts):
        whole = combined.get(part.ticker)
        combined[part.ticker] = joined(whole, part) if whole else part
    currencies = sorted({series.currency for series in combined.values() if series.currency})
    signs = sorted({series.sign for series in combined.values() if series.sign})
    for series in combined.values():
        series.warnings = list(dict.fromkeys([*series.warnings, *warnings]))
        if series.sign and (other := list(_other_than(series.sign, currencies + signs))):
            series.warnings.append(
                f"{series.ticker}: its prices are in {series.sign}, which names no one currency, "
                f"and others are in {', '.join(other)}. Give its file a currency column."
            )
    return combined


def _other_than(sign: str, currencies: list[str]) -> Iterator[str]:
    return (each for each in currencies if each != sign and not may_mean(sign, each))
