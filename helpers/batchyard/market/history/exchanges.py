"""What a ticker's name says about its currency, and about when its market closes."""

import re

# Yahoo's suffixes for exchanges, Stooq's for countries and some of Reuters', in order of closing.
_REGIONS = (
    "AUD AX, CNY SS SZ, HKD HK, IDR JK, INR BO NS, JPY JP T, KRW KQ KS, NZD NZ, SGD SI, THB BK, "
    "TWD TW TWO",
    "CHF SW, DKK CO, EUR AS AT BR DE F HE IR LS MC MI PA VI, GBP L UK, ILS TA, NOK OL, PLN WA, "
    "SEK ST, TRY IS, ZAR JO",
    "BRL SA, CAD CN NE TO V, MXN MX, USD US N O OQ PK",
)
_ROWS = [(at, row.split()) for at, region in enumerate(_REGIONS) for row in region.split(", ")]
_CURRENCY_OF = {suffix: code for _, (code, *suffixes) in _ROWS for suffix in suffixes}
_REGION_OF = {code: at for at, (code, *_) in _ROWS}
LAST_REGION = len(_REGIONS) - 1
# As Yahoo names it: EURUSD=X is a euro in dollars, and JPY=X is a dollar in yen.
RATE_TICKER = re.compile(r"([A-Z]{3})?([A-Z]{3})=X")
US_TICKER = re.compile(r"[A-Z]{1,5}([-./][A-C]|[-.](WS|UN|RT))?( U[NQSW]( EQUITY)?)?")
# A number, as in Tokyo and Hong Kong, or an exchange's code that is not known.
_ELSEWHERE = re.compile(r"\d{4,6}|\w+(?:\.([A-Z]{2})| ([A-Z]{2})(?: EQUITY)?)")


def currency_by_name(ticker: str) -> str | None:
    if rate := RATE_TICKER.fullmatch(ticker):
        return rate[2]
    if pair := re.fullmatch(r"\w+-([A-Z]{3})", ticker):
        return pair[1] if pair[1] in _REGION_OF else None
    return _CURRENCY_OF.get(ticker.rpartition(".")[2]) if "." in ticker else None


def unknown_exchange(ticker: str) -> str | None:
    """A key that its tickers share, for a name that points to an exchange and to no currency."""
    found = not US_TICKER.fullmatch(ticker) and _ELSEWHERE.fullmatch(ticker)
    return (found[1] or found[2] or "number") if found else None


def region_of(ticker: str, currency: str | None) -> int:
    """Asia, Europe or the Americas. Rates and coins trade all day, so they close last."""
    if RATE_TICKER.fullmatch(ticker) or "-" in ticker[-4:-3]:
        return LAST_REGION
    return _REGION_OF.get(currency_by_name(ticker) or currency or "", LAST_REGION)
