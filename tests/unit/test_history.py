"""Aligning prices, and what is warned of."""

import numpy as np
import pytest

from batchyard import InputError
from batchyard.market.history import risk_inputs
from batchyard.market.portfolio import Portfolio, equal_weights
from batchyard.market.prices import Series
from support.market import random_returns, trading_days

DAYS = trading_days(400)
CLOSES = 100 * np.exp(np.cumsum(random_returns(400, 1)))
EVERY_DAY = np.arange(400)


def series(ticker, keep=EVERY_DAY, closes=CLOSES):
    """Raw closes are twice the adjusted ones."""
    return Series(ticker, [f"{ticker}.csv"], {DAYS[i]: (closes[i], 2 * closes[i]) for i in keep})


def inputs_of(other, portfolio=None):
    prices = {"AAA": series("AAA"), other.ticker: other}
    return risk_inputs(prices, portfolio or equal_weights(prices))


def test_the_default_is_a_million_in_equal_weights():
    inputs = inputs_of(series("BBB"))
    assert (inputs.positions, inputs.warnings) == ({"AAA": 500_000, "BBB": 500_000}, [])
    np.testing.assert_allclose(inputs.log_returns[:, 0], np.log(CLOSES[1:] / CLOSES[:-1]))


def test_shares_are_valued_at_the_last_raw_close_and_other_tickers_play_no_part():
    inputs = inputs_of(series("NEW", EVERY_DAY[-5:]), Portfolio({"AAA": -10}, in_shares=True))
    assert inputs.positions == {"AAA": pytest.approx(-20 * CLOSES[-1])}
    assert len(inputs.log_returns) == 399


def test_returns_are_aligned_by_date_and_not_by_row():
    inputs = inputs_of(series("BBB", np.delete(EVERY_DAY, [50, 200])))
    np.testing.assert_array_equal(*inputs.log_returns.T)
    assert "BBB: no price on 2 days" in inputs.warnings[0]


@pytest.mark.parametrize(
    ("other", "warning"),
    [
        (
            series("BBB", EVERY_DAY[100:]),
            f"BBB: prices start late, so every history was cut to start on {DAYS[100]}",
        ),
        (
            series("BBB", EVERY_DAY[:-3]),
            f"BBB: prices end before {DAYS[-1]}, so the run is as of {DAYS[-4]}",
        ),
        (series("BBB", closes=np.where(EVERY_DAY < 300, CLOSES, CLOSES / 2)), f"% on {DAYS[300]}"),
        (
            series("BBB", closes=np.where(EVERY_DAY < 380, CLOSES, CLOSES[380])),
            "did not move for 19 days",
        ),
    ],
)
def test_doubtful_data_is_used_as_it_is_and_named(other, warning):
    [found] = inputs_of(other).warnings
    assert found.startswith("BBB: ")
    assert warning in found


@pytest.mark.parametrize(
    ("other", "portfolio", "problem"),
    [
        (series("BBB"), Portfolio({"ZZZ": 1}), "no prices for ZZZ. There are for: AAA, BBB"),
        (series("BBB", EVERY_DAY[::5]), None, "BBB's prices in BBB.csv are 7 days apart"),
        (series("BBB", EVERY_DAY[-20:]), None, "BBB has only 20 closes"),
    ],
)
def test_unusable_histories_are_refused(other, portfolio, problem):
    with pytest.raises(InputError, match=problem):
        inputs_of(other, portfolio)
