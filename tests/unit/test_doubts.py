"""Splits and bad ticks, and the corrections file that settles them."""

import re

import numpy as np
import pytest

from batchyard import InputError
from batchyard.market.history.corrections import read_corrections
from batchyard.market.portfolios.reading import Portfolio
from support.commands import batchyard
from support.market import inputs_of, measure_of, series_of, trading_days, walk, write_prices

DAYS, DAY = trading_days(600), np.arange(600)
CLOSES = {name: walk(600) * walk(600, seed, daily=0.005) for seed, name in enumerate("ABC", 1)}
BOOK = dict.fromkeys(CLOSES, 100)


def given(**factors):
    return [series_of(name, closes * factors.get(name, 1)) for name, closes in CLOSES.items()]


@pytest.fixture
def corrections(tmp_path):
    def read(text):
        (tmp_path / "fixes.csv").write_text(text)
        return read_corrections(tmp_path / "fixes.csv")

    return read


@pytest.mark.parametrize(
    ("factors", "day", "correction"),
    [
        (np.where(DAY < 590, 2, 1), 590, "split 2:1"),
        (np.where(DAY < 597, 1.25, 1), 597, "split 5:4"),
        (np.where(DAY < 599, 3, 1), 599, "split 3:1"),
        (np.where(DAY < 580, 0.1, 1), 580, "split 1:10"),
        (np.where(DAY == 595, 100, 1), 595, "drop"),
        (np.where(DAY == 595, 1.15, 1), 595, "drop"),
        (np.where(DAY == 200, 0.1, 1), 200, "drop"),
    ],
)
def test_a_doubtful_day_stops_the_run_with_the_line_that_mends_it(
    corrections, factors, day, correction
):
    with pytest.raises(InputError, match=f"^A [-+][\\d,]+% on {DAYS[day]}") as raised:
        inputs_of(BOOK, *given(A=factors))
    line, _, if_real = re.findall("`(.*?)`", raised.value.hint)
    assert line == f"A,{DAYS[day]},{correction}"
    mended = inputs_of(BOOK, *given(A=factors), corrections=corrections(line))
    assert measure_of(mended).var == pytest.approx(
        measure_of(inputs_of(BOOK, *given())).var, rel=0.05
    )
    assert any(name.endswith("fixes.csv") for name in mended.hashes)
    as_given = inputs_of(BOOK, *given(A=factors), corrections=corrections(if_real))
    np.testing.assert_allclose(as_given.log_returns[:, 0], np.diff(np.log(CLOSES["A"] * factors)))


def test_a_crash_with_the_market_needs_no_correction_even_for_one_ticker():
    crash = np.where(DAY < 598, 1, 0.78)
    assert inputs_of({"A": 1}, *given(A=crash**1.5, B=crash, C=crash)).warnings == []


def test_a_whole_row_in_the_wrong_unit_is_no_crash():
    with pytest.raises(InputError, match=f"on {DAYS[590]}"):
        inputs_of(BOOK, *given(**dict.fromkeys(CLOSES, np.where(DAY == 590, 0.01, 1))))


def test_a_doubtful_day_that_changes_little_is_named_and_used():
    [warning] = inputs_of(BOOK | {"A": 1}, *given(A=np.where(DAY < 300, 2, 1))).warnings
    assert f"on {DAYS[300]}. They were used as they are" in warning


def test_a_wrong_last_close_cannot_hide_by_shrinking_its_position():
    with pytest.raises(InputError, match=f"A -100% on {DAYS[-1]}"):
        inputs_of(Portfolio(quantities=BOOK), *given(A=np.where(DAY == 599, 0.001, 1)))


def test_an_exchange_rate_is_checked_too():
    rate = series_of("EURUSD=X", walk(600, 9, daily=0.004) * np.where(DAY == 595, 10, 1))
    with pytest.raises(InputError, match=f"EURUSD=X .* on {DAYS[595]}"):
        inputs_of({"A.DE": 1}, series_of("A.DE", CLOSES["A"]), rate, currency="USD")


@pytest.mark.parametrize(
    "text",
    [
        "ticker,date,correction\nA,2022-04-06,split 2:1\nZ,2022-01-03,drop\nA,1999-01-04,split 3:1",
        "# From the issuer\na; 06.04.2022; Split 2-for-1; a note\n",
        "Our corrections\n\nCorrection,Symbol,Date\nsplit 2:1,A,2022-04-06\n",
        "A,2022-04-06,split 2/1\nA,2022-04-06,split 4:2\n",
    ],
)
def test_each_form_of_a_correction_gives_the_clean_returns(corrections, text):
    mended = inputs_of(BOOK, *given(A=np.where(DAY < 590, 2, 1)), corrections=corrections(text))
    np.testing.assert_allclose(mended.log_returns, inputs_of(BOOK, *given()).log_returns)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("A,2022-04-06,split 2:1", "line 1: A moved .* which this split does not explain"),
        ("A,2022-04-06,split 2:0", "'split 2:0' is not a correction"),
        ("A,2022-04-06", "'' is not a correction"),
        ("A,2022-04-06,real\nA,soon,drop", "line 2: 'soon' is not a date"),
        ("A,2022-04-06,real\nA,2022-04-06,drop", "line 2: .*line 1 says otherwise"),
    ],
)
def test_a_correction_that_cannot_be_right_is_refused(corrections, text, problem):
    with pytest.raises(InputError, match=problem):
        inputs_of(BOOK, *given(), corrections=corrections(text))


def test_a_file_with_no_corrections_yet_is_read(corrections):
    assert corrections("ticker,date,correction\n").by_ticker == {}


@pytest.mark.slow
@pytest.mark.parametrize("command", ["run", "backtest"])
def test_the_commands_take_the_ways_forward(tmp_path, command):
    lines = write_prices(tmp_path / "prices.csv").read_text().splitlines()
    day, _, *others = lines[-12].split(",")
    lines[-12] = ",".join([day, "0.01", *others])
    (tmp_path / "prices.csv").write_text("\n".join(lines))
    (tmp_path / "book.csv").write_text("ticker,value\nAAA,500\nNEW=F,500\n")
    (tmp_path / "fixes.csv").write_text(f"AAA,{day},drop\n")
    options = ["risk", command, "--prices=prices.csv", "--portfolio=book.csv", "--proxy=NEW=F=BBB"]
    batchyard(*options, cwd=tmp_path).refused(f"AAA,{day},drop")
    batchyard(*options, "--proxy=AAA", cwd=tmp_path).refused("--proxy AAA does not")
    as_of = lines[-3][:10]
    options += ["--corrections=fixes.csv", f"--as-of={as_of}", "--json"]
    result = batchyard(*options, cwd=tmp_path).json
    assert (result["portfolio_value"], result.get("as_of") or result["end"]) == (1000, as_of)
