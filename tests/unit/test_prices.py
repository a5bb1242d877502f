"""Reading price files."""

from contextlib import suppress
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from batchyard import InputError
from batchyard.market.prices.layout import Columns
from batchyard.market.prices.reading import read_prices, series_by_ticker, stored_prices
from batchyard.market.prices.stored import PriceRecord, write_record
from batchyard.market.tables.table import parse_table
from batchyard.workloads.risk import load_inputs
from batchyard_jobs import limits
from batchyard_jobs.store import Store
from support.market import adjusted_by_day, random_returns, trading_days, write_prices

CLOSES = {date(2024, 3, 12): 1234.5, date(2024, 3, 13): 1250.25}

SAME_CLOSES = {
    "plain": "Date,Close\n2024-03-12,1234.5\n2024-03-13,1250.25\n",
    "offsets": "Date,Close\n2024-03-12 00:00:00+09:00,1234.5\n2024-03-13T23:00:00-04:00,1250.25\n",
    "newest first": "\ufeffDate,Close\r\n2024-03-13,1250.25\r\n2024-03-12,1234.5\r\n",
    "adjusted": "Date,Prev Close,Close,Adj Close\n2024-03-12,1,2,1234.5\n2024-03-13,1,2,1250.25\n",
    "german": "Kurse\n\nDatum;Schlusskurs\n12.03.2024;1.234,50\n13.03.2024;1.250,25\n",
    "american": 'Date,Close/Last\n03/12/2024,"$1,234.50"\n03/13/2024,"$1,250.25"\n',
    "british": "Date\tPrice\n12/03/2024\t1234.5\n13/03/2024\t1250.25\nSource: a vendor\n",
    "month names": 'Date,Close\n"Mar 12, 2024",1234.5\n13-Mar-24,1250.25\n',
    "wide": "date,ACME\n2024-03-11,\n2024-03-12,1234.5\n2024-03-13,1250.25\n",
    "long": "symbol,date,close\nacme,2024-03-12,1234.5\nacme,2024-03-13,1250.25\n",
    "yfinance": "Price,Close\nTicker,ACME\nDate,\n2024-03-12,1234.5\n2024-03-13,1250.25\n",
    "yfinance, tickers first": "Ticker,ACME,ACME\nPrice,Open,Close\nDate,,\n"
    "2024-03-12,1,1234.5\n2024-03-13,1,1250.25\n",
    "yfinance, dates under Price": "Price,Close\nTicker,ACME\n"
    "2024-03-12,1234.5\n2024-03-13,1250.25\n",
    "row numbers": ",Date,Close\n0,2024-03-12,1234.5\n1,2024-03-13,1250.25\n",
    "quantmod": '"","ACME.Open","ACME.Adjusted",Notes\n'
    '"2024-03-12",1,1234.5,x\n"2024-03-13",1,1250.25,\n',
    "stooq": "<TICKER>,<DATE>,<TIME>,<CLOSE>\n"
    "ACME,20240312,000000,1234.5\nACME,20240313,000000,1250.25\n",
    "serial dates": "Date,Close\n45363,1234.5\n45364,1250.25\n",
    "unix times": "timestamp,close\n1710201600,1234.5\n1710288000000,1250.25\n",
    "french": "sep=;\nDate;Clôture\n12 mars 2024;1\u202f234,5 €\n13 mars 2024;1\u202f250,25 €\n",
    "swiss": "Datum;Kurs\r12.3.24;1'234.50\r13.3.24;1'250.25\r",
    "japanese": "日付,始値,終値\n2024年3月12日,1,1234.5\n2024/3/13,1,1250.25\n",
    "copied from a page": "Date\tClose Close price adjusted for splits.\tVolume\n"
    "Mar 13, 2024\t1,250.25\t9\nMar 12, 2024\t\t\nMar 12, 2024\t1,234.50\t9\n",
    "dates in the title": "Security,ACME\nStart Date,3/12/2024\nEnd Date,3/13/2024\n\n"
    "Date,PX_LAST\n3/13/2024,1250.25\n3/12/2024,1234.5\n",
    "pasted twice": "Date,Close\n2024-03-12,1234.5\n,\nDate,Close\n"
    "2024-03-12,1234.5\n2024-03-13,1250.25\n",
    "padded": "# a comment\n Date , Close ,Close %,,\n"
    " 2024-03-12 , 1234.5 ,1,,\n 2024-03-13 , 1.25025E+03 ,1,,\n",
}


