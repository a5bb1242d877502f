"""Portfolios in several currencies."""

import numpy as np
import pytest

from batchyard import InputError
from batchyard.market.portfolios.reading import Portfolio, read_portfolio
from support.commands import batchyard
from support.market import inputs_of, random_returns, series_of, trading_days, write_prices

DAYS = trading_days(300)
STOCK, EURO, YEN = (np.exp(np.cumsum(random_returns(300, 3), axis=0)) * [100, 1.1, 140]).T


def series(ticker, closes=STOCK, **fields):
    return series_of(ticker, closes, **fields)


@pytest.mark.parametrize(
    ("quoted", "wanted", "rates", "rate"),
    [
        ("EUR", "USD", {"EURUSD=X": EURO}, EURO),
        ("USD", "eur", {"EURUSD=X": EURO}, 1 / EURO),
        ("JPY", "USD", {"JPY=X": YEN}, 1 / YEN),
        ("JPY", "EUR", {"JPY=X": YEN, "EURUSD=X": EURO}, 1 / YEN / EURO),
        ("GBp", "USD", {"GBPUSD=X": EURO}, EURO / 100),
        ("GBp", None, {}, np.full(300, 0.01)),
    ],
)
def test_shares_and_their_returns_are_converted_day_by_day(quoted, wanted, rates, rate):
    given = [series("AAA", currency=quoted), *map(series, rates, rates.values())]
    inputs = inputs_of(Portfolio(quantities={"AAA": 10}), *given, currency=wanted)
    assert (inputs.currency, inputs.warnings) == ((wanted or "GBP").upper(), [])
    assert inputs.positions == {"AAA": pytest.approx(10 * STOCK[-1] * rate[-1])}
    np.testing.assert_allclose(inputs.log_returns[:, 0], np.diff(np.log(STOCK * rate)), atol=1e-14)


@pytest.mark.parametrize(("column", "value"), [({}, 1000), ({"SAP.DE": "EUR"}, 1000 * EURO[-1])])
def test_a_value_is_in_its_rows_currency_or_else_in_the_runs(column, value):
    portfolio = Portfolio({"SAP.DE": 1000}, currencies=column)
    inputs = inputs_of(portfolio, series("SAP.DE"), series("EURUSD=X", EURO), currency="USD")
    assert inputs.positions == {"SAP.DE": pytest.approx(value)}
    np.testing.assert_allclose(inputs.log_returns[:, 0], np.diff(np.log(STOCK * EURO)), atol=1e-14)


def test_a_rates_own_holiday_costs_the_prices_no_day():
    rate = series("EURUSD=X", np.where(np.arange(300) == 100, np.nan, EURO))
    inputs = inputs_of({"SAP.DE": 1}, series("SAP.DE"), rate, currency="USD")
    whole = np.diff(np.log(STOCK * EURO))
    assert inputs.log_returns[99:101].sum() == pytest.approx(whole[99:101].sum())
    np.testing.assert_allclose(inputs.log_returns[101:, 0], whole[101:], atol=1e-14)


@pytest.mark.parametrize(
    ("book", "value", "has_euro_risk"),
    [
        ("Ticker,Currency,Market Value (USD)\nAAA,EUR,1000", 1000, True),
        ("ticker,value,currency,price currency\nAAA,1000,USD,EUR", 1000, True),
        ("ticker,value,currency,price currency\nAAA,1000,EUR,USD", 1000 * EURO[-1], False),
        ("ticker,value,currency,price currency\nAAA.DE,1000,USD,USD", 1000, False),
        ("ticker,value (USD)\nAAA.DE,1000", 1000, True),
        ("ticker,value,currency\nAAA,1000,EUR", 1000 * EURO[-1], True),
    ],
)
def test_a_value_and_its_prices_are_each_converted_once(book, value, has_euro_risk):
    given = series("AAA"), series("AAA.DE"), series("EURUSD=X", EURO)
    inputs = inputs_of(book, *given, currency="USD")
    assert inputs.portfolio_value == pytest.approx(value)
    expected = np.diff(np.log(STOCK * EURO**has_euro_risk))
    np.testing.assert_allclose(inputs.log_returns[:, 0], expected, atol=1e-14)


@pytest.mark.parametrize(
    "book", ["ticker,value,currency\nAAA.DE,1000,USD", "ticker,value (EUR)\nAAA,1000"]
)
def test_a_currency_that_may_be_the_brokers_own_is_not_taken_for_the_prices(book):
    given = series("AAA"), series("AAA.DE"), series("EURUSD=X", EURO)
    with pytest.raises(InputError, match="not clear whether it has that currency's risk"):
        inputs_of(book, *given, currency="USD")


