"""A workbook's cells, against what was written, and in the forms that other writers than openpyxl give them."""

import random
import zipfile
from datetime import datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from tests.reconciling import reconcile, refusal, saved
from tieout.sources.text.workbook import Workbook

SEED = 20300302


def cells_of(name):
    with Path(name).open("rb") as file:
        return [row.cells for row in Workbook(file).rows("Sheet")]


def value_and_text(rng):
    whole, part = rng.randrange(-(10**15), 10**15), rng.randrange(1, 10**6) * 10.0 ** rng.randrange(-30, 30)
    part = float(f"{part:.15g}")
    moment = datetime(1905, 1, 1) + timedelta(milliseconds=rng.randrange(5 * 10**12))
    text = "".join(rng.choices("a <>&é字\n'1_x", k=rng.randrange(1, 9)))
    return rng.choice(
        [
            (None, None),
            (True, "true"),
            (False, "false"),
            (whole, str(whole)),
            (part, f"{Decimal(repr(part)).normalize():f}"),
            (moment, str(moment)),
            (time(6, 30), "06:30:00"),
            (timedelta(hours=49, seconds=1.5), "49:00:01.500000"),
            (text, text),
        ]
    )


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
def test_each_cell_reads_as_it_was_written(epoch):
    rng, book = random.Random(SEED), openpyxl.Workbook()
    book.epoch = epoch
    rows = [[*(value_and_text(rng) for _ in range(30)), ("end", "end")] if at % 9 else [] for at in range(62)]
    for row in rows:
        book.active.append([value for value, _ in row])
    book.save("book.xlsx")
    assert cells_of("book.xlsx") == [[text for _, text in row] for row in rows]


def book_with(rows, shared=()):
    """A workbook with this XML for its rows and for its shared texts."""
    openpyxl.Workbook().save("empty.xlsx")
    with zipfile.ZipFile("empty.xlsx") as empty, zipfile.ZipFile("book.xlsx", "w") as book:
        parts = {name: empty.read(name).decode() for name in empty.namelist()}
        namespace, items = f'xmlns="{SHEET_MAIN_NS}"', "".join(f"<si>{one}</si>" for one in shared)
        parts["xl/worksheets/sheet1.xml"] = f"<worksheet {namespace}><sheetData>{rows}</sheetData></worksheet>"
        parts["xl/sharedStrings.xml"] = f"<sst {namespace}>{items}</sst>"
        listed = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{SHARED_STRINGS}"/></Types>'
        parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace("</Types>", listed)
        for name, xml in parts.items():
            book.writestr(name, xml)
    return "book.xlsx"


@pytest.mark.parametrize(
    ("xml", "text"),
    [
        ("<t>ax005F_b</t>", "ax005F_b"),
        ("<t>a_x000D_b</t>", "a\rb"),
        ("<t>a_x005F_x000D_b</t>", "a_x000D_b"),
        ('<r><rPr><b/></rPr><t>bold</t></r><r><t xml:space="preserve"> plain </t></r>', "bold plain "),
        ('<t>東京</t><rPh sb="0" eb="2"><t>トウキョウ</t></rPh>', "東京"),
    ],
)
def test_a_text_is_the_same_whether_it_is_shared_or_inline(xml, text):
    cells = f'<c t="s"><v>0</v></c><c t="inlineStr"><is>{xml}</is></c>'
    assert cells_of(book_with(f"<row>{cells}</row>", [xml])) == [[text, text]]


def test_a_whole_number_keeps_digits_that_no_double_has():
    assert cells_of(book_with("<row><c><v>9007199254740993</v></c></row>")) == [["9007199254740993"]]


@pytest.mark.parametrize(
    "rows",
    [
        '<row r="3"><c><v>1</v></c></row><row r="2"><c><v>2</v></c></row>',
        '<row r="2"><c><v>1</v></c></row><row r="2"><c><v>2</v></c></row>',
        '<row r="2"><c r="A2"><v>2</v></c><c r="A2"><v>1</v></c></row>',
        '<row r="999999999999"><c><v>1</v></c></row>',
    ],
)
def test_rows_or_cells_out_of_order_are_refused_and_never_dropped(cli, rows):
    book = book_with(f'<row r="1"><c t="inlineStr"><is><t>id</t></is></c></row>{rows}')
    assert "is not a whole .xlsx" in refusal(reconcile(cli, book, saved("t.csv", "id\n1\n"), "--key id --rows"))
