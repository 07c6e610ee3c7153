"""The dashboard as a page: its order, its names, its view and its runs."""

from pathlib import Path

import pytest

from tests.browser import chromium
from tests.dashboard import PHONE, assert_sound, open_table, show
from tests.gate import ORDERS, orders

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
    gate("ci")
    show(browser)
    assert browser.texts(".table > summary .badge") == ["Error", "Healthy"]
    assert_sound(browser)


@pytest.mark.parametrize(("out", "error"), [("home/profiles.db", "usage"), ("no/such/folder.html", "file")])
def test_the_dashboard_refuses_a_path_that_it_must_not_or_cannot_write(gate, out, error):
    gate.orders(10)
    gate("ci")
    assert gate("dashboard", "--out", out).json["error"]["type"] == error
    assert len(gate("history", "--runs").json["runs"]) == 1
