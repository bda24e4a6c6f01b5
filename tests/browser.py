"""Chromium, for the tests of pages. They share one, through the fixture `browser`."""

import base64
import io
import os
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image


def having(picture, colour):
    """The columns and rows of a picture that have this colour."""
    return np.nonzero(np.abs(np.array(picture.convert("RGB"), int) - colour).max(axis=2) < 12)[::-1]


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def open(self, path, width=1100, phone=False):
        from selenium.webdriver.support.wait import WebDriverWait

        self.command("Emulation.setTouchEmulationEnabled", enabled=phone, maxTouchPoints=2)
        size = {"width": 390, "height": 800} if phone else {"width": width, "height": 800}
        self.command("Emulation.setDeviceMetricsOverride", **size, deviceScaleFactor=1, mobile=phone)
        self.driver.get(path if isinstance(path, str) else path.as_uri())
        self.until = WebDriverWait(self.driver, 60, 0.05).until
        self.until(lambda _: self.find("body").get_attribute("data-ready"))

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def click(self, *selectors):
        for selector in selectors:
            self.driver.execute_script("arguments[0].click()", self.find(selector))

    def mouse(self, selector, x, y):
        from selenium.webdriver import ActionChains

        return ActionChains(self.driver, duration=0).move_to_element_with_offset(self.find(selector), x, y)

    def command(self, name, **parameters):
        return self.driver.execute_cdp_cmd(name, parameters)

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def picture(self, selector):
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
        return Image.open(io.BytesIO(self.find(selector).screenshot_as_png))

    def where(self, selector, colour):
        return having(self.picture(selector), colour)

    def swipe(self, *fingers):
        """Each finger goes from one (x, y) of the window to another."""
        for step, places in enumerate(np.linspace(*np.swapaxes(fingers, 0, 1), 6).tolist()):
            points = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(places)]
            self.command("Input.dispatchTouchEvent", type="touchMove" if step else "touchStart", touchPoints=points)
        self.command("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def printed(self, landscape=False):
        """The page as a PDF on A4."""
        pdf = self.command("Page.printToPDF", paperWidth=8.27, paperHeight=11.69, landscape=landscape)
        return pytest.importorskip("pypdfium2").PdfDocument(base64.b64decode(pdf["data"]))


@contextmanager
def open_browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium, chromedriver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and chromedriver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = "headless window-size=1100,900 enable-unsafe-swiftshader disable-quic no-first-run disable-sync"
    for flag in (*flags.split(), "disable-background-networking", "disable-component-update"):
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(chromedriver)) as driver:
        yield Browser(driver)
        assert not driver.get_log("browser")
