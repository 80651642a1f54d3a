"""Tokens: how they are made and ended, and where a client may send them."""

import os
import stat
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from polars.testing import assert_frame_equal

from injectlab import Realm
from injectlab.errors import InputError, RefusedError, UnreachableError
from injectlab.store.backends.base import CredentialsError
from injectlab.store.backends.service_tokens import OWN_SERVICE, find_token
from tests.service.using import PAY, publish_pay
from tests.support.needs import program
from tests.support.service import RunningService


def test_serve_token_prints_only_a_token_and_stores_only_its_hash(cli, tmp_path):
    code, out, err = cli("serve-token", tmp_path / "hub", "ann", "--groups", "lab")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert (code, len(out.split()), err) == (0, 1, "")
    assert not any(out.strip() in f"{path}{path.read_text()}" for path in files)
    assert stat.S_IMODE((tmp_path / "hub").stat().st_mode) == 0o700


def test_bad_input_is_refused(cli, tmp_path, service, monkeypatch):
    (tmp_path / "thesis.txt").touch()
    assert "not a hub service's folder" in cli("serve-token", tmp_path, "ann")[2]
    assert "cannot name a user" in cli("serve-token", service.folder, "../ann")[2]
    assert 'No user "an"' in cli("serve-token", service.folder, "an", "--revoke")[2]
    assert "a duration such as" in cli("serve-token", service.folder, "ann", "--expires", "x")[2]
    assert "Another process is serving" in cli("serve", service.folder, "--port", "0")[2]
    monkeypatch.setenv("JUPYTERHUB_SERVICE_NAME", "injectlab")
    assert "is not set" in cli("serve", service.folder)[2]
    for url in ("https://ann:secret@hub.invalid", "https://hub.invalid/?token=secret"):
        with pytest.raises(InputError, match="no token"):
            Realm(tmp_path / "new", url)
    with pytest.raises(InputError, match="lacks a scheme"):
        Realm(tmp_path / "new", "hub.invalid:8765")


def test_a_token_ends_and_a_new_one_needs_no_restart(cli, service, monkeypatch):
    def sign_in(user, *options):
        monkeypatch.setenv("INJECTLAB_TOKEN", cli("serve-token", service.folder, user, *options)[1])

    realm = service.realm("ann")
    package = publish_pay(realm).create_package("payroll")
    assert cli("serve-token", service.folder, "ann", "--revoke")[:2] == (0, "")
    assert package.status == "unknown" and "revoked" in package.reason
    for arguments, cause in [(["ann", "--expires", "0"], "expired"), (["bob"], "token is bob's")]:
        sign_in(*arguments)
        with pytest.raises(UnreachableError, match=cause):
            realm.packages()
    sign_in("ann", "--expires", "1h")
    assert realm.packages().height == 1


HUB = {"JUPYTERHUB_API_TOKEN": "hubs", "JUPYTERHUB_PUBLIC_HUB_URL": "https://lab.invalid/hub/"}
INSIDE = "http://hub.invalid:8765/services/injectlab"


@pytest.mark.parametrize(
    ("url", "variables", "token"),
    [
        ("https://lab.invalid/services/injectlab", HUB, "hubs"),
        ("https://lab.invalid/services/other", HUB, None),
        ("https://lab.invalid/user/eve/services/injectlab", HUB, None),
        ("http://lab.invalid/services/injectlab", HUB, None),
        ("https://other.invalid/services/injectlab", HUB, None),
        ("http://127.0.0.1:1/services/injectlab", HUB, None),
        (INSIDE, HUB | {OWN_SERVICE: INSIDE}, "hubs"),
        (INSIDE + "x", HUB | {OWN_SERVICE: INSIDE}, None),
        ("https://other.invalid", HUB | {"INJECTLAB_TOKEN": "own"}, "own"),
        ("http://[::1]:1", {"INJECTLAB_TOKEN": "own"}, "own"),
        ("http://127.0.0.1.other.invalid", {"INJECTLAB_TOKEN": "own"}, None),
        ("http://other.invalid", {"INJECTLAB_TOKEN": "own", "INJECTLAB_ALLOW_HTTP": "1"}, "own"),
        ("https://other.invalid", {}, None),
    ],
)
def test_which_token_goes_where(url, variables, token, monkeypatch):
    """No request is made."""
    monkeypatch.setattr(os, "environ", variables)
    if token:
        assert find_token(url) == token
    else:
        with pytest.raises(CredentialsError):
            find_token(url)


@pytest.mark.parametrize(
    ("status", "step"),
    [(307, "redirect"), (404, "Check the URL"), (413, "proxy"), (502, "again"), (200, "again")],
)
def test_another_servers_answer_is_an_outage_and_no_redirect_is_followed(
    status, step, tmp_path, monkeypatch
):
    paths = []

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    monkeypatch.setenv("INJECTLAB_TOKEN", "token")
    with HTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        with pytest.raises(UnreachableError, match=f"cannot be reached.*{step}"):
            Realm(tmp_path / "new", f"http://127.0.0.1:{server.server_port}")
        server.shutdown()
    assert len(paths) == 1


def test_records_and_data_go_over_tls(tmp_path, monkeypatch):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    command = [
        program("openssl"),
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=t",
    ]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    subprocess.run([*command, "-out", cert, "-keyout", key], check=True, capture_output=True)
    public = "--public-url=http://127.0.0.1:1"
    with RunningService(tmp_path, "--cert", cert, "--key", key, public) as service:
        with pytest.raises(UnreachableError, match="SSL_CERT_FILE"):
            service.realm("ann")
        monkeypatch.setenv("SSL_CERT_FILE", str(cert))
        publish_pay(service.realm("ann"))
        assert_frame_equal(service.realm("bob").package("payroll")["pay"].collect(), PAY)
        with pytest.raises(RefusedError, match="unencrypted"):
            service.realm("bob").write_sharing_profile(tmp_path / "lab.share")
