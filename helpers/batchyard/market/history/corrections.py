"""The corrections file: what the user knows about a doubtful day."""

import math
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from batchyard.market.series import Series
from batchyard.market.tables.date_column import DATE_HINT, DateColumn
from batchyard.market.tables.dates import are_dates, readings_of
from batchyard.market.tables.headings import DATES, TICKERS, column_named
from batchyard.market.tables.rows import Row
from batchyard.market.tables.table import Table, read_table
from batchyard_jobs.errors import InputError

_KINDS = re.compile(r"drop|real|flat|split +([\d.]+) *(?::|/|-? *for *-?) *([\d.]+)")
_HEADINGS = ("correction", "action", "fix", "type")
_HINT = "Write split 2:1 (new shares to old), drop, real or flat, as in AAPL,2020-08-31,split 4:1."


@dataclass(frozen=True)
class Correction:
    day: np.datetime64
    kind: str
    # New shares for each old one.
    ratio: float
    place: str


@dataclass(frozen=True)
class Corrections:
    by_ticker: dict[str, list[Correction]] = field(default_factory=dict)
    hashes: dict[str, str] = field(default_factory=dict)

    def days(self, ticker: str, *kinds: str) -> list[np.datetime64]:
        return [each.day for each in self.by_ticker.get(ticker, ()) if each.kind in kinds]

    def applied_to(self, series: Series) -> Series:
        """One file may serve many runs, so a line about days that the series lacks is no error."""
        if series.ticker not in self.by_ticker:
            return series
        mine = self.by_ticker[series.ticker]
        fixed = series.only(~np.isin(series.days, self.days(series.ticker, "drop")))
        closes = fixed.adjusted.copy()
        for split in (each for each in mine if each.kind == "split"):
            if not 0 < (at := int(np.searchsorted(fixed.days, split.day))) < len(closes):
                continue
            move = closes[at] / closes[at - 1]
            if abs(math.log(move * split.ratio)) >= abs(math.log(move)):
                raise InputError(
                    f"{split.place}: {series.ticker} moved {move - 1:+.0%} on {fixed.days[at]}, "
                    "which this split does not explain.",
                    hint="Give the first day at the new price, and new shares to old. If the "
                    "prices are now adjusted for it, remove the line.",
                )
            closes[:at] /= split.ratio
        return replace(fixed, adjusted=closes)


def read_corrections(path: Path) -> Corrections:
    """Rows of ticker, date and correction, with or without a header."""
    table = read_table(path)
    rows = table.rows
    for at, header in enumerate(table.top):
        columns = [column_named(table, header, names) for names in (TICKERS, DATES, _HEADINGS)]
        if None not in columns:
            rows = [Row(it.line, [it.cell(c or 0) for c in columns]) for it in rows[at + 1 :]]
            break
    readings = readings_of([row.cell(1) for row in rows])
    for index in np.flatnonzero(~are_dates(readings))[:1]:
        raise table.misfit(rows[index], 1, "a date", hint=f"{DATE_HINT} {_HINT}")
    days = DateColumn(table, 1, readings, np.array([row.line for row in rows])).days
    found: dict[str, dict[np.datetime64, Correction]] = {}
    for row, day in zip(rows, days, strict=True):
        new = _correction(table, row, day)
        old = found.setdefault(table.ticker_in(row, 0), {}).setdefault(day, new)
        if (old.kind, old.ratio) != (new.kind, new.ratio):
            raise table.error(f"{old.place} says otherwise.", hint="Keep one of them.", row=row)
    by_ticker = {ticker: list(each.values()) for ticker, each in found.items()}
    return Corrections(by_ticker, {table.source: table.sha256})


def _correction(table: Table, row: Row, day: np.datetime64) -> Correction:
    try:
        if found := _KINDS.fullmatch(" ".join(row.cell(2).lower().split())):
            ratio = float(found[1] or 1) / float(found[2] or 1)
            if 1e-9 < ratio < 1e9:
                return Correction(day, found[0].split()[0], ratio, table.place(row))
    except (ValueError, ZeroDivisionError):
        pass
    raise table.misfit(row, 2, "a correction", hint=_HINT)
