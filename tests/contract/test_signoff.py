"""The sign-off page, in real browsers."""

import json
import shutil
import subprocess
from pathlib import Path
from unittest.mock import Mock

import pytest
from openpyxl import Workbook

import tieout
from tests.browser import chromium, firefox
from tests.dbt_artifacts import Artifacts
from tests.reconciling import saved
from tests.servers import require
from tests.signoff import PAGE, PHONE, assert_sound, page_text

TABLE = '</style><img src=x onerror="alert(1)"> {{7*7}}'
COLUMN = "<a href='x'>é</a>\"><!--&amp;"
CELL = "<img src=y>planted"
SAME = "id,name\n1,a\n2,b\n"


@pytest.fixture
def shop(new_db):
    return new_db("duckdb")


@pytest.fixture
def sign(cli):
    """Runs reconcile, with its page. The first argument is several flags."""
    return lambda flags, *more: cli("reconcile", f"--html={PAGE}", *flags.split(), *more)


@pytest.fixture(scope="module")
def page():
    with chromium() as started:
        yield started


def files(source, target):
    return f"--source {saved('s.csv', source)} --target {saved('t.csv', target)}"


def suite(*pairs, **defaults):
    saved("tieout.yml", json.dumps({"defaults": defaults, "reconcile": pairs}))
    return "--config tieout.yml"


def printed_pages(page):
    """The text of each sheet of A4."""
    program = require(shutil.which("pdftotext"), "pdftotext: apt-get install poppler-utils")
    done = subprocess.run([program, "-layout", "-", "-"], input=page.pdf(), capture_output=True, check=True)
    return done.stdout.decode().split("\f")[:-1]


# What was compared, left out and forgiven


def test_columns_of_rows_that_cannot_be_paired_are_not_called_compared(sign, page):
    rows = "id,name\n" + "".join(f"{id},{{0}}\n" * 2 for id in range(5))
    outcome = sign(files(rows.format("a"), rows.format("b")) + " --key id --rows --show 2 --output json")
    assert outcome.json["not_compared"] == ["name"]
    page.visit(PAGE)
    assert "Not compared: 1 column name" in page.texts(".left-out li")
    assert page.texts(".compared li") == ["The number of rows", "The keys id"]
    assert page.texts(".columns td:first-child") == ["id"]


def test_a_run_without_rows_names_the_columns_of_both_sides_that_it_left_out(sign, page):
    sign(files(SAME, "id,name,extra\n1,x,1\n2,y,1\n"))
    page.visit(PAGE)
    assert page.texts("h1") == ["It ties out, but rows were not compared"]
    assert "Not compared: 3 columns id, name, extra" in page.texts(".left-out li")


@pytest.mark.parametrize(
    ("flags", "target", "headline"),
    [
        ("", SAME, "It ties out"),
        ("--exclude name", "id,name\n1,x\n2,y\n", "It ties out, on the terms below"),
        ("--ignore-case", "id,name\n1,A\n2,B\n", "It ties out, on the terms below"),
        ("--where name='a'", "id,name\n1,a\n", "It ties out, on the terms below"),
    ],
)
def test_only_equal_tables_get_the_plain_headline(sign, page, flags, target, headline):
    assert sign(f"{files(SAME, target)} --key id --rows {flags}").code == 0
    page.visit(PAGE)
    assert page.texts("h1") == [headline]


def test_one_thorough_pair_does_not_speak_for_a_suite(sign, page):
    whole = {"source": saved("s.csv", SAME), "target": saved("t.csv", SAME), "rows": True}
    counted = {"source": "s.csv", "target": saved("other.csv", "id,name\n8,x\n9,y\n")}
    empty = {"name": "void", "source": saved("a.csv", "id\n"), "target": saved("b.csv", "id\n"), "rows": True}
    sign(suite(whole, counted))
    assert "It ties out, but not every pair's rows were compared" in page_text()
    sign(suite(whole, empty))
    page.visit(PAGE)
    assert page.texts("h1") == ["It ties out, on the terms below"]
    assert page.texts("main > .terms .left-out b") == ["Empty on both sides: 1 pair", "Completeness, in 2 pairs"]


def test_two_empty_sides_do_not_get_a_green_page(sign, page):
    sign(files("id,name\n", "id,name\n") + " --rows")
    page.visit(PAGE)
    assert page.texts("header.warn h1") == ["There was nothing to compare"]


