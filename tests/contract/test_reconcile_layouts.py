"""Titles, sheets, totals, units and cell types: the table is found, and no row with data is dropped unasked."""

import json
import zipfile
from datetime import date
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.reconciling import differences, reconcile, refusal, saved

HEADER = ["id", "name", "amount", "sold_on"]
ROWS = [[1, "Ann", 10.5, date(2030, 1, 31)], [2, "Bo, Jr", 20, date(2030, 2, 1)], [3, "Cy", 30, date(2030, 2, 2)]]
TOP = "id,name,amount,sold_on\n"
BODY = '1,Ann,10.5,2030-01-31\n2,"Bo, Jr",20,2030-02-01\n3,Cy,30,2030-02-02\n'


def parquet(header, rows):
    pq.write_table(pa.Table.from_pylist([dict(zip(header, row, strict=True)) for row in rows]), "s.parquet")
    return "s.parquet"


def workbook(name, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
    return name


@pytest.fixture(params=["parquet", "csv", "xlsx"])
def clean(request):
    """The same rows as a typed side, and as two kinds of text file."""
    if request.param == "parquet":
        return parquet(HEADER, ROWS)
    return saved("s.csv", TOP + BODY) if request.param == "csv" else workbook("s.xlsx", data=[HEADER, *ROWS])


def check(cli, source, target, *flags):
    return reconcile(cli, source, target, "--key id --sum amount --rows", *flags)


def notes_of_a_pass(outcome, rows=3):
    assert outcome.json["passed"], outcome.json
    assert outcome.json["rows"]["unchanged"] == rows
    return " ".join(outcome.json["notes"])


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("Sales\nExported:,2030-03-01\nname,Dee\n\n" + TOP + BODY, "the header is line 5"),
        ("Who,,What,\n" + TOP + BODY, "the header is line 2"),
        ('ID,Name,Amount,"Sold\nOn"\n' + BODY, "were paired"),
        ((TOP + BODY).replace(",", ", ").replace(",  Jr", ", Jr"), "a blank after each separator"),
        ((TOP + BODY).replace(",", ", ").replace(', "Bo,  Jr', ',"Bo, Jr'), "a blank after each separator"),
        (TOP + ",,,\n" + BODY + ",,,\n,,\n", "3 lines of separators alone"),
        (",,,,\n" + "".join(f",{line}\n" for line in (TOP + BODY).splitlines()), ""),
        (TOP + BODY.replace("Ann", '="Ann"').replace("Cy", '="Cy"').replace('"Bo, Jr"', '"=""Bo, Jr"""'), '="…"'),
    ],
    ids=["details", "groups", "words", "blanks", "blanks but for quotes", "separators", "margin", "guards"],
)
def test_a_layout_that_needs_no_flag(cli, clean, content, note):
    assert note in notes_of_a_pass(check(cli, clean, saved("t.csv", content)))


@pytest.mark.parametrize(
    ("content", "said", "flag"),
    [
        (TOP + BODY + "Total,,60.5,\n", "line 5, looks like a row of totals", "--skip-footer 1"),
        (TOP + BODY + ",,,\n,Grand total,61,\n,,,\n", "line 6, looks like a row of totals", "--skip-footer 1"),
        (TOP + BODY + ",,60.5,\n", "line 5, looks like a row of totals", "--skip-footer 1"),
        (TOP + BODY + "Total,60.5\n\nMade by hand\n", "line 5, looks like a row of totals", "--skip-footer 3"),
        (TOP + BODY + "Sum:,,60.5,\n\nMade by hand,,,\n", "line 5, looks like a row of totals", "--skip-footer 3"),
        (TOP + BODY + "\n(3 rows)\n", "line 6, ends before", "--skip-footer 1"),
        (TOP + ",,EUR,\n" + BODY, "line 2, looks like a row of units", "--skip-after-header 1"),
        (TOP + ",,-,-\n" + BODY, "line 2, looks like a row of units", "--skip-after-header 1"),
        (TOP + "\nno.,text,[kg],day\n" + BODY, "line 3, looks like a row of units", "--skip-after-header 2"),
        ("0,Dee,5,2030-01-01\n" + TOP + BODY, "line 1, could be a row of data", "--skip-rows 1"),
    ],
    ids=["label", "wrong sum", "no label", "short", "remark", "count", "unit", "dashes", "units", "data"],
)
def test_a_line_that_is_no_row_is_named_with_its_flag(cli, clean, content, said, flag):
    message = refusal(check(cli, clean, saved("t.csv", content)))
    assert said in message
    assert flag in message
    assert "60.5" not in message
    if flag != "--skip-rows 1" or clean == "s.parquet":
        notes_of_a_pass(check(cli, clean, "t.csv", *flag.split()))


