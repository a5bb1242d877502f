"""What `risk run` and `risk backtest` have in common."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from batchyard_jobs.errors import InputError
from batchyard_jobs.montecarlo.settings import DEFAULT_DOF, RunSettings

DEFAULTS = RunSettings()

Prices = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="PATH...",
        readable=False,
        help="Daily closing prices: CSV files, workbooks, folders or gs:// URLs. Default: the "
        "team's prices, or else sample data.",
    ),
]
PortfolioFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        readable=False,
        help="A file of positions, with the columns ticker,value or ticker,quantity. Default: "
        "1,000,000 in equal weights.",
    ),
]
Model = Annotated[
    str,
    typer.Option(
        metavar="fhs|normal|t", help="The risk model. fhs is filtered historical simulation."
    ),
]
Dof = Annotated[
    float | None, typer.Option(help=f"The t model's degrees of freedom. Default: {DEFAULT_DOF:g}.")
]
Seed = Annotated[int, typer.Option(help="The random seed. The same seed gives the same results.")]
Currency = Annotated[
    str | None,
    typer.Option(
        metavar="CODE",
        help="The reporting currency. The prices must include any exchange rates that it "
        "needs, such as EURUSD=X.",
    ),
]
AllowMissing = Annotated[
    bool, typer.Option("--allow-missing", help="Exclude positions that have too few prices.")
]
AsOf = Annotated[
    str | None,
    typer.Option(metavar="DATE", help="Use only prices up to this day. Default: the latest."),
]
Proxies = Annotated[
    list[str] | None,
    typer.Option(
        metavar="TICKER=OTHER", help="Fill in TICKER's missing days from OTHER. Repeatable."
    ),
]
CorrectionsFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        readable=False,
        help="A file of price corrections, with lines such as AAPL,2020-08-31,split 4:1.",
    ),
]


def proxies_in(given: list[str] | None) -> dict[str, str]:
    proxies: dict[str, str] = {}
    for text in given or ():
        # Yahoo ends the names of rates and futures with =X and =F.
        found = re.fullmatch(r"(?i)([^=]+(?:=[XF])?)=([^=]+(?:=[XF])?)", text)
        if not found or proxies.setdefault(found[1].strip().upper(), found[2]) != found[2]:
            raise InputError(
                f"--proxy {text} does not give one ticker one proxy.",
                hint="Write it as --proxy NEWCO=SPY, once for each ticker.",
            )
    return proxies


def money(amount: float, result: dict[str, Any]) -> str:
    return f"{amount:,.2f} {result.get('currency') or ''}".rstrip()


def model_name(result: dict[str, Any]) -> str:
    return f"t({result['dof']:g})" if result.get("dof") else str(result["model"])
