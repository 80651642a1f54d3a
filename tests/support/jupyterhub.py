"""A real JupyterHub on 127.0.0.1, and a notebook of each user in a browser."""

import os
import secrets
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress

import psutil
import pytest

from tests.support.lab import Lab, Server
from tests.support.needs import program
from tests.support.s3 import free_ports

CONFIG = """
c.JupyterHub.bind_url = "http://127.0.0.1:{port}"
c.JupyterHub.hub_bind_url = "http://127.0.0.1:{hub_port}"
c.ConfigurableHTTPProxy.api_url = "http://127.0.0.1:{proxy_port}"
c.ConfigurableHTTPProxy.command = [{proxy!r}]
c.JupyterHub.authenticator_class = "dummy"
c.DummyAuthenticator.password = {password!r}
c.Authenticator.allow_all = True
c.Spawner.ip = "127.0.0.1"
c.Spawner.http_timeout = 120
c.Spawner.cmd = [{python!r}, "-m", "jupyterhub.singleuser"]
c.Spawner.args = [
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
    "--LabApp.expose_app_in_browser=True",
    "--ServerApp.jpserver_extensions=jupyter_lsp=False",
]
"""


@contextmanager
def running_jupyterhub(public_python, tmp_path, settings):
    """The hub's URL, and the password that all users have. `settings` is Python, and has `url`."""
    pytest.importorskip("jupyterhub")
    port, hub_port, proxy_port = free_ports(3)
    url, password = f"http://127.0.0.1:{port}", secrets.token_hex(16)
    ports = {"port": port, "hub_port": hub_port, "proxy_port": proxy_port}
    (tmp_path / "jupyterhub_config.py").write_text(
        CONFIG.format(
            proxy=program("configurable-http-proxy"),
            python=str(public_python),
            password=password,
            **ports,
        )
        + f"url = {url!r}\n{settings}"
    )
    with (tmp_path / "log").open("w") as log:
        process = subprocess.Popen(
            [public_python, "-m", "jupyterhub"],
            cwd=tmp_path,
            env={"PATH": f"{public_python.parent}:{os.environ['PATH']}"},
            stdout=log,
            stderr=log,
        )
    try:
        deadline = time.monotonic() + 90
        while not _answers(url):
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.2)
        yield url, password
    finally:
        is_running = process.poll() is None
        children = psutil.Process(process.pid).children(recursive=True) if is_running else []
        process.terminate()
        process.wait(60)
        for child in children:  # Node's launcher passes no signal on, so the proxy would stay.
            with suppress(psutil.NoSuchProcess):
                child.kill()
        print((tmp_path / "log").read_text()[-4000:])


def _answers(url):
    with suppress(OSError), urllib.request.urlopen(f"{url}/hub/health", timeout=5):
        return True
    return False


@contextmanager
def notebook_of(browser, name, url, password):
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.set_default_timeout(120_000)
        page = context.new_page()
        page.goto(url)
        page.get_by_label("Username").fill(name)
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url(f"**/user/{name}/lab**", wait_until="commit")
        lab = Lab(Server(f"{url}/user/{name}/", "", None), page)
        lab.new_notebook()
        lab.run("%load_ext injectlab\nimport os\nimport polars as pl")
        yield lab