def test_margins_of_a_workbook(cli, clean):
    workbook("t.xlsx", data=[["Sales"], [], HEADER, [None, None, "EUR"], *ROWS, [], ["Total", None, "=SUM(C5:C7)"]])
    assert "row 4, looks like a row of units" in refusal(check(cli, clean, "t.xlsx"))
    assert "row 9, looks like a row of totals" in refusal(check(cli, clean, "t.xlsx", "--skip-after-header", "1"))
    notes = notes_of_a_pass(check(cli, clean, "t.xlsx", "--skip-after-header", "1", "--skip-footer", "1"))
    assert "--skip-footer left out row 9" in notes


def test_a_row_that_only_resembles_a_total_is_compared(cli):
    firm = saved("t.csv", TOP + BODY.replace("Cy", "Total"))
    assert differences(cli, parquet(HEADER, ROWS), firm) == {3: "changed"}
    report = parquet(HEADER, [*ROWS, [None, "Total", 60.5, None]])
    notes_of_a_pass(check(cli, report, saved("t.csv", TOP + BODY + ",Total,60.5,\n")), rows=4)
    notes_of_a_pass(check(cli, parquet(HEADER, ROWS), "t.csv", "--target-where", "name <> 'Total'"))


def test_titles_on_both_sides(cli):
    source = saved("s.csv", "Sales\nExported,2030-03-01\n" + TOP + BODY)
    notes_of_a_pass(check(cli, source, saved("t.csv", "Sales\nExported,2030-03-02\n\n" + TOP + BODY)))
    notes_of_a_pass(check(cli, source, workbook("t.xlsx", data=[["Sales"], HEADER, *ROWS])))


def test_a_sheet_is_found_by_the_other_sides_names(cli, clean):
    about = [["Read me"], ["amount", "In euros"], ["id", "The order"]]
    assert "Not read: 'about'" in notes_of_a_pass(check(cli, clean, workbook("t.xlsx", about=about, d=[HEADER, *ROWS])))
    notes_of_a_pass(check(cli, workbook("u.xlsx", d=[["Sales"], HEADER, *ROWS], about=about), "t.xlsx"))
    assert "--sheet" in refusal(check(cli, clean, workbook("t.xlsx", jan=[HEADER, *ROWS], feb=[HEADER, ROWS[0]])))


def test_two_workbooks_with_two_tables_each_need_the_flag(cli):
    sheets = {"sales": [[*HEADER, "tax"], [*ROWS[0], 1]], "people": [["id", "name"], [1, "Ann"]]}
    assert "--sheet" in refusal(check(cli, workbook("s.xlsx", **sheets), workbook("t.xlsx", **sheets)))


def test_names_pair_loosely_only_where_one_fits(cli):
    words = saved("t.csv", "Id,Name,Amount,Sold On\n" + BODY)
    flags = ("--key sold_on --rows --where", "sold_on > '2030-01-31'")
    notes_of_a_pass(reconcile(cli, words, parquet(HEADER, ROWS), *flags), rows=2)
    twice = saved("t.csv", "id,name,Sold On,sold-on\n" + BODY)
    assert "column_mismatch" in reconcile(cli, "s.parquet", twice, "--key id --rows").types