def read(text, encoding="utf-8", **columns):
    table = parse_table(text.encode(encoding), source="ACME_2024-01-01_2025-01-01.csv")
    return list(series_by_ticker([table], Columns(**columns)).values())


def last_closes(text):
    return {series.ticker: series.adjusted[-1] for series in read(text)}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("form", SAME_CLOSES)
def test_each_form_gives_the_same_closes(form, encoding):
    [series] = read(SAME_CLOSES[form], encoding)
    assert (series.ticker, adjusted_by_day(series), series.warnings) == ("ACME", CLOSES, [])


def test_rows_with_no_price_are_dropped_and_reported():
    [series] = read("Date,Close\n2024-03-11,5\n2024-03-12,null\n2024-03-13,6\n")
    assert list(adjusted_by_day(series).values()) == [5, 6]
    assert series.warnings == ["ACME: dropped 1 row with no price, from 2024-03-12 on."]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "is empty"),
        ("PK\0\0", "not a text file"),
        ("Date,Close\n", "no prices"),
        ("2024-03-12,5\n", "no header row"),
        ("Date,Open,Volume\n2024-03-12,5,6\n", "no column of closes"),
        ("Date,Close,Close\n2024-03-12,5,6\n", "2 columns are headed 'Close'"),
        ("Date,Close\n01/02/2024,5\n", "line 2: the date '01/02/2024' could be 2024-02-01 or"),
        ("Date;Close\n2024-03-12;1.234\n", "could be 1.234 or 1234"),
        ("Date,Close\n2024-03-12,1,234.5\n", "line 2: this row has 3 cells"),
        ("Date,Close\n2024-03-12,five\n", "'five' is not a number"),
        ("Date,Close\n2024-03-12,1e999\n", "'1e999' is not a number"),
        ("Date,Close\n2024-03-12,-0.02\n", "must be above zero"),
        ("Date,Close\n2024-03-12,5\n2024-03-12,6\n", "two different closes on 2024-03-12"),
        ("Date,Close,Adj Close\n2024-03-12,5,\n", "no prices under 'Adj Close'"),
        ("Date,Prev Close,Volume\n2024-03-12,5,6\n", "no column of closes"),
        ("Date Close\n2024-03-12 5\n", "only one column"),
        ("Ticker,2024-03-12,2024-03-13,2024-03-14\nAAA,5,6,7\n", "run across the columns"),
        ("Date,AAA,aaa\n2024-03-12,5,6\n", "two columns are headed aaa"),
        ("Date,Close\n13/03/2024,5\n03/14/2024,6\n", "the day and month the other way"),
        ("Date,Close\n24-03-12,5\n24-03-13,6\n", "two digits of the year"),
        (
            "Date,Close\n2024-11-03,5\n2024-12-03,5\n13/03/2024,6\n",
            "may have swapped their day and month",
        ),
        ("Date,Close\n2024-03,5\n2024-04,6\n", "'2024-03' is not a date"),
        ('Datum,Kurs\n12.03.2024,"1,234"\n', "could be 1.234 or 1234"),
        ("Date;Close\n2024-03-12;1,5\n2024-03-13;1.5\n", "line 3: '1.5' has another decimal"),
        ('Date,Close,Note\n2024-03-12,5,"a\n2024-03-13,6,b\n', "line 2: a quote that opens"),
        ("Date,Close\n2024-03-12,1.5%\n", "'1.5%' is not a number"),
        ("Date,AAA\n2024-03-12,0.01\n2024-03-13,-0.02\n", "look like returns"),
        ("Ticker,Date,Close\nAAA,2024-03-12,5\n,2024-03-13,6\n", "line 3: this row has no ticker"),
        ("Date,AAA\n2024-03-12,5\nDate,BBB\n2024-03-13,6\n", "line 3: another table starts"),
        ("Date,Close,Currency\n2024-03-12,5,dollars!\n", "'dollars!' is not a currency"),
        ("<!DOCTYPE html><p>Too many requests", "a web page"),
        ('{"chart": null}', "is JSON"),
        ("Date,Close\n2024-03-12,$5\n2024-03-13,€6\n", "mixes the currencies"),
    ],
)
def test_what_cannot_be_read_surely_is_refused(text, problem):
    with pytest.raises(InputError) as raised:
        read(text)
    assert problem in raised.value.message
    assert raised.value.hint


