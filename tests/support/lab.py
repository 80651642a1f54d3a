"""A real JupyterLab on 127.0.0.1, and Chromium to drive it.

`from tests.support.lab import lab` gives a test one whose realm is that of the `realm` fixture:

    lab.new_notebook()
    output = lab.run("%load_ext injectlab")
    expect(output).to_contain_text(...)
"""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.needs import ROOT, program

PATIENCE_SECONDS = 60

_SERVER_OPTIONS = [
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--port=0",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
    "--LabApp.expose_app_in_browser=True",
    "--ServerApp.jpserver_extensions=jupyter_lsp=False",
]


@dataclass(frozen=True)
class Server:
    url: str
    token: str
    folder: Path
    pid: int | None = None

    @property
    def realm(self):
        return self.folder / "realm"


@contextmanager
def jupyter_server(folder, *options, python=sys.executable):
    """JupyterLab on `folder`, with settings of its own and the realm `folder/realm`.

    It runs this checkout, unless it is given the `python` of another installation.
    """
    own, token = folder / ".jupyter", secrets.token_hex(16)
    prompts = own / "settings/@jupyterlab/apputils-extension/notification.jupyterlab-settings"
    prompts.parent.mkdir(parents=True, exist_ok=True)
    prompts.write_text('{"fetchNews": "false"}')
    environment = os.environ | {
        "INJECTLAB_REALM": str(folder / "realm"),
        "PYTHONPATH": str(ROOT) if python == sys.executable else "",
        "IPYTHONDIR": str(own / "ipython"),
        "JUPYTER_TOKEN": token,
        "JUPYTER_CONFIG_DIR": str(own / "config"),
        "JUPYTER_DATA_DIR": str(own / "data"),
        "JUPYTER_RUNTIME_DIR": str(own / "runtime"),
        "JUPYTERLAB_SETTINGS_DIR": str(own / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(own / "workspaces"),
    }
    command = [python, "-m", "jupyterlab", *_SERVER_OPTIONS, *options]
    with (own / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
    try:
        yield Server(_address(process, own), token, folder, process.pid)
    finally:
        process.terminate()
        process.wait(PATIENCE_SECONDS)


def _address(process, own):
    """The server's URL, once it has written it down and listens there."""
    record = own / "runtime" / f"jpserver-{process.pid}.json"
    deadline = time.monotonic() + PATIENCE_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError, ValueError):
            started = json.loads(record.read_text())
            socket.create_connection(("127.0.0.1", started["port"])).close()
            return started["url"]
        time.sleep(0.05)
    raise RuntimeError(f"JupyterLab did not start:\n{(own / 'log').read_text()}")


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE_SECONDS * 500)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program("chromium")) as browser,
    ):
        yield browser


class Lab:
    """A server's JupyterLab in a page. `errors` collects the page's uncaught exceptions."""

    def __init__(self, server, page):
        self.server, self.page, self.errors = server, page, []
        page.on("pageerror", lambda error: self.errors.append(error.stack or str(error)))
        page.goto(f"{server.url}lab?reset&token={server.token}")
        self.wait_until_restored()

    def wait_until_restored(self):
        self.page.wait_for_function("window.jupyterapp?.restored.then(() => true)")
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def command(self, name, **arguments):
        """Run a JupyterLab command, and wait for it to finish."""
        run = "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }"
        self.page.evaluate(run, [name, arguments])

    def set_theme(self, name):
        """`Light` or `Dark`."""
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        expect(self.page.locator("body")).to_have_attribute(
            "data-jp-theme-name", f"JupyterLab {name}"
        )
        self.wait_until_restored()

    def new_notebook(self):
        self.command("notebook:create-new", kernelName="python3")
        self.wait_for_kernel()

    def open_notebook(self, path):
        self.command("docmanager:open", path=path, kernel={"name": "python3"})
        self.wait_for_kernel()

    def wait_for_kernel(self):
        kernel = "jupyterapp.shell.currentWidget?.sessionContext?.session?.kernel"
        self.page.wait_for_function(f"{kernel}?.status === 'idle'")

    @property
    def cells(self):
        return self.page.locator(".jp-NotebookPanel:not(.lm-mod-hidden) .jp-Cell")

    def run(self, source=None):
        """Run `source` in a new last cell, or else the active cell. Returns its output area."""
        if source is not None:
            self.page.evaluate(_APPEND_CELL, source)
        self.command("notebook:run-cell")
        index = self.page.evaluate("jupyterapp.shell.currentWidget.content.activeCellIndex")
        cell = self.cells.and_(self.page.locator(f'[data-windowed-list-index="{index}"]'))
        return cell.locator(".jp-OutputArea").first


_APPEND_CELL = """source => {
    const notebook = jupyterapp.shell.currentWidget.content;
    notebook.model.sharedModel.addCell({cell_type: 'code', source, metadata: {trusted: true}});
    notebook.activeCellIndex = notebook.widgets.length - 1;
}"""


@contextmanager
def lab_page(browser, server, **options):
    """A `Lab` in a browser profile of its own. `options` are those of Playwright's context."""
    with browser.new_context(**{"viewport": {"width": 1440, "height": 900}} | options) as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        yield Lab(server, context.new_page())


@pytest.fixture
def lab(tmp_path):
    with (
        jupyter_server(tmp_path) as server,
        chromium() as browser,
        lab_page(browser, server) as opened,
    ):
        yield opened
