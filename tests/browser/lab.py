"""Drives a private JupyterLab on localhost, for the browser tests and the widget benchmark."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/themes": {"adaptive-theme": True},
}
BINDER = Path(__file__).parents[2] / "binder" / "settings"
PATIENCE = 90  # seconds; only a failure waits this long
# Holds back what the page sends to the kernel, which adds that long to every round trip.
SLOW_LINK = """
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (data) { setTimeout(() => send.call(this, data), %d); };
"""


def chromium_path(playwright):
    names = ["chromium", "chromium-browser", "google-chrome", playwright.chromium.executable_path]
    return next(filter(None, map(shutil.which, names)), None)


def launch(playwright, path):
    return playwright.chromium.launch(executable_path=path, args=FLAGS)


class Lab:
    """A server whose notebooks, settings and trust database all live in `folder`."""

    def __init__(self, browser, folder):
        self.browser, self.folder, self.token = browser, Path(folder), secrets.token_hex(16)
        self.root = self.folder / "notebooks"
        self.notebooks = []

    def __enter__(self):
        self.root.mkdir()
        for name, values in SETTINGS.items():
            file = self.folder / f"config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(values))
        folders = {
            f"JUPYTER_{kind.upper()}_DIR": str(self.folder / kind)
            for kind in ("config", "data", "runtime")
        }
        command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--expose-app-in-browser"]
        command += ["--ip=127.0.0.1", "--port=0", f"--ServerApp.root_dir={self.root}"]
        command += ["--LabApp.extension_manager=readonly", f"--LabApp.app_settings_dir={BINDER}"]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            command.append("--allow-root")
        log = self.folder / "server.log"
        with log.open("w") as output:
            environment = os.environ | folders | {"JUPYTER_TOKEN": self.token}
            self.process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
        deadline = time.monotonic() + PATIENCE
        while "is running at" not in log.read_text():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.__exit__()
                raise RuntimeError(f"JupyterLab did not start:\n{log.read_text()}")
            time.sleep(0.1)
        (record,) = (self.folder / "runtime").glob("jpserver-*.json")
        self.url = json.loads(record.read_text())["url"]
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(PATIENCE)

    def open(self, source, theme="light", size=(1366, 900), delay=0):
        """Open, untrusted, a list of code cells, a notebook node or a copy of a notebook file.

        `delay` is the seconds that a round trip to the kernel takes.
        """
        if isinstance(source, list):
            cells = [nbformat.v4.new_code_cell(code) for code in source]
            source = nbformat.v4.new_notebook(cells=cells)
            source.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        elif isinstance(source, str | Path):
            source = nbformat.read(source, as_version=4)
        name = secrets.token_hex(4)
        nbformat.write(source, self.root / f"{name}.ipynb")
        viewport = {"width": size[0], "height": size[1]}
        page = self.browser.new_page(viewport=viewport, color_scheme=theme)
        page.set_default_timeout(PATIENCE * 1000)
        if delay:
            page.add_init_script(SLOW_LINK % (1000 * delay))
        page.goto(f"{self.url}lab/workspaces/{name}/tree/{name}.ipynb?token={self.token}")
        self.notebooks.append(Notebook(page, self.root / f"{name}.ipynb"))
        return self.notebooks[-1]

    def close_notebooks(self):
        while self.notebooks:
            page = self.notebooks.pop().page
            page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
            page.close()


class Notebook:
    """An open notebook. `page` is Playwright's."""

    def __init__(self, page, path):
        self.page, self.path = page, path
        self._wait_for_kernel()

    def _wait_for_kernel(self):
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status"
            " === 'idle'"
        )
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def run(self):
        """Run every cell, and wait for the last."""
        self.page.evaluate(
            "async () => { await jupyterapp.commands.execute('notebook:run-all-cells') }"
        )
        return self

    def run_cell(self, position):
        """Start one cell, and do not wait for it."""
        self.page.evaluate(
            """position => {
              jupyterapp.shell.currentWidget.content.activeCellIndex = position;
              jupyterapp.commands.execute('notebook:run-cell');
            }""",
            position,
        )

    def save(self):
        """Write the notebook to `path`, as autosave does."""
        self.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
        return self

    def restart(self):
        """Restart the kernel."""
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        return self

    def reopen(self):
        """Load the page again, from what was saved."""
        self.page.once("dialog", lambda dialog: dialog.accept())
        self.page.reload()
        self._wait_for_kernel()
        return self

    def output(self, position):
        """The output area of a code cell, counted from 0."""
        return self.page.locator(".jp-CodeCell").nth(position).locator(".jp-OutputArea").first
