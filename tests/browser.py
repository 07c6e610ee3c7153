"""Headless Chromium, kept off the network."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

from tests.servers import require

FLAGS = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"


class Browser(webdriver.Chrome):
    def visit(self, path, *, width=1200, height=900, dark=False):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})
        self.get(Path(path).absolute().as_uri())

    def all(self, selector):
        return self.find_elements("css selector", selector)

    def wait_for(self, selector):
        return WebDriverWait(self, 60, 0.02).until(lambda _: self.all(selector))

    def texts(self, selector):
        """The text of each match that is on show."""
        script = "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
        return self.execute_script(script + ".map(e => e.textContent.trim())", selector)


@contextmanager
def chromium():
    how = "Chromium: apt-get install chromium chromium-driver"
    options = webdriver.ChromeOptions()
    options.binary_location = require(shutil.which("chromium"), how)
    for flag in [*FLAGS.split(), "disable-sync", "disable-dev-shm-usage", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    service = webdriver.ChromeService(require(shutil.which("chromedriver"), how))
    with patch.dict(os.environ, SE_OFFLINE="true", SE_AVOID_STATS="true"):
        browser = Browser(options, service)
    with browser:
        yield browser
