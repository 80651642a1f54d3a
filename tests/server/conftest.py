import json
import os
import secrets
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from jupyter_core.paths import jupyter_path

import injectlab
from tests.server.using import dialog
from tests.support.lab import chromium, jupyter_server, lab_page
from tests.support.needs import lacking

LAPTOP = {"width": 1366, "height": 768}


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for all tests, under a base URL as on a JupyterHub."""
    options = [
        "--ServerApp.base_url=/user/one/",
        "--ServerApp.jpserver_extensions=injectlab=True",
        "--ServerApp.authorizer_class=tests.server.roles.RoleAuthorizer",
    ]
    with jupyter_server(tmp_path_factory.mktemp("server"), *options) as running:
        yield running


@pytest.fixture
def served(server):
    """A new realm in the place of the server's. Modules that use the server make it `realm`."""
    if server.realm.exists():
        server.realm.rename(server.folder / f".{secrets.token_hex(8)}")
    return injectlab.Realm(server.realm)


@pytest.fixture(scope="module")
def tab(server):
    if not any(map(os.path.isdir, jupyter_path("labextensions", "injectlab"))):
        lacking("the sidebar is not installed: `make test` builds it")
    with chromium() as browser, lab_page(browser, server, viewport=LAPTOP) as opened:
        yield opened


@pytest.fixture
def lab(tab, realm):
    """The one page, with the sidebar showing this test's realm and nothing else open."""
    tab.errors.clear()
    tab.command("injectlab:show")
    yield tab
    tab.page.keyboard.press("Escape")
    while dialog(tab).count():  # A cancelled confirmation brings its form back.
        dialog(tab).locator(".jp-Dialog-footer button").first.click()
    tab.page.evaluate("""async () => {
        for (const widget of [...jupyterapp.shell.widgets('main')]) {
            widget.dispose();
            await new Promise(setTimeout);  // The toolbar of the tab behind it lays itself out.
        }
        await jupyterapp.commands.execute('apputils:dismiss-notification', {});
        await jupyterapp.serviceManager.sessions.shutdownAll();
    }""")
    assert tab.page.evaluate("window.ran") is None
    assert tab.errors == []


@pytest.fixture
def http(server):
    """`status, body, headers = http(path, json_to_post)`."""

    def request(path, posted=None, *, token=server.token, headers=()):
        data = posted if isinstance(posted, bytes | None) else json.dumps(posted).encode()
        headers = dict(headers) | ({"Authorization": f"token {token}"} if token else {})
        try:
            response = urlopen(Request(f"{server.url}injectlab/{path}", data, headers))
        except HTTPError as error:
            response = error
        with response:
            return response.status, json.loads(response.read() or "null"), response.headers

    return request
