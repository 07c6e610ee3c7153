"""The dashboard and the sign-off page, in Chromium."""

from pathlib import Path

import pytest

import tieout
from tests.browser import chromium
from tests.gate import ORDERS, Shop, orders, spoil

TABLE = '</script><img src=x onerror="alert(1)"> {{7*7}}'
COLUMN = "<a href='x'>é</a>\"><!--&amp;"
CELL = "<img src=y>planted"
PAGE = "tieout-dashboard.html"


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


def assert_sound(browser):
    """No name became markup, nothing failed or was fetched, and the page fits its screen."""
    assert browser.all("img, a[href=x]") == []
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.execute_script("const page = document.documentElement; return page.scrollWidth <= page.clientWidth")


@pytest.mark.parametrize("screen", [{}, {"width": 375, "dark": True}], ids=["desk", "dark phone"])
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
    assert browser.texts("summary b") == [TABLE, "orders", "0_fine"]
    assert browser.texts("summary .badge, h1") == ["2 of 3 tables need attention", "Critical", "Warning", "Healthy"]
    assert [badge.text for badge in browser.wait_for("#runs .badge")] == ["Failed", "Passed"]
    assert browser.execute_script("return typeof Plotly") == "undefined"
    for summary in browser.all("summary")[::-2]:
        summary.click()
    browser.wait_for("details[data-status=critical] .main-svg")
    assert browser.texts("h3")[0] == COLUMN
    assert CELL in browser.wait_for("li.good")[0].get_attribute("textContent")
    background = browser.execute_script("return getComputedStyle(document.body).backgroundColor")
    assert (background == "rgb(255, 255, 255)") != ("dark" in screen)
    assert_sound(browser)

    browser.all("option[value=warning]")[0].click()
    assert browser.texts("summary b") == ["orders"]
    browser.all("#status option")[0].click()
    browser.all("#search")[0].send_keys("NULL_rate href")
    assert browser.texts("summary b") == [TABLE]


def test_a_chart_has_the_measure_its_band_the_finding_and_the_approval(gate, browser):
    shop = Shop(gate, days=10)
    shop.alarms()
    shop.next_day()
    shop.next_day(spoil("price", lambda _: None, 2))
    gate.accept("sales")
    browser.visit(tieout.dashboard())
    browser.all("summary")[0].click()
    browser.wait_for(".main-svg")
    browser.execute_script("dispatchEvent(new Event('beforeprint'))")
    assert len(browser.all(".js-plotly-plot")) == len(browser.all("figure")) > 5
    at = browser.texts("figcaption").index("null rate per batch")
    low, high, value, marks = browser.execute_script("return arguments[0].data", browser.all(".chart")[at])
    assert (browser.texts("h3")[0], value["x"][-1], value["y"][-2:]) == ("price", "2030-01-18T00:00:00", [0, 0.5])
    assert (len(value["y"]), len(low["y"])) == (12, 2)  # the first run found ten days, and judged none
    assert low["y"][-1] == 0 < high["y"][-1] < 0.1
    assert marks["text"] == ["null_rate_change", "accepted"]
    assert browser.all(".main-svg:not([viewBox])") == []
    assert_sound(browser)


def test_an_empty_store_and_an_unreadable_table_are_not_called_healthy(gate, browser):
    browser.visit(tieout.dashboard())
    assert browser.texts("h1") == ["No table has been checked"]
    gate.orders(10)
    gate.db.execute("CREATE VIEW broken AS SELECT * FROM gone")
    gate("ci")
    browser.visit(tieout.dashboard())
    assert browser.texts("summary .badge") == ["Error", "Healthy"]
    assert_sound(browser)


@pytest.mark.parametrize(("out", "error"), [("home/profiles.db", "usage"), ("no/such/folder.html", "file")])
def test_the_dashboard_refuses_a_path_that_it_must_not_or_cannot_write(gate, out, error):
    gate.orders(10)
    gate("ci")
    assert gate("dashboard", "--out", out).json["error"]["type"] == error
    assert len(gate("history", "--runs").json["runs"]) == 1
