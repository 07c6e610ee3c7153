"""The dashboard as a page: its order, its names, its view and its runs."""

import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from tests.browser import chromium, firefox
from tests.chain import Chain, in_store_c, where
from tests.clouds import S3, new_bucket
from tests.dashboard import PHONE, assert_sound, open_table, show
from tests.gate import ORDERS, START, Gate, orders
from tests.services import Endpoint
from tests.stores import make as sample

TABLE = '</script><img src=x onerror="alert(1)"> {{7*7}}'
COLUMN = "<a href='x'>é</a>\"><!--&amp;"
CELL = "<img src=y>planted"
PAGE = "tieout-dashboard.html"


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.mark.parametrize("screen", [{}, {"width": PHONE, "dark": True}], ids=["desk", "dark phone"])
def test_the_dashboard_lists_the_worst_first_and_keeps_names_as_text(gate, browser, screen):
    def load(rows, nulls):
        gate.db.load(TABLE, {"id": "int", "status": "text", COLUMN: "float"}, orders(100, nulls=nulls))
        gate.db.load("0_fine", ORDERS, orders(100))
        gate.orders(rows)

    load(100, 0)
    gate("ci")
    load(70, 60)
    gate("accept", "--table", "0_fine", "--reason", CELL, "--yes")
    gate("ci")
    assert gate("dashboard").json == {"path": str(Path(PAGE).absolute())}
    browser.visit(PAGE, **screen)
    assert browser.texts("summary .name") == [TABLE, "orders", "0_fine"]
    assert browser.texts("h1") == ["2 of 3 tables need attention"]
    assert browser.texts(".table > summary .badge") == ["Critical", "Warning", "Healthy"]
    assert [badge.text for badge in browser.wait_for("#runs .badge")] == ["Failed", "Passed"]
    browser.wait_for("[data-status=critical] figure")
    assert browser.texts("h4 .name")[0] == COLUMN
    open_table(browser, "0_fine")
    assert CELL in browser.texts(".table .approval")[0]
    browser.all(".run > summary")[0].click()
    assert browser.wait_for(".run .finding a")[0].text == f"{TABLE}.{COLUMN}"
    background = browser.execute_script("return getComputedStyle(document.body).backgroundColor")
    assert (background == "rgb(255, 255, 255)") != ("dark" in screen)
    assert_sound(browser)

    browser.all("option[value=warning]")[0].click()
    assert browser.texts("summary .name") == ["orders"]
    browser.all("#status option")[0].click()
    browser.all("#search")[0].send_keys("NULL_rate href")
    assert browser.texts("summary .name") == [TABLE]


def test_an_empty_store_and_an_unreadable_table_are_not_called_healthy(gate, browser):
    show(browser)
    assert browser.texts("h1") == ["No table has been checked"]
    gate.orders(10)
    gate.db.execute("CREATE VIEW broken AS SELECT * FROM gone")
    (error,) = gate("ci").json["errors"]
    show(browser)
    assert browser.texts(".table > summary .badge") == ["Error", "Healthy"]
    assert browser.texts(".table .error") == [f"It could not be read. {error['message']}"]
    assert_sound(browser)


@pytest.mark.parametrize(("out", "error"), [("home/profiles.db", "usage"), ("no/such/folder.html", "file")])
def test_the_dashboard_refuses_a_path_that_it_must_not_or_cannot_write(gate, out, error):
    gate.orders(10)
    gate("ci")
    assert gate("dashboard", "--out", out).json["error"]["type"] == error
    assert len(gate("history", "--runs").json["runs"]) == 1


@pytest.fixture
def two_tables(gate):
    """``orders`` broke on the second day, and ``people`` has never changed."""
    gate.db.load("people", "id int, height float", [(n, n % 9) for n in range(960)])
    for day, nulls in enumerate([0, 60]):
        gate.orders(100, nulls=nulls)
        gate("ci", at=START + timedelta(day))
    return gate


def search(browser, words):
    (box,) = browser.all("#search")
    box.clear()
    box.send_keys(words)
    return browser.texts("summary .name")


def test_a_search_opens_a_table_at_the_column_that_it_found(two_tables, browser):
    show(browser)
    for words, table, column in [
        ("height", "people", "height"),
        ("orders.status", "orders", "status"),
        ("60.0% null", "orders", "amount"),
    ]:
        assert search(browser, words) == [table]
        browser.until(lambda column=column: browser.texts("h4 .name") == [column])
    assert search(browser, "sqlite") == []


