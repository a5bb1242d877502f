"""`load_inputs` with pandas objects in place of files."""

import numpy as np
import pandas as pd
import pytest

from batchyard import InputError
from batchyard.workloads.risk import load_inputs
from support.market import write_prices

BOOK = {"AAA": 600.5, "BBB": -200.0}


@pytest.fixture
def path(tmp_path):
    return write_prices(tmp_path / "prices.csv")


@pytest.fixture
def frame(path):
    return pd.read_csv(path, index_col="Date", parse_dates=True)


def test_each_form_of_prices_gives_the_returns_of_the_file(path, frame):
    expected = load_inputs([path], BOOK).log_returns
    long = frame.reset_index().melt("Date", var_name="ticker", value_name="close")
    for prices in [
        path,
        str(path),
        frame,
        frame.rename_axis(None).tz_localize("Asia/Tokyo"),
        frame.reset_index(),
        long,
        long.set_index(["Date", "ticker"]),
        pd.concat({"Close": frame, "Open": 2 * frame}, axis=1, names=["Price", "Ticker"]),
        [frame["AAA"], frame["BBB"]],
    ]:
        np.testing.assert_array_equal(load_inputs(prices, BOOK).log_returns, expected)


def test_each_form_of_a_portfolio_gives_its_positions(frame):
    table = pd.DataFrame({"ticker": list(BOOK), "value": list(BOOK.values())})
    for book in [BOOK, pd.Series(BOOK), table, table.set_index("ticker")]:
        assert load_inputs(frame, book).positions == BOOK
    shares = load_inputs(frame, pd.Series({"AAA": 2}, name="quantity"), as_of=frame.index[-5])
    assert shares.positions == {"AAA": 2 * frame["AAA"].iloc[-5]}


def test_what_is_no_table_of_prices_is_refused(frame):
    for prices, problem in [
        (frame.pct_change(), "look like returns"),
        (frame["AAA"].rename(None), "has no name"),
        (frame.to_numpy(), "Cannot read prices from"),
        (frame[:0], "no prices"),
    ]:
        with pytest.raises(InputError, match=problem):
            load_inputs(prices)
