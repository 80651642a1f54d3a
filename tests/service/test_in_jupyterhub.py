"""A real JupyterHub whose users all run under one Unix account, with the service as its own."""

import secrets
import shutil
from functools import partial

import pytest
import urllib3
from playwright.sync_api import expect

from tests.server.using import row, search
from tests.service.using import SECRETS, every_answer
from tests.support.jupyterhub import notebook_of, running_jupyterhub
from tests.support.lab import chromium
from tests.support.s3 import free_ports

# The service and the roles are those of docs/hub-service.md.
SETTINGS = """
import os
from jupyterhub.spawner import LocalProcessSpawner

class OneAccount(LocalProcessSpawner):
    def make_preexec_fn(self, name):
        become = super().make_preexec_fn({account!r})
        return lambda: (become(), os.chdir({homes!r} + "/" + name))

    def user_env(self, env):
        return env | dict(USER={account!r}, HOME={homes!r} + "/" + self.user.name)

c.JupyterHub.spawner_class = OneAccount
c.JupyterHub.load_groups = dict(lab=dict(users=["bob"]), others=dict(users=["ann", "cat"]))
c.JupyterHub.services = [
    dict(
        name="injectlab",
        url="http://127.0.0.1:{port}",
        command=[{python!r}, "-m", "injectlab", "serve", {folder!r}],
    ),
    dict(name="tests", api_token={admin!r}),
]
access = "access:services!service=injectlab"
c.JupyterHub.load_roles = [
    dict(name="user", scopes=["self", access]),
    dict(name="server", scopes=["users:activity!user", "access:servers!server", access]),
    dict(
        name="injectlab",
        services=["injectlab"],
        scopes=["read:users:name", "read:users:groups", "read:groups:name"],
    ),
    dict(name="tests", services=["tests"], scopes=["tokens"]),
]
c.Spawner.environment = dict(INJECTLAB_JUPYTERHUB_SERVICE=url + "/services/injectlab")
"""


@pytest.fixture
def admin():
    return secrets.token_hex(16)


@pytest.fixture
def jupyterhub(public_python, accounts, lab_folder, tmp_path, admin):
    for user in ("ann", "bob"):
        (lab_folder / user).mkdir()
        shutil.chown(lab_folder / user, accounts.alice)
    settings = SETTINGS.format(
        account=accounts.alice,
        homes=str(lab_folder),
        folder=str(lab_folder / "hub"),
        python=str(public_python),
        port=free_ports(1)[0],
        admin=admin,
    )
    with running_jupyterhub(public_python, tmp_path, settings) as hub:
        yield hub


def test_a_member_injects_from_the_sidebar_and_an_outsider_gets_nothing(
    jupyterhub, lab_folder, admin, tmp_path
):
    with (
        chromium() as browser,
        notebook_of(browser, "ann", *jupyterhub) as ann,
        notebook_of(browser, "bob", *jupyterhub) as bob,
    ):
        bob.run("%project forecast")
        bob.page.get_by_role("tab", name="injectlab").click()
        ann.run("%project hr\nframe = pl.DataFrame({'salary_band': ['low-band', 'top-band']})")
        ann.run("%load_table pay frame\n%describe_table pay --description confidential")
        expect(ann.run("%create_package payroll --share-with nobody")).to_contain_text("No user")
        expect(ann.run("%create_package secrets --share-with cat")).to_contain_text("for cat")
        ann.run("%share_package secrets ann")
        expect(ann.run("%create_package payroll --share-with @lab")).to_contain_text("for @lab")

        package = row(bob, "Packages", "payroll, version")
        expect(package).to_contain_text("ann/hr")
        expect(bob.page.locator("#injectlab-sidebar")).not_to_contain_text("secrets")
        package.get_by_role("button", name="Inject").click()
        expect(bob.cells.last).to_contain_text("%inject payroll")
        bob.page.keyboard.press("Control+Enter")
        expect(row(bob, "Projects", "pay, injected from payroll@1")).to_be_visible()
        expect(bob.run("pay.collect()")).to_contain_text("top-band")
        expect(ann.run("%consumers payroll")).to_contain_text("bob/forecast")
        tried = bob.run(f"print('open:', os.access({str(lab_folder / 'hub')!r}, os.X_OK))")
        expect(tried).to_contain_text("open: False")
        search(bob, "pay.salary_band")
        row(bob, "Packages", "pay.salary_band").click()
        expect(bob.page.locator("#injectlab-package")).to_contain_text("low-band")
        bob.page.screenshot(path=tmp_path / "bob.png")
        assert ann.errors == bob.errors == []

    def ask(token, method, path, **options):
        headers = {"Authorization": f"token {token}"}
        return urllib3.request(method, jupyterhub[0] + path, headers=headers, **options)

    def learnt_by(user, **terms):
        token = ask(admin, "POST", f"/hub/api/users/{user}/tokens", json=terms).json()["token"]
        as_user = partial(ask, token)
        answers = every_answer(
            lab_folder / "hub", lambda m, path, **o: as_user(m, f"/services/injectlab/{path}", **o)
        )
        return [secret for secret in SECRETS if secret in answers]

    assert learnt_by("bob") == SECRETS
    assert learnt_by("cat") == learnt_by("bob", scopes=["read:users:name!user"]) == []
