"""Made-up prices, and the risk of a book of them."""

from datetime import date

import numpy as np

from batchyard.market.history.inputs import risk_inputs
from batchyard.market.portfolios.reading import Portfolio, portfolio_in
from batchyard.market.series import Series
from batchyard.market.tables.table import parse_table
from batchyard_jobs.montecarlo.measures import measure
from batchyard_jobs.montecarlo.models import fhs
from batchyard_jobs.montecarlo.simulation import Simulation


def trading_days(count, first=date(2020, 1, 1)):
    return [day.item() for day in np.busday_offset(first, np.arange(count), roll="forward")]


def random_returns(days, assets, seed=0):
    """Fat-tailed, with a factor in common."""
    generator = np.random.default_rng(seed)
    market = generator.standard_t(5, (days, 1))
    return 0.007 * (market + generator.standard_t(5, (days, assets)))


def adjusted_by_day(series):
    return dict(zip(series.days.tolist(), series.adjusted.tolist(), strict=True))


def write_prices(path, tickers=("AAA", "BBB", "CCC"), days=400):
    closes = 100 * np.exp(np.cumsum(random_returns(days, len(tickers)), axis=0))
    rows = [
        ",".join([day.isoformat(), *(f"{close:.4f}" for close in row)])
        for day, row in zip(trading_days(days), closes, strict=True)
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([",".join(["Date", *tickers]), *rows]) + "\n")
    return path


def walk(days, seed=0, *, daily=0.01):
    """Closes with no trend, and with no day that stands out."""
    steps = daily * np.random.default_rng(seed).standard_normal(days)
    return 100 * np.exp(np.cumsum(steps - steps.mean()))


def series_of(ticker, closes, days=None, **fields):
    """On weekdays from 2020, unless `days` says otherwise. A NaN is a day with no close."""
    closes = np.asarray(closes, float)
    days = np.array(trading_days(len(closes)) if days is None else days, "datetime64[D]")
    return Series(ticker, [f"{ticker}.csv"], days, closes, closes, **fields).only(closes > 0)


def inputs_of(portfolio, *given, **options):
    """`portfolio` may be values by ticker, or the text of a file."""
    if isinstance(portfolio, str):
        portfolio = portfolio_in(parse_table(portfolio.encode(), source="book.csv"))
    elif isinstance(portfolio, dict):
        portfolio = Portfolio(portfolio)
    return risk_inputs({each.ticker: each for each in given}, portfolio, **options)


def measure_of(inputs, paths=50_000, horizon=10):
    """VaR and ES at 99%, under fhs."""
    simulation = Simulation(fhs.fit(inputs.log_returns), inputs.valuation, horizon=horizon, seed=0)
    return measure(simulation.losses(range(paths)), 0.99)
