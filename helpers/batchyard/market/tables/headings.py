"""What the headings of price and portfolio files mean. Each list has the best first."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache

from batchyard.market.tables.currency_signs import split_heading
from batchyard.market.tables.rows import Row
from batchyard.market.tables.table import Table
from batchyard.reporting.wording import listed

# An index's caret or an exchange's letter. Without it, ^VOL and VO.L would spell `vol`.
_MARKED_AS_TICKER = re.compile(r"\^\w+|[A-Z]{2,3}\.[A-Z]")


@lru_cache(maxsize=2**13)
def heading(cell: str) -> str:
    """`Adj. Close* (USD)` and `adj_close` both give `adjclose`."""
    if _MARKED_AS_TICKER.fullmatch(cell):
        return cell
    return letters_of(re.sub(r"[(\[].*[)\]]", "", unicodedata.normalize("NFKC", cell)))


def letters_of(text: str) -> str:
    """And digits, in lower case and with no accents."""
    plain = unicodedata.normalize("NFKD", text).casefold()
    return "".join(character for character in plain if character.isalnum())


def words(text: str) -> tuple[str, ...]:
    return tuple(map(letters_of, text.split()))


TICKERS = words("ticker symbol tickersymbol tickers symbols tic sym symbole simbolo")
# These name the instrument only where nothing better does.
NAMES = words(
    "stock stockcode securitycode code ric instrument security secid asset variable isin wkn "
    "cusip sedol permno name company"
)
DATES = words(
    "date datetime tradedate tradingdate pricedate datadate dlycaldt asofdate dates timestamp "
    "datum data fecha dato tarih дата 日付 日期 날짜 day time"
)
CURRENCIES = words("currency ccy curr crncy currencycode wahrung devise moneda valuta waluta")
# Whole headings. A substring would also match "Previous Close".
ADJUSTED = words(
    "adjclose adjustedclose closeadj closeadjusted adjcloseprice adjustedcloseprice "
    "adjustedclosingprice adjusted adjprice adjustedprice 調整後終値"
)
CLOSES = words(
    "close closeprice closingprice closingvalue closelast pxlast closeunadj closeunadjusted "
    "unadjustedclose schlusskurs schluss zamkniecie cloture cierre chiusura fechamento "
    "slotkoers slutkurs sluttkurs kapan\u0131s закрытие 終値 收盘 收盘价 종가 settle settlement "
    "price last lastprice zuletzt dernier ultimo kurs preis prix cours precio prezzo nav "
    "prc dlyprc prccd"
)
# CRSP gives a day with no trade as the negative of the quotes' middle, and one with none as 0.
CRSP_CLOSES = words("prc dlyprc")
# What CRSP's and Compustat's closes are divided by, to adjust them for splits.
SPLIT_FACTORS = words("cfacpr dlycumfacpr ajexdi")
OTHER_FIELDS = words(
    "open high low volume vol return returns logreturn change value bid ask vwap dividends "
    "stocksplits turnover weight quantity openprice highprice lowprice prevclose previousclose "
    "pxopen pxhigh pxlow pxvolume permno ret retx shrout cfacpr"
)
# Alpha Vantage numbers its headings, and a table copied from Yahoo has their tooltips.
_DECORATION = re.compile(r"^\d\. |\s*(Adjusted close|Close) price adjusted for .*")
_SYMBOL = re.compile(
    r"[A-Z0-9^][A-Z0-9.=^&_/: -]{0,29}( (Equity|Index|Curncy|Comdty))?"
    r"|(?i:\^?[a-z]{1,5}([.=-][a-z]{1,3})?|[0-9]+\.[a-z]{1,2})"
)


def is_symbol(text: str) -> bool:
    """Whether it has the look of a ticker, and not of a word or a sentence."""
    return _SYMBOL.fullmatch(text) is not None


def may_be_ticker(cell: str) -> bool:
    """For a heading that is a known word. LOW, NAV, SYM and DAY are listed stocks too."""
    return cell.isupper() and cell.isalpha() and len(cell) <= 4 and cell != "DATE"


@lru_cache(maxsize=2**13)
def field_of(cell: str) -> str:
    """Unlike `heading`, it drops only a currency, so `Close (previous)` is not `close`."""
    if _MARKED_AS_TICKER.fullmatch(cell):
        return cell
    return letters_of(split_heading(_DECORATION.sub("", cell))[0])


def column_named(
    table: Table,
    header: Row,
    names: Iterable[str],
    among: Iterable[int] | None = None,
    *,
    key: Callable[[str], str] = heading,
) -> int | None:
    """The column under the first of `names` that the header has."""
    headed: dict[str, list[int]] = {}
    for column in range(len(header.cells)) if among is None else among:
        headed.setdefault(key(header.cell(column)), []).append(column)
    for name in names:
        matches = headed.get(name, [])
        # `Close %` may stand beside `Close`.
        matches = [column for column in matches if "%" not in header.cell(column)] or matches
        if len(matches) > 1:
            problem = f"{len(matches)} columns are headed {header.cell(matches[0])!r}."
            raise table.error(problem, hint="Keep one of them.", row=header)
        if matches:
            return matches[0]
    return None


def headings_of(row: Row) -> str:
    """For a message."""
    return listed([cell[:40] for cell in row.cells if cell], 20)