@pytest.mark.parametrize(
    ("text", "closes"),
    [
        ("Date,NA,TRUE,0700\n2024-03-12,5,6,7\n", {"NA": 5, "TRUE": 6, "0700": 7}),
        ("Date,SYM,CURR,A\n2024-03-12,5,6,7\n", {"SYM": 5, "CURR": 6, "A": 7}),
        ("Date,NAV,LOW,A,B\n2024-03-12,5,6,7,8\n", {"NAV": 5, "LOW": 6, "A": 7, "B": 8}),
        ("Date,A,^VOL\n2024-03-12,5,6\n", {"A": 5, "^VOL": 6}),
        ("Date,^NAV,^DAY,^CCY\n2024-03-12,5,6,7\n", {"^NAV": 5, "^DAY": 6, "^CCY": 7}),
        ("Date,VO.L,NA.V\n2024-03-12,5,6\n", {"VO.L": 5, "NA.V": 6}),
        ("Price,Close,Close\nTicker,^VOL,A\n2024-03-12,5,6\n", {"^VOL": 5, "A": 6}),
        (",A,DAY\n2024-03-12,5,45000\n", {"A": 5, "DAY": 45000}),
        ("Date,A Close,B Close\n2024-03-12,5,6\n", {"A": 5, "B": 6}),
        ("Price,Close,,Open,\nTicker,A,B,A,B\n2024-03-12,5,6,1,1\n", {"A": 5, "B": 6}),
        (
            "A US Equity,,,B US Equity,\nDate,PX_LAST,,Date,PX_LAST\n"
            "3/13/2024,4,,3/14/2024,6\n3/14/2024,5,,,\n",
            {"A US EQUITY": 5, "B US EQUITY": 6},
        ),
    ],
)
def test_tickers_are_told_from_other_headings(text, closes):
    assert last_closes(text) == closes


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("Date,Close\n2024-03-12,5\n17:35:00,6\n", "line 3: '17:35:00' is not a date"),
        ("Date,Close\n2024-03-12,5\nAverage,5\n", "line 3: 'Average' is not a date"),
        ("Date,AAA,NAV\n2024-03-12,4,5\n", "took NAV for the closes"),
        ("Date,Acme Inc\n2024-03-12,5\n", "took headings such as 'Acme Inc' for tickers"),
        ("Date,AAA,Total\n2024-03-12,5,5\n", "left out numbers that no ticker heads: Total"),
        (
            "Date,Close,Volume\n2024-03-12,7,1\n2024-03-13,6,1\n2024-03-14,5",
            "line 4: this row has fewer cells than the header",
        ),
        (
            "Date,Close\n" + "".join(f"01/{n % 12 + 1:02}/{2024 + n // 12},5\n" for n in range(14)),
            "Took '01/02/2024' for 2024-02-01",
        ),
    ],
)
def test_what_is_left_out_or_assumed_is_named(text, warning):
    [series] = read(text)
    assert series.adjusted[-1] == 5
    assert [warning in each for each in series.warnings] == [True]


def test_the_raw_close_is_kept_beside_the_adjusted_one():
    [series] = read("Date,Adj Close,Close\n2024-03-12,4,5\n")
    assert (adjusted_by_day(series), series.raw.tolist()) == ({date(2024, 3, 12): 4}, [5])