def test_the_view_outlives_a_reload(two_tables, browser):
    show(browser)
    search(browser, "peo")
    browser.all("option[value=healthy]")[0].click()
    open_table(browser, "people")
    browser.until(lambda: browser.current_url.endswith("#q=peo&status=healthy&table=people"))
    browser.refresh()
    browser.wait_for("[data-table=people][open] .column")
    assert [one.get_property("value") for one in browser.all("#search, #status")] == ["peo", "healthy"]
    assert browser.texts("summary .name") == ["people"]


def test_an_alert_links_to_its_table(two_tables, browser, monkeypatch):
    monkeypatch.setenv("TIEOUT_DASHBOARD_URL", "https://example.com/health.html")
    two_tables.db.execute("DELETE FROM people WHERE id >= 700")
    with Endpoint() as hook:
        two_tables("ci", "--webhook", hook.url, at=START + timedelta(2))
    (link,) = {event["link"] for event in hook.requests[0].json["events"] if event["table"] == "people"}
    show(browser, fragment=link.removeprefix("https://example.com/health.html"))
    assert browser.texts(".table[open] > summary .name") == ["people"]
    show(browser, fragment="#table=gone")
    assert "no table gone" in browser.texts("#missing")[0]


def test_a_link_that_may_hold_a_credential_is_refused(two_tables, monkeypatch):
    monkeypatch.setenv("TIEOUT_DASHBOARD_URL", "https://example.com/health.html?signature=planted")
    with Endpoint() as hook:
        outcome = two_tables("ci", "--webhook", hook.url)
    assert outcome.json["error"]["type"] == "config"
    assert "planted" not in outcome.out + outcome.err + repr([request.body for request in hook.requests])


def test_approvals_are_listed_searched_and_marked_though_a_table_is_gone(two_tables, browser):
    two_tables.db.execute("DROP TABLE people")
    two_tables("accept", "--table", "people", "--reason", "moved to the CRM", "--yes", at=START + timedelta(2))
    two_tables.accept("orders")
    show(browser)
    assert browser.texts("#approval-list b") == ["orders", "people"]
    assert browser.texts(".flag") == ["Accepted 2030-01-09"]
    search(browser, "crm")
    assert browser.texts("#approval-list b") == ["people"]


def test_a_failed_verify_is_the_headline_until_a_later_run_passes(gate, browser):
    gate.orders(100)
    gate("ci", at=START)
    gate.orders(100, nulls=60)
    (found,) = gate("verify", "--show", 3, at=START + timedelta(1)).json["anomalies"]
    show(browser)
    assert browser.texts("header.bad h1, .flag") == ["The last verify of orders failed", "Failed a later verify"]
    browser.all("header a")[0].click()
    assert browser.wait_for(".run[open] .message")[0].text.startswith(found["message"])
    assert browser.texts(".run[open] pre, .run-tables a") == [found["sql"], "orders"]
    gate.orders(100)
    gate("verify", at=START + timedelta(2))
    show(browser)
    assert browser.all("header.good")


@pytest.mark.parametrize(
    ("rows", "strict", "lenient"), [(10, [], ["--ignore", "volume"]), (70, ["--fail-on", "warning"], [])]
)
def test_a_verify_that_forgives_more_does_not_clear_a_failed_one(gate, browser, rows, strict, lenient):
    gate.orders(100)
    gate("ci", at=START)
    gate.orders(rows)
    assert not gate("verify", *strict, at=START + timedelta(hours=1)).json["passed"]
    assert gate("verify", *lenient, at=START + timedelta(hours=2)).json["passed"]
    show(browser)
    assert browser.texts("header.bad h1") == ["The last verify of orders failed"]
    gate.orders(100)
    gate("verify", at=START + timedelta(hours=3))
    show(browser)
    assert browser.all("header.good")


@pytest.mark.parametrize("command", ["verify", "ci"])
def test_a_run_on_one_table_does_not_clear_a_check_that_ended_in_an_error(gate, browser, command):
    gate.db.load("other", ORDERS, orders(100))
    gate.orders(100)
    gate("ci", at=START)
    away = gate.db.path.rename("away")
    gate("ci", at=START + timedelta(hours=1))
    away.rename(gate.db.path)
    gate(command, "--table", "other", at=START + timedelta(hours=2))
    show(browser)
    assert browser.texts("header.bad h1") == ["The last check ended in an error"]
    gate(command, at=START + timedelta(hours=3))
    show(browser)
    assert browser.all("header.good")


