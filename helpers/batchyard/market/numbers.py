"""Amounts as people write them. One decimal mark holds for a whole file."""

import math
import re

from batchyard.market.table import Row, Table

_MISSING = frozenset(["", "-", "--", ".", "null", "none", "nan", "na", "n/a", "#n/a", "#na"])
_CURRENCY = re.compile(r"[A-Z]{0,2}\$|[€£¥₹]|^[A-Z]{3}(?![A-Za-z])|(?<![A-Za-z])[A-Z]{3}$")
_GROUPING = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3})")
_PLAIN = re.compile(r"(\d{1,30}(\.\d*)?)?")


def _form(grouping: str, decimal: str) -> re.Pattern[str]:
    # Groups of two are India's: 12,34,567.
    whole = rf"[1-9]\d{{0,2}}(\{grouping}\d{{2,3}})*\{grouping}\d{{3}}|\d+"
    return re.compile(rf"[-+]?(({whole})(\{decimal}\d*)?|\{decimal}\d+)([eE][-+]?\d+)?")


_FORMS = {".": _form(",", "."), ",": _form(".", ",")}


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def looks_like_number(cell: str) -> bool:
    return any(form.fullmatch(_bare(cell)) for form in _FORMS.values())


def read_numbers(table: Table, rows: list[Row], columns: list[int]) -> list[list[float]]:
    """For each column, its values. A missing one is NaN."""
    cells = [[row.cell(column) for row in rows] for column in columns]
    if table.separator == "," and all(all(map(_PLAIN.fullmatch, column)) for column in cells):
        return [[float(cell or "nan") for cell in column] for column in cells]
    present = [
        (row, cell)
        for column in cells
        for row, cell in zip(rows, column, strict=True)
        if not is_missing(cell)
    ]
    require_one_currency(table, {sign for _, cell in present for sign in _CURRENCY.findall(cell)})
    mark = _decimal_mark(table, present)
    return [[math.nan if is_missing(c) else _value(c, mark) for c in column] for column in cells]


def require_one_currency(table: Table, currencies: set[str]) -> None:
    if len(currencies) > 1:
        raise table.error(
            f"it mixes the currencies {', '.join(sorted(currencies))}.",
            hint="Convert everything to one currency.",
        )


def _bare(cell: str) -> str:
    """Without currency and spaces, and with accountants' (5) and 5- as -5."""
    text = re.sub(r"^'|^=\"|\"$", "", cell).replace("\u2212", "-")
    text = _GROUPING.sub("", _CURRENCY.sub("", text)).strip()
    if negative := re.fullmatch(r"\((.*)\)|(.*\d)-|-\s+(.*)", text):
        return "-" + "".join(negative.groups("")).strip()
    return text


def _value(cell: str, mark: str) -> float:
    return float(_bare(cell).replace("," if mark == "." else ".", "").replace(",", "."))


def _decimal_mark(table: Table, cells: list[tuple[Row, str]]) -> str:
    possible = set(_FORMS)
    for row, cell in cells:
        bare = _bare(cell)
        marks = {mark for mark, form in _FORMS.items() if form.fullmatch(bare)}
        if not marks or not math.isfinite(_value(cell, min(marks))):
            raise table.error(f"{cell!r} is not a number.", hint="Write it like 1234.56.", row=row)
        if not possible & marks:
            raise table.error(
                f"{cell!r} has another decimal mark than the numbers before it.",
                hint="Write them all like 1234.56.",
                row=row,
            )
        possible &= marks
    if len(possible) == 1:
        return possible.pop()
    # Programs that separate cells with commas write decimal points.
    if table.separator != ",":
        for row, cell in cells:
            if _value(cell, ".") != _value(cell, ","):
                low, high = sorted(_value(cell, mark) for mark in _FORMS)
                raise table.error(
                    f"{cell!r} could be {low:g} or {high:.0f}.",
                    hint="Leave out thousands separators, or give one number two decimals.",
                    row=row,
                )
    return "."
