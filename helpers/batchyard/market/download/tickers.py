"""Lists of Yahoo's symbols: typed on the command line, in a file, or the default."""

import re
from collections.abc import Iterable
from pathlib import Path

from batchyard.market.tables.headings import TICKERS, column_named
from batchyard.market.tables.rows import Row
from batchyard.market.tables.table import Table, read_table, ticker_of
from batchyard_jobs.errors import InputError

# Large US stocks from all eleven sectors, each traded under this symbol since before 2020.
LIQUID_STOCKS = (
    *("AAPL", "MSFT", "NVDA", "AVGO", "ORCL", "CSCO", "ADBE", "TXN"),
    *("GOOGL", "NFLX", "DIS", "VZ"),
    *("AMZN", "TSLA", "HD", "MCD", "NKE"),
    *("WMT", "PG", "KO", "PEP", "COST"),
    *("JPM", "BAC", "GS", "V", "MA", "BRK-B"),
    *("JNJ", "UNH", "LLY", "MRK", "PFE", "TMO"),
    *("CAT", "BA", "UNP", "DE", "LMT"),
    *("XOM", "CVX", "COP"),
    *("LIN", "SHW", "FCX"),
    *("NEE", "DUK", "SO"),
    *("PLD", "AMT"),
)
# Such as BRK-B, 7203.T, M&M.NS, ^GSPC and EURUSD=X. Each becomes part of a URL.
_SYMBOL = re.compile(r"\^?[A-Z0-9][A-Z0-9.=&^_+-]{0,31}")
_ISIN = re.compile(r"[A-Z]{2}[A-Z0-9]{9}[0-9]")
# But a spreadsheet's error, such as #N/A or #REF!, stands for a ticker that was lost.
_COMMENT = re.compile(r"#(?!N/A$|[A-Z/0]+[!?]$).*", re.DOTALL)
_FILE_NAME = re.compile(r".*\.(csv|tsv|txt|xlsx?|ods)", re.IGNORECASE)
# Each could be a symbol too, and SYM and TIC are.
_DOUBTFUL_HEADINGS = ("sym", "tic", "stock", "stocks", "code", "ric")
_HINT = "Write symbols as Yahoo does, such as AAPL, BRK-B, 7203.T or EURUSD=X."


def why_not_a_symbol(ticker: str) -> str | None:
    if _ISIN.fullmatch(ticker):
        # yfinance would search for it, and pick one of its listings without a word.
        return "an ISIN, which names no one listing"
    return None if _SYMBOL.fullmatch(ticker) else "not a Yahoo symbol"


def tickers_typed(values: Iterable[str]) -> list[str]:
    """Each value is symbols with commas or spaces between them, or the name of a ticker file."""
    tickers = []
    for value in values:
        if _FILE_NAME.fullmatch(value):
            tickers += read_tickers(Path(value))
            continue
        for word in value.replace(",", " ").split():
            if problem := why_not_a_symbol(ticker_of(word)):
                raise InputError(f"{word!r} is {problem}.", hint=_HINT)
            tickers.append(ticker_of(word))
    if not tickers:
        raise InputError("The list of tickers is empty.", hint=_HINT)
    return list(dict.fromkeys(tickers))


def read_tickers(path: Path) -> list[str]:
    """One symbol on each line, all on one line, or a table's `ticker` or `symbol` column."""
    table = read_table(path)
    tickers = []
    for row, cell in _cells(table):
        if not (ticker := ticker_of(_COMMENT.sub("", cell))):
            continue
        if problem := why_not_a_symbol(ticker):
            hint = f"{_HINT} Start a comment with #."
            raise table.error(f"{cell[:40]!r} is {problem}.", hint=hint, row=row)
        tickers.append(ticker)
    if not tickers:
        raise table.error("it has no tickers.", hint="Put one symbol on each line.")
    return list(dict.fromkeys(tickers))


def _cells(table: Table) -> list[tuple[Row, str]]:
    rows = [row for row in table.rows if not _COMMENT.match(row.cells[0])]
    if found := _header(table):
        header, column = found
        _refuse_symbols_above(table, header, rows)
        body = [row for row in rows if row.line > header.line and row.cells != header.cells]
        table.require_width(body, len(header.cells), saved_width=header.saved_width)
        return [(row, row.cell(column)) for row in body]
    lines = [(row, _before_comment(row)) for row in rows]
    if len(lines) == 1:
        [(row, cells)] = lines
        return [(row, word) for cell in cells for word in cell.split()]
    for row, cells in lines:
        if len(cells) > 1:
            raise table.error(
                "there are several columns, and none is headed ticker or symbol.",
                hint="Add a header, or put one symbol on each line.",
                row=row,
            )
    return [(row, cell) for row, cells in lines for cell in cells]


def _header(table: Table) -> tuple[Row, int] | None:
    """And its column of tickers. A word that may be a symbol is a heading only at the very top."""
    certain = [name for name in TICKERS if name not in _DOUBTFUL_HEADINGS]
    for row in table.top:
        if (column := column_named(table, row, certain)) is not None:
            return row, column
    first, *below = table.top
    column = column_named(table, first, _DOUBTFUL_HEADINGS)
    if column is None or not below:
        return None
    # Alone on its line, it must also be spelt unlike what follows.
    word, following = first.cell(column), below[0].cell(column)
    is_heading = not word.isupper() and not (word.islower() and following.islower())
    return (first, column) if is_heading or len(_before_comment(first)) > 1 else None


def _refuse_symbols_above(table: Table, header: Row, rows: list[Row]) -> None:
    """In a single column, what looks like a title may be the start of the list."""
    for row in rows:
        if row.line < header.line and len(header.cells) == 1 and _SYMBOL.fullmatch(row.cells[0]):
            raise table.error(
                f"{row.cells[0]!r} may be a symbol, but is above the heading {header.cells[0]!r}.",
                hint="Put the heading first, or remove it.",
                row=row,
            )


def _before_comment(row: Row) -> list[str]:
    """A comment may have separators in it."""
    text = _COMMENT.sub("", "\n".join(row.cells))
    return [cell for cell in text.split("\n") if cell.strip()]
