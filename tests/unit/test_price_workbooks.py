"""Prices and portfolios in workbooks."""

import zipfile
from dataclasses import replace
from datetime import date, datetime

import pytest
import xlwt
from openpyxl import Workbook
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from batchyard import InputError
from batchyard.market.portfolios.reading import read_portfolio
from batchyard.market.prices.reading import read_prices
from batchyard.workloads.risk import load_inputs
from batchyard_jobs import limits
from support.market import adjusted_by_day

FIRST, SECOND = date(2024, 3, 4), date(2024, 3, 5)
PRICES = [["Date", "Close"], [FIRST, 1.234], [datetime(2024, 3, 5, 23, 30), 1250]]
CLOSES = {FIRST: 1.234, SECOND: 1250}
SHEET = "xl/worksheets/sheet1.xml"


def book_of(**sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def parts_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def packed(path, parts):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return path


@pytest.fixture
def save(tmp_path):
    def save(book, *changes):
        """Each change is an old and a new text of the first sheet's XML."""
        path = tmp_path / "ACME.xlsx"
        book.save(path)
        parts = parts_of(path)
        for old, new in changes:
            assert old in parts[SHEET]
            parts[SHEET] = parts[SHEET].replace(old, new)
        return packed(path, parts)

    return save


def closes_in(path):
    return {ticker: adjusted_by_day(series) for ticker, series in read_prices([path]).items()}


@pytest.mark.parametrize(
    "rows",
    [
        PRICES,
        [["Prices"], [], *([None, None, *row] for row in PRICES), [], [None, None, "From a bank"]],
        [["Date", "Close"], ["2024-03-04", 1.234], [45356, "1,250.00"]],
        [*PRICES, [date(2024, 3, 6), "#N/A"]],
    ],
)
def test_each_form_gives_the_same_closes(save, rows):
    assert closes_in(save(book_of(Sheet1=rows))) == {"ACME": CLOSES}


def test_dates_may_count_from_1904_or_be_stored_as_text(save):
    book = book_of(Sheet1=PRICES)
    book.epoch = CALENDAR_MAC_1904
    assert closes_in(save(book)) == {"ACME": CLOSES}
    book.iso_dates = True
    assert closes_in(save(book)) == {"ACME": CLOSES}


def test_cells_need_no_addresses_and_text_may_be_in_runs(save):
    changes = [(f' r="{place}"', "") for place in ("2", "A2", "B2")]
    runs = '<c t="inlineStr"><is><r><t>Clo</t></r><r><t>se</t></r></is></c>'
    path = save(
        book_of(Sheet1=[["Date"], *PRICES[1:]]), *changes, ("</row><row>", f"{runs}</row><row>")
    )
    assert closes_in(path) == {"ACME": CLOSES}


def test_text_may_be_in_a_shared_table_as_excel_saves_it(save):
    shared = ('</row><row r="2"', '<c r="B1" t="s"><v>1</v></c></row><row r="2"')
    path = save(book_of(Sheet1=[["Date"], *PRICES[1:]]), shared)
    parts = parts_of(path)
    texts = "<si><t>Open</t></si><si><t>Close</t></si>"
    parts["xl/sharedStrings.xml"] = f'<sst xmlns="{SHEET_MAIN_NS}">{texts}</sst>'
    entry = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{SHARED_STRINGS}"/></Types>'
    parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace("</Types>", entry)
    assert closes_in(packed(path, parts)) == {"ACME": CLOSES}


def test_sheets_name_their_tickers_and_others_are_passed_over(save):
    book = book_of(Notes=[["From the bank"]], AAA=PRICES, BBB=PRICES, Old=PRICES)
    book["Old"].sheet_state = "hidden"
    assert closes_in(save(book)) == {"AAA": CLOSES, "BBB": CLOSES}


def test_a_sheet_of_returns_is_left_out_with_a_warning(save):
    returns = [["Date", "AAA"], [FIRST, -0.01], [SECOND, 0.02]]
    prices = read_prices([save(book_of(AAA=PRICES, Returns=returns))])
    assert prices["AAA"].days.tolist() == [FIRST, SECOND]
    assert "sheet Returns, row 2" in prices["AAA"].warnings[0]


def test_a_merged_ticker_holds_for_all_its_rows(save):
    book = book_of(Sheet1=[["Ticker", "Date", "Close"], ["AAA", *PRICES[1]], [None, *PRICES[2]]])
    book.active.merge_cells("A2:A3")
    assert closes_in(save(book)) == {"AAA": CLOSES}


def test_a_formula_counts_by_its_saved_result(save):
    book = book_of(Sheet1=[*PRICES[:2], [SECOND, "=625*2"]])
    with pytest.raises(InputError, match="row 3: the formula in column 2 was saved without"):
        closes_in(save(book))
    empty = parts_of(save(book))[SHEET].partition("</f>")[2].partition("</c>")[0]
    assert closes_in(save(book, (f"</f>{empty}", "</f><v>1250</v>"))) == {"ACME": CLOSES}


def test_formats_give_the_currency_and_a_tickers_zeros(save):
    book = book_of(Sheet1=[["ticker", "value"], [700, 1.234], [7203, -5]])
    book.active["A2"].number_format = "0000"
    book.active["B2"].number_format = "#,##0.00 [$€-407]"
    portfolio = read_portfolio(save(book))
    assert portfolio.values == {"0700": 1.234, "7203": -5}
    assert portfolio.currencies == {"0700": "EUR"}
    book.active["B2"].number_format = "0%"
    with pytest.raises(InputError, match=r"'123\.4%' is not a number"):
        read_portfolio(save(book))


def test_one_workbook_may_hold_the_prices_and_the_portfolio(save):
    book = book_of(AAA=PRICES, Book=[["ticker", "quantity"], ["AAA", 5]])
    path = save(book)
    assert read_portfolio(path).quantities == {"AAA": 5}
    assert list(read_prices([path], portfolio=path)) == ["AAA"]
    book.copy_worksheet(book["Book"])
    with pytest.raises(InputError, match="several sheets that could be meant: Book, Book Copy"):
        read_portfolio(save(book))


def test_a_damaged_workbook_is_refused(save):
    with pytest.raises(InputError, match="Cannot read the workbook"):
        closes_in(save(book_of(Sheet1=PRICES), ("</sheetData>", "")))
    path = save(book_of(Sheet1=PRICES))
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="Cannot read the workbook"):
        closes_in(path)


