"""`batchyard data inspect` and `batchyard data import`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from batchyard.cli.common.destination import StoreTeam, destination
from batchyard.cli.common.options import AsJson, Context, DateColumn, Env, Kubeconfig, PriceColumn
from batchyard.cli.common.output import Reporter, show, show_json, show_table, tell
from batchyard_jobs.flags import with_flags

if TYPE_CHECKING:
    from batchyard.market.prices.inspection import Summary

Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...",
        readable=False,
        help="CSV files, workbooks or folders, as local paths or gs:// URLs.",
    ),
]


def inspect(
    files: Files,
    date_column: DateColumn = None,
    price_column: PriceColumn = None,
    as_json: AsJson = False,
) -> None:
    """Show how price files are read, and report data quality problems."""
    from batchyard.market.prices.inspection import summarize
    from batchyard.market.prices.layout import Columns
    from batchyard.market.prices.reading import read_prices

    summaries = summarize(read_prices(files, columns=Columns(date_column, price_column)))
    if as_json:
        show_json({"series": [summary.as_json() for summary in summaries]})
    else:
        headings = "TICKER CLOSES FROM TO FIRST LAST CURRENCY SPACING COLUMN"
        show_table([headings.split(), *map(_inspected, summaries)], right={1, 4, 5})
    _warn(summaries)


def import_files(
    files: Files,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder or gs:// URL to save to. Default: prices."),
    ] = None,
    team: StoreTeam = None,
    ticker: Annotated[
        str | None,
        typer.Option(
            metavar="SYMBOL",
            help="The ticker, if the file's contents name none. Default: the file's name.",
        ),
    ] = None,
    currency: Annotated[
        str | None,
        typer.Option(
            metavar="CODE", help="The currency of the prices, such as USD, or GBp for pence."
        ),
    ] = None,
    date_column: DateColumn = None,
    price_column: PriceColumn = None,
    replace: Annotated[
        bool,
        typer.Option("--replace", help="Overwrite a stored file with the same ticker and dates."),
    ] = False,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    env: Env = None,
    as_json: AsJson = False,
) -> None:
    """Import your own price files, as one CSV file per ticker."""
    from batchyard.market.prices.importing import import_prices, read_for_import
    from batchyard.market.prices.inspection import summarize
    from batchyard.market.prices.layout import Columns

    store = destination(
        out, team, kubeconfig, context, env, default="prices", of_team=lambda it: it.price_files
    )
    columns = Columns(date_column, price_column)
    prices = read_for_import(files, columns=columns, ticker=ticker, currency=currency)
    imported = {
        it.ticker: it for it in import_prices(prices, store, replace=replace, progress=Reporter())
    }
    summaries = summarize(prices)
    series = [
        summary.as_json()
        | {
            "status": it.status if (it := imported.get(summary.ticker)) else "skipped",
            "location": it and it.location,
        }
        for summary in summaries
    ]
    if as_json:
        show_json({"location": store.locate(), "series": series})
    else:
        keys = ["ticker", "status", "closes", "first_date", "last_date", "currency"]
        rows = [[_text(each[key]) for key in keys] for each in series]
        show_table([["TICKER", "STATUS", "CLOSES", "FROM", "TO", "CURRENCY"], *rows], right={2})
        show(f"Tickers in {store.locate()}: {len(imported):,} of the {len(series):,} above.")
    _warn(summaries)


def _inspected(it: "Summary") -> list[str]:
    dates, closes = (it.first_date, it.last_date), (it.first_close, it.last_close)
    values = [it.ticker, it.closes, *dates, *closes, it.currency, it.spacing, it.column]
    return list(map(_text, values))


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.8g}"
    return "-" if value is None else " ".join(str(value).split())


def _warn(summaries: list["Summary"]) -> None:
    for warning in dict.fromkeys(text for summary in summaries for text in summary.warnings):
        tell(f"Warning: {with_flags(warning)}")
