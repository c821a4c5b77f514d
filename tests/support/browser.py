"""Opens our HTML page in headless Chromium, and works it with the mouse and keyboard."""
import contextlib
import os
import shutil
import tempfile

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

ROW_HEIGHT = 20
OFFLINE = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
           "--disable-background-networking", "--disable-component-update",
           "--host-resolver-rules=MAP * ~NOTFOUND", "--disable-dev-shm-usage"]


@contextlib.contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        for flag in [*OFFLINE, f"--user-data-dir={home}/profile", "--window-size=1300,1200"]:
            options.add_argument(flag)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        service = Service(shutil.which("chromedriver"),
                          env={"PATH": os.environ["PATH"], "HOME": home, "LANG": "C.UTF-8"})
        with webdriver.Chrome(service=service, options=options) as driver:
            yield driver


class Page:
    def __init__(self, driver, path, scheme="light"):
        self.driver = driver
        self.errors()
        self.use_scheme(scheme)
        driver.get(path.as_uri())

    def use_scheme(self, scheme):
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def errors(self):
        """What the console has shown since the last call, blocked requests included."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE"]

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return " ".join(self.find(selector).text.split())

    def cells(self, rows):
        """The text of each child of each element that `rows` selects."""
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".map(row => [...row.children].map(cell => cell.textContent))", rows)

    def press(self, label):
        self.driver.find_element(
            By.XPATH, f"//button[normalize-space(text()[1])='{label}' or span='{label}']").click()

    def mouse(self, kind, selector, across, down):
        """`across` is a share of the element's width, and `down` is in pixels."""
        box = self.driver.execute_script("return arguments[0].getBoundingClientRect()",
                                         self.find(selector))
        self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", {
            "type": kind, "x": box["x"] + across * box["width"], "y": box["y"] + down,
            "button": "left", "clickCount": 1})

    def frame_at(self, across, row):
        """The tooltip of the flame graph's frame there, if there is one."""
        self.mouse("mouseMoved", "#flame", across, (row + 0.5) * ROW_HEIGHT)
        return self.text("#tooltip")

    def click_frame(self, across, row):
        for kind in "mousePressed", "mouseReleased":
            self.mouse(kind, "#flame", across, (row + 0.5) * ROW_HEIGHT)

    def colour_at(self, across, row):
        """Red, green, blue and opacity, from just above a frame's label."""
        return self.driver.execute_script(
            "const [canvas, across, y] = arguments;"
            "return [...canvas.getContext('2d').getImageData(across * canvas.width, y, 1, 1).data]",
            self.find("#flame"), across, row * ROW_HEIGHT + 1)

    def select_range(self, start, end):
        for kind, across in ("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end):
            self.mouse(kind, "#tracks", across, 25)
