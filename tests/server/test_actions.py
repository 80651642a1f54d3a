"""An action in the sidebar is on what the user sees, and says beforehand whom it affects."""

import re

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.server.using import (
    active_source,
    choose,
    dialog,
    menu_of,
    pick,
    press,
    row,
    start,
    toolbar_button,
    type_into,
)
from tests.support.snapshots import column


@pytest.fixture
def realm(served):
    return served


@pytest.fixture
def airport(realm):
    """A second source. Its package comes before `core` in the alphabet."""
    project = realm.project("operations", create=True)
    project.load_table("gates", pl.DataFrame({"gate": ["A1"]}))
    project.load_table("staff", pl.DataFrame({"name": ["Ada"]}))
    project.create_package("airport")
    return project


def test_a_button_in_the_overflow_menu_acts_on_the_project_in_the_tab(lab, realm, retail, sales):
    first, second = (realm.project(name, create=True) for name in ("first", "second"))
    for project in (first, second):
        project.inject("core")
    retail.load_table("sales", sales.head(1))
    retail.create_package("core")
    page, size = lab.page, lab.page.viewport_size
    with page.expect_response(
        lambda answer: "api/workspaces" in answer.url and "first" in str(answer.request.post_data)
    ):
        row(lab, "Projects", "first").get_by_role("button", name="Open first").click()
    page.set_viewport_size({"width": 640, "height": 768})
    page.reload()
    lab.wait_until_restored()
    more = page.locator("#injectlab-project .jp-Toolbar-responsive-opener")
    expect(more).to_be_visible()
    row(lab, "Projects", "second").get_by_role("button", name="Open second").click()
    expect(page.get_by_role("heading", name="second")).to_be_visible()
    more.click()
    expect(page.locator(".jp-Toolbar-responsive-popup:visible")).to_contain_text("Refresh")
    toolbar_button(lab, "Refresh").click()
    expect(page.get_by_text("Project second: Refreshed core@1 → core@2")).to_be_visible()
    assert [column(project.deps(), "version") for project in (first, second)] == [[1], [2]]
    page.set_viewport_size(size)
    expect(more).to_be_hidden()
    expect(page.locator("#injectlab-project .jp-CommandToolbarButton")).to_have_count(5)


@pytest.fixture
def never_idle(lab):
    """As on a busy machine, what waits for the browser to be idle does not run."""
    lab.page.evaluate("[window.idle, window.requestIdleCallback] = [requestIdleCallback, () => 0]")
    yield
    lab.page.evaluate("void (window.requestIdleCallback = window.idle)")


@pytest.mark.usefixtures("never_idle")
def test_enter_alone_switches_no_container(lab, realm, retail, airport):
    realm.switch("live", "core")
    realm.project("reader", create=True).inject("live", follow=True)
    live = row(lab, "Packages", "live")
    expect(live).to_contain_text(re.compile("→ core@1.*1 consumer"))
    choose(lab, live, "Switch Container")
    expect(dialog(lab)).to_contain_text("live now points at core@1, and has 1 consumer.")
    lab.page.keyboard.press("Enter")
    expect(dialog(lab).get_by_role("alert")).to_have_text("Choose the package to point it at.")
    expect(dialog(lab).get_by_label("Container", exact=True)).to_be_focused()

    pick(dialog(lab).get_by_label("Point it at"), "airport")
    press(lab, "Switch")
    expect(dialog(lab)).to_contain_text("The target changes from core@1 to airport@1.")
    expect(dialog(lab).get_by_text('"reader", the injected table "sales"')).to_have_count(1)
    lab.page.keyboard.press("Enter")
    expect(dialog(lab).get_by_label("Point it at")).to_have_value("airport")
    assert realm.package("live").version == 1

    press(lab, "Switch")
    expect(dialog(lab)).to_contain_text("Switch live to airport?")
    press(lab, "Switch")
    expect(live).to_contain_text("→ airport@1")
    assert sorted(realm.project("reader")) == ["sales", "shops"]

    choose(lab, row(lab, "Projects", "reader, 1 dependency has changed"), "Refresh Dependencies")
    expect(dialog(lab)).to_contain_text(re.compile('Lose Tables.*"sales" is no longer'))
    press(lab, "Refresh")
    expect(row(lab, "Projects", "gates, injected from live@2")).to_be_visible()


def test_each_dialog_says_whom_it_affects(lab, realm, retail, team):
    team.add_report("units", "SELECT sum(qty) AS qty FROM sales")
    team.create_package("mix")
    realm.project("board", create=True).inject("mix")
    expect(row(lab, "Packages", "mix")).to_contain_text("1 consumer")

    choose(lab, row(lab, "Packages", "core"), "Create Package")
    dialog(lab).get_by_label("shops").click()
    press(lab, "Publish")
    expect(dialog(lab)).to_contain_text('in project "team", the injected table "shops"')
    press(lab, "Cancel")
    expect(dialog(lab).get_by_label("shops")).not_to_be_checked()
    press(lab, "Cancel")

    choose(lab, row(lab, "Projects", "sales, injected from core"), "Detach Table")
    expect(dialog(lab)).to_contain_text(re.compile('your report "units".*"mix".*"board"'))
    press(lab, "Cancel")

    choose(lab, row(lab, "Packages", "core"), "Delete Package")
    expect(dialog(lab)).to_contain_text('invalid as a result: package "mix"')
    press(lab, "Cancel")
    assert (realm.package("core").version, realm.package("mix").status) == (1, "online")