def test_columns_with_other_headings_can_be_named():
    text = "Tag;Eröffnung;Schließung\n12.03.2024;1,5;2,5\n"
    with pytest.raises(InputError, match="no column of closes among: Tag, Eröffnung") as raised:
        read(text, "cp1252")
    assert "columns.price=" in raised.value.hint
    [series] = read(text, "cp1252", date="tag", price="Schließung")
    assert adjusted_by_day(series) == {date(2024, 3, 12): 2.5}


def test_one_plus_returns_are_not_taken_for_prices():
    factors = zip(trading_days(100), 1 + random_returns(100, 1)[:, 0], strict=True)
    with pytest.raises(InputError, match="look like returns"):
        read("Date,AAA\n" + "".join(f"{day},{factor}\n" for day, factor in factors))


@pytest.mark.parametrize(
    ("text", "currency"),
    [
        ("Date,Close,Currency\n2024-03-12,5,eur\n", "EUR"),
        ("Date,Close,Currency\n2024-03-12,$5,CAD\n", "CAD"),
        ("Date,Close,Currency\n2024-03-12,5,GBp\n", "GBp"),
        ("Date,Close (GBX)\n2024-03-12,5\n", "GBp"),
        ("Date,Close\n2024-03-12,£5\n", "GBP"),
        ("Date,Close\n2024-03-12,5 CHF\n", "CHF"),
        ("Currency in JPY\nDate,Close\n2024-03-12,5\n", "JPY"),
        ("Date,Close\n2024-03-12,$5\n", None),
    ],
)
def test_the_currency_is_what_the_file_says(text, currency):
    [series] = read(text)
    assert (series.currency, adjusted_by_day(series)) == (currency, {date(2024, 3, 12): 5})


def test_a_download_has_the_currency_and_the_day_of_its_record(tmp_path):
    record = PriceRecord(
        ticker="VOD.L", currency="GBp", adjustment="splits", source="", stored_on="2024-06-01"
    )
    (tmp_path / "renamed.csv").write_text("Date,Close\n2024-03-12,5\n")
    write_record(Store(tmp_path), "renamed.csv", record)
    for prices in (read_prices([tmp_path]), stored_prices(Store(tmp_path))):
        assert (prices["VOD.L"].currency, prices["VOD.L"].adjusted_on) == ("GBp", date(2024, 6, 1))
    (tmp_path / "renamed.csv").write_text("Date,Close\n2024-03-12,£5\n")
    with pytest.raises(InputError, match=r"in GBP, and .*about.json says GBp"):
        read_prices([tmp_path])


def test_a_late_row_settles_the_dates_and_the_decimal_mark_of_all():
    days = [day for day in trading_days(3000) if day.day <= 12] + [date(2040, 1, 31)]
    closes = ["1.234"] * (len(days) - 1) + ["1.234,5"]
    rows = (f"{day:%d/%m/%Y};{close}\n" for day, close in zip(days, closes, strict=True))
    [series] = read("Date;Close\n" + "".join(rows))
    assert adjusted_by_day(series) == dict.fromkeys(days, 1234) | {days[-1]: 1234.5}


def test_a_file_beyond_the_limit_is_refused(tmp_path):
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(limits.TABLE.size + 1)
    with pytest.raises(InputError, match="larger than 512 MiB"):
        read_prices([tmp_path / "large.csv"])
    with pytest.raises(InputError, match="a line of over 4,000,000 characters"):
        read("," * 5_000_000)


def test_tables_in_other_formats_are_not_passed_over_silently(tmp_path):
    write_prices(tmp_path / "wide.csv", ["AAA"])
    (tmp_path / "BBB.parquet").write_bytes(b"PAR1\0")
    assert "did not read BBB.parquet" in read_prices([tmp_path])["AAA"].warnings[0]
    with pytest.raises(InputError, match="a Parquet file"):
        read_prices([tmp_path / "BBB.parquet"])


