"""Whether a row holds shares, cash, or something that cannot be priced as either."""

import re

from batchyard.market.portfolios.header import DESCRIPTIONS, Section
from batchyard.market.tables.numbers import is_missing
from batchyard.market.tables.rows import Row
from batchyard_jobs.errors import InputError

_TYPES = (
    "(asset|security|sec|instrument|product|investment|position)?(type|class|category|kind|typ)"
)
_TERMS = (
    "strike(price)?|expir(y|ation)(date)?|maturity(date)?|coupon(rate)?|putcall|callput|facevalue"
)
_MULTIPLIERS = "mult|(contract)?multiplier|contractsize|pointvalue"
_FUND = re.compile(r"(?i)\b(etfs?|etps?|etn|funds?|fonds|ucits)\b")
_SHARE = re.compile(r"(?i)\b(equit(y|ies)|stocks?|stk|shares?|common|adr|reit|aktien?)\b")
_CASH = re.compile(r"(?i)\b(cash|money market|sweep|deposits?|liquidit\w+|barbestand)\b")
_BOND = re.compile(
    r"(?i)\b(bonds?|fixed[ -]income|bills?|notes?|treasur\w+|gilts?|cds?|debt|anleihen?|renten?"
    r"|obligat\w+|bonos?)\b"
)
_DERIVATIVE = re.compile(
    r"(?i)\b(opt|option\w*|puts?|calls?|fut|futures?|fop|forwards?|fwd|swap\w*|trs|war|warrants?"
    r"|cfds?|forex|fx|derivat\w+|zertifikate?|structured)\b"
)
# Other codes are tickers too: COP, NOK and PEN are listed in New York.
_CASH_TICKER = re.compile(
    r"(?i)(\W*|(\w+ ){1,2})cash([ _&:(].*|\W*)|.*(money market|sweep|pending activity|barbestand).*"
    r"|liquidit\w+|[A-Z]{3}XX\**|.*\*\*|USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|HKD|SGD|SEK|DKK|CNY"
)
_OPTION_TICKER = re.compile(
    r"[-.]?[A-Z]{1,6}[ _]*\d{6}[CP][\d.]+|.+ \d\S{4,} (\$?[\d.]+ ?(C|P|CALL|PUT)|[CP][\d.]+( \w+)?)"
)
_FUTURE_TICKER = re.compile(
    r"/\w+|.+ COMDTY|(M?ES|M?NQ|M?YM|RTY|M?CL|NG|M?GC|SI|HG|Z[BCFNSTW]|6[ABCEJS]|VX|FDAX|FESX)"
    r"[FGHJKMNQUVXZ]\d\d?( INDEX|\.\w+)?"
)
_OPTION_NAME = re.compile(r"(?i)(call|put) .*\d.*\bexp")
_BOND_NAME = re.compile(r"\d ?%.*\d\d[-/.]\d\d[-/.]\d\d")


def is_kind_title(text: str) -> bool:
    kinds = _FUND, _SHARE, _CASH, _BOND, _DERIVATIVE
    return len(text) > 4 and len(text.split()) <= 5 and any(kind.search(text) for kind in kinds)


class Kinds:
    def __init__(self, section: Section) -> None:
        self._section = section
        self._names = section.columns("|".join(DESCRIPTIONS))
        self._terms, self._multipliers = section.columns(_TERMS), section.columns(_MULTIPLIERS)
        self._types = [c for c in section.columns(_TYPES) if not self._is_of_accounts(c)]

    def is_cash(self, row: Row, ticker: str, title: str, price: float, multiple: float) -> bool:
        """Or else shares. `multiple` is the value over quantity times price. Either may be NaN."""
        name = " ".join(map(row.cell, self._names))
        kind = " ".join(filter(None, map(row.cell, self._types))) or title
        # A money market fund's unit is worth 1, and some funds quote cash in percent.
        is_quoted = price > 0 and price not in (1, 100)
        if not is_quoted and not _SHARE.search(kind) and not _BOND_NAME.search(name):
            is_named = re.search("(?i)money market|sweep", name) or (
                _CASH.search(name) and (price == 1 or not ticker)
            )
            is_typed = _CASH.search(kind) and not _FUTURE_TICKER.fullmatch(ticker)
            if is_named or is_typed or _CASH_TICKER.fullmatch(ticker):
                return True
        if why := self._why_no_share(row, ticker, kind, name, multiple):
            raise self._refusal(row, ticker or name, why)
        return False

    def _why_no_share(self, row: Row, ticker: str, kind: str, name: str, multiple: float) -> str:
        section = self._section
        # A fund of bonds is held in shares.
        is_bond = _BOND.search(kind) and not (_FUND.search(name) or abs(multiple - 1) < 0.01)
        if (_DERIVATIVE.search(kind) or is_bond) and not _FUND.search(kind):
            return f"it is listed as {kind!r}"
        if name != ticker and _DERIVATIVE.fullmatch(name):
            return f"it is listed as {name!r}"
        if _OPTION_TICKER.fullmatch(ticker) or _OPTION_NAME.match(name):
            return "it is an option"
        # The value of ES=F alone is an exposure, and its quantity is contracts.
        if _FUTURE_TICKER.fullmatch(ticker) or (
            ticker.endswith("=F") and section.quantity is not None
        ):
            return "it is a future"
        if _BOND_NAME.search(f"{ticker} {name}"):
            return "it is a bond"
        for column in self._terms + self._multipliers:
            plain = r"0([.,]0*)?" if column in self._terms else r"1([.,]0*)?"
            if not is_missing(text := row.cell(column)) and not re.fullmatch(plain, text):
                return f"its {section.header.cell(column)} is {text}"
        is_whole = multiple > 4.9 and abs(multiple - round(multiple, 0)) < 0.001 * min(multiple, 50)
        if is_whole or abs(multiple - 0.01) < 0.0004 or multiple == 0:
            return f"its value is {multiple:.3g} times its quantity and price, as for a contract"
        return ""

    def _refusal(self, row: Row, name: str, why: str) -> InputError:
        return self._section.table.error(
            f"{name[:60]} is neither a share nor cash: {why}.",
            hint="batchyard prices no options, futures, forwards or bonds. Remove the row, or "
            "replace it with its exposure to a ticker. For a fund, write share as its type.",
            row=row,
        )

    def _is_of_accounts(self, column: int) -> bool:
        """Some brokers' Type is Cash or Margin for every share."""
        rows = (row for row in self._section.rows if len(row.cells) > 1)
        named = (row for row in rows if re.fullmatch("[A-Z]{1,4}", row.cell(self._section.ticker)))
        cells = {row.cell(column).casefold() for row in named}
        return (
            bool(cells)
            and cells <= {"cash", "margin", "short"}
            and self._section.quantity is not None
        )
