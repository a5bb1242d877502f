"""Rows that repeat what other rows hold: lots under their summary, and totals."""

import math
from bisect import bisect_left
from collections import defaultdict
from itertools import accumulate, groupby

from batchyard.market.portfolios.lots import Lot
from batchyard.market.tables.dates import looks_like_date
from batchyard.market.tables.headings import heading

_SUMMARY = {"summary", "total", "subtotal"}
_DETAIL = {"lot", "lots", "taxlot", "detail"}
# A total that is further off than this share of itself shows that rows are missing or repeated.
_TOTAL_SLACK = 0.1


def without_details(lots: list[Lot]) -> list[Lot]:
    """A position counts once, by its summary."""
    groups: defaultdict[tuple[int, str], list[Lot]] = defaultdict(list)
    owner = ""
    for lot in lots:
        if lot.is_total or lot.is_cash:
            owner = ""
        elif owner := lot.ticker or (owner if _has_date(lot) else ""):
            groups[id(lot.section), owner].append(lot)
    repeated = {id(lot) for group in groups.values() if len(group) > 1 for lot in _details(group)}
    return [lot for lot in lots if id(lot) not in repeated]


def _details(group: list[Lot]) -> list[Lot]:
    """By their labels, or by having dates and adding up to the rows that have none."""
    labels = [{heading(cell) for cell in lot.row.cells if cell != lot.ticker} for lot in group]
    if any(_SUMMARY & each for each in labels) and any(_DETAIL & each for each in labels):
        return [lot for lot, each in zip(group, labels, strict=True) if _DETAIL & each]
    dates = [sum(map(looks_like_date, lot.row.cells)) for lot in group]
    fewest, total = min(dates), math.fsum(lot.amount for lot in group)
    for details in (
        [lot for lot, each in zip(group, labels, strict=True) if _DETAIL & each],
        [lot for lot, each in zip(group, labels, strict=True) if not _SUMMARY & each],
        [lot for lot, count in zip(group, dates, strict=True) if count > fewest],
    ):
        part = math.fsum(lot.amount for lot in details)
        if 0 < len(details) < len(group) and abs(total - 2 * part) <= _rounding(len(details)):
            return details
    return []


def without_totals(lots: list[Lot], warnings: list[str]) -> list[Lot]:
    """SUM is a ticker, and a blank may be one that is missing, so those must add up."""
    kept: list[Lot] = []
    # Each total, with the number of lots above it.
    totals: list[tuple[Lot, int]] = []
    edges, whole = {0}, 0.0
    for _, rows in groupby(lots, key=lambda lot: lot.section):
        edges.add(len(kept))
        of_section = of_part = 0.0
        for lot in rows:
            if lot.is_total:
                totals.append((lot, len(kept)))
            elif lot.is_cash or lot.ticker not in ("", "SUM"):
                kept.append(lot)
            elif len(kept) <= bool(lot.ticker) or min(
                abs(lot.amount - it) for it in (whole, of_section, of_part)
            ) > _rounding(len(kept)):
                if not lot.ticker:
                    raise lot.incomplete()
                kept.append(lot)
            if kept and kept[-1] is lot:
                whole, of_section, of_part = (
                    it + lot.amount for it in (whole, of_section, of_part)
                )
            else:
                of_part = 0
            if lot.is_cash or not of_part:
                edges.add(len(kept))
    warnings += _checked(totals, kept, edges | {len(kept)})
    return kept


def _checked(totals: list[tuple[Lot, int]], lots: list[Lot], edges: set[int]) -> list[str]:
    """A total covers the rows from one of the `edges` down to it, or from it down to one."""
    if len({(lot.sign, lot.in_shares) for lot in lots}) != 1 or lots[0].in_shares:
        return []
    sums = [0.0, *accumulate(lot.amount for lot in lots)]
    at_edges, warnings = sorted(sums[edge] for edge in edges), []
    # With short positions, a total may be the gross one.
    is_long = all(lot.amount >= 0 or lot.is_cash for lot in lots)
    for total, place in totals:
        ends = sums[place] - total.amount, sums[place] + total.amount
        near = ((end, bisect_left(at_edges, end)) for end in ends)
        miss = min(abs(it - end) for end, at in near for it in at_edges[max(at - 1, 0) : at + 1])
        if miss > _rounding(len(lots)):
            problem = f"the total is {total.amount:,.2f}, and its rows are {miss:,.2f} off that."
            error = total.error(
                problem, hint="Look for a missing or repeated row, or remove the total."
            )
            if is_long and miss > _TOTAL_SLACK * abs(total.amount):
                raise error
            warnings.append(f"{error.message} The rows were used.")
    return warnings


def _has_date(lot: Lot) -> bool:
    return any(map(looks_like_date, lot.row.cells))


def _rounding(count: int) -> float:
    """Each amount may have been rounded to the unit."""
    return 0.5 * count + 0.01
