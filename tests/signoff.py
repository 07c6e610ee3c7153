"""Writing and reading sign-off pages in tests."""

import html
import re
from pathlib import Path

PAGE = "page.html"
PHONE = 358
# Each element that sticks out of the screen, or whose own text is cut.
CUT_OFF = """
const width = document.documentElement.clientWidth;
const isCut = (e) => e.getBoundingClientRect().right > width + 1 || e.scrollWidth > e.clientWidth + 1;
return [...document.querySelectorAll("td, pre, li, dd, .wide")].filter(isCut).map((e) => e.textContent);
"""
# Each figure that runs over two lines.
BROKEN_FIGURES = """
const lines = (e) => {
  const range = new Range();
  range.selectNodeContents(e);
  return [...range.getClientRects()].map((box) => box.top);
};
const figures = [...document.querySelectorAll("td.n")].filter((e) => /^[-+0-9,.%]+$/.test(e.textContent.trim()));
return figures.filter((e) => new Set(lines(e)).size > 1).map((e) => e.textContent);
"""


def page_text(path=PAGE):
    """What a reader sees, on one line."""
    _, _, body = Path(path).read_text(encoding="utf-8").partition("</style>")
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def assert_sound(browser):
    """No name became markup, nothing failed or was fetched, and nothing is cut off."""
    assert browser.all("img, script, a[href=x]") == []
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.execute_script(CUT_OFF) == []
    assert browser.execute_script(BROKEN_FIGURES) == []