@pytest.mark.parametrize("hedge", ["EURUSD=X", "CASH"])
def test_a_hedge_takes_away_the_currencys_risk_once(hedge):
    book = f"ticker,value,currency\nSAP.DE,1000,EUR\n{hedge},-1000,EUR"
    inputs = inputs_of(book, series("SAP.DE"), series("EURUSD=X", EURO), currency="USD")
    gains = 1000 * EURO[-1] * np.diff(np.log(STOCK))
    np.testing.assert_allclose(inputs.log_returns @ inputs.valuation.exposures, gains, atol=1e-9)


def test_a_position_in_a_rate_must_be_quoted_in_the_runs_currency():
    with pytest.raises(InputError, match="EURUSD=X is a position in an exchange rate"):
        inputs_of({"EURUSD=X": 1000}, series("EURUSD=X", EURO), currency="EUR")


def test_cash_adds_its_worth_and_has_only_its_currencys_risk():
    book = "ticker,value,currency\nAAA,1000,USD\nCASH,200,USD\nEUR,100,EUR"
    given = series("AAA"), series("EURUSD=X", EURO)
    inputs = inputs_of(book, *given, currency="USD")
    assert inputs.positions == {"AAA": 1000, "Cash in EUR": pytest.approx(100 * EURO[-1])}
    assert inputs.cash == pytest.approx(200 + 100 * EURO[-1])
    np.testing.assert_allclose(inputs.log_returns[:, 1], np.diff(np.log(EURO)))
    with pytest.raises(InputError, match="mixes currencies"):
        inputs_of(book, *given)


@pytest.mark.parametrize(
    ("given", "options", "problem"),
    [
        ([series("A", currency="USD"), series("B", currency="EUR")], {}, "USD for A; EUR for B"),
        ([series("AAPL"), series("7203.T")], {}, "JPY for 7203.T; USD for AAPL"),
        ([series("SAP.DE")], {"currency": "USD"}, "no exchange rate from EUR to USD"),
        (
            [series("SAP.DE"), series("EURUSD=X", EURO[:200])],
            {"currency": "USD"},
            f"EURUSD=X's closes end, or stop moving, on {DAYS[199]}",
        ),
        ([series("F1", sign="$"), series("F2", currency="EUR")], {}, r"in \$, which is not EUR"),
        ([series("F1", sign="$"), series("F2", sign="¥")], {}, r"in \$, which is not ¥"),
        ([series("AAPL"), series("7203")], {}, "Nothing gives the currency of 7203"),
        ([series("SAP.DE"), series("0700")], {"currency": "EUR"}, "currency of 0700"),
        ([series("VOD LN EQUITY"), series("IBM US EQUITY")], {}, "currency of VOD LN"),
        ([series("VOD.L")], {}, "in GBP or in hundredths"),
        ([series("AAA")], {"currency": "GBp"}, "not a currency's code"),
    ],
)
def test_a_doubt_that_could_change_the_figures_is_refused(given, options, problem):
    held = {each.ticker: 10 for each in given if "=" not in each.ticker}
    with pytest.raises(InputError, match=problem):
        inputs_of(Portfolio(quantities=held), *given, **options)


def test_values_in_dollars_are_not_taken_for_the_euros_of_their_prices(tmp_path):
    (book := tmp_path / "book.csv").write_text("ticker,value\nSAP.DE,$1000\n")
    given = series("SAP.DE"), series("EURUSD=X", EURO)
    with pytest.raises(InputError, match=r"its values are in \$, and the run is in EUR"):
        inputs_of(read_portfolio(book), *given)
    assert inputs_of(read_portfolio(book), *given, currency="USD").positions == {"SAP.DE": 1000}


def test_a_conversion_names_each_currency_that_it_had_to_guess():
    given = series("SAP.DE"), series("Fund 7"), series("EURUSD=X", EURO)
    inputs = inputs_of(Portfolio({"SAP.DE": 1, "Fund 7": 1}), *given, currency="USD")
    assert inputs.warnings == [
        "Fund 7: no file names the prices' currency, so it was taken as USD.",
        "SAP.DE: no file names the prices' currency, so it was taken as EUR.",
    ]


def test_a_rate_among_the_prices_converts_and_is_not_a_position(tmp_path):
    prices = write_prices(tmp_path / "prices.csv", ["AAPL", "SAP.DE", "EURUSD=X"])
    command = ["risk", "run", "--prices", prices, "--paths=10000"]
    batchyard(*command).refused("mixes currencies", "--currency")
    assert "1,000,000.00 EUR in 2 positions" in batchyard(*command, "--currency=EUR").ok().out