@pytest.mark.parametrize(
    "heading", ["permno,date,ticker,prc,cfacpr", "PERMNO,DlyCalDt,Ticker,DlyPrc,DlyCumFacPr"]
)
def test_crsp_closes_are_divided_by_their_factor_and_a_negative_one_is_a_quote(tmp_path, heading):
    rows = ["20240304,AAA,90,3", "20240305,AAA,-93,3", "20240306,AAA,0,3", "20240307,AAA,-32,1"]
    (tmp_path / "crsp.csv").write_text(heading + "".join(f"\n10001,{row}" for row in rows))
    series = read_prices([tmp_path])["AAA"]
    assert (series.adjusted.tolist(), series.raw.tolist()) == ([30, 31, 32], [90, 93, 32])


def test_an_empty_column_does_not_drop_out_of_the_default_portfolio(tmp_path):
    path = write_prices(tmp_path / "wide.csv", ["AAA"])
    path.write_text(path.read_text().replace("Date,AAA", "Date,AAA,GONE"))
    with pytest.raises(InputError, match="no prices for GONE"):
        load_inputs([path])
    (tmp_path / "book.csv").write_text("ticker,value\n\uff41\uff41\uff41,5\n")
    assert load_inputs([path], tmp_path / "book.csv").positions == {"AAA": 5}


def test_the_portfolio_may_lie_among_the_prices(tmp_path):
    write_prices(tmp_path / "wide.csv")
    (tmp_path / "book.csv").write_text("ticker,value\nBBB,5\n")
    assert load_inputs([tmp_path], tmp_path / "book.csv").positions == {"BBB": 5}


def test_a_store_of_tables_that_cannot_be_read_is_not_taken_for_an_empty_one(tmp_path):
    assert stored_prices(Store(tmp_path)) == {}
    (tmp_path / "AAPL.parquet").write_bytes(b"PAR1")
    with pytest.raises(InputError, match="no CSV files or workbooks") as raised:
        stored_prices(Store(tmp_path))
    assert "did not read AAPL.parquet" in raised.value.hint


def test_files_of_one_ticker_are_joined_only_if_they_agree(tmp_path):
    (tmp_path / "ACME_2024-03-11_2024-03-13.csv").write_text(
        "Date,Close\n2024-03-11,4\n2024-03-12,5\n"
    )
    later = tmp_path / "ACME_2024-03-12_2024-03-14.csv"
    later.write_text("Date,Close\n2024-03-12,5\n2024-03-13,6\n")
    (tmp_path / "notes.md").write_text("Not prices")
    assert list(adjusted_by_day(read_prices([tmp_path])["ACME"]).values()) == [4, 5, 6]
    later.write_text("Date,Close\n2024-03-12,2.5\n2024-03-13,3\n")
    with pytest.raises(InputError, match="different closes on 2024-03-12"):
        read_prices([tmp_path])


def test_a_later_download_with_all_of_the_days_takes_the_place_of_an_earlier_one(tmp_path):
    def download(day, rows):
        name = f"ACME_2024-03-11_{day}.csv"
        (tmp_path / name).write_text(f"Date,Close\n{rows}")
        about = {"currency": "USD", "adjustment": "splits", "source": "", "stored_on": day}
        write_record(Store(tmp_path), name, PriceRecord(ticker="ACME", **about))

    download("2024-03-13", "2024-03-11,4\n2024-03-12,5\n")
    download("2024-03-14", "2024-03-11,2\n2024-03-12,2.5\n2024-03-13,3\n")
    assert list(adjusted_by_day(read_prices([tmp_path])["ACME"]).values()) == [2, 2.5, 3]
    download("2024-03-14", "2024-03-12,2.5\n2024-03-13,3\n")
    with pytest.raises(InputError, match="different closes on 2024-03-12"):
        read_prices([tmp_path])


@settings(max_examples=400)
@given(st.sampled_from(list(SAME_CLOSES.values())), st.data())
def test_a_mangled_file_is_read_or_refused_and_never_crashes(text, data):
    for _ in range(data.draw(st.integers(1, 4))):
        at = data.draw(st.integers(0, len(text)))
        insertion = data.draw(st.text(',;"\n\t-/.:()09eE$²٣ a', max_size=3))
        text = text[:at] + insertion + text[at + data.draw(st.integers(0, 8)) :]
    with suppress(InputError):
        assert all(close > 0 for series in read(text) for close in series.adjusted)