def test_blanks_are_values_unless_every_separator_has_one(cli):
    source = parquet(["id", "v"], [[1, " a"], [2, "b"]])
    assert differences(cli, source, saved("t.csv", "id, v\n1, a\n2,b\n")) == {}
    assert differences(cli, source, saved("t.csv", "id, v\n1,  a\n2, b\n")) == {}
    assert differences(cli, parquet(["id", "v"], [[1, ""], [2, None]]), saved("t.csv", 'id, v\n1, ""\n2, \n')) == {}


def test_guarded_digits_keep_their_zeros(cli):
    source = parquet(["id", "v"], [[1, "00123"], [2, "A7"]])
    assert differences(cli, source, saved("t.csv", 'id,v\n1,="00123"\n2,A7\n')) == {}
    assert differences(cli, source, saved("t.csv", 'id,v\n1,00123\n2,="A7"\n')) == {2: "changed"}
    assert differences(cli, saved("s.csv", 'id,v\n1,="1.10"\n'), saved("t.csv", 'id,v\n1,="1.1"\n')) == {"1": "changed"}


@pytest.mark.parametrize("row", ["1,secrets,3\n", "secrets,ann@example.org,3\n", "1,secrets,amount\n"])
def test_a_row_in_the_headers_place_is_never_printed(cli, clean, row):
    for source in (clean, saved("u.csv", row * 2)):
        outcome = reconcile(cli, source, saved("t.csv", row * 2), "--rows")
        assert "t.csv" in refusal(outcome) or "u.csv" in refusal(outcome)
        assert "secrets" not in outcome.out + outcome.err
    assert "secrets" not in refusal(reconcile(cli, saved("t.csv", "secrets,b\nc,d\n"), clean, "--map secret=id"))


def test_a_cell_with_no_known_value_is_an_error_where_it_is_used(cli):
    source = parquet(["id", "v"], [[1, None], [2, "x"]])
    workbook("t.xlsx", data=[["id", "v"], [1, "=A2*2"], [2, "x"]])
    assert "row 2, column 'v', is a formula with no saved result" in refusal(reconcile(cli, source, "t.xlsx", "--rows"))
    assert "no saved result" in refusal(reconcile(cli, source, "t.xlsx", "--non-null v"))
    assert reconcile(cli, source, "t.xlsx", "--rows --exclude v").json["passed"]
    workbook("t.xlsx", data=[["id", "v"], [1, "#N/A"], [2, "x"]])
    assert "row 2, column 'v', holds a spreadsheet's error" in refusal(reconcile(cli, source, "t.xlsx", "--rows"))
    assert reconcile(cli, source, "t.xlsx", "--rows --null-text #N/A").json["passed"]


@pytest.mark.parametrize(("setting", "is_a_result"), [(b'fullCalcOnLoad="1"', False), (b"", True)])
def test_a_formulas_zero_is_no_result_in_a_workbook_that_awaits_calculation(cli, setting, is_a_result):
    workbook("u.xlsx", data=[["id", "v"], [1, 0], [2, "=A3*2"]])
    with zipfile.ZipFile("u.xlsx") as unsaved, zipfile.ZipFile("t.xlsx", "w") as with_zero:
        for name in unsaved.namelist():
            part = unsaved.read(name).replace(b"<v />", b"<v/>").replace(b"<v></v>", b"<v/>")
            with_zero.writestr(name, part.replace(b"<v/>", b"<v>0</v>").replace(b'fullCalcOnLoad="1"', setting))
    outcome = reconcile(cli, parquet(["id", "v"], [[1, 0], [2, 0]]), "t.xlsx", "--rows")
    if is_a_result:
        assert outcome.json["passed"]
    else:
        assert "row 3, column 'v', is a formula with no saved result" in refusal(outcome)


