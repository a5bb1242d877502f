"""What must hold of the figures for any book, in calm years and in crises."""

import re
from dataclasses import replace
from datetime import date
from functools import cache

import numpy as np
import pytest

from batchyard import InputError
from batchyard.datasets.samples import sample_price_files
from batchyard.market.history.corrections import Correction, Corrections
from batchyard.market.prices.reading import series_by_ticker
from batchyard.market.tables.table import parse_table
from batchyard.workloads.risk import run_in_process
from batchyard_jobs.montecarlo.inputs import RiskInputs
from batchyard_jobs.montecarlo.settings import RunSettings
from support.market import inputs_of, measure_of

CRISES = "1998-08-31 2000-09-29 2001-09-17 2008-10-15 2009-01-20 2011-08-08 2020-03-16 2020-03-24"
SEEDS = range(24)


@cache
def sample():
    files = sample_price_files().items()
    return series_by_ticker(parse_table(content, source=name) for name, content in files)


def random_book(seed):
    """A gross of a million, its 1,100 days of prices, and another ticker's. Some are crises."""
    random, days = np.random.default_rng(seed), sample()["AAPL"].days
    crises = [date.fromisoformat(day) for day in CRISES.split()]
    end = (
        np.searchsorted(days, crises[seed])
        if seed < len(crises)
        else random.integers(1100, len(days))
    )
    tickers = random.choice(list(sample()), random.integers(3, 13), replace=False)
    other, *given = (
        sample()[it].only((days[end - 1100] <= days) & (days <= days[end])) for it in tickers
    )
    sizes = random.uniform(0.2, 1, len(given))
    values = 1e6 * sizes / sizes.sum() * random.choice([1, 1, -1], len(given))
    return dict(zip(tickers[1:].tolist(), values, strict=True)), given, other


def as_given(book, *given, unchecked=()):
    """With each large move declared real, so that no run stops."""
    real = {
        it.ticker: [
            Correction(day, "real", 1, "")
            for day in it.days[1:][abs(np.diff(np.log(it.adjusted))) > 0.04]
        ]
        for it in given
    }
    return inputs_of(book, *given, *unchecked, corrections=Corrections(real))


@pytest.mark.parametrize("seed", SEEDS)
def test_es_is_less_than_twice_var(seed):
    book, given, _ = random_book(seed)
    found = measure_of(as_given(book, *given))
    assert 0 < found.var < found.es < 2 * found.var


# In the last two, a split would make the position a hedge of several times its worth.
@pytest.mark.parametrize("seed", [*SEEDS, 58, 127])
def test_a_long_position_of_one_percent_moves_var_by_less_than_its_worth(seed):
    book, given, other = random_book(seed)
    day, closes = np.arange(len(other.days)), other.adjusted
    histories = [
        other.only(day > 1035),
        other.only(day > 1097),
        other.only(day < 1000),
        other.only((day < 300) | (day > 1080)),
        other.only(day % 5 == 0),
        replace(other, adjusted=closes[day.clip(max=1040)]),
        replace(other, adjusted=np.ones_like(closes)),
        replace(other, adjusted=closes * np.where(day < 1095, 4, 1)),
        replace(other, days=other.days - 1),
    ]
    without = measure_of(as_given(book, *given), 20_000).var
    for history in histories[seed % 3 :: 3]:
        try:
            inputs = as_given(book | {other.ticker: 10_000}, *given, unchecked=[history])
        except InputError as error:
            is_right = re.match(f"{other.ticker} .* may be a split", error.message)
        else:
            is_right = abs(measure_of(inputs, 20_000).var - without) < 10_000
        assert is_right


@pytest.mark.parametrize("seed", SEEDS)
def test_flipping_the_historys_trend_leaves_var_within_sampling_error(seed):
    book, given, _ = random_book(seed)
    inputs = as_given(book, *given)
    flipped = replace(inputs, log_returns=inputs.log_returns - 2 * inputs.log_returns.mean(axis=0))
    found = run_in_process(inputs, RunSettings(paths=50_000))["measures"][-1]
    assert found["var_low"] < measure_of(flipped).var < found["var_high"]


@pytest.mark.slow
def test_the_interval_holds_the_true_var_in_about_nine_histories_of_ten():
    true_var, hits = 1e6 * -np.expm1(-2.326348 * 0.01 * 10**0.5), 0
    for seed in range(100):
        returns = 0.01 * np.random.default_rng(seed).standard_normal((250, 1))
        inputs = RiskInputs({"AAA": 1e6}, returns, "2024-01-02")
        found = run_in_process(inputs, RunSettings(model="normal", paths=20_000))["measures"][-1]
        hits += found["var_low"] < true_var < found["var_high"]
    assert 82 <= hits <= 97


def test_more_history_narrows_the_interval_and_more_paths_hardly_do():
    def width(days, paths):
        returns = 0.01 * np.random.default_rng(0).standard_normal((1000, 1))[-days:]
        inputs = RiskInputs({"AAA": 1e6}, returns, "2024-01-02")
        found = run_in_process(inputs, RunSettings(paths=paths))["measures"][-1]
        return found["var_high"] - found["var_low"]

    assert width(100, 100_000) > 2 * width(1000, 100_000) < 2.4 * width(1000, 1_000_000)
