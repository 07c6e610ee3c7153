"""Headless Chromium and Firefox, kept off the network, and a checker of accessibility that runs in either."""

import os
import shutil
from base64 import b64decode
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from selenium import webdriver
from selenium.webdriver.common.print_page_options import PrintOptions
from selenium.webdriver.support.wait import WebDriverWait

from tests.servers import require

TOOLS = Path(__file__).parents[1] / ".venvs"
AXE = TOOLS / "axe/node_modules/axe-core/axe.min.js"
GECKODRIVER = TOOLS / "geckodriver/bin/geckodriver"
PATIENCE_SECONDS = 60
A4_CENTIMETRES = (21.0, 29.7)
NO_DOWNLOADS_OR_STATISTICS = {"SE_OFFLINE": "true", "SE_AVOID_STATS": "true"}
FLAGS = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
FIREFOX_PREFERENCES = {
    "app.normandy.enabled": False,
    "app.update.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "toolkit.telemetry.enabled": False,
}
RUN_AXE = """
const tell = (rule) => rule.nodes.map((node) => `${rule.id}: ${node.target}: ${node.failureSummary}`);
return axe.run({ resultTypes: ["violations"], preload: false }).then((found) => found.violations.flatMap(tell));
"""


class Reading:
    """What a test asks of a page, in any browser."""

    def load(self, path, fragment):
        # Without the blank page, a URL that differs only in its fragment would not be loaded again.
        self.get("about:blank")
        self.get(Path(path).absolute().as_uri() + fragment)

    def all(self, selector):
        return self.find_elements("css selector", selector)

    def until(self, condition):
        return WebDriverWait(self, PATIENCE_SECONDS, 0.02).until(lambda _: condition())

    def wait_for(self, selector):
        return self.until(lambda: self.all(selector))

    def texts(self, selector):
        """The text of each match that is on show."""
        script = "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
        return self.execute_script(script + ".map(e => e.textContent.trim())", selector)

    def violations(self):
        """What axe finds wrong with the page as it stands, one line for each element."""
        require(AXE.exists(), "axe-core: .ci/tools/axe.sh")
        self.set_script_timeout(PATIENCE_SECONDS)
        self.execute_script(AXE.read_text(encoding="utf-8"))
        return self.execute_script(RUN_AXE)

    def pdf(self):
        """The page as it is printed on A4."""
        paper = PrintOptions()
        paper.page_width, paper.page_height = A4_CENTIMETRES
        return b64decode(self.print_page(paper))


class Browser(Reading, webdriver.Chrome):
    def visit(self, path, *, width=1200, height=900, dark=False, fragment=""):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})
        self.load(path, fragment)


class Firefox(Reading, webdriver.Firefox):
    def visit(self, path, *, width=1200, height=900, fragment=""):
        """Firefox keeps its window about 500 pixels wide at least, so a phone's width needs Chromium."""
        self.set_window_size(width, height)
        self.load(path, fragment)


@contextmanager
def chromium():
    how = "Chromium: apt-get install chromium chromium-driver"
    options = webdriver.ChromeOptions()
    options.binary_location = require(shutil.which("chromium"), how)
    for flag in [*FLAGS.split(), "disable-sync", "disable-dev-shm-usage", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    service = webdriver.ChromeService(require(shutil.which("chromedriver"), how))
    with patch.dict(os.environ, NO_DOWNLOADS_OR_STATISTICS):
        browser = Browser(options, service)
    with browser:
        yield browser


@contextmanager
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = require(shutil.which("firefox-esr"), "Firefox: apt-get install firefox-esr")
    options.add_argument("-headless")
    for name, value in FIREFOX_PREFERENCES.items():
        options.set_preference(name, value)
    require(GECKODRIVER.exists(), "geckodriver: .ci/tools/geckodriver.sh")
    with patch.dict(os.environ, NO_DOWNLOADS_OR_STATISTICS, MOZ_CRASHREPORTER_DISABLE="1"):
        browser = Firefox(options, webdriver.FirefoxService(str(GECKODRIVER)))
    with browser:
        yield browser
