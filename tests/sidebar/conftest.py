import json
import secrets
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

import injectlab
from tests.lab import jupyter_server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for all tests, under a base URL as on a JupyterHub."""
    options = [
        "--ServerApp.base_url=/user/one/",
        "--ServerApp.jpserver_extensions=injectlab=True",
        "--ServerApp.authorizer_class=tests.sidebar.roles.RoleAuthorizer",
    ]
    with jupyter_server(tmp_path_factory.mktemp("server"), *options) as running:
        yield running


@pytest.fixture
def served(server):
    """A new realm in the place of the server's. Modules that use the server make it `realm`."""
    if server.realm.exists():
        server.realm.rename(server.folder / f".{secrets.token_hex(8)}")
    return injectlab.Realm(server.realm)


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
