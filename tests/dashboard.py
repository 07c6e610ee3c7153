"""Opening the dashboard in a browser, and reading it."""

import tieout

PHONE = 358


def show(browser, days=90, **screen):
    """Write the page and open it. The runs are listed last."""
    browser.visit(tieout.dashboard(days=days), **screen)
    browser.wait_for("#runs > *")


def open_table(browser, name):
    """The table's element, once its history is drawn."""
    (table,) = [one for one in browser.all(".table") if one.get_attribute("data-table") == name]
    if not table.get_attribute("open"):
        table.find_element("css selector", "summary").click()
    browser.until(lambda: table.find_elements("css selector", ".column"))
    return table


def assert_sound(browser):
    """No name became markup, nothing failed or was fetched, and the page fits its screen."""
    assert browser.all("img, a[href=x]") == []
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.execute_script("const page = document.documentElement; return page.scrollWidth <= page.clientWidth")
