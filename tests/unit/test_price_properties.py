"""However a table is laid out and spelled, it gives its values or a refusal, and no others."""

import csv
import io
import tempfile
from contextlib import suppress
from datetime import date
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from batchyard import InputError
from batchyard.market.portfolios.reading import portfolio_in
from batchyard.market.prices.importing import import_prices
from batchyard.market.prices.reading import series_by_ticker, stored_prices
from batchyard.market.tables.table import parse_table
from batchyard_jobs.store import Store
from support.market import adjusted_by_day, trading_days

TICKERS = st.lists(
    st.sampled_from(["AAPL", "BRK-B", "0700.HK", "7203", "^GSPC", "NA", "LOW", "SYM", "EURUSD=X"]),
    min_size=1,
    max_size=4,
    unique=True,
)
CENTS = st.integers(200, 10**9)
DATE_FORMATS = st.sampled_from(
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%Y-%m-%d 00:00:00+09:00", "%Y-%m-%dT23:30:00-05:00"),
        *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%Y", "%b %d, %Y", "%A, %d %B %Y"),
    ]
)


@st.composite
def spellings(draw):
    """A way to write amounts."""
    group, point = draw(
        st.sampled_from([("", "."), (",", "."), (".", ","), (" ", ","), ("'", ".")])
    )
    frame = draw(st.sampled_from(["{}", " {} ", "${}", "{} €", "USD {}"]))
    negative = draw(st.sampled_from(["-{}", "({})", "\u2212{}"]))

    def spell(amount):
        digits = f"{abs(amount):,.2f}".translate({ord(","): group, ord("."): point})
        return frame.format(negative.format(digits) if amount < 0 else digits)

    return spell


@st.composite
def saved(draw, rows):
    """As CSV."""
    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=draw(st.sampled_from(",;\t|")),
        lineterminator=draw(st.sampled_from(["\n", "\r\n"])),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    )
    title = draw(st.sampled_from([[], [["Export, for the desk"], []]]))
    margin = [""] * draw(st.integers(0, 2))
    writer.writerows([*row, *margin] for row in [*title, *rows, []])
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
    return parse_table(text.getvalue().encode(encoding), source="file.csv")


@st.composite
def histories(draw, fewest_days=25):
    """By default with a day after the 12th, which settles the order of day and month."""
    first = draw(st.dates(date(1990, 1, 1), date(2024, 1, 1)))
    days = trading_days(draw(st.integers(fewest_days, fewest_days + 5)), first)
    # Not each close by itself, as drawing is slow.
    starts = {ticker: draw(CENTS) for ticker in draw(TICKERS)}
    return {t: {day: (c + 37 * n) / 100 for n, day in enumerate(days)} for t, c in starts.items()}


@st.composite
def laid_out(draw, history, spell_date, spell):
    tickers, days = list(history), list(next(iter(history.values())))
    wide = [[spell_date(day), *(spell(history[t][day]) for t in tickers)] for day in days]
    long = [[t, spell(history[t][day]), spell_date(day)] for t in tickers for day in days]
    levels = [["Price", *["Close"] * len(tickers)], ["Ticker", *tickers], ["Date"]]
    header, body = draw(
        st.sampled_from(
            [([["Date", *tickers]], wide), (levels, wide), ([["Symbol", "Close", "Date"]], long)]
        )
    )
    return header + body[:: draw(st.sampled_from([1, -1]))]


def closes_of(prices):
    return {t: adjusted_by_day(it) for t, it in prices.items()}


def price_table(data, history, spell):
    date_format = data.draw(DATE_FORMATS)
    rows = data.draw(laid_out(history, lambda day: day.strftime(date_format), spell))
    return data.draw(saved(rows))


@settings(max_examples=200)
@given(histories(), spellings(), st.data())
def test_every_ordinary_price_file_gives_its_closes(history, spell, data):
    prices = series_by_ticker([price_table(data, history, spell)])
    assert closes_of(prices) == history
    assert [warning for series in prices.values() for warning in series.warnings] == []


@settings(max_examples=200)
@given(histories(fewest_days=1), spellings(), st.data())
def test_a_few_dates_are_read_rightly_or_called_ambiguous(history, spell, data):
    try:
        outcome = closes_of(series_by_ticker([price_table(data, history, spell)]))
    except InputError as error:
        outcome = error.message
    assert outcome == history or " could be " in outcome


@settings(max_examples=25)
@given(histories(), st.data())
def test_a_workbook_gives_its_closes(history, data):
    book, file = Workbook(), io.BytesIO()
    for row in data.draw(laid_out(history, lambda day: day, float)):
        book.active.append(row)
    book.save(file)
    table = parse_table(file.getvalue(), source="file.xlsx")
    assert closes_of(series_by_ticker([table])) == history


@settings(max_examples=25)
@given(histories(), spellings(), st.data())
def test_importing_keeps_the_closes_and_the_currency(history, spell, data):
    prices = series_by_ticker([price_table(data, history, spell)])
    with tempfile.TemporaryDirectory() as folder:
        import_prices(prices, Store(Path(folder)))
        stored = stored_prices(Store(Path(folder)))
    assert closes_of(stored) == history
    assert all(stored[ticker].currency == prices[ticker].currency for ticker in history)


@st.composite
def portfolios(draw):
    """The amounts, and their rows."""
    amounts = {t: draw(CENTS) * draw(st.sampled_from([1, -1])) / 100 for t in draw(TICKERS)}
    spell = draw(spellings())
    rows = [["Ticker", "Market value", "Name"]]
    rows += [[ticker, spell(amount), "Acme, Inc."] for ticker, amount in amounts.items()]
    if draw(st.booleans()):
        rows.append(["Total", spell(round(sum(amounts.values()), 2)), ""])
    order = draw(st.permutations(range(3)))
    return amounts, [[row[column] for column in order] for row in rows]


@settings(max_examples=200)
@given(portfolios(), st.data())
def test_every_ordinary_portfolio_file_gives_its_positions(portfolio, data):
    amounts, rows = portfolio
    found = portfolio_in(data.draw(saved(rows)))
    assert (found.values, found.warnings) == (amounts, ())


@settings(max_examples=200)
@given(portfolios(), st.data())
def test_a_mangled_portfolio_is_read_or_refused_and_never_crashes(portfolio, data):
    _, rows = portfolio
    for _ in range(data.draw(st.integers(1, 3))):
        row = data.draw(st.sampled_from(rows))
        row.insert(
            data.draw(st.integers(0, 3)), data.draw(st.text(',;"\n-.()09eE$²٣ #%', max_size=5))
        )
    with suppress(InputError):
        amounts = portfolio_in(data.draw(saved(rows))).values
        assert all(ticker and abs(amount) <= 1e16 for ticker, amount in amounts.items())
