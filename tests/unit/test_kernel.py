"""The Monte Carlo kernel, against published values and a plain float64 version of the model."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from batchyard_jobs.montecarlo import fhs, kernel
from batchyard_jobs.montecarlo.measures import measure, tail_weights
from batchyard_jobs.montecarlo.simulation import Simulation
from support.market import random_returns

ONES = 0xFFFFFFFF


def days_drawn(paths, seed, day_count, horizon):
    days = np.empty((-(-horizon // 4) * 4, len(paths)), np.uint32)
    kernel.draw_days(np.array(paths, np.uint64), np.uint64(seed), day_count, days)
    return days[:horizon]


def reference_losses(log_returns, values, days):
    """The model as its description reads: filter, draw, rescale, update."""
    variance = (log_returns[:30] ** 2).mean(axis=0)
    shocks = []
    for day in log_returns:
        shocks.append(day / np.sqrt(variance))
        variance = 0.94 * variance + 0.06 * day**2
    shocks = np.array(shocks[-1000:])
    total = 0
    for drawn in days:
        step = shocks[drawn] * np.sqrt(variance)
        total = total + step
        variance = 0.94 * variance + 0.06 * step**2
    return -np.expm1(total) @ values


# The known answers that Random123 publishes for Philox4x32-10.
@pytest.mark.parametrize(
    ("counter_and_key", "expected"),
    [
        ([0] * 6, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
        ([ONES] * 6, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
        (
            [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344, 0xA4093822, 0x299F31D0],
            [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
        ),
    ],
)
def test_philox_gives_the_published_words(counter_and_key, expected):
    assert list(kernel.philox(*map(np.uint32, counter_and_key))) == expected


def test_days_are_uniform_and_independent_across_steps_paths_and_seeds():
    days = days_drawn(range(100_000), 1, 10, 8).astype(int)
    other_seed = days_drawn(range(100_000), 1 + 2**32, 10, 1).astype(int)
    far_paths = days_drawn(range(2**32, 2**32 + 100_000), 1, 10, 1).astype(int)
    for partner in (days[1], days[4], np.roll(days[0], 1), other_seed[0], far_paths[0]):
        assert stats.chisquare(np.bincount(10 * days[0] + partner, minlength=100)).pvalue > 1e-3


def test_expm1_is_accurate_to_float32():
    grid = np.concatenate([np.linspace(-20, 20, 4001), np.geomspace(1e-9, 1, 500)]).astype(
        np.float32
    )
    for x in (grid, -grid):
        found = [kernel.expm1(value) for value in x]
        np.testing.assert_allclose(found, np.expm1(x.astype(float)), rtol=4e-7)


@pytest.mark.parametrize(("days", "assets", "horizon"), [(80, 1, 1), (400, 3, 10), (1500, 17, 63)])
def test_losses_match_the_model_in_float64(days, assets, horizon):
    log_returns = random_returns(days, assets)
    values = np.linspace(1e6, -4e5, assets)
    paths = range(1234, 3000)
    found = Simulation(fhs.fit(log_returns), values, horizon=horizon, seed=9).losses(paths)
    expected = reference_losses(log_returns, values, days_drawn(paths, 9, min(days, 1000), horizon))
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6 * np.abs(values).sum())


@settings(max_examples=25)
@given(
    cuts=st.lists(st.integers(0, 40_000), max_size=6),
    threads=st.integers(1, 5),
    seed=st.integers(0, 2**64 - 1),
)
def test_no_split_of_the_paths_changes_a_bit(cuts, threads, seed):
    simulation = Simulation(fhs.fit(random_returns(200, 5)), np.arange(5.0), horizon=7, seed=seed)
    edges = [0, *sorted(cuts), 40_000]
    parts = [simulation.losses(range(a, b), threads=threads) for a, b in pairwise(edges)]
    assert np.concatenate(parts).tobytes() == simulation.losses(range(40_000)).tobytes()


def test_whole_days_are_drawn_so_a_perfect_hedge_has_no_risk():
    twins = np.repeat(random_returns(300, 1), 2, axis=1)
    simulation = Simulation(fhs.fit(twins), np.array([1e6, -1e6]), horizon=10, seed=0)
    assert not simulation.losses(range(5000)).any()


def test_a_stale_price_gives_finite_and_modest_losses():
    log_returns = random_returns(900, 2)
    log_returns[:, 0] = 0
    log_returns[100:800, 1] = 0
    simulation = Simulation(fhs.fit(log_returns), np.array([1.0, -1.0]), horizon=10, seed=0)
    assert 0 < measure(simulation.losses(range(50_000)), 0.99).es < 10


@pytest.mark.parametrize("horizon", [1, 10])
def test_the_positions_shares_add_up_to_the_es(horizon):
    values = np.array([6e5, -1e5, 0, 4e5])
    simulation = Simulation(fhs.fit(random_returns(300, 4)), values, horizon=horizon, seed=3)
    losses = simulation.losses(range(100_001))
    shares = simulation.weighted_position_losses(*tail_weights(losses, 0.975))
    assert shares.sum() == pytest.approx(measure(losses, 0.975).es, rel=1e-12)
    assert list(np.sign(shares)) == [1, -1, 0, 1]