@pytest.mark.parametrize(("flag", "stated"), [("", ":cut is withheld"), ("--show-params", ':cut = "4711"')])
def test_a_parameter_is_named_and_its_value_needs_a_flag(sign, page, flag, stated):
    outcome = sign(files(SAME, SAME) + f" --param cut=4711 --record runs.jsonl {flag}", "--where", "id <= :cut")
    page.visit(PAGE)
    assert page.texts(".parameter") == [stated]
    assert stated in outcome.out
    assert ("4711" in Path("runs.jsonl").read_text()) == bool(flag)


@pytest.mark.parametrize("from_a_file", [False, True])
def test_a_query_is_on_the_page_in_the_json_and_in_the_record(sign, page, shop, from_a_file):
    shop.execute("CREATE TABLE s AS SELECT 1 AS id, 2 AS dropped", "CREATE TABLE t AS SELECT 1 AS id")
    query = "SELECT id\n  FROM s\n  WHERE id <> 7"
    given = "@" + saved("query.sql", query) if from_a_file else query
    outcome = sign(f"--connection {shop.url} --target t --record runs.jsonl --output json", "--source-query", given)
    assert outcome.json["source"]["query"] == json.loads(Path("runs.jsonl").read_text())["source"]["query"] == query
    page.visit(PAGE)
    assert page.texts("pre") == [query]
    assert "Whatever the source's query leaves out" in page.texts(".left-out b")


def test_the_blanks_in_a_literal_are_shown_as_they_were_given(sign, page):
    sign(files(SAME, SAME) + " --rows", "--transform", "name=replace(name, '  ',\n  ' ')", "--where", "name <> 'a  b'")
    page.visit(PAGE)
    assert page.all(".forgiven b")[0].text == "--transform name=replace(name, '  ', ' ')"
    assert page.all(".left-out span")[0].text == "name <> 'a  b'"


def test_no_credential_in_sql_or_in_a_parameter_reaches_a_report(sign, shop):
    shop.execute("CREATE TABLE s AS SELECT 1 AS id, 'x' AS password, 'y' AS url", "CREATE TABLE t AS FROM s")
    outcome = sign(
        f"--connection {shop.url} --target t --rows --show-params --record runs.jsonl --markdown out.md",
        *("--source-query", "FROM s /* hunter2 */ WHERE url <> 'https://bob:hunter2@example.test/a' AND id <> 77"),
        *("--where", "password NOT IN ('hunter2', :old) AND url <> :api_key AND url <> :site -- hunter2"),
        *("--transform", "id=if(password = 'hunter2', 0, id)"),
        *("--param=old=hunter2", "--param=api_key=hunter2", "--param=site=ftp://bob:hunter2@example.test"),
    )
    assert outcome.code == 0
    assert "AND id <> 77" in page_text()
    for report in (outcome.out, *(Path(name).read_text() for name in (PAGE, "runs.jsonl", "out.md"))):
        assert "hunter2" not in report


def test_each_leniency_is_stated_in_a_suites_list_too(sign, page, shop):
    shop.execute(
        "CREATE TABLE fine AS SELECT 1 AS id, TIMESTAMP '2030-01-01 10:00:00' AS seen",
        "CREATE TABLE coarse AS SELECT id, CAST(seen AS TIMESTAMP_MS) AS seen FROM fine",
    )
    german, plain = saved("a.csv", "id;n\n1;N/A\n2;1,5\n"), saved("b.csv", "id;n\n1;\n2;1,50\n")
    before, after = saved("c.csv", SAME), saved("d.csv", "id,name\n1,a\n2,x\n")
    rows = {"key": "id", "rows": True}
    pairs = [
        {"name": "text", "source": german, "target": plain, "null_text": "N/A", "decimal_comma": True} | rows,
        {"name": "times", "source": "fine", "target": "coarse"} | rows,
        {"source": before, "target": after, "allow_differences": 1} | rows,
        {"name": "counts", "source": before, "target": after},
    ]
    assert sign(suite(*pairs, connection=shop.url)).code == 0
    page.visit(PAGE)
    assert page.texts("h1") == ["It ties out, with differences forgiven"]
    assert page.texts(".list td[colspan]") == [
        "By counts, keys and rows. In force: --null-text N/A; --decimal-comma.",
        "By counts, keys and rows. In force: seen compared to 3 digits after the second.",
        "By counts, keys and rows. In force: up to 1 of the rows may differ.",
        "By counts alone. In force: rows not compared one by one.",
    ]
    assert page.texts(".list td:nth-child(4)") == ["0", "0", "1", "unknown"]
    assert page.texts("#part-1 .forgiven b") == ["--null-text N/A", "--decimal-comma"]
    assert page.texts("#part-3 .forgiven b") == ["1 differing row passed", "up to 1 of the rows may differ"]