def test_a_formula_counts_as_its_saved_result(cli):
    workbook("u.xlsx", data=[["id", "v"], [1, "#1"], [2, "=1+1"], [3, '=""']])
    with zipfile.ZipFile("u.xlsx") as unsaved, zipfile.ZipFile("t.xlsx", "w") as calculated:
        for name in unsaved.namelist():
            part = unsaved.read(name).replace(b"<v />", b"<v/>").replace(b"<v></v>", b"<v/>")
            part = part.replace(b"1+1</f><v/>", b"1+1</f><v>2</v>").replace(b'r="B4"', b'r="B4" t="str"')
            calculated.writestr(name, part)
    assert differences(cli, parquet(["id", "v"], [[1, "#1"], [2, "2"], [3, None]]), "t.xlsx") == {}


def test_what_a_workbook_states_about_its_cells_counts(cli):
    source = workbook("s.xlsx", data=[["id", "v", "day", "ok"], [1, "1.10", date(2030, 1, 31), True]])
    assert differences(cli, source, saved("t.csv", "id,v,day,ok\n1,1.10,1/31/2030,TRUE\n")) == {}
    other = workbook("t.xlsx", data=[["id", "v", "day", "ok"], [1, "1.1", date(2030, 1, 31), True]])
    assert differences(cli, source, other) == {"1": "changed"}
    digits = workbook("t.xlsx", data=[["id", "v"], [1, "12345678901234567"], [2, 5]])
    assert differences(cli, parquet(["id", "v"], [[1, 12345678901234568], [2, 5]]), digits) == {1: "changed"}


def json_lines(name, values):
    return saved(name, "".join(f'{{"id": {at}, "v": {value}}}\n' for at, value in enumerate(values)))


@pytest.mark.parametrize(
    ("source", "target", "changed"),
    [
        (['"1.10"', '"a"'], ['"1.1"', '"a"'], {"0"}),
        (["1.10", "1e2", "NaN"], ["1.1", "100", '"NaN"'], set()),
        (["1", "2.0", "null"], ['"1"', "2", "null"], {"0"}),
        (["true", "false"], ['"true"', "false"], {"0"}),
        (['"1.10"', "2", '"é\\n"'], ['"1.1"', "2.0", '"\\u00e9\\n"'], {"0"}),
        (['{"a": "1.10"}', "[1]", "[1.0]"], ['{"a": "1.1"}', '["1"]', "[1]"], {"0", "1"}),
        (["[1]", '"x"', '"null"'], ['"[1]"', '"x"', "null"], {"0", "2"}),
        (['"\\"a"', '""'], ['"a"', "null"], {"0", "1"}),
    ],
)
def test_a_json_string_is_text(cli, source, target, changed):
    assert set(differences(cli, json_lines("s.jsonl", source), json_lines("t.jsonl", target))) == changed


def test_a_json_key_of_strings_is_text(cli):
    found = differences(cli, saved("s.jsonl", '{"id": "1.10"}'), saved("t.jsonl", '{"id": "1.1"}'))
    assert found == {"1.10": "missing", "1.1": "unexpected"}


def test_a_column_of_strings_against_one_of_numbers_is_parsed_and_noted(cli):
    outcome = reconcile(cli, json_lines("s.jsonl", ["1"]), json_lines("t.jsonl", ['"1"']), "--key id --rows")
    assert "JSON number in the source and a JSON string in the target" in notes_of_a_pass(outcome, rows=1)


def test_the_files_of_a_glob_may_differ_in_their_json_types(cli):
    saved("parts/1.jsonl", '{"id": 0, "v": "[1]"}')
    saved("parts/2.jsonl", '{"id": 1, "V": [1]}')
    assert differences(cli, json_lines("s.jsonl", ["[1]", "[1]"]), "parts/*.jsonl") == {"0": "changed"}


@pytest.mark.parametrize("name", ["V", " v"])
def test_members_that_differ_only_in_case_or_blanks_are_never_merged(cli, name):
    Path("t.jsonl").write_text('{"id": 0, "v": 1}\n' + json.dumps({"id": 1, name: 2}))
    assert "t.jsonl, line 2, has a member" in refusal(reconcile(cli, json_lines("s.jsonl", "12"), "t.jsonl", "--rows"))


