"""VaR, ES and their standard errors, against known answers."""

import csv

import numpy as np
import pytest
from scipy import stats

from batchyard.datasets.samples import sample_price_files
from batchyard_jobs.montecarlo.measures import measure

N = 1_000_000


def evenly_spread(distribution):
    return distribution.ppf((np.arange(N) + 0.5) / N)


@pytest.mark.parametrize(
    ("distribution", "confidence", "var", "es"),
    [
        (stats.norm, 0.975, 1.959964, 2.337803),
        (stats.norm, 0.99, 2.326348, 2.665214),
        (stats.t(4), 0.975, 2.776445, 3.993557),
        (stats.t(4), 0.99, 3.746947, 5.220584),
    ],
)
def test_textbook_distributions(distribution, confidence, var, es):
    found = measure(evenly_spread(distribution), confidence)
    assert (found.var, found.es) == pytest.approx((var, es), rel=3e-4)


def test_the_last_loss_of_the_tail_counts_in_part():
    found = measure(np.arange(1.0, 101), 0.975)
    assert (found.var, found.es) == pytest.approx((98, (100 + 99 + 98 / 2) / 2.5))
    assert measure(np.arange(1.0, 1001), 0.99).var == 991


def test_historical_figures_agree_with_skfolio():
    """Equal weights, on the simple returns of 2022."""
    returns = []
    for content in sample_price_files().values():
        _, *rows = csv.reader(content.decode().splitlines())
        closes = np.array([float(close) for _, close in rows])
        in_2022 = np.array([day.startswith("2022") for day, _ in rows])
        returns.append((closes[1:] / closes[:-1] - 1)[in_2022[1:]])
    losses = -np.mean(returns, axis=0)
    assert measure(losses, 0.99).var == pytest.approx(0.03355356, abs=5e-9)
    assert measure(losses, 0.975).es == pytest.approx(0.03303282, abs=5e-9)


def test_standard_errors_of_the_normal():
    losses = evenly_spread(stats.norm)
    assert measure(losses, 0.99).var_se * N**0.5 == pytest.approx(3.733, rel=2e-3)
    assert measure(losses, 0.975).es_se * N**0.5 == pytest.approx(3.199, rel=2e-3)


def test_standard_errors_match_the_spread_between_runs():
    generator = np.random.default_rng(0)
    runs = [measure(generator.standard_t(6, 20_000), 0.975) for _ in range(400)]
    assert np.mean([r.var_se for r in runs]) == pytest.approx(
        np.std([r.var for r in runs]), rel=0.1
    )
    assert np.mean([r.es_se for r in runs]) == pytest.approx(np.std([r.es for r in runs]), rel=0.1)
