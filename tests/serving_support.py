"""A running local server, a browser, and a stranger's plugin with a task of its own."""

import http.client
import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from typing import NamedTuple

import pytest

from support import ALTITUDE, run

MARKUP = "<img src=x onerror=document.title=1>"
BROWSER_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",  # so an outside asset can't load
]

PLUGIN = '''
import time
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from framework import Predictor, check_cancelled


@dataclass(eq=False)
class Ruler(Predictor):
    """Measures texts. On `wait PATH` it makes that file, and waits until the file is gone.

    On `loop PATH` it does the same, but can be cancelled, and then removes the file itself.
    """

    task: ClassVar[str] = "measuring"
    unit: float

    def predict(self, texts):
        for text in texts:
            if text == "crash":
                raise RuntimeError("a bug in the plugin")
            if text.startswith(("wait ", "loop ")):
                signal = Path(text.split()[1])
                signal.touch()
                try:
                    while signal.exists():
                        time.sleep(0.01)
                        if text.startswith("loop "):
                            check_cancelled()
                finally:
                    signal.unlink(missing_ok=True)
        return [np.float32(len(text) * self.unit) for text in texts]


@dataclass(eq=False)
class Bundle(Ruler):
    """Holds other models, and imports a package only once it is used."""

    members: dict

    def describe(self):
        from . import tables
'''
TASK = """
from framework import Task


class Measuring(Task):
    read = evaluate = None


TASK = Measuring()
"""


def write_plugin(folder, requires=()):
    """Lay out the plugin `ruler` in `folder` as pip would, for sys.path or PYTHONPATH."""
    files = {
        "ruler/__init__.py": PLUGIN,
        "ruler/tables.py": "import yaml",
        "ruler/.env": "PASSWORD=1",
        "ruler-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: ruler\nVersion: 1.0\n"
        + "".join(f"Requires-Dist: {line}\n" for line in requires),
        "ruler-1.0.dist-info/entry_points.txt": "[altitude.plugins]\nruler = ruler\n",
        "measuring.py": TASK,
        "Measuring_Task-2.0.dist-info/METADATA": "Name: Measuring.Task\nVersion: 2.0\n",
        "Measuring_Task-2.0.dist-info/entry_points.txt": "[altitude.tasks]\n"
        "measuring = measuring:TASK\n",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def save_ruler(folder):
    """Save a `Ruler` as `folder`/model, and return the environment that can load it."""
    env = os.environ | {"PYTHONPATH": str(write_plugin(folder / "site"))}
    saving = "import framework, ruler, sys; framework.save(ruler.Ruler(0.5), sys.argv[1])"
    run([sys.executable, "-c", saving, folder / "model"], env=env)
    return env


def wait_until(condition, seconds=300):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


class Server(NamedTuple):
    process: subprocess.Popen
    port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def ask(self, path, body=None, **headers):
        """The status and content of a GET, or of a POST of `body`: a dict, or else as it is."""
        connection = self.connect()
        try:
            content = json.dumps(body) if isinstance(body, dict) else body
            connection.request("GET" if body is None else "POST", path, content, headers)
            response = connection.getresponse()
            is_json = response.getheader("Content-Type") == "application/json"
            return response.status, json.load(response) if is_json else response.read().decode()
        finally:
            connection.close()

    def predict(self, texts, **options):
        status, content = self.ask("/predict", {"texts": texts, **options})
        assert status == 200, content
        return content["predictions"]


def serving(model, *flags, command=ALTITUDE, env=None):
    return listening([*command, "serve", model, "--port", "0", *flags], env)


@contextmanager
def listening(words, env=None):
    """Run a command that serves, and kill it afterwards."""
    with subprocess.Popen(map(str, words), stderr=subprocess.PIPE, text=True, env=env) as process:
        try:
            said = ""
            while not (found := re.search(r"http://127\.0\.0\.1:(\d+)", said)):
                line = process.stderr.readline()
                assert line, said
                said += line
            yield Server(process, int(found[1]))
        finally:
            process.kill()


class Browser:
    """Headless Chromium. What it reads from a page, it reads in one step, as pages redraw."""

    def __init__(self, driver):
        self.driver = driver

    def texts(self, selector):
        """The texts of the visible elements that match."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .filter((found) => found.checkVisibility()).map((found) => found.innerText)"""
        return self.driver.execute_script(script, selector)

    def shows(self, selector, text=""):
        """Wait until an element that matches holds `text`, and return the texts of all."""

        def matching():
            texts = self.texts(selector)
            return any(text in each for each in texts) and texts

        return wait_until(matching)

    def paste(self, field, text):
        """ChromeDriver can't type emoji."""
        script = """
            const field = document.getElementById(arguments[0]);
            field.value = arguments[1];
            field.dispatchEvent(new Event("input", {bubbles: true}));"""
        self.driver.execute_script(script, field, text)

    def click(self, selector):
        self.shows(selector)
        self.driver.find_element("css selector", selector).click()

    def press(self, *keys):
        self.driver.switch_to.active_element.send_keys(*keys)

    def look_like(self, width, scheme="light", height=800):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def fits(self):
        return self.evaluate("document.documentElement.scrollWidth <= innerWidth")


@contextmanager
def chromium():
    webdriver = pytest.importorskip("selenium.webdriver")
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("chromium and chromedriver aren't on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in BROWSER_FLAGS + ["--no-sandbox"] * as_root:  # or Chromium won't start as root
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as running:
        yield Browser(running)