def test_a_spreadsheets_rounding_is_forgiven_in_the_open(sign, page, shop):
    shop.execute("CREATE TABLE s AS SELECT 1 AS id, CAST(0.1 AS DOUBLE) + 0.2 AS share")
    book = Workbook()
    for row in (["id", "share"], [1, 0.3]):
        book.active.append(row)
    book.save("t.xlsx")
    assert sign(f"--connection {shop.url} --source s --target t.xlsx --key id --rows").code == 0
    page.visit(PAGE)
    assert page.texts(".forgiven b") == ["share compared to a spreadsheet's 15 digits"]


def test_the_pairs_that_select_skipped_are_named(sign, page):
    names = [f"pair_{number}" for number in range(12)]
    config = suite(*({"name": name} for name in names), source=saved("s.csv", SAME), target=saved("t.csv", SAME))
    assert sign(f"{config} --select pair_0 --rows --output json").json["skipped_pairs"] == names[1:]
    page.visit(PAGE)
    assert page.texts("h1") == ["The selected pairs tie out"]
    assert page.texts(".left-out li")[0] == f"Skipped by --select: 11 pairs {', '.join(names[1:])}"


# A page is never stale, and never destroys anything


@pytest.mark.parametrize("mistake", ["--rwos", "--show many", "--key nothing", "--webhook nowhere", "--key"])
def test_green_reports_do_not_outlive_a_mistyped_command(sign, page, mistake):
    command = files(SAME, SAME) + " --junit out.xml"
    assert sign(command).code == 0
    assert sign(f"{command} {mistake}").code == 1
    page.visit(PAGE)
    assert page.texts("h1") == ["It could not be checked"]
    assert 'errors="1"' in Path("out.xml").read_text()


def test_a_green_page_does_not_outlive_an_interruption(sign, monkeypatch):
    assert sign(files(SAME, SAME)).code == 0
    monkeypatch.setattr("tieout.api.reconcile.reconcile_pair", Mock(side_effect=KeyboardInterrupt))
    assert sign(files(SAME, SAME)).code == 1
    assert "It could not be checked" in page_text()


def test_green_reports_are_withdrawn_before_a_run_that_may_be_killed(sign, monkeypatch):
    command = files(SAME, SAME) + " --junit out.xml"
    assert sign(command).code == 0
    assert sign(f"{command} --dry-run").code == 0
    assert "It ties out" in page_text()
    meanwhile = []

    def look(*_):
        meanwhile.extend([page_text(), Path("out.xml").read_text()])
        raise KeyboardInterrupt

    monkeypatch.setattr("tieout.api.reconcile.reconcile_pair", look)
    sign(command)
    assert ["The run has not finished" in report for report in meanwhile] == [True, True]


def test_a_stray_word_does_not_reach_the_page(sign):
    assert sign(files(SAME, SAME) + " --param pin hunter2").code == 1
    assert "belong to no flag" in page_text()
    assert "hunter2" not in page_text()


@pytest.mark.parametrize("kind", ["junit", "markdown"])
@pytest.mark.parametrize("path", ["s.csv", "link"])
def test_no_other_report_overwrites_an_input(sign, kind, path):
    command = files(SAME, SAME) + f" --{kind} {path}"
    Path("link").symlink_to("s.csv")
    assert "would overwrite" in sign(command).err
    assert sign(f"{command} --rwos").code == 1
    with pytest.raises(tieout.TieoutError, match="would overwrite"):
        getattr(tieout.reconcile(source="s.csv", target="t.csv"), f"write_{kind}")(path)
    assert Path("s.csv").read_text() == SAME


