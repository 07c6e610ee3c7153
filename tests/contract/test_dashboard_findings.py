"""What the dashboard tells of one table: its findings, their charts, and what to run next."""

import re
import shlex
from datetime import timedelta
from pathlib import Path

import pytest

from tests.browser import chromium
from tests.chain import Chain, in_store_c, where, without
from tests.dashboard import assert_sound, open_table, show
from tests.gate import START, Shop, spoil
from tests.past import Ledger, date


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


def day(number):
    return START + timedelta(number)


def place_of(browser, selector, attribute):
    (found,) = browser.all(f".finding {selector}")
    return found.get_dom_attribute(attribute)


def load_amounts(gate, lost=()):
    """A table of five columns of numbers, of which the ``lost`` ones are mostly NULL."""
    rows = [[None if name in lost and n % 10 else n % 7 + 0.5 for name in "abcde"] for n in range(200)]
    gate.db.load("amounts", dict.fromkeys("abcde", "float"), rows)


def test_a_finding_has_its_day_its_chart_its_query_and_commands_that_work(gate, browser):
    shop = Shop(gate)
    shop.alarms()
    for fault in (list, spoil("price", lambda _: None, 2), list, list):
        shop.insert(fault(shop.sales(shop.day)))
        shop.day += 1
    (found,) = gate("ci", at=shop.now).json["anomalies"]
    show(browser)
    open_table(browser, "sales")
    assert browser.texts(".finding .message") == [found["message"]]
    assert date(22) in found["message"]
    assert browser.texts(".finding dd") == [date(22), f"{date(25)} 03:00"]
    assert browser.texts(".finding .date") == [date(22)]
    assert place_of(browser, ".mark", "x") == place_of(browser, ".stray", "cx")
    assert browser.texts(".finding .readout")[0].startswith(f"{date(22)}: 50%, expected 0% to ")

    query, verify, accept = browser.texts(".finding pre")
    assert query == found["sql"]
    browser.all(".finding .copy")[0].click()
    assert browser.execute_script("return getSelection().toString()").strip() == query
    assert gate(*shlex.split(verify)[1:]).types == ["null_rate_change"]
    assert gate(*shlex.split(accept)[1:], "--yes", at=shop.now + timedelta(hours=1)).code == 0
    show(browser)
    open_table(browser, "sales")
    assert browser.texts(".table .finding") == []
    assert "Accepted critical" in browser.texts(".earlier summary")[0]
    assert browser.all("[data-column=price] .mark.good")
    assert_sound(browser)


@pytest.mark.parametrize(
    ("fault", "title", "reading"),
    [
        (where(in_store_c, sku=lambda row: None), "null rate", r"100%, (expected|earlier) 0%"),
        (where(in_store_c, net=lambda row: row["net"] * 100), "size against its usual", r"[\d.]+\u00d7, expected 0\."),
        (without(in_store_c), "share of the rows", r"0%, earlier \d"),
    ],
    ids=["NULL", "cents", "lost"],
)
def test_a_finding_in_one_segment_has_that_segments_chart_and_not_its_label(gate, browser, fault, title, reading):
    chain = Chain(gate)
    chain.add_day(fault)
    chain.findings("check", "--show", 3)
    show(browser)
    open_table(browser, "sales")
    at = browser.texts(".finding .title").index(f"{title} in this segment")
    assert re.match(f"{chain.newest_day}: {reading}", browser.texts(".finding .readout")[at])
    figure = browser.all(".finding figure")[at]
    assert figure.find_element("css selector", ".band").get_dom_attribute("d").count("M") > 10
    assert len(figure.find_elements("css selector", ".stray")) == 1
    assert "store-C" not in browser.page_source
    assert b"store-C" not in Path("home/profiles.db").read_bytes()
    assert "trend" not in gate("history").out + gate("status").out
    assert_sound(browser)


def test_a_rewritten_day_is_marked_on_the_tables_past(gate, browser):
    ledger = Ledger(gate, watched=3)
    ledger.delete(15, only="shop = 'b'")
    ledger.next_day()
    show(browser)
    open_table(browser, "payments")
    assert browser.texts(".finding dt")[0] == "Rewritten"
    assert browser.texts(".finding .readout") == [f"{date(15)}: 30, was 40"]
    assert place_of(browser, ".mark", "x") == place_of(browser, ".was", "cx")
    assert browser.texts(".column .date") == [date(15)]
    assert_sound(browser)