def test_an_inserted_cell_reads_the_rows_that_the_preview_showed(lab, realm, retail, team):
    lab.new_notebook()
    title = lab.page.locator(".lm-DockPanel-tabBar .lm-mod-current").inner_text()
    earlier = realm.project(title.removesuffix(".ipynb").upper(), create=True)
    earlier.inject("core")
    retail.load_table("shops", pl.DataFrame({"shop": ["newest"]}))
    retail.create_package("core")
    inject = row(lab, "Packages", "core, version 2").get_by_role("button", name="Inject")
    inject.click()
    assert f"%project {earlier.name.lower()}_2\n%inject core" in active_source(lab)
    lab.page.keyboard.press("Control+Enter")
    expect(lab.cells.first).to_contain_text("Injected core@2")
    expect(lab.run("shops.collect()")).to_contain_text("newest")
    assert column(earlier.deps(), "version") == [1]

    lab.run("%project team")
    inject.click()
    expect(lab.cells.last.locator(".cm-content")).to_have_text("%inject core@2")
    lab.page.keyboard.press("Control+Enter")
    expect(lab.cells.last).to_contain_text("Moved from core@1")


def test_no_action_is_offered_that_can_only_be_refused(lab, realm, retail, team, airport, sales):
    airport.rebuild()
    retail.load_table("sales", sales.head(1))
    retail.lock()
    invalid = row(lab, "Packages", "airport, version 1, invalid")
    expect(row(lab, "Projects", "retail").locator(".injectlab-Lock")).to_be_visible()
    expect(invalid.get_by_role("button", name="Inject")).to_have_count(0)
    using = {"Inject into Notebook", "Switch Container", "Add Memory Map", "Create Package"}
    assert using <= menu_of(lab, row(lab, "Packages", "core"))
    assert not using & menu_of(lab, invalid)
    assert "Delete Project" not in menu_of(lab, row(lab, "Projects", "retail"))
    assert "Delete Table" not in menu_of(lab, row(lab, "Projects", "sales, local"))
    assert "Refresh Dependencies" not in menu_of(lab, row(lab, "Projects", "team"))

    row(lab, "Projects", "team").get_by_role("button", name="has changed").click()
    expect(dialog(lab).locator(".jp-Dialog-footer button")).to_have_text(["Close"])
    press(lab, "Close")

    invalid.click()
    expect(toolbar_button(lab, "Inject")).to_have_attribute("aria-disabled", "true")
    airport.load_table("gates", pl.DataFrame({"gate": ["B2"]}))
    airport.create_package("airport")
    expect(toolbar_button(lab, "Inject")).to_have_attribute("aria-disabled", "false")
    expect(lab.page.get_by_role("heading", name="airport@2")).to_be_visible()
    lab.page.get_by_role("button", name="airport@1").click()
    expect(toolbar_button(lab, "Inject")).to_have_attribute("title", re.compile("rebuilt"))
    expect(toolbar_button(lab, "Inject")).to_have_attribute("aria-disabled", "true")

    choose(lab, row(lab, "Projects", "operations"), "Open Project")
    realm.delete_project("operations")
    expect(toolbar_button(lab, "Use in Notebook")).to_have_attribute("aria-disabled", "true")


def test_tab_goes_round_the_form_and_each_project_keeps_its_ticks(lab, realm, retail, airport):
    start(lab, "create-package", project="retail")
    field, keyboard = dialog(lab).get_by_label, lab.page.keyboard
    expect(field("Package", exact=True)).to_be_focused()
    keyboard.type("fresh")
    for key in ["Tab", "Tab", "Tab", "Space"]:
        keyboard.press(key)
    expect(field("shops")).not_to_be_checked()
    publish = dialog(lab).get_by_role("button", name="Publish")
    publish.press("Tab")
    expect(field("Project")).to_be_focused()
    keyboard.press("Shift+Tab")
    expect(publish).to_be_focused()

    pick(field("Project"), "operations")
    expect(field("gates")).to_be_checked()
    field("staff").click()
    pick(field("Project"), "retail")
    expect(field("sales")).to_be_checked()
    expect(field("shops")).not_to_be_checked()
    field("Package", exact=True).press("Enter")
    expect(row(lab, "Packages", "fresh")).to_be_visible()
    assert realm.package("fresh").table_names == ["sales"]


def test_the_form_counts_ticked_tables_that_are_out_of_sight(lab, retail, sales):
    for number in range(7):
        retail.load_table(f"week_{number}", sales)
    start(lab, "create-package", project="retail")
    expect(dialog(lab).get_by_text("Tables (9 of 9)")).to_be_in_viewport()
    expect(dialog(lab).get_by_label("week_6")).not_to_be_in_viewport()
    dialog(lab).get_by_label("shops").click()
    expect(dialog(lab).get_by_text("Tables (8 of 9)")).to_be_visible()


@pytest.mark.parametrize("later", [False, True])
def test_a_package_gains_later_tables_only_if_that_was_ticked(lab, realm, retail, sales, later):
    start(lab, "create-package", project="retail")
    type_into(dialog(lab).get_by_label("Package", exact=True), "fresh")
    if later:
        dialog(lab).get_by_label("tables added later").click()
    press(lab, "Publish")
    expect(row(lab, "Packages", "fresh")).to_be_visible()
    retail.load_table("salaries", sales)
    assert ("salaries" in retail.create_package("fresh")) == later

    choose(lab, row(lab, "Packages", "fresh"), "Create Package")
    expect(dialog(lab).get_by_label("salaries")).to_be_checked(checked=later)
    type_into(dialog(lab).get_by_label("Package", exact=True), "core")
    expect(dialog(lab).get_by_label("salaries")).not_to_be_checked()
    press(lab, "Cancel")
