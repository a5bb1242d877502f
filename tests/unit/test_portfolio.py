"""Reading portfolio files."""

import pytest

from batchyard import InputError
from batchyard.market.portfolios.reading import portfolio_in
from batchyard.market.tables.table import parse_table


def read(text):
    return portfolio_in(parse_table(text.encode(), source="book.csv"))


@pytest.mark.parametrize(
    "text",
    [
        "ticker,value\nAAA,1500.5\nNA,-200\n",
        "\ufeffValue , Symbol\r\n1500.5, aaa\r\n\r\n-200, na\r\n",
        'My book\nTicker,Name,Market Value\nAAA,"A, Inc.","$1,500.50"\nNA,Bank,($200.00)\n',
        "ticker;value\nAAA;1.500,50\nNA;\u2212200\nTotal;1.300,50\n",
        "ticker,value\nAAA,1500.5\nNA,200-\n,1300.5\n",
        "ticker,value,side\nAAA,1500.5,Long\nNA,200,Short\n",
        "ticker,value,position\nAAA,1500.5,L\nNA,200,S\n",
        "ticker,value,term\nAAA,1500.5,Short\nNA,-200,Long\n",
        "ticker,value\nLong\nAAA,1500.5\nSubtotal,1500.5\nShort\nNA,-200\nSubtotal,-200\n",
        "Symbol\tValue (%)\tMkt Val (Market Value)\nAAA\t115\t1 500.50\nNA\t-15\t-200\n",
        "ticker,value\n,USD\nAAA,1.5005E+03\nticker,value\nNA,-200\n",
    ],
)
def test_each_form_gives_the_same_positions(text):
    portfolio = read(text)
    assert (portfolio.values, portfolio.quantities) == ({"AAA": 1500.5, "NA": -200}, {})


def test_a_line_that_is_taken_for_a_note_is_named():
    portfolio = read("ticker,value\nAAA,10\nSee the appendix\n")
    assert portfolio.warnings == ("book.csv, line 3: took 'See the appendix' for a note.",)


@pytest.mark.parametrize(
    ("text", "currencies"),
    [
        ("ticker,value,currency\nAAA,5,usd\nBBB,5,JPY\nCCC,5,\n", {"AAA": "USD", "BBB": "JPY"}),
        ("ticker,value,ccy\nAAA,5,GBX\nBBB,5,GBP\n", {"AAA": "GBp", "BBB": "GBP"}),
        ("ticker,value (EUR),currency\nAAA,5,USD\n", {"AAA": "EUR"}),
        ("ticker,value\nAAA,€5\nBBB,5 CHF\n", {"AAA": "EUR", "BBB": "CHF"}),
        ("ticker,value\nAAA,$5\n", {}),
    ],
)
def test_each_row_has_the_currency_that_the_file_gives(text, currencies):
    assert read(text).currencies == currencies


def test_a_total_that_is_a_little_off_is_named():
    portfolio = read("ticker,value\nAAA,1000\nTotal,1020\n")
    assert portfolio.values == {"AAA": 1000}
    assert "the total is 1,020.00, and its rows are 20.00 off" in portfolio.warnings[0]


def test_sum_is_a_ticker_unless_it_is_the_sum():
    assert read("ticker,value\nAAA,6\nBBB,4\nSUM,3\n").values == {"AAA": 6, "BBB": 4, "SUM": 3}
    assert read("ticker,value\nAAA,6\nBBB,4\nSUM,10\n").values == {"AAA": 6, "BBB": 4}


def test_lots_of_one_ticker_are_added_up_with_a_warning():
    portfolio = read("ticker,quantity\nAAA,10\nAAA,5\n")
    assert (portfolio.values, portfolio.quantities) == ({}, {"AAA": 15})
    assert portfolio.warnings == ("AAA: added up its 2 rows in book.csv.",)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("AAA,100\n", "no header says whether its amounts are money or shares"),
        ("ticker,weight\nAAA,0.5\n", "no header says"),
        ("ticker,value\n", "no positions"),
        ("ticker,value\nAAA,0\n", "no positions"),
        ("ticker,value\nAAA,5\nBBB,\n", "line 3: this row needs a ticker, and a value."),
        ("ticker,value\nAAA,10\nBBB US Equity,\n", "line 3: this row needs a ticker"),
        ("ticker,value\nAAA,10\nTotal,50\n", "the total is 50.00, and its rows are 40.00 off"),
        ("ticker,value\nTOTAL,5\nAAA,10\n", "line 2: the total is 5.00"),
        ("ticker,value\nAAA,nan\n", "line 2"),
        ("ticker,value\nAAA,inf\n", "'inf' is not a number"),
        ("ticker,value\nAAA,50%\n", "'50%' is not a number"),
        ("ticker,value\nAAA,1,000\n", "this row has 3 cells"),
        ("ticker,value,currency\nAAA,5,USD\nAAA,5,JPY\n", "mixes the currencies JPY, USD"),
        ("ticker,value\nAAA,€5\nBBB,$5\n", "$ could be several"),
        ("ticker,value,currency\nAAA,€5,USD\n", "this row mixes the currencies USD, €"),
        ("ticker,value,currency\nAAA,1,500\n", "'500' is not a currency"),
        ("ticker,value,note\nAAA,1,500\n", "1,500 could be one amount, or two cells"),
        ("ticker;quantity\nAAA;1.200\n", "could be 1.2 or 1200"),
        ("ticker,value\nAAA,1e20\n", "1e20 is more than"),
        ("ticker,value\n#REF!,5\n", "line 2: this row needs a ticker"),
        ("ticker,value\nAAA,5\n7203,\n", "line 3: this row needs a ticker, and a value"),
        ("ticker,value\nAAA,5\nAcme Inc,5%\n", "'5%' is not a number"),
        ("ticker,value ($000)\nAAA,5\n", "are scaled"),
        ("Holdings in USD millions\nticker,value\nAAA,5\n", "are scaled"),
        ("ticker,value\nShort positions\nAAA,5\n", "line 3: this row stands among the short"),
        ("ticker,quantity,value\nAAA,-5,600\n", "a negative quantity, and a positive value"),
        ("ticker,value,side\nAAA,-5,long\n", "side says 'long' of -5"),
    ],
)
def test_what_cannot_be_read_surely_is_refused(text, problem):
    with pytest.raises(InputError) as raised:
        read(text)
    assert problem in raised.value.message