def test_a_table_that_was_unchanged_and_then_broke_is_a_flat_line_and_a_step(gate, browser):
    gate.orders(100)
    gate("ci", at=day(0))
    show(browser)
    open_table(browser, "orders")
    assert browser.all("figure") == []
    for number in (1, 2, 3):
        gate("ci", at=day(number))
    gate.orders(100, nulls=60)
    gate("ci", at=day(4))
    show(browser)
    open_table(browser, "orders")
    # The line starts at the bottom left, runs level to the right, and then rises to the top.
    assert place_of(browser, ".line", "d") == "M3,100H97V0H97"


def test_a_finding_that_stood_for_days_is_one_and_looks_past_once_it_is_mended(gate, browser):
    for number, nulls in enumerate([0, 60, 60, 60]):
        gate.orders(100, nulls=nulls)
        gate("ci", at=day(number))
    show(browser)
    assert browser.texts(".finding dd") == [f"{date(1)} 00:00", f"{date(3)} 00:00"]
    gate.orders(100)
    gate("ci", at=day(4))
    show(browser)
    assert browser.texts(".table .facts")[0].startswith("1 past alarm ")
    open_table(browser, "orders")
    assert "Was critical" in browser.texts(".earlier summary")[0]
    assert browser.texts(".table .finding") == []


def test_a_mute_shows_in_the_row_and_in_the_headline(gate, browser):
    Path("tieout.yml").write_text("tables: {orders: {mute: [{type: volume_drop, until: 2030-01-31, reason: reload}]}}")
    for number, rows in enumerate([1000, 100]):
        gate.orders(rows)
        assert gate("ci", at=day(number)).code == 0
    show(browser)
    assert browser.texts("h1, .flag") == ["1 finding is muted", "Muted critical"]
    assert "reload" in browser.texts(".reason")[0]


def test_an_open_finding_stands_apart_from_an_accepted_one(gate, browser):
    for number, lost in enumerate(["", "ab"]):
        load_amounts(gate, lost)
        gate("ci", at=day(number))
    gate.accept("amounts", "--column", "a", at=day(2))
    show(browser)
    open_table(browser, "amounts")
    assert (browser.texts(".finding p b"), browser.texts(".earlier summary b")) == (["b"], ["a"])
    assert browser.texts(".finding dd")[0] == f"{date(1)} 00:00"


@pytest.mark.parametrize(("command", "days_later"), [("investigate", 0), ("ci", 30)])
def test_a_broken_table_has_its_reason_whatever_found_it_and_whenever(gate, browser, command, days_later):
    gate.orders(100)
    gate("ci", at=day(0))
    gate.orders(100, nulls=60)
    gate(command, at=day(1))
    gate("status", at=day(1 + days_later))
    show(browser, days=7)
    assert browser.texts(".finding code") == ["null_rate_change"]


def test_paper_has_every_finding_in_the_light_colours(gate, browser):
    for number, lost in enumerate(["", "abcde"]):
        load_amounts(gate, lost)
        gate("ci", at=day(number))
    show(browser, dark=True)
    open_table(browser, "amounts")
    assert browser.pdf().startswith(b"%PDF")
    dark_paper = {"media": "print", "features": [{"name": "prefers-color-scheme", "value": "dark"}]}
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", dark_paper)
    assert browser.texts(".finding p b") == list("abcde")
    assert browser.all(".message")[0].value_of_css_property("color") == "rgba(27, 35, 48, 1)"
    assert browser.texts("nav, button") == []


def test_what_broke_can_be_read_before_any_script_has_run(gate, browser):
    for number, nulls in enumerate([0, 60]):
        gate.orders(100, nulls=nulls)
        gate("ci", at=day(number))
    page = Path(gate("dashboard").json["path"])
    page.write_text(re.sub("<script>.*</script>", "", page.read_text(), flags=re.DOTALL))
    browser.visit(page)
    browser.all("summary")[0].click()
    assert "60.0%" in browser.texts(".finding .message")[0]
    assert browser.texts(".finding pre")[0].startswith("SELECT")