def test_a_finding_stays_open_while_its_table_cannot_be_read(gate, browser):
    gate.db.execute("CREATE VIEW recent AS SELECT * FROM orders")
    for day, nulls in enumerate([0, 60]):
        gate.orders(100, nulls=nulls)
        gate("ci", "--table", "recent", at=START + timedelta(day))
    gate.db.execute("DROP TABLE orders")
    for day in (2, 3):
        assert gate("ci", "--table", "recent", at=START + timedelta(day)).json["errors"]
    show(browser)
    assert browser.texts(".table .badge") == ["Error", "Critical"]
    assert browser.texts(".finding time") == [f"{START + timedelta(1):%Y-%m-%d %H:%M}"]
    assert "past alarm" not in browser.texts(".facts")[0]


def test_an_old_check_and_a_run_that_could_not_connect_are_at_the_top(gate, browser):
    gate.orders(100)
    gate("ci", at=START)
    gate("status", at=START + timedelta(120))
    show(browser)
    assert browser.texts("header.warn h1") == ["Nothing has been checked for 120 days"]
    gate.db.path.rename("away")
    error = gate("ci").json["error"]
    show(browser)
    assert browser.texts("header.bad h1, #runs .badge") == ["The last run ended in an error", "Error"]
    assert error["message"] in browser.texts(".notice")[0]
    assert "120 days" in browser.texts(".notice")[1]


def test_a_phone_shows_every_count_whole(two_tables, browser):
    show(browser, width=PHONE)
    open_table(browser, "orders")
    assert {"960 rows", "1 critical", "2 tables"} <= set(browser.texts(".facts span"))
    is_cut = """
        const { left, right } = arguments[0].getBoundingClientRect();
        return left < 0 || right > document.documentElement.clientWidth || arguments[0].getClientRects().length > 1;
    """
    assert [one.text for one in browser.all(".facts span, .plot text") if browser.execute_script(is_cut, one)] == []
    assert_sound(browser)


def test_a_store_of_the_first_release_draws_its_findings_and_charts(browser, monkeypatch):
    monkeypatch.setenv("TIEOUT_STORE", str(shutil.copy(Path(sample.__file__).with_name("format-1.db"), "old.db")))
    monkeypatch.setenv("TIEOUT_NOW", sample.morning(sample.DAYS + 1))
    show(browser)
    open_table(browser, "products")
    assert "Accepted critical volume_drop" in " ".join(browser.all(".earlier summary")[0].text.split())
    open_table(browser, "sales")
    assert browser.all("[data-column=price] figure")
    assert_sound(browser)


def break_a_store(gate):
    chain = Chain(gate)
    chain.add_day(where(in_store_c, sku=lambda row: None))
    chain.findings("ci")


def test_a_postgresql_run_with_its_store_in_s3(new_db, cli, server_of, browser, monkeypatch):
    monkeypatch.setenv("TIEOUT_STORE", f"{new_bucket(server_of(S3), monkeypatch)}/profiles.db")
    gate = Gate(new_db("postgres"), cli, monkeypatch)
    break_a_store(gate)
    gate("verify")
    Path("tieout.yml").write_text("tables: {sales: {no_such_setting: 1}}")
    assert gate("ci").json["error"]["type"] == "config"
    show(browser)
    open_table(browser, "sales")
    assert browser.texts(".finding .title") == ["null rate in this segment"]
    assert gate.db.execute(browser.texts(".finding pre")[0])
    assert sorted(browser.texts("#runs .badge")) == ["Error", "Failed", "Failed", "Passed"]
    assert_sound(browser)


@pytest.mark.parametrize("screen", [{}, {"width": PHONE, "dark": True}], ids=["desk", "dark phone"])
def test_axe_finds_nothing_wrong(two_tables, browser, screen):
    Path("tieout.yml").write_text("tables: {orders: {rules: [{column: amount, not_null: true}]}}")
    two_tables.accept("orders", at=START + timedelta(2))
    two_tables.orders(10, nulls=5)
    assert "rule_failed" in two_tables("ci", at=START + timedelta(3)).types
    show(browser, **screen)
    open_table(browser, "orders")
    for summary in browser.all(".earlier summary, .run > summary"):
        summary.click()
    assert browser.violations() == []


@pytest.mark.slow
def test_firefox_draws_searches_and_prints_the_page(gate):
    break_a_store(gate)
    with firefox() as browser:
        show(browser)
        open_table(browser, "sales")
        assert browser.texts(".finding .title") == ["null rate in this segment"]
        assert browser.all(".finding .line")[0].rect["width"] > 100
        assert browser.violations() == []
        search(browser, "sales.tax")
        browser.until(lambda: browser.texts("h4 .name") == ["tax"])
        assert browser.pdf().startswith(b"%PDF")
