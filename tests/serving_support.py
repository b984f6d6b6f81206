"""A running `altitude serve`, and a stranger's plugin with a task of its own."""

import http.client
import json
import re
import subprocess
from contextlib import contextmanager
from typing import NamedTuple

from support import ALTITUDE

PLUGIN = '''
import time
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from framework import Predictor


@dataclass(eq=False)
class Ruler(Predictor):
    """Measures texts. On `wait PATH` it makes that file, and waits until the file is gone."""

    task: ClassVar[str] = "measuring"
    unit: float

    def predict(self, texts):
        for text in texts:
            if text == "crash":
                raise RuntimeError("a bug in the plugin")
            if text.startswith("wait "):
                signal = Path(text.split()[1])
                signal.touch()
                while signal.exists():
                    time.sleep(0.01)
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


@contextmanager
def serving(model, *flags, command=ALTITUDE, env=None):
    words = [*command, "serve", model, "--port", "0", *flags]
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
