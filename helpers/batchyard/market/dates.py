"""Dates as written. A time and its offset are dropped, as going through UTC moves the day."""

import re
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache

from batchyard.market.table import Row, Table

_TIME = re.compile(r"(T|,?\s+)\d{1,2}:\d{2}.*$")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+", re.IGNORECASE)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_NO_DATE = (None, None)

# The date if the file puts days first, and if it puts months first.
Readings = tuple[date | None, date | None]


def looks_like_date(cell: str) -> bool:
    """A bare number counts only in a column that is known to hold dates, so not here."""
    return not re.fullmatch(r"\d+(\.\d*)?", cell) and _readings(cell) != _NO_DATE


def read_dates(table: Table, rows: list[Row], column: int) -> list[date | None]:
    """None for a cell that is no date. One order of day and month holds for the whole column."""
    readings = [_readings(row.cell(column)) for row in rows]
    dated = [(row, both) for row, both in zip(rows, readings, strict=True) if both != _NO_DATE]
    orders = [order for order in (0, 1) if all(both[order] for _, both in dated)]
    for row, (day_first, month_first) in dated:
        if len(orders) != 1 and day_first != month_first:
            problem = (
                f"the date {row.cell(column)!r} could be {day_first} or {month_first}."
                if orders
                else "some dates put the day first, and others the month."
            )
            raise table.error(problem, hint="Write dates as YYYY-MM-DD.", row=row)
    return [both[orders[0]] for both in readings]


@lru_cache(maxsize=2**16)
def _readings(cell: str) -> Readings:
    text = _WEEKDAY.sub("", _TIME.sub("", cell.lstrip("'")))
    if re.fullmatch(r"\d{8}", text):
        return _either(text[:4], text[4:6], text[6:])
    if serial := re.fullmatch(r"([2-6]\d{4})(\.\d+)?", text):
        day = _SPREADSHEET_EPOCH + timedelta(days=int(serial[1]))
        return day, day
    parts = re.split(r"[-/.,\s]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text.lower()))
    if len(parts) != 3:
        return _NO_DATE
    first, second, third = parts
    if len(first) == 4 and first.isdigit():
        return _either(first, second, third)
    if first.isalpha():
        return _either(third, first, second)
    if second.isalpha() or "." in text:
        return _either(third, second, first)
    return _date(third, second, first), _date(third, first, second)


def _either(year: str, month: str, day: str) -> Readings:
    found = _date(year, month, day)
    return found, found


def _date(year: str, month: str, day: str) -> date | None:
    with suppress(ValueError, OverflowError):
        number = _MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month)
        if len(year) == 2:
            # POSIX's rule: 69 is 1969, and 68 is 2068.
            return date(int(year) + (1900 if int(year) >= 69 else 2000), number, int(day))
        if len(year) == 4:
            return date(int(year), number, int(day))
    return None