def test_a_command_without_the_flag_leaves_the_file_alone(cli):
    saved(PAGE, "<!doctype html>kept")
    assert cli("status", "--html", PAGE).code == 1
    assert Path(PAGE).read_text() == "<!doctype html>kept"


@pytest.mark.parametrize("path", ["s.csv", "tieout.yml", "link.html"])
def test_a_page_never_overwrites_an_input(cli, path):
    config = suite({"source": saved("s.csv", SAME), "target": saved("t.csv", SAME)})
    Path("link.html").symlink_to("t.csv")
    before = Path(path).read_bytes()
    assert "would overwrite" in cli("reconcile", *config.split(), "--html", path).err
    assert cli("reconcile", *config.split(), "--html", path, "--rwos").code == 1
    for result in (tieout.reconcile(source="s.csv", target="t.csv"), tieout.reconcile_suite()):
        with pytest.raises(tieout.TieoutError, match="would overwrite"):
            result.write_html(path)
    assert Path(path).read_bytes() == before


# Rows and totals


def test_cells_that_look_alike_are_told_apart(sign, page, shop):
    long = "Leave the parcel with the {} if nobody answers"
    before = ["a b", "ab", "ab", "\u00e9", long.format("porter")]
    after = ["a\u00a0b", "a\u200bb", "\ufeffab", "e\u0301", long.format("sister")]
    for name, values in (("s", before), ("t", after)):
        shop.load(name, {"id": "int", "v": "text"}, list(enumerate(values)))
    outcome = sign(f"--connection {shop.url} --source s --target t --key id --rows --show 9")
    escaped = [r'"a\u00a0b"', r'"a\u200bb"', r'"\ufeffab"', r'"e\u0301"']
    page.visit(PAGE)
    assert page.texts(".cells td:last-child mark") == [*escaped, "sis"]
    assert page.texts(".cells td:last-child")[-1] == f'"{after[-1]}"'
    assert all(text in outcome.out for text in [*escaped, "(from character 27)"])


def test_a_wide_row_shows_its_key_and_its_changed_cells_whole(sign, page):
    header = "id," + ",".join(f"column_{at}" for at in range(41))
    source, target = (f"{header}\n90210,{'same,' * 40}{last}\n" for last in ("before_the_change", "after_the_change"))
    sign(files(source, target) + " --key id --rows --show 1")
    page.visit(PAGE, width=PHONE)
    assert page.texts(".cells tbody :is(th, td)") == [
        'Changed: id = "90210"',
        "column_40",
        '"before_the_change"',
        '"after_the_change"',
    ]
    assert_sound(page)
    assert all(text in "".join(printed_pages(page)) for text in ("90210", "before_the_change", "after_the_change"))


def test_totals_have_the_columns_scale_and_hints_fit_the_run(sign, page, shop):
    for name, amount in (("s", "47686.6"), ("t", "46054")):
        shop.execute(f"CREATE TABLE {name} AS SELECT 1 AS id, CAST({amount} AS DECIMAL(12, 2)) AS amount")
    sign(f"--connection {shop.url} --source s --target t --key id --sum amount --rows --diff-file rows.csv")
    page.visit(PAGE, width=PHONE)
    assert page.texts(".totals .differs td") == ["sum of amount", "47,686.60", "46,054.00"]
    findings = " ".join(page.texts(".findings li"))
    assert "47,686.60 in the source, 46,054.00 in the target, a gap of -1,632.60" in findings
    assert "--rows" not in findings
    assert "--diff-file" not in findings
    assert_sound(page)


# Whole pages


@pytest.fixture
def hostile(new_db):
    """A suite on PostgreSQL, with markup in its names. Its pairs pass, fail and cannot be checked, in that order."""
    db = new_db("postgres")
    columns = {"id": "int", COLUMN: "text"}
    db.load("original", columns, [(1, "same"), (2, CELL), (3, "lost")])
    for name in ("copy", "twin"):
        db.load(name, columns, [(1, "same"), (2, "other")])
    pairs = [{"name": "fine", "source": "twin"}, {"name": TABLE, "source": "original"}, {"name": "x", "source": "gone"}]
    return suite(*pairs, connection=db.url, target="copy", key="id", rows=True, schema_diff=True, sum="id", by="id")


