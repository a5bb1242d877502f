"""The sheets of an .xlsx workbook as rows."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from openpyxl import load_workbook
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils import range_boundaries

from batchyard.market.tables.rows import (
    BLOCK_CELLS,
    BLOCK_ROWS,
    TOP_ROWS,
    Block,
    StoredNumber,
)
from batchyard.market.tables.sheet_cells import CellReader, NumberFormat
from batchyard.market.tables.xml_depth import require_shallow_xml
from batchyard_jobs import limits
from batchyard_jobs.errors import InputError

# Empty cells take no room in the file, so its size does not bound their number.
_CELL_LIMIT = 100_000_000
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_SAVE_AGAIN = "Open it in a spreadsheet program, and save it as an .xlsx workbook or as CSV."


class Sheet:
    def __init__(self, archive: zipfile.ZipFile, worksheet: Any, source: str) -> None:
        self._archive, self._source, self.name = archive, source, worksheet.title
        # openpyxl has no public way to a sheet's XML and its texts.
        self._path, strings = worksheet._worksheet_path, worksheet._shared_strings

        @cache
        def format_of(style: str) -> NumberFormat:
            cell = ReadOnlyCell(worksheet, 1, 1, None, style_id=int(style))
            return NumberFormat.parse(cell.number_format or "")

        awaits_calculation = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
        self._reader = CellReader(strings, format_of, worksheet.parent.epoch, awaits_calculation)
        # A row's number to the column and the last row of each merged area that starts in it.
        self._merged: dict[int, list[tuple[int, int]]] = {}
        for area in _MERGED.findall(archive.read(self._path)):
            left, top, _, bottom = (edge or 0 for edge in range_boundaries(area.decode()))
            self._merged.setdefault(top, []).append((left - 1, bottom))

    def blocks(self) -> Iterator[Block]:
        rows = self._rows()
        most_rows = TOP_ROWS
        while True:
            lines, cells, room = [], [], BLOCK_CELLS
            with _explained(self._source):
                for line, row in rows:
                    lines.append(line)
                    cells.append(row)
                    room -= len(row)
                    if room <= 0 or len(cells) == most_rows:
                        break
            if not cells:
                return
            yield Block(lines, cells)
            most_rows = BLOCK_ROWS

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Text and dates that are merged downwards stand in each of their rows."""
        carried: dict[int, tuple[str, int]] = {}
        count = 0
        with self._archive.open(self._path) as xml:
            for line, row in self._reader.rows(xml):
                if (count := count + len(row)) > _CELL_LIMIT:
                    raise InputError(
                        f"{self._source}: the sheet {self.name} spans over {_CELL_LIMIT:,} cells.",
                        hint="Delete its unused rows and columns, or save it as CSV.",
                    )
                for column, (text, last_line) in carried.items():
                    if row and line <= last_line:
                        row += [""] * (column + 1 - len(row))
                        row[column] = text
                for column, last_line in self._merged.get(line, ()):
                    if column < len(row) and type(row[column]) is not StoredNumber:
                        carried[column] = row[column], last_line
                if row:
                    yield line, row


def visible_sheets(content: bytes, source: str) -> list[Sheet]:
    with _explained(source):
        archive = zipfile.ZipFile(io.BytesIO(content))
        _require_readable(archive, source)
        workbook = load_workbook(io.BytesIO(content), read_only=True, keep_links=False)
        if not workbook.worksheets:
            problem = f"{source} has no sheet that can be read, as with Strict Open XML."
            raise InputError(problem, hint=_SAVE_AGAIN)
        visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        return [Sheet(archive, sheet, source) for sheet in visible]


@contextmanager
def _explained(source: str) -> Iterator[None]:
    try:
        # openpyxl warns of styles and extensions that it does not know.
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        # openpyxl meets a damaged workbook with any exception at all.
        raise InputError(f"{source} is a damaged workbook: {error}.", hint=_SAVE_AGAIN) from error


def _require_readable(archive: zipfile.ZipFile, source: str) -> None:
    names = archive.namelist()
    if "xl/workbook.xml" not in names:
        if "xl/workbook.bin" in names or "content.xml" in names:
            raise InputError(f"{source} is a workbook, but not in .xlsx format.", hint=_SAVE_AGAIN)
        raise InputError(f"{source} is a ZIP archive.", hint="Unpack it, and give its CSV files.")
    limits.TABLE.require_zip(archive.infolist(), source)
    for name in names:
        if name.startswith("xl/") and name.endswith(".xml"):
            with archive.open(name) as xml:
                require_shallow_xml(xml, source)
