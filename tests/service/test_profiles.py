"""The profile file, for a service that runs alone and for one in a real JupyterHub."""

import json
import stat
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import urllib3

from injectlab import AccessError, InputError, Realm, RefusedError
from tests.support.delta_client import StockClient
from tests.support.jupyterhub import running_jupyterhub
from tests.support.needs import ROOT
from tests.support.s3 import free_ports

ACCESS = "access:services!service=injectlab"
SETTINGS = """
c.Authenticator.allowed_users = ["ann"]
c.JupyterHub.services = [
    dict(
        name="injectlab",
        url="http://127.0.0.1:{port}",
        command=[{python!r}, "-m", "injectlab", "serve", "hub"],
        environment=dict(PYTHONPATH={root!r}),
    ),
    dict(name="tests", api_token="token-of-the-tests"),
]
c.JupyterHub.load_roles = [
    dict(name="user", scopes=["self", {access!r}]),
    dict(name="tests", services=["tests"], scopes=["tokens"]),
]
"""


def test_the_magic_writes_a_private_file(service_url, service, shell, tmp_path):
    Realm(tmp_path / "realm", service_url)
    path = tmp_path / "lab.share"
    for _ in ("new", "replaced"):
        shell("%load_ext injectlab\n%write_sharing_profile lab.share")
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert service.token("ann") not in shell.out
        path.chmod(0o644)
    assert json.loads(path.read_text()) == {
        "shareCredentialsVersion": 1,
        "endpoint": f"{service_url}/delta-sharing",
        "bearerToken": service.token("ann"),
    }


def test_refusals(service, realm, tmp_path):
    with pytest.raises(RefusedError, match="needs a hub service"):
        realm.write_sharing_profile(tmp_path / "lab.share")
    (notes := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(RefusedError, match="is not a profile"):
        service.realm("ann").write_sharing_profile(notes)
    assert notes.read_text() == "mine"
    with pytest.raises(InputError, match="cannot shorten"):
        service.realm("ann").write_sharing_profile(tmp_path / "lab.share", expires="1d")
    with pytest.raises(InputError, match="Cannot write"):
        service.realm("ann").write_sharing_profile(tmp_path / "nowhere" / "lab.share")


def test_under_jupyterhub_it_gets_a_token_for_the_service_alone(tmp_path, monkeypatch, sales):
    settings = SETTINGS.format(
        port=free_ports(1)[0], python=sys.executable, root=str(ROOT), access=ACCESS
    )
    path = tmp_path / "lab.share"
    with running_jupyterhub(Path(sys.executable), tmp_path, settings) as (url, _):

        def ask(token, method, route, **options):
            headers = {"Authorization": f"token {token}"}
            return urllib3.request(method, f"{url}/{route}", headers=headers, **options)

        def server_with(*scopes):
            made = ask(
                "token-of-the-tests", "POST", "hub/api/users/ann/tokens", json={"scopes": scopes}
            )
            monkeypatch.setenv("JUPYTERHUB_API_TOKEN", made.json()["token"])
            return Realm(tmp_path / "ann", f"{url}/services/injectlab")

        patient = urllib3.Retry(60, status_forcelist=[404, 503], backoff_factor=1, backoff_max=1)
        ask("", "GET", "services/injectlab/", retries=patient)
        monkeypatch.setenv("JUPYTERHUB_USER", "ann")
        monkeypatch.setenv("JUPYTERHUB_API_URL", f"{url}/hub/api")
        monkeypatch.setenv("INJECTLAB_JUPYTERHUB_SERVICE", f"{url}/services/injectlab")
        with pytest.raises(AccessError, match="tokens!user"):
            server_with(ACCESS).write_sharing_profile(path)
        assert not path.exists()

        realm = server_with(ACCESS, "tokens!user")
        realm.write_sharing_profile(path, expires=timedelta(days=2))
        profile = json.loads(path.read_text())
        left = datetime.fromisoformat(profile["expirationTime"]) - datetime.now(UTC)
        assert timedelta(days=1) < left <= timedelta(days=2)
        assert ask(profile["bearerToken"], "GET", "hub/api/users/ann/tokens").status == 403

        project = realm.project("shop", create=True)
        project.load_table("sales", sales)
        project.create_package("core")
        client = StockClient(tmp_path)
        assert client.load(f"{path}#core.default.sales").equals(sales)
        client.close()