@pytest.mark.parametrize("show", ["", "--show 5"], ids=["plain", "show"])
def test_names_stay_text_and_cells_need_show(sign, page, hostile, show):
    sign(f"{hostile} {show}")
    page.visit(PAGE, width=PHONE, dark=bool(show))
    assert COLUMN in page.texts("tr.differs td")
    assert any(CELL in cell for cell in page.texts("mark")) == bool(show)
    assert ("planted" in Path(PAGE).read_text()) == bool(show)
    assert_sound(page)
    assert page.violations() == []


def test_a_suite_has_failures_first_links_both_ways_and_named_sheets(sign, page, hostile):
    sign(f"{hostile} --show 5")
    page.visit(PAGE, height=400)
    assert page.texts("section > h2") == [f"{TABLE} Failed", "x Error", "fine Passed"]
    page.all(".list a")[-1].click()
    assert page.texts(":target > h2") == ["fine Passed"]
    page.all(":target .back a")[0].click()
    assert page.texts(":target") == ["Pairs"]
    cover, *sheets = printed_pages(page)
    assert "Signed off by" in cover
    titles = [sheet.split()[0] for sheet in sheets]
    assert list(dict.fromkeys(titles)) == ["</style><img", "x", "fine"]
    assert titles.count("</style><img") > 1


@pytest.mark.slow
def test_firefox_shows_the_same(sign, hostile):
    sign(f"{hostile} --show 5")
    with firefox() as other:
        other.visit(PAGE)
        assert other.texts("section > h2") == [f"{TABLE} Failed", "x Error", "fine Passed"]
        assert f'"{CELL}"' in other.texts("mark")
        assert other.violations() == []


def test_a_dbt_diff_has_a_page(cli, page, shop):
    project = Artifacts(shop)
    orders = "SELECT n AS id, n * {} AS amount, 'planted' || {} AS note, 1 AS loaded FROM range(1, 4) AS numbers (n)"
    project.model("same", orders.format(1, 1), orders.format(1, 1))
    project.model("orders", orders.format(1, 1), orders.format(2, 2), config={"unique_key": "id"})
    project.model("other", orders.format(1, 1), orders.format(1, 1))
    project.write()
    flags = ["dbt-diff", "--state=state", "--connection", shop.url, "--html", PAGE, "--exclude=loaded", "--trim"]
    assert cli(*flags, "--select=same", "--select=orders").code == 0
    page.visit(PAGE, width=PHONE)
    assert page.texts("header.warn h1") == ["The build differs from production"]
    assert page.texts("section > h2") == ["orders Changed", "same Identical"]
    assert page.texts(".left-out li") == ["Skipped by --select: 1 model other", "loaded not compared In same, orders."]
    assert page.texts(".forgiven b") == ["A change does not fail this run", "--trim"]
    assert "planted" not in page_text()
    assert_sound(page)
    assert page.violations() == []

    tieout.dbt_diff(state="state", connection=shop.url, show=1).write_html(PAGE)
    assert 'note "planted1" "planted2"' in page_text()
    cli(*flags, "--selcet=same")
    assert "It could not be checked" in page_text()


def test_a_dbt_diff_claims_no_more_than_it_compared(cli, page, shop):
    project = Artifacts(shop)
    project.model("void", "SELECT 1 AS id LIMIT 0", "SELECT 1 AS id LIMIT 0")
    project.model("cased", "SELECT 'a' AS name", "SELECT 'A' AS name")
    project.model("retyped", "SELECT 1 AS id, 5 AS v, 1 AS old", "SELECT 1 AS id, [5] AS v")
    amounts = "SELECT if(n = 0, {}, 0) AS amount FROM range(50) AS numbers (n)"
    project.model("large", amounts.format("1443069.88"), amounts.format("1443109.00"))
    project.write()

    def visit(*flags):
        cli("dbt-diff", "--state=state", "--connection", shop.url, "--html", PAGE, *flags)
        page.visit(PAGE, width=PHONE)

    visit("--select=void")
    assert page.texts("header.warn h1") == ["There was nothing to compare"]
    visit("--select=cased", "--ignore-case")
    assert page.texts("h1") == ["The compared models match production, on the terms below"]
    visit()
    assert page.texts(".left-out b") == ["Empty on both sides: 1 model", "v, old not compared"]
    assert page.texts(".changes td")[-3:-1] == ["1,443,069.88", "1,443,109.00"]
    assert_sound(page)
