"""The kernel's speed, beside the same model in blocked float32 NumPy: `make benchmark`."""

import time

import numpy as np

from batchyard_jobs.montecarlo import fhs
from batchyard_jobs.montecarlo.measures import measure
from batchyard_jobs.montecarlo.simulation import Simulation
from support.market import random_returns

ASSETS, HORIZON, PATHS, REPEATS = 100, 10, 1_000_000, 5
BLOCK = 500


def with_numpy(model, values):
    shocks, growth = model.shocks.astype(np.float32), model.growth.astype(np.float32)
    volatility = model.volatility.astype(np.float32)
    generator = np.random.default_rng(0)
    losses = np.empty(PATHS)
    for start in range(0, PATHS, BLOCK):
        last, *earlier = generator.integers(len(shocks), size=(HORIZON, BLOCK))
        total = shocks[last]
        for days in earlier:
            total *= growth[days]
            total += shocks[days]
        losses[start : start + BLOCK] = -(np.expm1(total * volatility) * values).sum(axis=1)
    return losses


def report(name, simulate):
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        losses = simulate()
        times.append(time.perf_counter() - started)
    seconds, tail = np.median(times), measure(losses, 0.99)
    print(
        f"{name:18} {seconds:5.2f} s  {ASSETS * HORIZON * PATHS / seconds / 1e9:5.2f} billion "
        f"asset-days/s  VaR 99% {tail.var:,.0f} (standard error {tail.var_se:,.0f})"
    )


def main():
    model, values = fhs.fit(random_returns(1000, ASSETS)), np.full(ASSETS, 1e6 / ASSETS)
    simulation = Simulation(model, values, horizon=HORIZON, seed=0)
    print(f"{ASSETS} assets, {HORIZON} days, {PATHS:,} paths; median of {REPEATS}")
    report("NumPy, 1 thread", lambda: with_numpy(model, values))
    report("kernel, 1 thread", lambda: simulation.losses(range(PATHS), threads=1))
    report("kernel, 2 threads", lambda: simulation.losses(range(PATHS), threads=2))


if __name__ == "__main__":
    main()