def test_an_entity_in_a_sheet_is_never_expanded(save, tmp_path):
    (tmp_path / "secret").write_text("Close")
    entity = f'<!DOCTYPE worksheet [<!ENTITY a SYSTEM "{tmp_path}/secret">]><worksheet'
    with pytest.raises(InputError):
        closes_in(save(book_of(Sheet1=PRICES), ("<worksheet", entity), (">Close<", ">&a;<")))


def test_an_xls_workbook_gives_the_same_closes(tmp_path):
    book = xlwt.Workbook()
    sheet, as_date = book.add_sheet("Sheet1"), xlwt.easyxf(num_format_str="DD/MM/YYYY")
    for line, (day, close) in enumerate(PRICES):
        sheet.write(line, 0, day, as_date)
        sheet.write(line, 1, close)
    book.save(tmp_path / "ACME.xls")
    assert closes_in(tmp_path) == {"ACME": CLOSES}


def test_an_ods_workbook_gives_the_same_closes(tmp_path):
    def cell(kind, attribute, value):
        return f'<table:table-cell office:value-type="{kind}" office:{attribute}="{value}"/>'

    rows = [[cell("string", "string-value", text) for text in PRICES[0]]]
    rows += [[cell("date", "date-value", d), cell("float", "value", c)] for d, c in CLOSES.items()]
    table = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    parts = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<table:table table:name="Sheet1">{table}</table:table>',
    }
    assert closes_in(packed(tmp_path / "ACME.ods", parts)) == {"ACME": CLOSES}


def test_a_small_file_that_unpacks_beyond_the_limit_is_refused(save, monkeypatch):
    monkeypatch.setattr(limits, "TABLE", replace(limits.TABLE, size=2**20))
    path = save(book_of(Sheet1=PRICES), ("</sheetData>", " " * 2**20 + "</sheetData>"))
    assert path.stat().st_size < 2**14
    with pytest.raises(InputError, match="unpacks to more than 1 MiB"):
        closes_in(path)


def test_a_portfolio_given_as_its_own_prices_does_not_run_on_the_sample(tmp_path):
    book, path = Workbook(), tmp_path / "book.xlsx"
    book.active.append(["ticker", "value"])
    book.active.append(["AAPL", 1000])
    book.create_sheet("Notes").append(["Prices", "to follow"])
    book.save(path)
    with pytest.raises(InputError, match="holds the portfolio, and no sheet of prices"):
        load_inputs([path], path)
