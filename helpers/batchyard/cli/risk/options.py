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
        help="CSV files or workbooks of daily closes, or folders or gs:// URLs of them. Default: "
        "those in the team's store, or else a sample.",
    ),
]
PortfolioFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        readable=False,
        help="A table of ticker,value or ticker,quantity. Default: 1,000,000 in equal weights.",
    ),
]
Model = Annotated[
    str,
    typer.Option(metavar="fhs|normal|t", help="fhs is filtered historical simulation."),
]
Dof = Annotated[
    float | None, typer.Option(help=f"The t model's degrees of freedom. Default: {DEFAULT_DOF:g}.")
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same figures.")]
Currency = Annotated[
    str | None,
    typer.Option(
        metavar="CODE", help="Convert to this one, with rates such as EURUSD=X in the prices."
    ),
]
AllowMissing = Annotated[
    bool, typer.Option("--allow-missing", help="Leave out positions that have too few prices.")
]
AsOf = Annotated[
    str | None,
    typer.Option(metavar="DATE", help="Use the prices up to this day. Default: the latest."),
]
Proxies = Annotated[
    list[str] | None,
    typer.Option(
        metavar="TICKER=OTHER", help="Fill in TICKER's missing days from OTHER. May be repeated."
    ),
]
CorrectionsFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", readable=False, help="Lines such as AAPL,2020-08-31,split 4:1."),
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