PEOPLE = "id,name,city,zip\nA3,cy,Rome,100\n"


@pytest.mark.parametrize(
    "above",
    [
        "id,name\nA1,ann\nA2,bob\n",
        "A1,ann,,\nA2,bob,,\n",
        "A1,ann,,\n",
        "Ann,Oslo,,\n",
        "A1,,,\n",
        "id\nann\nbob\n",
        "fruit,price\napple,1\npear,2\n\n",
        "Staff list\nA1,ann\n",
    ],
)
@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_rows_above_the_header_are_never_taken_for_titles(cli, above, name):
    saved("t.csv", above + PEOPLE)
    workbook("t.xlsx", data=[line.split(",") for line in (above + PEOPLE).splitlines()])
    skip = f"--skip-rows {len(above.splitlines())}"
    for source in (saved("s.csv", PEOPLE), parquet(["id", "name", "city", "zip"], [["A3", "cy", "Rome", 100]])):
        assert skip in refusal(reconcile(cli, source, name, "--key id --rows"))
    notes_of_a_pass(reconcile(cli, "s.parquet", name, f"--key id --rows {skip}"), rows=1)


def test_another_table_above_a_column_of_numbers_is_no_title(cli, clean):
    stacked = saved("t.csv", "fruit,price\napple,1\n\n" + TOP + BODY)
    assert "--skip-rows 3" in refusal(check(cli, clean, stacked))


@pytest.mark.parametrize("above", ["Staff\n", "Staff list 2030\n", "By:,Dee\nFor:,Eve\n", "Exported,2030-03-01,,\n"])
def test_titles_above_a_table_of_words(cli, above):
    target = saved("t.csv", above + PEOPLE)
    assert "the header is line" in notes_of_a_pass(reconcile(cli, saved("s.csv", PEOPLE), target, "--rows"), rows=1)


@pytest.mark.parametrize(
    "content", ["2020,2021,id\n1,2,3\n", "2020,2021,id\n1,2,a\n", "1,2,id\n5,6,7\n", "2030-01,id\n5,a\n"]
)
def test_a_header_may_start_with_a_figure_if_the_rows_are_unlike_it(cli, content):
    notes_of_a_pass(reconcile(cli, saved("s.csv", content), saved("t.csv", content), "--key id --rows"), rows=1)


@pytest.mark.parametrize(
    "content",
    [
        "Ann Smith,secrets,{}\nBo Lee,secrets,Bern\n",
        "2020,secrets,{}\n2021,flu,Bern\n",
        "1,NA,secrets,{}\n2,5,flu,Bern\n",
    ],
)
def test_a_first_line_that_is_like_the_rows_below_is_never_printed(cli, content):
    source, target = saved("s.csv", content.format("Rome")), saved("t.csv", content.format("Oslo"))
    outcome = reconcile(cli, source, target, "--rows")
    assert "line 1, looks like a row of data" in refusal(outcome)
    assert not any(value in outcome.out + outcome.err for value in ("secrets", "Rome", "Oslo"))


def test_a_name_may_be_a_value_where_both_sides_have_the_header(cli):
    content = "id,kind\na,kind\n"
    notes_of_a_pass(reconcile(cli, saved("s.csv", content), saved("t.csv", content), "--rows"), rows=1)


def test_a_first_row_with_a_number_in_any_column_is_not_printed_as_a_header(cli):
    outcome = reconcile(cli, saved("s.csv", "Ann,5\nBob,6\n"), saved("t.csv", "Cy,5\nBob,6\n"), "--rows")
    assert "looks like a row of data" in refusal(outcome)
    assert "Ann" not in outcome.out + outcome.err
    scores = "name,1,2\nAnn,5,6\n"
    assert reconcile(cli, saved("s.csv", scores), saved("t.csv", scores), "--rows").json["passed"]
