"""A real JupyterHub in a browser: one user publishes, a second injects, a third is kept out."""

import re

import pytest
from playwright.sync_api import expect

from injectlab import Realm
from tests.server.using import (
    choose,
    dialog,
    menu_of,
    pick,
    press,
    row,
    search,
    toolbar_button,
    type_into,
)
from tests.support.jupyterhub import notebook_of, running_jupyterhub
from tests.support.lab import chromium


@pytest.fixture
def jupyterhub(public_python, lab_folder, tmp_path):
    realm = Realm.init(lab_folder / "realm", shared=True)
    settings = f"c.Spawner.environment = {{'INJECTLAB_REALM': {str(realm.path)!r}}}"
    with running_jupyterhub(public_python, tmp_path, settings) as hub:
        yield hub


def test_one_publishes_one_injects_and_one_is_kept_out(jupyterhub, accounts, lab_folder, tmp_path):
    with chromium() as browser:
        with notebook_of(browser, accounts.alice, *jupyterhub) as alice:
            alice.run(
                "%project hr\nframe = pl.DataFrame({'salary_band': ['low-band', 'top-band']})"
            )
            alice.run("%load_table pay frame")
            published = alice.run(f"%create_package payroll --share-with {accounts.bob}")
            expect(published).to_contain_text(f"for {accounts.bob}")

        with notebook_of(browser, accounts.bob, *jupyterhub) as bob:
            bob.run("%project forecast")
            expect(bob.run("%inject payroll")).to_contain_text("Injected payroll@1")
            expect(bob.run("pay.collect()")).to_contain_text("top-band")
            bob.page.screenshot(path=tmp_path / "bob.png")

        files = [path for path in lab_folder.rglob("*") if path.is_file()]
        telling = [str(path) for path in files if b"salary_band" in path.read_bytes()]
        assert any(path.endswith(".parquet") for path in telling)
        with notebook_of(browser, accounts.carol, *jupyterhub) as carol:
            carol.run("%project curious")
            expect(carol.run("%inject payroll")).to_contain_text("is not open to you")
            expect(carol.run("%packages")).not_to_contain_text("payroll")
            carol.run(f"paths = {telling}")
            tried = carol.run("print('readable:', [p for p in paths if os.access(p, os.R_OK)])")
            expect(tried).to_contain_text("readable: []")
            carol.page.screenshot(path=tmp_path / "carol.png")
            assert "salary_band" not in carol.page.content()


def test_two_users_publish_inject_and_refresh_in_the_sidebar(jupyterhub, accounts, tmp_path):
    with (
        chromium() as browser,
        notebook_of(browser, accounts.alice, *jupyterhub) as alice,
        notebook_of(browser, accounts.bob, *jupyterhub) as bob,
    ):
        for lab in (alice, bob):
            lab.page.get_by_role("tab", name="injectlab").click()
        alice.run("%project hr\nframe = pl.DataFrame({'band': ['low-band']})")
        alice.run("%load_table pay frame\n%load_table grades frame")
        alice.run("%create_package secrets --share-with " + accounts.carol)
        choose(alice, row(alice, "Projects", "hr"), "Create Package")
        type_into(dialog(alice).get_by_label("Package", exact=True), "payroll")
        pick(dialog(alice).get_by_label("Audience"), "Some users and groups")
        type_into(dialog(alice).get_by_label("Users and groups"), accounts.bob)
        press(alice, "Publish")

        package = row(bob, "Packages", "payroll, version")
        expect(package).to_contain_text(f"{accounts.alice}/hr")
        search(bob, "pay.band")
        row(bob, "Packages", "pay.band").click()
        expect(bob.page.locator("#injectlab-package")).to_contain_text("low-band")
        expect(bob.page.locator("#injectlab-sidebar")).not_to_contain_text("secrets")
        assert not {"Delete Package", "Create Package", "Add Memory Map"} & menu_of(bob, package)
        expect(toolbar_button(bob, "Delete")).to_have_attribute("aria-disabled", "true")
        bob.page.screenshot(path=tmp_path / "bob.png")
        package.get_by_role("button", name="Inject").click()
        expect(bob.cells.last).to_contain_text("%inject payroll")
        bob.page.keyboard.press("Control+Enter")
        expect(bob.cells.last).to_contain_text("Injected payroll@1")

        expect(row(alice, "Packages", "payroll")).to_contain_text("1 consumer")
        choose(alice, row(alice, "Packages", "payroll"), "Create Package")
        dialog(alice).get_by_label("grades").click()
        press(alice, "Publish")
        expect(dialog(alice)).to_contain_text(re.compile(f'"{accounts.bob}/untitled.*"grades"'))
        alice.page.screenshot(path=tmp_path / "alice.png")
        press(alice, "Publish")

        bob.page.get_by_role("button", name="1 dependency has changed").click()
        press(bob, "Refresh")
        expect(dialog(bob)).to_contain_text('Table "grades" is no longer in the package.')
        press(bob, "Refresh")
        expect(row(bob, "Projects", "pay, injected from payroll@2")).to_be_visible()
        assert alice.errors == bob.errors == []
